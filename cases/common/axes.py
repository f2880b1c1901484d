"""Shapes, `dim`s and broadcasting: drawing, describing and breaking them, for any family."""

from collections.abc import Callable, Collection, Mapping, Sequence
from math import prod
from typing import Any

import numpy as np

from ...engine.draw import Draw
from ...engine.options import Row
from ...engine.spec import Args, ErrorInput

Shape = tuple[int, ...]

RANKS = (1, 2, 3, 4, 5, 0)
AXIS_OPTIONS = {"rank": RANKS, "axis": ("first", "last", "middle"), "negative_dim": (False, True)}
DIMS_OPTIONS = {"rank": RANKS, "axes": ("one", "several", "none"), "negative_dim": (False, True)}
BROADCASTS = ("none", "second", "first", "both")
"""Which of two operands is stretched."""

PHRASES = {
    "rank": "{} axes",
    "axis": "the {} axis",
    "negative_dim": "a negative dim",
    "broadcast": "broadcasting of {} operands",
    "broadcast=none": "operands of one shape",
    "broadcast=first": "a first operand that is broadcast",
    "broadcast=second": "a second operand that is broadcast",
}


def shape_of(
    d: Draw, rank: int, emptiable: Collection[int] | None = None, cost: float = 1
) -> Shape:
    """Draw a shape. By default any axis can be empty. `cost` is the work for each element."""
    names = [f"axis_{axis}" for axis in range(rank)]
    sizes = d.sizes(
        dict.fromkeys(names, max(8 - rank, 3)),
        lambda n: cost * prod(n.values()),
        emptiable=names if emptiable is None else [names[axis] for axis in emptiable],
        blocks=[names[-2:]],
    )
    return tuple(sizes.values())


def has_axis(row: Row) -> bool:
    return bool(row["rank"] >= {"last": 2, "middle": 3}.get(row["axis"], 0))


def axis_and_dim(d: Draw, rank: int) -> tuple[int, int]:
    """Draw the axis that the option `axis` asks for, and return it with a `dim` that names it."""
    axis = {"first": 0, "last": rank - 1, "middle": d.integer(1, rank - 2)}[d["axis"]]
    return axis, axis - max(rank, 1) * d["negative_dim"]


def describe_axis(rank: int, dim: int) -> dict[str, Any]:
    axis = dim % max(rank, 1)
    place = "first" if axis == 0 else "last" if axis == rank - 1 else "middle"
    return {"rank": rank, "axis": place, "negative_dim": dim < 0}


def valid_dims(row: Row) -> bool:
    least = {"several": 2, "twice": 1}.get(row["axes"], 0)
    return row["rank"] >= least and not (row["axes"] == "none" and row["negative_dim"])


def as_dims(d: Draw, axes: Sequence[int]) -> list[int]:
    """With the option `negative_dim`, count the first axis from the end, and some others too."""
    rank = max(d["rank"], 1)
    return [a - rank * (d["negative_dim"] and (i == 0 or d.one_in(2))) for i, a in enumerate(axes)]


def draw_dims(d: Draw) -> list[int]:
    """Draw as many dims as the option `axes` asks for, in any order."""
    count = {"none": 0, "several": d.integer(2, d["rank"])}.get(d["axes"], 1)
    dims = as_dims(d, d.rng.permutation(max(d["rank"], 1))[:count].tolist())
    return dims * 2 if d["axes"] == "twice" else dims


def dims_features(rank: int, dims: Sequence[int]) -> dict[str, Any]:
    distinct = len({dim % max(rank, 1) for dim in dims})
    axes = "twice" if distinct < len(dims) else ("none", "one", "several")[min(distinct, 2)]
    return {"rank": rank, "axes": axes, "negative_dim": min(dims, default=0) < 0}


def dim_errors(
    dim: str = "dim", rank: Callable[[Args], int] = lambda a: a["input"].ndim
) -> Mapping[str, ErrorInput]:
    return {
        f"{dim} one past the end": lambda a: {dim: max(rank(a), 1)},
        f"{dim} one before the start": lambda a: {dim: -max(rank(a), 1) - 1},
    }


def stretched(d: Draw, shape: Shape, kept: Collection[int] = ()) -> Shape:
    """Draw a shape that broadcasts to `shape`, and differs from it if that is possible."""
    axes = [axis for axis, n in enumerate(shape) if n != 1 and axis not in kept]
    chosen = (axes if d.one_in(4) else d.some(axes)) if axes else []
    short = tuple(1 if axis in chosen else n for axis, n in enumerate(shape))
    leading = next((axis for axis, n in enumerate(short) if n != 1), len(short))
    return short[d.integer(0 if chosen else min(leading, 1), leading) :]


def operand_shapes(d: Draw, shape: Shape) -> tuple[Shape, Shape]:
    """Draw two shapes, as the option `broadcast` asks. `can_broadcast` has the least ranks."""
    if d["broadcast"] == "none":
        return shape, shape
    if d["broadcast"] != "both":
        short = stretched(d, shape)
        return (short, shape) if d["broadcast"] == "first" else (shape, short)
    mine = d.integer(0, len(shape) - 1)
    theirs = (mine + d.integer(1, len(shape) - 1)) % len(shape)
    shape = tuple(2 if n == 1 and axis in (mine, theirs) else n for axis, n in enumerate(shape))
    first, second = (
        tuple(1 if axis == flat else n for axis, n in enumerate(shape)) for flat in (mine, theirs)
    )
    return first, second[1:] if theirs == 0 and d.one_in(2) else second


def can_broadcast(row: Row) -> bool:
    return bool(row["rank"] >= {"none": 0, "both": 2}.get(row["broadcast"], 1))


def describe_broadcast(first: Sequence[int], second: Sequence[int]) -> dict[str, Any]:
    shape = np.broadcast_shapes(tuple(first), tuple(second))
    which = (tuple(second) != shape) + 2 * (tuple(first) != shape)
    return {"rank": len(shape), "broadcast": BROADCASTS[which]}


def rank_of(args: Args) -> int:
    return int(max(args["input"].ndim, 1))
