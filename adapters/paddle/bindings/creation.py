from ...binding import Binding
from ...native import Args
from . import F


def integer_default(args: Args) -> str | None:
    return "int64" if type(args["fill_value"]) is int else None


BINDINGS = {
    "to": Binding("paddle.cast"),
    "full": Binding(
        "paddle.full",
        rename={"size": "shape"},
        defaults={"dtype": integer_default},
        positional=2,
        note="Give the dtype for an integer fill value: Paddle's default is float32.",
    ),
    "full_like": Binding("paddle.full_like", positional=2),
    "arange": Binding("paddle.arange", positional=2),
    "linspace": Binding("paddle.linspace", rename={"end": "stop", "steps": "num"}, positional=3),
    "eye": Binding("paddle.eye", rename={"n": "num_rows", "m": "num_columns"}),
    "dropout": Binding(F + "dropout"),
}
