from ...binding import Binding
from ...native import EVERY_TYPE, FLOATS, NUMBERS, Arithmetic

# These kernels widen a half type and round once. Their gradients are composed in the half type.
WIDENED = Arithmetic("float32", forward_only=True)

BINDINGS = {
    **{
        name: Binding(f"torch.{name}", dtypes, positional=2)
        for dtypes, names in (
            (EVERY_TYPE, "add div maximum minimum fmax fmin copysign heaviside"),
            (NUMBERS, "sub pow remainder floor_divide"),
        )
        for name in names.split()
    },
    "mul": Binding("torch.mul", EVERY_TYPE, positional=2, half=WIDENED),
    "atan2": Binding("torch.atan2", EVERY_TYPE, positional=2, half=WIDENED),
    "hypot": Binding("torch.hypot", FLOATS, positional=2, half=WIDENED),
    "logaddexp": Binding("torch.logaddexp", FLOATS, positional=2, half=WIDENED),
    "lerp": Binding("torch.lerp", FLOATS, positional=3, half=WIDENED),
    "clamp": Binding("torch.clamp", NUMBERS),
}
