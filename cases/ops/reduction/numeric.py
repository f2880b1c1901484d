"""sum, mean, prod, the extremes and their indices, var, std, logsumexp and median."""

from collections.abc import Mapping
from functools import partial
from math import log, sqrt
from typing import Any

import numpy as np

from ....adapters.native import EVERY_TYPE, NUMBERS
from ....engine.draw import Draw
from ....engine.spec import KnownValue
from ....engine.values import rounded, signs
from ....reference import reduction as reference
from ....reference.arguments import Array, is_floating
from ....reference.bounds import moments
from ....reference.bounds import reduction as bounds
from ....reference.bounds.precision import FLOAT32, FORMATS
from ....reference.reducing import Reduction
from ...common import reductions
from ...common.literals import floats
from ...common.reductions import (
    CAST,
    ONE_DIM,
    TABLE,
    one_of_each_row,
    reduction,
    rows_of_table,
    some_rows,
)


def factors(d: Draw, rows: Array) -> Array:
    """Bring most terms near ±1, since a long product of anything else leaves the range."""
    if d.one_in(6):
        return rows
    terms = rows.shape[1]
    near_one = np.ones(rows.shape) if rows.dtype.kind in "ub" else signs(d.rng, rows.shape)
    if is_floating(rows):
        near_one = near_one * 2 ** (d.rng.uniform(-1, 1, rows.shape) * min(8 / terms, 1))
    return np.where(d.rng.random(rows.shape) < 2 / terms, rows, near_one.astype(rows.dtype))


def hard_extremes(d: Draw, rows: Array) -> Array:
    """Sometimes repeat both extremes, or make all terms negative to catch a search from zero."""
    if rows.dtype.kind in "ub":
        return rows
    if d.one_in(5):
        rows = np.where(rows > 0, -rows, rows)
    for extreme in (np.max, np.min) if d.one_in(3) else ():
        rows = np.where(one_of_each_row(d, rows), extreme(rows, 1, keepdims=True), rows)
    return rows


