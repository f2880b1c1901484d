"""A whole run: the operators spread over a pool of processes."""

import time
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, wait
from contextlib import suppress

from msgspec.structs import replace
from threadpoolctl import threadpool_limits

from .assemble import Part, assemble
from .domain import Domain
from .examine import examine
from .job import Job
from .pool import judges, tick
from .replay import replay
from .results import Results


def examine_operator(job: Job, name: str) -> Part:
    backends = list(job.open().values())
    try:
        with threadpool_limits(1):
            if job.stored is None:
                domain = Domain(job.load(name))
                outcome = examine(domain, backends, job.selection, job.ledger, job.load, tick)
            else:
                cases = [case for case in job.stored if case.op == name]
                outcome = replay(cases, backends, job.ledger, job.load, tick)
    finally:
        for backend in backends:
            backend.runner.close()
    return [backend.info for backend in backends], outcome


def run(job: Job, workers: int, progress: Callable[[int, int], None]) -> Results:
    """`progress` gets the cases done and the cases in all. Ctrl-C gives incomplete results."""
    started, sizes = time.monotonic(), job.sizes()
    parts: dict[str, Part] = {}
    with suppress(KeyboardInterrupt), judges(job, min(workers, len(sizes))) as pool:
        largest_first = sorted(sizes, key=lambda name: -sizes[name])
        pending = {pool.submit(examine_operator, name): name for name in largest_first}
        while pending:
            progress(pool.ticks, sum(sizes.values()))
            for future in wait(pending, 0.1, FIRST_COMPLETED).done:
                parts[pending.pop(future)] = future.result()
    done = [parts[name] for name in job.ops if name in parts]
    results = assemble(done, job.selection, time.monotonic() - started, len(parts) == len(sizes))
    return replace(results, command="run" if job.stored is None else "replay")
