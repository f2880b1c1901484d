"""What a failure looks like, before its cause is known."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from ..generate import Recipe
from ..outputs import is_forward
from ..problems import Deviation, Problem
from ..spec import Features
from ..verdict import Verdict
from ..vocabulary import CHECKS, Kind

PARTICULARS = re.compile(r"(?i)[^a-z]|b?float|double|half|u?int|long|short|char|byte|bool")
"""The numbers and the types in a message."""
GROWTH = 8


class Symptom(NamedTuple):
    """What failures must share before they can have one cause. The most serious sort first."""

    slight: bool
    """Whether the value would be right in a lower precision."""
    not_finite: bool
    backward: bool
    kind: Kind
    stage: str
    invalid: bool
    form: str


def symptom(problem: Problem, case: Features) -> Symptom:
    stage = "forward" if is_forward(problem.output) else "backward"
    if problem.kind == "mutated":
        stage = problem.output
    return Symptom(
        problem.right_in is not None,
        not problem.finite,
        stage != "forward",
        problem.kind,
        stage,
        "broken" in case,
        problem.form,
    )


def primary_problems(problems: list[Problem]) -> list[Problem]:
    """Leave out wrong gradients of a wrong result, and wrong values in a result of a wrong type."""
    retyped = {p.output for p in problems if p.kind == "dtype"}
    problems = [p for p in problems if p.kind != "value" or p.output not in retyped]
    forward_wrong = any(is_forward(p.output) and p.kind in ("value", "shape") for p in problems)
    return [
        p
        for p in problems
        if not (forward_wrong and not is_forward(p.output) and p.kind == "value")
    ]


def by_symptom(verdict: Verdict, case: Features) -> dict[Symptom, Problem]:
    """Return the first new problem with each symptom."""
    return {symptom(problem, case): problem for problem in primary_problems(verdict.problems)[::-1]}


def deviations(problems: list[Problem]) -> dict[str, Deviation]:
    """Return how each output with a wrong value is wrong."""
    # Where only many elements together are wrong, none is past its own bound.
    unknown = {True: Deviation((), 0, 0), False: Deviation()}
    return {p.output: p.deviation or unknown[bool(p.pooled)] for p in problems if p.kind == "value"}


def error_pattern(problem: Problem) -> str:
    """Return what two calls that fail the same check of a kernel have in common."""
    kind, _, text = problem.message.partition(":")
    return kind + PARTICULARS.sub("", text) if problem.kind == "error" else ""


def looks_like(problem: Problem, earlier: Problem) -> bool:
    """Return whether a problem is no other kind of wrong than an earlier one, and not far worse."""
    new, old = problem.deviation, earlier.deviation
    if new is None or old is None:
        return problem.kind not in ("crash", "hang", "value")
    grown = old.absolute is not None and (
        new.absolute is None or new.absolute > GROWTH * old.absolute
    )
    return set(new.gives) <= set(old.gives) and not grown


@dataclass(eq=False)
class Failure:
    """A case that failed. Only its description is kept, since it can be drawn again."""

    origin: Recipe
    features: Features
    elements: int
    problems: dict[Symptom, Problem]
    """The problems that the ledger does not explain."""
    deviations: dict[str, Deviation] = field(default_factory=dict)
    outputs: frozenset[tuple[Kind, str]] = frozenset()
    """The kind and the output of each problem."""

    @property
    def order(self) -> tuple[bool, int, int]:
        """Sorts the simplest first: ordinary values, the earliest check, few elements."""
        return "special" in self.features, CHECKS.index(self.origin.check), self.elements
