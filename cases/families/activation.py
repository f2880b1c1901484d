"""Cases for the activations."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ...adapters.native import FLOATS, INTEGERS
from ...engine.options import Options
from ...reference.bounds import activation as bounds
from ..axes import axis_and_dim, describe_axis, dim_breaks, has_axis, shape_of
from ..curves import COST, Survey, definition, facts_of, numbers
from ..define import Args, Definition, operators, resized
from ..draws import Draw
from ..explainers import activation as explainers
from ..explainers.unary import explainer

NUMBERS = (*FLOATS, *INTEGERS)
GATES = (1, -1, 5, -5, 20, -20)
"""Around these, kernels switch to a limit or to another approximation."""
LAMBDAS = {"lambd": (0.5, 0.3, 2.0, 0.0)}

SURVEYS = {
    "relu": Survey(NUMBERS),
    "relu6": Survey(NUMBERS),
    "leaky_relu": Survey(parameters={"negative_slope": (0.01, 0.25, 0.0, -0.5, 3.0)}, examples=8),
    "elu": Survey(parameters={"alpha": (1.0, 0.3, 2.0, 0.0, -1.5)}, examples=8),
    "selu": Survey(),
    "celu": Survey(
        parameters={"alpha": (1.0, 0.3, 2.0, -1.5)},
        breaks={"alpha of 0": lambda a: {"alpha": 0.0}},
        examples=8,
    ),
    "gelu": Survey(
        marks=GATES,
        parameters={"approximate": ("none", "tanh")},
        breaks={"unknown approximate": lambda a: {"approximate": "sigmoid"}},
        examples=8,
    ),
    "silu": Survey(marks=GATES),
    "mish": Survey(marks=GATES),
    "softplus": Survey(
        parameters={"beta": (1.0, 2.0, 0.3, -1.0), "threshold": (20.0, 1.0, 1000.0)},
        breaks={},
        examples=12,
    ),
    "softsign": Survey(NUMBERS),
    "sigmoid": Survey((*NUMBERS, "bool"), GATES),
    "logsigmoid": Survey(marks=GATES),
    "hardsigmoid": Survey(),
    "hardswish": Survey(marks=[-1.5]),
    "hardtanh": Survey(
        NUMBERS,
        parameters={"min_val": (-1.0, 0.0, -0.3, 1.0), "max_val": (1.0, 5.0, np.inf)},
        floating=lambda row: row["min_val"] == -0.3 or row["max_val"] == np.inf,
        breaks={"min_val above max_val": lambda a: {"min_val": 2.0, "max_val": 1.0}},
        examples=10,
    ),
    "hardshrink": Survey(parameters=LAMBDAS, examples=8),
    "softshrink": Survey(
        parameters=LAMBDAS, breaks={"negative lambd": lambda a: {"lambd": -0.5}}, examples=8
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
    *(
        definition(name, bounds.ROWS[name], survey, explainer(name, explainers.PHRASES))
        for name, survey in SURVEYS.items()
    ),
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
            **dim_breaks(),
            "odd length": lambda a: {"input": resized(a["input"], a["dim"], 1)},
            "0-d input": lambda a: {"input": a["input"].ravel()[:1].reshape(()), "dim": -1},
        },
        examples=8,
    ),
)
