"""The factorisations of Gauss and of Cholesky, and the determinant."""

from math import prod

import numpy as np
from numpy.typing import ArrayLike

from .arguments import Array, flag
from .linalg import from_triangle, hermitian_transpose, is_finite, matrices, square


def eliminate(a: Array, swaps: Array | None = None) -> tuple[Array, Array]:
    """Return L and U in one matrix, and the row that each step swaps with its own.

    Unless `swaps` gives that row, it is the one with the largest |re| + |im|, as in LAPACK.
    """
    *batch, m, n = a.shape
    lu, steps = a.reshape(prod(batch), m, n).copy(), min(m, n)
    each = np.arange(len(lu))
    rows = np.zeros((len(lu), steps), int) if swaps is None else swaps.reshape(len(lu), steps)
    for k in range(steps):
        if swaps is None:
            rows[:, k] = k + (abs(lu[:, k:, k].real) + abs(lu[:, k:, k].imag)).argmax(-1)
        lu[each, k], lu[each, rows[:, k]] = lu[each, rows[:, k]], lu[each, k]
        column = lu[:, k + 1 :, k]
        np.divide(column, lu[:, k, k, None], out=column, where=column != 0)
        lu[:, k + 1 :, k + 1 :] -= column[..., None] * lu[:, None, k, k + 1 :]
    return lu.reshape(a.shape), rows.reshape(*batch, steps)


def no_swaps(a: Array) -> Array:
    steps = min(a.shape[-2:])
    return np.broadcast_to(np.arange(steps), (*a.shape[:-2], steps))


def row_order(swaps: Array, m: int) -> Array:
    """Return the row of A that each of the m rows of L·U equals."""
    order = np.tile(np.arange(m), (*swaps.shape[:-1], 1))
    for k in range(swaps.shape[-1]):
        other = np.take_along_axis(order, swaps[..., k, None], -1)
        np.put_along_axis(order, swaps[..., k, None], order[..., k, None].copy(), -1)
        order[..., k] = other[..., 0]
    return order


def unpacked(lu: Array) -> tuple[Array, Array]:
    m, k = lu.shape[-2], min(lu.shape[-2:])
    return np.tril(lu[..., :k], -1) + np.eye(m, k), np.triu(lu[..., :k, :])


def linalg_lu_factor(A: ArrayLike, *, pivot: bool = True) -> tuple[Array, Array]:
    """Return LU and the pivots, with A = P·L·U. A may be rectangular or singular.

    LU holds U in its upper triangle, and L below it. The diagonal of L is all ones. Step k swaps
    row k with row `pivots[k]`, both counted from 1. Unless `pivot`, no rows are swapped.
    """
    a = matrices("A", A)
    lu, swaps = eliminate(a, None if flag("pivot", pivot) else no_swaps(a))
    return lu, (swaps + 1).astype(np.int32)


def determinant_factors(a: Array) -> Array:
    """Return the diagonal of U, with the sign changed wherever two rows were swapped."""
    lu, swaps = eliminate(a)
    diagonal = lu.diagonal(0, -2, -1)
    return np.where(
        is_finite(a)[..., 0], np.where(swaps == no_swaps(a), diagonal, -diagonal), np.nan
    )


def linalg_det(A: ArrayLike) -> Array:
    """Return the determinant of each matrix. That of an empty matrix is 1."""
    return np.asarray(determinant_factors(square("A", A)).prod(-1) + 0)


def linalg_slogdet(A: ArrayLike) -> tuple[Array, Array]:
    """Return det/|det| and log|det|. For a singular matrix they are 0 and −inf."""
    factors = determinant_factors(square("A", A))
    with np.errstate(divide="ignore"):
        return np.asarray(np.sign(factors).prod(-1) + 0), np.asarray(np.log(abs(factors)).sum(-1))


def linalg_cholesky(input: ArrayLike, *, upper: bool = False) -> Array:
    """Return the lower triangular L with a positive diagonal and L·Lᴴ = `input`, or Lᴴ if `upper`.

    `input` must be Hermitian and positive definite. Only the result's own triangle of it is read.
    """
    a = square("input", input)
    a = from_triangle(hermitian_transpose(a) if flag("upper", upper) else a)
    try:
        lower = np.linalg.cholesky(np.where(is_finite(a), a, np.eye(a.shape[-1])))
    except np.linalg.LinAlgError:
        raise ValueError("input must be positive definite, but is not") from None
    lower = np.tril(np.where(is_finite(a), lower, np.nan))
    return hermitian_transpose(lower) if upper else lower
