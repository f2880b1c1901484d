"""Bounds and gradients of grid_sample and affine_grid."""

from collections.abc import Iterable
from dataclasses import replace
from functools import reduce
from math import prod
from typing import Any

import numpy as np

from ..arguments import Array, Ints, last_axes
from ..sampling import (
    Sampling,
    as_grid,
    as_rows,
    homogeneous_points,
    read_affine_grid,
    read_grid_sample,
)
from ..taps import Taps, picks
from .expected import ANY_SPECIAL, NAN, Alternatives, Expected, Gradients
from .points import Points
from .precision import TF32, Precision
from .rules import Estimate, expect_exact, weighted_sum

LOOKED_UP = 24
"""So many uncertain points are bounded by their own neighbourhood, which is slow to look up."""


def grid_sample(p: Precision, **args: Any) -> Expected:
    """2u·|ref| + (K + 2)·v·(Σ|w·x| + S) + S, for K values x with computed weights w.
    S = Σ|x|·(slope·δ + the filter's own error), with δ = 3v·(|g| + 1)·size/2 at a point g.
    The nearest mode is exact, and may take either pixel within δ of a tie.
    """
    call = read_grid_sample(**args)
    points = [Points.along(axis, p) for axis in call.axes]
    if call.axes[0].mode == "nearest":
        expected = nearest(call, points, p)
    else:
        taps = call.joined(along.taps() for along in points)
        expected = weighted_sum(call.pixels, [(taps, 0)], p).rounded(p)
    overflows = on_any_axis(along.overflows & np.isfinite(along.axis.g) for along in points)
    if overflows.any():
        expected = expected.allowing(NAN * overflows[:, None])
    return among_neighbours(expected, call, points, p).map(call.as_output)


def grid_sample_gradient(p: Precision, upstream: Array, **args: Any) -> Gradients:
    """2u·|ref| + (K + 2)·v·(Σ|w·x| + S) + S, for K values x with computed weights w.
    S = Σ|x|·(slope·δ + the filter's own error), with δ = 3v·(|g| + 1)·size/2 at a point g.
    At a kink, the grid's gradient may be anything between the one-sided derivatives.
    """
    call = read_grid_sample(**args)
    points = [Points.along(axis, p) for axis in call.axes]
    up = as_rows(upstream)
    if call.axes[0].mode == "nearest":
        image = to_image(call, points, [axis.taps() for axis in call.axes], up, p)
        if any(along.tied.any() for along in points):
            either = to_image(
                call, points, [along.nearest_taps(shared=True) for along in points], up, p
            )
            image = image.or_else(either, np.ones(image.value.shape, bool))
        finite = np.isfinite(call.image).all() and np.isfinite(up).all()
        grid = expect_exact(np.zeros((len(up), len(points))), p)
        grid = grid.allowing(np.asarray(NAN * (not finite)))
    else:
        taps = [along.taps() for along in points]
        image = to_image(call, points, taps, up, p)
        grid = to_grid(call, points, taps, up, p)
    grid = grid.allowing(NAN * on_any_axis(along.overflows for along in points)[:, None])
    return {
        "input": image.map(call.as_image),
        "grid": grid.map(lambda rows: rows.reshape(call.grid.shape)),
    }


def on_any_axis(masks: Iterable[Array]) -> Array:
    return reduce(np.logical_or, masks)


def nearest(call: Sampling, points: list[Points], p: Precision) -> Expected:
    pixels = call.pixels
    taps = call.joined(axis.taps() for axis in call.axes)
    expected = expect_exact(taps.copy(pixels), p)
    tied = np.flatnonzero(on_any_axis(along.tied for along in points))
    if tied.size == 0:
        return expected
    taps = call.joined(along.nearest_taps(shared=False) for along in points)
    other = expect_exact(np.where(taps.weight[tied, :, None] > 0, pixels[taps.index[tied]], 0), p)
    position = tied[:, None, None] * pixels.shape[1] + np.arange(pixels.shape[1])
    position = np.broadcast_to(position, other.value.shape)
    expected.special[tied] |= np.bitwise_or.reduce(other.special, 1)
    others = Alternatives(position.ravel(), other.value.ravel(), other.error.ravel())
    return replace(expected, others=(others,))


