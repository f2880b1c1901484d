"""The bounds of the operators that make complex numbers or take them apart."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .. import binary, parts
from ..arguments import Array, data, in_double, real_or_complex
from . import complex_discs, unary
from .arithmetic import atan2_backward, library, signed
from .ball_rules import product, unknown, widened
from .balls import ULPS, Ball
from .choosing import zero_gradient
from .complex_discs import QUOTIENT, Disc
from .complex_rules import joined_parts
from .expected import ANY_SPECIAL, NAN, Expected, Gradients, unjudged
from .operands import summed
from .precision import Precision
from .rules import expect_exact
from .transcendental import wave


def copied(value: Array, p: Precision, keeps_sign: bool = False) -> Expected:
    """Require the exact value, in both parts if it is complex."""
    if value.dtype.kind != "c":
        return expect_exact(value, p, keeps_sign)
    return joined_parts(*(expect_exact(x, p, keeps_sign) for x in (value.real, value.imag)))


def balls_of(z: Array, p: Precision) -> tuple[Ball, Ball]:
    z = in_double(z)
    return Ball.of(np.asarray(z.real), p), Ball.of(np.asarray(z.imag), p)


def exact(reference: Callable[..., Array], p: Precision, /, **args: Any) -> Expected:
    """Exact, in each part and in the sign of a zero."""
    return copied(reference(**args), p, keeps_sign=True)


def sent_back(
    back: Callable[[Array], Array], p: Precision, upstream: Array, /, input: Array
) -> Gradients:
    """Exact."""
    gradient = back(upstream) if input.dtype.kind == "c" or upstream.dtype.kind == "c" else upstream
    return {"input": copied(np.asarray(gradient), p)}


def complex_gradient(p: Precision, upstream: Array, real: Array, imag: Array) -> Gradients:
    """Each operand gets its part of upstream: exactly, or summed where it was broadcast."""
    up_real, up_imag = balls_of(upstream, p)
    return {"real": summed(up_real, up_real, real), "imag": summed(up_imag, up_imag, imag)}


def polar_factors(p: Precision, abs: Array, angle: Array) -> tuple[Ball, Ball, Ball, Array]:
    """Return the length, the cosine, the sine, and where torch and C++ define no result."""
    length, turn = np.broadcast_arrays(data("abs", abs), data("angle", angle))
    cos, sin = (wave(Ball.of(turn, p), function) for function in (np.cos, np.sin))
    return Ball.of(length, p), cos, sin, np.asarray(~(length >= 0) | np.isinf(turn))


def polar(p: Precision, abs: Array, angle: Array) -> Expected:
    """2u·|ref| + the running error of abs·cos(angle) and abs·sin(angle), as a distance in the
    plane. A negative or NaN abs and an infinite angle are not judged.
    """
    length, cos, sin, undefined = polar_factors(p, abs, angle)
    out = joined_parts((length * cos).rounded(), (length * sin).rounded())
    # ∞·sin(0) is NaN by the formula, and 0 for a kernel that keeps the direction.
    return unjudged(out, undefined | (np.isinf(length.value) & (sin.value == 0)))


def polar_gradient(p: Precision, upstream: Array, abs: Array, angle: Array) -> Gradients:
    """2u·|ref| + the running error of upstream's component along the angle for abs, and of abs
    times its component across for angle.
    """
    length, cos, sin, undefined = polar_factors(p, abs, angle)
    x, y = balls_of(upstream, p)
    # An infinite result has no derivative, and a complex product may mix NaN into both parts.
    undefined, mixes = undefined | np.isinf(length.value), ~np.isfinite(upstream)
    along = x * cos + y * sin
    across = product(length, y, cos) - product(length, x, sin)
    larger = x.where(x.size > y.size, y)
    return {
        name: summed(unknown(widened(term, may_be_nonfinite=mixes), undefined), larger, operand)
        for name, term, operand in (("abs", along, abs), ("angle", across, angle))
    }


def angle(p: Precision, input: Array) -> Expected:
    """2u·|ref| + 4 ULP for atan2(imag, real), with the signs of zeros that IEEE 754 gives."""
    x = real_or_complex("input", input)
    if x.dtype.kind == "c":
        real, imag = balls_of(x, p)
        return signed(library(binary.atan2, imag, real))
    zero, real = Ball.of(np.zeros(x.shape), p), Ball.of(x + 0.0, p)
    # A negative zero is not below zero for torch, but is for NumPy.
    pi = library(binary.atan2, zero, Ball.of(np.full(x.shape, -1.0), p)).rounded()
    return library(binary.atan2, zero, real).rounded().or_else(pi, (x == 0) & np.signbit(x * 1.0))


def angle_gradient(p: Precision, upstream: Array, input: Array) -> Gradients:
    """2u·|ref| + the running error of i·upstream·z/|z|/|z|, which is not judged at 0 or at an
    infinity. It is 0 for a real input.
    """
    up = Ball.of(upstream, p)
    if input.dtype.kind != "c":
        return {"input": zero_gradient(up).rounded().allowing(NAN * np.isnan(input))}
    real, imag = balls_of(input, p)
    of_imag, of_real = (x.rounded() for x in atan2_backward(up, imag, real))
    gradient = joined_parts(of_real, of_imag).allowing(ANY_SPECIAL * ~np.isfinite(upstream))
    return {"input": unjudged(gradient, (input == 0) | np.isinf(input))}


def direction(z: Array, p: Precision) -> tuple[Disc, Disc]:
    """Bound z/|z| and |z|. A subnormal |z| may lose digits, but a large one may not overflow."""
    length = abs(Disc.of(z, p))
    error = ULPS * (2 * p.unit * length.size + p.floor)
    share = np.where(length.size > 0, error / np.maximum(length.size - error, 0), 0)
    radius = (share + QUOTIENT * p.unit) * (z != 0)
    return Disc.of(parts.sgn(z), p).widened(radius), length.widened(ULPS * p.floor)


def sgn(p: Precision, input: Array) -> Expected:
    """2u·|ref| + 4 ULP for |z|, and 8v for a complex division. For an infinite z, its direction
    or NaN. It is exact for a real input.
    """
    if input.dtype.kind != "c":
        return unary.sign.forward(parts.sgn, p, input)
    return direction(input, p)[0].rounded().allowing(NAN * np.isinf(input))


def sgn_gradient(p: Precision, upstream: Array, input: Array) -> Gradients:
    """2u·|ref| + the running error of (upstream − sgn²·conj(upstream))/(2|z|), which is not judged
    at 0, at an infinity, or where |z| overflows. It is 0 for a real input.
    """
    if input.dtype.kind != "c":
        return unary.sign.gradient(parts.sgn, p, upstream, input=input)
    (unit, length), up = direction(input, p), Disc.of(upstream, p)
    half = 0.5 / length
    terms = complex_discs.product(up, half), complex_discs.product(unit, unit, up.conj(), half)
    # The part of upstream along z has no effect, so an infinity there need not show.
    gradient = (terms[0] - terms[1]).unknown((input == 0) | np.isinf(input) | np.isinf(upstream))
    return {"input": gradient.rounded(float(min(terms[0].size.max(initial=0), p.output.largest)))}
