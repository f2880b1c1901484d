from ...binding import Binding
from ...native import INTEGERS, WIDE, WIDE_FLOATS, Args

NAMES = {"input": "x", "dim": "axis"}


def joins_bfloat16(args: Args) -> bool:
    return args["input"].dtype.name == "bfloat16" and ("prepend" in args or "append" in args)


BINDINGS = {
    "cumsum": Binding("paddle.cumsum", (*WIDE_FLOATS, *INTEGERS), NAMES),
    "cumprod": Binding("paddle.cumprod", WIDE, {"input": "x"}),
    "cummax": Binding("paddle.cummax", WIDE, NAMES),
    "cummin": Binding("paddle.cummin", WIDE, NAMES),
    "logcumsumexp": Binding("paddle.logcumsumexp", WIDE_FLOATS, NAMES),
    "diff": Binding(
        "paddle.diff",
        (*WIDE, "bfloat16", "int16", "bool"),
        NAMES,
        lacks={"n of 0": lambda args: args.get("n") == 0},
        cpu_lacks={"bfloat16 kernel for the gradient of prepend or append": joins_bfloat16},
    ),
}
