"""Bounds and gradients of cdist and cosine_similarity."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..arguments import Array
from ..distances import by_matmul, length, read_cdist, read_cosine
from .balls import RUNNING, Ball, is_held
from .expected import Expected
from .leeway import unknown
from .precision import Precision
from .rules import finite_part

FORMULAS = {
    "cdist": (
        f"{RUNNING} (Σ|a − b|^p)^(1/p)",
        "where compute_mode asks for a matrix product: of √(‖a‖² + ‖b‖² − 2a·b)",
        "gradient at a kink: anything between the one-sided derivatives",
    ),
    "cosine_similarity": (f"{RUNNING} a·b / (‖a‖·‖b‖), divided before or after the sum",),
}


def either(first: Ball, second: Ball) -> Ball:
    """Two algorithms for one value."""
    wild = first.wild | second.wild | second.over | ~np.isfinite(second.value)
    return replace(first, radius=np.maximum(first.radius, second.radius), wild=wild)


def triple(a: Ball, b: Ball, c: Ball) -> Ball:
    """a·b·c in any order: a partial product may overflow, or have its underflow magnified."""
    out, p = a * b * c, a.p
    lost = p.floor * (a.size + b.size) * (out.radius > 0)
    overflows = np.maximum(a.size, b.size) * c.size > p.working.largest
    return replace(out, radius=out.radius + lost, wild=out.wild | overflows)


def raised(x: Ball, exponent: float) -> Ball:
    """Of what cannot be negative."""
    if exponent == 1:
        return x
    out = x.apply(lambda t: np.maximum(t, 0) ** exponent, grows=True)
    out = out if is_short(exponent, x.p) else off_by_logarithm(out, out)
    return out if exponent < 0 else x.where((x.value == 0) & (x.radius == 0), out)


def is_short(exponent: float, p: Precision) -> bool:
    """Whether it is exact. float64 holds every number that it is given, but not 1/3."""
    return is_held(exponent, p) and float(np.float32(exponent)) == exponent


def off_by_logarithm(x: Ball, power: Ball) -> Ball:
    """A rounded exponent costs its power |log| roundings, and so does what follows from it."""
    return x.step(
        x.value, x.radius, x.wild | x.over, 2 * abs(finite_part(np.log(power.size))), 0, 0
    )


def with_length(x: Ball, true: Array) -> Ball:
    """Centred on the reference's value, which survives where float64's own powers do not."""
    radius = x.radius + abs(finite_part(x.value - true))
    return replace(
        x, value=true, radius=radius, wild=x.wild | (np.isinf(x.value) & (true < np.inf))
    )


def distances(args: dict[str, Any], p: Precision) -> tuple[Ball, Ball, Ball, Ball]:
    """The two sets of points, their differences, and the lengths of those."""
    x1, x2, order = read_cdist(**args)
    a, b = Ball.of(x1, p), Ball.of(x2, p)
    gap = a - b
    true = length(gap.value, order, -1)
    if order == 0:
        # A difference that is flushed to zero is not counted. One that is NaN may be.
        odd = np.isnan(gap.value)
        counted = Ball.of(np.where(odd, 0.5, np.sign(abs(gap.value))), p)
        doubt = np.where(odd, 0.5, gap.unsigned(gap.radius))
        return a, b, gap, replace(counted, radius=doubt, wild=odd).sum(-1)
    if order == np.inf:
        radius, wild = gap.operand()
        radius, wild = radius.max(-1, initial=0), np.asarray(wild.any(-1))
        return a, b, gap, replace(Ball.of(true, p), radius=radius, wild=wild)
    if order != 2:
        return a, b, gap, with_length(raised(raised(abs(gap), order).sum(-1), 1 / order), true)
    squares = (gap * gap).sum(-1)
    if by_matmul(args["x1"], args["x2"], order, args["compute_mode"]):
        # One sum of M + 2 terms, two of which are sums of M squares.
        count, size = x1.shape[-1], ((a.size + b.size) ** 2).sum(-1)
        radius = p.chain(2 * count + 4, 6) * size + 4 * count * p.floor
        radius = radius + p.flushes * 4 * p.floor * (a.size + b.size).sum(-1)
        wild = ~np.isfinite(true) | ~(2 * size <= p.working.largest)
        squares = either(squares, replace(squares, radius=radius, wild=wild))
    return a, b, gap, with_length(squares.sqrt(), true)


def cdist(precision: Precision, /, **args: Any) -> Expected:
    return distances(args, precision)[3].rounded()


def cdist_gradient(precision: Precision, upstream: Array, /, **args: Any) -> dict[str, Expected]:
    a, b, gap, distance = distances(args, precision)
    up, distance, order = Ball.of(upstream[..., None], precision), distance[..., None], args["p"]
    terms, apart = pulls(up, gap, distance, order), None
    if by_matmul(args["x1"], args["x2"], order, args["compute_mode"]):
        # Then Σ ratio·a and Σ ratio·b are formed apart, and may cancel. A distance that rounding
        # can erase gives no gradient, or one that is large and yet a number.
        erased = distance.value <= distance.radius
        ratio = about_zero(up, 1 / precision.floor**0.5).where(erased, abs(up / distance))
        apart = ratio * (abs(a) + abs(b))
        apart = replace(apart, radius=apart.radius + precision.floor * (a.size + b.size))
        true = np.where(distance.value > 0, up.value * (gap.value / distance.value), 0)
        terms = (about_zero(up, 1) + true).where(erased, terms)
    # Where the distance is no number in the kernel's format, it has no slope either.
    terms = unknown(terms, ~np.isfinite(distance.value) | distance.wild | distance.over)

    def gradient(name: str, side: Ball, shape: tuple[int, ...]) -> Expected:
        total = side.summed_to(shape)
        total = total if apart is None else either(total, apart.summed_to(shape))
        scale = float(up.size.max(initial=0))
        return total.map(lambda part: part.reshape(args[name].shape)).rounded(scale)

    return {"x1": gradient("x1", terms, a.shape), "x2": gradient("x2", -terms, b.shape)}


def about_zero(up: Ball, reach: float) -> Ball:
    """`up` times anything from −reach to reach."""
    out = up * replace(Ball.of(0, up.p), radius=np.asarray(reach))
    return replace(out, value=np.zeros(up.shape), wild=out.wild | ~np.isfinite(up.value))


def pulls(up: Ball, gap: Ball, distance: Ball, order: float) -> Ball:
    """up · sign(gap) · (|gap| / distance)^(order − 1), for each pair of points."""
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
        own, inverse = raised(size, order - 1) * sign, 1 / raised(distance, order - 1)
        scaled = triple(up, own, inverse)
        # The chain rule divides by p and multiplies by it again, so its range is that much less.
        factor = max(order, 1 / order) * np.maximum(own.size, 1)
        peak = factor * np.maximum(up.size, 1) * np.maximum(inverse.size + inverse.radius, 1)
        radius = scaled.radius + factor * p.floor * (scaled.radius > 0)
        wild = (peak > p.working.largest) | scaled.wild | ~np.isfinite(up.value)
        scaled = replace(
            scaled, value=np.where(sign == 0, 0, scaled.value), radius=radius, wild=wild
        )
        if not is_short(1 / order, p):
            # The chain rule raises the sum to 1/p − 1.
            scaled = off_by_logarithm(scaled, distance)
        if order < 1:
            return unknown(scaled.where(~on_kink, 0), on_kink)
        return about_zero(up, 1).where((distance.value == 0) & (distance.radius == 0), scaled)
    out = up * slope
    odd = ~np.isfinite(out.value)
    return replace(out, value=np.where(slope.value == 0, 0, out.value), wild=out.wild | odd)


def clamped_norm(x: Ball, axis: int, eps: float) -> tuple[Ball, Ball]:
    """The norm, and the same if it is at least `eps`."""
    true = np.expand_dims(length(x.value, 2, axis), axis)
    norm = with_length((x * x).sum(axis, keepdims=True).sqrt(), true)
    return norm, norm.maximum(eps)


def cosine_similarity(p: Precision, **args: Any) -> Expected:
    x1, x2, axis, eps = read_cosine(**args)
    a, b = Ball.of(x1, p), Ball.of(x2, p)
    first, second = (clamped_norm(x, axis, eps)[1] for x in (a, b))
    terms = (a / first) * (b / second)
    late = (a * b).sum(axis, keepdims=True) / (first * second)
    out = either(terms.sum(axis, keepdims=True), late)
    return out.map(lambda part: part.squeeze(axis)).rounded(terms.size.sum(axis).max(initial=0))


def cosine_similarity_gradient(p: Precision, upstream: Array, **args: Any) -> dict[str, Expected]:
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
        direct = triple(up, other, inverse)
        along = triple(triple(up * other, own, inverse).sum(axis, keepdims=True), x, inverse)
        free, held = direct - along, replace(direct, wild=direct.wild | along.wild)
        held = replace(held, wild=held.wild | ~np.isfinite(along.value))
        near = abs(norm.value - eps) <= norm.radius + Ball.of(eps, p).radius
        slope = free.where(norm.value > eps, held).spanning(free, near).spanning(held, near)
        slope = replace(slope, wild=slope.wild | ~np.isfinite(up.value))
        total = unknown(slope, undefined).summed_to(args[name].shape)
        found[name] = total.rounded(float(direct.size.max(initial=0)))
    return found
