"""Maxima and minima, atan2, hypot, logaddexp, copysign, heaviside, lerp and clamp."""

from functools import partial
from math import inf, log, nan, pi
from typing import Any

import numpy as np

from ....adapters.native import EVERY_TYPE, NUMBERS
from ....engine.draw import Draw
from ....engine.spec import Args
from ....engine.values import rounded
from ....reference import binary as reference
from ....reference.arguments import Array, Call, data
from ....reference.bounds import binary as bounds
from ....reference.bounds.precision import FORMATS
from ...common.axes import Shape, describe_broadcast, stretched
from ...common.binary import (
    SCALAR,
    at_any_scale,
    binary_spec,
    dtype_of,
    first_two,
    independent,
    pair,
    scalar,
    shapes,
    with_ties,
)
from ...common.elementwise import known

WEIGHTS = (0.5, 0.1, 0.0, 1.0, 0.999, 1.5, -0.25, 1e-4, 1)


def plane_features(args: Call) -> dict[str, Any]:
    (a, b), format = first_two(args), FORMATS.get(dtype_of(args).name, FORMATS["float32"])
    radius = np.hypot(a, b, dtype=float)
    low, high = np.sqrt(format.normal), np.sqrt(format.largest) * (1 - 4 * format.unit)
    outside = (radius > 0) & ((radius < low) | (radius > high)) & np.isfinite(a) & np.isfinite(b)
    return {"origin": (radius == 0).any(), "squares_out_of_range": outside.any()}


def far_apart(d: Draw, first: Shape, second: Shape) -> tuple[Array, Array]:
    """Sometimes draw operands so far apart that an exponential underflows or overflows."""
    a, b = with_ties(d, first, second)
    if d.one_in(3):
        a = rounded(d.rng.standard_normal(first) * d.choice([10, 60, 500]), d.dtype)
    return a, b


def logaddexp_features(args: Call) -> dict[str, Any]:
    (a, b), format = first_two(args), FORMATS[dtype_of(args).name]
    gap = abs(a - b)
    vanishes = gap > -np.log(format.normal)
    return {
        "equal_infinities": ((a == b) & np.isinf(a)).any(),
        "infinite_gap": (gap > format.largest).any(),
        "term_vanishes": vanishes.any(),
        "sum_vanishes": (vanishes & (abs(np.maximum(a, b)) < format.normal / format.unit)).any(),
    }


def heaviside_inputs(d: Draw) -> Args:
    x, at_zero = independent(d, *shapes(d))
    return {"input": np.where(d.rng.random(x.shape) < 0.3, np.zeros_like(x), x), "values": at_zero}


def lerp_inputs(d: Draw) -> Args:
    start, end = with_ties(d, *shapes(d))
    shape = np.broadcast_shapes(start.shape, end.shape)
    if d["weights"] == "scalar":
        return {"input": start, "end": end, "weight": d.choice([*WEIGHTS, d.rng.random()])}
    if d["weights"] != "full":
        shape = stretched(d, shape) if d["weights"] == "broadcast" else (2, *shape)
    weight = d.rng.uniform(*d.choice([(0, 1), (0, 1), (-2, 3)]), shape)
    weight = np.where(d.rng.random(shape) < 0.2, d.rng.choice([0, 0.5, 1], shape), weight)
    return {"input": start, "end": end, "weight": rounded(weight, d.dtype)}


def lerp_features(args: Call) -> dict[str, Any]:
    if not isinstance(args["weight"], np.ndarray):
        return {"weights": "scalar"}
    ends = np.broadcast_shapes(args["input"].shape, args["end"].shape)
    which = describe_broadcast(ends, args["weight"].shape)["broadcast"]
    return {"weights": {"none": "full", "second": "broadcast"}.get(which, "larger")}


def clamp_inputs(d: Draw) -> Args:
    x, limit = with_ties(d, *shapes(d))
    limits: list[Any] = [limit, with_ties(d, limit.shape, limit.shape)[0]]
    if d["scalar_limits"]:
        limits = [scalar(d, x), scalar(d, limit)]
    low, high = limits
    if d["limits"] != "both":
        return {"input": x, d["limits"]: low}
    if d.one_in(4):
        # They may cross, and need not have one shape.
        shape = d.choice([stretched(d, limit.shape), (2, *np.broadcast(x, limit).shape), x.shape])
        high = high if d["scalar_limits"] else d.data(*shape)
    elif d["scalar_limits"]:
        low, high = (low, high) if low <= high else (high, low)
    else:
        low, high = np.asarray(np.minimum(low, high)), np.asarray(np.maximum(low, high))
    return {"input": x, "min": low, "max": high}


