from ...binding import Binding, same_names
from . import F

BINDINGS = {
    **same_names("torch.", "nonzero bincount"),
    **same_names(
        "torch.", "take take_along_dim masked_select searchsorted bucketize", positional=2
    ),
    **same_names("torch.", "index_select masked_fill masked_scatter where", positional=3),
    **same_names("torch.", "index_add index_fill", positional=4),
    "embedding": Binding(F + "embedding", positional=2),
}
