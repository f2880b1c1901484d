from ...binding import Binding
from ...native import EVERY_TYPE

BINDINGS = {
    "gather": Binding("torch.gather", EVERY_TYPE, positional=3),
    "scatter": Binding("torch.scatter", EVERY_TYPE, positional=4),
    "scatter_add": Binding("torch.scatter_add", EVERY_TYPE, positional=4),
    "scatter_reduce": Binding("torch.scatter_reduce", EVERY_TYPE, positional=5),
    "one_hot": Binding("torch.nn.functional.one_hot", ("int64",)),
}
