"""Drawing cases from an operator's strategy, and shrinking their parameters with Hypothesis."""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import count
from random import Random

import numpy as np
from hypothesis import reject
from hypothesis import strategies as st
from hypothesis.errors import Flaky
from hypothesis.internal.conjecture.data import ConjectureData

from .case import Case
from .checks import draw_case, variations
from .draw import Pick
from .errors import UsageError
from .features import features, row_of
from .options import Row, Scope, cycled
from .provider import Source, Stop, explore
from .spec import OpSpec
from .vocabulary import CheckName

integers = cache(st.integers)


@dataclass(frozen=True)
class Recipe:
    """All that is needed to draw one case again."""

    check: CheckName
    dtype: str
    row: Row
    seed: str

    def small(self) -> "Recipe":
        return replace(self, row={**self.row, "sizes": "small"})


def recipes(
    op: OpSpec, check: CheckName, dtype: str, run_seed: int | str, scope: Scope
) -> Iterator[Recipe]:
    """Yield recipes without end, or none if `scope` leaves no valid call."""
    name = f"{run_seed}/{op.name}/{check}/{dtype}"
    rng = Random(name)
    rows = op.options.cover(dtype, scope, op.portable).schedule(rng)
    choices = variations(op, check, dtype, scope.extensions)
    cycles = {key: cycled(values, rng) for key, values in choices.items()}
    for number, row in zip(count(), rows):
        varied = {key: next(cycle) for key, cycle in cycles.items()}
        yield Recipe(check, dtype, {**row, **varied}, f"{name}/{number}")


def recipe_like(op: OpSpec, case: Case, seed: str) -> Recipe:
    """Return a recipe with the options of a case that was not drawn, for use in shrinking it."""
    row = row_of(op, features(op, case))
    if not (op.options.valid(row) and op.options.defined(row, case.dtype)):
        rows = (other for other in op.options.rows if op.options.defined(other, case.dtype))
        row = max(rows, key=lambda other: len(other.items() & row.items()))
    varied = variations(op, case.check, case.dtype).items()
    plainest = {key: case.broken if case.broken in values else values[0] for key, values in varied}
    plainest |= {"mixed": True} if op.float32_tensors(case) else {}
    return Recipe(case.check, case.dtype, {**plainest, **row}, seed)


def drawn(
    op: OpSpec, recipe: Recipe, pick: Pick, row: Row, pinned: frozenset[str] = frozenset()
) -> Case | None:
    with np.errstate(all="ignore"):
        case = draw_case(op, pick, recipe.check, recipe.dtype, row, pinned)
    return case and as_compiled(case, recipe.row)


def as_compiled(case: Case, row: Row) -> Case:
    """Give a case the threads and the kind of shapes of the graph that it shares, if any."""
    if "compiled" not in row:
        return case
    return replace(case, threads=row["compiled"][0], dynamic=row["compiled"][1])


def redraw(op: OpSpec, recipe: Recipe, pinned: frozenset[str] = frozenset()) -> Case | None:
    """Return the strategy's case for uniform choices, which come from the recipe's seed."""
    return drawn(op, recipe, partial(Random(recipe.seed).randint, 0), recipe.row, pinned)


def tiny_cases(op: OpSpec, recipe: Recipe, scope: Scope) -> Iterator[Case | None]:
    """Yield tiny cases without end. Each keeps a random subset of the recipe's options."""
    rng = Random(recipe.seed)
    while True:
        row = recipe.small().row
        for name, values in op.options.values.items():
            plainer = {**row, name: values[0]}
            if rng.random() < 0.5 and op.options.allows(plainer, recipe.dtype, scope):
                row = plainer
        yield drawn(op, recipe, lambda most: int((most + 1) * rng.random() ** 4), row)


def shrink_parameters(
    op: OpSpec, recipe: Recipe, scope: Scope, fails: Callable[[Case], bool], budget: int
) -> None:
    """Offer `fails` ever simpler cases, starting from the recipe's, `budget` times at most."""
    varied = variations(op, recipe.check, recipe.dtype, scope.extensions).items()
    table = {
        **op.options.values,
        **{n: list(dict.fromkeys([*v, recipe.row[n]])) for n, v in varied},
    }
    table = {name: values for name, values in table.items() if len(values) > 1}
    # The row is drawn too, so that Hypothesis can shrink it.
    forced = [values.index(recipe.row[name]) for name, values in table.items()]
    source, calls = Source(Random(recipe.seed), forced), count()

    def example(data: ConjectureData) -> None:
        def pick(most: int) -> int:
            return data.draw(integers(0, most))

        if not source.started:
            return
        row = dict(recipe.row) | {name: v[pick(len(v) - 1)] for name, v in table.items()}
        if not op.options.allows(row, recipe.dtype, scope):
            reject()
        try:
            if (case := drawn(op, recipe, pick, row)) is None:
                return
            if next(calls) >= budget:
                raise Stop
            if fails(case):
                raise _Failed
        except UsageError as error:
            raise Stop from error

    # A kernel that is not deterministic makes Hypothesis give up, which leaves the best so far.
    with contextlib.suppress(_Failed, Flaky):
        explore(example, source)


class _Failed(Exception):
    pass
