from functools import partial

from ...binding import Binding
from ...native import FLOATS, holds_tensor
from ...transforms import converted
from . import F

# torch's default is None, which means False and gives a warning.
unaligned = partial(
    Binding,
    defaults={"align_corners": False},
    transforms=(converted("align_corners", from_native=bool),),
)

BINDINGS = {
    "grid_sample": unaligned(F + "grid_sample", positional=2),
    "affine_grid": unaligned(
        F + "affine_grid",
        # A probe finds no half kernel for an axis of length 1. That is a defect in the ledger.
        dtypes=FLOATS,
        lacks={"tensor as size": lambda args: holds_tensor(args["size"])},
    ),
}
