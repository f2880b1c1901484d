"""Explaining the losses: each is a formula for one element or sample, and then a reduction."""

from collections.abc import Iterator
from functools import partial
from inspect import signature

import numpy as np

from ... import reference
from ...engine.explainer import (
    Args,
    Explainer,
    Index,
    Mistake,
    number,
    numbers,
    other_values,
    place,
    table,
)
from ...engine.results import Trace
from ...reference.loss import REDUCTIONS
from ..common import axes

FORMULAS = {
    "mse_loss": "(input − target)²",
    "l1_loss": "|input − target|",
    "smooth_l1_loss": "d²/(2·beta) for d = |input − target| below beta, and else d − beta/2",
    "cross_entropy": "−Σ share·log_softmax(input) over the classes",
    "nll_loss": "−input[target]",
    "binary_cross_entropy": "−target·log(input) − (1 − target)·log(1 − input), logarithms ≥ −100",
    "binary_cross_entropy_with_logits": "target·softplus(−input) + (1 − target)·softplus(input)",
    "kl_div": "q·(log q − input), where q is the target as a probability",
    "margin_ranking_loss": "max(0, margin − target·(input1 − input2))",
    "soft_margin_loss": "log(1 + exp(−target·input))",
    "cosine_embedding_loss": "1 − cos for a target of 1, and max(0, cos − margin) for −1",
    "triplet_margin_loss": "max(0, ‖anchor − positive‖ − ‖anchor − negative‖ + margin)",
    "ctc_loss": "−log of the total probability of the alignments that spell the target",
}
OVER_CLASSES = ("cross_entropy", "nll_loss")
OVER_VECTORS = ("cosine_embedding_loss", "triplet_margin_loss")


def operands(name: str, args: Args, shape: Index, index: Index) -> Iterator[str]:
    """What one loss is made of."""
    for argument, x in args.items():
        if not isinstance(x, np.ndarray) or argument in ("log_probs", "targets"):
            continue
        if name in OVER_CLASSES and argument == "weight":
            yield f"weight = {numbers(x)}"
        elif name in OVER_CLASSES and x.ndim > len(shape):
            yield f"{argument} = {numbers(np.moveaxis(x, min(x.ndim - 1, 1), -1)[index])}"
        elif name in OVER_VECTORS and x.ndim > len(shape):
            yield f"{argument} = {numbers(np.broadcast_to(x, (*shape, x.shape[-1]))[index])}"
        else:
            yield f"{argument} = {number(np.broadcast_to(x, shape)[index])}"


def divisor(name: str, args: Args, count: int) -> str:
    if args["reduction"] == "batchmean":
        return "the length of the first axis"
    if name in OVER_CLASSES and args["target"].dtype.kind in "iu":
        return "the total weight of the targets that are not ignored"
    if name in ("mse_loss", "l1_loss") and args["weight"] is not None:
        return "the sum of weight"
    return f"{count}{', each by the length of its target first' * (name == 'ctc_loss')}"


def trace(name: str, args: Args, index: Index) -> Trace:
    losses = getattr(reference, name)(**{**args, "reduction": "none"})
    weighted = ", with its weight" * (args.get("weight") is not None)
    steps = [f"each loss is {FORMULAS[name]}{weighted}"]
    if args["reduction"] == "none":
        made_of = ", ".join(operands(name, args, losses.shape, index))
        result = f"{place('out', index)} = {number(losses[index])}"
        return Trace((*steps, f"{made_of}, so {result}" if made_of else result))
    steps.append(f"the losses add up to {number(losses.sum())}")
    if args["reduction"] != "sum":
        steps.append(f"they are divided by {divisor(name, args, losses.size)}")
    rows = ((place("loss", at), losses[at]) for at in np.ndindex(losses.shape))
    return Trace(tuple(steps), table(("term", "value"), rows))


def mistakes(name: str, args: Args) -> Iterator[Mistake]:
    if args["reduction"] != "none":
        kinds = [kind for kind in REDUCTIONS if kind != "none"] + ["batchmean"] * (name == "kl_div")
        yield from other_values(args, "reduction", kinds)
    for key, parameter in signature(getattr(reference, name)).parameters.items():
        value, default = args[key], parameter.default
        optional = default is not parameter.empty and key != "reduction"
        if optional and (value is not None if default is None else value != default):
            yield Mistake(f"{key} is left at {default!r}", {key: default})
    if name == "margin_ranking_loss":
        yield Mistake("the sign of target is read the other way", {"target": -args["target"]})


PHRASES = axes.PHRASES | {
    "labels": "{} as labels",
    "labels=hard": "labels of 0 and 1",
    "labels=soft": "labels between 0 and 1",
    "labels=unnormalised": "class probabilities that do not add up to 1",
    "saturated": "a probability within 1e-12 of 0 or 1",
    "zero_logit": "a logit of exactly 0",
    "zero_distance": "a distance of 0",
    "infinite_loss": "a distance to the positive that overflows",
    "far_wrong": "a prediction that is wrong by more than 40",
    "ignored_after_first": "an ignored target past the first",
    "only_empty_targets": "targets that are all empty",
    "impossible": "a target probability of 0",
    "negative_target": "a negative target",
    "nan_difference": "a difference that is NaN",
    "exp_overflows": "an exponential that overflows",
    "certain_target": "a sample whose loss is within rounding of 0",
    "exp_underflows": "an exponential that underflows",
    "ignored": "{} of the targets ignored",
    "ignore_index=negative": "a negative ignore_index",
    "ignore_index=class": "a class as ignore_index",
    "ignore_index=beyond": "an ignore_index past the classes",
    "nothing_counts": "targets whose total weight is 0",
    "tiny_total_weight": "targets whose total weight is below 1e-15",
    "smoothed": "label smoothing",
    "no_softmax": "logits that have no softmax",
    "rows_of_8": "8 or more classes that lie next to each other",
    "logits_64_apart": "a logit more than 64 below the largest",
    "integer_labels": "integer labels",
    "short_vector": "a vector shorter than 0.01",
    "squares_overflow": "squared lengths whose product overflows",
    "squares_underflow": "squared lengths whose product underflows",
    "form": "{} targets",
    "lengths": "lengths as {}",
    "index_dtype": "{} targets",
    "blank": "the {} class as blank",
    "too_few_frames": "too few frames for a target",
    "normalised": "frames whose probabilities add up to 1",
    "empty_target": "an empty target",
    "no_frames": "an input length of 0",
    "zero_probability": "a log-probability of −inf",
}
EXPLAINERS = {
    name: Explainer(partial(trace, name), partial(mistakes, name), phrases=PHRASES)
    for name in FORMULAS
}
