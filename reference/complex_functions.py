"""Functions of complex numbers that NumPy lacks, or computes with too few digits.

They take and return extended precision, in whose range the square of any float64 is finite.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from .arguments import Array, from_parts, in_double

PI = np.arccos(np.longdouble(-1))


def extended(formula: Callable[..., Any], *operands: Any) -> Array:
    """Apply a formula in extended precision, and round what is not bool to double precision."""
    with np.errstate(all="ignore"):
        result = np.asarray(formula(*(np.asarray(x, np.clongdouble) for x in operands)))
        return result if result.dtype == bool else in_double(result)


def each_part(function: Callable[[Array], Any], x: Array) -> Array:
    """Apply a function to a real array, or to both parts of a complex one.

    So an infinity stays in its own part: 2·(∞ + j) is ∞ + 2j, where (2 + 0j)·(∞ + j) has a NaN.
    """
    if x.dtype.kind != "c":
        return np.asarray(function(x))
    return from_parts(function(x.real), function(x.imag))


def quotient(a: Any, b: Any) -> Array:
    """Return a/b. As in C, a finite number over an infinity is 0, even if a part of that is NaN."""
    return np.where(np.isinf(b) & np.isfinite(a), 0, a / b)


def power(z: Array, exponent: Array) -> Array:
    """Return exp(exponent·log z). 0⁰ is 1, and 0 to a power with a positive real part is 0."""
    general = np.exp(exponent * np.log(z))
    return np.select([exponent == 0, (z == 0) & (exponent.real > 0)], [1, 0], general)


def expm1(z: Array) -> Array:
    """For a small x, the real part is expm1(x)·cos y − 2·sin²(y/2), which does not cancel."""
    x, y, whole = z.real, z.imag, np.exp(z)
    near = np.expm1(x) * np.cos(y) - 2 * np.sin(y / 2) ** 2
    # Adding 0 gives expm1(−0) the real part +0, as in the array API.
    return from_parts(np.where(abs(x) < 1, near + 0.0, whole.real - 1), whole.imag)


def log1p(z: Array) -> Array:
    """Near zero, the real part is log1p(2x + x² + y²)/2, which does not cancel."""
    x, y = z.real, z.imag
    whole = np.log(from_parts(1 + x, y))
    near = np.log1p(x * (2 + x) + y * y) / 2
    return from_parts(np.where(abs(z) < 0.5, near, whole.real), whole.imag)


def logarithm(base: int, z: Array) -> Array:
    return each_part(lambda part: part / np.log(np.longdouble(base)), np.log(z))


def sign(z: Array) -> Array:
    return np.where(z == 0, 0, z / abs(z))


def sinc(z: Array) -> Array:
    whole = np.rint(z.real)
    return np.where(z == 0, 1, np.sin(PI * (z - whole)) * (1 - 2 * (whole % 2)) / (PI * z))


def sigmoid(z: Array) -> Array:
    rising = np.exp(z) / (1 + np.exp(z))
    return np.asarray(np.where(z.real < 0, rising, 1 / (1 + np.exp(-z))))


def logaddexp(a: Array, b: Array) -> Array:
    """Return a logarithm of eᵃ + eᵇ. Its imaginary part is near that of the larger term."""
    high, low = np.where(a.real < b.real, b, a), np.where(a.real < b.real, a, b)
    return np.where(low.real == -np.inf, high, high + log1p(np.exp(low - high)))


def running(combine: Callable[[Array, Array], Array], lines: Array) -> Array:
    """Scan the last axis by doubling, so that each result passes through few steps."""
    out, step = lines.copy(), 1
    while step < lines.shape[-1]:
        out[..., step:] = combine(out[..., :-step], out[..., step:])
        step *= 2
    return out
