"""The pages, in a real Chromium."""

import os

import msgspec
import pytest
from msgspec.structs import replace
from playwright.sync_api import expect, sync_playwright
from report import browser_path, enlarged
from sample import MARKUP, RESULTS

from opdiff.engine.comparison import compare
from opdiff.engine.results import BackendStatus, LeftOut, ReplayedCall, Results, Tolerance
from opdiff.reports.comparison import comparison_page
from opdiff.reports.html import html
from opdiff.reports.script import script

pytestmark = pytest.mark.skipif(
    not browser_path() and "OPDIFF_NEEDS_BROWSER" not in os.environ, reason="needs Chromium on PATH"
)
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=browser_path())


@pytest.fixture
def visit(browser, tmp_path):
    """Any error, dialog or request for another file fails the test."""
    mishaps, contexts = [], []

    def visit(source=None, address="", **options):
        path = tmp_path / "page.html"
        path.write_text(source or html(RESULTS), encoding="utf-8")
        contexts.append(browser.new_context(offline=True, **options))
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: mishaps.append(error))
        page.on("dialog", lambda dialog: (mishaps.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda r: "page.html" in r.url or mishaps.append(r.url))
        page.goto(path.as_uri() + address)
        return page

    yield visit
    for context in contexts:
        context.close()
    assert mishaps == []


def rows(page):
    return page.locator(".matrix tbody tr:visible").evaluate_all(
        "rows => rows.map(row => `${row.cells[0].textContent} ${row.dataset.backend}`)"
    )


PHONE = {"viewport": {"width": 390, "height": 844}}


def test_the_first_screen_says_what_is_broken_where_and_what_was_not_judged(visit):
    page = visit()
    for words in ("1 new finding", "paddle 3.3.1", "the list of known defects", "Not judged"):
        expect(page.get_by_text(words).first).to_be_in_viewport()
    worst = page.locator(".panel", has_text="paddle 3.3.1").get_by_role("listitem")
    expect(worst).to_contain_text(["conv2d new, wrong on ordinary input", "crash or error"])
    expect(worst.last).to_be_in_viewport()
    worst.last.get_by_role("link").click()
    expect(page.locator("#known .finding[open] .message")).to_be_in_viewport()


@pytest.mark.parametrize(
    ("name", "value", "left", "findings"),
    [
        ("op", "conv2d", ["conv2d torch", "conv2d paddle"], 1),
        ("family", "sampling", ["grid_sample torch", "grid_sample paddle"], 1),
        ("backend", "torch", ["grid_sample torch", "conv2d torch"], 0),
        ("status", "fail", ["conv2d paddle"], 1),
        ("status", "unsupported", ["grid_sample paddle", "conv2d paddle"], 0),
    ],
)
def test_a_filter_narrows_the_page_and_has_a_link(visit, name, value, left, findings):
    page = visit()
    page.select_option(f"select[name={name}]", value)
    assert page.url.endswith(f"#{name}={value}")
    for each in (page, visit(address=f"#{name}={value}")):
        assert rows(each) == left
        assert each.locator(".finding:visible").count() == findings
    page.get_by_role("button", name="Clear").click()
    expect(page.locator(".matrix tbody tr:visible")).to_have_count(4)


def test_a_square_shows_the_chosen_check_alone(visit):
    page = visit(address="#dtype=float32&op=grid_sample&backend=paddle")
    square = page.locator(".matrix td:visible")
    expect(square).to_have_text("! crash")
    page.select_option("select[name=check]", "forward")
    expect(square).to_have_text("✓ pass")
    page.select_option("select[name=check]", "")
    expect(square).to_have_text("! crash")


def test_a_finding_stays_under_every_check_in_which_it_showed(visit):
    assert RESULTS.new_findings[0].check == "forward"
    key = "conv2d", "paddle", "float32", "gradient"
    cells = [replace(c, status="fail", failed=1) if c.key == key else c for c in RESULTS.cells]
    page = visit(html(replace(RESULTS, cells=cells)), "#check=gradient&op=conv2d&backend=paddle")
    expect(page.locator(".matrix td:visible").first).to_have_text("✗ new")
    expect(page.locator(".finding:visible")).to_have_count(1)


@pytest.mark.parametrize(
    ("typed", "left"),
    [
        ("F.conv2d", ["conv2d torch", "conv2d paddle"]),
        ("nn.Conv2D pytorch", ["conv2d torch"]),
        (
            "torch.nn.functional.grid_sample(x), aten::conv2d paddle",
            ["grid_sample paddle", "conv2d paddle"],
        ),
        ("Grid Sample fp16 pass", ["grid_sample torch"]),
        ("segfaults", ["grid_sample torch", "grid_sample paddle"]),
        ("conv2d bf16", []),
    ],
)
def test_the_search_takes_the_names_that_people_type(visit, typed, left):
    page = visit()
    page.keyboard.press("/")
    page.keyboard.type(typed)
    assert rows(page) == left
    page.go_back()
    expect(page.locator(".matrix tbody tr:visible")).to_have_count(4)


def with_tolerances(results):
    def lines(cell):
        scope = f"sums of up to 576 terms in {cell.dtype}"
        return (Tolerance(scope, 2.4e-7, 2.1e-4, used=0.1 if cell.backend == "torch" else 3),)

    forward = (c for c in results.cells if c.check == "forward" and c.cases)
    changed = {cell.key: replace(cell, tolerances=lines(cell)) for cell in forward}
    return replace(results, cells=[changed.get(cell.key, cell) for cell in results.cells])


def test_a_square_leads_to_a_tolerance_to_paste_and_back_returns(visit):
    source = html(with_tolerances(RESULTS))
    page = visit(source, "#dtype=float32", permissions=["clipboard-read", "clipboard-write"])
    square = page.locator("[data-op=conv2d] td:visible").first
    square.scroll_into_view_if_needed()
    before = page.evaluate("scrollY")
    square.click()
    assert page.url.endswith("#dtype=float32&at=op-conv2d")
    line = page.locator("#op-conv2d .tolerances li:visible")
    expect(line).to_be_in_viewport()
    expect(line).to_contain_text("too tight for paddle")
    line.get_by_role("button", name="Copy").click()
    expect(line.get_by_role("button")).to_have_text("Copied")
    pasted = "torch.testing.assert_close(got, want, rtol=2.4e-07, atol=0.00021)"
    assert page.evaluate("navigator.clipboard.readText()") == pasted
    page.go_back()
    page.wait_for_function(f"Math.abs(scrollY - {before}) < 2")
    page.go_forward()
    page.select_option("select[name=backend]", "torch")
    expect(line.get_by_text("too tight")).to_be_hidden()
    expect(page.locator("#op-conv2d tbody tr:visible", has_text="paddle")).to_have_count(0)


def test_an_operator_that_is_opened_by_its_heading_has_an_address(visit):
    page = visit()
    page.locator("#op-conv2d > summary").click()
    again = visit(address="#" + page.url.partition("#")[2])
    expect(again.get_by_role("heading", name="Suggested tolerance")).to_be_in_viewport()


def test_a_large_report_unpacks_its_cards_and_its_matrix_keeps_the_headings(visit, monkeypatch):
    monkeypatch.setattr("opdiff.reports.html.PLAIN", 0)
    source = html(enlarged(RESULTS, 40))
    assert "Σ|a·b|" not in source
    page = visit(source, "#matrix")
    page.locator(".matrix tbody a").last.scroll_into_view_if_needed()
    expect(page.get_by_role("columnheader", name="float16")).to_be_in_viewport()
    page.locator(".matrix tbody a").last.click()
    expect(page.locator("#op-conv2d_39")).to_contain_text("Σ|a·b|")


def test_a_phone_needs_no_scrolling_sideways(visit):
    page = visit(html(with_tolerances(RESULTS)), "#op-conv2d", **PHONE)
    expect(page.get_by_role("heading", name="Suggested tolerance")).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    page.get_by_role("button", name="Filters").click()
    page.select_option("select[name=op]", "conv2d")
    assert rows(page) == ["conv2d torch", "conv2d paddle"]


def test_the_script_can_be_copied(visit):
    finding = RESULTS.new_findings[0]
    page = visit(address=f"#{finding.id}", permissions=["clipboard-read", "clipboard-write"])
    card = page.locator(f'[id="{finding.id}"]')
    card.get_by_text("Script", exact=True).click()
    card.get_by_role("button", name="Copy").click()
    expect(card.get_by_role("button")).to_have_text("Copied")
    assert page.evaluate("navigator.clipboard.readText()") == script(finding, "3.3.1")


def luminance(colour):
    parts = [int(n) / 255 for n in colour.removeprefix("rgb(").rstrip(")").split(",")]
    linear = [c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in parts]
    return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_statuses_are_legible_and_differ_by_more_than_colour(visit, scheme):
    page = visit(color_scheme=scheme)
    look = "e => [e.textContent[0], getComputedStyle(e).color, getComputedStyle(e).backgroundColor]"
    badges = [badge.evaluate(look) for badge in page.locator(".legend .badge").all()]
    paper = page.locator("body").evaluate(look)[2]
    assert (luminance(paper) < 0.1) == (scheme == "dark")
    assert len({mark for mark, _, _ in badges}) == 5
    for _, ink, wash in badges:
        dark, light = sorted(map(luminance, (ink, paper if "rgba" in wash else wash)))
        assert (light + 0.05) / (dark + 0.05) >= 4.5


def test_without_scripts_all_can_still_be_read(visit):
    page = visit(java_script_enabled=False)
    assert len(rows(page)) == 4
    page.locator("#op-conv2d > summary").click()
    assert "Suggested tolerance" in page.locator("#op-conv2d").inner_text()


def test_a_backend_name_and_an_error_full_of_markup_stay_text(visit):
    named = msgspec.json.encode(RESULTS).replace(
        b'"backend":"paddle"', b'"backend":' + msgspec.json.encode(MARKUP)
    )
    results = msgspec.json.decode(named, type=Results)
    results = replace(
        results,
        backends=[replace(b, name=MARKUP) if b.name == "paddle" else b for b in results.backends],
        findings=[replace(f, message=f"raised {MARKUP}") for f in results.findings],
        cells=[replace(cell, unsupported={f"no {MARKUP}": 1}) for cell in results.cells],
    )
    page = visit(html(results), "#op-conv2d")
    expect(page.locator("#op-conv2d")).to_contain_text(f"no {MARKUP}")
    page.select_option("select[name=backend]", MARKUP)
    assert page.locator(".matrix tbody tr:visible").count() == 2
    compared = visit(comparison_page(compare(replace(results, findings=[]), results), [MARKUP] * 2))
    for each in (page, compared):
        expect(each.locator(".message").first).to_have_text(f"raised {MARKUP}")
        assert (each.locator("img").count(), each.locator("script").count()) == (0, 1)


def test_a_replay_says_which_calls_differ_where_they_were_made_and_why(visit):
    finding = RESULTS.new_findings[0]
    statuses = {
        "fine": BackendStatus("pass"),
        "half": BackendStatus("pass", "gradient not run: no kernel"),
        "head.conv": BackendStatus("fail", MARKUP, findings=(finding.id,)),
    }
    calls = [
        ReplayedCall(
            MARKUP,
            (1,),
            "conv2d",
            MARKUP,
            1,
            {"paddle": status},
            (source,),
            "float32",
            ("forward",),
        )
        for source, status in statuses.items()
    ]
    results = replace(
        RESULTS,
        backends=[RESULTS.backend("paddle")],
        calls=calls,
        left_out=[LeftOut(MARKUP, MARKUP, (3, 4, 5, 9))],
        missing={MARKUP: 7},
        missing_sources={MARKUP: (MARKUP,)},
    )
    page = visit(html(results), **PHONE)
    expect(page.locator("#calls h3")).to_have_text(
        ["Will not work", "Not checked", "Partly checked", "Safe"]
    )
    expect(page.locator("#calls-safe .source")).to_have_text("fine")
    expect(page.locator("#calls-broken code")).to_have_text(MARKUP)
    expect(page.locator("#not-run")).to_contain_text("lines 3-5, 9")
    expect(page.locator("#calls-broken .badge")).to_be_in_viewport()
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    page.get_by_role("searchbox").fill("head.conv")
    expect(page.locator(".call:visible .source")).to_have_text(["head.conv"])
    page.get_by_role("link", name="see the finding").click()
    expect(page.locator(f'[id="{finding.id}"] .message')).to_be_in_viewport()
