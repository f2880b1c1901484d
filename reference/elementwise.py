"""Elementwise operators on the digits of a number: its bits, its exponent and its divisors.

Operands are broadcast, and integers wrap. The conversions of angles and `threshold` are here too.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .arguments import Array, as_array, common_shape, data, is_floating, number
from .binary import divisor, elementwise, numeric, or_complex
from .special import power_of_two
from .unary import each

EXPONENT_LIMIT = 4096
"""A larger exponent takes every float64 but zero out of the range."""


def floating(name: str, value: ArrayLike) -> Array:
    """Read a floating tensor, and keep its type."""
    if not is_floating(array := as_array(name, value)):
        raise TypeError(f"{name} must hold floating numbers, not {array.dtype}")
    return array


def of_integers(
    formula: Callable[[Array, Array], Any], input: ArrayLike, other: ArrayLike
) -> Array:
    for name, x in (("input", input), ("other", other)):
        if (dtype := as_array(name, x).dtype).kind not in "iu":
            raise TypeError(f"{name} must hold integers, not {dtype}")
    return elementwise(formula, input=input, other=other)


def magnitude(x: Array) -> Array:
    """Return |x| as uint64, which holds it even for the least integer of a signed type."""
    return np.asarray(abs(x.astype(np.int64))).astype(np.uint64)


def fmod(input: ArrayLike, other: ArrayLike) -> Array:
    """input − trunc(input / other)·other, which has the sign of `input`."""
    return elementwise(lambda a, b: np.fmod(a, divisor(b)), input=input, other=other)


def ldexp(input: ArrayLike, other: ArrayLike) -> Array:
    """input·2^other. The result may be within range where the power alone is not."""

    def formula(x: Array, e: Array) -> Array:
        mantissa, own = np.frexp(x)
        limited = np.nan_to_num(e).clip(-EXPONENT_LIMIT, EXPONENT_LIMIT)
        whole = np.rint(limited)
        scaled = np.ldexp(mantissa * np.exp2(limited - whole), own + whole.astype(np.int32))
        return np.where(np.isfinite(e), scaled, x * np.exp2(e))

    return or_complex(formula, lambda z, e: z * power_of_two(e), True, input=input, other=other)


def frexp(input: ArrayLike) -> tuple[Array, Array]:
    """The mantissa m and the exponent e of input = m·2ᵉ, with ½ ≤ |m| < 1.

    Zero, NaN and the infinities are their own mantissas, with an exponent of 0.
    """
    x = data("input", floating("input", input))
    mantissa, exponent = np.frexp(x)
    return np.asarray(mantissa), np.where(np.isfinite(x), exponent, 0).astype(np.int32)


def nextafter(input: ArrayLike, other: ArrayLike) -> Array:
    """The neighbour of input in the direction of other, among the numbers of their own type.

    Where the two are equal it is other, which matters for the sign of a zero.
    """
    a, b = floating("input", input), floating("other", other)
    common_shape(input=a.shape, other=b.shape)
    with np.errstate(all="ignore"):
        return data("out", np.where(a == b, b, np.nextafter(a, b)))


def gcd(input: ArrayLike, other: ArrayLike) -> Array:
    """The greatest common divisor of |input| and |other|. That of two zeros is 0."""
    return of_integers(
        lambda a, b: np.gcd(magnitude(a), magnitude(b)).astype(a.dtype), input, other
    )


def lcm(input: ArrayLike, other: ArrayLike) -> Array:
    """The least common multiple of |input| and |other|. It is 0 if either is 0."""
    return of_integers(
        lambda a, b: np.lcm(magnitude(a), magnitude(b)).astype(a.dtype), input, other
    )


def deg2rad(input: ArrayLike) -> Array:
    """x·π/180."""
    return each(input, lambda x: x * (np.pi / 180))


def rad2deg(input: ArrayLike) -> Array:
    """x·180/π."""
    return each(input, lambda x: x * (180 / np.pi))


def signbit(input: ArrayLike) -> Array:
    """Whether it is negative, or a negative zero."""
    return each(input, np.signbit)


def threshold(input: ArrayLike, threshold: float, value: float) -> Array:
    """`value` where input is at most `threshold`, and input elsewhere. NaN stays NaN."""
    x, limit = numeric(data("input", input)), number("threshold", threshold)
    fill = number("value", value)
    if not is_floating(x) and np.array(fill).astype(x.dtype) != fill:
        raise ValueError(f"value must fit {x.dtype}, but is {value!r}")
    return np.where(x <= limit, np.array(fill).astype(x.dtype), x)


def bitwise_left_shift(input: ArrayLike, other: ArrayLike) -> Array:
    """input·2^other, without the bits that pass the type's width. So a long shift gives 0."""
    return of_integers(np.left_shift, input, other)


def bitwise_right_shift(input: ArrayLike, other: ArrayLike) -> Array:
    """⌊input / 2^other⌋. So a long shift gives 0, or −1 for a negative input."""
    return of_integers(np.right_shift, input, other)
