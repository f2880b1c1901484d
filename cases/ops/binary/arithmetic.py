"""add, sub, mul, div, pow, remainder, floor_divide, addcmul and addcdiv."""

from functools import partial
from typing import Any

import numpy as np

from ....adapters.native import EVERY_TYPE, FLOATS, NUMBERS
from ....engine.draw import Draw
from ....engine.spec import Args
from ....engine.values import rounded
from ....reference import binary as reference
from ....reference.arguments import Array, Call, data
from ....reference.bounds import binary as bounds
from ....reference.bounds.precision import FORMATS
from ...common.axes import Shape
from ...common.binary import (
    EITHER_SCALAR,
    SCALAR,
    DrawPair,
    at_any_scale,
    binary_spec,
    dtype_of,
    first_two,
    independent,
    pair,
    shapes,
    with_ties,
)
from ...common.division import (
    BY_ZERO,
    DIVISION_PHRASES,
    SIGNS,
    WHOLE,
    dividing,
    division_features,
    without_zeros,
)
from ...common.elementwise import known
from ...common.literals import floats

FACTORS = (1, "whole", "zero", "fractional")
BASES = (2, 10, 0.5, 0.9, np.e, 1, 0, 10_000.0)
EXPONENTS = (2, 0.5, 3, -1, -0.5, -2, 1, 0, 1 / 3, 2.5, 1.1, 7, -3.0)


def alpha_inputs(d: Draw) -> Args:
    return pair(d, with_ties) | {"alpha": draw_factor(d, d["alpha"])}


def draw_factor(d: Draw, form: Any) -> Any:
    whole = d.choice([2, 3] if d.dtype == "uint8" else [2, -1, -3, 100])
    fraction = d.choice([0.1, -0.5, -1e-3, 2.5])
    return {1: 1, "whole": whole, "zero": 0, "fractional": fraction}[form]


def factor_features(name: str, args: Call) -> dict[str, Any]:
    factor = args[name]
    return {name: {1: 1, 0: "zero"}.get(factor, "fractional" if factor % 1 else "whole")}


def term_inputs(draw: DrawPair, d: Draw) -> Args:
    """Draw `input` and the two tensors of its term. The last one has the shape of either."""
    first, second = shapes(d)
    a, b = draw(d, second, d.choice([second, first]))
    value = draw_factor(d, d["value"])
    return {"input": d.data(*first), "tensor1": a, "tensor2": b, "value": value}


def divisible(d: Draw, first: Shape, second: Shape) -> tuple[Array, Array]:
    a, b = at_any_scale(d, first, second)
    return a, b if d.one_in(6) else without_zeros(b)


def quotient_features(args: Call) -> dict[str, Any]:
    b, format = abs(data("tensor2", args["tensor2"])), FORMATS[dtype_of(args).name]
    low, high = np.sqrt(2 * format.normal), np.sqrt(format.largest / 2)
    outside = ((b > 0) & (b < low)) | ((b > high) & (b < np.inf))
    found = {"zero_divisor": (b == 0).any(), "square_out_of_range": outside.any()}
    return factor_features("value", args) | found


def powers(d: Draw, first: Shape, second: Shape) -> tuple[Array, Array]:
    """Draw mostly real powers within range. A negative base mostly gets a whole exponent."""
    base = d.data(*first)
    if "float" not in d.dtype:
        return base, np.asarray(d.rng.integers(0, d.choice([3, 6, 24, 70]), second), d.dtype)
    kind = d.choice(["whole", "real", "real", "near one", "any"])
    if kind == "any":
        return base, d.data(*second)
    if kind == "whole":
        base = rounded(d.rng.integers(-15, 16, first), d.dtype) if d.one_in(2) else base
        return base, rounded(d.rng.integers(-3, 5, second), d.dtype)
    if kind == "real":
        return np.asarray(abs(base)), rounded(d.rng.uniform(-3, 3, second), d.dtype)
    base = rounded(d.rng.uniform(0.9, 1.1, first), d.dtype)
    return base, rounded(d.rng.uniform(-90, 90, second), d.dtype)


