"""The numerical rank, the pseudoinverse and least squares.

All three take the singular values up to a threshold for zero.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from .arguments import (
    Array,
    as_array,
    common_shape,
    flag,
    in_double,
    number,
    one_of,
    real_or_complex,
)
from .linalg import hermitian_transpose as adjoint
from .linalg import matrices
from .spectra import linalg_svd, read_hermitian

DRIVERS = ("gelsy", "gels", "gelsd", "gelss")


@dataclass(frozen=True)
class Truncated:
    """A batch of matrices, whose singular values up to max(atol, rtol·σ₁) count as zero."""

    a: Array
    atol: float
    rtol: float

    @cached_property
    def factors(self) -> tuple[Array, Array, Array]:
        """U, the singular values as a row, and V."""
        u, s, vh = linalg_svd(self.a, full_matrices=False)
        return u, s[..., None, :], adjoint(vh)

    @property
    def threshold(self) -> Array:
        largest = self.factors[1].max(-1, keepdims=True, initial=0)
        return np.asarray(np.maximum(self.atol, self.rtol * largest))

    @property
    def kept(self) -> Array:
        return np.asarray(self.factors[1] > self.threshold)

    @property
    def rank(self) -> Array:
        return np.asarray(self.kept.sum((-2, -1)), np.int64)

    @property
    def reciprocals(self) -> Array:
        return np.asarray(1 / np.where(self.kept, self.factors[1], np.inf))

    @cached_property
    def inverse(self) -> Array:
        u, _, v = self.factors
        return np.asarray((v * self.reciprocals) @ adjoint(u))


def default_rtol(A: ArrayLike) -> float:
    """Return the longer side times the spacing of A's own type at 1."""
    a = as_array("A", A)
    single = a.dtype in (np.float32, np.complex64)
    return float(max(a.shape[-2:]) * (2.0**-23 if single else 2.0**-52))


def read_truncated(
    A: ArrayLike, atol: float | None, rtol: float | None, hermitian: bool
) -> Truncated:
    a = read_hermitian(A) if flag("hermitian", hermitian) else matrices("A", A)
    absolute = 0 if atol is None else number("atol", atol)
    if rtol is None:
        rtol = 0 if absolute > 0 else default_rtol(A)
    return Truncated(a, absolute, number("rtol", rtol))


def linalg_matrix_rank(
    A: ArrayLike, *, atol: float | None = None, rtol: float | None = None, hermitian: bool = False
) -> Array:
    """Count the singular values above max(atol, rtol·σ₁). `hermitian` reads the lower triangle.

    Unless `atol` is positive, `rtol` defaults to max(m, n) times the epsilon of A's type.
    """
    return read_truncated(A, atol, rtol, hermitian).rank


def linalg_pinv(
    A: ArrayLike, *, atol: float | None = None, rtol: float | None = None, hermitian: bool = False
) -> Array:
    """Return V·diag(1/S)·Uᴴ, for those singular values that `linalg_matrix_rank` counts."""
    return read_truncated(A, atol, rtol, hermitian).inverse


@dataclass(frozen=True)
class Fit:
    """Any call of `linalg_lstsq`, with each right-hand side in a column of b."""

    matrix: Truncated
    b: Array
    vector: bool
    driver: str

    @cached_property
    def x(self) -> Array:
        # A product with the pseudoinverse itself would leave a residual that grows with its norm.
        u, _, v = self.matrix.factors
        return np.asarray(v @ (self.matrix.reciprocals.mT * (adjoint(u) @ self.b)))

    @cached_property
    def residual(self) -> Array:
        return np.asarray(self.b - self.matrix.a @ self.x)

    @property
    def has_residuals(self) -> bool:
        m, n = self.matrix.a.shape[-2:]
        full = self.driver == "gels" or (self.driver != "gelsy" and (self.matrix.rank == n).all())
        return bool(m > n and full)

    def as_columns(self, x: Array) -> Array:
        return x[..., None] if self.vector else x

    def as_given(self, columns: Array) -> Array:
        return columns[..., 0] if self.vector else columns


def read_fit(A: ArrayLike, B: ArrayLike, rcond: float | None, driver: str | None) -> Fit:
    a, b, driver = matrices("A", A), in_double(real_or_complex("B", B)), driver or DRIVERS[0]
    one_of("driver", driver, DRIVERS)
    vector, shapes = b.shape == a.shape[:-1], f"A has shape {a.shape} and B has shape {b.shape}"
    b = b[..., None] if vector else b
    if b.ndim != a.ndim or b.shape[-2] != a.shape[-2]:
        raise ValueError(f"B must have as many axes and as many rows as A, but {shapes}")
    common_shape(**{"A's batch": a.shape[:-2], "B's batch": b.shape[:-2]})
    rtol = default_rtol(A) if rcond is None else number("rcond", rcond)
    return Fit(Truncated(a, 0, 0 if driver == "gels" else rtol), b, vector, driver)


def linalg_lstsq(
    A: ArrayLike, B: ArrayLike, rcond: float | None = None, *, driver: str | None = None
) -> tuple[Array, Array, Array, Array]:
    """Return the shortest X that minimises ‖A·X − B‖, each column's squared residual, the rank,
    and the singular values. Those up to rcond·σ₁ count as zero, but "gels" assumes full rank.

    A result that the driver does not compute is empty. "gels" has no rank, and only "gelsd" and
    "gelss" have singular values. Residuals need tall matrices of full rank, and the default driver
    "gelsy" has none.
    """
    fit = read_fit(A, B, rcond, driver)
    return (
        fit.as_given(fit.x),
        (abs(fit.residual) ** 2).sum(-2) if fit.has_residuals else np.zeros(0),
        np.zeros(0, np.int64) if fit.driver == "gels" else fit.matrix.rank,
        fit.matrix.factors[1][..., 0, :] if fit.driver in ("gelsd", "gelss") else np.zeros(0),
    )
