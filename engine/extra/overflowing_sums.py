"""Cases whose sums or counts pass the range of float16, although their results fit easily.

Ordinary cases seldom do that, and most calls cannot. So a few small calls are tried on the bound
alone, in a format that ends at 32. Those in which only a narrow sum would overflow are then drawn
again, with the lengths and values at which float16 does.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from ...reference.bounds.precision import FORMATS, Precision
from ..case import Case
from ..domain import Domain
from ..generate import Recipe
from ..op_runner import OpRunner
from ..oracle import Oracle
from ..selection import Cells, Selection
from ..spec import OpSpec
from ..vocabulary import CheckName
from .long_sums import trials

DTYPE = "float16"
SHORT_RANGE = replace(FORMATS[DTYPE], largest=32.0)
PASSES: tuple[CheckName, ...] = ("gradient", "forward")
TRIALS, USUAL_TRIALS = 16, 4
STRESSES: tuple[tuple[str, int, int], ...] = (
    # The kind of values, the length, and the most calls that get them.
    ("hundreds", 300, 6),  # Even one square overflows.
    ("near_underflow", 40, 3),  # Every square underflows.
    ("tens", 4_100, 4),  # The sum overflows, and a count stops at 2,048.
    ("near_one", 70_000, 2),  # The count overflows.
)


def judge_overflowing_sums(
    domain: Domain, runners: Sequence[OpRunner], selection: Selection, cells: Cells
) -> None:
    """Judge these cases beside the requested ones. They count only if something is wrong."""
    checks = [
        check
        for check in PASSES
        if (check, DTYPE) in cells and any(r.tally.counts[DTYPE, check].cases for r in runners)
    ]
    if not checks or domain.op.elementwise:
        return
    most = selection.count(domain.op, checks[0], DTYPE)
    for recipe, case in domain.drawn(islice(stressed(domain, selection.seed, checks), 2 * most)):
        oracle = Oracle(domain.op, case)
        for runner in runners:
            runner.judge_extra(recipe, oracle)


def stressed(domain: Domain, seed: int, checks: list[CheckName]) -> Iterator[Recipe]:
    """Yield each stress for the calls that it suits. Every other one has a backward pass."""
    offered = trials(domain, DTYPE, f"{seed}/overflowing sums", USUAL_TRIALS, "positive")
    suited = (
        r for r, case in domain.drawn(islice(offered, TRIALS)) if needs_range(domain.op, case)
    )
    for number, trial in enumerate(suited):
        for values, length, calls in STRESSES:
            if number < calls:
                row = {**trial.row, "values": values, "long_length": length}
                yield replace(trial, check=checks[number % len(checks)], row=row)


@np.errstate(all="ignore")
def needs_range(op: OpSpec, case: Case) -> bool:
    """Say whether a result fits the short range, and may overflow only if its sums have it too."""
    narrow = replace(Precision.of(DTYPE), output=SHORT_RANGE, working=SHORT_RANGE, sums=SHORT_RANGE)
    if (
        case.working_dtype != DTYPE
        or not (at_risk := op.expected(narrow, case.args)["out"].special).any()
    ):
        return False
    wide = op.expected(replace(narrow, sums=Precision.of(DTYPE).sums), case.args)["out"]
    return bool(((at_risk > 0) & (wide.special == 0)).any())
