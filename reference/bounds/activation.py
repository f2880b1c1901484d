"""The bounds of the activations. All but prelu and glu are functions of one number."""

from dataclasses import replace
from math import frexp

import numpy as np

from .. import activation, unary
from ..activation import GELU_CUBIC, SELU_ALPHA, SELU_SCALE, channel_slopes, halves
from ..arguments import Array
from ..loss import softplus_of
from . import curves
from .ball_rules import either, stored, unknown, widened
from .balls import RUNNING, ULPS, Ball
from .curves import (
    IDENTITY,
    KINKS,
    Curve,
    Piece,
    chain_rule,
    exponent,
    flushed,
    like,
    piecewise,
    smooth,
)
from .expected import ANY_SPECIAL, NAN, Expected, Gradients, unjudged
from .precision import Precision
from .unary import tanh_slope

SATURATED = 40.0
"""Beyond this, a sigmoid and similar functions are 0 or 1 to every digit of float64."""
RAMP_ROUNDINGS = 8
"""x/6 + ½ is off by at most 4 roundoffs. That is 24 for x, or 8 relative to the edges at ±3."""
SOFTPLUS_THRESHOLD = 20
ROOT_2_OVER_PI = float(np.sqrt(2 / np.pi))
ZERO = Piece(lambda x: 0)


def logistic(x: Ball) -> Ball:
    """Bound an exponential, a sum and a quotient. No x is so large that NaN is allowed."""
    return flushed(x.apply(activation.sigmoid, ULPS + 2))


def logistic_slope(x: Ball, y: Ball) -> Ball:
    return either(logistic(x) * logistic(-x), y * (1 - y))


def log1p_exp(x: Ball) -> Ball:
    """Bound max(x, 0) + log1p(exp(−|x|)), which neither overflows nor loses a small result."""
    return x.apply(softplus_of, 2 * ULPS + 1)


def saturated(x: Ball, low: float = -np.inf, high: float = np.inf) -> Ball:
    """Clip a finite x, so that it cannot magnify the error of a factor that has vanished."""
    inside = np.asarray(x.value.clip(low, high))
    return x.where((inside == x.value) | ~np.isfinite(x.value), Ball.of(inside, x.p))


def clamp(min_val: float, max_val: float) -> Curve:
    return Curve([Piece(lambda x: min_val), IDENTITY, Piece(lambda x: max_val)], (min_val, max_val))


def leaky(negative_slope: float) -> Curve:
    return Curve([Piece(lambda x: x * negative_slope, lambda x, y: negative_slope), IDENTITY], [0])


def exponential(alpha: float, width: float = 1, scale: float = 1) -> Curve:
    """Return the curve that is scale·alpha·expm1(x/width) below 0, and scale·x above."""

    def inner(x: Ball) -> Ball:
        return x if width == 1 else exponent(x / width)

    def slope(x: Ball, y: Ball) -> Ball:
        # The saved output will not do, since y + scale·alpha cancels.
        return inner(x).exp() * (like(x, alpha) * scale / width)

    left = Piece(
        lambda x: inner(x).apply(np.expm1, grows=True) * alpha * scale, slope, reads_output=False
    )
    right = IDENTITY if scale == 1 else Piece(lambda x: x * scale, lambda x, y: scale)
    return Curve([left, right], [0])


def twice_cdf(x: Ball) -> Ball:
    """Bound 2Φ(x). A kernel may use 1 + erf, as the published definition does, or erfc."""
    t = x * float(np.sqrt(0.5))
    return either((-t).apply(unary.special().erfc), 1 + t.apply(unary.erf))


def tanh_argument(x: Ball) -> Ball:
    return (x + x * x * x * GELU_CUBIC) * ROOT_2_OVER_PI


def twice_tanh_cdf(x: Ball) -> Ball:
    t = tanh_argument(x)
    return either(logistic(t * 2) * 2, 1 + t.apply(np.tanh))


def gelu_curve(approximate: str) -> Curve:
    gate = twice_cdf if approximate == "none" else twice_tanh_cdf
    # The cubic saturates the tanh sooner.
    end = SATURATED if approximate == "none" else SATURATED / 4

    def value(x: Ball) -> Ball:
        return saturated(x, -end) * (gate(saturated(x, -end, end)) * 0.5)

    def slope(x: Ball, y: Ball) -> Ball:
        x = saturated(x, -end, end)
        if approximate == "none":
            density = (x * x * -0.5).exp() * ROOT_2_OVER_PI
        else:
            t, rate = tanh_argument(x), (1 + x * x * GELU_CUBIC * 3) * ROOT_2_OVER_PI
            density = tanh_slope(t, t.apply(np.tanh)) * rate
        return (gate(x) + x * density) * 0.5

    return Curve([Piece(value, slope, reads_output=False)])


