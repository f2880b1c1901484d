"""Bounds and gradients of the losses that compare tensors element by element."""

from typing import Any

import numpy as np

from ..arguments import Array
from ..loss import LEAST_LOG, softplus_of
from .balls import RUNNING, ULPS, Ball
from .expected import Expected, Gradients
from .precision import Precision
from .terms import REDUCED, Reduction, ball, either, product, slope, unknown, widened

KINK = "gradient at a kink: anything between the one-sided derivatives"
FORMULAS = {
    "mse_loss": (f"{RUNNING} w·(x − y)², {REDUCED}",),
    "l1_loss": (f"{RUNNING} w·|x − y|, {REDUCED}", KINK),
    "smooth_l1_loss": (f"{RUNNING} (x − y)²/2β or |x − y| − β/2, {REDUCED}",),
    "binary_cross_entropy": (
        f"{RUNNING} −w·(y·log x + (1 − y)·log(1 − x)), {REDUCED}",
        "gradient: that of (1 − y)/(1 − x) − y/x or of (x − y)/(x·(1 − x))",
    ),
    "binary_cross_entropy_with_logits": (
        f"{RUNNING} w·(c·y·softplus(−x) + (1 − y)·softplus(x)), {REDUCED}",
        "+ 8v·(1 + |y| + |c·y|)·(|x| + 1), since softplus(−x) may be found as softplus(x) − x",
    ),
    "kl_div": (f"{RUNNING} y·(log y − x) or y·log y − y·x, {REDUCED}",),
    "margin_ranking_loss": (f"{RUNNING} max(0, margin − y·(x₁ − x₂)), {REDUCED}", KINK),
    "soft_margin_loss": (f"{RUNNING} max(z, 0) + log(1 + exp(−|z|)) for z = −y·x, {REDUCED}",),
}


def softplus(x: Ball) -> Ball:
    """The definition adds the exponential to 1, which may round it away."""
    out = x.apply(softplus_of, 2 * ULPS)
    return widened(out, x.p.unit * np.isfinite(x.value))


def sigmoid(x: Ball) -> Ball:
    """exp(−x) may overflow where the result is below the smallest normal number."""
    out = x.apply(lambda z: np.exp(np.minimum(z, 0)) / (1 + np.exp(-abs(z))), ULPS + 2)
    return widened(out, out.size * (out.size < x.p.working.normal))


def opposed(gradient: Ball, **shapes: tuple[int, ...]) -> Gradients:
    """For a function of the difference of two arguments."""
    signed = zip(shapes.items(), (gradient, -gradient), strict=True)
    return {name: each.summed_to(shape).rounded() for (name, shape), each in signed}


def difference(
    p: Precision, input: Array, target: Array, reduction: str, weight: Array | None = None
) -> tuple[Ball, Reduction]:
    d = Ball.of(input, p) - target
    return d, Reduction(reduction, d.value.size if weight is None else Ball.of(weight, p).sum())


def mse_loss(p: Precision, **args: Any) -> Expected:
    d, reduction = difference(p, **args)
    return reduction.of(product(d, d, args["weight"])).rounded()


def mse_loss_gradient(p: Precision, upstream: Array, **args: Any) -> Gradients:
    d, reduction = difference(p, **args)
    gradient = reduction.back(upstream, d, 2, args["weight"])
    return opposed(gradient, input=args["input"].shape, target=args["target"].shape)


def l1_loss(p: Precision, **args: Any) -> Expected:
    d, reduction = difference(p, **args)
    return reduction.of(product(abs(d), args["weight"])).rounded()


def l1_loss_gradient(p: Precision, upstream: Array, **args: Any) -> Gradients:
    d, reduction = difference(p, **args)
    gradient = reduction.back(upstream, slope(d, -1, 1), args["weight"])
    return opposed(gradient, input=args["input"].shape, target=args["target"].shape)


def smooth_l1_loss(p: Precision, beta: float, **args: Any) -> Expected:
    """The two pieces touch, so a kernel that takes the wrong one at the joint loses nothing."""
    if beta == 0:
        return l1_loss(p, **args, weight=None)
    d, reduction = difference(p, **args)
    # The Huber loss, divided by beta.
    inner = (abs(d) / 2).where(abs(d.value) < beta, abs(d) - Ball.of(beta, p) / 2)
    return reduction.of(product(inner, abs(d).minimum(beta), over=beta)).rounded()


def smooth_l1_loss_gradient(p: Precision, upstream: Array, beta: float, **args: Any) -> Gradients:
    if beta == 0:
        return l1_loss_gradient(p, upstream, **args, weight=None)
    d, reduction = difference(p, **args)
    clipped = d.where(abs(d.value) < beta, slope(d, -1, 1) * beta)
    gradient = reduction.back(upstream, clipped, 1 / Ball.of(beta, p))
    return opposed(gradient, input=args["input"].shape, target=args["target"].shape)


def complement(x: Ball) -> Ball:
    """1 − x, which is exact at 1."""
    return ball(0, x).where((x.value == 1) & (x.radius == 0), 1 - x)


def clamped_log(x: Ball) -> Ball:
    return x.maximum(np.asarray(np.exp(LEAST_LOG))).log().where(x.value != 0, ball(LEAST_LOG, x))


def binary_cross_entropy(
    p: Precision, input: Array, target: Array, weight: Array | None, reduction: str
) -> Expected:
    x, y = Ball.of(input, p), Ball.of(target, p)
    likelihood = y * clamped_log(x) + complement(y) * clamped_log(complement(x))
    return Reduction(reduction, input.size).of(product(-likelihood, weight)).rounded()


