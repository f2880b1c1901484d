from ...binding import Binding, same_names

BLOCK_DIAG = """\
def block_diag(tensors):
    return torch.block_diag(*tensors)"""

BINDINGS = {
    **same_names("torch.", "diag diagflat meshgrid"),
    **same_names("torch.", "tril_indices triu_indices", positional=2),
    "block_diag": Binding("torch.block_diag", wrapper=BLOCK_DIAG),
    "logspace": Binding("torch.logspace", positional=3),
}
