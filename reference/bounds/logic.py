"""The bounds of comparisons and logic. They are exact, unless a rounding decides the answer."""

from collections.abc import Callable, Iterator
from functools import reduce
from typing import Any

import numpy as np

from .. import logic
from ..arguments import Array, data, is_complex, is_floating, real_or_complex
from .balls import Ball
from .expected import Expected, unjudged
from .operands import roundings, scalar
from .precision import FLOAT32, Format, Precision
from .rules import expect_exact


def in_format(x: Array, format: Format) -> Array:
    """Round to the nearest numbers of a format."""
    spacing = format.spacing(x)
    near = np.rint(x / spacing) * spacing
    return np.where(abs(near) > format.largest, np.copysign(np.inf, x), near)


def readings(p: Precision, operands: dict[str, Any]) -> Iterator[dict[str, Array]]:
    """Yield the operands in float64, in each other way that a kernel may read them."""
    numbers = {n: x for n, x in operands.items() if not isinstance(x, np.ndarray)}
    tensors = {n: real_or_complex(n, x) for n, x in operands.items() if n not in numbers}
    if is_complex(*tensors.values()):
        return
    if any(map(is_floating, tensors.values())):
        for way in dict.fromkeys(zip(*(roundings(x, p) for x in numbers.values()), strict=True)):
            yield tensors | {name: np.array(float(x)) for name, x in zip(numbers, way, strict=True)}
        narrow = p.working if p.narrows else None
    else:
        # Beside a floating number, integers are converted to float32.
        narrow = FLOAT32 if any(isinstance(x, float) for x in numbers.values()) else None
    if narrow is not None:
        yield {n: in_format(np.asarray(x, np.float64), narrow) for n, x in operands.items()}


def exact(reference: Callable[..., Array], p: Precision, **args: Any) -> Expected:
    """Exact. An element is not judged if its answer depends on how a Python number is rounded."""
    value = reference(**args)
    operands = {n: x for n, x in args.items() if n not in ("assume_unique", "invert")}
    differs = (reference(**args | way) != value for way in readings(p, operands))
    return unjudged(expect_exact(value, p), reduce(np.logical_or, differs, np.asarray(False)))


def isin(p: Precision, **args: Any) -> Expected:
    """Exact. Under `assume_unique`, a value that either tensor holds twice is not judged."""
    expected = exact(logic.isin, p, **args)
    for name in ("elements", "test_elements") if args["assume_unique"] else ():
        values, counts = np.unique(data(name, args[name]), return_counts=True)
        expected = unjudged(expected, logic.isin(args["elements"], values[counts > 1]))
    return expected


def isclose(
    p: Precision, input: Array, other: Array, rtol: float, atol: float, equal_nan: bool
) -> Expected:
    """Exact, but not judged where |a − b| and atol + rtol·|b| are within their running errors."""
    value = logic.isclose(input, other, rtol, atol, equal_nan)
    a, b = Ball.of(np.asarray(input), p), Ball.of(np.asarray(other), p)
    gap, limit = abs(a - b), scalar(atol, p) + scalar(rtol, p) * abs(b)
    # A subtraction is exact if its operands are exact, and within a factor of two of each other.
    near = (abs(gap.value) <= np.minimum(a.size, b.size)) & (not p.flushes)
    margin = np.where(near, a.radius + b.radius, gap.radius) + limit.radius
    overflows = np.where(value, gap.may_have_overflowed, limit.may_have_overflowed)
    close_call = (abs(gap.value - limit.value) <= margin) & (margin > 0)
    differ = (data("input", input) != data("other", other)) & np.isfinite(a.value + 0 * b.value)
    return unjudged(expect_exact(value, p), differ & (close_call | overflows))
