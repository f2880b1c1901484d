"""Singular values and eigenvalues.

Each matrix of a batch is a problem of its own. One that holds NaN or infinity gives NaN.
"""

import numpy as np
from numpy.typing import ArrayLike

from .arguments import Array, flag, one_of
from .linalg import from_triangle, is_finite, matrices, square


def set_aside(a: Array) -> tuple[Array, Array]:
    """Return zeros in place of each matrix that is not finite, and a factor that is NaN there."""
    finite = is_finite(a)
    return np.where(finite, a, 0), np.where(finite, 1, np.nan)


def read_hermitian(A: ArrayLike, UPLO: str = "L") -> Array:
    """Return the Hermitian matrix that has A's lower or upper triangle, and its real diagonal."""
    a = square("A", A)
    one_of("UPLO", UPLO, ("L", "U", "l", "u"))
    return from_triangle(a, UPLO.upper() == "U")


def linalg_svd(A: ArrayLike, full_matrices: bool = True) -> tuple[Array, Array, Array]:
    """Return U, S and Vh with A = U·diag(S)·Vh, S in descending order, and U and Vh orthonormal.

    For an m by n matrix, S has k = min(m, n) values. U and Vh are square if `full_matrices`, and
    otherwise have k columns and k rows. The signs of the vectors are one choice among many.
    """
    a, blank = set_aside(matrices("A", A))
    u, s, vh = np.linalg.svd(a, flag("full_matrices", full_matrices))
    return u * blank, s * blank[..., 0], vh * blank


def linalg_svdvals(A: ArrayLike) -> Array:
    """Return the singular values in descending order."""
    a, blank = set_aside(matrices("A", A))
    return np.asarray(np.linalg.svdvals(a) * blank[..., 0])


def linalg_eigh(A: ArrayLike, UPLO: str = "L") -> tuple[Array, Array]:
    """Return the real w in ascending order, and the orthonormal V, with H·V = V·diag(w).

    H is the Hermitian matrix that has the triangle of A which `UPLO` names.
    """
    a, blank = set_aside(read_hermitian(A, UPLO))
    w, v = np.linalg.eigh(a)
    return w * blank[..., 0], v * blank


def linalg_eigvalsh(A: ArrayLike, UPLO: str = "L") -> Array:
    """Return the eigenvalues of `linalg_eigh`."""
    return linalg_eigh(A, UPLO)[0]


def linalg_eig(A: ArrayLike) -> tuple[Array, Array]:
    """Return the complex w and V with A·V = V·diag(w). Each column of V has length 1.

    The order of the eigenvalues, and the phase of each vector, are one choice among many.
    """
    a, blank = set_aside(square("A", A))
    w, v = np.linalg.eig(a)
    return (w * blank[..., 0]).astype(np.complex128), (v * blank).astype(np.complex128)


def linalg_eigvals(A: ArrayLike) -> Array:
    """Return the eigenvalues of `linalg_eig`, in any order."""
    return linalg_eig(A)[0]
