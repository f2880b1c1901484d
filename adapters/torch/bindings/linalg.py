from ...binding import Binding

BINDINGS = {
    "linalg_solve": Binding("torch.linalg.solve", positional=2),
    "linalg_svd": Binding("torch.linalg.svd"),
}
