"""The range of a sum. float16 data are summed in float32, so their sums cannot overflow.

A sum is a ball in `Precision.for_sums`, and so is whatever is computed from it as the left operand,
such as a mean. The functions here give that range to a count or to the squares of a norm, and take
it away again from a result that a kernel may keep in the data's type.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from .balls import Ball
from .precision import Precision


def count_of(count: Any, p: Precision) -> Ball:
    """Return a count. It is a sum of ones, so it may be rounded but has the range of a sum."""
    return count if isinstance(count, Ball) else Ball.of(count, p.for_sums)


def in_sum_range(x: Ball) -> Ball:
    """Return `x` as an operand of steps that may not overflow unless a sum would."""
    return replace(x, p=x.p.for_sums)


def in_power_range(x: Ball) -> Ball:
    """Return `x` as an operand of the powers in a norm, which may not underflow either."""
    return replace(x, p=x.p.for_powers)


def in_step_range(x: Ball, p: Precision) -> Ball:
    """Return `x` in the arithmetic `p` again, where it may overflow or underflow."""
    most = x.size + x.radius
    lost = 2 * (p.floor - x.p.floor) * (most > 0) * np.isfinite(x.value)
    overflows = x.may_overflow | (np.isfinite(x.value) & (most > p.working.largest))
    radius = p.flushed(x.size, x.radius + lost, p.working)
    return replace(x, radius=np.asarray(radius), may_overflow=np.asarray(overflows), p=p)
