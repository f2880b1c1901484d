from ...native import FLOATS, INTEGERS, Binding

DTYPES = (*FLOATS, *INTEGERS, "bool")
POSITIONAL = {
    1: "cat stack tril triu diagonal diag_embed rot90",
    2: "flip roll tile repeat_interleave",
}

BINDINGS = {
    name: Binding(f"torch.{name}", DTYPES, positional=count)
    for count, names in POSITIONAL.items()
    for name in names.split()
}
