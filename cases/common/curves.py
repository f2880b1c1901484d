"""Cases for a function of one number: where to look, and what to say of the numbers."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from math import prod
from typing import Any

import numpy as np
from numpy.random import Generator

from ... import reference
from ...adapters.native import FLOATS
from ...engine import values
from ...engine.draw import Draw
from ...engine.options import Options, Row
from ...reference.arguments import Array
from ...reference.bounds import curves
from ...reference.bounds.precision import FLOAT32, FORMATS, Format
from ..catalogue import FAMILY_OF
from ..define import Args, Definition, ErrorInput, Meaning
from ..explainers.unary import explainer
from .axes import Shape, shape_of

RANKS = (1, 2, 1, 3, 2, 4, 5, 0)
SURVEYS = ("ordinary", "ordinary", "stretch", "mark", "everywhere", "everywhere")
STRETCHES = (1, 4, 12, 40, 120, 800)
SURVEYED = 192
"""A case that looks everywhere has at least this many elements."""
WHOLE_LINE = (-np.inf, np.inf)
COST = 2
"""Judging an element takes a running error analysis, and so longer than moving it."""


@dataclass(frozen=True)
class Fact:
    """Something that may be true of a call, for the ledger's conditions."""

    name: str
    phrase: str
    holds: Callable[[Array, Mapping[str, Any]], Any]
    """From the input in float64 and the call. It is true if it is so for any element."""


def format_of(args: Mapping[str, Any]) -> Format:
    """The result's."""
    return FORMATS.get(args["input"].dtype.name, FLOAT32)


def exp_limit(args: Mapping[str, Any]) -> float:
    """Where exp overflows. Kernels take it of float16 in float32."""
    return float(np.log(max(format_of(args).largest, FLOAT32.largest)))


ZERO = Fact("zero", "an input of zero", lambda x, a: x == 0)
SQUARE_OVERFLOWS = Fact(
    "square_overflows",
    "an input whose square nearly overflows, or more",
    lambda x, a: np.isfinite(x) & (abs(x) > np.sqrt(format_of(a).largest) / 2),
)


@dataclass(frozen=True)
class Survey:
    """What the generator must know of one function, besides the edges of its pieces."""

    dtypes: tuple[str, ...] = FLOATS
    marks: Sequence[float] = ()
    """Zeros, poles, ties, and other points at which a kernel may change its method."""
    domain: tuple[float, float] = WHOLE_LINE
    parameters: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    valid: Callable[[Row], bool] = lambda row: True
    floating: Callable[[Row], bool] = lambda row: False
    breaks: Mapping[str, ErrorInput] = field(default_factory=dict)
    facts: Sequence[Fact] = ()
    more: Callable[[Draw, Array], Args] = lambda d, x: {}
    """Further or changed arguments, given the input."""
    examples: int = 6


def definition(name: str, row: curves.Row, survey: Survey) -> Definition:
    function = getattr(reference, name)
    facts = [ZERO, *survey.facts]
    bounds = partial(row.expect, function), partial(row.expect_gradient, function)

    def arguments(d: Draw) -> Args:
        parameters = {key: d[key] for key in survey.parameters}
        marks = [*row.curve_for(parameters).edges, *survey.marks, *survey.domain]
        x = numbers(d, shape_of(d, d.choice(RANKS), cost=COST), marks, survey.domain)
        return {"input": x} | parameters | survey.more(d, x)

    def describe(args: Mapping[str, Any]) -> dict[str, Any]:
        given = {key: args[key] for key in survey.parameters}
        return given | {"rank": args["input"].ndim} | facts_of(facts, args)

    return Definition(
        name,
        Meaning(FAMILY_OF[name], function, *bounds, row.formula),
        survey.dtypes,
        data=("input",),
        options=Options(survey.parameters, survey.valid, floating=survey.floating),
        arguments=arguments,
        describe=describe,
        breaks=survey.breaks,
        explainer=explainer(name, {fact.name: fact.phrase for fact in facts}),
        examples=survey.examples,
        elementwise=True,
    )


def facts_of(facts: Sequence[Fact], args: Mapping[str, Any]) -> dict[str, bool]:
    with np.errstate(all="ignore"):
        x = args["input"].astype(np.float64)
        return {fact.name: bool(np.any(fact.holds(x, args))) for fact in facts}


def numbers(
    d: Draw,
    shape: Shape,
    marks: Sequence[float],
    domain: tuple[float, float] = WHOLE_LINE,
    may_grow: bool = True,
) -> Array:
    """Data for a function. Most cases keep to one region, so that no known fault hides the rest."""
    survey, inside = d.choice(SURVEYS), not d.one_in(5)
    if "float" not in d.dtype:
        x = d.data(*shape)
        bounded = inside and d.dtype != "bool" and domain != WHOLE_LINE
        return np.asarray(x.clip(*domain)).astype(d.dtype) if bounded else x
    format, rng = FORMATS[d.dtype], d.rng
    if may_grow and survey != "ordinary" and shape and 0 not in shape:
        least = SURVEYED if survey == "everywhere" else SURVEYED // 8
        shape = (*shape[:-1], shape[-1] * -(-least // prod(shape)))
    size, spots = prod(shape), [0, *(mark for mark in marks if np.isfinite(mark))]
    if survey == "ordinary":
        x = d.data(size).astype(np.float64)
    elif survey == "stretch":
        x = rng.uniform(-1, 1, size) * d.choice(STRETCHES)
    elif survey == "mark":
        x = around(rng, np.full(size, float(d.choice(spots))), format)
    else:
        x = everywhere(rng, size, spots, format)
    # Subnormal and extreme numbers have a check of their own.
    x = np.clip(folded(x, *domain) if inside else x, -format.largest / 32, format.largest / 32)
    return values.rounded(np.where(abs(x) < format.normal, 0, x), d.dtype).reshape(shape)


def around(rng: Generator, centres: Array, format: Format) -> Array:
    """The centres themselves, their next neighbours, and points at every distance up to 1."""
    size, scale = centres.size, np.where(centres == 0, 1, abs(centres))
    spacing = np.where(centres == 0, format.normal, np.ldexp(format.unit, np.frexp(centres)[1]))
    close = rng.integers(-2, 3, size) * spacing / rng.integers(1, 3, size)
    far = values.signs(rng, (size,)) * scale * 2 ** -rng.uniform(0, format.digits + 2, size)
    return np.asarray(centres + np.choose(rng.integers(0, 4, size), [0, close, far, far]))


def everywhere(rng: Generator, size: int, marks: Sequence[float], format: Format) -> Array:
    """Around the marks and where exp or a square leaves the type's range, and at every scale."""
    ends = np.log([format.largest, format.normal, format.subnormal, format.unit])
    limits = np.array([*ends, ends[0] + np.log(2), np.sqrt(format.largest), 1 / format.unit / 2])
    sign, exponents = values.signs(rng, (size,)), np.log2([format.normal, format.largest / 32])
    centres = np.where(
        rng.random(size) < 0.7, rng.choice(marks, size), sign * rng.choice(limits, size)
    )
    near = around(rng, centres, format)
    stretched = rng.uniform(-1, 1, size) * rng.choice(STRETCHES, size)
    scaled = sign * 2 ** rng.uniform(exponents[0], exponents[1], size)
    return np.asarray(np.choose(rng.integers(0, 4, size), [near, near, stretched, scaled]))


def folded(x: Array, low: float, high: float) -> Array:
    """Into the domain. What lies inside stays as it is."""
    if np.isfinite(high):
        x = np.where(abs(x) > high, high / x, x)
    return np.where(x < low, 2 * low - x, x) if np.isfinite(low) else x
