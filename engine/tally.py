"""Keeping count of one operator's verdicts on one backend."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from .case import Case
from .features import ABSENT, word
from .generate import Recipe
from .judge import Accuracy
from .ledger import Entry
from .operator import Features, Operator
from .options import Pair, pairs_of
from .results import Cell, Coverage, Problem
from .trial import Oracle, Verdict
from .vocabulary import Check, Status

CRASHES = 40
"""After this many new crashes, cases like them are no longer run. One hang is enough."""

Symptom = tuple[str, ...]


def symptom(problem: Problem, case: Features) -> Symptom:
    """What failures must have in common before they can have one cause."""
    stage = "forward" if problem.output == "out" else "backward"
    if problem.kind == "mutated":
        stage = problem.output
    wording = re.sub(r"[^a-zA-Z]+", " ", problem.message)[:60] if problem.kind == "error" else ""
    return (problem.kind, stage, wording, "invalid" if "broken" in case else "valid")


def telling(problems: list[Problem]) -> list[Problem]:
    """Without wrong gradients where the forward pass is wrong already."""
    spoilt = any(p.output == "out" and p.kind in ("value", "shape") for p in problems)
    return [p for p in problems if not (spoilt and p.output != "out" and p.kind == "value")]


@dataclass(eq=False)
class Sample:
    """A case that was judged. It can be drawn again, so only its description is kept."""

    origin: Recipe | Case
    features: Features
    elements: int
    problems: dict[Symptom, Problem]
    """The new problems that no finding accounts for yet."""
    clean: bool


@dataclass
class Hits:
    """The cases that one ledger entry explained."""

    smallest: tuple[Case, Problem]
    cells: Counter[tuple[str, Check]] = field(default_factory=Counter)


@dataclass
class Count:
    cases: int = 0
    failed: int = 0
    known: int = 0
    unsupported: Counter[str] = field(default_factory=Counter)
    skipped: Counter[str] = field(default_factory=Counter)
    accuracy: Accuracy = field(default_factory=Accuracy)
    passing: Accuracy = field(default_factory=Accuracy)

    @property
    def status(self) -> Status:
        if self.cases:
            return "fail" if self.failed else "known" if self.known else "pass"
        return "unsupported" if self.unsupported and not self.skipped else "skipped"


@dataclass
class Tally:
    op: Operator
    backend: str
    counts: defaultdict[tuple[str, Check], Count] = field(
        default_factory=lambda: defaultdict(Count)
    )
    samples: list[Sample] = field(default_factory=list)
    hits: dict[Entry, Hits] = field(default_factory=dict)
    declined: set[Pair] = field(default_factory=set)
    losses: int = 0
    deadly: Features | None = None
    """What all the new crashes and hangs have in common."""

    def avoids(self, case: Features) -> bool:
        return self.losses >= CRASHES and (self.deadly or {}).items() <= case.items()

    def add(self, origin: Recipe | Case, oracle: Oracle, verdict: Verdict) -> None:
        case = oracle.case
        count = self.counts[case.dtype, case.check]
        if verdict.skipped is not None:
            count.skipped[verdict.skipped] += 1
            count.accuracy.add(verdict.accuracy)
            return
        if verdict.unsupported is not None:
            if len(count.unsupported) < 16 or verdict.unsupported in count.unsupported:
                count.unsupported[verdict.unsupported] += 1
            else:
                count.unsupported["other reasons"] += 1
            self.declined.update(self.pairs(oracle.features))
            return
        count.cases += 1
        count.failed += bool(verdict.problems)
        count.known += bool(verdict.known)
        count.accuracy.add(verdict.accuracy)
        if verdict.clean:
            count.passing.add(verdict.accuracy)
        for entry, problem in {entry: problem for problem, entry in verdict.known[::-1]}.items():
            hits = self.hits.setdefault(entry, Hits((case, problem)))
            hits.cells[case.dtype, case.check] += 1
            if case.elements < hits.smallest[0].elements:
                hits.smallest = case, problem
        features = oracle.features
        problems = {symptom(p, features): p for p in telling(verdict.problems)[::-1]}
        self.samples.append(Sample(origin, features, case.elements, problems, verdict.clean))
        for problem in verdict.problems:
            if problem.kind in ("crash", "hang"):
                self.losses += CRASHES if problem.kind == "hang" else 1
                shared = (
                    features.items() & (features if self.deadly is None else self.deadly).items()
                )
                self.deadly = dict(shared)

    def pairs(self, case: Features) -> list[Pair]:
        if "broken" in case:
            return []
        return pairs_of({name: case.get(name, ABSENT) for name in self.op.options.values})

    def cell(self, dtype: str, check: Check, accumulate: str | None) -> Cell:
        count = self.counts[dtype, check]
        return Cell(
            self.op.name,
            self.backend,
            dtype,
            check,
            count.cases,
            count.status,
            count.failed,
            count.known,
            dict(count.unsupported),
            dict(count.skipped),
            count.accuracy.judged + count.accuracy.not_judged,
            count.accuracy.not_judged,
            count.accuracy.worst,
            count.passing.worst,
            accumulate,
        )

    def coverage(self) -> Coverage:
        options = self.op.options
        valid = [s.features for s in self.samples if "broken" not in s.features]
        seen = Counter(pair for features in valid for pair in self.pairs(features))
        pairs = [((a, word(x)), (b, word(y))) for (a, x), (b, y) in options.pairs]
        values = {}
        for name, choices in options.values.items():
            counts = Counter(features.get(name, ABSENT) for features in valid)
            values[name] = {word(choice): counts[word(choice)] for choice in choices}
        unsupported = (pair for pair in pairs if not seen[pair] and pair in self.declined)
        judged = {pair_name(pair): seen[pair] for pair in pairs}
        return Coverage(
            self.op.name, self.backend, values, judged, tuple(map(pair_name, unsupported))
        )


def pair_name(pair: Iterable[tuple[str, str]]) -> str:
    return ", ".join(f"{name}={value}" for name, value in dict(pair).items())
