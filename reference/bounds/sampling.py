"""Bounds and gradients of grid_sample and affine_grid."""

from collections.abc import Iterable
from dataclasses import replace
from functools import reduce
from math import prod
from operator import mul
from typing import Any

import numpy as np

from ..arguments import Array, Ints
from ..sampling import (
    Sampling,
    as_grid,
    as_rows,
    homogeneous_points,
    read_affine_grid,
    read_grid_sample,
)
from ..taps import Taps
from .expected import ANY_SPECIAL, NAN, Expected, Others
from .points import Points
from .precision import Precision
from .rules import finite_part, moved, reach, weighted_sum


def grid_sample(p: Precision, **args: Any) -> Expected:
    call = read_grid_sample(**args)
    points = [Points.along(axis, p) for axis in call.axes]
    if call.axes[0].mode == "nearest":
        expected = nearest(call, points, p)
    else:
        taps = joined(call, (along.taps() for along in points))
        expected = weighted_sum(call.pixels, [(taps, 0)], p).rounded(p)
        if call.axes[0].mode == "bilinear":
            expected = within_neighbours(expected, call, taps, points, p)
    overflows = any_of(along.overflows & np.isfinite(along.axis.g) for along in points)
    expected = expected.allowing(NAN * overflows[:, None])
    return anywhere_in_image(expected, call, points).map(call.as_output)


def grid_sample_gradient(p: Precision, upstream: Array, **args: Any) -> dict[str, Expected]:
    call = read_grid_sample(**args)
    points = [Points.along(axis, p) for axis in call.axes]
    up = as_rows(upstream)
    if call.axes[0].mode == "nearest":
        image = to_image(call, points, [axis.taps() for axis in call.axes], up, p)
        if any((first != last).any() for first, last in map(Points.candidates, points)):
            either = to_image(call, points, [along.nearest_taps(True) for along in points], up, p)
            image = image.or_else(either, np.ones(image.value.shape, bool))
        finite = np.isfinite(call.image).all() and np.isfinite(up).all()
        grid = moved(np.zeros((len(up), len(points))), p)
        grid = grid.allowing(np.asarray(NAN * (not finite)))
    else:
        taps = [along.taps() for along in points]
        image = to_image(call, points, taps, up, p)
        grid = to_grid(call, points, taps, up, p)
    grid = grid.allowing(NAN * any_of(along.overflows for along in points)[:, None])
    return {
        "input": image.map(call.as_image),
        "grid": grid.map(lambda rows: rows.reshape(call.grid.shape)),
    }


def any_of(masks: Iterable[Array]) -> Array:
    return reduce(np.logical_or, masks)


def joined(call: Sampling, taps: Iterable[Taps]) -> Taps:
    return reduce(mul, taps, call.batch_taps())


def nearest(call: Sampling, points: list[Points], p: Precision) -> Expected:
    pixels = call.pixels
    taps = joined(call, (axis.taps() for axis in call.axes))
    expected = moved(taps.copy(pixels), p)
    tied = np.flatnonzero(any_of(np.not_equal(*along.candidates()) for along in points))
    if tied.size == 0:
        return expected
    taps = joined(call, (along.nearest_taps(False) for along in points))
    other = moved(np.where(taps.weight[tied, :, None] > 0, pixels[taps.index[tied]], 0), p)
    position = tied[:, None, None] * pixels.shape[1] + np.arange(pixels.shape[1])
    position = np.broadcast_to(position, other.value.shape)
    expected.special[tied] |= np.bitwise_or.reduce(other.special, 1)
    others = Others(position.ravel(), other.value.ravel(), other.error.ravel())
    return replace(expected, others=(others,))


def within_neighbours(
    expected: Expected, call: Sampling, taps: Taps, points: list[Points], p: Precision
) -> Expected:
    """However coarse a coordinate is, a linear blend stays among the pixels within its reach."""
    coarse = np.flatnonzero(any_of(along.shift > 1 / 8 for along in points))
    if coarse.size == 0:
        return expected
    value = finite_part(expected.value[coarse])
    near = finite_part(call.pixels)[taps.index[coarse]]
    near = np.where(reach(taps)[coarse, :, None], near, value[:, None])
    distance = abs(near - value[:, None]).max(axis=1)
    if call.axes[0].padding_mode == "zeros":
        at_edge = any_of(
            (along.centre < along.shift) | (along.centre + along.shift > along.axis.size - 1)
            for along in points
        )
        distance = np.maximum(distance, abs(value) * at_edge[coarse, None])
    roundings = 4 * len(points) + 2 ** len(points) + 2
    rounding = (roundings * p.unit + 2 * p.output.unit) * (abs(value) + distance)
    limit = distance + rounding + roundings * p.floor + p.output.subnormal
    error = expected.error.copy()
    error[coarse] = np.fmin(error[coarse], limit)
    return replace(expected, error=np.where(expected.special > 0, expected.error, error))


