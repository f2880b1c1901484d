"""Cases for interpolate and the two upsampling layers."""

from collections.abc import Mapping
from math import ceil, floor, prod
from typing import Any

import numpy as np

from ...adapters.native import FLOATS
from ...engine.draw import Draw, Sizes
from ...engine.options import Options, Row
from ...reference.bounds import resize as bounds
from ...reference.resize import (
    ANTIALIASING,
    BILINEAR_LAYER,
    NEAREST,
    RESIZE_FORMATS,
    SPATIAL_AXES,
    Axis,
    read_interpolate,
)
from ..define import Args, Definition, ErrorInput, emptied, operators
from ..explainers import resize as explainers

DTYPES = (*FLOATS, "int64", "int32", "uint8")
# Fractions matter most where the output happens to be as long as the input, or twice as long.
SCALES: tuple[float, ...] = (2, 0.5, 3, 1, 1.5, 0.75, 4, 0.125, 1 / 3)
SCALES += (1.2, 1.25, 1.1, 1.7, 2.25, 2.1, 2.4, 0.3, 0.6, 0.9)
LAYER = {"mode": "nearest", "antialias": False, "align_mode": 0}
TARGETS = {
    "size": ("none", "int", "tuple", "list", "tensor", "tensors"),
    "scale_factor": ("none", "number", "tuple", "list", "tensor"),
}


