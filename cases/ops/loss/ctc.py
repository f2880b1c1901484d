"""ctc_loss."""

from collections.abc import Callable
from math import log, prod
from typing import Any

import numpy as np
from numpy.random import Generator

from ....adapters.native import WIDE_FLOATS
from ....engine.draw import Draw
from ....engine.memory_estimates import elements
from ....engine.options import SWITCH, Options
from ....engine.params import Data, Index
from ....engine.spec import Args, ErrorInput
from ....engine.values import rounded
from ....reference import ctc as reference
from ....reference.arguments import Array, Call
from ....reference.bounds import ctc as bounds
from ....reference.bounds.precision import FORMATS
from ....reference.class_loss import log_probabilities
from ....reference.loss import REDUCTIONS
from ....reference.normalization import log_softmax
from ...common.axes import Shape
from ...common.elementwise import known
from ...common.literals import ones
from .shared import COST, logits, loss_spec, set_last

OPTIONS = {
    "form": ("padded", "concatenated", "unbatched"),
    "blank": ("first", "last", "middle"),
    "reduction": REDUCTIONS,
    "zero_infinity": SWITCH,
    "too_few_frames": SWITCH,
    "normalised": (True, False),
}


def frames_needed(labels: Array) -> int:
    """Count one frame for each label, and one for a blank between two equal labels."""
    return len(labels) + int((labels[1:] == labels[:-1]).sum())


def transcript(d: Draw, alphabet: Array, most: int, frames: int) -> Array:
    """Draw at most `most` labels, and keep as many as fit into the frames."""
    labels = d.rng.choice(alphabet[: d.choice([len(alphabet), 2])], most)
    labels = labels[: d.choice([most, most, d.integer(0, most)])]
    costs = np.cumsum(1 + (np.diff(labels, prepend=-1) == 0))
    return np.asarray(labels[costs <= frames])


def sample_inputs(d: Draw) -> Args:
    batched = d["form"] != "unbatched"
    n = d.sizes(
        {"frames": 9, "batch": 3 if batched else 1, "classes": 4, "labels": 4},
        lambda n: 2 * COST * n["frames"] * n["batch"] * (n["classes"] + 2 * n["labels"]),
        limits={"frames": 300, "batch": 70 if batched else 1, "labels": 140},
        emptiable=[] if d["too_few_frames"] else ["labels"],
    )
    classes = n["classes"] + 1 + (d["blank"] == "middle")
    blank = {"first": 0, "last": classes - 1, "middle": d.integer(1, classes - 2)}[d["blank"]]
    alphabet = d.rng.permutation(np.flatnonzero(np.arange(classes) != blank))
    frames = np.full(n["batch"], n["frames"])
    if d.one_in(2):
        frames = d.rng.integers(1 - d.one_in(3), n["frames"] + 1, n["batch"])
    transcripts = [transcript(d, alphabet, n["labels"], count) for count in frames]
    at = d.integer(0, n["batch"] - 1)
    if d["too_few_frames"]:
        transcripts[at] = d.rng.choice(alphabet[:2], n["labels"] + 1)
        frames[at] = min(frames_needed(transcripts[at]) - 1, n["frames"])
    elif d.one_in(4):
        frames[at] = frames_needed(transcripts[at])
    frames[at] = max(frames[at], 1)

    lengths = np.array([len(labels) for labels in transcripts])
    targets = np.concatenate(transcripts)
    if d["form"] == "padded":
        width = max(n["labels"], lengths.max())
        padded = np.full((n["batch"], width), d.choice([blank, alphabet[0], -1]))
        padded[np.arange(width) < lengths[:, None]] = targets
        targets = padded
    x = log_probabilities(logits(d, (n["frames"], n["batch"], classes)).astype(np.float64), -1)
    if not d["normalised"]:
        x = x + d.choice([-1, 0.5])

    # Every framework takes padded int32 targets with lengths as tensors, so those come most often.
    other = d["form"] != "padded" or d.one_in(5)
    tuples, wide = (other and d.one_in(2) for _ in range(2))

    def as_lengths(values: Array) -> Any:
        if tuples:
            return tuple(values.tolist())
        return values if batched else values.reshape(())

    return {
        "log_probs": rounded(x if batched else x[:, 0], d.dtype),
        "targets": targets.astype(np.int64 if wide else np.int32),
        "input_lengths": as_lengths(frames),
        "target_lengths": as_lengths(lengths),
        "blank": blank,
    }


