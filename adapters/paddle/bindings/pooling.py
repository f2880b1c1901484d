from typing import Any

from ...binding import Binding, Lacks, without
from ...native import Args, Arithmetic
from ...transforms import mapped
from . import F, unbatched

AVERAGING = Arithmetic("float32", forward_only=True)


def half_indices(args: Args) -> bool:
    return "return_indices" in args and args["input"].dtype.name == "float16"


def by_rank(names: str, lacks: Lacks | None = None, **fields: Any) -> dict[str, Binding]:
    """Bind the 1-D, 2-D and 3-D forms of an operator, which `names` lists in that order."""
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
