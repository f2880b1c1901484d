from ...binding import Binding
from ...native import FLOATS, WIDE

SORTED = (*FLOATS, "int64", "int32", "int16", "uint8")
NAMES = {"input": "x", "dim": "axis"}

BINDINGS = {
    "sort": Binding("paddle.sort", SORTED, NAMES, first_only=True),
    "argsort": Binding("paddle.argsort", SORTED, NAMES),
    "topk": Binding(
        "paddle.topk", (*WIDE, "float16"), NAMES, lacks={"k of 0": lambda args: args["k"] == 0}
    ),
    "kthvalue": Binding("paddle.kthvalue", WIDE, NAMES),
}
