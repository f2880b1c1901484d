from typing import Any

from ...binding import Binding
from ...native import WIDE_FLOATS, Args, Arithmetic

NAMES = {"input": "x"}
MASK = NAMES | {"return_indices": "return_mask"}
DTYPES = (*WIDE_FLOATS, "float16")
AVERAGING = Arithmetic("float32", forward_only=True)


def exclusive(args: dict[str, Any]) -> None:
    if "count_include_pad" in args:
        args["exclusive"] = not args.pop("count_include_pad")


def is_dilated(args: Args) -> bool:
    return "dilation" in args


def half_indices(args: Args) -> bool:
    return "return_indices" in args and args["input"].dtype.name == "float16"


def bindings(rank: int) -> dict[str, Binding]:
    def path(kind: str) -> str:
        return f"paddle.nn.functional.{kind}{rank}d"

    batched = {"unbatched input": lambda args: args["input"].ndim == rank + 1}
    each = (
        Binding(
            path("max_pool"),
            DTYPES,
            MASK,
            lacks=batched | {"dilation": is_dilated},
            cpu_lacks={"float16 kernel with indices": half_indices},
        ),
        Binding(
            path("avg_pool"),
            DTYPES,
            NAMES,
            defaults={"exclusive": False},
            lacks=batched,
            to_native=exclusive,
            half=AVERAGING,
            note="Pass `exclusive=not count_include_pad`.",
        ),
        Binding(path("adaptive_avg_pool"), DTYPES, NAMES, lacks=batched, half=AVERAGING),
        Binding(path("adaptive_max_pool"), WIDE_FLOATS, MASK, lacks=batched),
        Binding(path("max_unpool"), (*WIDE_FLOATS, "int64"), NAMES, lacks=batched, positional=2),
        *[Binding(path("lp_pool"), WIDE_FLOATS, NAMES, lacks=batched)] * (rank < 3),
    )
    return {binding.path.rpartition(".")[2]: binding for binding in each}


BINDINGS = bindings(1) | bindings(2) | bindings(3)
