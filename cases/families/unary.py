"""Cases for the functions of one input."""

from collections.abc import Callable
from functools import partial

import numpy as np

from ...adapters.native import EVERY_TYPE, FLOATS, NUMBERS
from ...engine import values
from ...engine.draw import Draw
from ...reference.arguments import Array
from ...reference.bounds.precision import FLOAT32
from ...reference.bounds.unary import ROWS
from ..common.curves import SQUARE_OVERFLOWS, Fact, Survey, definition, exp_limit
from ..define import Args, operators

POSITIVE, UNIT = (0, np.inf), (-1, 1)
STEPS = (0.5, -0.5, 1, -1, 1.5, 2.5, -2.5, -3, 2**23 - 0.5, 2**31, -(2**31), 2**52 - 0.5, 2**63)
QUARTER_TURNS = tuple(k * np.pi / 2 for k in (0.5, 1, -1, 2, 3, -4, 7, 200, 2**15 + 1))
# The zeros of log Γ and of ψ, and their poles.
GAMMA_MARKS = (1, 2, 1.4616321449683623, 10, -0.5, -1, -2, -2.457024738220801, -7, -100)
DECIMAL_TIES = (0.25, 0.35, -0.75, 0.0625, 0.1875, 1.0005, 5, 15, -25, 250, 350)

real = partial(Survey, EVERY_TYPE)


def small(name: str, limit: float) -> Fact:
    return Fact(
        name, f"an input within {limit:.3g} of zero", lambda x, a: (x != 0) & (abs(x) < limit)
    )


def fraction_below(name: str, limit: float) -> Fact:
    phrase = f"an input below {limit:g} that is no integer"
    return Fact(name, phrase, lambda x, a: (x < limit) & (x % 1 > 0))


def exp_near_1e_25(exponent: Callable[[Array], Array]) -> Fact:
    phrase = "an exponential between 1e-26 and 1e-23"
    return Fact("exp_near_1e_25", phrase, lambda x, a: abs(exponent(x) + 56.5) < 3.5)


SMALL = small("small", 0.25)
EXP_UNDERFLOWS = Fact(
    "exp_underflows", "an exponential that underflows", lambda x, a: x < 0.5 - exp_limit(a)
)
EXP_JUST_OVERFLOWS = Fact(
    "exp_just_overflows",
    "an input at which exp has only just overflowed",
    lambda x, a: abs(abs(x) - exp_limit(a) - 0.25) < 0.5,
)
NEAR_ONE = Fact("near_one", "an input between 0.9 and 1", lambda x, a: (x > 0.9) & (x < 1))
BEYOND_ONE = Fact("beyond_one", "an input outside [−1, 1]", lambda x, a: abs(x) > 1)
ABOVE_POLE = Fact(
    "above_pole",
    "an input just above a negative integer",
    lambda x, a: (x < 0) & (x % 1 > 0) & (x % 1 < 0.125),
)


def with_gaps(d: Draw, x: Array) -> Args:
    """Without NaN and infinities, `nan_to_num` has nothing to do.

    Its parameter `nan` cannot be an option, since that is the name of a feature of every case.
    """
    for kind in ("infinity", "nan") if "float" in d.dtype else ():
        x = x if d.one_in(4) else values.sprinkled(d.rng, x, kind, lone=x.size > 8)
    return {"input": x, "nan": d.choice([0.0, 0.1, -2.0])}


SURVEYS = {
    "abs": Survey(NUMBERS),
    "neg": Survey(NUMBERS),
    "sign": Survey(EVERY_TYPE),
    "floor": Survey(NUMBERS, STEPS),
    "ceil": Survey(NUMBERS, STEPS),
    "round": Survey(
        NUMBERS,
        STEPS + DECIMAL_TIES,
        parameters={"decimals": (0, 1, 3, -1, -2)},
        floating=lambda row: row["decimals"] != 0,
        breaks={"decimals of 1.5": lambda a: {"decimals": 1.5}},
        examples=8,
    ),
    "trunc": Survey(NUMBERS, STEPS),
    "frac": Survey(FLOATS, STEPS),
    "reciprocal": real(),
    "sqrt": real([1, 4], POSITIVE),
    "rsqrt": real([1, 4], POSITIVE),
    "exp": real([np.log(2) / 2], facts=[EXP_UNDERFLOWS, exp_near_1e_25(lambda x: x)]),
    "expm1": real([np.log(2) / 2, -1]),
    "log": real([1, np.sqrt(2)], POSITIVE),
    "log2": real([1, 8], POSITIVE),
    "log10": real([1, 1000], POSITIVE),
    "log1p": real([1], (-1, np.inf)),
    "sin": real(QUARTER_TURNS),
    "cos": real(QUARTER_TURNS),
    "tan": real(QUARTER_TURNS),
    "asin": real([0.5, -0.5], UNIT),
    "acos": real([0.5, -0.5], UNIT),
    "atan": real([1, -1]),
    "sinh": real([1, -1], facts=[EXP_JUST_OVERFLOWS]),
    "cosh": real([1, -1], facts=[EXP_JUST_OVERFLOWS]),
    "tanh": real([0.625, -1, 9]),
    "asinh": real([1, -2], facts=[SQUARE_OVERFLOWS]),
    "acosh": real([2], (1, np.inf), facts=[SQUARE_OVERFLOWS]),
    "atanh": real([0.5], UNIT),
    "erf": real(
        [1, -1, 4],
        facts=[
            small("tiny", 2**-9),
            small("near_underflow", 16 * FLOAT32.normal),
            exp_near_1e_25(lambda x: -x * x),
        ],
    ),
    "erfinv": real([0.7, -0.7], UNIT, facts=[SMALL, NEAR_ONE, BEYOND_ONE]),
    "lgamma": real(GAMMA_MARKS, facts=[ABOVE_POLE]),
    "digamma": real(
        GAMMA_MARKS,
        facts=[
            ABOVE_POLE,
            SQUARE_OVERFLOWS,
            small("moderate", 64),
            fraction_below("negative", -0.5),
            fraction_below("below_minus_6", -6),
            fraction_below("below_minus_1000", -1000),
        ],
    ),
    "logit": real([0.5], (0, 1), parameters={"eps": (None, 1e-6, 0.25, 0.3, 0.0)}, examples=8),
    "sinc": real([0.25, 1, -1, 1.4302966531242027, 100], facts=[SMALL, SQUARE_OVERFLOWS]),
    "i0": real([8, -8]),
    "nan_to_num": real(
        parameters={"posinf": (None, 7.0, 0.0), "neginf": (None, -0.3)},
        facts=[Fact("nan_given", "a replacement for NaN", lambda x, a: bool(a["nan"]))],
        more=with_gaps,
        examples=8,
    ),
}
OPERATORS = operators(*(definition(name, ROWS[name], survey) for name, survey in SURVEYS.items()))
