"""tril, triu, diagonal, diag_embed and rot90, which treat two axes (a plane) as a matrix."""

from collections.abc import Mapping
from functools import partial
from math import prod
from typing import Any

import numpy as np

from ....engine.draw import Draw
from ....engine.explainer import Mistake
from ....engine.memory_estimates import elements
from ....engine.options import Options
from ....engine.spec import Args, ErrorInput, KnownValue
from ....reference import shape as reference
from ....reference.arguments import integer
from ...common.axes import shape_of
from ...common.diagonals import (
    PLACES,
    PLANE_OPTIONS,
    RANKS,
    diagonal_features,
    draw_offset,
    draw_plane,
    matrix_shape,
    offset_features,
    offset_mistakes,
    plane_errors,
    plane_features,
    sample_diagonal,
    valid_plane,
)
from ...common.literals import floats
from .shared import X, spec


def sample_triangle(d: Draw) -> Args:
    shape = matrix_shape(d, (-2, -1))
    return {"input": d.data(*shape), "diagonal": draw_offset(d, shape[-2], shape[-1])}


def triangle_features(args: Mapping[str, Any]) -> dict[str, Any]:
    x = args["input"]
    return {"rank": x.ndim} | offset_features(args["diagonal"], *x.shape[-2:])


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
