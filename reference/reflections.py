"""The QR decomposition, and the product of the reflections in which LAPACK stores its Q."""

from collections.abc import Iterable, Iterator
from functools import reduce

import numpy as np
from numpy.typing import ArrayLike

from .arguments import Array, in_double, one_of, real_or_complex
from .linalg import hermitian_transpose as adjoint
from .linalg import matrices
from .spectra import set_aside

MODES = ("reduced", "complete", "r")
Reflection = tuple[Array, Array]
"""The column v and the factor τ of I − τ·v·vᴴ, both as batches of matrices."""


def linalg_qr(A: ArrayLike, mode: str = "reduced") -> tuple[Array, Array]:
    """Return the orthonormal Q and the upper triangular R with A = Q·R. R's diagonal is real.

    For an m by n matrix, Q has min(m, n) columns, or m if `mode` is "complete". With "r" it is
    empty. The sign of each row of R is one choice of two.
    """
    a, blank = set_aside(matrices("A", A))
    one_of("mode", mode, MODES)
    q, r = np.linalg.qr(a, "complete" if mode == "complete" else "reduced")
    return np.zeros(0, a.dtype) if mode == "r" else q * blank, r * blank


def read_reflections(A: ArrayLike, tau: ArrayLike) -> tuple[list[Reflection], Array]:
    """Return the reflections, and the first columns of the identity in the shape of A."""
    a, factors = matrices("A", A), in_double(real_or_complex("tau", tau))
    (m, n), shapes = a.shape[-2:], f"A has shape {a.shape} and tau has shape {factors.shape}"
    if m < n:
        raise ValueError(f"A must have no more columns than rows, but has shape {a.shape}")
    if factors.ndim != a.ndim - 1 or factors.shape[:-1] != a.shape[:-2]:
        raise ValueError(f"tau must have one vector for each matrix of A, but {shapes}")
    if factors.shape[-1] > n:
        raise ValueError(f"tau must have no more values than A has columns, but {shapes}")
    v = np.tril(a, -1) + np.eye(m, n)
    pairs = [(v[..., i, None], factors[..., i, None, None]) for i in range(factors.shape[-1])]
    return pairs, np.zeros_like(a) + np.eye(m, n)


def reflect(x: Array, reflection: Reflection) -> Array:
    v, tau = reflection
    return np.asarray(x - tau * v * (adjoint(v) @ x))


def before_each(x: Array, reflections: Iterable[Reflection]) -> Iterator[tuple[Array, Array]]:
    """Apply the reflections in turn, and yield each one's v with what it is about to act on."""
    for reflection in reflections:
        yield reflection[0], x
        x = reflect(x, reflection)


def linalg_householder_product(A: ArrayLike, tau: ArrayLike) -> Array:
    """Return the first n columns of H₁·H₂·…, where Hᵢ = I − tau[i]·vᵢ·vᵢᴴ and A is m by n.

    vᵢ is column i of A below the diagonal, with a 1 on the diagonal and zeros above it.
    """
    reflections, identity = read_reflections(A, tau)
    return reduce(reflect, reversed(reflections), identity)
