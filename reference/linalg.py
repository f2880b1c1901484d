"""Solving linear systems, and the inverse.

Each matrix of a batch is a problem of its own. One that holds NaN or infinity gives NaN.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from .arguments import Array, common_shape, flag, in_double, real_or_complex


def matrices(name: str, value: ArrayLike) -> Array:
    x = in_double(real_or_complex(name, value))
    if x.ndim < 2:
        raise ValueError(f"{name} must be a matrix or a batch of them, but has shape {x.shape}")
    return x


def square(name: str, value: ArrayLike) -> Array:
    a = matrices(name, value)
    if a.shape[-2] != a.shape[-1]:
        raise ValueError(f"{name} must be square, but has shape {a.shape}")
    return a


def hermitian_transpose(a: Array) -> Array:
    return a.mT.conj() if a.dtype.kind == "c" else a.mT


def triangle(a: Array, upper: bool) -> Array:
    return np.triu(a) if upper else np.tril(a)


def from_triangle(a: Array, upper: bool = False) -> Array:
    """Return the Hermitian matrix that has one triangle of `a`, and its real diagonal."""
    half = np.triu(a, 1) if upper else np.tril(a, -1)
    return np.where(np.eye(a.shape[-1], dtype=bool), a.real, half + hermitian_transpose(half))


def is_finite(a: Array) -> Array:
    """Return a mask of the matrices that hold no NaN or infinity, shaped to broadcast with them."""
    return np.asarray(np.isfinite(a).all((-2, -1), keepdims=True))


def is_singular(a: Array) -> Array:
    """Return a mask of the matrices whose elimination meets a pivot of exactly zero."""
    sign, _ = np.linalg.slogdet(np.where(is_finite(a), a, np.eye(a.shape[-1])))
    return np.asarray(sign == 0)[..., None, None]


def solution(a: Array, b: Array) -> Array:
    """Return x with a·x = b, or NaN for a matrix that is singular or not finite."""
    solvable = is_finite(a) & ~is_singular(a)
    x = np.linalg.solve(np.where(solvable, a, np.eye(a.shape[-1])), b)
    return np.where(solvable, x, np.nan)


@dataclass(frozen=True)
class System:
    """Any call of `linalg_solve`, as a·x = b with each right-hand side in a column of b."""

    a: Array
    b: Array
    left: bool
    vector: bool
    """Whether the call's B is a vector or a batch of them. A shape that could be either is one."""

    def as_columns(self, x: Array) -> Array:
        return x[..., None] if self.vector else x if self.left else x.mT

    def as_given(self, columns: Array) -> Array:
        return columns[..., 0] if self.vector else columns if self.left else columns.mT


def read_system(A: ArrayLike, B: ArrayLike, left: bool) -> System:
    a, b, left = square("A", A), in_double(real_or_complex("B", B)), flag("left", left)
    call = System(a if left else a.mT, b, left, vector=b.ndim == 1 or b.shape == a.shape[:-1])
    shapes = f"A has shape {a.shape} and B has shape {b.shape}"
    if call.vector and not left:
        raise ValueError(f"with left=False, B must be a matrix and not a vector, but {shapes}")
    if b.ndim == 0 or (b := call.as_columns(b)).shape[-2] != a.shape[-1]:
        raise ValueError(f"each right-hand side must be as long as a side of A, but {shapes}")
    common_shape(**{"A's batch": a.shape[:-2], "B's batch": b.shape[:-2]})
    return replace(call, b=b)


def linalg_solve(A: ArrayLike, B: ArrayLike, *, left: bool = True) -> Array:
    """Return X with A·X = B, or with X·A = B unless `left`. The batches broadcast."""
    call = read_system(A, B, left)
    if is_singular(call.a).any():
        raise ValueError("A must be invertible, but is singular")
    return call.as_given(solution(call.a, call.b))


def inverse(name: str, a: Array) -> Array:
    if is_singular(a).any():
        raise ValueError(f"{name} must be invertible, but is singular")
    return solution(a, np.eye(a.shape[-1]))


def linalg_inv(A: ArrayLike) -> Array:
    """Return X with A·X = I."""
    return inverse("A", square("A", A))
