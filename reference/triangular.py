"""Solving with a matrix that is triangular, or is given by its triangular factors.

Only the named triangle of a factor is read. A zero on its diagonal gives NaN.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from .arguments import Array, common_shape, flag, indices
from .elimination import row_order, unpacked
from .linalg import hermitian_transpose, matrices, solution, square, triangle


def substitution(t: Array, b: Array) -> Array:
    """Return x with t·x = b, for a triangular matrix or a permutation."""
    if np.triu(t, 1).any():
        return solution(t, b)
    # Reversed, a lower triangle is an upper one, in which elimination swaps no rows.
    return solution(t[..., ::-1, ::-1], b[..., ::-1, :])[..., ::-1, :]


@dataclass(frozen=True)
class Factored:
    """A system whose matrix is the product of `factors`, with the right-hand sides in `b`."""

    factors: tuple[Array, ...]
    b: Array
    left: bool = True

    def __post_init__(self) -> None:
        a, b = self.factors[-1].shape, self.b.shape
        if b[-2 if self.left else -1] != a[-1]:
            shapes = f"the matrix has shape {a} and the right-hand side has shape {b}"
            raise ValueError(f"each right-hand side must be as long as a side, but {shapes}")
        common_shape(**{"the matrix's batch": a[:-2], "the right-hand side's batch": b[:-2]})

    @property
    def transposed(self) -> "Factored":
        return Factored(tuple(f.mT for f in self.factors[::-1]), self.b.mT, not self.left)

    def solution(self) -> Array:
        if not self.left:
            return self.transposed.solution().mT
        x = self.b
        for factor in self.factors:
            x = substitution(factor, x)
        return x


def triangular_system(
    input: ArrayLike, B: ArrayLike, upper: bool, left: bool, unitriangular: bool
) -> Factored:
    t = triangle(square("input", input), flag("upper", upper))
    if flag("unitriangular", unitriangular):
        t = np.where(np.eye(t.shape[-1]), 1, t)
    return Factored((t,), matrices("B", B), flag("left", left))


def lower_factor(name: str, value: ArrayLike, upper: bool) -> Array:
    """Read a Cholesky factor as L, with A = L·Lᴴ."""
    factor = square(name, value)
    return np.tril(hermitian_transpose(factor) if flag("upper", upper) else factor)


def cholesky_system(input: ArrayLike, input2: ArrayLike, upper: bool) -> Factored:
    lower = lower_factor("input2", input2, upper)
    return Factored((lower, hermitian_transpose(lower)), matrices("input", input))


def lu_system(
    LU: ArrayLike, pivots: ArrayLike, B: ArrayLike, left: bool, adjoint: bool
) -> Factored:
    lu, swaps = square("LU", LU), indices("pivots", pivots)
    n = lu.shape[-1]
    if swaps.shape != lu.shape[:-1]:
        raise ValueError(f"pivots must have shape {lu.shape[:-1]}, but has shape {swaps.shape}")
    if ((swaps < 1) | (swaps > n)).any():
        raise ValueError(f"pivots must be from 1 to {n}")
    factors: tuple[Array, ...] = (np.eye(n)[row_order(swaps - 1, n)].mT, *unpacked(lu))
    if flag("adjoint", adjoint):
        factors = tuple(map(hermitian_transpose, factors[::-1]))
    return Factored(factors, matrices("B", B), flag("left", left))


def linalg_solve_triangular(
    input: ArrayLike, B: ArrayLike, *, upper: bool, left: bool = True, unitriangular: bool = False
) -> Array:
    """Return X with T·X = B, or with X·T = B unless `left`. The batches broadcast.

    T is the upper or the lower triangle of `input`, with ones on its diagonal if `unitriangular`.
    """
    return triangular_system(input, B, upper, left, unitriangular).solution()


def cholesky_solve(input: ArrayLike, input2: ArrayLike, upper: bool = False) -> Array:
    """Return X with A·X = `input`. A is L·Lᴴ for L = `input2`, or Uᴴ·U if that is `upper`."""
    return cholesky_system(input, input2, upper).solution()


def cholesky_inverse(input: ArrayLike, upper: bool = False) -> Array:
    """Return the inverse of L·Lᴴ for L = `input`, or of Uᴴ·U if that is `upper`."""
    lower = lower_factor("input", input, upper)
    if (lower.diagonal(0, -2, -1) == 0).any():
        raise ValueError("input must be invertible, but has a zero on its diagonal")
    inverse = substitution(lower, np.eye(lower.shape[-1]))
    return np.asarray(hermitian_transpose(inverse) @ inverse)


def linalg_lu_solve(
    LU: ArrayLike, pivots: ArrayLike, B: ArrayLike, *, left: bool = True, adjoint: bool = False
) -> Array:
    """Return X with A·X = B, or with X·A = B unless `left`. The batches broadcast.

    `LU` and `pivots` are what `linalg_lu_factor` gives for A. With `adjoint`, Aᴴ takes its place.
    """
    return lu_system(LU, pivots, B, left, adjoint).solution()
