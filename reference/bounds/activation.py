"""The table of the activations, and the two that have more than one input to an element."""

from dataclasses import replace
from math import frexp

import numpy as np

from .. import activation, unary
from ..activation import GELU_CUBIC, SELU_ALPHA, SELU_SCALE, channel_slopes, halves
from ..arguments import Array
from .balls import RUNNING, ULPS, Ball
from .curves import Curve, Piece, Row, chained, flushed, like, saved, smooth
from .expected import ANY_SPECIAL, NAN, Expected, unjudged
from .leeway import widest
from .precision import Precision
from .unary import IDENTITY, KINKS, constant, exact, tanh_slope, words

SATURATED = 40.0
"""Beyond this, a sigmoid and its like are 0 or 1 to every digit of float64."""
HARD_BLUR = 8
"""x/6 + ½ is off by 4 roundoffs at most, and so x by 24, which is 8 of the edge's own."""


SOFTPLUS_THRESHOLD = 20


def logistic(x: Ball) -> Ball:
    """An exponential, a sum and a quotient, with no NaN however large x is."""
    return flushed(x.apply(activation.sigmoid, ULPS + 2))


def logistic_slope(x: Ball, y: Ball) -> Ball:
    return widest(logistic(x) * logistic(-x), y * (1 - y))


def log1p_exp(x: Ball) -> Ball:
    """max(x, 0) + log1p(exp(−|x|)), which neither overflows nor loses a small result."""
    return x.apply(lambda x: np.logaddexp(0, x), 2 * ULPS + 1)


def capped(x: Ball, low: float = -np.inf, high: float = np.inf) -> Ball:
    """As the factor of a term that has died out: x must not magnify what is left of its error."""
    inside = np.asarray(x.value.clip(low, high))
    return x.where((inside == x.value) | ~np.isfinite(x.value), Ball.of(inside, x.p))


def clamp(min_val: float, max_val: float) -> Curve:
    return Curve([constant(min_val), IDENTITY, constant(max_val)], (min_val, max_val))


def leaky(negative_slope: float) -> Curve:
    return Curve([Piece(lambda x: x * negative_slope, lambda x, y: negative_slope), IDENTITY], [0])


def exponential(alpha: float, width: float = 1, scale: float = 1) -> Curve:
    """scale·alpha·expm1(x/width) on the left, and scale·x on the right."""

    def inner(x: Ball) -> Ball:
        return x if width == 1 else x / width

    def slope(x: Ball, y: Ball) -> Ball:
        height = like(x, alpha) * scale
        return widest(inner(x).exp() * height, y + height) / width

    left = Piece(lambda x: inner(x).apply(np.expm1, grows=True) * alpha * scale, slope)
    right = IDENTITY if scale == 1 else Piece(lambda x: x * scale, lambda x, y: scale)
    return Curve([left, right], [0])


def normal_share(x: Ball) -> Ball:
    """2Φ(x), as 1 + erf, which is how the definition is published, or as erfc."""
    t = x * float(np.sqrt(0.5))
    return widest((-t).apply(unary.special().erfc), 1 + t.apply(unary.erf))


def tanh_argument(x: Ball) -> Ball:
    return (x + x * x * x * GELU_CUBIC) * float(np.sqrt(2 / np.pi))


def tanh_share(x: Ball) -> Ball:
    t = tanh_argument(x)
    return widest(logistic(t * 2) * 2, 1 + t.apply(np.tanh))


def gelu(approximate: str) -> Curve:
    share = normal_share if approximate == "none" else tanh_share
    # The cubic saturates the tanh sooner.
    end = SATURATED if approximate == "none" else SATURATED / 4

    def slope(x: Ball, y: Ball) -> Ball:
        x = capped(x, -end, end)
        if approximate == "none":
            density = (x * x * -0.5).exp() * float(np.sqrt(2 / np.pi))
        else:
            t, rate = tanh_argument(x), (1 + x * x * GELU_CUBIC * 3) * float(np.sqrt(2 / np.pi))
            density = tanh_slope(t, t.apply(np.tanh)) * rate
        return (share(x) + x * density) * 0.5

    return smooth(lambda x: capped(x, -end) * share(capped(x, -end, end)) * 0.5, slope)


