"""Models of the defects in the losses."""

from typing import Any

import numpy as np
from scipy.special import log_softmax, logit

from ...engine.models import Outputs, Pass
from ...reference.arguments import Array, is_floating
from ...reference.bounds.expected import Expected
from ...reference.bounds.precision import FLOAT32
from ...reference.bounds.rules import summed_to
from ...reference.class_loss import class_axis
from .modelling import (
    ROUNDOFFS,
    anything_in,
    map_outputs,
    model,
    upstream_size,
    with_extra_error,
    with_value,
)
from .normalization import LOWEST_LOGIT

NEAR_ZERO = 1e-15
"""Paddle's == takes a smaller number for 0."""


def term_upstream(call: Pass, shape: tuple[int, ...]) -> Array:
    """Return the upstream gradient of each term of an elementwise loss."""
    up = np.broadcast_to(np.asarray(call.upstream), shape)
    weight = 1 if call.args.get("weight") is None else call["weight"]
    return np.asarray(up * weight / (up.size if call["reduction"] == "mean" else 1))


@model("binary_cross_entropy")
def gradient_with_a_guard(call: Pass) -> Outputs:
    x, y, right = call["input"], call["target"], call.expect()
    up, guard = term_upstream(call, x.shape), np.float32(1e-12).astype(call.args["input"].dtype)
    product = np.maximum(x * (1 - x), guard.astype(np.float64))
    by_input = with_value(call, right["input"], up * (x - y) / product)
    # The product may be subnormal, and it magnifies what the dividend has lost to underflow.
    by_input = with_extra_error(
        by_input, (abs(by_input.value) + 2) * call.p.output.subnormal / product
    )
    # Paddle's guard has the data's type, and torch's is a float32.
    by_input = with_extra_error(by_input, abs(by_input.value) * FLOAT32.unit * (product < 2e-12))
    return {"input": by_input, "target": with_value(call, right["target"], -up * logit(x))}


@model("binary_cross_entropy_with_logits")
def sigmoid_of_zero(call: Pass) -> Outputs:
    x, right = call["input"], call.expect()
    extra = 0 if call["pos_weight"] is None else (call["pos_weight"] - 1) * call["target"]
    lost = term_upstream(call, x.shape) * (x == 0) * (1 + extra)
    value = right["input"].value - lost
    return right | {"input": with_value(call, right["input"], value, abs(lost))}


@model("binary_cross_entropy binary_cross_entropy_with_logits soft_margin_loss")
def small_loss_rounded_away(call: Pass) -> Outputs:
    """However small a loss or its slope is, it is off by some roundoffs of 1, or of 1 + |x|."""
    right, x, unit = call.expect(), call["input"], ROUNDOFFS * call.p.unit
    if call.backward:
        error = unit * abs(term_upstream(call, x.shape))
        return right | {"input": with_extra_error(right["input"], error)}
    size = 1 + abs(x) if call.op.name.endswith("logits") else np.ones(x.shape)
    error = unit * size * (1 if call.args.get("weight") is None else abs(call["weight"]))
    if call["reduction"] != "none":
        error = error.sum() / (max(x.size, 1) if call["reduction"] == "mean" else 1)
    return {"out": with_extra_error(right["out"], error)}


@model("triplet_margin_loss")
def distance_without_gradient(call: Pass) -> Outputs:
    """A distance whose power p − 1 overflows has no gradient, which spoils those of its triplet."""
    a, near, far = (call[name] for name in ("anchor", "positive", "negative"))
    gaps, p = [a - near, a - far, near - far][: 2 + bool(call["swap"])], call["p"]
    powers = [(abs(x + call["eps"]) ** p).sum(-1, keepdims=True) ** (1 - 1 / p) for x in gaps]
    lost = sum(x * (1 + ROUNDOFFS * call.p.unit) > call.p.output.largest for x in powers)
    return {
        name: anything_in(
            right, summed_to(lost + np.zeros(right.value.shape), right.value.shape) > 0
        )
        for name, right in call.expect().items()
    }


