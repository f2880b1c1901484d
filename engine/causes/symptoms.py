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


class Symptom(NamedTuple):
    """What failures must have in common before they can have one cause. The gravest sort first."""

    slight: bool
    not_finite: bool
    backward: bool
    kind: Kind
    stage: str
    invalid: bool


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
    )


def primary_problems(problems: list[Problem]) -> list[Problem]:
    """Without wrong gradients where the forward pass is wrong already."""
    spoilt = any(is_forward(p.output) and p.kind in ("value", "shape") for p in problems)
    return [p for p in problems if not (spoilt and not is_forward(p.output) and p.kind == "value")]


def by_symptom(verdict: Verdict, case: Features) -> dict[Symptom, Problem]:
    """The first new problem of each."""
    return {symptom(problem, case): problem for problem in primary_problems(verdict.problems)[::-1]}


def deviations(problems: list[Problem]) -> dict[str, Deviation]:
    """Return how each output with a wrong value is wrong."""
    return {p.output: p.deviation or Deviation() for p in problems if p.kind == "value"}


def error_pattern(problem: Problem) -> str:
    """Return what two calls that fail the same check of a kernel have in common."""
    kind, _, text = problem.message.partition(":")
    return kind + PARTICULARS.sub("", text) if problem.kind == "error" else ""


@dataclass(eq=False)
class Failure:
    """A case that failed. It can be drawn again, so only its description is kept."""

    origin: Recipe
    features: Features
    elements: int
    problems: dict[Symptom, Problem]
    """Those that the ledger does not explain."""
    deviations: dict[str, Deviation] = field(default_factory=dict)

    @property
    def order(self) -> tuple[bool, int, int]:
        """The plainest first: ordinary values, the earliest check, few elements."""
        return "special" in self.features, CHECKS.index(self.origin.check), self.elements
