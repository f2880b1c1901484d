"""Shared rules on balls, for what a sound kernel may do besides the plain formula.

It may store an intermediate in a tensor, choose between algorithms, multiply in any order, or call
a library for a power or a matrix product. Each rule is stated here once, with its reason.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from operator import mul
from typing import Any

import numpy as np

from ..arguments import Array
from . import random_sums
from .balls import Ball, is_representable
from .noise import after_step, covering
from .precision import Precision
from .ranges import in_step_range
from .rules import finite_part, may_overflow, sum_of_products


def ball_like(value: Any, like: Ball, radius: Any = 0.0, may_be_nonfinite: Any = False) -> Ball:
    """Return a ball in the arithmetic of `like` that has no error but the one given."""
    given = np.asarray(value, np.float64), np.asarray(radius), np.asarray(may_be_nonfinite)
    shape = np.broadcast(*given).shape
    value, *parts = (x if x.shape == shape else np.full(shape, x) for x in given)
    return Ball(value, parts[0], parts[1], np.zeros(value.shape, bool), like.p)


def widened(x: Ball, radius: Any = 0.0, may_be_nonfinite: Any = False) -> Ball:
    """Add to the radius of the finite values. An added radius of NaN counts as infinite.

    No rounding error turns an infinity or NaN into a number, so these get no radius. Otherwise a
    radius that is computed from such a value would allow anything. Use `unknown` to mean that.
    """
    more = np.where(np.isfinite(x.value), np.where(np.isnan(radius), np.inf, radius), 0)
    nonfinite = np.asarray(x.may_be_nonfinite | may_be_nonfinite)
    return Ball(x.value, np.asarray(x.radius + more), nonfinite, x.may_overflow, x.p, x.noise)


def rounded_too(x: Ball, size: Array, roundings: float = 1) -> Ball:
    """Allow for further roundings on the way to `x`, of intermediates as large as `size`."""
    wider = widened(x, roundings * x.p.unit * size)
    return wider.noisy((x, 1), roundings=roundings, size=size)


def unknown(x: Ball, where: Array) -> Ball:
    """Allow anything in these elements, and keep the reference's value for the report.

    Anything includes NaN and the infinities, which even a later factor of zero may pass on.
    """
    nonfinite = np.asarray(x.may_be_nonfinite | where)
    radius = np.where(where, np.inf, x.radius)
    return Ball(x.value, radius, nonfinite, x.may_overflow, x.p, x.noise)


def stored(x: Ball) -> Ball:
    """Convert `x` to the data's type, as a kernel does that keeps it in a tensor.

    This costs two roundoffs. An output may be truncated, so the backward pass may read a truncated
    one, and the same conversion serves every other tensor. An exact zero stays exact. The data's
    type may have less range than the arithmetic even if it has more digits.
    """
    out, most = x.p.output, x.size + x.radius
    if out == x.p.working:
        return in_step_range(x, replace(x.p, working=out))
    rounded = widened(x, 2 * out.unit * most + (most > 0) * out.subnormal)
    rounded = replace(rounded, radius=x.p.flushed(x.size, rounded.radius, out))
    if x.p.random:
        # A truncation is one roundoff of bias, and a rounding to nearest.
        rounded = replace(rounded, noise=after_step(x.value, out.unit, [(x.noise, 1)], 1))
    overflows = np.isfinite(x.value) & (most > out.largest)
    return replace(rounded, may_overflow=np.asarray(x.may_overflow | overflows))


def upstream_of(upstream: Array, p: Precision, dtype: Any) -> Ball:
    """Return the upstream gradient. With a `dtype` argument it is rounded to the input's type."""
    up = Ball.of(upstream, p)
    if dtype is None:
        return up
    return up.step(up.value, up.radius, up.may_be_nonfinite, 1, up.size > 0, False)


def either(first: Ball, *others: Ball) -> Ball:
    """Cover several algorithms for one quantity. The first gives the value.

    The largest radius is enough: each includes the reference's own error, so the small gap between
    their float64 values is counted already. Where only some of them meet inf − inf or 0·inf, the
    result may be any value that is not finite. Where all agree on one, it stays the only answer.
    """
    for other in others:
        a, b = first.value, other.value
        differs = ~(np.isfinite(a) & np.isfinite(b)) & (a != b) & ~(np.isnan(a) & np.isnan(b))
        radius = np.asarray(np.maximum(first.radius, other.radius))
        nonfinite = np.asarray(first.may_be_nonfinite | other.may_be_nonfinite | differs)
        noise = covering(radius, [(x.radius, x.noise) for x in (first, other)])
        first = Ball(a, radius, nonfinite, first.may_overflow | other.may_overflow, first.p, noise)
    return first


def tighter(x: Ball, other: Ball) -> Ball:
    """Narrow `x` by a second analysis of the same algorithm, and take that one's noise."""
    radius = np.where(
        np.isfinite(x.radius + other.value), np.fmin(x.radius, other.radius), x.radius
    )
    return replace(x, radius=radius, noise=other.noise and other.noise.within(other.radius, radius))


def size_range(factor: Any) -> tuple[Any, Any]:
    """Return the least and the greatest size of a factor, for `in_any_order`."""
    if not isinstance(factor, Ball):
        return 0.0, abs(factor)
    # Zero, NaN and the infinities leave nothing of a product that could be rounded.
    size = np.where(factor.is_zero | ~np.isfinite(factor.value), 1, factor.size)
    return np.maximum(size - factor.radius, 0), size + factor.radius


