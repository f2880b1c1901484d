"""Bounds and gradients of the losses over classes."""

from typing import Any

import numpy as np

from ..arguments import Array
from ..class_loss import read_classes
from .ball_rules import ball_like, widened
from .balls import Ball
from .expected import Expected, Gradients
from .loss_terms import Reduction, weighted_product
from .precision import Precision
from .stable import log_softmax, through_maximum


class ClassWeights:
    """The weight of each log-probability in the loss."""

    def __init__(self, p: Precision, args: dict[str, Any], soft: bool) -> None:
        self.call = call = read_classes(
            args["input"], args["target"], args["weight"], args["ignore_index"], soft
        )
        self.scores = Ball.of(call.scores, p)
        self.smoothing = args.get("label_smoothing", 0)
        self.weight = None if args["weight"] is None else Ball.of(call.weight, p)
        self.target = Ball.of(call.target, p)
        if self.smoothing:
            uniform = Ball.of(self.smoothing, p) / max(call.count, 1)
            self.target = (self.target * self.unsmoothed + uniform).where(call.kept, 0)
        counted = call.soft or self.weight is None
        divisor = int(call.kept.sum()) if counted else Ball.of(call.sample_weights, p).sum()
        self.reduction = Reduction(args["reduction"], divisor)

    @property
    def unsmoothed(self) -> Ball:
        """The fraction of the target that smoothing keeps."""
        return 1 - Ball.of(self.smoothing, self.scores.p)

    def loss(self, log_probs: Ball) -> Expected:
        call = self.call
        if call.count and not (call.soft or self.smoothing):
            # An index reads one class, whatever the others hold.
            at = call.target.argmax(call.axis, keepdims=True)
            picked = log_probs.map(lambda part: np.take_along_axis(part, at, call.axis))
            weight = None if self.weight is None else np.expand_dims(call.sample_weights, call.axis)
            terms = weighted_product(-picked, weight)
        else:
            terms = weighted_product(-log_probs, self.target, self.weight)
        terms = terms.where(call.kept, 0)
        axis = call.axis if self.reduction.name == "none" else None
        total = terms.sum(axis) if axis is not None else self.reduction.forward(terms)
        if self.smoothing:
            # The uniform part may be summed, and divided by the mean's weights, before it is
            # scaled. The rest may be multiplied by 0.
            sizes = np.where(call.kept, abs(call.weight * log_probs.value), 0)
            top = log_probs.p.sums.largest
            if self.reduction.name == "mean" and not call.soft:
                top *= min(abs(float(np.sum(call.sample_weights))), 1)
            infinite = np.isinf(sizes).any(axis)
            may_be_nonfinite = np.where(infinite, self.smoothing == 1, sizes.sum(axis) > top)
            total = widened(total, may_be_nonfinite=may_be_nonfinite)
        return total.rounded()

    def backward(self, upstream: Array, *factors: Any) -> Ball:
        """Multiply each sample's upstream gradient by the factors of each class."""
        per_sample = np.expand_dims(upstream, self.call.axis) if upstream.ndim else upstream
        return self.reduction.backward(per_sample, *factors)


def nll_loss(p: Precision, **args: Any) -> Expected:
    """2u·|ref| + the running error of −w·x. An ignored sample adds exactly 0."""
    weights = ClassWeights(p, args, soft=False)
    return weights.loss(weights.scores)


def nll_loss_gradient(p: Precision, upstream: Array, **args: Any) -> Gradients:
    """2u·|ref| + the running error of −g·w at the target's class, and 0 elsewhere."""
    weights = ClassWeights(p, args, soft=False)
    return {"input": (-weights.backward(upstream, weights.target, weights.weight)).rounded()}


def cross_entropy(p: Precision, **args: Any) -> Expected:
    """2u·|ref| + the running error of −Σ w·q·(s − log Σ exp s), where s = x − max x, and q is
    the smoothed target."""
    weights = ClassWeights(p, args, soft=True)
    return weights.loss(log_softmax(weights.scores, weights.call.axis))


def cross_entropy_gradient(p: Precision, upstream: Array, **args: Any) -> Gradients:
    """2u·|ref| + the running error of g·(softmax(x)·Σ w·q − w·q), and for a target of
    probabilities of −g·w·(1 − label_smoothing)·log_softmax(x)."""
    weights = ClassWeights(p, args, soft=True)
    call, scaled = weights.call, weights.backward(upstream, weights.target, weights.weight)
    log_probs, total = log_softmax(weights.scores, call.axis), scaled.sum(call.axis, keepdims=True)
    # A logarithm that overflows to −inf still has the right exponential.
    softmax = ball_like(
        log_probs.value, log_probs, log_probs.radius, log_probs.may_be_nonfinite
    ).exp()
    # An infinite total makes inf − inf here, and an infinity in (softmax − target)·total.
    by_input = widened(
        weighted_product(softmax, total) - scaled, may_be_nonfinite=np.isinf(total.value)
    )
    by_input = through_maximum(by_input, weights.scores, call.axis)
    gradients = {"input": by_input.rounded(float(scaled.size.max(initial=0)))}
    if call.soft:
        factors = -log_probs, weights.weight, weights.unsmoothed if weights.smoothing else None
        gradients["target"] = weights.backward(upstream, *factors).rounded()
    return gradients
