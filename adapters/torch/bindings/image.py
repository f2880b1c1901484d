from ...binding import Binding, same_names
from ...native import Args
from . import NO_FORMAT, F


def bool_edges(args: Args) -> bool:
    return args["input"].dtype.name == "bool" and args.get("mode") in ("reflect", "replicate")


BINDINGS = {
    "pad": Binding(
        F + "pad", lacks=NO_FORMAT, cpu_lacks={"bool kernel for reflect and replicate": bool_edges}
    ),
    **same_names(F, "pixel_shuffle pixel_unshuffle channel_shuffle", lacks=NO_FORMAT),
}
