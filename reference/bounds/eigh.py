"""What the eigendecomposition of a Hermitian matrix may return. See `spectrum` for the model."""

from dataclasses import replace
from typing import Any

import numpy as np

from .. import spectra as reference
from ..arguments import Array, in_double
from ..linalg import hermitian_transpose as adjoint
from .expected import Expected, Gradients
from .matrix_balls import largest, within
from .precision import Precision
from .rules import finite_part
from .spectrum import (
    Seen,
    Spectrum,
    differences,
    following,
    frobenius,
    gaps,
    phases,
    raising_for_phases,
    range_error,
    weighted_sum,
)


def ascending_residual(out: Array) -> Array:
    return np.asarray(out - np.sort(out))


def basis_residual(out_1: Array) -> Array:
    return np.asarray(out_1.conj().mT @ out_1 - np.eye(out_1.shape[-1]))


def hermitian_residual(A: Array, out: Array, out_1: Array, upper: float) -> Array:
    half = np.triu(A, 1) if upper else np.tril(A, -1)
    whole = np.where(np.eye(A.shape[-1]) > 0, A.real, half + half.conj().mT)
    return np.asarray(whole @ out_1 - out_1 * out[..., None, :])


def linalg_eigh(p: Precision, A: Array, UPLO: str) -> tuple[Expected, Expected]:
    """With ε = (n·(2n + 32) + 128)·v, the eigenvalues w are within ε·σ₁ and in order. V may be any
    that is orthonormal within 2ε and has A·V within 3ε·σ₁ of V·diag(w).
    """
    w, v = reference.linalg_eigh(A, UPLO)
    spectrum, upper = Spectrum.of(p, A, w), float(UPLO.upper() == "U")
    residuals = (
        spectrum.orthonormal("out_1ᴴ·out_1 − I", basis_residual),
        spectrum.equation("A·out_1 − out_1·diag(out)", hermitian_residual, upper=upper),
    )
    return (
        spectrum.may_raise(spectrum.in_order(w, "out − sorted out", ascending_residual)),
        spectrum.unit_vectors(v, spectrum.angle(gaps(w[..., None, :])), "out_1", *residuals),
    )


def linalg_eigvalsh(p: Precision, A: Array, UPLO: str) -> Expected:
    """With ε = (n·(2n + 32) + 128)·v, the eigenvalues are within ε·σ₁ and in order."""
    return linalg_eigh(p, A, UPLO)[0]


def hermitian_part(gradient: Expected, seen: Seen) -> Expected:
    """Expect the Hermitian part of a gradient, and whatever other part the kernel gave.

    The input can move only in Hermitian directions, which say nothing about that other part.
    """
    got = finite_part(in_double(seen.get("A", np.zeros(gradient.value.shape))))
    value = gradient.value / 2 + adjoint(gradient.value) / 2 + (got / 2 - adjoint(got) / 2)
    # A kernel may put all of the gradient into one triangle, which doubles its error there.
    return replace(gradient, value=value, error=2 * gradient.error)


def values_gradient(spectrum: Spectrum, w: Array, v: Array, upstream: Array) -> Expected:
    gap = np.diff(w[..., None, :], append=np.inf)
    return weighted_sum(spectrum, v, v, upstream[..., None, :], gap)


def linalg_eigvalsh_gradient(p: Precision, upstream: Array, A: Array, UPLO: str) -> Gradients:
    """The Hermitian part is V·diag(g)·Vᴴ, within twice the bound of linalg_svdvals. A matrix with
    eigenvalues too near each other is not judged.
    """
    w, v = reference.linalg_eigh(A, UPLO)
    gradient = values_gradient(Spectrum.of(p, A, w), w, v, upstream)
    return {"A": following(lambda seen: hermitian_part(gradient, seen))}


def linalg_eigh_gradient(p: Precision, upstream: Any, A: Array, UPLO: str) -> Gradients:
    """The Hermitian part of the textbook formula, with the signs that the kernel chose. With
    θ = ε + 2ε·σ₁/gap, the vectors' upstream gradient G adds 12θ·‖G‖/gap to linalg_eigvalsh's bound.
    """
    w, v = reference.linalg_eigh(A, UPLO)
    spectrum, g, row = Spectrum.of(p, A, w), upstream[1], w[..., None, :]
    of_values, closeness = values_gradient(spectrum, w, v, upstream[0]), largest(1 / gaps(row))
    # The vectors come three times and are each off by √2·θ, and a difference is off by 4θ/3.
    relative = 6 * spectrum.angle(1 / closeness) + 3 * p.tf32_loss * w.shape[-1]
    error = of_values.error + relative * closeness * frobenius(g)
    error = error + range_error(p, w.shape[-1] ** 2, closeness, frobenius(g))

    def with_signs(seen: Seen) -> Expected:
        theirs = in_double(seen.get("out_1", v))
        turning = adjoint(v) @ (g * phases(v, theirs).conj()) / differences(row)
        gradient = within(of_values.value + v @ turning @ adjoint(v), error)
        return raising_for_phases(hermitian_part(gradient, seen), p, (theirs, g))

    return {"A": following(with_signs, v.dtype.kind == "c")}
