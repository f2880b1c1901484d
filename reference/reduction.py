"""Reductions. Each is a function of one row of terms, and `Reduction` finds the rows."""

import builtins
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .arguments import (
    Array,
    Ints,
    converted,
    data,
    in_double,
    is_complex,
    is_inexact,
    number,
    one_of,
    real_or_complex,
    with_rank,
)
from .complex_functions import each_part, extended
from .reducing import Reduction, operands

INTERPOLATIONS = ("linear", "lower", "higher", "nearest", "midpoint")


def without_nan(x: Array) -> Array:
    return np.where(np.isnan(x), 0, x) if is_inexact(x) else x


def _averaged(input: ArrayLike, dtype: Any) -> Array:
    x = converted("input", input, dtype, complex_too=True)
    if dtype is not None and not is_inexact(x):
        raise TypeError(f"dtype must be a floating type, not {x.dtype}")
    return in_double(x)


@np.errstate(all="ignore")
def sum(
    input: ArrayLike, dim: Ints | None = None, keepdim: bool = False, *, dtype: Any = None
) -> Array:
    """The sum of the terms. Integers wrap around."""
    x = operands(input, dtype)
    r = Reduction.over(x, dim, keepdim)
    return r.as_output(r.rows(x).sum(1, x.dtype))


def nansum(
    input: ArrayLike, dim: Ints | None = None, keepdim: bool = False, *, dtype: Any = None
) -> Array:
    x = operands(input, dtype)
    return sum(without_nan(x), dim, keepdim, dtype=x.dtype)


@np.errstate(all="ignore")
def prod(
    input: ArrayLike, dim: int | None = None, keepdim: bool = False, *, dtype: Any = None
) -> Array:
    """The product of the terms. Integers wrap around."""
    x = operands(input, dtype)
    r = Reduction.along(x, dim, keepdim)
    if is_complex(x):
        return r.as_output(extended(lambda z: z.prod(1), r.rows(x)))
    return r.as_output(r.rows(x).prod(1, x.dtype))


@np.errstate(all="ignore")
def mean(
    input: ArrayLike, dim: Ints | None = None, keepdim: bool = False, *, dtype: Any = None
) -> Array:
    """The mean of the terms, or NaN if there are none."""
    x = _averaged(input, dtype)
    r = Reduction.over(x, dim, keepdim)
    return r.as_output(each_part(lambda part: part / r.terms, r.rows(x).sum(1)))


@np.errstate(all="ignore")
def nanmean(
    input: ArrayLike, dim: Ints | None = None, keepdim: bool = False, *, dtype: Any = None
) -> Array:
    """The mean of the terms that are not NaN, or NaN if there are none."""
    x = _averaged(input, dtype)
    count = sum(~np.isnan(x), dim, keepdim)
    return each_part(lambda part: part / count, nansum(x, dim, keepdim))


def amax(input: ArrayLike, dim: Ints | None = None, keepdim: bool = False) -> Array:
    """The largest term, or NaN if any term is NaN."""
    x = data("input", input)
    r = Reduction.over(x, dim, keepdim)
    return r.as_output(r.nonempty_rows(x).max(1))


def amin(input: ArrayLike, dim: Ints | None = None, keepdim: bool = False) -> Array:
    """The smallest term, or NaN if any term is NaN."""
    x = data("input", input)
    r = Reduction.over(x, dim, keepdim)
    return r.as_output(r.nonempty_rows(x).min(1))


def argmax(input: ArrayLike, dim: int | None = None, keepdim: bool = False) -> Array:
    """The first index of the term that `amax` gives."""
    x = data("input", input)
    r = Reduction.along(x, dim, keepdim)
    return r.as_output(r.nonempty_rows(x).argmax(1).astype(np.int64))


def argmin(input: ArrayLike, dim: int | None = None, keepdim: bool = False) -> Array:
    """The first index of the term that `amin` gives."""
    x = data("input", input)
    r = Reduction.along(x, dim, keepdim)
    return r.as_output(r.nonempty_rows(x).argmin(1).astype(np.int64))


def max(
    input: ArrayLike, dim: int | None = None, keepdim: bool = False
) -> Array | tuple[Array, Array]:
    """The largest term, or NaN if any term is NaN. With a `dim`, also its first index."""
    if dim is None:
        return amax(input, dim, keepdim)
    return amax(input, dim, keepdim), argmax(input, dim, keepdim)


def min(
    input: ArrayLike, dim: int | None = None, keepdim: bool = False
) -> Array | tuple[Array, Array]:
    """The smallest term, or NaN if any term is NaN. With a `dim`, also its first index."""
    if dim is None:
        return amin(input, dim, keepdim)
    return amin(input, dim, keepdim), argmin(input, dim, keepdim)


def degrees_of_freedom(terms: int, correction: Any) -> float:
    return builtins.max(terms - (1 if correction is None else number("correction", correction)), 0)


def _scaled_variance(
    input: ArrayLike, dim: Any, correction: Any, keepdim: Any
) -> tuple[Array, Array]:
    """Return the variance of input / 2**exponent, whose squares stay in range, and the exponent."""
    r = Reduction.over(x := in_double(real_or_complex("input", input)), dim, keepdim)
    rows = r.rows(x)
    size = np.maximum(abs(rows.real), abs(rows.imag)) if is_complex(x) else abs(rows)
    exponent = np.frexp(size.max(1, initial=0))[1]
    x = each_part(lambda part: np.ldexp(part, -exponent[:, None]), rows)
    # Subtracting the first term makes the variance of equal terms exactly zero.
    x = x - x[:, :1]
    deviations = x - x.sum(1, keepdims=True) / r.terms
    squares = (deviations * deviations.conj()).real.sum(1)
    return r.as_output(squares / degrees_of_freedom(r.terms, correction)), r.as_output(exponent)


