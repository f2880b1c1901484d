"""The points and ranges at which functions of one number tend to go wrong."""

from math import log

import numpy as np

from .unary import SQUARE_OVERFLOWS, Feature, exp_limit, overflows

GAMMA_POINTS = (1, 2, 1.4616321449683623, 10, -0.5, -1, -2, -2.457024738220801, -7, -100)
"""Zeros and poles of log Γ and of ψ."""
EULER, LN2 = 0.5772156649, log(2)


def small(name: str, limit: float) -> Feature:
    phrase = f"an input within {limit:.3g} of zero"
    return Feature(name, phrase, lambda x, a: (x != 0) & (abs(x) < limit))


def fraction_below(name: str, limit: float) -> Feature:
    phrase = f"an input below {limit:g} that is no integer"
    return Feature(name, phrase, lambda x, a: (x < limit) & (x % 1 > 0))


EXP_OVERFLOWS_FIRST = Feature(
    "exp_overflows_first",
    "an input at which exp has overflowed, and the result has not or only just",
    lambda x, a: abs(abs(x) - exp_limit(a) - 2.4) < 2.5,
)
ABOVE_POLE = Feature(
    "above_pole",
    "an input just above a negative integer",
    lambda x, a: (x < 0) & (x % 1 > 0) & (x % 1 < 0.125),
)
STIRLING_OVERFLOWS = overflows("stirling_overflows", "x·log x", lambda x, a: x * np.log(x))
DIGAMMA_FEATURES = (
    ABOVE_POLE,
    SQUARE_OVERFLOWS,
    small("moderate", 64),
    fraction_below("negative", -0.5),
    fraction_below("below_minus_6", -6),
    fraction_below("below_minus_1000", -1000),
)
