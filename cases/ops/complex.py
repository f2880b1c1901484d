"""The operators that make complex numbers or take them apart."""

from collections.abc import Callable, Iterator
from functools import partial
from math import pi
from typing import Any

import numpy as np

from ...adapters.native import COMPLEX, EVERY_TYPE, WIDE_FLOATS, part_type
from ...engine import values
from ...engine.draw import Draw
from ...engine.explainer import Explainer, Index, Mistake, number, place
from ...engine.memory_estimates import BROADCAST
from ...engine.options import Options
from ...engine.params import Data
from ...engine.results import Trace
from ...engine.spec import Args, KnownValue, OpSpec
from ...reference import parts as reference
from ...reference.arguments import Array, Call, from_parts, in_double
from ...reference.bounds import parts as bounds
from ...reference.bounds.precision import FORMATS
from ..common import binary
from ..common.axes import Shape, describe_broadcast, shape_of
from ..common.elementwise import POSITIVE, known, ordinary
from ..common.invalid import resized
from ..common.unary import RANKS, draw_input

ALL_TYPES = (*COMPLEX, *EVERY_TYPE)
CORNERS = (0.0, -0.0, 1.0, -1.0)
QUARTER_TURNS = [k * pi / 2 for k in range(-4, 5)]
PHRASES = binary.PHRASES | {
    "on_the_cut": "an input on the negative real axis",
    "zero": "an input of zero",
    "zero_abs": "an abs of zero",
    "tiny_abs": "an abs that is nearly subnormal, or less",
    "largest_abs": "an abs within a few roundings of the largest number",
    "length_overflows": "an input whose absolute value overflows",
    "twice_length_overflows": "an input whose absolute value overflows if it is doubled",
    "tiny_length": "an input whose absolute value is subnormal",
    "square_out_of_range": "an input whose squared absolute value leaves the type's range",
}


def draw_numbers(d: Draw, shape: Shape) -> Array:
    """Draw complex numbers: ordinary ones, on or near an axis, or of any size.

    A special case may have every pair of zeros, ones and its special values.
    """
    if d.dtype not in COMPLEX:
        return d.data(*shape)
    part, pairs, rng = part_type(d.dtype), (*shape, 2), d.rng
    region, format = d.choice(("ordinary", "axes", "scales")), FORMATS[part]
    if d.row.get("special") in values.LONE_SPECIALS and d.one_in(2):
        pool = np.array([*CORNERS, *values.special_values(part, d["special"])], part)
        return rng.choice(pool, pairs).view(d.dtype)[..., 0]
    if region == "ordinary":
        return d.data(*shape)
    if region == "axes":
        factor = rng.choice([0, format.unit**2, format.unit, 1, 1, 1], pairs)
    else:
        factor = 2 ** rng.uniform(np.log2(format.normal), np.log2(format.largest) - 8, (*shape, 1))
    return ordinary(rng.standard_normal(pairs) * factor, part).view(d.dtype)[..., 0]


def sample_numbers(d: Draw) -> Args:
    return {"input": draw_numbers(d, shape_of(d, d.choice(RANKS), cost=3))}


def sample_pairs(d: Draw) -> Args:
    return {"input": d.data(*shape_of(d, d.choice(RANKS), cost=3), 2)}


def sample_complex(d: Draw) -> Args:
    first, second = binary.shapes(d)
    return {"real": d.data(*first), "imag": d.data(*second)}


def sample_polar(d: Draw) -> Args:
    first, second = binary.shapes(d)
    angle = draw_input(d, second, QUARTER_TURNS, may_grow=False)
    return {"abs": np.asarray(abs(d.data(*first))), "angle": angle}


def number_features(args: Call) -> dict[str, Any]:
    if (z := args["input"]).dtype.kind != "c":
        return {"rank": z.ndim}
    format, finite = FORMATS[part_type(z.dtype.name)], np.isfinite(z)
    length = abs(in_double(z))
    in_range = (length > 2 * format.normal**0.5) & (length < format.largest**0.5 / 2)
    return {
        "rank": z.ndim,
        "zero": bool((z == 0).any()),
        "on_the_cut": bool(((z.real < 0) & (z.imag == 0)).any()),
        "length_overflows": bool((finite & (length > format.largest)).any()),
        "twice_length_overflows": bool((finite & (length > format.largest / 2)).any()),
        "tiny_length": bool(((length > 0) & (length < format.normal)).any()),
        "square_out_of_range": bool((finite & (z != 0) & ~in_range).any()),
    }


def pair_features(args: Call) -> dict[str, Any]:
    first, second = args.values()
    found = describe_broadcast(first.shape, second.shape)
    found["axes"] = ("none", "one", "several")[min(found.pop("rank"), 2)]
    if "abs" in args:
        format = FORMATS[first.dtype.name]
        found["zero_abs"] = bool((first == 0).any())
        found["largest_abs"] = bool((first > format.largest * (1 - 8 * format.unit)).any())
        found["tiny_abs"] = bool(((first > 0) & (first < format.normal / format.unit)).any())
    return found


