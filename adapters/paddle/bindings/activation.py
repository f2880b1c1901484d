from ...binding import Binding, same_names
from ...transforms import ignored, mapped
from . import F

BINDINGS = {
    **same_names(F, "relu relu6 leaky_relu elu selu celu silu mish softplus softsign"),
    **same_names(F, "hardswish tanhshrink sigmoid glu"),
    **same_names(F, "hardshrink softshrink", rename={"lambd": "threshold"}),
    "prelu": Binding(F + "prelu", positional=2),
    "gelu": Binding(
        F + "gelu",
        transforms=(mapped("approximate", {"tanh": True}),),
        note='Pass approximate=True for "tanh".',
    ),
    "logsigmoid": Binding(F + "log_sigmoid"),
    "hardsigmoid": Binding(
        F + "hardsigmoid",
        defaults={"slope": 1 / 6},
        # Paddle's default is 1/6, rounded to seven digits.
        transforms=(ignored("slope", lambda args: args["slope"] == 0.1666667),),
    ),
    "hardtanh": Binding(F + "hardtanh", rename={"min_val": "min", "max_val": "max"}),
}
