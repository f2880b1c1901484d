"""A whole run: the operators spread over a pool of processes."""

import time
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, wait
from contextlib import suppress

from threadpoolctl import threadpool_limits

from .assemble import Part
from .calls.run import run_calls
from .domain import Domain
from .job import Job
from .pool import judging_pool, tick
from .replay import replay
from .results import Outcome, Results
from .run_generated import run_generated

SAVING_SHARE = 0.03
"""The most of its time that a run spends on writing what it has so far."""


def run_operator(job: Job, name: str) -> Part:
    with job.opened() as backends, threadpool_limits(1):
        common = backends, job.selection, job.ledger, job.load, tick, job.replays
        if job.given is None:
            outcome = run_generated(Domain(job.load(name)), *common)
        else:
            outcome = Outcome()
            if cases := [case for case in job.given.cases if case.op == name]:
                outcome.extend(replay(job, cases, backends))
            if calls := [call for call in job.given.calls if call.op == name]:
                outcome.extend(run_calls(calls, *common))
    return [backend.info for backend in backends], outcome


def run(
    job: Job, workers: int, progress: Callable[[int, int], None], save: Callable[[Results], None]
) -> Results:
    """Run the job. Ctrl-C gives incomplete results.

    `progress` gets the cases done and the cases in all. `save` gets the results so far, from the
    first case on, so that a kill cannot leave an earlier run's results in their place.
    """
    started, sizes = time.monotonic(), job.sizes()
    parts: dict[str, Part] = {}
    saved, not_before = -1, started

    def results() -> Results:
        done = [parts[name] for name in job.ops if name in parts]
        return job.results(done, time.monotonic() - started, len(parts) == len(sizes))

    with suppress(KeyboardInterrupt), judging_pool(job, min(workers, len(sizes)) or 1) as pool:
        largest_first = sorted(sizes, key=lambda name: -sizes[name])
        pending = {pool.submit(run_operator, name): name for name in largest_first}
        while pending:
            progress(pool.ticks, sum(sizes.values()))
            if pool.ticks and saved < len(parts) and (now := time.monotonic()) > not_before:
                save(results())
                saved, not_before = len(parts), now + (time.monotonic() - now) / SAVING_SHARE
            for future in wait(pending, 0.1, FIRST_COMPLETED).done:
                if future.exception() and parts:
                    # One operator's error must not lose those that are finished.
                    save(results())
                parts[pending.pop(future)] = future.result()
    return results()
