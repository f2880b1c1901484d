from ...binding import Binding, without

BINDINGS = {
    **{
        f"linalg_{name}": Binding(f"torch.linalg.{name}")
        for name in ("cholesky", "inv", "det", "slogdet", "matrix_exp")
    },
    "cholesky_solve": Binding("torch.cholesky_solve", positional=2),
    "cholesky_inverse": Binding("torch.cholesky_inverse"),
    "linalg_solve_triangular": Binding("torch.linalg.solve_triangular", positional=2),
    "linalg_lu_factor": Binding("torch.linalg.lu_factor", cpu_lacks=without("pivot")),
    "linalg_lu_solve": Binding("torch.linalg.lu_solve", positional=3),
    "linalg_matrix_power": Binding("torch.linalg.matrix_power", positional=2),
    "linalg_solve": Binding("torch.linalg.solve", positional=2),
    "linalg_svd": Binding("torch.linalg.svd"),
}
