"""fmod, ldexp, frexp, nextafter, gcd, lcm, the shifts, signbit, threshold and the angles."""

from dataclasses import replace
from functools import partial
from math import inf, pi
from typing import Any

import numpy as np

from ...adapters.native import EVERY_TYPE, INTEGERS, NUMBERS
from ...engine import values
from ...engine.draw import Draw
from ...engine.explainer import Explainer, Index, number, place
from ...engine.options import Options
from ...engine.params import Data
from ...engine.results import Trace
from ...engine.spec import Args, OpSpec, summary
from ...reference import elementwise as reference
from ...reference.arguments import Array, Call, data, is_floating
from ...reference.bounds import elementwise as bounds
from ...reference.bounds.complex_rules import parts_of
from ...reference.bounds.precision import FLOAT32, FORMATS
from ..common import unary
from ..common.axes import Shape, shape_of
from ..common.binary import (
    EITHER_SCALAR,
    SCALAR,
    DrawPair,
    binary_spec,
    dtype_of,
    first_two,
    pair,
    shapes,
)
from ..common.complex_elementwise import by_formula
from ..common.complex_specs import with_angles
from ..common.division import BY_ZERO, DIVISION_PHRASES, SIGNS, WHOLE, dividing, division_features
from ..common.elementwise import described, known, ordinary, uniform
from ..common.exact import NOT_FLOATS, bit_patterns, close_together, of_one, with_specials

POWERS_OF_TWO = tuple(2.0**k for k in (0, 1, -1, 3, 10, -10, 24, -40, 100, -100))
PHRASES = DIVISION_PHRASES | {
    "exponents": "exponents of {}",
    "exponents=own": "exponents of the data's type",
    "power_out_of_range": "a power of two that leaves the type's normal range",
    "power_is_no_integer": "an integer exponent whose power of two is no integer of its type",
    "exponent_past_int32": "an exponent that int32 does not hold",
    "least_integer": "the least integer of a signed type",
    "product_overflows": "operands whose product overflows",
    "past_width": "a shift by the type's width or more",
    "power_past_float32": "an exponent whose power of two float32 does not hold",
    "top_binade": "an input above half of the type's largest number",
    "rank": "{} axes",
}


def at_the_edges(draw: DrawPair, d: Draw, first: Shape, second: Shape) -> tuple[Array, Array]:
    """Sometimes add the least and the greatest integers, which then meet the drawn operands."""
    a, b = draw(d, first, second)
    if "int" in d.dtype and d.one_in(4):
        a, b = (values.sprinkled(d.rng, x, "extreme") for x in (a, b))
    return a, b


def fmod_operands(d: Draw, first: Shape, second: Shape) -> tuple[Array, Array]:
    """The least uint8 is zero, which is no valid divisor."""
    a, b = at_the_edges(dividing, d, first, second)
    return a, b if is_floating(b) else np.where(b == 0, np.ones_like(b), b)


def fmod_features(args: Call) -> dict[str, Any]:
    return {name: fact for name, fact in division_features(args).items() if name != "floors"}


def ldexp_inputs(d: Draw) -> Args:
    """Draw short exponents, or long ones that the input makes up for, or that nothing can."""
    (first, second), rng = shapes(d), d.rng
    format, dtype = FORMATS.get(d.dtype, FLOAT32), d["exponents"].replace("own", d.dtype)
    x, top, reach = d.data(*first), np.log2(format.largest), d.choice(["short", "short", "long"])
    e = rng.uniform(-8, 8, second)
    if reach == "long":
        side = d.choice([1, -1])
        e = side * top * rng.uniform(0.8, 1.9, second)
        if is_floating(x):
            sizes = np.exp2(-side * top * rng.uniform(0.5, 0.98, first))
            x = ordinary(values.signs(rng, first) * sizes * (rng.random(first) < 0.9), d.dtype)
    if dtype in FORMATS:
        return {"input": x, "other": values.rounded(e if d.one_in(3) else np.rint(e), dtype)}
    if dtype == "bool":
        return {"input": x, "other": d.data(*second)}
    exponents = np.asarray(np.rint(e).clip(np.iinfo(dtype).min, np.iinfo(dtype).max), dtype)
    if d.one_in(5):
        exponents = values.sprinkled(rng, exponents, "extreme")
    return {"input": x, "other": exponents}


