"""Bounds and gradients of cdist and cosine_similarity."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..arguments import Array
from ..distances import by_matmul, length, read_cdist, read_cosine
from .ball_rules import (
    ball_like,
    either,
    power,
    product,
    unknown,
    widened,
    with_rounded_exponent,
)
from .balls import Ball
from .expected import Expected
from .precision import Precision
from .random_sums import likely_count, repeats_in_lines
from .ranges import in_power_range, in_step_range
from .rules import finite_part


def centred(x: Ball, true: Array) -> Ball:
    """Centre `x` on the reference's norm, which stays finite where float64's powers overflow."""
    radius = x.radius + abs(finite_part(x.value - true))
    overflowed = np.isinf(x.value) & (true < np.inf)
    return replace(x, value=true, radius=radius, may_be_nonfinite=x.may_be_nonfinite | overflowed)


def distances(args: dict[str, Any], p: Precision) -> tuple[Ball, Ball, Ball, Ball]:
    """Return the two sets of points, their differences, and the norms of those."""
    x1, x2, order = read_cdist(**args)
    a, b = Ball.of(x1, p), Ball.of(x2, p)
    gap = a - b
    true = length(gap.value, order, -1)
    if order == 0:
        # A difference that is flushed to zero is not counted. One that is NaN may be.
        not_finite = np.isnan(gap.value)
        counted = Ball.of(np.where(not_finite, 0.5, np.sign(abs(gap.value))), p)
        count_error = np.where(not_finite, 0.5, gap.may_be_zero())
        total = replace(counted, radius=count_error, may_be_nonfinite=not_finite).sum(-1)
        # Every partial count is exact if the whole one is.
        whole = ~count_error.any(-1) & (
            total.value <= 2.0 ** min(p.working.digits, p.output.digits)
        )
        return a, b, gap, replace(total, radius=np.where(whole, 0, total.radius), noise=None)
    if order == np.inf:
        radius, may_be_nonfinite = gap.as_operand()
        largest = replace(Ball.of(true, p), radius=radius.max(-1, initial=0))
        return a, b, gap, widened(largest, 0, may_be_nonfinite.any(-1))
    wide = in_power_range(gap)
    if order != 2:
        norm = power(power(abs(wide), order).sum(-1), 1 / order)
        return a, b, gap, centred(in_step_range(norm, p), true)
    squares = (wide * gap).sum(-1)
    if by_matmul(args["x1"], args["x2"], order, args["compute_mode"]):
        # One sum of M + 2 terms, two of which are sums of M squares.
        count, size = x1.shape[-1], ((a.size + b.size) ** 2).sum(-1)
        repeats = max(np.max(repeats_in_lines(x.size, p)) for x in (a, b))
        roundings = likely_count(2 * count, p, repeats) + 4
        radius = (p.chain(roundings, 6) + p.tf32_loss) * size + 4 * count * p.floor
        radius = radius + p.flushes * 4 * p.floor * (a.size + b.size).sum(-1)
        may_be_nonfinite = ~np.isfinite(true) | ~(2 * size <= p.sums.largest)
        squares = either(squares, ball_like(squares.value, squares, radius, may_be_nonfinite))
    return a, b, gap, centred(in_step_range(squares.sqrt(), p), true)


def cdist(precision: Precision, /, **args: Any) -> Expected:
    """2u·|ref| + the running error of (Σ|a − b|^p)^(1/p), or of √(‖a‖² + ‖b‖² − 2a·b) where
    `compute_mode` asks for a matrix product.
    """
    return distances(args, precision)[3].rounded()


def cdist_gradient(precision: Precision, upstream: Array, /, **args: Any) -> dict[str, Expected]:
    """2u·|ref| + the running error of the derivative. At a kink, anything between the one-sided
    derivatives.
    """
    a, b, gap, distance = distances(args, precision)
    up, distance, order = Ball.of(upstream[..., None], precision), distance[..., None], args["p"]
    terms, apart = gradient_terms(up, gap, distance, order), None
    if by_matmul(args["x1"], args["x2"], order, args["compute_mode"]):
        # Then Σ ratio·a and Σ ratio·b are summed separately, and may cancel. A distance that may
        # round to zero gives a gradient of zero, or one that is large but finite.
        erased = distance.value <= distance.radius
        ratio = times_up_to(up, 1 / precision.floor**0.5).where(erased, abs(up / distance))
        apart = ratio * (abs(a) + abs(b))
        apart = widened(
            apart, precision.floor * (a.size + b.size) + precision.tf32_loss * apart.size
        )
        true = np.where(distance.value > 0, up.value * (gap.value / distance.value), 0)
        terms = (times_up_to(up, 1) + true).where(erased, terms)
    # Where the distance is not finite in the kernel's format, its slope is unknown.
    terms = unknown(terms, ~np.isfinite(distance.value) | distance.may_have_overflowed)

    def gradient(name: str, side: Ball, shape: tuple[int, ...]) -> Expected:
        total = side.summed_to(shape)
        if apart is not None:
            sizes = apart.summed_to(shape)
            total = either(total, widened(sizes, 0, sizes.may_overflow | ~np.isfinite(sizes.value)))
        scale = float(up.size.max(initial=0))
        return total.map(lambda part: part.reshape(args[name].shape)).rounded(scale)

    return {"x1": gradient("x1", terms, a.shape), "x2": gradient("x2", -terms, b.shape)}


def times_up_to(up: Ball, reach: float) -> Ball:
    """Multiply `up` by any number from −reach to reach."""
    out = up * ball_like(0, up, reach)
    return widened(replace(out, value=np.zeros(up.shape)), may_be_nonfinite=~np.isfinite(up.value))


def gradient_terms(up: Ball, gap: Ball, distance: Ball, order: float) -> Ball:
    """Return up · sign(gap) · (|gap| / distance)^(order − 1), for each pair of points."""
    p, size = up.p, abs(gap)
    sign = np.sign(gap.value)
    on_kink = size.value <= size.radius
    if order == 0:
        slope = Ball.of(np.zeros(gap.shape), p)
    elif order in (1, np.inf):
        counts = np.ones(gap.shape, bool)
        if order == np.inf:
            counts = size.value + size.radius >= distance.value - distance.radius
        tied = counts & (order == np.inf) & (counts.sum(-1, keepdims=True) > 1)
        # Between 0 and the sign for a tie, and between −1 and 1 at a difference of zero.
        value = np.where(on_kink, 0, sign * counts * np.where(tied, 0.5, 1))
        slope = replace(Ball.of(value, p), radius=counts * np.where(on_kink, 1, tied / 2))
    else:
        own, inverse = power(size, order - 1) * sign, 1 / power(distance, order - 1)
        scaled = product(up, own, inverse)
        # The chain rule divides by p and multiplies by it again, so its range is that much less.
        factor = max(order, 1 / order) * np.maximum(own.size, 1)
        largest = factor * np.maximum(up.size, 1) * np.maximum(inverse.size + inverse.radius, 1)
        overflows = (largest > p.working.largest) | ~np.isfinite(up.value)
        scaled = replace(scaled, value=np.where(sign == 0, 0, scaled.value))
        scaled = widened(scaled, factor * p.floor * (scaled.radius > 0), overflows)
        # The chain rule raises the sum to 1/p − 1.
        scaled = with_rounded_exponent(scaled, distance, 1 / order)
        if order < 1:
            return unknown(scaled.where(~on_kink, 0), on_kink)
        return times_up_to(up, 1).where(distance.is_zero, scaled)
    out = up * slope
    out = widened(out, may_be_nonfinite=~np.isfinite(out.value))
    return replace(out, value=np.where(slope.value == 0, 0, out.value))


def clamped_norm(x: Ball, axis: int, eps: float) -> tuple[Ball, Ball]:
    """Return the norm, and max(norm, eps)."""
    true = np.expand_dims(length(x.value, 2, axis), axis)
    root = (in_power_range(x) * x).sum(axis, keepdims=True).sqrt()
    norm = centred(in_step_range(root, x.p), true)
    return norm, norm.maximum(eps)


def cosine_similarity(p: Precision, **args: Any) -> Expected:
    """2u·|ref| + the running error of a·b / (‖a‖·‖b‖), divided before or after the sum."""
    x1, x2, axis, eps = read_cosine(**args)
    a, b = Ball.of(x1, p), Ball.of(x2, p)
    first, second = (clamped_norm(x, axis, eps)[1] for x in (a, b))
    terms = (a / first) * (b / second)
    late = (in_power_range(a) * b).sum(axis, keepdims=True) / (in_power_range(first) * second)
    out = either(terms.sum(axis, keepdims=True), late)
    return out.map(lambda part: part.squeeze(axis)).rounded(terms.size.sum(axis).max(initial=0))


def cosine_similarity_gradient(p: Precision, upstream: Array, **args: Any) -> dict[str, Expected]:
    """2u·|ref| + the running error of the derivative. A norm near eps may count as clamped."""
    x1, x2, axis, eps = read_cosine(**args)
    up, a, b = (Ball.of(x, p) for x in (np.expand_dims(upstream, axis), x1, x2))
    norms = [clamped_norm(x, axis, eps) for x in (a, b)]
    units = a / norms[0][1], b / norms[1][1]
    undefined = ~np.isfinite(norms[0][0].value + norms[1][0].value)
    found = {}
    for side, (name, x) in enumerate((("x1", a), ("x2", b))):
        # (up·other − x̂ Σ up·other·x̂) / ‖x‖. A norm that is clamped gives no second term.
        (norm, clamped), own, other = norms[side], units[side], units[1 - side]
        inverse = 1 / clamped
        direct = product(up, other, inverse)
        along = product(product(up * other, own, inverse).sum(axis, keepdims=True), x, inverse)
        free = direct - along
        if_clamped = widened(direct, 0, along.may_be_nonfinite | ~np.isfinite(along.value))
        near = abs(norm.value - eps) <= norm.radius + Ball.of(eps, p).radius
        slope = (
            free.where(norm.value > eps, if_clamped).covering(free, near).covering(if_clamped, near)
        )
        slope = widened(slope, may_be_nonfinite=~np.isfinite(up.value))
        total = unknown(slope, undefined).summed_to(args[name].shape)
        found[name] = total.rounded(float(direct.size.max(initial=0)))
    return found
