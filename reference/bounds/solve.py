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

from ..arguments import Array, in_double
from ..elimination import eliminate, unpacked
from ..linalg import System, is_finite, matrices, read_system, solution
from .expected import ANY_SPECIAL, Expected, Gradients, Residual
from .matrix_balls import MatrixBall, Rounding, following_nan, largest, or_infinite
from .precision import Precision
from .rules import finite_part

NOT_FINITE = "the call raised on a matrix that is not finite, or is about to overflow"
NEARLY_SINGULAR = "the call raised on a matrix that is not finite, or is singular within rounding"


def growth(a: Array) -> Array:
    """Return the largest element of |L|·|U|, for elimination with partial pivoting."""
    lower, upper = unpacked(eliminate(finite_part(a))[0])
    return largest(abs(lower) @ abs(upper))


@dataclass(frozen=True)
class Solver:
    """The errors of solving with a batch of matrices. An error of NaN means that none is known."""

    a: Array
    r: Rounding
    size: Array
    """How large an element of |L|·|U| can be."""

    @staticmethod
    def of(a: Array, p: Precision) -> "Solver":
        # A kernel may factor the transpose, and rounding may lead it to other pivots.
        return Solver(a, Rounding.of(p, a), 2 * np.maximum(growth(a), growth(a.mT)))

    def for_matrix(self, a: Array) -> "Solver":
        """Return the solver of `a` in the same arithmetic, which may be this one."""
        return self if a is self.a else Solver.of(a, self.r.p)

    @property
    def transposed(self) -> "Solver":
        return replace(self, a=self.a.mT)

    @cached_property
    def change(self) -> Array:
        """The bound on E. Loading A, storing x and two reciprocals of pivots add four roundings."""
        change = (3 * self.a.shape[-1] + 4) * (self.r.unit * self.size + self.r.floor)
        # The reciprocal of a larger pivot would underflow.
        return np.where(is_finite(self.a) & (self.size < self.r.largest), change, np.nan)

    @cached_property
    def exact_inverse(self) -> Array:
        return solution(self.a, np.eye(self.a.shape[-1]))

    @cached_property
    def inverse_size(self) -> Array:
        return abs(self.exact_inverse)

    @cached_property
    def sensitivity(self) -> Array:
        """For each element of x, how far a residual of 1 in every equation can move it."""
        rows = self.inverse_size.sum(-1, keepdims=True)
        total = rows.sum(-2, keepdims=True)
        # Within this limit A + E is invertible, and its solution is at most twice as large.
        regular = (self.change * total < 1 / 2) & (total < self.r.largest)
        return np.where(regular, rows, np.nan)

    @property
    def may_raise(self) -> str | None:
        return NEARLY_SINGULAR if np.isnan(self.sensitivity).any() else None

    def residual(self, length: Array) -> Array:
        """Bound |a·x − b| for a computed column x whose magnitudes add up to `length`."""
        underflow = 2 * self.a.shape[-1] ** 2 * self.r.floor * (1 + self.size)
        in_range = np.maximum(self.size, 1) * length < self.r.largest
        return np.where(in_range, self.change * length + underflow, np.nan)

    def solve(self, b: Array | None = None) -> MatrixBall:
        """Solve for b, by default the identity. The error is the inverse times the residual."""
        x = self.exact_inverse if b is None else solution(self.a, b)
        error = self.sensitivity * self.residual(2 * abs(x).sum(-2, keepdims=True))
        return MatrixBall(x, error, self.r)

    def inverted(self) -> MatrixBall:
        """Return the inverse, found by columns or by rows."""
        columns, rows = self.solve(), self.transposed.solve().transposed
        return replace(columns, radius=np.maximum(columns.radius, rows.radius))


def left_residual(A: Array, B: Array, out: Array) -> Array:
    return np.asarray(A @ out - B)


def right_residual(A: Array, B: Array, out: Array) -> Array:
    return np.asarray(out @ A - B)


def vector_residual(A: Array, B: Array, out: Array) -> Array:
    return np.asarray((A @ out[..., None])[..., 0] - B)


