"""Bounds and gradients of the losses that compare tensors element by element.

x is the input, y the target, w the weight, and g the upstream gradient of one term.
"""

from typing import Any

import numpy as np

from .. import activation
from ..arguments import Array
from ..loss import LEAST_LOG, softplus_of
from . import fast_math
from .ball_rules import ball_like, either, unknown, widened
from .balls import ULPS, Ball
from .expected import Expected, Gradients
from .loss_terms import Reduction, kink_slope, weighted_product
from .precision import Precision


def softplus(x: Ball) -> Ball:
    """A sound kernel uses log1p, since adding a small exponential to 1 rounds it away."""
    out = x.apply(softplus_of, 2 * ULPS)
    approximate = x.p.fast_math * x.p.unit + fast_math.log_error(x.p)
    return widened(out, approximate * np.isfinite(x.value))


def sigmoid(x: Ball) -> Ball:
    """exp(−x) may overflow where the result is below the smallest normal number."""
    out = x.apply(activation.sigmoid, ULPS + 2)
    return widened(out, out.size * (out.size < x.p.working.normal))


def of_difference(gradient: Ball, **shapes: tuple[int, ...]) -> Gradients:
    """Return both gradients of a function of the difference of two arguments."""
    signed = zip(shapes.items(), (gradient, -gradient), strict=True)
    return {name: each.summed_to(shape).rounded() for (name, shape), each in signed}


def difference(
    p: Precision, input: Array, target: Array, reduction: str, weight: Array | None = None
) -> tuple[Ball, Reduction]:
    d = Ball.of(input, p) - target
    return d, Reduction(reduction, d.value.size if weight is None else Ball.of(weight, p).sum())


def mse_loss(p: Precision, **args: Any) -> Expected:
    """2u·|ref| + the running error of w·(x − y)²."""
    d, reduction = difference(p, **args)
    return reduction.forward(weighted_product(d, d, args["weight"])).rounded()


def mse_loss_gradient(p: Precision, upstream: Array, **args: Any) -> Gradients:
    """2u·|ref| + the running error of ±2·g·w·(x − y)."""
    d, reduction = difference(p, **args)
    gradient = reduction.backward(upstream, d, 2, args["weight"])
    return of_difference(gradient, input=args["input"].shape, target=args["target"].shape)


def l1_loss(p: Precision, **args: Any) -> Expected:
    """2u·|ref| + the running error of w·|x − y|."""
    d, reduction = difference(p, **args)
    return reduction.forward(weighted_product(abs(d), args["weight"])).rounded()


def l1_loss_gradient(p: Precision, upstream: Array, **args: Any) -> Gradients:
    """2u·|ref| + the running error of ±g·w·sign(x − y). At x = y, any sign in [−1, 1]."""
    d, reduction = difference(p, **args)
    gradient = reduction.backward(upstream, kink_slope(d, -1, 1), args["weight"])
    return of_difference(gradient, input=args["input"].shape, target=args["target"].shape)


def smooth_l1_loss(p: Precision, beta: float, **args: Any) -> Expected:
    """2u·|ref| + the running error of (x − y)²/2β or |x − y| − β/2.

    The two pieces touch, so a kernel that takes the wrong one at the joint loses nothing.
    """
    if beta == 0:
        return l1_loss(p, **args, weight=None)
    d, reduction = difference(p, **args)
    # The Huber loss, divided by beta.
    inner = (abs(d) / 2).where(abs(d.value) < beta, abs(d) - Ball.of(beta, p) / 2)
    return reduction.forward(weighted_product(inner, abs(d).minimum(beta), divisor=beta)).rounded()


def clamped_difference(d: Ball, limit: float) -> Ball:
    return d.where(abs(d.value) < limit, kink_slope(d, -1, 1) * limit)


def smooth_l1_loss_gradient(p: Precision, upstream: Array, beta: float, **args: Any) -> Gradients:
    """2u·|ref| + the running error of ±g·clamp(x − y, −β, β)/β. For β = 0, as l1_loss."""
    if beta == 0:
        return l1_loss_gradient(p, upstream, **args, weight=None)
    d, reduction = difference(p, **args)
    gradient = reduction.backward(upstream, clamped_difference(d, beta), 1 / Ball.of(beta, p))
    return of_difference(gradient, input=args["input"].shape, target=args["target"].shape)


def complement(x: Ball) -> Ball:
    """Return 1 − x, which is exact at 1."""
    return ball_like(0, x).where((x.value == 1) & (x.radius == 0), 1 - x)


