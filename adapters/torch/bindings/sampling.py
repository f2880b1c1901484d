from ...binding import Binding
from ...native import FLOATS, holds_tensor

# torch warns unless it is told its own default.
UNALIGNED = {"align_corners": False}

BINDINGS = {
    "grid_sample": Binding(
        "torch.nn.functional.grid_sample", FLOATS, defaults=UNALIGNED, positional=2
    ),
    "affine_grid": Binding(
        "torch.nn.functional.affine_grid",
        FLOATS,
        defaults=UNALIGNED,
        lacks={"tensor as size": lambda args: holds_tensor(args["size"])},
    ),
}
