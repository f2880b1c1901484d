"""The special functions."""

from dataclasses import replace
from functools import partial
from math import e, exp, inf, lgamma, log, nan, pi, sqrt
from typing import Any

import numpy as np

from ...adapters.native import EVERY_TYPE, NUMBERS
from ...engine import values
from ...engine.draw import Draw
from ...engine.options import Options
from ...engine.params import Data
from ...engine.spec import Args, OpSpec
from ...reference import gamma, special, unary
from ...reference.arguments import Array, Call, is_floating
from ...reference.bounds import gamma as gamma_bounds
from ...reference.bounds import special as bounds
from ...reference.bounds.precision import FORMATS
from ..common.axes import Shape
from ..common.binary import EITHER_SCALAR, binary_spec, dtype_of, first_two, independent, pair
from ..common.complex_elementwise import of_one_number
from ..common.elementwise import POSITIVE, known, ordinary
from ..common.exact import with_zeros
from ..common.hard_points import (
    DIGAMMA_FEATURES,
    EULER,
    EXP_OVERFLOWS_FIRST,
    GAMMA_POINTS,
    STIRLING_OVERFLOWS,
)
from ..common.unary import Feature, format_of, unary_spec

APERY = 1.2020569032
"""ζ(3)."""
FAR_BELOW = -1000
"""A kernel without a reflection needs as many steps to get from here to the positive numbers."""
POWER_UNDERFLOWS = Feature(
    "power_underflows",
    "an input whose power x⁻ⁿ⁻² underflows",
    lambda x, a: np.isfinite(x) & (abs(x) ** -(a["n"] + 2.0) < format_of(a).normal),
)
FACTORIAL_OVERFLOWS = Feature(
    "factorial_overflows",
    "an order whose factorial overflows",
    lambda x, a: lgamma(a["n"] + 2) > log(format_of(a).largest),
)
PHRASES = {
    "factor_out_of_range": "operands for which e⁻ˣ, xᵃ⁻¹ or Γ(a) nearly leaves the range",
    "zero_input": "zero as the first operand",
    "zero_other": "zero as the second operand",
    "terms_overflow": "operands for which a·log x or log Γ(a) overflows",
    "power_underflows": "a first term that underflows in float64",
    "below_minus_1000": "a second operand below −1000 that is no integer",
    "near_the_peak": "operands above 20 that are close together",
}


def of_any_size(d: Draw, shape: Shape, low: float, high: float) -> Array:
    """Draw positive numbers whose binary logarithms are uniform from `low` to `high`."""
    return ordinary(np.exp2(d.rng.uniform(low, high, shape)), d.dtype)


def reach(d: Draw) -> float:
    """Draw how many powers of two the operands may lie from 1."""
    return float(d.choice([3, 3, 10, np.log2(FORMATS[d.dtype].largest)]))


def xlogy_operands(d: Draw, first: Shape, second: Shape) -> tuple[Array, Array]:
    """Draw mostly real logarithms, and zeros, which may meet a logarithm that is not finite."""
    x, y = independent(d, first, second)
    if is_floating(y) and not d.one_in(4):
        far = d.choice([reach(d), 2.0**-6])
        y = of_any_size(d, second, -far, far)
    return (with_zeros(d, x), with_zeros(d, y)) if d.one_in(3) else (x, y)


def gamma_operands(d: Draw, first: Shape, second: Shape) -> tuple[Array, Array]:
    """Draw from the regions in which kernels change their method, and sometimes outside them."""
    region = d.choice(["moderate", "peak", "peak", "small a", "any size", "data", "sizes of data"])
    if region in ("data", "sizes of data"):
        a, x = independent(d, first, second)
        return (a, x) if region == "data" else (np.asarray(abs(a)), np.asarray(abs(x)))
    if region == "peak":
        # The function rises from 0 to 1 within a few √a of a.
        centre = 2 ** d.rng.uniform(1, d.choice([9, min(FORMATS[d.dtype].digits + 6, 30)]))
        spread = sqrt(centre) * d.choice([0.5, 2, 8])
        a, x = (abs(d.rng.normal(centre, spread, shape)) for shape in (first, second))
        return ordinary(a, d.dtype), ordinary(x, d.dtype)
    far = reach(d) if region == "any size" else 4
    a = of_any_size(d, first, *((-40, 0) if region == "small a" else (-far, far)))
    return a, of_any_size(d, second, -far, far)


