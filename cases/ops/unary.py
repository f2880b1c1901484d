"""The functions of one input."""

from collections.abc import Callable
from functools import partial
from math import e, inf, log, nan, pi, sqrt

from ...adapters.native import EVERY_TYPE, NUMBERS
from ...engine.draw import Draw
from ...engine.options import Options
from ...engine.spec import Args
from ...reference import unary as reference
from ...reference.arguments import Array
from ...reference.bounds import complex_unary
from ...reference.bounds import unary as bounds
from ...reference.bounds.precision import FLOAT32
from ..common.complex_elementwise import of_one_number
from ..common.complex_specs import extended, facts_of_either_part, in_either_part, linear
from ..common.elementwise import known
from ..common.exact import with_specials
from ..common.hard_points import (
    ABOVE_POLE,
    DIGAMMA_FEATURES,
    EULER,
    EXP_OVERFLOWS_FIRST,
    GAMMA_POINTS,
    LN2,
    STIRLING_OVERFLOWS,
    small,
)
from ..common.unary import SQUARE_OVERFLOWS, Feature, exp_limit, overflows, unary_spec

POSITIVE, UNIT = (0, inf), (-1, 1)
STEPS = (0.5, -0.5, 1, -1, 1.5, 2.5, -2.5, -3, 2**23 - 0.5, 2**31, -(2**31), 2**52 - 0.5, 2**63)
QUARTER_TURNS = tuple(k * pi / 2 for k in (0.5, 1, -1, 2, 3, -4, 7, 200, 2**15 + 1))
DECIMAL_TIES = (0.25, 0.35, -0.75, 0.0625, 0.1875, 1.0005, 5, 15, -25, 250, 350)


def exp_near_1e_25(exponent: Callable[[Array], Array]) -> Feature:
    phrase = "an exponential between 1e-26 and 1e-23"
    return Feature("exp_near_1e_25", phrase, lambda x, a: abs(exponent(x) + 56.5) < 3.5)


SMALL = small("small", 0.25)
EXP_UNDERFLOWS = Feature(
    "exp_underflows", "an exponential that underflows", lambda x, a: x < 0.5 - exp_limit(a)
)
EXP_JUST_OVERFLOWS = Feature(
    "exp_just_overflows",
    "an input at which exp has only just overflowed",
    lambda x, a: abs(abs(x) - exp_limit(a) - 0.25) < 0.5,
)
NEAR_ONE = Feature("near_one", "an input between 0.9 and 1", lambda x, a: (x > 0.9) & (x < 1))
BEYOND_ONE = Feature("beyond_one", "an input outside [−1, 1]", lambda x, a: abs(x) > 1)


def with_nan_and_infinity(d: Draw, x: Array) -> Args:
    """The parameter `nan` cannot be an option, since every case has a feature of that name."""
    return {"input": with_specials(d, x, ("infinity", "nan")), "nan": d.choice([0.0, 0.1, -2.0])}


spec = partial(unary_spec, dtypes=EVERY_TYPE)
numeric = partial(unary_spec, dtypes=NUMBERS)

