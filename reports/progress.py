"""Showing how far a run or a hunt has come."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from rich.console import Console
from rich.progress import (
    BarColumn,
    MofNCompleteColumn,
    Progress,
    ProgressColumn,
    TextColumn,
    TimeElapsedColumn,
)

from ..engine.results import Results
from .console import discard_output, printable
from .files import ResultFiles
from .text import counted, headline

LOG_EVERY = 15
"""Seconds between lines of progress, where there is no terminal to draw a bar on."""


class ProgressConsole(Console):
    def on_broken_pipe(self) -> None:
        self.quiet = True
        discard_output(self.file)


def bar(*columns: str | ProgressColumn) -> Progress:
    console = ProgressConsole(
        stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True
    )
    return Progress(*columns, console=console, transient=True, disable=not console.is_terminal)


@contextmanager
def run_progress() -> Iterator[Callable[[int, int], None]]:
    with bar("judging", BarColumn(), MofNCompleteColumn(), "cases", TimeElapsedColumn()) as shown:
        task = shown.add_task("", total=None)
        yield lambda done, total: shown.update(task, completed=done, total=total)


@dataclass
class HuntWatcher:
    files: ResultFiles
    shown: Progress
    budget: float
    logged: float = 0
    announced: set[str] = field(default_factory=set)

    def progress(self, seconds: float, cases: int, findings: int) -> None:
        counts = f"{counted(cases, 'case')}, {counted(findings, 'new finding')}"
        line = f"{seconds:.0f} of {self.budget:g} s: {counts}"
        self.shown.update(self.shown.task_ids[0], completed=seconds, description=line)
        if self.shown.disable and seconds >= self.logged + LOG_EVERY:
            self.logged = seconds
            self.say(line)

    def save(self, results: Results) -> None:
        self.files.write(results)
        for finding in results.new_findings:
            if finding.confirmed and finding.id not in self.announced:
                self.announced.add(finding.id)
                self.say(f"found: {headline(finding)}")

    def say(self, line: str) -> None:
        self.shown.console.print(printable(line, self.shown.console.file))


@contextmanager
def hunt_watcher(files: ResultFiles, seconds: float) -> Iterator[HuntWatcher]:
    with bar("hunting", BarColumn(), TextColumn("{task.description}", markup=False)) as shown:
        shown.add_task("", total=seconds)
        yield HuntWatcher(files, shown, seconds)
