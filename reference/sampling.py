"""Sampling an image at given points: grid_sample, and affine_grid, which makes such points."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from math import prod
from operator import mul

import numpy as np
from numpy.typing import ArrayLike

from .arguments import Array, Ints, flag, integers, one_of, real
from .blocks import in_blocks
from .taps import CUBIC, LINEAR, Taps, clamped, window

MODES, PADDING_MODES = ("bilinear", "nearest", "bicubic"), ("zeros", "border", "reflection")
FILTERS = {"bilinear": LINEAR, "bicubic": CUBIC}
MOST_TAPS = 16


def grid_sample(
    input: ArrayLike,
    grid: ArrayLike,
    mode: str = "bilinear",
    padding_mode: str = "zeros",
    align_corners: bool | None = False,
) -> Array:
    """Sample `input` (N, C, [D,] H, W) at the points of `grid` (N, [D',] H', W', 2 or 3).

    A point is (x, y[, z]): the width comes first. Each coordinate runs from -1 to 1 across the
    image. A point is undefined, and gives NaN, if its pixel coordinate is NaN or, under
    reflection, infinite.
    """
    call = read_grid_sample(input, grid, mode, padding_mode, align_corners)
    pixels = np.ascontiguousarray(call.pixels)

    def sampled(points: slice) -> Array:
        axes = [replace(axis, g=axis.g[points]) for axis in call.axes]
        taps = call.joined((axis.taps() for axis in axes), points)
        out = taps.copy(pixels) if mode == "nearest" else taps.apply(pixels, 0)
        out[reduce(np.logical_or, (axis.undefined for axis in axes))] = np.nan
        return out

    return call.as_output(in_blocks(sampled, len(call.owners), pixels.shape[1] + MOST_TAPS))


def affine_grid(theta: ArrayLike, size: Ints, align_corners: bool | None = False) -> Array:
    """Map each pixel centre of an image of shape `size` through `theta` (N, 2, 3) or (N, 3, 4)."""
    matrices, sides = read_affine_grid(theta, size)
    points = homogeneous_points(sides, flag("align_corners", align_corners))
    return as_grid(points.apply(matrices, 2), sides)


def pixel_coordinate(g: Array, size: int, align_corners: bool) -> Array:
    """Map [-1, 1] to pixels: to the outer centres if aligned, else to the outer edges."""
    with np.errstate(over="ignore", invalid="ignore"):
        if align_corners:
            return np.asarray((g + 1) / 2 * (size - 1))
        return np.asarray(((g + 1) * size - 1) / 2)


def grid_coordinate(c: Array, size: int, align_corners: bool) -> Array:
    """Map pixels to [-1, 1]. This is the inverse of `pixel_coordinate`."""
    from_start = 2 * c / max(size - 1, 1) if align_corners else (2 * c + 1) / size
    return np.asarray(from_start - 1)


def reflect(c: Array, size: int, align_corners: bool) -> Array:
    """Mirror a pixel coordinate into the image, about the places that -1 and 1 map to."""
    low, span = (0, size - 1) if align_corners else (-0.5, size)
    if span == 0:
        return np.zeros_like(c)
    phase = np.fmod(abs(c - low), 2 * span)
    return np.asarray(low + np.minimum(phase, 2 * span - phase))


@dataclass(frozen=True)
class Axis:
    """One coordinate of every point, and the side of the image that it runs along."""

    g: Array
    size: int
    mode: str
    padding_mode: str
    align_corners: bool

    @cached_property
    def raw(self) -> Array:
        return pixel_coordinate(self.g, self.size, self.align_corners)

    @cached_property
    def undefined(self) -> Array:
        reflected = self.padding_mode == "reflection"
        return np.asarray(~np.isfinite(self.raw) if reflected else np.isnan(self.raw))

    @cached_property
    def coordinate(self) -> Array:
        """The pixel coordinate before padding, or zero for an undefined point."""
        return np.where(self.undefined, 0, self.raw)

    @cached_property
    def centre(self) -> Array:
        return self.padded(self.coordinate)

    def padded(self, c: Array) -> Array:
        """Return where the taps are centred. Bicubic pads each tap; the others pad the point."""
        if self.padding_mode == "reflection":
            c = reflect(c, self.size, self.align_corners)
        if self.padding_mode == "zeros" or self.mode == "bicubic":
            # From here outwards every tap is padding, so nothing changes any more.
            return c.clip(-4, self.size + 3)
        return c.clip(0, self.size - 1)

    def place(self, index: Array, weight: Array, slack: Array | None = None) -> Taps:
        """Return taps at pixels that may lie outside the image, moved as the padding says."""
        pads_taps = self.mode == "bicubic" and self.padding_mode != "zeros"
        if pads_taps and self.padding_mode == "reflection":
            index = reflect(index, self.size, self.align_corners).astype(np.int64)
        pixel = clamped(index, self.size)
        if not pads_taps:
            inside = pixel == index
            weight, slack = weight * inside, None if slack is None else slack * inside
        return Taps(pixel, weight, self.size, slack)

    def neighbours(self) -> tuple[Array, Array]:
        """Return the pixels around each point, even outside the image, and their weights."""
        if self.mode == "nearest":
            # rint rounds a half to the even pixel.
            return np.rint(self.centre).astype(np.int64)[:, None], np.ones((len(self.g), 1))
        index, offset = window(self.centre, FILTERS[self.mode].support)
        return index, FILTERS[self.mode].weight(offset)

    def taps(self) -> Taps:
        return self.place(*self.neighbours())


@dataclass(frozen=True)
class Sampling:
    """A valid call of grid_sample, seen as one row of channels for each pixel and each point."""

    image: Array
    grid: Array
    axes: tuple[Axis, ...]

    @property
    def pixels(self) -> Array:
        return as_rows(self.image)

    @cached_property
    def owners(self) -> Array:
        """The image of the batch that each point samples."""
        return np.arange(len(self.image)).repeat(prod(self.grid.shape[1:-1]))

    def joined(self, along_axes: Iterable[Taps], points: slice = slice(None)) -> Taps:
        """Join the taps that these points have along each axis into taps on `pixels`."""
        first, *rest = along_axes
        index = first.index + first.size * self.owners[points, None]
        in_batch = Taps(index, first.weight, first.size * len(self.image), first.slack)
        return reduce(mul, rest, in_batch)

    def as_grid(self, columns: Sequence[Array]) -> Array:
        """Lay out one column for each axis of the image as the grid is: the width comes first."""
        return np.stack(columns[::-1], -1).reshape(self.grid.shape)

    def grid_at(self, pixels: Sequence[Array]) -> Array:
        """Return the grid whose points have these pixel coordinates along each axis."""
        pairs = zip(pixels, self.axes, strict=True)
        return self.as_grid([grid_coordinate(c, a.size, a.align_corners) for c, a in pairs])

    def as_output(self, rows: Array) -> Array:
        return from_rows(rows, len(self.image), self.grid.shape[1:-1])

    def as_image(self, rows: Array) -> Array:
        return from_rows(rows, len(self.image), self.image.shape[2:])


def from_rows(rows: Array, batch: int, sides: tuple[int, ...]) -> Array:
    planes = rows.reshape(batch, prod(sides), rows.shape[1]).swapaxes(1, 2)
    return planes.reshape(*planes.shape[:2], *sides)


def as_rows(x: Array) -> Array:
    return np.moveaxis(x, 1, -1).reshape(len(x) * prod(x.shape[2:]), x.shape[1])


def read_grid_sample(
    input: ArrayLike, grid: ArrayLike, mode: str, padding_mode: str, align_corners: bool | None
) -> Sampling:
    image = real("input", input, 4, 5)
    points = real("grid", grid, image.ndim)
    sides = image.shape[2:]
    one_of("mode", mode, MODES)
    one_of("padding_mode", padding_mode, PADDING_MODES)
    aligned = flag("align_corners", align_corners)
    if mode == "bicubic" and image.ndim == 5:
        raise ValueError("mode 'bicubic' needs a 4-D input")
    if 0 in sides:
        raise ValueError(f"input must have no empty side, but has shape {image.shape}")
    if len(points) != len(image):
        raise ValueError(f"grid has a batch of {len(points)}, but input has {len(image)}")
    if points.shape[-1] != len(sides):
        raise ValueError(f"grid must end in {len(sides)} coordinates, not {points.shape[-1]}")
    # The grid lists x first, and the image has x last.
    coordinates = points.reshape(-1, len(sides)).T[::-1]
    axes = (
        Axis(g, side, mode, padding_mode, aligned)
        for g, side in zip(coordinates, sides, strict=True)
    )
    return Sampling(image, points, tuple(axes))


def pixel_centres(size: int, align_corners: bool) -> Array:
    """Return the grid coordinate of each pixel. A single pixel is at 0, aligned or not."""
    span = max(size - 1, 1) if align_corners else size
    return (2 * np.arange(size) + 1 - size) / span


def homogeneous_points(sides: tuple[int, ...], align_corners: bool) -> Taps:
    """Return (x, y[, z], 1) of each pixel, as weights on a row of theta."""
    centres = np.meshgrid(*(pixel_centres(side, align_corners) for side in sides), indexing="ij")
    weight = np.stack([*centres[::-1], np.ones(sides)], axis=-1).reshape(-1, len(sides) + 1)
    return Taps(np.broadcast_to(np.arange(len(sides) + 1), weight.shape), weight, len(sides) + 1)


def as_grid(coordinates: Array, sides: tuple[int, ...]) -> Array:
    return coordinates.swapaxes(1, 2).reshape(len(coordinates), *sides, len(sides))


def read_affine_grid(theta: ArrayLike, size: Ints) -> tuple[Array, tuple[int, ...]]:
    matrices = real("theta", theta, 3)
    if matrices.shape[1:] not in ((2, 3), (3, 4)):
        raise ValueError(f"theta must have shape (N, 2, 3) or (N, 3, 4), not {matrices.shape}")
    if not isinstance(size, list | tuple) and np.ndim(size) == 0:
        raise TypeError(f"size must be a whole shape such as (N, C, H, W), not {size!r}")
    batch, _, *sides = integers("size", size, matrices.shape[1] + 2, least=1)
    if batch != len(matrices):
        raise ValueError(f"size has a batch of {batch}, but theta has {len(matrices)}")
    return matrices, tuple(sides)
