"""The bounds of the operators on a number's digits. Most are exact. g is the upstream gradient."""

from collections.abc import Callable
from functools import partial

import numpy as np

from .. import elementwise, special
from ..arguments import Array, data, is_inexact
from . import complex_discs
from .arithmetic import remainder_backward, signed
from .ball_rules import either, product, unknown, widened
from .balls import ULPS, Ball
from .binary import summed
from .choosing import passed_back
from .complex_binary import Formula
from .complex_discs import LIBRARY, PRODUCT, Disc
from .curves import IDENTITY, Curve, Piece, UnaryBound, like, smooth
from .expected import Expected, Gradients, unjudged
from .logic import in_format
from .operands import BinaryBound
from .precision import Precision
from .rules import expect_exact, finite_part
from .unary import LN2


def truncated_remainder(a: Ball, b: Ball) -> Expected:
    """It is exact in the operands' type. Only a Python number can have more digits than that."""
    value = elementwise.fmod(a.value, b.value)
    ball = a.step(
        value, np.zeros(a.shape), a.may_be_nonfinite, 0, a.p.flushes & (value != 0), False
    )
    ball = widened(ball, abs(in_format(value, a.p.output) - value))
    return signed(unknown(ball, a.radius + b.radius > 0))


def times_power_of_two(x: Ball, e: Ball) -> Ball:
    """A whole exponent changes no digit, unless the result is subnormal."""
    value, (radius, may_be_nonfinite) = elementwise.ldexp(x.value, e.value), x.as_operand()
    size, finite = abs(finite_part(value)), np.isfinite(x.value) & np.isfinite(e.value)
    radius = np.where(radius > 0, elementwise.ldexp(radius, e.value), 0)
    radius = radius + np.where(size > 0, (size + radius) * np.expm1(LN2 * e.radius), 0)
    roundoffs = (2 * ULPS + 1) * ((finite_part(e.value) % 1 != 0) | (e.radius > 0))
    underflows = finite & (x.value != 0) & (size < x.p.working.normal)
    return x.step(value, radius, may_be_nonfinite, roundoffs, underflows, finite)


def ldexp_backward(up: Ball, x: Ball, e: Ball) -> tuple[Ball, Ball]:
    """The factors of the exponent's gradient may come in any order, so g·x may be the first."""
    ln2 = like(up, LN2)
    of_e = either(product(up, times_power_of_two(x, e), ln2), times_power_of_two(up * x, e) * ln2)
    return times_power_of_two(up, e), of_e


def times_complex_power(z: Disc, e: Disc) -> Disc:
    """The power is exp(e·ln 2). Only the result itself may overflow."""
    power, doubt = special.power_of_two(e.value), np.expm1((e * LN2).radius)
    error = np.where(z.reach > 0, abs(power) * (z.radius + z.reach * doubt), 0)
    value = np.where(z.value == 0, 0, z.value * power)
    out = z.step(value, error, z.may_be_nonfinite, LIBRARY + PRODUCT)
    return out.unknown(e.may_be_nonfinite | (doubt > 1))


def complex_ldexp_backward(g: Disc, z: Disc, e: Disc) -> tuple[Disc, Disc]:
    return times_complex_power(g, e), complex_discs.product(g, times_complex_power(z, e), LN2)


def without_integers(
    gradient: Callable[..., Gradients], p: Precision, upstream: Array, **args: Array
) -> Gradients:
    """Leave out the gradient of an exponent that is a tensor of integers."""
    return {name: x for name, x in gradient(p, upstream, **args).items() if is_inexact(args[name])}


def frexp(p: Precision, input: Array) -> tuple[Expected, Expected]:
    """Exact. The exponent of NaN or an infinity is not judged."""
    x, (mantissa, exponent) = data("input", input), elementwise.frexp(input)
    moved = with_another_exponent(x, p)
    return (
        unjudged(expect_exact(mantissa, p, keeps_sign=True), moved),
        unjudged(expect_exact(exponent, p), moved | ~np.isfinite(x)),
    )


