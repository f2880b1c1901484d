"""Finding the cause of a failure: confirm it, shrink it, and learn what triggers it."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from math import inf

from ...adapters.native import Unsupported
from ..backends.backend import Backend
from ..case import Case
from ..domain import Domain
from ..features import features, satisfies
from ..generate import Recipe
from ..ledger import Entry
from ..oracle import Oracle
from ..problems import Deviation, Problem
from ..run_case import TRIES, run_case
from ..spec import Features
from ..verdict import Verdict
from .groups import Cause, FailureGroups, FailureSignature, unconfirmed_cause
from .separate import Conditions
from .shrink import Shrinker
from .symptoms import (
    Failure,
    Symptom,
    deviations,
    error_pattern,
    looks_like,
    primary_problems,
    symptom,
)
from .triggers import Experiment, unusual_features

BUDGETS = {"hang": 4, "crash": 100}
BUDGET = 300
SLOW_BUDGET, SLOW_PROGRAM_BUDGET = 12, 80
CALLS_AT_ONCE = 24
"""The calls for shrinking on a backend that compiles each call. No trigger is learnt there."""
SMALL_ENOUGH = 16
WITNESSES = 12
REPEATS = 4
FEW_TRIES = 4
"""A smaller random call must fail within this many tries, so that it fails often."""
CLEAR = 1.5
"""A case that fails the expected-error test by this factor still does so with other roundings."""


@dataclass(frozen=True)
class Triage:
    domain: Domain
    backend: Backend
    ledger: Sequence[Entry]
    dtypes: tuple[str, ...]

    def causes(self, failures: Sequence[Failure]) -> list[Cause]:
        groups = FailureGroups()
        groups.file(failures)
        while groups.waiting:
            found = min(groups.waiting)
            waiting = groups.waiting[found]
            groups.settle(found, waiting[0], self.cause(found, waiting, list(groups.signatures)))
        return groups.causes + [
            unconfirmed_cause(self.domain, found, flaky, unstable=True)
            for found, flaky in sorted(groups.doubtful.items())
        ]

    def cause(
        self, found: Symptom, failures: Sequence[Failure], signatures: Sequence[FailureSignature]
    ) -> Cause | None:
        """Find the first failure's cause. Return None if no fresh worker shows the failure."""
        case = self.domain.redraw(failures[0].origin).reclassified()
        for dirty in (False, True):
            if cause := Investigation(self, found, signatures, failures, case, dirty).cause():
                return cause
        return None


def excess(oracle: Oracle, verdict: Verdict, problem: Problem) -> float:
    """Return the factor by which a problem passes the limit of a statistical test."""
    if problem.pooled:
        return abs(problem.pooled.got) / problem.pooled.limit
    statistical = problem.statistical or (problem.residual and oracle.is_random_call)
    # A program's tolerance always comes from random runs.
    statistical = statistical or (oracle.op.traced and problem.kind == "value")
    return verdict.accuracy.worst.rank[0] if statistical and verdict.accuracy.worst else inf