def residual(call: System, solver: Solver, out: Array) -> Residual:
    x = abs(in_double(call.as_columns(out)))
    error = solver.residual(x.sum(-2, keepdims=True))
    known = np.isfinite(error) & np.isfinite(call.b).all(-2, keepdims=True)
    scale = largest(call.a) * np.hypot.reduce(x, -2, keepdims=True, initial=0)
    name, function = ("A·out − B", left_residual) if call.left else ("out·A − B", right_residual)
    parts = call.as_given(np.where(known, error, np.inf)), call.as_given(scale)
    return Residual(name, vector_residual if call.vector else function, *parts)


def linalg_solve(p: Precision, **args: Any) -> Expected:
    """For each returned column x, |A·x − b| ≤ r = (3n + 4)·v·2·max(|L|·|U|)·Σ|x|, however
    ill-conditioned A is. Each element is within 2·|A⁻¹|·r, unless A is singular within rounding.
    """
    call = read_system(**args)
    solver = Solver.of(call.a, p)
    found = solver.solve(call.b).rounded()
    if not np.isfinite(call.b).all():
        # NaN and infinity must reach each element that depends on them by more than rounding.
        doubt = 2 * solver.sensitivity * solver.change * solver.inverse_size.sum(-2, keepdims=True)
        reached = (solver.inverse_size > doubt) @ ~np.isfinite(call.b)
        value, error = np.where(reached, np.nan, found.value), np.where(reached, 0, found.error)
        found = Expected(value, error, ANY_SPECIAL * reached, found.scale)
    found = replace(found.map(call.as_given), may_raise=solver.may_raise)

    def with_residual(seen: Mapping[str, Array]) -> Expected:
        return replace(found, residuals=(residual(call, solver, seen["out"]),))

    return replace(found, chosen=with_residual)


def linalg_solve_gradient(p: Precision, upstream: Array, **args: Any) -> Gradients:
    """B's is the solution Y of Aᴴ·Y = upstream, with the bound of a solution. A's is −Y·Xᴴ, with
    the errors of both factors and of their sum of products.
    """
    call = read_system(**args)
    solver = Solver.of(call.a, p)
    y = replace(solver, a=call.a.mT.conj()).solve(call.as_columns(upstream))
    of_a = (-y @ solver.solve(call.b).adjoint).summed_to(call.a.shape)
    of_b = y.summed_to(call.b.shape).map(call.as_given)
    return {"A": (of_a if call.left else of_a.transposed).rounded(), "B": of_b.rounded()}


def inverse_residual(A: Array, out: Array) -> Array:
    right, left = A @ out - np.eye(A.shape[-1]), out @ A - np.eye(A.shape[-1])
    of_right, of_left = (abs(x).max((-2, -1), keepdims=True, initial=0) for x in (right, left))
    return np.asarray(np.where(of_left < of_right, left, right))


def linalg_inv(p: Precision, A: Array) -> Expected:
    """The bound of linalg_solve for B = I. A kernel may solve by columns or by rows, so only one of
    A·X − I and X·A − I has to be small.
    """
    a = matrices("A", A)
    solver = Solver.of(a, p)
    found = following_nan(lambda x: solver.for_matrix(x).inverted().rounded(), a)

    def with_residual(seen: Mapping[str, Array]) -> Expected:
        x = abs(in_double(seen["out"]))
        length = largest(np.maximum(x.sum(-1), x.sum(-2))[..., None])
        error, scale = or_infinite(solver.residual(length)), largest(a) * largest(x)
        name = "the smaller of A·out − I and out·A − I"
        return replace(found, residuals=(Residual(name, inverse_residual, error, scale),))

    return replace(found, may_raise=solver.may_raise, chosen=with_residual)


def linalg_inv_gradient(p: Precision, upstream: Array, A: Array) -> Gradients:
    """The running error of −Xᴴ·upstream·Xᴴ, where X has the bound of the inverse."""
    x = Solver.of(matrices("A", A), p).inverted().adjoint
    return {"A": (-x @ MatrixBall.of(upstream, x.r) @ x).entangled().rounded()}
