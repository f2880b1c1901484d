"""Resizing: the same weighted taps along each spatial axis in turn."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import floor, isfinite
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .arguments import (
    DATA_FORMATS,
    Array,
    Ints,
    data,
    flag,
    integers,
    is_channels_last,
    listed,
    one_of,
    with_rank,
)
from .pool_windows import adaptive_table
from .taps import CUBIC, LANCZOS, LINEAR, PILLOW_CUBIC, Filter, Taps, clamped, window

Scales = float | Sequence[Any] | Array

RESIZE_FORMATS = DATA_FORMATS | {1: ("NCW", "NWC")}
NEAREST = ("nearest", "nearest-exact")
LINEAR_MODES = ("linear", "bilinear", "trilinear")
SPATIAL_AXES = {
    "nearest": (1, 2, 3),
    "nearest-exact": (1, 2, 3),
    "area": (1, 2, 3),
    "linear": (1,),
    "bilinear": (2,),
    "trilinear": (3,),
    "bicubic": (2,),
    "lanczos": (2,),
}
BILINEAR_LAYER: dict[str, Any] = {"mode": "bilinear", "align_corners": True}
ANTIALIASING = {"bilinear": LINEAR, "bicubic": PILLOW_CUBIC, "lanczos": LANCZOS}


def interpolate(
    input: ArrayLike,
    size: Ints | None = None,
    scale_factor: Scales | None = None,
    mode: str = "nearest",
    align_corners: bool | None = None,
    recompute_scale_factor: bool | None = None,
    antialias: bool = False,
    *,
    align_mode: int = 0,
    data_format: str | None = None,
) -> Array:
    """Resize the one to three spatial axes of `input` to `size`, or by `scale_factor`.

    `size` is an integer, a list or tuple of integers or one-element arrays, or an array.
    `align_mode=1` is Paddle's rule for the linear modes: output `i` is taken at `i * step`.
    The nearest modes keep an integer type; the others give float64.
    """
    options = mode, align_corners, recompute_scale_factor, antialias, align_mode, data_format
    x, axes = read_interpolate(input, size, scale_factor, *options)
    for axis in axes:
        if mode in NEAREST:
            x = x.take(axis.sources(), axis.position)
        else:
            x = axis.taps().apply(x, axis.position)
    return x


def upsampling_nearest2d(
    input: ArrayLike,
    size: Ints | None = None,
    scale_factor: Scales | None = None,
    *,
    data_format: str = "NCHW",
) -> Array:
    """Take `out[i] = input[floor(i * step)]` along height and width, like UpsamplingNearest2D."""
    return interpolate(read_image(input), size, scale_factor, data_format=data_format)


def upsampling_bilinear2d(
    input: ArrayLike,
    size: Ints | None = None,
    scale_factor: Scales | None = None,
    *,
    data_format: str = "NCHW",
) -> Array:
    """Resize bilinearly with the corners aligned, as the layer UpsamplingBilinear2D does."""
    image = read_image(input)
    return interpolate(image, size, scale_factor, data_format=data_format, **BILINEAR_LAYER)


@dataclass(frozen=True)
class Axis:
    """How one axis goes from `size` pixels to `out`."""

    position: int
    size: int
    out: int
    scale: float | None
    """The scale factor, if the step follows from it and not from the two sizes."""
    mode: str
    align_corners: bool
    antialias: bool
    align_mode: int

    @property
    def ratio(self) -> tuple[float, float]:
        """The step as a fraction. Dividing last keeps whole coordinates whole."""
        if self.align_corners:
            return (self.size - 1, self.out - 1) if self.out > 1 else (0, 1)
        return (self.size, self.out) if self.scale is None else (1, self.scale)

    @property
    def step(self) -> float:
        """The number of input pixels for each output pixel."""
        return self.ratio[0] / self.ratio[1]

    @property
    def filter(self) -> Filter:
        if self.antialias:
            return ANTIALIASING[self.mode]
        return CUBIC if self.mode == "bicubic" else LINEAR

    @property
    def stretch(self) -> float:
        """Antialiasing widens the filter as much as the image shrinks."""
        return max(self.step, 1) if self.antialias else 1

    def coordinate(self) -> Array:
        """Return where each output lies in the input. The nearest modes round this down."""
        i = np.arange(self.out, dtype=np.float64)
        pixels, outputs = self.ratio
        paddle_rule = self.align_mode == 1 and self.mode in LINEAR_MODES and not self.antialias
        if self.mode == "nearest" or self.align_corners or paddle_rule:
            return i * pixels / outputs
        centre = (i + 0.5) * pixels / outputs
        return centre if self.mode == "nearest-exact" else centre - 0.5

    def nearest(self, coordinate: Array) -> Array:
        return np.asarray(np.clip(np.floor(coordinate), 0, self.size - 1), np.int64)

    def sources(self) -> Array:
        """Return the pixel that each output copies in the nearest modes."""
        return self.nearest(self.coordinate())

    def taps(self) -> Taps:
        if self.mode == "area":
            return self.area_taps()
        index, offset = window(self.coordinate(), self.filter.support * self.stretch)
        weight = self.filter.weight(offset / self.stretch)
        if self.antialias:
            # Pillow's rule: drop the taps outside the image, and share their weight out.
            weight = weight * ((index >= 0) & (index < self.size))
            weight /= weight.sum(axis=1, keepdims=True)
        return Taps(clamped(index, self.size), weight, self.size)

    def area_taps(self) -> Taps:
        """Return the taps for the plain mean of every pixel that an output's cell touches."""
        pixels = adaptive_table(self.size, self.out)
        touched = pixels >= 0
        return Taps(np.maximum(pixels, 0), touched / touched.sum(1, keepdims=True), self.size)


