from collections.abc import Callable
from typing import Any

from ...binding import Binding
from ...native import EVERY_TYPE, HALF_FLOATS, WIDE, WIDE_FLOATS, Args, Arithmetic

NAMES = {"input": "x", "dim": "axis"}
HALF_RESULTS = {"half types as dtype": lambda args: args.get("dtype") in HALF_FLOATS}


def up_to(rank: int) -> dict[str, Callable[[Args], bool]]:
    return {f"more than {rank} axes": lambda args: args["input"].ndim > rank}


def blends_deep_tensors(args: Args) -> bool:
    return "interpolation" not in args and "dim" in args and args["input"].ndim > 6


def as_unbiased(args: dict[str, Any]) -> None:
    if "correction" in args:
        args["unbiased"] = args.pop("correction") == 1


BINDINGS = {
    "sum": Binding("paddle.sum", EVERY_TYPE, NAMES, half=Arithmetic("float32")),
    "nansum": Binding("paddle.nansum", WIDE, NAMES, half=Arithmetic("float32")),
    "mean": Binding("paddle.mean", WIDE_FLOATS, NAMES, cpu_lacks=HALF_RESULTS),
    "nanmean": Binding(
        "paddle.nanmean", WIDE_FLOATS, NAMES, lacks={"dtype": lambda args: "dtype" in args}
    ),
    "prod": Binding("paddle.prod", WIDE, NAMES, cpu_lacks=HALF_RESULTS),
    "amax": Binding("paddle.amax", WIDE, NAMES),
    "amin": Binding("paddle.amin", WIDE, NAMES),
    "argmax": Binding("paddle.argmax", (*WIDE, "int16", "uint8"), NAMES, cpu_lacks=up_to(6)),
    "argmin": Binding("paddle.argmin", (*WIDE, "int16", "uint8"), NAMES, cpu_lacks=up_to(6)),
    "var": Binding("paddle.var", WIDE_FLOATS, NAMES),
    "std": Binding(
        "paddle.std",
        WIDE_FLOATS,
        NAMES,
        lacks={"correction but 0 and 1": lambda args: args.get("correction", 1) not in (0, 1)},
        to_native=as_unbiased,
        note="Write `unbiased=False` for `correction=0`.",
    ),
    "logsumexp": Binding("paddle.logsumexp", WIDE_FLOATS, NAMES, lacks=up_to(4)),
    "median": Binding("paddle.median", WIDE, NAMES, {"mode": "min"}),
    "quantile": Binding(
        "paddle.quantile",
        WIDE_FLOATS,
        NAMES,
        lacks={"dim for a 0-d tensor": lambda args: "dim" in args and not args["input"].ndim},
        cpu_lacks={"linear interpolation into more than 6 axes": blends_deep_tensors},
        positional=2,
    ),
    "all": Binding("paddle.all", (*WIDE, "bool"), NAMES),
    "any": Binding("paddle.any", (*WIDE, "bool"), NAMES),
    "count_nonzero": Binding("paddle.count_nonzero", EVERY_TYPE, NAMES),
}
