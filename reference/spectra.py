"""Singular values and eigenvalues.

Each matrix of a batch is a problem of its own. One that holds NaN or infinity gives NaN.
"""

import numpy as np
from numpy.typing import ArrayLike

from .arguments import Array, flag
from .linalg import is_finite, matrices


def linalg_svd(A: ArrayLike, full_matrices: bool = True) -> tuple[Array, Array, Array]:
    """Return U, S and Vh with A = U·diag(S)·Vh, S in descending order, and U and Vh orthonormal.

    For an m by n matrix, S has k = min(m, n) values. U and Vh are square if `full_matrices`, and
    otherwise have k columns and k rows. The signs of the vectors are one choice among many.
    """
    a = matrices("A", A)
    finite = is_finite(a)
    u, s, vh = np.linalg.svd(np.where(finite, a, 0), flag("full_matrices", full_matrices))
    blank = np.where(finite, 1, np.nan)
    return u * blank, s * blank[..., 0], vh * blank
