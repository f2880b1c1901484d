"""Cases in which thousands of indices name one place, which ordinary cases reach only by chance.

There a half type stops counting, threads collide, and a sum in the data's own type stands still.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from ...adapters.native import FLOATS
from ..case import Case
from ..checks import if_valid
from ..domain import Domain
from ..generate import Recipe
from ..op_runner import OpRunner
from ..oracle import Oracle
from ..params import Index, Mask
from ..selection import Cells, Selection
from ..spec import OpSpec
from ..vocabulary import CheckName
from .long_sums import LENGTH, TRIAL_LENGTH, TRIALS, trials
from .overflowing_sums import PASSES

CALLS = 3


def judge_crowded(
    domain: Domain, runners: Sequence[OpRunner], selection: Selection, cells: Cells
) -> None:
    """Judge these cases beside the requested ones. They count only if something is wrong."""
    if selection.examples is not None:
        return
    for trial in islice(with_many_indices(domain, selection.seed), CALLS):
        for dtype in FLOATS:
            checks = [check for check in PASSES if (check, dtype) in cells]
            for recipe, case in crowded(domain, trial, checks[0], dtype) if checks else ():
                domain.remember(recipe, case)
                oracle = Oracle(domain.op, case)
                for runner in runners:
                    runner.judge_extra(recipe, oracle)


def indices_of(op: OpSpec, case: Case) -> list[str]:
    roles = (n for n, x in op.params.items() if isinstance(x, Index) and not isinstance(x, Mask))
    return [name for name in case.tensors_of(roles) if case.tensors[name].dtype.kind in "iu"]


def with_many_indices(domain: Domain, seed: int) -> Iterator[Recipe]:
    """Yield recipes whose long dimension is that of an index tensor."""
    op = domain.op
    if any(isinstance(role, Index) for role in op.params.values()):
        offered = trials(domain, op.usual_dtype, f"{seed}/crowded", 0, "positive")
        for recipe, case in domain.drawn(islice(offered, 2 * TRIALS)):
            if any(case.tensors[n].size >= TRIAL_LENGTH // 2 for n in indices_of(op, case)):
                yield recipe


def crowded(
    domain: Domain, trial: Recipe, check: CheckName, dtype: str
) -> Iterator[tuple[Recipe, Case]]:
    """Yield the trial at full length with each index tensor constant, if that call is valid."""
    op, seed = domain.op, f"{trial.seed}/{dtype}"
    recipe = Recipe(check, dtype, {**trial.row, "long_length": LENGTH}, trial.seed)
    for _, case in domain.drawn([recipe]):
        tensors = {name: case.tensors[name] for name in indices_of(op, case)}
        # A negative number may end a list or mark what is ignored, and so it stays.
        same = case.with_tensors(
            {n: np.where(x < 0, x, x.max(initial=0)) for n, x in tensors.items()}
        )
        with np.errstate(all="ignore"):
            valid = if_valid(op, same)
        if valid and domain.holds(valid):
            yield replace(recipe, seed=seed), valid
