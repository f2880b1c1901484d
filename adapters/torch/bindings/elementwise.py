from ...binding import Binding, same_names
from ...native import Args
from . import F
from .binary import BY_ZERO, divides_integers_by_zero


def below_uint8(args: Args) -> bool:
    return bool(args["input"].dtype == "uint8" and args["threshold"] < 0)


BINDINGS = {
    "fmod": Binding("torch.fmod", device_lacks={BY_ZERO: divides_integers_by_zero}, positional=2),
    **same_names("torch.", "ldexp nextafter gcd lcm", positional=2),
    **same_names("torch.", "bitwise_left_shift bitwise_right_shift", positional=2),
    **same_names("torch.", "frexp deg2rad rad2deg signbit"),
    "threshold": Binding(F + "threshold", lacks={"negative threshold for uint8": below_uint8}),
}
