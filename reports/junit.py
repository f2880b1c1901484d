"""JUnit XML: one test case for each cell, and a failure wherever a new finding was seen."""

import re
from xml.etree import ElementTree

from ..engine.results import Cell, Results
from .terminal import caveat
from .text import described

NOT_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")


def junit(results: Results) -> str:
    root = ElementTree.Element("testsuites", name="opdiff", time=str(results.seconds))
    for backend in results.backends:
        suite = ElementTree.SubElement(
            root, "testsuite", name=backend.name, timestamp=results.created
        )
        properties = ElementTree.SubElement(suite, "properties")
        for name, value in {"version": backend.version, "seed": str(results.seed)}.items():
            ElementTree.SubElement(properties, "property", name=name, value=value)
        for cell in results.cells:
            if cell.backend == backend.name:
                suite.append(case_element(cell, results))
    if not results.complete or (results.shard and len(results.shard.indices) > 1):
        suite = ElementTree.SubElement(root, "testsuite", name="opdiff")
        case = ElementTree.SubElement(suite, "testcase", classname="opdiff", name="complete")
        ElementTree.SubElement(case, "error", message=caveat(results) or "")
    for element in (root, *root):
        totals = {
            "tests": "testcase",
            "failures": "failure",
            "errors": "error",
            "skipped": "skipped",
        }
        element.attrib |= {
            name: str(len(element.findall(f".//{tag}"))) for name, tag in totals.items()
        }
    ElementTree.indent(root)
    text = ElementTree.tostring(root, "unicode")
    return '<?xml version="1.0" encoding="utf-8"?>\n' + NOT_XML.sub("\ufffd", text) + "\n"


def case_element(cell: Cell, results: Results) -> ElementTree.Element:
    name = f"{cell.check}[{cell.dtype}]"
    case = ElementTree.Element("testcase", classname=f"{cell.backend}.{cell.op}", name=name)
    if cell.status == "fail":
        findings = [
            f
            for f in results.new_findings
            if cell.op in (f.op, *f.also) and f.backend == cell.backend and cell.dtype in f.dtypes
        ]
        message = f"{cell.failed} of {cell.cases} cases failed"
        failure = ElementTree.SubElement(case, "failure", message=message)
        failure.text = "\n\n".join(f"{described(f)}\n  python {f.repro}" for f in findings)
    elif cell.status in ("unsupported", "skipped"):
        reasons = "; ".join([*cell.unsupported, *cell.skipped])
        ElementTree.SubElement(case, "skipped", message=f"{cell.status}: {reasons}")
    elif cell.status == "known":
        message = f"{cell.known} of {cell.cases} cases hit a known defect"
        ElementTree.SubElement(case, "skipped", type="xfail", message=message)
    return case
