from ..native import FLOATS, Arithmetic, Binding, holds_tensor

PADDLE_ONLY = {
    "data_format": lambda args: "data_format" in args,
    "align_mode": lambda args: "align_mode" in args,
    "tensor as size": lambda args: holds_tensor(args.get("size")),
    "tensor as scale_factor": lambda args: holds_tensor(args.get("scale_factor")),
}
DTYPES = (*FLOATS, "uint8")

BINDINGS = {
    "interpolate": Binding(
        "torch.nn.functional.interpolate",
        DTYPES,
        lacks=PADDLE_ONLY,
        half=Arithmetic(coordinate="float32"),
    ),
    "upsampling_nearest2d": Binding(
        "torch.nn.UpsamplingNearest2d", DTYPES, lacks=PADDLE_ONLY, layer=True
    ),
}
