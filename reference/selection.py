"""Reading and writing the slices, or the elements, that an index names."""

import numpy as np
from numpy.typing import ArrayLike

from .arguments import (
    Array,
    axis_of,
    common_shape,
    flag,
    integer,
    is_floating,
    number,
    real_or_complex,
    with_rank,
)
from .complex_functions import each_part
from .indexing import Writes, cast_like, in_range, scalar_as

RENORM_EPS = 1e-7
"""What torch and Paddle both add to a norm before they divide by it."""


def index_select(input: ArrayLike, dim: int, index: ArrayLike) -> Array:
    """For `dim=0`, `out[i] = input[index[i]]`."""
    x = real_or_complex("input", input)
    axis, picked = read_slices(x, dim, index)
    if x.ndim == 0 and picked.size != 1:
        raise ValueError(f"index must have 1 value for a 0-d input, but has {picked.size}")
    return x.take(picked, axis) if x.ndim else x.copy()


def index_add(
    input: ArrayLike, dim: int, index: ArrayLike, source: ArrayLike, *, alpha: float = 1
) -> Array:
    """For `dim=0`, `out[index[i]] += alpha * source[i]`. Integers wrap."""
    x = real_or_complex("input", input)
    axis, picked = read_slices(x, dim, index)
    values = cast_like("source", source, x)
    check_source(x, axis, picked, values)
    with np.errstate(all="ignore"):
        factor = scalar_as("alpha", number("alpha", alpha), x.real.dtype)
        terms = each_part(lambda part: factor * part, values.ravel())
        return Writes(x, terms, targets(x, dim, index).ravel(), np.arange(terms.size)).added()


def index_fill(input: ArrayLike, dim: int, index: ArrayLike, value: ArrayLike) -> Array:
    """For `dim=0`, `out[index[i]] = value`. A negative index counts from the end."""
    x = real_or_complex("input", input)
    axis, picked = read_slices(x, dim, index, from_end=True)
    out = np.atleast_1d(x).copy()
    out.swapaxes(0, axis)[picked] = scalar_as("value", value, x.dtype)
    return out.reshape(x.shape)


def take(input: ArrayLike, index: ArrayLike) -> Array:
    """`out[i] = input.ravel()[index[i]]`. A negative index counts from the end."""
    x = real_or_complex("input", input)
    return np.asarray(x.ravel()[in_range("index", index, x.size, from_end=True)])


def take_along_dim(input: ArrayLike, indices: ArrayLike, dim: int | None = None) -> Array:
    """Like gather, but the other axes broadcast, and an index may count from the end.

    Without `dim`, both tensors are flattened.
    """
    x = real_or_complex("input", input)
    if dim is None:
        return np.asarray(x.ravel()[in_range("indices", indices, x.size, from_end=True).ravel()])
    if x.ndim == 0 or np.ndim(indices) != x.ndim:
        raise ValueError(f"indices {np.shape(indices)} and input {x.shape} need the same axes")
    axis = axis_of("dim", dim, x.ndim)
    picked = in_range("indices", indices, x.shape[axis], from_end=True)
    others = ((*y.shape[:axis], 1, *y.shape[axis + 1 :]) for y in (x, picked))
    common_shape(**dict(zip(("input", "indices"), others, strict=True)))
    return np.take_along_axis(x, picked, axis)


def embedding(
    input: ArrayLike,
    weight: ArrayLike,
    padding_idx: int | None = None,
    max_norm: float | None = None,
    norm_type: float = 2.0,
    scale_grad_by_freq: bool = False,
    sparse: bool = False,
) -> Array:
    """`out[i] = weight[input[i]]`, each row scaled down to `max_norm` if its norm is larger.

    The other options affect only the gradient. torch also stores the scaled rows in `weight`.
    """
    table = with_rank("weight", real_or_complex("weight", weight), 2)
    rows = np.asarray(table[in_range("input", input, len(table))])
    if padding_idx is not None:
        in_range("padding_idx", integer("padding_idx", padding_idx), len(table), from_end=True)
    flag("scale_grad_by_freq", scale_grad_by_freq)
    flag("sparse", sparse)
    if max_norm is None:
        return rows.copy()
    if not is_floating(table):
        raise TypeError(f"max_norm needs a floating weight, not {table.dtype}")
    if not number("max_norm", max_norm) >= 0 or not number("norm_type", norm_type) > 0:
        raise ValueError(f"max_norm ({max_norm}) must be ≥ 0, and norm_type ({norm_type}) > 0")
    with np.errstate(all="ignore"):
        return np.asarray(rows * renorm_factor(row_norms(rows, norm_type), max_norm))


def row_norms(rows: Array, order: float) -> Array:
    """Return each row's norm. Dividing by its largest element first keeps the powers finite."""
    largest = abs(rows).max(-1, keepdims=True, initial=0)
    if order == np.inf:
        return np.asarray(largest)
    scale = np.where((largest > 0) & (largest < np.inf), largest, 1)
    return np.asarray(scale * (abs(rows / scale) ** order).sum(-1, keepdims=True) ** (1 / order))


def renorm_factor(norm: Array, max_norm: float, eps: float = RENORM_EPS) -> Array:
    return np.where(norm > max_norm, max_norm / (norm + eps), 1)


def read_slices(x: Array, dim: int, index: ArrayLike, from_end: bool = False) -> tuple[int, Array]:
    """Return the axis, and the index as a vector. A 0-d tensor counts as 1-D."""
    axis = axis_of("dim", dim, x.ndim)
    picked = in_range("index", index, np.atleast_1d(x).shape[axis], from_end)
    return axis, with_rank("index", picked, 0, 1).reshape(-1)


def check_source(x: Array, axis: int, picked: Array, source: Array) -> None:
    """Require that `source` has one slice of `x` for each index."""
    wanted = tuple(picked.size if a == axis else n for a, n in enumerate(x.shape))
    if source.shape != wanted or (x.ndim == 0 and picked.size != 1):
        raise ValueError(f"source must have shape {wanted} for this index, not {source.shape}")


def targets(input: Array, dim: int, index: ArrayLike) -> Array:
    """Return the flat position in `input` of each element of the slices that `index` names."""
    return index_select(np.arange(input.size).reshape(input.shape), dim, index)
