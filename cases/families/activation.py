"""Cases for the activations."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ...adapters.native import FLOATS, NUMBERS
from ...engine.draw import Draw
from ...engine.options import Options
from ...reference.arguments import Array
from ...reference.bounds import activation as bounds
from ..common.axes import axis_and_dim, describe_axis, dim_errors, shape_of
from ..common.curves import (
    COST,
    SQUARE_OVERFLOWS,
    Fact,
    Survey,
    definition,
    exp_limit,
    format_of,
    numbers,
)
from ..define import Args, Definition, operators, resized
from ..explainers import activation as explainers

GATES = (1, -1, 5, -5, 20, -20)
"""Around these, kernels switch to a limit or to another approximation."""
UPSTREAM = 24
"""The logarithm of a large upstream gradient, by which a kernel may multiply an exponential."""
LAMBDAS = {"lambd": (0.5, 0.3, 2.0, 0.0)}


def far_tail(exponent: Callable[[Array, Mapping[str, Any]], Array]) -> Fact:
    phrase = "an exponential below exp(−2), next to 1"
    return Fact("far_tail", phrase, lambda x, a: np.isfinite(x) & (exponent(x, a) < -2))


def exp_overflows(holds: Callable[[Array, Mapping[str, Any]], Array]) -> Fact:
    return Fact("exp_overflows", "an exponential that nearly overflows, or more", holds)


def softplus_overflows(x: Array, args: Mapping[str, Any]) -> Array:
    t = x * args["beta"]
    return np.asarray((t > exp_limit(args) - UPSTREAM) & (t <= args["threshold"] * 1.01))


BEYOND_FLOAT32 = Fact(
    "beyond_float32",
    "a parameter that float32 cannot hold",
    lambda x, a: [float(np.float32(v)) != v for v in a.values() if isinstance(v, float)],
)
JUST_NEGATIVE = Fact(
    "just_negative", "an input between −¼ and 0", lambda x, a: (x < 0) & (x > -0.25)
)
ON_EDGE = Fact("on_edge", "an input of exactly ±lambd", lambda x, a: abs(x) == a["lambd"])
NEAR_MINUS_3 = Fact("near_minus_3", "an input between −4 and −2", lambda x, a: abs(x + 3) < 1)
HUGE = Fact(
    "huge",
    "an input that lifts a subnormal factor above the roundoff",
    lambda x, a: x * (format_of(a).normal / format_of(a).unit) > 64,
)

SURVEYS = {
    "relu": Survey(NUMBERS),
    "relu6": Survey(NUMBERS),
    "leaky_relu": Survey(parameters={"negative_slope": (0.01, 0.25, 0.0, -0.5, 3.0)}, examples=8),
    "elu": Survey(
        parameters={"alpha": (1.0, 0.3, 2.0, 0.0, -1.5)},
        facts=[JUST_NEGATIVE, BEYOND_FLOAT32],
        examples=8,
    ),
    "selu": Survey(facts=[JUST_NEGATIVE]),
    "celu": Survey(
        parameters={"alpha": (1.0, 0.3, 2.0, -1.5)},
        breaks={"alpha of 0": lambda a: {"alpha": 0.0}},
        facts=[
            replace(
                JUST_NEGATIVE,
                phrase="an input between −|alpha|/4 and 0",
                holds=lambda x, a: JUST_NEGATIVE.holds(x / abs(a["alpha"]), a),
            ),
            BEYOND_FLOAT32,
            exp_overflows(lambda x, a: x / a["alpha"] > exp_limit(a) - UPSTREAM),
        ],
        examples=8,
    ),
    "gelu": Survey(
        marks=GATES,
        parameters={"approximate": ("none", "tanh")},
        breaks={"unknown approximate": lambda a: {"approximate": "sigmoid"}},
        facts=[SQUARE_OVERFLOWS, NEAR_MINUS_3],
        examples=8,
    ),
    "silu": Survey(marks=GATES, facts=[HUGE, exp_overflows(lambda x, a: -x > exp_limit(a) - 7)]),
    "mish": Survey(marks=GATES, facts=[far_tail(lambda x, a: x)]),
    "softplus": Survey(
        parameters={"beta": (1.0, 2.0, 0.3, -1.0), "threshold": (20.0, 1.0, 1000.0)},
        facts=[far_tail(lambda x, a: x * a["beta"]), exp_overflows(softplus_overflows)],
        examples=12,
    ),
    "softsign": Survey(NUMBERS),
    "sigmoid": Survey((*NUMBERS, "bool"), GATES),
    "logsigmoid": Survey(marks=GATES, facts=[far_tail(lambda x, a: -x)]),
    "hardsigmoid": Survey(),
    "hardswish": Survey(marks=[-1.5]),
    "hardtanh": Survey(
        NUMBERS,
        parameters={"min_val": (-1.0, 0.0, -0.3, 1.0), "max_val": (1.0, 5.0, np.inf)},
        floating=lambda row: row["min_val"] == -0.3 or row["max_val"] == np.inf,
        breaks={"min_val above max_val": lambda a: {"min_val": 2.0, "max_val": 1.0}},
        facts=[BEYOND_FLOAT32],
        examples=10,
    ),
    "hardshrink": Survey(parameters=LAMBDAS, facts=[ON_EDGE, BEYOND_FLOAT32], examples=8),
    "softshrink": Survey(
        parameters=LAMBDAS,
        breaks={"negative lambd": lambda a: {"lambd": -0.5}},
        facts=[BEYOND_FLOAT32],
        examples=8,
    ),
    "tanhshrink": Survey(NUMBERS, GATES),
}


def channel_axis(rank: int, data_format: str | None) -> int:
    return rank - 1 if data_format == "NHWC" else 1


def prelu_arguments(d: Draw) -> Args:
    each = d["slopes"] == "per_channel"
    rank = d.choice([2, 3, 4, 4, 5] if each or d["data_format"] else [1, 2, 3, 4, 0])
    axis = channel_axis(rank, d["data_format"])
    shape = list(shape_of(d, rank, [a for a in range(rank) if a != axis], COST))
    if each:
        shape[axis] = max(shape[axis], 2)
    weight = d.data(shape[axis]) if each else d.data(1) if d["slopes"] == "shared" else d.data()
    return {"input": d.data(*shape), "weight": weight, "data_format": d["data_format"]}


def describe_prelu(args: Mapping[str, Any]) -> dict[str, Any]:
    weight = args["weight"]
    slopes = "per_channel" if weight.size != 1 else "shared" if weight.ndim else "0-d"
    return {"rank": args["input"].ndim, "slopes": slopes, "data_format": args["data_format"]}


def weight_too_long(args: Args) -> Args:
    x = args["input"]
    channels = x.shape[channel_axis(x.ndim, args["data_format"])] if x.ndim > 1 else 1
    return {"weight": np.resize(args["weight"], channels + 1)}


def glu_arguments(d: Draw) -> Args:
    rank = d.integer({"first": 1, "last": 2, "middle": 3}[d["axis"]], 5)
    axis, dim = axis_and_dim(d, rank)
    shape = shape_of(d, rank, cost=2 * COST)
    gates = numbers(d, shape, GATES, may_grow=False)
    return {"input": np.concatenate([d.data(*shape), gates], axis), "dim": dim}


OPERATORS = operators(
    *(definition(name, bounds.ROWS[name], survey) for name, survey in SURVEYS.items()),
    Definition(
        "prelu",
        bounds,
        FLOATS,
        data=("input", "weight"),
        options=Options(
            {"slopes": ("shared", "per_channel", "0-d"), "data_format": (None, "NHWC")}
        ),
        arguments=prelu_arguments,
        describe=describe_prelu,
        explainer=explainers.PRELU,
        breaks={
            "weight one longer than the channels": weight_too_long,
            "weight of rank 2": lambda a: {"weight": a["weight"].reshape(1, -1)},
        },
        examples=10,
    ),
    Definition(
        "glu",
        bounds,
        FLOATS,
        data=("input",),
        options=Options({"axis": ("first", "last", "middle"), "negative_dim": (False, True)}),
        arguments=glu_arguments,
        describe=lambda args: describe_axis(args["input"].ndim, args["dim"]),
        explainer=explainers.GLU,
        breaks={
            **dim_errors(),
            "odd length": lambda a: {"input": resized(a["input"], a["dim"], 1)},
            "0-d input": lambda a: {"input": a["input"].ravel()[:1].reshape(()), "dim": -1},
        },
        examples=8,
    ),
)
