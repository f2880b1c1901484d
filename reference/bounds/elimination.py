"""What the factorisations of Gauss and of Cholesky may return.

In whatever order a kernel adds, its factors are the exact ones of A + E, with
|E| ≤ (k + 2)·v·|L|·|U| after k steps. That is the residual, and it holds for any matrix.

Write those factors as L·(I + X) and (I + Y)·U. Then X + Y + X·Y = L⁻¹·E·U⁻¹. With
G = |L⁻¹|·|E|·|U⁻¹|, and while its norm g is below ¼, each element of X and Y is within G + 4g².
That bounds the elements of well-conditioned factors.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from .. import elimination as reference
from ..arguments import Array, in_double
from ..elimination import eliminate, no_swaps, row_order, unpacked
from ..linalg import hermitian_transpose, is_finite, matrices
from ..triangular import substitution
from .expected import Expected, Gradients, Residual
from .matrix_balls import MatrixBall, Rounding, largest, or_infinite, within
from .precision import Precision
from .rules import finite_part
from .solve import NEARLY_SINGULAR

NEARLY_INDEFINITE = "the call raised on a matrix that rounding may leave not positive definite"


def backward_error(lower: Array, upper: Array, r: Rounding) -> Array:
    """Bound E. An element of L that underflows is multiplied by one of U."""
    size, roundings = abs(lower) @ abs(upper), lower.shape[-1] + 2 + r.p.narrows
    error = roundings * r.unit * size + r.floor * (roundings + abs(upper).sum(-2, keepdims=True))
    return r.in_range(largest(size), error)


def factor_balls(
    lower: Array, upper: Array, change: Array, r: Rounding, unit_diagonal: bool
) -> tuple[MatrixBall, MatrixBall]:
    """Return square factors, with how far a change of their product can move them."""
    first, second = (abs(substitution(t, np.eye(t.shape[-1]))) for t in (lower, upper))
    g = first @ change @ second
    norm = largest(g.sum(-1, keepdims=True))
    moved = r.in_range(largest(second), np.where(norm < 1 / 4, g + 4 * norm**2, np.nan))
    of_lower = abs(lower) @ np.tril(moved, -unit_diagonal) + 0 * moved
    return MatrixBall(lower, of_lower, r), MatrixBall(upper, np.triu(moved) @ abs(upper), r)


def cholesky_factor(p: Precision, input: Array, upper: bool) -> tuple[MatrixBall, Array]:
    """Return L, and how far the input is from Hermitian, since a kernel may read either half."""
    a, factor = matrices("input", input), reference.linalg_cholesky(input, upper=upper)
    lower, r = hermitian_transpose(factor) if upper else factor, Rounding.of(p, a)
    skew, adjoint = abs(a - hermitian_transpose(a)), hermitian_transpose(lower)
    change = backward_error(lower, adjoint, r) + skew
    return factor_balls(lower, adjoint, change, r, unit_diagonal=False)[0], skew


def cholesky_residual(input: Array, out: Array, upper: bool) -> Array:
    return np.asarray((out.mT.conj() @ out if upper else out @ out.mT.conj()) - input)


def diagonal_residual(out: Array) -> Array:
    diagonal = out.diagonal(0, -2, -1)
    return np.asarray(diagonal - abs(diagonal.real))


def linalg_cholesky(p: Precision, input: Array, upper: bool) -> Expected:
    """|L·Lᴴ − A| ≤ E = (n + 2)·v·|L|·|Lᴴ| for the returned L, whose diagonal is positive and whose
    other triangle is zero. Each element is within |L|·tril(|L⁻¹|·E·|L⁻ᴴ|), to first order.
    """
    lower, skew = cholesky_factor(p, input, upper)
    certain = np.isfinite(largest(lower.radius))
    known = np.isfinite(largest(lower.value) + largest(skew))
    radius = np.where(known, np.tril(lower.radius), np.nan)
    factor = replace(lower, radius=radius)
    found = (factor.adjoint if upper else factor).rounded()
    found = replace(found, may_raise=None if certain.all() else NEARLY_INDEFINITE)

    def with_residuals(seen: Mapping[str, Array]) -> Expected:
        got = in_double(hermitian_transpose(seen["out"]) if upper else seen["out"])
        error = or_infinite(backward_error(got, got.mT, lower.r) + skew + 0 * largest(skew))
        product = Residual("L·Lᴴ − input", cholesky_residual, error, largest(got) ** 2, flags)
        exact = np.where(np.isfinite(largest(error))[..., 0], 0, np.inf)
        sign = Residual("diag(out) − |diag(out)|", diagonal_residual, exact, 0)
        return replace(found, residuals=(product, sign))

    flags = {"upper": upper}
    return replace(found, chosen=with_residuals)


def linalg_cholesky_gradient(p: Precision, upstream: Array, input: Array, upper: bool) -> Gradients:
    """The running error of the Hermitian part of L⁻ᴴ·tril(Lᴴ·G)·L⁻¹, with the triangle's diagonal
    halved. No Hermitian change of the input meets the rest of a gradient, so that may be anything.
    """
    lower, _ = cholesky_factor(p, input, upper)
    g, inverse = MatrixBall.of(upstream, lower.r), lower.inverse()
    inner = (lower.adjoint @ (g.adjoint if upper else g)).triangle(upper=False, diagonal=1 / 2)
    half = (inverse.adjoint @ inner @ inverse).map(lambda x: x / 2)
    # A kernel may solve twice in place of inverting, which has errors where the inverse cancels.
    hermitian = (inner + inner.adjoint).map(lambda x: x / 2)
    solved = lower.adjoint.solve(lower.adjoint.solve(hermitian).adjoint)
    whole = half + half.adjoint
    radius = np.maximum(solved.radius, solved.adjoint.radius)
    whole = replace(whole, radius=np.maximum(whole.radius, radius)).entangled()

    def with_its_rest(seen: Mapping[str, Array]) -> Expected:
        got = finite_part(in_double(seen["input"]))
        rest = (got - hermitian_transpose(got)) / 2
        return within(whole.value + rest, whole.radius + 2 * lower.r.unit * abs(rest))

    return {"input": replace(whole.rounded(), chosen=with_its_rest)}


def joined(corner: MatrixBall, below: MatrixBall, beside: MatrixBall) -> MatrixBall:
    """Put a square matrix together with the rows below it, or with the columns beside it."""
    rest, axis = (below, -2) if below.value.shape[-2] else (beside, -1)
    value = np.concatenate([corner.value, rest.value], axis)
    return MatrixBall(value, np.concatenate([corner.radius, rest.radius], axis), corner.r)


def blocks(x: MatrixBall) -> tuple[MatrixBall, MatrixBall, MatrixBall]:
    k = min(x.value.shape[-2:])
    corner = x.map(lambda part: part[..., :k, :k])
    return corner, x.map(lambda part: part[..., k:, :k]), x.map(lambda part: part[..., :k, k:])


@dataclass(frozen=True)
class Elimination:
    """The factors that follow from one choice of pivots."""

    a: Array
    swaps: Array
    r: Rounding

    @cached_property
    def order(self) -> Array:
        return row_order(self.swaps, self.a.shape[-2])[..., None]

    @cached_property
    def factors(self) -> tuple[MatrixBall, MatrixBall, MatrixBall, MatrixBall]:
        """The square parts of L and U, the rest of a tall L, and the rest of a wide U."""
        swapped = np.take_along_axis(self.a, self.order, -2)
        corner, below, beside = blocks(MatrixBall.of(swapped, self.r))
        lower, upper = unpacked(eliminate(corner.value, no_swaps(corner.value))[0])
        change = backward_error(lower, upper, self.r)
        first, second = factor_balls(lower, upper, change, self.r, unit_diagonal=True)
        below = second.transposed.solve(below.transposed).transposed
        return first, second, below, first.solve(beside)

    @cached_property
    def packed(self) -> MatrixBall:
        lower, upper, below, beside = self.factors
        value = np.tril(lower.value, -1) + upper.value
        lu = joined(MatrixBall(value, lower.radius + upper.radius, self.r), below, beside)
        # Trouble in any element may change the pivots, or spread through a product with zero.
        return lu.entangled()

    @property
    def slack(self) -> float:
        """How much larger than its pivot an element can be. LAPACK compares |re| + |im|."""
        return 2**0.5 if self.a.dtype.kind == "c" else 1

    @property
    def is_forced(self) -> Array:
        """Say for each matrix whether partial pivoting must choose these pivots."""
        size = self.packed.size
        return np.asarray(self.slack * largest(np.tril(size, -1) + 0 * size) < 1)

    def gradient(self, upstream: Array) -> MatrixBall:
        lower, upper, below, beside = self.factors
        g, g_below, g_beside = blocks(MatrixBall.of(upstream, self.r))
        of_lower = lower.adjoint @ g.triangle(False, diagonal=0) - g_beside @ beside.adjoint
        of_upper = g.triangle(True) @ upper.adjoint - below.adjoint @ g_below
        inner = of_lower.triangle(False, diagonal=0) + of_upper.triangle(True)
        left, right = lower.inverse().adjoint, upper.inverse().adjoint
        whole = joined(left @ inner @ right, g_below @ right, left @ g_beside)
        whole = replace(whole, radius=whole.radius + 0 * self.packed.radius).entangled()
        return whole.map(lambda part: np.take_along_axis(part, self.order.argsort(-2), -2))

    def following(self, seen: Mapping[str, Array], pivot: bool) -> "Elimination":
        """Return the elimination with the kernel's own pivots, where they name rows at all."""
        if not pivot or "out_1" not in seen:
            return self
        swaps = np.clip(seen["out_1"].astype(int) - 1, 0, self.a.shape[-2] - 1)
        return self if (swaps == self.swaps).all() else replace(self, swaps=swaps)