@dataclass
class Investigation:
    """The search for the cause of one failure."""

    triage: Triage
    wanted: Symptom
    signatures: Sequence[FailureSignature]
    """The signatures of the causes that are known already."""
    failures: Sequence[Failure]
    """All that have the symptom. The first is the one to investigate."""
    case: Case
    """The smallest failing case so far."""
    dirty: bool
    """Whether newly allocated memory is filled with junk for every case."""
    problem: Problem | None = None
    witnesses: Sequence[Recipe] = ()
    deviations: dict[str, Deviation] = field(default_factory=dict)
    least_excess: float = 0
    """How clearly a changed case must fail the expected-error test, to count as failing."""
    latest: Problem | None = None
    """The problem of the last changed case that counted as failing."""

    def oracle(self, case: Case) -> Oracle:
        return Oracle(self.triage.domain.op, replace(case, dirty=self.dirty))

    def run(self, oracle: Oracle, tries: int = TRIES) -> tuple[Verdict, Problem | None]:
        """Run a case. Return its verdict, and its problem with the wanted symptom if it has one."""
        verdict = run_case(oracle, self.triage.backend, self.triage.ledger, tries)
        for problem in primary_problems(verdict.problems):
            found = symptom(problem, oracle.features)
            if self.dirty:
                # How wrong a result is then depends on the junk.
                found = found._replace(slight=self.wanted.slight, not_finite=self.wanted.not_finite)
            if found == self.wanted:
                return verdict, problem
        return verdict, None

    def fails(self, case: Case, pattern: str | None = None) -> bool | None:
        """Return None if the case cannot be judged, or if it may fail for another cause.

        With a `pattern`, an error counts only if it has that pattern.
        """
        oracle = self.oracle(case)
        if any(signature.covers(self.wanted, oracle.features) for signature in self.signatures):
            return None
        verdict, problem = self.run(oracle, FEW_TRIES)
        if problem is not None and excess(oracle, verdict, problem) < self.least_excess:
            return None
        if problem is not None:
            alike = pattern in (None, error_pattern(problem)) and self.is_same_fault(case, problem)
            return True if alike else None
        return False if verdict.judged and verdict.clean else None

    def is_same_fault(self, case: Case, problem: Problem) -> bool:
        """A cropped call may fail for another cause, at lengths that the kernel does not take."""
        domain, last = self.triage.domain, self.latest or self.problem
        if not (domain.op.traced and domain.described) or last is None:
            return True
        if problem.output != last.output or not (
            domain.is_claimed(case) or looks_like(problem, last)
        ):
            return False
        self.latest = problem
        return True

    def confirms(self, case: Case) -> bool:
        """Keep the case if it fails in a fresh worker, where no earlier call can be to blame."""
        self.triage.backend.refresh()
        verdict, problem = self.run(oracle := self.oracle(case))
        if problem is not None:
            self.case, self.problem = oracle.case, problem
            self.deviations = deviations(verdict.problems)
            self.least_excess = self.least_excess or min(excess(oracle, verdict, problem), CLEAR)
        return problem is not None

    def is_intermittent(self) -> bool:
        """Return whether the case sometimes passes as the memory around it changes."""
        backend = self.triage.backend
        if self.wanted.kind == "hang" or backend.info.slow or self.oracle(self.case).is_random_call:
            return False
        repeats = min(REPEATS, BUDGET // self.triage.domain.cost(self.case))
        if restarts := not self.triage.domain.op.traced:
            backend.refresh()
        found = [self.run(self.oracle(self.case))[1] for _ in range(repeats)]
        if restarts:
            backend.refresh()
        return None in found

    def cause(self) -> Cause | None:
        if not self.confirms(self.case):
            return None
        op, trigger = self.triage.domain.op, None
        # The failure is confirmed, so it is reported even if learning its trigger raises.
        with suppress(Exception):
            trigger = self.trigger()
        conditions = self.guess() if trigger is None else trigger
        assert self.problem is not None
        alike = [each.origin for each in self.failures if satisfies(each.features, conditions)]
        return Cause(
            self.case,
            self.problem,
            features(op, self.case),
            FailureSignature(self.wanted, conditions, self.case.check == "special"),
            guessed=trigger is None,
            # The experiment's failures all have the same options, so the others come first.
            witnesses=[*alike[: WITNESSES // 2], *self.witnesses][:WITNESSES],
            deviations=self.deviations,
            intermittent=self.is_intermittent(),
            origin=self.triage.domain.origin(self.failures[0].origin, self.case),
        )

    def guess(self) -> Conditions:
        """Return the conditions by which to group failures, where no trigger could be learnt."""
        found = unusual_features(self.triage.domain.op, self.case)
        # The shrinker was not free to remove what a description prescribes, so it tells nothing.
        needed: Collection[str]
        needed = ("special", "strided") if self.triage.domain.described else found
        if self.triage.backend.info.slow and not self.triage.domain.op.composed:
            # Few attempts leave much that does not matter, and each finding costs a minute.
            needed = ("strided", "dynamic", "threads", *self.case.args)
        return {name: found[name] for name in found if name in needed}

    def trigger(self) -> Conditions | None:
        """Shrink the case, and return the conditions that trigger it, if they can be learnt."""
        domain, own = self.triage.domain, self.failures[0].features

        def gains_no_feature(candidate: Features) -> bool:
            """Reject a new feature, such as an axis of length 1: it could trigger another bug."""
            facts = {name for name, value in candidate.items() if value == "true"}
            return all(own.get(name) == "true" for name in facts - domain.op.options.values.keys())

        if self.case.broken is not None or self.wanted.kind == "hang":
            self.shrink(lambda candidate: True)
            return self.invalid_call_trigger() if self.case.broken else {}
        self.shrink((lambda candidate: True) if domain.op.traced else gains_no_feature)
        if self.triage.backend.info.slow:
            return None
        if not domain.allows_experiments:
            if not domain.op.traced and next(domain.smaller(self.case), None):
                self.shrink(lambda candidate: True)
            return None
        experiment = Experiment(domain, self.triage.dtypes, self.fails)
        seen = [failure.features for failure in self.failures]
        trigger = experiment.trigger(self.case, self.failures[0].origin, seen)
        self.witnesses = experiment.witnesses
        if self.case.elements > SMALL_ENOUGH:
            conditions = self.guess() if trigger is None else trigger
            self.shrink(lambda candidate: satisfies(candidate, conditions))
        return trigger

    def invalid_call_trigger(self) -> Conditions:
        """Return what is wrong with the call, and the options that the shrinker had to keep."""
        op = self.triage.domain.op
        kept = {"broken", *(name for name in self.case.args if name in op.defaults)}
        found = features(op, self.case)
        needed = [name for name in found if name in kept or name.startswith("scalar_")]
        return {name: (found[name],) for name in sorted(needed, key=lambda n: n != "broken")}

    def foreseen(self, candidates: Iterator[Case]) -> Iterator[Case]:
        """Pass on candidates, after the backend has compiled the next few as one graph."""
        op, backend = self.triage.domain.op, self.triage.backend
        for first in candidates:
            batch, calls = [first], op.call_count(first)
            while calls < CALLS_AT_ONCE and (case := next(candidates, None)):
                batch, calls = [*batch, case], calls + max(op.call_count(case), 2)
            with suppress(Unsupported):
                backend.share([backend.request(op, self.oracle(case).case) for case in batch])
            yield from batch

    def shrink(self, allowed: Callable[[Features], bool]) -> None:
        assert self.problem is not None
        domain, pattern = self.triage.domain, error_pattern(self.problem)

        def fails(candidate: Case) -> bool:
            return allowed(features(domain.op, candidate)) and bool(self.fails(candidate, pattern))

        def fails_in_fresh_worker(candidate: Case) -> bool:
            self.triage.backend.refresh()
            return fails(candidate)

        budget = BUDGETS.get(self.wanted.kind, BUDGET)
        if self.triage.backend.info.slow:
            budget = min(budget, SLOW_PROGRAM_BUDGET if domain.op.composed else SLOW_BUDGET)
        for test, calls in ((fails, budget), (fails_in_fresh_worker, budget // 4)):
            shrinker = Shrinker(domain, self.case, test, calls, self.triage.dtypes)
            if self.triage.backend.info.slow:
                # A graph that cannot be compiled would only be taken apart again.
                shares = test is fails and self.wanted.kind in ("value", "dtype", "shape")
                shrinker.foreseen = self.foreseen if shares else iter
            if self.confirms(shrinker.run(self.failures[0].origin)):
                return
