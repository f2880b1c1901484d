"""Bounds and gradients of hinge_embedding_loss, and of the margin losses over several classes.

x is the input, y a label, C the number of classes, and g the upstream gradient of one sample.
"""

from dataclasses import replace
from math import prod
from typing import Any

import numpy as np

from ..arguments import Array
from ..margin_loss import MarginCall, listed_labels, one_label
from .ball_rules import either, widened
from .balls import Ball
from .expected import Expected, Gradients
from .loss import logit_losses, logit_slopes
from .loss_terms import Reduction, kink_slope, weighted_product
from .precision import Precision
from .ranges import count_of
from .rules import largest_finite


def hinge_embedding_loss(
    p: Precision, input: Array, target: Array, margin: float, reduction: str
) -> Expected:
    """2u·|ref| + the running error of x or max(0, margin − x)."""
    x = Ball.of(input, p)
    losses = x.where(target == 1, (margin - x).maximum(0))
    scale = largest_finite(losses.value)
    return Reduction(reduction, losses.value.size).forward(losses).rounded(scale)


def hinge_embedding_loss_gradient(
    p: Precision, upstream: Array, input: Array, target: Array, margin: float, reduction: str
) -> Gradients:
    """2u·|ref| + the running error of g, −g or 0. At the kink, anything between the last two."""
    slope = (-kink_slope(margin - Ball.of(input, p), 0, 1)).where(target != 1, 1)
    terms = Reduction(reduction, slope.value.size).backward(upstream, slope)
    gradient = terms.summed_to(input.shape)
    if terms.shape != input.shape:
        # The terms of each label may be summed, and rounded, apart.
        apart = (terms.where(side, 0).summed_to(input.shape) for side in (target == 1, target != 1))
        gradient = either(gradient, next(apart) + next(apart))
    return {"input": gradient.rounded()}


def over_classes(
    terms: Ball, classes: int, reduction: str, weight: Array | None = None
) -> Expected:
    """Add up each sample's terms, which are the last axis, divide by `classes`, and reduce.

    A kernel may also add all terms in one sum, and divide once. `weight` is that of each sample.
    """
    samples, total = prod(terms.shape[:-1]), terms.sum(-1)
    losses = weighted_product(total, weight, divisor=classes)
    # Each term may be divided first, and may then underflow.
    losses = widened(losses, np.count_nonzero(terms.value, -1) * terms.p.floor)
    out = Reduction(reduction, samples).forward(losses)
    if reduction != "none":
        weighted = weighted_product(terms, None if weight is None else weight[..., None])
        divisor = classes * (samples if reduction == "mean" else 1)
        out = either(out, Reduction("mean", divisor).forward(weighted))
    return out.rounded()


def to_each_class(upstream: Array, shape: tuple[int, ...], reduction: str, *slopes: Any) -> Ball:
    """Bound the gradient of the terms of `over_classes`, for scores of that shape."""
    share = 1 / count_of(shape[-1], slopes[0].p)
    return Reduction(reduction, prod(shape[:-1])).backward(upstream, *slopes, share)


def shortfalls(p: Precision, call: MarginCall, margin: float) -> Ball:
    """Return margin − x[y] + x[i] for each label y and class i, added in any order."""
    own, other = Ball.of(call.own_scores, p), Ball.of(call.scores[:, None], p)
    return either(margin - own + other, margin - (own - other), margin + other - own)


def hinges(
    p: Precision, call: MarginCall, reduction: str, margin: float, power: int, weight: Array | None
) -> Expected:
    terms = weighted_product(*[shortfalls(p, call, margin).maximum(0)] * power)
    terms = terms.where(call.counted, 0)
    terms = terms.map(lambda part: part.reshape(*call.shape, prod(part.shape[1:])))
    w = None if weight is None else weight[call.labels].reshape(call.shape)
    return over_classes(terms, call.scores.shape[1], reduction, w)


def hinges_gradient(
    p: Precision,
    upstream: Array,
    call: MarginCall,
    reduction: str,
    margin: float,
    power: int,
    weight: Array | None,
) -> Ball:
    """Each term's slope goes to its class, and is taken from its label."""
    z = shortfalls(p, call, margin)
    slope = kink_slope(z, 0, 1) if power == 1 else z.maximum(0)
    if power == 2:
        # As at a kink, a term that is NaN may count as flat.
        slope = slope.covering(0, np.isnan(z.value))
    w = None if weight is None else weight[call.labels][..., None]
    up, slope = upstream.reshape(-1, 1, 1), slope.where(call.counted, 0)
    terms = to_each_class(up, call.scores.shape, reduction, slope, w, power)

    def to_labels(x: Array) -> Array:
        out = np.zeros(call.scores.shape)
        np.add.at(out, (np.arange(len(out))[:, None], call.labels), x.sum(2))
        return out

    return replace(terms.sum(1) - terms.summed(to_labels), p=p)


def multi_margin_loss(
    precision: Precision, /, input: Array, target: Array, p: int, **args: Any
) -> Expected:
    """2u·|ref| + the running error of w·Σ max(0, margin − x[y] + x[i])^p / C."""
    return hinges(precision, one_label(input, target), power=p, **args)


def multi_margin_loss_gradient(
    precision: Precision, upstream: Array, /, input: Array, target: Array, p: int, **args: Any
) -> Gradients:
    """2u·|ref| + the running error of g·w/C times each hinge's slope, and for the label of minus
    their sum. At a kink, anything between the one-sided slopes."""
    gradient = hinges_gradient(precision, upstream, one_label(input, target), power=p, **args)
    return {"input": gradient.map(lambda part: part.reshape(input.shape)).rounded()}


def multilabel_margin_loss(p: Precision, input: Array, target: Array, reduction: str) -> Expected:
    """2u·|ref| + the running error of Σ max(0, 1 − x[y] + x[i]) / C."""
    return hinges(p, listed_labels(input, target), reduction, 1, 1, None)


def multilabel_margin_loss_gradient(
    p: Precision, upstream: Array, input: Array, target: Array, reduction: str
) -> Gradients:
    """2u·|ref| + the running error of a sum of ±g/C, with a term for each hinge that is not 0. At
    a kink, anything between the one-sided slopes."""
    gradient = hinges_gradient(p, upstream, listed_labels(input, target), reduction, 1, 1, None)
    return {"input": gradient.map(lambda part: part.reshape(input.shape)).rounded()}


def multilabel_soft_margin_loss(
    p: Precision, weight: Array | None, reduction: str, **args: Any
) -> Expected:
    """2u·|ref| + the running error of Σ w·(y·softplus(−x) + (1 − y)·softplus(x)) / C. For a y other
    than 0 and 1, add 8v·(1 + 2·|y|)·(|x| + 1) to its term."""
    terms = weighted_product(logit_losses(p, **args, pos_weight=None), weight)
    return over_classes(terms, terms.shape[-1], reduction)


def multilabel_soft_margin_loss_gradient(
    p: Precision, upstream: Array, weight: Array | None, reduction: str, **args: Any
) -> Gradients:
    """2u·|ref| + the running error of g·w·((1 − y)·sigmoid(x) − y·sigmoid(−x))/C, and for the
    target of g·w·(softplus(−x) − softplus(x))/C."""
    found = {}
    for name, slope in logit_slopes(p, **args, pos_weight=None).items():
        ball = to_each_class(upstream[..., None], slope.shape, reduction, slope, weight)
        # An infinite factor may reach the two terms separately, and meet a label of 0 in one.
        found[name] = widened(ball, may_be_nonfinite=np.isinf(ball.value)).rounded()
    return found
