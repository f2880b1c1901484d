"""The commands that run cases. Each gets its parsed options and returns its exit status."""

import math
import os
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ._job import job_for, report_files
from ._settings import Settings
from ._status import COULD_NOT_RUN, status
from .cases.catalogue import PROGRAM
from .engine import run as engine
from .engine.assemble import by_reason
from .engine.backends.frameworks import fewest_cards
from .engine.calls.replay_call import replay_calls
from .engine.errors import UsageError
from .engine.explain.stored_case import explain_case
from .engine.files.casefiles import read_case, read_files
from .engine.files.folder import opened_folder
from .engine.files.resultfiles import NAME
from .engine.files.writing import encoded
from .engine.hunt import loop
from .engine.job import Job, ReplayInputs
from .engine.large.limits import MEMORY
from .engine.replay import distinct_cases
from .engine.results import Results
from .reports import terminal
from .reports.calls import not_run_lines
from .reports.console import print_lines
from .reports.explain import explanation_lines, explanation_page
from .reports.files import ResultFiles
from .reports.progress import hunt_watcher, run_progress
from .reports.text import counted

MOST_ERRORS = 50
MOST_GPU_WORKERS = 4
"""The default limit on workers for each GPU, where each takes some hundred MiB for its context."""


def run(settings: Settings, shard: str | None) -> int:
    return judge(shard_job(settings, shard), settings)


def shard_job(settings: Settings, shard: str | None) -> Job:
    """Make the job. If a shard cannot start, mark its old results so that they are not merged."""
    try:
        return job_for(settings, shard)
    except UsageError:
        if shard is not None and (Path(settings.out) / NAME).exists():
            with suppress(UsageError), opened_folder(Path(settings.out)) as folder:
                folder.mark_outdated()
        raise


def judge(job: Job, settings: Settings, inputs: Sequence[Path] = ()) -> int:
    workers = worker_count(settings.workers, job)
    job.planned()  # A selection with nothing in it is refused before the folder is touched.
    with report_files(settings, inputs) as files:
        interrupt_on_signals()
        with run_progress() as progress:
            results = engine.run(job, workers, progress, files.write)
        conclude(results, files)
    if not results.complete:
        raise UsageError("interrupted: the report holds only the operators that were finished")
    return status(results, settings.strict)


def hunt(settings: Settings, shard: str | None, started: float) -> int:
    if not 0 < (seconds := settings.seconds) < math.inf:
        raise UsageError(f"--seconds takes a number above 0, not {seconds:g}")
    job = shard_job(settings, shard)
    workers, operators = worker_count(settings.workers, job), counted(len(job.sizes()), "operator")
    with report_files(settings) as files:
        interrupt_on_signals()
        print_lines([f"Hunting in {operators} for {seconds:g} s, with seed {settings.seed}."])
        with hunt_watcher(files, seconds) as watcher:
            results = loop.hunt(job, workers, seconds, started, watcher)
        conclude(results, files)
    if not results.complete and not results.new_findings:
        raise UsageError("interrupted: the report holds what was judged until then")
    if job.sizes() and not results.cells:
        raise UsageError("the time was up before the first case was judged")
    return status(results, settings.strict)


def replay(settings: Settings, shard: str | None, files: Sequence[Path]) -> int:
    job = shard_job(settings, shard)
    chosen, memory = job.selection, MEMORY if settings.memory is None else settings.memory
    if memory < 1:
        raise UsageError(f"--memory takes a number of MiB from 1 up, not {memory}")
    cases, calls_read = read_files(files, job.load)
    calls = replay_calls(calls_read, job.load, chosen, bool(settings.check), memory * 2**20)
    for error in calls_read.errors[:MOST_ERRORS]:
        print(f"opdiff: {error}", file=sys.stderr)
    kept = [case for case in cases if case.dtype in chosen.dtypes and case.check in chosen.checks]
    not_run = calls_read.left_out, calls_read.missing, calls_read.missing_sources
    given = ReplayInputs(distinct_cases(kept), calls, *not_run)
    if not kept and not calls:
        print_lines(not_run_lines(by_reason(given.left_out), given.missing, most=None))
        if calls_read.errors and not cases:
            return COULD_NOT_RUN
        what = "stored case has a chosen dtype and check" if cases else "call can be run"
        raise UsageError(f"nothing to test: no {what}")
    outcome = judge(replace(job, given=given, ops=[*job.ops, PROGRAM]), settings, files)
    if calls_read.errors:
        parts = (
            "1 file or line"
            if len(calls_read.errors) == 1
            else f"{len(calls_read.errors):,} files or lines"
        )
        raise UsageError(f"{parts} could not be read; the others were judged")
    return outcome


def explain(settings: Settings, file: Path) -> int:
    job, out = job_for(settings), Path(settings.out)
    case = read_case(file, job.load)
    page = out / f"explain-{encoded(file.stem[:200]).decode()}.html"
    explanation = explain_case(replace(job, ops=[case.op]), case)
    print_lines(explanation_lines(explanation))
    with opened_folder(out) as folder:
        folder.reserve([page.name])
        folder.write({page.name: explanation_page(explanation, file.name)})
    print_lines([f"Pictures: {page}"])
    return status(explanation.results, strict=False)


def worker_count(given: int | str, job: Job) -> int:
    text = str(given).strip().lower()
    if text == "auto":
        limited = hasattr(os, "sched_getaffinity")
        cores = len(os.sched_getaffinity(0)) if limited else os.cpu_count() or 1
        cards = fewest_cards(job.placed()) if cores > MOST_GPU_WORKERS else None
        return min(MOST_GPU_WORKERS * cards, cores) if cards else cores
    if not text.isdecimal() or int(text) < 1:
        raise UsageError(f"-n takes a number from 1 up, or auto, not {given!r}")
    return int(text)


def interrupt_on_signals() -> None:
    """Treat SIGTERM and a closed terminal like Ctrl-C."""
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, signal.default_int_handler)


def conclude(results: Results, files: ResultFiles) -> None:
    files.write(results)
    print_lines(terminal.summary(results, files.out, files.kept))
