"""Models of the defects in the poolings."""

from math import prod

import numpy as np

from ...engine.models import Outputs, Pass
from ...reference.arguments import Array
from ...reference.bounds.pooling import over_windows, to_pixels
from ...reference.bounds.precision import FLOAT32
from ...reference.bounds.winners import Winners
from ...reference.pool_windows import Pooling, read_pooling
from ...reference.unpooling import read_unpooling
from .modelling import anything_in, exactly, map_outputs, model, scaled

MAX_POOLS = (
    "max_pool1d max_pool2d max_pool3d adaptive_max_pool1d adaptive_max_pool2d adaptive_max_pool3d"
)


def pooling(call: Pass) -> Pooling:
    return read_pooling(int(call.op.name[-2]), **call.args)


def by_window(pool: Pooling, factors: Array) -> Array:
    return pool.as_output(np.broadcast_to(factors, (len(pool.x), factors.size)))


def window_size(pool: Pooling) -> int:
    return prod(slide.kernel for slide in pool.slides)


@model("lp_pool1d lp_pool2d")
def partial_window_scaled_up(call: Pass) -> Outputs:
    pool = pooling(call)
    share = window_size(pool) / pool.divisors()
    found = scaled(call, by_window(pool, share) ** (1 / call["norm_type"]))
    # A sum that is too large can overflow where the right one does not.
    lost = pool.sums(abs(pool.x) ** call["norm_type"]) * share > call.p.output.largest
    where = (
        pool.as_input(to_pixels(pool)(lost * 1.0) > 0) if call.backward else pool.as_output(lost)
    )
    return map_outputs(found, lambda right: anything_in(right, where))


@model("avg_pool2d avg_pool3d")
def average_times_whole_kernel(call: Pass) -> Outputs:
    pool = pooling(call)
    return scaled(
        call, by_window(pool, window_size(pool) / pool.divisors(call["count_include_pad"]))
    )


def without_windows(call: Pass, right: Outputs, lost: Array) -> Outputs:
    """Allow any index for the windows that are `lost`, and any gradient for their pixels.

    An index of -1 sends the gradient to the last pixel of the plane before.
    """
    pool = pooling(call)
    if not call.backward:
        return right | {
            n: anything_in(x, pool.as_output(lost)) for n, x in right.items() if n != "out"
        }
    pixels = to_pixels(pool)(lost * 1.0) > 0
    pixels[:-1, -1] |= lost[1:].any(1)
    return {"input": anything_in(right["input"], pool.as_input(pixels))}


@model(MAX_POOLS)
def nan_loses(call: Pass) -> Outputs:
    pool = pooling(call)
    lost = over_windows(pool)(np.isnan(pool.x) * 1.0) > 0
    found = without_windows(call, call.expect(), lost)
    return (
        found if call.backward else found | {"out": anything_in(found["out"], pool.as_output(lost))}
    )


@model(MAX_POOLS)
def starts_at_lowest_float32(call: Pass) -> Outputs:
    pool = pooling(call)
    lost = pool.maximum(pool.x * 1.0) <= -FLOAT32.largest
    found = without_windows(call, call.expect(), lost)
    if call.backward:
        return found
    return found | {"out": exactly(found["out"], np.maximum(found["out"].value, -FLOAT32.largest))}


@model("lp_pool1d lp_pool2d")
def signed_maximum(call: Pass) -> Outputs:
    """Paddle calls its max pooling instead, so that kernel's defects show too."""
    pool = pooling(call)
    winners = Winners(pool, pool.x * 1.0, call.p)
    lost = ~(winners.maxima[0] > -FLOAT32.largest)
    if call.upstream is None:
        return {"out": anything_in(winners.value(), pool.as_output(lost))}
    return without_windows(call, {"input": winners.gradient(pool.planes(call.upstream))}, lost)


@model("lp_pool1d lp_pool2d")
def root_with_exponent_zero(call: Pass) -> Outputs:
    """The result is 1, so each pixel's slope is its magnitude to the power of minus infinity."""
    if not call.backward:
        return map_outputs(call.expect(), lambda right: exactly(right, 1.0))
    return map_outputs(
        call.expect(), lambda x: anything_in(exactly(x, 0.0), ~(abs(call["input"]) > 1))
    )


@model("max_unpool1d max_unpool2d max_unpool3d")
def every_value_is_stored(call: Pass) -> Outputs:
    (right,), unpool = call.expect().values(), read_unpooling(int(call.op.name[-2]), **call.args)
    up = unpool.planes(np.asarray(call.upstream))
    value = np.take_along_axis(up, unpool.as_scatter()["index"], 1)
    return {"input": exactly(right, value.reshape(right.value.shape))}
