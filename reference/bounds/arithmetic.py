"""Sound algorithms, on balls, for the elementwise operators that round, and for their gradients."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import reduce

import numpy as np

from .. import binary
from ..arguments import Array
from .ball_rules import either, in_any_order, product, unknown, widened
from .balls import ULPS, Ball
from .choosing import times_any_slope, zero_gradient
from .expected import NAN, Expected
from .operands import scalar
from .rules import expect_exact
from .whole_numbers import are_whole, exact_if_whole


def signed(ball: Ball) -> Expected:
    """IEEE 754 gives an exact zero its sign."""
    return replace(ball.rounded(), keeps_sign=True)


def library(function: Callable[[Array, Array], Array], a: Ball, b: Ball) -> Ball:
    """Apply a library function that is monotonic within both balls, and exact at a = 0."""

    def ends(x: Ball) -> list[Array]:
        sides = (-np.inf, np.inf) if x.radius.any() else ()
        far = (np.nextafter(x.value + np.copysign(x.radius, side), side) for side in sides)
        return [np.where(x.radius > 0, end, x.value) for end in far] or [x.value]

    value, spread = function(a.value, b.value), np.zeros(a.shape)
    if a.radius.any() or b.radius.any():
        for there in (function(*corner) for corner in itertools.product(ends(a), ends(b))):
            same = (there == value) | (np.isnan(there) & np.isnan(value))
            spread = np.maximum(spread, np.where(same, 0, abs(there - value)))
    ordinary = np.isfinite(a.value) & np.isfinite(b.value) & (a.value != 0)
    may_be_nonfinite = a.may_have_overflowed | b.may_have_overflowed
    return a.step(
        value, spread, may_be_nonfinite, 2 * ULPS, ULPS * ordinary, ordinary & np.isinf(value)
    )


def reciprocal_overflows(x: Ball) -> Array:
    return np.asarray((abs(x.value) - x.radius) * x.p.working.largest < 1)


def scaled(x: Ball, alpha: float) -> Ball:
    if alpha in (1, -1):
        return x if alpha == 1 else -x
    return x * scalar(alpha, x.p) if alpha else zero_gradient(x)


def add(a: Ball, b: Ball, alpha: float) -> Expected:
    term = scaled(b, alpha)
    size = float(np.max(np.maximum(a.size, term.size), initial=0))
    expected = replace((a + term).rounded(size), keeps_sign=alpha != 0)
    return exact_if_whole(expected, a.p, are_whole(a.p, a.value, b.value, alpha, term.value))


def mul(a: Ball, b: Ball) -> Expected:
    return exact_if_whole(signed(a * b), a.p, are_whole(a.p, a.value, b.value))


def whole_quotient(a: Ball, b: Ball, mode: str) -> tuple[Ball, Array, Array]:
    """Return the quotient rounded by `mode`, its nearest integer, and where that is allowed too.

    An exact quotient has one answer. So 49 · (1/49), which falls short of 1, is not allowed.
    Python divides a − fmod(a, b) by b. That difference is a sum, and is kept in the format of sums.
    """
    q, p = a / b, a.p
    # From here on, three roundings can pass the middle between two integers.
    coarse = (6 * p.chain(1, 0) * q.size >= 1) | (a.radius + b.radius > 0)
    value = binary.div(a.value, b.value, rounding_mode=mode)
    rounding = p.unit * q.size * (q.size > 2.0**p.working.digits)
    whole = replace(q, value=value, radius=np.where(coarse, q.radius + 1, rounding))
    near = np.rint(q.value)
    return whole, near, (near != value) & (abs(q.value - near) <= p.unit * q.size + p.floor)


def div(a: Ball, b: Ball, rounding_mode: str | None) -> Expected:
    if rounding_mode is None:
        return signed(a / b)
    whole, near, close = whole_quotient(a, b, rounding_mode)
    right, other = (
        exact_if_whole(x.rounded(), a.p, whole.radius == 0)
        for x in (whole, replace(whole, value=np.asarray(near)))
    )
    expected = right.or_else(other, close)
    # Python's floor division starts from the remainder, which an infinity does not have.
    return expected.allowing(NAN * (np.isinf(a.value) & (rounding_mode == "floor")))


def div_backward(up: Ball, a: Ball, b: Ball, rounding_mode: str | None) -> tuple[Ball, Ball]:
    if rounding_mode is not None:
        return zero_gradient(up), zero_gradient(up)
    return up / b, -over_square(up, a, b)


def over_square(up: Ball, a: Ball, b: Ball) -> Ball:
    """Bound up·a/b². A kernel divides twice, since b² leaves the range long before the result."""
    return either(in_any_order(up * (a / b / b), (up, a / b), (b,)), up * a / b / b)


def remainder(a: Ball, b: Ball) -> Expected:
    """fmod is exact, and one addition gives it the divisor's sign."""
    value = binary.remainder(a.value, b.value)
    ball = a.step(value, np.zeros(a.shape), a.may_be_nonfinite, 1, a.p.flushes, False)
    inexact = a.radius + b.radius > 0
    return exact_if_whole(unknown(ball, inexact).rounded(), a.p, ~inexact)


