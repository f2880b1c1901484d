"""The bounds of the relatives of the gamma function. g is the upstream gradient."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from math import factorial, log, pi

import numpy as np

from .. import gamma, unary
from ..arguments import Array
from . import transcendental
from .arithmetic import library
from .ball_rules import ball_like, product, unknown, widened
from .balls import RUNNING, ULPS, Ball
from .binary import summed
from .curves import Curve, Piece, flushed, like, piecewise
from .expected import ANY_SPECIAL, Expected
from .operands import BinaryBound
from .rules import finite_part
from .transcendental import SHIFT, at_poles
from .unary import SERIES

TAIL_ROUNDINGS = 4
"""The integral in Euler and Maclaurin's formula is a power times w over s − 1."""
SERIES_ROUNDINGS = 64
"""The roundings in the series or the continued fraction of an incomplete gamma function.

Each term takes a few. Either needs more terms only in step with those of the exponent.
"""
SWAMPING = 30
"""A smaller error in an exponent leaves an exponential that has underflowed negligible."""


def zeta_terms(s: Ball, q: Ball, function: Callable[[Array, Array], Array], weight: float) -> Ball:
    """Bound `function`, which is ±weight·Σ (q + k)⁻ˢ.

    Each term is a library's power of a rounded q + k, which costs s roundoffs, and the sum of the
    first ten and of the tail rounds too. For a negative q the terms may cancel.
    """
    ball = library(function, s, q)
    size = ball.size.copy()
    if (negative := q.value < 0).any():
        size[negative] = gamma.hurwitz(s.value[negative], q.value[negative], weight, signed=False)
    roundings = s.size + SHIFT + TAIL_ROUNDINGS + 2 * ULPS * negative + 2 * (weight != 1)
    # Terms that overflow and cancel leave nothing of the result.
    cancels = (size > q.p.working.largest) & (size > 2 * abs(ball.value))
    ball = widened(ball, np.where(size > 0, roundings * q.p.unit * size, 0))
    pole_within = (q.radius > 0) & (abs(q.value - np.rint(q.value).clip(max=0)) <= q.radius)
    return unknown(ball, pole_within | cancels)


def zeta(s: Ball, q: Ball) -> Ball:
    return zeta_terms(s, q, gamma.special_zeta, 1)


def zeta_value(s: Ball, q: Ball) -> Expected:
    """At a pole in q only an even s gives one sign on both sides. Two limits may meet, too."""
    ambiguous = (at_poles(q) & (q.value < 0) & (s.value % 2 != 0)) | np.isneginf(q.value)
    ambiguous |= (s.value == 1) & ~np.isfinite(q.value)
    # An infinite exponent is neither whole nor a fraction.
    ball = unknown(zeta(s, q), np.isposinf(s.value) & (q.value < 0))
    return ball.rounded().allowing(ANY_SPECIAL * ambiguous)


def zeta_backward(up: Ball, s: Ball, q: Ball) -> tuple[None, Ball]:
    # Adding 1 to a short whole number is exact, and a negative q needs a whole exponent.
    higher = s + 1
    exact = (s.value % 1 == 0) & (s.radius == 0) & (s.size < 2.0**s.p.working.digits)
    higher = replace(higher, radius=np.where(exact, 0, higher.radius))
    slope = flushed(zeta(higher, q))
    undefined = ~(s.value > 1) | np.isinf(s.value) | at_poles(q)
    return None, unknown(widened(-product(up, s, slope), 0, np.isinf(q.value)), undefined)


def derivative(n: int, x: Ball) -> Ball:
    """Bound the n-th derivative of ψ."""
    if n < 2:
        return transcendental.trigamma(x) if n else transcendental.digamma(x)
    if n > gamma.LARGEST_ORDER:
        return unknown(x, np.ones(x.shape, bool))
    s = ball_like(np.full(x.shape, n + 1.0), x)
    return zeta_terms(s, x, lambda s, q: gamma.polygamma(n, q), float(factorial(n)))


def polygamma_curve(n: int) -> Curve:
    def others(x: Ball, expected: Expected) -> Expected:
        # An even derivative has no sign at a pole, and no derivative has a limit at −∞.
        unsigned = at_poles(x) & ((n % 2 == 0) | np.isinf(x.value))
        for pole in (np.inf, -np.inf, np.nan):
            expected = expected.or_else(like(x, pole).rounded(), unsigned & (n > 0))
        return expected

    piece = Piece(partial(derivative, n), lambda x, y: derivative(n + 1, x), reads_output=False)
    return Curve([piece], others=others)


def mvlgamma_curve(p: int) -> Curve:
    def total(function: Callable[[Ball], Ball], x: Ball) -> Ball:
        return function(x[..., None] - np.arange(p) / 2).sum(-1)

    def within_domain(x: Ball, ball: Ball) -> Ball:
        return unknown(ball, x.value - x.radius <= (p - 1) / 2)

    def value(x: Ball) -> Ball:
        # The constant is a product of rounded factors.
        constant = like(x, p * (p - 1) / 4 * log(pi))
        constant = widened(constant, 2 * x.p.unit * constant.size)
        return within_domain(x, total(transcendental.lgamma, x) + constant)

    def slope(x: Ball, y: Ball) -> Ball:
        return within_domain(x, total(transcendental.digamma, x))

    return Curve([Piece(value, slope, reads_output=False)])


