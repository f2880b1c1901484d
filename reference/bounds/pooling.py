"""Bounds and gradients of pooling and unpooling, for any number of spatial axes."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ..arguments import Array
from ..pool_windows import Pooling, read_pooling
from ..taps import picks
from ..unpooling import read_unpooling
from . import indexing
from .ball_rules import power, unknown, widened
from .balls import Ball
from .expected import NAN, Expected, Gradients
from .precision import Precision
from .random_sums import of_cancelled
from .ranges import count_of, in_power_range, in_step_range
from .rules import finite_part, largest_finite
from .winners import Winners

signed_power = partial(power, signed=True)


def max_pool(rank: int, p: Precision, **args: Any) -> Expected | tuple[Expected, Expected]:
    """Exact. The index may be that of any of several equal maxima."""
    call = read_pooling(rank, **args)
    winners = Winners(call, call.x, p)
    return (winners.value(), winners.index()) if args["return_indices"] else winners.value()


def max_pool_gradient(rank: int, p: Precision, upstream: Array, **args: Any) -> Gradients:
    """2u·|ref| + (K − 1)·v·Σ|upstream|, for a pixel that is the maximum of K windows. It follows
    the returned indices. Without them, ties may share it in any way.
    """
    call = read_pooling(rank, **args)
    winners, up = Winners(call, call.x, p), call.planes(upstream)
    gradient = winners.gradient(up)
    return {"input": winners.following(gradient, up) if args["return_indices"] else gradient}


def over_windows(call: Pooling) -> Callable[[Array], Array]:
    return partial(call.taps.apply, axis=1)


def to_pixels(call: Pooling) -> Callable[[Array], Array]:
    return partial(call.taps.T.apply, axis=1)


def divided(total: Ball, divisors: Array, call: Pooling) -> Ball:
    """A kernel may divide one axis at a time, or each term first, so that each may underflow."""
    p, axes = total.p, len(call.tables)
    divisor = widened(count_of(divisors, p), 2 * (axes - 1) * p.unit * abs(divisors))
    return widened(
        total / divisor, (total.size + total.radius > 0) * call.taps.weight.shape[1] * p.floor
    )


def divisors_of(call: Pooling, args: Mapping[str, Any]) -> Array:
    return call.divisors(args.get("count_include_pad", False), args.get("divisor_override"))


def avg_pool(rank: int, p: Precision, **args: Any) -> Expected:
    """2u·|ref| + the running error of a sum in any order, divided once for each axis."""
    call = read_pooling(rank, **args)
    x, add, divisors = Ball.of(call.x * 1.0, p), over_windows(call), divisors_of(call, args)
    size = add(x.size) / abs(divisors)
    mean = divided(x.summed(add), divisors, call)
    # Terms that are divided first round before they cancel.
    mean = widened(mean, of_cancelled(finite_part(x.value), add, 2 * rank, p) / abs(divisors))
    return mean.rounded(largest_finite(size)).map(call.as_output)


def avg_pool_gradient(rank: int, p: Precision, upstream: Array, **args: Any) -> Gradients:
    """2u·|ref| + the running error of a sum in any order, divided once for each axis."""
    call = read_pooling(rank, **args)
    up, add = call.planes(upstream), to_pixels(call)
    share = divided(Ball.of(up, p), divisors_of(call, args), call)
    # A kernel that pools one axis at a time adds some gradients up before it divides them.
    undivided = add(abs(finite_part(up)))
    total = widened(share.summed(add), may_be_nonfinite=undivided > p.sums.largest)
    return {"input": total.rounded(largest_finite(add(share.size))).map(call.as_input)}


def power_sum(call: Pooling, x: Ball, order: float) -> Ball:
    """Return Σ x^p, which a kernel may get from an average."""
    sizes = call.divisors()
    return divided(signed_power(x, order).summed(over_windows(call)), sizes, call) * sizes


def lp_pool(rank: int, p: Precision, norm_type: float, **args: Any) -> Expected:
    """2u·|ref| + the running error of (K·mean(x^p))^(1/p), for K pixels x. Exact for p = ±inf."""
    call, order = read_pooling(rank, **args), float(norm_type)
    if np.isinf(order):
        top = Winners(call, np.sign(order) * abs(call.x), p).value()
        return replace(top, value=abs(top.value))
    total = power_sum(call, in_power_range(Ball.of(call.x * 1.0, p)), order)
    out = in_step_range(signed_power(total, 1 / order), p)
    size = over_windows(call)(abs(call.x) ** order) ** (1 / order)
    return out.rounded(largest_finite(size)).map(call.as_output)


def lp_pool_gradient(
    rank: int, p: Precision, upstream: Array, norm_type: float, **args: Any
) -> Gradients:
    """2u·|ref| + the running error of the chain rule, or of (x/out)^(p − 1). For p = ±inf it is
    bounded like the gradient of a maximum.
    """
    call, order = read_pooling(rank, **args), float(norm_type)
    up = call.planes(upstream)
    if np.isinf(order):
        signs = np.sign(np.nan_to_num(call.x))
        gradient = Winners(call, np.sign(order) * abs(call.x), p).gradient(up, signs)
        return {"input": gradient.allowing(NAN * np.isnan(call.as_input(call.x)))}
    x, add = Ball.of(call.x * 1.0, p), to_pixels(call)
    # The chain rule keeps the sum in a tensor.
    total = in_step_range(power_sum(call, x, order), p)
    vanishes = abs(total.value) <= total.radius
    undefined = total.may_have_overflowed | ~np.isfinite(total.value)
    if order == 1:
        # torch documents a gradient of zero where the sum is zero.
        kink, sizes = vanishes, call.divisors()
        slope = divided(Ball.of(up, p) * sizes, sizes, call).summed(add)
    else:
        # A norm has a kink at the origin. At any other zero of the sum its slope is infinite.
        kink = (over_windows(call)(abs(x.value)) == 0) & (order > 1)
        undefined |= (vanishes & ~kink) | ~np.isfinite(total.value ** (1 / order))
        slope = slopes(call, x, total.where(~kink, 1), Ball.of(np.where(kink, 0, up), p), order)
    no_slope = add((undefined | (kink & ~np.isfinite(up))) * 1.0) > 0
    # Below p = 1 the slope at a zero is infinite.
    no_slope |= (call.x == 0) & (order < 1)
    slack = add(np.where(kink, abs(up), 0)) * (1 + 4 * p.unit)
    # A pixel that no window reads has no gradient, but a kernel may compute 0·inf for it.
    unread = add(np.ones(up.shape)) == 0
    may_be_nan = unread & (slope.may_be_nonfinite | ~np.isfinite(slope.value + slope.radius))
    gradient = (
        unknown(widened(slope, slack), no_slope)
        .where(~unread, 0)
        .rounded(largest_finite(add(abs(up))) * (order == 1))
    )
    return {"input": gradient.allowing(NAN * may_be_nan).map(call.as_input)}


def slopes(call: Pooling, x: Ball, total: Ball, up: Ball, order: float) -> Ball:
    """Sum up·(x/out)^(p − 1) over each pixel's windows, directly or by the chain rule."""
    sizes = call.divisors()
    outer = divided(up * signed_power(total, 1 / order - 1) / order * sizes, sizes, call)
    chained = outer.summed(to_pixels(call)) * (signed_power(x, order - 1) * order)

    window, tap = np.nonzero(call.pixels >= 0)
    pixel = call.pixels[window, tap]
    terms = up[:, window] * signed_power(
        x[:, pixel] / signed_power(total, 1 / order)[:, window], order - 1
    )
    direct = terms.summed(partial(picks(pixel, x.shape[1]).T.apply, axis=1))
    return chained.covering(direct, np.ones(x.shape, bool))


def max_unpool(rank: int, p: Precision, **args: Any) -> Expected:
    """Exact. A repeated index may keep any of its values."""
    call = read_unpooling(rank, **args)
    return indexing.scatter(p, **call.as_scatter()).map(lambda x: x.reshape(call.shape))


def max_unpool_gradient(rank: int, p: Precision, upstream: Array, **args: Any) -> Gradients:
    """Exact. Where an index repeats, any one of its values may get the gradient."""
    call = read_unpooling(rank, **args)
    gradient = indexing.scatter_gradient(p, call.planes(upstream), **call.as_scatter())["src"]
    assert gradient.total is not None
    groups = {"input": gradient.total.groups["src"].reshape(call.input.shape)}
    total = replace(gradient.total, groups=groups)
    return {"input": replace(gradient.map(lambda x: x.reshape(call.input.shape)), total=total)}
