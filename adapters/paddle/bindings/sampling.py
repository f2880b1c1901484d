from ...binding import Binding
from ...native import WIDE_FLOATS

# Paddle aligns corners by default, and torch does not.
UNALIGNED = {"align_corners": False}

BINDINGS = {
    "grid_sample": Binding(
        "paddle.nn.functional.grid_sample",
        WIDE_FLOATS,
        rename={"input": "x"},
        defaults=UNALIGNED,
        lacks={"bicubic mode": lambda args: args.get("mode") == "bicubic"},
        positional=2,
    ),
    "affine_grid": Binding(
        "paddle.nn.functional.affine_grid",
        WIDE_FLOATS,
        rename={"size": "out_shape"},
        defaults=UNALIGNED,
    ),
}
