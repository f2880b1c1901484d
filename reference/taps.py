"""Weighted taps: the one idea behind sampling, resizing, folding and scattered sums.

A tap is an input position with a weight, and each output is the sum of a few taps. That is a
sparse matrix, so its transpose gives the gradient. The same taps on absolute values give the size
of what was summed.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from math import ceil, prod
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from .arguments import Array
from .blocks import in_blocks

DENSE = 16_000
"""Up to this many entries, a dense matrix is the quicker one to build."""


@dataclass(frozen=True)
class Taps:
    """`out[i] = sum(weight[i, t] * x[index[i, t]] for t)`, along one axis of length `size`."""

    index: Array
    weight: Array
    size: int
    slack: Array | None = None
    """How far a correct kernel's weight may be from `weight`. None where weights are exact."""
    transposed: bool = False

    @property
    def T(self) -> "Taps":
        return replace(self, transposed=not self.transposed)

    def apply(self, x: Array, axis: int, weight: Array | None = None) -> Array:
        """Return the weighted sums along `axis`. A tap of zero weight does not pass on a NaN."""
        weight = self.weight if weight is None else weight
        dense = len(weight) * self.size <= DENSE and np.isfinite(x).all()
        matrix = self.dense(weight) if dense else self.sparse(weight)
        matrix = matrix.T if self.transposed else matrix
        before, (size, *after) = x.shape[:axis], x.shape[axis:]
        stack, rows = x.reshape(prod(before), size, prod(after)), matrix.shape[0]

        def product(part: slice) -> Array:
            front = stack[part].swapaxes(0, 1)
            out: Array = matrix @ front.reshape(size, prod(front.shape[1:]))
            return out.reshape(rows, *front.shape[1:]).swapaxes(0, 1)

        out = in_blocks(product, len(stack), max(size, rows) * prod(after))
        return out.reshape(*before, rows, *after)

    def copy(self, x: Array) -> Array:
        """Copy rows of `x` bit for bit, or give zero. Each output has one tap, of weight 1 or 0."""
        return np.where(self.weight > 0, x[self.index[:, 0]], 0)

    @cached_property
    def flat_index(self) -> Array:
        """`index` row by row. That takes a transposing copy, and a bound builds many matrices."""
        return self.index.ravel()

    @cached_property
    def cells(self) -> Array:
        """Each tap's flat position in the dense matrix."""
        return np.ravel(self.index + self.size * np.arange(len(self.index))[:, None])

    def dense(self, weight: Array) -> Array:
        sums = np.bincount(self.cells, weight.ravel(), len(weight) * self.size)
        return sums.astype(np.float64, copy=False).reshape(len(weight), self.size)

    def sparse(self, weight: Array) -> Any:
        starts = np.arange(len(weight) + 1) * weight.shape[1]
        # The zeros are eliminated in place, so both arrays are copies.
        parts = weight.astype(np.float64, order="C").ravel(), self.flat_index.copy(), starts
        matrix = csr_array(parts, shape=(len(weight), self.size))
        matrix.eliminate_zeros()
        return matrix

    def __mul__(self, inner: "Taps") -> "Taps":
        """Join the taps of two axes, flattened into one. Each pair multiplies its weights."""

        def pairs(a: Array, b: Array, combine: np.ufunc = np.multiply) -> Array:
            # NumPy is quick along a long last axis, so the outputs go there.
            both: Array = combine(a.T[:, None], b.T[None], order="C")
            return both.reshape(a.shape[1] * b.shape[1], len(a)).T

        slack = None
        if self.slack is not None and inner.slack is not None:
            slack = pairs(self.slack, abs(inner.weight) + inner.slack)
            slack += pairs(abs(self.weight), inner.slack)
        index = pairs(self.index * inner.size, inner.index, np.add)
        return Taps(index, pairs(self.weight, inner.weight), self.size * inner.size, slack)


def picks(index: Array, size: int) -> Taps:
    """Return taps that copy one position each. A negative index gives zero."""
    column = index.reshape(-1, 1)
    return Taps(np.maximum(column, 0), (column >= 0).astype(np.float64), size)


def clamped(index: Array, size: int) -> Array:
    """Move each index to the nearest position of an axis. It is quicker than `np.clip`."""
    return np.asarray(np.minimum(np.maximum(index, 0), size - 1))


def is_whole(x: Array) -> Array:
    """Say which finite numbers are integers. It is far quicker than `x % 1 == 0`."""
    return np.asarray(x == np.floor(x))


@dataclass(frozen=True)
class Filter:
    """A pixel's weight as a function of its distance from the sampled point."""

    weight: Callable[[Array], Array]
    support: int
    """The distance from which the weight is zero."""


def window(coordinate: Array, radius: float) -> tuple[Array, Array]:
    """Return the pixels within `radius` of each coordinate, and its offset from each of them."""
    first = np.floor(coordinate - radius).astype(np.int64) + 1
    index = (first + np.arange(ceil(2 * radius))[:, None]).T
    return index, coordinate[:, None] - index


def tent(offset: Array) -> Array:
    return np.asarray(np.maximum(1 - abs(offset), 0))


def keys(offset: Array, a: float) -> Array:
    """Keys' cubic convolution kernel, factored so that its zeros at 1 and 2 are exact."""
    d = abs(offset)
    inner = (d - 1) * ((a + 2) * d * d - d - 1)
    outer = a * (d - 1) * (d - 2) ** 2
    return np.where(d <= 1, inner, np.where(d < 2, outer, 0))


def lanczos3(offset: Array) -> Array:
    at_zero_crossing = is_whole(offset) & (offset != 0)
    outside = (abs(offset) >= 3) | at_zero_crossing
    return np.where(outside, 0, np.sinc(offset) * np.sinc(offset / 3))


LINEAR = Filter(tent, 1)
CUBIC = Filter(lambda offset: keys(offset, -0.75), 2)
PILLOW_CUBIC = Filter(lambda offset: keys(offset, -0.5), 2)
LANCZOS = Filter(lanczos3, 3)
