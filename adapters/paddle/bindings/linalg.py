from ...binding import Binding, without
from ...transforms import mapped

BINDINGS = {
    "linalg_cholesky": Binding("paddle.linalg.cholesky"),
    "cholesky_solve": Binding("paddle.linalg.cholesky_solve", rename={"input2": "y"}, positional=2),
    "cholesky_inverse": Binding(
        "paddle.linalg.cholesky_inverse", lacks={"batch": lambda args: args["input"].ndim > 2}
    ),
    "linalg_solve_triangular": Binding(
        "paddle.linalg.triangular_solve", rename={"B": "y"}, lacks=without("left"), positional=2
    ),
    "linalg_inv": Binding("paddle.linalg.inv", rename={"A": "x"}),
    "linalg_det": Binding("paddle.linalg.det", rename={"A": "x"}),
    "linalg_slogdet": Binding(
        "paddle.compat.slogdet",
        rename={"A": "x"},
        note="`paddle.linalg.slogdet` stacks the two results in one tensor.",
    ),
    "linalg_lu_factor": Binding("paddle.linalg.lu", rename={"A": "x"}, cpu_lacks=without("pivot")),
    "linalg_lu_solve": Binding(
        "paddle.linalg.lu_solve",
        rename={"LU": "lu", "B": "b"},
        lacks=without("left"),
        transforms=(mapped("adjoint", {False: "N", True: "C"}, "trans"),),
        positional=0,
        note='`adjoint=True` is `trans="C"`.',
    ),
    "linalg_matrix_power": Binding("paddle.linalg.matrix_power", positional=2),
    "linalg_matrix_exp": Binding("paddle.linalg.matrix_exp"),
    "linalg_solve": Binding("paddle.linalg.solve", rename={"A": "x", "B": "y"}, positional=2),
    "linalg_svd": Binding("paddle.linalg.svd", rename={"A": "x"}, defaults={"full_matrices": True}),
}
