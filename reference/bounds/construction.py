"""The bounds of logspace, and of the places in a triangle."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from .. import construction as reference
from ..arguments import Array, is_floating, number
from ..creation import Number, made_dtype
from .ball_rules import unknown, widened
from .balls import Ball, is_representable
from .expected import Expected, unjudged
from .precision import Precision
from .rules import expect_exact


def logspace(
    p: Precision, start: Number, end: Number, steps: int, base: Number, dtype: Any
) -> Expected:
    """2u·|ref| + (|ln base|·δ + |x|·v + 8v)·|ref| for an exponent x that is off by δ, as in
    linspace. An integer may be that of any number within this bound.

    The term |x|·v is that of rounding the base. A base that is not positive is not judged, since
    the least error in an exponent may make its power NaN.
    """
    value = reference.logspace(start, end, steps, base, dtype)
    x, radix = reference.exponents(start, end, steps, made_dtype(dtype, 0.0)), number("base", base)
    first, last = abs(number("start", start)), abs(number("end", end))
    t = np.arange(len(x)) / max(len(x) - 1, 1)
    # If the step underflows, the index magnifies that loss.
    slack = 7 * p.unit * (first + t * (first + last)) + np.arange(len(x)) * p.floor
    power = widened(Ball.of(x, p), slack).apply(lambda x: float(radix) ** x, grows=True)
    if not is_representable(radix, p):
        power = widened(power, (power.size + power.radius) * np.expm1((abs(x) + slack) * p.unit))
    power = unknown(power, ~np.isfinite(x) | (not 0 < radix < np.inf))
    if is_floating(value):
        return power.rounded()
    exact = expect_exact(value, p)
    judged = (power.radius < 0.5) & (power.value + 1 < np.iinfo(value.dtype).max)
    for near in (power.value - power.radius, power.value + power.radius):
        neighbour = np.where(judged, near, 0).astype(np.int64)
        exact = exact.or_else(replace(exact, value=neighbour), judged & (neighbour != value))
    return unjudged(exact, ~judged)


def triangle(define: Callable[..., Array], p: Precision, **args: Any) -> Expected:
    """Exact."""
    return expect_exact(define(**args), p)
