"""Functions of one number, applied to each element.

Outside its domain a function is NaN, and at an infinity it has its limit, if there is one. A
function that maps integers to integers keeps their type. The others read them as real numbers.
Complex functions have the cuts of C, on which the sign of a zero chooses the side.
"""

from collections.abc import Callable
from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import ArrayLike

from . import complex_functions as functions
from .arguments import Array, as_array, data, integer, is_complex, is_floating, number
from .binary import numeric
from .complex_functions import each_part, extended

Formula = Callable[[Array], Any]


def each(
    input: ArrayLike,
    formula: Formula,
    integers: Formula | None = None,
    plane: Formula | None = None,
) -> Array:
    """Apply `formula` in float64. Integers take the formula `integers` instead, if there is one.

    Complex numbers take `plane`, in extended precision. Without it they are refused.
    """
    if plane is not None and is_complex(z := as_array("input", input)):
        return extended(plane, z)
    x = data("input", input)
    with np.errstate(all="ignore"):
        if integers is not None and not is_floating(x):
            return np.asarray(integers(x))
        return np.asarray(formula(x.astype(np.float64)))


def analytic(input: ArrayLike, function: np.ufunc) -> Array:
    return each(input, function, plane=function)


def special() -> Any:
    """Import scipy.special only when needed, since that takes longer than all of the reference."""
    import scipy.special

    return scipy.special


def unscaled(scaled: Formula, x: Array) -> Array:
    """Return exp(|x|)·scaled(x). The exponential is applied in halves, lest it overflow first."""
    half = np.exp(np.abs(x) / 2)
    return np.asarray(half * scaled(x) * half)


def abs(input: ArrayLike) -> Array:
    """The least integer of a signed type wraps around to itself."""
    return each(input, np.abs, np.abs, np.abs)


def neg(input: ArrayLike) -> Array:
    """Integers wrap around."""
    return each(numeric(as_array("input", input)), np.negative, np.negative, np.negative)


def sign(input: ArrayLike) -> Array:
    return each(
        input, np.sign, lambda x: x.copy() if x.dtype == bool else np.sign(x), functions.sign
    )


def floor(input: ArrayLike) -> Array:
    return each(input, np.floor, np.copy)


def ceil(input: ArrayLike) -> Array:
    return each(input, np.ceil, np.copy)


def trunc(input: ArrayLike) -> Array:
    return each(input, np.trunc, np.copy)


def round(input: ArrayLike, *, decimals: int = 0) -> Array:
    """Round to the nearest multiple of 10^−decimals, and at a tie to the even one."""
    places = integer("decimals", decimals)
    if is_complex(z := as_array("input", input)):
        return each_part(lambda part: round(part, decimals=places), z)

    def nearest(x: Array) -> Array:
        # A number this large has no digits left to drop, and scaling it could overflow.
        whole = np.abs(x) * np.float64(10) ** places >= 2**53
        return np.where(whole, x, np.round(x, places))

    return each(input, nearest, lambda x: np.round(x, places) if places < 0 else x.copy())


def frac(input: ArrayLike) -> Array:
    return each(input, lambda x: x - np.trunc(x))


def reciprocal(input: ArrayLike) -> Array:
    return each(input, np.reciprocal, plane=lambda z: functions.quotient(1, z))


def square(input: ArrayLike) -> Array:
    """Integers wrap around."""
    return each(
        input, np.square, lambda x: x.astype(np.int64) if x.dtype == bool else x * x, np.square
    )


def sqrt(input: ArrayLike) -> Array:
    return analytic(input, np.sqrt)


def rsqrt(input: ArrayLike) -> Array:
    return each(input, lambda x: 1 / np.sqrt(x), plane=lambda z: functions.quotient(1, np.sqrt(z)))


def exp(input: ArrayLike) -> Array:
    return analytic(input, np.exp)


def expm1(input: ArrayLike) -> Array:
    return each(input, np.expm1, plane=functions.expm1)


def log(input: ArrayLike) -> Array:
    return analytic(input, np.log)


def log2(input: ArrayLike) -> Array:
    return each(input, np.log2, plane=lambda z: functions.logarithm(2, z))


def log10(input: ArrayLike) -> Array:
    return each(input, np.log10, plane=lambda z: functions.logarithm(10, z))