def gamma_features(args: Call) -> dict[str, Any]:
    (a, x), format = first_two(args), FORMATS[dtype_of(args).name]
    factors = np.broadcast_arrays(x, (a - 1) * np.log(x), unary.lgamma(a), (a - 1) * np.log(x) - x)
    terms = a * np.maximum(abs(np.log(a)), abs(np.log(x)))
    return {
        "near_the_peak": gamma.near_the_peak(a, x).any(),
        "terms_overflow": ((terms > format.largest / 2) & np.isfinite(a + 0 * x) & (x > 0)).any(),
        "factor_out_of_range": (np.abs(factors) > -0.7 * log(format.normal)).any(),
        "zero_input": (a == 0).any(),
        "zero_other": (x == 0).any(),
    }


def zeta_operands(d: Draw, first: Shape, second: Shape) -> tuple[Array, Array]:
    """Draw exponents near the pole, whole or large. Only a whole one allows a negative q."""
    region = d.choice(["real", "whole", "negative", "near the pole", "data"])
    s, q = independent(d, first, second)
    if region == "data" or d.dtype == "bool":
        return s, q
    if region in ("whole", "negative") or not is_floating(q):
        s = np.asarray(d.rng.integers(2, d.choice([6, 14, 60]), first)).astype(s.dtype)
    else:
        low = -FORMATS[d.dtype].digits if region == "near the pole" else -2
        s = values.rounded(1 + np.exp2(d.rng.uniform(low, 6, first)), d.dtype)
    if not is_floating(q):
        return s, q
    far = d.choice([3, 3, 9, 9, 30]) if region == "negative" else reach(d)
    q = of_any_size(d, second, -far, far)
    return s, values.rounded(-q, d.dtype) if region == "negative" else q


def zeta_features(args: Call) -> dict[str, Any]:
    s, q = (x * 1.0 for x in first_two(args))
    return {
        "below_minus_1000": ((q < FAR_BELOW) & (q % 1 > 0) & (s % 1 == 0)).any(),
        "power_underflows": (abs(q) ** -(s + 1) < FORMATS["float64"].normal).any(),
    }


def seldom_far_below(d: Draw, x: Array) -> Args:
    """Mirror the inputs far below zero in most calls, so that a hang there cannot hide the rest."""
    if not is_floating(x) or d.one_in(5):
        return {}
    return {"input": np.where(x < FAR_BELOW, -x, x)}


