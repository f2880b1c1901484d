from ...binding import Binding
from ...native import HALF_FLOATS, Args
from ...transforms import Transform, converted


def needs_half_svd(args: Args) -> bool:
    return args.get("ord") in ("nuc", 2, -2) and args["A"].dtype.name in HALF_FLOATS


def older_name(name: str, old: str) -> Transform:
    return Transform(from_native=converted(name, native_name=old).from_native)


NAMES = "svdvals eigh eigvalsh eig eigvals qr cond"
BINDINGS = {
    **{f"linalg_{name}": Binding(f"torch.linalg.{name}") for name in NAMES.split()},
    "linalg_householder_product": Binding("torch.linalg.householder_product", positional=2),
    "linalg_lstsq": Binding(
        "torch.linalg.lstsq",
        positional=2,
        # On CUDA the default driver is gels too, which gives no rank and needs a full one.
        device_lacks={"driver but gels": lambda args: args.get("driver") != "gels"},
    ),
    "linalg_pinv": Binding("torch.linalg.pinv", transforms=(older_name("rtol", "rcond"),)),
    "linalg_matrix_rank": Binding("torch.linalg.matrix_rank"),
    "linalg_matrix_norm": Binding(
        "torch.linalg.matrix_norm", lacks={"singular values of half types": needs_half_svd}
    ),
}
