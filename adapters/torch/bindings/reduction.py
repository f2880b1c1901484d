from typing import Any

from ...binding import Binding, same_names
from ...transforms import Transform
from . import FORWARD_IN_FLOAT32

LONE_KEEPDIM = {"keepdim without dim": lambda args: "keepdim" in args and "dim" not in args}


def explicit_dim(args: dict[str, Any]) -> None:
    """Only the overload that has `dim` takes `keepdim`."""
    if "keepdim" in args:
        args.setdefault("dim", None)


EXPLICIT_DIM = Transform(to_native=explicit_dim)

BINDINGS = {
    **same_names("torch.", "nanmean amax amin argmax argmin logsumexp all any count_nonzero"),
    **same_names("torch.", "sum mean", transforms=(EXPLICIT_DIM,), half=FORWARD_IN_FLOAT32),
    **same_names("torch.", "var std", half=FORWARD_IN_FLOAT32),
    **same_names("torch.", "prod median max min", lacks=LONE_KEEPDIM, overload=("dim", "keepdim")),
    "linalg_vector_norm": Binding("torch.linalg.vector_norm", half=FORWARD_IN_FLOAT32),
    "nansum": Binding("torch.nansum", half=FORWARD_IN_FLOAT32),
    "quantile": Binding(
        "torch.quantile",
        lacks={"empty tensors": lambda args: 0 in args["input"].shape},
        positional=2,
    ),
}
