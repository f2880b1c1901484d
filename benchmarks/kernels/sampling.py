"""Correct grid_sample and affine_grid."""

from dataclasses import dataclass, field, replace
from math import prod
from typing import Any, Literal

import numpy as np

from opdiff.reference.sampling import read_affine_grid, read_grid_sample

from .arithmetic import Arithmetic, masked, quiet
from .interpolation import Interpolation, Taps
from .kernel import Array, Gradients


def to_rows(x: Array) -> Array:
    """(N, C, *sides) to one row of channels for each pixel."""
    return np.moveaxis(x, 1, -1).reshape(x.shape[0] * prod(x.shape[2:]), x.shape[1])


def from_rows(rows: Array, shape: tuple[int, ...]) -> Array:
    return np.moveaxis(rows.reshape(shape[0], *shape[2:], shape[1]), -1, 1)


@dataclass(frozen=True)
class Points:
    """Where a grid's points fall. The lists run over the sides of the image."""

    axes: list[Taps]
    rates: list[Array]
    """How fast the padded pixel coordinate moves with the grid's."""
    lost: Array
    start: Array


@dataclass(frozen=True)
class GridSample(Interpolation):
    formula: Literal["shift-first", "scale-first"] = "shift-first"

    def pixel(self, g: Array, size: int, aligned: bool) -> Array:
        if self.formula == "scale-first":
            return g * ((size - aligned) / 2) + (size - 1) / 2
        return (g + 1) / 2 * (size - 1) if aligned else ((g + 1) * size - 1) / 2

    def reflect(self, c: Array, size: int, aligned: bool) -> tuple[Array, Array]:
        """The mirrored coordinate, and whether it now runs backwards."""
        edge, span = 0.0 if aligned else -0.5, np.array(size - aligned).astype(c.dtype)
        if span == 0:
            return np.zeros_like(c), np.zeros(c.shape, bool)
        phase = np.fmod(abs(c - edge), span + span)
        returning = phase > span
        return np.where(returning, span + span - phase, phase) + edge, returning ^ (c < edge)

    def mirror(self, index: Array, size: int, aligned: bool) -> Array:
        period = max(2 * (size - aligned), 1)
        phase = index % period
        return np.where(phase < size, phase, period - phase - (not aligned))

    def nearest(self, c: Array) -> Array:
        return np.asarray(np.rint(c))

    def moving(self, c: Array, size: int) -> Array:
        """Where clamping leaves the coordinate free to move."""
        c = c.astype(np.float64)
        return (c > 0) & (c <= size - 1) if self.left else (c >= 0) & (c < size - 1)

    def rate(self, size: int, aligned: bool) -> float:
        return (size - aligned) / 2

    def axis(
        self, c: Array, size: int, mode: str, padding: str, aligned: bool
    ) -> tuple[Taps, Array]:
        rate = np.full(c.shape, self.rate(size, aligned), c.dtype)
        if mode == "bicubic":
            taps = self.cubic_taps(c, size, 4 + 3 * size * (padding == "reflection"))
            if padding == "reflection":
                taps = replace(taps, index=self.mirror(taps.index, size, aligned))
            if padding == "border":
                taps = replace(taps, index=np.clip(taps.index, 0, size - 1))
            return taps, rate
        if padding == "reflection":
            c, backwards = self.reflect(c, size, aligned)
            rate = np.where(backwards, -rate, rate)
        clamp = padding != "zeros"
        if mode == "nearest":
            limits = (0, size - 1) if clamp else (-1, size)
            index = np.clip(self.nearest(c).astype(np.float64), *limits).astype(np.int64)
            return Taps(index[None], np.ones_like(c)[None], size), rate
        return self.linear_taps(c, size, clamp), masked(self.moving(c, size) | (not clamp), rate)

    def locate(self, input: Array, grid: Array, mode: str, padding: str, align: Any) -> Points:
        read_grid_sample(input, grid, mode, padding, align)
        sides, aligned = input.shape[2:], bool(align)
        start = np.repeat(np.arange(len(grid)) * prod(sides), prod(grid.shape[1:-1]))
        axes, rates, lost = [], [], np.zeros(len(start), bool)
        for d, size in enumerate(sides):
            g = grid[..., -1 - d].ravel().astype(self.arithmetic.coordinate_type(grid.dtype, size))
            if padding == "reflection":
                # Reflection repeats every 4. Dropping whole periods is exact, and averts overflow.
                g = np.fmod(g, 4)
            c = self.pixel(g, size, aligned)
            lost |= np.isnan(c)
            taps, rate = self.axis(masked(~np.isnan(c), c), size, mode, padding, aligned)
            axes.append(replace(taps, index=np.where(np.isnan(c), -1, taps.index)))
            rates.append(rate)
        return Points(axes, rates, lost, start)

    @quiet
    def forward(
        self,
        input: Array,
        grid: Array,
        mode: str = "bilinear",
        padding_mode: str = "zeros",
        align_corners: bool | None = False,
    ) -> Array:
        points = self.locate(input, grid, mode, padding_mode, align_corners)
        out = self.sample(to_rows(self.arithmetic.load(input)), points.axes, points.start)
        out[points.lost] = np.nan
        return from_rows(out, input.shape[:2] + grid.shape[1:-1]).astype(input.dtype)

    @quiet
    def backward(
        self,
        upstream: Array,
        input: Array,
        grid: Array,
        mode: str = "bilinear",
        padding_mode: str = "zeros",
        align_corners: bool | None = False,
    ) -> Gradients:
        points = self.locate(input, grid, mode, padding_mode, align_corners)
        rows, pull = (to_rows(self.arithmetic.load(x)) for x in (input, upstream))
        by_input = from_rows(self.splat(pull, points.axes, len(rows), points.start), input.shape)
        by_grid = np.zeros((len(pull), len(points.axes)), grid.dtype)
        address = self.address(points.axes) + points.start
        values = self.fetch(rows, address, self.live(points.axes, False))
        for d, (taps, rate) in enumerate(zip(points.axes, points.rates, strict=True)):
            if taps.slope is not None:
                weights = [other.weight for other in points.axes]
                weights[d] = taps.slope
                change = self.arithmetic.total((self.blend(values, weights, False) * pull).T)
                by_grid[:, -1 - d] = masked(rate != 0, change * rate)
        return {"input": by_input.astype(input.dtype), "grid": by_grid.reshape(grid.shape)}


