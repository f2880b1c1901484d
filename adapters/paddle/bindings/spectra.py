from typing import Any

from ...binding import Binding, without
from ...native import Args
from ...transforms import Transform, converted

EPSILON = {"float32": 2.0**-23, "complex64": 2.0**-23}


def linalg(name: str, rename: dict[str, str] | None = None, **fields: Any) -> dict[str, Binding]:
    names = {"A": "x", **(rename or {})}
    return {f"linalg_{name}": Binding(f"paddle.linalg.{name}", rename=names, **fields)}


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
    **linalg("svdvals"),
    **linalg("eigh"),
    **linalg("eigvalsh"),
    **linalg("eig"),
    **linalg("eigvals"),
    **linalg("cond"),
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
