"""Sliding windows: conv2d, unfold and fold are one window view."""

from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

from .arguments import (
    Array,
    Ints,
    data,
    integer,
    integers,
    is_channels_last,
    last_axes,
    one_of,
    real,
    with_rank,
)
from .taps import Taps, picks

__all__ = ["conv2d", "fold", "unfold"]

Padding = tuple[tuple[int, int], ...]


def conv2d(
    input: ArrayLike,
    weight: ArrayLike,
    bias: ArrayLike | None = None,
    stride: Ints = 1,
    padding: Ints | str = 0,
    dilation: Ints = 1,
    groups: int = 1,
    *,
    data_format: str = "NCHW",
) -> Array:
    """Correlate `input` ([N,] C, H, W) with `weight` (O, C / groups, kH, kW), by im2col.

    `padding` is an integer, (height, width), "valid" or "same". Paddle adds "same" with a
    stride, (top, bottom, left, right), and a (before, after) pair for each axis of the input.
    """
    call = read_conv2d(
        input, weight, bias, stride, padding, dilation, groups, data_format=data_format
    )
    with np.errstate(invalid="ignore", over="ignore"):
        out = call.correlate(call.image, call.kernel)
        return call.as_given(out if call.bias is None else out + call.bias)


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
    """The adjoint of unfold: add each column of `input` into its window of the image."""
    columns, windows = read_fold(input, output_size, kernel_size, dilation, padding, stride)
    return windows.add_up(columns)


