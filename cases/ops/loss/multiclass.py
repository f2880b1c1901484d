"""multi_margin_loss, multilabel_margin_loss and multilabel_soft_margin_loss."""

from functools import partial
from math import log, prod

import numpy as np
from numpy.random import Generator

from ....engine.draw import Draw
from ....engine.memory_estimates import elements
from ....engine.options import SWITCH, Options
from ....engine.params import Data, Index
from ....engine.spec import Args, ErrorInput
from ....reference import margin_loss as reference
from ....reference.arguments import Array, Call
from ....reference.bounds import margin_loss as bounds
from ...common.axes import Shape, shape_of
from ...common.batches import longer
from ...common.elementwise import PROBABILITIES
from . import probabilities, shared
from .shared import COST, ELEMENTWISE, logits, set_last, unreduced

SAMPLES = ELEMENTWISE | {"rank": (2, 1)}
MOST_LABELS = 8
"""The longest list of labels that is drawn."""
MOST_LISTED = 160
"""The most classes where all may be listed, since the work then grows as their square."""


def classes(args: Call) -> int:
    return prod(args["input"].shape[-1:])


def one_label_inputs(d: Draw) -> Args:
    x = d.data(*shape_of(d, d["rank"], range(d["rank"] - 1), COST))
    weight = shared.weights(d, x.shape[-1:]) if d["weight"] else None
    target = np.asarray(d.indices(x.shape[:-1], x.shape[-1]))
    return {"input": x, "target": target, "weight": weight}


def label_lists(rng: Generator, shape: Shape, repeats: bool, junk: bool) -> Array:
    """Draw lists of any length. After the −1 that ends one comes more of it, or junk."""
    count = prod(shape[-1:])
    places = np.broadcast_to(np.arange(count), (prod(shape[:-1]), count))
    labels = rng.permuted(places, axis=1)
    if repeats:
        labels[:, 1:2] = labels[:, :1]
    lengths = rng.integers(0, min(count, MOST_LABELS) + 1, (len(labels), 1))
    lengths[:1] = np.maximum(lengths[:1], 1 + repeats)
    if junk:
        lengths[:1] = np.minimum(lengths[:1], count - 2)
    return np.where(places == lengths if junk else places >= lengths, -1, labels).reshape(shape)


def listed_inputs(d: Draw) -> Args:
    *batch, count = shape_of(d, d["rank"], range(d["rank"] - 1), COST * MOST_LABELS / 2)
    # An expanded target has no −1, so it lists a label for each class.
    count = min(count, MOST_LISTED) if "layout" in d.row else count
    x = d.data(*batch, max(count, 1 + d["repeats"] + 2 * d["junk"]))
    return {"input": x, "target": label_lists(d.rng, x.shape, d["repeats"], d["junk"])}


def margin_features(call: reference.MarginCall, args: Call) -> Args:
    gaps = call.scores[:, None] - call.own_scores
    return {"rank": args["input"].ndim, "nan_difference": np.isnan(gaps).any()}


def one_label_features(args: Call) -> Args:
    call = reference.one_label(args["input"], args["target"])
    return margin_features(call, args) | {"weight": args["weight"] is not None}


def listed_features(args: Call) -> Args:
    call = reference.listed_labels(args["input"], args["target"])
    ordered = np.sort(call.labels, 1)
    return margin_features(call, args) | {
        "repeats": ((ordered[:, 1:] == ordered[:, :-1]) & (ordered[:, 1:] >= 0)).any(),
        "junk": (args["target"] >= 0).sum() > (call.labels >= 0).sum(),
    }


def soft_inputs(d: Draw) -> Args:
    shape = shape_of(d, d["rank"], range(d["rank"] - 1), COST)
    return probabilities.binary_inputs(d, logits(d, shape))


def with_class_weights(args: Call) -> Args:
    x, w = args["input"], args["weight"]
    return {**args, "weight": w if w is None else np.broadcast_to(w, x.shape)}


ERRORS: dict[str, ErrorInput] = {
    "target one past the classes": set_last("target", classes),
    "target one longer": lambda a: longer("target", -1)(a) if a["target"].ndim else None,
    "input of 3 axes": lambda a: {"input": np.atleast_2d(a["input"])[..., None]},
}
PHRASES = probabilities.PHRASES | {
    "nan_difference": "a difference that is NaN",
    "repeats": "a label that is listed twice",
    "junk": "classes after the −1 that ends a list",
}
SCORES = [[0.125, 0.25, 0.5, 1]]
spec = partial(shared.loss_spec, phrases=PHRASES, examples=12)

SPECS = [
    spec(
        reference.multi_margin_loss,
        bounds.multi_margin_loss,
        bounds.multi_margin_loss_gradient,
        "Σ max(0, margin − input[target] + input[i])^p / C over the other classes i",
        unreduced("last", [(0.125 + 0.25 + 0.5) / 4], input=SCORES, target=np.array([3])),
        unreduced(
            "squared",
            [3 * (0.125**2 + 0.25**2 + 1) / 4],
            input=SCORES,
            target=np.array([2]),
            p=2,
            margin=0.5,
            weight=[1, 1, 3, 1],
        ),
        params={
            "input": Data(),
            "target": Index(
                lambda args, shape, rng, number: rng.integers(0, max(classes(args), 1), shape)
            ),
            "weight": Data(gradient=False),
        },
        options=Options(SAMPLES | {"p": (1, 2), "margin": (1.0, 0.3, -0.5), "weight": SWITCH}),
        sample_inputs=one_label_inputs,
        features=one_label_features,
        error_inputs={
            **ERRORS,
            "target of -1": set_last("target", -1),
            "p of 3": lambda a: {"p": 3},
            "weight one longer": lambda a: {"weight": np.ones(classes(a) + 1, a["input"].dtype)},
        },
        shown=lambda args: {name: args[name] for name in ("input", "target")},
    ),
    spec(
        reference.multilabel_margin_loss,
        bounds.multilabel_margin_loss,
        bounds.multilabel_margin_loss_gradient,
        "Σ max(0, 1 − input[y] + input[i]) / C over the labels y and the other classes i",
        unreduced(
            "two_labels",
            [(0.25 + 0.5 + 1.125 + 1.375) / 4],
            input=SCORES,
            target=np.array([[3, 0, -1, 1]]),
        ),
        params={
            "input": Data(),
            "target": Index(lambda args, shape, rng, number: label_lists(rng, shape, False, False)),
        },
        options=Options(SAMPLES | {"repeats": SWITCH, "junk": SWITCH}),
        sample_inputs=listed_inputs,
        features=listed_features,
        error_inputs=ERRORS | {"target of -2": set_last("target", -2)},
        memory=elements(lambda a: a["input"].size * MOST_LABELS),
    ),
    spec(
        reference.multilabel_soft_margin_loss,
        bounds.multilabel_soft_margin_loss,
        bounds.multilabel_soft_margin_loss_gradient,
        "the mean of target·softplus(−input) + (1 − target)·softplus(input) over the classes",
        unreduced(
            "weighted",
            [(2 * log(4 / 3) + log(4)) / 2],
            input=[[log(3), log(3)]],
            target=[[1, 0]],
            weight=[2, 1],
        ),
        params={"input": Data(), "target": Data(PROBABILITIES), "weight": Data(gradient=False)},
        options=Options(probabilities.BINARY | {"rank": (2, 1, 3)}),
        sample_inputs=soft_inputs,
        features=probabilities.binary_features,
        error_inputs=shared.WEIGHT_ERRORS,
        shown=with_class_weights,
    ),
]
