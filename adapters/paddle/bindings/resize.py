from typing import Any

from ...binding import Binding
from ...native import Args
from ...transforms import Transform, ignored
from . import F


def mode(args: Args) -> str:
    return str(args.get("mode", "nearest"))


def size_for_each_axis(args: dict[str, Any]) -> None:
    if isinstance(args.get("size"), int):
        args["size"] = [args["size"]] * (args["input"].ndim - 2)


def explicit_corners(args: dict[str, Any]) -> None:
    """Paddle's default is False in every mode, and torch refuses that in these two."""
    if mode(args) not in ("nearest", "area"):
        args.setdefault("align_corners", False)


def half_area(args: Args) -> bool:
    return mode(args) == "area" and args["input"].dtype.name == "bfloat16"


# Before 3.0, Paddle's default format was NCHW for every rank.
FORMAT = {"data_format": lambda args: {3: "NCW", 5: "NCDHW"}.get(args["input"].ndim)}
TRANSFORMS = (
    Transform(to_native=size_for_each_axis),
    Transform(from_native=explicit_corners),
    ignored("data_format", lambda args: (args["data_format"], args["input"].ndim) == ("NCHW", 4)),
)

BINDINGS = {
    "interpolate": Binding(
        F + "interpolate",
        defaults=FORMAT,
        lacks={
            "nearest-exact mode": lambda args: mode(args) == "nearest-exact",
            "lanczos mode": lambda args: mode(args) == "lanczos",
            "1-D nearest mode": lambda args: mode(args) == "nearest" and args["input"].ndim == 3,
            "area mode with scale_factor": lambda args: (
                mode(args) == "area" and "scale_factor" in args
            ),
        },
        cpu_lacks={"bfloat16 kernel for area mode": half_area},
        transforms=TRANSFORMS,
        also_read=(Binding(F + "upsample", defaults=FORMAT, transforms=TRANSFORMS),),
        note="Give `size` for each axis, and before 3.0 a `data_format` unless the call is 2-D.",
    ),
    "upsampling_nearest2d": Binding("paddle.nn.UpsamplingNearest2D", layer=True),
    "upsampling_bilinear2d": Binding("paddle.nn.UpsamplingBilinear2D", layer=True),
}