@dataclass(frozen=True)
class Windows:
    """The places of a kernel as it slides over an image with the given sides."""

    sides: tuple[int, ...]
    kernel: tuple[int, ...]
    stride: tuple[int, ...]
    padding: Padding
    dilation: tuple[int, ...]

    @property
    def spans(self) -> tuple[int, ...]:
        return tuple(d * (k - 1) + 1 for k, d in zip(self.kernel, self.dilation, strict=True))

    @property
    def padded(self) -> tuple[int, ...]:
        return tuple(side + sum(pad) for side, pad in zip(self.sides, self.padding, strict=True))

    @property
    def counts(self) -> tuple[int, ...]:
        """How many windows there are along each axis."""
        axes = zip(self.padded, self.spans, self.stride, strict=True)
        return tuple((side - span) // stride + 1 for side, span, stride in axes)

    def columns(self, x: Array, fill: int = 0) -> Array:
        """im2col: (..., C, *sides) to (..., C * taps, windows)."""
        rank = len(self.sides)
        *batch, channels = x.shape[:-rank]
        padded = np.full((*batch, channels, *self.padded), fill, x.dtype)
        inner = (slice(p[0], p[0] + n) for p, n in zip(self.padding, self.sides, strict=True))
        padded[last_axes(inner)] = x
        view: Array = sliding_window_view(padded, self.spans, axis=tuple(range(-rank, 0)))
        view = view[last_axes(slice(None, None, step) for step in self.stride + self.dilation)]
        view = np.moveaxis(view, range(-rank, 0), range(-2 * rank, -rank))
        return np.array(view, order="C").reshape(
            *batch, channels * prod(self.kernel), prod(self.counts)
        )

    def taps(self) -> Taps:
        """The pixel that each entry of one channel's columns copies."""
        pixels = np.arange(prod(self.sides)).reshape(1, *self.sides)
        return picks(self.columns(pixels, fill=-1), pixels.size)

    def by_channel(self, columns: Array) -> Array:
        """(..., C * taps, windows) to (..., C, taps * windows)."""
        *batch, rows, count = columns.shape
        return columns.reshape(*batch, rows // prod(self.kernel), prod(self.kernel) * count)

    def as_image(self, flat: Array) -> Array:
        return flat.reshape(*flat.shape[:-1], *self.sides)

    def add_up(self, columns: Array) -> Array:
        """col2im, the transpose of `columns`."""
        return self.as_image(self.taps().T.apply(self.by_channel(columns), -1))


@dataclass(frozen=True)
class Convolution:
    """A valid call of conv2d, batched and channels first."""

    image: Array
    kernel: Array
    bias: Array | None
    windows: Windows
    groups: int
    batched: bool
    channels_last: bool

    def by_group(self, x: Array) -> Array:
        """(N, rows, *places) to (N, groups, rows / groups, places)."""
        return x.reshape(len(x), self.groups, x.shape[1] // self.groups, prod(x.shape[2:]))

    def filters(self, kernel: Array) -> Array:
        """One matrix for each group, with one output channel's whole kernel in each row."""
        return kernel.reshape(self.groups, len(kernel) // self.groups, -1)

    def correlate(self, image: Array, kernel: Array) -> Array:
        out: Array = self.filters(kernel) @ self.by_group(self.windows.columns(image))
        return out.reshape(len(image), len(kernel), *self.windows.counts)

    def as_given(self, x: Array) -> Array:
        """Back to the caller's format."""
        x = np.moveaxis(x, 1, -1) if self.channels_last else x
        return x if self.batched else x[0]


def as_nchw(x: Array, channels_last: bool) -> Array:
    x = x if x.ndim == 4 else x[None]
    return np.moveaxis(x, -1, 1) if channels_last else x


def read_conv2d(
    input: ArrayLike,
    weight: ArrayLike,
    bias: ArrayLike | None = None,
    stride: Ints = 1,
    padding: Ints | str = 0,
    dilation: Ints = 1,
    groups: int = 1,
    *,
    data_format: str = "NCHW",
) -> Convolution:
    given, kernel = real("input", input, 3, 4), real("weight", weight, 4)
    last = is_channels_last(data_format, 2)
    image = as_nchw(given, last)
    groups = integer("groups", groups, least=1)
    if 0 in kernel.shape:
        raise ValueError(f"weight must not be empty, but has shape {kernel.shape}")
    if len(kernel) % groups:
        raise ValueError(f"groups={groups} must divide the {len(kernel)} filters of weight")
    if image.shape[1] != kernel.shape[1] * groups:
        raise ValueError(
            f"input has {image.shape[1]} channels, but weight of shape {kernel.shape} "
            f"with groups={groups} needs {kernel.shape[1] * groups}"
        )
    offsets = None if bias is None else real("bias", bias, 1)[:, None, None]
    if offsets is not None and len(offsets) != len(kernel):
        raise ValueError(f"bias has {len(offsets)} values, but weight has {len(kernel)} filters")
    sides, taps = image.shape[2:], kernel.shape[2:]
    strides, dilations = pair("stride", stride, 1), pair("dilation", dilation, 1)
    if isinstance(padding, str):
        one_of("padding", padding.lower(), ("valid", "same"))
        same = padding.lower() == "same"
        pads = tuple(map(same_padding, sides, taps, strides, dilations)) if same else ((0, 0),) * 2
    else:
        pads = conv_padding(padding, last)
    windows = fitting(Windows(sides, taps, strides, pads, dilations), "weight", "input")
    return Convolution(image, kernel, offsets, windows, groups, given.ndim == 4, last)


def pair(name: str, value: Any, least: int) -> tuple[int, ...]:
    """Height and width. torch's conv2d also takes a sequence of one for both."""
    lone = isinstance(value, list | tuple) and len(value) == 1
    return integers(name, value[0] if lone else value, 2, least)


def same_padding(side: int, taps: int, stride: int, dilation: int) -> tuple[int, int]:
    """The least padding that gives ceil(side / stride) windows. An odd pixel goes at the end."""
    total = max((-(-side // stride) - 1) * stride + dilation * (taps - 1) + 1 - side, 0)
    return total // 2, total - total // 2


def conv_padding(padding: Any, channels_last: bool) -> Padding:
    padding = padding.tolist() if isinstance(padding, np.ndarray) else padding
    if not isinstance(padding, list | tuple) or len(padding) != 4:
        return tuple((pad, pad) for pad in pair("padding", padding, 0))
    if isinstance(padding[0], list | tuple):
        pairs = [integers("padding", item, 2, least=0) for item in padding]
        if any(pairs.pop(3 if channels_last else 1) + pairs.pop(0)):
            raise ValueError(f"padding must be zero for the batch and the channels: {padding}")
        padding = pairs[0] + pairs[1]
    top, bottom, left, right = integers("padding", padding, 4, least=0)
    return (top, bottom), (left, right)


def fitting(windows: Windows, kernel: str, image: str) -> Windows:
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
    return fitting(windows, "kernel_size", image)


def read_unfold(
    input: ArrayLike, kernel_size: Ints, dilation: Ints = 1, padding: Ints = 0, stride: Ints = 1
) -> tuple[Array, Windows]:
    x = with_rank("input", data("input", input), 3, 4)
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
    columns = real("input", input, 2, 3)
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
