"""The failures of one operator on one backend, each filed under its cause or waiting for one."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import msgspec

from ..case import Case
from ..features import satisfies
from ..generate import Recipe
from ..outputs import is_forward
from ..problems import Deviation, Problem, joined_deviations
from ..spec import Features
from .separate import Conditions
from .symptoms import Failure, Symptom

MOST_CAUSES = 16
"""For each symptom. Whatever fails after that goes to the last of them."""
MOST_WAITING = 400
UNSTABLE = "failed in a worker that had made other calls, and passed in a fresh one"


@dataclass(frozen=True, eq=False)
class FailureSignature:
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
    signature: FailureSignature
    guessed: bool = False
    """Whether the claim is good enough for grouping only, and not for showing as a trigger."""
    unstable: bool = False
    witnesses: Sequence[Recipe] = ()
    """Other failures with this cause, on which a diagnosis is put to the test."""
    dtypes: Counter[str] = field(default_factory=Counter)
    """All of its failures."""
    deviations: dict[str, Deviation] = field(default_factory=dict)
    intermittent: bool = False

    def add(self, failure: Failure) -> None:
        self.dtypes[failure.features["dtype"]] += 1
        # A wrong forward pass takes the gradients with it, but not the other way round.
        backward = self.signature.symptom.backward
        own = {
            n: each for n, each in failure.deviations.items() if not (backward and is_forward(n))
        }
        self.deviations = joined_deviations(self.deviations, own)


@dataclass
class FailureGroups:
    signatures: dict[FailureSignature, Cause] = field(default_factory=dict)
    """A cause also holds the claims of those that turned out to be its duplicates."""
    waiting: dict[Symptom, list[Failure]] = field(default_factory=dict)
    """The plainest first."""
    doubtful: dict[Symptom, list[Failure]] = field(default_factory=dict)
    """Those that passed in a fresh worker."""

    @property
    def causes(self) -> list[Cause]:
        return sorted(dict.fromkeys(self.signatures.values()), key=lambda c: c.signature.symptom)

    def cause_for(self, found: Symptom, case: Features) -> Cause | None:
        return next((cause for s, cause in self.signatures.items() if s.covers(found, case)), None)

    def file(self, failures: Iterable[Failure]) -> None:
        for failure in failures:
            for found in failure.problems:
                self.waiting.setdefault(found, []).append(failure)
        self.sort()

    def sort(self) -> None:
        # A fault that reads stray memory comes and goes, so a cause takes the doubtful too.
        for pile in (self.waiting, self.doubtful):
            for found, failures in list(pile.items()):
                alike = [cause for s, cause in self.signatures.items() if s.symptom == found]
                last = alike[-1] if len(alike) >= MOST_CAUSES else None
                left = []
                for failure in sorted(failures, key=lambda failure: failure.order):
                    if cause := self.cause_for(found, failure.features) or last:
                        cause.add(failure)
                    else:
                        left.append(failure)
                pile[found] = left
                if not left:
                    del pile[found]

    def thin(self) -> None:
        """Keep memory flat however long a fault goes unexplained."""
        for failures in (*self.waiting.values(), *self.doubtful.values()):
            del failures[MOST_WAITING:]

    def settle(self, found: Symptom, failure: Failure, cause: Cause | None) -> None:
        """`cause` is what came of looking into `sample`: None if it passed in a fresh worker."""
        if cause is not None:
            cause = self.enter(cause)
        waiting = self.waiting.get(found, [])
        if failure in waiting:
            waiting.remove(failure)
            if cause is not None:
                (self.cause_for(found, failure.features) or cause).add(failure)
            else:
                self.doubtful.setdefault(found, []).append(failure)
        if len(self.doubtful.get(found, ())) >= MOST_CAUSES:
            self.doubtful[found] += self.waiting.pop(found, [])
        self.sort()

    def enter(self, new: Cause) -> Cause:
        """Two causes are one if the smallest case of either lies in the other's class."""
        kept = self.cause_for(new.signature.symptom, new.features) or new
        self.signatures[new.signature] = kept
        for old in self.causes:
            if old is not kept and new.signature.covers(old.signature.symptom, old.features):
                kept.dtypes += old.dtypes
                kept.deviations = joined_deviations(kept.deviations, old.deviations)
                self.signatures |= {s: kept for s, cause in self.signatures.items() if cause is old}
        return kept


def unconfirmed_cause(found: Symptom, failures: list[Failure], case: Case, unstable: bool) -> Cause:
    """Stands for failures that have no cause. `case` is that of the first."""
    problem, first = failures[0].problems[found], failures[0].features
    if unstable:
        problem = msgspec.structs.replace(problem, message=f"{problem.message}; it {UNSTABLE}")
    cause = Cause(
        case, problem, first, FailureSignature(found, {}), guessed=True, unstable=unstable
    )
    for failure in failures:
        cause.add(failure)
    return cause