def mismatched(first: Shape, second: Shape, args: Args) -> Args:
    pairs = zip(args.items(), (first, second), strict=True)
    return {name: np.resize(x, shape) for (name, x), shape in pairs}


def swapped(args: Call) -> Iterator[Mistake]:
    first, second = args
    yield Mistake(f"{first} and {second} are swapped", {first: args[second], second: args[first]})


def conjugated(args: Call) -> Iterator[Mistake]:
    if (z := args["input"]).dtype.kind == "c":
        yield Mistake("the input is conjugated", {"input": z.conj()})


def part_trace(args: Call, index: Index) -> Trace:
    source = f"{place('input', index[:-1])} = {number(args['input'][index[:-1]])}"
    return Trace(
        (f"{place('out', index)} is the {('real', 'imaginary')[index[-1]]} part of {source}",)
    )


def pair_trace(args: Call, index: Index) -> Trace:
    parts = (
        f"{place('input', [*index, at])} = {number(args['input'][*index, at])}" for at in (0, 1)
    )
    return Trace((f"{place('out', index)} has the parts {' and '.join(parts)}",))


def of_two(function: Callable[..., Array], *known_values: KnownValue, **fields: Any) -> OpSpec:
    return OpSpec(
        function,
        # The half types would need a complex type of their own, which NumPy lacks.
        dtypes=WIDE_FLOATS,
        options=Options(binary.SHAPE_OPTIONS, binary.valid, usual={"axes": "several"}),
        error_inputs={why: partial(mismatched, *pair) for why, pair in binary.MISMATCHES.items()},
        features=pair_features,
        explainer=Explainer(partial(binary.trace, function), swapped, phrases=PHRASES),
        known_values=known_values,
        memory=BROADCAST,
        elementwise=True,
        examples=16,
        **fields,
    )


def of_one(
    function: Callable[..., Array],
    right: Any,
    back: Callable[[Array], Array] | None = None,
    trace: Callable[[Call, Index], Trace] | None = None,
    **fields: Any,
) -> OpSpec:
    """Return the spec of a function that gives `right` for 3 + 4i, −2 and −i.

    One that only copies parts has `back`, which makes its gradient from the upstream one. One that
    changes the shape has a `trace` of its own.
    """
    exact = back and {
        "bound": partial(bounds.exact, function),
        "gradient": partial(bounds.sent_back, back),
    }
    usual = {
        "dtypes": ALL_TYPES,
        "sample_inputs": sample_numbers,
        "known_values": [known("three numbers", right, input=THREE)],
        "examples": 8,
    }
    return OpSpec(
        function,
        params={"input": Data()},
        features=number_features,
        explainer=Explainer(trace or partial(binary.trace, function), conjugated, phrases=PHRASES),
        elementwise=trace is None,
        **{**(exact or {}), **usual, **fields},
    )


THREE = np.array([3 + 4j, -2, 0 - 1j], np.complex64)
THEIR_PARTS = [[3, 4], [-2, 0], [0, -1]]
ZERO = np.zeros(())

SPECS = [
    of_two(
        reference.complex,
        known("broadcast", [1 + 3j, 2 + 3j], real=[1, 2], imag=[3]),
        bound=partial(bounds.exact, reference.complex),
        gradient=bounds.complex_gradient,
        params={"real": Data(), "imag": Data()},
        sample_inputs=sample_complex,
    ),
    of_two(
        reference.polar,
        known("three, four, five", [2, 3 + 4j], abs=[2, 5], angle=[0, 0.927295218]),
        bound=bounds.polar,
        gradient=bounds.polar_gradient,
        params={"abs": Data(POSITIVE), "angle": Data()},
        sample_inputs=sample_polar,
    ),
    of_one(reference.real, [3, -2, 0], lambda up: from_parts(up, ZERO)),
    of_one(reference.imag, [4, 0, -1], partial(from_parts, ZERO), dtypes=COMPLEX),
    of_one(reference.conj, [3 - 4j, -2, 1j], np.conj),
    of_one(
        reference.angle,
        [0.927295218, pi, -pi / 2],
        bound=bounds.angle,
        gradient=bounds.angle_gradient,
        examples=16,
    ),
    of_one(
        reference.sgn,
        [0.6 + 0.8j, -1, -1j],
        bound=bounds.sgn,
        gradient=bounds.sgn_gradient,
        examples=16,
    ),
    of_one(
        reference.view_as_real, THEIR_PARTS, reference.view_as_complex, part_trace, dtypes=COMPLEX
    ),
    of_one(
        reference.view_as_complex,
        None,
        reference.view_as_real,
        pair_trace,
        dtypes=WIDE_FLOATS,
        sample_inputs=sample_pairs,
        known_values=[known("three numbers", THREE.tolist(), input=THEIR_PARTS)],
        error_inputs={
            "three parts": lambda a: {"input": resized(a["input"], -1, 1)},
            "one part": lambda a: {"input": resized(a["input"], -1, -1)},
            "0-d input": lambda a: {"input": np.resize(a["input"], ())},
        },
    ),
]