def silu_slope(x: Ball, y: Ball) -> Ball:
    x = capped(x, high=SATURATED)
    gate = logistic(x)
    return gate * (1 + x * (1 - gate))


def mish_gate(x: Ball) -> Ball:
    return log1p_exp(x).apply(np.tanh)


def mish_slope(x: Ball, y: Ball) -> Ball:
    x = capped(x, high=SATURATED)
    gate = mish_gate(x)
    return gate + x * logistic(x) * (1 - gate * gate)


def softplus(beta: float, threshold: float) -> Curve:
    curved = Piece(lambda x: log1p_exp(x * beta) / beta, lambda x, y: logistic(x * beta))
    pieces = [curved, IDENTITY] if beta > 0 else [IDENTITY, curved]
    # Scaling by a power of two is exact.
    blur = 0 if abs(frexp(beta)[0]) == 0.5 else 3
    # The default threshold only avoids an overflow, so a kernel without one is right too.
    exact = curved if threshold == SOFTPLUS_THRESHOLD else None
    return Curve(pieces, [threshold / beta], blur=blur, exact=exact)


def softsign_slope(x: Ball, y: Ball) -> Ball:
    inverse = 1 / (1 + abs(x))
    return widest(inverse * inverse, inverse - abs(y) * inverse)


def tanhshrink_slope(x: Ball, y: Ball) -> Ball:
    """By the chain rule, the upstream gradient is multiplied in before the two terms cancel."""
    t, up = x.apply(np.tanh), 1
    return widest(t * t, up - up * (1 - t * t))


def ramp(x: Ball) -> Ball:
    return widest((x + 3) / 6, x / 6 + 0.5)


def hardshrink(lambd: float) -> Curve:
    if lambd < 0:
        return Curve([IDENTITY])
    return Curve([IDENTITY, constant(0), IDENTITY], (-lambd, lambd))


def softshrink(lambd: float) -> Curve:
    left, right = (replace(IDENTITY, value=f) for f in (lambda x: x + lambd, lambda x: x - lambd))
    return Curve([left, constant(0), right], (-lambd, lambd))


HARDSIGMOID = (constant(0), Piece(ramp, lambda x, y: 1 / like(x, 6)), constant(1))
HARDSWISH = (
    Piece(lambda x: x * 0, lambda x, y: 0),
    Piece(lambda x: x * ramp(x), lambda x, y: ramp(x) + x / 6),
    Piece(lambda x: x * 6 / 6, lambda x, y: 1),
)
SELECTS = exact("0 or 1" + KINKS)

ROWS = {
    "relu": Row(Curve([constant(0), IDENTITY], [0]), SELECTS),
    "relu6": Row(clamp(0, 6), SELECTS),
    "hardtanh": Row(clamp, SELECTS),
    "hardshrink": Row(hardshrink, SELECTS),
    "softshrink": Row(softshrink, (f"{RUNNING} x ∓ lambd", SELECTS[1])),
    "leaky_relu": Row(leaky, words("slope·x", "slope or 1" + KINKS)),
    "elu": Row(exponential, words("a·expm1(x), a = alpha", "a·eˣ or y + a" + KINKS)),
    "selu": Row(
        exponential(SELU_ALPHA, scale=SELU_SCALE),
        words("a·expm1(x), a = scale·alpha", "a·eˣ or y + a" + KINKS),
    ),
    "celu": Row(
        lambda alpha: exponential(alpha, alpha),
        words("a·expm1(x/a), a = alpha", "exp(x/a) or (y + a)/a"),
    ),
    "gelu": Row(gelu, words("x·(1 + erf(x/√2))/2, or its form with tanh", "Φ(x) + x·φ(x)")),
    "sigmoid": Row(smooth(logistic, logistic_slope), words("1/(1 + e⁻ˣ)", "y·(1 − y)")),
    "logsigmoid": Row(
        smooth(lambda x: -log1p_exp(-x), lambda x, y: logistic(-x)),
        words("min(x, 0) − log1p(exp(−|x|))", "sigmoid(−x)"),
    ),
    "silu": Row(
        smooth(lambda x: x * logistic(x), silu_slope),
        words("x·s, s = sigmoid(x)", "s·(1 + x·(1 − s))"),
    ),
    "mish": Row(
        smooth(lambda x: x * mish_gate(x), mish_slope),
        words("x·t, t = tanh(log1p(eˣ))", "t + x·sigmoid(x)·(1 − t²)"),
    ),
    "softplus": Row(softplus, words("(max(t, 0) + log1p(exp(−|t|)))/β, t = βx", "sigmoid(t)")),
    "softsign": Row(
        smooth(lambda x: x / (1 + abs(x)), softsign_slope),
        words("x/d, d = 1 + |x|", "1/d² or 1/d − |y|/d"),
    ),
    "tanhshrink": Row(
        smooth(lambda x: x - x.apply(np.tanh), tanhshrink_slope),
        words("x − t, t = tanh x", "t² or 1 − (1 − t²)"),
    ),
    "hardsigmoid": Row(
        Curve(HARDSIGMOID, (-3, 3), HARD_BLUR), words("(x + 3)/6 or x/6 + ½", "1/6" + KINKS)
    ),
    "hardswish": Row(
        Curve(HARDSWISH, (-3, 3), HARD_BLUR), words("x·hardsigmoid(x)", "x/3 + ½" + KINKS)
    ),
}
FORMULAS = {
    "prelu": (
        *words("w·x", "w or 1" + KINKS),
        f"gradient of weight: {RUNNING} Σ upstream·min(x, 0)",
    ),
    "glu": words("a·s, s = sigmoid(b)", "s for a, and a·s·(1 − s) for b"),
}


