"""Cases for the operators that treat two axes as a matrix: triangles, diagonals and turns."""

from collections.abc import Mapping
from math import prod
from typing import Any

import numpy as np

from ...engine.draw import Draw
from ...engine.options import Options, Row
from ..common.axes import dim_errors, shape_of
from ..common.moving import moving
from ..define import Args, ErrorInput

RANKS = (2, 3, 4, 5)
PLACES = ("main", "above", "below", "outside", "past_int32")
"""Where a diagonal lies."""
PLANE_OPTIONS = {
    "rank": RANKS,
    "plane": ("first", "last", "other"),
    "descending": (False, True),
    "negative_dim": (False, True),
}


def offset_in(d: Draw, rows: int, columns: int) -> int:
    """The corners of the matrix, and the first diagonals that miss it, come often."""
    sign: int = {"above": 1, "below": -1}.get(d["place"]) or d.choice([1, -1])
    side = columns if sign > 0 else rows
    if d["place"] in ("above", "below"):
        return sign * d.choice([1, d.integer(1, side - 1), max(side - 1, 1)])
    far = {"outside": max(side, 1) + d.integer(0, 2), "past_int32": 2 ** d.integer(31, 33) + 1}
    return sign * int(far.get(d["place"], 0))


def describe_offset(offset: int, rows: float, columns: float) -> dict[str, Any]:
    place = "main" if offset == 0 else "above" if offset > 0 else "below"
    if offset and not -rows < offset < columns:
        place = "outside" if abs(offset) < 2**31 else "past_int32"
    return {"place": place}


def matrix_shape(d: Draw, axes: tuple[int, int]) -> list[int]:
    """With room for the diagonal that the row asks for."""
    shape = list(shape_of(d, d["rank"]))
    if d.one_in(4):
        shape[axes[0]] = shape[axes[1]] = min(shape[axis] for axis in axes)
    if d["place"] in ("above", "below") and shape[axis := axes[d["place"] == "above"]] == 1:
        shape[axis] = 2
    return shape


def plane_fits(row: Row) -> bool:
    return bool(row["rank"] > 2 or row["plane"] == "first")


def plane_dims(d: Draw) -> tuple[int, int]:
    rank = d["rank"]
    ends = {"first": (0, 1), "last": (rank - 2, rank - 1)}
    others = [(a, b) for b in range(rank) for a in range(b) if (a, b) not in ends.values()]
    first, second = (ends.get(d["plane"]) or d.choice(others))[:: -1 if d["descending"] else 1]
    back = d.choice([(1, 1), (1, 0), (0, 1)]) if d["negative_dim"] else (0, 0)
    return first - rank * back[0], second - rank * back[1]


def describe_plane(rank: int, first: int, second: int) -> dict[str, Any]:
    low, high = sorted((first % rank, second % rank))
    return {
        "rank": rank,
        "plane": "first" if high == 1 else "last" if low == rank - 2 else "other",
        "descending": first % rank == high,
        "negative_dim": min(first, second) < 0,
    }


def triangle_arguments(d: Draw) -> Args:
    shape = matrix_shape(d, (-2, -1))
    return {"input": d.data(*shape), "diagonal": offset_in(d, shape[-2], shape[-1])}


def describe_triangle(args: Mapping[str, Any]) -> dict[str, Any]:
    x = args["input"]
    return {"rank": x.ndim} | describe_offset(args["diagonal"], *x.shape[-2:])


def diagonal_arguments(d: Draw) -> Args:
    dim1, dim2 = plane_dims(d)
    shape = matrix_shape(d, (dim1, dim2))
    offset = offset_in(d, shape[dim1], shape[dim2])
    return {"input": d.data(*shape), "offset": offset, "dim1": dim1, "dim2": dim2}


def describe_diagonal(args: Mapping[str, Any]) -> dict[str, Any]:
    shape, dims = args["input"].shape, (args["dim1"], args["dim2"])
    sides = (shape[dim] for dim in dims)
    return describe_plane(len(shape), *dims) | describe_offset(args["offset"], *sides)


def diag_embed_arguments(d: Draw) -> Args:
    names = [*(f"axis_{axis}" for axis in range(d["rank"] - 2)), "length"]
    offset = offset_in(d, 7, 7)
    n = d.sizes(
        dict.fromkeys(names, max(7 - d["rank"], 3)),
        lambda n: prod(n[name] for name in names[:-1]) * (n["length"] + abs(offset)) ** 2,
        limits={"length": 300},
        emptiable=names,
    )
    dim1, dim2 = plane_dims(d)
    return {"input": d.data(*n.values()), "offset": offset, "dim1": dim1, "dim2": dim2}


def describe_diag_embed(args: Mapping[str, Any]) -> dict[str, Any]:
    plane = describe_plane(args["input"].ndim + 1, args["dim1"], args["dim2"])
    return plane | describe_offset(args["offset"], np.inf, np.inf)


def rot90_arguments(d: Draw) -> Args:
    k = d["turns"] + 4 * d.choice([0, 0, -1, 1, -2, 2**30])
    return {"input": d.data(*shape_of(d, d["rank"])), "k": k, "dims": d.sequence(plane_dims(d))}


def describe_rot90(args: Mapping[str, Any]) -> dict[str, Any]:
    return describe_plane(args["input"].ndim, *args["dims"]) | {"turns": args["k"] % 4}


def plane_errors(more: int) -> dict[str, ErrorInput]:
    """For a plane in a tensor of `more` axes than the input."""

    def rank(args: Args) -> int:
        return int(args["input"].ndim + more)

    return {
        **dim_errors("dim1", rank),
        **dim_errors("dim2", rank),
        "an axis twice": lambda a: {"dim1": 0, "dim2": -rank(a)},
    }


VECTOR: dict[str, ErrorInput] = {"input of 1 axis": lambda a: {"input": a["input"].ravel()}}
TRIANGLE = Options({"rank": RANKS, "place": PLACES}), triangle_arguments, describe_triangle, VECTOR

DEFINITIONS = (
    moving("tril", *TRIANGLE, examples=8),
    moving("triu", *TRIANGLE, examples=8),
    moving(
        "diagonal",
        Options(PLANE_OPTIONS | {"place": PLACES}, plane_fits),
        diagonal_arguments,
        describe_diagonal,
        plane_errors(0) | VECTOR,
        examples=8,
    ),
    moving(
        "diag_embed",
        Options(PLANE_OPTIONS | {"place": PLACES[:3]}, plane_fits),
        diag_embed_arguments,
        describe_diag_embed,
        plane_errors(1)
        | {
            "0-d input": lambda a: {"input": np.ones((), a["input"].dtype), "dim1": -2, "dim2": -1},
        },
        examples=8,
    ),
    moving(
        "rot90",
        Options(PLANE_OPTIONS | {"turns": (1, 2, 3, 0)}, plane_fits),
        rot90_arguments,
        describe_rot90,
        VECTOR
        | {
            "dim one past the end": lambda a: {"dims": (1, a["input"].ndim)},
            "dim one before the start": lambda a: {"dims": (0, -a["input"].ndim - 1)},
            "an axis twice": lambda a: {"dims": (0, -a["input"].ndim)},
            "one dim": lambda a: {"dims": (0,)},
            "three dims": lambda a: {"dims": (0, 1, 2)},
        },
        examples=8,
    ),
)
