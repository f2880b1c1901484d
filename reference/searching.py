"""Searching and counting: the operators whose results are positions or counts."""

from math import prod

import numpy as np
from numpy.typing import ArrayLike

from .arguments import Array, data, flag, indices, integer, one_of, real, real_or_complex, with_rank
from .indexing import in_range


def searchsorted(
    sorted_sequence: ArrayLike,
    values: ArrayLike,
    *,
    out_int32: bool = False,
    right: bool = False,
    side: str | None = None,
    sorter: ArrayLike | None = None,
) -> Array:
    """Count the elements of its row that are below each value, and with `right` those equal to it.

    A 1-D sequence serves all values. A NaN comes after everything.
    """
    rows, x = sorted_rows(sorted_sequence, sorter), data("values", values)
    if side is not None:
        one_of("side", side, ("left", "right"))
    if flag("right", right) and side == "left":
        raise ValueError("side='left' contradicts right=True")
    if rows.ndim > 1 and (x.ndim == 0 or x.shape[:-1] != rows.shape[:-1]):
        raise ValueError(f"values {x.shape} and sorted_sequence {rows.shape} differ in their rows")
    count = prod(rows.shape[:-1])
    out = np.empty(x.shape, np.int32 if flag("out_int32", out_int32) else np.int64)
    lanes = (y.reshape(count, y.size // max(count, 1)) for y in (out, rows, x))
    for found, row, sought in zip(*lanes, strict=True):
        found[:] = row.searchsorted(sought, "right" if right or side == "right" else "left")
    return out


def bucketize(
    input: ArrayLike, boundaries: ArrayLike, *, out_int32: bool = False, right: bool = False
) -> Array:
    """Return the i with `boundaries[i - 1] < x <= boundaries[i]`. `right` swaps `<` and `<=`."""
    edges = with_rank("boundaries", data("boundaries", boundaries), 1)
    if np.isnan(edges).any() or (edges[1:] <= edges[:-1]).any():
        raise ValueError("boundaries must be strictly increasing")
    return searchsorted(edges, data("input", input), out_int32=out_int32, right=right)


def nonzero(input: ArrayLike, *, as_tuple: bool = False) -> Array | tuple[Array, ...]:
    """Return the index of each nonzero element as a row, or with `as_tuple` one array per axis."""
    x = real_or_complex("input", input)
    if flag("as_tuple", as_tuple):
        return tuple(axis.astype(np.int64) for axis in np.atleast_1d(x).nonzero())
    return np.argwhere(x).astype(np.int64)


def bincount(input: ArrayLike, weights: ArrayLike | None = None, minlength: int = 0) -> Array:
    """`out[input[i]] += weights[i]`, or 1 without weights. There are at least `minlength` bins."""
    bins = with_rank("input", indices("input", input), 1)
    if (bins < 0).any():
        raise ValueError(f"input must not be negative, but holds {bins.min()}")
    least = integer("minlength", minlength, 0)
    if weights is None:
        return np.bincount(bins, minlength=least).astype(np.int64)
    terms = real("weights", weights, 1)
    if terms.shape != bins.shape:
        raise ValueError(f"weights must have the shape {bins.shape} of input, not {terms.shape}")
    return np.bincount(bins, terms, least).astype(np.float64)


def sorted_rows(sorted_sequence: ArrayLike, sorter: ArrayLike | None) -> Array:
    rows = data("sorted_sequence", sorted_sequence)
    if rows.ndim == 0:
        raise ValueError("sorted_sequence must be at least 1-D")
    if sorter is not None:
        order = in_range("sorter", sorter, rows.shape[-1])
        if order.shape != rows.shape:
            raise ValueError(f"sorter must have the shape {rows.shape}, not {order.shape}")
        if (np.sort(order) != np.arange(rows.shape[-1])).any():
            raise ValueError("sorter must name each element of a row once")
        rows = np.take_along_axis(rows, order, -1)
    if np.isnan(rows).any() or (rows[..., 1:] < rows[..., :-1]).any():
        raise ValueError("sorted_sequence must be in increasing order, or be put so by sorter")
    return rows