def ldexp_features(args: Call) -> dict[str, Any]:
    dtype, given = dtype_of(args), np.asarray(args["other"])
    format, e = FORMATS.get(dtype.name, FLOAT32), data("other", given) * 1.0
    outside = (e < np.log2(format.normal)) | (e >= np.log2(format.largest))
    whole = given.dtype.kind in "iu"
    return {
        "exponents": "own" if given.dtype == dtype else given.dtype.name,
        "power_out_of_range": (outside & np.isfinite(e)).any(),
        "power_is_no_integer": whole and ((e < 0) | (e >= 8 * given.itemsize - 1)).any(),
        "exponent_past_int32": whole and ((e < -(2**31)) | (e >= 2**31)).any(),
    }


def with_any_exponents(spec: OpSpec) -> OpSpec:
    """Add the complex types to ldexp, and take the gradient away from integer exponents."""

    def complex_features(args: Call) -> dict[str, Any]:
        return ldexp_features(parts_of(args, args, "real"))

    spec = by_formula(bounds.complex_ldexp, lift=with_angles, features=complex_features)(spec)
    assert spec.gradient is not None
    gradient = described(summary(spec.gradient), bounds.without_integers, spec.gradient)
    exponent = Data(uniform(0, 8), may_be_integer=True)
    return replace(spec, gradient=gradient, params={**spec.params, "other": exponent})


def frexp_features(args: Call) -> dict[str, Any]:
    x, exponent = abs(data("input", args["input"])), reference.frexp(args["input"])[1]
    return {
        "rank": x.ndim,
        "power_past_float32": ((exponent > 127) | (exponent < -149)).any(),
        "top_binade": (np.isfinite(x) & (x > unary.format_of(args).largest / 2)).any(),
    }


def frexp_trace(args: Call, index: Index) -> Trace:
    mantissa, exponent = reference.frexp(x := args["input"][index])
    parts = f"{number(x, 17)} = {number(mantissa, 17)}·2^{exponent}"
    return Trace((f"{place('input', index)} = {parts}",))


