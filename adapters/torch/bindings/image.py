from ...native import FLOATS, INTEGERS, Args, Binding

DTYPES = (*FLOATS, *INTEGERS, "bool")
PADDLE_ONLY = {"data_format": lambda args: "data_format" in args}


def bool_edges(args: Args) -> bool:
    return args["input"].dtype.name == "bool" and args.get("mode") in ("reflect", "replicate")


BINDINGS = {
    "pad": Binding(
        "torch.nn.functional.pad",
        DTYPES,
        lacks=PADDLE_ONLY,
        cpu_lacks={"bool kernel for reflect and replicate": bool_edges},
    ),
    **{
        name: Binding(f"torch.nn.functional.{name}", DTYPES, lacks=PADDLE_ONLY)
        for name in ("pixel_shuffle", "pixel_unshuffle", "channel_shuffle")
    },
}
