"""How large is the report of a run, and of one with twice the operators? How soon is it open?

    python benchmarks/report.py RESULTS

The operators of a real run, with their findings, are repeated under new names.
"""

import shutil
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from opdiff.engine.files.resultfiles import read_results
from opdiff.engine.results import Results
from opdiff.reports.html import html

BROWSERS = ("chromium", "chromium-browser", "google-chrome")


def browser_path() -> str | None:
    return next(filter(None, map(shutil.which, BROWSERS)), None)


def enlarged(results: Results, operators: int) -> Results:
    copies = list(enumerate(islice(cycle(results.asked.operators), operators)))

    def repeated(records: list) -> list:
        return [
            replace(r, op=f"{r.op}_{n}") for n, op in copies for r in records if r.op == op.name
        ]

    infos = tuple(replace(op, name=f"{op.name}_{n}") for n, op in copies)
    return replace(
        results,
        cells=repeated(results.cells),
        findings=[replace(f, id=f"{f.op}-{f.id}", also=()) for f in repeated(results.findings)],
        coverage=repeated(results.coverage),
        asked=replace(results.asked, operators=infos),
    )


def measure(results: Results, browser: Any, path: Path) -> None:
    started = time.monotonic()
    size = path.write_bytes(html(results).encode())
    print(f"{len(results.asked.operators)} operators, {len(results.findings)} findings:")
    print(f"  {size / 1e6:.1f} MB, drawn in {time.monotonic() - started:.1f} s")
    steps = {
        "opened": lambda page: page.goto(path.as_uri()),
        "searched": lambda page: page.fill("[name=q]", "conv fp16"),
        "an operator shown": lambda page: (
            page.locator(".operator:visible > summary").first.click(),
            page.locator(".operator[open] .part:visible").first.wait_for(),
        ),
    }
    for _ in range(3):
        page, times = browser.new_page(), []
        for name, step in steps.items():
            started = time.monotonic()
            step(page)
            page.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")
            times.append(f"{name} in {time.monotonic() - started:.2f} s")
        print(f"  {', '.join(times)}")
        page.close()


def main() -> None:
    from playwright.sync_api import sync_playwright

    results = read_results(Path(sys.argv[1]))
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=browser_path())
        for each in (results, enlarged(results, 2 * len(results.asked.operators))):
            measure(each, browser, Path(folder, "report.html"))


if __name__ == "__main__":
    main()
