"""What sampling and resizing share: taps around a coordinate, and blending their pixels."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import reduce
from math import prod
from typing import Literal

import numpy as np

from .arithmetic import Arithmetic, divided, masked
from .kernel import Array

SHARPNESS = -0.75


@dataclass(frozen=True)
class Taps:
    """Pixels along one axis and their weights, as (taps, points). An index may lie outside."""

    index: Array
    weight: Array
    size: int
    slope: Array | None = None
    """The derivative of each weight by the coordinate."""
    divisor: Array | None = None
    """What each point's sum is divided by afterwards."""


def along(x: Array, axis: int, rank: int) -> Array:
    """(taps, points) to a shape with one axis of taps for each of `rank` sides, then points."""
    return np.expand_dims(x, [other for other in range(rank) if other != axis])


def joined(combine: np.ufunc, parts: Sequence[Array]) -> Array:
    return reduce(combine, (along(part, axis, len(parts)) for axis, part in enumerate(parts)))


@dataclass(frozen=True)
class Interpolation:
    arithmetic: Arithmetic = field(default_factory=Arithmetic)
    blending: Literal["product", "nested", "lerp"] = "product"
    polynomial: Literal["horner", "expanded"] = "horner"
    left: bool = False
    """Whether a whole coordinate belongs to the cell on its left."""
    skip_zeros: bool = False
    """Whether a tap of zero weight goes unread."""

    def cell(self, c: Array, low: int, high: int) -> tuple[Array, Array]:
        """The pixel before `c`, clamped to [low, high], and the way from it to the next.

        The limits are applied in float64, since a half type may not hold them.
        """
        exact = np.clip(c.astype(np.float64), low, high)
        first = np.ceil(exact) - 1 if self.left else np.floor(exact)
        return first.astype(np.int64), (exact - first).astype(c.dtype)

    def linear_taps(self, c: Array, size: int, clamp: bool) -> Taps:
        first, t = self.cell(c, 0, size - 1) if clamp else self.cell(c, -3, size + 2)
        one = np.ones_like(t)
        return Taps(
            first + np.arange(2)[:, None], np.stack([1 - t, t]), size, np.stack([-one, one])
        )

    def cubic(self, d: Array, a: float) -> Array:
        """Keys' kernel at distances from 0 to 2."""
        if self.polynomial == "horner":
            near = ((a + 2) * d - (a + 3)) * d * d + 1
            far = ((a * d - 5 * a) * d + 8 * a) * d - 4 * a
        else:
            square, cube = d * d, d * d * d
            near = (a + 2) * cube - (a + 3) * square + 1
            far = a * cube - 5 * a * square + 8 * a * d - 4 * a
        return np.where(d <= 1, near, far)

    def cubic_slope(self, d: Array, a: float) -> Array:
        near = (3 * (a + 2) * d - 2 * (a + 3)) * d
        return np.where(d <= 1, near, (3 * a * d - 10 * a) * d + 8 * a)

    def cubic_taps(self, c: Array, size: int, margin: int = 4) -> Taps:
        first, t = self.cell(c, -margin, size - 1 + margin)
        distance = np.stack([1 + t, t, 1 - t, 2 - t])
        slope = self.cubic_slope(distance, SHARPNESS)
        slope[2:] = -slope[2:]
        return Taps(first + np.arange(-1, 3)[:, None], self.cubic(distance, SHARPNESS), size, slope)

    def address(self, axes: Sequence[Taps]) -> Array:
        """The flat pixel of each combination of taps."""
        strides = [prod(taps.size for taps in axes[d + 1 :]) for d in range(len(axes))]
        inside = [np.clip(taps.index, 0, taps.size - 1) for taps in axes]
        return joined(np.add, [i * stride for i, stride in zip(inside, strides, strict=True)])

    def live(self, axes: Sequence[Taps], skip_zeros: bool) -> Array:
        """Which combinations of taps read a pixel."""
        used = [(taps.index >= 0) & (taps.index < taps.size) for taps in axes]
        if skip_zeros:
            # Only on a pixel is a weight truly zero. Elsewhere it has been rounded to zero.
            weighed = [(taps.weight != 0) | (taps.weight != 1).all(axis=0) for taps in axes]
            used = list(map(np.logical_and, used, weighed))
        return joined(np.logical_and, used)

    def fetch(self, rows: Array, address: Array, live: Array) -> Array:
        return masked(live[..., None], rows[address])

    def blend(self, values: Array, weights: Sequence[Array], linear: bool) -> Array:
        """(*taps, points, channels) to (points, channels)."""
        weights = [weight.astype(values.dtype) for weight in weights]
        if self.blending == "product":
            terms = joined(np.multiply, weights)[..., None] * values
            return self.arithmetic.total(terms.reshape(prod(terms.shape[:-2]), *terms.shape[-2:]))
        for weight in reversed(weights):
            out = self.arithmetic.total(np.moveaxis(weight[..., None] * values, -3, 0))
            if self.blending == "lerp" and linear:
                a, b = np.moveaxis(values, -3, 0)
                stepped = a + weight[1, :, None] * (b - a)
                # The difference turns an infinite pixel into NaN, and can overflow.
                out = np.where(np.isfinite(stepped), stepped, out)
            values = out
        return values

    def sample(self, rows: Array, axes: Sequence[Taps], start: Array | int = 0) -> Array:
        """(pixels, channels) to (points, channels). A point's image begins at row `start`."""
        values = self.fetch(rows, self.address(axes) + start, self.live(axes, self.skip_zeros))
        linear = all(len(taps.index) == 2 and taps.slope is not None for taps in axes)
        return normalised(self.blend(values, [taps.weight for taps in axes], linear), axes)

    def splat(self, rows: Array, axes: Sequence[Taps], size: int, start: Array | int = 0) -> Array:
        """The transpose of `sample`."""
        weight = joined(np.multiply, [taps.weight.astype(rows.dtype) for taps in axes])
        live = self.live(axes, self.skip_zeros)
        terms = weight[..., None] * normalised(rows, axes)
        return self.add_rows(size, (self.address(axes) + start)[live], terms[live])

    def add_rows(self, size: int, index: Array, rows: Array) -> Array:
        return self.arithmetic.spread(size, index, rows)


def normalised(rows: Array, axes: Sequence[Taps]) -> Array:
    for taps in axes:
        if taps.divisor is not None:
            rows = divided(rows, taps.divisor[:, None])
    return rows