def usual_elimination(p: Precision, A: Array, pivot: bool) -> tuple[Elimination, Array]:
    """Return the reference's elimination, and a mask of the matrices that have no other."""
    a = matrices("A", A)
    usual = Elimination(a, eliminate(a)[1] if pivot else no_swaps(a), Rounding.of(p, a))
    return usual, usual.is_forced | (not pivot)


def lu_residual(A: Array, out: Array, out_1: Array) -> Array:
    (m, n), k, rows = A.shape[-2:], out_1.shape[-1], A.copy()
    for step in range(k):
        other = np.clip(out_1[..., step, None, None].astype(int) - 1, 0, m - 1)
        chosen = np.take_along_axis(rows, other, -2)
        np.put_along_axis(rows, other, rows[..., step : step + 1, :].copy(), -2)
        rows[..., step : step + 1, :] = chosen
    lower = np.tril(out[..., :k], -1) + np.eye(m, k)
    return np.asarray(lower @ np.triu(out[..., :k, :n]) - rows)


def multiplier_residual(out: Array, limit: float) -> Array:
    return np.asarray(np.maximum(abs(np.tril(out, -1)) - limit, 0))


def pivot_residual(A: Array, out_1: Array) -> Array:
    return np.asarray(out_1 - np.clip(out_1, np.arange(out_1.shape[-1]) + 1, A.shape[-2]))


