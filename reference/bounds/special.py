"""The bounds of the special functions: a sound algorithm for each value and each slope."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from .. import special, unary
from ..arguments import Array
from .ball_rules import either, in_any_order, unknown, widened
from .balls import RUNNING, ULPS, Ball
from .binary import summed
from .choosing import zero_gradient
from .complex_rules import Holomorphic
from .curves import KINKS, Curve, Piece, UnaryBound, exponent, like, piecewise, smooth
from .expected import MINUS_INFINITY, PLUS_INFINITY, Expected, Gradients
from .operands import BinaryBound
from .precision import Precision
from .transcendental import bessel, scaled_bessel
from .unary import LN2, erf_slope, library

ROOT_HALF, ROOT_2_PI = float(np.sqrt(0.5)), float(np.sqrt(2 * np.pi))
COMPOUND_ULPS = 2 * ULPS
"""For an exponential or a logarithm and a rational function, each with a library's error."""
CHEBYSHEV = "a Chebyshev series, whose terms cancel for |x| ≤ 8"


class PowerOfTwo(UnaryBound):
    def gradient(
        self, reference: Callable[..., Array], p: Precision, upstream: Array, /, **args: Any
    ) -> Gradients:
        """upstream·y may come first, and overflow before ln 2 makes it smaller."""
        expected = super().gradient(reference, p, upstream, **args)["input"]
        overflows = (abs(expected.value) + expected.error) / LN2 > p.working.largest
        own = np.where(expected.value > 0, PLUS_INFINITY, MINUS_INFINITY)
        return {"input": expected.allowing(own * overflows)}


def over_x(y: Ball, x: Ball) -> Ball:
    """Bound y/x for a y of about x/2. Within a roundoff of zero, where y may underflow, it is ½."""
    half = widened(like(x, 0.5), 2 * ULPS * x.p.unit)
    return half.where(abs(x.value) < x.p.unit, y / x)


def signed_like(x: Ball, y: Ball) -> Ball:
    return (-y).where(x.value < 0, y)


def i1e_slope(x: Ball, y: Ball) -> Ball:
    factored = scaled_bessel(0, x) - y * (1 / x + np.sign(x.value))
    plain = scaled_bessel(0, x) - signed_like(x, y) - over_x(y, x)
    return plain.where(abs(x.value) < x.p.unit, either(plain, factored))


def halved(x: Ball) -> Ball:
    """Halving is exact, unless the result is subnormal."""
    return widened(replace(x, value=np.asarray(x.value / 2), radius=x.radius / 2), x.p.floor)


def mills(x: Ball) -> Ball:
    """Bound erfcx(−x/√2) = 2·Φ(x)·exp(x²/2), which is about 1/|x| in the lower tail."""
    return (x * -ROOT_HALF).apply(unary.special().erfcx, COMPOUND_ULPS)


def log_cdf(x: Ball) -> Ball:
    t = x * ROOT_HALF
    upper = (-halved(t.apply(special.erfc, COMPOUND_ULPS))).log1p()
    return (halved(mills(x)).log() - t * t).where(x.value < -1, upper)


def log_cdf_slope(x: Ball, y: Ball) -> Ball:
    """In the lower tail y is about −x²/2, so the exponent of the usual formula cancels."""
    usual = (exponent(-halved(x * x)) - y).exp() / ROOT_2_PI
    return (2 / ROOT_2_PI / mills(x)).where(x.value < -1, usual)


def times_log(x: Ball, y: Ball) -> Expected:
    """A subnormal x that may count as zero also cancels a logarithm that is not finite."""
    log = y.log()
    ball = like(x, 0.0).where((x.value == 0) & ~np.isnan(y.value), x * log)
    return unknown(ball, x.may_be_zero() & ~np.isfinite(log.value)).rounded()


def xlogy_backward(up: Ball, x: Ball, y: Ball) -> tuple[Ball, Ball]:
    """Where x is 0 the function is constant in y. It jumps at (0, 0), where 0/0 is right too."""
    constant = widened(zero_gradient(up), may_be_nonfinite=abs(y.value) <= y.radius)
    of_y = constant.where(x.is_zero, in_any_order(up * (x / y), (up, x), (y,)))
    # Where the logarithm is not finite, the function jumps at x = 0, or is not real.
    jumps = (abs(x.value) <= x.radius) & ~np.isfinite(np.log(y.value))
    undefined = np.isnan(special.xlogy(x.value, y.value)) | y.may_be_zero()
    return unknown(up * y.log(), jumps | undefined), unknown(of_y, undefined)


exp2 = PowerOfTwo(**vars(library(np.exp2, lambda x, y: y * LN2, "y·ln 2", grows=True)))
complex_exp2 = Holomorphic(lambda z: (z * LN2).exp(), lambda z, y: (y, LN2))
erfc = library(special.erfc, lambda x, y: -erf_slope(x, y), "−2/√π·exp(−x²)", COMPOUND_ULPS)
xlogy = BinaryBound(
    times_log, f"{RUNNING} x·log y", xlogy_backward, summed("g·log y and g·x/y"), piecewise=True
)
i0e = piecewise(
    Curve(
        [
            Piece(partial(scaled_bessel, 0), lambda x, y: scaled_bessel(1, x) + y),
            Piece(partial(scaled_bessel, 0), lambda x, y: scaled_bessel(1, x) - y),
        ],
        [0],
    ),
    CHEBYSHEV,
    "i1e(x) − sign(x)·y" + KINKS,
)
i1 = smooth(
    partial(bessel, 1),
    "a scaled Bessel function times exp(|x|/2), twice",
    lambda x, y: bessel(0, x) - over_x(y, x),
    "I₀(x) − y/x",
)
i1e = smooth(partial(scaled_bessel, 1), CHEBYSHEV, i1e_slope, "i0e(x) − sign(x)·y − y/x")
ndtri = library(
    special.special_ndtri,
    lambda x, y: halved(y * y).exp() * ROOT_2_PI,
    "√(2π)·exp(y²/2)",
    COMPOUND_ULPS,
)
log_ndtr = smooth(
    log_cdf,
    "log(erfcx(−t)/2) − t² below −1, and else log1p(−erfc(t)/2), with t = x/√2",
    log_cdf_slope,
    "√(2/π)/erfcx(−t) below −1, and else exp(−x²/2 − y)/√(2π)",
)
