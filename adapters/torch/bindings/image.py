from ...binding import Binding
from ...native import EVERY_TYPE, Args
from . import NO_FORMAT


def bool_edges(args: Args) -> bool:
    return args["input"].dtype.name == "bool" and args.get("mode") in ("reflect", "replicate")


BINDINGS = {
    "pad": Binding(
        "torch.nn.functional.pad",
        EVERY_TYPE,
        lacks=NO_FORMAT,
        cpu_lacks={"bool kernel for reflect and replicate": bool_edges},
    ),
    **{
        name: Binding(f"torch.nn.functional.{name}", EVERY_TYPE, lacks=NO_FORMAT)
        for name in ("pixel_shuffle", "pixel_unshuffle", "channel_shuffle")
    },
}
