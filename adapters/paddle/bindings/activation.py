from typing import Any

from ...binding import Binding
from ...native import INTEGERS, WIDE_FLOATS

F = "paddle.nn.functional"
X = {"input": "x"}
PLAIN = "relu relu6 leaky_relu elu selu celu silu mish softplus softsign hardswish tanhshrink"


def approximate_switch(args: dict[str, Any]) -> None:
    if args.get("approximate") == "tanh":
        args["approximate"] = True


BINDINGS = {
    **{name: Binding(f"{F}.{name}", WIDE_FLOATS, X) for name in PLAIN.split()},
    "prelu": Binding(f"{F}.prelu", WIDE_FLOATS, X, positional=2),
    "gelu": Binding(
        f"{F}.gelu",
        WIDE_FLOATS,
        X,
        to_native=approximate_switch,
        note='Pass approximate=True for "tanh".',
    ),
    "sigmoid": Binding(f"{F}.sigmoid", (*WIDE_FLOATS, *INTEGERS), X),
    "logsigmoid": Binding(f"{F}.log_sigmoid", WIDE_FLOATS, X),
    "hardsigmoid": Binding(f"{F}.hardsigmoid", WIDE_FLOATS, X, defaults={"slope": 1 / 6}),
    "hardtanh": Binding(f"{F}.hardtanh", WIDE_FLOATS, X | {"min_val": "min", "max_val": "max"}),
    "hardshrink": Binding(f"{F}.hardshrink", WIDE_FLOATS, X | {"lambd": "threshold"}),
    "softshrink": Binding(f"{F}.softshrink", WIDE_FLOATS, X | {"lambd": "threshold"}),
    "glu": Binding(f"{F}.glu", WIDE_FLOATS, X | {"dim": "axis"}),
}
