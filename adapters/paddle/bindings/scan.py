from ...native import INTEGERS, WIDE_FLOATS, Args, Binding

DTYPES = (*WIDE_FLOATS, "int64", "int32")
NAMES = {"input": "x", "dim": "axis"}


def joins_bfloat16(args: Args) -> bool:
    return args["input"].dtype.name == "bfloat16" and ("prepend" in args or "append" in args)


BINDINGS = {
    "cumsum": Binding("paddle.cumsum", (*WIDE_FLOATS, *INTEGERS), NAMES),
    "cumprod": Binding("paddle.cumprod", DTYPES, {"input": "x"}),
    "cummax": Binding("paddle.cummax", DTYPES, NAMES),
    "cummin": Binding("paddle.cummin", DTYPES, NAMES),
    "logcumsumexp": Binding("paddle.logcumsumexp", WIDE_FLOATS, NAMES),
    "diff": Binding(
        "paddle.diff",
        (*DTYPES, "bfloat16", "int16", "bool"),
        NAMES,
        lacks={"n of 0": lambda args: args.get("n") == 0},
        cpu_lacks={"bfloat16 kernel for the gradient of prepend or append": joins_bfloat16},
    ),
}