@model("kl_div")
def negative_target_is_zero(call: Pass) -> Outputs:
    return call.expect(target=np.maximum(call["target"], 0))


@model("soft_margin_loss")
def quotient_underflows(call: Pass) -> Outputs:
    """What upstream / (1 + exp(z)) loses to underflow is then multiplied by exp(z)."""
    lost = 2 * call.p.output.subnormal * (1 + np.exp(-call["input"] * call["target"]))
    return map_outputs(
        call.expect(), lambda right: with_extra_error(right, np.minimum(lost, 2 * abs(right.value)))
    )


@model("soft_margin_loss")
def margin_has_a_floor(call: Pass) -> Outputs:
    error = call.p.output.normal * np.maximum(upstream_size(call), 1)
    return map_outputs(call.expect(), lambda right: with_extra_error(right, error))


@model("cosine_embedding_loss")
def lengths_out_of_range(call: Pass) -> Outputs:
    """The cosine of such a pair may be anything, which moves its loss by 2 at most."""
    format = call.p.output
    first, second = ((call[name] ** 2).sum(-1) for name in ("input1", "input2"))
    parts = np.array([first, second, first * second])
    lost = (parts > format.largest / 2).any(0)
    if format.digits < 24:
        lost = lost | (parts < 2 * format.normal).any(0)
    if call.backward:
        return map_outputs(
            call.expect(), lambda right: anything_in(right, np.expand_dims(lost, -1))
        )
    moves = {"none": lost, "sum": lost.sum(), "mean": lost.mean()}[call["reduction"]]
    return map_outputs(call.expect(), lambda right: with_extra_error(right, 2 * moves))


def with_epsilon(call: Pass, epsilon: float) -> Outputs:
    """Two more coordinates add `epsilon` to each squared length, and nothing to the product."""

    def longer(x: Array, more: list[float]) -> Array:
        return np.concatenate([x, np.broadcast_to(more, (*x.shape[:-1], 2))], -1)

    root = epsilon**0.5
    found = call.expect(
        input1=longer(call["input1"], [root, 0]), input2=longer(call["input2"], [0, root])
    )
    return (
        map_outputs(found, lambda x: x.map(lambda part: part[..., :-2])) if call.backward else found
    )


@model("cosine_embedding_loss")
def torch_epsilon(call: Pass) -> Outputs:
    return with_epsilon(call, 1e-12)


@model("cosine_embedding_loss")
def paddle_epsilon(call: Pass) -> Outputs:
    return with_epsilon(call, 1e-11)


@model("triplet_margin_loss")
def overflow_is_clipped(call: Pass) -> Outputs:
    """Only a loss that is infinite, or may be, is wrong."""
    return map_outputs(call.expect(), lambda x: anything_in(x, np.isinf(x.value) | (x.special > 0)))


@model("nll_loss cross_entropy")
def mean_is_sum(call: Pass) -> Outputs:
    return call.expect(reduction="sum")


