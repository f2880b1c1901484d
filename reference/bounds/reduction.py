"""Bounds and gradients of the reductions. `moments` and `quantiles` hold the longer ones."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from .. import reduction
from ..arguments import Array, data, dtype_of, is_floating
from ..reducing import Reduction, operands
from ..reduction import without_nan
from . import groups, stable
from .ball_rules import widened
from .balls import Ball
from .expected import NAN, Alternatives, Expected, Gradients, unjudged
from .order import Seen, given_outputs
from .precision import Precision
from .random_sums import of_cancelled
from .ranges import count_of
from .rules import expect_exact, finite_part, largest_finite


def as_gradient(expected: Expected, r: Reduction) -> Gradients:
    """Rearrange a gradient from the order of the rows into that of the input."""
    total = expected.total
    if total is not None:
        total = replace(total, groups={"input": r.as_input(total.groups[""])})
    return {"input": replace(expected.map(r.as_input), total=total)}


def sum(
    p: Precision, input: Array, dim: Any, keepdim: bool, dtype: Any, skips_nan: bool = False
) -> Expected:
    """2u·|ref| + (K − 1)·v·Σ|x|, for K terms x. Integers are exact."""
    x, r = operands(input, dtype), Reduction.over(input, dim, keepdim)
    if not is_floating(x):
        return expect_exact(reduction.sum(x, dim, keepdim, dtype=x.dtype), p)
    terms = Ball.of(without_nan(r.rows(x)) if skips_nan else r.rows(x), p)
    return terms.sum(1).rounded(largest_finite(terms.size.sum(1))).map(r.as_output)


def mean(
    p: Precision, input: Array, dim: Any, keepdim: bool, dtype: Any, skips_nan: bool = False
) -> Expected:
    """2u·|ref| + (K + 1)·v·Σ|x|/K, for K terms x."""
    r = Reduction.over(input, dim, keepdim)
    rows = r.rows(operands(input, dtype))
    terms = Ball.of(without_nan(rows) if skips_nan else rows, p)
    count: Array = (~(np.isnan(rows) & skips_nan)).sum(1)
    size = terms.size.sum(1)
    result, divisor = terms.sum(1) / count, np.maximum(count, 1)
    # A kernel may also divide each term first, and each quotient is rounded and may underflow.
    cancelled = of_cancelled(finite_part(terms.value), lambda x: x.sum(1), 2, p)
    each = (count > 1) * (cancelled / divisor + (size > 0) * count * p.floor)
    result = widened(result, each)
    return result.rounded(largest_finite(size / divisor)).map(r.as_output)


def _to_each_term(
    p: Precision, share: Callable[[Array], Expected], skips_nan: bool = False, **args: Any
) -> Gradients:
    """Give each term that counts the gradient `share(count)`, for the count of its row."""
    x, dtype = args["input"], args["dtype"]
    r = Reduction.over(x, args["dim"], args["keepdim"])
    counted = ~(np.isnan(r.rows(operands(x, dtype))) & skips_nan)
    each = share(counted.sum(1, keepdims=True))
    if dtype is not None and dtype_of("dtype", dtype) != x.dtype:
        # The gradient is rounded once more, into the input's type.
        ball = Ball.of(each.value, p)
        again = ball.step(ball.value, each.error, ball.may_be_nonfinite, 1, ball.value != 0, False)
        each = again.rounded(each.scale).allowing(each.special)
    expected = each.map(lambda part: np.where(counted, part, np.zeros((), part.dtype)))
    # A kernel may skip a term by multiplying with zero, and 0·inf is NaN.
    may_be_nan = ~counted & (~np.isfinite(each.value) | (each.special > 0))
    return as_gradient(expected.allowing(NAN * may_be_nan), r)


def sum_gradient(p: Precision, upstream: Array, **args: Any) -> Gradients:
    """Exact."""
    return _to_each_term(p, lambda count: expect_exact(upstream.reshape(-1, 1), p), **args)


def mean_gradient(p: Precision, upstream: Array, **args: Any) -> Gradients:
    """(2u + 2v)·|ref|."""
    up = Ball.of(upstream.reshape(-1, 1), p)
    return _to_each_term(p, lambda count: (up / count_of(count, p)).rounded(), **args)


def _groups(r: Reduction, x: Array) -> groups.Groups:
    rows = r.rows(x)
    return groups.Groups(np.arange(len(rows)).repeat(r.terms), rows.ravel(), len(rows))


def prod(p: Precision, **args: Any) -> Expected:
    """(2u + (K − 1)·v)·|ref|, for K factors. Integers are exact."""
    value, x = reduction.prod(**args), operands(args["input"], args["dtype"])
    if not x.size:
        return expect_exact(value, p)
    r = Reduction.along(x, args["dim"], args["keepdim"])
    return groups.products(_groups(r, x), value.ravel(), p).map(r.as_output)


def prod_gradient(p: Precision, upstream: Array, **args: Any) -> Gradients:
    """(2u + (2K + 2)·v)·|ref|, for K factors."""
    value, x = reduction.prod(**args), operands(args["input"], args["dtype"])
    r = Reduction.along(x, args["dim"])
    expected = groups.products_gradient(_groups(r, x), value.ravel(), upstream.ravel(), p)
    return as_gradient(expected, r)


def exact(function: Callable[..., Array], p: Precision, **args: Any) -> Expected:
    """Exact."""
    return expect_exact(function(**args), p)


def selection_gradient(
    function: Callable[..., Any], p: Precision, upstream: Array, **args: Any
) -> Gradients:
    """It goes to the selected term. Terms that tie may share it in any way."""
    x, result = data("input", args["input"]), function(**args)
    value = result[0] if isinstance(result, tuple) else result
    r = Reduction.over(x, args["dim"])
    expected = groups.extremes_gradient(_groups(r, x), value.ravel(), upstream.ravel(), p)
    return as_gradient(expected, r)


def _indices(index: Array, allowed: Array, p: Precision) -> Expected:
    """Allow for each row its `index`, or any index in the mask `allowed`."""
    row, column = np.nonzero(allowed)
    return replace(expect_exact(index, p), others=(Alternatives(row, column, np.zeros(row.size)),))


def extreme_index(function: Callable[..., Array], p: Precision, **args: Any) -> Expected:
    """Exact. It is the first of equal extremes, as torch promises, or the index of any NaN."""
    x = data("input", args["input"])
    return _indices(function(**args), np.isnan(Reduction.along(x, args["dim"]).rows(x)), p)


def extreme(
    function: Callable[..., Any], p: Precision, **args: Any
) -> Expected | tuple[Expected, ...]:
    """Exact. The index is the first of equal extremes, as torch promises, or that of any NaN."""
    result = function(**args)
    if not isinstance(result, tuple):
        return expect_exact(result, p)
    return expect_exact(result[0], p), extreme_index(lambda **args: result[1], p, **args)


def extreme_gradient(
    function: Callable[..., Any], p: Precision, upstream: Array, **args: Any
) -> Gradients:
    """It goes to the term that the index names. Without `dim`, ties may share it in any way."""
    if args["dim"] is None:
        return selection_gradient(function, p, upstream, **args)
    r, first = Reduction.along(args["input"], args["dim"]), function(**args)[1].reshape(-1, 1)
    rows, up = r.rows(data("input", args["input"])), upstream.reshape(-1, 1)
    places = np.arange(r.terms)
    right = (rows == np.take_along_axis(rows, first, 1)) | np.isnan(rows)

    def chosen(seen: Seen) -> Expected:
        named = (places == seen.get("out_1", first).reshape(-1, 1)) & right
        sent = np.where(np.where(named.any(1, keepdims=True), named, places == first), up, 0)
        # A kernel may multiply by a mask, so that the other terms get 0·inf.
        return expect_exact(sent, p).allowing(NAN * ~np.isfinite(up)).map(r.as_input)

    return {"input": given_outputs(chosen)}


def median(p: Precision, input: Array, dim: Any, keepdim: bool) -> Expected | tuple[Expected, ...]:
    """Exact. The index may be that of any equal term."""
    result = reduction.median(input, dim, keepdim)
    if not isinstance(result, tuple):
        return expect_exact(result, p)
    (value, index), rows = result, Reduction.along(input, dim).rows(data("input", input))
    equal = (rows == value.reshape(-1, 1)) | np.isnan(rows)
    return expect_exact(value, p), _indices(index, equal, p)


def logsumexp(p: Precision, input: Array, dim: Any, keepdim: bool) -> Expected:
    """2u·|ref| + the running error of m + log Σexp(x − m), where m is the maximum."""
    r = Reduction.over(input, dim, keepdim)
    # A result near zero is the logarithm of a sum near one.
    return stable.logsumexp(Ball.of(r.rows(input), p), 1).rounded(1).map(r.as_output)


def logsumexp_gradient(
    p: Precision, upstream: Array, input: Array, dim: Any, keepdim: bool
) -> Gradients:
    """2u·|ref| + the running error of upstream·exp(x − out), where out is the stored result."""
    r = Reduction.over(input, dim, keepdim)
    x, up = Ball.of(r.rows(input), p), upstream.reshape(-1, 1)
    out = stable.logsumexp(x, 1, keepdims=True)
    shifted = x - widened(out, p.output.unit * out.size)
    # A difference that overflows does no harm: its exponential is zero either way.
    weights = shifted.ignoring_overflow().exp()
    # In float64 the result itself may have absorbed the logarithm.
    total = finite_part(weights.value).sum(1, keepdims=True)
    weights = replace(weights, value=weights.value / np.maximum(total, 1))
    expected = stable.through_maximum(weights * up, x, 1).rounded(largest_finite(up))
    # An infinite result has no derivative by the terms that make it so.
    infinite = np.isinf(out.value)
    expected = unjudged(expected, infinite & (x.value == out.value))
    return as_gradient(expected.allowing(NAN * (infinite | ~np.isfinite(up))), r)
