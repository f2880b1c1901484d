"""What a singular value decomposition may return.

A sound algorithm applies only reflections and rotations, which do not magnify earlier errors. So
its factors are within ε of orthonormal ones, and those decompose a matrix within ε·σ₁ of A, where
σ₁ is the largest singular value. Going through AᵀA is not sound: it loses the small values.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from .. import spectra as reference
from ..arguments import Array
from .expected import Expected, Gradients, Residual
from .precision import Precision
from .solve import within

NOT_FINITE = "the call raised on a matrix that is not finite, or whose norm may overflow"
ROTATIONS = 32
"""The roundings for each singular value in the sweeps of rotations that make a matrix diagonal."""
NEGLECTED = 128
"""The roundoffs that an iteration may leave off the diagonal. LAPACK leaves up to 100."""


def backward_error(p: Precision, m: int, n: int, s: Array) -> tuple[Array, Array]:
    """Return ε and ε·σ₁ for each matrix, with an axis of length 1. Both are NaN out of range."""
    # Each singular value takes two reflections, which are sums of m and of n products.
    roundings = min(m, n) * (m + n + ROTATIONS) + NEGLECTED
    largest = s.max(-1, keepdims=True, initial=0)
    relative = np.where(2 * largest < p.working.largest, roundings * p.unit, np.nan)
    return relative, relative * largest + roundings * p.floor


def columns_residual(out: Array) -> Array:
    return np.asarray(out.mT @ out - np.eye(out.shape[-1]))


def rows_residual(out_2: Array) -> Array:
    return np.asarray(out_2 @ out_2.mT - np.eye(out_2.shape[-2]))


def order_residual(out_1: Array) -> Array:
    return np.asarray(out_1 - np.sort(abs(out_1))[..., ::-1])


def product_residual(A: Array, out: Array, out_1: Array, out_2: Array) -> Array:
    k = out_1.shape[-1]
    return np.asarray((out[..., :k] * out_1[..., None, :]) @ out_2[..., :k, :] - A)


def linalg_svd(p: Precision, A: Array, full_matrices: bool) -> tuple[Expected, ...]:
    """With k = min(m, n) and ε = (k·(m + n + 32) + 128)·v, S is within ε·σ₁ and in order. U and Vh
    may be any that are orthonormal within 2ε and give back A within 3ε·σ₁.
    """
    u, s, vh = reference.linalg_svd(A, full_matrices)
    relative, absolute = backward_error(p, u.shape[-2], vh.shape[-1], s)
    allowed, moved = (np.where(np.isnan(x), np.inf, x)[..., None] for x in (relative, absolute))
    largest = s.max(-1, keepdims=True, initial=0)[..., None]
    of_u = Residual("outᵀ·out − I", columns_residual, 2 * allowed, 1.0)
    of_vh = Residual("out_2·out_2ᵀ − I", rows_residual, 2 * allowed, 1.0)
    # A kernel that flushes takes subnormal numbers of either sign for equal.
    disorder = np.where(relative > 0, 2 * p.flush_subnormals * p.output.normal, np.inf)
    of_s = Residual("out_1 − sorted |out_1|", order_residual, disorder, 0)
    product = Residual("out·diag(out_1)·out_2 − A", product_residual, 3 * moved, largest)

    def unit_vectors(x: Array, *residuals: Residual) -> Expected:
        zeros = np.zeros(x.shape)
        return replace(within(zeros, 1 + allowed), scale=1.0, residuals=residuals)

    reason = NOT_FINITE if np.isnan(relative).any() else None
    return (
        replace(unit_vectors(u, of_u), may_raise=reason),
        replace(within(s, absolute), residuals=(of_s,)),
        unit_vectors(vh, of_vh, product),
    )


def through_vectors(
    u: Array, g: Array, overlap: Array, mixing: Array, inverse: Array, sign: int = -1
) -> Array:
    """Return what the upstream gradient g of the vectors u gives, before the product with Vᵀ.

    Each vector turns towards the others and, on the longer side, out of the space that they span.
    With a `sign` of 1, and magnitudes as arguments, the result is a magnitude too.
    """
    turning = u @ (mixing * (overlap + sign * overlap.mT))
    leaving = (g + sign * u @ overlap) * inverse if u.shape[-2] > u.shape[-1] else 0
    return np.asarray(turning + leaving)


def linalg_svd_gradient(p: Precision, upstream: Any, A: Array, full_matrices: bool) -> Gradients:
    """The textbook formula, with the signs that the kernel chose, and with each vector off by
    ε + 2ε·σ₁/gap. A matrix with a singular value too near another, or too near zero, is not judged.

    As in torch, the vectors that only `full_matrices` adds get no gradient.
    """
    u, s, vh = reference.linalg_svd(A, full_matrices=False)
    v, (m, k), n = vh.mT, u.shape[-2:], vh.shape[-1]
    relative, absolute = (x[..., None] for x in backward_error(p, m, n, s))
    s = s[..., None, :]
    distance = np.where(np.eye(k, dtype=bool), np.inf, s - s.mT)
    gap = np.minimum(s, abs(distance).min(-2, keepdims=True, initial=np.inf))
    # Wedin's theorem bounds the angle by which each pair of vectors turns.
    angle = relative + 2 * absolute / gap
    mixing = s / (s + s.mT) / distance
    mixing_size = abs(mixing) + (angle + angle.mT) / abs(distance)
    g_u, g_s, g_v = upstream[0][..., :k], upstream[1][..., None, :], upstream[2].mT[..., :k]

    def magnitude(off: Array, mixing: Array) -> Array:
        """Evaluate the formula on magnitudes, with each vector `off` by so much."""
        sides = []
        for x, g in ((u, g_u), (v, g_v)):
            lengths = np.hypot.reduce(g, -2, keepdims=True, initial=0)
            overlap = abs(x.mT @ g) + off.mT * lengths
            sides.append(through_vectors(abs(x) + off, abs(g), overlap, mixing, (1 + off) / s, 1))
        u_size, v_size = abs(u) + off, abs(v) + off
        return np.asarray((sides[0] + u_size * abs(g_s)) @ v_size.mT + u_size @ sides[1].mT)

    # The formula is usually written with the squares of S, which must then stay in range.
    most = np.maximum(s, 1 / gap).max(-1, keepdims=True, initial=1) ** 2
    total = sum(abs(g).sum((-2, -1), keepdims=True) for g in (g_u, g_s, g_v))
    in_range = (most * p.working.normal < 1) & (4 * most * total < p.working.largest)
    known = in_range & (angle < 1 / 4).all(-1, keepdims=True)
    # A term passes through four matrix products at most.
    growth = (1 + relative) * (1 + p.tf32_loss) ** 4
    error = growth * magnitude(angle, mixing_size) - magnitude(0 * s, abs(mixing))
    error = np.where(known, error + 4 * k * (m + n) * most * p.floor, np.nan)

    def with_signs(seen: Mapping[str, Array]) -> Expected:
        theirs = seen.get("out", u)[..., :k]
        signs = np.where((theirs * u).sum(-2, keepdims=True) < 0, -1, 1)
        of_u, of_v = (
            through_vectors(x, g, x.mT @ g, mixing, 1 / s)
            for x, g in ((u, signs * g_u), (v, signs * g_v))
        )
        return within((of_u + u * g_s) @ v.mT + u @ of_v.mT, error)

    return {"A": replace(with_signs({}), chosen=with_signs)}
