"""Elementwise functions of several operands, which are broadcast together.

Any operand may be a Python number. Integers keep their type and wrap, unless the function has
real values, or another operand is floating.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from . import complex_functions as functions
from .arguments import (
    Array,
    as_array,
    common_shape,
    data,
    is_complex,
    is_floating,
    is_inexact,
    number,
    one_of,
    real_or_complex,
)
from .complex_functions import each_part, extended


def elementwise(formula: Callable[..., ArrayLike], real: bool = False, **given: ArrayLike) -> Array:
    """Convert the operands to one type, which is float64 if `real`, and apply `formula`."""
    arrays = {name: data(name, x) for name, x in given.items()}
    common_shape(**{name: x.shape for name, x in arrays.items()})
    # A Python number adapts to the tensors' type, as in torch.
    numbers = {name: x for name, x in given.items() if type(x) in (bool, int, float)}
    dtype = np.dtype(np.float64) if real else np.result_type(*(arrays | numbers).values())
    for name, x in numbers.items():
        if dtype.kind != "f" and arrays[name].astype(dtype).item() != x:
            raise ValueError(f"{name} must fit {dtype}, but is {x!r}")
    with np.errstate(all="ignore"):
        return np.asarray(formula(*(x.astype(dtype, copy=False) for x in arrays.values())))


def or_complex(
    formula: Callable[..., ArrayLike],
    plane: Callable[..., ArrayLike] | None = None,
    real: bool = False,
    **given: ArrayLike,
) -> Array:
    """Call `elementwise`, unless an operand is complex. Then apply `plane`, or else `formula`."""
    if not is_complex(*(as_array(name, x) for name, x in given.items())):
        return elementwise(formula, real, **given)
    arrays = {name: real_or_complex(name, x) for name, x in given.items()}
    common_shape(**{name: x.shape for name, x in arrays.items()})
    return extended(plane or formula, *arrays.values())


def scaled(other: Array, alpha: float, name: str = "alpha") -> Array:
    """Return alpha·other, in the type of `other`."""
    factor = number(name, alpha)
    if is_inexact(other):
        return other if factor == 1 else each_part(lambda part: part * factor, other)
    if isinstance(factor, float) and factor != 1:
        raise TypeError(f"{name} must be an integer for {other.dtype} operands, not {alpha!r}")
    return np.asarray(other * np.array(factor).astype(other.dtype))


def numeric(x: Array) -> Array:
    if x.dtype == bool:
        raise TypeError("input must hold numbers, not bool")
    return x


def divisor(other: Array) -> Array:
    if not is_floating(numeric(other)) and not other.all():
        raise ValueError("other must hold no zero when integers are divided")
    return other


def floored(a: Array, b: Array) -> Array:
    """Return the floor of the exact quotient. 1 // 0.1 is 9, as the float 0.1 is above a tenth."""
    whole = a // divisor(b)
    return np.where(np.isinf(a), a / b, whole) if is_floating(a) else whole


