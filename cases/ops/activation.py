"""The activations."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from math import inf, log
from typing import Any

import numpy as np

from ...adapters.native import EVERY_TYPE, NUMBERS
from ...engine.draw import Draw
from ...engine.explainer import Explainer, Index, Mistake, number, place
from ...engine.options import Options
from ...engine.params import Data
from ...engine.results import Trace
from ...engine.spec import Args, OpSpec
from ...reference import activation as reference
from ...reference.arguments import Array
from ...reference.bounds import activation as bounds
from ...reference.bounds import complex_unary
from ..common import axes
from ..common.complex_elementwise import in_the_plane, of_one_number
from ..common.complex_points import draw_points
from ..common.complex_specs import extended
from ..common.elementwise import known
from ..common.invalid import resized
from ..common.unary import (
    COST,
    SQUARE_OVERFLOWS,
    Feature,
    draw_input,
    exp_limit,
    format_of,
    overflows,
)
from ..common.unary import unary_spec as spec

TRANSITIONS = (1, -1, 5, -5, 20, -20)
"""Around these inputs, kernels switch to a limit or to another approximation."""
LOG_UPSTREAM = 24
"""The logarithm of a large upstream gradient, by which a kernel may multiply an exponential."""
LAMBDAS = Options({"lambd": (0.5, 0.3, 2.0, 0.0)})
# The known values use sigmoid(ln 3) = 3/4 and tanh(ln 2) = 3/5.
LN2, LN3 = log(2), log(3)


def far_tail(exponent: Callable[[Array, Mapping[str, Any]], Array]) -> Feature:
    phrase = "an exponential below exp(−2), next to 1"
    return Feature("far_tail", phrase, lambda x, a: np.isfinite(x) & (exponent(x, a) < -2))


def softplus_overflows(x: Array, args: Mapping[str, Any]) -> Array:
    t = x * args["beta"]
    return np.asarray((t > exp_limit(args) - LOG_UPSTREAM) & (t <= args["threshold"] * 1.01))


exp_overflows = partial(Feature, "exp_overflows", "an exponential that nearly overflows, or more")
BEYOND_FLOAT32 = Feature(
    "beyond_float32",
    "a parameter that float32 cannot hold",
    lambda x, a: [float(np.float32(v)) != v for v in a.values() if isinstance(v, float)],
)
JUST_NEGATIVE = Feature(
    "just_negative", "an input between −¼ and 0", lambda x, a: (x < 0) & (x > -0.25)
)
ON_EDGE = Feature("on_edge", "an input of exactly ±lambd", lambda x, a: abs(x) == a["lambd"])
NEAR_MINUS_3 = Feature("near_minus_3", "an input between −4 and −2", lambda x, a: abs(x + 3) < 1)
HUGE = Feature(
    "huge",
    "an input that lifts a subnormal factor above the roundoff",
    lambda x, a: x * (format_of(a).normal / format_of(a).unit) > 64,
)


def channel_axis(rank: int, data_format: str | None) -> int:
    return rank - 1 if data_format == "NHWC" else 1


def prelu_inputs(d: Draw) -> Args:
    each = d["slopes"] == "per_channel"
    rank = d.choice([2, 3, 4, 4, 5] if each or d["data_format"] else [1, 2, 3, 4, 0])
    axis = channel_axis(rank, d["data_format"])
    shape = list(axes.shape_of(d, rank, [a for a in range(rank) if a != axis], COST))
    if each:
        shape[axis] = max(shape[axis], 2)
    weight = d.data(shape[axis]) if each else d.data(1) if d["slopes"] == "shared" else d.data()
    return {"input": d.data(*shape), "weight": weight, "data_format": d["data_format"]}


def prelu_features(args: Mapping[str, Any]) -> dict[str, Any]:
    weight = args["weight"]
    slopes = "per_channel" if weight.size != 1 else "shared" if weight.ndim else "0-d"
    return {"rank": args["input"].ndim, "slopes": slopes, "data_format": args["data_format"]}


def weight_too_long(args: Args) -> Args:
    x = args["input"]
    channels = x.shape[channel_axis(x.ndim, args["data_format"])] if x.ndim > 1 else 1
    return {"weight": np.resize(args["weight"], channels + 1)}


def prelu_trace(args: Mapping[str, Any], index: Index) -> Trace:
    x = args["input"]
    slopes = reference.channel_slopes(x, args["weight"], args["data_format"])
    slope = number(np.broadcast_to(slopes, x.shape)[index])
    how = "copies it" if x[index] > 0 else f"is that times its channel's weight, {slope}"
    return Trace((f"{place('input', index)} = {number(x[index])}, so {place('out', index)} {how}",))


def prelu_mistakes(args: Mapping[str, Any]) -> Iterator[Mistake]:
    if args["weight"].size > 1:
        other = "NCHW" if args["data_format"] == "NHWC" else "NHWC"
        yield Mistake(f"the channels are read as in {other}", {"data_format": other})
        yield Mistake("the first weight serves every channel", moves={"weight": lambda w: w[:1]})


def glu_inputs(d: Draw) -> Args:
    rank = d.integer({"first": 1, "last": 2, "middle": 3}[d["axis"]], 5)
    axis, dim = axes.axis_and_dim(d, rank)
    shape = axes.shape_of(d, rank, cost=2 * COST)
    gates = draw_input(d, shape, TRANSITIONS, may_grow=False)
    return {"input": np.concatenate([d.data(*shape), gates], axis), "dim": dim}


def glu_trace(args: Mapping[str, Any], index: Index) -> Trace:
    x, far = args["input"], list(index)
    far[args["dim"]] += x.shape[args["dim"]] // 2
    steps = (
        f"the gate is {place('input', far)} = {number(x[*far])}, half of dim {args['dim']} further",
        f"{place('out', index)} is {place('input', index)} = {number(x[index])} times its sigmoid, "
        + number(reference.sigmoid(x[*far])),
    )
    return Trace(steps)


def glu_mistakes(args: Mapping[str, Any]) -> Iterator[Mistake]:
    dim = args["dim"]
    length = args["input"].shape[dim]
    paired = np.arange(length).reshape(length // 2, 2).T.ravel()
    yield Mistake("the halves are swapped", moves={"input": lambda x: np.roll(x, length // 2, dim)})
    yield Mistake("values and gates alternate", moves={"input": lambda x: x.take(paired, dim)})


PHRASES = axes.PHRASES | {
    "slopes": "a weight that is {}",
    "slopes=per_channel": "a weight for each channel",
}
REAL = [
    spec(reference.relu, bounds.relu, {-1: 0, 0: 0, 7: 7}, dtypes=NUMBERS),
    spec(reference.relu6, bounds.relu6, {-1: 0, 2: 2, 7: 6}, dtypes=NUMBERS),
    spec(
        reference.leaky_relu,
        bounds.leaky_relu,
        {-2: -0.02, 3: 3},
        options=Options({"negative_slope": (0.01, 0.25, 0.0, -0.5, 3.0)}),
    ),
    OpSpec(
        reference.prelu,
        bound=bounds.prelu,
        gradient=bounds.prelu_gradient,
        params={"input": Data(), "weight": Data()},
        options=Options(
            {"slopes": ("shared", "per_channel", "0-d"), "data_format": (None, "NHWC")}
        ),
        sample_inputs=prelu_inputs,
        error_inputs={
            "weight one longer than the channels": weight_too_long,
            "weight of rank 2": lambda a: {"weight": a["weight"].reshape(1, -1)},
        },
        features=prelu_features,
        known_values=[
            known("per_channel", [[-0.5, -3], [2, -12]], input=[[-1, -1], [2, -4]], weight=[0.5, 3])
        ],
        explainer=Explainer(prelu_trace, prelu_mistakes, phrases=PHRASES),
        examples=10,
    ),
    spec(
        reference.elu,
        bounds.elu,
        {-LN2: -0.5, 3: 3},
        options=Options({"alpha": (1.0, 0.3, 2.0, 0.0, -1.5)}),
        features=[JUST_NEGATIVE, BEYOND_FLOAT32],
    ),
    spec(
        reference.selu, bounds.selu, {-LN2: -1.7580993 / 2, 1: 1.050701}, features=[JUST_NEGATIVE]
    ),
    spec(
        reference.celu,
        bounds.celu,
        {-LN2: -0.5, 3: 3},
        options=Options({"alpha": (1.0, 0.3, 2.0, -1.5)}),
        error_inputs={"alpha of 0": lambda a: {"alpha": 0.0}},
        features=[
            Feature(
                "just_negative",
                "an input between −|alpha|/4 and 0",
                lambda x, a: JUST_NEGATIVE.holds(x / abs(a["alpha"]), a),
            ),
            BEYOND_FLOAT32,
            exp_overflows(lambda x, a: x / a["alpha"] > exp_limit(a) - LOG_UPSTREAM),
        ],
        known_values=[known("alpha", [-1], input=[-2 * LN2], alpha=2.0)],
    ),
    spec(
        reference.gelu,
        bounds.gelu,
        {0: 0, 1: 0.8413447, -1: 0.8413447 - 1},  # Φ(1) is from a table of the normal distribution.
        TRANSITIONS,
        options=Options({"approximate": ("none", "tanh")}),
        error_inputs={"unknown approximate": lambda a: {"approximate": "sigmoid"}},
        features=[
            SQUARE_OVERFLOWS,
            NEAR_MINUS_3,
            overflows("double_overflows", "2x", lambda x, a: 2 * x),
        ],
        known_values=[known("tanh", [0.841192], input=[1], approximate="tanh")],
        examples=16,
    ),
    spec(
        reference.silu,
        bounds.silu,
        {LN3: 0.75 * LN3, -LN3: -0.25 * LN3},
        TRANSITIONS,
        features=[HUGE, exp_overflows(lambda x, a: -x > exp_limit(a) - 7)],
    ),
    spec(
        reference.mish,
        bounds.mish,
        {0: 0, LN2: 0.8 * LN2},
        TRANSITIONS,
        features=[far_tail(lambda x, a: x)],
    ),
    spec(
        reference.softplus,
        bounds.softplus,
        {0: LN2, LN3: 2 * LN2, 30: 30},
        options=Options({"beta": (1.0, 2.0, 0.3, -1.0), "threshold": (20.0, 1.0, 1000.0)}),
        features=[far_tail(lambda x, a: x * a["beta"]), exp_overflows(softplus_overflows)],
        known_values=[
            known(
                "linear_above_the_threshold_only",
                [0.6566308, 0.75],
                input=[0.5, 0.75],
                beta=2.0,
                threshold=1.0,
            )
        ],
        examples=12,
    ),
    spec(reference.softsign, bounds.softsign, {-3: -0.75, 1: 0.5}, dtypes=NUMBERS),
    spec(
        reference.sigmoid,
        bounds.sigmoid,
        {0: 0.5, LN3: 0.75, -LN3: 0.25},
        TRANSITIONS,
        dtypes=EVERY_TYPE,
    ),
    spec(
        reference.logsigmoid,
        bounds.logsigmoid,
        {0: -LN2, -LN3: -2 * LN2},
        TRANSITIONS,
        features=[far_tail(lambda x, a: -x)],
    ),
    spec(reference.hardsigmoid, bounds.hardsigmoid, {-4: 0, 0: 0.5, 1.5: 0.75, 4: 1}),
    spec(
        reference.hardswish,
        bounds.hardswish,
        {-4: 0, -1.5: -0.375, 1.5: 1.125, 4: 4},
        [-1.5],
        features=[overflows("sixfold_overflows", "6x", lambda x, a: 6 * x)],
    ),
    spec(
        reference.hardtanh,
        bounds.hardtanh,
        {-2: -1, 0.5: 0.5, 2: 1},
        dtypes=NUMBERS,
        options=Options(
            {"min_val": (-1.0, 0.0, -0.3, 1.0), "max_val": (1.0, 5.0, inf)},
            floating=lambda row: row["min_val"] == -0.3 or row["max_val"] == inf,
        ),
        error_inputs={"min_val above max_val": lambda a: {"min_val": 2.0, "max_val": 1.0}},
        features=[BEYOND_FLOAT32],
        examples=10,
    ),
    spec(
        reference.hardshrink,
        bounds.hardshrink,
        {-1: -1, 0.25: 0, 2: 2},
        options=LAMBDAS,
        features=[ON_EDGE, BEYOND_FLOAT32],
    ),
    spec(
        reference.softshrink,
        bounds.softshrink,
        {-1: -0.5, 0.25: 0, 2: 1.5},
        options=LAMBDAS,
        error_inputs={"negative lambd": lambda a: {"lambd": -0.5}},
        features=[BEYOND_FLOAT32],
    ),
    spec(
        reference.tanhshrink, bounds.tanhshrink, {0: 0, LN2: LN2 - 0.6}, TRANSITIONS, dtypes=NUMBERS
    ),
    OpSpec(
        reference.glu,
        bound=bounds.glu,
        gradient=bounds.glu_gradient,
        params={"input": Data()},
        options=Options({"axis": ("first", "last", "middle"), "negative_dim": (False, True)}),
        sample_inputs=glu_inputs,
        error_inputs={
            **axes.dim_errors(),
            "odd length": lambda a: {"input": resized(a["input"], a["dim"], 1)},
            "0-d input": lambda a: {"input": a["input"].ravel()[:1].reshape(()), "dim": -1},
        },
        features=lambda args: axes.describe_axis(args["input"].ndim, args["dim"]),
        known_values=[known("table", [2, 6], input=[4, 8, 0, LN3])],
        explainer=Explainer(glu_trace, glu_mistakes, phrases=PHRASES),
        examples=8,
    ),
]
SPECS = extended(
    REAL,
    {
        "sigmoid": of_one_number(complex_unary.sigmoid),
        "logsigmoid": partial(
            in_the_plane,
            bound=complex_unary.logsigmoid,
            gradient=complex_unary.logsigmoid_gradient,
            sample_inputs=lambda d: {"input": draw_points(d)},
        ),
        "silu": of_one_number(complex_unary.silu),
        "softsign": of_one_number(complex_unary.softsign),
        "tanhshrink": of_one_number(complex_unary.tanhshrink),
    },
)
