"""A bug report in Markdown, ready to file with the framework."""

import re
from collections.abc import Iterator
from textwrap import shorten

from ..engine.files.stored import load_case
from ..engine.results import BackendInfo, FindingRecord, Results
from ..engine.vocabulary import KINDS
from .diagnosis import remarks, trace_lines
from .markdown import bullets, fenced, text
from .script import script

EXPECTED = {
    "error": "The call is valid, and should not raise.",
    "accepted": "The call is invalid, and should raise an error.",
    "mutated": "The call should leave its inputs as they were.",
}
LONGEST_TITLE = 140


def bug_report(finding: FindingRecord, results: Results) -> str:
    return "\n\n".join(filter(None, sections(finding, results))) + "\n"


def sections(finding: FindingRecord, results: Results) -> Iterator[str]:
    backend = results.backend(finding.backend)
    yield f"# {text(title(finding))}"
    yield "## What happens"
    yield fenced(finding.message, "text")
    yield expectation(finding)
    yield bullets(remarks(finding))
    if defect := results.defect_of(finding):
        yield text(defect.reason + (f" Reported as {defect.report}." if defect.report else ""))
    yield "## To reproduce"
    yield fenced(script(finding, backend.version), "python")
    if lines := trace_lines(finding.explanation.trace):
        yield "## Where the expected value comes from"
        yield fenced("\n".join(lines), "text")
    yield "## Environment"
    yield bullets(environment(finding, backend, results))


def title(finding: FindingRecord) -> str:
    function = re.match(r"[\w.]*", finding.call.source)
    what = KINDS[finding.kind]
    if finding.backward:
        what = "wrong gradient" if finding.kind == "value" else f"{what} in the backward pass"
    head = f"{function[0] if function else finding.op}: {what}"
    whole = f"{head} {finding.only or f'in {finding.dtype}'}"
    if (broken := load_case(finding.stored).broken) is not None:
        whole = f"{head} ({broken})"
    return shorten(whole, LONGEST_TITLE, placeholder=" …")


def expectation(finding: FindingRecord) -> str:
    if finding.kind in ("crash", "hang"):
        return EXPECTED["accepted"] if finding.check == "invalid" else "The call should return."
    if any(answer.bound for answer in finding.problem.answers):
        return "The ± is the most that rounding can explain."
    return EXPECTED.get(finding.kind, "")


def environment(finding: FindingRecord, backend: BackendInfo, results: Results) -> Iterator[str]:
    switches = "".join(f", {name}={value}" for name, value in backend.switches.items())
    yield f"{backend.name.partition(':')[0]} {backend.version} on {backend.device}{switches}"
    versions = results.versions | backend.versions
    yield from (f"{name} {value}" for name, value in versions.items() if name != "hypothesis")
    yield f"seen in {', '.join(finding.dtypes)}"
