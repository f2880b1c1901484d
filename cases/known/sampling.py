"""Models of the defects in grid_sample."""

import numpy as np

from ...engine.models import Outputs, Pass
from ...reference.arguments import Array
from ...reference.sampling import Axis, read_grid_sample
from .modelling import anything_in, model


def as_grid(call: Pass, columns: list[Array]) -> Array:
    """Lay out one column for each axis of the image as the grid is: the width comes first."""
    return np.stack(columns[::-1], -1).reshape(call["grid"].shape)


def normalised(axis: Axis, pixel: Array) -> Array:
    if axis.align_corners:
        return np.asarray(2 * pixel / max(axis.size - 1, 1) - 1)
    return np.asarray((2 * pixel + 1) / axis.size - 1)


@model("grid_sample")
def zero_beyond_the_edge(call: Pass) -> Outputs:
    """The slope is that of zero padding, with the sign that a reflection gives it."""
    axes = read_grid_sample(**call.args).axes
    grid = as_grid(call, [normalised(axis, axis.padded(axis.coordinate())) for axis in axes])
    right = call.expect()
    same, mirrored = (
        call.expect(grid=grid, padding_mode="zeros", upstream=sign * np.asarray(call.upstream))
        for sign in (1, -1)
    )
    either = same["grid"].or_between(mirrored["grid"], np.ones(grid.shape, bool))
    # One coordinate's slope is wrong only where that coordinate is at the last pixel.
    last = as_grid(call, [axis.padded(axis.coordinate()) > axis.size - 1.001 for axis in axes])
    at_edge = right["grid"].or_between(either, last).or_between(mirrored["grid"], last)
    return right | {"grid": at_edge}


@model("grid_sample")
def ties_away_from_zero(call: Pass) -> Outputs:
    axes = read_grid_sample(**call.args).axes
    pixels = [axis.padded(axis.coordinate()) for axis in axes]
    moved = [
        normalised(a, c + np.sign(c) * (c % 1 == 0.5) / 4)
        for a, c in zip(axes, pixels, strict=True)
    ]
    return call.expect(grid=as_grid(call, moved))


@model("grid_sample")
def far_point_comes_back(call: Pass) -> Outputs:
    """It may read any pixel of its image, and send its gradient there."""
    far = ~(abs(call["grid"]) < 2).all(-1)
    places = {
        "out": far[:, None],
        "grid": far[..., None],
        "input": far.any(tuple(range(1, far.ndim)), keepdims=True)[:, None],
    }
    return {name: anything_in(right, places[name]) for name, right in call.expect().items()}
