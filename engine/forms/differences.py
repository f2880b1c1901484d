"""The derivative of any allowed answers along a line, by finite differences of the reference.

Five values give the derivative, by Richardson's extrapolation of two central differences. Their
third and fourth differences say how smooth the function is there, which bounds the truncation and
shows a kink, a jump or a pole. A kernel may be off by as much as the same differences would be if
each value were off by its own bound. So the rule needs no formula of any operator, and applying it
twice gives a second derivative.
"""

from collections.abc import Callable, Sequence
from functools import cache

import numpy as np

from ...reference.bounds.expected import Expected
from ...reference.bounds.precision import Precision

Line = Callable[[int], Sequence[Expected]]
"""Returns the allowed answers so many steps from the point."""

OFFSETS = (-2, -1, 0, 1, 2)
SLOPE = np.array([1, -8, 0, 8, -1]) / 12
THIRD, FOURTH = np.array([-1, 2, 0, -2, 1]) / 2, np.array([1, -4, 6, -4, 1])
ROUGH = 1 / 16
"""Where the higher differences pass this share of the first, it says nothing of the derivative."""
TOO_WIDE = 1 / 4
ROUNDINGS = 16
"""The roundings in a kernel's own formula for a derivative, beside those of the function."""


def step_for(p: Precision) -> float:
    """Balance truncation, which grows as step², against rounding, which grows as unit / step.

    The factor is no power of two, so that no period of a sawtooth divides the step.
    """
    return float(1.13 * max(p.unit, p.output.unit) ** (1 / 3))


def derivative(line: Line, step: float, p: Precision, blur: float) -> Line:
    """Return the derivative along a line. `blur` is the rounding of a point's coordinates."""
    line = cache(line)

    def at(offset: int) -> list[Expected]:
        points = zip(*(line(offset + k) for k in OFFSETS), strict=True)
        return [slope(each, step, p, blur) for each in points]

    return at


def slope(points: Sequence[Expected], step: float, p: Precision, blur: float) -> Expected:
    centre = points[len(points) // 2]
    values = np.array([each.value for each in points])
    errors = np.array([each.error for each in points]) + 2 * p.output.unit * abs(values)
    value, third, fourth = (np.tensordot(w, values, 1) / step for w in (SLOPE, THIRD, FOURTH))
    rough, size = abs(third) + abs(fourth), abs(value)
    scale = float(size[np.isfinite(size) & (rough <= ROUGH * size)].max(initial=0))
    noise = 2 * (errors.max(0) + blur * scale) / step
    smooth = rough <= ROUGH * size + noise
    # Tangents are about 1, and a formula such as 1 − sigmoid(x) is off by a roundoff of that.
    error = noise + rough + ROUNDINGS * max(p.unit, p.output.unit) * (size + 1)
    error = np.where(smooth & (error < TOO_WIDE * (size + 1)), error, np.inf)
    # Where the kernel may take another answer, it has that answer's derivative.
    for other in (other for each in points for other in each.others):
        error.reshape(-1)[other.position] = np.inf
    # Near the end of the type's range, the terms of a formula may overflow.
    known = np.isfinite(error) & (ROUNDINGS * (size + abs(centre.value)) < p.output.largest)
    # What is left of terms that cancel is the reference's own rounding, and reads better as zero.
    is_zero = size < error / 2
    return Expected(
        np.where(known & ~is_zero, value, 0),
        np.where(known, error + size * is_zero, np.inf),
        np.bitwise_or.reduce([each.special for each in points]),
        max(scale, centre.scale),
    )
