from ...binding import Binding
from ...native import NUMBERS

BINDINGS = {
    "sort": Binding("torch.sort", (*NUMBERS, "bool")),
    "argsort": Binding("torch.argsort", (*NUMBERS, "bool")),
    "topk": Binding("torch.topk", NUMBERS, positional=2),
    "kthvalue": Binding("torch.kthvalue", NUMBERS, positional=2),
}
