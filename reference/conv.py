"""Convolution in one to three dimensions is a matrix product with the image's windows.

A transposed convolution is its adjoint: the product comes first, and is added into the windows.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from math import prod
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .arguments import (
    Array,
    Ints,
    inexact,
    integer,
    integers,
    is_channels_last,
    is_complex,
    one_of,
    per_axis,
)
from .blocks import blocks
from .windows import Padding, Windows, check_fit


def conv1d(
    input: ArrayLike,
    weight: ArrayLike,
    bias: ArrayLike | None = None,
    stride: Ints = 1,
    padding: Ints | str = 0,
    dilation: Ints = 1,
    groups: int = 1,
    *,
    data_format: str = "NCL",
) -> Array:
    """Correlate `input` ([N,] C, L) with `weight` (O, C / groups, kL), as conv2d does."""
    return read_conv(1, input, weight, bias, stride, padding, dilation, groups, data_format).out()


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
    return read_conv(2, input, weight, bias, stride, padding, dilation, groups, data_format).out()


def conv3d(
    input: ArrayLike,
    weight: ArrayLike,
    bias: ArrayLike | None = None,
    stride: Ints = 1,
    padding: Ints | str = 0,
    dilation: Ints = 1,
    groups: int = 1,
    *,
    data_format: str = "NCDHW",
) -> Array:
    """Correlate `input` ([N,] C, D, H, W) with `weight` (O, C / groups, kD, kH, kW)."""
    return read_conv(3, input, weight, bias, stride, padding, dilation, groups, data_format).out()


def conv_transpose1d(
    input: ArrayLike,
    weight: ArrayLike,
    bias: ArrayLike | None = None,
    stride: Ints = 1,
    padding: Ints | str = 0,
    output_padding: Ints = 0,
    groups: int = 1,
    dilation: Ints = 1,
    *,
    data_format: str = "NCL",
) -> Array:
    """Apply conv1d's adjoint to `input` ([N,] C, L) with `weight` (C, O / groups, kL)."""
    options = stride, padding, dilation, groups, data_format, output_padding
    return read_conv(1, input, weight, bias, *options, transposed=True).out()


def conv_transpose2d(
    input: ArrayLike,
    weight: ArrayLike,
    bias: ArrayLike | None = None,
    stride: Ints = 1,
    padding: Ints | str = 0,
    output_padding: Ints = 0,
    groups: int = 1,
    dilation: Ints = 1,
    *,
    data_format: str = "NCHW",
) -> Array:
    """Apply conv2d's adjoint to `input` ([N,] C, H, W) with `weight` (C, O / groups, kH, kW).

    Each pixel adds its multiple of the kernel to one window of the output. `padding` is cut off
    the result, whose far sides then grow by `output_padding`. Paddle adds the spellings of
    `padding` that conv2d has, but gives "same" no meaning.
    """
    options = stride, padding, dilation, groups, data_format, output_padding
    return read_conv(2, input, weight, bias, *options, transposed=True).out()


def conv_transpose3d(
    input: ArrayLike,
    weight: ArrayLike,
    bias: ArrayLike | None = None,
    stride: Ints = 1,
    padding: Ints | str = 0,
    output_padding: Ints = 0,
    groups: int = 1,
    dilation: Ints = 1,
    *,
    data_format: str = "NCDHW",
) -> Array:
    """Apply conv3d's adjoint to `input` ([N,] C, D, H, W) with a 5-D `weight`."""
    options = stride, padding, dilation, groups, data_format, output_padding
    return read_conv(3, input, weight, bias, *options, transposed=True).out()


