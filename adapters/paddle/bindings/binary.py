from dataclasses import replace

from ...binding import Binding, Lacks, same_names
from ...native import NUMBERS, Args, Arithmetic, is_tensor
from ...transforms import converted


def tensor_only(name: str) -> Lacks:
    """Declare an operand that torch also takes as a Python number, and Paddle does not."""
    return {f"Python number as `{name}`": lambda args: not is_tensor(args[name])}


def bfloat16_to_scalar(args: Args) -> bool:
    return not is_tensor(args["exponent"]) and args["input"].dtype.name == "bfloat16"


def limits_have_axes(args: Args) -> bool:
    return any(is_tensor(args.get(name)) and args[name].ndim for name in ("min", "max"))


def limits_cross(args: Args) -> bool:
    both = "min" in args and "max" in args
    return both and not limits_have_axes(args) and bool(args["min"] > args["max"])


DIVIDE = Binding("paddle.divide", lacks=tensor_only("other"), positional=2)

BINDINGS = {
    **same_names("paddle.", "maximum minimum fmax fmin hypot logaddexp copysign", positional=2),
    **same_names("paddle.", "remainder floor_divide", lacks=tensor_only("input"), positional=2),
    "add": Binding("paddle.add", lacks=tensor_only("other"), positional=2),
    "sub": Binding("paddle.subtract", lacks=tensor_only("other"), positional=2),
    "mul": Binding("paddle.multiply", lacks=tensor_only("other"), positional=2),
    "div": replace(
        DIVIDE,
        variants={
            "with a rounding_mode, which has half kernels too": (
                lambda args: "rounding_mode" in args,
                replace(DIVIDE, dtypes=NUMBERS),
            )
        },
    ),
    "pow": Binding(
        "paddle.pow",
        rename={"exponent": "y"},
        lacks=tensor_only("input"),
        cpu_lacks={"bfloat16 kernel for a scalar exponent": bfloat16_to_scalar},
        positional=2,
    ),
    "atan2": Binding("paddle.atan2", positional=2, half=Arithmetic("float32", forward_only=True)),
    "heaviside": Binding("paddle.heaviside", rename={"values": "y"}, positional=2),
    "lerp": Binding(
        "paddle.lerp",
        rename={"end": "y"},
        transforms=(converted("weight", lambda w: float(w) if isinstance(w, int) else w),),
        positional=2,
        note="Write a whole `weight` as a float: 1.0, and not 1.",
    ),
    "clamp": Binding(
        "paddle.clip",
        lacks={"limits that have axes": limits_have_axes, "`min` above `max`": limits_cross},
    ),
}
