"""cross_entropy and nll_loss."""

from collections.abc import Callable
from functools import partial
from math import log, prod

import numpy as np
from numpy.random import Generator

from ....engine.draw import Draw
from ....engine.options import SWITCH, Options, Row
from ....engine.params import Data, Index
from ....engine.spec import Args, ErrorInput
from ....engine.values import rounded
from ....reference import class_loss as reference
from ....reference.arguments import Array, Call, is_floating
from ....reference.bounds import class_loss as bounds
from ....reference.bounds.precision import FORMATS
from ....reference.class_loss import class_axis
from ...common.elementwise import known
from ...common.invalid import resized
from ...common.literals import floats
from .shared import COST, ELEMENTWISE, logits, loss_spec, uniform, unreduced, weights, with_one

OPTIONS = ELEMENTWISE | {
    "rank": (2, 1, 3, 4, 5),
    "weight": SWITCH,
    "ignore_index": ("negative", "class", "beyond"),
    "ignored": ("none", "some", "all"),
}
LABELS = ("indices", "probabilities", "unnormalised")


def valid(row: Row) -> bool:
    if row.get("labels", "indices") != "indices":
        return bool(row["ignore_index"] == "negative" and row["ignored"] == "none")
    return bool(row["rank"] > 1 or row["ignored"] != "some")


def class_indices(d: Draw, shape: tuple[int, ...], classes: int) -> Args:
    skipped = {
        "negative": d.choice([-100, -100, -1]),
        "class": d.integer(0, classes - 1),
        "beyond": d.choice([classes, max(classes, 255)]),
    }[d["ignore_index"]]
    labels = np.asarray(d.rng.choice(np.flatnonzero(np.arange(classes) != skipped), shape))
    if d["ignored"] == "all":
        labels = np.full(shape, skipped)
    elif d["ignored"] == "some" and labels.size:
        flat = labels.reshape(-1)
        flat[d.rng.permutation(flat.size)[: d.integer(1, flat.size - 1)]] = skipped
    return {"target": labels, "ignore_index": skipped}


def class_probabilities(d: Draw, shape: tuple[int, ...], axis: int) -> Array:
    if d["labels"] == "unnormalised":
        probabilities = uniform(d, shape, 0, 1)
        return np.where(np.indices(shape)[axis] < 2, uniform(d, shape, 0.6, 0.9), probabilities)
    # The sharpest are one-hot rows.
    scores = d.rng.standard_normal(shape) * d.choice([1, 4, 1e6])
    return rounded(np.exp(reference.log_probabilities(scores, axis)), d.dtype)


def sample_inputs(d: Draw) -> Args:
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
        # Mask out one class.
        x = with_one(d, x, -np.inf)
    if d.row.get("smoothed"):
        args["label_smoothing"] = d.choice([0.1, 0.1, 0.5, 1.0])
    return args | {"input": x}


def features(args: Call) -> Args:
    skipped = args["ignore_index"]
    call = reference.read_classes(args["input"], args["target"], args["weight"], skipped, soft=True)
    where = "negative" if skipped < 0 else "class" if skipped < call.count else "beyond"
    return {
        "weight": args["weight"] is not None,
        "rank": call.scores.ndim,
        "ignore_index": where,
        "ignored": "none" if call.kept.all() else "some" if call.kept.any() else "all",
        "ignored_after_first": not call.kept.ravel()[1:].all(),
        "nothing_counts": call.sample_weights.sum() == 0,
        "tiny_total_weight": 0 < abs(call.sample_weights.sum()) < 1.001e-15,
    }


def cross_entropy_features(args: Call) -> Args:
    x, y = args["input"].astype(np.float64), args["target"]
    axis, labels = class_axis(x.ndim), "indices"
    if is_floating(y):
        form = FORMATS[y.dtype.name]
        slack = 2 * form.unit * min(x.shape[axis], 8) + x.shape[axis] * (form.subnormal + 2.0**-52)
        labels = LABELS[1 if (abs(y.astype(np.float64).sum(axis) - 1) <= slack).all() else 2]
    below_top = x.max(axis, keepdims=True, initial=-np.inf) - x
    return features(args) | {
        "labels": labels,
        "smoothed": args["label_smoothing"] > 0,
        "no_softmax": np.isnan(below_top).any(),
        "rows_of_8": x.shape[axis] >= 8 and prod(x.shape[axis + 1 :]) == 1,
        "logits_64_apart": (below_top > 64).any(),
    }


def classes(args: Args) -> int:
    return int(args["input"].shape[class_axis(args["input"].ndim)])


