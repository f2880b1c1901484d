import ast
import re
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
import sample
from markdown_it import MarkdownIt
from msgspec.structs import replace
from report import enlarged

from opdiff._job import checked_ledger
from opdiff.reports.array_source import array_source
from opdiff.reports.bug import bug_report
from opdiff.reports.entry import ledger_entry
from opdiff.reports.html import html
from opdiff.reports.job_summary import job_summary
from opdiff.reports.junit import junit
from opdiff.reports.script import script
from opdiff.reports.terminal import summary

MARKUP = f"{sample.MARKUP}\x1b\ncoding: x\nraise SystemExit(7) #"


@pytest.fixture
def results():
    return sample.RESULTS


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(source)

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.text += data


def test_results_of_format_1_open_and_the_page_shows_them(results):
    page = Page(html(results))
    for wanted in (
        "1 new finding",
        "paddle 3.3.1",
        "Seed 0",
        'padding="same"',
        "no float16 kernel",
    ):
        assert wanted in " ".join(page.text.split())
    squares = [attrs["class"] for tag, attrs in page.tags if tag == "td" and "data-checks" in attrs]
    assert squares == [
        "pass",
        "pass",
        "known",
        "unsupported",
        "pass",
        "pass",
        "fail",
        "unsupported",
    ]


def test_the_page_needs_no_other_file_and_its_links_lead_somewhere(results):
    tags = [attrs for _, attrs in Page(html(results)).tags]
    links = {attrs.get("href") or attrs.get("src") for attrs in tags} - {None, "data:,"}
    assert links
    targets = {"#" + re.sub(r".*at=", "", link[1:]) for link in links}
    assert targets <= {f"#{attrs['id']}" for attrs in tags if "id" in attrs}


def test_a_backends_words_stay_text_everywhere(results):
    finding = replace(results.findings[0], message=MARKUP, others={MARKUP: MARKUP})
    cells = [replace(cell, unsupported={MARKUP: 1}) for cell in results.cells]
    backends = [replace(backend, version=MARKUP) for backend in results.backends]
    results = replace(results, findings=[finding], cells=cells, backends=backends)

    page = Page(html(results))
    assert [tag for tag, _ in page.tags if tag in ("script", "img")] == ["script"]
    assert MARKUP in page.text
    failure = ElementTree.fromstring(junit(results).encode()).find(".//failure")
    assert "<script>alert(1)</script>]]>&" in failure.text
    tree = ast.parse(script(finding, MARKUP).encode())
    assert not any(isinstance(node, ast.Raise) for node in ast.walk(tree))


def test_a_run_that_tested_nothing_does_not_look_like_a_pass(results):
    cells = [cell for cell in results.cells if cell.status == "unsupported"]
    results = replace(results, cells=cells, findings=[])
    assert "Nothing was tested" in html(results)
    assert "Nothing was tested" in "".join(summary(results, Path()))
    assert [suite.get("skipped") for suite in ElementTree.fromstring(junit(results))] == [
        "0",
        "4",
        "0",
    ]


def test_a_backends_words_stay_text_in_a_bug_report_and_a_ledger_entry(results, tmp_path):
    words = f"{MARKUP}\n```\n# [link](x) ![](y) *a* _b_ '''\"\"\""
    finding = replace(results.findings[0], message=words, others={words: words}, only=words)
    finding = replace(finding, conditions=({"padding": ("same",)},))
    rendered = Page(MarkdownIt().render(bug_report(finding, results)))
    assert {tag for tag, _ in rendered.tags} == {"h1", "h2", "p", "pre", "code", "ul", "li"}
    assert [tag for tag, _ in rendered.tags].count("h1") == 1
    assert "![](y) *a* _b_" in rendered.text

    (tmp_path / "entry.toml").write_text(ledger_entry(finding, results.backend(finding.backend)))
    (entry,) = checked_ledger(tmp_path / "entry.toml")
    assert "![](y) *a* _b_" in entry.reason


@pytest.mark.parametrize("dtype", ["float16", "float64", "int8", "bool"])
def test_a_script_writes_a_large_plain_array_briefly_and_exactly(dtype):
    sparse = np.zeros(600)
    sparse[[0, 1, 77, 599]] = [3, -0.0, np.inf if "float" in dtype else 1, -2]
    for values in (np.full(600, 7), np.arange(1, 601) % 128, sparse):
        x = values.astype(dtype).reshape(2, 300)
        source = array_source(x)
        again = eval(source, {"np": np})
        assert (again.dtype, again.shape, again.tobytes()) == (x.dtype, x.shape, x.tobytes())
        assert len(source) < 120


def test_the_report_stays_small_at_twice_the_catalogue(results):
    """A whole run has about twice as much for each operator as the sample."""
    assert len(html(enlarged(results, 520)).encode()) < 5e6


JENKINS = {
    "testsuites": {"name", "time", "tests", "failures", "errors"},
    "testsuite": {"name", "time", "tests", "failures", "errors", "skipped", "timestamp"},
    "testcase": {"name", "time", "classname"},
    "property": {"name", "value"},
    "properties": set(),
    **dict.fromkeys(("skipped", "failure", "error"), frozenset(["type", "message"])),
}
"""Attributes that the schema of Jenkins's xUnit plugin allows."""


def test_junit_has_times_and_only_what_jenkins_allows(results):
    times = [(*cell.test_name, 1e-7 + number) for number, cell in enumerate(results.cells)]
    root = ElementTree.fromstring(junit(replace(results, times=times, missing={"randn": 1})))
    for element in root.iter():
        assert element.attrib.keys() <= JENKINS[element.tag]
        if element.tag.startswith("test"):
            assert re.fullmatch(r"\d+\.\d{1,3}", element.get("time"))
    cases = root[1].findall("testcase")
    assert float(root[1].get("time")) == sum(float(case.get("time")) for case in cases) > 0


def test_the_job_summary_leads_with_what_is_new_and_keeps_words_as_text(results):
    finding = replace(results.findings[0], only=f"{sample.MARKUP} | a\n# b")
    text = job_summary(replace(results, findings=[finding, *results.findings[1:]]))
    assert text.startswith("## opdiff: 1 new finding")
    page = Page(MarkdownIt().enable("table").render(text))
    assert not {"img", "script", "h1"} & {tag for tag, _ in page.tags}
    for words in ("wrong on ordinary input", "paddle 3.3.1", "Not judged", "| a # b"):
        assert words in page.text


def test_the_terminal_names_known_defects_that_are_wrong_on_ordinary_input(results):
    known = next(finding for finding in results.findings if finding.known)

    def printed(severity):
        defects = [replace(defect, severity=severity) for defect in results.defects]
        return "\n".join(summary(replace(results, findings=[known], defects=defects), Path()))

    assert printed("ordinary").startswith("Known to be wrong on ordinary input, on paddle 3.3.1:")
    assert results.defect_of(known).reason in printed("ordinary")
    assert results.defect_of(known).reason not in printed("edge")
    assert "Known defects: 1 wrong at an edge." in printed("edge")
