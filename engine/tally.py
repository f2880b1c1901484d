"""Counting one operator's verdicts on one backend."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from math import inf

import numpy as np

from ..adapters.native import NO_OPERATOR
from ..reference.arguments import is_inexact
from .case import Case
from .causes.symptoms import Failure, by_symptom, deviations
from .checks import CHECK
from .coverage import coverage, pairs_in, pairs_of_options
from .features import size_classes
from .generate import Recipe
from .judge import CANCELLED, Accuracy
from .ledger import Entry
from .options import Pair
from .oracle import Oracle
from .outputs import is_forward
from .problems import Problem
from .profile import merged_profile, profile
from .results import Cell, Coverage, Profile, Tolerance, status_of
from .spec import Features, OpSpec
from .verdict import Verdict
from .vocabulary import CheckName

CRASHES = 40
"""After this many new crashes, cases like them are no longer run. One hang is enough."""


def by_entry(verdict: Verdict) -> dict[Entry, Problem]:
    """Return the first problem that each ledger entry explains."""
    return {entry: problem for problem, entry in verdict.known[::-1]}


@dataclass
class Hits:
    """The cases that one ledger entry explained."""

    smallest: tuple[Case, Problem]
    cells: Counter[tuple[str, CheckName]] = field(default_factory=Counter)


@dataclass
class Count:
    cases: int = 0
    failed: int = 0
    known: int = 0
    known_wrong: int = 0
    """How many of `known` hit a defect that calls for more cases."""
    seconds: float = 0
    extra: int = 0
    unsupported: Counter[str] = field(default_factory=Counter)
    skipped: Counter[str] = field(default_factory=Counter)
    not_run: Counter[str] = field(default_factory=Counter)
    """The parts of judged cases that were left out."""
    accuracy: Accuracy = field(default_factory=Accuracy)
    passing: Accuracy = field(default_factory=Accuracy)
    profiles: list[Profile | None] = field(default_factory=list)
    tolerances: list[Tolerance] = field(default_factory=list)
    resolutions: dict[str, float] = field(default_factory=dict)
    """For each class of size, the finest resolution of its cases."""

    def resolve(self, sizes: Iterable[str], verdict: Verdict) -> None:
        """Count a case's resolution, unless a known defect could have hidden an error in it."""
        exact = verdict.accuracy.judged and not any(map(is_inexact, verdict.arrays.values()))
        finest = 0 if exact else verdict.accuracy.resolution
        for size in sizes if finest < inf and not verdict.known else ():
            self.resolutions[size] = min(self.resolutions.get(size, inf), finest)