@np.errstate(all="ignore")
def var(
    input: ArrayLike, dim: Ints | None = None, *, correction: float = 1, keepdim: bool = False
) -> Array:
    """Σ|x − mean|² / max(K − correction, 0), for K terms."""
    variance, exponent = _scaled_variance(input, dim, correction, keepdim)
    return np.asarray(np.ldexp(variance, 2 * exponent))


@np.errstate(all="ignore")
def std(
    input: ArrayLike, dim: Ints | None = None, *, correction: float = 1, keepdim: bool = False
) -> Array:
    """The square root of `var`."""
    variance, exponent = _scaled_variance(input, dim, correction, keepdim)
    return np.asarray(np.ldexp(np.sqrt(variance), exponent))


@np.errstate(all="ignore")
def logsumexp(input: ArrayLike, dim: Ints, keepdim: bool = False) -> Array:
    """log Σexp(x), which is m + log Σexp(x − m) for any finite m."""
    x = in_double(real_or_complex("input", input))
    r = Reduction.over(x, dim, keepdim)
    rows = r.rows(x)
    top = np.nan_to_num(rows.real.max(1, initial=-np.inf), posinf=0, neginf=0)
    return r.as_output(top + np.log(np.exp(rows - top[:, None]).sum(1)))


def median(
    input: ArrayLike, dim: int | None = None, keepdim: bool = False
) -> Array | tuple[Array, Array]:
    """The middle term or the lower of two, or NaN if any is NaN. With a `dim`, also its index."""
    x = data("input", input)
    r = Reduction.along(x, dim, keepdim)
    rows = r.nonempty_rows(x)
    middle = rows.argsort(1, kind="stable")[:, (r.terms - 1) // 2]
    place = np.where(np.isnan(rows).any(1), np.isnan(rows).argmax(1), middle).astype(np.int64)
    values = r.as_output(rows[np.arange(len(rows)), place])
    return values if dim is None else (values, r.as_output(place))


def levels(q: ArrayLike) -> Array:
    array = with_rank("q", data("q", q).astype(np.float64), 0, 1)
    if not ((array >= 0) & (array <= 1)).all():
        raise ValueError(f"q must be from 0 to 1, not {array}")
    return array


def neighbours(position: Array, interpolation: str) -> tuple[Array, Array, Array]:
    """Return the two ranks around a position among the sorted terms, and the second's weight."""
    one_of("interpolation", interpolation, INTERPOLATIONS)
    rounding = {"lower": np.floor, "higher": np.ceil, "nearest": np.rint}.get(interpolation)
    at = position if rounding is None else rounding(position)
    below, above = np.floor(at).astype(np.int64), np.ceil(at).astype(np.int64)
    return below, above, (above - below) / 2 if interpolation == "midpoint" else at - below


def ranked(rows: Array) -> Array:
    """Sort each row. A NaN has no rank, and so makes its whole row NaN."""
    return np.where(np.isnan(rows).any(1, keepdims=True), np.nan, np.sort(rows, 1))


def blend(a: Array, b: Array, weight: Array) -> Array:
    return np.where(a == b, a, (1 - weight) * a + weight * b)


@np.errstate(all="ignore")
def quantile(
    input: ArrayLike,
    q: ArrayLike,
    dim: int | None = None,
    keepdim: bool = False,
    *,
    interpolation: str = "linear",
) -> Array:
    """The value at position q·(K − 1) among the K sorted terms. A 1-D `q` gives the first axis."""
    x, level = in_double(data("input", input)), levels(q)
    r = Reduction.along(x, dim, keepdim)
    terms = ranked(r.nonempty_rows(x))
    below, above, weight = neighbours(level.ravel() * (r.terms - 1), interpolation)
    return blend(terms[:, below], terms[:, above], weight).T.reshape(level.shape + r.out_shape)


def logical_reduction(x: Array, dim: Any, keepdim: Any) -> Reduction:
    """Read `dim` for `all` and `any`. Only for these two does an empty list reduce no axis."""
    r = Reduction.over(x, dim, keepdim)
    return replace(r, axes=()) if isinstance(dim, list | tuple) and not dim else r


def _logical(test: Callable[[Array, int], Any], input: ArrayLike, dim: Any, keepdim: Any) -> Array:
    x = real_or_complex("input", input)
    r = logical_reduction(x, dim, keepdim)
    return r.as_output(test(r.rows(x != 0), 1)).astype(np.uint8 if x.dtype == np.uint8 else bool)


def all(input: ArrayLike, dim: Ints | None = None, keepdim: bool = False) -> Array:
    """Whether no term is zero: as bool, but as uint8 for uint8."""
    return _logical(np.all, input, dim, keepdim)


def any(input: ArrayLike, dim: Ints | None = None, keepdim: bool = False) -> Array:
    """Whether some term is not zero: as bool, but as uint8 for uint8."""
    return _logical(np.any, input, dim, keepdim)


def count_nonzero(input: ArrayLike, dim: Ints | None = None) -> Array:
    return sum(real_or_complex("input", input) != 0, dim)
