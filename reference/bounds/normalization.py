"""Bounds and gradients of the softmaxes, local_response_norm and normalize."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ..arguments import Array
from ..normalization import Axes, p_norm, read_channels, read_softmax, read_vectors, window_sums
from . import stable
from .ball_rules import either, in_any_order, power, stored, upstream_of, widened
from .balls import Ball
from .expected import Expected, Gradients
from .precision import Precision
from .ranges import in_power_range, in_step_range, in_sum_range
from .rules import expect_exact, finite_part, largest_finite


def softmax(p: Precision, **args: Any) -> Expected:
    """2u·|ref| + the running error of exp(x − max) / Σexp(x − max)."""
    x, axes = read_softmax(**args)
    y = stable.softmax(Ball.of(x, p), axes)
    return or_vanished(y.rounded(), y, axes)


def or_vanished(expected: Expected, y: Ball, axes: Axes) -> Expected:
    """Allow zeros where the denominator overflows if stored. Every result there is subnormal."""
    largest = y.p.working.largest
    if 2 * stable.count(y, axes) < largest:
        return expected
    vanishes = np.max(y.value - y.radius, axes, keepdims=True) * largest < 1
    zero = expect_exact(np.zeros(y.shape), y.p)
    return expected.or_else(zero, np.broadcast_to(vanishes, y.shape))


def log_softmax(p: Precision, **args: Any) -> Expected:
    """2u·|ref| + the running error of (x − max) − log Σexp(x − max)."""
    x, axes = read_softmax(**args)
    return stable.log_softmax(Ball.of(x, p), axes).rounded(1)


def or_constant(gradient: Expected, y: Ball, axes: Axes) -> Expected:
    """Allow 0 for NaN on slices of one element, where the result is a constant."""
    zero = expect_exact(np.zeros(gradient.value.shape), y.p)
    return gradient.or_else(zero, np.isnan(gradient.value) & (stable.count(y, axes) == 1))


def softmax_gradient(p: Precision, upstream: Array, **args: Any) -> Gradients:
    """2u·|ref| + the running error of y·(g − Σg·y), where y is the stored result."""
    x, axes = read_softmax(**args)
    scores, g = Ball.of(x, p), upstream_of(upstream, p, args["dtype"])
    y = stored(stable.softmax(scores, axes))
    total = (g * y).sum(axes, keepdims=True)
    gradient = stable.through_maximum(either(y * (g - total), g * y - y * total), scores, axes)
    expected = gradient.rounded(largest_finite(g.value * y.value))
    return {"input": or_constant(or_vanished(expected, y, axes), y, axes)}


def log_softmax_gradient(p: Precision, upstream: Array, **args: Any) -> Gradients:
    """2u·|ref| + the running error of g − exp(y)·Σg, where y is the stored result."""
    x, axes = read_softmax(**args)
    scores, g = Ball.of(x, p), upstream_of(upstream, p, args["dtype"])
    # A result that overflowed is −inf, whose exponential is as good as the right one.
    y = stored(stable.log_softmax(scores, axes)).ignoring_overflow()
    gradient = stable.through_maximum(g - y.exp() * g.sum(axes, keepdims=True), scores, axes)
    expected = gradient.rounded(largest_finite(g.value))
    return {"input": or_constant(expected, y, axes)}


def window_mean(x: Ball, axis: int, size: int, factor: Any, mirrored: bool = False) -> Ball:
    """Return each window's mean times `factor`. A kernel may divide either of them by `size`."""
    before, after = (size // 2, (size - 1) // 2)[:: -1 if mirrored else 1]
    total = x.summed(partial(window_sums, axis=axis, before=before, after=after))
    factor = Ball.of(factor, x.p)
    return either(total / size * factor, total * (factor / size))


def local_base(x: Ball, axis: int, size: int, alpha: float, k: float) -> Ball:
    """Return k + alpha·mean(x²), which a kernel may keep in the data's type."""
    return in_step_range(window_mean(in_sum_range(x) * x, axis, size, alpha) + k, x.p)


def local_response_norm(p: Precision, alpha: float, beta: float, k: float, **args: Any) -> Expected:
    """2u·|ref| + the running error of x / b^beta, b = k + alpha·mean(x²), or 0 on overflow."""
    (array, axis), size = read_channels(**args), args["size"]
    x = Ball.of(array, p)
    divisor = power(local_base(x, axis, size, alpha, k), beta)
    zero = expect_exact(np.zeros(x.shape), p)
    return (x / divisor).rounded().or_else(zero, divisor.may_have_overflowed & np.isfinite(array))


def local_response_norm_gradient(
    p: Precision, upstream: Array, alpha: float, beta: float, k: float, **args: Any
) -> Gradients:
    """2u·|ref| + the running error of g / b^beta − 2·alpha·beta·x·mean(g·x / b^(beta + 1))."""
    (array, axis), size = read_channels(**args), args["size"]
    x, g = Ball.of(array, p), Ball.of(upstream, p)
    base = local_base(x, axis, size, alpha, k)
    divisor = power(base, beta)
    # By the chain rule, the slope is beta·b^(beta − 1) / b^(2·beta): three powers are rounded.
    slope = power(base, beta - 1) / divisor / divisor
    sent = either(g * x / divisor / base, g * x * slope)
    sent = in_any_order(sent, (g.value, x.value, beta, 1 / divisor.value**2, 1 / base.value))
    sent = widened(sent, may_be_nonfinite=np.isinf(base.value))
    # Where the divisor overflows, a kernel's terms vanish.
    vanishes = divisor.may_have_overflowed
    sent, direct = (widened(each, vanishes * each.size) for each in (sent, g / divisor))
    back = in_any_order(
        window_mean(sent, axis, size, Ball.of(alpha, p) * beta, True), (size, alpha)
    )
    return {"input": (direct - 2 * back * x).rounded(largest_finite(direct.value))}


def norm_of(x: Ball, order: float, axes: Axes) -> Ball:
    if np.isinf(order):
        return Ball.of(p_norm(x.value, order, axes), x.p)
    if order == 0:
        # A subnormal number that is flushed to zero does not count.
        unsure = np.sum(x.may_be_zero(), axes, keepdims=True)
        return widened(Ball.of(1.0 * (x.value != 0), x.p).sum(axes, keepdims=True), unsure)
    wide = in_power_range(x)
    if order == 2:
        norm = (wide * x).sum(axes, keepdims=True).sqrt()
    else:
        norm = power(power(abs(wide), order).sum(axes, keepdims=True), 1 / order)
    # A kernel may divide by the largest element first, and multiply by it afterwards.
    return in_step_range(widened(norm, 3 * x.p.unit * norm.size), x.p)


def normalize(precision: Precision, input: Array, p: float, dim: Any, eps: float) -> Expected:
    """2u·|ref| + the running error of x / n, n = max(‖x‖, eps), with ‖x‖ in the data's type."""
    array, axes = read_vectors(input, dim)
    x = Ball.of(array, precision)
    y = x / stored(norm_of(x, p, axes)).maximum(eps)
    # A zero stays zero whatever the divisor's error, unless the divisor may be zero too.
    zero = widened(x, may_be_nonfinite=y.may_be_nonfinite | np.isinf(y.radius))
    return zero.where((array == 0) & (y.value == 0), y).rounded()


def normalize_gradient(
    precision: Precision, upstream: Array, input: Array, p: float, dim: Any, eps: float
) -> Gradients:
    """2u·|ref| + the running error of (g − Σ(g·x / n)·∂n/∂x) / n, for any one-sided ∂n/∂x."""
    array, axes = read_vectors(input, dim)
    x, g = Ball.of(array, precision), Ball.of(upstream, precision)
    norm = stored(norm_of(x, p, axes))
    n, sign = norm.maximum(eps), np.sign(array)
    direct = g / n
    if p == 0:
        return {"input": direct.rounded()}
    scale = largest_finite(direct.value)
    terms = in_any_order(g * (x / n) / n, (g.value, x.value, 1 / n.value, 1 / n.value))
    pull = in_step_range(terms.sum(axes, keepdims=True), precision)
    at_eps = abs(norm.value - eps) <= norm.radius + Ball.of(eps, precision).radius
    has_zero = np.any(array == 0, axes, keepdims=True)
    clamped = np.broadcast_to(norm.value < eps, x.shape)

    def gradient(slope: Ball, *factors: Any) -> Ball:
        free = direct - in_any_order(pull * slope, (pull.value, *factors))
        chosen = direct.where(clamped, free)
        both = chosen.covering(free.where(clamped, direct), np.broadcast_to(at_eps, x.shape))
        # A kernel that masks the norm's part by a product has 0·inf there.
        unbounded = free.may_have_overflowed & (norm.value > 0) | ~np.isfinite(pull.value)
        return widened(
            both,
            may_be_nonfinite=clamped & (unbounded | pull.may_have_overflowed | (p < 1) & has_zero),
        )

    if np.isinf(p):
        tied = abs(array) == p_norm(array, p, axes)
        ties = np.maximum(np.sum(tied, axes, keepdims=True), 1)
        even = gradient(Ball.of(sign * tied, precision) / ties)
        at_zero = tied & (array == 0) & ~clamped
        expected = widened(even, np.where(at_zero, np.inf, 0)).rounded(scale)
        shared = tied & (ties > 1) & ~clamped
        chosen = partial(shares, expected, direct.value, pull.value * sign, shared, axes)
        return {"input": replace(expected, chosen=chosen if shared.any() else None)}
    if p == 1:
        slope = widened(Ball.of(sign, precision), (array == 0) | x.may_be_zero())
        return {"input": gradient(slope).rounded(scale)}
    # A kernel computes (|x| / n)^(p − 1) as one power or as a quotient of two.
    top, bottom = power(abs(x), p - 1), power(norm, p - 1)
    slope = either(power(abs(x) / norm, p - 1), top / bottom) * sign
    if p < 1:
        # At zero the one-sided slopes are infinite.
        slope = widened(Ball.of(sign, precision), np.inf).where(array == 0, slope)
    found = gradient(slope, top.value, 1 / bottom.value)
    return {"input": found.rounded(scale)}


def shares(
    even: Expected, direct: Array, pull: Array, tied: Array, axes: Axes, seen: Mapping[str, Array]
) -> Expected:
    """Elements that tie for an infinity norm may split its gradient in any way that adds up."""
    taken = np.clip(finite_part((direct - seen["input"].astype(np.float64)) / pull), 0, 1) * tied
    total = np.sum(taken, axes, keepdims=True)
    # Each share is read off a rounded result, whose error was bounded for an even share.
    ties = np.sum(tied, axes, keepdims=True)
    error = 2 * ties * even.error + 2 * np.sum(np.where(tied, even.error, 0), axes, keepdims=True)
    value = np.where(
        tied & (total > 0), direct - pull * taken / np.where(total > 0, total, 1), even.value
    )
    return replace(even, value=value, error=np.where(tied, error, even.error))
