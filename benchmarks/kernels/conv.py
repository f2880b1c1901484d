"""Correct conv2d, unfold and fold."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import product
from math import prod
from typing import Any, Literal

import numpy as np

from opdiff.reference.conv import Convolution, read_conv
from opdiff.reference.windows import Windows, read_fold, read_unfold

from .arithmetic import Arithmetic, masked, quiet
from .kernel import Array, Gradients


def counts(w: Windows) -> list[int]:
    """How many windows fit along each axis. `Windows` serves only as the checked arguments."""
    axes = zip(w.sides, w.padding, w.kernel, w.dilation, w.stride, strict=True)
    return [len(range(0, n + sum(pad) - (k - 1) * d, s)) for n, pad, k, d, s in axes]


def canvas(w: Windows) -> tuple[tuple[int, int], tuple[Any, ...]]:
    """The sides of the padded image, and the part of it that is the image."""
    (top, bottom), (left, right) = w.padding
    height, width = w.sides
    inner = (..., slice(top, top + height), slice(left, left + width))
    return (top + height + bottom, left + width + right), inner


def shifts(w: Windows) -> Iterator[tuple[Any, ...]]:
    """For each tap of the kernel, the part of the padded image that it passes over."""
    axes = zip(w.kernel, w.dilation, w.stride, counts(w), strict=True)
    parts = ([slice(i * d, i * d + (n - 1) * s + 1, s) for i in range(k)] for k, d, s, n in axes)
    return ((..., *part) for part in product(*parts))


@dataclass(frozen=True)
class Sliding:
    arithmetic: Arithmetic = field(default_factory=Arithmetic)
    method: Literal["addresses", "slices"] = "addresses"

    def line(self, w: Windows, axis: int) -> Array:
        """The pixel under each tap of each window along one axis, as (taps, windows)."""
        starts = np.arange(counts(w)[axis]) * w.stride[axis] - w.padding[axis][0]
        return starts + np.arange(w.kernel[axis])[:, None] * w.dilation[axis]

    def addresses(self, w: Windows) -> tuple[Array, Array]:
        """The flat pixel under each tap of each window, and whether it is in the image."""
        y, x = self.line(w, 0)[:, None, :, None], self.line(w, 1)[None, :, None, :]
        inside = (y >= 0) & (y < w.sides[0]) & (x >= 0) & (x < w.sides[1])
        shape = prod(w.kernel), -1
        return (y * w.sides[1] + x).reshape(shape), inside.reshape(shape)

    def im2col(self, x: Array, w: Windows) -> Array:
        """(..., H, W) to (..., taps, windows)."""
        lead = x.shape[:-2]
        if self.method == "addresses":
            address, inside = self.addresses(w)
            return masked(inside, x.reshape(*lead, prod(w.sides)).take(address, -1, mode="clip"))
        sides, inner = canvas(w)
        padded = np.zeros(lead + sides, x.dtype)
        padded[inner] = x
        stacked = np.stack([padded[shift] for shift in shifts(w)], axis=-3)
        return stacked.reshape(*lead, prod(w.kernel), prod(counts(w)))

    def col2im(self, columns: Array, w: Windows) -> Array:
        """The transpose of `im2col`."""
        lead = columns.shape[:-2]
        if self.method == "addresses":
            address, inside = self.addresses(w)
            rows = columns.reshape(prod(lead), *inside.shape)[:, inside].T
            out = self.arithmetic.spread(prod(w.sides), address[inside], rows)
            return out.T.reshape(lead + w.sides)
        sides, inner = canvas(w)
        padded = np.zeros(lead + sides, columns.dtype)
        taps = list(enumerate(shifts(w)))
        for tap, shift in reversed(taps) if self.arithmetic.order == "reversed" else taps:
            padded[shift] += columns[..., tap, :].reshape(*lead, *counts(w))
        return padded[inner]

    def unfolded(self, x: Array, w: Windows) -> Array:
        columns = self.im2col(x, w)
        return columns.reshape(*x.shape[:-3], x.shape[-3] * prod(w.kernel), columns.shape[-1])

    def folded(self, x: Array, w: Windows) -> Array:
        *batch, rows, count = x.shape
        shape = *batch, rows // prod(w.kernel), prod(w.kernel), count
        return self.col2im(self.arithmetic.load(x).reshape(shape), w).astype(x.dtype)


class Unfold(Sliding):
    def forward(
        self, input: Array, kernel_size: Any, dilation: Any = 1, padding: Any = 0, stride: Any = 1
    ) -> Array:
        return self.unfolded(input, read_unfold(input, kernel_size, dilation, padding, stride)[1])

    @quiet
    def backward(self, upstream: Array, *args: Any, **options: Any) -> Gradients:
        return {"input": self.folded(upstream, read_unfold(*args, **options)[1])}


class Fold(Sliding):
    @quiet
    def forward(
        self,
        input: Array,
        output_size: Any,
        kernel_size: Any,
        dilation: Any = 1,
        padding: Any = 0,
        stride: Any = 1,
    ) -> Array:
        _, windows = read_fold(input, output_size, kernel_size, dilation, padding, stride)
        return self.folded(input, windows)

    def backward(self, upstream: Array, *args: Any, **options: Any) -> Gradients:
        return {"input": self.unfolded(upstream, read_fold(*args, **options)[1])}


def to_nchw(x: Array, call: Convolution) -> Array:
    x = x if call.batched else x[None]
    return x.transpose(0, 3, 1, 2) if call.channels_last else x


def from_nchw(x: Array, call: Convolution) -> Array:
    x = x.transpose(0, 2, 3, 1) if call.channels_last else x
    return x if call.batched else x[0]


@dataclass(frozen=True)
class Conv2d(Sliding):
    direct: bool = False
    """Start from the bias and add one tap after another, in place of one matrix product."""

    def read(self, *args: Any, **options: Any) -> Convolution:
        return read_conv(2, *args, **options)

    def matmul(self, a: Array, b: Array) -> Array:
        return self.arithmetic.matmul(a, b)

    def operands(self, input: Array, weight: Array, call: Convolution) -> tuple[Array, Array]:
        """Filters (groups, outputs, K) and columns (N, groups, K, windows)."""
        depth = prod(weight.shape[1:])
        columns = self.im2col(self.arithmetic.load(to_nchw(input, call)), call.windows)
        columns = columns.reshape(len(columns), call.groups, depth, columns.shape[-1])
        return self.arithmetic.load(weight).reshape(call.groups, -1, depth), columns

    @quiet
    def forward(
        self,
        input: Array,
        weight: Array,
        bias: Array | None = None,
        stride: Any = 1,
        padding: Any = 0,
        dilation: Any = 1,
        groups: int = 1,
        *,
        data_format: str = "NCHW",
    ) -> Array:
        options = bias, stride, padding, dilation, groups
        call = self.read(input, weight, *options, data_format=data_format)
        filters, columns = self.operands(input, weight, call)
        offsets = np.zeros(len(weight), weight.dtype) if bias is None else bias
        out = self.arithmetic.load(offsets).reshape(call.groups, -1, 1)
        taps = prod(weight.shape[2:]) if self.direct else 1
        for tap in range(taps):
            out = out + self.matmul(filters[..., tap::taps], columns[:, :, tap::taps])
        out = out.reshape(len(columns), len(weight), *counts(call.windows))
        return from_nchw(out, call).astype(input.dtype)

    @quiet
    def backward(
        self,
        upstream: Array,
        input: Array,
        weight: Array,
        bias: Array | None = None,
        **options: Any,
    ) -> Gradients:
        call = self.read(input, weight, bias, **options)
        filters, columns = self.operands(input, weight, call)
        batch, groups, _, places = columns.shape
        pull = self.arithmetic.load(to_nchw(upstream, call))
        pull = pull.reshape(batch, *filters.shape[:2], places)
        by_column = self.matmul(filters.swapaxes(1, 2), pull)
        shape = batch, groups * weight.shape[1], prod(weight.shape[2:]), places
        by_filter = self.arithmetic.total(self.matmul(pull, columns.swapaxes(2, 3)))
        found = {
            "input": from_nchw(self.col2im(by_column.reshape(shape), call.windows), call),
            "weight": by_filter.reshape(weight.shape),
        }
        if bias is not None:
            terms = pull.transpose(0, 3, 1, 2).reshape(batch * places, len(weight))
            found["bias"] = self.arithmetic.total(terms)
        return {name: gradient.astype(input.dtype) for name, gradient in found.items()}
