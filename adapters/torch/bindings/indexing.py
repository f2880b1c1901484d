from ...binding import Binding, same_names
from . import F

BINDINGS = {
    "gather": Binding("torch.gather", positional=3),
    **same_names("torch.", "scatter scatter_add", positional=4),
    "scatter_reduce": Binding("torch.scatter_reduce", positional=5),
    "one_hot": Binding(F + "one_hot"),
}
