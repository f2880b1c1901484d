"""The losses with labels of 1 and −1, and triplet_margin_loss."""

from functools import partial
from math import e, log

import numpy as np

from ....engine.draw import Draw
from ....engine.explainer import Mistake
from ....engine.memory_estimates import BROADCAST, broadcast_size, elements
from ....engine.options import SWITCH, Options
from ....engine.params import Data, Index
from ....engine.spec import Args
from ....engine.values import rounded
from ....reference import embedding_loss, loss, margin_loss
from ....reference.arguments import Array, Call
from ....reference.bounds import embedding_loss as embedding_bounds
from ....reference.bounds import loss as bounds
from ....reference.bounds import margin_loss as margin_bounds
from ....reference.bounds.precision import FORMATS
from ...common.axes import (
    BROADCASTS,
    Shape,
    can_broadcast,
    describe_broadcast,
    operand_shapes,
    shape_of,
)
from ...common.elementwise import known
from . import shared
from .shared import COST, ELEMENTWISE, logits, one_longer, pair, shape_for, unreduced

VECTORS = ELEMENTWISE | {"rank": (2, 1)}
TRIPLET = ("anchor", "positive", "negative")
ORDERS = (2, 1, 3, 0.5, np.inf)
SHORT = 1e-4
"""Below this squared length, a kernel's guard against dividing by zero may show in float32."""
SIGNS = Index(
    lambda args, shape, rng, number: np.asarray(rng.integers(0, 2, shape) * 2 - 1), floating=True
)


def signs(d: Draw, shape: Shape) -> Array:
    return rounded(np.asarray(d.rng.choice([-1.0, 1.0], shape)), d.dtype)


def ranking_inputs(d: Draw) -> Args:
    x, y = pair(d)
    shape = np.broadcast_shapes(x.shape, y.shape)
    x, y = (each.reshape((1,) * (len(shape) - each.ndim) + each.shape) for each in (x, y))
    if x.shape == y.shape and d["broadcast"] != "none":
        # Every axis has length 1, so there was nothing to broadcast.
        x, y = (x, np.stack([y[0], x[0]]))[:: 1 if d["broadcast"] == "first" else -1]
        shape = np.broadcast_shapes(x.shape, y.shape)
    return {"input1": x, "input2": y, "target": signs(d, shape)}


def ranking_features(args: Call) -> Args:
    x, y = (args[name].astype(np.float64) for name in ("input1", "input2"))
    return describe_broadcast(x.shape, y.shape) | {"nan_difference": np.isnan(x - y).any()}


def soft_margin_inputs(d: Draw) -> Args:
    shape = shape_for(d)
    return {"input": logits(d, shape), "target": signs(d, shape)}


def soft_margin_features(args: Call) -> Args:
    x = args["input"]
    z = -x.astype(np.float64) * args["target"].astype(np.float64)
    form = FORMATS[x.dtype.name]
    return {
        "rank": x.ndim,
        "exp_overflows": (z > np.log(form.largest)).any(),
        "far_wrong": (z > 40).any(),
        "exp_underflows": (z < np.log(form.normal)).any(),
    }


def hinge_inputs(d: Draw) -> Args:
    first, second = operand_shapes(d, shape_for(d))
    return {"input": d.data(*first), "target": signs(d, second)}


def vectors(d: Draw, count: int) -> list[Array]:
    """Draw vectors that are unrelated, or of which some are equal, nearly equal or opposite."""
    shape = shape_of(d, d["rank"], emptiable=range(d["rank"] - 1), cost=2 * COST)
    found = [d.data(*shape) for _ in range(count)]
    if d.one_in(3):
        source, copy = sorted(d.rng.permutation(count)[:2])
        like = found[source].astype(np.float64) * d.choice([1, 1, -1])
        like = like + found[copy].astype(np.float64) * d.choice([0, 2**-6])
        rows = d.rng.random((*shape[:-1], 1)) < 0.7
        found[copy] = np.where(rows, rounded(like, d.dtype), found[copy])
    return found


def cosine_inputs(d: Draw) -> Args:
    a, b = vectors(d, 2)
    target = signs(d, a.shape[:-1]).astype(np.int64 if d["integer_labels"] else a.dtype)
    return {"input1": a, "input2": b, "target": target}


def cosine_features(args: Call) -> Args:
    a, b = ((args[name].astype(np.float64) ** 2).sum(-1) for name in ("input1", "input2"))
    form = FORMATS[args["input1"].dtype.name]
    sizes = np.array([a, b, a * b])
    return {
        "rank": args["input1"].ndim,
        "integer_labels": args["target"].dtype.kind == "i",
        "short_vector": (sizes[:2] < SHORT).any(),
        "squares_overflow": (sizes * (1 + 8 * form.unit) > form.largest).any(),
        "squares_underflow": (sizes < form.normal).any(),
    }


def triplet_features(args: Call) -> Args:
    a, near, far = (args[name].astype(np.float64) for name in TRIPLET)
    gaps = [x - y + args["eps"] for x, y in [(a, near), (a, far), (near, far)][: 2 + args["swap"]]]
    form, p = FORMATS[args["anchor"].dtype.name], args["p"]
    powers = abs(gaps[0]) if p == np.inf else (abs(gaps[0]) ** p).sum(-1) ** max(1 / p, 1)
    return {
        "rank": a.ndim,
        "zero_distance": any(not gap.any(-1).all() for gap in gaps),
        "nan_difference": any(np.isnan(gap).any() for gap in gaps),
        "infinite_loss": (powers > form.largest / (1 + 8 * form.unit)).any(),
    }


