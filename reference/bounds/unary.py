"""The bounds of the functions of one input: a sound algorithm for each value and each slope."""

from dataclasses import replace
from functools import partial

import numpy as np

from .. import unary
from . import transcendental
from .ball_rules import either, widened
from .balls import RUNNING, ULPS, Ball, Function, is_representable
from .curves import (
    IDENTITY,
    KINKS,
    Curve,
    Piece,
    Slope,
    UnaryBound,
    exact,
    exponent,
    like,
    piecewise,
    smooth,
)
from .expected import Expected
from .transcendental import bessel, wave

LN2, LN10, ERF_SLOPE = float(np.log(2)), float(np.log(10)), float(2 / np.sqrt(np.pi))
NEGATED = Piece(lambda x: -x, lambda x, y: -1)
PERIODIC = f"a library function of {ULPS} ulp, however large x is"
SERIES = "the asymptotic series after 10 steps of the recurrence, reflected for x < 0"


def library(
    function: Function, slope: Slope, slope_text: str, ulps: int = ULPS, grows: bool = False
) -> UnaryBound:
    """Return the bound of a function that a kernel takes from its maths library.

    `grows` says that an infinite result of a finite input is an overflow, and not a pole.
    """
    text = f"a library function of {ulps} ulp"
    return smooth(lambda x: x.apply(function, ulps, grows=grows), text, slope, slope_text)


def without_rounding(function: Function, x: Ball) -> Ball:
    """Apply a function that never rounds, though it may jump within a ball."""
    point = replace(x, value=np.asarray(function(x.value)))
    return point.where(x.radius == 0, x.apply(function, ulps=0)) if x.radius.any() else point


def fraction(x: Ball) -> Ball:
    """A ball with a radius may hold a jump, whatever the values at its ends are."""
    jumps = (x.radius > 0) & (np.abs(x.value - np.rint(x.value)) <= x.radius) & (x.size > 0.5)
    return widened(without_rounding(unary.frac, x), jumps)


def steps(function: Function) -> Curve:
    return Curve([Piece(partial(without_rounding, function), reads_output=False)])


def rounding(decimals: int) -> Curve:
    """x·10^decimals is rounded itself, so near a tie either neighbour is right."""
    if decimals == 0:
        return steps(np.rint)
    places = int(np.abs(decimals))
    power = 10.0**places

    def shifted(x: Ball) -> Ball:
        t = x * power if decimals > 0 else x / power
        # With digits to spare for the power's factors of 5, a tie is exact in any arithmetic.
        spare = x.p.working.digits - (5**places).bit_length()
        short = np.frexp(x.value if decimals > 0 else t.value)[0] * 2.0**spare % 1 == 0
        exact_tie = short & (t.value % 1 == 0.5) & (x.radius == 0) & is_representable(power, x.p)
        return replace(t, radius=np.where(exact_tie, 0, t.radius))

    def result(t: Ball, side: int) -> Ball:
        whole = replace(t, value=np.rint(t.value + side * t.radius), radius=np.zeros(t.shape))
        # Where the error spans several integers, any of them is allowed.
        whole = widened(whole, (t.radius >= 0.5) * (2 * t.radius + 1))
        return whole / power if decimals > 0 else whole * power

    def value(x: Ball) -> Ball:
        # Where float64 overflows too, x has no digits left to drop.
        t = shifted(x)
        return result(t, 0).where(np.isfinite(t.value), widened(x, 4 * x.p.unit * x.size))

    def others(x: Ball, expected: Expected) -> Expected:
        t = shifted(x)
        near = np.rint(t.value - t.radius) < np.rint(t.value + t.radius)
        for side in (-1, 1):
            expected = expected.or_else(result(t, side).rounded(), near)
        return expected

    return Curve([Piece(value, reads_output=False)], others=others)


def replacing(posinf: float | None, neginf: float | None, nan: float | None = 0.0) -> Curve:
    def value(x: Ball) -> Ball:
        # A replacement is rounded to the output's type, in which it may overflow.
        own, out = x.p.in_own_type, x
        places = np.isnan(x.value), x.value == np.inf, x.value == -np.inf
        for place, fill in zip(places, (nan, posinf, neginf), strict=True):
            out = replace(Ball.of(fill or 0, own), p=x.p).where(place, out)
        return out

    return Curve([Piece(value, lambda x, y: Ball.of(np.asarray(np.isfinite(x.value) * 1.0), x.p))])


def log_odds(eps: float | None) -> Curve:
    def value(z: Ball) -> Ball:
        odds = z / (1 - z)
        pole = (z.radius == 0) & ((z.value == 0) | (z.value == 1))
        return z.where(pole, either(odds.log(), z.log() - (-z).log1p()))

    inside = Piece(value, lambda x, y: 1 / (x * (1 - x)), reads_output=False)
    if eps is None or eps < 0:
        return Curve([inside])

    def clamped(limit: float) -> Piece:
        return Piece(lambda x: value(like(x, limit)), reads_output=False)

    pieces = clamped(eps), inside, clamped(1 - eps)
    return Curve(pieces, (eps, 1 - eps), edge_roundings=2 * (eps > 0))


def tangent(x: Ball) -> Ball:
    # A ball with a radius may hold a pole.
    return wave(x, np.sin) / wave(x, np.cos) if x.radius.any() else x.apply(np.tan)


def tan_slope(x: Ball, y: Ball) -> Ball:
    secant = 1 / wave(x, np.cos)
    return either(1 + y * y, secant * secant)


