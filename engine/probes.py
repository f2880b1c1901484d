"""Finding out with a few calls what a backend can do. A crash or a hang in them is a finding."""

from collections.abc import Iterator
from dataclasses import replace

from .generate import Recipe
from .op_runner import OpRunner
from .oracle import Oracle
from .outputs import BACKWARD
from .problems import Problem
from .selection import Selection
from .verdict import Verdict
from .vocabulary import CheckName

GRADIENT_PROBES, VALID_PROBES = 12, 48
FAILURES = ("error", "crash", "hang")


def small_cases(
    runner: OpRunner, check: CheckName, dtype: str, count: int
) -> Iterator[tuple[Recipe, Oracle]]:
    drawn = runner.domain.small_cases(check, dtype, count)
    return ((recipe, Oracle(runner.op, case)) for recipe, case in drawn)


def has_gradients(runner: OpRunner, selection: Selection) -> bool:
    """Return whether there is a backward pass. One that fails counts only if it was asked for."""
    wanted = not {"gradient", "tangent", "second_order"}.isdisjoint(selection.checks)
    detached = False
    only_tried = runner.op.traced and "gradient" not in selection.named
    if not (wanted or {"layout", "special"} & set(selection.checks)):
        return False
    for dtype in (dtype for dtype in selection.dtypes if runner.op.has_gradient(dtype)):
        for recipe, oracle in small_cases(runner, "gradient", dtype, GRADIENT_PROBES):
            verdict = runner.verdict(replace(oracle, compares=False))
            failures = [p for p in verdict.problems if p.kind in FAILURES]
            kept = [p for p in failures if wanted or (p.output != BACKWARD and p.kind != "error")]
            if kept and only_tried and all(map(refuses_autograd, kept)):
                return False
            if kept:
                runner.tally.add(recipe, oracle, Verdict(kept))
            if verdict.attached or any(problem.output == BACKWARD for problem in kept):
                return True
            detached |= verdict.attached is False
    return wanted and not detached


def refuses_autograd(problem: Problem) -> bool:
    """Say whether an error comes of a kernel that was not written for autograd at all.

    If its forward pass fails without autograd too, the forward check shows that.
    """
    return problem.kind == "error" and (problem.output != BACKWARD or "inplace" in problem.message)


def why_nothing_runs(runner: OpRunner, dtype: str) -> str | None:
    """Return None if the backend answers some valid call of the type, and otherwise the reason."""
    if dtype in runner.tally.answering:
        return None
    refusals = []
    for recipe, oracle in small_cases(runner, "forward", dtype, VALID_PROBES):
        if (verdict := runner.verdict(oracle)).answered:
            return None
        if any(problem.kind != "error" for problem in verdict.problems):
            runner.tally.add(recipe, oracle, verdict)
        elif verdict.problems:
            refusals.append((recipe, oracle, verdict))
    for refusal in refusals[:1]:
        runner.tally.add(*refusal)
    return f"no valid call of this dtype {'returns' if refusals else 'is supported'}"
