"""Cases for grid_sample and affine_grid."""

from collections.abc import Mapping
from math import prod
from typing import Any

import numpy as np
from numpy.random import Generator

from ...adapters.native import FLOATS
from ...engine.draw import Draw
from ...engine.options import Options
from ...engine.values import rounded, signs
from ...reference.arguments import Array
from ...reference.bounds import sampling as bounds
from ...reference.bounds.precision import FORMATS
from ...reference.sampling import pixel_coordinate
from ..define import Args, Definition, emptied, operators, resized
from ..explainers import sampling as explainers

SIDES = ("depth", "height", "width")
POINTS = ("inside", "around", "far", "few digits", "on an edge", "by an edge", "corners")


def coordinates(rng: Generator, kind: str, count: int, size: int, aligned: bool) -> Array:
    """Random values never land on an edge, so most kinds aim at one."""
    if kind in ("inside", "around", "far"):
        return rng.uniform(-1, 1, count) * {"inside": 1, "around": 1.5, "far": 7}[kind]
    if kind == "few digits":
        # Exact in any arithmetic, so that a tie has one right answer.
        return rng.integers(-24, 25, count) / int(rng.choice([8, 16, 16]))
    if kind == "corners":
        return rng.choice([-1.0, 1.0, 1.0, 0.0, -3.0, 3.0, 2.0], count)
    # Pixel centres and the boundaries between pixels, a little past the image as well.
    c = rng.integers(-4, 2 * size + 3, count) / 2
    if kind == "by an edge":
        c += signs(rng, (count,)) * 2.0 ** -rng.choice([4, 8, 12, 16, 20, 30, 40], count)
    return 2 * c / max(size - 1, 1) - 1 if aligned else (2 * c + 1) / size - 1


def grid_sample_arguments(d: Draw) -> Args:
    sides = SIDES[-d["spatial"] :]
    outs = [f"out_{side}" for side in sides]
    small = {"batch": 3, "channels": 4} | dict.fromkeys(sides, 9 if len(sides) == 2 else 5)
    taps = 4 if d["mode"] == "bicubic" or len(sides) == 3 else 1

    def cost(n: dict[str, int]) -> int:
        points = prod(n[out] for out in outs) * max(n["channels"], 2) * min(taps, 2)
        return n["batch"] * max(n["channels"] * prod(n[side] for side in sides), points)

    n = d.sizes(
        small | dict.fromkeys(outs, 5 if len(sides) == 2 else 3),
        cost,
        emptiable=("batch", "channels", *outs),
        blocks=[sides, sides, outs, [*sides, *outs]],
    )
    shape = (n["batch"], *(n[out] for out in outs))
    kinds, count = d.choice([POINTS, *((kind,) for kind in POINTS), POINTS]), prod(shape)
    columns = []
    for side in reversed(sides):
        each = [coordinates(d.rng, kind, count, n[side], d["align_corners"]) for kind in kinds]
        columns.append(np.choose(d.rng.integers(0, len(kinds), count), each))
    return {
        "input": d.data(n["batch"], n["channels"], *(n[side] for side in sides)),
        "grid": rounded(np.stack(columns, -1).reshape(*shape, len(sides)), d.dtype),
        "mode": d["mode"],
        "padding_mode": d["padding_mode"],
        "align_corners": d["align_corners"],
    }


def describe_grid_sample(args: Mapping[str, Any]) -> Mapping[str, Any]:
    image, grid, aligned = args["input"], args["grid"].astype(np.float64), args["align_corners"]
    sides = image.shape[:1:-1]
    pixels = np.stack([pixel_coordinate(grid[..., d], n, aligned) for d, n in enumerate(sides)])
    finite = abs(pixels[np.isfinite(pixels)])
    format = FORMATS[image.dtype.name]
    return {
        "spatial": len(sides),
        "mode": args["mode"],
        "padding_mode": args["padding_mode"],
        "align_corners": bool(aligned),
        "input_side_1": 1 in sides,
        "side_past_exact_integers": max(sides) > 2**format.digits,
        "point_outside": (abs(grid) > 1).any(),
        "point_at_border": any(
            ((c <= 1e-4) | (c >= n - 1 - 1e-4 * n)).any()
            for c, n in zip(pixels, sides, strict=True)
        ),
        "point_far_outside": (abs(pixels) > 2**14).any() or (abs(grid) > 2**14).any(),
        "point_on_tie": (finite % 1 == 0.5).any(),
    }


