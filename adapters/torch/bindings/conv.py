from ...native import FLOATS, Args, Arithmetic, Binding, has_four_values

FOUR_SIDED = {"four-sided padding": lambda args: has_four_values(args.get("padding"))}


def strided_same(args: Args) -> bool:
    return args.get("padding") == "same" and args.get("stride", 1) not in (1, (1, 1), [1, 1])


BINDINGS = {
    "conv2d": Binding(
        "torch.nn.functional.conv2d",
        FLOATS,
        lacks={
            "data_format": lambda args: "data_format" in args,
            '"same" padding with a stride': strided_same,
            **FOUR_SIDED,
        },
        positional=2,
        # The backward pass adds windows, and the batch, into tensors of the half type.
        half=Arithmetic("float32", backward="own"),
    ),
    "unfold": Binding("torch.nn.functional.unfold", FLOATS, lacks=FOUR_SIDED),
    "fold": Binding("torch.nn.functional.fold", FLOATS, lacks=FOUR_SIDED),
}
