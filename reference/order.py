"""Sorting along an axis, and taking a part of the sorted order.

NaN is larger than every number, and the two zeros are equal. Equal keys keep their order here,
which is one of the right answers where `stable` is off.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from .arguments import Array, axis_of, data, flag, integer


def ranking(lines: Array, descending: bool) -> Array:
    """Return the indices that sort the last axis. Equal keys keep their order."""
    if not descending:
        return np.argsort(lines, stable=True).astype(np.int64, copy=False)
    # Negating would misplace NaN and the least integer, so the line is read backwards instead.
    return np.asarray(lines.shape[-1] - 1 - ranking(lines[..., ::-1], False)[..., ::-1])


def same(a: Array, b: Array) -> Array:
    """Return where the two are equal, or both NaN."""
    return np.asarray((a == b) | ((a != a) & (b != b)))


def run_ids(lines: Array) -> Array:
    """Give each run of equal keys along the last axis an id. No two lines share an id."""
    starts = np.ones(lines.shape, bool)
    starts[..., 1:] = ~same(lines[..., :-1], lines[..., 1:])
    return starts.cumsum().reshape(lines.shape)


@dataclass(frozen=True)
class Ordering:
    """A call that sorts each line along `axis`, and keeps the ranks in `kept`."""

    input: Array
    axis: int
    descending: bool
    kept: slice
    keepdim: bool = True

    def as_lines(self, x: Array) -> Array:
        """Return the input or an output with the sorted axis last."""
        if self.input.ndim == 0 or (not self.keepdim and x.ndim < self.input.ndim):
            return x[..., None]
        return np.moveaxis(x, self.axis, -1)

    def as_input(self, lines: Array) -> Array:
        return np.moveaxis(lines, -1, self.axis) if self.input.ndim else lines[..., 0]

    def as_output(self, lines: Array) -> Array:
        return self.as_input(lines) if self.keepdim else lines[..., 0]

    @cached_property
    def lines(self) -> Array:
        return self.as_lines(self.input)

    @cached_property
    def order(self) -> Array:
        return ranking(self.lines, self.descending)

    def result(self) -> tuple[Array, Array]:
        indices = self.order[..., self.kept]
        return self.as_output(np.take_along_axis(self.lines, indices, -1)), self.as_output(indices)


def read_sort(input: ArrayLike, dim: int, descending: bool, stable: bool) -> Ordering:
    x = data("input", input)
    flag("stable", stable)
    return Ordering(x, axis_of("dim", dim, x.ndim), flag("descending", descending), slice(None))


def read_count(input: ArrayLike, k: int, dim: int | None, least: int) -> tuple[Array, int, int]:
    x = data("input", input)
    axis = axis_of("dim", -1 if dim is None else dim, x.ndim)
    # The result for a 0-d tensor is 0-d, and so cannot be empty.
    count, length = integer("k", k, least if x.ndim else 1), np.atleast_1d(x).shape[axis]
    if count > length:
        raise ValueError(f"k must be at most {length}, the length of its axis, not {count}")
    return x, axis, count


def read_topk(input: ArrayLike, k: int, dim: int | None, largest: bool, sorted: bool) -> Ordering:
    x, axis, count = read_count(input, k, dim, least=0)
    flag("sorted", sorted)
    return Ordering(x, axis, flag("largest", largest), slice(count))


def read_kthvalue(input: ArrayLike, k: int, dim: int | None, keepdim: bool) -> Ordering:
    x, axis, count = read_count(input, k, dim, least=1)
    return Ordering(x, axis, False, slice(count - 1, count), flag("keepdim", keepdim))


def sort(
    input: ArrayLike, dim: int = -1, descending: bool = False, *, stable: bool = False
) -> tuple[Array, Array]:
    """The values in order along `dim`, and the index that each had."""
    return read_sort(input, dim, descending, stable).result()


def argsort(
    input: ArrayLike, dim: int = -1, descending: bool = False, *, stable: bool = False
) -> Array:
    """The indices of `sort`."""
    return sort(input, dim, descending, stable=stable)[1]


def topk(
    input: ArrayLike, k: int, dim: int | None = -1, largest: bool = True, sorted: bool = True
) -> tuple[Array, Array]:
    """The `k` largest or smallest values and their indices. Without `sorted` any order is right."""
    return read_topk(input, k, dim, largest, sorted).result()


def kthvalue(
    input: ArrayLike, k: int, dim: int | None = -1, keepdim: bool = False
) -> tuple[Array, Array]:
    """The `k`th smallest value, counted from 1, and its index."""
    return read_kthvalue(input, k, dim, keepdim).result()
