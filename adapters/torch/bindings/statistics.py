from dataclasses import replace

from ...binding import Binding, same_names
from . import reduction
from .reduction import LONE_KEEPDIM

BINDINGS = {
    **same_names("torch.", "mode histc trace cov corrcoef"),
    **same_names("torch.", "trapezoid cumulative_trapezoid", overload=("x", "dx")),
    "nanmedian": Binding("torch.nanmedian", lacks=LONE_KEEPDIM, overload=("dim", "keepdim")),
    "nanquantile": replace(reduction.BINDINGS["quantile"], path="torch.nanquantile"),
    "dist": Binding("torch.dist", positional=2),
    "renorm": Binding("torch.renorm"),
}
