from ...binding import Binding, same_names
from ...native import Args
from . import FORWARD_IN_FLOAT32, IN_FLOAT32, NO_FORMAT, F


def negative_limit(args: Args) -> bool:
    return bool(args["input"].dtype == "uint8" and args.get("min_val", -1) < 0)


BINDINGS = {
    **same_names(F, "relu relu6 hardshrink softshrink softsign tanhshrink"),
    **same_names(F, "leaky_relu elu selu celu gelu silu mish softplus", half=IN_FLOAT32),
    **same_names(F, "sigmoid hardsigmoid hardswish", half=IN_FLOAT32),
    "hardtanh": Binding(F + "hardtanh", lacks={"negative limit for uint8": negative_limit}),
    "prelu": Binding(F + "prelu", lacks=NO_FORMAT, positional=2),
    "glu": Binding(F + "glu", half=FORWARD_IN_FLOAT32),
    # The forward pass keeps exp(−|x|) for the backward pass, in the half type.
    "logsigmoid": Binding(F + "logsigmoid", half=FORWARD_IN_FLOAT32),
}
