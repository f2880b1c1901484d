"""The table of the functions of one input: a sound algorithm for each value and each slope."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from .. import unary
from ..arguments import Array
from .balls import RUNNING, ULPS, Ball, Function, is_held
from .curves import Curve, Piece, Row, like, smooth, widened
from .expected import Expected
from .leeway import widest
from .rules import EXACT
from .transcendental import bessel, digamma, lgamma, sinc, sinc_slope, trigamma, wave

Slope = Callable[[Ball, Ball], Ball | float]

IDENTITY = Piece(lambda x: x, lambda x, y: 1)
NEGATED = Piece(lambda x: -x, lambda x, y: -1)
KINKS = "; at a kink, anything between the one-sided slopes"


def words(value: str, slope: str) -> tuple[str, str]:
    """In a slope, y is the saved output."""
    return f"{RUNNING} {value}", f"gradient: {RUNNING} upstream·({slope})"


def exact(slope: str) -> tuple[str, str]:
    return EXACT, f"gradient: exactly upstream·({slope})"


def library(function: Function, slope: Slope, says: str, grows: bool = False) -> Row:
    curve = smooth(lambda x: x.apply(function, grows=grows), slope)
    return Row(curve, words(f"a library function of {ULPS} ulp", says))


def exactly(function: Function, x: Ball) -> Ball:
    """A function that never rounds, though it may jump within a ball."""
    sharp = replace(x, value=np.asarray(function(x.value)))
    return sharp.where(x.radius == 0, x.apply(function, ulps=0)) if x.radius.any() else sharp


def fraction(x: Ball) -> Ball:
    """A ball with a width may hold a jump, whatever the values at its ends."""
    jumps = (x.radius > 0) & (abs(x.value - np.rint(x.value)) <= x.radius) & (x.size > 0.5)
    return widened(exactly(unary.frac, x), jumps)


def stairs(function: Function, keeps_sign: bool = True) -> Row:
    return Row(smooth(partial(exactly, function), lambda x, y: 0), exact("0"), keeps_sign)


def constant(value: float) -> Piece:
    return Piece(lambda x: value, lambda x, y: 0)


def rounding(decimals: int) -> Curve:
    """x·10^decimals is rounded itself, so near a tie either neighbour is right."""
    if decimals == 0:
        return smooth(partial(exactly, np.rint), lambda x, y: 0)
    power = 10.0 ** abs(decimals)

    def shifted(x: Ball) -> Ball:
        t = x * power if decimals > 0 else x / power
        # With digits to spare for the power's factors of 5, a tie is exact in any arithmetic.
        spare = x.p.working.digits - (5 ** abs(decimals)).bit_length()
        short = np.frexp(x.value if decimals > 0 else t.value)[0] * 2.0**spare % 1 == 0
        sharp = short & (t.value % 1 == 0.5) & (x.radius == 0) & is_held(power, x.p)
        return replace(t, radius=np.where(sharp, 0, t.radius))

    def result(t: Ball, side: int) -> Ball:
        whole = replace(t, value=np.rint(t.value + side * t.radius), radius=np.zeros(t.shape))
        # Where the doubt spans several integers, any of them will do.
        whole = widened(whole, (t.radius >= 0.5) * (2 * t.radius + 1))
        return whole / power if decimals > 0 else whole * power

    def others(x: Ball, expected: Expected) -> Expected:
        t = shifted(x)
        near = np.rint(t.value - t.radius) < np.rint(t.value + t.radius)
        for side in (-1, 1):
            expected = expected.or_else(result(t, side).rounded(), near)
        return expected

    return Curve([Piece(lambda x: result(shifted(x), 0), lambda x, y: 0)], others=others)


def replacing(posinf: float | None, neginf: float | None, nan: float | None = 0.0) -> Curve:
    def value(x: Ball) -> Ball:
        # A replacement is rounded to the output's type, which may not even reach it.
        own, out = x.p.in_own_type, x
        places = np.isnan(x.value), x.value == np.inf, x.value == -np.inf
        for place, fill in zip(places, (nan, posinf, neginf), strict=True):
            out = replace(Ball.of(fill or 0, own), p=x.p).where(place, out)
        return out

    return smooth(value, lambda x, y: Ball.of(np.asarray(np.isfinite(x.value) * 1.0), x.p))


def log_odds(eps: float | None) -> Curve:
    def value(z: Ball) -> Ball:
        odds = z / (1 - z)
        pole = (z.radius == 0) & ((z.value == 0) | (z.value == 1))
        return z.where(pole, widest(odds.log(), z.log() - (-z).log1p()))

    inside = Piece(value, lambda x, y: 1 / (x * (1 - x)))
    if eps is None or eps < 0:
        return Curve([inside])
    low = Piece(lambda x: value(like(x, eps)), lambda x, y: 0)
    high = Piece(lambda x: value(like(x, 1 - eps)), lambda x, y: 0)
    return Curve([low, inside, high], (eps, 1 - eps), blur=2 * (eps > 0))


def tangent(x: Ball) -> Ball:
    # A ball with a width may hold a pole.
    return wave(x, np.sin) / wave(x, np.cos) if x.radius.any() else x.apply(np.tan)


def inverse_square(x: Ball) -> Ball:
    inverse = 1 / x
    return inverse * inverse


def tanh_slope(x: Ball, y: Ball) -> Ball:
    """1/cosh²x takes two library errors and three roundings, and must not overflow."""
    return widest(x.apply(lambda x: np.cosh(x) ** -2.0, 2 * ULPS + 2), 1 - y * y)


def acosh_slope(x: Ball, y: Ball) -> Ball:
    """Away from 1 nothing cancels, and x² must not overflow: the slope is still about 1/x."""
    return (1 / (x * x - 1).sqrt()).where(x.value < 2, 1 / ((x - 1).sqrt() * (x + 1).sqrt()))


def lorentzian(x: Array) -> Array:
    return np.asarray(1 / (1 + x * x))


LN2, LN10, ERF_SLOPE = float(np.log(2)), float(np.log(10)), float(2 / np.sqrt(np.pi))
REFLECTED = "the asymptotic series after 10 steps of the recurrence, reflected for x < 0"

ROWS = {
    "abs": Row(Curve([NEGATED, IDENTITY], [0]), exact("sign x" + KINKS)),
    "neg": Row(Curve([NEGATED]), exact("−1"), keeps_sign=True),
    "sign": stairs(np.sign, keeps_sign=False),
    "floor": stairs(np.floor),
    "ceil": stairs(np.ceil),
    "trunc": stairs(np.trunc),
    "round": Row(
        rounding,
        (f"{EXACT}; with decimals, {RUNNING} rint(x·10ᵈ)/10ᵈ", exact("0")[1]),
        keeps_sign=True,
    ),
    "frac": Row(smooth(fraction, lambda x, y: 1), exact("1")),
    "nan_to_num": Row(replacing, exact("1 where x is finite, else 0"), keeps_sign=True),
    "reciprocal": Row(smooth(lambda x: 1 / x, lambda x, y: -y * y), words("1/x", "−y²")),
    "sqrt": Row(
        smooth(lambda x: x.apply(np.sqrt, ulps=3), lambda x, y: 0.5 / y),
        words("a library function of 3 ulp, as in OpenCL", "1/2y"),
    ),
    "rsqrt": Row(
        smooth(lambda x: x.apply(unary.rsqrt, ulps=2), lambda x, y: y * y * y * -0.5),
        words("a library function of 2 ulp, as in OpenCL", "−y³/2"),
    ),
    "exp": library(np.exp, lambda x, y: y, "y", grows=True),
    "expm1": library(np.expm1, lambda x, y: widest(x.exp(), y + 1), "eˣ or y + 1", grows=True),
    "log": library(np.log, lambda x, y: 1 / x, "1/x"),
    "log2": library(np.log2, lambda x, y: widest(1 / x / LN2, 1 / (x * LN2)), "1/(x·ln 2)"),
    "log10": library(np.log10, lambda x, y: widest(1 / x / LN10, 1 / (x * LN10)), "1/(x·ln 10)"),
    "log1p": library(np.log1p, lambda x, y: 1 / (1 + x), "1/(1 + x)"),
    "sin": Row(
        smooth(lambda x: wave(x, np.sin), lambda x, y: wave(x, np.cos)),
        words(f"a library function of {ULPS} ulp, however large x is", "cos x"),
    ),
    "cos": Row(
        smooth(lambda x: wave(x, np.cos), lambda x, y: -wave(x, np.sin)),
        words(f"a library function of {ULPS} ulp, however large x is", "−sin x"),
    ),
    "tan": Row(
        smooth(tangent, lambda x, y: widest(1 + y * y, inverse_square(wave(x, np.cos)))),
        words(f"a library function of {ULPS} ulp, however large x is", "1 + y² or 1/cos²x"),
    ),
    "asin": library(np.arcsin, lambda x, y: 1 / (1 - x * x).sqrt(), "1/√(1 − x²)"),
    "acos": library(np.arccos, lambda x, y: -1 / (1 - x * x).sqrt(), "−1/√(1 − x²)"),
    "atan": library(np.arctan, lambda x, y: x.apply(lorentzian, ulps=2), "1/(1 + x²)"),
    "sinh": library(np.sinh, lambda x, y: x.apply(np.cosh, grows=True), "cosh x", grows=True),
    "cosh": library(np.cosh, lambda x, y: x.apply(np.sinh, grows=True), "sinh x", grows=True),
    "tanh": library(np.tanh, tanh_slope, "1 − y² or 1/cosh²x"),
    "asinh": library(
        np.arcsinh, lambda x, y: 1 / x.apply(partial(np.hypot, 1), ulps=2), "1/hypot(1, x)"
    ),
    "acosh": library(np.arccosh, acosh_slope, "1/√(x² − 1), without overflow"),
    "atanh": library(np.arctanh, lambda x, y: 1 / (1 - x * x), "1/(1 − x²)"),
    "erf": library(unary.erf, lambda x, y: (-x * x).exp() * ERF_SLOPE, "2/√π·exp(−x²)"),
    "erfinv": Row(
        smooth(lambda x: x.apply(unary.erfinv, 2 * ULPS), lambda x, y: (y * y).exp() / ERF_SLOPE),
        words(f"a logarithm and a rational function, of {ULPS} ulp each", "√π/2·exp(y²)"),
    ),
    "lgamma": Row(smooth(lgamma, lambda x, y: digamma(x)), words(REFLECTED, "ψ(x), likewise")),
    "digamma": Row(
        smooth(digamma, lambda x, y: trigamma(x)), words(REFLECTED, "trigamma(x), likewise")
    ),
    "logit": Row(log_odds, words("log(z/(1 − z)) or log z − log1p(−z)", "1/(x·(1 − x))" + KINKS)),
    "sinc": Row(
        smooth(sinc, sinc_slope),
        words("sin(t)/t, t = πx", "(cos t − y)/x, or its series for |x| < ¼"),
    ),
    "i0": Row(
        smooth(partial(bessel, 0), lambda x, y: bessel(1, x)),
        words("exp|x| times a scaled Bessel function", "I₁(x), likewise"),
    ),
}
