from collections.abc import Callable

from ...binding import Binding
from ...native import EVERY_TYPE, INTEGERS, WIDE, WIDE_FLOATS, Args, is_tensor

JOINED = {"tensors": "x", "dim": "axis"}


def has_placeholder(args: Args) -> bool:
    shapes = {tuple(x.shape) for x in args["tensors"]}
    return (0,) in shapes and max(map(len, shapes)) > 1


def narrow(name: str) -> dict[str, Callable[[Args], bool]]:
    return {f"{name} past 32 bits": lambda args: not -(2**31) <= args.get(name, 0) < 2**31}


BINDINGS = {
    "cat": Binding(
        "paddle.concat",
        EVERY_TYPE,
        JOINED,
        lacks={"tensor of shape (0,) among others of more axes": has_placeholder},
    ),
    "stack": Binding("paddle.stack", EVERY_TYPE, JOINED),
    "flip": Binding(
        "paddle.flip",
        (*WIDE, "bool"),
        {"input": "x", "dims": "axis"},
        lacks={"axis of a 0-d tensor": lambda args: not args["input"].shape and bool(args["dims"])},
    ),
    "roll": Binding("paddle.roll", (*WIDE, "bool"), {"input": "x", "dims": "axis"}),
    "tile": Binding(
        "paddle.tile",
        (*WIDE_FLOATS, "float16", *INTEGERS, "bool"),
        {"input": "x", "dims": "repeat_times"},
    ),
    "repeat_interleave": Binding(
        "paddle.repeat_interleave",
        (*WIDE, "bfloat16"),
        {"input": "x", "dim": "axis"},
        lacks={
            "empty tensor of repeats": lambda args: 0 in getattr(args["repeats"], "shape", ()),
            "0 as a number of repeats": lambda args: (
                not is_tensor(args["repeats"]) and args["repeats"] == 0
            ),
        },
    ),
    "tril": Binding(
        "paddle.tril", (*WIDE, "float16", "bool"), {"input": "x"}, lacks=narrow("diagonal")
    ),
    "triu": Binding(
        "paddle.triu", (*WIDE, "float16", "bool"), {"input": "x"}, lacks=narrow("diagonal")
    ),
    "diagonal": Binding(
        "paddle.diagonal",
        EVERY_TYPE,
        {"input": "x", "dim1": "axis1", "dim2": "axis2"},
        lacks=narrow("offset"),
    ),
    "diag_embed": Binding("paddle.diag_embed", WIDE),
    "rot90": Binding("paddle.rot90", (*WIDE, "bool"), {"input": "x", "dims": "axes"}),
}
