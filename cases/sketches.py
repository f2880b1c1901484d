"""Giving values to a call that has only shapes: indices in range, and grids near the image."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from math import prod
from typing import Any

import numpy as np
from numpy.random import Generator

from ..adapters.sketch import Blank
from ..engine.operator import Data, Operator
from ..reference.arguments import Array, integer
from ..reference.conv import read_conv2d
from ..reference.resize import read_interpolate
from ..reference.sampling import read_affine_grid
from ..reference.windows import Windows, read_fold, read_unfold
from . import values

Args = Mapping[str, Any]
Shape = tuple[int, ...]

KINDS = ("normal", "sparse", "whole", "positive")
PER_ELEMENT = 256
"""Bytes for each element of an input or an output: its value, bound, gradient and verdict."""
OVERHEAD = 2**22
CLASSES = 10
"""For labels whose number the call leaves to the data."""


@dataclass(frozen=True)
class Filling:
    work: Callable[[Args], int]
    """Bytes beyond those for the inputs. It gets arrays that take no memory, and checks them."""
    tensors: Mapping[str, Callable[[Args, Shape, Generator, int], Array]] = field(
        default_factory=dict
    )
    """For each tensor that is not plain data: from the call, a shape, and the fill's number."""
    shapes: Mapping[str, Callable[[Args, int], list[Any]]] = field(default_factory=dict)
    """For each argument that may be a tensor which spells a shape: that many plausible values."""

    def settle(self, args: Args) -> dict[str, Any]:
        settled = dict(args)
        for name in self.shapes.keys() & args.keys():
            given = args[name]
            if isinstance(given, Blank):
                settled[name] = spelt(name, given, self.shapes[name](args, length(name, given)))
            elif isinstance(given, list | tuple) and any(isinstance(x, Blank) for x in given):
                pairs = zip(given, self.shapes[name](args, len(given)), strict=False)
                settled[name] = [
                    spelt(name, x, [n]) if isinstance(x, Blank) else x for x, n in pairs
                ]
        return settled

    def footprint(self, op: Operator, args: Args) -> int:
        tensors = {next(iter(op.parameters)), *op.differentiable, *self.tensors}
        for name, x in args.items():
            if name not in tensors and "Blank(" in repr(x):
                raise TypeError(f"{name} is a tensor, and its value is not known")
            if name in self.tensors and not isinstance(x, Blank):
                raise TypeError(f"{name} must be a tensor")
        blanks = {name: x for name, x in args.items() if isinstance(x, Blank)}
        hollow = {name: np.broadcast_to(0.0, x.shape) for name, x in blanks.items()}
        inputs = PER_ELEMENT * sum(x.size for x in hollow.values())
        return OVERHEAD + inputs + self.work(op.complete({**args, **hollow}))

    def fill(
        self, op: Operator, args: Args, rng: Generator, number: int
    ) -> tuple[dict[str, Any], Data]:
        def data(shape: Shape, dtype: str) -> Array:
            kinds = KINDS if "float" in dtype else ("small",)
            return values.ordinary(rng, shape, dtype, kinds[number % len(kinds)])

        def filled(name: str, x: Blank) -> Array:
            same = {*x.repeats, *(axis for axis, step in enumerate(x.strides or ()) if step == 0)}
            shape = tuple(min(n, 1) if axis in same else n for axis, n in enumerate(x.shape))
            if name in self.tensors:
                drawn = self.tensors[name](op.complete(args), shape, rng, number)
                return np.broadcast_to(values.rounded(drawn, x.dtype), x.shape).copy()
            return np.broadcast_to(data(shape, x.dtype), x.shape).copy()

        return {n: filled(n, x) if isinstance(x, Blank) else x for n, x in args.items()}, data


def length(name: str, x: Blank) -> int:
    if x.ndim > 1 or prod(x.shape) > 5:
        raise ValueError(f"{name} must be a short vector, but has shape {x.shape}")
    return prod(x.shape)


def spelt(name: str, x: Blank, numbers: list[Any]) -> Array:
    if len(numbers) != length(name, x) or x.dtype not in ("int32", "int64", "float32", "float64"):
        raise ValueError(f"{name} cannot be a {x.dtype} tensor of shape {x.shape}")
    return np.array(numbers, x.dtype).reshape(x.shape)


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


def sampling_work(args: Args) -> int:
    image, grid = args["input"], args["grid"]
    if image.ndim not in (4, 5) or grid.ndim != image.ndim:
        raise ValueError("input and grid must both be 4-D or 5-D")
    count, taps = prod(grid.shape[:-1]), 16 if args["mode"] == "bicubic" else 2 ** (image.ndim - 2)
    return int(count * (image.shape[1] * (PER_ELEMENT + 24 * taps) + 256 * taps))


def affine_work(args: Args) -> int:
    theta, sides = read_affine_grid(args["theta"], args["size"])
    return PER_ELEMENT * prod(sides) * len(sides) * (len(theta) + 2)


def column_count(windows: Windows, planes: int) -> int:
    return planes * (prod(windows.kernel) * prod(windows.counts) + prod(windows.padded))


def conv2d_work(args: Args) -> int:
    call = read_conv2d(**args)
    batch, channels = call.image.shape[:2]
    out = batch * len(call.kernel) * prod(call.windows.counts)
    return int(PER_ELEMENT * out + 48 * column_count(call.windows, batch * channels + 8))


def unfold_work(args: Args) -> int:
    x, windows = read_unfold(**args)
    return PER_ELEMENT * column_count(windows, prod(x.shape[:-2]) + 1)


def fold_work(args: Args) -> int:
    columns, windows = read_fold(**args)
    planes = prod(columns.shape[:-1]) // prod(windows.kernel)
    return PER_ELEMENT * column_count(windows, planes + 1)


def resize_work(args: Args) -> int:
    x, axes = read_interpolate(**args)
    planes = x.size // prod(axis.size for axis in axes)
    widest = prod(max(axis.size, axis.out) for axis in axes)
    taps = sum(axis.size + axis.out for axis in axes) * (8 if args.get("antialias") else 4)
    return int(PER_ELEMENT * (planes * widest + taps))


def indexing_work(args: Args) -> int:
    integer("dim", args["dim"])
    return int(PER_ELEMENT * (args["index"].size + args["input"].size))


def sizes(args: Args, count: int) -> list[Any]:
    return [12, 7, 5, 3, 2][:count]


def grid_size(args: Args, count: int) -> list[Any]:
    return [*args["theta"].shape[:1], 2, 5, 7, 4][:count]


RESIZE = Filling(
    resize_work, shapes={"size": sizes, "scale_factor": lambda a, count: [2, 1.5, 3, 1, 1][:count]}
)
INDEXING = Filling(indexing_work, {"index": indices})

FILLINGS = {
    "grid_sample": Filling(sampling_work, {"grid": points}),
    "affine_grid": Filling(affine_work, {"theta": transforms}, {"size": grid_size}),
    "conv2d": Filling(conv2d_work),
    "unfold": Filling(unfold_work),
    "fold": Filling(fold_work),
    "interpolate": RESIZE,
    "upsampling_nearest2d": RESIZE,
    **dict.fromkeys(("gather", "scatter", "scatter_add", "scatter_reduce"), INDEXING),
    "one_hot": Filling(
        lambda a: PER_ELEMENT * (a["tensor"].size + 1) * classes(a), {"tensor": labels}
    ),
}
