"""The pages, in a real Chromium."""

import os

import msgspec
import pytest
from msgspec.structs import replace
from playwright.sync_api import expect, sync_playwright
from report import browser_path
from sample import MARKUP, RESULTS

from opdiff.engine.comparison import compare
from opdiff.engine.results import BackendStatus, LeftOut, ReplayedCall, Results
from opdiff.reports.comparison import comparison_page
from opdiff.reports.html import html
from opdiff.reports.script import script

pytestmark = pytest.mark.skipif(
    not browser_path() and "OPDIFF_NEEDS_BROWSER" not in os.environ, reason="needs Chromium on PATH"
)
expect.set_options(timeout=60_000)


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


def test_the_first_screen_says_what_is_broken_where_and_on_which_versions(visit):
    page = visit()
    for words in ("1 new finding", "paddle 3.3.1", "conv2d · paddle · forward: wrong value"):
        expect(page.locator("header").get_by_text(words)).to_be_in_viewport()
    statuses = page.locator(".finding").evaluate_all("cards => cards.map(c => c.dataset.status)")
    assert statuses[:2] == ["fail", "known"]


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
    expect(square).to_have_class("known")
    whole = square.inner_text()
    page.select_option("select[name=check]", "forward")
    expect(square).to_have_class("pass")
    expect(square).to_contain_text("✓")
    page.select_option("select[name=check]", "")
    assert square.inner_text() == whole


def test_the_keyboard_reaches_an_operators_tolerances_and_the_link_keeps_the_search(visit):
    page = visit()
    page.keyboard.press("/")
    page.keyboard.type("CONV torch")
    assert rows(page) == ["conv2d torch"]
    for _ in range(12):
        page.keyboard.press("Tab")
        if page.evaluate("document.activeElement.hash") == "#op-conv2d":
            break
    page.keyboard.press("Enter")
    card = page.locator("#op-conv2d")
    for words in ("Σ|a·b|", "atol", "holds for", "ULP", "by size", "pairs of option values"):
        expect(card).to_contain_text(words)
    expect(card.locator("svg").first).to_be_visible()
    again = visit(address="#" + page.url.partition("#")[2])
    assert rows(again) == ["conv2d torch"]
    expect(again.get_by_role("heading", name="Suggested tolerance")).to_be_visible()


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
    compared = visit(comparison_page(compare(replace(results, findings=[]), results)))
    for each in (page, compared):
        expect(each.locator(".message").first).to_have_text(f"raised {MARKUP}")
        assert (each.locator("img").count(), each.locator("script").count()) == (0, 1)


def test_replayed_calls_come_gravest_first_and_their_text_stays_text(visit):
    name = RESULTS.backends[0].name
    calls = [
        ReplayedCall(MARKUP, (line,), "conv2d", MARKUP, 1, {name: BackendStatus(status, MARKUP)})
        for line, status in ((1, "pass"), (2, "fail"))
    ]
    left_out = [LeftOut(MARKUP, MARKUP, (3, 4, 5, 9))]
    page = visit(html(replace(RESULTS, calls=calls, left_out=left_out, missing={MARKUP: 7})))
    expect(page.locator("header")).to_contain_text("2 of 6 lines replayed")
    expect(page.locator("#calls .badge")).to_contain_text(["fail", "pass"])
    expect(page.locator("#calls code").first).to_have_text(MARKUP)
    expect(page.locator("#not-run")).to_contain_text("lines 3-5, 9")
    expect(page.locator("#not-run code")).to_have_text(MARKUP)
