from typing import Any

from ...binding import Binding
from ...native import FLOATS, HALF_FLOATS, Args, Arithmetic, holds_tensor

PADDLE_ONLY = {
    "data_format": lambda args: "data_format" in args,
    "align_mode": lambda args: "align_mode" in args,
    "tensor as size": lambda args: holds_tensor(args.get("size")),
    "tensor as scale_factor": lambda args: holds_tensor(args.get("scale_factor")),
}
DTYPES = (*FLOATS, "uint8")


def half_antialias(args: Args) -> bool:
    return bool(args.get("antialias")) and args["input"].dtype.name in HALF_FLOATS


def scales_as_tuple(args: dict[str, Any]) -> None:
    if isinstance(args.get("scale_factor"), list):
        args["scale_factor"] = tuple(args["scale_factor"])


BINDINGS = {
    "interpolate": Binding(
        "torch.nn.functional.interpolate",
        DTYPES,
        lacks=PADDLE_ONLY,
        cpu_lacks={"half-precision kernel for antialias": half_antialias},
        # The weights are kept in the half type, and the coordinates are not.
        half=Arithmetic(coordinate="float32"),
    ),
    "upsampling_nearest2d": Binding(
        "torch.nn.UpsamplingNearest2d",
        DTYPES,
        lacks=PADDLE_ONLY,
        to_native=scales_as_tuple,
        layer=True,
    ),
    "upsampling_bilinear2d": Binding(
        "torch.nn.UpsamplingBilinear2d",
        FLOATS,
        lacks=PADDLE_ONLY,
        to_native=scales_as_tuple,
        layer=True,
        half=Arithmetic(coordinate="float32"),
    ),
}