def among_neighbours(
    expected: Expected, call: Sampling, points: list[Points], p: Precision
) -> Expected:
    """Bound each uncertain point by the range of the pixels that it can reach."""
    uncertain = np.flatnonzero(on_any_axis(along.uncertain for along in points))
    if uncertain.size == 0:
        return expected
    images = call.image.reshape(*call.image.shape[:2], prod(call.image.shape[2:]))
    owner = call.owners[uncertain]
    low, high = np.minimum(images.min(2), 0)[owner], np.maximum(images.max(2), 0)[owner]
    size = np.maximum(-low, high)
    # The least uncertain points get the range of their neighbourhood, the rest that of the image.
    spans = np.array([along.span() for along in points])[:, :, uncertain]
    for at in np.argsort((spans[:, 1] - spans[:, 0]).sum(0), kind="stable")[:LOOKED_UP]:
        low[at], high[at], size[at] = neighbourhood(call, owner[at], spans[:, :, at])
    # An undefined point may also count as outside the image, whatever the padding.
    nowhere = on_any_axis(np.isinf(along.full_shift) | along.overflows for along in points)
    nowhere = nowhere[uncertain, None]
    low = np.where(nowhere, np.minimum(low, 0), low)
    high = np.where(nowhere, np.maximum(high, 0), high)
    middle, half = low / 2 + high / 2, high / 2 - low / 2
    roundings = 4 * len(points) + 2 ** len(points) + 2
    if call.axes[0].mode == "bicubic":
        # Its weights overshoot, though by less than twice, and are far less accurate.
        half, roundings = 2 * half, 300
    relative = roundings * p.unit + 2 * p.output.unit
    half = half + relative * size + roundings * p.floor + p.output.subnormal
    known = np.isfinite(half)

    value, error, special = expected.value.copy(), expected.error.copy(), expected.special.copy()
    value[uncertain], error[uncertain] = np.where(known, middle, 0), np.where(known, half, np.inf)
    in_range = 4 * size < min(p.working.largest, p.output.largest)
    special[uncertain] |= NAN * nowhere | ANY_SPECIAL * ~in_range
    return replace(expected, value=value, error=error, special=special)


def neighbourhood(call: Sampling, image: int, span: Array) -> tuple[Array, Array, Array]:
    """Return each channel's minimum and maximum in a box, and its largest size in or near it."""

    def pixels(margin: int) -> Array:
        last = np.array(call.image.shape[2:])[:, None] - 1
        ends = np.clip(span + np.array([-margin, margin]), 0, last)
        box: Array = call.image[image][last_axes(slice(a, b + 1) for a, b in ends)]
        return box.reshape(len(box), prod(box.shape[1:]))

    outside = (span[:, 0] < 0).any() or (span[:, 1] >= call.image.shape[2:]).any()
    # A tap that is reflected comes back in, next to the box.
    box = pixels(2 if outside and call.axes[0].mode == "bicubic" else 0)
    low, high = box.min(1), box.max(1)
    if outside and call.axes[0].padding_mode == "zeros":
        low, high = np.minimum(low, 0), np.maximum(high, 0)
    return low, high, abs(pixels(3)).max(1)


def to_image(
    call: Sampling, points: list[Points], taps: list[Taps], up: Array, p: Precision
) -> Expected:
    """Bound the gradient of the image, which is the same taps transposed."""
    uncertain = on_any_axis(along.uncertain for along in points)[:, None]
    total = weighted_sum(np.where(uncertain, 0, up), [(call.joined(taps).T, 0)], p)
    may_be_nan = uncertain | on_any_axis(along.overflows for along in points)[:, None]
    if may_be_nan.any():
        # The gradient of an uncertain point can land on any pixel of its image.
        def per_image(rows: Array) -> Array:
            sums = picks(call.owners, len(call.image)).T.apply(rows.astype(np.float64), 0)
            return np.repeat(sums, prod(call.image.shape[2:]), axis=0)

        stray = 2 * per_image(np.where(uncertain, abs(up), 0))
        special = total.special | NAN * (per_image(may_be_nan) > 0)
        special = special | ANY_SPECIAL * (2 * stray > p.working.largest)
        total = replace(
            total,
            extra_error=total.extra_error + stray,
            max_intermediate=total.max_intermediate + stray,
            special=special,
        )
    return total.rounded(p)


