from typing import Any

from ...binding import Binding
from ...native import EVERY_TYPE, FLOATS, NUMBERS, WIDE_FLOATS, Arithmetic

# The forward kernels add in float32. The backward passes are composed of operators on half types.
WIDENED = Arithmetic("float32", forward_only=True)
LONE_KEEPDIM = {"keepdim without dim": lambda args: "keepdim" in args and "dim" not in args}


def dim_before_keepdim(args: dict[str, Any]) -> None:
    """Only the overload that has `dim` takes `keepdim`."""
    if "keepdim" in args:
        args.setdefault("dim", None)


BINDINGS = {
    "sum": Binding("torch.sum", EVERY_TYPE, to_native=dim_before_keepdim, half=WIDENED),
    "nansum": Binding("torch.nansum", EVERY_TYPE, half=WIDENED),
    "mean": Binding("torch.mean", FLOATS, to_native=dim_before_keepdim, half=WIDENED),
    "nanmean": Binding("torch.nanmean", FLOATS),
    "prod": Binding("torch.prod", EVERY_TYPE, lacks=LONE_KEEPDIM, overload=("dim", "keepdim")),
    "amax": Binding("torch.amax", EVERY_TYPE),
    "amin": Binding("torch.amin", EVERY_TYPE),
    "argmax": Binding("torch.argmax", NUMBERS),
    "argmin": Binding("torch.argmin", NUMBERS),
    "var": Binding("torch.var", FLOATS, half=WIDENED),
    "std": Binding("torch.std", FLOATS, half=WIDENED),
    "logsumexp": Binding("torch.logsumexp", EVERY_TYPE),
    "median": Binding("torch.median", NUMBERS, lacks=LONE_KEEPDIM, overload=("dim", "keepdim")),
    "quantile": Binding(
        "torch.quantile",
        WIDE_FLOATS,
        lacks={"empty tensors": lambda args: 0 in args["input"].shape},
        positional=2,
    ),
    "all": Binding("torch.all", EVERY_TYPE),
    "any": Binding("torch.any", EVERY_TYPE),
    "count_nonzero": Binding("torch.count_nonzero", EVERY_TYPE),
}
