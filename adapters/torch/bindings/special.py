from ...binding import Binding, same_names
from . import FORWARD_IN_FLOAT32

BINDINGS = {
    **same_names("torch.", "exp2 erfc", half=FORWARD_IN_FLOAT32),
    **same_names("torch.", "igamma igammac", positional=2, half=FORWARD_IN_FLOAT32),
    **same_names("torch.", "xlogy polygamma", positional=2),
    "mvlgamma": Binding("torch.mvlgamma"),
    **{
        f"special_{name}": Binding(f"torch.special.{name}", half=FORWARD_IN_FLOAT32)
        for name in ("i1", "i1e")
    },
    **{f"special_{n}": Binding(f"torch.special.{n}") for n in ("i0e", "ndtri", "log_ndtr")},
    "special_zeta": Binding("torch.special.zeta", positional=2),
}