def clamped_log(x: Ball) -> Ball:
    log = x.maximum(np.asarray(np.exp(LEAST_LOG))).log()
    return log.where(x.value != 0, ball_like(LEAST_LOG, x))


def binary_cross_entropy(
    p: Precision, input: Array, target: Array, weight: Array | None, reduction: str
) -> Expected:
    """2u·|ref| + the running error of −w·(y·log x + (1 − y)·log1p(−x))."""
    x, y = Ball.of(input, p), Ball.of(target, p)
    # From one half up 1 − x is exact, and below that it would round x away. fast_math has no log1p.
    small = (x.value < 0.5) & (not p.fast_math)
    log_rest = (-x).log1p().where(small, clamped_log(complement(x)))
    likelihood = y * clamped_log(x) + complement(y) * log_rest
    return Reduction(reduction, input.size).forward(weighted_product(-likelihood, weight)).rounded()


def binary_cross_entropy_gradient(
    p: Precision, upstream: Array, input: Array, target: Array, weight: Array | None, reduction: str
) -> Gradients:
    """2u·|ref| + the running error of g·w times (1 − y)/(1 − x) − y/x or (x − y)/(x·(1 − x)),
    and for the target of g·w·(log(1 − x) − log x)."""
    x, y, back = Ball.of(input, p), Ball.of(target, p), Reduction(reduction, input.size).backward
    rest = complement(x)
    # A clamped logarithm is flat.
    steep_yes, steep_no = x.value > np.exp(LEAST_LOG), rest.value > 0
    yes, no = (1 / x).where(steep_yes, 0), (1 / rest).where(steep_no, 0)
    apart = back(upstream, no, complement(y), weight) - back(upstream, yes, y, weight)
    joined = back(upstream, x - y, 1 / (x * rest), weight).where(steep_yes & steep_no, apart)
    odds = clamped_log(rest) - clamped_log(x)
    return {
        "input": either(joined, apart).rounded(),
        # A kernel may take the logarithm of a quotient, which adds that quotient's roundings.
        "target": back(upstream, widened(odds, 3 * p.unit), weight).rounded(),
    }


def cancelling(x: Ball, size: Array) -> Ball:
    """Widen x as if it were the difference of two results of that size from library functions."""
    return widened(x, 2 * ULPS * x.p.unit * size, size > x.p.working.largest)


def read_logits(
    p: Precision, input: Array, target: Array, pos_weight: Array | None
) -> tuple[Ball, Ball, Ball, Array]:
    """Return the logits, the weights of their two terms, and the size of what those come from."""
    x, y = Ball.of(input, p), Ball.of(target, p)
    yes = weighted_product(y, pos_weight)
    # An infinite weight makes inf − inf in some forms, and not in others.
    size = np.where(np.isinf(yes.value) | np.isinf(y.value), np.inf, 1 + y.size + yes.size)
    return x, yes, complement(y), size


def has_one_term(input: Array, target: Array, pos_weight: Array | None) -> Array:
    """Say where the loss is a plain softplus of ±x, so that nothing needs to cancel."""
    return np.asarray(((target == 0) | (target == 1)) & (pos_weight is None))


def logit_losses(p: Precision, **args: Any) -> Ball:
    x, yes, no, size = read_logits(p, **args)
    loss = weighted_product(yes, softplus(-x)) + weighted_product(no, softplus(x))
    return loss.where(has_one_term(**args), cancelling(loss, size * (x.size + 1)))


def logit_slopes(p: Precision, **args: Any) -> dict[str, Ball]:
    (x, yes, no, size), pos_weight = read_logits(p, **args), args["pos_weight"]
    by_input = weighted_product(no, sigmoid(x)) - weighted_product(yes, sigmoid(-x))
    by_target = weighted_product(softplus(-x), pos_weight) - softplus(x)
    scale = 1 + (1 if pos_weight is None else Ball.of(pos_weight, p).size)
    return {
        "input": by_input.where(has_one_term(**args), cancelling(by_input, size)),
        "target": cancelling(by_target, scale * (x.size + 1)),
    }


def binary_cross_entropy_with_logits(
    p: Precision, weight: Array | None, reduction: str, **args: Any
) -> Expected:
    """2u·|ref| + the running error of w·(c·y·softplus(−x) + (1 − y)·softplus(x)), where c is
    pos_weight. With pos_weight, or a y other than 0 and 1, add 8v·(1 + |y| + |c·y|)·(|x| + 1),
    since softplus(−x) may be softplus(x) − x."""
    loss = logit_losses(p, **args)
    return Reduction(reduction, loss.value.size).forward(weighted_product(loss, weight)).rounded()


