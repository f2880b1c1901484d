"""Bounds and gradients of the losses on angles and distances."""

from dataclasses import dataclass
from operator import add
from typing import Any

import numpy as np

from ..arguments import Array
from .ball_rules import ball_like, either, power, unknown, widened
from .balls import Ball
from .expected import Expected, Gradients
from .loss_terms import Reduction, kink_slope, weighted_product
from .precision import Precision
from .ranges import in_power_range, in_step_range


def is_zero(vectors: Ball) -> Array:
    return np.asarray(~vectors.value.any(-1, keepdims=True))


@dataclass(frozen=True)
class Angle:
    """The angle of two vectors. The last axis of every field but `vectors` has length 1."""

    vectors: tuple[Ball, Ball]
    squares: tuple[Ball, Ball]
    lengths: Ball
    """The product of the two lengths."""
    cos: Ball
    defined: Array

    @staticmethod
    def of(p: Precision, input1: Array, input2: Array) -> "Angle":
        a, b = Ball.of(input1, p), Ball.of(input2, p)
        pairs = (a, a), (b, b), (a, b)
        aa, bb, ab = ((in_power_range(x) * y).sum(-1, keepdims=True) for x, y in pairs)
        one, other = (in_step_range(square.sqrt(), p) for square in (aa, bb))
        lengths = in_power_range(one) * other
        cos = either(ab / lengths, ((a / one) * (b / other)).sum(-1, keepdims=True))
        zero = is_zero(a) | is_zero(b)
        cos = ball_like(0, a, may_be_nonfinite=True).where(zero, in_step_range(cos, p))
        # The backward pass may read these from tensors.
        aa, bb, lengths = (in_step_range(x, p) for x in (aa, bb, lengths))
        return Angle((a, b), (aa, bb), lengths, cos, ~zero & np.isfinite(cos.value))


def cosine_embedding_loss(
    p: Precision, target: Array, margin: float, reduction: str, **vectors: Array
) -> Expected:
    """2u·|ref| + the running error of x·y/(‖x‖·‖y‖), divided before or after the sum. The
    cosine of a zero vector is 0 or NaN."""
    cos = Angle.of(p, **vectors).cos[..., 0]
    losses = (1 - cos).where(target == 1, (cos - margin).maximum(0))
    return Reduction(reduction, losses.value.size).forward(losses).rounded(1)


def cosine_embedding_loss_gradient(
    p: Precision, upstream: Array, target: Array, margin: float, reduction: str, **vectors: Array
) -> Gradients:
    """2u·|ref| + the running error of ±g·(y/(‖x‖·‖y‖) − cos·x/‖x‖²) for each vector x.
    At a kink, anything between the one-sided slopes; where no value is finite, anything."""
    angle = Angle.of(p, **vectors)
    grad = ball_like(-1, angle.cos).where(
        target[..., None] == 1, kink_slope(angle.cos - margin, 0, 1)
    )
    grad = Reduction(reduction, grad.value.size).backward(upstream[..., None], grad)
    gradients = {}
    for name, own, other in (("input1", 0, 1), ("input2", 1, 0)):
        x, y, square = angle.vectors[own], angle.vectors[other], angle.squares[other]
        along = weighted_product(grad, y, 1 / angle.lengths)
        # The chain rule through ‖x‖²·‖y‖² divides by both squares, and multiplies by one again.
        shrink = weighted_product(grad, angle.cos, square, 1 / angle.lengths, 1 / angle.lengths)
        gradient = unknown(along - weighted_product(shrink, x), ~angle.defined)
        gradients[name] = gradient.summed_to(x.shape).rounded(float(along.size.max(initial=0)))
    return gradients