def binary_cross_entropy_gradient(
    p: Precision, upstream: Array, input: Array, target: Array, weight: Array | None, reduction: str
) -> Gradients:
    x, y, back = Ball.of(input, p), Ball.of(target, p), Reduction(reduction, input.size).back
    rest = complement(x)
    # A logarithm that is clamped has no slope.
    steep_yes, steep_no = x.value > np.exp(LEAST_LOG), rest.value > 0
    yes, no = (1 / x).where(steep_yes, 0), (1 / rest).where(steep_no, 0)
    apart = back(upstream, no, complement(y), weight) - back(upstream, yes, y, weight)
    joined = back(upstream, x - y, 1 / (x * rest), weight).where(steep_yes & steep_no, apart)
    odds = clamped_log(rest) - clamped_log(x)
    return {
        "input": either(joined, apart).rounded(),
        # As the logarithm of a quotient, it has that quotient's roundings.
        "target": back(upstream, widened(odds, 3 * p.unit), weight).rounded(),
    }


def cancelling(x: Ball, size: Array) -> Ball:
    """Off by as much as if it were the difference of library functions' results of that size."""
    return widened(x, 2 * ULPS * x.p.unit * size, size > x.p.working.largest)


def read_logits(
    p: Precision, input: Array, target: Array, pos_weight: Array | None
) -> tuple[Ball, Ball, Ball, Array]:
    """The logits, the shares of yes and of no, and the size of what a kernel makes those from."""
    x, y = Ball.of(input, p), Ball.of(target, p)
    yes = product(y, pos_weight)
    # An infinite share makes inf − inf in some forms, and not in others.
    size = np.where(np.isinf(yes.value) | np.isinf(y.value), np.inf, 1 + y.size + yes.size)
    return x, yes, complement(y), size


def binary_cross_entropy_with_logits(
    p: Precision, weight: Array | None, reduction: str, **args: Any
) -> Expected:
    x, yes, no, size = read_logits(p, **args)
    loss = cancelling(product(yes, softplus(-x)) + product(no, softplus(x)), size * (x.size + 1))
    return Reduction(reduction, x.value.size).of(product(loss, weight)).rounded()


def binary_cross_entropy_with_logits_gradient(
    p: Precision, upstream: Array, weight: Array | None, reduction: str, **args: Any
) -> Gradients:
    x, yes, no, size = read_logits(p, **args)
    back, gain = Reduction(reduction, x.value.size).back, args["pos_weight"]
    by_input = cancelling(product(no, sigmoid(x)) - product(yes, sigmoid(-x)), size)
    gained = 1 + (1 if gain is None else Ball.of(gain, p).size)
    by_target = cancelling(product(softplus(-x), gain) - softplus(x), gained * (x.size + 1))
    return {
        "input": back(upstream, by_input, weight).rounded(),
        "target": back(upstream, by_target, weight).rounded(),
    }


def read_divergence(
    p: Precision, input: Array, target: Array, reduction: str, log_target: bool
) -> tuple[Ball, Ball, Ball, Reduction]:
    """The input, the target, and the target's logarithm, all in one shape."""
    x, y = (Ball.of(each, p) for each in np.broadcast_arrays(input, target))
    mean = Reduction(reduction, x.value.size)
    if reduction == "batchmean":
        mean = Reduction("mean", len(input) if input.ndim else 1)
    if log_target:
        return x, y.exp(), y, mean
    return x, y, y.log(), mean


def kl_div(p: Precision, **args: Any) -> Expected:
    x, y, log, reduction = read_divergence(p, **args)
    return reduction.of(either(product(y, log - x), product(y, log) - product(y, x))).rounded()


def kl_div_gradient(p: Precision, upstream: Array, **args: Any) -> Gradients:
    x, y, log, reduction = read_divergence(p, **args)
    back = reduction.back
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


def shortfall(p: Precision, input1: Array, input2: Array, target: Array, margin: float) -> Ball:
    return margin - (Ball.of(input1, p) - input2) * target


def margin_ranking_loss(p: Precision, reduction: str, **args: Any) -> Expected:
    z = shortfall(p, **args)
    return Reduction(reduction, z.value.size).of(z.maximum(0)).rounded()


def margin_ranking_loss_gradient(
    p: Precision, upstream: Array, reduction: str, **args: Any
) -> Gradients:
    z = shortfall(p, **args)
    gradient = Reduction(reduction, z.value.size).back(upstream, -slope(z, 0, 1), args["target"])
    return opposed(gradient, input1=args["input1"].shape, input2=args["input2"].shape)


def disagreement(p: Precision, input: Array, target: Array) -> Ball:
    """−target·input, which is exact for a target of 1 or −1."""
    x = Ball.of(input, p)
    flipped = (-x).where(target == 1, x)
    return flipped.where(abs(target) == 1, -x * target)


def soft_margin_loss(p: Precision, reduction: str, **args: Any) -> Expected:
    z = disagreement(p, **args)
    return Reduction(reduction, z.value.size).of(softplus(z)).rounded()


def soft_margin_loss_gradient(
    p: Precision, upstream: Array, reduction: str, **args: Any
) -> Gradients:
    z = disagreement(p, **args)
    gradient = Reduction(reduction, z.value.size).back(upstream, -sigmoid(z), args["target"])
    return {"input": gradient.rounded()}
