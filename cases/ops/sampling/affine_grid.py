"""affine_grid."""

from collections.abc import Iterator, Mapping
from math import prod
from typing import Any

import numpy as np

from ....engine.draw import Draw
from ....engine.explainer import Explainer, Index, Mistake, numbers, other_values, place, table
from ....engine.memory_estimates import PER_ELEMENT
from ....engine.options import Options
from ....engine.params import Data, Shape
from ....engine.results import Trace
from ....engine.spec import Args, KnownValue, OpSpec
from ....reference import sampling as reference
from ....reference.bounds import sampling as bounds
from ....reference.sampling import pixel_centres, read_affine_grid
from ...common.invalid import resized
from ...common.literals import floats
from ...common.spatial import SIDES
from .grids import CORNERS, PHRASES, reordered, swaps


def sample_inputs(d: Draw) -> Args:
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


def features(args: Mapping[str, Any]) -> Mapping[str, Any]:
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


def memory(args: Mapping[str, Any]) -> int:
    theta, sides = read_affine_grid(args["theta"], args["size"])
    return PER_ELEMENT * prod(sides) * len(sides) * (len(theta) + 2)


def trace(args: Mapping[str, Any], index: Index) -> Trace:
    theta, sides = read_affine_grid(args["theta"], args["size"])
    batch, *at, coordinate = index
    aligned = bool(args["align_corners"])
    centre = [pixel_centres(side, aligned)[i] for side, i in zip(sides, at, strict=True)][::-1]
    names = "xyz"[: len(sides)]
    step = (
        f"{place('out', index)} is the new {names[coordinate]} of the pixel whose centre is "
        f"({', '.join(names)}) = {numbers(centre)}"
    )
    rows = (
        (place("theta", (batch, coordinate, k)), factor, theta[batch, coordinate, k])
        for k, factor in enumerate([*centre, 1])
    )
    return Trace((step,), table(("term", "weight", "value"), rows))


def mistakes(args: Mapping[str, Any]) -> Iterator[Mistake]:
    spatial = args["theta"].shape[1]
    yield from other_values(args, "align_corners", (True, False))
    for says, order in swaps(spatial):
        yield Mistake(f"{says} in the output", moves={"out": reordered(order)})
        yield Mistake(f"{says} in the pixel centres", moves={"theta": reordered([*order, spatial])})
    yield Mistake(
        "theta's square part is transposed",
        moves={"theta": lambda x: np.concatenate([x[..., :-1].swapaxes(1, 2), x[..., -1:]], -1)},
    )


AFFINE_GRID = OpSpec(
    reference.affine_grid,
    bound=bounds.affine_grid,
    gradient=bounds.affine_grid_gradient,
    params={
        "theta": Data(
            lambda a, shape, rng, _: np.eye(shape[1], shape[2]) + rng.standard_normal(shape) / 4
        ),
        "size": Shape(lambda a, count: [*a["theta"].shape[:1], 2, 5, 7, 4][:count]),
    },
    options=Options(
        {"spatial": (2, 3), "size": ("list", "tuple", "tensor"), "align_corners": (False, True)},
        extension=lambda row: row["size"] == "tensor",
    ),
    sample_inputs=sample_inputs,
    features=features,
    error_inputs={
        "theta one column more": lambda a: {"theta": resized(a["theta"], 2, 1)},
        "theta one column less": lambda a: {"theta": resized(a["theta"], 2, -1)},
        "theta one row more": lambda a: {"theta": resized(a["theta"], 1, 1)},
        "theta without a batch": lambda a: {"theta": a["theta"][0]},
        "size batch one more": lambda a: with_size(a, 0, len(a["theta"]) + 1),
        "size one value less": lambda a: {"size": [int(n) for n in a["size"][:-1]]},
        "size one value more": lambda a: {"size": [*map(int, a["size"]), 2]},
        "size side of -1": lambda a: with_size(a, -1, -1),
    },
    explainer=Explainer(trace, mistakes, phrases=PHRASES),
    memory=memory,
    known_values=[
        KnownValue(
            "identity",
            {"theta": floats([np.eye(2, 3)]), "size": [1, 1, 2, 2], "align_corners": True},
            CORNERS.tolist(),
        ),
        KnownValue(
            "stretch_and_shift",
            {"theta": floats([[[2, 0, 0], [0, 1, 0.5]]]), "size": [1, 1, 1, 2]},
            [-1, 0.5, 1, 0.5],
        ),
    ],
)
