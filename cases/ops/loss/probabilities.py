"""binary_cross_entropy, binary_cross_entropy_with_logits and kl_div."""

from functools import partial
from math import log

import ml_dtypes
import numpy as np

from ....engine.case import numpy_dtype
from ....engine.draw import Draw
from ....engine.memory_estimates import BROADCAST
from ....engine.options import SWITCH, Options, Row
from ....engine.params import Data
from ....engine.spec import Args
from ....engine.values import rounded
from ....reference import loss as reference
from ....reference.arguments import Array, Call
from ....reference.bounds import loss as bounds
from ....reference.class_loss import log_probabilities
from ...common.axes import stretched
from ...common.elementwise import PROBABILITIES, known
from . import shared
from .shared import ELEMENTWISE, logits, set_last, shape_for, unreduced, with_one

WEIGHT_SHAPES = ("none", "whole", "broadcast")
BINARY = ELEMENTWISE | {"labels": ("hard", "soft"), "weight": WEIGHT_SHAPES}
KL_REDUCTIONS = (*reference.REDUCTIONS, "batchmean")
SATURATED = 1e-12
"""Where x·(1 − x) is below this, kernels guard their division by it."""


def valid(row: Row) -> bool:
    return bool(row["rank"] or "broadcast" not in row.values())


def binary_inputs(d: Draw, x: Array) -> Args:
    soft = shared.uniform(d, x.shape, 0.01, 0.99)
    target = soft if d["labels"] == "soft" else rounded(np.asarray(soft > 0.5), d.dtype)
    args = {"input": x, "target": target}
    for name in ("weight", "pos_weight"):
        if d.row.get(name, "none") != "none":
            args[name] = shared.weights(d, x.shape if d[name] == "whole" else stretched(d, x.shape))
    return args


def binary_features(args: Call) -> Args:
    x, y = args["input"], args["target"]
    found = {"rank": x.ndim, "labels": "hard" if ((y == 0) | (y == 1)).all() else "soft"}
    for name, w in args.items():
        if name.endswith("weight"):
            found[name] = "none" if w is None else "whole" if w.shape == x.shape else "broadcast"
    return found


def probabilities(d: Draw) -> Array:
    """Draw numbers that spread over (0, 1), or that crowd at its ends."""
    shape, limits = shape_for(d), ml_dtypes.finfo(numpy_dtype(d.dtype))
    x = 1 / (1 + np.exp(-d.rng.standard_normal(shape) * d.choice([1, 1, 3, 12])))
    edge = 2 * SATURATED
    x = np.clip(x, max(float(limits.smallest_normal), edge), 1 - max(float(limits.eps), edge))
    for _ in range(d.integer(1, 2) * d["saturated"]):
        x = with_one(d, np.asarray(x), d.choice([0, 1, 1e-13, 1e-30, 1e-50]))
    return rounded(x, d.dtype)


def saturation_features(args: Call) -> Args:
    x = args["input"].astype(np.float64)
    return binary_features(args) | {"saturated": (x * (1 - x) < SATURATED).any()}


def divergence_inputs(d: Draw) -> Args:
    shape = shape_for(d)
    x, y = logits(d, shape), d.rng.standard_normal(shape) * d.choice([1, 4])
    if shape and not d.one_in(3):
        x, y = rounded(log_probabilities(x.astype(float), -1), d.dtype), log_probabilities(y, -1)
    y = np.asarray(y if d["log_target"] else np.maximum(np.exp(np.minimum(y, 4)), 1e-4))
    if d["impossible"]:
        impossible = -np.inf if d["log_target"] else 0
        y = with_one(
            d, np.where(d.rng.random(shape) < d.choice([0, 0.7]), impossible, y), impossible
        )
    return {"input": x, "target": rounded(y, d.dtype)}


def divergence_features(args: Call) -> Args:
    y, logs = args["target"], args["log_target"]
    return {
        "rank": y.ndim,
        "impossible": (y == (-np.inf if logs else 0)).any(),
        "negative_target": not logs and (y < 0).any(),
    }


PHRASES = {
    "labels": "{} as labels",
    "labels=hard": "labels of 0 and 1",
    "labels=soft": "labels between 0 and 1",
    "saturated": "a probability within 1e-12 of 0 or 1",
    "zero_logit": "a logit of exactly 0",
    "impossible": "a target probability of 0",
    "negative_target": "a negative target",
}
PARAMS = {"input": Data(), "target": Data(PROBABILITIES)}
spec = partial(shared.loss_spec, phrases=PHRASES)

SPECS = [
    spec(
        reference.binary_cross_entropy,
        bounds.binary_cross_entropy,
        bounds.binary_cross_entropy_gradient,
        "−target·log(input) − (1 − target)·log(1 − input), logarithms ≥ −100",
        unreduced("clamped", [log(2), log(4), 100], input=[0.5, 0.75, 0], target=[1, 0, 1]),
        params=PARAMS | {"input": Data(PROBABILITIES), "weight": Data(gradient=False)},
        options=Options(BINARY | {"saturated": SWITCH}, valid),
        sample_inputs=lambda d: binary_inputs(d, probabilities(d)),
        features=saturation_features,
        error_inputs={
            **shared.WEIGHT_ERRORS,
            "input above 1": set_last("input", 1.25),
            "input below 0": set_last("input", -0.25),
            "target above 1": set_last("target", 1.25),
        },
    ),
    spec(
        reference.binary_cross_entropy_with_logits,
        bounds.binary_cross_entropy_with_logits,
        bounds.binary_cross_entropy_with_logits_gradient,
        "target·softplus(−input) + (1 − target)·softplus(input)",
        unreduced(
            "pos_weight",
            [2 * log(4 / 3), log(4)],
            input=[log(3), log(3)],
            target=[1, 0],
            pos_weight=[2, 2],
        ),
        params=PARAMS | {"weight": Data(gradient=False), "pos_weight": Data(gradient=False)},
        options=Options(BINARY | {"pos_weight": WEIGHT_SHAPES}, valid),
        sample_inputs=lambda d: binary_inputs(d, logits(d, shape_for(d))),
        features=lambda args: binary_features(args) | {"zero_logit": (args["input"] == 0).any()},
        error_inputs=shared.WEIGHT_ERRORS
        | {"pos_weight one longer": shared.one_longer("pos_weight")},
        examples=16,
        memory=BROADCAST,
    ),
    spec(
        reference.kl_div,
        bounds.kl_div,
        bounds.kl_div_gradient,
        "q·(log q − input), where q is the target as a probability",
        known(
            "batchmean",
            [1 - log(2)],
            input=[[-1, -1, -1]],
            target=[[0.5, 0.5, 0]],
            reduction="batchmean",
        ),
        params=PARAMS,
        options=Options(
            ELEMENTWISE | {"reduction": KL_REDUCTIONS, "log_target": SWITCH, "impossible": SWITCH}
        ),
        sample_inputs=divergence_inputs,
        features=divergence_features,
        error_inputs=shared.TARGET_ERRORS,
        divisor=lambda args, count: (
            "the length of the first axis" if args["reduction"] == "batchmean" else str(count)
        ),
        memory=BROADCAST,
    ),
]
