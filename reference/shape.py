"""Joining, turning and repeating tensors, and cutting out their triangles and diagonals."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .arguments import (
    Array,
    Ints,
    axes_of,
    axis_of,
    indices,
    integer,
    real_or_complex,
    with_axes,
    with_rank,
)


def cat(tensors: Sequence[ArrayLike], dim: int = 0) -> Array:
    """Join along an existing axis. A tensor of shape (0,) is skipped, even among other ranks."""
    given = [with_axes("tensors", x, 1) for x in tensor_list(tensors)]
    parts = [x for x in given if x.shape != (0,)] or given
    axis = axis_of("dim", dim, parts[0].ndim)
    if len({(x.ndim, x.shape[:axis], x.shape[axis + 1 :]) for x in parts}) > 1:
        raise ValueError(f"tensors must have one shape apart from dim {dim}, not {shapes(parts)}")
    return np.concatenate(parts, axis)


def stack(tensors: Sequence[ArrayLike], dim: int = 0) -> Array:
    """Join along a new axis."""
    parts = tensor_list(tensors)
    if len({x.shape for x in parts}) > 1:
        raise ValueError(f"tensors must have one shape, not {shapes(parts)}")
    return np.stack(parts, axis_of("dim", dim, parts[0].ndim + 1))


def flip(input: ArrayLike, dims: Ints) -> Array:
    """Reverse each of `dims`."""
    x = real_or_complex("input", input)
    axes = axes_of("dims", dims, x.ndim)
    return np.array(np.flip(x, axes) if x.ndim else x)


def roll(input: ArrayLike, shifts: Ints, dims: Ints | None = None) -> Array:
    """`out[(i + shift) % n] = input[i]` along each of `dims`, or else in the flattened input."""
    x, steps = real_or_complex("input", input), integer_list("shifts", shifts)
    named = [] if dims is None else integer_list("dims", dims)
    if len(steps) != max(len(named), 1):
        raise ValueError(f"shifts must have one value for each of dims {dims}, not {shifts}")
    out = with_axes("input", x, 1) if named else x.ravel()
    for step, dim in zip(steps, named or [0], strict=True):
        out = np.roll(out, step, axis_of("dims", dim, out.ndim))
    return out.reshape(x.shape)


def tile(input: ArrayLike, dims: Ints) -> Array:
    """Repeat the input `dims[i]` times along axis i. Missing leading axes or counts are 1."""
    return np.array(np.tile(real_or_complex("input", input), integer_list("dims", dims, least=0)))


def repeat_interleave(
    input: ArrayLike, repeats: ArrayLike, dim: int | None = None, *, output_size: int | None = None
) -> Array:
    """Repeat each slice along `dim`, or without `dim` each element, `repeats` times in a row."""
    x = real_or_complex("input", input)
    x = x.ravel() if dim is None else with_axes("input", x, 1)
    axis = 0 if dim is None else axis_of("dim", dim, x.ndim)
    counts = with_rank("repeats", indices("repeats", repeats), 0, 1)
    if counts.size not in (1, x.shape[axis]):
        raise ValueError(f"repeats must have 1 or {x.shape[axis]} values, but has {counts.size}")
    if (counts < 0).any():
        raise ValueError(f"repeats must not be negative, but holds {counts.min()}")
    out = np.repeat(x, counts, axis)
    if output_size is not None and integer("output_size", output_size) != out.shape[axis]:
        raise ValueError(f"output_size must be {out.shape[axis]}, not {output_size}")
    return out


def tril(input: ArrayLike, diagonal: int = 0) -> Array:
    """Keep `input[..., i, j]` where `j - i <= diagonal`. The rest is zero."""
    x = with_axes("input", input, 2)
    return np.where(offsets(x) <= integer("diagonal", diagonal), x, x.dtype.type(0))


def triu(input: ArrayLike, diagonal: int = 0) -> Array:
    """Keep `input[..., i, j]` where `j - i >= diagonal`. The rest is zero."""
    x = with_axes("input", input, 2)
    return np.where(offsets(x) >= integer("diagonal", diagonal), x, x.dtype.type(0))


def diagonal(input: ArrayLike, offset: int = 0, dim1: int = 0, dim2: int = 1) -> Array:
    """Put the elements at i along `dim1` and i + `offset` along `dim2` on a new last axis."""
    x = with_axes("input", input, 2)
    matrices = np.moveaxis(x, plane(dim1, dim2, x.ndim), (-2, -1))
    return np.asarray(matrices[..., offsets(matrices) == integer("offset", offset)])


def diag_embed(input: ArrayLike, offset: int = 0, dim1: int = -2, dim2: int = -1) -> Array:
    """Put the last axis on a diagonal of the smallest square matrix of zeros that holds it."""
    x, offset = with_axes("input", input, 1), integer("offset", offset)
    axes, side = plane(dim1, dim2, x.ndim + 1), x.shape[-1] + abs(offset)
    matrices = np.zeros((*x.shape[:-1], side, side), x.dtype)
    matrices[..., offsets(matrices) == offset] = x
    return np.moveaxis(matrices, (-2, -1), axes)


def rot90(input: ArrayLike, k: int = 1, dims: Ints = (0, 1)) -> Array:
    """Rotate by `k` quarter turns, from the first of `dims` towards the second."""
    x = with_axes("input", input, 2)
    axes = axes_of("dims", dims, x.ndim)
    if len(axes) != 2:
        raise ValueError(f"dims must have 2 values, but has {len(axes)}")
    return np.array(np.rot90(x, integer("k", k), (axes[0], axes[1])))


def offsets(matrices: Array) -> Array:
    """Return the diagonal of each element of a matrix: its column minus its row."""
    rows, columns = matrices.shape[-2:]
    return np.arange(columns) - np.arange(rows)[:, None]


def plane(dim1: int, dim2: int, rank: int) -> tuple[int, int]:
    axes = axis_of("dim1", dim1, rank), axis_of("dim2", dim2, rank)
    if axes[0] == axes[1]:
        raise ValueError(f"dim1 and dim2 must be different axes, not {dim1} and {dim2}")
    return axes


def tensor_list(tensors: Any) -> list[Array]:
    if not isinstance(tensors, list | tuple):
        raise TypeError(f"tensors must be a list or a tuple, not {type(tensors).__name__}")
    if not tensors:
        raise ValueError("tensors must not be empty")
    return [real_or_complex("tensors", x) for x in tensors]


def shapes(parts: Sequence[Array]) -> str:
    return " and ".join(map(str, dict.fromkeys(x.shape for x in parts)))


def integer_list(name: str, value: Any, least: int | None = None) -> list[int]:
    given = value.tolist() if isinstance(value, np.ndarray) else value
    return [
        integer(name, n, least) for n in (given if isinstance(given, list | tuple) else [given])
    ]
