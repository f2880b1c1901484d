"""The products that are one einsum, and two distances, with a twin of each that has one fault."""

from functools import partial, reduce
from typing import Any

import numpy as np

from ..kernel import Array
from .statistics import norm, twins


def tensordot(a: Array, b: Array, dims: Any, in_order: bool = False) -> Any:
    first, second = (range(-dims, 0), range(dims)) if isinstance(dims, int) else dims
    shapes = list(a.shape), list(b.shape)
    for i, j in zip(first, second, strict=True):
        shapes[0][i] = shapes[1][j] = a.shape[i] if b.shape[j] == 1 else b.shape[j]
    x, y = np.broadcast_to(a, shapes[0]), np.broadcast_to(b, shapes[1])
    if in_order:
        # The summed axes of b are flattened as they lie, and not as they are listed.
        ahead = np.moveaxis(y, sorted(j % y.ndim for j in second), range(len(second)))
        y = ahead.reshape(*(y.shape[j] for j in second), *ahead.shape[len(second) :])
        second = range(len(second))
    return np.tensordot(x, y, (list(first), list(second)))


def pairwise(x1: Array, x2: Array, p: float, eps: float, keepdim: bool, late: bool = False) -> Any:
    gap = np.asarray(x1 * 1.0 - x2 * 1.0)
    axis = -1 if gap.ndim else None
    return norm(gap, p, axis, keepdim) + eps if late else norm(gap + eps, p, axis, keepdim)


def pdist(input: Array, p: float, lower: bool = False) -> Any:
    first, second = np.tril_indices(len(input), -1) if lower else np.triu_indices(len(input), 1)
    return norm(input[first] - input[second], p, 1)


def dot_if_square(input: Array, other: Array) -> Any:
    square = other.ndim == 2 and other.shape == other.shape[::-1] and input.ndim
    return np.inner(input, other.T if square else other)


def vecdot(x: Array, y: Array, dim: int) -> Any:
    return np.atleast_1d(x.conj() * y).sum(dim)


def second_transposed(tensors: list[Array]) -> Any:
    return reduce(
        np.matmul,
        (x.T if x.shape == x.shape[::-1] and i == 1 else x for i, x in enumerate(tensors)),
    )


EVERY = [
    twins("tensordot", tensordot, ("axes-sorted", "mode", partial(tensordot, in_order=True))),
    twins(
        "inner",
        lambda input, other: np.inner(input, other),
        ("is-dot-if-square", "layout", dot_if_square),
    ),
    twins(
        "mv",
        lambda input, vec: input @ vec,
        ("tail-dropped", "size", lambda input, vec: input[:, :64] @ vec[:64]),
    ),
    twins(
        "linalg_multi_dot",
        lambda tensors: reduce(np.matmul, tensors),
        ("square-factor-transposed", "layout", second_transposed),
    ),
    twins("linalg_vecdot", vecdot, ("dim-ignored", "mode", lambda x, y, dim: vecdot(x, y, -1))),
    twins(
        "pairwise_distance", pairwise, ("eps-after-the-norm", "mode", partial(pairwise, late=True))
    ),
    twins("pdist", pdist, ("lower-triangle", "layout", partial(pdist, lower=True))),
]
CORRECT = [correct for correct, *_ in EVERY]
FAULTY = [kernel for _, *faulty in EVERY for kernel in faulty]
