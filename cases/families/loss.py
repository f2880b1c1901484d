"""Cases for the losses that compare tensors element by element. The others have their own files."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import ml_dtypes
import numpy as np

from ...adapters.native import FLOATS
from ...engine.case import numpy_dtype
from ...engine.draw import Draw
from ...engine.options import Options, Row
from ...engine.values import rounded
from ...reference.arguments import Array
from ...reference.bounds import loss as bounds
from ...reference.bounds.precision import FORMATS
from ...reference.loss import REDUCTIONS
from ..common.axes import (
    BROADCASTS,
    Shape,
    can_broadcast,
    describe_broadcast,
    operand_shapes,
    shape_of,
    stretched,
)
from ..define import Args, Definition, operators
from ..explainers.loss import EXPLAINERS
from . import class_loss, ctc, embedding_loss
from .loss_draws import (
    COST,
    SWITCH,
    UNKNOWN_REDUCTION,
    given,
    log_normalised,
    logits,
    one_longer,
    signs,
    uniform,
    weights,
    with_last,
    with_one,
)

COMMON = {"rank": (1, 2, 3, 4, 0), "reduction": REDUCTIONS}
FACTORS = ("none", "whole", "broadcast")
LABELS = ("hard", "soft")
SATURATED = 1e-12
"""Of x·(1 − x). A probability this near to 0 or 1 is where kernels guard a division."""


def shape_for(d: Draw) -> Shape:
    return shape_of(d, d["rank"], cost=COST)


def fits(row: Row) -> bool:
    if "broadcast" not in row:
        return bool(row["rank"] or "broadcast" not in row.values())
    # Whether a weight that is broadcast counts once or each time, the documentation does not say.
    return can_broadcast(row) and not (row.get("weight") and row["broadcast"] in ("first", "both"))


def pair(d: Draw) -> tuple[Array, Array]:
    """Two operands, which sometimes agree in many places."""
    x, y = (d.data(*shape) for shape in operand_shapes(d, shape_for(d)))
    if x.shape == y.shape and d.one_in(4):
        y = np.where(d.rng.random(x.shape) < 0.5, x, y)
    return x, y


def regression_arguments(d: Draw) -> Args:
    x, y = pair(d)
    args = {"input": x, "target": y, "reduction": d["reduction"]}
    if "beta" in d.row:
        return args | {"beta": d["beta"]}
    return args | {"weight": weights(d, x.shape) if d["weight"] else None}


def describe_regression(args: Mapping[str, Any]) -> dict[str, Any]:
    found = given(args, "reduction", "beta" if "beta" in args else "weight")
    return found | describe_broadcast(args["input"].shape, args["target"].shape)


def factor_for(d: Draw, name: str, shape: Shape) -> Array | None:
    if d[name] == "none":
        return None
    return weights(d, shape if d[name] == "whole" else stretched(d, shape))


def binary_arguments(d: Draw, x: Array) -> Args:
    soft = uniform(d, x.shape, 0.01, 0.99)
    return {
        "input": x,
        "target": soft if d["labels"] == "soft" else rounded(np.asarray(soft > 0.5), d.dtype),
        "reduction": d["reduction"],
        **{
            name: factor_for(d, name, x.shape) for name in ("weight", "pos_weight") if name in d.row
        },
    }


def probabilities(d: Draw) -> Array:
    """From all over (0, 1), or crowded at its ends."""
    shape, limits = shape_for(d), ml_dtypes.finfo(numpy_dtype(d.dtype))
    x = 1 / (1 + np.exp(-d.rng.standard_normal(shape) * d.choice([1, 1, 3, 12])))
    edge = 2 * SATURATED
    x = np.clip(x, max(float(limits.smallest_normal), edge), 1 - max(float(limits.eps), edge))
    for _ in range(d.integer(1, 2) * d["saturated"]):
        x = with_one(d, np.asarray(x), d.choice([0, 1, 1e-13, 1e-30, 1e-50]))
    return rounded(x, d.dtype)


def describe_binary(args: Mapping[str, Any]) -> dict[str, Any]:
    x, y = args["input"], args["target"]

    def spread(w: Array | None) -> str:
        return FACTORS[0 if w is None else 1 if w.shape == x.shape else 2]

    found = {name: spread(args[name]) for name in ("weight", "pos_weight") if name in args}
    labels = "hard" if ((y == 0) | (y == 1)).all() else "soft"
    return found | {"rank": x.ndim, "reduction": args["reduction"], "labels": labels}


def describe_probabilities(args: Mapping[str, Any]) -> dict[str, Any]:
    x = args["input"].astype(np.float64)
    return describe_binary(args) | {"saturated": (x * (1 - x) < SATURATED).any()}


def describe_logits(args: Mapping[str, Any]) -> dict[str, Any]:
    return describe_binary(args) | {"zero_logit": (args["input"] == 0).any()}


def divergence_arguments(d: Draw) -> Args:
    shape = shape_for(d)
    x, y = logits(d, shape), d.rng.standard_normal(shape) * d.choice([1, 4])
    if shape and not d.one_in(3):
        x, y = rounded(log_normalised(x, -1), d.dtype), log_normalised(y, -1)
    y = np.asarray(y if d["log_target"] else np.maximum(np.exp(np.minimum(y, 4)), 1e-4))
    if d["impossible"]:
        nothing = -np.inf if d["log_target"] else 0
        y = with_one(d, np.where(d.rng.random(shape) < d.choice([0, 0.7]), nothing, y), nothing)
    target = rounded(y, d.dtype)
    return {"input": x, "target": target} | {n: d[n] for n in ("reduction", "log_target")}


def describe_divergence(args: Mapping[str, Any]) -> dict[str, Any]:
    y, logs = args["target"], args["log_target"]
    return given(args, "reduction", "log_target") | {
        "rank": y.ndim,
        "impossible": (y == (-np.inf if logs else 0)).any(),
        "negative_target": not logs and (y < 0).any(),
    }


def ranking_arguments(d: Draw) -> Args:
    x, y = pair(d)
    shape = np.broadcast_shapes(x.shape, y.shape)
    x, y = (each.reshape((1,) * (len(shape) - each.ndim) + each.shape) for each in (x, y))
    if x.shape == y.shape and d["broadcast"] != "none":
        # Every side is 1, so there was nothing to stretch.
        x, y = (x, np.stack([y[0], x[0]]))[:: 1 if d["broadcast"] == "first" else -1]
        shape = np.broadcast_shapes(x.shape, y.shape)
    args = {"input1": x, "input2": y, "target": signs(d, shape)}
    return args | {"margin": d["margin"], "reduction": d["reduction"]}


@np.errstate(all="ignore")
def describe_ranking(args: Mapping[str, Any]) -> dict[str, Any]:
    x, y = (args[name].astype(np.float64) for name in ("input1", "input2"))
    found = describe_broadcast(x.shape, y.shape) | {"nan_difference": np.isnan(x - y).any()}
    return found | given(args, "margin", "reduction")


def soft_margin_arguments(d: Draw) -> Args:
    shape = shape_for(d)
    return {"input": logits(d, shape), "target": signs(d, shape), "reduction": d["reduction"]}


def describe_soft_margin(args: Mapping[str, Any]) -> dict[str, Any]:
    x = args["input"]
    z = -x.astype(np.float64) * args["target"].astype(np.float64)
    form = FORMATS[x.dtype.name]
    return {
        "rank": x.ndim,
        "reduction": args["reduction"],
        "exp_overflows": (z > np.log(form.largest)).any(),
        "far_wrong": (z > 40).any(),
        "exp_underflows": (z < np.log(form.normal)).any(),
    }


ERRORS = UNKNOWN_REDUCTION | {"target one longer": one_longer("target", "input")}
WEIGHT_ERRORS = ERRORS | {"weight one longer": one_longer("weight")}


def define(
    name: str, options: Mapping[str, Any], data: str, examples: int = 8, **rest: Any
) -> Definition:
    return Definition(
        name,
        bounds,
        FLOATS,
        data=tuple(data.split()),
        constant=("weight", "pos_weight"),
        options=Options(COMMON | dict(options), valid=fits),
        explainer=EXPLAINERS[name],
        examples=examples,
        **rest,
    )


regression = partial(
    define, arguments=regression_arguments, describe=describe_regression, examples=16
)
WEIGHTED = {"broadcast": BROADCASTS, "weight": SWITCH}

OPERATORS = operators(
    regression("mse_loss", WEIGHTED, "input target weight", breaks=WEIGHT_ERRORS),
    regression("l1_loss", WEIGHTED, "input target weight", breaks=WEIGHT_ERRORS, examples=24),
    regression(
        "smooth_l1_loss",
        {"broadcast": ("none", "second"), "beta": (1.0, 2.0, 0.3, 0.0)},
        "input target",
        breaks=ERRORS | {"negative beta": lambda a: {"beta": -0.5}},
    ),
    define(
        "binary_cross_entropy",
        {"labels": LABELS, "weight": FACTORS, "saturated": SWITCH},
        "input target weight",
        arguments=lambda d: binary_arguments(d, probabilities(d)),
        describe=describe_probabilities,
        breaks=WEIGHT_ERRORS
        | {
            "input above 1": with_last("input", 1.25),
            "input below 0": with_last("input", -0.25),
            "target above 1": with_last("target", 1.25),
        },
    ),
    define(
        "binary_cross_entropy_with_logits",
        {"labels": LABELS, "weight": FACTORS, "pos_weight": FACTORS},
        "input target weight pos_weight",
        arguments=lambda d: binary_arguments(d, logits(d, shape_for(d))),
        describe=describe_logits,
        breaks=WEIGHT_ERRORS | {"pos_weight one longer": one_longer("pos_weight")},
        examples=10,
    ),
    define(
        "kl_div",
        {"reduction": (*REDUCTIONS, "batchmean"), "log_target": SWITCH, "impossible": SWITCH},
        "input target",
        arguments=divergence_arguments,
        describe=describe_divergence,
        breaks=ERRORS,
    ),
    define(
        "margin_ranking_loss",
        {"broadcast": BROADCASTS, "margin": (0, 1.0, 0.3, -1.0)},
        "input1 input2",
        arguments=ranking_arguments,
        describe=describe_ranking,
        breaks=UNKNOWN_REDUCTION | {"input2 one longer": one_longer("input2", "target")},
        examples=12,
    ),
    define(
        "soft_margin_loss",
        {},
        "input",
        arguments=soft_margin_arguments,
        describe=describe_soft_margin,
        breaks=ERRORS,
    ),
    *class_loss.DEFINITIONS,
    *embedding_loss.DEFINITIONS,
    ctc.DEFINITION,
)
