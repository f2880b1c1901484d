"""Cases for the functions of one input."""

from functools import partial

import numpy as np

from ...adapters.native import FLOATS, INTEGERS
from ...reference.arguments import Array
from ...reference.bounds.unary import ROWS
from .. import values
from ..curves import Survey, definition
from ..define import operators
from ..draws import Draw
from ..explainers.unary import explainer

NUMBERS = (*FLOATS, *INTEGERS)
EVERY_TYPE = (*NUMBERS, "bool")
POSITIVE, UNIT = (0, np.inf), (-1, 1)
STEPS = (0.5, -0.5, 1, -1, 1.5, 2.5, -2.5, -3, 2**23 - 0.5, 2**31, -(2**31), 2**52 - 0.5, 2**63)
QUARTER_TURNS = tuple(k * np.pi / 2 for k in (0.5, 1, -1, 2, 3, -4, 7, 200, 2**15 + 1))
# The zeros of log Γ and of ψ, and their poles.
GAMMA_MARKS = (1, 2, 1.4616321449683623, 10, -0.5, -1, -2, -2.457024738220801, -7, -100)
DECIMAL_TIES = (0.25, 0.35, -0.75, 0.0625, 0.1875, 1.0005, 5, 15, -25, 250, 350)

real = partial(Survey, EVERY_TYPE)


def with_gaps(d: Draw, x: Array) -> Array:
    """Without NaN and infinities, `nan_to_num` has nothing to do."""
    for kind in ("infinity", "nan"):
        x = x if d.one_in(4) else values.sprinkled(d.rng, x, kind, lone=x.size > 8)
    return x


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
    "exp": real([np.log(2) / 2]),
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
    "sinh": real([1, -1]),
    "cosh": real([1, -1]),
    "tanh": real([0.625, -1, 9]),
    "asinh": real([1, -2]),
    "acosh": real([2], (1, np.inf)),
    "atanh": real([0.5], UNIT),
    "erf": real([1, -1, 4]),
    "erfinv": real([0.7, -0.7], UNIT),
    "lgamma": real(GAMMA_MARKS),
    "digamma": real(GAMMA_MARKS),
    "logit": real([0.5], (0, 1), parameters={"eps": (None, 1e-6, 0.25, 0.3, 0.0)}, examples=8),
    "sinc": real([0.25, 1, -1, 1.4302966531242027, 100]),
    "i0": real([8, -8]),
    "nan_to_num": real(
        parameters={"nan": (0.0, 0.1), "posinf": (None, 7.0, 0.0), "neginf": (None, -0.3)},
        finish=with_gaps,
        examples=8,
    ),
}
OPERATORS = operators(
    *(definition(name, ROWS[name], survey, explainer(name)) for name, survey in SURVEYS.items())
)
