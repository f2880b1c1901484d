"""Cases for nll_loss and cross_entropy."""

from collections.abc import Mapping
from math import prod
from typing import Any

import numpy as np

from ...adapters.native import FLOATS
from ...engine.draw import Draw
from ...engine.options import Options, Row
from ...engine.values import rounded
from ...reference.arguments import Array, is_floating
from ...reference.bounds import class_loss as bounds
from ...reference.bounds.precision import FORMATS
from ...reference.class_loss import read_classes
from ...reference.loss import REDUCTIONS
from ..define import Args, Definition, ErrorInput, resized
from ..explainers.loss import EXPLAINERS
from .loss_draws import (
    COST,
    SWITCH,
    UNKNOWN_REDUCTION,
    given,
    log_normalised,
    logits,
    uniform,
    weights,
    with_one,
)

OPTIONS = {
    "rank": (2, 1, 3, 4, 5),
    "reduction": REDUCTIONS,
    "weight": SWITCH,
    "ignore_index": ("negative", "class", "beyond"),
    "ignored": ("none", "some", "all"),
}
LABELS = ("indices", "probabilities", "unnormalised")


def fits(row: Row) -> bool:
    if row.get("labels", "indices") != "indices":
        return bool(row["ignore_index"] == "negative" and row["ignored"] == "none")
    return bool(row["rank"] > 1 or row["ignored"] != "some")


def class_indices(d: Draw, shape: tuple[int, ...], classes: int) -> Args:
    skipped = {
        "negative": d.choice([-100, -100, -1]),
        "class": d.integer(0, classes - 1),
        "beyond": d.choice([classes, max(classes, 255)]),
    }[d["ignore_index"]]
    labels = np.asarray(d.rng.choice(np.setdiff1d(np.arange(classes), [skipped]), shape))
    if d["ignored"] == "all":
        labels = np.full(shape, skipped)
    elif d["ignored"] == "some" and labels.size:
        flat = labels.reshape(-1)
        flat[d.rng.permutation(flat.size)[: d.integer(1, flat.size - 1)]] = skipped
    return {"target": labels, "ignore_index": skipped}


def class_probabilities(d: Draw, shape: tuple[int, ...], axis: int) -> Array:
    if d["labels"] == "unnormalised":
        shares = uniform(d, shape, 0, 1)
        return np.where(np.indices(shape)[axis] < 2, uniform(d, shape, 0.6, 0.9), shares)
    # The sharpest are one-hot rows.
    scores = d.rng.standard_normal(shape) * d.choice([1, 4, 1e6])
    return rounded(np.exp(log_normalised(scores, axis)), d.dtype)


def arguments(d: Draw) -> Args:
    names = ["classes"] if d["rank"] == 1 else ["batch", "classes", *"hwd"[: d["rank"] - 2]]
    n = d.sizes(
        {name: 6 if name == "classes" else max(7 - d["rank"], 2) for name in names},
        lambda n: COST * prod(n.values()),
        emptiable=[name for name in names if name != "classes"],
        blocks=[["batch", "classes"]] if d["rank"] > 1 else [],
    )
    if d["ignore_index"] == "class":
        n["classes"] = max(n["classes"], 2)
    if d["ignored"] == "some" and n["batch"] == 1:
        n["batch"] = 2
    shape, axis = tuple(n.values()), names.index("classes")
    x = logits(d, shape)
    args: Args = {"weight": weights(d, (n["classes"],)) if d["weight"] else None}
    if d.row.get("labels", "indices") == "indices":
        args |= class_indices(d, shape[:axis] + shape[axis + 1 :], n["classes"])
    else:
        args["target"] = class_probabilities(d, shape, axis)
    if d.row.get("special") == "infinity" and n["classes"] > 1 and d.one_in(2):
        # A class that is masked out.
        x = with_one(d, x, -np.inf)
    if d.row.get("smoothed"):
        args["label_smoothing"] = d.choice([0.1, 0.1, 0.5, 1.0])
    return args | {"input": x, "reduction": d["reduction"]}


@np.errstate(all="ignore")
def describe(args: Mapping[str, Any]) -> dict[str, Any]:
    skipped = args["ignore_index"]
    call = read_classes(args["input"], args["target"], args["weight"], skipped, soft=True)
    return given(args, "reduction", "weight") | {
        "rank": call.scores.ndim,
        "ignore_index": "negative"
        if skipped < 0
        else "class"
        if skipped < call.count
        else "beyond",
        "ignored": "none" if call.kept.all() else "some" if call.kept.any() else "all",
        "ignored_after_first": not call.kept.ravel()[1:].all(),
        "nothing_counts": call.votes.sum() == 0,
        "tiny_total_weight": 0 < abs(call.votes.sum()) < 1.001e-15,
    }


@np.errstate(all="ignore")
def describe_cross_entropy(args: Mapping[str, Any]) -> dict[str, Any]:
    x, y = args["input"].astype(np.float64), args["target"]
    axis, labels = min(x.ndim - 1, 1), "indices"
    if is_floating(y):
        form = FORMATS[y.dtype.name]
        slack = 2 * form.unit * min(x.shape[axis], 8) + x.shape[axis] * (form.subnormal + 2.0**-52)
        labels = LABELS[1 if (abs(y.astype(np.float64).sum(axis) - 1) <= slack).all() else 2]
    below_top = x.max(axis, keepdims=True, initial=-np.inf) - x
    return describe(args) | {
        "labels": labels,
        "smoothed": args["label_smoothing"] > 0,
        "no_softmax": np.isnan(below_top).any(),
        "rows_of_8": x.shape[axis] >= 8 and prod(x.shape[axis + 1 :]) == 1,
        "logits_64_apart": (below_top > 64).any(),
    }


def classes(args: Args) -> int:
    return int(args["input"].shape[min(args["input"].ndim - 1, 1)])


def stray(label: Any) -> ErrorInput:
    """In place of the first ignored target, as with a wrong ignore_index, or else of the last."""

    def broken(args: Args) -> Args | None:
        value = label(args)
        if is_floating(args["target"]) or value == args["ignore_index"]:
            return None
        target = args["target"].copy()
        ignored = np.flatnonzero(target == args["ignore_index"])
        target.reshape(-1)[ignored[0] if ignored.size else -1] = value
        return {"target": target}

    return broken


ERRORS: dict[str, ErrorInput] = UNKNOWN_REDUCTION | {
    "target one past the classes": stray(classes),
    "target of -1": stray(lambda a: -1),
    "target one longer": lambda a: (
        {"target": resized(a["target"], 0, 1)} if a["input"].ndim > 1 else None
    ),
    "weight one longer": lambda a: {"weight": np.ones(classes(a) + 1, a["input"].dtype)},
}

DEFINITIONS = (
    Definition(
        "nll_loss",
        bounds,
        FLOATS,
        data=("input", "weight"),
        constant=("weight",),
        options=Options(OPTIONS, valid=fits),
        arguments=arguments,
        describe=describe,
        explainer=EXPLAINERS["nll_loss"],
        breaks=ERRORS,
        examples=12,
    ),
    Definition(
        "cross_entropy",
        bounds,
        FLOATS,
        data=("input", "target", "weight"),
        constant=("weight",),
        options=Options(OPTIONS | {"labels": LABELS, "smoothed": SWITCH}, fits),
        arguments=arguments,
        describe=describe_cross_entropy,
        explainer=EXPLAINERS["cross_entropy"],
        breaks=ERRORS | {"label_smoothing above 1": lambda a: {"label_smoothing": 1.25}},
        examples=24,
    ),
)
