"""Cases that sum thousands of dense random terms, which ordinary cases reach only by chance.

An operator does not say along which of its dimensions it sums. So a small call with each of them
long is tried on the bounds alone: along a sum, the expected error is far below the worst case.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from ...adapters.native import FLOATS, Arithmetic
from ..case import Case
from ..domain import Domain
from ..generate import Recipe, recipes
from ..op_runner import OpRunner
from ..oracle import Oracle, precisions
from ..selection import Cells, Selection
from ..spec import OpSpec
from ..vocabulary import CheckName

TRIAL_LENGTH, LENGTH = 256, 4_100
TRIALS, MOST_DIMENSIONS = 16, 2
SHARPER = 2
"""Along a sum of `TRIAL_LENGTH` terms, the worst case is at least this many expected errors."""


def judge_long_sums(
    domain: Domain, runners: Sequence[OpRunner], selection: Selection, cells: Cells
) -> None:
    """Add these cases to the floating cells of the two plain checks, if no count was given."""
    if selection.examples is not None or domain.op.elementwise:
        return
    for check in ("forward", "gradient"):
        dtypes = [d for c, d in cells if c == check and d in FLOATS]
        for recipe, case in domain.drawn(lengthened(domain, selection.seed, check, dtypes)):
            oracle = Oracle(domain.op, case)
            for runner in runners:
                runner.judge_extra(recipe, oracle, count_passes=True)


def lengthened(domain: Domain, seed: int, check: CheckName, dtypes: list[str]) -> Iterator[Recipe]:
    """Yield a long call in each dtype, for each of the first dimensions that a pass sums along."""
    if not dtypes:
        return
    usual = domain.op.usual_dtype
    offered = trials(domain, usual if usual in dtypes else dtypes[0], f"{seed}/long sums", TRIALS)
    drawn = domain.drawn(replace(each, check=check) for each in islice(offered, TRIALS))
    distinct = {long_axes(case): (recipe, case) for recipe, case in drawn if case.is_random}
    summing = (recipe for recipe, case in distinct.values() if sums_at_length(domain.op, case))
    for recipe in islice(summing, MOST_DIMENSIONS):
        for dtype in dtypes:
            yield replace(recipe, dtype=dtype, row={**recipe.row, "long_length": LENGTH})


def trials(
    domain: Domain, dtype: str, seed: str, usual: int, values: str = "normal"
) -> Iterator[Recipe]:
    """Yield calls with one dimension after another long. The first `usual` have usual options."""
    cover = domain.op.options.cover(dtype, domain.scope, domain.op.portable)
    for number, recipe in enumerate(recipes(domain.op, "forward", dtype, seed, domain.scope)):
        row = {**recipe.row, **(cover.most_usual if number < usual else {}), "values": values}
        long = {"sizes": "long", "long_dimension": -1 - number, "long_length": TRIAL_LENGTH}
        yield replace(recipe, row=row | long)


def long_axes(case: Case) -> tuple[tuple[str, int], ...]:
    sides = ((name, axis, n) for name, x in case.tensors.items() for axis, n in enumerate(x.shape))
    return tuple((name, axis) for name, axis, n in sides if n >= TRIAL_LENGTH // 2)


@np.errstate(all="ignore")
def sums_at_length(op: OpSpec, case: Case) -> bool:
    """Say whether the pass that a case's check is about has a long sum."""
    oracle, p = Oracle(op, case), precisions(case, Arithmetic("float32"))[0]
    bound = oracle.backward if case.check == "gradient" else oracle.forward
    worst, likely = (bound(replace(p, random=random)) for random in (False, True))
    names = case.wrt or worst
    return any((SHARPER * likely[name].error < worst[name].error).any() for name in names)
