"""The terms of a reduction. Each function turns rows of ordinary data into more telling ones."""

import numpy as np

from ...engine.draw import Draw
from ...engine.values import rounded, signs
from ...reference.arguments import Array, is_floating
from ...reference.bounds.precision import FORMATS


def one_of_each_row(d: Draw, rows: Array) -> Array:
    """A mask. It favours both ends, which a vectorised loop treats apart."""
    count, terms = rows.shape
    margin = terms // 4
    place = d.rng.integers(-margin, terms + margin, (count, 1)).clip(0, terms - 1)
    return np.asarray(np.arange(terms) == place)


def some_rows(d: Draw, rows: Array, share: float) -> Array:
    return d.rng.random((len(rows), 1)) < share


def with_gaps(d: Draw, rows: Array) -> Array:
    """NaN here and there, and at times throughout a row."""
    if not is_floating(rows):
        return rows
    gaps = d.rng.random(rows.shape) < d.choice([0, 0.1, 0.3, 0.3, 0.7])
    gaps |= some_rows(d, rows, 0.3 * d.one_in(5))
    return np.where(gaps, np.array(np.nan, rows.dtype), rows)


def factors(d: Draw, rows: Array) -> Array:
    """Mostly of a size near one, since a long product of anything else leaves the range."""
    if d.one_in(6):
        return rows
    terms = rows.shape[1]
    near_one = np.ones(rows.shape) if rows.dtype.kind in "ub" else signs(d.rng, rows.shape)
    if is_floating(rows):
        near_one = near_one * 2 ** (d.rng.uniform(-1, 1, rows.shape) * min(8 / terms, 1))
    return np.where(d.rng.random(rows.shape) < 2 / terms, rows, near_one.astype(rows.dtype))


def rivals(d: Draw, rows: Array) -> Array:
    """At times all negative, against a wrong start, or with both extremes twice."""
    if rows.dtype.kind in "ub":
        return rows
    if d.one_in(5):
        rows = np.where(rows > 0, -rows, rows)
    for extreme in (np.max, np.min) if d.one_in(3) else ():
        rows = np.where(one_of_each_row(d, rows), extreme(rows, 1, keepdims=True), rows)
    return rows


def offset(d: Draw, rows: Array) -> Array:
    """At times with a mean that takes half the digits, which leaves E[x²] − E[x]² none."""
    if d.one_in(3):
        mean = 2.0 ** (FORMATS[d.dtype].digits // 2) * signs(d.rng, (len(rows), 1))
        rows = rounded(mean + d.rng.standard_normal(rows.shape), d.dtype)
    return np.where(some_rows(d, rows, 0.3 * d.one_in(8)), rows[:, :1], rows)


def exponents(d: Draw, rows: Array) -> Array:
    """At times with rows far apart, and beyond where exp overflows or vanishes."""
    if not is_floating(rows) or not d.one_in(3):
        return rows
    level = d.choice([20, 120, 800]) * d.rng.integers(-1, 2, (len(rows), 1))
    return rounded(level + d.choice([1, 10]) * d.rng.standard_normal(rows.shape), d.dtype)


def truths(d: Draw, rows: Array, true: Array) -> Array:
    """Zero, but for `true`. Integers may have only high bits, which a narrower type would drop."""
    rows = np.where(rows == 0, np.ones((), rows.dtype), rows)
    if rows.dtype.kind in "iu" and d.one_in(3):
        rows = (rows | 1) << (4 * rows.itemsize)
    return np.where(true, rows, np.zeros((), rows.dtype))


def nearly_true(d: Draw, rows: Array) -> Array:
    """A single term decides half of the rows."""
    if d.one_in(5):
        return rows
    return truths(d, rows, ~(one_of_each_row(d, rows) & some_rows(d, rows, 0.5)))


def nearly_false(d: Draw, rows: Array) -> Array:
    if d.one_in(5):
        return rows
    return truths(d, rows, one_of_each_row(d, rows) & some_rows(d, rows, 0.5))


def half_true(d: Draw, rows: Array) -> Array:
    return truths(d, rows, d.rng.random(rows.shape) < d.choice([0.5, 0.95]))
