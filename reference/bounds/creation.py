"""The bounds of casts, constants and ranges."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from math import ceil, isfinite
from typing import Any

import numpy as np

from .. import creation as reference
from ..arguments import FLOAT8S, Array, is_floating, number, real_or_complex
from ..creation import Number, dtype_name, made_dtype, nearest
from .complex_rules import joined_parts
from .expected import MINUS_INFINITY, NAN, PLUS_INFINITY, Expected, Gradients, unjudged
from .precision import FLOAT32, FLOAT64, FORMATS, PARTS, Precision
from .rules import Estimate, expect_exact

TOO_LARGE = "the fill value is past the range of the dtype"


def to(p: Precision, input: Array, dtype: Any) -> Expected:
    """Exact: the nearest number, and the even one at a tie. A narrow type may be reached through
    float32. Past its range float8 may saturate, and an integer type is not judged.
    """
    return cast(real_or_complex("input", input), dtype_name(dtype), p)


def to_gradient(p: Precision, upstream: Array, input: Array, dtype: Any) -> Gradients:
    """The same, for the cast of the upstream gradient to the type of the input."""
    return {"input": cast(upstream, np.asarray(input).dtype.name, p)}


def cast(x: Array, dtype: str, p: Precision) -> Expected:
    """Return what a conversion of exact data to `dtype` may give."""
    if dtype in PARTS:
        return joined_parts(cast(x.real, PARTS[dtype], p), cast(x.imag, PARTS[dtype], p))
    x = x if dtype == "bool" else x.real
    value = reference.to(x, dtype)
    if "float" not in dtype:
        exact = expect_exact(value, p)
        if dtype == "bool" or not is_floating(x):
            return exact
        # C leaves the result undefined here, and processors differ.
        limits, whole = np.iinfo(dtype), np.trunc(x)
        return unjudged(exact, ~((whole >= limits.min) & (whole < limits.max + 1.0)))
    expected, format = expect_exact(value, p, keeps_sign=True), FORMATS[dtype]

    def allowing(other: Array, where: Any = True) -> Expected:
        return expected.or_else(replace(expected, value=other), where & (other != value))

    if format.digits < FLOAT32.digits:
        expected = allowing(nearest(nearest(x, "float32"), dtype), ~np.isnan(value))
    if dtype == "bfloat16":
        # The conversion instructions flush subnormal numbers.
        expected = allowing(np.copysign(0.0, value), abs(x * 1.0) < format.normal)
    if dtype in FLOAT8S:
        # Halfway to the next number that the type would have, if its range went on.
        past = abs(x * 1.0) > format.largest + format.unit * 2 ** np.floor(np.log2(format.largest))
        infinity = np.where(value > 0, PLUS_INFINITY, MINUS_INFINITY)
        expected = allowing(np.copysign(format.largest, value), np.isinf(value))
        expected = expected.allowing(past * (infinity if format.has_infinity else NAN))
    return expected


def full(p: Precision, size: Sequence[int], fill_value: Number, dtype: Any) -> Expected:
    """Exact: the fill value is converted as in `to`."""
    target, value = made_dtype(dtype, fill_value), reference.full(size, fill_value, dtype)
    if "float" not in target:
        return expect_exact(value, p)
    given = number("fill_value", fill_value)
    one = cast(np.array([given if -(2**63) <= given < 2**63 else float(given)]), target, p)

    def spread(x: Array) -> Array:
        return np.full(value.shape, x[0])

    expected = Expected(value, spread(one.error), spread(one.special), one.scale, keeps_sign=True)
    for other in one.others:
        expected = expected.or_else(replace(expected, value=spread(other.value)), ~np.isnan(value))
    overflows = isfinite(given) and abs(given) > FORMATS[target].largest
    return replace(expected, may_raise=TOO_LARGE if overflows else None)


def full_like(p: Precision, input: Array, fill_value: Number, dtype: Any) -> Expected:
    """Exact: the fill value is converted as in `to`."""
    return full(p, input.shape, fill_value, input.dtype.name if dtype is None else dtype)


def on_real_axis(rule: Callable[..., Any], p: Precision, **args: Any) -> Expected:
    """the same for the real part. The imaginary part is zero."""
    target = args["input"].dtype.name if args["dtype"] is None else dtype_name(args["dtype"])
    real: Expected = rule(p, **args | {"dtype": PARTS.get(target, target)})
    if target not in PARTS:
        return real
    return joined_parts(real, expect_exact(np.zeros(real.value.shape), p))


def eye(p: Precision, n: int, m: int | None, dtype: Any) -> Expected:
    """Exact."""
    return expect_exact(reference.eye(n, m, dtype), p)


def arange(p: Precision, start: Number, end: Number, step: Number, dtype: Any) -> Expected:
    """2u·|ref| + 4·v·(|start| + i·|step|), and exact for whole numbers that the type holds. Where
    rounding decides whether the last element comes before `end`, either length is right.

    The roundings are those of the step, the index, their product and the sum. Adding the step again
    and again loses more than that.
    """
    value = reference.arange(start, end, step, dtype)
    if not is_floating(value):
        return expect_exact(value, p)
    start, end, step = (float(number("start", each)) for each in (start, end, step))

    def of_length(length: int) -> Expected:
        i = np.arange(length)
        size = abs(start) + i * abs(step)
        whole = (start.is_integer() and step.is_integer()) & (size <= 2**p.working.digits)
        return progression(start + i * step, size, 4, whole, p)

    def reshaped(shape: tuple[int, ...]) -> Expected | None:
        fits = len(shape) == 1 and shape[0] in range_lengths(start, end, step, p)
        return of_length(shape[0]) if fits else None

    return replace(of_length(len(value)), reshaped=reshaped)


def range_lengths(start: float, end: float, step: float, p: Precision) -> range:
    """Return the lengths that a kernel may find. For any type but float64 it may use float32."""
    dtype = "float64" if p.sums == FLOAT64 else "float32"
    given, count = np.array([start, end, step, end - start]), (end - start) / step
    # A number with few digits is not rounded. One such as 0.1 has been rounded already.
    inexact = nearest(given, "float32") != given
    doubt = FORMATS[dtype].unit * float(abs(given / step * [1, 1, count, 1]) @ inexact) * 2
    return range(max(ceil(count - doubt), 0), ceil(count + doubt) + 1)


def linspace(p: Precision, start: Number, end: Number, steps: int, dtype: Any) -> Expected:
    """2u·|ref| + 7·v·(|start| + t·(|start| + |end|)) at the share t of the way. An integer may be
    that of any number within this bound, unless the step is whole.

    The roundings are those of the ends, their difference, the count, the step, the index, the
    product and the sum.
    """
    value = reference.linspace(start, end, steps, dtype)
    start, end = number("start", start), number("end", end)
    t = np.arange(len(value)) / max(len(value) - 1, 1)
    size = abs(start) + t * abs(start) + t * abs(end)
    if is_floating(value):
        expected = progression(value, size, 7, np.asarray(False), p)
        return unjudged(expected, np.asarray(not isfinite(end - start)))
    exact, gaps = expect_exact(value, p), max(len(value) - 1, 1)
    real, error = reference.evenly_spaced(start, end, len(value)), 7 * p.unit * size
    if (end - start) % gaps == 0:
        error = error * (size > 2**p.working.digits)
    for other in (np.trunc(real - error), np.trunc(real + error)):
        neighbour = replace(exact, value=other.astype(np.int64))
        exact = exact.or_else(neighbour, (other != value) & (error > 0) & (error < 0.5))
    return unjudged(exact, error >= 0.5)


def progression(value: Array, size: Array, roundings: int, exact: Array, p: Precision) -> Expected:
    """Bound the elements of a range. If the step underflows, the index magnifies that loss."""
    exact = exact & (size <= 2**p.output.digits)
    zeros, largest = np.zeros(value.shape), np.arange(len(value)) + 1.0
    estimate = Estimate(value, size, zeros, roundings * ~exact, largest, zeros.astype(np.uint8))
    return estimate.rounded(p)
