from ...binding import Binding, same_names
from . import F

BINDINGS = {
    "to": Binding("torch.Tensor.to"),
    **same_names("torch.", "full full_like arange", positional=2),
    "linspace": Binding("torch.linspace", positional=3),
    "eye": Binding("torch.eye"),
    "dropout": Binding(F + "dropout"),
}
