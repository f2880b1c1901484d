from ...binding import Binding
from . import F

# Paddle aligns corners by default, and torch does not.
UNALIGNED = {"align_corners": False}

BINDINGS = {
    "grid_sample": Binding(
        F + "grid_sample",
        defaults=UNALIGNED,
        lacks={"bicubic mode": lambda args: args.get("mode") == "bicubic"},
        positional=2,
    ),
    "affine_grid": Binding(F + "affine_grid", rename={"size": "out_shape"}, defaults=UNALIGNED),
}
