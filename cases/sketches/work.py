"""The memory that judging a call takes beyond that for its inputs, from shapes alone."""

from collections.abc import Callable
from itertools import zip_longest
from math import prod
from typing import Any

import numpy as np

from ...adapters.native import items_of
from ...reference.arguments import integer, is_channels_last, listed
from ...reference.conv import read_call
from ...reference.pool_windows import read_steps, sides_of
from ...reference.resize import read_interpolate
from ...reference.sampling import read_affine_grid
from ...reference.windows import Windows, read_fold, read_unfold
from .fillers import MOST_REPEATS, unpooled_sides
from .filling import PER_ELEMENT, Args, Shape

Work = Callable[[Args], int]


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


def conv_work(rank: int, args: Args) -> int:
    call = read_call(args)
    batch, channels = call.image.shape[:2]
    if call.transposed:
        channels = call.kernel.shape[1] * call.groups
    out = (
        channels * prod(call.windows.sides)
        if call.transposed
        else len(call.kernel) * prod(call.windows.counts)
    )
    # The reference works in blocks, but the kernel may write out all its columns.
    return int(PER_ELEMENT * batch * out + 16 * column_count(call.windows, batch * channels))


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


def elements(count: Callable[[Args], Any]) -> Work:
    """For an operator whose bound runs over that many elements, and over those of its inputs."""

    def work(args: Args) -> int:
        inputs = sum(x.size for _, x in items_of(args) if isinstance(x, np.ndarray))
        return 2 * PER_ELEMENT * max(int(count(args)), 0) + PER_ELEMENT * inputs

    return work


def joint(*shapes: Shape) -> int:
    """The elements of their broadcast."""
    return prod(map(max, zip_longest(*(shape[::-1] for shape in shapes), fillvalue=1)))


def broadcast(args: Args) -> int:
    return joint(*(x.shape for x in args.values() if isinstance(x, np.ndarray)))


def product(a: Shape, b: Shape) -> int:
    """The elements of a matrix product."""
    return joint(a[:-2], b[:-2]) * prod(a[-2:-1]) * prod(b[1:][-1:])


def matmul(args: Args) -> int:
    """An operand that is broadcast has a gradient for each matrix of the batch."""
    a, b = tuple[int, ...](args["input"].shape), tuple[int, ...](args["other"].shape)
    return product(a, b) + joint(a[:-2], b[:-2]) * (prod(a[-2:]) + prod(b[-2:])) // 4


def attention(args: Args) -> int:
    query, key, value = (args[name].shape for name in ("query", "key", "value"))
    return int(joint(query[:-2], key[:-2], value[:-2]) * query[-2] * (3 * key[-2] + value[-1]))


def taps(rank: int, args: Args) -> int:
    """The pixels of all the cells of a pooling."""
    x, last = args["input"], is_channels_last(args.get("data_format"), rank)
    sides = sides_of(x, rank, last)
    if "output_size" in args:
        counts = (
            integer("output_size", n or 0) for n in listed("output_size", args["output_size"], rank)
        )
        each = [side + 2 * count for side, count in zip(sides, counts, strict=True)]
    else:
        steps = read_steps(rank, args["kernel_size"], args["stride"], args.get("padding", 0))
        each = [k * ((n + 2 * p - k) // s + 2) for n, k, s, p in zip(sides, *steps, strict=True)]
    return int((x.size // max(prod(sides), 1) + 1) * prod(each)) // 2


def unpooled(rank: int, args: Args) -> int:
    return int(prod(args["input"].shape[:-rank]) * prod(unpooled_sides(args, rank)))


def padded(args: Args) -> int:
    """Whichever axes the amounts belong to."""
    sides, amounts = args["input"].shape, [max(integer("pad", n), 0) for n in args["pad"]]
    added = [before + after for before, after in zip(amounts[::2], amounts[1::2], strict=False)]
    last = str(args["data_format"]).endswith("C")
    pairs = zip_longest(sides[::-1], [0] * last + added, fillvalue=0)
    return prod(max(side + more, 1) for side, more in pairs)


def repeated(args: Args) -> int:
    x, repeats = args["input"], args["repeats"]
    if not isinstance(repeats, np.ndarray):
        return int(x.size * integer("repeats", repeats))
    if args["output_size"] is None:
        return int(x.size * MOST_REPEATS)
    return int(integer("output_size", args["output_size"]) * across(args))


def across(args: Args) -> int:
    """The elements of one slice along `dim`."""
    x, dim = args["input"], args["dim"]
    if dim is None:
        return 1
    axis = integer("dim", dim) % max(x.ndim, 1)
    return int(prod(x.shape[:axis]) * prod(x.shape[axis + 1 :]))
