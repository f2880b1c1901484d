"""Bounds and gradients of resizing."""

from dataclasses import replace
from itertools import product
from math import floor, frexp
from typing import Any

import numpy as np

from ..arguments import Array
from ..resize import BILINEAR_LAYER, NEAREST, Axis, read_interpolate, read_scales
from ..taps import Taps, clamped, picks, window
from .expected import Expected, Gradients
from .precision import FLOAT32, FLOAT64, Format, Precision
from .rules import expect_exact, weighted_sum
from .weights import radius, weight_slack

LARGEST_SHIFT = 2
"""The largest coordinate error that is still judged: in pixels, or with antialiasing in outputs."""


def interpolate(p: Precision, **args: Any) -> Expected:
    """2u·|ref| + (K + 2)·v·(Σ|w·x| + S) + S, for K values x with computed weights w.
    S = Σ|x|·(slope·δ + the filter's own error), with δ = 4v·(|c| + ½) at a coordinate c.
    The nearest modes are exact, and may take either pixel within δ of an edge.
    """
    x, axes = read_interpolate(**args)

    def reshaped(shape: tuple[int, ...]) -> Expected | None:
        """A scale may be rounded before `floor(size * scale)`, which can change that by one."""
        if args.get("scale_factor") is None or len(shape) != x.ndim:
            return None
        scales = read_scales(args["scale_factor"], len(axes))
        for axis, scale in zip(axes, scales, strict=True):
            scale_error = 0 if float(np.float32(scale)) == scale else 2 * FLOAT32.unit
            low, high = (floor(axis.size * scale * (1 + side * scale_error)) for side in (-1, 1))
            if not max(low, 1) <= shape[axis.position] <= high:
                return None
        return resized(x, tuple(replace(axis, out=shape[axis.position]) for axis in axes), p)

    return replace(resized(x, axes, p), reshaped=reshaped)


def interpolate_gradient(p: Precision, upstream: Array, **args: Any) -> Gradients:
    """2u·|ref| + (K + 2)·v·(Σ|w·x| + S) + S, for K values x with computed weights w.
    S = Σ|x|·(slope·δ + the filter's own error), with δ = 4v·(|c| + ½) at a coordinate c.
    In the nearest modes, 2u·|ref| + (K − 1)·v·Σ|x| for a sum of K terms x.
    """
    return resized_gradient(upstream, read_interpolate(**args)[1], p)


def resized_gradient(upstream: Array, axes: tuple[Axis, ...], p: Precision) -> Gradients:
    def transposed(steps: list[Taps]) -> Expected:
        pairs = [(taps.T, axis.position) for taps, axis in zip(steps, axes, strict=True)]
        return weighted_sum(upstream, pairs, p).rounded(p)

    if axes[0].mode not in NEAREST:
        expected = transposed([taps_with_slack(axis, p) for axis in axes])
        for axis in axes:
            # An uncertain output may send its gradient to any pixel from the first it can reach.
            lowest = axis.coordinate() - coordinate_error(axis, p.coordinate)
            reach = axis.filter.support * axis.stretch
            first = lowest[is_uncertain(axis, p)].min(initial=np.inf) - reach
            expected = unknown_along(expected, axis, np.arange(axis.size) >= first - 1)
        return {"input": expected}
    expected = transposed([picks(axis.sources(), axis.size) for axis in axes])
    sides = [np.stack(either_side(axis), axis=1) for axis in axes]
    if any((pair[:, 0] != pair[:, 1]).any() for pair in sides):
        either = transposed([all_or_nothing(*pair) for pair in zip(sides, axes, strict=True)])
        expected = expected.or_else(either, np.ones(expected.value.shape, bool))
    return {"input": expected}


def upsampling_nearest2d(p: Precision, **args: Any) -> Expected:
    """Exact. Where rounding can move a coordinate past a pixel's edge, either pixel is right."""
    return interpolate(p, **args)


def upsampling_nearest2d_gradient(p: Precision, upstream: Array, **args: Any) -> Gradients:
    """2u·|ref| + (K − 1)·v·Σ|x|, for a sum of K terms x."""
    return interpolate_gradient(p, upstream, **args)


def upsampling_bilinear2d(p: Precision, **args: Any) -> Expected:
    """2u·|ref| + (K + 2)·v·(Σ|w·x| + S) + S, for K values x with computed weights w.
    S = Σ|x|·(slope·δ + the filter's own error), with δ = 4v·(|c| + ½) at a coordinate c.
    """
    return interpolate(p, **args, **BILINEAR_LAYER)


def upsampling_bilinear2d_gradient(p: Precision, upstream: Array, **args: Any) -> Gradients:
    """2u·|ref| + (K + 2)·v·(Σ|w·x| + S) + S, for K values x with computed weights w.
    S = Σ|x|·(slope·δ + the filter's own error), with δ = 4v·(|c| + ½) at a coordinate c.
    """
    return interpolate_gradient(p, upstream, **args, **BILINEAR_LAYER)


