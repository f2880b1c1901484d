"""What a least-squares fit may be. `pseudoinverse` says how sure the rank is."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..arguments import Array, in_double
from ..least_squares import Fit, read_fit
from ..linalg import hermitian_transpose as adjoint
from ..linalg import is_finite
from .expected import Expected, Gradients, Residual
from .matrix_balls import MatrixBall, Rounding, or_infinite, within
from .precision import Precision
from .pseudoinverse import RankCutoff
from .spectrum import Seen, frobenius, lengths, range_error

UNDEFINED = 'the call raised on a B that is not finite, or for "gels" on a matrix near a lower rank'


def normal_residual(A: Array, B: Array, out: Array) -> Array:
    if B.ndim < A.ndim:
        return np.asarray((A.conj().mT @ (A @ out[..., None] - B[..., None]))[..., 0])
    return np.asarray(A.conj().mT @ (A @ out - B))


def or_empty(found: Expected, is_given: bool, may_be_either: bool = False) -> Expected:
    """Return `found`, or an empty output in its place."""
    nothing = np.zeros(0, found.value.dtype)
    empty = Expected(nothing, np.zeros(0), np.zeros(0, np.uint8), 0.0)
    first, other = (found, empty) if is_given else (empty, found)
    return replace(first, reshaped=lambda shape: other) if may_be_either else first


@dataclass(frozen=True)
class FitErrors:
    """The errors of one call. Each is a row, with a number for each column of B."""

    p: Precision
    fit: Fit

    @cached_property
    def cut(self) -> RankCutoff:
        return RankCutoff.of(self.p, self.fit.matrix, pivoted=self.fit.driver == "gelsy")

    @property
    def is_full(self) -> Array:
        """Where every sound kernel finds the full rank."""
        return np.asarray(self.cut.surely_kept.all(-1, keepdims=True))

    @property
    def is_defined(self) -> Array:
        # A kernel may scale all columns of B alike, so one that is not finite spoils the others.
        return np.asarray((self.is_full | (self.fit.driver != "gels")) & is_finite(self.fit.b))

    @cached_property
    def of_residual(self) -> Array:
        """Bound the change in B − A·X."""
        fit, cut, spectrum = self.fit, self.cut, self.cut.spectrum
        size, m = lengths(fit.b), fit.b.shape[-2]
        # B is reflected with A. A's own error acts on X, and turns the span towards the residual.
        acted_on = np.where(cut.inverse > 0, lengths(fit.x) / cut.inverse, 0)
        acted_on = acted_on + lengths(fit.residual)
        underflow = range_error(self.p, m * m, size, cut.inverse, spectrum.largest)
        error = 4 * spectrum.relative * size + cut.turn * acted_on
        return np.where(self.is_defined, error + underflow / np.maximum(cut.inverse, 1), np.nan)

    @property
    def of_solution(self) -> Array:
        underflow = self.fit.x.shape[-2] * self.p.floor
        return np.asarray(self.of_residual * self.cut.closeness + underflow)

    def normal_equations(self, out: Array) -> Residual:
        """Return the residual that a kernel's solution must have, whatever rank it chose."""
        fit, cut, spectrum, p = self.fit, self.cut, self.cut.spectrum, self.p
        size, x, top = lengths(fit.b), lengths(fit.as_columns(out)), spectrum.largest
        # The threshold limits the solution, so only a huge B or a tiny A explains an overflow.
        limit = 2 * cut.slack * size * cut.largest_inverse
        x = np.where(np.isfinite(x), x, limit)
        dropped = cut.dropped + (cut.slack > 1) * ~self.is_full * cut.slack * spectrum.absolute
        error = (4 * spectrum.absolute + dropped) * (size + top * x)
        error = error + range_error(p, fit.b.shape[-2] * fit.x.shape[-2], size + x, top, top)
        error = np.where(self.is_defined, or_infinite(error), np.inf)
        error, scale = fit.as_given(error), fit.as_given(top * size)
        return Residual("Aᴴ·(A·out − B)", normal_residual, error, scale)

    def solution(self) -> Expected:
        found = within(self.fit.x, self.of_solution).map(self.fit.as_given)
        found = self.cut.spectrum.may_raise(found)
        if not self.is_defined.all():
            found = replace(found, may_raise=found.may_raise or UNDEFINED)

        def with_residual(seen: Seen) -> Expected:
            return replace(found, residuals=(self.normal_equations(in_double(seen["out"])),))

        return replace(found, chosen=with_residual)

    def squares(self) -> Expected:
        r, moved = lengths(self.fit.residual), self.of_residual
        error = moved * (2 * r + moved) + (r + moved) ** 2 * self.cut.spectrum.relative
        error = error + range_error(self.p, self.fit.b.shape[-2], r + moved, r + moved)
        return within((r**2)[..., 0, :], error[..., 0, :])

    def through_solution(self, g: Array) -> tuple[MatrixBall, MatrixBall]:
        """Return the gradients of A and B, for the upstream gradient g of X = pinv(A)·B."""
        fit, cut, rounding = self.fit, self.cut, Rounding.of(self.p, self.fit.x)
        size, (n, columns) = frobenius(g) * frobenius(fit.b), g.shape[-2:]
        of_a, a_error = cut.pull_back(g @ adjoint(fit.b), size)
        a_error = a_error + columns * rounding.unit * size * 3 * cut.inverse * cut.closeness
        b_error = 2 * cut.turn * cut.inverse * lengths(g)
        b_error = b_error + range_error(self.p, n, lengths(g), cut.inverse)
        pairs = (of_a, a_error), (adjoint(fit.matrix.inverse) @ g, b_error)
        a, b = (ball(x, np.where(self.is_defined, error, np.nan), rounding) for x, error in pairs)
        return a, b

    def through_squares(self, g: Array) -> tuple[MatrixBall, MatrixBall]:
        """Return the same for the squared residuals, which do not change with X at its best."""
        rounding, x_error = Rounding.of(self.p, self.fit.x), self.of_solution
        # A kernel forms the residual from its own X, whose error A magnifies.
        r_error = self.of_residual + self.cut.spectrum.largest * x_error
        of_b = ball(self.fit.residual, r_error, rounding) * MatrixBall.of(2 * g, rounding)
        return -of_b @ ball(self.fit.x, x_error, rounding).adjoint, of_b


