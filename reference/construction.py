"""Diagonal and block matrices, grids, powers in a row, and the places in a triangle."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import shape
from .arguments import Array, dtype_of, integer, number, one_of, real_or_complex, with_rank
from .creation import Number, ends, evenly_spaced, made_dtype, range_dtype

INDEX_TYPES = ("int64", "int32")


def diag(input: ArrayLike, diagonal: int = 0) -> Array:
    """Put a vector on a diagonal of a square matrix of zeros, or read a matrix's diagonal."""
    x = with_rank("input", real_or_complex("input", input), 1, 2)
    offset = integer("diagonal", diagonal)
    return shape.diag_embed(x, offset) if x.ndim == 1 else shape.diagonal(x, offset)


def diagflat(input: ArrayLike, offset: int = 0) -> Array:
    """Put all the elements on a diagonal of a square matrix of zeros."""
    return shape.diag_embed(real_or_complex("input", input).ravel(), offset)


def block_diag(tensors: Sequence[ArrayLike]) -> Array:
    """Start each matrix where the one before ends, in rows and in columns. A vector is a row."""
    blocks = [np.atleast_2d(with_rank("tensors", x, 0, 1, 2)) for x in shape.tensor_list(tensors)]
    corners = np.cumsum([(0, 0), *(x.shape for x in blocks)], 0)
    out = np.zeros(corners[-1], np.result_type(*blocks))
    for x, (top, left), (bottom, right) in zip(blocks, corners, corners[1:], strict=False):
        out[top:bottom, left:right] = x
    return out


def meshgrid(tensors: Sequence[ArrayLike], *, indexing: str | None = None) -> tuple[Array, ...]:
    """`out[k][i₀, i₁, …] = tensors[k][iₖ]`. With "xy", the first two axes are exchanged."""
    lines = [with_rank("tensors", x, 0, 1).ravel() for x in shape.tensor_list(tensors)]
    one_of("indexing", "ij" if indexing is None else indexing, ("ij", "xy"))
    return tuple(np.meshgrid(*lines, indexing="xy" if indexing == "xy" else "ij"))


def logspace(
    start: Number, end: Number, steps: int, base: Number = 10.0, dtype: Any = None
) -> Array:
    """`base ** linspace(start, end, steps)`. An integer type drops the fractions of the powers."""
    target = range_dtype(made_dtype(dtype, 0.0))
    with np.errstate(all="ignore"):
        values = float(number("base", base)) ** exponents(start, end, steps, target)
        return np.asarray(values if "float" in target else values.astype(target))


def tril_indices(row: int, col: int, offset: int = 0, *, dtype: Any = None) -> Array:
    """The rows and the columns of the elements that `tril` keeps, row by row."""
    return places(diagonals(row, col) <= integer("offset", offset), dtype)


def triu_indices(row: int, col: int, offset: int = 0, *, dtype: Any = None) -> Array:
    """The rows and the columns of the elements that `triu` keeps, row by row."""
    return places(diagonals(row, col) >= integer("offset", offset), dtype)


def exponents(start: Number, end: Number, steps: int, dtype: str) -> Array:
    first, last = map(float, ends(dtype, start=start, end=end))
    return evenly_spaced(first, last, integer("steps", steps, least=0))


def diagonals(row: int, col: int) -> Array:
    size = integer("row", row, least=0), integer("col", col, least=0)
    return shape.offsets(np.broadcast_to(0, size))


def index_type(dtype: Any) -> str:
    return "int64" if dtype is None else dtype_of("dtype", dtype, INDEX_TYPES).name


def places(kept: Array, dtype: Any) -> Array:
    return np.array(np.nonzero(kept), index_type(dtype))
