"""Sliding windows: the one view behind unfold, fold and every convolution."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from math import prod
from operator import mul
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from .arguments import Array, Ints, inexact, integers, last_axes, real_or_complex, with_rank
from .taps import Taps, picks

Padding = tuple[tuple[int, int], ...]


def unfold(
    input: ArrayLike, kernel_size: Ints, dilation: Ints = 1, padding: Ints = 0, stride: Ints = 1
) -> Array:
    """Copy each window of `input` ([N,] C, H, W) into a column: ([N,] C * kH * kW, windows).

    Paddle adds a `padding` of (top, left, bottom, right). Note that conv2d's order differs.
    """
    x, windows = read_unfold(input, kernel_size, dilation, padding, stride)
    return windows.columns(x)


def fold(
    input: ArrayLike,
    output_size: Ints,
    kernel_size: Ints,
    dilation: Ints = 1,
    padding: Ints = 0,
    stride: Ints = 1,
) -> Array:
    """Add each column of `input` into its window of the image. This is the adjoint of unfold."""
    columns, windows = read_fold(input, output_size, kernel_size, dilation, padding, stride)
    return windows.add_up(columns)


@dataclass(frozen=True)
class Windows:
    """The positions of a kernel as it slides over an image. A tap is one element of the kernel."""

    sides: tuple[int, ...]
    kernel: tuple[int, ...]
    stride: tuple[int, ...]
    padding: Padding
    """Before and after each axis. If the second is negative, no window reaches the last pixels."""
    dilation: tuple[int, ...]

    @cached_property
    def spans(self) -> tuple[int, ...]:
        return tuple(d * (k - 1) + 1 for k, d in zip(self.kernel, self.dilation, strict=True))

    @cached_property
    def padded(self) -> tuple[int, ...]:
        return tuple(side + sum(pad) for side, pad in zip(self.sides, self.padding, strict=True))

    @cached_property
    def counts(self) -> tuple[int, ...]:
        """How many windows there are along each axis."""
        axes = zip(self.padded, self.spans, self.stride, strict=True)
        return tuple((side - span) // stride + 1 for side, span, stride in axes)

    def pixels(self, axis: int) -> Array:
        """Return the pixel under each window (row) and tap (column), along one axis."""
        starts = np.arange(self.counts[axis]) * self.stride[axis] - self.padding[axis][0]
        return starts[:, None] + np.arange(self.kernel[axis]) * self.dilation[axis]

    def band(self, rows: slice) -> tuple[slice, "Windows"]:
        """Return the image's rows under some rows of windows, and those windows on their own."""
        if rows == slice(0, self.counts[0]):
            return slice(None), self
        start = rows.start * self.stride[0] - self.padding[0][0]
        stop = start + (rows.stop - rows.start - 1) * self.stride[0] + self.spans[0]
        first, last = (min(max(end, 0), self.sides[0]) for end in (start, stop))
        before = max(first - start, 0)
        padding = (before, stop - start - before - (last - first)), *self.padding[1:]
        sides = last - first, *self.sides[1:]
        return slice(first, last), replace(self, sides=sides, padding=padding)

    def over(self, sides: tuple[int, ...]) -> "Windows":
        """Return the same kernel's windows over another image."""
        return Windows(sides, self.kernel, self.stride, self.padding, self.dilation)

    @cached_property
    def frame(self) -> tuple[tuple[int, ...], Any]:
        """The sides of an array that holds the image and its padding, and the image's index."""
        inner = [slice(p[0], p[0] + n) for p, n in zip(self.padding, self.sides, strict=True)]
        return tuple(map(max, self.padded, (part.stop for part in inner))), last_axes(inner)

    def padded_zeros(self, leading: Sequence[int], dtype: DTypeLike) -> tuple[Array, Array]:
        """Make a padded image. Return its inner part, and a view (..., *kernel, *counts) of it."""
        sides, inner = self.frame
        padded = np.zeros((*leading, *sides), dtype)
        outer, steps = padded.strides[: len(leading)], padded.strides[len(leading) :]
        strides = (*outer, *map(mul, steps * 2, self.dilation + self.stride))
        shape = (*leading, *self.kernel, *self.counts)
        return padded[inner], np.ndarray(shape, dtype, padded, strides=strides)

    def columns(self, x: Array) -> Array:
        """Rearrange (..., C, *sides) as (..., C * taps, windows). This is im2col."""
        *batch, channels = leading = x.shape[: -len(self.sides)]
        image, view = self.padded_zeros(leading, x.dtype)
        image[...] = x
        shape = (*batch, channels * prod(self.kernel), prod(self.counts))
        return np.ascontiguousarray(view).reshape(shape)

    def taps(self) -> Taps:
        """Return the pixel that each entry of one channel's columns copies."""
        from_one = 1 + np.arange(prod(self.sides)).reshape(1, *self.sides)
        return picks(self.columns(from_one) - 1, from_one.size)

    def add_up(self, columns: Array) -> Array:
        """Add the columns into an image. This is col2im, the transpose of `columns`."""
        *batch, rows, _ = columns.shape
        image, view = self.padded_zeros((*batch, rows // prod(self.kernel)), columns.dtype)
        terms, whole = columns.reshape(view.shape), (slice(None),) * len(self.sides)
        with np.errstate(invalid="ignore", over="ignore"):
            for tap in product(*map(range, self.kernel)):
                at: Any = (..., *tap, *whole)
                view[at] += terms[at]
        return image


def check_fit(windows: Windows, kernel: str, image: str) -> Windows:
    if 0 in windows.sides:
        raise ValueError(f"{image} must have no empty side, but has sides {windows.sides}")
    if min(windows.counts) < 1:
        raise ValueError(
            f"{kernel} spans {windows.spans} with its dilation, "
            f"but {image} is only {windows.padded} with its padding"
        )
    return windows


def read_windows(
    image: str,
    sides: tuple[int, ...],
    kernel_size: Ints,
    dilation: Ints,
    padding: Any,
    stride: Ints,
) -> Windows:
    four_sided = np.shape(padding) == (4,)
    pads = integers("padding", padding, 4 if four_sided else 2, least=0)
    top, left, bottom, right = pads if four_sided else pads * 2
    windows = Windows(
        sides,
        integers("kernel_size", kernel_size, 2, least=1),
        integers("stride", stride, 2, least=1),
        ((top, bottom), (left, right)),
        integers("dilation", dilation, 2, least=1),
    )
    return check_fit(windows, "kernel_size", image)


def read_unfold(
    input: ArrayLike, kernel_size: Ints, dilation: Ints = 1, padding: Ints = 0, stride: Ints = 1
) -> tuple[Array, Windows]:
    x = with_rank("input", real_or_complex("input", input), 3, 4)
    if x.shape[-3] == 0:
        raise ValueError(f"input must have channels, but has shape {x.shape}")
    return x, read_windows("input", x.shape[-2:], kernel_size, dilation, padding, stride)


def read_fold(
    input: ArrayLike,
    output_size: Ints,
    kernel_size: Ints,
    dilation: Ints = 1,
    padding: Ints = 0,
    stride: Ints = 1,
) -> tuple[Array, Windows]:
    columns = inexact("input", input, 2, 3)
    sides = integers("output_size", output_size, 2, least=1)
    windows = read_windows("output_size", sides, kernel_size, dilation, padding, stride)
    rows, count = columns.shape[-2:]
    if rows == 0 or rows % prod(windows.kernel):
        raise ValueError(
            f"input has {rows} rows, which is no multiple of kernel_size {windows.kernel}"
        )
    if count != prod(windows.counts):
        raise ValueError(
            f"input has {count} columns, but output_size {sides} has {windows.counts} windows"
        )
    return columns, windows