def to_grid(
    call: Sampling, points: list[Points], taps: list[Taps], up: Array, p: Precision
) -> Expected:
    """Bound the gradient of the grid. Each axis in turn uses the taps of the derivative."""
    pixels = call.pixels

    def gradient(derivatives: list[tuple[Taps, Array]]) -> Expected:
        parts = [
            weighted_sum(pixels, [(call.joined([*taps[:d], slope, *taps[d + 1 :]]), 0)], p)
            .times(up, p)
            .sum(1)
            .times(factor, p)
            .rounded(p)
            for d, (slope, factor) in enumerate(derivatives)
        ][::-1]
        return Expected(
            np.stack([part.value for part in parts], axis=1),
            np.stack([part.error for part in parts], axis=1),
            np.stack([part.special for part in parts], axis=1),
            max(part.scale for part in parts),
        )

    right, left = ([along.derivative(side) for along in points] for side in (1, -1))
    expected = gradient(right)
    kinks = [
        (a.index != b.index).any(1) | (a.weight != b.weight).any(1) | (a_factor != b_factor)
        for (a, a_factor), (b, b_factor) in zip(right, left, strict=True)
    ]
    if on_any_axis(kinks).any():
        expected = expected.or_between(gradient(left), np.stack(kinks[::-1], axis=1))
    # A coordinate that is off by half a pixel may have crossed more than one kink.
    linear = call.axes[0].mode == "bilinear"
    coarse = np.stack([linear & (along.shift > 0) & (along.error >= 0.5) for along in points], 1)
    unknown = coarse[:, ::-1] | on_any_axis(along.uncertain for along in points)[:, None]
    return replace(expected, error=np.where(unknown, np.inf, expected.error))


def affine_grid(p: Precision, theta: Array, size: Ints, align_corners: bool = False) -> Expected:
    """2u·|ref| + (K + 2)·v·(Σ|w·x| + S) + S, for K values x with computed weights w.
    S = Σ|x|·7v, for the error of a pixel's centre.
    """
    matrices, sides = read_affine_grid(theta, size)
    total = times_grid(matrices, base_grid(sides, align_corners, p), p)
    return total.rounded(p).map(lambda coordinates: as_grid(coordinates, sides))


def affine_grid_gradient(
    p: Precision, upstream: Array, theta: Array, size: Ints, align_corners: bool = False
) -> Gradients:
    """2u·|ref| + (K + 2)·v·(Σ|w·x| + S) + S, for K values x with computed weights w.
    S = Σ|x|·7v, for the error of a pixel's centre.
    """
    matrices, sides = read_affine_grid(theta, size)
    up = upstream.reshape(len(matrices), prod(sides), len(sides)).swapaxes(1, 2)
    return {"theta": times_grid(up, base_grid(sides, align_corners, p).T, p).rounded(p)}


def times_grid(x: Array, grid: Taps, p: Precision) -> Estimate:
    """Estimate a matrix product with the pixel centres, which are at most 1 in size."""
    total = weighted_sum(x, [(grid, 2)], p)
    if not p.tf32:
        return total
    cut = p.tf32_loss * (total.size + total.extra_error) + total.roundings * TF32.subnormal
    return replace(total, extra_error=total.extra_error + cut)


def base_grid(sides: tuple[int, ...], align_corners: bool, p: Precision) -> Taps:
    """Return the pixel centres, with the rounding errors of `(-1 + i * step) * (n - 1) / n`."""
    taps = homogeneous_points(sides, bool(align_corners))
    roundings = [7 if side <= 2**p.working.digits else 11 for side in sides[::-1]]
    slack = np.array([*roundings, 0]) * p.unit
    return replace(taps, slack=np.broadcast_to(slack, taps.weight.shape))