def read_interpolate(
    input: ArrayLike,
    size: Ints | None = None,
    scale_factor: Scales | None = None,
    mode: str = "nearest",
    align_corners: bool | None = None,
    recompute_scale_factor: bool | None = None,
    antialias: bool = False,
    align_mode: int = 0,
    data_format: str | None = None,
) -> tuple[Array, tuple[Axis, ...]]:
    x = with_rank("input", data("input", input), 3, 4, 5)
    spatial = x.ndim - 2
    check_mode(mode, spatial, align_corners, flag("antialias", antialias))
    one_of("align_mode", align_mode, (0, 1))
    if 0 in x.shape[1:]:
        raise ValueError(f"input may be empty only in its batch, but has shape {x.shape}")
    first = 1 if is_channels_last(data_format, spatial, RESIZE_FORMATS) else 2
    sides = x.shape[first : first + spatial]
    recompute = flag("recompute_scale_factor", recompute_scale_factor)
    if (size is None) == (scale_factor is None):
        raise ValueError("exactly one of size and scale_factor must be given")
    if size is not None and recompute:
        raise ValueError("recompute_scale_factor has no meaning when size is given")

    steps_from: Sequence[float | None] = [None] * spatial
    if size is not None:
        outs = integers("size", size, spatial, least=1)
    else:
        scales = read_scales(scale_factor, spatial)
        if max(sides) * max(scales) > 2**62:
            raise ValueError(f"scale_factor {scale_factor} is too large for sides {sides}")
        outs = tuple(floor(side * scale) for side, scale in zip(sides, scales, strict=True))
        if 0 in outs:
            raise ValueError(f"scale_factor {scale_factor} leaves nothing of sides {sides}")
        if not recompute and mode != "area":
            steps_from = scales
    aligned = flag("align_corners", align_corners)
    axes = tuple(
        Axis(first + d, sides[d], outs[d], steps_from[d], mode, aligned, antialias, align_mode)
        for d in range(spatial)
    )
    return (x if mode in NEAREST else x.astype(np.float64, copy=False)), axes


def read_image(input: ArrayLike) -> Array:
    return with_rank("input", data("input", input), 4)


def read_scales(scale_factor: Scales | None, count: int) -> list[float]:
    scales = [
        item.item() if isinstance(item, np.ndarray) and item.size == 1 else item
        for item in listed("scale_factor", scale_factor, count)
    ]
    for scale in scales:
        if isinstance(scale, bool) or not isinstance(scale, Real):
            raise TypeError(f"scale_factor must be a number, not {scale!r}")
        if not (isfinite(scale) and float(scale) > 0):
            raise ValueError(f"scale_factor must be positive and finite, not {scale}")
    return [float(scale) for scale in scales]


def check_mode(mode: str, spatial: int, align_corners: bool | None, antialias: bool) -> None:
    one_of("mode", mode, SPATIAL_AXES)
    if spatial not in SPATIAL_AXES[mode]:
        rank = SPATIAL_AXES[mode][0] + 2
        raise ValueError(f"mode {mode!r} needs a {rank}-D input, not {spatial + 2}-D")
    if align_corners is not None and mode in (*NEAREST, "area"):
        raise ValueError(f"align_corners must be None with mode {mode!r}")
    if antialias and mode not in ANTIALIASING:
        raise ValueError(f"antialias needs mode {' or '.join(ANTIALIASING)}, not {mode!r}")
    if mode == "lanczos" and (align_corners or not antialias):
        raise ValueError("mode 'lanczos' needs antialias=True, and no align_corners")
