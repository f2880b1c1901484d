"""A hunt from its start to the end of its time."""

import time
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Protocol

from msgspec.structs import replace

from ..causes.symptoms import Sample
from ..job import Job
from ..pool import Pool, judges
from ..results import Results
from .bag import Bag, Lead
from .plan import Ground, Plan, Visit
from .scout import Report, investigate, probe

SAVE_EVERY = 30
INQUIRY_SECONDS, LONG_INQUIRY = 2.0, 8.0
"""What looking into a failure is taken to cost, at first and at most. The last ones need time."""


class Watcher(Protocol):
    def progress(self, seconds: float, cases: int, findings: int) -> None: ...

    def save(self, results: Results) -> None:
        """Called whenever something was found, so that not even a kill loses it."""


@dataclass
class Chase:
    job: Job
    seconds: float
    started: float
    plan: Plan
    bag: Bag
    pending: dict[Future[Any], Callable[[Any], None]] = field(default_factory=dict)
    followed: set[Lead] = field(default_factory=set)
    inquiry_seconds: float = INQUIRY_SECONDS

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self.started

    def results(self, complete: bool) -> Results:
        part = list(self.bag.backends.values()), self.bag.outcome()
        return replace(self.job.results([part], self.elapsed, complete), command="hunt")

    def assign(self, pool: Pool) -> bool:
        """Give the pool one more task. Finding the cause of a failure comes before finding more."""
        bag, leads = self.bag, self.bag.leads()
        # One at a time for an operator and backend, since its other failures may have that cause.
        busy = {lead[:2] for lead in self.followed}
        if lead := next((lead for lead in leads if lead[:2] not in busy), None):
            book = bag.books[lead[:2]]
            samples, claims = list(book.waiting[lead[2]]), [claim for claim, _ in book.claims]
            future: Future[Any] = pool.submit(investigate, *lead, samples, claims)
            self.pending[future] = partial(self.solved, lead, samples[0], self.elapsed)
            self.followed.add(lead)
            return True
        reserve = min(self.inquiry_seconds * (2 + len(leads)), self.seconds / 3)
        if bag.cases and self.elapsed + reserve > self.seconds:
            return False
        if (planned := self.plan.next()) is None:
            return False
        ground, visit = planned
        future = pool.submit(probe, visit, bag.deadly(visit.op), bag.reported(visit.op))
        self.pending[future] = partial(self.probed, ground, visit)
        return True

    def probed(self, ground: Ground, visit: Visit, report: Report) -> None:
        self.plan.note(ground, visit, report.judged, report.spots)
        self.bag.add(visit.op, report)

    def solved(self, lead: Lead, sample: Sample, since: float, solution: Any) -> None:
        self.inquiry_seconds += (min(self.elapsed - since, LONG_INQUIRY) - self.inquiry_seconds) / 4
        self.followed.remove(lead)
        self.bag.settle(lead, sample, solution)

    def run(self, pool: Pool, workers: int, watcher: Watcher) -> None:
        saved, saved_at = (0, set[Lead]()), 0.0
        while self.elapsed < self.seconds:
            # One task more than there are processes keeps them busy while this one writes.
            while len(self.pending) <= workers and self.assign(pool):
                pass
            state = len(self.bag.written), set(self.bag.leads())
            news = state[0] > saved[0] or not state[1] <= saved[1]
            if news or self.elapsed > saved_at + SAVE_EVERY:
                watcher.save(self.results(complete=False))
                saved, saved_at = state, self.elapsed
            if not self.pending:
                return
            found = sum(len(book.causes) for book in self.bag.books.values())
            watcher.progress(self.elapsed, self.bag.cases, found)
            for future in wait(self.pending, 0.1, FIRST_COMPLETED).done:
                self.pending.pop(future)(future.result())


def hunt(job: Job, workers: int, seconds: float, started: float, watcher: Watcher) -> Results:
    """`started` is when the budget began, by `time.monotonic`. Ctrl-C gives incomplete results."""
    chase, complete = Chase(job, seconds, started, Plan(job), Bag(job)), False
    with suppress(KeyboardInterrupt), judges(job, workers) as pool:
        chase.run(pool, workers, watcher)
        complete = True
    return chase.results(complete)
