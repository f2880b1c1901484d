"""Correct interpolate and upsampling_nearest2d."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import ceil, pi, prod
from typing import Any, Literal

import numpy as np

from opdiff.reference.resize import Axis, read_interpolate

from .arithmetic import divided, masked, quiet
from .interpolation import Interpolation, Taps
from .kernel import Array, Gradients

SUPPORT = {"bilinear": 1, "bicubic": 2, "lanczos": 3}


def leading(x: Array, positions: Sequence[int]) -> tuple[Array, tuple[int, ...]]:
    """The given axes flattened into rows, and the shape of the others."""
    front = np.moveaxis(x, positions, range(len(positions)))
    sides, rest = front.shape[: len(positions)], front.shape[len(positions) :]
    return front.reshape(prod(sides), prod(rest)), rest


def at_points(taps: Taps, points: Array) -> Taps:
    slope = None if taps.slope is None else taps.slope[:, points]
    divisor = None if taps.divisor is None else taps.divisor[points]
    return Taps(taps.index[:, points], taps.weight[:, points], taps.size, slope, divisor)


@dataclass(frozen=True)
class Resize(Interpolation):
    """An `Axis` serves only as the checked arguments of one axis."""

    formula: Literal["step", "offset", "quotient"] = "step"
    passes: Literal["first-to-last", "last-to-first", "joint"] = "last-to-first"
    divide_last: bool = False

    def step(self, axis: Axis) -> tuple[float, float]:
        """Input pixels for each output pixel, as a numerator and a denominator."""
        if axis.align_corners:
            return (axis.size - 1) * (axis.out > 1), max(axis.out - 1, 1)
        return (1, axis.scale) if axis.scale else (axis.size, axis.out)

    def coordinate(self, axis: Axis, centred: bool, shift: float, dtype: np.dtype[Any]) -> Array:
        """`(i + 1/2) * step - shift` if centred, else `i * step`."""
        above, below = self.step(axis)
        half, shift = (0.5, shift) if centred else (0.0, 0.0)
        if self.formula == "quotient":
            return (((np.arange(axis.out) + half) * above - shift * below) / below).astype(dtype)
        i, step = np.arange(axis.out).astype(dtype), np.array([above / below]).astype(dtype)
        if self.formula == "offset":
            return np.asarray(i * step + (half * step - shift))
        return np.asarray((i + half) * step - shift)

    def picks(self, axis: Axis, dtype: np.dtype[Any]) -> Array:
        """The pixel that a nearest mode copies. It is never computed in a half type."""
        single = dtype.kind not in "biu" and dtype.itemsize < 8 and self.formula != "quotient"
        work = np.dtype(np.float32 if single else np.float64)
        c = self.coordinate(axis, axis.mode == "nearest-exact", 0, work)
        return np.asarray(np.minimum(c.astype(np.int64), axis.size - 1))

    def span(self, axis: Axis) -> tuple[Array, Array]:
        """The first pixel of each output's cell, and one past its last."""
        edges = np.arange(axis.out + 1) * axis.size
        return edges[:-1] // axis.out, (edges[1:] + axis.out - 1) // axis.out

    def averaging(self, index: Array, weight: Array, size: int, total: Array) -> Taps:
        if self.divide_last:
            return Taps(index, weight, size, divisor=total)
        return Taps(index, divided(weight, total), size)

    def filter(self, d: Array, mode: str) -> Array:
        if mode == "bilinear":
            weight = 1 - d
        elif mode == "bicubic":
            weight = self.cubic(d, -0.5)
        else:
            x = d * pi
            weight = masked(d != np.rint(d), np.sin(x) / x * (np.sin(x / 3) / (x / 3)))
            weight = np.where(x / 3 == 0, np.ones_like(d), weight)
        return masked(d < SUPPORT[mode], weight)

    def stretch(self, axis: Axis) -> float:
        above, below = self.step(axis)
        return max(above / below, 1)

    def antialiased(self, axis: Axis, c: Array) -> Taps:
        stretch = self.stretch(axis)
        reach = SUPPORT[axis.mode] * stretch
        centre = np.clip(c.astype(np.float64), -0.5, axis.size - 0.5)
        first = np.maximum(np.floor(centre - reach), 0).astype(np.int64)
        index = first + np.arange(min(ceil(2 * reach) + 2, axis.size))[:, None]
        distance = abs(index - centre).astype(c.dtype) / stretch
        weight = masked(index < axis.size, self.filter(distance, axis.mode))
        crossing = (distance == np.rint(distance)) & (distance != 0)
        index = np.where((distance < SUPPORT[axis.mode]) & ~crossing, index, -1)
        return self.averaging(index, weight, axis.size, self.arithmetic.total(weight))

    def taps(self, axis: Axis, dtype: np.dtype[Any]) -> Taps:
        if axis.mode.startswith("nearest"):
            return Taps(self.picks(axis, dtype)[None], np.ones((1, axis.out)), axis.size)
        work = self.arithmetic.coordinate_type(dtype, max(axis.size, axis.out))
        if axis.mode == "area":
            start, stop = self.span(axis)
            index = start + np.arange((stop - start).max())[:, None]
            index = np.where(index < stop, index, -1)
            return self.averaging(index, (index >= 0).astype(work), axis.size, stop - start)
        from_corner = axis.align_mode == 1 and axis.mode.endswith("linear") and not axis.antialias
        c = self.coordinate(axis, not (axis.align_corners or from_corner), 0.5, work)
        if axis.antialias:
            return self.antialiased(axis, c)
        if axis.mode == "bicubic":
            taps = self.cubic_taps(c, axis.size)
            return replace(taps, index=np.clip(taps.index, 0, axis.size - 1))
        return self.linear_taps(c, axis.size, True)

    def run(self, x: Array, axes: Sequence[Axis], transposed: bool) -> Array:
        ordered = axes[::-1] if self.passes == "last-to-first" else axes
        groups = [list(axes)] if self.passes == "joint" else [[axis] for axis in ordered]
        out = self.arithmetic.load(x)
        for group in reversed(groups) if transposed else groups:
            positions, outs = [axis.position for axis in group], [axis.out for axis in group]
            points = np.indices(outs).reshape(len(group), -1)
            taps = [at_points(self.taps(a, x.dtype), p) for a, p in zip(group, points, strict=True)]
            rows, rest = leading(out, positions)
            sides = [axis.size for axis in group] if transposed else outs
            rows = self.splat(rows, taps, prod(sides)) if transposed else self.sample(rows, taps)
            out = np.moveaxis(rows.reshape(*sides, *rest), range(len(group)), positions)
        return out.astype(x.dtype)

    def resized(self, x: Array, axes: Sequence[Axis]) -> Array:
        if not axes[0].mode.startswith("nearest"):
            return self.run(x, axes, False)
        for axis in axes:
            x = x.take(self.picks(axis, x.dtype), axis.position)
        return x


class Interpolate(Resize):
    @quiet
    def forward(
        self,
        input: Array,
        size: Any = None,
        scale_factor: Any = None,
        mode: str = "nearest",
        align_corners: bool | None = None,
        recompute_scale_factor: bool | None = None,
        antialias: bool = False,
        *,
        align_mode: int = 0,
        data_format: str | None = None,
    ) -> Array:
        options = (size, scale_factor, mode, align_corners, recompute_scale_factor, antialias)
        _, axes = read_interpolate(input, *options, align_mode=align_mode, data_format=data_format)
        return self.resized(input, axes)

    @quiet
    def backward(self, upstream: Array, *args: Any, **options: Any) -> Gradients:
        return {"input": self.run(upstream, read_interpolate(*args, **options)[1], True)}


class UpsamplingNearest2d(Resize):
    @quiet
    def forward(
        self, input: Array, size: Any = None, scale_factor: Any = None, *, data_format: str = "NCHW"
    ) -> Array:
        if input.ndim != 4:
            raise ValueError(f"input must be 4-D, not {input.ndim}-D")
        _, axes = read_interpolate(input, size, scale_factor, data_format=data_format)
        return self.resized(input, axes)

    backward = Interpolate.backward
