from ...binding import Binding

BINDINGS = {
    "linalg_solve": Binding("paddle.linalg.solve", rename={"A": "x", "B": "y"}, positional=2),
    "linalg_svd": Binding("paddle.linalg.svd", rename={"A": "x"}, defaults={"full_matrices": True}),
}
