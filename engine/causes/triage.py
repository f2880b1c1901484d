"""From a failing case to its cause: confirm it, shrink it, and learn what sets it off."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from ..backends.backend import Backend
from ..case import Case
from ..domain import Domain
from ..features import features, satisfies
from ..generate import Recipe
from ..ledger import Entry
from ..results import Deviation, Problem
from ..run_case import run_case
from ..spec import Features
from ..verdict import Oracle, Verdict
from .groups import Cause, FailureGroups, FailureSignature, unconfirmed_cause
from .separate import Conditions
from .shrink import Shrinker
from .symptoms import Failure, Symptom, deviations, error_pattern, primary_problems, symptom
from .triggers import Experiment, likeness

BUDGETS = {"hang": 4, "crash": 100}
BUDGET = 300
SLOW_BUDGET = 8
"""Where each call is compiled. No experiment is made there either."""
SMALL_ENOUGH = 16
WITNESSES = 12
REPEATS = 4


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
            groups.settle(
                found, waiting[0], self.cause(found, waiting, [c for c, _ in groups.signatures])
            )
        return groups.causes + [
            unconfirmed_cause(
                found, doubtful, self.domain.redraw(doubtful[0].origin), unstable=True
            )
            for found, doubtful in sorted(groups.doubtful.items())
        ]

    def cause(
        self, found: Symptom, failures: Sequence[Failure], signatures: Sequence[FailureSignature]
    ) -> Cause | None:
        """That of the first sample. None if it passes in a fresh worker, even on dirty memory."""
        case = self.domain.redraw(failures[0].origin)
        for dirty in (False, True):
            investigation = Investigation(
                self, found, signatures, failures[0], case.reclassified(), dirty
            )
            if cause := investigation.cause(failures):
                return cause
        return None


@dataclass
class Investigation:
    """Looks into one failure."""

    triage: Triage
    wanted: Symptom
    signatures: Sequence[FailureSignature]
    """Those of the causes that are known already."""
    failure: Failure
    case: Case
    """The smallest so far."""
    dirty: bool
    """Whether every case is run on dirty memory."""
    problem: Problem | None = None
    witnesses: Sequence[Recipe] = ()
    deviations: dict[str, Deviation] = field(default_factory=dict)

    def oracle(self, case: Case) -> Oracle:
        return Oracle(self.triage.domain.op, replace(case, dirty=self.dirty))

    def problem_in(self, verdict: Verdict, oracle: Oracle) -> Problem | None:
        for problem in primary_problems(verdict.problems):
            found = symptom(problem, oracle.features)
            if self.dirty:
                # How wrong a result is then depends on the junk.
                found = found._replace(slight=self.wanted.slight, not_finite=self.wanted.not_finite)
            if found == self.wanted:
                return problem
        return None

    def fails(self, case: Case, pattern: str | None = None) -> bool | None:
        """None if the case tells nothing: it cannot be judged, or another cause is at work.

        With a `pattern`, an error counts only if it has that one.
        """
        oracle = self.oracle(case)
        if any(signature.covers(self.wanted, oracle.features) for signature in self.signatures):
            return None
        verdict = run_case(oracle, self.triage.backend, self.triage.ledger)
        if (problem := self.problem_in(verdict, oracle)) is not None:
            return True if pattern in (None, error_pattern(problem)) else None
        return False if verdict.judged and verdict.clean else None

    def confirms(self, case: Case) -> bool:
        """An earlier call's stray write can surface later, so only a fresh worker is proof."""
        self.triage.backend.refresh()
        oracle = self.oracle(case)
        verdict = run_case(oracle, self.triage.backend, self.triage.ledger)
        if (problem := self.problem_in(verdict, oracle)) is not None:
            self.case, self.problem = oracle.case, problem
            self.deviations = deviations(verdict.problems)
        return problem is not None

    def comes_and_goes(self) -> bool:
        """Whether the case ends in another way as the memory around it changes."""
        backend = self.triage.backend
        if self.wanted.kind == "hang" or backend.info.slow:
            return False
        backend.refresh()
        oracles = (self.oracle(self.case) for _ in range(REPEATS))
        found = [self.problem_in(run_case(o, backend, self.triage.ledger), o) for o in oracles]
        backend.refresh()
        return None in found

    def cause(self, failures: Sequence[Failure]) -> Cause | None:
        if not self.confirms(self.case):
            return None
        op, trigger = self.triage.domain.op, None
        # Whatever goes wrong while it is looked into, the failure itself has been confirmed.
        with suppress(Exception):
            trigger = self.trigger([failure.features for failure in failures])
        conditions = likeness(op, self.case) if trigger is None else trigger
        signature = FailureSignature(self.wanted, conditions, self.case.check == "special")
        assert self.problem is not None
        alike = [failure.origin for failure in failures if satisfies(failure.features, conditions)]
        # Those of the experiment all have the same options, so the others come first.
        witnesses = [*alike[: WITNESSES // 2], *self.witnesses][:WITNESSES]
        found = self.case, self.problem, features(op, self.case), signature
        cause = Cause(*found, guessed=trigger is None, witnesses=witnesses)
        cause.deviations, cause.intermittent = self.deviations, self.comes_and_goes()
        return cause

    def trigger(self, failures: Sequence[Features]) -> Conditions | None:
        """Shrinks the case on the way."""
        domain, own = self.triage.domain, self.failure.features

        def no_new_fact(candidate: Features) -> bool:
            """A new fact, such as a side of 1 or a zero operand, may well set off another fault."""
            facts = {name for name, value in candidate.items() if value == "true"}
            return all(
                name in domain.op.options.values or own.get(name) == "true" for name in facts
            )

        if self.case.broken is not None or self.wanted.kind == "hang":
            self.shrink(lambda candidate: True)
            return self.left_of_invalid_call() if self.case.broken else {}
        self.shrink(no_new_fact)
        if self.triage.backend.info.slow:
            return None
        experiment = Experiment(domain, self.triage.dtypes, self.fails)
        trigger = experiment.trigger(self.case, self.failure.origin, failures)
        self.witnesses = experiment.witnesses
        if self.case.elements > SMALL_ENOUGH:
            conditions = likeness(domain.op, self.case) if trigger is None else trigger
            self.shrink(lambda candidate: satisfies(candidate, conditions))
        return trigger

    def left_of_invalid_call(self) -> Conditions:
        """What is wrong with it, and the switches that the shrinker could not do without."""
        op = self.triage.domain.op
        kept = {"broken", *(name for name in self.case.args if name in op.defaults)}
        found = features(op, self.case)
        needed = [name for name in found if name in kept or name.startswith("scalar_")]
        return {name: (found[name],) for name in sorted(needed, key=lambda n: n != "broken")}

    def shrink(self, allowed: Callable[[Features], bool]) -> None:
        assert self.problem is not None
        domain, pattern = self.triage.domain, error_pattern(self.problem)

        def fails(candidate: Case) -> bool:
            return allowed(features(domain.op, candidate)) and bool(self.fails(candidate, pattern))

        def fails_afresh(candidate: Case) -> bool:
            self.triage.backend.refresh()
            return fails(candidate)

        budget = BUDGETS.get(self.wanted.kind, BUDGET)
        budget = min(budget, SLOW_BUDGET) if self.triage.backend.info.slow else budget
        for test, calls in ((fails, budget), (fails_afresh, budget // 4)):
            shrinker = Shrinker(domain, self.case, test, calls, self.triage.dtypes)
            if self.confirms(shrinker.run(self.failure.origin)):
                return
