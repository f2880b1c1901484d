from ...binding import Binding, Lacks, same_names, without
from ...native import HALF_FLOATS, WIDE, Args, Arithmetic
from ...transforms import Transform, mapped

UNBIASED = mapped("correction", {0: False, 1: True}, "unbiased")
OTHER_CORRECTIONS = {"correction but 0 and 1": lambda args: args.get("correction", 1) not in (0, 1)}
HALF_RESULTS = {"half types as dtype": lambda args: args.get("dtype") in HALF_FLOATS}


def up_to(rank: int) -> Lacks:
    return {f"more than {rank} axes": lambda args: args["input"].ndim > rank}


def interpolates_many_axes(args: Args) -> bool:
    return "interpolation" not in args and "dim" in args and args["input"].ndim > 6


def extreme(name: str) -> Binding:
    """With an axis, `paddle.max` and `paddle.min` return no indices."""
    indexed = Binding(f"paddle.compat.{name}", (*WIDE, "uint8"), cpu_lacks=up_to(6))
    return Binding(
        f"paddle.{name}",
        variants={"with a dim, for the indices too": (lambda args: "dim" in args, indexed)},
    )


BINDINGS = {
    **{name: extreme(name) for name in ("max", "min")},
    "linalg_vector_norm": Binding("paddle.linalg.vector_norm", rename={"ord": "p"}),
    **same_names("paddle.", "amax amin all any count_nonzero"),
    **same_names("paddle.", "sum nansum", half=Arithmetic("float32")),
    **same_names("paddle.", "mean prod", cpu_lacks=HALF_RESULTS),
    **same_names("paddle.", "argmax argmin", cpu_lacks=up_to(6)),
    "nanmean": Binding("paddle.nanmean", lacks=without("dtype")),
    "var": Binding("paddle.var", transforms=(Transform(from_native=UNBIASED.from_native),)),
    "std": Binding(
        "paddle.std",
        lacks=OTHER_CORRECTIONS,
        transforms=(UNBIASED,),
        note="Write `unbiased=False` for `correction=0`.",
    ),
    "logsumexp": Binding("paddle.logsumexp", lacks=up_to(4)),
    "median": Binding("paddle.median", defaults={"mode": "min"}),
    "quantile": Binding(
        "paddle.quantile",
        lacks={"dim for a 0-d tensor": lambda args: "dim" in args and not args["input"].ndim},
        cpu_lacks={"linear interpolation into more than 6 axes": interpolates_many_axes},
        positional=2,
    ),
}
