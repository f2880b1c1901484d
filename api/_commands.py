"""What the judging commands do, once their options are read. Each returns its exit status."""

import math
import os
import signal
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ._job import job_for
from ._settings import Settings
from ._status import COULD_NOT_RUN, status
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
from .reports.files import Folder, write_whole, writing
from .reports.progress import hunt_watcher, run_progress
from .reports.text import counted

ON_ONE_CARD = 4
"""Each worker keeps a context of its own on a device, of some hundred MiB."""


def run(settings: Settings, shard: str | None) -> int:
    return judge(job_for(settings, shard), settings)


def judge(job: Job, settings: Settings) -> int:
    workers, folder = worker_count(settings.workers, job), Folder(Path(settings.out))
    stop_gently()
    with run_progress() as progress:
        results = engine.run(job, workers, progress, folder.write)
    conclude(results, folder)
    if not results.complete:
        raise UsageError("interrupted: the report holds only the operators that were finished")
    return status(results, settings.strict)


def hunt(settings: Settings, shard: str | None, started: float) -> int:
    if not 0 < (seconds := settings.seconds) < math.inf:
        raise UsageError(f"--seconds takes a number above 0, not {seconds:g}")
    job = job_for(settings, shard)
    workers = worker_count(settings.workers, job)
    folder, operators = Folder(Path(settings.out)), counted(len(job.sizes()), "operator")
    stop_gently()
    print(f"Hunting in {operators} for {seconds:g} s, with seed {settings.seed}.", flush=True)
    with hunt_watcher(folder, seconds) as watcher:
        results = chase.hunt(job, workers, seconds, started, watcher)
    conclude(results, folder)
    if not results.complete and not results.new_findings:
        raise UsageError("interrupted: the report holds what was judged until then")
    if job.sizes() and not results.cells:
        raise UsageError("the time was up before the first case was judged")
    return status(results, settings.strict)


def replay(settings: Settings, shard: str | None, files: Sequence[Path]) -> int:
    job = job_for(settings, shard)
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
    outcome = judge(replace(job, stored=distinct_cases(chosen)), settings)
    if errors:
        raise UsageError(
            f"{counted(len(errors), 'file')} could not be read; the others were judged"
        )
    return outcome


def explain(settings: Settings, file: Path) -> int:
    job, out = job_for(settings), Path(settings.out)
    told, page = account(job, read_case(file, job.load)), out / f"explain-{file.stem[:200]}.html"
    terminal.print_lines(account_lines(told))
    with writing(out):
        out.mkdir(parents=True, exist_ok=True)
        write_whole(page, account_page(told, file.name))
    terminal.print_lines([f"Pictures: {page}"])
    return status(told.results, strict=False)


def worker_count(given: int | str, job: Job) -> int:
    text = str(given).strip().lower()
    if text == "auto":
        limited = hasattr(os, "sched_getaffinity")
        cores = len(os.sched_getaffinity(0)) if limited else os.cpu_count() or 1
        crowded = cores > ON_ONE_CARD and any(spec.device != "cpu" for spec in job.placed())
        return ON_ONE_CARD if crowded else cores
    if not text.isdecimal() or int(text) < 1:
        raise UsageError(f"-n takes a number from 1 up, or auto, not {given!r}")
    return int(text)


def stop_gently() -> None:
    """A polite kill, or a closed terminal, is taken for Ctrl-C."""
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, signal.default_int_handler)


def conclude(results: Results, folder: Folder) -> None:
    folder.write(results)
    terminal.print_lines(terminal.summary(results, folder.out))
