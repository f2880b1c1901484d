from collections.abc import Callable
from dataclasses import replace
from functools import partial

from ...binding import Binding, Lacks, same_names
from ...native import (
    COMPLEX,
    EVERY_TYPE,
    INTEGERS,
    NUMBERS,
    WIDE,
    WIDE_FLOATS,
    Args,
    Arithmetic,
    is_tensor,
)
from ...transforms import converted

Variants = dict[str, tuple[Callable[[Args], bool], Binding]]


def is_number(name: str, args: Args) -> bool:
    return not is_tensor(args[name])


def tensor_only(name: str) -> Lacks:
    """Declare an operand that torch also takes as a Python number, and Paddle does not."""
    return {f"Python number as `{name}`": partial(is_number, name)}


def bfloat16_to_scalar(args: Args) -> bool:
    return not is_tensor(args["exponent"]) and args["input"].dtype.name == "bfloat16"


def limits_have_axes(args: Args) -> bool:
    return any(is_tensor(args.get(name)) and args[name].ndim for name in ("min", "max"))


def limits_cross(args: Args) -> bool:
    both = "min" in args and "max" in args
    return both and not limits_have_axes(args) and bool(args["min"] > args["max"])


def with_number(
    side: str, method: str, dtypes: tuple[str, ...], lacks: Lacks | None = None
) -> Variants:
    """Send a call whose operand `side` is a Python number to one of Paddle's Python operators."""
    # The tensors of a graph are of another class, so the method is taken from the operand.
    tensor, number = ("y", "x") if side == "input" else ("x", "y")
    wrapper = f"def with_number(x, y):\n    return {tensor}.__{method}__({number})"
    path = f"paddle.Tensor.__{method}__"
    binding = Binding(path, dtypes, lacks=lacks or {}, positional=2, wrapper=wrapper)
    return {f"a number as `{side}`": (partial(is_number, side), binding)}


def either_number(method: str, dtypes: tuple[str, ...], lacks: Lacks | None = None) -> Variants:
    first = with_number("input", f"r{method}", dtypes, lacks)
    return first | with_number("other", method, dtypes, lacks)


def beside_number(name: str) -> Lacks:
    return {f"{name} with a Python number": lambda args: name in args}


DIVIDE = Binding("paddle.divide", positional=2)
NO_HALVES = (*WIDE_FLOATS, *INTEGERS, "bool")

BINDINGS = {
    **same_names("paddle.", "maximum minimum fmax fmin hypot logaddexp copysign", positional=2),
    "remainder": Binding(
        "paddle.remainder", variants=with_number("input", "rmod", WIDE), positional=2
    ),
    "floor_divide": Binding(
        "paddle.floor_divide", variants=with_number("input", "rfloordiv", NUMBERS), positional=2
    ),
    "add": Binding(
        "paddle.add",
        variants=either_number("add", EVERY_TYPE + COMPLEX, beside_number("alpha")),
        positional=2,
    ),
    "sub": Binding(
        "paddle.subtract",
        variants=either_number("sub", NUMBERS + COMPLEX, beside_number("alpha")),
        positional=2,
    ),
    "mul": Binding(
        "paddle.multiply", variants=either_number("mul", EVERY_TYPE + COMPLEX), positional=2
    ),
    "div": replace(
        DIVIDE,
        variants={
            **with_number("input", "rtruediv", NO_HALVES + COMPLEX, beside_number("rounding_mode")),
            **with_number("other", "truediv", EVERY_TYPE + COMPLEX, beside_number("rounding_mode")),
            "with a rounding_mode, which has half kernels too": (
                lambda args: "rounding_mode" in args,
                replace(DIVIDE, dtypes=NUMBERS),
            ),
        },
    ),
    "pow": Binding(
        "paddle.pow",
        rename={"exponent": "y"},
        variants=with_number("input", "rpow", (*WIDE, "bfloat16", *COMPLEX)),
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
