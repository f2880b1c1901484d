"""Kernels that rearrange a tensor by computing each element's address."""

from typing import Any

import numpy as np

from ..kernel import Array
from ..moving import Plain, adjoint, assigned, mover
from ..slips import as_contiguous


def cat(tensors: list[Array], dim: int) -> Array:
    parts = [np.moveaxis(x, dim, 0) for x in tensors if x.shape != (0,)] or tensors
    out, end = np.empty((sum(map(len, parts)), *parts[0].shape[1:]), parts[0].dtype), 0
    for part in parts:
        out[end : end + len(part)] = part
        end += len(part)
    return np.moveaxis(out, 0, dim)


def stack(tensors: list[Array], dim: int) -> Array:
    return cat([np.expand_dims(x, dim) for x in tensors], dim)


def unstack(upstream: Array, tensors: list[Array], dim: int) -> dict[str, Any]:
    return {"tensors": [np.asarray(upstream.take(i, dim)) for i in range(len(tensors))]}


def flip(input: Array, dims: list[int]) -> Array:
    for dim in dims if input.ndim else ():
        input = input.take(np.arange(input.shape[dim] - 1, -1, -1), dim)
    return input


def roll(input: Array, shifts: Any, dims: Any) -> Array:
    out = input.ravel() if dims is None else input
    for shift, dim in zip(np.ravel(shifts), np.ravel(dims or 0), strict=True):
        out = out.take((np.arange(out.shape[dim]) - shift) % max(out.shape[dim], 1), dim)
    return out.reshape(input.shape)


def tile(input: Array, dims: list[int]) -> Array:
    out = input.reshape((1,) * (len(dims) - input.ndim) + input.shape)
    for axis, copies in enumerate(dims, -len(dims)):
        out = out.take(np.arange(copies * out.shape[axis]) % max(out.shape[axis], 1), axis)
    return out


def repeat_interleave(input: Array, repeats: Any, dim: int | None, output_size: Any) -> Array:
    x, axis = (input.ravel(), 0) if dim is None else (input, dim)
    ends = np.broadcast_to(repeats, x.shape[axis]).cumsum()
    return x.take(ends.searchsorted(np.arange(ends.max(initial=0)), "right"), axis)


def tril(input: Array, diagonal: int) -> Array:
    out = input.copy()
    for row in range(input.shape[-2]):
        out[..., row, max(row + diagonal + 1, 0) :] = 0
    return out


def triu(input: Array, diagonal: int) -> Array:
    return tril(input.swapaxes(-1, -2), -diagonal).swapaxes(-1, -2)


def cells(rows: int, columns: int, offset: int) -> tuple[Array, Array]:
    row = np.arange(max(-offset, 0), min(rows, columns - offset))
    return row, row + offset


def diagonal(input: Array, offset: int, dim1: int, dim2: int) -> Array:
    row, column = cells(input.shape[dim1], input.shape[dim2], offset)
    return np.moveaxis(input, (dim1, dim2), (-2, -1))[..., row, column]


def diag_embed(input: Array, offset: int, dim1: int, dim2: int) -> Array:
    side = input.shape[-1] + abs(offset)
    out = np.zeros((*input.shape[:-1], side, side), input.dtype)
    out[..., *cells(side, side, offset)] = input
    return np.moveaxis(out, (-2, -1), (dim1, dim2))


def rot90(input: Array, k: int, dims: list[int]) -> Array:
    for _ in range(k % 4):
        input = flip(input, [dims[1]]).swapaxes(dims[0], dims[1])
    return input


def tril_by_product(input: Array, diagonal: int) -> Array:
    return input * tril(np.ones_like(input), diagonal)


def ascending(body: Any) -> Any:
    """The two axes of the plane are sorted first."""

    def sorting(input: Array, offset: int, dim1: int, dim2: int) -> Any:
        rank = input.ndim + (body is diag_embed)
        return body(input, offset, *sorted((dim1 % rank, dim2 % rank)))

    return sorting


CAT, STACK = Plain("cat", cat), Plain("stack", stack, unstack)
FLIP, ROLL, TILE = mover("flip", flip), mover("roll", roll), mover("tile", tile)
REPEAT, ROT90 = mover("repeat_interleave", repeat_interleave), mover("rot90", rot90)
TRIL, TRIU = mover("tril", tril), mover("triu", triu)
DIAGONAL, EMBED = mover("diagonal", diagonal), mover("diag_embed", diag_embed)

CORRECT = [
    plain.kernel
    for plain in (CAT, STACK, FLIP, ROLL, TILE, REPEAT, TRIL, TRIU, DIAGONAL, EMBED, ROT90)
]
FAULTY = [
    CAT.misreading("views-read-as-dense", "layout", tensors=lambda xs: [*map(as_contiguous, xs)]),
    STACK.misreading(
        "second-batch-repeats-the-first",
        "size",
        tensors=lambda xs: [xs[i % 16] for i in range(len(xs))],
    ),
    FLIP.running("axis-twice-accepted", "invalid", flip),
    FLIP.misreading("negative-zero-lost", "special", input=lambda x: x + np.zeros_like(x)),
    ROLL.misreading("shifts-in-32-bits", "mode", shifts=lambda s: np.array(s).astype(np.int32)),
    ROLL.with_backward("backward-rolls-on", lambda upstream, input, **args: roll(upstream, **args)),
    TILE.with_backward("last-copy-only", adjoint(tile, "input", gather=assigned)),
    REPEAT.misreading("count-of-0-is-1", "mode", repeats=lambda counts: np.maximum(counts, 1)),
    TRIL.running("multiplies-by-a-mask", "special", tril_by_product),
    TRIU.misreading("offset-in-32-bits", "mode", diagonal=lambda k: int(np.int64(k).astype("i4"))),
    DIAGONAL.running("axes-sorted", "mode", ascending(diagonal)),
    EMBED.running("axes-sorted", "mode", ascending(diag_embed)),
    ROT90.misreading("negative-k-by-its-size", "mode", k=abs),
]
