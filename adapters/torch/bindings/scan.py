from ...native import FLOATS, INTEGERS, Arithmetic, Binding

DTYPES = (*FLOATS, *INTEGERS, "bool")
# The running total is a float. A backward pass is a chain of operators on half tensors.
TOTALS = Arithmetic("float32", backward="own")

BINDINGS = {
    "cumsum": Binding("torch.cumsum", DTYPES, positional=2, half=Arithmetic("float32")),
    "cumprod": Binding("torch.cumprod", DTYPES, positional=2, half=TOTALS),
    "cummax": Binding("torch.cummax", DTYPES, positional=2),
    "cummin": Binding("torch.cummin", DTYPES, positional=2),
    "logcumsumexp": Binding("torch.logcumsumexp", FLOATS, positional=2, half=TOTALS),
    "diff": Binding("torch.diff", DTYPES),
}