def features(args: Call) -> Args:
    x, targets, blank = args["log_probs"], args["targets"], args["blank"]
    lengths = args["input_lengths"], args["target_lengths"]
    lattice = reference.read_lattice(x, targets, *lengths, blank)
    transcripts = zip(lattice.states[:, 1::2], lattice.lengths, strict=True)
    fewest = np.array([frames_needed(labels[:length]) for labels, length in transcripts])
    form, used = FORMATS[x.dtype.name], np.where(lattice.in_input, lattice.log_probs, 0)
    plain = {"log_probs": log_softmax(x, -1), "reduction": "none", "zero_infinity": False}
    losses = reference.ctc_loss(**{**args, **plain})
    return {
        "form": "unbatched" if x.ndim == 2 else "padded" if targets.ndim == 2 else "concatenated",
        "lengths": "tensors" if isinstance(lengths[0], np.ndarray) else "tuples",
        "index_dtype": targets.dtype.name,
        "blank": "first" if blank == 0 else "last" if blank == x.shape[-1] - 1 else "middle",
        "too_few_frames": (fewest > lattice.frames).any(),
        "normalised": bounds.is_normalised(lattice, form.unit),
        "empty_target": (lattice.lengths == 0).any(),
        "only_empty_targets": not lattice.lengths.any(),
        "no_frames": (lattice.frames == 0).any(),
        "certain_target": (abs(losses) <= 4 * form.unit * lattice.frames).any(),
        "zero_probability": (used == -np.inf).any(),
        "exp_underflows": (used < np.log(form.normal)).any(),
    }


def set_first_label(value: Callable[[Args], int]) -> ErrorInput:
    def changes(args: Args) -> Args | None:
        if not np.ravel(args["target_lengths"])[0]:
            return None
        targets = args["targets"].copy()
        targets.reshape(-1)[0] = value(args)
        return {"targets": targets}

    return changes


def fill_log_probs(args: Call, shape: Shape, rng: Generator, number: int) -> Array:
    x = rng.uniform(0.1, 1, shape or 1)
    return np.asarray(np.log(x / x.sum(-1, keepdims=True))).reshape(shape)


def fill_targets(args: Call, shape: Shape, rng: Generator, number: int) -> Array:
    """Draw any class but the blank."""
    count = max(prod(args["log_probs"].shape[-1:]), 2)
    return np.asarray((args["blank"] + rng.integers(1, count, shape)) % count)


def fill_input_lengths(args: Call, shape: Shape, rng: Generator, number: int) -> Array:
    return np.full(shape, prod(args["log_probs"].shape[:1]))


def fill_target_lengths(args: Call, shape: Shape, rng: Generator, number: int) -> Array:
    """Use the whole width of padded targets, and split concatenated ones evenly."""
    given, samples = args["targets"].shape, prod(shape)
    if len(given) > 1:
        return np.full(shape, given[1])
    return ((prod(given) + np.arange(samples)) // max(samples, 1)).reshape(shape)


PHRASES = {
    "form": "{} targets",
    "lengths": "lengths as {}",
    "index_dtype": "{} targets",
    "blank": "the {} class as blank",
    "too_few_frames": "too few frames for a target",
    "normalised": "frames whose probabilities add up to 1",
    "empty_target": "an empty target",
    "only_empty_targets": "targets that are all empty",
    "no_frames": "an input length of 0",
    "certain_target": "a sample whose loss, after a softmax, is within rounding of 0",
    "zero_probability": "a log-probability of −inf",
    "exp_underflows": "an exponential that underflows",
}
# Of the four alignments of two frames, all but (blank, blank) spell the one label.
TWO_FRAMES = {
    "log_probs": np.log(ones(2, 1, 2) / 2),
    "targets": np.array([[1]], np.int32),
    "input_lengths": np.array([2]),
    "target_lengths": np.array([1]),
}

SPECS = [
    loss_spec(
        reference.ctc_loss,
        bounds.ctc_loss,
        bounds.ctc_loss_gradient,
        "−log of the total probability of the alignments that spell the target",
        known("three_alignments", [log(4 / 3)], **TWO_FRAMES),
        dtypes=WIDE_FLOATS,
        params={
            "log_probs": Data(fill_log_probs),
            "targets": Index(fill_targets),
            "input_lengths": Index(fill_input_lengths, or_number=True),
            "target_lengths": Index(fill_target_lengths, or_number=True),
        },
        options=Options(OPTIONS),
        sample_inputs=sample_inputs,
        features=features,
        error_inputs={
            "blank one past the classes": lambda a: {"blank": a["log_probs"].shape[-1]},
            "label one past the classes": set_first_label(lambda a: a["log_probs"].shape[-1]),
            "blank as a label": set_first_label(lambda a: a["blank"]),
            "input length one too long": set_last(
                "input_lengths", lambda a: len(a["log_probs"]) + 1
            ),
            "target length one too long": set_last(
                "target_lengths", lambda a: a["targets"].shape[-1] + 1
            ),
        },
        phrases=PHRASES,
        shown=lambda args: {name: args[name] for name in ("input_lengths", "target_lengths")},
        divisor=lambda args, count: f"{count}, each by the length of its target first",
        examples=24,
        memory=elements(
            lambda a: prod(a["log_probs"].shape[:-1]) * (2 * a["targets"].shape[-1] + 1)
        ),
    )
]
