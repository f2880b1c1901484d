"""What the eigendecomposition of any square matrix may return. See `spectrum` for the model.

The eigenvalues may come in any order, so the kernel's are first matched with the reference's.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment

from .. import spectra as reference
from ..arguments import Array, in_double
from ..linalg import hermitian_transpose as adjoint
from ..linalg import solution
from .expected import Expected, Gradients, Residual
from .matrix_balls import largest, or_infinite, within
from .precision import Precision
from .spectrum import (
    Seen,
    Spectrum,
    differences,
    following,
    frobenius,
    gaps,
    lengths,
    overlaps,
    phases,
    raising_for_phases,
    range_error,
)

DEFECTIVE = "the backward pass raised on a matrix whose eigenvectors rounding may change at will"
MOST_SHIFTS = 24
"""The most rows for which each eigenvalue is tried by a decomposition of its own."""


@dataclass(frozen=True)
class Eigen:
    """The eigenvalues as a row, the eigenvectors, and how far rounding can move both."""

    spectrum: Spectrum
    w: Array
    v: Array
    is_real: bool

    @staticmethod
    def of(p: Precision, a: Array) -> "Eigen":
        w, v = reference.linalg_eig(a)
        return Eigen(Spectrum.of(p, a), w[..., None, :], v, a.dtype.kind != "c")

    @cached_property
    def left(self) -> Array:
        """V⁻ᴴ. The length of a column is the condition number of its eigenvalue."""
        return adjoint(solution(self.v, np.eye(self.v.shape[-1])))

    @cached_property
    def radius(self) -> Array:
        """How far each eigenvalue can move.

        By Bauer and Fike's theorem they stay in discs of n·ε·σ₁ times their condition numbers, and
        each group of discs that touch keeps as many as it has. None can be larger than σ₁.
        """
        spectrum = self.spectrum
        disc = or_infinite(self.w.shape[-1] * spectrum.absolute * lengths(self.left))
        touches = (abs(self.w - self.w.mT) <= disc + disc.mT).sum(-2, keepdims=True) > 1
        reach = np.where(touches, 2 * np.where(touches, disc, 0).sum(-1, keepdims=True), disc)
        return np.asarray(np.minimum(reach, 2 * spectrum.largest + spectrum.absolute))

    def order(self, seen: Seen) -> Array:
        """Return the reference's place for each of the kernel's eigenvalues, as a row.

        As many as possible are matched within their bounds, and then as closely as possible.
        """
        if "out" not in seen:
            return np.broadcast_to(np.arange(self.w.shape[-1]), self.w.shape)
        distance = abs(in_double(seen["out"])[..., None] - self.w)
        outside = ~(distance <= self.radius)
        cost = np.fmin(distance / self.spectrum.largest, 4) + 8 * self.w.shape[-1] * outside
        order: Array = np.zeros(self.w.shape, np.int64)
        for matrix in np.ndindex(order.shape[:-2]):
            order[matrix] = linear_sum_assignment(cost[matrix])[1]
        return order

    def values(self, *residuals: Residual) -> Expected:
        def in_order(seen: Seen) -> Expected:
            order = self.order(seen)
            value, error = (
                np.take_along_axis(x, order, -1)[..., 0, :] for x in (self.w, self.radius)
            )
            scale = float(np.nan_to_num(self.spectrum.largest).max(initial=0))
            return replace(within(value, error), scale=scale, residuals=residuals)

        return self.spectrum.may_raise(replace(in_order({}), chosen=in_order))

    def gradient(self, of_values: Array, of_vectors: Array | None) -> Expected:
        """Expect V⁻ᴴ·(diag(g) + Vᴴ·G / conj(wⱼ − wᵢ))·Vᴴ, with G made orthogonal to V."""
        spectrum, p, n = self.spectrum, self.spectrum.p, self.w.shape[-1]
        g, big_g = of_values[..., None, :], 0 * self.v if of_vectors is None else of_vectors
        s = reference.linalg_svdvals(self.v)[..., None, :]
        longest, inverse, closeness = largest(s), largest(1 / s), largest(1 / gaps(self.w))
        # Each vector turns towards each other one, by that one's condition number over their gap.
        towards = (lengths(self.left).mT / abs(differences(self.w))).sum(-2, keepdims=True)
        turn = frobenius(spectrum.relative + 2 * spectrum.absolute * towards)
        relative = 4 * turn * inverse + 4 * largest(self.radius) * closeness + 4 * n * p.tf32_loss
        reach = inverse * longest**2 * closeness
        size = inverse * longest * largest(abs(g)) + 2 * reach * frobenius(big_g)
        error = np.where(relative < 1 / 2, 2 * relative * size, np.nan)
        factors = largest(abs(g)) + frobenius(big_g), inverse * longest**2, closeness
        error = error + range_error(p, n * n, *factors)

        def in_order(seen: Seen) -> Expected:
            order = self.order(seen)
            w, v, left = (np.take_along_axis(x, order, -1) for x in (self.w, self.v, self.left))
            theirs = in_double(seen.get("out_1", v))
            turned = big_g * phases(v, theirs).conj()
            along = overlaps(v, turned)
            turning = adjoint(v) @ (turned - v * along) / differences(w).conj()
            value = left @ np.where(np.eye(n) > 0, g, turning) @ adjoint(v)
            # What a loss gains from a phase has no gradient, so a kernel may do anything with it.
            idle = reach * frobenius(along.imag)
            expected = within(value.real if self.is_real else value, error + idle)
            if np.isnan(error).any():
                return replace(expected, may_raise=DEFECTIVE)
            return raising_for_phases(expected, p, (theirs, big_g))

        found = following(in_order, of_vectors is not None)
        return replace(found, may_raise=DEFECTIVE) if np.isnan(error).any() else found


def trace_residual(A: Array, out: Array) -> Array:
    return np.asarray(out.sum(-1, keepdims=True) - np.trace(A, 0, -2, -1)[..., None])


def shift_residual(A: Array, out: Array) -> Array:
    shifted = A[..., None, :, :] - out[..., None, None] * np.eye(A.shape[-1])
    return np.asarray(np.linalg.svdvals(np.where(np.isfinite(shifted), shifted, 0))[..., -1])


def length_residual(out_1: Array) -> Array:
    return np.asarray((abs(out_1) ** 2).sum(-2, keepdims=True) - 1)


def eigen_residual(A: Array, out: Array, out_1: Array) -> Array:
    return np.asarray(A @ out_1 - out_1 * out[..., None, :])


def values_residual(spectrum: Spectrum, name: str, function: Any, factor: int) -> Residual:
    in_range = factor * spectrum.largest < spectrum.p.working.largest
    error = or_infinite(np.where(in_range, factor * spectrum.absolute, np.nan))
    return Residual(name, function, error[..., 0], spectrum.largest[..., 0])


def linalg_eig(p: Precision, A: Array) -> tuple[Expected, Expected]:
    """With ε = (n·(2n + 32) + 128)·v, each eigenvalue is within n·ε·σ₁ times its condition number,
    in any order. V may be any with columns of length 1 that has A·V within 3ε·σ₁ of V·diag(w).
    """
    eigen = Eigen.of(p, A)
    spectrum, n = eigen.spectrum, A.shape[-1]
    residuals = (
        spectrum.orthonormal("Σ|out_1|² − 1", length_residual),
        spectrum.equation("A·out_1 − out_1·diag(out)", eigen_residual),
    )
    trace = [values_residual(spectrum, "Σ out − trace A", trace_residual, n)] * (n > 0)
    return eigen.values(*trace), spectrum.unit_vectors(eigen.v, eigen.radius, "out_1", *residuals)


def linalg_eigvals(p: Precision, A: Array) -> Expected:
    """As for linalg_eig. However ill-conditioned they are, they add up to the trace within n·ε·σ₁.
    Up to 24 rows, each is also an eigenvalue of some matrix within 2ε·σ₁ of A.
    """
    eigen, n = Eigen.of(p, A), A.shape[-1]
    trace = values_residual(eigen.spectrum, "Σ out − trace A", trace_residual, n)
    shift = values_residual(eigen.spectrum, "least singular value of A − out·I", shift_residual, 2)
    return eigen.values(*[trace] * (n > 0), *[shift] * (0 < n <= MOST_SHIFTS))


def linalg_eig_gradient(p: Precision, upstream: Any, A: Array) -> Gradients:
    """The textbook formula, in the order and with the phases that the kernel chose. Each vector
    turns towards each other one by 2ε·σ₁ times that one's condition number, over their gap.
    """
    return {"A": Eigen.of(p, A).gradient(*upstream)}


def linalg_eigvals_gradient(p: Precision, upstream: Array, A: Array) -> Gradients:
    """V⁻ᴴ·diag(g)·Vᴴ for the upstream gradient g, in the order that the kernel chose, with the
    errors of linalg_eig's. A matrix with eigenvalues too near each other is not judged.
    """
    return {"A": Eigen.of(p, A).gradient(upstream, None)}
