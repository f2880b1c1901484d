"""The sample inputs, features, error inputs and known values of the three ways to resize."""

from collections.abc import Callable, Mapping
from functools import partial
from math import ceil, floor, prod
from typing import Any

import numpy as np

from ....adapters.native import FLOATS
from ....engine.draw import Draw, Sizes
from ....engine.memory_estimates import PER_ELEMENT
from ....engine.options import Options, Row
from ....engine.params import Data, Shape
from ....engine.spec import Args, ErrorInput, KnownValue, OpSpec
from ....reference import resize as reference
from ....reference.arguments import Array
from ....reference.bounds import resize as bounds
from ....reference.resize import NEAREST, SPATIAL_AXES, Axis, read_interpolate
from ...common.invalid import emptied
from ...common.literals import image
from . import explainer

DTYPES = (*FLOATS, "int64", "int32", "uint8")
# Fractions matter most where the output happens to be as long as the input, or twice as long.
SCALES: tuple[float, ...] = (2, 0.5, 3, 1, 1.5, 0.75, 4, 0.125, 1 / 3)
SCALES += (1.2, 1.25, 1.1, 1.7, 2.25, 2.1, 2.4, 0.3, 0.6, 0.9)
SWITCHES = {
    "mode": "nearest",
    "align_corners": None,
    "recompute_scale_factor": None,
    "antialias": False,
    "align_mode": 0,
}
"""The parameters that only interpolate has, with their defaults."""
TARGETS = {
    "size": ("none", "int", "tuple", "list", "tensor", "tensors"),
    "scale_factor": ("none", "number", "tuple", "list", "tensor"),
}

FORMATS = {"data_format": ("channels first", "channels last")}


def sample_inputs(d: Draw) -> Args:
    spatial, last = d.row.get("spatial", 2), d["data_format"] == "channels last"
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
            if size[axis] * 40 > given[axis]:
                size[axis] = max(int(given[axis] * factor), 1)
    if scales and d["sizes"] != "large" and d.one_in(4):
        # This fraction is enough to move the taps, but too small to add an output pixel.
        whole = d.choice([1, 1, 2])
        scales = [whole + floor(d.choice([500, 750, 900]) / max(given)) / 1000] * spatial
    shape = (*given, n["channels"]) if last else (n["channels"], *given)
    return {
        "input": d.data(n["batch"], *shape),
        "size": in_form(d["size"], size, np.int32),
        "scale_factor": in_form(d["scale_factor"], scales, np.float32),
        **{name: d[name] for name in SWITCHES if name in d.row},
        "data_format": reference.RESIZE_FORMATS[spatial][last]
        if last or "mode" not in d.row
        else None,
    }


def in_form(form: str, numbers: list[Any], dtype: type) -> Any:
    if form in ("none", "int", "number"):
        return None if form == "none" else numbers[0]
    if form == "tensors":
        return [np.array([number], dtype) for number in numbers]
    if form == "tensor":
        return np.array(numbers, dtype)
    return tuple(numbers) if form == "tuple" else numbers


def form_of(value: Any, scalar: str) -> str:
    if isinstance(value, list | tuple):
        return "tensors" if isinstance(value[0], np.ndarray) else type(value).__name__
    return "none" if value is None else "tensor" if isinstance(value, np.ndarray) else scalar


def features(args: Mapping[str, Any]) -> Mapping[str, Any]:
    _, axes = read_interpolate(**args)

    def fractional(axis: Axis) -> bool:
        """Say whether the given scale differs from the ratio of the sizes."""
        return axis.scale is not None and abs(axis.size * axis.scale - axis.out) > 1e-5

    return {name: args.get(name, default) for name, default in SWITCHES.items()} | {
        "spatial": len(axes),
        "size": form_of(args["size"], "int"),
        "scale_factor": form_of(args["scale_factor"], "number"),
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
        and (not row["antialias"] or mode in reference.ANTIALIASING)
        and (mode != "lanczos" or (row["antialias"] and not row["align_corners"]))
        and not (row["recompute_scale_factor"] and row["size"] != "none")
        # No framework has both torch's own modes and Paddle's own options.
        and not (paddle_only and mode in ("nearest-exact", "lanczos"))
    )


