from ...native import FLOATS, INTEGERS, Binding

DTYPES = (*FLOATS, *INTEGERS, "bool")

BINDINGS = {
    "gather": Binding("torch.gather", DTYPES, positional=3),
    "scatter": Binding("torch.scatter", DTYPES, positional=4),
    "scatter_add": Binding("torch.scatter_add", DTYPES, positional=4),
    "scatter_reduce": Binding("torch.scatter_reduce", DTYPES, positional=5),
    "one_hot": Binding("torch.nn.functional.one_hot", ("int64",)),
}
