"""A whole run: the operators spread over a pool of processes, and their outcomes put together."""

import multiprocessing
import os
import platform
import signal
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import FIRST_COMPLETED, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any

import msgspec
from threadpoolctl import threadpool_limits

from .coverage import merged
from .domain import Domain
from .errors import UsageError
from .examine import Selection, examine
from .frameworks import on_every_device, open_backends
from .ledger import Entry
from .operator import Operator
from .results import SCHEMA, BackendInfo, Finding, Outcome, Results
from .specs import Spec
from .vocabulary import CHECKS, DTYPES


@dataclass(frozen=True)
class Job:
    ops: Sequence[str]
    load: Callable[[str], Operator]
    specs: Sequence[Spec]
    every_device: bool
    selection: Selection
    ledger: Sequence[Entry]


def examine_operator(
    job: Job, name: str, tick: Callable[[int], object] = lambda cases: None
) -> tuple[list[BackendInfo], Outcome]:
    backends = open_backends(on_every_device(job.specs) if job.every_device else job.specs)
    try:
        # The reference's small products gain nothing from threads, and the workers need the cores.
        with threadpool_limits(1):
            domain = Domain(job.load(name))
            outcome = examine(domain, backends, job.selection, job.ledger, job.load, tick)
    finally:
        for backend in backends:
            backend.runner.close()
    return [backend.info for backend in backends], outcome


def run(job: Job, workers: int, progress: Callable[[int, int], None]) -> Results:
    """`progress` gets the cases done and the cases in all. Ctrl-C gives incomplete results."""
    started, selection = time.monotonic(), job.selection
    sizes = {
        name: sum(selection.count(op, *cell) for cell in selection.cells(op))
        for name, op in zip(job.ops, map(job.load, job.ops), strict=True)
    }
    names = sorted((name for name in sizes if sizes[name]), key=lambda name: -sizes[name])
    if not names:
        raise UsageError("nothing to test: no chosen operator has a chosen dtype and check")
    context = multiprocessing.get_context("spawn")
    counter = context.Value("q", 0)
    pool = ProcessPoolExecutor(min(workers, len(names)), context, _join_pool, (counter,))
    parts: dict[str, tuple[list[BackendInfo], Outcome]] = {}
    try:
        pending = {pool.submit(_examine_in_pool, job, name): name for name in names}
        while pending:
            progress(counter.value, sum(sizes.values()))
            for future in wait(pending, 0.1, FIRST_COMPLETED).done:
                parts[pending.pop(future)] = future.result()
    except KeyboardInterrupt:
        pass
    except BrokenProcessPool:
        raise UsageError(
            "a judging process was killed; if memory ran out, try a lower -n"
        ) from None
    finally:
        # Each takes its workers with it: they end as soon as their socket closes.
        for process in multiprocessing.active_children():
            process.terminate()
        pool.shutdown(cancel_futures=True)
    done = [parts[name] for name in job.ops if name in parts]
    return assemble(done, selection, time.monotonic() - started, complete=len(parts) == len(names))


def assemble(
    parts: Iterable[tuple[list[BackendInfo], Outcome]],
    selection: Selection,
    seconds: float,
    complete: bool,
) -> Results:
    whole = Outcome()
    backends: dict[str, BackendInfo] = {}
    for infos, outcome in parts:
        backends |= {info.name: info for info in infos}
        whole.cells += outcome.cells
        whole.findings += outcome.findings
        whole.defects += outcome.defects
        whole.coverage += outcome.coverage
    return Results(
        schema=SCHEMA,
        created=datetime.now(UTC).isoformat(timespec="seconds"),
        seed=selection.seed,
        examples=selection.examples,
        seconds=round(seconds, 1),
        complete=complete,
        versions=versions(),
        backends=list(backends.values()),
        cells=whole.cells,
        findings=sorted(distinct(whole.findings), key=lambda finding: finding.known),
        defects=list({(d.id, d.op, d.backend): d for d in whole.defects}.values()),
        coverage=merged(whole.coverage),
    )


def distinct(findings: Iterable[Finding]) -> list[Finding]:
    """Under pytest each check is a test of its own, so one defect can come from several."""
    kept: dict[tuple[str, ...], Finding] = {}
    for finding in sorted(findings, key=lambda f: CHECKS.index(f.check)):
        key = (finding.op, finding.backend, finding.defect or finding.id)
        if (other := kept.get(key)) is not None:
            dtypes = tuple(dtype for dtype in DTYPES if dtype in other.dtypes + finding.dtypes)
            failures = other.failures + finding.failures
            finding = msgspec.structs.replace(other, dtypes=dtypes, failures=failures)
        kept[key] = finding
    return [kept[key] for key in sorted(kept, key=lambda key: key[:2])]


def versions() -> dict[str, str]:
    packages = {name: version(name) for name in ("opdiff", "numpy", "hypothesis")}
    system = f"{platform.system()} {platform.machine()}"
    return packages | {"python": platform.python_version(), "platform": system}


_counter: Any = None


def _join_pool(counter: Any) -> None:
    global _counter
    _counter = counter
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def follow_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=follow_parent, daemon=True).start()


def _examine_in_pool(job: Job, name: str) -> tuple[list[BackendInfo], Outcome]:
    def tick(cases: int) -> None:
        with _counter.get_lock():
            _counter.value += cases

    return examine_operator(job, name, tick)