def in_any_order(x: Ball, factors: Sequence[Any], divisors: Sequence[Ball] = ()) -> Ball:
    """Widen x = Π factors / Π divisors, for a kernel that takes them in another order.

    The order does not change the relative error, but a partial product may leave the range. It may
    overflow if the product of the factors above 1 does. It may underflow if that of the factors
    below 1 does. The other factors then magnify the loss, and an infinity may meet a zero.

    A factor that is not a ball is only an upper limit on a size, so it may also be tiny.
    """
    p, ranges = x.p, [size_range(factor) for factor in factors]
    ranges += [(1 / high, 1 / low) for low, high in map(size_range, divisors)]
    least = reduce(mul, (np.minimum(low, 1) for low, _ in ranges))
    most = reduce(mul, (np.maximum(high, 1) for _, high in ranges))
    # A kernel may halve a partial product, as the derivative of a square root does.
    underflows = least < 2 * p.working.normal
    for factor in factors:
        underflows = underflows & ~factor.is_zero if isinstance(factor, Ball) else underflows
    # Only a product of two factors above 1 can be rounded up past the range.
    roundings = np.maximum(sum(high > 1 for _, high in ranges) - 1, 0)
    overflows = most * (1 + 2 * p.unit * roundings) > p.working.largest
    nonfinite = overflows | (np.isinf(x.value) & (least <= p.floor))
    return widened(x, np.where(underflows, len(ranges) * p.floor * most, 0), nonfinite)


def product(*factors: Ball) -> Ball:
    """Multiply three or more factors in any order."""
    return in_any_order(reduce(mul, factors), factors)


def power(x: Ball, exponent: float, signed: bool = False) -> Ball:
    """Raise `x` to a constant power, as a library's pow does. A power of an exact zero is exact.

    Unless `signed`, x is not negative in any arithmetic, like a sum of squares.
    """
    if exponent == 1:
        return x
    if not signed:
        y = x.apply(lambda base: np.maximum(base, 0) ** exponent, grows=True)
    elif float(exponent).is_integer():
        y = x.apply(lambda base: base**exponent, grows=True)
    else:
        y = x.apply(lambda base: base**exponent, domain=(0, np.inf), grows=True)
        # pow takes minus infinity for plus infinity, where sqrt gives NaN.
        y = widened(y, may_be_nonfinite=np.isneginf(x.value))
    y = with_rounded_exponent(y, y, exponent)
    if exponent < 0:
        # A base that has overflowed gives zero, and one that may be zero gives anything.
        y = unknown(widened(y, y.size * x.may_have_overflowed), x.may_be_zero())
    return replace(x, value=y.value).where(x.is_zero, y)


def with_rounded_exponent(x: Ball, result: Ball, exponent: float) -> Ball:
    """Widen `x`, which is a multiple of the power `result`, by the error of that power's exponent.

    An exponent such as 1/p is rounded twice, as p and as the quotient. A relative error δ in it
    multiplies the result by exp(δ·log result). An exponent that the kernel has exactly costs
    nothing. One with more digits than float32 was rounded already, as 1/3 is even in float64.
    """
    if is_representable(exponent, x.p) and float(np.float32(exponent)) == exponent:
        return x
    logarithm = abs(np.log(np.where(result.size > 0, result.size, 1)))
    return widened(x, (x.size + x.radius) * np.expm1(2 * x.p.unit * logarithm))


def matmul(a: Ball, b: Ball) -> Ball:
    """Return the matrix product, summed in any order.

    The operands' errors pass through the product, and K terms that are not zero add K + 1
    roundings. A zero may or may not pass on a NaN that it multiplies. For exact operands whose
    product is the output, `rules.sum_of_products` follows NaN and infinities more closely.
    """
    (ra, nonfinite_a), (rb, nonfinite_b), p = a.as_operand(), b.as_operand(), a.p

    def reached(in_a: Array, in_b: Array) -> Array:
        return np.asarray(in_a.any(-1, keepdims=True) | in_b.any(-2, keepdims=True))

    unbounded = reached(np.isinf(ra), np.isinf(rb))
    ra, rb = p.operand_error(a.size, finite_part(ra)), p.operand_error(b.size, finite_part(rb))
    most_a, most_b = a.size + ra, b.size + rb
    total, terms = most_a @ most_b, np.sign(most_a) @ np.sign(most_b)
    errors: list[random_sums.Error]
    errors = [(x, None) for x in (ra @ most_b, a.size @ rb, p.chain(terms + 1, 2) * total)]
    most = total
    if p.random:
        x, y = finite_part(a.value), finite_part(b.value)
        left = random_sums.of_factor(errors[0][0], x, ra, a.noise, np.copysign(most_b, y))
        right = random_sums.of_factor(errors[1][0].mT, y.mT, rb.mT, b.transposed.noise, x.mT)
        measured = random_sums.Terms.of(lambda f: f(x) @ f(y), terms)
        most = abs(x @ y) + left[0] + right[0].mT
        own = random_sums.of_adding(errors[2][0], most, total, measured, p, 2, products=True)
        errors = [left, random_sums.transposed(right), own]
    radius, noise = random_sums.together(
        *errors, random_sums.of_underflows(2 * terms, most, total, p)
    )
    nonfinite = reached(~np.isfinite(a.value), ~np.isfinite(b.value))
    if nonfinite.any():
        value = sum_of_products(np.matmul, a.value, b.value, p).value
    else:
        value = a.value @ b.value
    overflows = may_overflow(total, most_a.max(initial=0) * most_b.max(initial=0), p)
    nonfinite = nonfinite | reached(nonfinite_a, nonfinite_b) | overflows
    if p.tf32:
        nonfinite = nonfinite | reached(most_a > p.largest_operand, most_b > p.largest_operand)
    out = replace(a.step(value, radius, nonfinite, 0, 0, False), noise=noise)
    return unknown(out, unbounded | ~np.isfinite(total))
