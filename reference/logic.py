"""Comparisons, tests of one number, and logical and bitwise operators. Operands are broadcast.

NaN is neither equal to, below nor above anything, and the two zeros are equal.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .arguments import Array, as_array, data, flag, is_inexact, not_negative
from .binary import elementwise, or_complex


def in_type_of_tensors(**operands: Any) -> dict[str, Any]:
    """Round a Python number to the floating type of the tensor beside it, as torch does.

    So a float32 tensor that holds 0.1 equals the number 0.1.
    """
    numbers = {name: x for name, x in operands.items() if type(x) in (bool, int, float)}
    tensors = [as_array(name, x) for name, x in operands.items() if name not in numbers]
    if not (tensors and is_inexact(tensors[0])):
        return operands
    with np.errstate(all="ignore"):
        return operands | {
            n: np.array(float(x)).astype(tensors[0].real.dtype) for n, x in numbers.items()
        }


def compared(relation: Callable[..., Any], input: ArrayLike, other: ArrayLike) -> Array:
    return elementwise(relation, **in_type_of_tensors(input=input, other=other))


def bitwise(formula: Callable[..., Any], **operands: ArrayLike) -> Array:
    for name, x in operands.items():
        if is_inexact(array := as_array(name, x)):
            raise TypeError(f"{name} must hold integers or bool, not {array.dtype}")
    return elementwise(formula, False, **operands)


def eq(input: ArrayLike, other: ArrayLike) -> Array:
    """input = other."""
    return or_complex(np.equal, **in_type_of_tensors(input=input, other=other))


def ne(input: ArrayLike, other: ArrayLike) -> Array:
    """input ≠ other, which holds if either is NaN."""
    return or_complex(np.not_equal, **in_type_of_tensors(input=input, other=other))


def lt(input: ArrayLike, other: ArrayLike) -> Array:
    """input < other."""
    return compared(np.less, input, other)


def le(input: ArrayLike, other: ArrayLike) -> Array:
    """input ≤ other."""
    return compared(np.less_equal, input, other)


def gt(input: ArrayLike, other: ArrayLike) -> Array:
    """input > other."""
    return compared(np.greater, input, other)


def ge(input: ArrayLike, other: ArrayLike) -> Array:
    """input ≥ other."""
    return compared(np.greater_equal, input, other)


def isclose(
    input: ArrayLike,
    other: ArrayLike,
    rtol: float = 1e-5,
    atol: float = 1e-8,
    equal_nan: bool = False,
) -> Array:
    """|input − other| ≤ atol + rtol·|other|. An infinity is close only to itself."""
    relative, absolute = not_negative("rtol", rtol), not_negative("atol", atol)
    nan_is_equal = flag("equal_nan", equal_nan)

    def close(a: Array, b: Array) -> Any:
        size = abs(b if is_inexact(b) else b.astype(np.float64))
        within = distance(a, b) <= absolute + relative * size
        finite = np.isfinite(a) & np.isfinite(b)
        return (a == b) | (within & finite) | (np.isnan(a) & np.isnan(b) & nan_is_equal)

    return or_complex(close, input=input, other=other)


def distance(a: Array, b: Array) -> Array:
    """Return |a − b|. Integers are subtracted exactly, since float64 cannot tell all apart."""
    if is_inexact(a):
        return np.asarray(abs(a - b))
    return np.asarray(np.maximum(a, b).astype(np.uint64) - np.minimum(a, b).astype(np.uint64))


def isin(
    elements: ArrayLike,
    test_elements: ArrayLike,
    *,
    assume_unique: bool = False,
    invert: bool = False,
) -> Array:
    """Whether each element equals one of `test_elements`, or with `invert` none of them.

    `assume_unique` is the caller's promise that neither holds a value twice.
    """
    given = in_type_of_tensors(elements=elements, test_elements=test_elements)
    x, tests = (data(name, each) for name, each in given.items())
    flag("assume_unique", assume_unique)
    return np.asarray(np.isin(x, tests, invert=flag("invert", invert), kind="sort"))


def isnan(input: ArrayLike) -> Array:
    return or_complex(np.isnan, input=input)


def isinf(input: ArrayLike) -> Array:
    return or_complex(np.isinf, input=input)


def isfinite(input: ArrayLike) -> Array:
    return or_complex(np.isfinite, input=input)


def logical_and(input: ArrayLike, other: ArrayLike) -> Array:
    """Whether neither is zero. NaN counts as true."""
    return or_complex(np.logical_and, input=input, other=other)


def logical_or(input: ArrayLike, other: ArrayLike) -> Array:
    """Whether one or both are not zero."""
    return or_complex(np.logical_or, input=input, other=other)


def logical_xor(input: ArrayLike, other: ArrayLike) -> Array:
    """Whether exactly one is zero."""
    return or_complex(np.logical_xor, input=input, other=other)


def logical_not(input: ArrayLike) -> Array:
    """Whether it is zero."""
    return or_complex(np.logical_not, input=input)


def bitwise_and(input: ArrayLike, other: ArrayLike) -> Array:
    """input & other, in two's complement."""
    return bitwise(np.bitwise_and, input=input, other=other)


def bitwise_or(input: ArrayLike, other: ArrayLike) -> Array:
    """input | other, in two's complement."""
    return bitwise(np.bitwise_or, input=input, other=other)


def bitwise_xor(input: ArrayLike, other: ArrayLike) -> Array:
    """input ^ other, in two's complement."""
    return bitwise(np.bitwise_xor, input=input, other=other)


def bitwise_not(input: ArrayLike) -> Array:
    """Every bit flipped. A bool has one bit."""
    return bitwise(np.invert, input=input)