def log1p(input: ArrayLike) -> Array:
    return each(input, np.log1p, plane=functions.log1p)


def sin(input: ArrayLike) -> Array:
    return analytic(input, np.sin)


def cos(input: ArrayLike) -> Array:
    return analytic(input, np.cos)


def tan(input: ArrayLike) -> Array:
    return analytic(input, np.tan)


def asin(input: ArrayLike) -> Array:
    return analytic(input, np.arcsin)


def acos(input: ArrayLike) -> Array:
    return analytic(input, np.arccos)


def atan(input: ArrayLike) -> Array:
    return analytic(input, np.arctan)


def sinh(input: ArrayLike) -> Array:
    return analytic(input, np.sinh)


def cosh(input: ArrayLike) -> Array:
    return analytic(input, np.cosh)


def tanh(input: ArrayLike) -> Array:
    return analytic(input, np.tanh)


def asinh(input: ArrayLike) -> Array:
    return analytic(input, np.arcsinh)


def acosh(input: ArrayLike) -> Array:
    return analytic(input, np.arccosh)


def atanh(input: ArrayLike) -> Array:
    return analytic(input, np.arctanh)


def erf(input: ArrayLike) -> Array:
    return each(input, special().erf)


def erfinv(input: ArrayLike) -> Array:
    # SciPy is a thousand times slower outside the domain.
    return each(input, lambda x: special().erfinv(np.where(np.abs(x) > 1, np.nan, x)))


def lgamma(input: ArrayLike) -> Array:
    """log |Γ(x)|, which is +∞ at the poles and, as in C, at both infinities."""

    def formula(x: Array) -> Array:
        # Near zero Γ(x) is 1/x, which overflows long before its logarithm does.
        ends = (np.abs(x) < 1e-20) | np.isinf(x)
        return np.where(ends, np.abs(np.log(np.abs(x))), special().gammaln(x))

    return each(input, formula)


def digamma(input: ArrayLike) -> Array:
    """The slope of `lgamma`. It is ∓∞ at ±0, and NaN at the other poles."""

    def formula(x: Array) -> Array:
        # Subtracting the nearest integer is exact, and keeps the distance to the pole.
        rest = x - np.rint(x)
        reflected = special().psi(1 - np.minimum(x, 0)) - np.pi / np.tan(np.pi * rest)
        return np.where(x < 0, np.where(rest == 0, np.nan, reflected), special().psi(x))

    return each(input, formula)


def logit(input: ArrayLike, eps: float | None = None) -> Array:
    """log(z/(1 − z)), where z is x, clamped to [eps, 1 − eps] if there is an `eps`."""
    low = -np.inf if eps is None else number("eps", eps)
    return each(input, lambda x: special().logit(np.where(x < low, low, np.minimum(x, 1 - low))))


def sinc(input: ArrayLike) -> Array:
    """sin(πx)/(πx)."""

    def formula(x: Array) -> Array:
        whole = np.rint(x)
        sine = np.sin(np.pi * (x - whole)) * (1 - 2 * (whole % 2))
        return np.select([np.abs(x) < 1e-9, np.isinf(x)], [1.0, 0.0], sine / np.pi / x)

    return each(input, formula, plane=functions.sinc)


def i0(input: ArrayLike) -> Array:
    """The modified Bessel function Σ (x²/4)^k / k!²."""
    return each(input, lambda x: np.where(np.isinf(x), np.inf, unscaled(special().i0e, x)))


def nan_to_num(
    input: ArrayLike,
    nan: float | None = 0.0,
    posinf: float | None = None,
    neginf: float | None = None,
) -> Array:
    """By default an infinity becomes the largest number of the input's own type."""
    if is_complex(x := as_array("input", input)):
        return each_part(lambda part: nan_to_num(part, nan, posinf, neginf), x)
    largest = float(ml_dtypes.finfo(x.dtype).max) if is_floating(x) else 0
    fills = [
        0.0 if nan is None else number("nan", nan),
        largest if posinf is None else number("posinf", posinf),
        -largest if neginf is None else number("neginf", neginf),
    ]
    return each(x, lambda x: np.select([np.isnan(x), x == np.inf, x == -np.inf], fills, x), np.copy)