def invalid_label(label: Callable[[Args], int]) -> ErrorInput:
    """Put `label` in the first ignored target, as a wrong ignore_index does, or in the last."""

    def changes(args: Args) -> Args | None:
        value = label(args)
        if is_floating(args["target"]) or value == args["ignore_index"]:
            return None
        target = args["target"].copy()
        ignored = np.flatnonzero(target == args["ignore_index"])
        target.reshape(-1)[ignored[0] if ignored.size else -1] = value
        return {"target": target}

    return changes


ERRORS: dict[str, ErrorInput] = {
    "target one past the classes": invalid_label(classes),
    "target of -1": invalid_label(lambda a: -1),
    "target one longer": lambda a: (
        {"target": resized(a["target"], 0, 1)} if a["input"].ndim > 1 else None
    ),
    "weight one longer": lambda a: {"weight": np.ones(classes(a) + 1, a["input"].dtype)},
}


def fill_target(args: Call, shape: tuple[int, ...], rng: Generator, number: int) -> Array:
    """Draw class indices, or for a floating target their probabilities."""
    sides = args["input"].shape or (1,)
    axis = class_axis(len(sides))
    if "float" not in args["target"].dtype:
        return np.asarray(rng.integers(0, max(sides[axis], 1), shape))
    x = rng.uniform(0.1, 1, shape)
    return np.asarray(x / x.sum(axis, keepdims=True) if len(shape) > axis else x)


def classes_last(args: Call) -> Args:
    x, y, w = args["input"], args["target"], args["weight"]
    x, y = (np.moveaxis(t, class_axis(x.ndim), -1) if t.ndim == x.ndim else t for t in (x, y))
    return {"input": x, "target": y, "weight": w if w is None else np.broadcast_to(w, x.shape)}


def divisor(args: Call, count: int) -> str:
    of_indices = "the total weight of the targets that are not ignored"
    return of_indices if args["target"].dtype.kind in "iu" else str(count)


PHRASES = {
    "labels": "{} as labels",
    "labels=unnormalised": "class probabilities that do not add up to 1",
    "ignored": "{} of the targets ignored",
    "ignored_after_first": "an ignored target past the first",
    "ignore_index=negative": "a negative ignore_index",
    "ignore_index=class": "a class as ignore_index",
    "ignore_index=beyond": "an ignore_index past the classes",
    "nothing_counts": "targets whose total weight is 0",
    "tiny_total_weight": "targets whose total weight is below 1e-15",
    "smoothed": "label smoothing",
    "no_softmax": "logits that have no softmax",
    "rows_of_8": "8 or more classes that lie next to each other",
    "logits_64_apart": "a logit more than 64 below the largest",
}
ODDS = np.log(floats([[1, 3], [4, 1], [1, 1]]))
"""The logits of the probabilities 1/4 and 3/4, 4/5 and 1/5, 1/2 and 1/2."""
WEIGHTED = {"input": floats([[-1, -2], [-3, -4], [-5, -6]]), "weight": floats([1, 3])}
spec = partial(
    loss_spec, sample_inputs=sample_inputs, phrases=PHRASES, shown=classes_last, divisor=divisor
)

SPECS = [
    spec(
        reference.cross_entropy,
        bounds.cross_entropy,
        bounds.cross_entropy_gradient,
        "−Σ share·log_softmax(input) over the classes",
        unreduced("indices", [log(4), log(5 / 4), log(2)], input=ODDS, target=np.array([0, 0, 1])),
        known(
            "smoothed",
            [log(4) / 4 + 3 * log(4 / 3) / 4],
            input=ODDS[:1],
            target=np.array([1]),
            label_smoothing=0.5,
        ),
        params={"input": Data(), "target": Data(fill_target), "weight": Data(gradient=False)},
        options=Options(OPTIONS | {"labels": LABELS, "smoothed": SWITCH}, valid),
        features=cross_entropy_features,
        error_inputs=ERRORS | {"label_smoothing above 1": lambda a: {"label_smoothing": 1.25}},
        examples=24,
    ),
    spec(
        reference.nll_loss,
        bounds.nll_loss,
        bounds.nll_loss_gradient,
        "−input[target]",
        known(
            "mean_divides_by_the_weights",
            [(1 + 3 * 6) / 4],
            **WEIGHTED,
            target=np.array([0, -100, 1]),
        ),
        params={"input": Data(), "weight": Data(gradient=False), "target": Index(fill_target)},
        options=Options(OPTIONS, valid),
        features=features,
        error_inputs=ERRORS,
        examples=12,
    ),
]