@model("cross_entropy")
def paddle_cross_entropy(call: Pass) -> Outputs:
    """Follow Paddle's steps. Several of its defects meet in most calls, so they share a model."""
    x, labels, right = call["input"], call.args["target"], call.expect()
    axis, smoothing, ignored = class_axis(x.ndim), call["label_smoothing"], call["ignore_index"]
    if soft := is_floating(labels) or smoothing > 0:
        if not is_floating(labels):
            labels = labels[..., None] == np.arange(x.shape[-1])
        if labels.shape != x.shape:
            # The kernel reads the labels as if they had the input's shape.
            return map_outputs(right, lambda expected: anything_in(expected, True))
        target = (1 - smoothing) * labels.astype(np.float64) + smoothing / x.shape[-1]
        counted = target != ignored
    else:
        labels = np.expand_dims(labels, axis)
        counted = labels != ignored
        classes = np.arange(x.shape[axis]).reshape(-1, *[1] * (x.ndim - axis - 1))
        target = 1.0 * (counted & (labels == classes))
    logs = log_softmax(
        np.maximum(x - x.max(axis, keepdims=True, initial=-np.inf), LOWEST_LOGIT), axis
    )
    losses = -(target * logs).sum(axis, keepdims=True)
    weights = sample_weights(call, target, soft).reshape(losses.shape)
    divisor = 1.0
    if call["reduction"] == "mean":
        divisor = (counted * weights).sum() if ignored >= 0 else weights.sum()
        divisor += abs(divisor) < NEAR_ZERO
    weights = weights / divisor
    # Sums may be in any order.
    roundoffs = (x.size if call["reduction"] != "none" else x.shape[axis]) / 8 + 1
    if call.upstream is None:
        size = roundoffs * abs(weights) * (abs(target) * (1 - logs)).sum(axis, keepdims=True)
        value, size = (reduced(call, right["out"], part) for part in (weights * losses, size))
        return {"out": with_value(call, right["out"], value, size)}
    up = np.expand_dims(call.upstream, axis) if call.upstream.ndim else call.upstream
    if "target" in right and call["weight"] is not None:
        # The labels have a gradient only through the weights that they select.
        mean = (weights * losses).sum() * (call["reduction"] == "mean")
        by_weight = up / divisor * (1 - smoothing)
        sizes = roundoffs * (abs(target) * (1 - logs)).sum(axis, keepdims=True) + abs(mean)
        value, size = (
            np.reshape(by_weight * part, (*x.shape[:-1], 1)) * call["weight"]
            for part in (losses - mean, sizes)
        )
        right["target"] = with_value(call, right["target"], value, abs(size))
    up = up * weights * (True if soft else counted)
    size = roundoffs * abs(up) * (np.exp(logs) * (1 - logs) + abs(target))
    return right | {"input": with_value(call, right["input"], up * (np.exp(logs) - target), size)}


def sample_weights(call: Pass, target: Array, soft: bool) -> Array:
    axis = class_axis(target.ndim)
    if call["weight"] is None:
        return np.ones(target.sum(axis).shape)
    return np.asarray((target if soft else np.moveaxis(target, axis, -1)) @ call["weight"])


def reduced(call: Pass, right: Expected, terms: Array) -> Any:
    return terms.reshape(right.value.shape) if call["reduction"] == "none" else terms.sum()


@model("ctc_loss")
def softmax_applied(call: Pass) -> Outputs:
    normalised = call.changed(log_probs=log_softmax(call["log_probs"], -1))
    return softmax_in_gradient(normalised) if call.backward else normalised.expect()


@model("ctc_loss")
def softmax_in_gradient(call: Pass) -> Outputs:
    """The posteriors of a frame add up to 1, so its gradient adds up to minus its upstream."""
    right, probabilities = call.expect()["log_probs"], np.exp(call["log_probs"])
    added = -probabilities * right.value.sum(-1, keepdims=True)
    size = abs(added) * (1 + abs(np.nan_to_num(call["log_probs"], neginf=0)))
    found = with_value(call, right, right.value + added, size)
    return {
        "log_probs": with_extra_error(
            found, right.error + probabilities * right.error.sum(-1, keepdims=True)
        )
    }


@model("ctc_loss")
def probability_has_a_floor(call: Pass) -> Outputs:
    """The backward pass divides by such probabilities, which makes the sample's gradient wrong."""
    floor = np.log(call.p.output.normal)
    if not call.backward:
        return call.expect(log_probs=np.maximum(call["log_probs"], floor))
    low = (call["log_probs"] < floor).any((0, -1), keepdims=True)
    return map_outputs(call.expect(), lambda right: anything_in(right, low))


@model("ctc_loss")
def impossible_is_free(call: Pass) -> Outputs:
    return call.expect(zero_infinity=True)


@model("ctc_loss")
def no_posterior(call: Pass) -> Outputs:
    call = call.changed(log_probs=log_softmax(call["log_probs"], -1))
    (right,) = call.expect().values()
    value = -np.exp(call["log_probs"]) * right.value.sum(-1, keepdims=True)
    return {"log_probs": with_value(call, right, value)}
