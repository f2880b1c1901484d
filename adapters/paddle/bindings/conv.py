from typing import Any

from ...native import WIDE_FLOATS, Binding

WINDOW_NAMES = {
    "input": "x",
    "output_size": "output_sizes",
    "kernel_size": "kernel_sizes",
    "dilation": "dilations",
    "padding": "paddings",
    "stride": "strides",
}


def upper_case_padding(args: dict[str, Any]) -> None:
    if isinstance(args.get("padding"), str):
        args["padding"] = args["padding"].upper()


BINDINGS = {
    "conv2d": Binding(
        "paddle.nn.functional.conv2d",
        WIDE_FLOATS,
        rename={"input": "x"},
        lacks={"unbatched input": lambda args: args["input"].ndim == 3},
        respell=upper_case_padding,
        positional=2,
    ),
    "unfold": Binding(
        "paddle.nn.functional.unfold",
        WIDE_FLOATS,
        rename=WINDOW_NAMES,
        lacks={"unbatched input": lambda args: args["input"].ndim == 3},
    ),
    "fold": Binding(
        "paddle.nn.functional.fold",
        WIDE_FLOATS,
        rename=WINDOW_NAMES,
        lacks={"unbatched input": lambda args: args["input"].ndim == 2},
    ),
}
