"""Explaining the scans and diff."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from ... import reference
from ...engine.explainer import (
    Args,
    Explainer,
    Index,
    Mistake,
    number,
    numbers,
    other_values,
    place,
)
from ...engine.results import Trace
from ...reference.arguments import Array
from ...reference.scan import read_diff
from ..common.axes import PHRASES as AXIS_PHRASES

TOTALS = {
    "cumsum": "sum",
    "cumprod": "product",
    "cummax": "largest",
    "cummin": "smallest",
    "logcumsumexp": "log of the summed exponentials",
}
PHRASES = AXIS_PHRASES | {
    "conversion": "a dtype argument for the {} type",
    "conversion=none": "no dtype argument",
    "computed_in": "arithmetic in {}",
    "starts_at_minus_infinity": "a line that starts with −inf",
    "converted_to_zero": "a factor that dtype rounds to zero",
    "many_triples": "over 2·10^8 triples of factors that share a line",
    "infinity_twice": "+inf twice in a line",
    "faint_term": "a term whose share of its line is near underflow",
    "nothing_left": "as many rounds as elements, or more",
}


def line_through(x: Array, dim: int, index: Index) -> Array:
    """The elements along `dim` that share the rest of their index."""
    at: list[int | slice] = list(index or (0,))
    at[dim] = slice(None)
    return np.atleast_1d(x)[tuple(at)]


def trace_scan(name: str, args: Args, index: Index) -> Trace:
    dim = args["dim"]
    count = (index or (0,))[dim] + 1
    terms = line_through(args["input"], dim, index)[:count]
    result = getattr(reference, name)(**{**args, "input": terms, "dim": 0})
    value = (result[0] if isinstance(result, tuple) else result)[-1]
    return Trace(
        (
            f"along dim {dim}, the elements up to {place('input', index)} are {numbers(terms)}",
            f"{place('out', index)} is their {TOTALS[name]}, {number(value)}",
        )
    )


def trace_diff(args: Args, index: Index) -> Trace:
    parts, axis = read_diff(**args)
    joined = np.concatenate(list(parts.values()), axis) if args["n"] else parts["input"]
    terms = line_through(joined, axis, index)[index[axis] :][: args["n"] + 1]
    steps = [f"along dim {args['dim']}, {place('out', index)} comes from {numbers(terms)}"]
    steps += [f"round {n} leaves {numbers(np.diff(terms, n))}" for n in range(1, args["n"] + 1)]
    return Trace(tuple(steps))


def other_dims(args: Args) -> Iterator[Mistake]:
    rank, dim = args["input"].ndim, args["dim"]
    for other in range(rank):
        if not isinstance(dim, int) or other != dim % rank:
            yield Mistake(f"dim={other} in place of {dim}", {"dim": other})


def scan_mistakes(args: Args) -> Iterator[Mistake]:
    yield from other_dims(args)
    if args["input"].ndim:
        flip = partial(np.flip, axis=args["dim"])
        yield Mistake("it scans from the end", moves={"input": flip, "out": flip})


def diff_mistakes(args: Args) -> Iterator[Mistake]:
    if args["prepend"] is not None or args["append"] is not None:
        swapped = {"prepend": args["append"], "append": args["prepend"]}
        yield Mistake("prepend and append are swapped", swapped)
    yield from other_values(args, "n", [1])


def clamped_dim(args: Args) -> Iterator[Mistake]:
    rank = max(args["input"].ndim, 1)
    if isinstance(args["dim"], int) and not -rank <= args["dim"] < rank:
        yield Mistake("dim is clamped", {"dim": 0 if args["dim"] < 0 else rank - 1})


EXPLAINERS = {
    name: Explainer(partial(trace_scan, name), scan_mistakes, clamped_dim, phrases=PHRASES)
    for name in TOTALS
} | {"diff": Explainer(trace_diff, diff_mistakes, clamped_dim, phrases=PHRASES)}
