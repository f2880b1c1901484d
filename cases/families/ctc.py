"""Cases for ctc_loss."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ...adapters.native import WIDE_FLOATS
from ...engine.draw import Draw
from ...engine.options import Options
from ...engine.values import rounded
from ...reference.arguments import Array
from ...reference.bounds import ctc as bounds
from ...reference.bounds.precision import FORMATS
from ...reference.ctc import ctc_loss, read_lattice
from ...reference.loss import REDUCTIONS
from ..define import Args, Definition, ErrorInput
from ..explainers.loss import EXPLAINERS
from .loss_draws import COST, SWITCH, UNKNOWN_REDUCTION, given, log_normalised, logits, with_last

OPTIONS = {
    "form": ("padded", "concatenated", "unbatched"),
    "blank": ("first", "last", "middle"),
    "reduction": REDUCTIONS,
    "zero_infinity": SWITCH,
    "too_few_frames": SWITCH,
    "normalised": (True, False),
}


def needed(labels: Array) -> int:
    """Frames: one for each label, and a blank between two that are equal."""
    return len(labels) + int((labels[1:] == labels[:-1]).sum())


def transcript(d: Draw, alphabet: Array, most: int, frames: int) -> Array:
    """As many labels as fit the frames, up to a drawn number."""
    labels = d.rng.choice(alphabet[: d.choice([len(alphabet), 2])], most)
    labels = labels[: d.choice([most, most, d.integer(0, most)])]
    costs = np.cumsum(1 + (np.diff(labels, prepend=-1) == 0))
    return np.asarray(labels[costs <= frames])


def arguments(d: Draw) -> Args:
    batched = d["form"] != "unbatched"
    n = d.sizes(
        {"frames": 9, "batch": 3 if batched else 1, "classes": 4, "labels": 4},
        lambda n: 2 * COST * n["frames"] * n["batch"] * (n["classes"] + 2 * n["labels"]),
        limits={"frames": 300, "batch": 70 if batched else 1, "labels": 140},
        emptiable=[] if d["too_few_frames"] else ["labels"],
    )
    classes = n["classes"] + 1 + (d["blank"] == "middle")
    blank = {"first": 0, "last": classes - 1, "middle": d.integer(1, classes - 2)}[d["blank"]]
    alphabet = d.rng.permutation(np.setdiff1d(np.arange(classes), [blank]))
    frames = np.full(n["batch"], n["frames"])
    if d.one_in(2):
        frames = d.rng.integers(1 - d.one_in(3), n["frames"] + 1, n["batch"])
    spelt = [transcript(d, alphabet, n["labels"], count) for count in frames]
    at = d.integer(0, n["batch"] - 1)
    if d["too_few_frames"]:
        spelt[at] = d.rng.choice(alphabet[:2], n["labels"] + 1)
        frames[at] = min(needed(spelt[at]) - 1, n["frames"])
    elif d.one_in(4):
        frames[at] = needed(spelt[at])
    frames[at] = max(frames[at], 1)

    lengths = np.array([len(labels) for labels in spelt])
    targets = np.concatenate(spelt)
    if d["form"] == "padded":
        width = max(n["labels"], lengths.max())
        padded = np.full((n["batch"], width), d.choice([blank, alphabet[0], -1]))
        padded[np.arange(width) < lengths[:, None]] = targets
        targets = padded
    x = log_normalised(logits(d, (n["frames"], n["batch"], classes)), -1)
    if not d["normalised"]:
        x = x + d.choice([-1, 0.5])

    # Every framework takes padded int32 targets with lengths as tensors, so those come most often.
    other = d["form"] != "padded" or d.one_in(5)
    tuples, wide = (other and d.one_in(2) for _ in range(2))

    def spelling(values: Array) -> Any:
        if tuples:
            return tuple(values.tolist())
        return values if batched else values.reshape(())

    return {
        "log_probs": rounded(x if batched else x[:, 0], d.dtype),
        "targets": targets.astype(np.int64 if wide else np.int32),
        "input_lengths": spelling(frames),
        "target_lengths": spelling(lengths),
        "blank": blank,
        "reduction": d["reduction"],
        "zero_infinity": d["zero_infinity"],
    }


@np.errstate(all="ignore")
def describe(args: Mapping[str, Any]) -> dict[str, Any]:
    x, targets, blank = args["log_probs"], args["targets"], args["blank"]
    lattice = read_lattice(x, targets, args["input_lengths"], args["target_lengths"], blank)
    spelt = zip(lattice.states[:, 1::2], lattice.lengths, strict=True)
    fewest = np.array([needed(labels[:length]) for labels, length in spelt])
    form, heard = FORMATS[x.dtype.name], np.where(lattice.heard, lattice.log_probs, 0)
    losses = ctc_loss(**{**args, "reduction": "none", "zero_infinity": False})
    return given(args, "reduction", "zero_infinity") | {
        "form": "unbatched" if x.ndim == 2 else "padded" if targets.ndim == 2 else "concatenated",
        "lengths": "tensors" if isinstance(args["input_lengths"], np.ndarray) else "tuples",
        "index_dtype": targets.dtype.name,
        "blank": "first" if blank == 0 else "last" if blank == x.shape[-1] - 1 else "middle",
        "too_few_frames": (fewest > lattice.frames).any(),
        "normalised": bounds.is_normalised(lattice, form.unit),
        "empty_target": (lattice.lengths == 0).any(),
        "only_empty_targets": not lattice.lengths.any(),
        "no_frames": (lattice.frames == 0).any(),
        "certain_target": (abs(losses) <= 4 * form.unit * lattice.frames).any(),
        "zero_probability": (heard == -np.inf).any(),
        "exp_underflows": (heard < np.log(form.normal)).any(),
    }


def first_label(value: Any) -> ErrorInput:
    def broken(args: Args) -> Args | None:
        if not np.ravel(args["target_lengths"])[0]:
            return None
        targets = args["targets"].copy()
        targets.reshape(-1)[0] = value(args)
        return {"targets": targets}

    return broken


DEFINITION = Definition(
    "ctc_loss",
    bounds,
    WIDE_FLOATS,
    data=("log_probs",),
    options=Options(OPTIONS),
    arguments=arguments,
    describe=describe,
    explainer=EXPLAINERS["ctc_loss"],
    breaks=UNKNOWN_REDUCTION
    | {
        "blank one past the classes": lambda a: {"blank": a["log_probs"].shape[-1]},
        "label one past the classes": first_label(lambda a: a["log_probs"].shape[-1]),
        "blank as a label": first_label(lambda a: a["blank"]),
        "input length one too long": with_last("input_lengths", lambda a: len(a["log_probs"]) + 1),
        "target length one too long": with_last(
            "target_lengths", lambda a: a["targets"].shape[-1] + 1
        ),
    },
    examples=24,
)
