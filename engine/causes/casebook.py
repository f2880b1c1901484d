"""The failures of one operator on one backend, each filed under its cause or waiting for one."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import msgspec

from ..case import Case
from ..features import satisfies
from ..generate import Recipe
from ..outputs import is_forward
from ..results import Deviation, Problem, joined_deviations
from ..spec import Features
from .separate import Conditions
from .symptoms import Sample, Symptom

MOST_CAUSES = 16
"""For each symptom. Whatever fails after that goes to the last of them."""
MOST_WAITING = 400
UNSTABLE = "failed in a worker that had made other calls, and passed in a fresh one"


@dataclass(frozen=True)
class Claim:
    """The class of failures that a cause stands for."""

    symptom: Symptom
    conditions: Conditions
    special: bool = False
    """Whether the cause needs special values."""

    def covers(self, found: Symptom, case: Features) -> bool:
        """On some data a fault is only slightly off, and on some it gives NaN.

        But two faults that both need special values are best told apart by what they give.
        """
        own = self.symptom
        return (
            found._replace(slight=own.slight, not_finite=own.not_finite) == own
            and (found.slight or not own.slight)
            and (found.not_finite == own.not_finite or not (own.not_finite or self.special))
            and satisfies(case, self.conditions)
        )


@dataclass(eq=False)
class Cause:
    """A small case that stands for some of the failures."""

    case: Case
    problem: Problem
    features: Features
    claim: Claim
    guessed: bool = False
    """Whether the claim is good enough for grouping only, and not for showing as a trigger."""
    unstable: bool = False
    witnesses: Sequence[Recipe] = ()
    """Other failures with this cause, on which a diagnosis is put to the test."""
    dtypes: Counter[str] = field(default_factory=Counter)
    """All of its failures."""
    deviations: dict[str, Deviation] = field(default_factory=dict)
    intermittent: bool = False

    def add(self, sample: Sample) -> None:
        self.dtypes[sample.features["dtype"]] += 1
        # A wrong forward pass takes the gradients with it, but not the other way round.
        backward = self.claim.symptom.backward
        own = {n: each for n, each in sample.deviations.items() if not (backward and is_forward(n))}
        self.deviations = joined_deviations(self.deviations, own)


@dataclass
class Casebook:
    claims: list[tuple[Claim, Cause]] = field(default_factory=list)
    """A cause also holds the claims of those that turned out to be its duplicates."""
    waiting: dict[Symptom, list[Sample]] = field(default_factory=dict)
    """The plainest first."""
    doubtful: dict[Symptom, list[Sample]] = field(default_factory=dict)
    """Those that passed in a fresh worker."""

    @property
    def causes(self) -> list[Cause]:
        return sorted({cause: None for _, cause in self.claims}, key=lambda c: c.claim.symptom)

    def cause_for(self, found: Symptom, case: Features) -> Cause | None:
        return next((cause for claim, cause in self.claims if claim.covers(found, case)), None)

    def file(self, samples: Iterable[Sample]) -> None:
        for sample in samples:
            for found in sample.problems:
                self.waiting.setdefault(found, []).append(sample)
        self.sort()

    def sort(self) -> None:
        # A fault that reads stray memory comes and goes, so a cause takes the doubtful too.
        for pile in (self.waiting, self.doubtful):
            for found, samples in list(pile.items()):
                alike = [cause for claim, cause in self.claims if claim.symptom == found]
                last = alike[-1] if len(alike) >= MOST_CAUSES else None
                left = []
                for sample in sorted(samples, key=lambda sample: sample.order):
                    if cause := self.cause_for(found, sample.features) or last:
                        cause.add(sample)
                    else:
                        left.append(sample)
                pile[found] = left
                if not left:
                    del pile[found]

    def thin(self) -> None:
        """Keep memory flat however long a fault goes unexplained."""
        for samples in (*self.waiting.values(), *self.doubtful.values()):
            del samples[MOST_WAITING:]

    def settle(self, found: Symptom, sample: Sample, cause: Cause | None) -> None:
        """`cause` is what came of looking into `sample`: None if it passed in a fresh worker."""
        if cause is not None:
            cause = self.enter(cause)
        waiting = self.waiting.get(found, [])
        if sample in waiting:
            waiting.remove(sample)
            if cause is not None:
                (self.cause_for(found, sample.features) or cause).add(sample)
            else:
                self.doubtful.setdefault(found, []).append(sample)
        if len(self.doubtful.get(found, ())) >= MOST_CAUSES:
            self.doubtful[found] += self.waiting.pop(found, [])
        self.sort()

    def enter(self, new: Cause) -> Cause:
        """Two causes are one if the smallest case of either lies in the other's class."""
        kept = self.cause_for(new.claim.symptom, new.features) or new
        self.claims.append((new.claim, kept))
        for old in self.causes:
            if old is not kept and new.claim.covers(old.claim.symptom, old.features):
                kept.dtypes += old.dtypes
                kept.deviations = joined_deviations(kept.deviations, old.deviations)
                self.claims = [(c, kept if cause is old else cause) for c, cause in self.claims]
        return kept


def loose_end(found: Symptom, samples: list[Sample], case: Case, unstable: bool) -> Cause:
    """Stands for failures that have no cause. `case` is that of the first."""
    problem, first = samples[0].problems[found], samples[0].features
    if unstable:
        problem = msgspec.structs.replace(problem, message=f"{problem.message}; it {UNSTABLE}")
    cause = Cause(case, problem, first, Claim(found, {}), guessed=True, unstable=unstable)
    for sample in samples:
        cause.add(sample)
    return cause
