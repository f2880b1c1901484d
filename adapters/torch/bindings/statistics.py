from ...binding import Binding, same_names
from .reduction import LONE_KEEPDIM

BINDINGS = {
    **same_names("torch.", "mode histc trace cov corrcoef"),
    **same_names("torch.", "trapezoid cumulative_trapezoid", overload=("x", "dx")),
    "nanmedian": Binding("torch.nanmedian", lacks=LONE_KEEPDIM, overload=("dim", "keepdim")),
    "nanquantile": Binding(
        "torch.nanquantile",
        lacks={"empty tensors": lambda args: 0 in args["input"].shape},
        positional=2,
    ),
    "dist": Binding("torch.dist", positional=2),
    "renorm": Binding("torch.renorm"),
}
