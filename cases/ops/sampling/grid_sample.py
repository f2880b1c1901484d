"""grid_sample."""

from collections.abc import Iterator, Mapping
from math import prod
from typing import Any

import numpy as np
from numpy.random import Generator

from ....engine.draw import Draw
from ....engine.memory_estimates import PER_ELEMENT
from ....engine.options import Options
from ....engine.params import Data
from ....engine.spec import Args, KnownValue, OpSpec
from ....engine.values import rounded, signs
from ....reference import sampling as reference
from ....reference.arguments import Array
from ....reference.bounds import sampling as bounds
from ....reference.bounds.precision import FORMATS
from ....reference.bounds.rules import finite_part
from ....reference.sampling import MODES, PADDING_MODES, pixel_coordinate
from ...common.invalid import emptied, resized
from ...common.literals import image
from ...common.spatial import SIDES
from .explainer import EXPLAINER
from .grids import CORNERS

POINTS = ("inside", "around", "far", "few digits", "on an edge", "by an edge", "corners")
RANGES = {"inside": 1, "around": 1.5, "far": 7}
CORNER_COORDINATES = np.array([-1.0, 1, 1, 0, -3, 3, 2])
NUDGES = 2.0 ** -np.array([4, 8, 12, 16, 20, 30, 40])


def chosen(rng: Generator, values: Array, count: int) -> Array:
    """Return what `rng.choice` would, in half the time."""
    return np.asarray(values[rng.integers(0, len(values), count)])


def draw_coordinates(rng: Generator, kind: str, count: int, size: int, aligned: bool) -> Array:
    """Draw coordinates along one axis. Random ones never hit an edge, so most kinds aim at one."""
    if kind in RANGES:
        return rng.uniform(-1, 1, count) * RANGES[kind]
    if kind == "few digits":
        # These are exact in any arithmetic, so that a tie has one right answer.
        return rng.integers(-24, 25, count) / (8, 16, 16)[rng.integers(3)]
    if kind == "corners":
        return chosen(rng, CORNER_COORDINATES, count)
    # Take pixel centres and the boundaries between pixels, also a little past the image.
    c = rng.integers(-4, 2 * size + 3, count) / 2
    if kind == "by an edge":
        c += signs(rng, (count,)) * chosen(rng, NUDGES, count)
    return reference.grid_coordinate(c, size, aligned)


def sample_inputs(d: Draw) -> Args:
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
    grid = np.empty((count, len(sides)))
    for column, side in zip(grid.T, reversed(sides), strict=True):
        each = [draw_coordinates(d.rng, kind, count, n[side], d["align_corners"]) for kind in kinds]
        column[:] = d.rng.integers(0, len(each), count).choose(each) if each[1:] else each[0]
    return {
        "input": d.data(n["batch"], n["channels"], *(n[side] for side in sides)),
        "grid": rounded(grid.reshape(*shape, len(sides)), d.dtype),
        "mode": d["mode"],
        "padding_mode": d["padding_mode"],
        "align_corners": d["align_corners"],
    }


def features(args: Mapping[str, Any]) -> Mapping[str, Any]:
    grid, aligned = args["grid"].astype(np.float64), args["align_corners"]
    sides = args["input"].shape[:1:-1]
    pixels = [pixel_coordinate(grid[..., d], n, aligned) for d, n in enumerate(sides)]
    distance, extent = abs(np.array(pixels)), abs(grid)
    finite = finite_part(distance)
    format = FORMATS[args["input"].dtype.name]
    return {
        "spatial": len(sides),
        "mode": args["mode"],
        "padding_mode": args["padding_mode"],
        "align_corners": bool(aligned),
        "input_side_1": 1 in sides,
        "side_past_exact_integers": max(sides) > 2**format.digits,
        "point_outside": (extent > 1).any(),
        "point_at_border": any(
            ((c <= 1e-4) | (c >= n - 1 - 1e-4 * n)).any()
            for c, n in zip(pixels, sides, strict=True)
        ),
        "point_far_outside": (distance > 2**14).any() or (extent > 2**14).any(),
        "point_on_tie": (finite - np.floor(finite) == 0.5).any(),
    }


