"""Correct kernels composed of elementary torch operations, differentiated by autograd.

They use only the methods of their tensors, so that the package imports without torch.
"""

from math import prod
from typing import TYPE_CHECKING, Any

import numpy as np

from opdiff.reference.conv import read_conv
from opdiff.reference.indexing import read_scatter
from opdiff.reference.resize import read_interpolate
from opdiff.reference.sampling import read_affine_grid
from opdiff.reference.windows import Windows, read_fold, read_unfold

from .conv import canvas, counts, shifts
from .indexing import check_gather, count_classes, flat_positions
from .kernel import Array

if TYPE_CHECKING:
    from torch import Tensor
else:
    Tensor = Any


def outline(x: Tensor) -> Array:
    """An array of the same shape, for checking arguments."""
    return np.zeros(tuple(x.shape))


def pad(x: Tensor, w: Windows) -> Tensor:
    sides, inner = canvas(w)
    padded = x.new_zeros(*x.shape[:-2], *sides)
    padded[inner] = x
    return padded


def columns(x: Tensor, w: Windows) -> Tensor:
    """(..., C, H, W) to (..., C * taps, windows)."""
    view = pad(x, w)
    for taps, dilation, stride in zip(w.kernel, w.dilation, w.stride, strict=True):
        axis = x.ndim - 2 + (view.ndim > x.ndim)
        view = view.unfold(axis, (taps - 1) * dilation + 1, stride)[..., ::dilation]
    view = view.movedim((-2, -1), (-4, -3))
    return view.reshape(*x.shape[:-3], x.shape[-3] * prod(w.kernel), prod(counts(w)))


def conv2d(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Any = 1,
    padding: Any = 0,
    dilation: Any = 1,
    groups: int = 1,
) -> Tensor:
    offsets = None if bias is None else outline(bias)
    call = read_conv(2, outline(input), outline(weight), offsets, stride, padding, dilation, groups)
    batch, depth, sides = input.shape[:-3], prod(weight.shape[1:]), counts(call.windows)
    matrix = columns(input, call.windows).reshape(*batch, groups, depth, prod(sides))
    out = (weight.reshape(groups, -1, depth) @ matrix).reshape(*batch, len(weight), *sides)
    return out if bias is None else out + bias[:, None, None]


def unfold(
    input: Tensor, kernel_size: Any, dilation: Any = 1, padding: Any = 0, stride: Any = 1
) -> Tensor:
    return columns(input, read_unfold(outline(input), kernel_size, dilation, padding, stride)[1])


def fold(
    input: Tensor,
    output_size: Any,
    kernel_size: Any,
    dilation: Any = 1,
    padding: Any = 0,
    stride: Any = 1,
) -> Tensor:
    _, w = read_fold(outline(input), output_size, kernel_size, dilation, padding, stride)
    lead = *input.shape[:-2], input.shape[-2] // prod(w.kernel)
    planes = input.reshape(*lead, prod(w.kernel), *counts(w)).unbind(-3)
    sides, inner = canvas(w)
    out = input.new_zeros(*lead, *sides)
    for plane, shift in zip(planes, shifts(w), strict=True):
        out[shift] += plane
    return out[inner]


def affine_grid(theta: Tensor, size: Any, align_corners: bool | None = False) -> Tensor:
    _, sides = read_affine_grid(outline(theta), size)
    rows = theta.reshape(len(theta), *[1] * len(sides), *theta.shape[1:])
    out = rows[..., -1]
    for d, side in enumerate(reversed(sides)):
        centres = np.arange(1 - side, side, 2) / max(side - bool(align_corners), 1)
        out = out + rows[..., d] * theta.new_tensor(centres).reshape(-1, *[1] * (d + 1))
    return out


def upsampling_nearest2d(input: Tensor, size: Any = None, scale_factor: Any = None) -> Tensor:
    _, axes = read_interpolate(outline(input), size, scale_factor, data_format="NCHW")
    y, x = (
        np.minimum(np.arange(a.out) * (1 / a.scale if a.scale else a.size / a.out), a.size - 1)
        for a in axes
    )
    return input[:, :, y.astype(np.int64)][:, :, :, x.astype(np.int64)]


def gather(input: Tensor, dim: int, index: Tensor) -> Tensor:
    check_gather(outline(input), dim, index.numpy())
    target = index.long().new_tensor(flat_positions(tuple(input.shape), dim, index.numpy()))
    return input.reshape(-1).index_select(0, target).reshape(index.shape)


def scatter_add(input: Tensor, dim: int, index: Tensor, src: Tensor) -> Tensor:
    read_scatter(outline(input), dim, index.numpy(), outline(src))
    target = index.long().new_tensor(flat_positions(tuple(input.shape), dim, index.numpy()))
    values = src.reshape(-1)[flat_positions(tuple(src.shape), None, index.numpy())]
    return input.reshape(-1).index_add(0, target, values).reshape(input.shape)


def one_hot(tensor: Tensor, num_classes: int = -1) -> Tensor:
    classes = np.arange(count_classes(tensor.numpy(), num_classes))
    return (tensor[..., None].long() == tensor.long().new_tensor(classes)).long()
