from ...native import FLOATS, INTEGERS, WIDE_FLOATS, Binding

NUMBERS = (*FLOATS, *INTEGERS)
DTYPES = (*NUMBERS, "bool")

BINDINGS = {
    "index_select": Binding("torch.index_select", DTYPES, positional=3),
    "index_add": Binding("torch.index_add", DTYPES, positional=4),
    "index_fill": Binding("torch.index_fill", DTYPES, positional=4),
    "take": Binding("torch.take", DTYPES, positional=2),
    "take_along_dim": Binding("torch.take_along_dim", DTYPES, positional=2),
    "masked_fill": Binding("torch.masked_fill", DTYPES, positional=3),
    "masked_select": Binding("torch.masked_select", DTYPES, positional=2),
    "masked_scatter": Binding("torch.masked_scatter", DTYPES, positional=3),
    "where": Binding("torch.where", DTYPES, positional=3),
    "embedding": Binding("torch.nn.functional.embedding", FLOATS, positional=2),
    "searchsorted": Binding("torch.searchsorted", NUMBERS, positional=2),
    "bucketize": Binding("torch.bucketize", NUMBERS, positional=2),
    "nonzero": Binding("torch.nonzero", DTYPES),
    "bincount": Binding("torch.bincount", (*WIDE_FLOATS, *INTEGERS)),
}
