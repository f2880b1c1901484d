"""Grouping the failures of one operator on one backend by their causes."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import msgspec

from ..case import Case
from ..domain import Domain
from ..features import satisfies
from ..generate import Recipe
from ..oracle import Oracle
from ..outputs import is_forward
from ..problems import Deviation, Problem, joined_deviations
from ..spec import Features
from .separate import Conditions
from .symptoms import Failure, Symptom

MOST_CAUSES = 16
"""The limit for each symptom. Further failures are counted under the last cause."""
MOST_WAITING = 400
MOST_SEEN = 4000
"""A long hunt's memory must not grow with the failures of one cause."""
UNSTABLE = "failed in a worker that had made other calls, and passed in a fresh one"


@dataclass(frozen=True, eq=False)
class FailureSignature:
    """Describes which failures belong to a cause."""

    symptom: Symptom
    conditions: Conditions
    special: bool = False
    """Whether the cause needs special values."""

    def covers(self, found: Symptom, case: Features) -> bool:
        """Return whether a failure with this symptom and these features belongs to the cause.

        One fault can be slightly off on some data and give NaN on other data, so the match is
        loose. But faults that need special values are best told apart by what they return.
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
    """Whether the signature is a guess, which serves for grouping but is not shown as a trigger."""
    unstable: bool = False
    witnesses: Sequence[Recipe] = ()
    """Other failures with this cause, against which a diagnosis is tested."""
    dtypes: Counter[str] = field(default_factory=Counter)
    """The number of its failures in each dtype."""
    deviations: dict[str, Deviation] = field(default_factory=dict)
    intermittent: bool = False
    origin: str = ""
    outputs: set[str] = field(default_factory=set)
    """Those in which its failures have a problem of its kind."""
    seen: list[Features] = field(default_factory=list)
    """The features of its first failures."""

    def add(self, failure: Failure) -> None:
        self.dtypes[failure.features["dtype"]] += 1
        # A wrong forward pass makes the gradients wrong too, but not the other way round.
        backward = self.signature.symptom.backward
        own = {
            n: each for n, each in failure.deviations.items() if not (backward and is_forward(n))
        }
        self.deviations = joined_deviations(self.deviations, own)
        kind = self.signature.symptom.kind
        self.outputs |= {n for k, n in failure.outputs if k == kind and is_forward(n) != backward}
        self.seen += [failure.features] * (len(self.seen) < MOST_SEEN)


@dataclass
class FailureGroups:
    signatures: dict[FailureSignature, Cause] = field(default_factory=dict)
    """Each signature's cause. A cause takes over the signatures of its duplicates."""
    waiting: dict[Symptom, list[Failure]] = field(default_factory=dict)
    """The failures that have no cause yet, the simplest first."""
    doubtful: dict[Symptom, list[Failure]] = field(default_factory=dict)
    """The failures that passed when they were run again in a fresh worker."""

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
        """Move each failure that a known cause covers to that cause."""
        # An out-of-bounds read fails only sometimes, so a cause takes doubtful failures too.
        for queue in (self.waiting, self.doubtful):
            for found, failures in list(queue.items()):
                alike = [cause for s, cause in self.signatures.items() if s.symptom == found]
                last = alike[-1] if len(alike) >= MOST_CAUSES else None
                left = []
                for failure in sorted(failures, key=lambda failure: failure.order):
                    if cause := self.cause_for(found, failure.features) or last:
                        cause.add(failure)
                    else:
                        left.append(failure)
                queue[found] = left
                if not left:
                    del queue[found]

    def thin(self) -> None:
        """Limit the queues, so that memory does not grow while a fault is unexplained."""
        for failures in (*self.waiting.values(), *self.doubtful.values()):
            del failures[MOST_WAITING:]

    def settle(self, found: Symptom, failure: Failure, cause: Cause | None) -> None:
        """Record the result of an investigation. `cause` is None if the failure did not recur."""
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
        """Add a cause. Two causes are merged if either one's signature covers the other's case."""
        kept = self.cause_for(new.signature.symptom, new.features) or new
        self.signatures[new.signature] = kept
        for old in self.causes:
            if old is not kept and new.signature.covers(old.signature.symptom, old.features):
                kept.dtypes += old.dtypes
                kept.outputs |= old.outputs
                kept.seen += old.seen
                kept.deviations = joined_deviations(kept.deviations, old.deviations)
                self.signatures |= {s: kept for s, cause in self.signatures.items() if cause is old}
        return kept


def unconfirmed_cause(
    domain: Domain, found: Symptom, failures: list[Failure], unstable: bool
) -> Cause:
    """Return a stand-in for failures without a cause, with the case of the first."""
    problem, first = failures[0].problems[found], failures[0].features
    case = domain.redraw(failures[0].origin).reclassified()
    # A random call's wrong value is wrong, even if it does not come back.
    unstable &= not (found.kind == "value" and Oracle(domain.op, case).is_random_call)
    if unstable:
        problem = msgspec.structs.replace(problem, message=f"{problem.message}; it {UNSTABLE}")
    cause = Cause(
        case, problem, first, FailureSignature(found, {}), guessed=True, unstable=unstable
    )
    for failure in failures:
        cause.add(failure)
    return cause
