"""Casts, and operators that make a tensor from a few numbers."""

from collections.abc import Sequence
from math import ceil, isfinite
from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import ArrayLike

from .arguments import (
    COMPLEX,
    DTYPES,
    FLOAT8S,
    Array,
    as_array,
    data,
    dtype_of,
    flag,
    from_parts,
    integer,
    is_floating,
    number,
    real_or_complex,
)

TARGETS = (*DTYPES, *FLOAT8S, *COMPLEX)
Number = int | float


def to(input: ArrayLike, dtype: Any) -> Array:
    """Convert each element to `dtype`.

    A floating type takes the nearest number, and the even one at a tie. An integer type drops the
    fraction of a floating number, and the high bits of an integer. Only zero becomes False. Any
    other real type drops the imaginary part.
    """
    x, target = real_or_complex("input", input), dtype_name(dtype)
    if target in COMPLEX:
        part = np.finfo(target).dtype.name
        return from_parts(nearest(x.real, part), nearest(x.imag, part))
    x = x if target == "bool" else x.real
    if "float" in target:
        return nearest(x, target)
    with np.errstate(invalid="ignore"):
        return x.astype(target)


def full(size: Sequence[int], fill_value: Number, dtype: Any = None) -> Array:
    """Every element is `fill_value`. By default the type is bool, int64 or float32, as it is."""
    if not isinstance(size, list | tuple):
        raise TypeError(f"size must be a sequence of integers, not {size!r}")
    shape = [integer("size", n, least=0) for n in size]
    return np.full(shape, element(fill_value, made_dtype(dtype, fill_value)))


def full_like(input: ArrayLike, fill_value: Number, dtype: Any = None) -> Array:
    """`full`, with the shape of `input`, and by default its type."""
    x = as_array("input", input)
    return full(x.shape, fill_value, x.dtype.name if dtype is None else dtype)


def arange(start: Number, end: Number, step: Number = 1, dtype: Any = None) -> Array:
    """`out[i] = start + i * step`, for each such number before `end`."""
    if (target := range_dtype(made_dtype(dtype, start, end, step, 0))) in COMPLEX:
        raise ValueError(f"dtype cannot be {target}, since complex numbers have no order")
    start, end, step = ends(target, start=start, end=end, step=step)
    values = start + np.arange(range_length(start, end, step)) * step
    return np.asarray(values, np.float64 if "float" in target else target)


