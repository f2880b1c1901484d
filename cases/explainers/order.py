"""Explaining sort, argsort, topk and kthvalue."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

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
from ...reference.order import Ordering, read_kthvalue, read_sort, read_topk
from ..drawing import axes


def trace(read: Callable[..., Ordering], args: Args, index: Index) -> Trace:
    call = read(**args)
    at = list(index) if call.input.ndim else [0]
    position = at.pop(call.axis) if call.keepdim or not call.input.ndim else 0
    lane, order = call.lanes[*at], call.order[*at]
    rank = (call.kept.start or 0) + position
    source, value = order[rank], lane[order[rank]]
    where = [*at[: call.axis], ":", *at[call.axis :]] if call.input.ndim else []
    steps = [
        f"{place('input', where)} in {'descending' if call.descending else 'ascending'} order is "
        f"{numbers(lane[order])}",
        f"number {rank + 1} of those is {number(value)}, from index {source}",
    ]
    if (equal := np.flatnonzero((lane == value) | (np.isnan(lane) & np.isnan(value)))).size > 1:
        choice = "which keep their order" if args.get("stable") else "and any of them may be taken"
        steps.append(f"the indices {numbers(equal)} have equal keys, {choice}")
    return Trace(tuple(steps))


def mixups(args: Args) -> Iterator[Mistake]:
    for name in ("descending", "largest", "stable", "sorted"):
        if name in args:
            yield from other_values(args, name, (False, True))
    x = args["input"]
    if "keepdim" in args:
        yield Mistake("k is counted from 0", {"k": args["k"] + 1})
        from_top = np.atleast_1d(x).shape[args["dim"]] + 1 - args["k"]
        yield Mistake("k is counted from the largest", {"k": from_top})
    for dim in (dim for dim in range(x.ndim) if dim != args["dim"] % x.ndim):
        yield Mistake(f"dim={dim} in place of {args['dim']}", {"dim": dim})


def leniencies(args: Args) -> Iterator[Mistake]:
    x = np.atleast_1d(args["input"])
    yield Mistake("dim wraps around", {"dim": args["dim"] % x.ndim})
    if "k" in args:
        yield Mistake("k is clamped", {"k": min(max(args["k"], 1), x.shape[args["dim"]])})


PHRASES = axes.PHRASES | {
    "k": "a k of {}",
    "k=some": "a k between 1 and the axis's length",
    "k=all": "a k of the axis's length",
    "k=none": "a k of 0",
    "ties": "equal keys",
}
READERS: dict[str, Callable[..., Ordering]] = {
    "sort": read_sort,
    "argsort": read_sort,
    "topk": read_topk,
    "kthvalue": read_kthvalue,
}
EXPLAINERS = {
    name: Explainer(partial(trace, read), mixups, leniencies, phrases=PHRASES)
    for name, read in READERS.items()
}
