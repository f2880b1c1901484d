"""How far a kernel's interpolation weights may be from the exact ones."""

import numpy as np

from ..arguments import Array
from ..taps import CUBIC, LANCZOS, LINEAR, PILLOW_CUBIC, Filter, is_whole
from .precision import Precision

STEEPEST = {LINEAR: 1.0, CUBIC: 1.35, PILLOW_CUBIC: 1.4, LANCZOS: 1.5}
"""The largest slope of each filter, rounded up."""


def radius(filter: Filter, shift: Array, stretch: float = 1) -> float:
    """Return a radius that holds every pixel that can get weight, even one at the very edge."""
    return filter.support * stretch + float(shift.max(initial=0)) + 1 / 64


def weight_slack(filter: Filter, offset: Array, shift: Array, p: Precision) -> Array:
    """Return the error of each weight, when its `offset` may be off by `shift`."""
    d = abs(offset)
    # Two roundings cover both `1 - t` and the nested form `a + t * (b - a)`.
    roundings: Array | float = 2
    if filter is LANCZOS:
        roundings = 12
    elif filter is not LINEAR:
        # A cubic of a number with very few digits is exact in any form. Otherwise the error
        # grows with the polynomial on absolute values, which cancels heavily in the outer lobe.
        digits = (p.working.digits - 7) // 3
        exact = (shift == 0) & is_whole(d * 2.0**digits)
        inner, outer = (1.5 * d + 2.5) * d * d + 1, ((0.75 * d + 3.75) * d + 6) * d + 3
        roundings = np.where(exact, 2, 2 * np.where(d + shift < 1, inner, outer))
    slack = STEEPEST[filter] * shift + roundings * p.unit
    return np.where(d <= filter.support + shift, slack, 0)


def cubic_slope(offset: Array, shift: Array, p: Precision) -> tuple[Array, Array]:
    """Return the derivative of the `CUBIC` filter, and its error by the same reasoning."""
    d = abs(offset)
    slope = np.where(d <= 1, (3.75 * d - 4.5) * d, -0.75 * (d - 2) * (3 * d - 4))
    magnitude = np.where(d + shift < 1, (3.75 * d + 4.5) * d + 1, (2.25 * d + 7.5) * d + 6)
    slack = 4.5 * shift + 3 * magnitude * p.unit
    return np.sign(offset) * slope * (d < 2), slack * (d <= 2 + shift)