def reaches_open_side(args: Call) -> bool:
    """Say whether an operand reaches the end of the type's range on the side that has no limit.

    An integer counts if it rounds to the type's largest in float32.
    """
    dtype, upper = dtype_of(args), args["max"] is None
    given = (data("operand", x) for x in args.values() if x is not None)
    if dtype.name in FORMATS:
        return any((x == (np.inf if upper else -np.inf)).any() for x in given)
    most = np.iinfo(dtype).max
    return upper and any((x >= most - (most >> 24) - 1).any() for x in given)


def clamp_features(args: Call) -> dict[str, Any]:
    limits = {name: args[name] for name in ("min", "max") if args[name] is not None}
    both = len(limits) == 2
    shapes = {np.broadcast(args["input"], limit).shape for limit in limits.values()}
    return {
        "limits": "both" if both else next(iter(limits)),
        "scalar_limits": not any(isinstance(x, np.ndarray) for x in limits.values()),
        "open_side_reached": not both and reaches_open_side(args),
        "limits_broadcast_apart": len(shapes) > 1,
        "equal_limits": both and np.equal(*first_two(limits)).any(),
    }


PHRASES = {
    "origin": "two zeros as operands",
    "squares_out_of_range": "operands whose squares leave the type's range",
    "equal_infinities": "equal infinities as operands",
    "infinite_gap": "operands whose difference is infinite",
    "term_vanishes": "operands so far apart that an exponential underflows",
    "sum_vanishes": "a result near zero and an exponential that underflows",
    "weights": "a weight that is {}",
    "limits": "{} as limits",
    "limits=both": "both limits",
    "limits=min": "min alone",
    "limits=max": "max alone",
    "scalar_limits": "scalars as limits",
    "limits_broadcast_apart": "limits that broadcast with input to different shapes",
    "open_side_reached": "an operand at the end of the range that has no limit",
    "equal_limits": "min equal to max",
}
NANS, RAMP = {"input": [1, nan, 5], "other": [2, 3, nan]}, [-2, 0.5, 3]

spec = partial(binary_spec, sample_inputs=lambda d: pair(d, independent), phrases=PHRASES)
extremum = partial(spec, dtypes=EVERY_TYPE, sample_inputs=lambda d: pair(d, with_ties))

SPECS = [
    extremum(reference.maximum, bounds.maximum, known("nan_wins", [2, nan, nan], **NANS)),
    extremum(reference.minimum, bounds.minimum, known("nan_wins", [1, nan, nan], **NANS)),
    extremum(reference.fmax, bounds.fmax, known("nan_loses", [2, 3, 5], **NANS)),
    extremum(reference.fmin, bounds.fmin, known("nan_loses", [1, 3, 5], **NANS)),
    spec(
        reference.atan2,
        bounds.atan2,
        known(
            "quadrants",
            [pi / 4, 3 * pi / 4, -pi / 2, pi, -pi],
            input=[1, 1, -1, 0, -0.0],
            other=[1, -1, 0, -1, -1],
        ),
        dtypes=EVERY_TYPE,
        sample_inputs=lambda d: pair(d, at_any_scale),
        features=plane_features,
    ),
    spec(
        reference.hypot,
        bounds.hypot,
        known("triples", [5, 13], input=[3, -5], other=[4, 12]),
        sample_inputs=lambda d: pair(d, at_any_scale),
        features=plane_features,
    ),
    spec(
        reference.logaddexp,
        bounds.logaddexp,
        known(
            "without_overflow",
            [log(2), 1000 + log(2), 2],
            input=[0, 1000, -inf],
            other=[0, 1000, 2],
        ),
        sample_inputs=lambda d: pair(d, far_apart),
        features=logaddexp_features,
    ),
    spec(
        reference.copysign,
        bounds.copysign,
        known("zeros", [2, -0.5, -3], input=RAMP, other=[0, -0.0, -1]),
        dtypes=EVERY_TYPE,
        options=SCALAR,
    ),
    spec(
        reference.heaviside,
        bounds.heaviside,
        known("step", [0, 0.5, 1], input=[-2, 0, 3], values=RAMP),
        dtypes=EVERY_TYPE,
        sample_inputs=heaviside_inputs,
    ),
    spec(
        reference.lerp,
        bounds.lerp,
        known("beyond_the_ends", [-10, 15, 40], input=[10], end=[20], weight=RAMP),
        options={"weights": ("scalar", "full", "broadcast", "larger")},
        sample_inputs=lerp_inputs,
        features=lerp_features,
        examples=12,
    ),
    spec(
        reference.clamp,
        bounds.clamp,
        known("both_limits", [-1, 0.5, 1], input=RAMP, min=-1, max=1),
        known("crossed_limits", [1, 1, 1], input=RAMP, min=2, max=1),
        dtypes=NUMBERS,
        options={"limits": ("both", "min", "max"), "scalar_limits": (True, False)},
        sample_inputs=clamp_inputs,
        features=clamp_features,
        examples=12,
    ),
]
