"""The bounds of the elementwise operators with several operands. g is the upstream gradient."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from .. import binary
from ..arguments import Array
from . import arithmetic, choosing
from .arithmetic import library, scaled, signed
from .balls import RUNNING, ULPS
from .operands import BinaryBound

LIBRARY = f"2u·|ref| + {ULPS} ulp"
WHOLE = (
    "exact, or the integer to which the quotient rounds; 4v·|ref| + 1 for a quotient that nearly "
    "fills the digits of a sum"
)


def summed(algorithm: str) -> str:
    return f"{RUNNING} {algorithm}, summed over the broadcast axes, where g is upstream"


def selecting(choose: Callable[..., Array]) -> BinaryBound:
    value, backward = partial(choosing.chosen, choose), partial(choosing.chosen_backward, choose)
    ties = "upstream goes to the chosen operand; tied operands may share it in any way"
    return BinaryBound(value, "exact", backward, ties, selects=True)


add = BinaryBound(
    arithmetic.add,
    f"{RUNNING} a + alpha·b",
    lambda up, a, b, alpha: (up, scaled(up, alpha)),
    summed("g and alpha·g"),
)
sub = BinaryBound(
    lambda a, b, alpha: arithmetic.add(a, b, -alpha),
    f"{RUNNING} a − alpha·b",
    lambda up, a, b, alpha: (up, scaled(up, -alpha)),
    summed("g and −alpha·g"),
)
mul = BinaryBound(
    arithmetic.mul,
    f"{RUNNING} a·b",
    lambda up, a, b: (up * b, up * a),
    summed("g·b and g·a"),
)
div = BinaryBound(
    arithmetic.div,
    f"{RUNNING} a/b. With a rounding_mode: {WHOLE}",
    arithmetic.div_backward,
    summed("g/b and −g·(a/b)/b"),
    piecewise=True,
)
pow = BinaryBound(
    arithmetic.pow,
    LIBRARY,
    arithmetic.pow_backward,
    summed("g·e·x^(e − 1) and g·x^e·log x"),
)
remainder = BinaryBound(
    arithmetic.remainder,
    f"{RUNNING} fmod(a, b), which is exact, plus b",
    arithmetic.remainder_backward,
    summed("g and −g·⌊a/b⌋"),
    piecewise=True,
)
floor_divide = BinaryBound(partial(arithmetic.div, rounding_mode="floor"), WHOLE, piecewise=True)
maximum = selecting(binary.maximum)
minimum = selecting(binary.minimum)
fmax = selecting(binary.fmax)
fmin = selecting(binary.fmin)
atan2 = BinaryBound(
    lambda y, x: signed(library(binary.atan2, y, x)),
    LIBRARY,
    arithmetic.atan2_backward,
    summed("g·(x/r)/r and −g·(y/r)/r, with r = hypot(x, y)"),
)
hypot = BinaryBound(
    arithmetic.hypot, LIBRARY, arithmetic.hypot_backward, summed("g·a/out and g·b/out")
)
logaddexp = BinaryBound(
    arithmetic.logaddexp,
    f"{RUNNING} max(a, b) + log1p(exp(−|a − b|))",
    arithmetic.logaddexp_backward,
    summed("g·sigmoid(±(a − b))"),
)
copysign = BinaryBound(choosing.copysign, "exact", choosing.copysign_backward, summed("±g"))
heaviside = BinaryBound(choosing.heaviside, "exact; a NaN in input gives NaN or 0")
lerp = BinaryBound(
    arithmetic.lerp,
    f"{RUNNING} a + w·(b − a), b − (1 − w)·(b − a) or (1 − w)·a + w·b",
    arithmetic.lerp_backward,
    summed("g·(1 − w), g·w and g·(b − a)"),
)
clamp = replace(selecting(binary.clamp), backward=choosing.clamp_backward, piecewise=True)
addcmul = BinaryBound(
    arithmetic.addcmul,
    f"{RUNNING} x + value·a·b",
    arithmetic.addcmul_backward,
    summed("g, value·g·b and value·g·a"),
)
addcdiv = BinaryBound(
    arithmetic.addcdiv,
    f"{RUNNING} x + value·a/b",
    arithmetic.addcdiv_backward,
    summed("g, value·g/b and −value·g·(a/b)/b"),
)
