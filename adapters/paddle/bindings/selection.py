from ...binding import Binding
from ...native import EVERY_TYPE, FLOATS, HALF_FLOATS, WIDE, Args, is_tensor

NAMES = {"input": "x", "dim": "axis", "source": "value"}
SCALAR_INPUT = {"0-d input": lambda args: not args["input"].shape}
SCALARS = SCALAR_INPUT | {"0-d index": lambda args: not args["index"].shape}
INDEX_FIRST = "By position, the index comes before the axis."


def renorms_halves(args: Args) -> bool:
    return "max_norm" in args and str(args["weight"].dtype) in HALF_FLOATS


BINDINGS = {
    "index_select": Binding(
        "paddle.index_select", (*WIDE, "bfloat16", "bool"), NAMES, lacks=SCALARS, note=INDEX_FIRST
    ),
    "index_add": Binding(
        "paddle.index_add", (*WIDE, "float16"), NAMES, lacks=SCALARS, note=INDEX_FIRST
    ),
    "index_fill": Binding("paddle.index_fill", EVERY_TYPE, NAMES, lacks=SCALARS, note=INDEX_FIRST),
    "take": Binding("paddle.take", (*WIDE, "bfloat16", "bool"), NAMES),
    "take_along_dim": Binding(
        "paddle.take_along_axis",
        (*WIDE, "int16", "uint8"),
        {"input": "arr", "dim": "axis"},
        lacks={"flattening without dim": lambda args: "dim" not in args},
    ),
    "masked_fill": Binding("paddle.masked_fill", EVERY_TYPE, NAMES),
    "masked_select": Binding("paddle.masked_select", EVERY_TYPE, NAMES),
    "masked_scatter": Binding("paddle.masked_scatter", (*WIDE, "bool"), NAMES),
    "where": Binding("paddle.where", (*WIDE, "bool"), {"input": "x", "other": "y"}),
    "embedding": Binding(
        "paddle.nn.functional.embedding",
        FLOATS,
        NAMES,
        cpu_lacks={"max_norm in float16 or bfloat16": renorms_halves},
    ),
    "searchsorted": Binding(
        "paddle.searchsorted",
        WIDE,
        lacks={"scalar values": lambda args: not is_tensor(args["values"])},
    ),
    "bucketize": Binding(
        "paddle.bucketize",
        WIDE,
        {"input": "x", "boundaries": "sorted_sequence"},
        lacks={"scalar input": lambda args: not is_tensor(args["input"])},
    ),
    "nonzero": Binding(
        "paddle.nonzero", (*WIDE, "bfloat16", "int16", "bool"), NAMES, lacks=SCALAR_INPUT
    ),
    "bincount": Binding("paddle.bincount", WIDE, NAMES),
}
