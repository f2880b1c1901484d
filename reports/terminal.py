"""The progress bar, and the summary that ends a run."""

import shlex
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

from ..engine.results import Results
from .text import described

MOST_SHOWN = 10


@contextmanager
def progress_bar() -> Iterator[Callable[[int, int], None]]:
    console = Console(stderr=True)
    columns = "judging", BarColumn(), MofNCompleteColumn(), "cases", TimeElapsedColumn()
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task("", total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def verdict(results: Results) -> str:
    if results.new_findings:
        return counted(len(results.new_findings), "new finding")
    if not results.complete:
        return "Incomplete run"
    return "Nothing new" if results.cases else "Nothing was tested"


def summary(results: Results, out: Path) -> Iterator[str]:
    versions = {backend.name: backend.version for backend in results.backends}
    new = results.new_findings
    for finding in new[:MOST_SHOWN]:
        yield described(finding, versions[finding.backend])
        yield f"  python {shlex.quote(str(out / finding.repro))}\n"
    if len(new) > MOST_SHOWN:
        yield f"… and {len(new) - MOST_SHOWN} more in the report.\n"
    yield from totals(results, out)


def totals(results: Results, out: Path) -> Iterator[str]:
    versions = {backend.name: backend.version for backend in results.backends}
    for name, backend in dict.fromkeys((defect.id, defect.backend) for defect in results.fixed):
        yield f"fixed: {name} no longer shows on {backend} {versions[backend]}; update the ledger"
    for name, version in versions.items():
        cells = [cell for cell in results.cells if cell.backend == name]
        statuses = Counter[str](cell.status for cell in cells)
        order = ("pass", "fail", "known", "unsupported", "skipped")
        tally = ", ".join(f"{statuses[status]} {status}" for status in order if statuses[status])
        yield f"{name} {version}: {counted(sum(c.cases for c in cells), 'case')}; cells: {tally}"
    known = {finding.defect for finding in results.findings if finding.known}
    operators = counted(len({cell.op for cell in results.cells}), "operator")
    yield (
        f"{verdict(results)}; {counted(len(known), 'known defect')}. "
        f"{operators}, seed {results.seed}, {results.seconds:.0f} s."
    )
    yield f"Report: {out / 'report.html'}"


def print_summary(results: Results, out: Path) -> None:
    console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
    for line in summary(results, out):
        # A terminal that is not UTF-8 gets a question mark, and not an exception.
        console.print(line.encode(console.encoding, "replace").decode(console.encoding))
