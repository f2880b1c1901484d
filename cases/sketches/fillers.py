"""Values for the tensors that are not plain data: indices in range, and grids near the image."""

from collections.abc import Callable
from math import prod

import numpy as np
from numpy.random import Generator

from ...reference.arguments import Array, integer
from ...reference.pool_windows import read_steps
from .filling import Args, Filler, Shape

MOST_REPEATS = 3
CLASSES = 10
"""For labels whose number the call leaves to the data."""


def points(args: Args, shape: Shape, rng: Generator, number: int) -> Array:
    """Most lie on the image, and some just past its edge."""
    return rng.uniform(-1.1, 1.1, shape)


def transforms(args: Args, shape: Shape, rng: Generator, number: int) -> Array:
    return np.asarray(np.eye(shape[1], shape[2]) + rng.standard_normal(shape) / 4)


def indices(args: Args, shape: Shape, rng: Generator, number: int) -> Array:
    """In turn, as distinct as they can be, and independent."""
    sides = args["input"].shape or (1,)
    axis = args["dim"] % len(sides)
    count = max(sides[axis], 1)
    if number % 2 or axis >= len(shape):
        return np.asarray(rng.integers(0, count, shape))
    start = rng.integers(0, count, (*shape[:axis], 1, *shape[axis + 1 :]))
    order = rng.permutation(max(count, shape[axis]))[: shape[axis]]
    return np.asarray((start + order.reshape(-1, *[1] * (len(shape) - axis - 1))) % count)


def labels(args: Args, shape: Shape, rng: Generator, number: int) -> Array:
    return np.asarray(rng.integers(0, classes(args), shape))


def classes(args: Args) -> int:
    given = integer("num_classes", args["num_classes"])
    return given if given > 0 else CLASSES


def uniform(low: float, high: float) -> Filler:
    return lambda args, shape, rng, number: rng.uniform(low, high, shape)


def below(count: Callable[[Args], int]) -> Filler:
    return lambda args, shape, rng, number: np.asarray(rng.integers(0, max(count(args), 1), shape))


def signs(args: Args, shape: Shape, rng: Generator, number: int) -> Array:
    return np.asarray(rng.integers(0, 2, shape) * 2 - 1)


def ascending(args: Args, shape: Shape, rng: Generator, number: int) -> Array:
    return np.sort(3 * rng.standard_normal(shape or 1)).reshape(shape) + 9 * (number % 2)


def attending(args: Args, shape: Shape, rng: Generator, number: int) -> Array:
    """A mask of either kind, which hides a quarter of the keys but never the first."""
    first = np.arange(prod(shape[-1:])).reshape(shape[-1:]) == 0
    seen = first | (rng.random(shape) < 0.75)
    return seen if args["attn_mask"].dtype == "bool" else np.where(seen, rng.random(shape), -20)


def in_order(args: Args, shape: Shape, rng: Generator, number: int) -> Array:
    """The sorter of what is sorted already."""
    return np.broadcast_to(np.arange(prod(shape[-1:])), shape)


def targets(args: Args, shape: Shape, rng: Generator, number: int) -> Array:
    """Classes, or with the input's shape their probabilities."""
    sides = args["input"].shape or (1,)
    axis = min(len(sides) - 1, 1)
    if "float" not in args["target"].dtype:
        return np.asarray(rng.integers(0, max(sides[axis], 1), shape))
    shares = rng.uniform(0.1, 1, shape)
    return np.asarray(shares / shares.sum(axis, keepdims=True) if len(shape) > axis else shares)


def log_probabilities(args: Args, shape: Shape, rng: Generator, number: int) -> Array:
    shares = rng.uniform(0.1, 1, shape or 1)
    return np.asarray(np.log(shares / shares.sum(-1, keepdims=True))).reshape(shape)


def symbols(args: Args, shape: Shape, rng: Generator, number: int) -> Array:
    """Any class but the blank."""
    count = max(prod(args["log_probs"].shape[-1:]), 2)
    return np.asarray((args["blank"] + rng.integers(1, count, shape)) % count)


def input_lengths(args: Args, shape: Shape, rng: Generator, number: int) -> Array:
    return np.full(shape, prod(args["log_probs"].shape[:1]))


def target_lengths(args: Args, shape: Shape, rng: Generator, number: int) -> Array:
    given = args["targets"].shape
    return np.full(shape, given[1]) if len(given) > 1 else shared_out(prod(given), shape)


def repeats(args: Args, shape: Shape, rng: Generator, number: int) -> Array:
    if args["output_size"] is None:
        return np.asarray(rng.integers(0, MOST_REPEATS + 1, shape))
    sides = args["input"].shape or (1,)
    length = prod(sides) if args["dim"] is None else sides[args["dim"]]
    return shared_out(args["output_size"] // (max(length, 1) if prod(shape) == 1 else 1), shape)


def shared_out(total: int, shape: Shape) -> Array:
    count = max(prod(shape), 1)
    return ((total + np.arange(prod(shape))) // count).reshape(shape)


def few_enough(args: Args, shape: Shape, rng: Generator, number: int) -> Array:
    """A mask that asks for no more elements than the source has."""
    whole = prod(np.broadcast_shapes(args["input"].shape, args["mask"].shape))
    mask = rng.random(prod(shape)) < 0.5
    mask &= mask.cumsum() * whole <= prod(args["source"].shape) * mask.size
    return np.asarray(mask).reshape(shape)


def unpooled_sides(args: Args, rank: int) -> Shape:
    if args["output_size"] is not None:
        return tuple(integer("output_size", n) for n in args["output_size"][-rank:])
    steps = read_steps(rank, args["kernel_size"], args["stride"], args["padding"])
    axes = zip(args["input"].shape[-rank:], *steps, strict=True)
    return tuple((n - 1) * stride + kernel - 2 * padding for n, kernel, stride, padding in axes)