def remainder_backward(up: Ball, a: Ball, b: Ball, rounding: str = "floor") -> tuple[Ball, Ball]:
    whole, near, close = whole_quotient(a, b, rounding)
    of_b = -(up * whole.covering(np.asarray(near), close))
    return up, unknown(of_b, np.isinf(a.value) | (b.value == 0))


def tensor_power(base: Ball, exponent: Ball) -> Ball:
    size, value = library(binary.pow, abs(base), exponent), binary.pow(base.value, exponent.value)
    e, error, real = exponent.value, exponent.radius, ~np.isnan(value)
    if (reciprocal := (e < -1) & (e == np.rint(e))).any():
        # 1 / xⁿ is 0 once xⁿ overflows, a little before the power itself is.
        size = size.covering(0.0, reciprocal & reciprocal_overflows(size))
    ball = replace(
        size,
        value=value,
        radius=np.where(real, size.radius, 0),
        may_overflow=size.may_overflow & real,
    )
    # A negative base has powers for whole exponents only, and their parity gives the sign.
    parity = (error >= 0.5) | (~real & (abs(e - np.rint(e)) <= error))
    unsure = np.signbit(base.value) & (parity | base.may_be_zero())
    # Even NaN has a zeroth power.
    return unknown(ball, unsure | (~real & exponent.may_be_zero(error)))


def pow(base: Ball, exponent: Ball) -> Expected:
    """A whole power in a half type is exact, whether it is a product or comes from float32."""
    expected, p = signed(tensor_power(base, exponent)), base.p
    if p.sums.digits <= p.output.digits:
        return expected
    whole = are_whole(p, base.value, exponent.value) & (exponent.value >= 0)
    return exact_if_whole(expected, p, whole)


def pow_backward(up: Ball, base: Ball, exponent: Ball) -> tuple[Ball, Ball]:
    x, e = base.value, exponent.value
    out, lower, log = tensor_power(base, exponent), tensor_power(base, exponent - 1), base.log()
    of_base = product(exponent, lower, up)
    of_exponent = product(out, log, up)
    # x⁰ and 0ᵉ are constants, though their formulas multiply zero by infinity.
    of_base = zero_gradient(up).where(e == 0, of_base)
    of_exponent = zero_gradient(up).where((x == 0) & (e > 0), of_exponent)
    not_real = np.isnan(out.value) & (x < 0)
    outside = exponent.may_be_zero() | np.isinf(x) | np.isinf(e) | not_real
    return (
        unknown(of_base, outside | ((x == 0) & (e < 1) & (e != 0))),
        unknown(of_exponent, outside | (x < 0) | ((x == 0) & (e <= 0))),
    )


def atan2_backward(up: Ball, y: Ball, x: Ball) -> list[Ball]:
    """Bound (x, −y) / r² without forming r², which overflows long before the gradient does."""
    r = library(binary.hypot, x, y)
    return [unknown(over_square(up, z, r), r.may_overflow) for z in (x, -y)]


def hypot(a: Ball, b: Ball) -> Expected:
    """With an infinity and a NaN, IEEE 754 gives infinity, and the formula NaN."""
    has_nan = np.isnan(a.value) | np.isnan(b.value)
    return library(binary.hypot, a, b).rounded().allowing(NAN * has_nan)


def hypot_backward(up: Ball, a: Ball, b: Ball) -> list[Ball]:
    """The origin is the tip of a cone, where any slope from −1 to 1 is allowed."""
    r, one = library(binary.hypot, a, b), np.ones(up.shape)
    slopes = (unknown(in_any_order(up * (z / r), (up, z), (r,)), r.may_overflow) for z in (a, b))
    return [times_any_slope(up, -one, one).where(r.value == 0, slope) for slope in slopes]