def spatial(args: Args) -> int:
    return int(args["input"].ndim - 2)


def memory(args: Mapping[str, Any]) -> int:
    x, axes = read_interpolate(**args)
    planes = x.size // prod(axis.size for axis in axes)
    widest = prod(max(axis.size, axis.out) for axis in axes)
    taps = sum(axis.size + axis.out for axis in axes) * (8 if args.get("antialias") else 4)
    return int(PER_ELEMENT * (planes * widest + taps))


def replacing(name: str, value: Callable[[int], Any], empty: bool = False) -> ErrorInput:
    """Give `size` or `scale_factor` a wrong value, which depends on the number of spatial axes.

    Only a call that has the argument is changed, since a kernel may lack the parameter. An `empty`
    output is not tried in area mode: that is adaptive pooling, which may as well allow it.
    """

    def changes(args: Args) -> Args | None:
        skipped = args[name] is None or (empty and args.get("mode") == "area")
        return None if skipped else {name: value(spatial(args))}

    return changes


def in_mode(args: Args, modes: tuple[str, ...], changes: Args) -> Args | None:
    return changes if args["mode"] in modes else None


ERRORS: dict[str, ErrorInput] = {
    "neither size nor scale_factor": lambda a: {"size": None, "scale_factor": None},
    "both size and scale_factor": lambda a: {"size": (2,) * spatial(a), "scale_factor": 2.0},
    "size of 0": replacing("size", lambda n: (2,) * (n - 1) + (0,), empty=True),
    "size of -1": replacing("size", lambda n: (-1,) + (2,) * (n - 1)),
    "size one value more": replacing("size", lambda n: (2,) * (n + 1)),
    "scale_factor of 0": replacing("scale_factor", lambda n: 0.0, empty=True),
    "scale_factor of -1": replacing("scale_factor", lambda n: -1.0),
    "scale_factor of NaN": replacing("scale_factor", lambda n: float("nan")),
    "scale_factor that leaves nothing": replacing("scale_factor", lambda n: 2.0**-10, empty=True),
    "scale_factor one value more": replacing("scale_factor", lambda n: (2.0,) * (n + 1)),
    "input side of 0": lambda a: {
        "input": emptied(a["input"], 2 if spatial(a) > 1 or not a["data_format"] else 1)
    },
    "unknown data_format": lambda a: {"data_format": "NHCW"},
}
PICTURE = np.arange(-180, 180, dtype=np.float32).reshape(2, 3, 6, 10)


def known(name: str, rows: Any, right: Any, **options: Any) -> KnownValue:
    return KnownValue(name, {"input": image(rows), **options}, right)


def picked(name: str, rows: Any, columns: Any, **options: Any) -> KnownValue:
    """Return a call whose result is these rows and columns of `PICTURE`."""
    axes = (0, 2, 3, 1) if "data_format" in options else (0, 1, 2, 3)
    right = PICTURE[:, :, rows][:, :, :, columns].transpose(axes)
    return KnownValue(name, {"input": PICTURE.transpose(axes).copy(), **options}, right.tolist())


def repeated(size: int, times: int) -> Array:
    return np.repeat(np.arange(size), times)


TO_12 = repeated(6, 2), [0, 0, 1, 2, 3, 4, 5, 5, 6, 7, 8, 9]
TO_13 = repeated(6, 2), [0, 0, 1, 2, 3, 3, 4, 5, 6, 6, 7, 8, 9]

spec = partial(
    OpSpec,
    params={
        "input": Data(),
        "size": Shape(lambda args, count: [12, 7, 5, 3, 2][:count]),
        "scale_factor": Shape(lambda args, count: [2, 1.5, 3, 1, 1][:count]),
    },
    sample_inputs=sample_inputs,
    features=features,
    error_inputs=ERRORS,
    memory=memory,
)
LAYER_OPTIONS = Options(
    {**TARGETS, **FORMATS},
    valid=one_target,
    extension=lambda row: as_tensor(row) or row["scale_factor"] == "list",
)

