"""Bounds and gradients of the reductions. `moments` and `quantiles` hold the longer ones."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from .. import reduction
from ..arguments import Array, data, dtype_of, is_floating
from ..reducing import Reduction, operands
from ..reduction import without_nan
from . import groups, stable
from .balls import RUNNING, Ball
from .expected import NAN, Expected, Gradients, Others, unjudged
from .precision import Precision
from .rules import EXACT, SUM, finite_part, moved

SHARED = "gradient: ties may share it in any way"
MEAN = "2u·|ref| + (K + 1)·v·Σ|x|/K, for K terms x"
FORMULAS = {
    **dict.fromkeys(("sum", "nansum"), (f"forward: {SUM}", f"integers and gradient: {EXACT}")),
    **dict.fromkeys(("mean", "nanmean"), (f"forward: {MEAN}", "gradient: (2u + 2v)·|ref|")),
    "prod": (
        f"forward: (2u + (K − 1)·v)·|ref|, for K factors; integers: {EXACT}",
        "gradient: (2u + (2K + 2)·v)·|ref|",
    ),
    **dict.fromkeys(("amax", "amin"), (f"forward: {EXACT}", SHARED)),
    **dict.fromkeys(("argmax", "argmin"), (f"{EXACT}: the first of equal extremes, or any NaN",)),
    "median": (f"forward: {EXACT}; the index may be that of any equal term", SHARED),
    "logsumexp": (
        f"forward: {RUNNING} m + log Σexp(x − m), for the maximum m",
        f"gradient: {RUNNING} upstream·exp(x − out)",
    ),
    **dict.fromkeys(("all", "any", "count_nonzero"), (EXACT,)),
}


def as_gradient(expected: Expected, r: Reduction) -> Gradients:
    """From the order of the rows into that of the input."""
    total = expected.total
    if total is not None:
        total = replace(total, groups={"input": r.as_input(total.groups[""])})
    return {"input": replace(expected.map(r.as_input), total=total)}


def _converted_back(expected: Expected, input: Array, dtype: Any, p: Precision) -> Expected:
    """Under a `dtype` argument, a gradient is rounded once more, into the input's type."""
    if dtype is None or dtype_of("dtype", dtype) == input.dtype:
        return expected
    ball = Ball.of(expected.value, p)
    again = ball.step(ball.value, expected.error, ball.wild, 1, ball.value != 0, False)
    return again.rounded(expected.scale).allowing(expected.special)


def _total(
    p: Precision, input: Array, dim: Any, keepdim: bool, dtype: Any, skips: bool, divides: bool
) -> Expected:
    """A sum, which perhaps `skips` NaN, and perhaps `divides` by the number of terms."""
    x = operands(input, dtype)
    if not is_floating(x):
        return moved(reduction.sum(x, dim, keepdim, dtype=x.dtype), p)
    r = Reduction.over(x, dim, keepdim)
    rows = r.rows(x)
    terms = Ball.of(without_nan(rows) if skips else rows, p)
    result, size = terms.sum(1), terms.size.sum(1)
    if divides:
        count = (~(np.isnan(rows) & skips)).sum(1)
        result = result / count
        # A kernel may also divide each term first, and each quotient is rounded and may underflow.
        each = (count > 1) * (
            2 * p.unit * size / np.maximum(count, 1) + (size > 0) * count * p.floor
        )
        result, size = replace(result, radius=result.radius + each), size / np.maximum(count, 1)
    return result.rounded(float(finite_part(size).max(initial=0))).map(r.as_output)


def _total_gradient(
    p: Precision,
    upstream: Array,
    input: Array,
    dim: Any,
    keepdim: bool,
    dtype: Any,
    skips: bool,
    divides: bool,
) -> Gradients:
    r = Reduction.over(input, dim, keepdim)
    counted = ~(np.isnan(r.rows(operands(input, dtype))) & skips)
    up, count = upstream.reshape(-1, 1), counted.sum(1, keepdims=True)
    each = (Ball.of(up, p) / count).rounded() if divides else moved(up, p)
    each = _converted_back(each, input, dtype, p)
    expected = each.map(lambda part: np.where(counted, part, np.zeros((), part.dtype)))
    # A kernel may get the zero of a term that it skips by multiplying.
    spoilt = ~counted & (~np.isfinite(each.value) | (each.special > 0))
    return as_gradient(expected.allowing(NAN * spoilt), r)


sum = partial(_total, skips=False, divides=False)
sum_gradient = partial(_total_gradient, skips=False, divides=False)
nansum = partial(_total, skips=True, divides=False)
nansum_gradient = partial(_total_gradient, skips=True, divides=False)
mean = partial(_total, skips=False, divides=True)
mean_gradient = partial(_total_gradient, skips=False, divides=True)
nanmean = partial(_total, skips=True, divides=True)
nanmean_gradient = partial(_total_gradient, skips=True, divides=True)


