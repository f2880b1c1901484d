from ...binding import Binding

BINDINGS = {
    "linalg_solve": Binding("paddle.linalg.solve", rename={"a": "x", "b": "y"}, positional=2),
    "linalg_svd": Binding("paddle.linalg.svd", rename={"a": "x"}, defaults={"full_matrices": True}),
}
