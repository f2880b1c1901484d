from typing import Any

import numpy as np

from ...binding import Binding, Lacks, without
from ...call_meta import NoCounterpart
from ...native import Args, Arithmetic
from ...transforms import Transform, mapped
from . import F, unbatched

AVERAGING = Arithmetic("float32", forward_only=True)


def half_indices(args: Args) -> bool:
    return "return_indices" in args and args["input"].dtype.name == "float16"


def named_padding(args: dict[str, Any]) -> None:
    """Read "VALID" and "SAME" as numbers. `ceil_mode` adds the odd place that "SAME" may need."""
    if not isinstance(mode := args.get("padding"), str):
        return
    if mode not in ("same", "valid"):
        raise ValueError(f'padding must be "SAME" or "VALID", not {mode!r}')
    shape, last = args["input"].shape, args.get("data_format", "").endswith("C")
    sides = shape[1:-1] if last else shape[2:]
    kernel = np.broadcast_to(args["kernel_size"], len(sides))
    stride = np.maximum(np.broadcast_to(args.get("stride") or kernel, len(sides)), 1)
    total = kernel - 1 - np.subtract(sides, 1) % stride if mode == "same" else 0 * kernel
    odd = (total > 0) & (total % 2 == 1)
    counts_padding = args.get("exclusive") is False or "norm_type" in args
    if odd.any() and (counts_padding or (total < 0).any() or (stride[odd] == 1).any()):
        raise NoCounterpart('uneven "SAME" padding')
    args |= {"padding": (np.maximum(total, 0) // 2).tolist(), "ceil_mode": bool(odd.any())}


def by_rank(
    names: str, lacks: Lacks | None = None, transforms: tuple[Transform, ...] = (), **fields: Any
) -> dict[str, Binding]:
    """Bind the 1-D, 2-D and 3-D forms of an operator, which `names` lists in that order."""
    fields["transforms"] = Transform(from_native=named_padding), *transforms
    return {
        name: Binding(F + name, lacks={**unbatched(rank + 1), **(lacks or {})}, **fields)
        for rank, name in enumerate(names.split(), 1)
    }


BINDINGS = {
    **by_rank(
        "max_pool1d max_pool2d max_pool3d",
        lacks=without("dilation"),
        cpu_lacks={"float16 kernel with indices": half_indices},
    ),
    **by_rank(
        "avg_pool1d avg_pool2d avg_pool3d",
        defaults={"exclusive": False},
        transforms=(mapped("count_include_pad", {True: False, False: True}, "exclusive"),),
        half=AVERAGING,
        note="Pass `exclusive=not count_include_pad`.",
    ),
    **by_rank("adaptive_avg_pool1d adaptive_avg_pool2d adaptive_avg_pool3d", half=AVERAGING),
    **by_rank("adaptive_max_pool1d adaptive_max_pool2d adaptive_max_pool3d"),
    **by_rank("max_unpool1d max_unpool2d max_unpool3d", positional=2),
    **by_rank("lp_pool1d lp_pool2d"),
}
