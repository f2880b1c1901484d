"""Undoing a max pooling: a scatter into zeros, within each channel of each image."""

from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import arguments
from .arguments import Array, Ints, integers
from .cells import read_image, read_steps
from .indexing import scatter

__all__ = ["max_unpool1d", "max_unpool2d", "max_unpool3d"]


def max_unpool1d(
    input: ArrayLike,
    indices: ArrayLike,
    kernel_size: Ints,
    stride: Ints | None = None,
    padding: Ints = 0,
    output_size: Ints | None = None,
) -> Array:
    """Put each value at its index, and zeros elsewhere. Of repeated indices any one may win.

    The length is (L − 1)·stride + kernel_size − 2·padding, or an `output_size` that is less than
    one stride from it.
    """
    return read_unpooling(1, input, indices, kernel_size, stride, padding, output_size).result()


def max_unpool2d(
    input: ArrayLike,
    indices: ArrayLike,
    kernel_size: Ints,
    stride: Ints | None = None,
    padding: Ints = 0,
    output_size: Ints | None = None,
) -> Array:
    """As max_unpool1d, over two axes."""
    return read_unpooling(2, input, indices, kernel_size, stride, padding, output_size).result()


def max_unpool3d(
    input: ArrayLike,
    indices: ArrayLike,
    kernel_size: Ints,
    stride: Ints | None = None,
    padding: Ints = 0,
    output_size: Ints | None = None,
) -> Array:
    """As max_unpool1d, over three axes."""
    return read_unpooling(3, input, indices, kernel_size, stride, padding, output_size).result()


@dataclass(frozen=True)
class Unpooling:
    """A valid call."""

    input: Array
    indices: Array
    sides: tuple[int, ...]
    """Of the output."""

    @property
    def shape(self) -> tuple[int, ...]:
        return (*self.input.shape[: -len(self.sides)], *self.sides)

    def planes(self, x: Array) -> Array:
        rank = len(self.sides)
        return x.reshape(prod(x.shape[:-rank]), prod(x.shape[-rank:]))

    def as_scatter(self) -> dict[str, Any]:
        zeros = np.zeros(self.shape, self.input.dtype)
        tensors = {"input": zeros, "index": self.indices, "src": self.input}
        return {"dim": 1, **{name: self.planes(x) for name, x in tensors.items()}}

    def result(self) -> Array:
        return scatter(**self.as_scatter()).reshape(self.shape)


def read_unpooling(
    rank: int,
    input: ArrayLike,
    indices: ArrayLike,
    kernel_size: Ints,
    stride: Ints | None = None,
    padding: Ints = 0,
    output_size: Any = None,
) -> Unpooling:
    x, _, counts = read_image(rank, input)
    index = arguments.indices("indices", indices)
    if index.shape != x.shape:
        raise ValueError(f"indices must have the shape of input, {x.shape}, not {index.shape}")
    kernel, strides, pads = read_steps(rank, kernel_size, stride, padding)
    axes = zip(counts, kernel, strides, pads, strict=True)
    sides = plain = tuple((n - 1) * s + k - 2 * p for n, k, s, p in axes)
    if output_size is not None:
        whole = np.shape(output_size) == (rank + 2,)
        sides = integers("output_size", output_size[2:] if whole else output_size, rank, least=1)
        if any(abs(a - b) >= s for a, b, s in zip(sides, plain, strides, strict=True)):
            raise ValueError(f"output_size must be less than a stride from {plain}, not {sides}")
    if min(sides) < 1:
        raise ValueError(f"padding {padding} leaves nothing of the output")
    if (outside := index[(index < 0) | (index >= prod(sides))]).size:
        raise IndexError(f"indices must be from 0 to {prod(sides) - 1}, not {outside[0]}")
    return Unpooling(x, index, sides)
