"""Bounds and gradients of the losses over classes."""

from typing import Any

import numpy as np

from ..arguments import Array
from ..class_loss import read_classes
from .balls import RUNNING, Ball
from .expected import Expected
from .precision import Precision
from .stable import log_softmax
from .terms import REDUCED, Reduction, ball, product, widened

FORMULAS = {
    "nll_loss": (f"{RUNNING} −w·x, {REDUCED}; an ignored sample adds exactly 0",),
    "cross_entropy": (
        f"{RUNNING} −Σ w·q·(s − log Σ exp s) for s = x − max x and shares q, {REDUCED}",
        "gradient: that of softmax(x)·Σ w·q − w·q",
    ),
}


class Weighing:
    """How much each log-probability counts."""

    def __init__(self, p: Precision, args: dict[str, Any], soft: bool) -> None:
        self.call = call = read_classes(
            args["input"], args["target"], args["weight"], args["ignore_index"], soft
        )
        self.scores = Ball.of(call.scores, p)
        self.smoothing = args.get("label_smoothing", 0)
        self.weight = None if args["weight"] is None else Ball.of(call.weight, p)
        self.shares = Ball.of(call.shares, p)
        if self.smoothing:
            even = Ball.of(self.smoothing, p) / max(call.count, 1)
            self.shares = (self.shares * self.own + even).where(call.kept, 0)
        counted = call.soft or self.weight is None
        divisor = int(call.kept.sum()) if counted else Ball.of(call.votes, p).sum()
        self.reduction = Reduction(args["reduction"], divisor)

    @property
    def own(self) -> Ball:
        """What smoothing leaves of the target."""
        return 1 - Ball.of(self.smoothing, self.scores.p)

    def loss(self, log_probs: Ball) -> Expected:
        call = self.call
        if call.count and not (call.soft or self.smoothing):
            # An index reads one class, whatever the others hold.
            at = call.shares.argmax(call.axis, keepdims=True)
            picked = log_probs.map(lambda part: np.take_along_axis(part, at, call.axis))
            weight = None if self.weight is None else np.expand_dims(call.votes, call.axis)
            terms = product(-picked, weight)
        else:
            terms = product(-log_probs, self.shares, self.weight)
        terms = terms.where(call.kept, 0)
        axis = call.axis if self.reduction.name == "none" else None
        total = terms.sum(axis) if axis is not None else self.reduction.of(terms)
        if self.smoothing:
            # The uniform part may be summed, and divided by the mean's weights, before it is
            # scaled. The rest may be multiplied by 0.
            sizes = np.where(call.kept, abs(call.weight * log_probs.value), 0)
            top = log_probs.p.working.largest
            if self.reduction.name == "mean" and not call.soft:
                top *= min(abs(float(np.sum(call.votes))), 1)
            spoilt = np.isinf(sizes).any(axis)
            total = widened(
                total, wild=np.where(spoilt, self.smoothing == 1, sizes.sum(axis) > top)
            )
        return total.rounded()

    def spread(self, upstream: Array) -> Array:
        return np.expand_dims(upstream, self.call.axis) if upstream.ndim else upstream

    def pulls(self, upstream: Array) -> Ball:
        """Minus the gradient of the log-probabilities."""
        return self.reduction.back(self.spread(upstream), self.shares, self.weight)


def nll_loss(p: Precision, **args: Any) -> Expected:
    weighing = Weighing(p, args, soft=False)
    return weighing.loss(weighing.scores)


def nll_loss_gradient(p: Precision, upstream: Array, **args: Any) -> dict[str, Expected]:
    return {"input": (-Weighing(p, args, soft=False).pulls(upstream)).rounded()}


def cross_entropy(p: Precision, **args: Any) -> Expected:
    weighing = Weighing(p, args, soft=True)
    return weighing.loss(log_softmax(weighing.scores, weighing.call.axis))


def cross_entropy_gradient(p: Precision, upstream: Array, **args: Any) -> dict[str, Expected]:
    weighing = Weighing(p, args, soft=True)
    call, pulls = weighing.call, weighing.pulls(upstream)
    log_probs, total = log_softmax(weighing.scores, call.axis), pulls.sum(call.axis, keepdims=True)
    # A logarithm that overflows to −inf still has the right exponential.
    chances = ball(log_probs.value, log_probs, log_probs.radius, log_probs.wild).exp()
    # An infinite pull makes inf − inf here, and an infinity in (softmax − share)·pull.
    by_input = widened(product(chances, total) - pulls, wild=np.isinf(total.value))
    gradients = {"input": by_input.rounded(float(pulls.size.max(initial=0)))}
    if call.soft:
        factors = -log_probs, weighing.weight, weighing.own if weighing.smoothing else None
        gradients["target"] = weighing.reduction.back(weighing.spread(upstream), *factors).rounded()
    return gradients
