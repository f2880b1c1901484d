"""What `opdiff explain` prints, and its page."""

from collections.abc import Iterator

from ..engine.explain.stored_case import CaseExplanation
from .diagnosis import trace_lines
from .pages import template
from .text import call_lines, described


def explanation_lines(explanation: CaseExplanation) -> Iterator[str]:
    case, results = explanation.case, explanation.results
    if not results.findings:
        yield "\n  ".join([f"{case.op} · {case.dtype} · {case.check}", *call_lines(case)]) + "\n"
    for finding in results.findings:
        text = described(finding, results.backend(finding.backend).version, traced=True)
        defect = results.defect_of(finding)
        yield text + (f"\n  Known as {defect.id}: {defect.reason}\n" if defect else "\n")
    if explanation.refusal:
        yield f"The call is invalid: {explanation.refusal}."
    for name, words in explanation.passes.items():
        yield f"{name} {results.backend(name).version} {words}."
    if lines := trace_lines(explanation.reference.trace):
        yield "\n  ".join(["In the reference:", *lines])


def explanation_page(explanation: CaseExplanation, name: str) -> str:
    return template("explain").render(explanation=explanation, name=name)