def smaller_term(a: Ball, b: Ball) -> Ball:
    """Bound exp(−|a − b|). Equal infinities have a gap of 0. A gap may overflow without harm."""
    gap = abs(a - b).ignoring_overflow()
    return (-Ball.of(0.0, a.p).where((a.value == b.value) & np.isinf(a.value), gap)).exp()


def logaddexp(a: Ball, b: Ball) -> Expected:
    larger, rest = a.maximum(b), smaller_term(a, b).log1p()
    return (larger + rest).rounded(float(np.max(rest.size, initial=0)))


def logaddexp_backward(up: Ball, a: Ball, b: Ball) -> list[Ball]:
    smaller = smaller_term(a, b)
    terms = []
    for own, other in ((a, b), (b, a)):
        slope = smaller.where(own.value < other.value, 1.0) / (1 + smaller)
        # The usual sigmoid, 1 / (1 + exp(gap)), is 0 once its exponential overflows.
        slope = slope.covering(0.0, reciprocal_overflows(slope))
        term = unknown(up * slope, (a.value == b.value) & np.isinf(a.value))
        # The chain rule through the forward formula has g − g·s, which an infinite g makes NaN.
        terms.append(widened(term, may_be_nonfinite=np.isinf(up.value)))
    return terms


def lerp(a: Ball, b: Ball, w: Ball) -> Expected:
    """A kernel may step from the start, step from the nearer end, or take a weighted sum."""
    gap, rest = b - a, 1 - w
    plain = a + w * gap
    ball = either(
        plain, plain.where(abs(w.value) + w.radius < 0.5, b - gap * rest), rest * a + w * b
    )
    expected = ball.rounded(float(np.max(np.maximum(a.size, b.size), initial=0)))
    # At either end, the other's NaN or infinity has no weight.
    end = expect_exact(np.where(w.value == 0, a.value, b.value), a.p)
    return expected.or_else(end, ((w.value == 0) | (w.value == 1)) & ~np.isfinite(ball.value))


def lerp_backward(up: Ball, a: Ball, b: Ball, w: Ball) -> tuple[Ball, Ball, Ball]:
    of_end = up * w
    return either(up * (1 - w), up - of_end), of_end, either(up * (b - a), up * b - up * a)


def times_value(value: float, factors: Sequence[Ball], divisors: Sequence[Ball] = ()) -> Ball:
    """Bound value·Π factors / Π divisors, whose steps a kernel may take in any order."""
    if value not in (1, -1):
        factors = [*factors, scalar(value, factors[0].p)]
    out = reduce(Ball.__truediv__, divisors, reduce(Ball.__mul__, factors))
    out = in_any_order(out, factors, divisors) if len(factors) + len(divisors) > 2 else out
    return -out if value == -1 else out


def plus_term(x: Ball, term: Ball) -> Expected:
    return (x + term).rounded(float(np.max(np.maximum(x.size, term.size), initial=0)))


def addcmul(x: Ball, a: Ball, b: Ball, value: float) -> Expected:
    term = times_value(value, (a, b))
    whole = are_whole(x.p, x.value, a.value, b.value, value, a.value * b.value, term.value)
    whole = whole & are_whole(x.p, value * a.value, value * b.value)
    return exact_if_whole(plus_term(x, term), x.p, whole)


def addcmul_backward(up: Ball, x: Ball, a: Ball, b: Ball, value: float) -> list[Ball]:
    return [up, times_value(value, (up, b)), times_value(value, (up, a))]


def addcdiv(x: Ball, a: Ball, b: Ball, value: float) -> Expected:
    return plus_term(x, times_value(value, [a], [b]))


def addcdiv_backward(up: Ball, x: Ball, a: Ball, b: Ball, value: float) -> list[Ball]:
    """As in div, a kernel divides twice, since b² leaves the range long before the result."""
    of_b = either(times_value(value, (up, a / b), [b]), times_value(value, (up, a), [b]) / b)
    of_a = times_value(value, [up], [b])
    if value in (1, -1):
        # The slope value/b may overflow by itself, as it may for any other value.
        of_a = in_any_order(of_a, [scalar(value, up.p), up], [b])
    return [up, of_a, -of_b]
