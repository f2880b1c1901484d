"""Comparisons, tests of one number, and logical and bitwise operators."""

from collections.abc import Iterator
from functools import partial
from math import inf, nan
from typing import Any

import numpy as np

from ...adapters.native import EVERY_TYPE, INTEGERS, NUMBERS
from ...engine import values
from ...engine.draw import Draw
from ...engine.explainer import Explainer, Index, Mistake, number, numbers, other_values, place
from ...engine.options import Options
from ...engine.params import Data
from ...engine.results import Trace
from ...engine.spec import Args, OpSpec
from ...reference import logic as reference
from ...reference.arguments import Array, Call, data, is_floating
from ...reference.bounds import logic as bounds
from ..common import unary
from ..common.axes import Shape, shape_of
from ..common.binary import (
    EITHER_SCALAR,
    SCALAR,
    binary_spec,
    dtype_of,
    exceeds,
    first_two,
    independent,
    pair,
)
from ..common.complex_logic import comparing
from ..common.complex_specs import extended, in_either_part, with_complex
from ..common.elementwise import known, ordinary
from ..common.exact import (
    NOT_FLOATS,
    PHRASES,
    Reference,
    any_bits,
    bit_patterns,
    close_together,
    neighbours,
    of_one,
    with_specials,
    with_zeros,
)

BITS = (*INTEGERS, "bool")
TOLERANCES = {
    "default": (1e-5, 1e-8),
    "relative": (0.01, 0),
    "absolute": (0, 0.25),
    "both": (0.5, 0.1),
    "zero": (0, 0),
}
"""Pairs of rtol and atol."""
NEARLY_EQUAL = 1.01e-15


def comparison_inputs(d: Draw) -> Args:
    args = pair(d, close_together)
    x, other = args.values()
    if isinstance(other, np.ndarray) or d.dtype == "bool":
        return args
    if is_floating(x):
        own = ordinary(np.full(x.shape, float(other)), d.dtype)
        return args | {"input": np.where(d.rng.random(x.shape) < 0.3, neighbours(d, own), x)}
    return args | {"other": other + d.choice([0, 0, 0.5]) if abs(other) < 2**20 else other}


def comparison_features(args: Call) -> dict[str, Any]:
    gap = abs(np.subtract(*first_two(args), dtype=np.float64))
    return {
        "fractional_scalar": dtype_of(args).kind in "biu" and isinstance(args["other"], float),
        "nearly_equal": ((gap > 0) & (gap <= NEARLY_EQUAL)).any(),
    }


def truth_values(d: Draw, first: Shape, second: Shape) -> tuple[Array, Array]:
    a, b = independent(d, first, second)
    return with_zeros(d, a), with_zeros(d, b)


def isclose_inputs(d: Draw) -> Args:
    args, (rtol, atol) = pair(d, close_together), TOLERANCES[d["tolerances"]]
    a, b = args["input"], data("other", args["other"])
    if a.shape == np.broadcast(a, b).shape and d.dtype != "bool":
        # Just inside and just outside the limit, on both sides.
        steps = d.rng.choice([0.5, 0.9, 1.1, 1.5, 3], a.shape) * values.signs(d.rng, a.shape)
        near = b + steps * (atol + rtol * abs(b * 1.0))
        if is_floating(a):
            near = ordinary(near, d.dtype)
        else:
            most = np.iinfo(a.dtype).max // 2
            near = np.clip(near, -most * (d.dtype != "uint8"), most).astype(a.dtype)
        a = np.where(d.rng.random(a.shape) < 0.6, near, a)
    if d["equal_nan"] and is_floating(a) and d.one_in(2):
        a, args["other"] = (values.sprinkled(d.rng, x, "nan") for x in (a, args["other"]))
    tolerances = {"rtol": float(rtol), "atol": float(atol)}
    return args | {"input": a, "equal_nan": d["equal_nan"]} | tolerances