def with_another_exponent(x: Array, p: Precision) -> Array:
    """Say where an arithmetic that is narrower than the data changes a number's exponent."""
    if not p.narrows:
        return np.zeros(x.shape, bool)
    rounds_up = np.frexp(in_format(x, p.working))[1] != np.frexp(x)[1]
    return np.asarray(rounds_up | (abs(x) < p.working.normal))


def frexp_gradient(p: Precision, upstream: Array, input: Array) -> Gradients:
    """Exactly g·2⁻ᵉ. It is not judged at zero, NaN or an infinity."""
    x, exponent = data("input", input), elementwise.frexp(input)[1]
    gradient = times_power_of_two(Ball.of(upstream, p), Ball.of(np.asarray(-1.0 * exponent), p))
    no_slope = (x == 0) | ~np.isfinite(x) | with_another_exponent(x, p)
    return {"input": unknown(gradient, no_slope).rounded()}


def nextafter(p: Precision, input: Array, other: Array) -> Expected:
    """Exact, in the data's own type."""
    return expect_exact(elementwise.nextafter(input, other), p, keeps_sign=True)


def nextafter_gradient(p: Precision, upstream: Array, input: Array, other: Array) -> Gradients:
    """g goes to input, summed over the broadcast axes. Equal operands may each get any part."""
    up, out = Ball.of(upstream, p), elementwise.nextafter(input, other)
    equal = (data("input", input) == data("other", other)) * 1.0
    slopes = {"input": (1 - equal, np.ones(up.shape)), "other": (np.zeros(up.shape), equal)}
    return {
        name: passed_back(up, out, slopes[name]).summed_to(x.shape).rounded()
        for name, x in (("input", input), ("other", other))
    }


def gcd(p: Precision, input: Array, other: Array) -> Expected:
    """Exact. A result that the type cannot hold is not judged."""
    value = elementwise.gcd(input, other)
    return unjudged(expect_exact(value, p), value < 0)


def lcm(p: Precision, input: Array, other: Array) -> Expected:
    """Exact, even if the operands' product overflows. A result that does is not judged."""
    value = elementwise.lcm(input, other)
    a, b = (elementwise.magnitude(np.asarray(x)) for x in (input, other))
    most = np.uint64(np.iinfo(value.dtype).max) // np.maximum(b, 1)
    return unjudged(expect_exact(value, p), (a // np.maximum(np.gcd(a, b), 1) > most) & (b > 0))


def shift(reference: Callable[..., Array], p: Precision, input: Array, other: Array) -> Expected:
    """Exact, at and past the type's width too. A shift by a negative count is not judged."""
    return unjudged(expect_exact(reference(input, other), p), np.less(other, 0))


def scaling(factor: float, text: str) -> UnaryBound:
    """A kernel may multiply by the rounded factor, or divide by its rounded reciprocal."""
    return smooth(
        lambda x: either(x * factor, x / (1 / factor)),
        f"x·{text}",
        lambda x, y: widened(like(x, factor), 2 * x.p.unit * factor),
        text,
    )


def step_curve(threshold: float, value: float) -> Curve:
    def others(x: Ball, expected: Expected) -> Expected:
        # NaN is neither above the threshold nor at most it, and definitions test either.
        return expected.or_else(like(x, value).rounded(), np.isnan(x.value))

    return Curve([Piece(lambda x: value), IDENTITY], [threshold], others=others)


fmod = BinaryBound(
    truncated_remainder,
    "exact",
    partial(remainder_backward, rounding="trunc"),
    summed("g and −g·trunc(a/b)"),
    piecewise=True,
)
ldexp = BinaryBound(
    lambda x, e: signed(times_power_of_two(x, e)),
    f"exact for a whole exponent, and else 2u·|ref| + {ULPS} ulp and one rounding",
    ldexp_backward,
    summed("g·2^other and g·out·ln 2"),
)
complex_ldexp = Formula(times_complex_power, complex_ldexp_backward)
deg2rad = scaling(np.pi / 180, "π/180")
rad2deg = scaling(180 / np.pi, "180/π")
threshold = UnaryBound(
    step_curve,
    "exact, but for the rounding of threshold and value; NaN gives NaN or value",
    "exactly upstream times the slope, 0 or 1; at the threshold, anything between them",
    keeps_sign=True,
)
