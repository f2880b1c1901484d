from typing import Any

from ...binding import Binding
from ...native import WIDE_FLOATS

DTYPES = (*WIDE_FLOATS, "int64", "int32", "int16", "uint8")
NAMES = {"input": "arr", "dim": "axis", "index": "indices", "src": "values"}
# By default Paddle broadcasts the index, and so reads or writes rows that it does not name.
EXACT = {"broadcast": False}
SCALARS = {"0-d tensors": lambda args: 0 in (args["input"].ndim, args["index"].ndim)}


def reduction_name(args: dict[str, Any]) -> None:
    args["reduce"] = {"sum": "add", "prod": "mul"}.get(args["reduce"], args["reduce"])


BINDINGS = {
    "gather": Binding("paddle.take_along_axis", DTYPES, NAMES, EXACT, SCALARS),
    "scatter": Binding("paddle.put_along_axis", DTYPES, NAMES, EXACT, SCALARS),
    "scatter_add": Binding(
        "paddle.put_along_axis", DTYPES, NAMES, {"reduce": "add", **EXACT}, SCALARS
    ),
    "scatter_reduce": Binding(
        "paddle.put_along_axis", DTYPES, NAMES, EXACT, SCALARS, to_native=reduction_name
    ),
    "one_hot": Binding("paddle.nn.functional.one_hot", ("int64", "int32"), {"tensor": "x"}),
}
