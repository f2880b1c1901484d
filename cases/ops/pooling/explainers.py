"""Explaining one output of a pooling, and the usual mistakes."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from ....engine.explainer import (
    Args,
    Explainer,
    Index,
    Mistake,
    numbers,
    other_values,
    place,
    table,
)
from ....engine.results import Trace
from ....reference.bounds.pooling import divisors_of
from ....reference.pool_windows import Pooling, read_pooling
from .windows import PHRASES

Reduction = Callable[[Pooling, Args, int], str]
"""Says in words what becomes of the pixels of one window."""


def explainer(rank: int, reduction: Reduction) -> Explainer:
    return Explainer(partial(trace, rank, reduction), mistakes, phrases=PHRASES)


def trace(rank: int, reduction: Reduction, args: Args, index: Index) -> Trace:
    call = read_pooling(rank, **args)
    outputs = np.arange(len(call.x) * len(call.pixels)).reshape(len(call.x), len(call.pixels))
    plane, window = divmod(int(call.as_output(outputs)[index]), len(call.pixels))
    positions = call.planes(np.arange(call.input.size).reshape(call.input.shape))[plane]
    along = zip(call.tables, np.unravel_index(window, call.counts), strict=True)
    cover = " × ".join(numbers(t[i] if call.slides else t[i][t[i] >= 0]) for t, i in along)
    rows = (
        (place("input", np.unravel_index(positions[i], call.input.shape)), i, call.x[plane, i])
        for i in call.pixels[window]
        if i >= 0
    )
    steps = (f"{place('out', index)} has the pixels {cover}", reduction(call, args, window))
    return Trace(steps, table(("pixel", "index", "value"), rows))


def maximum(call: Pooling, args: Args, window: int) -> str:
    return "it is the largest of those within the image"


def average(call: Pooling, args: Args, window: int) -> str:
    divisors = divisors_of(call, args)
    return f"it is the sum of those within the image, divided by {divisors[window]}"


def norm(call: Pooling, args: Args, window: int) -> str:
    p = args["norm_type"]
    if np.isinf(p):
        return f"it is the {'largest' if p > 0 else 'smallest'} of their absolute values"
    return f"it is (Σ x^{p})^(1/{p}) over those within the image"


def mistakes(args: Args) -> Iterator[Mistake]:
    if "norm_type" in args:
        yield from other_values(args, "norm_type", (2, 1))
    for name in ("count_include_pad", "ceil_mode"):
        if name in args:
            yield from other_values(args, name, (False, True))
    for name, default in (("divisor_override", None), ("dilation", 1), ("stride", None)):
        if args.get(name, default) != default:
            yield Mistake(f"{name} is ignored", {name: default})
    for name in ("kernel_size", "stride", "padding", "dilation"):
        if isinstance(each := args.get(name), list | tuple) and each != each[::-1]:
            yield Mistake(f"the axes are reversed in {name}", {name: each[::-1]})
