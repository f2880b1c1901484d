"""From many failing cases to a few findings: confirm one, shrink it, set aside all like it."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import msgspec

from .backend import Backend
from .case import Case
from .domain import Domain
from .features import satisfies
from .generate import Recipe
from .ledger import Entry
from .operator import Features
from .results import Problem
from .shrink import Shrinker
from .tally import Sample, Symptom, symptom, telling
from .trial import Oracle, trial
from .triggers import Trigger, learn_trigger

MOST_CAUSES = 12
"""For each symptom. Whatever is left after that goes to the last of them."""
BUDGETS = {"hang": 6, "crash": 180}
BUDGET = 450
UNSTABLE = "failed in a worker that had made other calls, and passed in a fresh one"


@dataclass
class Cause:
    """A small case that stands for some of the failures."""

    case: Case
    problem: Problem
    trigger: Trigger
    samples: list[Sample] = field(default_factory=list)
    unstable: bool = False


@dataclass
class Triage:
    domain: Domain
    backend: Backend
    ledger: Sequence[Entry]
    dtypes: tuple[str, ...]

    def causes(self, samples: Sequence[Sample]) -> list[Cause]:
        symptoms = dict.fromkeys(found for sample in samples for found in sample.problems)
        return [cause for found in symptoms for cause in self.causes_of(found, samples)]

    def causes_of(self, wanted: Symptom, samples: Sequence[Sample]) -> list[Cause]:
        invalid = wanted[-1] == "invalid"
        passed = [s.features for s in samples if s.clean and ("broken" in s.features) == invalid]
        pending = sorted((s for s in samples if wanted in s.problems), key=lambda s: s.elements)
        causes: list[Cause] = []
        doubtful: list[Sample] = []
        while pending and len(causes) < MOST_CAUSES and len(doubtful) < MOST_CAUSES:
            first = pending[0]
            case = self.case_of(first)
            if self.afresh(case, wanted) is None:
                doubtful.append(pending.pop(0))
                continue
            cause = self.shrunk(first, case, wanted, [known.trigger for known in causes])
            seed = Oracle(self.domain.op, cause.case).features
            if invalid:
                cause.trigger = {"broken": (seed["broken"],)}
            else:
                cause.trigger = learn_trigger(seed, [s.features for s in pending], passed)
            cause.samples = [s for s in pending if satisfies(s.features, cause.trigger)]
            # The shrinker may have moved on to another fault, and then this case comes up again.
            cause.samples = cause.samples or [first]
            pending = [s for s in pending if s not in cause.samples]
            causes.append(cause)
            if wanted[0] == "hang":
                break
        if doubtful:
            problem = doubtful[0].problems[wanted]
            problem = msgspec.structs.replace(problem, message=f"{problem.message}; it {UNSTABLE}")
            causes.append(Cause(self.case_of(doubtful[0]), problem, {}, doubtful, unstable=True))
        causes[-1].samples += pending
        return causes

    def case_of(self, sample: Sample) -> Case:
        origin = sample.origin
        return self.domain.redraw(origin) if isinstance(origin, Recipe) else origin

    def shows(self, case: Case, wanted: Symptom, aside: Sequence[Trigger] = ()) -> Problem | None:
        oracle = Oracle(self.domain.op, case)
        features: Features = oracle.features
        if any(satisfies(features, trigger) for trigger in aside):
            return None
        problems = telling(trial(oracle, self.backend, self.ledger).problems)
        return next((p for p in problems if symptom(p, features) == wanted), None)

    def afresh(self, case: Case, wanted: Symptom) -> Problem | None:
        """An earlier call's stray write can surface later, so only a fresh worker is proof."""
        self.backend.refresh()
        return self.shows(case, wanted)

    def shrunk(
        self, sample: Sample, case: Case, wanted: Symptom, aside: Sequence[Trigger]
    ) -> Cause:
        def fails(candidate: Case) -> bool:
            return self.shows(candidate, wanted, aside) is not None

        def fails_afresh(candidate: Case) -> bool:
            self.backend.refresh()
            return fails(candidate)

        recipe = sample.origin if isinstance(sample.origin, Recipe) else None
        budget = BUDGETS.get(wanted[0], BUDGET)
        for test, calls in ((fails, budget), (fails_afresh, budget // 4)):
            small = Shrinker(self.domain, case, test, calls, self.dtypes).run(recipe)
            if problem := self.afresh(small, wanted):
                return Cause(small, problem, {})
        return Cause(case.reclassified(), sample.problems[wanted], {})
