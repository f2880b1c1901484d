"""Models of the defects in grid_sample."""

import numpy as np

from ...engine.models import Outputs, Pass
from ...reference.sampling import read_grid_sample
from .modelling import anything_in, model


@model("grid_sample")
def zero_beyond_the_edge(call: Pass) -> Outputs:
    """The slope is that of zero padding, with the sign that a reflection gives it."""
    sampling = read_grid_sample(**call.args)
    grid = sampling.grid_at([axis.centre for axis in sampling.axes])
    right = call.expect()
    same, mirrored = (
        call.expect(grid=grid, padding_mode="zeros", upstream=sign * np.asarray(call.upstream))
        for sign in (1, -1)
    )
    either = same["grid"].or_between(mirrored["grid"], np.ones(grid.shape, bool))
    # One coordinate's slope is wrong only where that coordinate is at the last pixel.
    last = sampling.as_grid([axis.centre > axis.size - 1.001 for axis in sampling.axes])
    at_edge = right["grid"].or_between(either, last).or_between(mirrored["grid"], last)
    return right | {"grid": at_edge}


@model("grid_sample")
def ties_away_from_zero(call: Pass) -> Outputs:
    sampling = read_grid_sample(**call.args)
    centres = (axis.centre for axis in sampling.axes)
    return call.expect(
        grid=sampling.grid_at([c + np.sign(c) * (c % 1 == 0.5) / 4 for c in centres])
    )


@model("grid_sample")
def far_point_comes_back(call: Pass) -> Outputs:
    """A point far outside may read any pixel of its image, and send its gradient there."""
    far = ~(abs(call["grid"]) < 2).all(-1)
    places = {
        "out": far[:, None],
        "grid": far[..., None],
        "input": far.any(tuple(range(1, far.ndim)), keepdims=True)[:, None],
    }
    return {name: anything_in(right, places[name]) for name, right in call.expect().items()}