def anywhere_in_image(expected: Expected, call: Sampling, points: list[Points]) -> Expected:
    """A point that names no definite place gives NaN, or any blend of its own image."""
    vague = any_of(along.anywhere for along in points)[:, None]
    if not vague.any():
        return expected
    images = call.image.reshape(*call.image.shape[:2], prod(call.image.shape[2:]))
    # Cubic weights overshoot, but their magnitudes add up to less than two.
    most = np.repeat(2 * abs(images).max(axis=2), len(vague) // len(images), axis=0)
    lost = any_of(along.axis.lost() for along in points)[:, None]
    limit = np.where(np.isfinite(most), most + abs(finite_part(expected.value)), np.inf)
    blend = replace(expected, value=np.zeros(most.shape), error=limit)
    value = np.where(lost, np.nan, expected.value)
    expected = replace(expected, value=value, error=np.where(vague, limit, expected.error))
    special = (ANY_SPECIAL * (most > 2.0**14) | NAN) * vague
    return expected.or_else(blend, np.broadcast_to(vague, most.shape)).allowing(special)


def to_image(
    call: Sampling, points: list[Points], taps: list[Taps], up: Array, p: Precision
) -> Expected:
    """The gradient of the image: the same taps, transposed."""
    vague = any_of(along.anywhere for along in points)[:, None]
    total = weighted_sum(np.where(vague, 0, up), [(joined(call, taps).T, 0)], p)
    shaky = vague | any_of(along.overflows for along in points)[:, None]
    if shaky.any():
        # What a point without a definite place sends back can land on any pixel of its image.
        def per_image(rows: Array) -> Array:
            sums = call.batch_taps().T.apply(rows.astype(np.float64), 0)
            return np.repeat(sums, prod(call.image.shape[2:]), axis=0)

        stray = 2 * per_image(np.where(vague, abs(up), 0))
        special = total.special | NAN * (per_image(shaky) > 0)
        total = replace(total, drift=total.drift + stray, peak=total.peak + stray, special=special)
    return total.rounded(p)


def to_grid(
    call: Sampling, points: list[Points], taps: list[Taps], up: Array, p: Precision
) -> Expected:
    """The gradient of the grid: along each axis, the derivative's taps in place of its own."""
    pixels = call.pixels

    def gradient(derivatives: list[tuple[Taps, Array]]) -> Expected:
        parts = [
            weighted_sum(pixels, [(joined(call, [*taps[:d], slope, *taps[d + 1 :]]), 0)], p)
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
    if any_of(kinks).any():
        expected = expected.or_between(gradient(left), np.stack(kinks[::-1], axis=1))
    # A coordinate that is off by half a pixel may have crossed more than one kink.
    linear = call.axes[0].mode == "bilinear"
    coarse = np.stack([linear & (along.shift > 0) & (along.error >= 0.5) for along in points], 1)
    unknown = coarse[:, ::-1] | any_of(along.anywhere for along in points)[:, None]
    return replace(expected, error=np.where(unknown, np.inf, expected.error))


def affine_grid(p: Precision, theta: Array, size: Ints, align_corners: bool = False) -> Expected:
    matrices, sides = read_affine_grid(theta, size)
    total = weighted_sum(matrices, [(base_grid(sides, align_corners, p), 2)], p)
    return total.rounded(p).map(lambda coordinates: as_grid(coordinates, sides))


def affine_grid_gradient(
    p: Precision, upstream: Array, theta: Array, size: Ints, align_corners: bool = False
) -> dict[str, Expected]:
    matrices, sides = read_affine_grid(theta, size)
    up = upstream.reshape(len(matrices), prod(sides), len(sides)).swapaxes(1, 2)
    return {"theta": weighted_sum(up, [(base_grid(sides, align_corners, p).T, 2)], p).rounded(p)}


def base_grid(sides: tuple[int, ...], align_corners: bool, p: Precision) -> Taps:
    """The pixel centres, each off by the roundings of `(-1 + i * step) * (n - 1) / n`."""
    taps = homogeneous_points(sides, bool(align_corners))
    roundings = [7 if side <= 2**p.accumulate.digits else 11 for side in sides[::-1]]
    slack = np.array([*roundings, 0]) * p.unit
    return replace(taps, slack=np.broadcast_to(slack, taps.weight.shape))
