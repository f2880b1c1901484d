"""How large is the report of 200 operators, and how soon is it open?

    python benchmarks/report.py RESULTS

The operators of a real run, with their findings, are repeated under new names.
"""

import shutil
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

from msgspec.structs import replace

from opdiff.engine.files.resultfiles import read_results
from opdiff.engine.results import Results
from opdiff.reports.html import html

BROWSERS = ("chromium", "chromium-browser", "google-chrome")


def browser_path() -> str | None:
    return next(filter(None, map(shutil.which, BROWSERS)), None)


def enlarged(results: Results, operators: int = 200) -> Results:
    copies = list(enumerate(islice(cycle(results.asked.operators), operators)))

    def repeated(records: list) -> list:
        return [
            replace(r, op=f"{r.op}_{n}") for n, op in copies for r in records if r.op == op.name
        ]

    infos = tuple(replace(op, name=f"{op.name}_{n}") for n, op in copies)
    return replace(
        results,
        cells=repeated(results.cells),
        findings=[replace(f, id=f"{f.op}-{f.id}") for f in repeated(results.findings)],
        coverage=repeated(results.coverage),
        asked=replace(results.asked, operators=infos),
    )


def main() -> None:
    from playwright.sync_api import sync_playwright

    results = enlarged(read_results(Path(sys.argv[1])))
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        path, started = Path(folder, "report.html"), time.monotonic()
        size = path.write_bytes(html(results).encode())
        print(
            f"{len(results.cells):,} cells, {len(results.findings)} findings: {size / 1e6:.1f} MB"
        )
        print(f"drawn in {time.monotonic() - started:.1f} s")
        browser = playwright.chromium.launch(executable_path=browser_path())
        for _ in range(3):
            page = browser.new_page()
            started = time.monotonic()
            page.goto(path.as_uri())
            page.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")
            print(f"loaded and painted in {time.monotonic() - started:.2f} s")
            page.close()


if __name__ == "__main__":
    main()
