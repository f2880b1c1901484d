from typing import Any

from ...binding import Binding
from ...native import FLOATS, Args

DTYPES = (*FLOATS, "int64", "int32", "uint8")
CHANNELS_FIRST = {3: "NCW", 5: "NCDHW"}


def spell_out(args: dict[str, Any]) -> None:
    """Paddle takes no single size, and before 3.0 its default format was NCHW for every rank."""
    rank = args["input"].ndim
    if isinstance(args.get("size"), int):
        args["size"] = [args["size"]] * (rank - 2)
    if rank in CHANNELS_FIRST:
        args.setdefault("data_format", CHANNELS_FIRST[rank])


def mode(args: Args) -> str:
    return str(args.get("mode", "nearest"))


def half_area(args: Args) -> bool:
    return mode(args) == "area" and args["input"].dtype.name == "bfloat16"


BINDINGS = {
    "interpolate": Binding(
        "paddle.nn.functional.interpolate",
        DTYPES,
        rename={"input": "x"},
        lacks={
            "nearest-exact mode": lambda args: mode(args) == "nearest-exact",
            "lanczos mode": lambda args: mode(args) == "lanczos",
            "1-D nearest mode": lambda args: mode(args) == "nearest" and args["input"].ndim == 3,
            "area mode with scale_factor": lambda args: (
                mode(args) == "area" and "scale_factor" in args
            ),
        },
        cpu_lacks={"bfloat16 kernel for area mode": half_area},
        to_native=spell_out,
        note="Give `size` for each axis, and before 3.0 a `data_format` unless the call is 2-D.",
    ),
    "upsampling_nearest2d": Binding("paddle.nn.UpsamplingNearest2D", DTYPES, layer=True),
    "upsampling_bilinear2d": Binding("paddle.nn.UpsamplingBilinear2D", FLOATS, layer=True),
}
