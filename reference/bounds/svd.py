"""What a singular value decomposition may return. `spectrum` has the model of its errors."""

from dataclasses import replace
from typing import Any

import numpy as np

from .. import spectra as reference
from ..arguments import Array, in_double
from ..linalg import hermitian_transpose as adjoint
from .expected import Expected, Gradients
from .matrix_balls import within
from .precision import Precision
from .spectrum import (
    Seen,
    Spectrum,
    differences,
    following,
    gaps,
    lengths,
    overlaps,
    phases,
    raising_for_phases,
    weighted_sum,
)


def columns_residual(out: Array) -> Array:
    return np.asarray(out.conj().mT @ out - np.eye(out.shape[-1]))


def rows_residual(out_2: Array) -> Array:
    return np.asarray(out_2 @ out_2.conj().mT - np.eye(out_2.shape[-2]))


def order_residual(out_1: Array) -> Array:
    return np.asarray(out_1 - np.sort(abs(out_1))[..., ::-1])


def values_order_residual(out: Array) -> Array:
    return np.asarray(out - np.sort(abs(out))[..., ::-1])


def product_residual(A: Array, out: Array, out_1: Array, out_2: Array) -> Array:
    k = out_1.shape[-1]
    return np.asarray((out[..., :k] * out_1[..., None, :]) @ out_2[..., :k, :] - A)


def linalg_svd(p: Precision, A: Array, full_matrices: bool) -> tuple[Expected, ...]:
    """With k = min(m, n) and ε = (k·(m + n + 32) + 128)·v, S is within ε·σ₁ and in order. U and Vh
    may be any that are orthonormal within 2ε and give back A within 3ε·σ₁.
    """
    u, s, vh = reference.linalg_svd(A, full_matrices)
    spectrum, mark = Spectrum.of(p, A, s), "ᴴ" if u.dtype.kind == "c" else "ᵀ"
    angle = spectrum.angle(np.minimum(spectrum.s, gaps(spectrum.s)))
    of_u = spectrum.orthonormal(f"out{mark}·out − I", columns_residual)
    of_vh = spectrum.orthonormal(f"out_2·out_2{mark} − I", rows_residual)
    product = spectrum.equation("out·diag(out_1)·out_2 − A", product_residual)
    return (
        spectrum.may_raise(spectrum.unit_vectors(u, padded(angle, u), "out", of_u)),
        spectrum.in_order(s, "out_1 − sorted |out_1|", order_residual),
        transposed(spectrum.unit_vectors(vh.mT, padded(angle, vh.mT), "out_2", of_vh, product)),
    )


def padded(angle: Array, vectors: Array) -> Array:
    """Add an unknown angle for each vector that only `full_matrices` gives."""
    extra = np.full((*angle.shape[:-1], vectors.shape[-1] - angle.shape[-1]), np.nan)
    return np.concatenate([angle, extra], -1)


def transposed(columns: Expected) -> Expected:
    def with_signs(seen: Seen) -> Expected:
        return columns.given({"out_2": seen["out_2"].mT}).map(np.matrix_transpose)

    return replace(columns.map(np.matrix_transpose), chosen=columns.chosen and with_signs)


def linalg_svdvals(p: Precision, A: Array) -> Expected:
    """With k = min(m, n) and ε = (k·(m + n + 32) + 128)·v, S is within ε·σ₁ and in order."""
    s = reference.linalg_svdvals(A)
    spectrum = Spectrum.of(p, A, s)
    return spectrum.may_raise(spectrum.in_order(s, "out − sorted |out|", values_order_residual))


def values_gradient(p: Precision, a: Array, g: Array, moved: Any = 0.0) -> Expected:
    """Expect the gradient of the singular values of a matrix that is within `moved` of a."""
    u, s, vh = reference.linalg_svd(a, full_matrices=False)
    spectrum = Spectrum.of(p, a, s)
    spectrum = replace(spectrum, absolute=spectrum.absolute + moved)
    return weighted_sum(spectrum, u, adjoint(vh), g, abs(np.diff(spectrum.s, append=0)))