def ball(value: Array, radius: Array, rounding: Rounding) -> MatrixBall:
    return MatrixBall(value, np.broadcast_to(radius, value.shape), rounding)


def linalg_lstsq(p: Precision, **args: Any) -> tuple[Expected, ...]:
    """With linalg_pinv's relative error θ, a column x is within (4ε·‖b‖ + θ·(σ·‖x‖ + ‖r‖))/gap,
    where r is its residual and σ the last value that is kept. Whatever the rank, Aᴴ·r is within
    4ε·σ₁·(‖b‖ + σ₁·‖x‖), apart from the values that are dropped.
    """
    fit = read_fit(**args)
    errors, (m, n) = FitErrors(p, fit), fit.matrix.a.shape[-2:]
    cut, spectrum = errors.cut, errors.cut.spectrum
    # torch documents residuals for every driver, though it has none for "gelsy".
    in_doubt = fit.driver == "gelsy" or (fit.driver != "gels" and not errors.is_full.all())
    optional = bool(m > n and cut.maybe_kept.all() and in_doubt)
    values = within(spectrum.s[..., 0, :], spectrum.absolute[..., 0])
    return (
        errors.solution(),
        or_empty(errors.squares(), fit.has_residuals, optional),
        or_empty(cut.rank(), fit.driver != "gels"),
        or_empty(values, fit.driver in ("gelsd", "gelss")),
    )


def linalg_lstsq_gradient(p: Precision, upstream: Any, **args: Any) -> Gradients:
    """Those of X = pinv(A)·B, with the bounds of linalg_pinv, and those of the squared residuals.
    The singular values have no gradient.
    """
    fit = read_fit(**args)
    errors = FitErrors(p, fit)
    of_a, of_b = errors.through_solution(fit.as_columns(upstream[0]))
    if fit.has_residuals:
        more_a, more_b = errors.through_squares(upstream[1][..., None, :])
        of_a, of_b = of_a + more_a, of_b + more_b
    return {
        "A": of_a.summed_to(fit.matrix.a.shape).rounded(),
        "B": of_b.summed_to(fit.b.shape).rounded().map(fit.as_given),
    }
