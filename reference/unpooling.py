"""Undoing a max pooling: a scatter into zeros, within each channel of each image."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .arguments import Array, Ints, integers
from .indexing import in_range, scatter
from .pool_windows import as_planes, read_image, read_steps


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
    """Like max_unpool1d, over two axes."""
    return read_unpooling(2, input, indices, kernel_size, stride, padding, output_size).result()


def max_unpool3d(
    input: ArrayLike,
    indices: ArrayLike,
    kernel_size: Ints,
    stride: Ints | None = None,
    padding: Ints = 0,
    output_size: Ints | None = None,
) -> Array:
    """Like max_unpool1d, over three axes."""
    return read_unpooling(3, input, indices, kernel_size, stride, padding, output_size).result()


@dataclass(frozen=True)
class Unpooling:
    """A valid call."""

    input: Array
    indices: Array
    sides: tuple[int, ...]
    """The spatial lengths of the output."""

    @property
    def shape(self) -> tuple[int, ...]:
        return (*self.input.shape[: -len(self.sides)], *self.sides)

    def planes(self, x: Array) -> Array:
        return as_planes(x, len(self.sides))

    def as_scatter(self) -> dict[str, Any]:
        zeros = np.zeros(self.shape, self.input.dtype)
        tensors = {"input": zeros, "index": self.indices, "src": self.input}
        return {"dim": 1, **{name: self.planes(x) for name, x in tensors.items()}}

    def result(self) -> Array:
        return scatter(**self.as_scatter()).reshape(self.shape)


def inferred_sides(counts: Sequence[int], steps: Sequence[Sequence[int]]) -> tuple[int, ...]:
    return tuple((n - 1) * s + k - 2 * p for n, k, s, p in zip(counts, *steps, strict=True))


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
    _, strides, _ = steps = read_steps(rank, kernel_size, stride, padding)
    sides = plain = inferred_sides(counts, steps)
    if output_size is not None:
        whole = np.shape(output_size) == (rank + 2,)
        sides = integers("output_size", output_size[2:] if whole else output_size, rank, least=1)
        if any(abs(a - b) >= s for a, b, s in zip(sides, plain, strides, strict=True)):
            raise ValueError(f"output_size must be less than a stride from {plain}, not {sides}")
    if min(sides) < 1:
        raise ValueError(f"padding {padding} leaves nothing of the output")
    index = in_range("indices", indices, prod(sides))
    if index.shape != x.shape:
        raise ValueError(f"indices must have the shape of input, {x.shape}, not {index.shape}")
    return Unpooling(x, index, sides)