def silu_slope(x: Ball, y: Ball) -> Ball:
    x = saturated(x, high=SATURATED)
    gate = logistic(x)
    return gate * (1 + x * (1 - gate))


def mish_gate(x: Ball) -> Ball:
    return log1p_exp(x).apply(np.tanh)


def mish_slope(x: Ball, y: Ball) -> Ball:
    x = saturated(x, high=SATURATED)
    gate = mish_gate(x)
    return gate + x * logistic(x) * (1 - gate * gate)


def softplus_curve(beta: float, threshold: float) -> Curve:
    curved = Piece(
        lambda x: log1p_exp(exponent(x * beta)) / beta,
        lambda x, y: logistic(exponent(x * beta)),
        reads_output=False,
    )
    pieces = [curved, IDENTITY] if beta > 0 else [IDENTITY, curved]
    # Scaling by a power of two is exact.
    roundings = 0 if abs(frexp(beta)[0]) == 0.5 else 3
    # The default threshold only avoids an overflow, so a kernel without one is right too.
    exact = curved if threshold == SOFTPLUS_THRESHOLD else None
    return Curve(pieces, [threshold / beta], roundings, exact=exact)


def softsign_slope(x: Ball, y: Ball) -> Ball:
    inverse = 1 / (1 + abs(x))
    return either(inverse * inverse, inverse - abs(y) * inverse)


def tanhshrink_slope(x: Ball, y: Ball) -> Ball:
    """By the chain rule, the upstream gradient is multiplied in before the two terms cancel."""
    t, upstream = x.apply(np.tanh), 1
    return either(t * t, upstream - upstream * (1 - t * t))


def ramp(x: Ball) -> Ball:
    return either((x + 3) / 6, x / 6 + 0.5)


def hardshrink_curve(lambd: float) -> Curve:
    return Curve([IDENTITY]) if lambd < 0 else Curve([IDENTITY, ZERO, IDENTITY], (-lambd, lambd))


def softshrink_curve(lambd: float) -> Curve:
    left, right = (replace(IDENTITY, value=f) for f in (lambda x: x + lambd, lambda x: x - lambd))
    return Curve([left, ZERO, right], (-lambd, lambd))


HARDSIGMOID = ZERO, Piece(ramp, lambda x, y: 1 / like(x, 6)), Piece(lambda x: 1)
HARDSWISH = (
    Piece(lambda x: x * 0),
    Piece(lambda x: x * ramp(x), lambda x, y: ramp(x) + x / 6),
    Piece(lambda x: x * (like(x, 6) / 6), lambda x, y: 1),
)

relu = curves.exact(Curve([ZERO, IDENTITY], [0]), "0 or 1" + KINKS)
relu6 = replace(relu, curve=clamp(0, 6))
hardtanh = replace(relu, curve=clamp)
hardshrink = replace(relu, curve=hardshrink_curve)
softshrink = replace(relu, curve=softshrink_curve, forward_text=f"{RUNNING} x ∓ lambd")
leaky_relu = piecewise(leaky, "negative_slope·x", "negative_slope or 1" + KINKS)
elu = piecewise(exponential, "a·expm1(x), a = alpha", "a·eˣ" + KINKS)
selu = piecewise(
    exponential(SELU_ALPHA, scale=SELU_SCALE), "a·expm1(x), a = scale·alpha", "a·eˣ" + KINKS
)
celu = piecewise(lambda alpha: exponential(alpha, alpha), "a·expm1(x/a), a = alpha", "exp(x/a)")
gelu = piecewise(gelu_curve, "x·(1 + erf(x/√2))/2, or its form with tanh", "Φ(x) + x·φ(x)")
sigmoid = smooth(logistic, "1/(1 + e⁻ˣ)", logistic_slope, "y·(1 − y)")
logsigmoid = smooth(
    lambda x: -log1p_exp(-x),
    "min(x, 0) − log1p(exp(−|x|))",
    lambda x, y: logistic(-x),
    "sigmoid(−x)",
)
silu = smooth(lambda x: x * logistic(x), "x·s, s = sigmoid(x)", silu_slope, "s·(1 + x·(1 − s))")
mish = smooth(
    lambda x: x * mish_gate(x), "x·t, t = tanh(log1p(eˣ))", mish_slope, "t + x·sigmoid(x)·(1 − t²)"
)
softplus = piecewise(softplus_curve, "(max(t, 0) + log1p(exp(−|t|)))/β, t = βx", "sigmoid(t)")
softsign = smooth(
    lambda x: x / (1 + abs(x)), "x/d, d = 1 + |x|", softsign_slope, "1/d² or 1/d − |y|/d"
)
tanhshrink = smooth(
    lambda x: x - x.apply(np.tanh), "x − t, t = tanh x", tanhshrink_slope, "t² or 1 − (1 − t²)"
)
hardsigmoid = piecewise(
    Curve(HARDSIGMOID, (-3, 3), RAMP_ROUNDINGS), "(x + 3)/6 or x/6 + ½", "1/6" + KINKS
)
hardswish = piecewise(
    Curve(HARDSWISH, (-3, 3), RAMP_ROUNDINGS), "x·hardsigmoid(x)", "x/3 + ½" + KINKS
)