def with_common_factor(d: Draw, first: Shape, second: Shape) -> tuple[Array, Array]:
    """Draw mostly small multiples of one number. Their product may overflow, and their lcm not."""
    if d.one_in(3):
        return bit_patterns(d, first, second)
    most = d.choice([4, 7] if d.dtype.endswith("int8") else [7, 60])
    factor = int((np.iinfo(d.dtype).max // most**2) ** d.choice([0, d.rng.random(), 0.99]))
    low = 0 if d.dtype == "uint8" else -most
    a, b = (np.asarray(d.rng.integers(low, most + 1, s) * factor, d.dtype) for s in (first, second))
    return a, b


def divisor_features(args: Call) -> dict[str, Any]:
    (a, b), limits = first_two(args), np.iinfo(dtype_of(args))
    return {
        "least_integer": limits.min < 0 and ((a == limits.min) | (b == limits.min)).any(),
        "product_overflows": (abs(a * 1.0 * b) >= limits.max).any(),
    }


def shifting(d: Draw, first: Shape, second: Shape) -> tuple[Array, Array]:
    """Draw counts below the width, around it, and far past it, where a masked count is small."""
    width, most = np.iinfo(d.dtype).bits, np.iinfo(d.dtype).max
    low, high = d.choice([(0, width - 1), (0, width - 1), (width - 2, width + 2), (0, most)])
    counts = d.rng.integers(low, high, second, d.dtype, endpoint=True)
    return bit_patterns(d, first, second)[0], np.asarray(counts)


def with_signed_zeros(d: Draw, x: Array) -> Array:
    x = with_specials(d, x)
    return values.sprinkled(d.rng, x, "negative_zero") if is_floating(x) and d.one_in(2) else x


def integers(*numbers: int, dtype: str = "int64") -> Array:
    return np.array(numbers, dtype)


spec = partial(binary_spec, phrases=PHRASES)
of_integers = partial(spec, dtypes=INTEGERS, error_inputs=NOT_FLOATS, examples=16)
divisors = partial(
    of_integers,
    sample_inputs=lambda d: pair(d, partial(at_the_edges, with_common_factor)),
    features=divisor_features,
)
shift = partial(
    of_integers,
    options=EITHER_SCALAR,
    sample_inputs=lambda d: pair(d, partial(at_the_edges, shifting)),
    features=lambda args: {"past_width": np.any(args["other"] >= 8 * dtype_of(args).itemsize)},
)
MULTIPLES = {"input": integers(12, -4, 0, 0), "other": integers(18, 6, -5, 0)}
BYTES = {"input": integers(5, -5, 5, -5, dtype="int8"), "other": integers(1, 1, 6, 8, dtype="int8")}

SPECS = [
    spec(
        reference.fmod,
        bounds.fmod,
        known("sign_of_the_dividend", [1, -1, 1, -1], **SIGNS),
        known("integers", [1, -1, 1, -1], **WHOLE),
        dtypes=NUMBERS,
        options=SCALAR,
        sample_inputs=lambda d: pair(d, fmod_operands),
        features=fmod_features,
        error_inputs=BY_ZERO,
        positive=["other"],
    ),
    with_any_exponents(
        spec(
            reference.ldexp,
            bounds.ldexp,
            known("integer_exponents", [12, -0.75], input=[3, -3], other=integers(2, -2)),
            known("half_an_exponent", [2**0.5], input=[1], other=[0.5]),
            dtypes=EVERY_TYPE,
            options={"exponents": ("own", "int32", "int64")},
            sample_inputs=ldexp_inputs,
            features=ldexp_features,
            examples=16,
        ),
    ),
    OpSpec(
        reference.frexp,
        bound=bounds.frexp,
        gradient=bounds.frexp_gradient,
        params={"input": Data()},
        sample_inputs=lambda d: {
            "input": unary.draw_input(d, shape_of(d, d.choice(unary.RANKS)), POWERS_OF_TWO)
        },
        features=frexp_features,
        known_values=[
            known("table", ([0.5, -0.75, 0, 0.625], [1, 3, 0, -2]), input=[1, -6, 0, 5 / 32])
        ],
        explainer=Explainer(frexp_trace, phrases=PHRASES),
        examples=8,
        elementwise=True,
    ),
    spec(
        reference.nextafter,
        bounds.nextafter,
        known("spacing", [2**24 + 2, 2**24 - 1, 3], input=[2**24, 2**24, 3], other=[inf, 0, 3]),
        gradient=bounds.nextafter_gradient,
        sample_inputs=lambda d: pair(d, close_together),
    ),
    divisors(reference.gcd, bounds.gcd, known("table", [6, 2, 5, 0], **MULTIPLES)),
    divisors(reference.lcm, bounds.lcm, known("table", [36, 12, 0, 0], **MULTIPLES)),
    unary.unary_spec(reference.deg2rad, bounds.deg2rad, {180: pi, -45: -pi / 4}, dtypes=EVERY_TYPE),
    unary.unary_spec(reference.rad2deg, bounds.rad2deg, {pi: 180, -pi / 4: -45}, dtypes=EVERY_TYPE),
    of_one(
        reference.signbit,
        known("table", [0, 1, 1, 0, 1], input=[0, -0.0, -2, inf, -inf]),
        with_signed_zeros,
    ),
    unary.unary_spec(
        reference.threshold,
        bounds.threshold,
        table={},
        known_values=[
            known("at_the_threshold", [20, 20, 3], input=[-1, 2, 3], threshold=2, value=20)
        ],
        dtypes=NUMBERS,
        options=Options(
            {"threshold": (0.0, 2, 0.1, -1.5), "value": (0.0, 20, -0.3)},
            floating=lambda row: row["value"] % 1 != 0,
        ),
        phrases={"threshold": "a threshold of {}", "value": "a value of {}"},
        error_inputs={"a value of none": lambda args: {"value": None}},
        examples=12,
    ),
    shift(
        reference.bitwise_left_shift,
        partial(bounds.shift, reference.bitwise_left_shift),
        known("high_bits_are_lost", [10, -10, 64, 0], **BYTES),
    ),
    shift(
        reference.bitwise_right_shift,
        partial(bounds.shift, reference.bitwise_right_shift),
        known("rounds_down", [2, -3, 0, -1], **BYTES),
    ),
]