def _groups(r: Reduction, x: Array) -> groups.Groups:
    rows = r.rows(x)
    return groups.Groups(np.arange(len(rows)).repeat(r.terms), rows.ravel(), len(rows))


def prod(p: Precision, input: Array, dim: Any, keepdim: bool, dtype: Any) -> Expected:
    value, r = (
        reduction.prod(input, dim, keepdim, dtype=dtype),
        Reduction.along(input, dim, keepdim),
    )
    if not input.size:
        return moved(value, p)
    return groups.products(_groups(r, operands(input, dtype)), value.ravel(), p).map(r.as_output)


def prod_gradient(
    p: Precision, upstream: Array, input: Array, dim: Any, keepdim: bool, dtype: Any
) -> Gradients:
    value, r = (
        reduction.prod(input, dim, keepdim, dtype=dtype),
        Reduction.along(input, dim, keepdim),
    )
    factors = _groups(r, operands(input, dtype))
    return as_gradient(groups.products_gradient(factors, value.ravel(), upstream.ravel(), p), r)


def _exact(function: Callable[..., Array], p: Precision, **args: Any) -> Expected:
    return moved(function(**args), p)


def _picked_gradient(
    function: Callable[..., Any], p: Precision, upstream: Array, **args: Any
) -> Gradients:
    """Of an operator that returns one of its terms."""
    x, result = data("input", args["input"]), function(**args)
    value = result[0] if isinstance(result, tuple) else result
    r = Reduction.over(x, args["dim"], args["keepdim"])
    expected = groups.extremes_gradient(_groups(r, x), value.ravel(), upstream.ravel(), p)
    return as_gradient(expected, r)


amax, amax_gradient = partial(_exact, reduction.amax), partial(_picked_gradient, reduction.amax)
amin, amin_gradient = partial(_exact, reduction.amin), partial(_picked_gradient, reduction.amin)
median_gradient = partial(_picked_gradient, reduction.median)
all, any = partial(_exact, reduction.all), partial(_exact, reduction.any)
count_nonzero = partial(_exact, reduction.count_nonzero)


def _places(place: Array, allowed: Array, p: Precision) -> Expected:
    """An index for each row: `place`, or any that the mask `allowed` has."""
    row, column = np.nonzero(allowed)
    return replace(moved(place, p), others=(Others(row, column, np.zeros(row.size)),))


def _extreme_place(function: Callable[..., Array], p: Precision, **args: Any) -> Expected:
    """torch promises the first of equal extremes. Two NaNs are not equal."""
    x = data("input", args["input"])
    return _places(function(**args), np.isnan(Reduction.along(x, args["dim"]).rows(x)), p)


argmax, argmin = (
    partial(_extreme_place, reduction.argmax),
    partial(_extreme_place, reduction.argmin),
)


def median(p: Precision, input: Array, dim: Any, keepdim: bool) -> Expected | tuple[Expected, ...]:
    result = reduction.median(input, dim, keepdim)
    if not isinstance(result, tuple):
        return moved(result, p)
    (value, place), rows = result, Reduction.along(input, dim).rows(data("input", input))
    return moved(value, p), _places(place, (rows == value.reshape(-1, 1)) | np.isnan(rows), p)


def logsumexp(p: Precision, input: Array, dim: Any, keepdim: bool) -> Expected:
    r = Reduction.over(input, dim, keepdim)
    # A result near zero is the logarithm of a sum near one.
    return stable.logsumexp(Ball.of(r.rows(input), p), 1).rounded(1).map(r.as_output)


def logsumexp_gradient(
    p: Precision, upstream: Array, input: Array, dim: Any, keepdim: bool
) -> Gradients:
    """The softmax, which a backward pass may take from the rounded result that it has kept."""
    r = Reduction.over(input, dim, keepdim)
    x, up = Ball.of(r.rows(input), p), upstream.reshape(-1, 1)
    out = stable.logsumexp(x, 1, keepdims=True)
    shifted = x - replace(out, radius=out.radius + p.output.unit * out.size)
    # A difference that overflows does no harm: its exponential is zero either way.
    weights = replace(shifted, over=np.zeros(shifted.shape, bool)).exp()
    # In float64 the result itself may have absorbed the logarithm.
    total = finite_part(weights.value).sum(1, keepdims=True)
    weights = replace(weights, value=weights.value / np.maximum(total, 1))
    expected = (weights * up).rounded(float(abs(finite_part(up)).max(initial=0)))
    # An infinite result has no derivative by the terms that make it so.
    infinite = np.isinf(out.value)
    expected = unjudged(expected, infinite & (x.value == out.value))
    return as_gradient(expected.allowing(NAN * (infinite | ~np.isfinite(up))), r)
