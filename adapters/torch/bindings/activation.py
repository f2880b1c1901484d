from functools import partial
from typing import Any

from ...binding import Binding
from ...native import FLOATS, NUMBERS, Args, Arithmetic


def functional(name: str, dtypes: tuple[str, ...] = FLOATS, **more: Any) -> dict[str, Binding]:
    return {name: Binding(f"torch.nn.functional.{name}", dtypes, **more)}


def negative_limit(args: Args) -> bool:
    return bool(args["input"].dtype == "uint8" and args.get("min_val", -1) < 0)


# Both passes of these widen half types to float32.
fused = partial(functional, half=Arithmetic("float32"))

BINDINGS = {
    **functional("relu", NUMBERS),
    **functional("relu6", NUMBERS),
    **functional("hardtanh", NUMBERS, lacks={"negative limit for uint8": negative_limit}),
    **functional("hardshrink"),
    **functional("softshrink"),
    **functional("softsign", NUMBERS),
    **functional("tanhshrink", NUMBERS),
    **functional("prelu", lacks={"data_format": lambda args: "data_format" in args}, positional=2),
    **functional("glu", half=Arithmetic("float32", forward_only=True)),
    # The forward pass keeps exp(−|x|) for the backward pass, in the half type.
    **functional("logsigmoid", half=Arithmetic("float32", forward_only=True)),
    **fused("leaky_relu"),
    **fused("elu"),
    **fused("selu"),
    **fused("celu"),
    **fused("gelu"),
    **fused("silu"),
    **fused("mish"),
    **fused("softplus"),
    **fused("sigmoid", (*NUMBERS, "bool")),
    **fused("hardsigmoid"),
    **fused("hardswish"),
}