def resized(x: Array, axes: tuple[Axis, ...], p: Precision) -> Expected:
    if axes[0].mode not in NEAREST:
        steps = [(taps_with_slack(axis, p), axis.position) for axis in axes]
        expected = weighted_sum(x, steps, p).rounded(p)
        for axis in axes:
            expected = unknown_along(expected, axis, is_uncertain(axis, p))
        return expected

    def take(sources: tuple[Array, ...]) -> Expected:
        out = x
        for axis, source in zip(axes, sources, strict=True):
            out = out.take(source, axis.position)
        return expect_exact(out, p, keeps_sign=True)

    expected = take(tuple(axis.sources() for axis in axes))
    sides = [either_side(axis) for axis in axes]
    choices = [pair if (pair[0] != pair[1]).any() else pair[:1] for pair in sides]
    if any(len(choice) > 1 for choice in choices):
        first = expected.value
        for other in map(take, product(*choices)):
            differs = (other.value != first) | (np.signbit(other.value) != np.signbit(first))
            expected = expected.or_else(other, differs)
    return expected


def coordinate_error(axis: Axis, format: Format) -> Array:
    """Return how far rounding can move each output's coordinate.

    The step is rounded, perhaps from a scale that was rounded before; then come a product and a
    sum. A step that is a power of two is exact whichever way round it is used.
    """
    sizes_fit = 4 * max(axis.size, axis.out) <= 2**format.digits
    if sizes_fit and frexp(axis.step)[0] in (0, 0.5):
        return np.zeros(axis.out)
    roundings = 4 if sizes_fit else 7
    return np.asarray(roundings * (format.unit + FLOAT64.unit) * (abs(axis.coordinate()) + 0.5))


def is_uncertain(axis: Axis, p: Precision) -> Array:
    """Say which outputs rounding can move so far that a bound on them would be useless."""
    far = coordinate_error(axis, p.coordinate) > LARGEST_SHIFT * axis.stretch
    # Past the format's largest number, an output cannot even be counted.
    uncountable = np.arange(axis.out) + 1 > p.coordinate.largest
    uncountable |= axis.size > p.coordinate.largest
    return np.asarray((far | uncountable) & (axis.mode != "area"))


def unknown_along(expected: Expected, axis: Axis, where: Array) -> Expected:
    if not where.any():
        return expected
    trailing = (1,) * (expected.value.ndim - axis.position - 1)
    return replace(expected, error=np.where(where.reshape(-1, *trailing), np.inf, expected.error))


def either_side(axis: Axis) -> tuple[Array, Array]:
    """Return the first and last pixel that each output may copy.

    The data take no part in finding a pixel, so float32 is a sound format for any of them.
    """
    c, shift = axis.coordinate(), coordinate_error(axis, FLOAT32)
    return axis.nearest(c - shift), axis.nearest(c + shift)


def all_or_nothing(sides: Array, axis: Axis) -> Taps:
    """Return taps that give each of two candidate pixels any weight from zero to one."""
    tied = sides[:, :1] != sides[:, 1:]
    return Taps(sides, np.full(sides.shape, 0.5), axis.size, np.full(sides.shape, 0.5) * tied)


def taps_with_slack(axis: Axis, p: Precision) -> Taps:
    if axis.mode == "area":
        taps = axis.area_taps()
        return replace(taps, slack=2 * p.unit * taps.weight)
    c, stretch = axis.coordinate(), axis.stretch
    shift = np.minimum(coordinate_error(axis, p.coordinate), LARGEST_SHIFT * stretch)[:, None]
    if axis.filter.support == 1 and not axis.antialias:
        # Kernels clamp a linear coordinate first, and may then read the pixel further in.
        c = np.clip(c, 0, axis.size - 1)
    index, offset = window(c, radius(axis.filter, shift, stretch))
    offset, shift = offset / stretch, shift / stretch
    if axis.antialias:
        shift = shift + 5 * p.unit * abs(offset) * (shift > 0)
    weight, slack = axis.filter.weight(offset), weight_slack(axis.filter, offset, shift, p)
    if axis.antialias:
        inside = (index >= 0) & (index < axis.size)
        weight, slack = normalised(weight * inside, slack * inside, p)
    return Taps(clamped(index, axis.size), weight, axis.size, slack)


def normalised(weight: Array, slack: Array, p: Precision) -> tuple[Array, Array]:
    """Divide the weights by their sum. The error of the sum spreads to each of them."""
    total = weight.sum(axis=1, keepdims=True)
    terms = np.count_nonzero(slack, axis=1, keepdims=True)
    total_error = (slack + p.chain(terms + 1, 2) * abs(weight)).sum(axis=1, keepdims=True)
    weight = weight / total
    return weight, (slack + abs(weight) * total_error) / np.maximum(total - total_error, total / 64)
