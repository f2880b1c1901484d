"""Models of the defects in the margin losses over several classes, and in poisson_nll_loss."""

from typing import Any

import numpy as np

from ...engine.models import Outputs, Pass
from ...reference.arguments import Array
from ...reference.bounds.precision import FLOAT32
from ...reference.loss import reduced
from ...reference.margin_loss import one_label
from .modelling import ROUNDOFFS, anything_in, map_outputs, model, with_extra_error, with_value
from .ranges import float16_sum_overflows
from .reduction import exponential_near_underflow

model("multilabel_soft_margin_loss")(float16_sum_overflows)
model("poisson_nll_loss")(exponential_near_underflow)


def shares(call: Pass) -> Array:
    """Return weight[target]/C for each sample."""
    x, target = call["input"], call["target"]
    weight = np.ones(target.shape) if call["weight"] is None else call["weight"][target]
    return np.asarray(weight / x.shape[-1])


def per_sample(call: Pass, samples: int) -> Any:
    """Return the size of each sample's upstream gradient, with an axis for the classes."""
    return abs(call.upstream)[..., None] / (max(samples, 1) if call["reduction"] == "mean" else 1)


@model("multi_margin_loss")
def hinge_out_of_range(call: Pass) -> Outputs:
    """Only a sample with a hinge at the end of the type's range is wrong."""
    contests = one_label(call["input"], call["target"])
    gaps = contests.scores - contests.own_scores[:, 0]
    clipped = np.asarray((gaps >= call.p.output.largest / 2).any(1))
    if call.backward:
        return {"input": anything_in(call.expect()["input"], clipped[:, None])}
    return {"out": anything_in(call.expect()["out"], reduced(clipped, call["reduction"]) > 0)}


@model("multi_margin_loss")
def own_share_in_float32(call: Pass) -> Outputs:
    error = 4 * FLOAT32.unit * abs(shares(call) * call["margin"] ** call["p"])
    extra = 0 if call.backward else reduced(error, call["reduction"])
    return map_outputs(call.expect(), lambda right: with_extra_error(right, extra))


@model("multi_margin_loss")
def own_hinge_cancels(call: Pass) -> Outputs:
    """The target's hinge is off by a roundoff of its score, and is rounded with the other terms."""
    x, right, margin, p = call["input"], call.expect(), abs(call["margin"]), call["p"]
    own = abs(one_label(x, call["target"]).own_scores[:, 0, 0])
    most, unit = margin + 2 * call.p.unit * (own + margin), (x.shape[1] + ROUNDOFFS) * call.p.unit
    if call.backward:
        error = unit * per_sample(call, len(x)) * abs(shares(call) * p * most ** (p - 1))[:, None]
        return {"input": with_extra_error(right["input"], error + ROUNDOFFS * call.p.floor)}
    error = abs(shares(call)) * (most**p - margin**p + unit * most**p) + ROUNDOFFS * call.p.floor
    return {"out": with_extra_error(right["out"], reduced(error, call["reduction"]))}


@model("multi_margin_loss")
def own_hinge_subtracted(call: Pass) -> Outputs:
    if call.backward:
        return call.expect()
    right, extra = call.expect()["out"], shares(call) * call["margin"] ** call["p"]
    size = len(extra) * reduced(abs(extra), call["reduction"]) / ROUNDOFFS
    return {"out": with_value(call, right, right.value - reduced(extra, call["reduction"]), size)}


@model("multilabel_soft_margin_loss")
def class_tail_rounded_away(call: Pass) -> Outputs:
    """Each logarithm is off by a roundoff of 1, and each slope by the smallest normal number."""
    x, right = call["input"], call.expect()
    weight = 1 if call["weight"] is None else abs(call["weight"])
    size = weight * (1 + 2 * abs(call["target"])) / x.shape[-1]
    if not call.backward:
        error = reduced(2 * call.p.unit * size.sum(-1), call["reduction"])
        return {"out": with_extra_error(right["out"], error)}
    error = size * per_sample(call, x.size // x.shape[-1]) * call.p.output.normal
    return right | {"input": with_extra_error(right["input"], error)}
