from collections.abc import Callable
from dataclasses import replace
from typing import Any

from ...binding import Binding
from ...native import INTEGERS, NUMBERS, WIDE, WIDE_FLOATS, Args, Arithmetic, is_tensor

BRAIN = (*WIDE, "bfloat16")
NO_HALF = (*WIDE_FLOATS, *INTEGERS, "bool")


def is_scalar(name: str) -> Callable[[Args], bool]:
    return lambda args: not is_tensor(args[name])


def binary(name: str, dtypes: tuple[str, ...], *tensors: str, second: str = "other") -> Binding:
    """`tensors` are the operands that torch takes as Python numbers too, and Paddle does not."""
    lacks = {f"Python number as `{operand}`": is_scalar(operand) for operand in tensors}
    return Binding(f"paddle.{name}", dtypes, {"input": "x", second: "y"}, lacks=lacks, positional=2)


def float_weight(args: dict[str, Any]) -> None:
    if isinstance(args["weight"], int):
        args["weight"] = float(args["weight"])


def limits(args: Args) -> list[Any]:
    return [args[name] for name in ("min", "max") if name in args]


def has_axes(args: Args) -> bool:
    return any(is_tensor(limit) and limit.ndim for limit in limits(args))


def crossed(args: Args) -> bool:
    return len(limits(args)) == 2 and not has_axes(args) and bool(args["min"] > args["max"])


DIVIDE = binary("divide", NO_HALF, "other")

BINDINGS = {
    "add": binary("add", NO_HALF, "other"),
    "sub": binary("subtract", (*BRAIN, "int16"), "other"),
    "mul": binary("multiply", (*BRAIN, "bool"), "other"),
    "div": replace(
        DIVIDE,
        variants={
            "with a rounding_mode, which has half kernels too": (
                lambda args: "rounding_mode" in args,
                replace(DIVIDE, dtypes=NUMBERS),
            )
        },
    ),
    "pow": replace(
        binary("pow", BRAIN, "input", second="exponent"),
        cpu_lacks={
            "bfloat16 kernel for a scalar exponent": lambda args: (
                is_scalar("exponent")(args) and args["input"].dtype.name == "bfloat16"
            )
        },
    ),
    "remainder": binary("remainder", WIDE, "input"),
    "floor_divide": binary("floor_divide", NUMBERS, "input"),
    "maximum": binary("maximum", BRAIN),
    "minimum": binary("minimum", BRAIN),
    "fmax": binary("fmax", WIDE),
    "fmin": binary("fmin", WIDE),
    "atan2": replace(
        binary("atan2", (*WIDE, "float16")), half=Arithmetic("float32", forward_only=True)
    ),
    "hypot": binary("hypot", WIDE_FLOATS),
    "logaddexp": binary("logaddexp", WIDE_FLOATS),
    "copysign": binary("copysign", (*NUMBERS, "bool")),
    "heaviside": binary("heaviside", WIDE, second="values"),
    "lerp": replace(
        binary("lerp", WIDE_FLOATS, second="end"),
        to_native=float_weight,
        note="Write a whole `weight` as a float: 1.0, and not 1.",
    ),
    "clamp": Binding(
        "paddle.clip",
        WIDE,
        {"input": "x"},
        lacks={"limits that have axes": has_axes, "`min` above `max`": crossed},
    ),
}