def power_features(args: Call) -> dict[str, Any]:
    (base, exponent), dtype = first_two(args), dtype_of(args)
    found: dict[str, Any] = {}
    if not isinstance(args["exponent"], np.ndarray):
        # Kernels have paths of their own for these.
        found["exponent"] = f"{exponent:g}" if exponent in (0.5, -0.5, -1, -2, 2, 3) else "other"
        found["odd_exponent"] = exponent % 2 == 1
        found["least_exponent"] = dtype.name in FORMATS and exponent == -FORMATS[dtype.name].largest
    if dtype.kind in "iu":
        most = min(np.iinfo(dtype).max, 2**53 - 1)
        found["huge_exponent"] = (exponent.astype(np.int64) > 2**24).any()
        found["large_power"] = (abs(np.float_power(base, exponent)) > most).any()
    return found


PHRASES = DIVISION_PHRASES | {
    "alpha": "an alpha that is {}",
    "value": "a value that is {}",
    "square_out_of_range": "a divisor whose square leaves the type's range",
    "floors": "a quotient that is rounded down",
    "large_power": "a power that overflows or passes 2^53",
    "exponent": "an exponent of {}",
    "huge_exponent": "an integer exponent above 2^24",
    "odd_exponent": "an odd exponent",
    "least_exponent": "the type's least number as exponent",
}
GRID = {"input": floats([[1], [4]]), "other": floats([2, 3])}

spec = partial(binary_spec, dtypes=NUMBERS, phrases=PHRASES)
addition = partial(
    spec,
    options={**SCALAR, "alpha": FACTORS},
    sample_inputs=alpha_inputs,
    features=partial(factor_features, "alpha"),
    examples=12,
)
division = partial(
    spec,
    options=EITHER_SCALAR,
    sample_inputs=lambda d: pair(d, dividing),
    features=division_features,
    error_inputs=BY_ZERO,
    positive=["other"],
)

SPECS = [
    addition(
        reference.add,
        bounds.add,
        known("broadcast", [[3, 4], [6, 7]], **GRID),
        known("alpha", [[21, 31], [24, 34]], **GRID, alpha=10),
        dtypes=EVERY_TYPE,
    ),
    addition(
        reference.sub,
        bounds.sub,
        known("alpha", [[-3, -5], [0, -2]], **GRID, alpha=2),
        options={**EITHER_SCALAR, "alpha": FACTORS},
    ),
    spec(
        reference.mul,
        bounds.mul,
        known("broadcast", [[2, 3], [8, 12]], **GRID),
        dtypes=EVERY_TYPE,
        options=SCALAR,
        sample_inputs=lambda d: pair(d, independent),
    ),
    division(
        reference.div,
        bounds.div,
        known("integers", [3.5, -3.5, -3.5, 3.5], **WHOLE),
        known("trunc", [3, -3, -3, 3], **SIGNS, rounding_mode="trunc"),
        known("floor", [3, -4, -4, 3], **WHOLE, rounding_mode="floor"),
        dtypes=EVERY_TYPE,
        options={**EITHER_SCALAR, "rounding_mode": (None, "trunc", "floor")},
        sample_inputs=lambda d: pair(d, dividing) | {"rounding_mode": d["rounding_mode"]},
        error_inputs={**BY_ZERO, "unknown rounding_mode": lambda a: {"rounding_mode": "round"}},
        examples=12,
    ),
    spec(
        reference.pow,
        bounds.pow,
        known("roots_and_signs", [3, -8, 1, 0.25], input=[9, -2, 0, 2], exponent=[0.5, 3, 0, -2]),
        options={"scalar": ("none", "exponent", "input")},
        sample_inputs=lambda d: pair(d, powers, input=BASES, exponent=EXPONENTS),
        features=power_features,
        positive=["input", "exponent"],
        examples=12,
    ),
    division(
        reference.remainder,
        bounds.remainder,
        known("sign_of_the_divisor", [1, 1, -1, -1], **SIGNS),
    ),
    division(
        reference.floor_divide,
        bounds.floor_divide,
        known("signs", [3, -4, -4, 3], **SIGNS),
        examples=24,
    ),
    spec(
        reference.addcmul,
        bounds.addcmul,
        known("value", [61, -79], input=[1], tensor1=[2, -4], tensor2=[3, 2], value=10),
        options={"value": FACTORS},
        sample_inputs=partial(term_inputs, independent),
        features=partial(factor_features, "value"),
    ),
    spec(
        reference.addcdiv,
        bounds.addcdiv,
        known("value", [6, -19], input=[1], tensor1=[2, -4], tensor2=[4, 2], value=10),
        dtypes=FLOATS,
        options={"value": FACTORS},
        sample_inputs=partial(term_inputs, divisible),
        features=quotient_features,
        positive=["tensor2"],
    ),
]
