from ...binding import Binding, same_names
from . import F

BINDINGS = {
    **same_names("torch.", "index_copy select_scatter", positional=4),
    **same_names("torch.", "slice_scatter diagonal_scatter", positional=2),
    "index_reduce": Binding("torch.index_reduce", positional=5),
    "as_strided": Binding("torch.as_strided", positional=3),
    "embedding_bag": Binding(F + "embedding_bag", positional=2),
}