def large_means(d: Draw, rows: Array) -> Array:
    """Sometimes give rows a mean that takes half the digits, so that E[x²] − E[x]² keeps none."""
    if d.one_in(3):
        mean = 2.0 ** (FORMATS[d.dtype].digits // 2) * signs(d.rng, (len(rows), 1))
        rows = rounded(mean + d.rng.standard_normal(rows.shape), d.dtype)
    return np.where(some_rows(d, rows, 0.3 * d.one_in(8)), rows[:, :1], rows)


def large_exponents(d: Draw, rows: Array) -> Array:
    """Sometimes move the rows far apart, to where exp overflows or underflows."""
    if not is_floating(rows) or not d.one_in(3):
        return rows
    level = d.choice([20, 120, 800]) * d.rng.integers(-1, 2, (len(rows), 1))
    return rounded(level + d.choice([1, 10]) * d.rng.standard_normal(rows.shape), d.dtype)


def logsumexp_features(args: Mapping[str, Any]) -> dict[str, Any]:
    x = args["input"]
    rows = Reduction.over(x, args["dim"]).rows(x.astype(np.float64))
    out = reference.logsumexp(rows, 1, keepdim=True)
    least = np.log(FORMATS.get(x.dtype.name, FLOAT32).normal)
    return reductions.features(args) | {
        "infinite_maximum": x.size > 0 and np.isinf(out).any(),
        "vanishing_term": (rows < out + least).any() or (rows == -np.inf).any(),
    }


extreme = partial(reduction, dtypes=EVERY_TYPE, terms=hard_extremes, needs_terms=True)
extreme_index = partial(extreme, dtypes=NUMBERS, dims=ONE_DIM)
indexed_extreme = partial(extreme, dims=ONE_DIM, keepdim_needs_dim=True, scalar_apart=True)
moment = partial(
    reduction, options={"correction": (1, 0, 2, 0.5)}, terms=large_means, cost=2, examples=16
)

SPECS = [
    reduction(
        reference.sum,
        "their sum",
        bound=bounds.sum,
        gradient=bounds.sum_gradient,
        dtypes=EVERY_TYPE,
        options=CAST,
        known_values=[
            rows_of_table([8, 12]),
            KnownValue("keepdim", {"input": TABLE, "dim": 0, "keepdim": True}, [[6, 6, 7, 1]]),
        ],
    ),
    reduction(
        reference.mean,
        "their mean",
        bound=bounds.mean,
        gradient=bounds.mean_gradient,
        options=CAST,
        error_inputs=reductions.INTEGER_DTYPE,
        known_values=[rows_of_table([2, 3])],
        examples=16,
    ),
    reduction(
        reference.prod,
        "their product",
        bound=bounds.prod,
        gradient=bounds.prod_gradient,
        dtypes=EVERY_TYPE,
        dims=ONE_DIM,
        options=CAST,
        terms=factors,
        keepdim_needs_dim=True,
        known_values=[rows_of_table([0, -392])],
    ),
    extreme(
        reference.amax,
        "the largest",
        bound=partial(bounds.exact, reference.amax),
        gradient=partial(bounds.selection_gradient, reference.amax),
        known_values=[rows_of_table([5, 7])],
    ),
    extreme(
        reference.amin,
        "the smallest",
        bound=partial(bounds.exact, reference.amin),
        gradient=partial(bounds.selection_gradient, reference.amin),
        known_values=[rows_of_table([-1, -4])],
    ),
    extreme_index(
        reference.argmax,
        "the first place of the largest",
        bound=partial(bounds.extreme_index, reference.argmax),
        known_values=[rows_of_table([3, 1]), KnownValue("flattened", {"input": TABLE}, [5])],
    ),
    extreme_index(
        reference.argmin,
        "the first place of the smallest",
        bound=partial(bounds.extreme_index, reference.argmin),
        known_values=[rows_of_table([1, 3])],
    ),
    indexed_extreme(
        reference.max,
        "the largest",
        bound=partial(bounds.extreme, reference.max),
        gradient=partial(bounds.extreme_gradient, reference.max),
        known_values=[rows_of_table(([5, 7], [3, 1])), KnownValue("whole", {"input": TABLE}, [7])],
    ),
    indexed_extreme(
        reference.min,
        "the smallest",
        bound=partial(bounds.extreme, reference.min),
        gradient=partial(bounds.extreme_gradient, reference.min),
        known_values=[rows_of_table(([-1, -4], [1, 3]))],
    ),
    moment(
        reference.var,
        "Σ(x − mean)² / max({terms} − {correction}, 0)",
        bound=moments.var,
        gradient=moments.var_gradient,
        known_values=[
            rows_of_table([26 / 3, 82 / 3]),
            KnownValue("far_from_zero", {"input": floats([9999, 10001]), "correction": 0}, [1]),
        ],
    ),
    moment(
        reference.std,
        "the root of Σ(x − mean)² / max({terms} − {correction}, 0)",
        bound=moments.std,
        gradient=moments.std_gradient,
        known_values=[rows_of_table([sqrt(26 / 3), sqrt(82 / 3)])],
    ),
    reduction(
        reference.logsumexp,
        "log Σexp(x)",
        bound=bounds.logsumexp,
        gradient=bounds.logsumexp_gradient,
        dtypes=EVERY_TYPE,
        dims=reductions.ANY_DIMS[1:],
        terms=large_exponents,
        cost=2,
        features=logsumexp_features,
        known_values=[
            KnownValue("beyond_exp", {"input": floats([500] * 3), "dim": 0}, [500 + log(3)])
        ],
    ),
    reduction(
        reference.median,
        "the middle one, or the lower of two",
        bound=bounds.median,
        gradient=partial(bounds.selection_gradient, reference.median),
        dtypes=NUMBERS,
        dims=ONE_DIM,
        needs_terms=True,
        keepdim_needs_dim=True,
        cost=2,
        known_values=[rows_of_table(([0, 2], [2, 0]))],
    ),
]