@dataclass(frozen=True)
class Convolution:
    """A valid call, with a batch axis and with the channels first."""

    image: Array
    kernel: Array
    bias: Array | None
    windows: Windows
    """They slide over the input or, if the call is transposed, over the output."""
    groups: int
    batched: bool
    channels_last: bool
    transposed: bool

    def out(self) -> Array:
        with np.errstate(invalid="ignore", over="ignore"):
            out = (self.spread if self.transposed else self.correlate)(self.image, self.kernel)
            return self.as_given(out if self.bias is None else out + self.bias)

    def by_group(self, x: Array) -> Array:
        """Reshape (N, rows, *places) to (N, groups, rows / groups, places)."""
        return x.reshape(len(x), self.groups, x.shape[1] // self.groups, prod(x.shape[2:]))

    def filters(self, kernel: Array) -> Array:
        """Return one matrix for each group, with one filter in each row."""
        return kernel.reshape(self.groups, len(kernel) // self.groups, -1)

    @cached_property
    def parts(self) -> list[tuple[Any, Any, Windows]]:
        """The work in blocks: an index of responses, one of the image, and their windows."""
        rows, *others = self.windows.counts
        row = self.groups * prod(self.kernel.shape[1:]) * prod(others)
        bands = [(band, *self.windows.band(band)) for band in blocks(rows, row, self.kernel.size)]
        return [
            (np.s_[images, :, band], np.s_[images, :, pixels], windows)
            for images in blocks(len(self.image), rows * row, self.kernel.size)
            for band, pixels, windows in bands
        ]

    def correlate(self, image: Array, kernel: Array) -> Array:
        """Return the response of each filter to each window."""
        out = np.empty((len(image), len(kernel), *self.windows.counts), image.dtype)
        for at, pixels, windows in self.parts:
            responses = self.filters(kernel) @ self.by_group(windows.columns(image[pixels]))
            out[at] = responses.reshape(len(responses), len(kernel), *windows.counts)
        return out

    def spread(self, responses: Array, kernel: Array) -> Array:
        """Apply the adjoint of `correlate` with respect to the image."""
        shape = len(responses), self.groups * kernel.shape[1], *self.windows.sides
        out = np.zeros(shape, responses.dtype)
        for at, pixels, windows in self.parts:
            columns = self.filters(kernel).swapaxes(1, 2) @ self.by_group(responses[at])
            batch, groups, rows, count = columns.shape
            out[pixels] += windows.add_up(columns.reshape(batch, groups * rows, count))
        return out

    def to_kernel(self, responses: Array, image: Array) -> Array:
        """Apply the adjoint of `correlate` with respect to the kernel."""
        out = np.zeros(self.kernel.shape, image.dtype)
        for at, pixels, windows in self.parts:
            columns = self.by_group(windows.columns(image[pixels]))
            out += (self.by_group(responses[at]) @ columns.swapaxes(2, 3)).sum(0).reshape(out.shape)
        return out

    def as_given(self, x: Array) -> Array:
        """Return `x` in the caller's data format."""
        x = np.moveaxis(x, 1, -1) if self.channels_last else x
        return x if self.batched else x[0]


def channels_first(x: Array, batched: bool, channels_last: bool) -> Array:
    x = x if batched else x[None]
    return np.moveaxis(x, -1, 1) if channels_last else x


def read_conv(
    rank: int,
    input: ArrayLike,
    weight: ArrayLike,
    bias: ArrayLike | None = None,
    stride: Ints = 1,
    padding: Ints | str = 0,
    dilation: Ints = 1,
    groups: int = 1,
    data_format: str | None = None,
    output_padding: Ints = 0,
    *,
    transposed: bool = False,
) -> Convolution:
    given, kernel = inexact("input", input, rank + 1, rank + 2), inexact("weight", weight, rank + 2)
    if is_complex(given) != is_complex(kernel):
        raise TypeError("input and weight must both be real, or both be complex")
    batched, last = given.ndim == rank + 2, is_channels_last(data_format, rank)
    image = channels_first(given, batched, last)
    groups = integer("groups", groups, least=1)
    if 0 in kernel.shape:
        raise ValueError(f"weight must not be empty, but has shape {kernel.shape}")
    if len(kernel) % groups:
        raise ValueError(f"groups={groups} must divide the {len(kernel)} filters of weight")
    inputs, outputs = (kernel.shape[1] * groups, len(kernel))[:: -1 if transposed else 1]
    shaped = f"weight of shape {kernel.shape} with groups={groups}"
    if image.shape[1] != inputs:
        raise ValueError(f"input has {image.shape[1]} channels, but {shaped} needs {inputs}")
    offsets = None if bias is None else inexact("bias", bias, 1).reshape(-1, *[1] * rank)
    if offsets is not None and len(offsets) != outputs:
        raise ValueError(f"bias has {len(offsets)} values, but {shaped} needs {outputs}")

    sides, taps = image.shape[2:], kernel.shape[2:]
    strides, dilations = per_axis("stride", stride, rank), per_axis("dilation", dilation, rank)
    if isinstance(padding, str):
        one_of("padding", padding.lower(), ("valid",) if transposed else ("valid", "same"))
        pads = tuple(map(same_padding, sides, taps, strides, dilations))
        pads = pads if padding.lower() == "same" else ((0, 0),) * rank
    else:
        pads = conv_padding(padding, rank, last)
    windows = Windows(sides, taps, strides, pads, dilations)
    if transposed:
        windows = over_output(windows, per_axis("output_padding", output_padding, rank, least=0))
    windows = check_fit(windows, "weight", "input")
    return Convolution(image, kernel, offsets, windows, groups, batched, last, transposed)


def read_call(args: Mapping[str, Any]) -> Convolution:
    """Read the complete arguments of a valid call of any of the six convolutions."""
    return read_conv(np.ndim(args["weight"]) - 2, **args, transposed="output_padding" in args)


def over_output(given: Windows, extra: tuple[int, ...]) -> Windows:
    """Return one window for each input pixel, over an output that has `extra` pixels more."""
    if 0 in given.sides:
        raise ValueError(f"input must have no empty side, but has sides {given.sides}")
    if any(e >= max(s, d) for e, s, d in zip(extra, given.stride, given.dilation, strict=True)):
        raise ValueError(f"output_padding {extra} must be less than the stride or the dilation")
    padding = tuple((pad[0], pad[1] - e) for pad, e in zip(given.padding, extra, strict=True))
    axes = zip(given.sides, given.stride, given.spans, padding, strict=True)
    sides = tuple((n - 1) * stride + span - sum(pad) for n, stride, span, pad in axes)
    if min(sides) < 1:
        raise ValueError(f"padding leaves nothing of the output, whose sides would be {sides}")
    return Windows(sides, given.kernel, given.stride, padding, given.dilation)


def same_padding(side: int, taps: int, stride: int, dilation: int) -> tuple[int, int]:
    """Return the least padding for ceil(side / stride) windows. An odd pixel goes at the end."""
    total = max((-(-side // stride) - 1) * stride + dilation * (taps - 1) + 1 - side, 0)
    return total // 2, total - total // 2


def conv_padding(padding: Any, rank: int, channels_last: bool) -> Padding:
    padding = padding.tolist() if isinstance(padding, np.ndarray) else padding
    count = len(padding) if isinstance(padding, list | tuple) else None
    if count == rank + 2 and isinstance(padding[0], list | tuple):
        pairs = [integers("padding", item, 2, least=0) for item in padding]
        if any(pairs.pop(-1 if channels_last else 1) + pairs.pop(0)):
            raise ValueError(f"padding must be zero for the batch and the channels: {padding}")
        return tuple((before, after) for before, after in pairs)
    if count == 2 * rank:
        ends = integers("padding", padding, 2 * rank, least=0)
        return tuple(zip(ends[::2], ends[1::2], strict=True))
    return tuple((pad, pad) for pad in per_axis("padding", padding, rank, least=0))
