"""Models of the defects of graph modes and compilers."""

import numpy as np

from ...engine.models import Outputs, Pass
from ...reference.arguments import in_double
from .modelling import model, with_value

TAKES_A_NUMBER = """
    add sub mul div remainder floor_divide fmod clamp maximum minimum eq ne lt le gt ge bitwise_and
    bitwise_or bitwise_xor bitwise_left_shift bitwise_right_shift full full_like index_fill
    masked_fill where setitem pad
"""


@model(TAKES_A_NUMBER)
def integer_held_as_float(call: Pass) -> Outputs:
    """Some operators keep a Python integer as float32, and others as float64."""
    tensors = (x.dtype for x in call.args.values() if isinstance(x, np.ndarray))
    dtype = next((each for each in tensors if each.kind == "i" and each.itemsize > 2), np.int64)

    def held_as(kind: type) -> Outputs:
        numbers = {n: x for n, x in call.args.items() if type(x) is int and abs(x) > 2**24}
        with np.errstate(invalid="ignore"):
            changes = {n: int(np.array(x, kind).astype(dtype)) for n, x in numbers.items()}
        return call.expect(**changes)

    single, double = held_as(np.float32)["out"], held_as(np.float64)["out"]
    return {"out": single.or_else(double, np.ones(single.value.shape, bool))}


@model("remainder")
def remainder_by_quotient(call: Pass) -> Outputs:
    """It takes a − b·floor(a / b), whose product is rounded at the size of a."""
    a, b = (in_double(np.asarray(call.args[name])) for name in ("input", "other"))
    right = call.expect()["out"]
    near = with_value(call, right, right.value, abs(a) + abs(b))
    # A quotient that rounds up to a whole number takes off one divisor more.
    beside = (with_value(call, right, right.value + sign * b, abs(a) + abs(b)) for sign in (1, -1))
    for other in beside:
        near = near.or_else(other, np.ones(right.value.shape, bool))
    return {"out": near}