def affine_grid_arguments(d: Draw) -> Args:
    sides = SIDES[-d["spatial"] :]
    n = d.sizes(
        {"batch": 3} | dict.fromkeys(sides, 7),
        lambda n: prod(n.values()) * len(sides),
        blocks=[sides],
    )
    size = [n["batch"], d.integer(1, 3), *(n[side] for side in sides)]
    return {
        "theta": d.data(n["batch"], len(sides), len(sides) + 1),
        "size": {"list": list, "tuple": tuple, "tensor": np.int32}[d["size"]](size),
        "align_corners": d["align_corners"],
    }


def describe_affine_grid(args: Mapping[str, Any]) -> Mapping[str, Any]:
    size = args["size"]
    return {
        "spatial": len(size) - 2,
        "size": "tensor" if isinstance(size, np.ndarray) else type(size).__name__,
        "align_corners": bool(args["align_corners"]),
        "output_side_1": 1 in list(size)[2:],
        "output_side_over_64": max(size[2:]) > 64,
    }


def with_size(args: Args, at: int, value: int) -> Args:
    size = [int(n) for n in args["size"]]
    size[at] = value
    return {"size": size}


OPERATORS = operators(
    Definition(
        "grid_sample",
        bounds,
        FLOATS,
        data=("input", "grid"),
        options=Options(
            {
                "spatial": (2, 3),
                "mode": ("bilinear", "nearest", "bicubic"),
                "padding_mode": ("zeros", "border", "reflection"),
                "align_corners": (False, True),
            },
            valid=lambda row: row["mode"] != "bicubic" or row["spatial"] == 2,
        ),
        arguments=grid_sample_arguments,
        describe=describe_grid_sample,
        explainer=explainers.GRID_SAMPLE,
        examples=100,
        breaks={
            "unknown mode": lambda a: {"mode": "linear"},
            "unknown padding_mode": lambda a: {"padding_mode": "reflect"},
            "bicubic in 5-D": lambda a: {"mode": "bicubic"} if a["input"].ndim == 5 else None,
            "grid batch one more": lambda a: {"grid": resized(a["grid"], 0, 1)},
            "input batch one more": lambda a: {"input": resized(a["input"], 0, 1)},
            "one coordinate more": lambda a: {"grid": resized(a["grid"], -1, 1)},
            "one coordinate less": lambda a: {"grid": resized(a["grid"], -1, -1)},
            "grid rank one less": lambda a: {"grid": a["grid"][:, 0]},
            "input rank one less": lambda a: {"input": a["input"][:, :, 0]},
            "input side of 0": lambda a: {"input": emptied(a["input"], -1)},
        },
    ),
    Definition(
        "affine_grid",
        bounds,
        FLOATS,
        data=("theta",),
        shapes=("size",),
        options=Options(
            {
                "spatial": (2, 3),
                "size": ("list", "tuple", "tensor"),
                "align_corners": (False, True),
            },
            extension=lambda row: row["size"] == "tensor",
        ),
        arguments=affine_grid_arguments,
        describe=describe_affine_grid,
        explainer=explainers.AFFINE_GRID,
        breaks={
            "theta one column more": lambda a: {"theta": resized(a["theta"], 2, 1)},
            "theta one column less": lambda a: {"theta": resized(a["theta"], 2, -1)},
            "theta one row more": lambda a: {"theta": resized(a["theta"], 1, 1)},
            "theta without a batch": lambda a: {"theta": a["theta"][0]},
            "size batch one more": lambda a: with_size(a, 0, len(a["theta"]) + 1),
            "size one value less": lambda a: {"size": [int(n) for n in a["size"][:-1]]},
            "size one value more": lambda a: {"size": [*map(int, a["size"]), 2]},
            "size side of -1": lambda a: with_size(a, -1, -1),
        },
    ),
)
