"""JUnit XML: one test case for each cell, and for each call of a replay."""

import re
from collections.abc import Iterator
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from ..engine.results import Cell, ReplayedCall, Results
from ..engine.run_status import has_failed, shortfall
from .calls import place
from .terminal import caveat
from .text import described

NOT_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")
TOTALS = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}


def junit(results: Results) -> str:
    root = Element("testsuites", name="opdiff", time=str(results.seconds))
    for backend in results.backends:
        suite = SubElement(root, "testsuite", name=backend.name, timestamp=results.created)
        properties = SubElement(suite, "properties")
        for name, value in {"version": backend.version, "seed": str(results.seed)}.items():
            SubElement(properties, "property", name=name, value=value)
        for cell in results.cells:
            if cell.backend == backend.name:
                suite.append(case_element(cell, results))
        suite.extend(call_element(call, backend.name) for call in results.calls)
    if results.left_out or results.missing:
        SubElement(root, "testsuite", name="not run").extend(not_run_elements(results))
    partial = not results.complete or (results.shard and len(results.shard.indices) > 1)
    if missing := caveat(results) if partial else not has_failed(results) and shortfall(results):
        suite = SubElement(root, "testsuite", name="opdiff")
        case = SubElement(suite, "testcase", classname="opdiff", name="complete")
        SubElement(case, "error", message=missing)
    for element in (root, *root):
        for name, tag in TOTALS.items():
            element.set(name, str(len(element.findall(f".//{tag}"))))
    indent(root)
    text = tostring(root, "unicode")
    return '<?xml version="1.0" encoding="utf-8"?>\n' + NOT_XML.sub("\ufffd", text) + "\n"


def case_element(cell: Cell, results: Results) -> Element:
    name = f"{cell.check}[{cell.dtype}]"
    case = Element("testcase", classname=f"{cell.backend}.{cell.op}", name=name)
    if cell.status == "fail":
        own = (f for f in results.new_findings if cell.op in f.ops and f.backend == cell.backend)
        findings = [finding for finding in own if cell.dtype in finding.dtypes]
        message = f"{cell.failed} of {cell.cases} cases failed"
        failure = SubElement(case, "failure", message=message)
        failure.text = "\n\n".join(f"{described(f)}\n  python {f.repro}" for f in findings)
    elif cell.status in ("unsupported", "skipped"):
        reasons = "; ".join([*cell.unsupported, *cell.skipped])
        SubElement(case, "skipped", message=f"{cell.status}: {reasons}")
    elif cell.status == "known":
        message = f"{cell.known} of {cell.cases} cases hit a known defect"
        SubElement(case, "skipped", type="xfail", message=message)
    return case


def call_element(call: ReplayedCall, backend: str) -> Element:
    name = f"{place(call, 3)}: {call.call}"
    case = Element("testcase", classname=f"{backend}.calls", name=name)
    if (result := call.backends.get(backend)) is None:
        SubElement(case, "skipped", message="not run on this backend")
    elif result.status != "pass" or result.fails:
        tag = "failure" if result.fails else "skipped"
        SubElement(case, tag, message=f"{result.status}: {result.note}")
    return case


def not_run_elements(results: Results) -> Iterator[Element]:
    reasons = [(place(part, 12), part.reason) for part in results.left_out]
    reasons += ((name, "not in the catalogue") for name in results.missing)
    for name, reason in reasons:
        case = Element("testcase", classname="calls", name=name)
        SubElement(case, "skipped", message=reason)
        yield case
