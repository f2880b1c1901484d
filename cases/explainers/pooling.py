"""Explaining the poolings and unpooling."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from ...engine.explainer import Args, Explainer, Index, Mistake, numbers, other_values, place, table
from ...engine.results import Trace
from ...reference.cells import Pooling, read_pooling
from ...reference.unpooling import read_unpooling

Reduction = Callable[[Pooling, Args, int], str]
"""What becomes of the pixels of one cell, in words."""


def trace_cell(rank: int, reduction: Reduction, args: Args, index: Index) -> Trace:
    call = read_pooling(rank, **args)
    outputs = np.arange(len(call.x) * len(call.members)).reshape(len(call.x), len(call.members))
    plane, cell = divmod(int(call.as_output(outputs)[index]), len(call.members))
    places = call.planes(np.arange(call.input.size).reshape(call.input.shape))[plane]
    along = zip(call.tables, np.unravel_index(cell, call.counts), strict=True)
    cover = " × ".join(numbers(t[i] if call.slides else t[i][t[i] >= 0]) for t, i in along)
    rows = (
        (place("input", np.unravel_index(places[i], call.input.shape)), i, call.x[plane, i])
        for i in call.members[cell]
        if i >= 0
    )
    steps = (f"{place('out', index)} has the pixels {cover}", reduction(call, args, cell))
    return Trace(steps, table(("pixel", "index", "value"), rows))


def largest(call: Pooling, args: Args, cell: int) -> str:
    return "it is the largest of those within the image"


def mean(call: Pooling, args: Args, cell: int) -> str:
    divisors = call.divisors(args.get("count_include_pad", False), args.get("divisor_override"))
    return f"it is the sum of those within the image, divided by {divisors[cell]}"


def root(call: Pooling, args: Args, cell: int) -> str:
    p = args["norm_type"]
    if np.isinf(p):
        return f"it is the {'largest' if p > 0 else 'smallest'} of their absolute values"
    return f"it is (Σ x^{p})^(1/{p}) over those within the image"


def trace_unpooling(rank: int, args: Args, index: Index) -> Trace:
    call, plane = read_unpooling(rank, **args), index[:-rank]
    flat = np.ravel_multi_index(index[-rank:], call.sides)
    hits = [(*plane, *at) for at in np.argwhere(call.indices[plane] == flat)]
    outcome = "it takes any one value with that index" if hits else "no index names it, so it is 0"
    rows = ((place("input", at), call.input[at]) for at in hits)
    step = f"{place('out', index)} is pixel {flat} of its plane: {outcome}"
    return Trace((step,), table(("source", "value"), rows))


def mistakes(args: Args) -> Iterator[Mistake]:
    for name in ("count_include_pad", "ceil_mode"):
        if name in args:
            yield from other_values(args, name, (False, True))
    for name, default in (("divisor_override", None), ("dilation", 1), ("stride", None)):
        if args.get(name, default) != default:
            yield Mistake(f"{name} is ignored", {name: default})
    for name in ("kernel_size", "stride", "padding", "dilation"):
        if isinstance(each := args.get(name), list | tuple) and each != each[::-1]:
            yield Mistake(f"the axes are reversed in {name}", {name: each[::-1]})


def norm_mistakes(args: Args) -> Iterator[Mistake]:
    yield from other_values(args, "norm_type", (2, 1))
    yield from mistakes(args)


PHRASES = {
    "spatial": "{} spatial axes",
    "batched": "a batch axis",
    "channels_last": "channels last",
    "kernel": "{} kernel sides",
    "kernel=one": "kernel_size=1",
    "kernel=equal|unequal": "a kernel larger than 1",
    "stride": "{} strides",
    "stride=one": "stride=1",
    "padding": "{} padding",
    "padding=none": "no padding",
    "padding=equal|unequal": "padding",
    "dilation=one": "dilation=1",
    "dilation=larger": "a dilation above 1",
    "divisor_override": "a divisor_override",
    "norm_type": "a norm_type that is {}",
    "output_size": "an output_size that is {}",
    "output_size=sides": "the sides as output_size",
    "output_size=shape": "the whole shape as output_size",
    "index_dtype": "{} indices",
    "repeats": "repeated indices",
    "input_side_1": "an image side of 1",
    "output_side_1": "a single cell along an axis",
    "output_side_0": "no cell along an axis",
    "overlapping": "windows that overlap",
    "dropped_window": "a last window that would start past the image",
    "overhang": "a last window that hangs over the end",
    "kernel_over_side": "a kernel longer than the image's side",
    "window_all_padding": "a window that holds only padding",
    "maximum_below_float32": "a maximum at or below the lowest float32",
    "plane_over_127": "over 127 pixels in a channel",
    "plane_over_32767": "over 32767 pixels in a channel",
    "minimum": "a norm_type of minus infinity",
    "negative_input": "a negative number in input",
    "zero_window": "a window of zeros",
}


def maximum(rank: int) -> Explainer:
    return Explainer(partial(trace_cell, rank, largest), mistakes, phrases=PHRASES)


def average(rank: int) -> Explainer:
    return Explainer(partial(trace_cell, rank, mean), mistakes, phrases=PHRASES)


def norm(rank: int) -> Explainer:
    return Explainer(partial(trace_cell, rank, root), norm_mistakes, phrases=PHRASES)


def unpooling(rank: int) -> Explainer:
    return Explainer(partial(trace_unpooling, rank), phrases=PHRASES)