def exponent_error(a: Ball, x: Ball) -> Array:
    """Return the absolute error of the logarithm of xᵃ·e⁻ˣ/Γ(a).

    Each term of the logarithm is a library's result, and is rounded twice more. Near the peak the
    terms are those of Stirling's form, a·log1p(t) − a·t + log(a)/2 with t = (x − a)/a.
    """
    s, z, logarithm = a.value, x.value, abs(np.log(x.value))
    plain = s * logarithm + z + abs(unary.lgamma(s))
    terms = np.where(gamma.near_the_peak(s, z), 2 * abs(z - s) + np.log(s), plain)
    # An operand's own error moves the logarithm by its slope in that operand.
    moved = a.radius * (abs(np.log(z) - unary.digamma(s)) + 1 / np.sqrt(s))
    moved = moved + x.radius * (abs(s / z - 1) + 1 / np.sqrt(z))
    error = (2 * ULPS + 2) * a.p.unit * (terms + 1) + np.where(a.radius + x.radius > 0, moved, 0)
    return np.asarray(error)


def with_error(a: Ball, x: Ball, value: Array, size: Array, error: Array) -> Ball:
    """Bound `value`, of which the part `size` is an exponential whose exponent has that `error`.

    Where an operand is zero or infinite, the value is a limit, and is exact.
    """
    inside = (a.size > 0) & (x.size > 0)
    radius = np.where(inside & np.isfinite(value) & (size > 0), size * np.expm1(error), 0)
    ball = a.step(value, radius, a.may_have_overflowed | x.may_have_overflowed, 2, inside, inside)
    # An exponential that underflows in float64 is 0, unless the error is as large as its exponent.
    exponent = a.value * (np.log(x.value) - np.log(a.value)) - (x.value - a.value)
    swamped = (error > SWAMPING) & np.isfinite(error) & (exponent + error > np.log(a.p.floor))
    return unknown(flushed(ball).where(inside, ball), a.may_be_zero() | x.may_be_zero() | swamped)


def incomplete(upper: bool, a: Ball, x: Ball) -> Expected:
    """A kernel finds the smaller tail, and takes it from 1 for the other.

    Near the median it may start from either, which doubles the error at most. Up to x = 1 it may
    sum the series of P, however near to 1 that is.
    """
    value = (gamma.igammac if upper else gamma.igamma)(a.value, x.value)
    tail = np.where((x.value <= 1) & (not upper), value, 2 * np.minimum(value, 1 - value))
    # Temme's expansion takes a root of the exponent. At the peak its error is then √a roundoffs.
    root = np.where(gamma.near_the_peak(a.value, x.value), ULPS * np.sqrt(a.size), 0)
    error = exponent_error(a, x) + (SERIES_ROUNDINGS + root) * a.p.unit
    expected = with_error(a, x, value, tail, error).rounded()
    if ((a.value >= 0) & (x.value >= 0)).all():
        return expected
    return replace(expected, may_raise="an operand is negative or NaN, and so outside the domain")


def incomplete_backward(upper: bool, up: Ball, a: Ball, x: Ball) -> tuple[None, Ball]:
    """The density is the same exponential over x, which adds the term log x to its exponent."""
    value = gamma.gamma_density(a.value, x.value)
    error = exponent_error(a, x) + (2 * ULPS + 2) * a.p.unit * abs(finite_part(np.log(x.value)))
    density = with_error(a, x, value, value, error)
    # At an infinity the formula meets ∞ − ∞, and NaN is as right as the limit.
    density = widened(density, may_be_nonfinite=np.isinf(a.value) | np.isinf(x.value))
    undefined = np.isnan(gamma.igamma(a.value, x.value))
    return None, unknown(up * (-density if upper else density), undefined)


def incomplete_bound(upper: bool) -> BinaryBound:
    terms = (
        f"{2 * ULPS + 2}v times the terms of a·log x − x − log Γ(a), or near its peak those of "
        "Stirling's form"
    )
    return BinaryBound(
        partial(incomplete, upper),
        f"2u·|ref| + twice the smaller tail times {SERIES_ROUNDINGS}v, {terms}, "
        f"and there {ULPS}v·√a",
        partial(incomplete_backward, upper),
        summed(f"{'−' * upper}g·xᵃ⁻¹·e⁻ˣ/Γ(a)") + f". The density's relative error is {terms}",
    )


POWERS = f"{SHIFT} powers (q + k)⁻ˢ and Euler and Maclaurin's formula for the rest"
igamma, igammac = incomplete_bound(False), incomplete_bound(True)
special_zeta = BinaryBound(
    zeta_value, f"{RUNNING} {POWERS}", zeta_backward, summed("−g·s·ζ(s + 1, q)"), piecewise=True
)
polygamma = piecewise(
    polygamma_curve, f"n!·ζ(n + 1, x), from {POWERS}", "the next derivative, found likewise"
)
mvlgamma = piecewise(
    mvlgamma_curve,
    f"a sum of log Γ(x − j/2), each from {SERIES}; x ≤ (p − 1)/2 is not judged",
    "the sum of ψ(x − j/2), found likewise",
)
