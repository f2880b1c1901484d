"""The distinct elements of a tensor, or its distinct slices. No NaN is equal to another."""

from dataclasses import dataclass
from math import prod

import numpy as np
from numpy.typing import ArrayLike

from .arguments import Array, axis_of, data, flag


def unique(
    input: ArrayLike,
    sorted: bool = True,
    return_inverse: bool = False,
    return_counts: bool = False,
    dim: int | None = None,
) -> Array | tuple[Array, ...]:
    """The distinct elements in ascending order, with NaN last. With `dim`, the distinct slices.

    Slices are ordered by the first element in which they differ. The inverse says where each
    element or slice of `input` went, and the counts say how many went to each place.
    """
    flag("sorted", sorted)
    return grouped(input, dim, sort=True).results(return_inverse, return_counts)


def unique_consecutive(
    input: ArrayLike,
    return_inverse: bool = False,
    return_counts: bool = False,
    dim: int | None = None,
) -> Array | tuple[Array, ...]:
    """The first of each run of equal elements or, with `dim`, of equal slices."""
    return grouped(input, dim, sort=False).results(return_inverse, return_counts)


@dataclass(frozen=True)
class Grouping:
    """Item `k` of the input belongs to group `group[k]`, whose value is `distinct[group[k]]`."""

    input: Array
    axis: int | None
    distinct: Array
    """A row for each group."""
    group: Array

    def as_output(self, rows: Array) -> Array:
        if self.axis is None:
            return rows[:, 0]
        others = np.delete(self.input.shape, self.axis)
        return np.moveaxis(rows.reshape(len(rows), *others), 0, self.axis)

    def results(self, return_inverse: bool, return_counts: bool) -> Array | tuple[Array, ...]:
        inverse = self.group.reshape(self.input.shape) if self.axis is None else self.group
        more = [inverse] * flag("return_inverse", return_inverse)
        more += [np.bincount(self.group)] * flag("return_counts", return_counts)
        out = self.as_output(self.distinct)
        return (out, *more) if more else out


def as_rows(x: Array, axis: int | None) -> Array:
    """Return a matrix with a row for each element or, given an axis, for each slice."""
    if axis is None:
        return x.reshape(-1, 1)
    slices = np.moveaxis(x, axis, 0)
    return slices.reshape(len(slices), prod(slices.shape[1:]))


def ascending(rows: Array) -> Array:
    """Return the stable order of the rows, by the first column in which they differ."""
    return np.lexsort(rows.T[::-1]) if rows.size and len(rows) > 1 else np.arange(len(rows))


def distinct_values(x: Array) -> Array:
    """Return what `np.unique` does for data without NaN. Sorting is quicker than its hashing."""
    ordered = np.sort(x, axis=None)
    return np.append(ordered[:1], ordered[1:][ordered[1:] != ordered[:-1]])


def grouped(input: ArrayLike, dim: int | None, sort: bool) -> Grouping:
    """Group the items that are equal and stand side by side, if asked after sorting them."""
    x = data("input", input)
    axis = None if dim is None else axis_of("dim", dim, x.ndim)
    if axis is not None and (x.ndim == 0 or 0 in np.delete(x.shape, axis)):
        raise ValueError(f"input of shape {x.shape} has no elements in its slices along dim {dim}")
    rows = as_rows(x, axis)
    order = ascending(rows) if sort else np.arange(len(rows))
    rows, starts, group = rows[order], np.ones(len(rows), bool), np.zeros(len(rows), np.int64)
    starts[1:] = (rows[1:] != rows[:-1]).any(1)
    group[order] = starts.cumsum() - 1
    return Grouping(x, axis, rows[starts], group)
