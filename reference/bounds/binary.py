"""The bound and the gradient of each elementwise operator with several operands."""

from collections.abc import Callable
from functools import partial

from .. import binary
from ..arguments import Array
from . import arithmetic, choosing
from .arithmetic import power, scaled, signed, through
from .balls import RUNNING, ULPS
from .operands import Rule
from .rules import EXACT

LIBRARY = f"forward: 2u·|ref| + {ULPS} ULP"
WHOLE = f"{EXACT}, or the integer to which the quotient rounds; 4v·|ref| + 1 once that is coarse"
SHARED = f"forward: {EXACT}", "gradients: ties share the upstream gradient in any way"


def forward(algorithm: str) -> str:
    return f"forward: {RUNNING} {algorithm}"


def gradients(algorithm: str) -> str:
    return f"gradients: {RUNNING} {algorithm}, summed over the broadcast axes"


def extreme(choose: Callable[..., Array]) -> Rule:
    backward = partial(choosing.chosen_backward, choose)
    return Rule(choose, SHARED, partial(choosing.chosen, choose), backward, shares=True)


RULES = {
    "add": Rule(
        binary.add,
        (forward("a + alpha·b"), gradients("g and alpha·g")),
        arithmetic.add,
        lambda up, a, b, alpha: (up, scaled(up, alpha)),
    ),
    "sub": Rule(
        binary.sub,
        (forward("a − alpha·b"), gradients("g and −alpha·g")),
        lambda a, b, alpha: arithmetic.add(a, b, -alpha),
        lambda up, a, b, alpha: (up, scaled(up, -alpha)),
    ),
    "mul": Rule(
        binary.mul,
        (forward("a·b"), gradients("g·b and g·a")),
        lambda a, b: signed(a * b),
        lambda up, a, b: (up * b, up * a),
    ),
    "div": Rule(
        binary.div,
        (forward("a/b"), f"with a rounding_mode: {WHOLE}", gradients("g/b and −g·(a/b)/b")),
        arithmetic.div,
        arithmetic.div_backward,
        sharp=True,
    ),
    "pow": Rule(
        binary.pow,
        (LIBRARY, gradients("g·e·x^(e − 1) and g·x^e·log x")),
        lambda base, exponent: signed(power(base, exponent)),
        arithmetic.pow_backward,
        ("input", "exponent"),
    ),
    "remainder": Rule(
        binary.remainder,
        (forward("fmod(a, b), which is exact, plus b"), gradients("g and −g·⌊a/b⌋")),
        arithmetic.remainder,
        arithmetic.remainder_backward,
        sharp=True,
    ),
    "floor_divide": Rule(
        binary.floor_divide,
        (WHOLE,),
        partial(arithmetic.div, rounding_mode="floor"),
        None,
        sharp=True,
    ),
    "maximum": extreme(binary.maximum),
    "minimum": extreme(binary.minimum),
    "fmax": extreme(binary.fmax),
    "fmin": extreme(binary.fmin),
    "atan2": Rule(
        binary.atan2,
        (LIBRARY, gradients("g·(x/r)/r and −g·(y/r)/r, with r = hypot(x, y)")),
        lambda y, x: signed(through(binary.atan2, y, x)),
        arithmetic.atan2_backward,
    ),
    "hypot": Rule(
        binary.hypot,
        (LIBRARY, gradients("g·a/out and g·b/out")),
        arithmetic.hypot,
        arithmetic.hypot_backward,
    ),
    "logaddexp": Rule(
        binary.logaddexp,
        (forward("max(a, b) + log1p(exp(−|a − b|))"), gradients("g·sigmoid(±(a − b))")),
        arithmetic.logaddexp,
        arithmetic.logaddexp_backward,
    ),
    "copysign": Rule(
        binary.copysign,
        (f"forward: {EXACT}", gradients("±g")),
        choosing.copysign,
        choosing.copysign_backward,
    ),
    "heaviside": Rule(
        binary.heaviside,
        (f"{EXACT}; a NaN in input gives NaN or 0",),
        choosing.heaviside,
        None,
        ("input", "values"),
    ),
    "lerp": Rule(
        binary.lerp,
        (
            forward("a + w·(b − a), b − (1 − w)·(b − a) or (1 − w)·a + w·b"),
            gradients("g·(1 − w), g·w and g·(b − a)"),
        ),
        arithmetic.lerp,
        arithmetic.lerp_backward,
        ("input", "end", "weight"),
    ),
    "clamp": Rule(
        binary.clamp,
        SHARED,
        partial(choosing.chosen, binary.clamp),
        choosing.clamp_backward,
        ("input", "min", "max"),
        sharp=True,
        shares=True,
    ),
}
