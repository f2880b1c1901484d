from ...binding import Binding, same_names
from ...native import EVERY_TYPE, INTEGERS
from . import F
from .binary import either_number

BINDINGS = {
    **same_names("paddle.", "nextafter gcd lcm", positional=2),
    # It casts complex data to a real type, and documents only real ones.
    "ldexp": Binding("paddle.ldexp", EVERY_TYPE, positional=2),
    **same_names("paddle.", "frexp deg2rad rad2deg signbit"),
    "threshold": Binding(F + "thresholded_relu"),
    **{
        f"bitwise_{side}_shift": Binding(
            f"paddle.bitwise_{side}_shift", variants=either_number(method, INTEGERS), positional=2
        )
        for side, method in (("left", "lshift"), ("right", "rshift"))
    },
}
