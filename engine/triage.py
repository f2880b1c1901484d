"""From many failing cases to a few findings: confirm one, shrink it, set aside all like it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import compress

import msgspec

from .backend import Backend
from .case import Case
from .domain import Domain
from .features import features, satisfies, word
from .ledger import Entry
from .operator import Features
from .results import Problem
from .separate import Conditions
from .shrink import Shrinker
from .tally import Sample, Symptom, symptom, telling
from .trial import trial
from .triggers import Experiment, likeness
from .verdict import Oracle, Verdict

MOST_CAUSES = 16
"""For each symptom. Whatever is left after that goes to the last of them."""
BUDGETS = {"hang": 4, "crash": 100}
BUDGET = 300
SMALL_ENOUGH = 16
UNSTABLE = "failed in a worker that had made other calls, and passed in a fresh one"


@dataclass
class Cause:
    """A small case that stands for some of the failures."""

    case: Case
    problem: Problem
    trigger: Conditions = field(default_factory=dict)
    samples: list[Sample] = field(default_factory=list)
    unstable: bool = False
    guessed: bool = False
    """Whether the trigger is good enough for grouping only, and not for showing."""

    def take(self, samples: Sequence[Sample]) -> list[Sample]:
        """Keep the samples that fit the trigger, and return the others."""
        fits = [satisfies(sample.features, self.trigger) for sample in samples]
        self.samples += compress(samples, fits)
        return [sample for sample, fit in zip(samples, fits, strict=True) if not fit]


def find_causes(
    domain: Domain,
    backend: Backend,
    ledger: Sequence[Entry],
    dtypes: tuple[str, ...],
    samples: Sequence[Sample],
) -> list[Cause]:
    causes: dict[Symptom, list[Cause]] = {}
    for wanted in sorted({found for sample in samples for found in sample.problems}):
        pending = [sample for sample in samples if wanted in sample.problems]
        # On some data a fault is only slightly off, and on some it gives NaN. But two faults that
        # both need special values are best told apart by what they give.
        plain = wanted._replace(slight=False, not_finite=False)
        for other in dict.fromkeys([plain, wanted._replace(slight=False)]):
            for cause in causes.get(other, []):
                alike = other.not_finite == wanted.not_finite or cause.case.check != "special"
                pending = cause.take(pending) if alike and not cause.unstable else pending
        causes[wanted] = (
            Triage(domain, backend, ledger, dtypes, wanted).sort(pending) if pending else []
        )
    return [cause for found in causes.values() for cause in found]


@dataclass
class Triage:
    """Sorts the failures that have one symptom."""

    domain: Domain
    backend: Backend
    ledger: Sequence[Entry]
    dtypes: tuple[str, ...]
    wanted: Symptom
    causes: list[Cause] = field(default_factory=list)

    def sort(self, samples: Sequence[Sample]) -> list[Cause]:
        pending = sorted(samples, key=lambda sample: sample.order)
        doubtful: list[Sample] = []
        while pending and max(len(self.causes), len(doubtful)) < MOST_CAUSES:
            first = pending[0]
            case = self.domain.redraw(first.origin)
            if self.afresh(case) is None:
                doubtful.append(pending.pop(0))
                continue
            cause = self.cause_of(first, case, [sample.features for sample in pending])
            # If the shrinker moved on to another fault, the first case comes up again.
            pending = cause.take(pending)
            cause.samples = cause.samples or [pending.pop(0)]
            self.causes.append(cause)
        self.add_unstable(doubtful)
        self.causes[-1].samples += pending
        return self.causes

    def add_unstable(self, samples: list[Sample]) -> None:
        """A fault that reads stray memory comes and goes, so a cause that fits takes these too."""
        for cause in self.causes:
            samples = cause.take(samples)
        if samples:
            problem = samples[0].problems[self.wanted]
            problem = msgspec.structs.replace(problem, message=f"{problem.message}; it {UNSTABLE}")
            case = self.domain.redraw(samples[0].origin)
            self.causes.append(Cause(case, problem, {}, samples, unstable=True))

    def problem_in(self, verdict: Verdict, oracle: Oracle) -> Problem | None:
        found = telling(verdict.problems)
        return next((p for p in found if symptom(p, oracle.features) == self.wanted), None)

    def fails(self, case: Case) -> bool | None:
        """None if the case tells nothing: it cannot be judged, or another cause is at work."""
        oracle = Oracle(self.domain.op, case)
        if any(satisfies(oracle.features, cause.trigger) for cause in self.causes):
            return None
        verdict = trial(oracle, self.backend, self.ledger)
        if self.problem_in(verdict, oracle) is not None:
            return True
        return False if verdict.judged and verdict.clean else None

    def afresh(self, case: Case) -> Problem | None:
        """An earlier call's stray write can surface later, so only a fresh worker is proof."""
        self.backend.refresh()
        oracle = Oracle(self.domain.op, case)
        return self.problem_in(trial(oracle, self.backend, self.ledger), oracle)

    def cause_of(self, sample: Sample, case: Case, failures: Sequence[Features]) -> Cause:
        op = self.domain.op

        def no_new_fact(candidate: Features) -> bool:
            """A new fact, such as a side of 1 or a zero operand, may well set off another fault."""
            facts = {name for name, value in candidate.items() if value == "true"}
            return all(
                name in op.options.values or sample.features.get(name) == "true" for name in facts
            )

        cause = Cause(case.reclassified(), sample.problems[self.wanted])
        if case.broken is not None:
            cause.trigger = {"broken": (word(case.broken),)}
            self.shrink(cause, sample, lambda candidate: True)
        elif self.wanted.kind == "hang":
            self.shrink(cause, sample, lambda candidate: True)
        else:
            self.shrink(cause, sample, no_new_fact)
            experiment = Experiment(self.domain, self.dtypes, self.fails)
            trigger = experiment.trigger(cause.case, sample.origin, failures)
            cause.guessed = trigger is None
            cause.trigger = likeness(op, cause.case) if trigger is None else trigger
            if cause.case.elements > SMALL_ENOUGH:
                self.shrink(cause, sample, lambda candidate: satisfies(candidate, cause.trigger))
        return cause

    def shrink(self, cause: Cause, sample: Sample, allowed: Callable[[Features], bool]) -> None:
        def fails(candidate: Case) -> bool:
            return allowed(features(self.domain.op, candidate)) and bool(self.fails(candidate))

        def fails_afresh(candidate: Case) -> bool:
            self.backend.refresh()
            return fails(candidate)

        budget = BUDGETS.get(self.wanted.kind, BUDGET)
        for test, calls in ((fails, budget), (fails_afresh, budget // 4)):
            small = Shrinker(self.domain, cause.case, test, calls, self.dtypes).run(sample.origin)
            if problem := self.afresh(small):
                cause.case, cause.problem = small, problem
                return
