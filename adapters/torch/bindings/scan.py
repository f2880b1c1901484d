from ...binding import Binding
from ...native import EVERY_TYPE, FLOATS, Arithmetic

# The running total is a float. A backward pass is a chain of operators on half tensors.
TOTALS = Arithmetic("float32", forward_only=True)

BINDINGS = {
    "cumsum": Binding("torch.cumsum", EVERY_TYPE, positional=2, half=Arithmetic("float32")),
    "cumprod": Binding("torch.cumprod", EVERY_TYPE, positional=2, half=TOTALS),
    "cummax": Binding("torch.cummax", EVERY_TYPE, positional=2),
    "cummin": Binding("torch.cummin", EVERY_TYPE, positional=2),
    "logcumsumexp": Binding("torch.logcumsumexp", FLOATS, positional=2, half=TOTALS),
    "diff": Binding("torch.diff", EVERY_TYPE),
}