PHRASES = {
    "nan_difference": "a difference that is NaN",
    "exp_overflows": "an exponential that overflows",
    "far_wrong": "a prediction that is wrong by more than 40",
    "exp_underflows": "an exponential that underflows",
    "integer_labels": "integer labels",
    "short_vector": "a vector shorter than 0.01",
    "squares_overflow": "squared lengths whose product overflows",
    "squares_underflow": "squared lengths whose product underflows",
    "zero_distance": "a distance of 0",
    "infinite_loss": "a distance to the positive that overflows",
}
spec = partial(shared.loss_spec, phrases=PHRASES, memory=BROADCAST)

SPECS = [
    spec(
        loss.margin_ranking_loss,
        bounds.margin_ranking_loss,
        bounds.margin_ranking_loss_gradient,
        "max(0, margin − target·(input1 − input2))",
        unreduced(
            "both_orders", [0, 2.5], input1=[3, 3], input2=[1, 1], target=[1, -1], margin=0.5
        ),
        params={"input1": Data(), "input2": Data(), "target": SIGNS},
        options=Options(
            ELEMENTWISE | {"broadcast": BROADCASTS, "margin": (0, 1.0, 0.3, -1.0)}, can_broadcast
        ),
        sample_inputs=ranking_inputs,
        features=ranking_features,
        error_inputs={"input2 one longer": one_longer("input2", "target")},
        more_mistakes=lambda a: [
            Mistake("the sign of target is read the other way", {"target": -a["target"]})
        ],
        examples=12,
    ),
    spec(
        loss.soft_margin_loss,
        bounds.soft_margin_loss,
        bounds.soft_margin_loss_gradient,
        "log(1 + exp(−target·input))",
        unreduced("both_signs", [log(2), log(1 + e)], input=[0, 1], target=[1, -1]),
        params={"input": Data(), "target": SIGNS},
        options=Options(ELEMENTWISE),
        sample_inputs=soft_margin_inputs,
        features=soft_margin_features,
        error_inputs=shared.TARGET_ERRORS,
    ),
    spec(
        margin_loss.hinge_embedding_loss,
        margin_bounds.hinge_embedding_loss,
        margin_bounds.hinge_embedding_loss_gradient,
        "input for a target of 1, and max(0, margin − input) for −1",
        unreduced("both_signs", [3, 0, 1.5], input=[3, 3, 0.5], target=[1, -1, -1], margin=2.0),
        params={"input": Data(), "target": SIGNS},
        options=Options(
            ELEMENTWISE | {"broadcast": BROADCASTS, "margin": (1.0, 0.3, -1.0)}, can_broadcast
        ),
        sample_inputs=hinge_inputs,
        features=lambda a: describe_broadcast(a["input"].shape, a["target"].shape),
        error_inputs=shared.TARGET_ERRORS | {"target of 0": shared.set_last("target", 0)},
        examples=12,
    ),
    spec(
        embedding_loss.cosine_embedding_loss,
        embedding_bounds.cosine_embedding_loss,
        embedding_bounds.cosine_embedding_loss_gradient,
        "1 − cos for a target of 1, and max(0, cos − margin) for −1",
        unreduced(
            "three_four_five",
            [0.4, 0.3],
            input1=[[3, 4], [3, 4]],
            input2=[[2, 0], [0, 7]],
            target=[1, -1],
            margin=0.5,
        ),
        params={"input1": Data(), "input2": Data(), "target": SIGNS},
        options=Options(VECTORS | {"margin": (0, 0.3, -1.0), "integer_labels": SWITCH}),
        sample_inputs=cosine_inputs,
        features=cosine_features,
        error_inputs={
            "input2 one longer": one_longer("input2"),
            "target one longer": one_longer("target"),
            "target of 0": shared.set_last("target", 0),
        },
        memory=elements(lambda a: broadcast_size(a["input1"].shape, a["input2"].shape)),
    ),
    spec(
        embedding_loss.triplet_margin_loss,
        embedding_bounds.triplet_margin_loss,
        embedding_bounds.triplet_margin_loss_gradient,
        "max(0, ‖anchor − positive‖ − ‖anchor − negative‖ + margin)",
        known(
            "swap",
            [5 - 2 + 1],
            anchor=[[0, 0]],
            positive=[[3, 4]],
            negative=[[3, 6]],
            eps=0.0,
            swap=True,
        ),
        params=dict.fromkeys(TRIPLET, Data()),
        options=Options(
            VECTORS | {"p": ORDERS, "margin": (1.0, 0.3), "eps": (1e-6, 0.0, 0.25), "swap": SWITCH}
        ),
        sample_inputs=lambda d: dict(zip(TRIPLET, vectors(d, 3), strict=True)),
        features=triplet_features,
        error_inputs={
            "negative one longer": one_longer("negative"),
            "margin below 0": lambda a: {"margin": -0.5},
        },
        examples=10,
    ),
]
