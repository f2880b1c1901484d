"""Explaining the elementwise operators with several operands."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from ...engine.explainer import Args, Explainer, Index, Mistake, number, other_values, place
from ...engine.results import Trace
from ...reference.bounds.operands import Rule
from ..common import axes


def trace(rule: Rule, args: Args, index: Index) -> Trace:
    elements, steps = dict(args), []
    for name in (name for name in rule.operands if isinstance(args[name], np.ndarray)):
        shape = args[name].shape
        at = tuple(i % n for i, n in zip(index[len(index) - len(shape) :], shape, strict=True))
        elements[name] = args[name][at]
        steps.append(f"{place(name, at)} = {number(elements[name])}")
    call = ", ".join(f"{name}={number(x)}" for name, x in elements.items() if x is not None)
    result = f"{rule.reference.__name__}({call}) = {number(rule.reference(**elements))}"
    return Trace((f"{place('out', index)} comes from {' and '.join(steps)}", result))


def mistakes(rule: Rule, args: Args) -> Iterator[Mistake]:
    if "alpha" in args:
        yield from other_values(args, "alpha", (1, -args["alpha"]))
    if "rounding_mode" in args:
        yield from other_values(args, "rounding_mode", (None, "trunc", "floor"))
    first, second = ("min", "max") if "min" in args else rule.operands[:2]
    yield Mistake(f"{first} and {second} are swapped", {first: args[second], second: args[first]})
    for name in ("min", "max"):
        if args.get(name) is not None:
            yield Mistake(f"{name} is ignored", {name: None})


def leniencies(rule: Rule, args: Args) -> Iterator[Mistake]:
    if args.get("rounding_mode") is not None:
        yield Mistake("rounding_mode is ignored", {"rounding_mode": None})
    for name in rule.operands[1:]:
        if np.ndim(args[name]) == 1 and np.ndim(args["input"]) == 2:
            yield Mistake(f"{name} is aligned with the first axis", {name: args[name][:, None]})


PHRASES = axes.PHRASES | {
    "axes": "{} as the number of axes",
    "axes=one": "one axis",
    "axes=several": "several axes",
    "axes=none": "0-d tensors",
    "scalar": "a scalar as {}",
    "scalar=none": "tensors as operands",
    "alpha": "an alpha that is {}",
    "limits": "{} as limits",
    "limits=both": "both limits",
    "limits=min": "min alone",
    "limits=max": "max alone",
    "scalar_limits": "scalars as limits",
    "weights": "a weight that is {}",
    "inexact_scalar": "a scalar that float32 does not hold",
    "past_float32": "an integer that float32 does not hold",
    "past_float64": "an integer that float64 does not hold",
    "zero_divisor": "a divisor of zero",
    "quotient_overflows": "a quotient that overflows",
    "large_power": "a power that overflows or passes 2^53",
    "exponent": "an exponent of {}",
    "origin": "two zeros as operands",
    "squares_out_of_range": "operands whose squares leave the type's range",
    "equal_infinities": "equal infinities as operands",
    "infinite_gap": "operands whose difference is infinite",
    "term_vanishes": "operands so far apart that an exponential underflows",
    "sum_vanishes": "a result near zero and an exponential that underflows",
    "huge_exponent": "an integer exponent above 2^24",
    "limits_broadcast_apart": "limits that broadcast with input to different shapes",
    "odd_exponent": "an odd exponent",
    "least_exponent": "the type's least number as exponent",
    "open_side_reached": "an operand at the end of the range that has no limit",
    "equal_limits": "min equal to max",
}


def explainer(rule: Rule) -> Explainer:
    parts = partial(trace, rule), partial(mistakes, rule), partial(leniencies, rule)
    return Explainer(*parts, phrases=PHRASES)
