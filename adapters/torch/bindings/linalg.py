from ...binding import Binding

BINDINGS = {
    "linalg_solve": Binding("torch.linalg.solve", rename={"a": "A", "b": "B"}, positional=2),
    "linalg_svd": Binding("torch.linalg.svd", rename={"a": "A"}),
}
