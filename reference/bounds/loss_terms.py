"""What the losses' bounds share: weighted terms, kinks, and the reduction with its gradient.

A kernel may apply weights, the upstream gradient and the divisor of a mean in any order. It may
also leave out a term whose weight is zero, or multiply it by that zero.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..arguments import Array
from .balls import Ball


def ball(value: Any, like: Ball, radius: Any = 0.0, may_be_nonfinite: Any = False) -> Ball:
    value, radius, may_be_nonfinite = np.broadcast_arrays(
        np.asarray(value, np.float64), radius, may_be_nonfinite
    )
    return Ball(value, radius, may_be_nonfinite, np.zeros(value.shape, bool), like.p)


def widened(x: Ball, radius: Any = 0.0, may_be_nonfinite: Any = False) -> Ball:
    return replace(
        x,
        radius=np.asarray(x.radius + radius),
        may_be_nonfinite=np.asarray(x.may_be_nonfinite | may_be_nonfinite),
    )


def unknown(x: Ball, where: Array) -> Ball:
    """Anything is allowed where the definition says nothing."""
    return ball(0, x, np.inf, True).where(where, x) if where.any() else x


def weighted_product(first: Ball, *factors: Any, divisor: Any = None) -> Ball:
    """Multiply the factors and divide by `divisor`, in any order. A factor of None is left out."""
    parts = [first, *(Ball.of(x, first.p) for x in factors if x is not None)]
    if divisor is not None:
        divisor = Ball.of(divisor, first.p)
        inverse = 1 / divisor
        # A divisor that overflows leaves nothing of the quotient.
        parts.append(widened(inverse, inverse.size * divisor.as_operand()[1]))
    if len(parts) == 1:
        return first
    out, p = first, first.p
    for part in parts[1:]:
        out = out * part
    largest: Any = 1.0
    zero: Any = False
    for part in parts:
        largest = largest * np.maximum(part.size + part.radius, 1)
        zero = zero | ((part.value == 0) & (part.radius == 0))
    if len(parts) > 2 or divisor is not None:
        # The other factors magnify what a partial product loses to underflow.
        out = widened(out, len(parts) * p.floor * largest, largest > p.working.largest)
    if (nonfinite := ~np.isfinite(out.value)).any():
        # Where float64 itself overflowed, a kernel's rounding may have kept it just in range.
        out = unknown(out, nonfinite & out.may_overflow)
        least: Any = 1.0
        for part in parts:
            out = unknown(out, nonfinite & part.may_be_zero(part.radius))
            least = least * np.fmin(abs(part.value), 1)
        # An infinity may meet a partial product that has underflowed to 0.
        out = widened(out, may_be_nonfinite=nonfinite & (least <= p.floor) & (len(parts) > 2))
    if not np.any(zero):
        return out
    return ball(0, out, may_be_nonfinite=nonfinite | out.may_be_nonfinite).where(zero, out)


def either(a: Ball, b: Ball) -> Ball:
    """Cover two sound algorithms. Where only one of them meets inf − inf, NaN is allowed too."""
    finite = np.isfinite(a.value) & np.isfinite(b.value)
    radius = np.maximum(a.radius, b.radius + np.where(finite, abs(a.value - b.value), 0))
    differ = ~finite & (a.value != b.value) & ~(np.isnan(a.value) & np.isnan(b.value))
    return replace(
        a,
        radius=radius,
        may_be_nonfinite=a.may_be_nonfinite | b.may_be_nonfinite | b.may_overflow | differ,
    )


def kink_slope(x: Ball, below: float, above: float) -> Ball:
    """Bound a slope that jumps at x = 0. Where x may be on either side, all between is allowed."""
    radius, may_be_nonfinite = x.as_operand()
    at_kink = ~(abs(x.value) > radius) | may_be_nonfinite
    value = np.where(at_kink, (below + above) / 2, np.where(x.value > 0, above, below))
    return ball(value, x, at_kink * abs(above - below) / 2, may_be_nonfinite | np.isnan(x.value))


@dataclass(frozen=True)
class Reduction:
    name: str
    divisor: Ball | int
    """What the mean divides by."""

    def forward(self, terms: Ball) -> Ball:
        if self.name == "none":
            return terms
        total = terms.sum()
        if self.name == "sum":
            return total
        divisor = Ball.of(self.divisor, total.p)
        mean = weighted_product(total, divisor=divisor)
        if np.isnan(total.value / divisor.value):
            # The mean of nothing is NaN, though its sum is 0.
            mean = replace(mean, value=np.asarray(np.nan))
        # Each term may be divided first, and may then underflow, or be 0/0.
        return widened(mean, np.count_nonzero(terms.value) * total.p.floor, divisor.value == 0)

    def backward(self, upstream: Array, *factors: Any) -> Ball:
        """Bound the gradient of terms whose slope is Π `factors`. The first must be a ball."""
        return weighted_product(
            *factors, upstream, divisor=self.divisor if self.name == "mean" else None
        )
