"""The spec of a function of one number, and the inputs on which such functions go wrong."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from inspect import signature
from math import prod
from typing import Any

import numpy as np
from numpy.random import Generator

from ...engine import values
from ...engine.draw import Draw
from ...engine.explainer import Explainer, Index, Mistake, number, other_values, place
from ...engine.options import Options
from ...engine.params import Data
from ...engine.results import Trace
from ...engine.spec import Args, KnownValue, OpSpec
from ...reference.arguments import Array
from ...reference.bounds.curves import UnaryBound
from ...reference.bounds.precision import FLOAT32, FORMATS, Format
from .axes import Shape, shape_of
from .elementwise import POSITIVE, PROBABILITIES, away_from_zero, described, known, ordinary

RANKS = (1, 2, 1, 3, 2, 4, 5, 0)
REGIONS = ("ordinary", "ordinary", "interval", "point", "everywhere", "everywhere", "everywhere")
HALF_WIDTHS = (1, 4, 12, 40, 120, 800)
LEAST_EVERYWHERE = 192
"""A case with inputs from everywhere has at least this many elements."""
WHOLE_LINE = (-np.inf, np.inf)
COST = 2
"""An element with a running error analysis takes longer to judge than one that is only moved."""
NO_OPTIONS = Options({})


@dataclass(frozen=True)
class Feature:
    """A fact about a call that the ledger's conditions can name."""

    name: str
    phrase: str
    holds: Callable[[Array, Mapping[str, Any]], Any]
    """Takes the input in float64, and the call. One true element makes the feature true."""


def format_of(args: Mapping[str, Any]) -> Format:
    """Return the floating-point format of the result."""
    return FORMATS.get(args["input"].dtype.name, FLOAT32)


def exp_limit(args: Mapping[str, Any]) -> float:
    """Return the input at which exp overflows. Kernels compute it in float32 for float16."""
    return float(np.log(max(format_of(args).largest, FLOAT32.largest)))


def overflows(name: str, what: str, step: Callable[[Array, Mapping[str, Any]], Array]) -> Feature:
    """Return the feature that a step of the usual formula overflows, or may when it is rounded."""

    def holds(x: Array, args: Mapping[str, Any]) -> Array:
        format = format_of(args)
        return np.isfinite(x) & (abs(step(x, args)) > format.largest * (1 - 8 * format.unit))

    return Feature(name, f"an input at which {what} overflows", holds)


ZERO = Feature("zero", "an input of zero", lambda x, a: x == 0)
SQUARE_OVERFLOWS = Feature(
    "square_overflows",
    "an input whose square nearly overflows, or more",
    lambda x, a: np.isfinite(x) & (abs(x) > np.sqrt(format_of(a).largest) / 2),
)


def unary_spec(
    reference: Callable[..., Array],
    bound: UnaryBound,
    table: Mapping[float, float],
    points: Sequence[float] = (),
    domain: tuple[float, float] = WHOLE_LINE,
    *,
    options: Options = NO_OPTIONS,
    features: Sequence[Feature] = (),
    adjust: Callable[[Draw, Array], Args] = lambda d, x: {},
    known_values: Sequence[KnownValue] = (),
    phrases: Mapping[str, str] | None = None,
    examples: int | None = None,
    **fields: Any,
) -> OpSpec:
    """Return the spec of a function of one number. `fields` go to `OpSpec` as they are.

    `table` maps a few inputs to their known results. `points` are zeros, poles, ties, and other
    inputs at which a kernel may change its method; the edges of the bound's pieces are added to
    them. Each option is a parameter. `adjust` returns further or changed arguments for an input.
    """
    features = [ZERO, *features]

    def sample_inputs(d: Draw) -> Args:
        parameters = {name: d[name] for name in options.values}
        all_points = [*bound.curve_for(parameters).edges, *points, *domain]
        ends = range_ends(reference, FORMATS.get(d.dtype, FLOAT32), *parameters.items())
        x = draw_input(d, shape_of(d, d.choice(RANKS), cost=COST), all_points, domain, ends)
        return {"input": x} | parameters | adjust(d, x)

    def describe(args: Mapping[str, Any]) -> dict[str, Any]:
        x = args["input"].astype(np.float64)
        found = {name: args[name] for name in options.values} | {"rank": x.ndim}
        return found | {each.name: bool(np.any(each.holds(x, args))) for each in features}

    fill = PROBABILITIES if domain[1] < np.inf else POSITIVE if domain[0] > -np.inf else None
    words = {"rank": "{} axes", **{each.name: each.phrase for each in features}, **(phrases or {})}
    tabled = [known("table", [*table.values()], input=[*table])] if table else []
    return OpSpec(
        reference,
        bound=described(bound.forward_text, bound.forward, reference),
        gradient=described(bound.gradient_text, bound.gradient, reference),
        params={"input": Data(fill)},
        options=options,
        sample_inputs=sample_inputs,
        features=describe,
        known_values=[*tabled, *known_values],
        explainer=Explainer(
            partial(trace, reference), partial(mistakes, reference, options), phrases=words
        ),
        examples=examples or (8 if options.values else 6),
        elementwise=True,
        **fields,
    )


def trace(reference: Callable[..., Array], args: Mapping[str, Any], index: Index) -> Trace:
    x, name = np.asarray(args["input"][index]), reference.__name__
    given = {key: value for key, value in args.items() if key != "input"}
    call = ", ".join([number(x, 17), *(f"{key}={value!r}" for key, value in given.items())])
    result = f"{name}({call}) = {number(reference(input=x, **given), 17)}"
    return Trace((f"{place('out', index)} is {name} of {place('input', index)}: {result}",))