def resize_arguments(d: Draw, spatial: int, last: bool) -> Args:
    sides = [f"side_{axis}" for axis in range(spatial)]
    outs = [f"out_{axis}" for axis in range(1 if d["size"] == "int" else spatial)]
    scales: list[float] = []
    if d["size"] == "none":
        usable = SCALES if spatial == 3 else (*SCALES, 5, 8.5)
        scales = [d.choice(usable) for _ in (sides[:1] if d["scale_factor"] == "number" else sides)]
        outs, scales = [], scales * (spatial // len(scales))

    def lengths(n: Sizes) -> tuple[list[int], list[int]]:
        if not scales:
            return [n[side] for side in sides], [n[out] for out in outs] * (spatial // len(outs))
        # A small scale needs a few pixels before anything is left of them.
        given = [
            n[side] + ceil(1.001 / s) - 1 if s < 1 else n[side]
            for side, s in zip(sides, scales, strict=True)
        ]
        return given, [floor(side * s) for side, s in zip(given, scales, strict=True)]

    def cost(n: Sizes) -> int:
        return n["batch"] * n["channels"] * prod(map(max, *lengths(n)))

    most = 9 if spatial < 3 else 5
    small = {"batch": 2, "channels": 4} | dict.fromkeys(sides, most) | dict.fromkeys(outs, most + 3)
    n = d.sizes(small, cost, emptiable=["batch"], blocks=[sides, outs, sides + outs])
    given, size = lengths(n)
    if not scales and d["size"] != "int" and d["sizes"] != "large" and d.one_in(4):
        # Kernels have shortcuts for an axis that is kept, doubled or halved.
        factor = d.choice([1, 2, 0.5])
        for axis in d.some(range(spatial)) if d.one_in(2) else range(spatial):
            size[axis] = (
                max(int(given[axis] * factor), 1) if size[axis] * 40 > given[axis] else size[axis]
            )
    if scales and d["sizes"] != "large" and d.one_in(4):
        # Just enough to move the taps, and too little to add a pixel to once or twice the size.
        whole = d.choice([1, 1, 2])
        scales = [whole + floor(d.choice([500, 750, 900]) / max(given)) / 1000] * spatial
    shape = (*given, n["channels"]) if last else (n["channels"], *given)
    return {
        "input": d.data(n["batch"], *shape),
        "size": spelt(d["size"], size, np.int32),
        "scale_factor": spelt(d["scale_factor"], scales, np.float32),
    }


def spelt(form: str, numbers: list[Any], dtype: type) -> Any:
    if form in ("none", "int", "number"):
        return None if form == "none" else numbers[0]
    if form == "tensors":
        return [np.array([number], dtype) for number in numbers]
    return (
        np.array(numbers, dtype)
        if form == "tensor"
        else {"tuple": tuple, "list": list}[form](numbers)
    )


def spelling(value: Any, scalar: str) -> str:
    if isinstance(value, list | tuple):
        return "tensors" if isinstance(value[0], np.ndarray) else type(value).__name__
    return "none" if value is None else "tensor" if isinstance(value, np.ndarray) else scalar


def interpolate_arguments(d: Draw) -> Args:
    last = d["data_format"] == "channels last"
    switches = ("mode", "align_corners", "recompute_scale_factor", "antialias", "align_mode")
    return resize_arguments(d, d["spatial"], last) | {
        **{name: d[name] for name in switches},
        "data_format": RESIZE_FORMATS[d["spatial"]][1] if last else None,
    }


def layer_arguments(d: Draw) -> Args:
    last = d["data_format"] == "channels last"
    return resize_arguments(d, 2, last) | {"data_format": "NHWC" if last else "NCHW"}


def describe(args: Mapping[str, Any]) -> Mapping[str, Any]:
    _, axes = read_interpolate(**args)

    def fractional(axis: Axis) -> bool:
        """The scale that was given is not the ratio of the sizes."""
        return axis.scale is not None and abs(axis.size * axis.scale - axis.out) > 1e-5

    switches = ("mode", "align_corners", "recompute_scale_factor", "antialias", "align_mode")
    return {name: args.get(name, LAYER.get(name)) for name in switches} | {
        "spatial": len(axes),
        "size": spelling(args["size"], "int"),
        "scale_factor": spelling(args["scale_factor"], "number"),
        "data_format": "channels last" if axes[0].position == 1 else "channels first",
        "input_side_1": any(axis.size == 1 for axis in axes),
        "reduced_to_1": any(axis.out == 1 < axis.size for axis in axes),
        "output_width_1": axes[-1].out == 1,
        "shrinks": any(axis.out < axis.size for axis in axes),
        "fractional_scale": any(map(fractional, axes)),
        "scale_keeps_size": any(fractional(a) and a.out == a.size > 1 for a in axes),
        "scale_doubles_size": any(fractional(a) and a.out == 2 * a.size > 2 for a in axes),
        "output_side_over_64": any(axis.out > 64 for axis in axes),
        # Then a coordinate can lie nearer to a pixel than float32 can tell.
        "long_axis": any(axis.size * axis.out > 2**20 for axis in axes),
    }


def one_target(row: Row) -> bool:
    return bool((row["size"] == "none") != (row["scale_factor"] == "none"))


def as_tensor(row: Row) -> bool:
    return row["size"] in ("tensor", "tensors") or row["scale_factor"] == "tensor"


def is_valid(row: Row) -> bool:
    mode = row["mode"]
    paddle_only = as_tensor(row) or row["align_mode"] or row["data_format"] == "channels last"
    return (
        one_target(row)
        and row["spatial"] in SPATIAL_AXES[mode]
        and (row["align_corners"] is None or mode not in (*NEAREST, "area"))
        and (not row["antialias"] or mode in ANTIALIASING)
        and (mode != "lanczos" or (row["antialias"] and not row["align_corners"]))
        and not (row["recompute_scale_factor"] and row["size"] != "none")
        # No framework has both torch's own modes and Paddle's own options.
        and not (paddle_only and mode in ("nearest-exact", "lanczos"))
    )


def spatial(args: Args) -> int:
    return int(args["input"].ndim - 2)


def if_sized(args: Args, changes: Args) -> Args | None:
    """Only for a call that has a size already, so that a kernel without the parameter is spared."""
    return None if args["size"] is None else changes


def if_scaled(args: Args, changes: Args) -> Args | None:
    return None if args["scale_factor"] is None else changes


def leaving_nothing(args: Args, changes: Args | None) -> Args | None:
    """Area mode is adaptive pooling, for which an empty output is as sensible as an error."""
    return None if args.get("mode") == "area" else changes


def in_mode(args: Args, modes: tuple[str, ...], changes: Args) -> Args | None:
    return changes if args["mode"] in modes else None


ERRORS: dict[str, ErrorInput] = {
    "neither size nor scale_factor": lambda a: {"size": None, "scale_factor": None},
    "both size and scale_factor": lambda a: {"size": (2,) * spatial(a), "scale_factor": 2.0},
    "size of 0": lambda a: leaving_nothing(
        a, if_sized(a, {"size": (2,) * (spatial(a) - 1) + (0,)})
    ),
    "size of -1": lambda a: if_sized(a, {"size": (-1,) + (2,) * (spatial(a) - 1)}),
    "size one value more": lambda a: if_sized(a, {"size": (2,) * (spatial(a) + 1)}),
    "scale_factor of 0": lambda a: leaving_nothing(a, if_scaled(a, {"scale_factor": 0.0})),
    "scale_factor of -1": lambda a: if_scaled(a, {"scale_factor": -1.0}),
    "scale_factor of NaN": lambda a: if_scaled(a, {"scale_factor": float("nan")}),
    "scale_factor that leaves nothing": lambda a: leaving_nothing(
        a, if_scaled(a, {"scale_factor": 2.0**-10})
    ),
    "scale_factor one value more": lambda a: if_scaled(
        a, {"scale_factor": (2.0,) * (spatial(a) + 1)}
    ),
    "input side of 0": lambda a: {
        "input": emptied(a["input"], 2 if spatial(a) > 1 or not a["data_format"] else 1)
    },
    "unknown data_format": lambda a: {"data_format": "NHCW"},
}
FORMATS = {"data_format": ("channels first", "channels last")}
LAYER_OPTIONS = Options(
    {**TARGETS, **FORMATS},
    valid=one_target,
    extension=lambda row: as_tensor(row) or row["scale_factor"] == "list",
)

OPERATORS = operators(
    Definition(
        "interpolate",
        bounds,
        DTYPES,
        data=("input",),
        shapes=("size", "scale_factor"),
        options=Options(
            {
                "spatial": (2, 1, 3),
                "mode": tuple(SPATIAL_AXES),
                **TARGETS,
                "align_corners": (None, False, True),
                "recompute_scale_factor": (None, False, True),
                "antialias": (False, True),
                "align_mode": (0, 1),
                **FORMATS,
            },
            valid=is_valid,
            usual={"mode": "bilinear"},
            extension=as_tensor,
            # No definition says how a blend of integers is rounded.
            floating=lambda row: row["mode"] not in NEAREST,
        ),
        arguments=interpolate_arguments,
        examples=100,
        describe=describe,
        explainer=explainers.INTERPOLATE,
        breaks=ERRORS
        | {
            "unknown mode": lambda a: {"mode": "cubic"},
            "mode of another rank": lambda a: (
                in_mode(a, ("linear", "bilinear"), {"mode": "trilinear", "antialias": False})
                or in_mode(a, ("trilinear",), {"mode": "bilinear"})
            ),
            "align_corners with nearest": lambda a: in_mode(a, NEAREST, {"align_corners": True}),
            "antialias with nearest": lambda a: in_mode(a, NEAREST, {"antialias": True}),
            "recompute_scale_factor with size": lambda a: if_sized(
                a, {"recompute_scale_factor": True}
            ),
            "align_mode of 2": lambda a: {"align_mode": 2},
        },
    ),
    Definition(
        "upsampling_nearest2d",
        bounds,
        DTYPES,
        data=("input",),
        shapes=("size", "scale_factor"),
        options=LAYER_OPTIONS,
        arguments=layer_arguments,
        describe=describe,
        explainer=explainers.UPSAMPLING_NEAREST2D,
        breaks=ERRORS,
    ),
    Definition(
        "upsampling_bilinear2d",
        bounds,
        FLOATS,
        data=("input",),
        shapes=("size", "scale_factor"),
        options=LAYER_OPTIONS,
        arguments=layer_arguments,
        describe=lambda args: describe({**args, **BILINEAR_LAYER}),
        explainer=explainers.UPSAMPLING_BILINEAR2D,
        examples=12,
        breaks=ERRORS,
    ),
)
