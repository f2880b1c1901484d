"""Sound algorithms, on balls, for the functions that oscillate or have many poles."""

from dataclasses import replace

import numpy as np

from .. import unary
from ..arguments import Array
from .ball_rules import unknown, widened
from .balls import ULPS, Ball, Function
from .rules import finite_part

SHIFT = 10
"""From here on the asymptotic series of log Γ and its derivatives reach float64's precision."""
SINC_SERIES = 0.25
"""Below this, cos(πx) − sinc(x) loses more than two bits, and all of them as x nears 0."""
BESSEL_OVERFLOWS = 715.0
"""From here on I₀ and I₁ are beyond the range of float64."""


def lipschitz(t: Ball, value: Array, steepest: Array | float, ulps: float = ULPS) -> Ball:
    """Bound `value`, the result of a function of t whose slope is at most `steepest`."""
    radius, may_be_nonfinite = t.as_operand()
    return t.step(
        value, radius * steepest, may_be_nonfinite, 2 * ulps, np.isfinite(t.value) * ulps, False
    )


def wave(t: Ball, function: Function) -> Ball:
    """Apply sin or cos."""
    return lipschitz(t, function(t.value), 1)


def sinc(x: Ball) -> Ball:
    """πx is rounded, as the definition has it."""
    t = x * np.pi
    value = np.where(np.isinf(x.value), np.nan, unary.sinc(x.value))
    return lipschitz(t, value, 2 / np.maximum(t.size, 4), ULPS + 1)


def sinc_slope(x: Ball, y: Ball) -> Ball:
    def series(x: Array) -> Array:
        # The derivative of Σ (−t²)ᵏ/(2k + 1)!, term by term.
        t, k = np.pi * x, np.arange(9, 0, -1)
        terms = (-1.0) ** k * 2 * k / unary.special().factorial(2 * k + 1)
        return np.asarray(np.pi * t * np.polyval(terms, t * t))

    return x.apply(series).where(x.size < SINC_SERIES, (wave(x * np.pi, np.cos) - y) / x)


def scaled_bessel(order: int, x: Ball) -> Ball:
    """Bound exp(−|x|) times I₀ or I₁. Up to 8, a kernel takes that from a Chebyshev series.

    Its terms cancel. Their sizes add up to 1 for I₀, and to |x|/2 for I₁.
    """
    scaled = x.apply(unary.special().i1e if order else unary.special().i0e)
    return widened(scaled, 2 * x.p.unit * (x.size / 2) ** order * (x.size <= 8))


def bessel(order: int, x: Ball) -> Ball:
    """Bound I₀ or I₁."""
    scaled = scaled_bessel(order, x)
    # exp|x| overflows before the result does, and its root does not. Halving is exact.
    root = replace(x, value=np.asarray(x.size / 2), radius=x.radius / 2).exp()
    limit = Ball.of(np.asarray(np.copysign(np.inf, x.value**order)), x.p)
    limit = replace(limit, may_overflow=np.asarray(np.isfinite(x.value)))
    return limit.where(abs(x.value) > BESSEL_OVERFLOWS, root * scaled * root)


def shifted(function: Function, z: Ball) -> Ball:
    """Bound, for z ≥ 0, the series at z + 10 minus the recurrence's steps. The two may cancel."""
    ball = z.apply(function, grows=True)
    far = function(np.clip(z.value, 0, SHIFT) + SHIFT)
    summed = abs(finite_part(far)) + abs(finite_part(far - ball.value))
    return widened(ball, 2 * ULPS * z.p.unit * summed * (z.value < SHIFT))


def angle(x: Ball) -> Ball:
    """Return πx minus a multiple of π. Subtracting the nearest integer from x first is exact."""
    return replace(x, value=np.asarray(x.value - np.rint(x.value))) * np.pi


def at_poles(x: Ball) -> Array:
    return np.asarray((x.value <= 0) & (x.value == np.rint(x.value)))


def with_poles(x: Ball, ball: Ball, function: Function) -> Ball:
    """Make the result exact at the poles 0, −1, −2, …, unless x has an error itself."""
    ball = unknown(ball, x.may_be_zero())
    pole = at_poles(x) & (x.radius == 0)
    return Ball.of(np.asarray(function(x.value)), x.p).where(pole, ball) if pole.any() else ball


def mirrored(x: Ball) -> Ball:
    """Return 1 − x for a negative x, as the reflection formulas need, and x itself elsewhere."""
    return (1 - x).where(x.value < 0, x)


def lgamma(x: Ball) -> Ball:
    ball = shifted(unary.lgamma, mirrored(x))
    if (negative := x.value < 0).any():
        reflected = float(np.log(np.pi)) - abs(wave(angle(x), np.sin)).log() - ball
        ball = reflected.where(negative, ball)
    return with_poles(x, ball, unary.lgamma)


def digamma(x: Ball) -> Ball:
    ball = shifted(unary.digamma, mirrored(x))
    if (negative := x.value < 0).any():
        t = angle(x)
        ball = (ball - np.pi * wave(t, np.cos) / wave(t, np.sin)).where(negative, ball)
    return with_poles(x, ball, unary.digamma)


def trigamma(x: Ball) -> Ball:
    """Its terms are all positive, so each step of the recurrence adds one rounding."""
    ball = mirrored(x).apply(lambda z: unary.special().zeta(2, z), ULPS + SHIFT / 2, grows=True)
    if (negative := x.value < 0).any():
        cosecant = np.pi / wave(angle(x), np.sin)
        ball = (cosecant * cosecant - ball).where(negative, ball)
    return with_poles(x, ball, lambda x: np.full(x.shape, np.inf))
