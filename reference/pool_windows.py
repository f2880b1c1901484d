"""The windows that a pooling reduces, whether they slide or are adaptive.

Along one axis either kind is a table of pixels, with one row for each output. A window of the
image combines one row from each axis, and a tap is one position within a window.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from math import prod
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .arguments import (
    Array,
    data,
    flag,
    integer,
    is_channels_last,
    is_floating,
    listed,
    per_axis,
    with_rank,
)
from .blocks import in_blocks
from .taps import Taps, clamped


@dataclass(frozen=True)
class SlidingAxis:
    """The sliding windows along one axis."""

    side: int
    kernel: int
    stride: int
    padding: int
    dilation: int
    ceil_mode: bool

    @property
    def span(self) -> int:
        return self.dilation * (self.kernel - 1) + 1

    @property
    def fitting(self) -> int:
        """The number of windows that fit the padded side. `ceil_mode` counts a partial one."""
        room = self.side + 2 * self.padding - self.span
        return (room + (self.stride - 1) * self.ceil_mode) // self.stride + 1

    @property
    def count(self) -> int:
        """The number of outputs. A window that would start past the image's end is left out."""
        return min(self.fitting, (self.side + self.padding - 1) // self.stride + 1)

    def pixels(self) -> Array:
        starts = np.arange(self.count) * self.stride - self.padding
        return starts[:, None] + np.arange(self.kernel) * self.dilation


def adaptive_table(side: int, count: int) -> Array:
    """Output i has the pixels from floor(i·side/count) up to ceil((i + 1)·side/count).

    A shorter row is filled up with -1.
    """
    i = np.arange(count)[:, None]
    start, stop = i * side // max(count, 1), -(-(i + 1) * side // max(count, 1))
    pixels = start + np.arange((stop - start).max(initial=1))
    return np.where(pixels < stop, pixels, -1)


def inside(pixels: Array, side: int) -> Array:
    return (pixels >= 0) & (pixels < side)


@dataclass(frozen=True)
class Pooling:
    """A valid call. It works on planes: one flat row for each channel of each image."""

    input: Array
    channels_last: bool
    tables: tuple[Array, ...]
    slides: tuple[SlidingAxis, ...] = ()
    """Empty for an adaptive pooling."""

    @property
    def sides(self) -> tuple[int, ...]:
        return sides_of(self.input, len(self.tables), self.channels_last)

    @property
    def counts(self) -> tuple[int, ...]:
        return tuple(map(len, self.tables))

    @cached_property
    def x(self) -> Array:
        return self.planes(self.input)

    @cached_property
    def pixels(self) -> Array:
        """The flat pixels of each window, with shape (windows, taps). -1 is outside the image."""
        flat = np.zeros((1, 1), np.int64)
        for table, side in zip(self.tables, self.sides, strict=True):
            outer, inner = flat[:, None, :, None], table[:, None, :]
            both = np.where((outer >= 0) & inside(inner, side), outer * side + inner, -1)
            flat = both.reshape(len(flat) * len(table), flat.shape[1] * table.shape[1])
        return flat

    @cached_property
    def taps(self) -> Taps:
        """The taps that sum each window."""
        return Taps(np.maximum(self.pixels, 0), (self.pixels >= 0) * 1.0, prod(self.sides))

    def gathered(self, x: Array, fill: Any) -> Array:
        """Return the values in each window, with shape (planes, windows, taps)."""
        return np.where(self.pixels >= 0, x.take(self.pixels, 1), np.array(fill, x.dtype))

    def by_rows(self, reduced: Callable[["Pooling"], Array]) -> Array:
        """Compute `reduced(self)` for a few rows of windows at a time, to save memory."""
        first, *rest = self.tables
        row = len(self.x) * first.shape[1] * prod(table.size for table in rest)
        return in_blocks(
            lambda rows: reduced(replace(self, tables=(first[rows], *rest))), len(first), row, 1
        )

    def sums(self, x: Array) -> Array:
        """Sum each window of the planes `x`, along one axis after another."""
        x = x.reshape(len(x), *self.sides)
        for axis, (table, side) in enumerate(zip(self.tables, self.sides, strict=True), 1):
            x = Taps(clamped(table, side), inside(table, side), side).apply(x, axis)
        return x.reshape(len(x), prod(self.counts))

    def divisors(self, count_include_pad: bool = False, divisor_override: Any = None) -> Array:
        """Return each average's divisor. What `ceil_mode` adds past the padding never counts."""
        if divisor_override is not None:
            if (divisor := integer("divisor_override", divisor_override)) == 0:
                raise ValueError("divisor_override must not be 0")
            return np.full(prod(self.counts), divisor)
        counted = list(map(inside, self.tables, self.sides))
        if flag("count_include_pad", count_include_pad):
            counted = [slide.pixels() < slide.side + slide.padding for slide in self.slides]
        return np.ravel(reduce(np.multiply.outer, (taps.sum(1) for taps in counted)))

    def candidates(self, x: Array) -> Array:
        """Return the values in each window, with padding that is below every number."""
        return self.gathered(x, -np.inf if is_floating(x) else np.iinfo(x.dtype).min)

    def maximum(self, x: Array) -> Array:
        return np.asarray(self.candidates(x).max(-1))

    def maxima(self, x: Array) -> tuple[Array, Array]:
        """Return each window's maximum, and which taps hold it. NaN is above every number."""
        values = self.candidates(x)
        top = values.max(-1)
        return top, ((values == top[..., None]) | np.isnan(values)) & (self.pixels >= 0)

    def first(self, wins: Array) -> Array:
        """Return the pixel of each window's first winning tap, or -1 if it is all padding."""
        return np.asarray(self.pixels[np.arange(len(self.pixels)), wins.argmax(-1)])

    def planes(self, x: Array) -> Array:
        """Flatten an input or an output into planes."""
        rank = len(self.tables)
        return as_planes(np.moveaxis(x, -1, -rank - 1) if self.channels_last else x, rank)

    def as_given(self, planes: Array, sides: Sequence[int]) -> Array:
        rank, shape = len(sides), self.input.shape
        if not self.channels_last:
            return planes.reshape(*shape[:-rank], *sides)
        return np.moveaxis(planes.reshape(*shape[: -rank - 1], shape[-1], *sides), -rank - 1, -1)

    def as_output(self, planes: Array) -> Array:
        return self.as_given(planes, self.counts)

    def as_input(self, planes: Array) -> Array:
        return self.as_given(planes, self.sides)


def as_planes(x: Array, rank: int) -> Array:
    return x.reshape(prod(x.shape[:-rank]), prod(x.shape[-rank:]))


def sides_of(x: Array, rank: int, channels_last: bool) -> tuple[int, ...]:
    return x.shape[x.ndim - rank - channels_last :][:rank]


def read_image(
    rank: int, input: ArrayLike, data_format: str | None = None
) -> tuple[Array, bool, tuple[int, ...]]:
    """Return the tensor, whether its channels are last, and its sides."""
    x = with_rank("input", data("input", input), rank + 1, rank + 2)
    if x.dtype == bool:
        raise TypeError("input must hold numbers, not bool")
    last = is_channels_last(data_format, rank)
    if 0 in (sides := sides_of(x, rank, last)):
        raise ValueError(f"input must have no empty side, but has sides {sides}")
    return x, last, sides


def read_steps(
    rank: int, kernel_size: Any, stride: Any, padding: Any = 0, **others: Any
) -> tuple[tuple[int, ...], ...]:
    """Return the kernel, the stride and the padding, each with a value for every axis."""
    kernel = per_axis("kernel_size", kernel_size, rank, 1)
    strides = kernel if stride is None else per_axis("stride", stride, rank, 1)
    return kernel, strides, per_axis("padding", padding, rank, 0)


def read_sliding(
    rank: int,
    input: ArrayLike,
    kernel_size: Any,
    stride: Any = None,
    padding: Any = 0,
    dilation: Any = 1,
    ceil_mode: bool = False,
    data_format: str | None = None,
    **others: Any,
) -> Pooling:
    x, last, sides = read_image(rank, input, data_format)
    steps = *read_steps(rank, kernel_size, stride, padding), per_axis("dilation", dilation, rank, 1)
    ceil = flag("ceil_mode", ceil_mode)
    slides = tuple(
        SlidingAxis(n, k, s, p, d, ceil) for n, k, s, p, d in zip(sides, *steps, strict=True)
    )
    for slide in slides:
        if 2 * slide.padding > slide.kernel:
            raise ValueError(f"padding {padding} must be at most half of the kernel, {kernel_size}")
        if slide.count < 1:
            raise ValueError(
                f"kernel_size spans {slide.span} with its dilation, "
                f"but input is only {slide.side + 2 * slide.padding} with its padding"
            )
    return Pooling(x, last, tuple(slide.pixels() for slide in slides), slides)


def read_adaptive(
    rank: int, input: ArrayLike, output_size: Any, data_format: str | None = None
) -> Pooling:
    x, last, sides = read_image(rank, input, data_format)
    if output_size is None:
        raise TypeError("output_size must be an integer or a sequence, not None")
    tables = (
        adaptive_table(side, side if count is None else integer("output_size", count, least=0))
        for side, count in zip(sides, listed("output_size", output_size, rank), strict=True)
    )
    return Pooling(x, last, tuple(tables))


def read_pooling(rank: int, **args: Any) -> Pooling:
    """Read the complete arguments of any pooling."""
    if "output_size" in args:
        return read_adaptive(rank, args["input"], args["output_size"], args.get("data_format"))
    return read_sliding(rank, **args)
