"""Bounds and gradients of huber_loss, gaussian_nll_loss and poisson_nll_loss.

x is the input, y the target, and g the upstream gradient of one term.
"""

from collections.abc import Sequence
from functools import reduce
from operator import add
from typing import Any

import numpy as np

from ..arguments import Array
from ..regression_loss import HALF_LOG_2PI, variances
from .ball_rules import either, rounded_too, unknown, widened
from .balls import Ball
from .expected import Expected, Gradients
from .loss import clamped_difference, difference, of_difference
from .loss_terms import Reduction, weighted_product
from .precision import Precision
from .rules import largest_finite


def huber_loss(p: Precision, delta: float, weight: Array | None, **args: Any) -> Expected:
    """2u·|ref| + the running error of w·(x − y)²/2 or w·δ·(|x − y| − δ/2).

    The two pieces touch, so a kernel that takes the wrong one at the joint loses nothing.
    """
    d, reduction = difference(p, **args)
    inner = weighted_product(d, d, 0.5, weight)
    outer = weighted_product(abs(d) - Ball.of(delta, p) / 2, delta, weight)
    return reduction.forward(inner.where(abs(d.value) < delta, outer)).rounded()


def huber_loss_gradient(
    p: Precision, upstream: Array, delta: float, weight: Array | None, **args: Any
) -> Gradients:
    """2u·|ref| + the running error of ±g·w·clamp(x − y, −δ, δ)."""
    d, reduction = difference(p, **args)
    gradient = reduction.backward(upstream, clamped_difference(d, delta), weight)
    return of_difference(gradient, input=args["input"].shape, target=args["target"].shape)


def total_of(terms: Sequence[Ball]) -> Ball:
    """Add a few terms in any order. Each partial sum is a step, and may be stored."""
    total, size = reduce(add, terms), sum(term.size + term.radius for term in terms)
    total = rounded_too(total, np.asarray(size), len(terms) - 2)
    return widened(total, may_be_nonfinite=size > total.p.working.largest)


def read_gaussian(
    p: Precision, input: Array, target: Array, var: Any, eps: float, reduction: str, full: bool
) -> tuple[Ball, Ball, Reduction]:
    """Return x − y, the variance after its clamp, and the reduction."""
    d, mean = difference(p, input, target, reduction)
    given = variances(var, input.shape) if isinstance(var, np.ndarray) else var
    return d, Ball.of(given, p).maximum(eps), mean


def gaussian_nll_loss(p: Precision, **args: Any) -> Expected:
    """2u·|ref| + the running error of (log v + (x − y)²/v)/2, for v = max(var, eps)."""
    d, v, reduction = read_gaussian(p, **args)
    terms = [weighted_product(d, d, 0.5, divisor=v), v.log() * 0.5]
    losses = total_of(terms + [Ball.of(HALF_LOG_2PI, p)] * args["full"])
    # Without a variance there is no density.
    losses = unknown(losses, np.broadcast_to(v.value <= v.radius, losses.shape))
    return reduction.forward(losses).rounded(largest_finite(terms[1].value))


def gaussian_nll_loss_gradient(p: Precision, upstream: Array, **args: Any) -> Gradients:
    """2u·|ref| + the running error of ±g·(x − y)/v, and for var of g·(1/v − (x − y)²/v²)/2."""
    d, v, reduction = read_gaussian(p, **args)
    back, inverse, var = reduction.backward, 1 / v, args["var"]
    # The chain rule halves the upstream gradient, and doubles it again for the square.
    by_input = back(upstream, d, inverse, 0.5, 2)
    found = of_difference(by_input, input=args["input"].shape, target=args["target"].shape)
    if not isinstance(var, np.ndarray):
        return found
    of_log = back(upstream, inverse.map(lambda part: np.broadcast_to(part, d.shape)), 0.5)
    of_square = back(upstream, d, d, inverse, inverse, 0.5)
    by_var = either(
        (of_log - of_square).summed_to(v.shape),
        of_log.summed_to(v.shape) - of_square.summed_to(v.shape),
    )
    by_var = by_var.map(lambda part: part.reshape(var.shape))
    return found | {"var": by_var.rounded(largest_finite(of_log.value))}


def read_poisson(
    p: Precision, input: Array, target: Array, log_input: bool, eps: float, reduction: str
) -> tuple[Ball, Ball, Ball, Reduction]:
    """Return the rate, its logarithm and the target in one shape, and the reduction."""
    x, y = (Ball.of(each, p) for each in np.broadcast_arrays(input, target))
    rate, log = (x.exp(), x) if log_input else (x, (x + eps).log())
    return rate, log, y, Reduction(reduction, x.value.size)


def poisson_nll_loss(p: Precision, full: bool, **args: Any) -> Expected:
    """2u·|ref| + the running error of rate − y·log rate, and with `full` of y·log y − y +
    log(2πy)/2, whose terms may be added in any order."""
    rate, log, y, reduction = read_poisson(p, **args)
    terms = [rate, -weighted_product(y, log)]
    losses = total_of(terms)
    if full:
        stirling = [y * y.log(), -y, (y * (2 * np.pi)).log() * 0.5]
        losses = total_of(terms + stirling).where(y.value > 1, losses)
    return reduction.forward(losses).rounded(largest_finite(rate.value))


def poisson_nll_loss_gradient(p: Precision, upstream: Array, full: bool, **args: Any) -> Gradients:
    """2u·|ref| + the running error of g·(exp x − y) or g·(1 − y/(x + eps)), and for the target of
    −g·log rate, to which `full` adds g·(log y + 1/2y). At its jump, either slope is allowed."""
    rate, log, y, reduction = read_poisson(p, **args)
    back = reduction.backward
    if args["log_input"]:
        slopes = [rate], [y]
    else:
        slopes = [Ball.of(np.ones(y.shape), p)], [y, 1 / (rate + args["eps"])]
    rises, falls = (back(upstream, *factors) for factors in slopes)
    joined = back(upstream, weighted_product(*slopes[0]) - weighted_product(*slopes[1]))
    by_input = unknown(either(joined, rises - falls), np.isnan(log.value))
    by_target = back(upstream, -log)
    if full:
        # The chain rule gives y·log y − y the slope log y + y/y − 1.
        one = back(upstream, y, 1 / y)
        log_y, of_root = back(upstream, y.log()), back(upstream, 1 / y, 1 / (2 * np.pi), np.pi)
        above = unknown(total_of([by_target, log_y, one, -one, of_root]), np.isinf(y.value))
        by_target = above.where(y.value > 1, by_target).covering(above, y.value == 1)
        by_target = unknown(by_target, np.isnan(y.value))
    return {
        "input": by_input.summed_to(args["input"].shape).rounded(largest_finite(rises.value)),
        "target": by_target.summed_to(args["target"].shape).rounded(),
    }