def into_the_domain(d: Draw, x: Array) -> Args:
    """Move the input from the positive numbers to those above (p − 1)/2."""
    if is_floating(x):
        return {"input": values.rounded(x.astype(np.float64) + (d["p"] - 1) / 2, d.dtype)}
    return {"input": np.asarray(np.maximum(x, (d["p"] + 1) // 2))}


def with_roles(spec: OpSpec, **roles: Data) -> OpSpec:
    return replace(spec, params={**spec.params, **roles})


spec = partial(unary_spec, dtypes=EVERY_TYPE)
of_two = partial(binary_spec, phrases=PHRASES, positive=["input", "other"], examples=16)
incomplete = partial(
    of_two, sample_inputs=lambda d: pair(d, gamma_operands), features=gamma_features
)
# Neither framework has the derivatives of these functions by their first operand.
CONSTANT = Data(POSITIVE, gradient=False)
GAMMA_TABLE = {"input": [1, 2, 0.5, 3], "other": [log(4), 1, 0.5, 0]}
"""P(1, x) = 1 − e⁻ˣ, P(2, x) = 1 − (1 + x)·e⁻ˣ, and P(½, x) = erf √x."""

SPECS = [
    of_one_number(bounds.complex_exp2)(
        spec(special.exp2, bounds.exp2, {0: 1, 3: 8, -0.5: sqrt(0.5)}, [0.5, 1, -1, 10])
    ),
    # 31.73% of a normal distribution lies beyond one standard deviation.
    spec(special.erfc, bounds.erfc, {0: 1, sqrt(0.5): 0.3173105, -inf: 2}, [0.5, 1, -1, 4, 8]),
    of_two(
        special.xlogy,
        bounds.xlogy,
        known("zero_wins", [2, 0, 0, nan], input=[2, 0, 0, 0], other=[e, 0, -1, nan]),
        dtypes=EVERY_TYPE,
        options=EITHER_SCALAR,
        sample_inputs=lambda d: pair(d, xlogy_operands),
        examples=12,
    ),
    unary_spec(
        gamma.polygamma,
        gamma_bounds.polygamma,
        table={},
        known_values=[
            known("digamma", [-EULER], n=0, input=[1]),
            known("trigamma", [pi**2 / 6, pi**2 / 2, pi**2 / 2 + 4], n=1, input=[1, 0.5, -0.5]),
            known("second", [-2 * APERY, 16 - 14 * APERY], n=2, input=[1, -0.5]),
        ],
        points=GAMMA_POINTS,
        dtypes=EVERY_TYPE,
        options=Options({"n": (1, 0, 2, 3, 6, 40)}),
        features=[
            *DIGAMMA_FEATURES,
            POWER_UNDERFLOWS,
            FACTORIAL_OVERFLOWS,
            Feature("pole", "an input at a pole", lambda x, a: (x <= 0) & (x % 1 == 0)),
        ],
        phrases={"n": "an order of {}"},
        adjust=seldom_far_below,
        error_inputs={
            "a negative order": lambda args: {"n": -1},
            "an order of 1.5": lambda args: {"n": 1.5},
        },
        examples=14,
    ),
    with_roles(
        unary_spec(
            gamma.mvlgamma,
            gamma_bounds.mvlgamma,
            table={},
            known_values=[
                known("lgamma", [log(24)], input=[5], p=1),
                # Γ₂(x) = √π·Γ(x)·Γ(x − ½), and Γ(½) = √π.
                known("two", [log(pi), log(pi / 2)], input=[1, 2], p=2),
            ],
            points=[0.5, 1, 2, 10],
            domain=(0, inf),
            dtypes=NUMBERS,
            options=Options({"p": (1, 2, 3, 6)}),
            features=[STIRLING_OVERFLOWS],
            phrases={"p": "a dimension of {}"},
            adjust=into_the_domain,
            error_inputs={
                "a dimension of 0": lambda args: {"p": 0},
                "a dimension of 1.5": lambda args: {"p": 1.5},
            },
        ),
        input=Data(lambda args, shape, rng, number: args["p"] // 2 + rng.uniform(1, 4, shape)),
    ),
    with_roles(
        incomplete(
            gamma.igamma,
            gamma_bounds.igamma,
            known("closed_forms", [0.75, 1 - 2 / e, 0.6826895, 0], **GAMMA_TABLE),
        ),
        input=CONSTANT,
    ),
    with_roles(
        incomplete(
            gamma.igammac,
            gamma_bounds.igammac,
            known("closed_forms", [0.25, 2 / e, 0.3173105, 1], **GAMMA_TABLE),
        ),
        input=CONSTANT,
    ),
    # I₀(2) is the sum of 1/k!², and I₁(2) that of 1/(k!·(k + 1)!).
    spec(special.special_i0e, bounds.i0e, {0: 1, -2: 2.2795853 * exp(-2), inf: 0}, [8, -8]),
    spec(
        special.special_i1,
        bounds.i1,
        {0: 0, -2: -1.5906369},
        [8, -8],
        features=[EXP_OVERFLOWS_FIRST],
    ),
    spec(special.special_i1e, bounds.i1e, {0: 0, -2: -1.5906369 * exp(-2), inf: 0}, [8, -8]),
    spec(
        special.special_ndtri,
        bounds.ndtri,
        {0.5: 0, 0.975: 1.959964, 0: -inf, 2: nan},
        [0.5, exp(-2), 1 - exp(-2), exp(-32)],
        (0, 1),
    ),
    spec(
        special.special_log_ndtr,
        bounds.log_ndtr,
        {0: log(0.5), -1: log(0.3173105 / 2), inf: 0},
        [-1, 1, -20, 6],
    ),
    with_roles(
        of_two(
            gamma.special_zeta,
            gamma_bounds.special_zeta,
            known(
                "table",
                [pi**2 / 6, APERY - 1, pi**2 / 2 + 4, inf, nan],
                input=[2, 3, 2, 1, 0.5],
                other=[1, 2, -0.5, 1, 1],
            ),
            dtypes=EVERY_TYPE,
            options=EITHER_SCALAR,
            sample_inputs=lambda d: pair(d, zeta_operands, input=(2, 3, 1.5, 2.1), other=(1, 0.1)),
            features=zeta_features,
        ),
        input=CONSTANT,
    ),
]
