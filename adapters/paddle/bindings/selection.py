from ...binding import Binding, same_names
from ...native import HALF_FLOATS, Args, is_tensor
from . import F

SCALAR_INPUT = {"0-d input": lambda args: not args["input"].shape}


def renorms_halves(args: Args) -> bool:
    return "max_norm" in args and str(args["weight"].dtype) in HALF_FLOATS


BINDINGS = {
    **same_names("paddle.", "take masked_fill masked_select where bincount"),
    **same_names(
        "paddle.",
        "index_select index_add index_fill",
        rename={"source": "value"},
        lacks=SCALAR_INPUT | {"0-d index": lambda args: not args["index"].shape},
        note="By position, the index comes before the axis.",
    ),
    "take_along_dim": Binding(
        "paddle.take_along_axis",
        rename={"input": "arr"},
        lacks={"flattening without dim": lambda args: "dim" not in args},
    ),
    "masked_scatter": Binding("paddle.masked_scatter", rename={"source": "value"}),
    "embedding": Binding(
        F + "embedding", cpu_lacks={"max_norm in float16 or bfloat16": renorms_halves}
    ),
    "searchsorted": Binding(
        "paddle.searchsorted", lacks={"scalar values": lambda args: not is_tensor(args["values"])}
    ),
    "bucketize": Binding(
        "paddle.bucketize",
        rename={"boundaries": "sorted_sequence"},
        lacks={"scalar input": lambda args: not is_tensor(args["input"])},
    ),
    "nonzero": Binding("paddle.nonzero", lacks=SCALAR_INPUT),
}
