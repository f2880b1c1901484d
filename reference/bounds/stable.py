"""The sound algorithms for sums of exponentials and for variances, on balls.

They subtract the maximum or the mean before anything else, so their bounds refuse
exp(x) / Σexp(x), x − logsumexp(x) and E[x²] − E[x]² where those go wrong.
`axes` is an axis or a tuple of them, and () reduces nothing, as in NumPy.
"""

from dataclasses import replace
from math import prod

import numpy as np

from ..arguments import Array
from .ball_rules import ball_like, rounded_too, tighter, widened
from .balls import Ball
from .ranges import in_sum_range
from .rules import finite_part

Axes = int | tuple[int, ...]

RESCALING = 3
"""Roundoffs that a term loses whenever a running maximum grows: an exponential and a product."""
RECORDS = 64
"""How often a running maximum of random data can grow. It does so about ln K times in K terms."""


def count(x: Ball, axes: Axes) -> int:
    return prod(x.shape[axis] for axis in np.atleast_1d(axes).astype(int))


def _squeezed(x: Ball, axes: Axes, keepdims: bool) -> Ball:
    return x if keepdims else x.map(lambda part: np.squeeze(part, axes))


def _top(x: Array, axes: Axes) -> Array:
    return np.asarray(x.max(axes, keepdims=True, initial=-np.inf))


def _shifted(x: Ball, top: Array, axes: Axes) -> tuple[Ball, Ball]:
    """Return x − top and its exponential. An error in `top` cancels, apart from its rounding."""
    top_error = finite_part(_top(x.value + x.radius, axes) - top)
    # The top is no smaller than any x, so the digits that are lost are those of each x.
    shifted = x - ball_like(np.broadcast_to(top, x.shape), x)
    shifted = replace(shifted, radius=shifted.radius + x.p.unit * np.maximum(top_error, 0))
    # A difference that overflows does no harm: its exponential is zero either way.
    terms = shifted.ignoring_overflow().exp()
    # A kernel that makes one pass rescales what it has summed before it meets the maximum.
    most = min(count(x, axes) - 1, RECORDS if x.p.random else np.inf)
    rescalings = most * (x.value - x.radius < top)
    roundoffs = x.p.chain(RESCALING * rescalings, 0) / x.p.unit
    rescaled = terms.step(terms.value, terms.radius, terms.may_be_nonfinite, roundoffs, 0, 0)
    return shifted, replace(rescaled, noise=terms.noise)


def logsumexp(x: Ball, axes: Axes, keepdims: bool = False) -> Ball:
    """The result is −inf for no terms or only −inf, +inf if one is +inf, and NaN if one is NaN."""
    top = _top(x.value, axes)
    shift = finite_part(top)
    _, terms = _shifted(x, shift, axes)
    total = terms.sum(axes, keepdims=True).log() + ball_like(shift, x)
    limit = ball_like(top, x, 0.0, np.any(x.may_have_overflowed, axes, keepdims=True))
    return _squeezed(total.where(np.isfinite(top), limit), axes, keepdims)


def softmax(x: Ball, axes: Axes) -> Ball:
    """The result is NaN throughout a slice that holds NaN or +inf, or only −inf."""
    _, terms = _shifted(x, _top(x.value, axes), axes)
    addends = terms
    if x.p.rounds_functions_once:
        # Exponentials that are truncated are too small above and below the line, so once is enough.
        addends = replace(terms, radius=terms.radius - x.p.unit * terms.size)
    return terms / addends.sum(axes, keepdims=True)


def log_softmax(x: Ball, axes: Axes) -> Ball:
    """The result is NaN where that of `softmax` is."""
    shifted, terms = _shifted(x, _top(x.value, axes), axes)
    result = shifted.ignoring_overflow() - terms.sum(axes, keepdims=True).log()
    # What overflowed to −inf stays so.
    return replace(result, may_overflow=result.may_overflow | shifted.may_overflow)


def through_maximum(gradient: Ball, x: Ball, axes: Axes) -> Ball:
    """Widen the gradient of a shifted x, for autograd that differentiates the shift as well.

    That gives the largest x a sum over its whole slice, which is zero but for its errors. In one
    pass, so does each x that is the largest so far, with terms that are no larger than its own.
    """
    if (terms := count(x, axes)) <= 1:
        return gradient
    top, (axis, *others) = _top(x.value, axes), np.atleast_1d(axes).tolist()
    leads = x.value == (top if others else np.maximum.accumulate(x.value, axis))
    share = finite_part(np.minimum(terms * np.exp(x.value - top), 1)) * leads
    residue = finite_part(gradient.sum(axes, keepdims=True).radius)
    return widened(gradient, residue * share)


def centre(x: Ball, axes: Axes, keepdims: bool = False) -> Ball:
    """Return the mean, from a sum in any order or from Welford's updates m += (x − m) / k."""
    mean = x.mean(axes, keepdims=True)
    if count(x, axes) <= 1:
        return _squeezed(x.sum(axes, keepdims=True) if count(x, axes) else mean, axes, keepdims)
    # Each x − m is at most the range, and is rounded three times.
    span = 2 * np.maximum(_top(abs(finite_part(x.value - mean.value)), axes), 0)
    running = widened(mean, x.p.chain(3, 0) * span)
    return _squeezed(running, axes, keepdims)


def variance(x: Ball, axes: Axes, correction: float = 0, keepdims: bool = False) -> Ball:
    """Return Σ(x − mean)² / max(K − correction, 0), by two passes, or Welford's or Chan's updates.

    The updates multiply deviations from running means, whose squares add up to at most twice the
    result's sum Q. So means that are off by δ move Q by at most 2δ·√(2KQ) + Kδ². That is linear
    in the data's offset, where E[x²] − E[x]² is quadratic. NaN if a term is not finite.
    """
    terms, p = count(x, axes), x.p
    mean = centre(x, axes, keepdims=True)
    (own, may_be_nonfinite), (mean_error, lost) = x.as_operand(), mean.as_operand()
    squares = np.asarray(np.sum((x.value - mean.value) ** 2, axes, keepdims=True))
    size = finite_part(squares)
    # The length of the vector of errors in the deviations. A lone term has none.
    error_norm = np.sqrt(np.sum((own + mean_error) ** 2, axes, keepdims=True)) * (terms > 1)
    radius = 2 * error_norm * np.sqrt(2) * np.sqrt(size) + error_norm**2
    some = (terms > 1) & (np.sum(x.size + own, axes, keepdims=True) > 0)
    # Chan's update multiplies a squared difference of means by two counts before it divides.
    overflows = (terms > 1) & ~(max(terms, 4) * (size + radius) <= p.sums.largest)
    overflows |= 2 * _top(abs(finite_part(x.value - mean.value)), axes) > p.working.largest
    finite = np.all(np.isfinite(x.value), axes, keepdims=True)
    may_be_nonfinite = np.any(may_be_nonfinite, axes, keepdims=True) | lost | overflows
    total = in_sum_range(x).step(
        squares, radius, may_be_nonfinite, p.chain(terms + 5, 4) / p.unit, 2 * terms * some, finite
    )
    if p.random:
        # Welford's update multiplies two deviations too, each of which is rounded once.
        deviations = rounded_too(ball_like(x.value - mean.value, x), abs(x.value - mean.value))
        likely = (deviations * deviations).sum(axes, keepdims=True)
        total = tighter(total, widened(likely, radius + 2 * terms * p.floor))
    return _squeezed(total / max(terms - correction, 0), axes, keepdims)
