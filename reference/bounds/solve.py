"""What a solver of linear systems may return.

Elimination with pivoting gives the exact solution of (A + E)·x = b, with |E| ≤ 3n·v·|L|·|U|: n
roundings in the factors, and n in each of the two substitutions. Which element of E is large
depends on the order of the pivots, so every element is allowed the largest. That also covers
complete pivoting and Householder's QR. It does not cover a product with the computed inverse,
whose residual grows with the condition number.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..arguments import Array
from ..linalg import System, is_finite, read_system, solution
from .expected import ANY_SPECIAL, Expected, Gradients, Residual
from .precision import Precision
from .rules import finite_part

NEARLY_SINGULAR = "the call raised on a matrix that is not finite, or is singular within rounding"


def growth(a: Array) -> Array:
    """Return the largest element of |L|·|U|, for elimination with partial pivoting."""
    n = a.shape[-1]
    lu = finite_part(a).reshape(int(np.prod(a.shape[:-2])), n, n).copy()
    each = np.arange(len(lu))
    for k in range(n - 1):
        pivot = k + abs(lu[:, k:, k]).argmax(-1)
        lu[each, k], lu[each, pivot] = lu[each, pivot], lu[each, k]
        lu[:, k + 1 :, k] /= np.where(lu[:, k, k] == 0, 1, lu[:, k, k])[:, None]
        lu[:, k + 1 :, k + 1 :] -= lu[:, k + 1 :, k, None] * lu[:, None, k, k + 1 :]
    product = (abs(np.tril(lu, -1)) + np.eye(n)) @ abs(np.triu(lu))
    return np.asarray(product.max((1, 2), initial=0).reshape(*a.shape[:-2], 1, 1))


@dataclass(frozen=True)
class Solver:
    """The errors of solving with a batch of matrices. An error of NaN means that none is known."""

    a: Array
    p: Precision
    size: Array
    """How large an element of |L|·|U| can be."""

    @staticmethod
    def of(a: Array, p: Precision) -> "Solver":
        # A kernel may factor the transpose, and rounding may lead it to other pivots.
        return Solver(a, p, 2 * np.maximum(growth(a), growth(a.mT)))

    @cached_property
    def change(self) -> Array:
        """The bound on E. Loading A, storing x and two reciprocals of pivots add four roundings."""
        change = (3 * self.a.shape[-1] + 4) * (self.p.unit * self.size + self.p.floor)
        # The reciprocal of a larger pivot would underflow.
        return np.where(is_finite(self.a) & (self.size * self.p.working.normal < 1), change, np.nan)

    @cached_property
    def inverse(self) -> Array:
        return abs(solution(self.a, np.eye(self.a.shape[-1])))

    @cached_property
    def sensitivity(self) -> Array:
        """For each element of x, how far a residual of 1 in every equation can move it."""
        rows = self.inverse.sum(-1, keepdims=True)
        total = rows.sum(-2, keepdims=True)
        # Within this limit A + E is invertible, and its solution is at most twice as large.
        regular = (self.change * total < 1 / 2) & (total * self.p.working.normal < 1)
        return np.where(regular, rows, np.nan)

    def residual(self, length: Array) -> Array:
        """Bound |a·x − b| for a computed column x whose magnitudes add up to `length`."""
        underflow = 2 * self.a.shape[-1] ** 2 * self.p.floor * (1 + self.size)
        in_range = 4 * np.maximum(self.size, 1) * length < self.p.working.largest
        return np.where(in_range, self.change * length + underflow, np.nan)

    def solve(self, b: Array) -> tuple[Array, Array]:
        """Return the solution, and its error: the inverse applied to the residual."""
        x = solution(self.a, b)
        return x, self.sensitivity * self.residual(2 * abs(x).sum(-2, keepdims=True))


def within(value: Array, error: Array) -> Expected:
    """Return `value ± error`, which allows anything where either is not finite."""
    error = np.where(np.isfinite(value + error), error, np.inf)
    value = finite_part(value)
    return Expected(value, error, np.zeros(value.shape, np.uint8), abs(value).max(initial=0))


def left_residual(A: Array, B: Array, out: Array) -> Array:
    return np.asarray(A @ out - B)


def right_residual(A: Array, B: Array, out: Array) -> Array:
    return np.asarray(out @ A - B)


def vector_residual(A: Array, B: Array, out: Array) -> Array:
    return np.asarray((A @ out[..., None])[..., 0] - B)


def residual(call: System, solver: Solver, out: Array) -> Residual:
    x = abs(call.as_columns(out).astype(np.float64))
    error = solver.residual(x.sum(-2, keepdims=True))
    known = np.isfinite(error) & np.isfinite(call.b).all(-2, keepdims=True)
    largest = abs(call.a).max((-2, -1), keepdims=True, initial=0)
    scale = largest * np.hypot.reduce(x, -2, keepdims=True, initial=0)
    name, function = ("A·out − B", left_residual) if call.left else ("out·A − B", right_residual)
    parts = call.as_given(np.where(known, error, np.inf)), call.as_given(scale)
    return Residual(name, vector_residual if call.vector else function, *parts)


def linalg_solve(p: Precision, **args: Any) -> Expected:
    """For each returned column x, |A·x − b| ≤ r = (3n + 4)·v·2·max(|L|·|U|)·Σ|x|, however
    ill-conditioned A is. Each element is within 2·|A⁻¹|·r, unless A is singular within rounding.
    """
    call = read_system(**args)
    solver = Solver.of(call.a, p)
    found = within(*solver.solve(call.b))
    if not np.isfinite(call.b).all():
        # NaN and infinity must reach each element that depends on them by more than rounding.
        doubt = 2 * solver.sensitivity * solver.change * solver.inverse.sum(-2, keepdims=True)
        reached = (solver.inverse > doubt) @ ~np.isfinite(call.b)
        value, error = np.where(reached, np.nan, found.value), np.where(reached, 0, found.error)
        found = Expected(value, error, ANY_SPECIAL * reached, found.scale)
    reason = NEARLY_SINGULAR if np.isnan(solver.sensitivity).any() else None
    found = replace(found.map(call.as_given), may_raise=reason)

    def with_residual(seen: Mapping[str, Array]) -> Expected:
        return replace(found, residuals=(residual(call, solver, seen["out"]),))

    return replace(found, chosen=with_residual)


def linalg_solve_gradient(p: Precision, upstream: Array, **args: Any) -> Gradients:
    """B's is the solution Y of Aᵀ·Y = upstream, with the bound of a solution. A's is −Y·Xᵀ, with
    the errors of both factors and of their sum of products.
    """
    call = read_system(**args)
    solver = Solver.of(call.a, p)
    x, x_error = solver.solve(call.b)
    y, y_error = replace(solver, a=call.a.mT).solve(call.as_columns(upstream))
    x_size, y_size = abs(x) + x_error, abs(y) + y_error

    def summed(value: Array, size: Array, error: Array, terms: int, like: Array) -> Expected:
        """Add up the gradient over the axes along which its argument was broadcast."""
        shape = (1,) * (value.ndim - like.ndim) + like.shape
        axes = tuple(axis for axis, length in enumerate(shape) if length == 1)
        terms *= value.size // max(like.size, 1)
        value, size, error = (part.sum(axes).reshape(like.shape) for part in (value, size, error))
        error = error + (terms + 2) * (p.unit * size + p.floor)
        return within(value, np.where(2 * size < p.working.largest, error, np.nan))

    product_error = y_error @ x_size.mT + abs(y) @ x_error.mT + p.tf32_loss * (y_size @ x_size.mT)
    of_a = summed(-y @ x.mT, y_size @ x_size.mT, product_error, x.shape[-1], call.a)
    of_b = summed(y, y_size, y_error, 1, call.b)
    return {"A": of_a if call.left else of_a.map(np.matrix_transpose), "B": of_b.map(call.as_given)}