def binary_cross_entropy_with_logits_gradient(
    p: Precision, upstream: Array, weight: Array | None, reduction: str, **args: Any
) -> Gradients:
    """2u·|ref| + the running error of g·w·((1 − y)·sigmoid(x) − c·y·sigmoid(−x)), and for the
    target of g·w·(c·softplus(−x) − softplus(x)). The two terms of each may cancel, but for the
    input only with pos_weight, or a y other than 0 and 1."""
    back = Reduction(reduction, args["input"].size).backward
    return {
        name: back(upstream, x, weight).rounded() for name, x in logit_slopes(p, **args).items()
    }


def read_divergence(
    p: Precision, input: Array, target: Array, reduction: str, log_target: bool
) -> tuple[Ball, Ball, Ball, Reduction]:
    """Return the input, the target and its logarithm in one shape, and the reduction."""
    x, y = (Ball.of(each, p) for each in np.broadcast_arrays(input, target))
    mean = Reduction(reduction, x.value.size)
    if reduction == "batchmean":
        mean = Reduction("mean", len(input) if input.ndim else 1)
    if log_target:
        return x, y.exp(), y, mean
    return x, y, y.log(), mean


def kl_div(p: Precision, **args: Any) -> Expected:
    """2u·|ref| + the running error of y·(log y − x) or y·log y − y·x."""
    x, y, log, reduction = read_divergence(p, **args)
    return reduction.forward(
        either(weighted_product(y, log - x), weighted_product(y, log) - weighted_product(y, x))
    ).rounded()


def kl_div_gradient(p: Precision, upstream: Array, **args: Any) -> Gradients:
    """2u·|ref| + the running error of −g·y, and for the target of g·(log y − x + 1), which
    log_target multiplies by y. Where there is no finite derivative, anything is allowed."""
    x, y, log, reduction = read_divergence(p, **args)
    back = reduction.backward
    by_input = back(upstream, -y)
    if args["log_target"]:
        apart = either(back(upstream, y, log - x), back(upstream, y, log) - back(upstream, y, x))
        by_target = either(back(upstream, y, log - x + 1), apart + back(upstream, y))
    else:
        by_target = back(upstream, log) + back(upstream, -x) + back(upstream, y, 1 / y)
        # At 0 the derivative is infinite, and below it the loss is not defined.
        by_target = unknown(either(back(upstream, log - x + 1), by_target), y.value <= 0)
        by_input = unknown(by_input, y.value < 0)
    return {
        "input": by_input.summed_to(args["input"].shape).rounded(),
        "target": by_target.summed_to(args["target"].shape).rounded(),
    }


def hinge_argument(
    p: Precision, input1: Array, input2: Array, target: Array, margin: float
) -> Ball:
    return margin - (Ball.of(input1, p) - input2) * target


def margin_ranking_loss(p: Precision, reduction: str, **args: Any) -> Expected:
    """2u·|ref| + the running error of max(0, margin − y·(x₁ − x₂))."""
    z = hinge_argument(p, **args)
    return Reduction(reduction, z.value.size).forward(z.maximum(0)).rounded()


def margin_ranking_loss_gradient(
    p: Precision, upstream: Array, reduction: str, **args: Any
) -> Gradients:
    """2u·|ref| + the running error of ∓g·y or 0. At the kink, anything between the two."""
    z = hinge_argument(p, **args)
    slope = -kink_slope(z, 0, 1)
    gradient = Reduction(reduction, z.value.size).backward(upstream, slope, args["target"])
    return of_difference(gradient, input1=args["input1"].shape, input2=args["input2"].shape)


def negated_margin(p: Precision, input: Array, target: Array) -> Ball:
    """Return −target·input, which is exact for a target of 1 or −1."""
    x = Ball.of(input, p)
    flipped = (-x).where(target == 1, x)
    return flipped.where(abs(target) == 1, -x * target)


def soft_margin_loss(p: Precision, reduction: str, **args: Any) -> Expected:
    """2u·|ref| + the running error of max(z, 0) + log(1 + exp(−|z|)) for z = −y·x."""
    z = negated_margin(p, **args)
    return Reduction(reduction, z.value.size).forward(softplus(z)).rounded()


def soft_margin_loss_gradient(
    p: Precision, upstream: Array, reduction: str, **args: Any
) -> Gradients:
    """2u·|ref| + the running error of −g·y·sigmoid(−y·x)."""
    z = negated_margin(p, **args)
    gradient = Reduction(reduction, z.value.size).backward(upstream, -sigmoid(z), args["target"])
    return {"input": gradient.rounded()}
