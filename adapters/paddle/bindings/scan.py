from ...binding import Binding, same_names
from ...native import Args


def joins_bfloat16(args: Args) -> bool:
    return args["input"].dtype.name == "bfloat16" and ("prepend" in args or "append" in args)


BINDINGS = {
    **same_names("paddle.", "cumsum cumprod cummax cummin logcumsumexp"),
    "diff": Binding(
        "paddle.diff",
        lacks={"n of 0": lambda args: args.get("n") == 0},
        cpu_lacks={"bfloat16 kernel for the gradient of prepend or append": joins_bfloat16},
    ),
}
