"""What a QR decomposition and a product of reflections may return. See `spectrum` for the model.

Reflections act on each column by itself, so a column's backward error is ε times its own length.
Gram and Schmidt's method is not sound: its Q loses orthogonality with the condition number.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import sqrt
from typing import Any

import numpy as np

from .. import reflections as reference
from ..arguments import Array
from ..linalg import hermitian_transpose as adjoint
from ..linalg import matrices, solution
from ..reflections import Reflection, before_each, read_reflections
from ..spectra import linalg_svdvals
from .expected import Expected, Gradients, Residual
from .matrix_balls import complex_factor, largest, or_infinite, within
from .precision import Precision
from .spectrum import Seen, Spectrum, following, frobenius, lengths, range_error
from .svd import columns_residual

NO_GRADIENT = "the backward pass raised for a mode of linalg_qr that need not have one"


def factors_residual(A: Array, out: Array, out_1: Array) -> Array:
    return np.asarray(out @ out_1 - A)


def gram_residual(A: Array, out_1: Array) -> Array:
    return np.asarray(out_1.conj().mT @ out_1 - A.conj().mT @ A)


def triangle_residual(out_1: Array) -> Array:
    return np.tril(out_1, -1)


@dataclass(frozen=True)
class Factors:
    """Q and R, and how far rounding can move them."""

    spectrum: Spectrum
    q: Array
    r: Array
    inverse: Array
    """The norm of the inverse of R's first k columns."""

    @staticmethod
    def of(p: Precision, a: Array, mode: str) -> "Factors":
        q, r = reference.linalg_qr(a, "complete" if mode == "complete" else "reduced")
        k = min(a.shape[-2:])
        inverse = largest(1 / linalg_svdvals(r[..., :k, :k])[..., None, :])
        return Factors(Spectrum.of(p, a), q, r, inverse)

    @property
    def turn(self) -> Array:
        """How far Q can turn, by Stewart's theorem. It is NaN where Q is not unique enough."""
        spectrum = self.spectrum
        turn = spectrum.relative + 3 * sqrt(spectrum.s.shape[-1]) * spectrum.absolute * self.inverse
        return np.where(turn < 1 / 4, turn, np.nan)

    def with_signs(self, seen: Seen) -> tuple[Array, Array]:
        """Return Q and R with the signs that the diagonal of a kernel's R has."""
        ours, theirs = (
            np.sign(x.diagonal(0, -2, -1).real) for x in (self.r, seen.get("out_1", self.r))
        )
        signs = np.ones(self.r.shape[:-1])
        signs[..., : ours.shape[-1]] = np.where(ours * theirs < 0, -1, 1)
        return self.q * signs[..., None, :], self.r * signs[..., None]


def linalg_qr(p: Precision, A: Array, mode: str) -> tuple[Expected, Expected]:
    """With k = min(m, n) and ε = (k·(m + n + 32) + 128)·v, Q is orthonormal within 2ε, R is
    triangular, and each column of Q·R is within 3ε times the length of A's. Up to signs, Q is
    within θ = ε + 3√k·ε·κ, and R within 2θ times that length. κ is the condition number.
    """
    a = matrices("A", A)
    factors, k, size = Factors.of(p, a, mode), min(a.shape[-2:]), lengths(a)
    spectrum, turn = factors.spectrum, factors.turn
    moved = spectrum.relative * (size + p.floor / p.unit)
    triangle = Residual("below out_1's diagonal", triangle_residual, or_infinite(0 * moved), size)
    equation = Residual("out·out_1 − A", factors_residual, 3 * or_infinite(moved), size)
    if mode == "r":
        error = 3 * (moved * size.mT + moved.mT * size) + range_error(p, k, size, size.mT)
        equation = Residual("out_1ᴴ·out_1 − AᴴA", gram_residual, or_infinite(error), size * size.mT)
    orthonormal = spectrum.orthonormal("outᴴ·out − I", columns_residual)

    def of_q(seen: Seen) -> Expected:
        known = np.isfinite(turn) & (np.arange(factors.q.shape[-1]) < k)
        value = np.where(known, factors.with_signs(seen)[0], 0)
        found = within(value, np.where(known, turn, 1 + spectrum.relative))
        return replace(found, scale=1.0, residuals=(orthonormal,))

    def of_r(seen: Seen) -> Expected:
        value = np.where(np.isfinite(turn), factors.with_signs(seen)[1], 0)
        found = within(value, np.fmin(2 * turn, 1) * size + 3 * moved)
        return replace(found, residuals=(triangle, equation))

    empty = within(np.zeros(0, a.dtype), np.zeros(0))
    return spectrum.may_raise(empty if mode == "r" else following(of_q)), following(of_r)


