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
    root = Element("testsuites", name="opdiff", time=seconds(results.seconds))
    times = {(classname, name): time for classname, name, time in results.times}
    for backend in results.backends:
        cells = [cell for cell in results.cells if cell.backend == backend.name]
        total = seconds(sum(times.get(cell.test_name, 0) for cell in cells))
        stamp = results.created.removesuffix("+00:00")
        suite = SubElement(root, "testsuite", name=backend.name, timestamp=stamp, time=total)
        properties = SubElement(suite, "properties")
        about = {"version": backend.version, "seed": str(results.seed), **backend.versions}
        for name, value in about.items():
            SubElement(properties, "property", name=name, value=value)
        for cell in cells:
            suite.append(case := case_element(cell, results))
            case.set("time", seconds(times.get(cell.test_name, 0)))
        for call in results.calls:
            suite.append(case := call_element(call, backend.name))
            case.set("time", seconds(times.get(call.test_name(backend.name), 0)))
    if results.left_out or results.missing:
        SubElement(root, "testsuite", name="not run").extend(not_run_elements(results))
    partial = not results.complete or (results.shard and len(results.shard.indices) > 1)
    if missing := caveat(results) if partial else not has_failed(results) and shortfall(results):
        suite = SubElement(root, "testsuite", name="opdiff")
        case = SubElement(suite, "testcase", classname="opdiff", name="complete")
        SubElement(case, "error", message=missing)
    for element in (*root, *root.iter("testcase")):
        element.attrib.setdefault("time", seconds(0))
    for element in (root, *root):
        for name, tag in TOTALS.items():
            element.set(name, str(len(element.findall(f".//{tag}"))))
    # The schema that Jenkins uses has this total only for each suite.
    del root.attrib["skipped"]
    indent(root)
    text = tostring(root, "unicode")
    return '<?xml version="1.0" encoding="utf-8"?>\n' + NOT_XML.sub("\ufffd", text) + "\n"


def seconds(time: float) -> str:
    """That schema allows three decimals at most, and no exponent."""
    return f"{time:.3f}"


def case_element(cell: Cell, results: Results) -> Element:
    classname, name = cell.test_name
    case = Element("testcase", classname=classname, name=name)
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
