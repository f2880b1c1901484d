"""What a least-squares fit may be. `pseudoinverse` says how sure the rank is."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..arguments import Array, in_double
from ..least_squares import Fit, read_fit
from ..linalg import hermitian_transpose as adjoint
from ..linalg import is_finite
from .expected import Expected, Gradients, Residual
from .matrix_balls import largest, or_infinite, within
from .precision import Precision
from .pseudoinverse import Cut
from .rules import broadcast_axes
from .spectrum import (
    NOT_FINITE,
    Seen,
    frobenius,
    lengths,
    range_error,
)

NOT_FULL_RANK = 'the driver "gels" raised on a matrix that is of lower rank within rounding'


def normal_residual(A: Array, B: Array, out: Array) -> Array:
    if B.ndim < A.ndim:
        return np.asarray((A.conj().mT @ (A @ out[..., None] - B[..., None]))[..., 0])
    return np.asarray(A.conj().mT @ (A @ out - B))


def residual_error(fit: Fit, cut: Cut) -> Array:
    """Bound the change in each column of B − A·X. That of X is larger by 1/gap."""
    spectrum, size, x = cut.spectrum, lengths(fit.b), lengths(fit.x)
    # B is reflected with A. A's own error acts on X, and turns the span towards the residual.
    error = 4 * spectrum.relative * size + cut.turn * (x / cut.inverse + lengths(fit.residual))
    error = np.where(cut.inverse == 0, 4 * spectrum.relative * size + 0 * cut.turn, error)
    return error + range_error(
        spectrum.p, fit.matrix.a.shape[-2] ** 2, size, cut.inverse, spectrum.largest
    ) / np.maximum(cut.inverse, 1)


def or_empty(found: Expected, is_given: bool, may_be_either: bool = False) -> Expected:
    """Return `found`, or an empty output in its place."""
    nothing = np.zeros(0, found.value.dtype)
    empty = Expected(nothing, np.zeros(0), np.zeros(0, np.uint8), 0.0)
    first, other = (found, empty) if is_given else (empty, found)
    return replace(first, reshaped=lambda shape: other) if may_be_either else first


def linalg_lstsq(p: Precision, **args: Any) -> tuple[Expected, ...]:
    """With linalg_pinv's relative error θ, a column x is within (4ε·‖b‖ + θ·(σ·‖x‖ + ‖r‖))/gap,
    where r is its residual and σ the last value that is kept. Whatever the rank, Aᴴ·r is within
    4ε·σ₁·(‖b‖ + σ₁·‖x‖), apart from the values that are dropped.
    """
    fit = read_fit(**args)
    cut = Cut.of(p, fit.matrix, pivoted=fit.driver == "gelsy")
    spectrum, (m, n), moved = cut.spectrum, fit.matrix.a.shape[-2:], residual_error(fit, cut)
    is_full = cut.sides[0].all(-1, keepdims=True)
    undefined = (fit.driver == "gels") & ~is_full
    # A kernel may scale all columns of B alike, so that one that is not finite spoils the others.
    unknown = undefined | ~is_finite(fit.b)
    moved = np.where(unknown, np.nan, moved)
    solution = within(fit.x, moved * cut.closeness + n * p.floor).map(fit.as_given)

    def with_residual(seen: Seen) -> Expected:
        size, x = lengths(fit.b), lengths(fit.as_columns(in_double(seen["out"])))
        dropped = cut.dropped + (cut.slack > 1) * (cut.dropped > 0) * cut.slack * spectrum.absolute
        error = (4 * spectrum.absolute + dropped) * (size + spectrum.largest * x)
        error = error + range_error(p, m * n, size + x, spectrum.largest, spectrum.largest)
        error = error + 0 * range_error(
            p, 1, size, largest(np.where(cut.sides[1], 1 / spectrum.s, 0)) * is_full
        )
        parts = np.where(unknown, np.inf, or_infinite(error)), spectrum.largest * size
        residual = Residual("Aᴴ·(A·out − B)", normal_residual, *map(fit.as_given, parts))
        return replace(solution, residuals=(residual,))

    first = spectrum.may_raise(replace(solution, chosen=with_residual))
    first = first if np.isfinite(fit.b).all() else replace(first, may_raise=NOT_FINITE)
    r = lengths(fit.residual)
    error = moved * (2 * r + moved) + (r + moved) ** 2 * spectrum.relative
    squares = within(r**2, error + range_error(p, m, r + moved, r + moved)).map(
        lambda x: x[..., 0, :]
    )
    # torch documents residuals for every driver, though it has none for "gelsy".
    may_be_full = cut.sides[1].all() and (fit.driver == "gelsy" or not is_full.all())
    values = within(spectrum.s[..., 0, :], spectrum.absolute[..., 0])
    return (
        replace(first, may_raise=NOT_FULL_RANK) if undefined.any() else first,
        or_empty(squares, fit.has_residuals, bool(m > n and may_be_full and fit.driver != "gels")),
        or_empty(cut.rank(), fit.driver != "gels"),
        or_empty(values, fit.driver in ("gelsd", "gelss")),
    )


def linalg_lstsq_gradient(p: Precision, upstream: Any, **args: Any) -> Gradients:
    """Those of X = pinv(A)·B, with the bounds of linalg_pinv, and those of the squared residuals.
    The singular values have no gradient.
    """
    fit = read_fit(**args)
    cut = Cut.of(p, fit.matrix, pivoted=fit.driver == "gelsy")
    g, (m, n) = fit.as_columns(upstream[0]), fit.matrix.a.shape[-2:]
    of_a, a_error = cut.pull_back(g @ adjoint(fit.b), frobenius(g) * frobenius(fit.b))
    a_error = a_error * (1 + fit.b.shape[-1] / (m + n + 1))
    of_b = adjoint(fit.matrix.inverse) @ g
    b_error = 2 * cut.turn * cut.inverse * lengths(g) + range_error(p, n, lengths(g), cut.inverse)
    if fit.has_residuals:
        weight, x, moved = 2 * upstream[1][..., None, :], lengths(fit.x), residual_error(fit, cut)
        # A kernel forms the residual from its own X, whose error A magnifies.
        x_error, r = moved * cut.closeness, lengths(fit.residual)
        r_error = moved + cut.spectrum.largest * x_error
        terms = abs(weight) * (
            r_error * (x + x_error) + r * x_error + (fit.b.shape[-1] * p.unit + p.tf32_loss) * r * x
        )
        underflow = range_error(
            p, fit.b.shape[-1], largest(abs(weight)), largest(r + r_error), largest(x)
        )
        of_a, a_error = (
            of_a - (weight * fit.residual) @ adjoint(fit.x),
            a_error + terms.sum(-1, keepdims=True) + underflow,
        )
        of_b, b_error = of_b + weight * fit.residual, b_error + abs(weight) * r_error + underflow
    defined = (cut.sides[0].all(-1, keepdims=True) | (fit.driver != "gels")) & is_finite(fit.b)

    def summed(value: Array, error: Array, like: Array) -> Expected:
        """Add up the gradient over the axes along which its argument was broadcast."""
        error = np.where(defined, error, np.nan) + value.size // max(like.size, 1) * p.unit * abs(
            value
        )
        axes = broadcast_axes(like.shape, value.shape)
        return within(*(x.sum(axes).reshape(like.shape) for x in (value, error)))

    return {
        "A": summed(of_a, a_error, fit.matrix.a),
        "B": summed(of_b, b_error, fit.b).map(fit.as_given),
    }