REAL = [
    numeric(reference.abs, bounds.abs, {-2: 2, 0: 0, 3: 3}),
    numeric(reference.neg, bounds.neg, {-2: 2, 3: -3}),
    spec(reference.sign, bounds.sign, {-2: -1, 0: 0, 0.25: 1}),
    numeric(reference.floor, bounds.floor, {-2.5: -3, -0.75: -1, 0.5: 0, 1.5: 1}, STEPS),
    numeric(reference.ceil, bounds.ceil, {-2.5: -2, -0.75: 0, 0.5: 1, 1.5: 2}, STEPS),
    numeric(
        reference.round,
        bounds.round,
        {-2.5: -2, -0.75: -1, 0.5: 0, 1.5: 2},
        STEPS + DECIMAL_TIES,
        options=Options({"decimals": (0, 1, 3, -1, -2)}, floating=lambda row: row["decimals"] != 0),
        features=[
            overflows("scaling_overflows", "x·10^decimals", lambda x, a: x * 10.0 ** a["decimals"])
        ],
        error_inputs={"decimals of 1.5": lambda a: {"decimals": 1.5}},
        known_values=[
            known("tenths", [0.2, 0.8], input=[0.25, 0.75], decimals=1),
            known("tens", [20, 20, 30], input=[15, 25, 26], decimals=-1),
        ],
    ),
    numeric(reference.trunc, bounds.trunc, {-2.5: -2, -0.75: 0, 0.5: 0, 1.5: 1}, STEPS),
    unary_spec(reference.frac, bounds.frac, {-2.5: -0.5, -0.75: -0.75, 0.5: 0.5, 1.5: 0.5}, STEPS),
    spec(reference.reciprocal, bounds.reciprocal, {4: 0.25, -0.5: -2, 0: inf}),
    spec(reference.square, bounds.square, {-3: 9, 0.5: 0.25}),
    spec(reference.sqrt, bounds.sqrt, {0: 0, 2.25: 1.5, -1: nan}, [1, 4], POSITIVE),
    spec(reference.rsqrt, bounds.rsqrt, {4: 0.5, 0: inf}, [1, 4], POSITIVE),
    spec(
        reference.exp,
        bounds.exp,
        {0: 1, 1: e, -1: 1 / e},
        [LN2 / 2],
        features=[EXP_UNDERFLOWS, exp_near_1e_25(lambda x: x)],
    ),
    spec(reference.expm1, bounds.expm1, {0: 0, log(3): 2}, [LN2 / 2, -1]),
    spec(reference.log, bounds.log, {1: 0, e: 1, 0: -inf}, [1, sqrt(2)], POSITIVE),
    spec(reference.log2, bounds.log2, {8: 3, 0.25: -2}, [1, 8], POSITIVE),
    spec(reference.log10, bounds.log10, {1000: 3, 0.1: -1}, [1, 1000], POSITIVE),
    spec(reference.log1p, bounds.log1p, {0: 0, e - 1: 1, -1: -inf}, [1], (-1, inf)),
    spec(reference.sin, bounds.sin, {0: 0, pi / 6: 0.5, -pi / 2: -1}, QUARTER_TURNS),
    spec(reference.cos, bounds.cos, {0: 1, pi / 3: 0.5, pi: -1}, QUARTER_TURNS),
    spec(reference.tan, bounds.tan, {0: 0, pi / 4: 1}, QUARTER_TURNS),
    spec(reference.asin, bounds.asin, {0.5: pi / 6, -1: -pi / 2}, [0.5, -0.5], UNIT),
    spec(reference.acos, bounds.acos, {0.5: pi / 3, -1: pi}, [0.5, -0.5], UNIT),
    spec(reference.atan, bounds.atan, {1: pi / 4, -inf: -pi / 2}, [1, -1]),
    # The hyperbolic values follow from exp(ln 2) = 2.
    spec(reference.sinh, bounds.sinh, {LN2: 0.75}, [1, -1], features=[EXP_JUST_OVERFLOWS]),
    spec(reference.cosh, bounds.cosh, {LN2: 1.25}, [1, -1], features=[EXP_JUST_OVERFLOWS]),
    spec(reference.tanh, bounds.tanh, {LN2: 0.6, -inf: -1}, [0.625, -1, 9]),
    spec(reference.asinh, bounds.asinh, {0.75: LN2}, [1, -2], features=[SQUARE_OVERFLOWS]),
    spec(
        reference.acosh, bounds.acosh, {1.25: LN2, 1: 0}, [2], (1, inf), features=[SQUARE_OVERFLOWS]
    ),
    spec(reference.atanh, bounds.atanh, {0.6: LN2, 1: inf}, [0.5], UNIT),
    # 68.27% of a normal distribution lies within one standard deviation.
    spec(
        reference.erf,
        bounds.erf,
        {sqrt(0.5): 0.6826895, -inf: -1},
        [1, -1, 4],
        features=[
            small("tiny", 2**-9),
            small("near_underflow", 16 * FLOAT32.normal),
            exp_near_1e_25(lambda x: -x * x),
        ],
    ),
    spec(
        reference.erfinv,
        bounds.erfinv,
        {0.6826895: sqrt(0.5), -1: -inf},
        [0.7, -0.7],
        UNIT,
        features=[SMALL, NEAR_ONE, BEYOND_ONE],
    ),
    spec(
        reference.lgamma,
        bounds.lgamma,
        {1: 0, 5: log(24), 0.5: log(sqrt(pi)), -0.5: log(2 * sqrt(pi))},
        GAMMA_POINTS,
        features=[ABOVE_POLE, STIRLING_OVERFLOWS],
    ),
    spec(
        reference.digamma,
        bounds.digamma,
        {1: -EULER, 2: 1 - EULER, 0.5: -EULER - log(4)},
        GAMMA_POINTS,
        features=DIGAMMA_FEATURES,
    ),
    spec(
        reference.logit,
        bounds.logit,
        {0.5: 0, 0.75: log(3), 0: -inf},
        points=[0.5],
        domain=(0, 1),
        options=Options({"eps": (None, 1e-6, 0.25, 0.3, 0.0)}),
        known_values=[known("clamped", [-log(3), log(3)], input=[-1, 1], eps=0.25)],
    ),
    spec(
        reference.sinc,
        bounds.sinc,
        {0: 1, 0.5: 2 / pi, 1: 0, -1.5: -2 / (3 * pi)},
        [0.25, 1, -1, 1.4302966531242027, 100],
        features=[SMALL, SQUARE_OVERFLOWS, overflows("angle_overflows", "πx", lambda x, a: pi * x)],
    ),
    # I₀(2) is the sum of 1/k!².
    spec(reference.i0, bounds.i0, {0: 1, -2: 2.2795853}, [8, -8], features=[EXP_OVERFLOWS_FIRST]),
    spec(
        reference.nan_to_num,
        bounds.nan_to_num,
        {nan: 0, 2: 2, inf: 3.4028235e38},
        options=Options({"posinf": (None, 7.0, 0.0), "neginf": (None, -0.3)}),
        features=[Feature("nan_given", "a replacement for NaN", lambda x, a: bool(a["nan"]))],
        adjust=with_nan_and_infinity,
        known_values=[
            known("given", [1, 2, 3], input=[nan, inf, -inf], nan=1.0, posinf=2.0, neginf=3.0)
        ],
    ),
]
IN_THE_PLANE = """
    sign reciprocal square sqrt rsqrt exp expm1 log log2 log10 log1p sin cos tan asin acos atan sinh
    cosh tanh asinh acosh atanh sinc
"""
SPECS = extended(
    REAL,
    {
        "neg": linear,
        "round": lambda real: linear(
            real, lambda args: args["decimals"] != 0, features=partial(facts_of_either_part, real)
        ),
        "nan_to_num": partial(linear, lift=in_either_part),
        "abs": of_one_number(complex_unary.absolute),
        **{name: of_one_number(getattr(complex_unary, name)) for name in IN_THE_PLANE.split()},
    },
)
