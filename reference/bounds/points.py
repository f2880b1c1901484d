"""Where a kernel may put the points of a grid, given that it rounds their coordinates."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arguments import Array
from ..sampling import FILTERS, Axis
from ..taps import Taps, clamped, is_whole, window
from .precision import Precision
from .weights import cubic_slope, radius, weight_slack


@dataclass(frozen=True)
class Points:
    """The points along one axis, with what rounding can do to them."""

    axis: Axis
    p: Precision
    error: Array
    """How far the coordinate may be off before padding."""
    full_shift: Array
    """How far it may be off after padding. This is zero for a point that is surely clamped."""
    uncertain: Array
    """Whether that is half a pixel or more."""
    shift: Array
    """`full_shift`, but zero for an uncertain point, which is bounded in another way."""
    overflows: Array

    @staticmethod
    def along(axis: Axis, p: Precision) -> "Points":
        c, centre = axis.coordinate, axis.centre
        error, largest = coordinate_error(axis, p)
        shift = error
        if axis.padding_mode != "reflection":
            shift = np.where(np.isinf(c), 0, np.maximum(error - abs(c - centre), 0))
        if axis.size > 2**p.coordinate.digits:
            # The format cannot hold the last pixel's index, which is where a clamp ends up.
            shift = np.maximum(shift, p.coordinate_unit * centre)
        shift = np.where(axis.undefined | np.isnan(shift), np.inf, shift)
        uncertain, overflows = shift >= 0.5, ~(largest <= p.coordinate.largest)
        return Points(axis, p, error, shift, uncertain, np.where(uncertain, 0, shift), overflows)

    def span(self) -> tuple[Array, Array]:
        """Return the first and last pixel that can get weight. They may lie outside the image."""
        support = 2 if self.axis.mode == "bicubic" else 1
        distance = np.minimum(self.full_shift, self.axis.size + 8) + support
        centre = self.axis.centre
        first, last = np.floor(centre - distance) + 1, np.ceil(centre + distance) - 1
        return first.astype(np.int64), last.astype(np.int64)

    def taps(self) -> Taps:
        filter, shift = FILTERS[self.axis.mode], self.shift[:, None]
        index, offset = window(self.axis.centre, radius(filter, shift))
        return self.axis.place(
            index, filter.weight(offset), weight_slack(filter, offset, shift, self.p)
        )

    @cached_property
    def candidates(self) -> Array:
        """The first and last pixel that nearest sampling may take, as two rows."""
        centre = self.axis.centre
        ends: Array = np.rint([centre - self.shift, centre + self.shift]).astype(np.int64)
        return ends if self.axis.padding_mode == "zeros" else clamped(ends, self.axis.size)

    @property
    def tied(self) -> Array:
        return np.asarray(self.candidates[0] != self.candidates[1])

    def nearest_taps(self, shared: bool) -> Taps:
        """Put a tap on every candidate. Its weight is one or, if `shared`, anything up to one."""
        first, last = self.candidates[:, :, None]
        index = first + np.arange((last - first).max(initial=0) + 1)
        if not shared:
            return self.axis.place(np.minimum(index, last), np.ones(index.shape))
        half = 0.5 * (index <= last)
        return self.axis.place(index, np.where(last > first, half, 2 * half), half * (last > first))

    def derivative(self, side: int) -> tuple[Taps, Array]:
        """Return the taps' derivative on one `side` of the point, and the chain rule's factor."""
        axis, c = self.axis, self.axis.coordinate
        # The nudge must survive the rounding of the reflection that follows.
        c = c + side * np.maximum(self.error, 2.0**-49 * (abs(c) + axis.size))
        c = np.where(np.isfinite(c) & ~self.uncertain, c, axis.centre - 2 * axis.size - 8)
        span = axis.size - 1 if axis.align_corners else axis.size
        factor = np.full(len(c), span / 2)
        if axis.padding_mode == "reflection" and span:
            low = 0 if axis.align_corners else -0.5
            factor *= np.where((c - low) % (2 * span) < span, 1, -1)
        if axis.mode == "bicubic":
            index, offset = window(axis.centre, radius(FILTERS["bicubic"], self.shift))
            return axis.place(index, *cubic_slope(offset, self.shift[:, None], self.p)), factor
        centre = axis.padded(c)
        if axis.padding_mode != "zeros":
            factor *= (centre > 0) & (centre < axis.size - 1)
            centre = np.minimum(centre, max(axis.size - 2, 0))
        index = np.floor(centre).astype(np.int64)[:, None] + np.arange(2)
        weight = np.broadcast_to([-1.0, 1.0], index.shape)
        return axis.place(index, weight, np.full(index.shape, 2 * self.p.unit)), factor


def coordinate_error(axis: Axis, p: Precision) -> tuple[Array, Array]:
    """Return how far rounding can move each pixel coordinate, and its largest intermediate.

    Every usual form of the mapping rounds three numbers no larger than `(|g| + 1) * size / 2`,
    and a fourth if the size does not fit the format. A coordinate with few digits is exact.
    """
    digits, shifted = p.coordinate.digits, abs(axis.g) + 1
    extent = shifted * (axis.size - axis.align_corners) / 2
    error = (3 if 2 * axis.size <= 2**digits else 4) * extent
    largest = np.maximum(2 * extent, shifted)
    if axis.padding_mode == "reflection":
        error = error + 2 * extent + 4 * axis.size
        largest = largest + 2 * axis.size
    fraction_digits = digits - 1 - np.frexp(largest)[1]
    exact = (largest < 2.0 ** (digits - 1)) & is_whole(np.ldexp(axis.g, fraction_digits))
    return np.where(exact, 0, error * p.coordinate_unit), largest
