"""The powers and the exponential of a square matrix."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from .arguments import Array, integer
from .linalg import inverse, is_finite, square

TERMS = 16
"""With a norm of at most ½, the terms of the exponential's series past these are below 10⁻¹⁹."""


def linalg_matrix_power(input: ArrayLike, n: int) -> Array:
    """Return the product of n copies of each matrix, or of −n copies of its inverse."""
    a, n = square("input", input), integer("n", n)
    return np.array(np.linalg.matrix_power(inverse("input", a) if n < 0 else a, abs(n)))


def column_norm(a: Array) -> Array:
    """Return the largest sum of a column's magnitudes, shaped to broadcast with the matrices."""
    return np.asarray(abs(a).sum(-2, keepdims=True).max(-1, keepdims=True, initial=0))


def squarings(a: Array) -> Iterator[tuple[Array, Array]]:
    """Yield h and exp(h·a), from where h·a has a norm of at most ½, doubling h until it is 1.

    Each matrix has its own h, and stays as it is once it has arrived or overflowed.
    """
    norm = column_norm(a)
    h = np.ldexp(1.0, -np.maximum(np.frexp(norm)[1] + 1, 0) * (norm > 0))
    x = identity = np.eye(a.shape[-1])
    for k in range(TERMS, 0, -1):
        x = identity + h * a @ x / k
    yield h, x
    while (going := (h < 1) & is_finite(x)).any():
        h, x = np.where(going, 2 * h, h), np.where(going, x @ x, x)
        yield h, x


def linalg_matrix_exp(input: ArrayLike) -> Array:
    """Return I + A + A²/2! + A³/3! + …, or NaN for a matrix on which that overflows."""
    for _, x in squarings(square("input", input)):
        last = x
    return np.where(is_finite(last), last, np.nan)