def memory(args: Mapping[str, Any]) -> int:
    x, grid = args["input"], args["grid"]
    if x.ndim not in (4, 5) or grid.ndim != x.ndim:
        raise ValueError("input and grid must both be 4-D or 5-D")
    count, taps = prod(grid.shape[:-1]), 16 if args["mode"] == "bicubic" else 2 ** (x.ndim - 2)
    return int(count * (x.shape[1] * (PER_ELEMENT + 24 * taps) + 256 * taps))


def known(name: str, input: Array, grid: Any, right: Any, **options: Any) -> KnownValue:
    name += "-aligned" if options.get("align_corners") else "-unaligned"
    return KnownValue(name, {"input": input, "grid": grid, **options}, right)


def both_ways(
    name: str, grid: Array, unaligned: Any, aligned: Any, **options: Any
) -> Iterator[KnownValue]:
    for flag, right in ((False, unaligned), (True, aligned)):
        yield known(name, image([[1, 2], [3, 4]]), grid, right, align_corners=flag, **options)


FOUR_BY_FOUR = image(np.arange(16).reshape(4, 4))
INSIDE, OUTSIDE = image([(-0.5, -0.5), (0.3, 0.7)]), image([(-2, 0), (0, 2)])
CENTRES = [(-0.75, -0.75), (-0.25, -0.75), (0.25, -0.75), (-0.25, -0.25), (0.75, 0.75)]

GRID_SAMPLE = OpSpec(
    reference.grid_sample,
    bound=bounds.grid_sample,
    gradient=bounds.grid_sample_gradient,
    # In a replay, most points lie on the image, and some just past its edge.
    params={"input": Data(), "grid": Data(lambda a, shape, rng, _: rng.uniform(-1.1, 1.1, shape))},
    options=Options(
        {
            "spatial": (2, 3),
            "mode": MODES,
            "padding_mode": PADDING_MODES,
            "align_corners": (False, True),
        },
        valid=lambda row: row["mode"] != "bicubic" or row["spatial"] == 2,
    ),
    sample_inputs=sample_inputs,
    features=features,
    error_inputs={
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
    explainer=EXPLAINER,
    examples=100,
    memory=memory,
    known_values=[
        *both_ways("bilinear", INSIDE, [1, 3.04], [1.75, 3.35]),
        *both_ways("nearest", INSIDE, [1, 4], [1, 4], mode="nearest"),
        *both_ways("zeros", OUTSIDE, [0, 0], [1, 1.75]),
        *both_ways("border", OUTSIDE, [2, 3.5], [2, 3.5], padding_mode="border"),
        *both_ways("reflection", OUTSIDE, [2.5, 2.5], [2.5, 2.5], padding_mode="reflection"),
        *both_ways("corners", CORNERS, [0.25, 0.5, 0.75, 1], [1, 2, 3, 4]),
        # Stacking the corners as (y, x) does not give the image back, but its transpose.
        *both_ways("corners_as_y_x", CORNERS[..., ::-1].copy(), [0.25, 0.75, 0.5, 1], [1, 3, 2, 4]),
        known(
            "four_by_four",
            FOUR_BY_FOUR,
            image([(-1, -1), (1, 1), (-5 / 7, -5 / 7), (-1 / 3, -1)]),
            [0, 15, 15 / 7, 1],
            align_corners=True,
        ),
        known(
            "four_by_four",
            FOUR_BY_FOUR,
            image([*CENTRES, (1, 1), (5 / 7, -5 / 7)]),
            [0, 1, 2, 5, 15, 3.75, 45 / 14],
        ),
        known(
            "ties_go_to_even",
            image([[0, 1, 2, 3, 4]]),
            image([(-0.75, 0), (-0.25, 0), (0.25, 0), (0.75, 0)]),
            [0, 2, 2, 4],
            mode="nearest",
            align_corners=True,
        ),
    ],
)