def linalg_svdvals_gradient(p: Precision, upstream: Array, A: Array) -> Gradients:
    """U·diag(g)·Vᴴ for the upstream gradient g, within Σ 2·|gᵢ − gᵢ₊₁|·(ε + 2ε·σ₁/(σᵢ − σᵢ₊₁)) and
    3ε·max|g|. A matrix with values too near each other, or too near zero, is not judged.
    """
    return {"A": values_gradient(p, A, upstream[..., None, :])}


def through_vectors(
    u: Array, g: Array, overlap: Array, mixing: Array, inverse: Array, sign: int = -1
) -> Array:
    """Return what the upstream gradient g of the vectors u gives, before the product with Vᴴ.

    Each vector turns towards the others and, on the longer side, out of the space that they span.
    With a `sign` of 1, and magnitudes as arguments, the result is a magnitude too.
    """
    turning = u @ (mixing * (overlap + sign * adjoint(overlap)))
    leaving = (g + sign * u @ overlap) * inverse if u.shape[-2] > u.shape[-1] else 0
    return np.asarray(turning + leaving)


def linalg_svd_gradient(p: Precision, upstream: Any, A: Array, full_matrices: bool) -> Gradients:
    """The textbook formula, with the signs that the kernel chose, and with each vector off by
    ε + 2ε·σ₁/gap. A matrix with a singular value too near another, or too near zero, is not judged.

    As in torch, the vectors that only `full_matrices` adds get no gradient.
    """
    u, s, vh = reference.linalg_svd(A, full_matrices=False)
    v, (m, k), n, is_complex = adjoint(vh), u.shape[-2:], vh.shape[-1], u.dtype.kind == "c"
    spectrum = Spectrum.of(p, A, s)
    s, distance = spectrum.s, differences(spectrum.s)
    gap = np.minimum(s, gaps(s))
    angle = spectrum.angle(gap)
    # A complex pair of vectors also turns against each other in phase.
    mixing = s / (s + s.mT) / distance + is_complex * np.eye(k) / (4 * s)
    mixing_size = abs(mixing) + (angle + angle.mT) * (
        1 / abs(distance) + is_complex * np.eye(k) / s
    )
    g_u, g_s, g_v = upstream[0][..., :k], upstream[1][..., None, :], adjoint(upstream[2])[..., :k]

    def magnitude(off: Array, mixing: Array) -> Array:
        """Evaluate the formula on magnitudes, with each vector `off` by so much."""
        sides = []
        for x, g in ((u, g_u), (v, g_v)):
            overlap = abs(adjoint(x) @ g) + off.mT * lengths(g)
            sides.append(through_vectors(abs(x) + off, abs(g), overlap, mixing, (1 + off) / s, 1))
        u_size, v_size = abs(u) + off, abs(v) + off
        return np.asarray((sides[0] + u_size * abs(g_s)) @ v_size.mT + u_size @ sides[1].mT)

    # The formula is usually written with the squares of S, which must then stay in range.
    most = np.maximum(s, 1 / gap).max(-1, keepdims=True, initial=1) ** 2
    total = sum(abs(g).sum((-2, -1), keepdims=True) for g in (g_u, g_s, g_v))
    in_range = (most * p.working.normal < 1) & (4 * most * total < p.working.largest)
    # A term passes through four matrix products at most.
    growth = (1 + spectrum.relative) * (1 + p.tf32_loss) ** 4
    error = growth * magnitude(angle, mixing_size) - magnitude(0 * s, abs(mixing))
    error = np.where(in_range, error + 4 * k * (m + n) * most * p.floor, np.nan)

    def with_signs(seen: Seen) -> Expected:
        left = in_double(seen.get("out", u))[..., :k]
        right = adjoint(seen.get("out_2", vh))[..., :k]
        turn = phases(u, left).conj()
        of_u, of_v = (
            through_vectors(x, g, adjoint(x) @ g, mixing, 1 / s)
            for x, g in ((u, turn * g_u), (v, turn * g_v))
        )
        # What a loss gains from a common phase has no gradient, so anything may become of it.
        slope = abs(overlaps(u, turn * g_u).imag + overlaps(v, turn * g_v).imag)
        idle = (slope / s * abs(u)) @ abs(vh)
        expected = within((of_u + u * g_s) @ vh + u @ adjoint(of_v), error + idle)
        return raising_for_phases(expected, p, (left, g_u), (right, g_v))

    return {"A": following(with_signs, is_complex)}
