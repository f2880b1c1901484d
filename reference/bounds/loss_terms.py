"""What the losses' bounds share: weighted terms, kinks, and the reduction with its gradient.

A kernel may apply weights, the upstream gradient and the divisor of a mean in any order. It may
also leave out a term whose weight is zero, or multiply it by that zero.
"""

from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import numpy as np

from ..arguments import Array
from .ball_rules import ball_like, product, unknown, widened
from .balls import Ball
from .ranges import count_of


def weighted_product(first: Ball, *factors: Any, divisor: Any = None) -> Ball:
    """Multiply the factors and divide by `divisor`, in any order. A factor of None is left out.

    Unlike in `product`, a factor of zero gives zero even beside NaN, since the term may be skipped.
    """
    parts = [first, *(Ball.of(x, first.p) for x in factors if x is not None)]
    if divisor is not None:
        divisor = Ball.of(divisor, first.p)
        inverse = 1 / divisor
        # A divisor that overflows leaves nothing of the quotient.
        parts.append(widened(inverse, inverse.size * divisor.may_have_overflowed))
    if len(parts) == 1:
        return first
    out = product(*parts) if len(parts) > 2 or divisor is not None else first * parts[1]
    if (nonfinite := ~np.isfinite(out.value)).any():
        # Where float64 itself overflowed, a kernel's rounding may have kept it just in range.
        out = unknown(out, nonfinite & out.may_overflow)
        for part in parts:
            out = unknown(out, nonfinite & part.may_be_zero())
    zero = reduce(np.logical_or, (part.is_zero for part in parts))
    if not zero.any():
        return out
    return ball_like(0, out, may_be_nonfinite=nonfinite | out.may_be_nonfinite).where(zero, out)


def kink_slope(x: Ball, below: float, above: float) -> Ball:
    """Bound a slope that jumps at x = 0. Where x may be on either side, all between is allowed."""
    radius, may_be_nonfinite = x.as_operand()
    at_kink = ~(abs(x.value) > radius) | may_be_nonfinite
    value = np.where(at_kink, (below + above) / 2, np.where(x.value > 0, above, below))
    return ball_like(
        value, x, at_kink * abs(above - below) / 2, may_be_nonfinite | np.isnan(x.value)
    )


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
        divisor = count_of(self.divisor, factors[0].p) if self.name == "mean" else None
        return weighted_product(*factors, upstream, divisor=divisor)
