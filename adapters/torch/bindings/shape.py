from ...binding import Binding
from ...native import EVERY_TYPE

POSITIONAL = {
    1: "cat stack tril triu diagonal diag_embed rot90",
    2: "flip roll tile repeat_interleave",
}

BINDINGS = {
    name: Binding(f"torch.{name}", EVERY_TYPE, positional=count)
    for count, names in POSITIONAL.items()
    for name in names.split()
}
