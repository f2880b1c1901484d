import numpy as np

from ...binding import Binding, same_names
from ...native import FLOATS, Args, is_tensor
from . import FORWARD_IN_FLOAT32


def divides_integers_by_zero(args: Args) -> bool:
    """The CPU raises here. On a GPU any value may come back, as torch.fmod's page says."""
    operands = args["input"], args["other"]
    floating = any(x.dtype.name in FLOATS if is_tensor(x) else type(x) is float for x in operands)
    return not floating and bool(np.any(args["other"] == 0))


def rounds_integers_by_zero(args: Args) -> bool:
    return args.get("rounding_mode") in ("floor", "trunc") and divides_integers_by_zero(args)


BY_ZERO = "error for an integer division by zero"

BINDINGS = {
    **same_names("torch.", "add sub pow", positional=2),
    "div": Binding("torch.div", device_lacks={BY_ZERO: rounds_integers_by_zero}, positional=2),
    **same_names(
        "torch.",
        "remainder floor_divide",
        device_lacks={BY_ZERO: divides_integers_by_zero},
        positional=2,
    ),
    **same_names("torch.", "maximum minimum fmax fmin copysign heaviside", positional=2),
    **same_names("torch.", "mul atan2 hypot logaddexp", positional=2, half=FORWARD_IN_FLOAT32),
    **same_names("torch.", "addcmul addcdiv", positional=3, half=FORWARD_IN_FLOAT32),
    "lerp": Binding("torch.lerp", positional=3, half=FORWARD_IN_FLOAT32),
    "clamp": Binding("torch.clamp"),
}