def prelu(p: Precision, input: Array, weight: Array, data_format: str | None) -> Expected:
    """2u·|ref| + the running error of weight·x."""
    x = Ball.of(input, p)
    ball = x.where(x.value > x.radius, x * channel_slopes(input, weight, data_format))
    ball = ball.covering(x, x.may_be_zero())
    value = activation.prelu(input, weight, data_format=data_format)
    # At zero, a weight that is not finite may be multiplied in or skipped.
    expected = replace(ball, value=value).rounded().or_else(x.rounded(), x.value == 0)
    return expected.allowing(NAN * np.isnan(ball.value))


def prelu_gradient(
    p: Precision, upstream: Array, input: Array, weight: Array, data_format: str | None
) -> Gradients:
    """2u·|ref| + the running error of upstream·(weight or 1), and of Σ upstream·min(x, 0) for
    weight. At the kink, anything between the one-sided slopes is allowed."""
    x, up = Ball.of(input, p), Ball.of(upstream, p)
    slopes = channel_slopes(input, weight, data_format)
    left, one = Ball.of(np.broadcast_to(slopes, x.shape), p), like(x, 1)
    by_input = chain_rule(up, one.where(x.value > 0, left))
    if (kink := abs(x.value) <= x.radius).any():
        for slope in (left, one):
            by_input = by_input.or_between(chain_rule(up, slope), kink)

    terms = (up * x).where(x.value < 0, 0).covering(up * x, x.may_be_zero())
    # Elements that add nothing may be skipped, or multiplied by zero.
    skipped = (x.value >= 0) & (up.may_overflow | ~np.isfinite(up.value))
    terms = unknown(terms, np.isnan(x.value))
    total = widened(terms, may_be_nonfinite=skipped).summed_to(slopes.shape)
    return {
        "input": unjudged(by_input, np.isnan(x.value) | up.may_overflow),
        "weight": total.map(lambda part: part.reshape(np.shape(weight))).rounded(),
    }


def glu(p: Precision, input: Array, dim: int) -> Expected:
    """2u·|ref| + the running error of a·s, for the halves a and b, and s = sigmoid(b)."""
    value, gate = (Ball.of(half, p) for half in halves(input, dim))
    return (value * logistic(gate)).rounded()


def glu_gradient(p: Precision, upstream: Array, input: Array, dim: int) -> Gradients:
    """2u·|ref| + the running error of upstream·s for a, and of upstream·a·s·(1 − s) for b."""
    up, (value, gate) = Ball.of(upstream, p), (Ball.of(half, p) for half in halves(input, dim))
    s = stored(logistic(gate))
    # The three factors may be multiplied in any order.
    slope = flushed(logistic_slope(gate, s))
    second = either(up * (value * slope), value * (up * slope), up * value * slope)
    parts = chain_rule(up, s), second.rounded()
    right, error, special = (
        np.concatenate([getattr(part, name) for part in parts], dim)
        for name in ("value", "error", "special")
    )
    whole = Expected(right, error, special, max(part.scale for part in parts))
    undefined = np.isnan(value.value * s.value)
    whole = unjudged(whole, np.concatenate([undefined] * 2, dim))
    return {"input": whole.allowing(ANY_SPECIAL * np.isinf(right))}