@dataclass
class Tally:
    op: OpSpec
    backend: str
    charted: bool = True
    """Whether to keep what only a report shows: the coverage, and the profile of the errors."""
    counts: defaultdict[tuple[str, CheckName], Count] = field(
        default_factory=lambda: defaultdict(Count)
    )
    judged: list[Features] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)
    hits: dict[Entry, Hits] = field(default_factory=dict)
    declined: set[Pair] = field(default_factory=set)
    answering: set[str] = field(default_factory=set)
    """The dtypes in which some valid call has returned."""
    sizes: defaultdict[tuple[str, bool, str], Counter[str | None]] = field(
        default_factory=lambda: defaultdict(Counter)
    )
    """By dtype, pass and size class: the cases by why they were not judged (None if they were)."""
    long_sums: Counter[str] = field(default_factory=Counter)
    """By dtype, the cases that the declared format of sums leaves unjudged on any data."""
    shares: dict[tuple[str, str], float] = field(default_factory=dict)
    """By dtype and output, the largest share of its elements that any case judged."""
    nonzero: bool = False
    """Whether a right result of a traced operator had a number other than zero."""
    assertions: Counter[str | None] = field(default_factory=Counter)
    """For each kind of invalid call, how many were refused at the cost of a worker."""
    crashes: int = 0
    crash_features: Features | None = None
    """The features that all the new crashes and hangs have in common."""

    def open(self, cells: Iterable[tuple[CheckName, str]]) -> None:
        """Create the cells, in the order in which they are reported."""
        self.counts |= {(dtype, check): Count() for check, dtype in cells}

    def avoids(self, case: Features) -> bool:
        return self.crashes >= CRASHES and (self.crash_features or {}).items() <= case.items()

    def decline(self, dtype: str, check: CheckName, reason: str, cases: int) -> None:
        """Mark a whole cell as unsupported, so that its cases need not be drawn."""
        self.counts[dtype, check].unsupported[reason] += cases
        if reason == NO_OPERATOR:
            self.declined.update(pairs_of_options(self.op))

    def add(self, origin: Recipe | None, oracle: Oracle, verdict: Verdict) -> None:
        """Count a verdict. `origin` is None for a stored case, which is not investigated."""
        case = oracle.case
        count = self.counts[case.dtype, case.check]
        count.seconds += verdict.seconds
        self.answering |= {case.dtype} if verdict.answered else set()
        for name in size_classes(oracle.features):
            place = case.dtype, case.check == "gradient", name
            self.sizes[place][verdict.why_not_judged] += 1
        count.resolve(size_classes(oracle.features), verdict)
        if case.form:
            # Each form has outputs of its own under the same names.
            self.nonzero |= any(each.value.any() for each in verdict.expected.values())
        elif self.op.traced:
            self.add_outputs(case.dtype, verdict)
        if verdict.skipped is not None:
            count.skipped[verdict.skipped] += 1
            count.accuracy.add(verdict.accuracy)
            return
        if verdict.unsupported is not None:
            if len(count.unsupported) < 16 or verdict.unsupported in count.unsupported:
                count.unsupported[verdict.unsupported] += 1
            else:
                count.unsupported["other reasons"] += 1
            self.declined.update(pairs_in(self.op, oracle.features))
            return
        count.cases += 1
        self.assertions[case.broken] += verdict.spoilt_worker
        count.not_run.update(verdict.not_run)
        count.failed += bool(verdict.problems)
        count.known += bool(verdict.known)
        count.known_wrong += any(entry.crowds_out for _, entry in verdict.known)
        count.accuracy.add(verdict.accuracy)
        if verdict.clean:
            count.passing.add(verdict.accuracy)
            got = {
                name: x for name, x in verdict.arrays.items() if CHECK[case.check].profiled(name)
            }
            # The answers for a large call are not kept.
            if got and verdict.expected and self.charted and "float" in case.dtype:
                count.profiles.append(profile(case, got, verdict.expected))
        for entry, problem in by_entry(verdict).items():
            hits = self.hits.setdefault(entry, Hits((case, problem)))
            hits.cells[case.dtype, case.check] += 1
            if case.elements < hits.smallest[0].elements:
                hits.smallest = case, problem
        if self.charted:
            self.judged.append(oracle.features)
        if verdict.problems:
            self.add_failure(origin, oracle, verdict)

    def add_outputs(self, dtype: str, verdict: Verdict) -> None:
        """Keep the judged share of each output, unless its right values are all zero."""
        rights = {name: verdict.expected[name].value for name in verdict.shares}
        tops = {n: float(abs(x[np.isfinite(x)] * 1.0).max(initial=0)) for n, x in rights.items()}
        # A gradient may cancel, as that of a bias before a normalisation does.
        noise = CANCELLED * max((top for n, top in tops.items() if not is_forward(n)), default=0)
        for name, share in verdict.shares.items():
            if tops[name] > (0 if is_forward(name) else noise):
                self.nonzero |= is_forward(name)
                self.shares[dtype, name] = max(self.shares.get((dtype, name), 0), share)

    def add_failure(self, origin: Recipe | None, oracle: Oracle, verdict: Verdict) -> None:
        features = oracle.features
        if origin is not None:
            problems = by_symptom(verdict, features)
            wrong = deviations(verdict.problems)
            outputs = frozenset((problem.kind, problem.output) for problem in verdict.problems)
            elements = oracle.case.elements
            self.failures.append(Failure(origin, features, elements, problems, wrong, outputs))
        for problem in verdict.problems:
            if problem.kind in ("crash", "hang"):
                self.crashes += CRASHES if problem.kind == "hang" else 1
                before = features if self.crash_features is None else self.crash_features
                self.crash_features = dict(features.items() & before.items())

    def cell(self, dtype: str, check: CheckName, accumulate: str | None) -> Cell:
        count = self.counts[dtype, check]
        return Cell(
            self.op.name,
            self.backend,
            dtype,
            check,
            count.cases,
            status_of(count.cases, count.failed, count.known, count.unsupported, count.skipped),
            count.failed,
            count.known,
            dict(count.unsupported),
            dict(count.skipped + count.not_run),
            count.accuracy.judged + count.accuracy.not_judged,
            count.accuracy.not_judged,
            count.accuracy.worst,
            count.passing.worst,
            accumulate,
            merged_profile(count.profiles),
            count.extra,
            max(count.resolutions.values(), default=None),
            count.accuracy.unsampled,
            tuple(count.tolerances),
            tuple(entry.id for entry, hits in self.hits.items() if hits.cells[dtype, check]),
        )

    def coverage(self) -> Coverage:
        return coverage(self.op, self.backend, self.judged, self.declined)