def linalg_qr_gradient(p: Precision, upstream: Any, A: Array, mode: str) -> Gradients:
    """The textbook formula with the signs that the kernel chose, within 8θ·(‖G‖ + σ₁·‖H‖)·‖R⁻¹‖
    for the upstream gradients G of Q and H of R. A matrix near a lower rank is not judged.

    The mode "r" need not have a gradient, and the columns that only "complete" adds have none.
    """
    factors, (m, n) = Factors.of(p, matrices("A", A), "reduced"), A.shape[-2:]
    k, spectrum = min(m, n), factors.spectrum
    g_q = np.zeros_like(factors.q) if mode == "r" else upstream[0][..., :k]
    g_r, has_extra = upstream[1][..., :k, :], mode == "complete" and m > n
    size = frobenius(g_q) + spectrum.largest * frobenius(g_r)
    # Q comes twice, beside R and its inverse, and a triangle is copied to the other side.
    error = 8 * (factors.turn + k * p.tf32_loss) * size * factors.inverse
    error = error + range_error(p, m * n, size, factors.inverse) + (np.nan if has_extra else 0)

    def with_signs(seen: Seen) -> Expected:
        q, r = factors.with_signs(seen)
        # Q depends on the first k columns alone, and the rest of R is Qᴴ times the rest of A.
        first, rest = g_r[..., :k], g_r[..., k:]
        g = g_q + q @ r[..., k:] @ adjoint(rest)
        inner = r[..., :k] @ adjoint(first) - adjoint(g) @ q
        inner = np.tril(inner, -1) + adjoint(np.tril(inner, -1)) + np.eye(k) * inner.real
        of_first = adjoint(solution(r[..., :k], adjoint(g + q @ inner)))
        expected = within(np.concatenate([of_first, q @ rest], -1), error)
        return replace(expected, may_raise=NO_GRADIENT if mode == "r" or has_extra else None)

    return {"A": replace(with_signs({}), chosen=with_signs)}


def stretches(reflections: Sequence[Reflection], like: Array) -> Array:
    """Return a row with the factor by which each reflection scales the length of its own v."""
    each = (abs(1 - tau * lengths(v) ** 2) for v, tau in reflections)
    return np.concatenate([np.ones((*like.shape[:-2], 1, 1)), *each], -1)


def product_error(
    p: Precision, reflections: Sequence[Reflection], like: Array
) -> tuple[Array, ...]:
    """Return the relative error of the product, a bound on its norm, and the longest v."""
    # |τ|·‖v‖² is at most twice the norm of the reflection, and vᴴ·x is a sum of m products.
    roundings = 3 * complex_factor(like) * (like.shape[-2] + 4)
    relative = np.asarray(len(reflections) * (roundings * p.unit + 4 * p.tf32_loss))
    growth = np.maximum(stretches(reflections, like), 1).prod(-1, keepdims=True)
    longest = np.max([np.ones_like(growth), *(lengths(v) for v, _ in reflections)], 0)
    return relative, growth, longest


def linalg_householder_product(p: Precision, A: Array, tau: Array) -> Expected:
    """3k·(m + 4)·v times the product of the norms of the k reflections, each of which is 1 for
    those of a QR decomposition.
    """
    reflections, identity = read_reflections(A, tau)
    relative, growth, longest = product_error(p, reflections, identity)
    underflow = range_error(p, A.shape[-2] * len(reflections), growth, longest, longest)
    value = reference.linalg_householder_product(A, tau)
    return within(value, relative * growth + underflow)


def linalg_householder_product_gradient(
    p: Precision, upstream: Array, A: Array, tau: Array
) -> Gradients:
    """The gradient of each reflection is the upstream gradient between the products before and
    after it. A kernel may find those by undoing reflections, so their condition numbers count.
    """
    reflections, identity = read_reflections(A, tau)
    relative, growth, longest = product_error(p, reflections, identity)
    undoing = np.maximum(1 / stretches(reflections, identity), 1).prod(-1, keepdims=True)
    backwards, adjoints = reflections[::-1], [(v, factor.conj()) for v, factor in reflections]
    # Reflection i has the gradient Gᵢ·Sᵢᴴ. Sᵢ is the product after it, and Gᵢ is the upstream
    # gradient with the reflections before it applied. Only the products with vᵢ are needed.
    g_v = [adjoint(g) @ v for v, g in before_each(upstream, adjoints)]
    later = zip(before_each(identity, backwards), g_v[::-1], strict=True)
    through_s = [(adjoint(s) @ v, s @ x) for (v, s), x in later][::-1]
    of_a = np.zeros_like(identity)
    of_tau = np.zeros((*A.shape[:-2], 1, tau.shape[-1]), identity.dtype)
    for i, (v, g) in enumerate(before_each(upstream, adjoints)):
        factor, forward, backward = reflections[i][1], g @ through_s[i][0], through_s[i][1]
        of_a[..., i, None] = -factor.conj() * forward - factor * backward
        of_tau[..., i, None] = -adjoint(v) @ forward
    v_size = lengths(np.tril(matrices("A", A), -1) + identity)
    tau_size = np.zeros(v_size.shape)
    tau_size[..., 0, : tau.shape[-1]] = abs(tau)
    size = frobenius(upstream)
    error = 4 * relative * (growth * undoing) ** 2 * size
    factors = size, (growth * undoing) ** 2, longest**2, largest(tau_size)
    underflow = range_error(p, A.shape[-2] * len(reflections), *factors)
    tau_error = (error * v_size**2 + underflow)[..., : tau.shape[-1]]
    return {
        "A": within(np.tril(of_a, -1), 2 * error * tau_size * v_size + underflow),
        "tau": within(of_tau[..., 0, :], tau_error[..., 0, :]),
    }
