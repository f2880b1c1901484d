"""The mode, the median and the quantiles that leave NaN out, and the histogram."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from .arguments import Array, axis_of, data, integer, number, one_of
from .order import run_ids
from .reducing import Reduction
from .reduction import INTERPOLATIONS, levels, quantile


def frequencies(rows: Array) -> Array:
    """Count, for each term, the terms of its row that equal it. Here NaN equals NaN."""
    order, counts = rows.argsort(1), np.zeros(rows.shape, np.int64)
    ids = run_ids(np.take_along_axis(rows, order, 1))
    np.put_along_axis(counts, order, np.bincount(ids.ravel())[ids], 1)
    return counts


def picked(r: Reduction, rows: Array, ranks: Array) -> tuple[Array, Array]:
    """Return each row's term of the given rank, and its index. NaN is ranked last."""
    place = rows.argsort(1, kind="stable")[np.arange(len(rows)), ranks].astype(np.int64)
    return r.as_output(rows[np.arange(len(rows)), place]), r.as_output(place)


def mode(input: ArrayLike, dim: int = -1, keepdim: bool = False) -> tuple[Array, Array]:
    """The most frequent term, and an index of it. Any of several is right; this is the least."""
    x = data("input", input)
    r = Reduction.over(x, axis_of("dim", dim, x.ndim), keepdim)
    rows = r.nonempty_rows(x)
    return picked(r, rows, frequencies(np.sort(rows, 1)).argmax(1))


def nanmedian(
    input: ArrayLike, dim: int | None = None, keepdim: bool = False
) -> Array | tuple[Array, Array]:
    """The `median` of the terms that are not NaN, or NaN if there are none."""
    x = data("input", input)
    r = Reduction.along(x, dim, keepdim)
    rows = r.nonempty_rows(x)
    values, place = picked(r, rows, np.maximum((rows == rows).sum(1) - 1, 0) // 2)
    return values if dim is None else (values, place)


def rows_by_count(rows: Array) -> Iterator[tuple[Array, Array]]:
    """Group the rows by how many terms are not NaN. Yield the rows, and where those terms are."""
    present = rows == rows
    counts = present.sum(1)
    for count in np.unique(counts[counts > 0]):
        members = counts == count
        yield np.flatnonzero(members), np.flatnonzero(members[:, None] & present).reshape(-1, count)


def nanquantile(
    input: ArrayLike,
    q: ArrayLike,
    dim: int | None = None,
    keepdim: bool = False,
    *,
    interpolation: str = "linear",
) -> Array:
    """The `quantile` of the terms that are not NaN, or NaN if there are none."""
    x, level = data("input", input), levels(q)
    one_of("interpolation", interpolation, INTERPOLATIONS)
    r = Reduction.along(x, dim, keepdim)
    rows = r.nonempty_rows(x)
    out = np.full((*level.shape, len(rows)), np.nan)
    for members, places in rows_by_count(rows):
        out[..., members] = quantile(rows.ravel()[places], level, 1, interpolation=interpolation)
    return out.reshape(level.shape + r.out_shape)


def read_histogram(
    input: ArrayLike, bins: int, min: float, max: float
) -> tuple[Array, int, float, float]:
    """Return the elements, the number of bins, and the two ends of the range."""
    x = data("input", input).astype(np.float64).ravel()
    low, high = float(number("min", min)), float(number("max", max))
    if low == high and x.size:
        low, high = float(x.min()), float(x.max())
    if not (np.isfinite([low, high]).all() and low <= high):
        raise ValueError(f"min and max must be finite and in order, but are {low} and {high}")
    return x, integer("bins", bins, 1), low - (low == high), high + (low == high)


def bin_positions(x: Array, bins: int, low: float, high: float) -> Array:
    """Map the range to [0, bins]. Where it is too wide for float64, its halves are subtracted."""
    scale = 1 if np.isfinite((high - low) * bins) else 0.5 / bins
    if low == high:
        return np.full(x.shape, bins / 2)
    return np.asarray((x * scale - low * scale) * bins / (high * scale - low * scale))


@np.errstate(all="ignore")
def histc(input: ArrayLike, bins: int = 100, min: float = 0, max: float = 0) -> Array:
    """Count the elements in each of `bins` equal parts of the range from `min` to `max`.

    A bin holds its lower edge, and the last one `max` too. If `min` equals `max`, the range is that
    of the data, and if those are all equal it reaches 1 further on both sides.
    """
    x, count, low, high = read_histogram(input, bins, min, max)
    at = bin_positions(x[(x >= low) & (x <= high)], count, low, high)
    return np.bincount(at.astype(np.int64).clip(0, count - 1), minlength=count).astype(np.float64)
