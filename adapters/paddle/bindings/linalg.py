from typing import Any

from ...binding import Binding, without
from ...native import Args
from ...transforms import Transform, converted, mapped

EPSILON = {"float32": 2.0**-23, "complex64": 2.0**-23}


def linalg(names: str, rename: dict[str, str] | None = None, **fields: Any) -> dict[str, Binding]:
    """Bind operators whose matrix `A` is `x` in Paddle."""
    fields["rename"] = {"A": "x", **(rename or {})}
    return {f"linalg_{name}": Binding(f"paddle.linalg.{name}", **fields) for name in names.split()}


def torch_threshold(args: Args) -> float:
    dtype = getattr(args["A"].dtype, "name", args["A"].dtype)
    return float(max(args["A"].shape[-2:], default=1) * EPSILON.get(dtype, 2.0**-52))


def tol_as_atol(args: dict[str, Any]) -> None:
    if "tol" in args:
        args |= {"atol": args.pop("tol"), "rtol": 0.0}


def has_other_batch(args: Args) -> bool:
    a, b = args["A"].shape, args["B"].shape
    return (
        len(a) == len(b)
        and all(1 in pair or len({*pair}) == 1 for pair in zip(a[:-2], b[:-2], strict=True))
        and a[:-2] != b[:-2]
    )


BINDINGS = {
    "linalg_cholesky": Binding("paddle.linalg.cholesky"),
    "cholesky_solve": Binding("paddle.linalg.cholesky_solve", rename={"input2": "y"}, positional=2),
    "cholesky_inverse": Binding(
        "paddle.linalg.cholesky_inverse", lacks={"batch": lambda args: args["input"].ndim > 2}
    ),
    "linalg_solve_triangular": Binding(
        "paddle.linalg.triangular_solve", rename={"B": "y"}, lacks=without("left"), positional=2
    ),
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
    **linalg("inv det svdvals eigh eigvalsh eig eigvals cond"),
    **linalg("solve", {"B": "y"}, positional=2),
    **linalg("svd", defaults={"full_matrices": True}),
    **linalg("householder_product", positional=2),
    **linalg("qr", lacks={'empty Q beside R for mode="r"': lambda args: args.get("mode") == "r"}),
    **linalg("matrix_rank", transforms=(Transform(from_native=tol_as_atol),)),
    **linalg(
        "matrix_norm", {"ord": "p"}, lacks=without("dtype"), transforms=(converted("dim", list),)
    ),
    **linalg(
        "pinv",
        {"rtol": "rcond"},
        defaults={"rcond": torch_threshold},
        lacks=without("atol"),
        note="`rcond` is 1e-15 by default. For torch's, pass max(m, n) times the type's epsilon.",
    ),
    **linalg(
        "lstsq",
        {"B": "y"},
        positional=2,
        defaults={"rcond": torch_threshold},
        lacks={
            "vector as B": lambda args: args["B"].shape == args["A"].shape[:-1],
            "broadcasting": has_other_batch,
        },
        note="By default, `rcond` is max(m, n) times 1e-7 or 1e-15, and not the type's epsilon.",
    ),
}
