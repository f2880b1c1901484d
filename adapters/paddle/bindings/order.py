from ...native import FLOATS, WIDE_FLOATS, Binding

USUAL = (*WIDE_FLOATS, "int64", "int32")
SORTED = (*FLOATS, "int64", "int32", "int16", "uint8")
NAMES = {"input": "x", "dim": "axis"}

BINDINGS = {
    "sort": Binding("paddle.sort", SORTED, NAMES, first_only=True),
    "argsort": Binding("paddle.argsort", SORTED, NAMES),
    "topk": Binding(
        "paddle.topk", (*USUAL, "float16"), NAMES, lacks={"k of 0": lambda args: args["k"] == 0}
    ),
    "kthvalue": Binding("paddle.kthvalue", USUAL, NAMES),
}
