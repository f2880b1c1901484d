from typing import Any

from ...binding import Binding, without
from ...native import HALF_FLOATS, Args
from ...transforms import Transform, converted


def linalg(names: str, **fields: Any) -> dict[str, Binding]:
    return {f"linalg_{name}": Binding(f"torch.linalg.{name}", **fields) for name in names.split()}


def needs_half_svd(args: Args) -> bool:
    return args.get("ord") in ("nuc", 2, -2) and args["A"].dtype.name in HALF_FLOATS


RCOND_AS_RTOL = Transform(from_native=converted("rtol", native_name="rcond").from_native)
"""`rcond` is an older name, which is read and never written."""

BINDINGS = {
    "cholesky_solve": Binding("torch.cholesky_solve", positional=2),
    "cholesky_inverse": Binding("torch.cholesky_inverse"),
    **linalg("cholesky inv det slogdet matrix_exp matrix_rank cond"),
    **linalg("svd svdvals eigh eigvalsh eig eigvals qr"),
    **linalg("solve solve_triangular matrix_power householder_product", positional=2),
    **linalg("lu_solve", positional=3),
    **linalg("lu_factor", cpu_lacks=without("pivot")),
    **linalg(
        "lstsq",
        positional=2,
        # On CUDA the default driver is gels too, which gives no rank and needs a full one.
        device_lacks={"driver but gels": lambda args: args.get("driver") != "gels"},
    ),
    **linalg("pinv", transforms=(RCOND_AS_RTOL,)),
    **linalg("matrix_norm", lacks={"singular values of half types": needs_half_svd}),
}
