from ...binding import Binding
from ...native import EVERY_TYPE, FLOATS, INTEGERS, NUMBERS, WIDE_FLOATS

BINDINGS = {
    "index_select": Binding("torch.index_select", EVERY_TYPE, positional=3),
    "index_add": Binding("torch.index_add", EVERY_TYPE, positional=4),
    "index_fill": Binding("torch.index_fill", EVERY_TYPE, positional=4),
    "take": Binding("torch.take", EVERY_TYPE, positional=2),
    "take_along_dim": Binding("torch.take_along_dim", EVERY_TYPE, positional=2),
    "masked_fill": Binding("torch.masked_fill", EVERY_TYPE, positional=3),
    "masked_select": Binding("torch.masked_select", EVERY_TYPE, positional=2),
    "masked_scatter": Binding("torch.masked_scatter", EVERY_TYPE, positional=3),
    "where": Binding("torch.where", EVERY_TYPE, positional=3),
    "embedding": Binding("torch.nn.functional.embedding", FLOATS, positional=2),
    "searchsorted": Binding("torch.searchsorted", NUMBERS, positional=2),
    "bucketize": Binding("torch.bucketize", NUMBERS, positional=2),
    "nonzero": Binding("torch.nonzero", EVERY_TYPE),
    "bincount": Binding("torch.bincount", (*WIDE_FLOATS, *INTEGERS)),
}