def truncated(a: Array, b: Array) -> Array:
    if is_floating(a):
        return np.copysign(floored(abs(a), abs(b)), a / b)
    return np.asarray((a - np.fmod(a, divisor(b))) // b)


def power(base: Array, exponent: Array) -> Array:
    if is_floating(base):
        # Unlike `np.power`, this never swaps in a square root, which differs at −0 and −∞.
        return np.asarray(np.float_power(base, exponent))
    if (numeric(exponent) < 0).any():
        raise ValueError("exponent must not be negative when input holds integers")
    return np.asarray(base**exponent)


def step(x: Array, at_zero: Array) -> Array:
    return np.where(x == 0, at_zero, np.where(np.isnan(x), x, x > 0))


ROUNDINGS = {"trunc": truncated, "floor": floored}
real_valued = partial(elementwise, real=True)


def add(input: ArrayLike, other: ArrayLike, *, alpha: float = 1) -> Array:
    """input + alpha·other."""
    return or_complex(lambda a, b: a + scaled(b, alpha), input=input, other=other)


def sub(input: ArrayLike, other: ArrayLike, *, alpha: float = 1) -> Array:
    """input − alpha·other."""
    return or_complex(lambda a, b: numeric(a) - scaled(b, alpha), input=input, other=other)


def mul(input: ArrayLike, other: ArrayLike) -> Array:
    """input·other."""
    return or_complex(np.multiply, input=input, other=other)


def div(input: ArrayLike, other: ArrayLike, *, rounding_mode: str | None = None) -> Array:
    """input / other as a real number, or rounded towards zero ("trunc") or down ("floor")."""
    if rounding_mode is None:
        return or_complex(np.divide, functions.quotient, real=True, input=input, other=other)
    one_of("rounding_mode", rounding_mode, ROUNDINGS)
    return elementwise(ROUNDINGS[rounding_mode], input=input, other=other)


def floor_divide(input: ArrayLike, other: ArrayLike) -> Array:
    """⌊input / other⌋."""
    return elementwise(floored, input=input, other=other)


def remainder(input: ArrayLike, other: ArrayLike) -> Array:
    """input − ⌊input / other⌋·other, which has the sign of `other`."""
    return elementwise(lambda a, b: a % divisor(b), input=input, other=other)


def pow(input: ArrayLike, exponent: ArrayLike) -> Array:
    """input to the power of exponent, with the special cases of IEEE 754."""
    return or_complex(power, functions.power, input=input, exponent=exponent)


def maximum(input: ArrayLike, other: ArrayLike) -> Array:
    """The larger of the two. It is NaN if either is NaN."""
    return elementwise(np.maximum, input=input, other=other)


def minimum(input: ArrayLike, other: ArrayLike) -> Array:
    """The smaller of the two. It is NaN if either is NaN."""
    return elementwise(np.minimum, input=input, other=other)


def fmax(input: ArrayLike, other: ArrayLike) -> Array:
    """The larger of the two. A NaN is ignored, unless both are NaN."""
    return elementwise(np.fmax, input=input, other=other)


def fmin(input: ArrayLike, other: ArrayLike) -> Array:
    """The smaller of the two. A NaN is ignored, unless both are NaN."""
    return elementwise(np.fmin, input=input, other=other)


def atan2(input: ArrayLike, other: ArrayLike) -> Array:
    """The angle of the point (x, y) = (other, input), from −π to π."""
    return real_valued(np.arctan2, input=input, other=other)


def hypot(input: ArrayLike, other: ArrayLike) -> Array:
    """√(input² + other²)."""
    return real_valued(np.hypot, input=input, other=other)


def logaddexp(input: ArrayLike, other: ArrayLike) -> Array:
    """log(exp(input) + exp(other)). For complex operands, it may be any logarithm."""
    return or_complex(np.logaddexp, functions.logaddexp, real=True, input=input, other=other)


def copysign(input: ArrayLike, other: ArrayLike) -> Array:
    """The magnitude of input with the sign of other. A zero has a sign too."""
    return real_valued(np.copysign, input=input, other=other)


def heaviside(input: ArrayLike, values: ArrayLike) -> Array:
    """0 below zero, 1 above it, and `values` at zero."""
    return elementwise(step, input=input, values=values)


def lerp(input: ArrayLike, end: ArrayLike, weight: ArrayLike) -> Array:
    """input + weight·(end − input)."""
    return or_complex(
        lambda a, b, w: a + w * (b - a), real=True, input=input, end=end, weight=weight
    )


def clamp(input: ArrayLike, min: ArrayLike | None = None, max: ArrayLike | None = None) -> Array:
    """minimum(maximum(input, min), max). So where the limits cross, the result is `max`."""
    if min is not None and max is not None:
        return elementwise(
            lambda x, low, high: np.minimum(np.maximum(x, low), high), input=input, min=min, max=max
        )
    if min is not None:
        return elementwise(np.maximum, input=input, min=min)
    if max is not None:
        return elementwise(np.minimum, input=input, max=max)
    raise ValueError("one of min and max must be given")


def addcmul(input: ArrayLike, tensor1: ArrayLike, tensor2: ArrayLike, *, value: float = 1) -> Array:
    """input + value·tensor1·tensor2."""

    def formula(x: Array, a: Array, b: Array) -> Array:
        return np.asarray(numeric(x) + scaled(a * b, value, "value"))

    return or_complex(formula, input=input, tensor1=tensor1, tensor2=tensor2)


def addcdiv(input: ArrayLike, tensor1: ArrayLike, tensor2: ArrayLike, *, value: float = 1) -> Array:
    """input + value·tensor1 / tensor2."""

    def formula(x: Array, a: Array, b: Array) -> Array:
        return np.asarray(x + scaled(functions.quotient(a, b), value, "value"))

    return or_complex(formula, real=True, input=input, tensor1=tensor1, tensor2=tensor2)
