"""What the operators share that work on a diagonal of two axes, which form a plane."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from ...engine.draw import Draw
from ...engine.explainer import Mistake, other_values
from ...engine.options import Row
from ...engine.spec import Args, ErrorInput
from .axes import dim_errors, shape_of

RANKS = (2, 3, 4, 5)
PLACES = ("main", "above", "below", "outside", "past_int32")
"""Where a diagonal lies, relative to the main one and to the matrix."""
PLANE_OPTIONS = {
    "rank": RANKS,
    "plane": ("first", "last", "other"),
    "descending": (False, True),
    "negative_dim": (False, True),
}
PHRASES = {
    "place": "a diagonal {} the main one",
    "place=main": "the main diagonal",
    "place=outside": "a diagonal outside the matrix",
    "place=past_int32": "an offset past 32 bits",
    "plane": "the {} two axes as the plane",
    "plane=other": "a plane that is neither the first two axes nor the last",
    "descending": "the later axis named first",
}


def draw_offset(d: Draw, rows: int, columns: int) -> int:
    """Draw a diagonal. It often lies in a corner of the matrix, or just outside it."""
    sign: int = {"above": 1, "below": -1}.get(d["place"]) or d.choice([1, -1])
    side = columns if sign > 0 else rows
    if d["place"] in ("above", "below"):
        return sign * d.choice([1, d.integer(1, side - 1), max(side - 1, 1)])
    far = {"outside": max(side, 1) + d.integer(0, 2), "past_int32": 2 ** d.integer(31, 33) + 1}
    return sign * int(far.get(d["place"], 0))


def offset_features(offset: int, rows: float, columns: float) -> dict[str, Any]:
    place = "main" if offset == 0 else "above" if offset > 0 else "below"
    if offset and not -rows < offset < columns:
        place = "outside" if abs(offset) < 2**31 else "past_int32"
    return {"place": place}


def matrix_shape(d: Draw, axes: tuple[int, int]) -> list[int]:
    """Draw a shape that has room for the diagonal that the option `place` asks for."""
    shape = list(shape_of(d, d["rank"]))
    if d.one_in(4):
        shape[axes[0]] = shape[axes[1]] = min(shape[axis] for axis in axes)
    if d["place"] in ("above", "below") and shape[axis := axes[d["place"] == "above"]] == 1:
        shape[axis] = 2
    return shape


def valid_plane(row: Row) -> bool:
    return bool(row["rank"] > 2 or row["plane"] == "first")


def draw_plane(d: Draw) -> tuple[int, int]:
    rank = d["rank"]
    ends = {"first": (0, 1), "last": (rank - 2, rank - 1)}
    others = [(a, b) for b in range(rank) for a in range(b) if (a, b) not in ends.values()]
    first, second = (ends.get(d["plane"]) or d.choice(others))[:: -1 if d["descending"] else 1]
    back = d.choice([(1, 1), (1, 0), (0, 1)]) if d["negative_dim"] else (0, 0)
    return first - rank * back[0], second - rank * back[1]


def plane_features(rank: int, first: int, second: int) -> dict[str, Any]:
    low, high = sorted((first % rank, second % rank))
    return {
        "rank": rank,
        "plane": "first" if high == 1 else "last" if low == rank - 2 else "other",
        "descending": first % rank == high,
        "negative_dim": min(first, second) < 0,
    }


def sample_diagonal(d: Draw) -> Args:
    dim1, dim2 = draw_plane(d)
    shape = matrix_shape(d, (dim1, dim2))
    offset = draw_offset(d, shape[dim1], shape[dim2])
    return {"input": d.data(*shape), "offset": offset, "dim1": dim1, "dim2": dim2}


def diagonal_features(args: Mapping[str, Any]) -> dict[str, Any]:
    shape, dims = args["input"].shape, (args["dim1"], args["dim2"])
    sides = (shape[dim] for dim in dims)
    return plane_features(len(shape), *dims) | offset_features(args["offset"], *sides)


def plane_errors(new_axes: int) -> dict[str, ErrorInput]:
    def rank(args: Args) -> int:
        return int(args["input"].ndim + new_axes)

    return {
        **dim_errors("dim1", rank),
        **dim_errors("dim2", rank),
        "an axis twice": lambda a: {"dim1": 0, "dim2": -rank(a)},
    }


def offset_mistakes(name: str, args: Mapping[str, Any]) -> Iterator[Mistake]:
    offset = args[name]
    yield from other_values(args, name, dict.fromkeys((-offset, offset + 1, offset - 1, 0)))
    if abs(offset) >= 2**31:
        yield Mistake(f"{name} is cut to 32 bits", {name: np.array(offset).astype(np.int32).item()})