def tanh_slope(x: Ball, y: Ball) -> Ball:
    """1/cosh²x takes two library errors and three roundings, and must not overflow."""
    return either(x.apply(lambda x: np.cosh(x) ** -2.0, 2 * ULPS + 2), 1 - y * y)


def erf_slope(x: Ball, y: Ball) -> Ball:
    return exponent(-x * x).exp() * ERF_SLOPE


def acosh_slope(x: Ball, y: Ball) -> Ball:
    """Away from 1 nothing cancels, and x² must not overflow: the slope is still about 1/x."""
    return (1 / (x * x - 1).sqrt()).where(x.value < 2, 1 / ((x - 1).sqrt() * (x + 1).sqrt()))


abs = exact(Curve([NEGATED, IDENTITY], [0]), "sign x" + KINKS)
neg = exact(Curve([NEGATED]), "−1", keeps_sign=True)
sign = exact(steps(np.sign), "0")
floor = exact(steps(np.floor), "0", keeps_sign=True)
ceil = exact(steps(np.ceil), "0", keeps_sign=True)
trunc = exact(steps(np.trunc), "0", keeps_sign=True)
round = replace(
    trunc, curve=rounding, forward_text=f"exact; with decimals, {RUNNING} rint(x·10ᵈ)/10ᵈ"
)
frac = exact(Curve([Piece(fraction, lambda x, y: 1)]), "1")
nan_to_num = exact(replacing, "1 where x is finite, else 0", keeps_sign=True)
reciprocal = smooth(lambda x: 1 / x, "1/x", lambda x, y: -y * y, "−y²")
# Even a slope of 0 is a product, in which 2·upstream may come first and overflow.
square = smooth(lambda x: x * x, "x·x", lambda x, y: widened(x + x, x.p.floor), "2x")
# OpenCL allows the roots these errors.
sqrt = library(np.sqrt, lambda x, y: 0.5 / y, "1/(2y)", ulps=3)
rsqrt = library(unary.rsqrt, lambda x, y: y * y * y * -0.5, "−y³/2", ulps=2)
exp = library(np.exp, lambda x, y: y, "y", grows=True)
expm1 = library(np.expm1, lambda x, y: x.exp(), "eˣ, since y + 1 cancels", grows=True)
log = library(np.log, lambda x, y: 1 / x, "1/x")
log2 = library(np.log2, lambda x, y: either(1 / x / LN2, 1 / (x * LN2)), "1/(x·ln 2)")
log10 = library(np.log10, lambda x, y: either(1 / x / LN10, 1 / (x * LN10)), "1/(x·ln 10)")
log1p = library(np.log1p, lambda x, y: 1 / (1 + x), "1/(1 + x)")
sin = smooth(lambda x: wave(x, np.sin), PERIODIC, lambda x, y: wave(x, np.cos), "cos x")
cos = smooth(lambda x: wave(x, np.cos), PERIODIC, lambda x, y: -wave(x, np.sin), "−sin x")
tan = smooth(tangent, PERIODIC, tan_slope, "1 + y² or 1/cos²x")
asin = library(np.arcsin, lambda x, y: 1 / (1 - x * x).sqrt(), "1/√(1 − x²)")
acos = library(np.arccos, lambda x, y: -1 / (1 - x * x).sqrt(), "−1/√(1 − x²)")
atan = library(np.arctan, lambda x, y: x.apply(lambda t: 1 / (1 + t * t), ulps=2), "1/(1 + x²)")
sinh = library(np.sinh, lambda x, y: x.apply(np.cosh, grows=True), "cosh x", grows=True)
cosh = library(np.cosh, lambda x, y: x.apply(np.sinh, grows=True), "sinh x", grows=True)
tanh = library(np.tanh, tanh_slope, "1 − y² or 1/cosh²x")
asinh = library(np.arcsinh, lambda x, y: 1 / x.apply(partial(np.hypot, 1), ulps=2), "1/hypot(1, x)")
acosh = library(np.arccosh, acosh_slope, "1/√(x² − 1), without overflow")
atanh = library(np.arctanh, lambda x, y: 1 / (1 - x * x), "1/(1 − x²)")
erf = library(unary.erf, erf_slope, "2/√π·exp(−x²)")
# A kernel takes a logarithm and then a rational function, each with a library's error.
erfinv = library(unary.erfinv, lambda x, y: (y * y).exp() / ERF_SLOPE, "√π/2·exp(y²)", 2 * ULPS)
lgamma = smooth(
    transcendental.lgamma,
    SERIES,
    lambda x, y: transcendental.digamma(x),
    "ψ(x), found likewise",
    reads_output=False,
)
digamma = smooth(
    transcendental.digamma,
    SERIES,
    lambda x, y: transcendental.trigamma(x),
    "ψ₁(x), found likewise",
    reads_output=False,
)
logit = piecewise(log_odds, "log(z/(1 − z)) or log z − log1p(−z)", "1/(x·(1 − x))" + KINKS)
sinc = smooth(
    transcendental.sinc,
    "sin(t)/t, t = πx",
    transcendental.sinc_slope,
    "(cos t − y)/x, or its series for |x| < ¼",
)
i0 = smooth(
    partial(bessel, 0),
    "a scaled Bessel function times exp(|x|/2), twice",
    lambda x, y: bessel(1, x),
    "I₁(x), found likewise",
    reads_output=False,
)
