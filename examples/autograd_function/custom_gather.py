"""`torch.gather` as a custom autograd function, with its backward pass written out."""

from typing import Any

import torch
from torch import Tensor


def gather(input: Tensor, dim: int, index: Tensor) -> Tensor:
    """For `dim=0`, `out[i, j] = input[index[i, j], j]`."""
    out: Tensor = Gather.apply(input, dim, index)
    return out


class Gather(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, input: Tensor, dim: int, index: Tensor) -> Tensor:
        sources = flat_sources(input, dim, index)
        ctx.save_for_backward(sources)
        ctx.shape = input.shape
        return input.flatten()[sources].reshape(index.shape)

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor, None, None]:
        (sources,) = ctx.saved_tensors
        # An element that was read several times gets the sum of their gradients. In bfloat16,
        # a sum of ones would stop at 256.
        wide = upstream.flatten().to(torch.promote_types(upstream.dtype, torch.float32))
        gradient = wide.new_zeros(ctx.shape.numel()).index_add_(0, sources, wide)
        return gradient.to(upstream.dtype).reshape(ctx.shape), None, None


def flat_sources(input: Tensor, dim: int, index: Tensor) -> Tensor:
    """Where each element of the output lies in `input.flatten()`."""
    input, index = torch.atleast_1d(input, index)
    if index.dtype not in (torch.int32, torch.int64):
        raise TypeError(f"index must be int32 or int64, not {index.dtype}")
    if not -input.ndim <= dim < input.ndim:
        raise IndexError(f"dim={dim} is no axis of an input of shape {tuple(input.shape)}")
    if index.ndim != input.ndim:
        raise ValueError(f"index must have {input.ndim} axes, as input has, not {index.ndim}")
    coordinates = list(torch.meshgrid(*map(torch.arange, index.shape), indexing="ij"))
    coordinates[dim] = index
    sources = torch.zeros(index.shape, dtype=torch.int64)
    for axis, (coordinate, side) in enumerate(zip(coordinates, input.shape, strict=True)):
        if ((coordinate < 0) | (coordinate >= side)).any():
            raise IndexError(f"index reaches outside axis {axis} of input, whose length is {side}")
        sources = sources * side + coordinate
    return sources.flatten()
