from ...binding import Binding, same_names
from . import FORWARD_IN_FLOAT32

BINDINGS = {
    **same_names("torch.", "add sub div pow remainder floor_divide", positional=2),
    **same_names("torch.", "maximum minimum fmax fmin copysign heaviside", positional=2),
    **same_names("torch.", "mul atan2 hypot logaddexp", positional=2, half=FORWARD_IN_FLOAT32),
    **same_names("torch.", "addcmul addcdiv", positional=3, half=FORWARD_IN_FLOAT32),
    "lerp": Binding("torch.lerp", positional=3, half=FORWARD_IN_FLOAT32),
    "clamp": Binding("torch.clamp"),
}
