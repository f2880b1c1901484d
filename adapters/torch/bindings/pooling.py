from ...binding import Binding, same_names
from ...native import INTEGERS, Args
from . import FORWARD_IN_FLOAT32, NO_FORMAT, F


def integers_without_indices(args: Args) -> bool:
    return args["input"].dtype.name in INTEGERS and "return_indices" not in args


def listed_kernel(args: Args) -> bool:
    return isinstance(args["kernel_size"], list | tuple)


BINDINGS = {
    "max_pool1d": Binding(
        F + "max_pool1d",
        lacks=NO_FORMAT,
        cpu_lacks={"integer kernel without indices": integers_without_indices},
    ),
    **same_names(F, "max_pool2d max_pool3d lp_pool2d", lacks=NO_FORMAT),
    "lp_pool1d": Binding(
        F + "lp_pool1d", lacks={**NO_FORMAT, "sequence as kernel_size": listed_kernel}
    ),
    # The backward pass adds each window's share into a tensor of the half type.
    **same_names(
        F,
        "avg_pool1d avg_pool2d avg_pool3d adaptive_avg_pool1d adaptive_avg_pool2d",
        lacks=NO_FORMAT,
        half=FORWARD_IN_FLOAT32,
    ),
    # The kernel for volumes keeps its sum in the data's own type.
    "adaptive_avg_pool3d": Binding(F + "adaptive_avg_pool3d", lacks=NO_FORMAT),
    **same_names(F, "adaptive_max_pool1d adaptive_max_pool2d adaptive_max_pool3d"),
    **same_names(
        F,
        "max_unpool1d max_unpool2d max_unpool3d",
        lacks={"int32 indices": lambda args: args["indices"].dtype.name == "int32"},
        positional=2,
    ),
}
