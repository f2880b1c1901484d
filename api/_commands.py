"""What the judging commands do, once their options are read. Each returns its exit status."""

import math
import signal
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ._status import COULD_NOT_RUN, NOTHING_NEW, SOMETHING_NEW
from .engine import run as engine
from .engine.casefiles import read_case, read_cases
from .engine.errors import UsageError
from .engine.explain.account import account
from .engine.hunt import chase
from .engine.job import Job
from .engine.replay import distinct_cases
from .engine.results import Results
from .reports import terminal
from .reports.account import account_lines, account_page
from .reports.files import Folder, write_whole
from .reports.progress import hunt_watcher, run_progress
from .reports.text import counted


def run(job: Job, workers: int, strict: bool, out: Path) -> int:
    folder = Folder(out)
    stop_gently()
    with run_progress() as progress:
        results = engine.run(job, workers, progress)
    conclude(results, folder)
    if not results.complete:
        raise UsageError("interrupted: the report holds only the operators that were finished")
    return status(results, strict)


def hunt(job: Job, workers: int, strict: bool, out: Path, seconds: float, started: float) -> int:
    if not 0 < seconds < math.inf:
        raise UsageError(f"--seconds takes a number above 0, not {seconds:g}")
    folder, operators = Folder(out), counted(len(job.sizes()), "operator")
    stop_gently()
    print(f"Hunting in {operators} for {seconds:g} s, with seed {job.selection.seed}.", flush=True)
    with hunt_watcher(folder, seconds) as watcher:
        results = chase.hunt(job, workers, seconds, started, watcher)
    conclude(results, folder)
    if not results.complete and not results.new_findings:
        raise UsageError("interrupted: the report holds what was judged until then")
    if not results.cells:
        raise UsageError("the time was up before the first case was judged")
    return status(results, strict)


def replay(job: Job, workers: int, strict: bool, out: Path, files: Sequence[Path]) -> int:
    cases, errors = read_cases(files, job.load)
    for error in errors:
        print(f"opdiff: {error}", file=sys.stderr)
    if not cases:
        return COULD_NOT_RUN
    chosen = [
        c for c in cases if c.dtype in job.selection.dtypes and c.check in job.selection.checks
    ]
    if not chosen:
        raise UsageError("nothing to test: no stored case has a chosen dtype and check")
    outcome = run(replace(job, stored=distinct_cases(chosen)), workers, strict, out)
    if errors:
        raise UsageError(
            f"{counted(len(errors), 'file')} could not be read; the others were judged"
        )
    return outcome


def explain(job: Job, out: Path, file: Path) -> int:
    case, folder = read_case(file, job.load), Folder(out)
    told, page = account(job, case), out / f"explain-{file.stem[:200]}.html"
    with folder.writing():
        write_whole(page, account_page(told, file.name))
    terminal.print_lines([*account_lines(told), f"Pictures: {page}"])
    return status(told.results, strict=False)


def stop_gently() -> None:
    """A polite kill, or a closed terminal, is taken for Ctrl-C."""
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, signal.default_int_handler)


def conclude(results: Results, folder: Folder) -> None:
    folder.write(results)
    terminal.print_lines(terminal.summary(results, folder.out))


def status(results: Results, strict: bool) -> int:
    if not results.cases:
        raise UsageError("nothing was tested: the backends support none of the chosen cases")
    return SOMETHING_NEW if results.new_findings or (strict and results.fixed) else NOTHING_NEW
