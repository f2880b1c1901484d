"""The calls of `reference/steps.py` on balls, each with its part of the chain rule.

A rule takes the call, with a ball for each tensor. It returns the results, and a function from
their upstream gradients to those of the positional tensors. The steps that only an optimiser takes
have no such function.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import reduce
from itertools import accumulate, pairwise
from operator import or_

import numpy as np

from . import stable
from .activation import logistic, logistic_slope
from .attention import masked, scaled_product
from .ball_rules import either, in_any_order, power, product, rounded_too, stored, unknown, widened
from .balls import Ball
from .rules import finite_part
from .terms import PendingSum, joined, kept
from .unary import tanh_slope

Backward = Callable[..., Sequence[PendingSum | Ball]]
Step = tuple[PendingSum | Ball | list[Ball], Backward | None]
Shape = tuple[int, ...]


def add(a: Ball, b: Ball) -> Step:
    return a + b, lambda up: [kept(up.total)] * 2


def mul(a: Ball, b: Ball) -> Step:
    return a * b, lambda up: (up.times(b), up.times(a))


def curve(
    function: Callable[[Ball], Ball], slope: Callable[[Ball, Ball], Ball]
) -> Callable[..., Step]:
    """Return the rule of an activation that is finite even at the infinities."""

    def rule(x: Ball) -> Step:
        x = kept(x)
        # An infinity under a gate near zero gives NaN or an infinity, whose activation is finite.
        y = stored(unknown(function(x), x.may_be_nonfinite & np.isnan(x.value)))
        return y, lambda up: [up.times(slope(x, y))]

    return rule


def lerp(a: Ball, b: Ball, weight: Ball) -> Step:
    """A kernel may take a + w·(b − a), (1 − w)·a + w·b or, from ½ on, b − (1 − w)·(b − a).

    Each rounds at most three times what is no larger than max(1, w)·|a| + w·|b|.
    """
    (ra, rb, rw), flags = zip(*(x.as_operand() for x in (a, b, weight)), strict=True)
    w, gap = weight.value, abs(finite_part(difference := b.value - a.value))
    slopes = abs(1 - w), weight.size, gap
    radius = (slopes[0] + rw) * ra + (slopes[1] + rw) * rb + gap * rw
    infinite = np.isinf(a.value) | np.isinf(b.value)
    may_be_nonfinite = reduce(or_, flags, infinite | (a.size + b.size > a.p.working.largest))
    size = np.maximum(weight.size, 1) * (a.size + ra) + (weight.size + rw) * (b.size + rb)
    size = np.where(weight.is_zero, 0, size)
    out = a.step(a.value + w * difference, radius, may_be_nonfinite, 0, 2 * (size > 0), False)
    out = rounded_too(out.noisy(*zip((a, b, weight), slopes, strict=True)), size, 3)
    # Where the difference overflows in float64, the reference knows nothing.
    out = unknown(out, np.isinf(difference) & ~infinite)

    def backward(up: PendingSum) -> list[PendingSum]:
        # Autograd may take g − g·w and g·b − g·a, which round more, and are NaN for an infinite g.
        g = PendingSum.of(kept(widened(up.total, may_be_nonfinite=np.isinf(up.total.value))))
        rest, apart = rounded_too(1 - weight, weight.size), rounded_too(b - a, a.size + b.size)
        return [g.times(rest), g.times(weight), g.times(apart)]

    return out, backward


def linear(x: Ball, weight: Ball, bias: Ball | None = None) -> Step:
    """For a matrix `x`. The bias is one more term of each sum, whose other factor is 1."""
    x, ones = kept(x), Ball.of(np.ones((x.shape[0], 1)), x.p.without_tf32)
    pairs = [(x, weight.transposed), *([] if bias is None else [(ones, bias[None])])]

    def backward(up: PendingSum) -> list[PendingSum]:
        g = kept(up.total)
        pairs = (g, weight), (g.transposed, x), (ones.transposed, g)
        return [PendingSum((pair,)) for pair in pairs]

    return PendingSum(tuple(pairs)), backward


def bmm(a: Ball, b: Ball) -> Step:
    a, b = kept(a), kept(b)

    def backward(up: PendingSum) -> list[PendingSum]:
        g = kept(up.total)
        return [PendingSum(((g, b.transposed),)), PendingSum(((a.transposed, g),))]

    # Attention may divide its weights last, and until then each can be as large as 1.
    undivided = ~(b.size.sum(-2, keepdims=True) <= a.p.sums.largest)
    return widened(PendingSum(((a, b),)).total, may_be_nonfinite=undivided), backward


def baddbmm(mask: Ball, a: Ball, b: Ball, *, alpha: float) -> Step:
    """A kernel may skip the products under a mask of −inf, even if they are NaN."""
    a, b, hidden = kept(a), kept(b), mask.value == -np.inf
    scores = scaled_product(a, b, alpha)
    scores = unknown(scores, scores.may_have_overflowed)
    scores = unknown(scores, hidden & ~np.isfinite(scores.value))

    def backward(up: PendingSum) -> list[Ball]:
        g = kept(up.total)
        return [g, scaled_product(g, b.transposed, alpha), scaled_product(a.transposed, g, alpha)]

    return scores + mask, backward


def softmax(x: Ball, *, dim: int) -> Step:
    """A line of nothing but −inf is not judged. A backward pass may use the log-sum-exp."""
    x = kept(x)
    hidden, blind = x.value == -np.inf, (x.value == -np.inf).all(dim, keepdims=True)
    lost = blind | np.isinf(x.as_operand()[0]).any(dim, keepdims=True)
    y = unknown(stable.softmax(x, dim), lost)

    def backward(up: PendingSum) -> list[Ball]:
        again = (x - stable.logsumexp(x, dim, keepdims=True)).ignoring_overflow().exp()
        g, weights = kept(up.total), stored(either(y, again))
        centre = (weights * masked(g, hidden)).sum(dim, keepdims=True)
        return [unknown(masked(weights * (g - centre), hidden), lost)]

    return y, backward


def mean(x: Ball, *, dim: int) -> Step:
    def backward(up: PendingSum) -> list[Ball]:
        share = up.total / x.shape[dim]
        return [share.map(lambda part: np.broadcast_to(np.expand_dims(part, dim), x.shape))]

    return replace(kept(x).mean(dim), p=x.p), backward


def pieces(x: Ball, lengths: Sequence[int], dim: int) -> list[Ball]:
    return [x[(*[slice(None)] * dim, slice(*ends))] for ends in pairwise([0, *accumulate(lengths)])]


def slices(x: Ball, dim: int) -> list[Ball]:
    return [x[(*[slice(None)] * dim, i)] for i in range(x.shape[dim])]


def split(x: Ball, *, split_size_or_sections: Sequence[int], dim: int) -> Step:
    parts = pieces(x, split_size_or_sections, dim)
    return parts, lambda *ups: [joined([up.total for up in ups], dim)]


def unbind(x: Ball, *, dim: int = 0) -> Step:
    return slices(x, dim), lambda *ups: [joined([up.total for up in ups], dim, np.stack)]


def cat(*parts: Ball, dim: int) -> Step:
    return joined(parts, dim), lambda up: pieces(up.total, [x.shape[dim] for x in parts], dim)


def stack(*parts: Ball, dim: int = 0) -> Step:
    return joined(parts, dim, np.stack), lambda up: slices(up.total, dim)


def reshape(x: Ball, *, shape: Shape) -> Step:
    back = x.shape
    return x.map(lambda a: a.reshape(shape)), lambda up: [up.total.map(lambda a: a.reshape(back))]


def transpose(x: Ball, *, dim0: int, dim1: int) -> Step:
    def swapped(ball: Ball) -> Ball:
        return ball.map(lambda part: part.swapaxes(dim0, dim1))

    return swapped(x), lambda up: [swapped(up.total)]


def expand(x: Ball, *, size: Shape) -> Step:
    def backward(up: PendingSum) -> list[Ball]:
        return [replace(kept(up.total).summed_to(x.shape), p=x.p)]

    return x.map(lambda part: np.broadcast_to(part, size)), backward


def addcdiv(x: Ball, a: Ball, b: Ball, *, value: Ball) -> Step:
    quotient = in_any_order(value * a / b, [value, a], [b])
    # A divisor that has overflowed leaves zero.
    return x + widened(quotient, quotient.size * b.may_have_overflowed), None


def forward_only(function: Callable[..., Ball]) -> Callable[..., Step]:
    return lambda *args, **options: (function(*args, **options), None)


RULES: dict[str, Callable[..., Step]] = {
    **{rule.__name__: rule for rule in (add, mul, lerp, linear, bmm, baddbmm, softmax, mean)},
    **{rule.__name__: rule for rule in (split, unbind, cat, stack, reshape, transpose, expand)},
    "sigmoid": curve(logistic, logistic_slope),
    "tanh": curve(lambda x: x.apply(np.tanh), tanh_slope),
    "kept": lambda x: (kept(x), lambda up: [kept(up.total)]),
    "neg": forward_only(Ball.__neg__),
    "div": forward_only(Ball.__truediv__),
    "sqrt": forward_only(Ball.sqrt),
    "maximum": forward_only(Ball.maximum),
    "pow": forward_only(lambda x, exponent: power(x, exponent)),
    "addcmul": forward_only(lambda x, a, b, value: x + product(value, a, b)),
    "addcdiv": addcdiv,
}
