"""The distance and the cosine similarity of vectors."""

from math import prod
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .arguments import (
    Array,
    Ints,
    axis_of,
    common_shape,
    converted,
    data,
    is_complex,
    is_floating,
    not_negative,
    number,
    one_of,
    quiet,
    with_axes,
)
from .blocks import in_blocks
from .products import agree
from .reducing import Reduction

IF_NECESSARY, ALWAYS, _ = COMPUTE_MODES = (
    "use_mm_for_euclid_dist_if_necessary",
    "use_mm_for_euclid_dist",
    "donot_use_mm_for_euclid_dist",
)
FEW_POINTS = 25
HIGH_ORDER = 512


@quiet
def cdist(x1: ArrayLike, x2: ArrayLike, p: float = 2.0, compute_mode: str = IF_NECESSARY) -> Array:
    """Return the p-norm distance from each row of `x1` (..., P, M) to each of `x2` (..., R, M).

    `compute_mode` changes only how much a kernel may lose to rounding.
    """
    a, b, order = read_cdist(x1, x2, p, compute_mode)
    *batch, points, others, width = np.broadcast_shapes(a.shape, b.shape)
    each = prod(batch) * others * width
    return in_blocks(lambda rows: length(a[..., rows, :, :] - b, order), points, each, -2)


@quiet
def cosine_similarity(x1: ArrayLike, x2: ArrayLike, dim: int = 1, eps: float = 1e-8) -> Array:
    """`x1·x2 / (max(‖x1‖, eps) * max(‖x2‖, eps))` along `dim`, after broadcasting."""
    a, b, axis, least = read_cosine(x1, x2, dim, eps)
    first, second = (
        x / np.expand_dims(np.maximum(length(x, 2, axis), least), axis) for x in (a, b)
    )
    return np.asarray((first * second).sum(axis))


@quiet
def linalg_vector_norm(
    input: ArrayLike,
    ord: float = 2,
    dim: Ints | None = None,
    keepdim: bool = False,
    dtype: Any = None,
) -> Array:
    """(Σ|x|^ord)^(1/ord). Order 0 counts the terms that are not zero, and ±∞ is an extreme."""
    r, rows, order = read_norm(input, ord, dim, keepdim, dtype)
    return r.as_output(vector_length(rows, order))


def read_norm(
    input: ArrayLike, ord: float, dim: Any, keepdim: Any, dtype: Any
) -> tuple[Reduction, Array, float]:
    """Return the reduction, a row of terms for each output, and the order."""
    x, order = converted("input", input, dtype, complex_too=True), float(number("ord", ord))
    x = abs(x) if is_complex(x) else x
    if dtype is not None and not is_floating(x):
        raise TypeError(f"dtype must be a floating type, not {x.dtype}")
    if np.isnan(order):
        raise ValueError("ord must be a number, not nan")
    r = Reduction.over(x, dim, keepdim)
    rows = r.nonempty_rows(x) if order < 0 or order == np.inf else r.rows(x)
    return r, rows.astype(np.float64, copy=False), order


def vector_length(rows: Array, order: float) -> Array:
    if order == 0:
        return np.asarray((rows != 0).sum(1), np.float64)
    if order > 0:
        return length(rows, order)
    least = abs(rows).min(1)
    if order == -np.inf:
        return np.asarray(least)
    # These ratios are at most 1, so that no power overflows.
    scaled = least / length(least[:, None] / rows, -order)
    return np.asarray(np.where((least == 0) | np.isinf(least), least, scaled))


def length(x: Array, order: float = 2, axis: int = -1) -> Array:
    """Return the norm. Order 0 counts the elements that are not zero, and gives NaN for a NaN."""
    size = abs(x)
    if order == 0:
        return np.asarray(np.sign(size).sum(axis))
    top = size.max(axis, initial=0, keepdims=True)
    if order == np.inf:
        return np.asarray(top.squeeze(axis))
    # Scaling by a power of two is exact, and keeps the powers in range.
    fraction, shift = np.frexp(top)
    # A very high power of the fraction that is left would underflow, so that is taken out too.
    unit = np.where((order > HIGH_ORDER) & np.isfinite(top) & (top > 0), fraction, 1)
    total = ((np.ldexp(size, -shift) / unit) ** order).sum(axis, keepdims=True)
    return np.asarray(np.ldexp(total ** (1 / order) * unit, shift).squeeze(axis))


def by_matmul(x1: Array, x2: Array, p: float, compute_mode: str) -> bool:
    """Say whether the call asks for the formula ‖a‖² + ‖b‖² − 2a·b."""
    many = max(x1.shape[-2], x2.shape[-2]) > FEW_POINTS
    return p == 2 and (compute_mode == ALWAYS or (compute_mode == IF_NECESSARY and many))


def read_cdist(
    x1: ArrayLike, x2: ArrayLike, p: float, compute_mode: str
) -> tuple[Array, Array, float]:
    """Return the points as (..., P, 1, M) and (..., 1, R, M), and the order of the norm."""
    a, b = (
        with_axes(name, data(name, x), 2).astype(np.float64) for name, x in (("x1", x1), ("x2", x2))
    )
    agree("last", x1=a.shape[-1], x2=b.shape[-1])
    common_shape(x1=a.shape[:-2], x2=b.shape[:-2])
    one_of("compute_mode", compute_mode, COMPUTE_MODES)
    return a[..., :, None, :], b[..., None, :, :], not_negative("p", p)


def read_cosine(
    x1: ArrayLike, x2: ArrayLike, dim: int, eps: float
) -> tuple[Array, Array, int, float]:
    """Return both tensors in their common shape, which has at least one axis; the axis; and eps."""
    a, b = data("x1", x1).astype(np.float64), data("x2", x2).astype(np.float64)
    shape = common_shape(x1=a.shape, x2=b.shape) or (1,)
    axis = axis_of("dim", dim, len(shape))
    return np.broadcast_to(a, shape), np.broadcast_to(b, shape), axis, not_negative("eps", eps)