@dataclass(frozen=True)
class Distance:
    gap: Ball
    length: Ball
    """The norm of `gap`, with a last axis of length 1."""
    degree: float

    @staticmethod
    def of(gap: Ball, degree: float) -> "Distance":
        if degree != np.inf:
            wide = in_power_range(gap)
            powers = wide * gap if degree == 2 else power(abs(wide), degree)
            total = powers.sum(-1, keepdims=True)
            return Distance(gap, in_step_range(power(total, 1 / degree), gap.p), degree)
        parts = abs(gap.value), *gap.as_operand()
        top, radius, may_be_nonfinite = (x.max(-1, keepdims=True, initial=0) for x in parts)
        return Distance(gap, ball_like(top, gap, radius, may_be_nonfinite), degree)

    def backward(self, grad: Ball) -> Ball:
        """Bound grad·sign(gap)·(|gap|/length)^(p − 1)."""
        gap, length, degree = self.gap, self.length, self.degree
        sign = kink_slope(gap, -1, 1)
        if degree == 1:
            return weighted_product(grad, sign)
        if degree == np.inf:
            largest = abs(gap.value) + gap.radius >= length.value - length.radius
            tied = largest & (largest.sum(-1, keepdims=True) > 1)
            return weighted_product(grad, sign, ball_like(largest - tied / 2, gap, tied / 2))
        rise, whole = power(abs(gap), degree - 1), power(length, degree - 1)
        out = weighted_product(grad, sign, rise, 1 / whole)
        # A kernel may also raise the quotient to the power.
        out = widened(out, 2 * abs(degree - 1) * gap.p.unit * out.size)
        if degree < 1:
            return unknown(out, abs(gap.value) <= gap.radius)
        # At the origin a norm has a kink in every direction.
        return weighted_product(grad, sign).where(is_zero(gap), out)


def distances(p: Precision, args: dict[str, Any]) -> list[Distance]:
    """Return the anchor's distances to the positive and the negative, and with `swap` theirs."""
    a, near, far = (args[name] for name in ("anchor", "positive", "negative"))
    pairs = [(a, near), (a, far), (near, far)][: 2 + bool(args["swap"])]
    return [Distance.of(Ball.of(x, p) - y + args["eps"], args["p"]) for x, y in pairs]


def hinge_argument(found: list[Distance], margin: float) -> Ball:
    near, far = found[0].length, found[1].length.minimum(found[-1].length)
    return either(near - far + margin, margin + near - far)


def triplet_margin_loss(precision: Precision, /, **args: Any) -> Expected:
    """2u·|ref| + the running error of the distances (Σ|x − y + eps|^p)^(1/p)."""
    z = hinge_argument(distances(precision, args), args["margin"])[..., 0]
    return Reduction(args["reduction"], z.value.size).forward(z.maximum(0)).rounded()


def triplet_margin_loss_gradient(
    precision: Precision, upstream: Array, /, **args: Any
) -> Gradients:
    """2u·|ref| + the running error of ±g·sign(d)·(|d|/‖d‖)^(p − 1) for each gap d.
    At a kink, anything between the one-sided slopes; where no value is finite, anything."""
    found = distances(precision, args)
    z = hinge_argument(found, args["margin"])
    reduction = Reduction(args["reduction"], z.value.size)
    grad = reduction.backward(upstream[..., None], kink_slope(z, 0, 1))
    to_near = found[0].backward(grad)
    if args["swap"]:
        # A minimum may add a term for ties, which is 0 times the gradient.
        grad = widened(grad, may_be_nonfinite=np.isinf(grad.value))
        lead = found[1].length - found[2].length
        to_far = found[1].backward(weighted_product(grad, kink_slope(lead, 1, 0)))
        across = found[2].backward(weighted_product(grad, kink_slope(lead, 0, 1)))
    else:
        to_far, across = found[1].backward(grad), ball_like(0, grad)
    undefined = z.may_have_overflowed
    for each in found:
        undefined = undefined | ~np.isfinite(each.length.value)
    parts = {
        "anchor": (to_near, -to_far),
        "positive": (-to_near, -across),
        "negative": (to_far, across),
    }
    # Each pair of vectors is broadcast by itself, so the two parts may differ in length.
    gradients = {
        name: add(*(x.sum(-1, keepdims=True) if args[name].shape[-1] == 1 else x for x in both))
        for name, both in parts.items()
    }
    scale = float(grad.size.max(initial=0))
    return {
        name: unknown(gradient, undefined).summed_to(args[name].shape).rounded(scale)
        for name, gradient in gradients.items()
    }
