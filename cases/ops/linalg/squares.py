"""What the operators on square matrices share: their sizes, features and invalid calls."""

from collections.abc import Callable, Mapping
from math import prod
from typing import Any

import numpy as np
from numpy.random import Generator

from ....engine.draw import Draw
from ....engine.explainer import Index
from ....engine.memory_estimates import MemoryEstimate, broadcast_size, elements
from ....engine.spec import Args, ErrorInput, Result
from ....engine.values import rounded
from ....reference import linalg as reference
from ....reference.arguments import Array, in_double
from ...common.axes import Shape
from ...common.batches import draw_batch, longer
from .shared import HARD, LIMITS, as_vector, describe_matrices, matrices, orthonormal

Reference = Callable[..., Result]
# A kind that is listed twice comes twice as often.
KINDS = ("dominant", "data", "separated", "dominant", "pivoting", "triangular", *HARD)


def square_shape(d: Draw, longest: int = LIMITS[-1]) -> Shape:
    limit = min(d.choice(LIMITS), longest)
    batch, size = draw_batch(d, d["rank"], {"n": 6}, lambda s: 4 * s["n"] ** 2, n=limit)
    return (*batch, size["n"], size["n"])


def invertible(d: Draw, shape: Shape) -> Array:
    a = matrices(d, shape, KINDS)
    return matrices(d, shape, ["dominant"]) if reference.is_singular(in_double(a)).any() else a


def rescaled(d: Draw, a: Array, size: Array, wanted: float = 1) -> Array:
    """Multiply each matrix by the power of two that brings its `size` nearest to `wanted`."""
    exponent = np.round(np.log2(wanted / np.where(size > 0, size, wanted)))
    return rounded(in_double(a) * 2.0**exponent, d.dtype)


def fill_near_orthogonal(args: Mapping[str, Any], shape: Shape, rng: Generator, _: int) -> Array:
    """Draw matrices whose determinants and powers stay in range."""
    return np.asarray(orthonormal(rng, shape) * rng.uniform(0.9, 1.1, shape[-1]))


def square_features(a: Array) -> dict[str, Any]:
    column = abs(in_double(a)[..., :1])
    return {
        "rank": a.ndim - 2,
        **describe_matrices(a),
        "batch_of_large_matrices": prod(a.shape[:-2]) > 1 and min(a.shape[-2:]) >= 150,
        "needs_pivoting": (column > 2 * column[..., :1, :]).any(),
    }


def square_errors(name: str) -> dict[str, ErrorInput]:
    return {
        "a matrix that is not square": longer(name, -1),
        "a vector in place of the matrix": as_vector(name),
    }


def singular(name: str) -> ErrorInput:
    """Clear a row and a column of the last matrix, so that every algorithm meets an exact zero."""

    def broken(args: Args) -> Args:
        a = args[name].copy()
        last = a[(-1,) * (a.ndim - 2)]
        last[-1, :] = last[:, -1] = 0
        return {name: a}

    return broken


def system_memory(a: str, b: str) -> MemoryEstimate:
    """Count the matrix `a` and the right-hand side `b` once for each system of the batch."""

    def count(args: Mapping[str, Any]) -> int:
        batch = broadcast_size(args[a].shape[:-2], args[b].shape[:-2])
        return batch * (prod(args[a].shape[-2:]) + prod(args[b].shape[-2:]))

    return elements(count)


def matrix_at(args: Mapping[str, Any], name: str, batch: Index) -> Array:
    return in_double(args[name][batch])
