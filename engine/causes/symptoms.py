"""What a failure looks like, before its cause is known."""

from dataclasses import dataclass
from typing import NamedTuple

from ..generate import Recipe
from ..operator import Features
from ..outputs import is_forward
from ..results import Problem
from ..verdict import Verdict
from ..vocabulary import CHECKS, Kind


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


def telling(problems: list[Problem]) -> list[Problem]:
    """Without wrong gradients where the forward pass is wrong already."""
    spoilt = any(is_forward(p.output) and p.kind in ("value", "shape") for p in problems)
    return [p for p in problems if not (spoilt and not is_forward(p.output) and p.kind == "value")]


def by_symptom(verdict: Verdict, case: Features) -> dict[Symptom, Problem]:
    """The first new problem of each."""
    return {symptom(problem, case): problem for problem in telling(verdict.problems)[::-1]}


@dataclass(eq=False)
class Sample:
    """A case that failed. It can be drawn again, so only its description is kept."""

    origin: Recipe
    features: Features
    elements: int
    problems: dict[Symptom, Problem]
    """Those that the ledger does not explain."""

    @property
    def order(self) -> tuple[bool, int, int]:
        """The plainest first: ordinary values, the earliest check, few elements."""
        return "special" in self.features, CHECKS.index(self.origin.check), self.elements
