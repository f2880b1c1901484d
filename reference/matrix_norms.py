"""The norms of matrices, and their condition numbers."""

from dataclasses import dataclass
from math import inf
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .arguments import Array, as_array, axes_of, dtype_of, flag
from .distances import length
from .linalg import is_singular, matrices, solution, square
from .spectra import linalg_svdvals

Order = float | str
ORDERS: tuple[Order, ...] = ("fro", "nuc", 2, -2, 1, -1, inf, -inf)
SPECTRAL = ("nuc", 2, -2)
"""The orders that need singular values."""
SUMMED_AXIS: dict[Order, int] = {1: -2, -1: -2, inf: -1, -inf: -1}
"""The orders that are the largest or the least sum of magnitudes along an axis."""
WIDER = {
    "float16": ("float16", "float32", "float64"),
    "bfloat16": ("bfloat16", "float32", "float64"),
    "float32": ("float32", "float64"),
    "complex64": ("complex64", "complex128"),
    "complex128": ("complex128",),
}
"""The types that hold every number of a type."""


def read_order(name: str, value: Any) -> Order:
    if isinstance(value, np.ndarray) or value not in ORDERS:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, ORDERS))}, not {value!r}")
    return ORDERS[ORDERS.index(value)]


def is_least(order: Order) -> bool:
    return not isinstance(order, str) and order < 0


def norm(a: Array, order: Order) -> Array:
    """Return the norm of each matrix in the last two axes."""
    if order == "fro":
        return length(length(a))
    terms = linalg_svdvals(a) if order in SPECTRAL else abs(a).sum(SUMMED_AXIS[order])
    if order == "nuc":
        return np.asarray(terms.sum(-1))
    if is_least(order) and terms.shape[-1] == 0:
        raise ValueError(f"an empty matrix of shape {a.shape[-2:]} has no norm of order {order}")
    return np.asarray(terms.min(-1) if is_least(order) else terms.max(-1, initial=0))


@dataclass(frozen=True)
class Norm:
    """Any call of `linalg_matrix_norm`, with its matrices in the last two axes."""

    a: Array
    order: Order
    axes: tuple[int, ...]
    keepdim: bool

    def as_output(self, norms: Array) -> Array:
        return np.expand_dims(norms, self.axes) if self.keepdim else norms

    def as_matrices(self, x: Array) -> Array:
        return np.moveaxis(x, self.axes, (-2, -1))

    def as_input(self, x: Array) -> Array:
        return np.moveaxis(x, (-2, -1), self.axes)


def read_matrix_norm(A: ArrayLike, ord: Order, dim: Any, keepdim: bool, dtype: Any) -> Norm:
    a = matrices("A", A)
    if len(axes := axes_of("dim", dim, a.ndim)) != 2:
        raise ValueError(f"dim must name two axes, not {dim!r}")
    if dtype is not None:
        dtype_of("dtype", dtype, WIDER.get(as_array("A", A).dtype.name, ("float64",)))
    moved = np.moveaxis(a, axes, (-2, -1))
    return Norm(moved, read_order("ord", ord), axes, flag("keepdim", keepdim))


def linalg_matrix_norm(
    A: ArrayLike,
    ord: Order = "fro",
    dim: Any = (-2, -1),
    keepdim: bool = False,
    *,
    dtype: Any = None,
) -> Array:
    """Return the norm of each matrix, whose rows and columns are the two axes in `dim`.

    "fro" is the root of the sum of squares, and "nuc" the sum of the singular values. 2, 1 and inf
    are the largest singular value, sum of a column and sum of a row. A negative order is the least.
    """
    call = read_matrix_norm(A, ord, dim, keepdim, dtype)
    return call.as_output(norm(call.a, call.order))


def read_cond(A: ArrayLike, p: Order | None) -> tuple[Array, Order]:
    order = 2 if p is None else read_order("p", p)
    return matrices("A", A) if order in (2, -2) else square("A", A), order


def linalg_cond(A: ArrayLike, p: Order | None = None) -> Array:
    """Return ‖A‖·‖A⁻¹‖ in the norm of order p, which is 2 by default.

    For 2 and −2 that is a ratio of singular values, so A may have any shape. For other orders a
    singular matrix gives infinity. An empty matrix gives 0.
    """
    a, order = read_cond(A, p)
    if a.size == 0:
        return np.zeros(a.shape[:-2])
    with np.errstate(all="ignore"):
        if order in (2, -2):
            return np.asarray(norm(a, order) / norm(a, -float(order)))
        product = norm(a, order) * norm(solution(a, np.eye(a.shape[-1])), order)
    return np.where(is_singular(a)[..., 0, 0], inf, product)
