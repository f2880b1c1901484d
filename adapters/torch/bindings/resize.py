from functools import partial

from ...binding import Binding, without
from ...native import HALF_FLOATS, Args, Arithmetic, holds_tensor
from ...transforms import converted
from . import NO_FORMAT, F

PADDLE_ONLY = {
    **NO_FORMAT,
    **without("align_mode"),
    "tensor as size": lambda args: holds_tensor(args.get("size")),
    "tensor as scale_factor": lambda args: holds_tensor(args.get("scale_factor")),
}
# The weights are kept in the half type, and the coordinates are not.
COORDINATES = Arithmetic(coordinate="float32")
AS_TUPLE = converted("scale_factor", lambda x: tuple(x) if isinstance(x, list) else x)
layer = partial(Binding, lacks=PADDLE_ONLY, transforms=(AS_TUPLE,), layer=True)


def half_antialias(args: Args) -> bool:
    return bool(args.get("antialias")) and args["input"].dtype.name in HALF_FLOATS


BINDINGS = {
    "interpolate": Binding(
        F + "interpolate",
        lacks=PADDLE_ONLY,
        cpu_lacks={"half-precision kernel for antialias": half_antialias},
        half=COORDINATES,
    ),
    "upsampling_nearest2d": layer("torch.nn.UpsamplingNearest2d"),
    "upsampling_bilinear2d": layer("torch.nn.UpsamplingBilinear2d", half=COORDINATES),
}