def prelu(p: Precision, input: Array, weight: Array, data_format: str | None) -> Expected:
    x = Ball.of(input, p)
    ball = x.where(x.value > x.radius, x * channel_slopes(input, weight, data_format))
    ball = ball.spanning(x, x.unsigned(x.radius))
    value = activation.prelu(input, weight, data_format=data_format)
    # At zero, a weight that is not finite may be multiplied in or passed over.
    expected = replace(ball, value=value).rounded().or_else(x.rounded(), x.value == 0)
    return expected.allowing(NAN * np.isnan(ball.value))


def prelu_gradient(
    p: Precision, upstream: Array, input: Array, weight: Array, data_format: str | None
) -> dict[str, Expected]:
    x, up = Ball.of(input, p), Ball.of(upstream, p)
    slopes = channel_slopes(input, weight, data_format)
    left, one = Ball.of(np.broadcast_to(slopes, x.shape), p), like(x, 1)
    by_input = chained(up, one.where(x.value > 0, left))
    if (kink := abs(x.value) <= x.radius).any():
        by_input = by_input.or_between(chained(up, left), kink).or_between(chained(up, one), kink)

    terms = (up * x).where(x.value < 0, 0).spanning(up * x, x.unsigned(x.radius))
    # Elements that add nothing may be skipped, or multiplied by zero.
    skipped = (x.value >= 0) & (up.over | ~np.isfinite(up.value))
    terms = replace(terms, radius=np.where(np.isnan(x.value), np.inf, terms.radius))
    total = replace(terms, wild=terms.wild | skipped).summed_to(slopes.shape)
    return {
        "input": unjudged(by_input, np.isnan(x.value) | up.over),
        "weight": total.map(lambda part: part.reshape(np.shape(weight))).rounded(),
    }


def glu(p: Precision, input: Array, dim: int) -> Expected:
    value, gate = (Ball.of(half, p) for half in halves(input, dim))
    return (value * logistic(gate)).rounded()


def glu_gradient(p: Precision, upstream: Array, input: Array, dim: int) -> dict[str, Expected]:
    up, (value, gate) = Ball.of(upstream, p), (Ball.of(half, p) for half in halves(input, dim))
    share = saved(logistic(gate))
    # The three factors may be multiplied in any order.
    slope = flushed(logistic_slope(gate, share))
    second = widest(up * (value * slope), widest(value * (up * slope), up * value * slope))
    parts = chained(up, share), second.rounded()
    joined = (
        np.concatenate([getattr(part, name) for part in parts], dim)
        for name in ("value", "error", "special")
    )
    right, error, special = joined
    whole = Expected(right, error, special, max(part.scale for part in parts))
    undefined = np.isnan(value.value * share.value)
    whole = unjudged(whole, np.concatenate([undefined] * 2, dim))
    return {"input": whole.allowing(ANY_SPECIAL * np.isinf(right))}