SPECS = [
    spec(
        reference.interpolate,
        bound=bounds.interpolate,
        gradient=bounds.interpolate_gradient,
        dtypes=DTYPES,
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
        error_inputs={
            **ERRORS,
            "unknown mode": lambda a: {"mode": "cubic"},
            "mode of another rank": lambda a: (
                in_mode(a, ("linear", "bilinear"), {"mode": "trilinear", "antialias": False})
                or in_mode(a, ("trilinear",), {"mode": "bilinear"})
            ),
            "align_corners with nearest": lambda a: in_mode(a, NEAREST, {"align_corners": True}),
            "antialias with nearest": lambda a: in_mode(a, NEAREST, {"antialias": True}),
            "recompute_scale_factor with size": lambda a: (
                None if a["size"] is None else {"recompute_scale_factor": True}
            ),
            "align_mode of 2": lambda a: {"align_mode": 2},
        },
        explainer=explainer.INTERPOLATE,
        examples=100,
        known_values=[
            known("bilinear", [[0, 1, 2, 3]], [1 / 6, 1.5, 17 / 6], size=(1, 3), mode="bilinear"),
            known(
                "bilinear_aligned",
                [[0, 6]],
                [0, 2, 4, 6],
                size=(1, 4),
                mode="bilinear",
                align_corners=True,
            ),
            known(
                "align_mode_1", [[0, 6]], [0, 3, 6, 6], size=(1, 4), mode="bilinear", align_mode=1
            ),
            known("to_one_pixel", [[0, 10, 20]], [10], size=(1, 1), mode="bicubic"),
            known("area", [[1, 2, 3, 4, 5]], [2, 4], size=(1, 2), mode="area"),
        ],
    ),
    spec(
        reference.upsampling_nearest2d,
        bound=bounds.upsampling_nearest2d,
        gradient=bounds.upsampling_nearest2d_gradient,
        dtypes=DTYPES,
        options=LAYER_OPTIONS,
        explainer=explainer.UPSAMPLING_NEAREST2D,
        known_values=[
            picked("size_as_list", *TO_12, size=[12, 12]),
            picked("size_as_tuple", *TO_13, size=(12, 13)),
            picked("size_as_tensor", *TO_13, size=np.array([12, 13], np.int32)),
            picked("size_as_tensors", *TO_13, size=[np.array([n], np.int32) for n in (12, 13)]),
            picked("size_256", *(np.arange(256) * n // 256 for n in (6, 10)), size=[256, 256]),
            picked("scale_2", repeated(6, 2), repeated(10, 2), scale_factor=2),
            picked("scale_5", repeated(6, 5), repeated(10, 5), scale_factor=5),
            picked("scale_as_tuple", repeated(6, 2), repeated(10, 3), scale_factor=(2, 3)),
            picked("scale_as_list", repeated(6, 2), repeated(10, 3), scale_factor=[2, 3]),
            picked("channels_last", *TO_12, size=[12, 12], data_format="NHWC"),
            picked("shrinking", [0, 2, 4], [0, 5], size=[3, 2]),
            known(
                "fractional_scale", [[0, 1, 2, 3, 4]], [0, 0, 1, 1, 2, 2, 3, 4], scale_factor=1.7
            ),
        ],
    ),
    spec(
        reference.upsampling_bilinear2d,
        bound=bounds.upsampling_bilinear2d,
        gradient=bounds.upsampling_bilinear2d_gradient,
        options=LAYER_OPTIONS,
        features=lambda args: features({**args, **reference.BILINEAR_LAYER}),
        explainer=explainer.UPSAMPLING_BILINEAR2D,
        examples=12,
        known_values=[
            known(
                "corners_are_aligned",
                [[0, 3], [6, 9]],
                [[[[0, 1, 2, 3], [2, 3, 4, 5], [4, 5, 6, 7], [6, 7, 8, 9]]]],
                scale_factor=2,
            )
        ],
    ),
]
