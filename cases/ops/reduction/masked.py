"""The reductions that ask which terms are NaN or zero: nansum, nanmean, all, any, count_nonzero."""

from functools import partial

import numpy as np

from ....adapters.native import EVERY_TYPE
from ....engine.draw import Draw
from ....engine.spec import KnownValue
from ....reference import reduction as reference
from ....reference.arguments import Array
from ....reference.bounds import reduction as bounds
from ...common.literals import floats
from ...common.reductions import (
    CAST,
    INTEGER_DTYPE,
    one_of_each_row,
    reduction,
    rows_of_table,
    some_rows,
    with_nans,
)


def nonzero_at(d: Draw, rows: Array, mask: Array) -> Array:
    """Make just the terms in the mask nonzero."""
    rows = np.where(rows == 0, np.ones((), rows.dtype), rows)
    if rows.dtype.kind in "iu" and d.one_in(3):
        # Only high bits are set, which a cast to a narrower type would drop.
        rows = (rows | 1) << (4 * rows.itemsize)
    return np.where(mask, rows, np.zeros((), rows.dtype))


def one_exception(usual: bool, d: Draw, rows: Array) -> Array:
    """Give all terms the `usual` truth value, apart from one term in half of the rows."""
    if d.one_in(5):
        return rows
    return nonzero_at(d, rows, usual ^ (one_of_each_row(d, rows) & some_rows(d, rows, 0.5)))


GAPS = {"input": floats([[1, np.nan, 5], [np.nan, np.nan, -2]]), "dim": 1}
logical = partial(reduction, dtypes=EVERY_TYPE, examples=8)

SPECS = [
    reduction(
        reference.nansum,
        "the sum of those that are not NaN",
        bound=partial(bounds.sum, skips_nan=True),
        gradient=partial(bounds.sum_gradient, skips_nan=True),
        dtypes=EVERY_TYPE,
        options=CAST,
        terms=with_nans,
        known_values=[KnownValue("gaps", GAPS, [6, -2])],
    ),
    reduction(
        reference.nanmean,
        "the mean of those that are not NaN",
        bound=partial(bounds.mean, skips_nan=True),
        gradient=partial(bounds.mean_gradient, skips_nan=True),
        options=CAST,
        terms=with_nans,
        error_inputs=INTEGER_DTYPE,
        known_values=[KnownValue("gaps", GAPS, [3, -2])],
        examples=24,
    ),
    logical(
        reference.all,
        "whether none is zero",
        bound=partial(bounds.exact, reference.all),
        terms=partial(one_exception, True),
        known_values=[rows_of_table([0, 1])],
    ),
    logical(
        reference.any,
        "whether any is not zero",
        bound=partial(bounds.exact, reference.any),
        terms=partial(one_exception, False),
        known_values=[rows_of_table([1, 1])],
    ),
    logical(
        reference.count_nonzero,
        "how many are not zero",
        bound=partial(bounds.exact, reference.count_nonzero),
        terms=lambda d, rows: nonzero_at(d, rows, d.rng.random(rows.shape) < d.choice([0.5, 0.95])),
        known_values=[rows_of_table([3, 4])],
    ),
]
