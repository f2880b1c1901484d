"""Kernels that fill a new tensor, one block, row or element after another."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..kernel import Array
from ..moving import Plain, mover
from .shape import diag_embed, diagonal


def diag(input: Array, **args: int) -> Array:
    return (diag_embed if input.ndim == 1 else diagonal)(input, args["diagonal"], 0, 1)


def diagflat(input: Array, offset: int) -> Array:
    return diag_embed(input.ravel(), offset, 0, 1)


def block_diag(tensors: list[Array]) -> Array:
    out = np.zeros((0, 0), tensors[0].dtype)
    for block in map(np.atleast_2d, tensors):
        rows, columns = out.shape
        out = np.pad(out, [(0, n) for n in block.shape])
        out[rows:, columns:] = block
    return out


def meshgrid(tensors: list[Array], indexing: str | None) -> tuple[Array, ...]:
    at = np.indices([x.size for x in tensors])
    grids = (x.ravel()[i] for x, i in zip(tensors, at, strict=True))
    return tuple(x.swapaxes(0, 1) if indexing == "xy" and x.ndim > 1 else x for x in grids)


def logspace(start: float, end: float, steps: int, base: float, dtype: Any) -> Array:
    x = start + np.arange(steps) * ((end - start) / max(steps - 1, 1))
    return np.power(float(base), x).astype(dtype or "float32")


def by_a_ratio(start: float, end: float, steps: int, base: float, dtype: Any) -> Array:
    """Each element is the one before times a rounded ratio, so the error grows with the length."""
    out = logspace(start, end, steps, base, dtype)
    if out.dtype == np.float32:
        out[1:] = base ** ((end - start) / max(steps - 1, 1))
        return out.cumprod()
    return out


def triangle(columns: Callable[[int, int], range]) -> Callable[..., Array]:
    """`columns` gets the column of a row's diagonal element, and the number of columns."""

    def body(row: int, col: int, offset: int, dtype: Any) -> Array:
        pairs = [(i, j) for i in range(row) for j in columns(i + offset, col)]
        return np.array(pairs, dtype or "int64").reshape(-1, 2).T

    return body


DIAG, FLAT = mover("diag", diag), mover("diagflat", diagflat)
BLOCKS, GRID = Plain("block_diag", block_diag), Plain("meshgrid", meshgrid)
POWERS = Plain("logspace", logspace)
LOWER = Plain("tril_indices", triangle(lambda at, n: range(min(at + 1, n))))
UPPER = Plain("triu_indices", triangle(lambda at, n: range(max(at, 0), n)))

CORRECT = [plain.kernel for plain in (DIAG, FLAT, BLOCKS, GRID, POWERS, LOWER, UPPER)]
FAULTY = [
    DIAG.misreading("offset-by-its-size", "mode", diagonal=abs),
    FLAT.misreading("read-in-memory-order", "layout", input=lambda x: x.ravel("K")),
    BLOCKS.misreading(
        "vector-as-a-column",
        "mode",
        tensors=lambda xs: [x[:, None] if x.ndim == 1 else x for x in xs],
    ),
    GRID.misreading("xy-by-default", "mode", indexing=lambda given: given or "xy"),
    POWERS.running("running-product", "size", by_a_ratio),
    LOWER.running("rows-not-cut-off", "mode", triangle(lambda at, n: range(min(at + 1, n + 1)))),
    UPPER.misreading("negative-offset-ignored", "mode", offset=lambda offset: max(offset, 0)),
]