def linspace(start: Number, end: Number, steps: int, dtype: Any = None) -> Array:
    """`steps` evenly spaced numbers from `start` to `end`. An integer type drops fractions."""
    target, count = range_dtype(made_dtype(dtype, 0.0)), integer("steps", steps, least=0)
    if target in COMPLEX:
        return linspace(start, end, steps, "float64").astype(np.complex128)
    start, end = ends(target, start=start, end=end)
    if "float" in target:
        return evenly_spaced(start, end, count)
    # Python's integers keep every digit of these products.
    gaps = max(count - 1, 1)
    scaled = start * gaps + np.arange(count).astype(object) * (end - start)
    return np.asarray((np.sign(scaled) * (abs(scaled) // gaps)).astype(np.int64), target)


def eye(n: int, m: int | None = None, dtype: Any = None) -> Array:
    """`n` rows and `m` columns, with ones on the diagonal and zeros elsewhere."""
    rows, target = integer("n", n, least=0), made_dtype(dtype, 0.0)
    columns = rows if m is None else integer("m", m, least=0)
    return real_or_complex("dtype", np.eye(rows, columns, dtype=dtype_of("dtype", target, TARGETS)))


def dropout(input: ArrayLike, p: float = 0.5, training: bool = True) -> Array:
    """Zero each element by itself with probability `p`, and divide the others by `1 - p`.

    Which elements are dropped is a kernel's own choice. Here it is always the same for one shape.
    """
    x, rate = data("input", input), drop_rate(p, training)
    if not is_floating(x) and 0 < rate < 1:
        raise TypeError(f"input must be floating, not {x.dtype}")
    if rate in (0, 1):
        return np.zeros_like(x) if rate else x.copy()
    return np.where(example_mask(x.shape, rate), x / (1 - rate), 0)


def drop_rate(p: float, training: bool) -> float:
    if not 0 <= (rate := float(number("p", p))) <= 1:
        raise ValueError(f"p must be from 0 to 1, not {p}")
    return rate * flag("training", training)


def example_mask(shape: tuple[int, ...], rate: float) -> Array:
    """Return the elements that the reference of dropout keeps."""
    return np.asarray(np.random.default_rng(0).random(shape) >= rate)


def dtype_name(dtype: Any) -> str:
    return dtype_of("dtype", dtype, TARGETS).name


def made_dtype(dtype: Any, *numbers: Any) -> str:
    """Return the name of `dtype` or, if that is None, of the default type for these numbers."""
    if dtype is not None:
        return dtype_name(dtype)
    kinds = {np.asarray(each).dtype.kind for each in numbers}
    return "bool" if kinds == {"b"} else "int64" if kinds <= set("biu") else "float32"


def range_dtype(name: str) -> str:
    if name in ("bool", *FLOAT8S):
        raise ValueError(f"dtype cannot be {name} for a range of numbers")
    return name


def ends(dtype: str, **given: Any) -> list[Any]:
    """Read the numbers that define a range. They are integers for an integer type."""
    numbers = {name: number(name, value) for name, value in given.items()}
    if "float" in dtype:
        return [float(value) for value in numbers.values()]
    for name, value in numbers.items():
        if not (isfinite(value) and value == int(value) and -(2**63) <= value < 2**63):
            raise ValueError(f"{name} must be a whole number for {dtype}, not {value}")
    return [int(value) for value in numbers.values()]


def range_length(start: Number, end: Number, step: Number) -> int:
    if step == 0:
        raise ValueError("step must not be 0")
    if not all(map(isfinite, (start, end, step, (end - start) / step))):
        raise ValueError(f"the range from {start} to {end} in steps of {step} must be finite")
    if end != start and (end > start) != (step > 0):
        raise ValueError(f"a step of {step} does not lead from {start} to {end}")
    return int(-((start - end) // step)) if isinstance(step, int) else ceil((end - start) / step)


def evenly_spaced(start: float, end: float, count: int) -> Array:
    """Count from the nearer end, so that both ends are exact."""
    i, step = np.arange(count), (end / 2 - start / 2) / max(count - 1, 1) * 2
    with np.errstate(all="ignore"):
        values = np.where(2 * i < count, start + i * step, end - (count - 1 - i) * step)
    return np.where(i == 0, start, values)


def element(value: Number, dtype: str) -> Array:
    """Convert a fill value. As in torch, uint8 takes −255 to −1 too, which wrap."""
    given = number("fill_value", value)
    if dtype in ("bool", *COMPLEX) or "float" in dtype:
        return to(given if -(2**63) <= given < 2**63 else float(given), dtype)
    limits = np.iinfo(dtype)
    if not (limits.min or -limits.max) <= given <= limits.max:
        raise ValueError(f"fill_value is {given}, which {dtype} cannot hold")
    return to(int(given), dtype)


def nearest(x: Array, dtype: str) -> Array:
    """Round to the nearest number of a floating type, in one step. The result is float64.

    What lies past the range becomes an infinity or, in a type without one, its largest number.
    """
    if dtype == "float64":
        return x.astype(np.float64)
    limits = ml_dtypes.finfo(dtype_of("dtype", dtype, TARGETS))
    wide, largest = without_false_ties(x), float(limits.max)
    with np.errstate(all="ignore"):
        exponent = np.maximum(np.frexp(wide)[1] - 1, limits.minexp) - limits.nmant
        out = np.ldexp(np.rint(np.ldexp(wide, -exponent)), exponent)
    beyond = largest if dtype.endswith("fn") else np.inf
    return np.asarray(np.where(abs(out) > largest, np.copysign(beyond, out), out))


def without_false_ties(x: Array) -> Array:
    """Convert to float64. A long integer keeps a low bit set if any bits are lost below it."""
    if x.dtype.kind in "iu" and x.itemsize == 8:
        low = x % 2**11
        x = np.where((abs(x.astype(np.float64)) >= 2**53) & (low != 0), (x - low) | 2**11, x)
    return x.astype(np.float64)
