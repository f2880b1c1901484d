from ...binding import Binding, same_names
from . import F
from .binary import BY_ZERO, divides_integers_by_zero

BINDINGS = {
    "fmod": Binding("torch.fmod", device_lacks={BY_ZERO: divides_integers_by_zero}, positional=2),
    **same_names("torch.", "ldexp nextafter gcd lcm", positional=2),
    **same_names("torch.", "bitwise_left_shift bitwise_right_shift", positional=2),
    **same_names("torch.", "frexp deg2rad rad2deg signbit"),
    "threshold": Binding(F + "threshold"),
}
