"""interpolate and upsampling_nearest2d, as Resize."""

from collections.abc import Sequence
from math import floor
from typing import Any

from .graph import Array, Ints, floats, ints, node, per_axis
from .session import run

Scales = float | Sequence[float]

FIRST_SPATIAL_AXIS = {None: 2, "NCW": 2, "NCHW": 2, "NCDHW": 2, "NWC": 1, "NHWC": 1, "NDHWC": 1}
# torch has a name for each number of spatial axes, where ONNX has one for all.
LINEAR = {"linear": 1, "bilinear": 2, "trilinear": 3}
ALIGN_MODES = {0: "half_pixel", 1: "asymmetric"}
# floor((i + ½)·step) is the half-pixel coordinate with its halves rounded up.
NEAREST = {"nearest": ("asymmetric", "floor"), "nearest-exact": ("half_pixel", "round_prefer_ceil")}


def interpolate(
    input: Array,
    size: Ints | None = None,
    scale_factor: Scales | None = None,
    mode: str = "nearest",
    align_corners: bool | None = None,
    recompute_scale_factor: bool | None = None,
    antialias: bool = False,
    *,
    align_mode: int = 0,
    data_format: str | None = None,
) -> Array:
    spatial = input.ndim - 2
    axes = [FIRST_SPATIAL_AXIS[data_format] + axis for axis in range(spatial)]
    if LINEAR.get(mode, spatial) != spatial:
        raise ValueError(f"mode {mode!r} is not for a {input.ndim}-D input")
    if recompute_scale_factor:
        if size is not None:
            raise ValueError("recompute_scale_factor has no meaning with a size")
        factors = zip(axes, per_axis(scale_factor, spatial), strict=True)
        size, scale_factor = [floor(input.shape[axis] * scale) for axis, scale in factors], None
    sizes = None if size is None else ints(*per_axis(size, spatial))
    scales = None if scale_factor is None else floats(*per_axis(scale_factor, spatial))
    attributes = filter_of(mode, align_corners, antialias, align_mode)
    return run(node("Resize", input, None, scales, sizes, axes=axes, **attributes))


def upsampling_nearest2d(
    input: Array,
    size: Ints | None = None,
    scale_factor: Scales | None = None,
    *,
    data_format: str = "NCHW",
) -> Array:
    return interpolate(input, size, scale_factor, data_format=data_format)


def filter_of(
    mode: str, align_corners: bool | None, antialias: bool, align_mode: int
) -> dict[str, Any]:
    """The attributes of Resize that say where each output lies, and how its pixels are weighed."""
    linear_coordinates = ALIGN_MODES[align_mode]
    attributes: dict[str, Any]
    if mode in NEAREST:
        coordinates, rounding = NEAREST[mode]
        attributes = {"mode": "nearest", "nearest_mode": rounding}
    elif mode in LINEAR:
        coordinates = "half_pixel" if antialias else linear_coordinates
        attributes = {"mode": "linear"}
    elif mode == "bicubic":
        coordinates = "half_pixel"
        attributes = {"mode": "cubic", "cubic_coeff_a": -0.5 if antialias else -0.75}
    elif mode in ("area", "lanczos"):
        raise NotImplementedError(f"Resize has no {mode} mode")
    else:
        raise ValueError(f"unknown mode {mode!r}")
    return attributes | {
        "coordinate_transformation_mode": "align_corners" if align_corners else coordinates,
        "antialias": antialias,
        # Pillow's antialiasing drops the taps outside the image, and shares their weight out.
        "exclude_outside": antialias,
    }