def mistakes(
    reference: Callable[..., Array], options: Options, args: Mapping[str, Any]
) -> Iterator[Mistake]:
    for key, parameter in signature(reference).parameters.items():
        if parameter.default is parameter.empty:
            yield from other_values(args, key, options.values.get(key, ()))
        elif args[key] != parameter.default:
            yield Mistake(f"{key}={args[key]!r} is ignored", {key: parameter.default})


def draw_input(
    d: Draw,
    shape: Shape,
    points: Sequence[float],
    domain: tuple[float, float] = WHOLE_LINE,
    ends: Sequence[float] = (),
    may_grow: bool = True,
) -> Array:
    """Draw an input. Most keep to one region, so that a known defect cannot hide the others.

    `ends` are inputs whose results are just within the type's range.
    """
    region, inside = d.choice(REGIONS), not d.one_in(5)
    if "float" not in d.dtype:
        x = away_from_zero(d, shape) if region == "everywhere" else d.data(*shape)
        bounded = inside and d.dtype != "bool" and domain != WHOLE_LINE
        return np.asarray(x.clip(*domain)).astype(d.dtype) if bounded else x
    format, rng = FORMATS[d.dtype], d.rng
    if d.row.get("special") in ("extreme", "mixed"):
        region = "everywhere"
    if may_grow and region != "ordinary" and shape and 0 not in shape:
        least = LEAST_EVERYWHERE if region == "everywhere" else LEAST_EVERYWHERE // 8
        shape = (*shape[:-1], shape[-1] * -(-least // prod(shape)))
    size, points = prod(shape), [0, *filter(np.isfinite, points)]
    if region == "ordinary":
        x = d.data(size).astype(np.float64)
    elif region == "interval":
        x = rng.uniform(-1, 1, size) * d.choice(HALF_WIDTHS)
    elif region == "point":
        x = around(rng, np.full(size, float(d.choice(points))), format)
    else:
        x = everywhere(rng, size, points, ends, format)
    x = ordinary(into_domain(x, *domain) if inside else x, d.dtype)
    if "special" in d.row and region == "everywhere":
        top = values.signs(rng, (size,)) * format.largest * 2 ** -rng.uniform(0, 4, size)
        x = np.where(rng.random(size) < 0.2, values.rounded(top, d.dtype), x)
    return x.reshape(shape)


@cache
def range_ends(
    reference: Callable[..., Array], format: Format, *parameters: tuple[str, Any]
) -> tuple[float, ...]:
    """Find inputs whose results are about to overflow or underflow. A step often does so first."""
    powers = np.ldexp(1.0, np.arange(-126, 127))
    grid = np.concatenate([-powers[::-1], powers])
    levels = np.array([format.largest / 1.2, format.largest / 6, format.normal * 3])

    def size(x: Array) -> Array:
        return abs(reference(input=x, **dict(parameters)))

    # Bisect each interval of the grid in which the result passes a level.
    sizes = size(grid)
    above, defined = sizes > levels[:, None], ~np.isnan(sizes)
    passes = (above[:, :-1] != above[:, 1:]) & defined[:-1] & defined[1:]
    level, at = np.nonzero(passes)
    low, high = grid[at], grid[at + 1]
    for _ in range(16):
        middle = (low + high) / 2
        as_low = (size(middle) > levels[level]) == above[level, at]
        low, high = np.where(as_low, middle, low), np.where(as_low, high, middle)
    return tuple(low.tolist())


def around(rng: Generator, centres: Array, format: Format) -> Array:
    """Draw the centres themselves, their nearest neighbours, and points at any distance up to 1."""
    size, scale = centres.size, np.where(centres == 0, 1, abs(centres))
    spacing = np.where(centres == 0, format.normal, np.ldexp(format.unit, np.frexp(centres)[1]))
    close = rng.integers(-2, 3, size) * spacing / rng.integers(1, 3, size)
    far = values.signs(rng, (size,)) * scale * 2 ** -rng.uniform(0, format.digits + 2, size)
    return np.asarray(centres + np.choose(rng.integers(0, 4, size), [0, close, far, far]))


def everywhere(
    rng: Generator, size: int, points: Sequence[float], ends: Sequence[float], format: Format
) -> Array:
    """Draw near the points and ends, where exp or a square leaves the range, and at any scale."""
    logs = np.log([format.largest, format.normal, format.subnormal, format.unit])
    limits = np.array([*logs, logs[0] + np.log(2), np.sqrt(format.largest), 1 / format.unit / 2])
    sign, exponents = values.signs(rng, (size,)), np.log2([format.normal, format.largest / 32])
    centres = np.where(
        rng.random(size) < 0.7, rng.choice(points, size), sign * rng.choice(limits, size)
    )
    if ends:
        centres = np.where(rng.random(size) < 0.25, rng.choice(ends, size), centres)
    near = around(rng, centres, format)
    uniform = rng.uniform(-1, 1, size) * rng.choice(HALF_WIDTHS, size)
    scaled = sign * 2 ** rng.uniform(exponents[0], exponents[1], size)
    return np.asarray(np.choose(rng.integers(0, 4, size), [near, near, uniform, scaled]))


def into_domain(x: Array, low: float, high: float) -> Array:
    """Map the numbers that lie outside the domain into it."""
    if np.isfinite(high):
        x = np.where(abs(x) > high, high / x, x)
    return np.where(x < low, 2 * low - x, x) if np.isfinite(low) else x