@dataclass(frozen=True)
class AffineGrid:
    arithmetic: Arithmetic = field(default_factory=Arithmetic)
    formula: Literal["quotient", "linspace"] = "quotient"

    def centres(self, size: int, aligned: bool, dtype: np.dtype[Any]) -> Array:
        if size == 1:
            return np.zeros(1, dtype)
        if self.formula == "quotient":
            return np.arange(1 - size, size, 2).astype(dtype) / (size - aligned)
        half = np.arange(size // 2).astype(dtype) * (2 / (size - 1)) - 1
        line = np.concatenate([half, np.zeros(size % 2, dtype), -half[::-1]])
        return line if aligned else line * (size - 1) / size

    def points(self, theta: Array, size: Any, align: Any) -> Array:
        """(x, y[, z], 1) of each pixel, as (*sides, coordinates)."""
        _, sides = read_affine_grid(theta, size)
        out = np.ones((*sides, len(sides) + 1), self.arithmetic.working_type(theta.dtype))
        for d, side in enumerate(reversed(sides)):
            dtype = self.arithmetic.coordinate_type(theta.dtype, side)
            out[..., d] = self.centres(side, bool(align), dtype).reshape(-1, *[1] * d)
        return out

    @quiet
    def forward(self, theta: Array, size: Any, align_corners: bool | None = False) -> Array:
        points = self.points(theta, size, align_corners)
        flat = points.reshape(-1, points.shape[-1])
        out = self.arithmetic.matmul(self.arithmetic.load(theta), flat.T).swapaxes(1, 2)
        return out.reshape(len(theta), *points.shape[:-1], theta.shape[1]).astype(theta.dtype)

    @quiet
    def backward(
        self, upstream: Array, theta: Array, size: Any, align_corners: bool | None = False
    ) -> Gradients:
        flat = self.points(theta, size, align_corners).reshape(-1, theta.shape[2])
        pull = self.arithmetic.load(upstream).reshape(len(theta), len(flat), theta.shape[1])
        return {"theta": self.arithmetic.matmul(pull.swapaxes(1, 2), flat).astype(theta.dtype)}
