from ...binding import Binding
from ...native import FLOATS, INTEGERS, WIDE_FLOATS, Args, Arithmetic
from . import NO_FORMAT

# The backward pass adds each window's share into a tensor of the half type.
AVERAGING = Arithmetic("float32", forward_only=True)


def bare_integers(args: Args) -> bool:
    return args["input"].dtype.name in INTEGERS and "return_indices" not in args


def listed_kernel(args: Args) -> bool:
    return isinstance(args["kernel_size"], list | tuple)


def bindings(rank: int) -> dict[str, Binding]:
    def path(kind: str) -> str:
        return f"torch.nn.functional.{kind}{rank}d"

    norm_lacks = NO_FORMAT | ({"sequence as kernel_size": listed_kernel} if rank == 1 else {})
    each = (
        Binding(
            path("max_pool"),
            (*FLOATS, *INTEGERS),
            lacks=NO_FORMAT,
            cpu_lacks={"integer kernel without indices": bare_integers} if rank == 1 else {},
        ),
        Binding(
            path("avg_pool"), FLOATS if rank < 3 else WIDE_FLOATS, lacks=NO_FORMAT, half=AVERAGING
        ),
        Binding(
            path("adaptive_avg_pool"),
            FLOATS,
            lacks=NO_FORMAT,
            # The kernel for volumes keeps its sum in the data's own type.
            half=AVERAGING if rank < 3 else Arithmetic(),
        ),
        Binding(path("adaptive_max_pool"), FLOATS),
        Binding(
            path("max_unpool"),
            FLOATS,
            lacks={"int32 indices": lambda args: args["indices"].dtype.name == "int32"},
            positional=2,
        ),
        *[Binding(path("lp_pool"), FLOATS, lacks=norm_lacks)] * (rank < 3),
    )
    return {binding.path.rpartition(".")[2]: binding for binding in each}


BINDINGS = bindings(1) | bindings(2) | bindings(3)
