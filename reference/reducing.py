"""Viewing any reduction as one over the rows of a matrix."""

from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .arguments import Array, axes_of, axis_of, converted, flag, is_inexact


@dataclass(frozen=True)
class Reduction:
    """A row holds the terms of one output, in row-major order."""

    shape: tuple[int, ...]
    axes: tuple[int, ...]
    """The reduced axes, in ascending order."""
    keepdim: bool

    @staticmethod
    def over(x: Array, dim: Any, keepdim: Any = False) -> "Reduction":
        """Reduce over one `dim` or several. As in torch, naming none means all of them."""
        named = () if dim is None else axes_of("dim", dim, x.ndim)
        axes = tuple(axis for axis in range(x.ndim) if axis in named or not named)
        return Reduction(x.shape, axes, flag("keepdim", keepdim))

    @staticmethod
    def along(x: Array, dim: Any, keepdim: Any = False) -> "Reduction":
        """Reduce over one `dim`, or over all axes if it is None."""
        return Reduction.over(x, None if dim is None else axis_of("dim", dim, x.ndim), keepdim)

    @property
    def kept(self) -> tuple[int, ...]:
        return tuple(axis for axis in range(len(self.shape)) if axis not in self.axes)

    @property
    def terms(self) -> int:
        return prod(self.shape[axis] for axis in self.axes)

    @property
    def out_shape(self) -> tuple[int, ...]:
        if self.keepdim:
            return tuple(1 if axis in self.axes else n for axis, n in enumerate(self.shape))
        return tuple(self.shape[axis] for axis in self.kept)

    def rows(self, x: Array) -> Array:
        return x.transpose(self.kept + self.axes).reshape(prod(self.out_shape), self.terms)

    def nonempty_rows(self, x: Array) -> Array:
        """Return the rows for an operator that picks among the terms, and so needs some."""
        if not self.terms:
            raise IndexError(f"input of shape {self.shape} has nothing to pick from along dim")
        return self.rows(x)

    def as_output(self, per_row: Array) -> Array:
        return per_row.reshape(self.out_shape)

    def as_input(self, rows: Array) -> Array:
        order = self.kept + self.axes
        moved = rows.reshape([self.shape[axis] for axis in order])
        return moved.transpose(np.argsort(order)).copy()


def operands(input: ArrayLike, dtype: Any) -> Array:
    """Convert terms to the type of their sum or product. Without `dtype`, integers are int64."""
    x = converted("input", input, dtype, complex_too=True)
    return x if is_inexact(x) or dtype is not None else x.astype(np.int64)