def linalg_lu_factor(p: Precision, A: Array, pivot: bool) -> tuple[Expected, ...]:
    """|L·U − Pᵀ·A| ≤ (k + 2)·v·|L|·|U| for the returned factors, with k = min(m, n). Any pivots are
    right that keep L within 1, or within √2 if it is complex. Well-conditioned factors are also
    compared with the exact ones for those pivots.
    """
    usual, forced = usual_elimination(p, A, pivot)
    a, r, lu = usual.a, usual.r, usual.packed
    certain = np.isfinite(largest(lu.radius))
    # With pivoting, even a singular matrix has factors, unless they leave the range.
    exact = unpacked(eliminate(a, usual.swaps)[0])
    sound = np.isfinite(largest(backward_error(2 * exact[0], exact[1], r))) if pivot else certain
    sound = sound & is_finite(a)

    def with_residuals(seen: Mapping[str, Array]) -> Expected:
        found = usual.following(seen, pivot).packed.rounded()
        if "out_1" not in seen:
            return found
        lower, upper = unpacked(finite_part(in_double(seen["out"])))
        error = np.where(sound, or_infinite(backward_error(lower, upper, r)), np.inf)
        product = Residual("L·U − Pᵀ·A", lu_residual, error, largest(a))
        excess, limit = np.where(sound, 4 * r.unit, np.inf), {"limit": usual.slack}
        bounded = Residual(
            "the excess of |L| over its limit", multiplier_residual, excess, 1, limit
        )
        return replace(found, residuals=(product, bounded) if pivot else (product,))

    first = within(lu.value, np.where(forced, lu.radius, np.nan))
    reason = None if certain.all() else NEARLY_SINGULAR
    error = np.where(forced[..., 0], 0.0, np.inf) + 0 * usual.swaps
    in_order = Residual("the distance of out_1 from its range", pivot_residual, np.zeros(()), 0)
    pivots = Expected((usual.swaps + 1).astype(np.int32), error, np.zeros(error.shape, np.uint8), 0)
    return (
        replace(first, may_raise=reason, chosen=with_residuals),
        replace(pivots, residuals=(in_order,)),
    )


def linalg_lu_factor_gradient(p: Precision, upstream: Array, A: Array, pivot: bool) -> Gradients:
    """The running error of P·L⁻ᴴ·(tril(Lᴴ·G_L, −1) + triu(G_U·Uᴴ))·U⁻ᴴ, with the pivots that the
    kernel chose. The rest of a rectangular matrix adds its own terms.
    """
    usual, forced = usual_elimination(p, A, pivot)
    g = usual.gradient(upstream)

    def with_its_pivots(seen: Mapping[str, Array]) -> Expected:
        own = usual.following(seen, pivot)
        return (g if own is usual else own.gradient(upstream)).rounded()

    found = within(g.value, np.where(forced, g.radius, np.nan))
    return {"A": replace(found, chosen=with_its_pivots)}
