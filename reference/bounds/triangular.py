"""What substitution with triangular factors may return.

Substitution gives the exact solution of (T + E)·x = b, with |E| ≤ (n + 2)·v·|T| element by element,
in whatever order it adds. So its residual is small however ill-conditioned T is. A product with the
computed inverse of T is not sound, and neither is multiplying the factors out first.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import reduce
from operator import matmul
from typing import Any

import numpy as np

from ..arguments import Array
from ..triangular import Factored, cholesky_system, lower_factor, lu_system, triangular_system
from .expected import Expected, Gradients, Residual
from .matrix_balls import MatrixBall, Rounding, following_nan, largest, or_infinite
from .precision import Precision
from .solve import NEARLY_SINGULAR


def solved(factors: list[MatrixBall], b: MatrixBall) -> MatrixBall:
    return reduce(lambda x, factor: factor.solve(x), factors, b)


def solution(call: Factored, r: Rounding) -> MatrixBall:
    if not call.left:
        return solution(call.transposed, r).transposed
    return solved([MatrixBall.of(f, r) for f in call.factors], MatrixBall.of(call.b, r))


def residual_limits(call: Factored, r: Rounding, out: Array) -> tuple[Array, Array]:
    """Return the bound on the residual of a returned solution, and the size of its terms."""
    if not call.left:
        error, size = residual_limits(call.transposed, r, out.mT)
        return error.mT, size.mT
    size = abs(out).astype(np.float64)
    error = 0 * size
    for factor in (MatrixBall.of(f, r) for f in call.factors[::-1]):
        error = (factor.size + factor.change) @ error + factor.change @ size + factor.underflow
        size = factor.size @ size
        error = r.in_range(size + largest(factor.exact_inverse) + largest(factor.size), error)
    error = error + MatrixBall.of(call.b, r).radius
    return or_infinite(error + 0 * error.sum(-2, keepdims=True)), size


def bound(
    p: Precision, call: Factored, name: str, function: Callable[..., Array], **flags: bool
) -> Expected:
    r = Rounding.of(p, call.b, *call.factors)
    found = following_nan(
        lambda b, *factors: solution(Factored(factors, b, call.left), r).rounded(),
        call.b,
        *call.factors,
    )
    if any(np.isnan(MatrixBall.of(f, r).inverse().radius).any() for f in call.factors):
        found = replace(found, may_raise=NEARLY_SINGULAR)

    def with_residual(seen: Mapping[str, Array]) -> Expected:
        limits = residual_limits(call, r, seen["out"])
        return replace(found, residuals=(Residual(name, function, *limits, flags),))

    return replace(found, chosen=with_residual)


def system_gradients(r: Rounding, upstream: Array, call: Factored) -> tuple[MatrixBall, MatrixBall]:
    """Return the gradients of A and of B in A·X = B: −Y·Xᴴ and Y, where Aᴴ·Y = upstream."""
    adjoints = [MatrixBall.of(f, r).adjoint for f in call.factors[::-1]]
    g, x = MatrixBall.of(upstream, r), solution(call, r).adjoint
    # A kernel may form upstream·Xᴴ first, and then solve with what that product has rounded.
    late = solved(adjoints, g @ x)
    of_b = solved(adjoints, g)
    of_a = -of_b @ x
    return replace(of_a, radius=np.maximum(of_a.radius, late.radius)), of_b


def gradients(p: Precision, upstream: Array, call: Factored) -> list[MatrixBall]:
    """Return the gradient of each whole factor, and then that of the right-hand side.

    A factor's is that of their product, between the adjoints of the factors on its two sides.
    """
    if not call.left:
        *of_factors, of_b = (g.transposed for g in gradients(p, upstream.mT, call.transposed))
        return [*of_factors[::-1], of_b]
    r = Rounding.of(p, call.b, *call.factors)
    adjoints = [MatrixBall.of(f, r).adjoint for f in call.factors[::-1]]
    of_a, of_b = system_gradients(r, upstream, call)
    of_factors = [
        reduce(matmul, [*adjoints[k + 1 :], of_a, *adjoints[:k]]).summed_to(call.factors[-1].shape)
        for k in reversed(range(len(adjoints)))
    ]
    return [*of_factors, of_b.summed_to(call.b.shape)]


def triangular_residual(
    input: Array, B: Array, out: Array, upper: bool, left: bool, unitriangular: bool
) -> Array:
    t = np.triu(input) if upper else np.tril(input)
    t = np.where(unitriangular * np.eye(t.shape[-1]), 1, t)
    return np.asarray((t @ out if left else out @ t) - B)


def linalg_solve_triangular(p: Precision, input: Array, B: Array, **flags: bool) -> Expected:
    """|T·X − B| ≤ r = (n + 2)·v·|T|·|X|, however ill-conditioned the triangle T is. Each element
    is within |T⁻¹|·r, to first order. For complex data, v is four times as large.
    """
    name = "T·out − B" if flags["left"] else "out·T − B"
    return bound(p, triangular_system(input, B, **flags), name, triangular_residual, **flags)


def linalg_solve_triangular_gradient(p: Precision, upstream: Array, **args: Any) -> Gradients:
    """B's is the solution Y of Tᴴ·Y = upstream. That of T is −Y·Xᴴ, with the errors of both factors
    and of their sum of products. What is not read gets exactly 0.
    """
    of_t, of_b = gradients(p, upstream, triangular_system(**args))
    of_t = of_t.triangle(args["upper"], diagonal=not args["unitriangular"])
    return {"input": of_t.rounded(), "B": of_b.rounded()}


def cholesky_residual(input: Array, input2: Array, out: Array, upper: bool) -> Array:
    lower = np.tril(input2.mT.conj() if upper else input2)
    return np.asarray(lower @ (lower.mT.conj() @ out) - input)


def cholesky_solve(p: Precision, input: Array, input2: Array, upper: bool) -> Expected:
    """|L·Lᴴ·X − B| ≤ 2(n + 2)·v·|L|·|Lᴴ|·|X|. Each element has the running error of two
    substitutions.
    """
    call = cholesky_system(input, input2, upper)
    return bound(p, call, "L·Lᴴ·out − input", cholesky_residual, upper=upper)


def as_given(of_lower: MatrixBall, upper: bool) -> Expected:
    """Turn the gradient of the whole of L into that of the triangle which a call gave."""
    return (of_lower.adjoint if upper else of_lower).triangle(upper).rounded()


def cholesky_solve_gradient(p: Precision, upstream: Array, **args: Any) -> Gradients:
    """B's is the solution Y for the upstream gradient. That of L is the triangle of
    −(Y·Xᴴ + X·Yᴴ)·L, with its running error. What is not read gets exactly 0.
    """
    of_lower, of_upper, of_b = gradients(p, upstream, cholesky_system(**args))
    return {"input": of_b.rounded(), "input2": as_given(of_lower + of_upper.adjoint, args["upper"])}


def inverse_from(lower: Array, r: Rounding) -> MatrixBall:
    inverse = MatrixBall.of(lower, r).inverse()
    # A Cholesky factor has a real diagonal, and LAPACK relies on it.
    is_factor = largest(lower.imag * np.eye(lower.shape[-1])) == 0
    inverse = replace(inverse, radius=np.where(is_factor, inverse.radius, np.nan))
    return (inverse.adjoint @ inverse).entangled()


def cholesky_inverse(p: Precision, input: Array, upper: bool) -> Expected:
    """The running error of L⁻ᴴ·L⁻¹, where L⁻¹ comes from substitution. It also covers solving for
    the identity, but not inverting L·Lᴴ, which squares the condition number.
    """
    lower = lower_factor("input", input, upper)
    found = following_nan(lambda x: inverse_from(x, Rounding.of(p, x)).rounded(), lower)
    known = np.isfinite(found.error).all() and np.isfinite(lower).all()
    return replace(found, may_raise=None if known else NEARLY_SINGULAR)


def whole_inverse_gradient(x: MatrixBall, upstream: Array, lower: Array) -> MatrixBall:
    """Return the gradient of every element of L, given the inverse x of L·Lᴴ."""
    g, factor = MatrixBall.of(upstream, x.r), MatrixBall.of(lower, x.r)
    return (-x @ (g + g.adjoint) @ x @ factor).entangled()


def cholesky_inverse_gradient(
    p: Precision, upstream: Array, input: Array, upper: bool
) -> Gradients:
    """The running error of the triangle of −X·(G + Gᴴ)·X·L, for the result X and the upstream
    gradient G. What is not read gets exactly 0.
    """
    lower = lower_factor("input", input, upper)
    x = inverse_from(lower, Rounding.of(p, lower))
    return {"input": as_given(whole_inverse_gradient(x, upstream, lower), upper)}


def lu_residual(LU: Array, pivots: Array, B: Array, out: Array, left: bool, adjoint: bool) -> Array:
    lower = np.tril(LU, -1) + np.eye(LU.shape[-1])
    for k in reversed(range(LU.shape[-1])):
        other = pivots[..., k, None, None].astype(int) - 1
        row = np.take_along_axis(lower, other, -2)
        np.put_along_axis(lower, other, lower[..., k : k + 1, :].copy(), -2)
        lower[..., k : k + 1, :] = row
    first, second = (np.triu(LU).mT.conj(), lower.mT.conj()) if adjoint else (lower, np.triu(LU))
    return np.asarray((first @ (second @ out) if left else out @ first @ second) - B)


def linalg_lu_solve(p: Precision, LU: Array, pivots: Array, B: Array, **flags: bool) -> Expected:
    """|P·L·U·X − B| ≤ (2n + 7)·v·P·|L|·|U|·|X|. Each element has the running error of two
    substitutions.
    """
    matrix = "(P·L·U)ᴴ" if flags["adjoint"] else "P·L·U"
    name = f"{matrix}·out − B" if flags["left"] else f"out·{matrix} − B"
    return bound(p, lu_system(LU, pivots, B, **flags), name, lu_residual, **flags)


def linalg_lu_solve_gradient(p: Precision, upstream: Array, **args: Any) -> Gradients:
    """B's is the solution Y of Aᴴ·Y = upstream. With M = −Pᵀ·Y·Xᴴ, that of L is the triangle of
    M·Uᴴ and that of U the triangle of Lᴴ·M, each with its running error.
    """
    *of_factors, of_b = gradients(p, upstream, lu_system(**args))
    _, of_l, of_u = (g.adjoint for g in of_factors[::-1]) if args["adjoint"] else of_factors
    of_lu = of_l.triangle(upper=False, diagonal=0) + of_u.triangle(upper=True)
    return {"LU": of_lu.rounded(), "B": of_b.rounded()}
