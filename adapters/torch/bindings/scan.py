from ...binding import Binding, same_names
from . import FORWARD_IN_FLOAT32, IN_FLOAT32

BINDINGS = {
    "cumsum": Binding("torch.cumsum", positional=2, half=IN_FLOAT32),
    **same_names("torch.", "cumprod logcumsumexp", positional=2, half=FORWARD_IN_FLOAT32),
    **same_names("torch.", "cummax cummin", positional=2),
    "diff": Binding("torch.diff"),
}
