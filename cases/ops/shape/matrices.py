"""tril, triu, diagonal, diag_embed and rot90, which treat two axes (a plane) as a matrix."""

from collections.abc import Iterator, Mapping
from functools import partial
from math import prod
from typing import Any

import numpy as np

from ....engine.draw import Draw
from ....engine.explainer import Mistake, other_values
from ....engine.memory_estimates import elements
from ....engine.options import Options, Row
from ....engine.spec import Args, ErrorInput, KnownValue
from ....reference import shape as reference
from ....reference.arguments import integer
from ...common.axes import dim_errors, shape_of
from ...common.literals import floats
from .shared import X, spec

RANKS = (2, 3, 4, 5)
PLACES = ("main", "above", "below", "outside", "past_int32")
"""Where a diagonal lies, relative to the main one and to the matrix."""
PLANE_OPTIONS = {
    "rank": RANKS,
    "plane": ("first", "last", "other"),
    "descending": (False, True),
    "negative_dim": (False, True),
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


def sample_triangle(d: Draw) -> Args:
    shape = matrix_shape(d, (-2, -1))
    return {"input": d.data(*shape), "diagonal": draw_offset(d, shape[-2], shape[-1])}


def triangle_features(args: Mapping[str, Any]) -> dict[str, Any]:
    x = args["input"]
    return {"rank": x.ndim} | offset_features(args["diagonal"], *x.shape[-2:])


def sample_diagonal(d: Draw) -> Args:
    dim1, dim2 = draw_plane(d)
    shape = matrix_shape(d, (dim1, dim2))
    offset = draw_offset(d, shape[dim1], shape[dim2])
    return {"input": d.data(*shape), "offset": offset, "dim1": dim1, "dim2": dim2}


def diagonal_features(args: Mapping[str, Any]) -> dict[str, Any]:
    shape, dims = args["input"].shape, (args["dim1"], args["dim2"])
    sides = (shape[dim] for dim in dims)
    return plane_features(len(shape), *dims) | offset_features(args["offset"], *sides)


def sample_diag_embed(d: Draw) -> Args:
    names = [*(f"axis_{axis}" for axis in range(d["rank"] - 2)), "length"]
    offset = draw_offset(d, 7, 7)
    n = d.sizes(
        dict.fromkeys(names, max(7 - d["rank"], 3)),
        lambda n: prod(n[name] for name in names[:-1]) * (n["length"] + abs(offset)) ** 2,
        limits={"length": 300},
        emptiable=names,
    )
    dim1, dim2 = draw_plane(d)
    return {"input": d.data(*n.values()), "offset": offset, "dim1": dim1, "dim2": dim2}


def diag_embed_features(args: Mapping[str, Any]) -> dict[str, Any]:
    plane = plane_features(args["input"].ndim + 1, args["dim1"], args["dim2"])
    return plane | offset_features(args["offset"], np.inf, np.inf)


def embedded_size(args: Mapping[str, Any]) -> int:
    shape, offset = args["input"].shape, integer("offset", args["offset"])
    return int(prod(shape[:-1]) * (prod(shape[-1:]) + abs(offset)) ** 2)


def sample_rot90(d: Draw) -> Args:
    k = d["turns"] + 4 * d.choice([0, 0, -1, 1, -2, 2**30])
    return {"input": d.data(*shape_of(d, d["rank"])), "k": k, "dims": d.sequence(draw_plane(d))}


def rot90_features(args: Mapping[str, Any]) -> dict[str, Any]:
    return plane_features(args["input"].ndim, *args["dims"]) | {"turns": args["k"] % 4}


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


VECTOR: dict[str, ErrorInput] = {"input of 1 axis": lambda a: {"input": a["input"].ravel()}}
ABOVE, BELOW = {"input": X, "diagonal": 1}, {"input": floats([1, 2]), "offset": -1}
triangle = partial(
    spec,
    masked=("input",),
    options=Options({"rank": RANKS, "place": PLACES}),
    sample_inputs=sample_triangle,
    error_inputs=VECTOR,
    features=triangle_features,
    mistakes=partial(offset_mistakes, "diagonal"),
    examples=8,
)

SPECS = [
    triangle(reference.tril, known_values=[KnownValue("above", ABOVE, [[1, 2, 0], [4, 5, 6]])]),
    triangle(reference.triu, known_values=[KnownValue("above", ABOVE, [[0, 2, 3], [0, 0, 6]])]),
    spec(
        reference.diagonal,
        options=Options(PLANE_OPTIONS | {"place": PLACES}, valid_plane),
        sample_inputs=sample_diagonal,
        error_inputs=plane_errors(new_axes=0) | VECTOR,
        features=diagonal_features,
        mistakes=partial(offset_mistakes, "offset"),
        examples=8,
        known_values=[KnownValue("above", {"input": X, "offset": 1}, [2, 6])],
    ),
    spec(
        reference.diag_embed,
        options=Options(PLANE_OPTIONS | {"place": PLACES[:3]}, valid_plane),
        sample_inputs=sample_diag_embed,
        error_inputs={
            **plane_errors(new_axes=1),
            "0-d input": lambda a: {"input": np.ones((), a["input"].dtype), "dim1": -2, "dim2": -1},
        },
        features=diag_embed_features,
        mistakes=partial(offset_mistakes, "offset"),
        examples=8,
        memory=elements(embedded_size),
        known_values=[KnownValue("below", BELOW, [[0, 0, 0], [1, 0, 0], [0, 2, 0]])],
    ),
    spec(
        reference.rot90,
        options=Options(PLANE_OPTIONS | {"turns": (1, 2, 3, 0)}, valid_plane),
        sample_inputs=sample_rot90,
        error_inputs={
            **VECTOR,
            "dim one past the end": lambda a: {"dims": (1, a["input"].ndim)},
            "dim one before the start": lambda a: {"dims": (0, -a["input"].ndim - 1)},
            "an axis twice": lambda a: {"dims": (0, -a["input"].ndim)},
            "one dim": lambda a: {"dims": (0,)},
            "three dims": lambda a: {"dims": (0, 1, 2)},
        },
        features=rot90_features,
        mistakes=lambda a: [Mistake("it turns the other way", {"k": -a["k"]})],
        examples=8,
        known_values=[KnownValue("anticlockwise", {"input": X}, [[3, 6], [2, 5], [1, 4]])],
    ),
]
