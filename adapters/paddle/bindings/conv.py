from typing import Any

from ...binding import Binding
from ...native import WIDE_FLOATS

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


def conv(rank: int, suffix: str = "") -> Binding:
    note = "Write a padding mode in capitals."
    if suffix and rank == 2:
        note = "Write a padding mode in capitals, and pass `groups` and `dilation` by keyword."
    return Binding(
        f"paddle.nn.functional.conv{rank}d{suffix}",
        WIDE_FLOATS,
        rename={"input": "x"},
        lacks={"unbatched input": lambda args: args["input"].ndim == rank + 1},
        to_native=upper_case_padding,
        positional=2,
        note=note,
    )


BINDINGS = {
    **{f"conv{rank}d": conv(rank) for rank in (1, 2, 3)},
    **{f"conv_transpose{rank}d": conv(rank, "_transpose") for rank in (1, 2, 3)},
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
