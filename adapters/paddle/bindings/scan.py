from math import prod
from typing import Any

from ...binding import Binding, same_names
from ...native import Args
from ...transforms import Transform


def joins_bfloat16(args: Args) -> bool:
    return args["input"].dtype.name == "bfloat16" and ("prepend" in args or "append" in args)


def flattened(args: dict[str, Any]) -> None:
    """Without an axis, Paddle scans all the elements as one row."""
    if args.get("dim") is None:
        args |= {"input": args["input"].reshaped([prod(args["input"].shape)]), "dim": 0}


FLATTENED = Transform(from_native=flattened)

BINDINGS = {
    **same_names("paddle.", "cumsum cumprod cummax cummin logcumsumexp", transforms=(FLATTENED,)),
    "diff": Binding(
        "paddle.diff",
        lacks={"n of 0": lambda args: args.get("n") == 0},
        cpu_lacks={"bfloat16 kernel for the gradient of prepend or append": joins_bfloat16},
    ),
}
