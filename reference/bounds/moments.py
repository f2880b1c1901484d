"""Bounds and gradients of var and std."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..arguments import Array
from ..reducing import Reduction
from ..reduction import degrees_of_freedom
from . import stable
from .balls import Ball
from .expected import NAN, Expected, Gradients, unjudged
from .precision import Precision
from .ranges import count_of, in_power_range, in_step_range
from .reduction import as_gradient
from .rules import expect_exact, finite_part


def _read(
    p: Precision, input: Array, dim: Any, correction: Any, keepdim: bool
) -> tuple[Reduction, Ball, float]:
    r = Reduction.over(input, dim, keepdim)
    return r, Ball.of(r.rows(input), p), degrees_of_freedom(r.terms, correction)


def _variance(x: Ball, freedom: float) -> Ball:
    return stable.variance(x, 1, x.shape[1] - freedom, keepdims=True)


def var(p: Precision, **args: Any) -> Expected:
    """2u·|ref| + the running error of Σ(x − mean)² / (K − correction), in two passes or by
    Welford's updates.
    """
    r, x, freedom = _read(p, **args)
    return _variance(x, freedom).rounded().map(r.as_output)


def std(p: Precision, **args: Any) -> Expected:
    """2u·|ref| + the running error of √(Σ(x − mean)² / (K − correction)), in two passes or by
    Welford's updates.
    """
    r, x, freedom = _read(p, **args)
    return in_step_range(_variance(in_power_range(x), freedom).sqrt(), p).rounded().map(r.as_output)


def _deviations_times(x: Ball, up: Array, divisor: Ball) -> Expected:
    """Bound up·(x − mean) / divisor, with the factors taken in any order."""
    p, deviations = x.p, x - stable.centre(x, 1, keepdims=True)
    direct = deviations * (Ball.of(up, p) / divisor)
    # What a partial product loses to underflow, the remaining factors magnify.
    least = np.maximum(divisor.size - divisor.radius, 0)
    factors = deviations.size + deviations.radius, abs(finite_part(up)), 1 / least, divisor.size
    a, b, c, d = (np.maximum(factor, 1) for factor in factors)
    count = max(x.shape[1], 1)
    lost = 4 * p.floor * count * np.maximum(a * b, np.maximum(a, b) * c)
    direct = replace(direct, radius=direct.radius + lost)
    in_range = (4 * a * b * c <= p.working.largest) & (4 * d <= p.sums.largest)
    may_be_nonfinite = direct.may_be_nonfinite | ~in_range
    # The chain rule also goes through the mean, and subtracts an average that is ideally zero.
    average = direct.mean(1, keepdims=True)
    may_be_nonfinite = (
        may_be_nonfinite | may_be_nonfinite.any(1, keepdims=True) | average.may_be_nonfinite
    )
    radius = direct.radius + average.radius
    whole = direct.step(direct.value, radius, may_be_nonfinite, 3, 0, direct.may_overflow)
    nonfinite = ~np.isfinite(direct.value).all(1, keepdims=True)
    expected = whole.rounded().allowing(np.asarray(NAN * nonfinite))
    # Where a derivative of zero meets NaN or an infinity, the product may be zero or not finite.
    flat = (deviations.value == 0) & ~np.isfinite(up)
    expected = expected.or_else(expect_exact(np.zeros(x.shape), p), flat)
    # With no degree of freedom left, the result is not finite anywhere near.
    return unjudged(expected, divisor.value == 0)


def var_gradient(p: Precision, upstream: Array, **args: Any) -> Gradients:
    """2u·|ref| + the running error of 2·upstream·(x − mean) / (K − correction)."""
    r, x, freedom = _read(p, **args)
    return as_gradient(_deviations_times(x, upstream.reshape(-1, 1), count_of(freedom / 2, p)), r)


def std_gradient(p: Precision, upstream: Array, **args: Any) -> Gradients:
    """2u·|ref| + the running error of upstream·(x − mean) / (out·(K − correction))."""
    r, x, freedom = _read(p, **args)
    up, out = upstream.reshape(-1, 1), _variance(x, freedom).sqrt()
    kept = replace(out, radius=out.radius + p.output.unit * out.size + p.output.subnormal)
    expected = _deviations_times(x, up, kept * freedom)
    # Dividing by a result that has overflowed gives zero.
    overflows = out.may_have_overflowed | (2 * (out.size + out.radius) > p.output.largest)
    expected = unjudged(expected, overflows | (freedom == 0))
    if not freedom or not r.terms:
        return as_gradient(expected, r)

    # Equal terms are a kink, where the one-sided derivatives are ± this slope.
    slope = np.sqrt((r.terms - 1) / (r.terms * freedom)) * (1 + p.chain(r.terms + 8, 9))
    equal = (x.value == x.value[:, :1]).all(1, keepdims=True)
    kink = equal & np.isfinite(x.value) & ~overflows & (4 * abs(up) < p.working.largest)
    value = np.where(kink, 0, expected.value)
    error = np.where(kink, slope * abs(up) + p.floor + p.output.subnormal, expected.error)
    return as_gradient(
        replace(expected, value=value, error=error, special=expected.special * ~kink), r
    )