def isclose_features(args: Call) -> dict[str, Any]:
    given = args["rtol"], args["atol"]
    kind = ("zero", "relative", "absolute", "both")[(given[0] > 0) + 2 * (given[1] > 0)]
    kind = "default" if given == TOLERANCES["default"] else kind
    a, b = (x * 1.0 for x in first_two(args))
    excess = abs(a - b) - (args["atol"] + args["rtol"] * abs(b))
    just_outside = ((excess > 0) & (excess <= NEARLY_EQUAL)).any()
    return {"tolerances": kind, "equal_nan": args["equal_nan"], "just_outside": just_outside}


def isin_inputs(d: Draw) -> Args:
    x = d.data(*shape_of(d, 0 if d["scalar"] == "elements" else d.choice(unary.RANKS), cost=2))
    count = d.integer(1, 8) if d["tests"] == "few" else d.rung(256) + 60
    shape = d.choice([(count,), (count,), (1, count), (2, (count + 1) // 2)])
    tests = d.data(*() if d["scalar"] == "test_elements" else shape)
    if x.size:
        own = neighbours(d, np.asarray(d.rng.choice(x.ravel(), tests.shape)))
        tests = np.where(d.rng.random(tests.shape) < 0.6, own, tests)
    elif tests.ndim and d.one_in(2):
        x, tests = d.data(3), d.data(0)
    args: Args = {"elements": x, "test_elements": tests}
    if d["assume_unique"]:
        args = {name: without_repeats(x) for name, x in args.items()}
    if d["scalar"] != "none":
        args[d["scalar"]] = data("scalar", args[d["scalar"]]).item()
    return args | {name: d[name] for name in ("assume_unique", "invert")}


def without_repeats(x: Array) -> Array:
    first = np.unique(data("x", x), return_index=True)[1]
    return x if first.size == x.size else x.ravel()[np.sort(first)]


def isin_features(args: Call) -> dict[str, Any]:
    given = {name: args[name] for name in ("elements", "test_elements")}
    scalars = (name for name, x in given.items() if not isinstance(x, np.ndarray))
    # With so few test elements, NumPy and both frameworks compare all pairs. With more, they sort.
    few = np.size(args["test_elements"]) < 10 * np.size(args["elements"]) ** 0.145
    gaps = np.diff(np.unique(np.concatenate([data(n, x).ravel() * 1.0 for n, x in given.items()])))
    return {name: args[name] for name in ("assume_unique", "invert")} | {
        "nearly_equal": (gaps <= NEARLY_EQUAL).any(),
        "scalar": next(scalars, "none"),
        "tests": "few" if few else "many",
        "rank": np.ndim(args["elements"]),
        "repeats": any(without_repeats(np.asarray(x)).size < np.size(x) for x in given.values()),
        "past_float32": exceeds(given, 24),
    }


def isin_trace(args: Call, index: Index) -> Trace:
    x, tests = np.asarray(args["elements"])[index], np.ravel(args["test_elements"])
    among = "is" if reference.isin(np.asarray(x), args["test_elements"]) else "is not"
    steps = [f"{place('elements', index)} = {number(x, 17)} {among} among {numbers(tests)}"]
    return Trace((*steps, *["invert gives the opposite"] * args["invert"]))


def isin_mistakes(args: Call) -> Iterator[Mistake]:
    yield from other_values(args, "invert", (False, True))
    if np.size(tests := args["test_elements"]) > 1:
        yield Mistake("the last test element is missed", {"test_elements": tests.ravel()[:-1]})


def of_two(function: Reference, right: list[int], operands: Args, **fields: Any) -> OpSpec:
    bound, table = partial(bounds.exact, function), known("table", right, **operands)
    return binary_spec(function, bound, table, phrases=PHRASES, **fields)


KINDS = [0, -2, inf, -inf, nan]
NIBBLES = {"input": np.array([12, -4]), "other": np.array([10, 5])}

of_any_two = partial(of_two, dtypes=EVERY_TYPE, examples=6)
comparison = partial(
    of_any_two,
    operands={"input": [1, 2, 3, nan, 0], "other": [2, 2, 2, nan, -0.0]},
    options=SCALAR,
    sample_inputs=comparison_inputs,
    features=comparison_features,
)
logical = partial(
    of_any_two,
    operands={"input": [0, 0, 0.5, nan], "other": [0, -3, 0, 2]},
    sample_inputs=lambda d: pair(d, truth_values),
)
bitwise = partial(
    of_two,
    operands=NIBBLES,
    dtypes=BITS,
    options=EITHER_SCALAR,
    sample_inputs=lambda d: pair(d, bit_patterns),
    error_inputs=NOT_FLOATS,
    examples=12,
)

REAL = [
    comparison(reference.eq, [0, 1, 0, 0, 1]),
    comparison(reference.ne, [1, 0, 1, 1, 0]),
    comparison(reference.lt, [1, 0, 0, 0, 0]),
    comparison(reference.le, [1, 1, 0, 0, 1]),
    comparison(reference.gt, [0, 0, 1, 0, 0]),
    comparison(reference.ge, [0, 1, 1, 0, 1]),
    binary_spec(
        reference.isclose,
        bounds.isclose,
        known("relative_to_other", [1, 0], input=[6, 10], other=[10, 6], rtol=0.5),
        known("specials", [1, 0, 1], input=[inf, 1, nan], other=[inf, inf, nan], equal_nan=True),
        dtypes=EVERY_TYPE,
        options={"tolerances": tuple(TOLERANCES), "equal_nan": (False, True)},
        sample_inputs=isclose_inputs,
        features=isclose_features,
        error_inputs={"a negative rtol": lambda a: {"rtol": -0.5}},
        phrases=PHRASES,
        examples=28,
    ),
    OpSpec(
        reference.isin,
        bound=bounds.isin,
        dtypes=NUMBERS,
        params={"elements": Data(), "test_elements": Data()},
        options=Options(
            {
                "tests": ("few", "many"),
                "scalar": ("none", "test_elements", "elements"),
                **dict.fromkeys(("assume_unique", "invert"), (False, True)),
            },
            lambda row: (row["tests"], row["scalar"]) != ("many", "test_elements"),
        ),
        sample_inputs=isin_inputs,
        features=isin_features,
        known_values=[
            known("table", [1, 0, 0, 1, 0], elements=KINDS, test_elements=[-inf, nan, 0])
        ],
        explainer=Explainer(isin_trace, isin_mistakes, phrases=PHRASES),
        examples=12,
    ),
    of_one(reference.isnan, known("table", [0, 0, 0, 0, 1], input=KINDS), with_specials),
    of_one(reference.isinf, known("table", [0, 0, 1, 1, 0], input=KINDS), with_specials),
    of_one(reference.isfinite, known("table", [1, 1, 0, 0, 0], input=KINDS), with_specials),
    logical(reference.logical_and, [0, 0, 0, 1]),
    logical(reference.logical_or, [0, 1, 1, 1]),
    logical(reference.logical_xor, [0, 1, 1, 0]),
    of_one(reference.logical_not, known("table", [1, 0, 0, 0, 0], input=KINDS), with_zeros),
    bitwise(reference.bitwise_and, [8, 4]),
    bitwise(reference.bitwise_or, [14, -3]),
    bitwise(reference.bitwise_xor, [6, -7]),
    of_one(
        reference.bitwise_not,
        known("table", [-13, 3], input=NIBBLES["input"]),
        any_bits,
        BITS,
        error_inputs=NOT_FLOATS,
    ),
]
SPECS = extended(
    REAL,
    {
        "eq ne isclose": comparing,
        "isnan isinf isfinite logical_and logical_or logical_xor logical_not": partial(
            with_complex, lift=in_either_part
        ),
    },
)
