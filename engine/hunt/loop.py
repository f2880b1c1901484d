"""The main loop of a hunt, which hands out tasks until the time is up."""

import time
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Protocol

from msgspec.structs import replace

from ..causes.symptoms import Failure
from ..job import Job
from ..pool import Pool, judging_pool
from ..results import Results
from .plan import Batch, CellProgress, Plan
from .state import HuntState, OpenSymptom
from .worker import BatchResult, investigate, run_batch

SAVE_EVERY = 30
INVESTIGATION_SECONDS, LONGEST_INVESTIGATION = 2.0, 8.0
"""The first and the highest estimate of an investigation's time, which is reserved at the end."""


class Watcher(Protocol):
    def progress(self, seconds: float, cases: int, findings: int) -> None: ...

    def save(self, results: Results) -> None:
        """Save the results so far. This is called on each discovery, so that a kill loses none."""


@dataclass
class HuntLoop:
    job: Job
    seconds: float
    started: float
    plan: Plan
    state: HuntState
    pending: dict[Future[Any], Callable[[Any], None]] = field(default_factory=dict)
    investigating: set[OpenSymptom] = field(default_factory=set)
    investigation_seconds: float = INVESTIGATION_SECONDS

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self.started

    def results(self, complete: bool) -> Results:
        part = list(self.state.backends.values()), self.state.outcome()
        return replace(self.job.results([part], self.elapsed, complete), command="hunt")

    def assign(self, pool: Pool) -> bool:
        """Give the pool one more task. Finding the cause of a failure comes before finding more."""
        state, open_symptoms = self.state, self.state.open_symptoms()
        # One at a time for an operator and backend, since its other failures may have that cause.
        busy = {key[:2] for key in self.investigating}
        if key := next((key for key in open_symptoms if key[:2] not in busy), None):
            groups = state.groups[key[:2]]
            failures, signatures = list(groups.waiting[key[2]]), list(groups.signatures)
            future: Future[Any] = pool.submit(investigate, *key, failures, signatures)
            self.pending[future] = partial(self.solved, key, failures[0], self.elapsed)
            self.investigating.add(key)
            return True
        reserve = min(self.investigation_seconds * (2 + len(open_symptoms)), self.seconds / 3)
        if state.cases and self.elapsed + reserve > self.seconds:
            return False
        if (planned := self.plan.next()) is None:
            return False
        cell, batch = planned
        found_so_far = state.crash_conditions(batch.op), state.reported(batch.op)
        future = pool.submit(run_batch, batch, *found_so_far)
        self.pending[future] = partial(self.batch_done, cell, batch)
        return True

    def batch_done(self, cell: CellProgress, batch: Batch, result: BatchResult) -> None:
        self.plan.note(cell, batch, result.judged, result.pairs)
        self.state.add(batch.op, result)

    def solved(self, key: OpenSymptom, failure: Failure, since: float, solution: Any) -> None:
        took = min(self.elapsed - since, LONGEST_INVESTIGATION)
        self.investigation_seconds += (took - self.investigation_seconds) / 4
        self.investigating.remove(key)
        self.state.settle(key, failure, solution)

    def run(self, pool: Pool, workers: int, watcher: Watcher) -> None:
        saved, saved_at = (0, set[OpenSymptom]()), 0.0
        while self.elapsed < self.seconds:
            # One task more than there are processes keeps them busy while this one writes.
            while len(self.pending) <= workers and self.assign(pool):
                pass
            now = len(self.state.findings), set(self.state.open_symptoms())
            news = now[0] > saved[0] or not now[1] <= saved[1]
            if news or self.elapsed > saved_at + SAVE_EVERY:
                watcher.save(self.results(complete=False))
                saved, saved_at = now, self.elapsed
            if not self.pending:
                return
            found = sum(len(groups.causes) for groups in self.state.groups.values())
            watcher.progress(self.elapsed, self.state.cases, found)
            for future in wait(self.pending, 0.1, FIRST_COMPLETED).done:
                self.pending.pop(future)(future.result())


def hunt(job: Job, workers: int, seconds: float, started: float, watcher: Watcher) -> Results:
    """Hunt until `seconds` after `started`, by `time.monotonic`. Ctrl-C gives partial results."""
    loop, complete = HuntLoop(job, seconds, started, Plan(job), HuntState(job)), False
    with suppress(KeyboardInterrupt), judging_pool(job, workers) as pool:
        loop.run(pool, workers, watcher)
        complete = True
    return loop.results(complete)
