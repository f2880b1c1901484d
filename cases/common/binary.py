"""The spec of a function of several operands: shapes that broadcast, and Python numbers."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from ...engine.draw import Draw
from ...engine.explainer import Explainer, Index, Mistake, number, other_values, place
from ...engine.memory_estimates import BROADCAST
from ...engine.options import Options, Row
from ...engine.params import Data
from ...engine.results import Trace
from ...engine.spec import Args, ErrorInput, KnownValue, OpSpec
from ...reference.arguments import Array, Call, data
from ...reference.bounds.expected import Expected
from ...reference.bounds.operands import BinaryBound, operands_of
from ...reference.bounds.precision import FORMATS
from . import axes
from .axes import Shape
from .elementwise import POSITIVE, away_from_zero, described, ordinary

DrawPair = Callable[[Draw, Shape, Shape], tuple[Array, Array]]

SCALAR = {"scalar": ("none", "other")}
EITHER_SCALAR = {"scalar": ("none", "other", "input")}
SHAPE_OPTIONS = {"axes": ("one", "several", "none"), "broadcast": axes.BROADCASTS}
USUAL_NUMBERS = (2, 0.1, -1, 0.5, 1, 3, -0.3, 0, 1e-3, 255.0)
MISMATCHES = {
    "last axes that differ by one": ((2, 3), (2, 4)),
    "shapes that agree only at the front": ((2, 3), (2,)),
    "an empty axis against a longer one": ((2,), (0,)),
    "equal sizes in other shapes": ((2, 3), (3, 2)),
}
PHRASES = axes.PHRASES | {
    "axes": "{} as the number of axes",
    "axes=one": "one axis",
    "axes=several": "several axes",
    "axes=none": "0-d tensors",
    "scalar": "a scalar as {}",
    "scalar=none": "tensors as operands",
    "inexact_scalar": "a scalar that float32 does not hold",
    "long_scalar": "a whole scalar that float64 does not hold",
    "past_float32": "an integer that float32 does not hold",
    "past_float64": "an integer that float64 does not hold",
}


def valid(row: Row) -> bool:
    if row["broadcast"] == "none":
        return (row["axes"], row.get("weights")) != ("none", "broadcast")
    if row.get("scalar", "none") != "none" or row.get("scalar_limits"):
        return False
    return row["axes"] in (("several",) if row["broadcast"] == "both" else ("one", "several"))


def shapes(d: Draw) -> tuple[Shape, Shape]:
    rank = {"none": 0, "one": 1, "several": d.integer(2, 5)}[d["axes"]]
    return axes.operand_shapes(d, axes.shape_of(d, rank, cost=3))


def scalar(d: Draw, like: Array, usual: Sequence[float] = USUAL_NUMBERS) -> int | float:
    """Draw an element of `like`, or a number that programs use, which the type may not hold."""
    own: int | float = data("operand", like if like.size else d.data()).flat[0].item()
    if "float" not in d.dtype:
        return own
    return d.choice([d.choice(usual), d.choice(usual), own, own * d.rng.uniform(0.5, 1)])


def independent(d: Draw, first: Shape, second: Shape) -> tuple[Array, Array]:
    if "int" in d.dtype and d.one_in(3):
        return away_from_zero(d, first), away_from_zero(d, second)
    return d.data(*first), d.data(*second)


def at_any_scale(d: Draw, first: Shape, second: Shape) -> tuple[Array, Array]:
    """Sometimes scale both operands alike, so far that their squares overflow or underflow."""
    a, b = independent(d, first, second)
    if "float" not in d.dtype or not d.one_in(3):
        return a, b
    format = FORMATS[d.dtype]
    end = d.choice([format.normal * 8, format.largest / 64])
    scale = end ** d.rng.uniform(0.55, 1)
    a, b = (ordinary(d.rng.standard_normal(shape) * scale, d.dtype) for shape in (first, second))
    return a, b


def with_ties(d: Draw, first: Shape, second: Shape) -> tuple[Array, Array]:
    a, b = independent(d, first, second)
    if first == second and d.one_in(2):
        b = np.where(d.rng.random(first) < 0.3, a, b)
    return a, b


def pair(d: Draw, draw: DrawPair, **usual: Sequence[float]) -> Args:
    """Draw two operands, one of which becomes a Python number if the option `scalar` names it.

    `usual` gives the operands' names, each with the numbers that programs often pass for it.
    """
    usual = usual or {"input": USUAL_NUMBERS, "other": USUAL_NUMBERS}
    args: Args = dict(zip(usual, draw(d, *shapes(d)), strict=True))
    if (name := d.row.get("scalar")) in args:
        # An empty tensor gives no value that suits its place, so draw one.
        like = args[name] if args[name].size else draw(d, (), ())[name != "input"]
        args[name] = scalar(d, like, usual[name])
    return args


def dtype_of(args: Call) -> np.dtype[Any]:
    """Return the dtype of the first operand that is a tensor."""
    tensor: Array = next(x for x in args.values() if isinstance(x, np.ndarray))
    return tensor.dtype


def first_two(args: Call) -> tuple[Array, Array]:
    a, b = (data(name, x) for name, x in list(args.items())[:2])
    return a, b


def exceeds(args: Call, digits: int) -> bool:
    """Say whether an integer argument has more than so many binary digits."""
    given = (np.asarray(x) for x in args.values() if isinstance(x, int | np.ndarray))
    return any(x.dtype.kind == "i" and ((x > 2**digits) | (x < -(2**digits))).any() for x in given)


def common_features(names: Sequence[str], args: Call) -> dict[str, Any]:
    given = {name: args[name] for name in names if args[name] is not None}
    tensors = [x.shape for x in list(given.values())[:2] if isinstance(x, np.ndarray)]
    found = axes.describe_broadcast(tensors[0], tensors[-1])
    found["axes"] = {0: "none", 1: "one"}.get(found["rank"], "several")
    found |= {f"scalar_{name}": not isinstance(x, np.ndarray) for name, x in given.items()}
    found["scalar"] = next((name for name in given if found[f"scalar_{name}"]), "none")
    numbers = (x for x in args.values() if isinstance(x, float) and not np.isnan(x))
    found["inexact_scalar"] = any(float(np.float32(x)) != x for x in numbers)
    found["long_scalar"] = any(type(x) is int and float(x) != x for x in given.values())
    return found | {"past_float32": exceeds(args, 24), "past_float64": exceeds(args, 53)}


def reshaped(names: Sequence[str], first: Shape, second: Shape, args: Args) -> Args:
    """Give `input` the first shape, and the other operands the second."""
    given = {n: np.asarray(args[n], dtype_of(args)) for n in names if args[n] is not None}
    return {name: np.resize(x, first if name == "input" else second) for name, x in given.items()}


def trace(reference: Callable[..., Array], args: Call, index: Index) -> Trace:
    elements, steps = dict(args), []
    for name, x in args.items():
        if isinstance(x, np.ndarray):
            at = tuple(i % n for i, n in zip(index[len(index) - x.ndim :], x.shape, strict=True))
            elements[name] = x[at]
            steps.append(f"{place(name, at)} = {number(x[at])}")
    call = ", ".join(f"{name}={number(x)}" for name, x in elements.items() if x is not None)
    result = f"{reference.__name__}({call}) = {number(reference(**elements))}"
    return Trace((f"{place('out', index)} comes from {' and '.join(steps)}", result))


def mistakes(names: Sequence[str], args: Call) -> Iterator[Mistake]:
    for factor in ("alpha", "value"):
        if factor in args:
            yield from other_values(args, factor, (1, -args[factor]))
    if "rounding_mode" in args:
        yield from other_values(args, "rounding_mode", (None, "trunc", "floor"))
    first, second = names[-2:] if "min" in args or "value" in args else names[:2]
    yield Mistake(f"{first} and {second} are swapped", {first: args[second], second: args[first]})
    for name in ("min", "max"):
        if args.get(name) is not None:
            yield Mistake(f"{name} is ignored", {name: None})


def leniencies(names: Sequence[str], args: Call) -> Iterator[Mistake]:
    if args.get("rounding_mode") is not None:
        yield Mistake("rounding_mode is ignored", {"rounding_mode": None})
    for name in names[1:]:
        if np.ndim(args[name]) == 1 and np.ndim(args["input"]) == 2:
            yield Mistake(f"{name} is aligned with the first axis", {name: args[name][:, None]})


def binary_spec(
    reference: Callable[..., Array],
    bound: BinaryBound | Callable[..., Expected],
    *known_values: KnownValue,
    options: Mapping[str, Sequence[Any]] | None = None,
    features: Callable[[Call], dict[str, Any]] = lambda args: {},
    error_inputs: Mapping[str, ErrorInput] | None = None,
    phrases: Mapping[str, str],
    positive: Sequence[str] = (),
    examples: int = 8,
    **fields: Any,
) -> OpSpec:
    """Add what every such operator has to its own options, features, error inputs and phrases.

    A replay gives the `positive` operands positive values. `fields` go to `OpSpec` as they are.
    """
    names = operands_of(reference)
    mismatches = {why: partial(reshaped, names, *pair) for why, pair in MISMATCHES.items()}
    if isinstance(bound, BinaryBound):
        if bound.backward:
            fields["gradient"] = described(bound.gradient_text, bound.gradient, reference)
        bound = described(bound.forward_text, bound.forward, reference)
    return OpSpec(
        reference,
        bound=bound,
        params={name: Data(POSITIVE if name in positive else None) for name in names},
        options=Options(
            {**SHAPE_OPTIONS, **(options or {})},
            valid,
            floating=lambda row: "fractional" in (row.get("alpha"), row.get("value")),
            no_bool=lambda row: row.get("alpha", 1) != 1 or row.get("rounding_mode") is not None,
            usual={"axes": "several"},
        ),
        error_inputs={**mismatches, **(error_inputs or {})},
        features=lambda args: common_features(names, args) | features(args),
        known_values=known_values,
        explainer=Explainer(
            partial(trace, reference),
            partial(mistakes, names),
            partial(leniencies, names),
            phrases={**PHRASES, **phrases},
        ),
        examples=examples,
        memory=BROADCAST,
        elementwise=True,
        **fields,
    )
