"""sort, argsort, topk and kthvalue."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from math import nan
from typing import Any

import numpy as np

from ...adapters.native import EVERY_TYPE, NUMBERS
from ...engine.draw import Draw
from ...engine.explainer import Explainer, Index, Mistake, number, numbers, other_values, place
from ...engine.options import Options, Row
from ...engine.params import Data
from ...engine.results import Trace
from ...engine.spec import Args, ErrorInput, KnownValue, OpSpec
from ...reference import order as reference
from ...reference.arguments import Array, data
from ...reference.bounds import order as bounds
from ..common import axes
from ..common.along_dim import other_dims
from ..common.axes import AXIS_OPTIONS, axis_and_dim, describe_axis, dim_errors, has_axis, shape_of
from ..common.indices import length_along
from ..common.invalid import emptied
from ..common.literals import floats

SWITCHES = ("descending", "stable", "largest", "sorted", "keepdim")
SHORTEST = {"one": 1, "some": 3, "all": 2, "none": 1}
"""For each kind of `k`, the shortest axis on which it differs from the other kinds."""


def options(**more: tuple[Any, ...]) -> Options:
    def valid(row: Row) -> bool:
        return has_axis(row) and (row["rank"] > 0 or row.get("k", "one") == "one")

    return Options(AXIS_OPTIONS | more, valid, usual={"axis": "last", "negative_dim": True})


def keys(d: Draw, shape: tuple[int, ...], axis: int) -> Array:
    """Draw keys. Some have few distinct values or are in order, where sorts take short cuts."""
    x = d.data(*shape)
    if x.ndim == 0 or x.size == 0:
        return x
    if d.one_in(3):
        x = x.ravel()[d.rng.integers(0, min(x.size, d.choice([2, 1, 5, 40])), shape)]
    if d.one_in(6):
        x = np.take_along_axis(x, data("input", x).argsort(axis, stable=True), axis)
        x = np.flip(x, axis).copy() if d.one_in(2) else x
    return x


def sample_inputs(d: Draw) -> Args:
    rank, count = d["rank"], d.row.get("k")
    axis, dim = axis_and_dim(d, rank)
    emptiable = [each for each in range(rank) if each != axis or count in (None, "none")]
    shape = list(shape_of(d, rank, emptiable, cost=2))
    if rank and d.one_in(2) and 0 not in shape:
        # The length of the sorted axis matters most.
        longest = int(np.argmax(shape))
        shape[axis], shape[longest] = shape[longest], shape[axis]
    if rank and count and shape[axis]:
        shape[axis] = max(shape[axis], SHORTEST[count])
    args = {"input": keys(d, tuple(shape), axis), "dim": dim}
    args |= {name: d[name] for name in SWITCHES if name in d.row}
    if count is None:
        return args
    length = shape[axis] if rank else 1
    # Kernels use a heap for a small k, and partitioning for a large one.
    some = d.integer(2, min(length - 1, d.choice([4, length])))
    return args | {"k": {"one": 1, "some": some, "all": length, "none": 0}[count]}


def features(args: Mapping[str, Any]) -> dict[str, Any]:
    x = np.atleast_1d(data("input", args["input"]))
    ordered = np.sort(np.moveaxis(x, args["dim"], -1))
    found = describe_axis(args["input"].ndim, args["dim"])
    found |= {name: args[name] for name in SWITCHES if name in args}
    found["ties"] = (ordered[..., 1:] == ordered[..., :-1]).any()
    if "k" in args:
        found["k"] = {length_along(args): "all", 1: "one", 0: "none"}.get(args["k"], "some")
    return found


SORTING = options(descending=(False, True), stable=(False, True))
COUNT_ERRORS: dict[str, ErrorInput] = {
    **dim_errors(),
    "k one past the length": lambda a: {"k": length_along(a) + 1} if a["input"].ndim else None,
    "k of 2 for a 0-d tensor": lambda a: {"input": np.resize(a["input"], ()), "k": 2, "dim": -1},
    "k of -1": lambda a: {"k": -1},
    "k of 1 on an empty axis": lambda a: (
        {"input": emptied(a["input"], a["dim"]), "k": 1} if a["input"].ndim else None
    ),
}


def trace(read: Callable[..., reference.Ordering], args: Mapping[str, Any], index: Index) -> Trace:
    call = read(**args)
    at = list(index) if call.input.ndim else [0]
    position = at.pop(call.axis) if call.keepdim or not call.input.ndim else 0
    line, order = call.lines[*at], call.order[*at]
    rank = (call.kept.start or 0) + position
    source, value = order[rank], line[order[rank]]
    where = [*at[: call.axis], ":", *at[call.axis :]] if call.input.ndim else []
    steps = [
        f"{place('input', where)} in {'descending' if call.descending else 'ascending'} order is "
        f"{numbers(line[order])}",
        f"number {rank + 1} of those is {number(value)}, from index {source}",
    ]
    if (equal := np.flatnonzero(reference.same(line, value))).size > 1:
        choice = "which keep their order" if args.get("stable") else "and any of them may be taken"
        steps.append(f"the indices {numbers(equal)} have equal keys, {choice}")
    return Trace(tuple(steps))


def mistakes(args: Mapping[str, Any]) -> Iterator[Mistake]:
    for name in ("descending", "largest", "stable", "sorted"):
        if name in args:
            yield from other_values(args, name, (False, True))
    if "keepdim" in args:
        yield Mistake("k is counted from 0", {"k": args["k"] + 1})
        yield Mistake("k is counted from the largest", {"k": length_along(args) + 1 - args["k"]})
    yield from other_dims(args)


def leniencies(args: Mapping[str, Any]) -> Iterator[Mistake]:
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
ROWS, TIED = floats([[3, 1, 2], [0, 5, 4]]), floats([2, 1, 2, 1])
spec = partial(
    OpSpec, params={"input": Data()}, sample_inputs=sample_inputs, features=features, examples=12
)


def explainer(read: Callable[..., reference.Ordering]) -> Explainer:
    return Explainer(partial(trace, read), mistakes, leniencies, phrases=PHRASES)


SPECS = [
    spec(
        reference.sort,
        bound=bounds.sort,
        gradient=bounds.sort_gradient,
        dtypes=EVERY_TYPE,
        options=SORTING,
        error_inputs=dim_errors(),
        explainer=explainer(reference.read_sort),
        known_values=[
            KnownValue("rows", {"input": ROWS}, ([[1, 2, 3], [0, 4, 5]], [[1, 2, 0], [0, 2, 1]])),
            KnownValue("nan_is_largest", {"input": floats([nan, 2, 1])}, ([1, 2, nan], [2, 1, 0])),
        ],
    ),
    spec(
        reference.argsort,
        bound=bounds.argsort,
        dtypes=EVERY_TYPE,
        options=SORTING,
        error_inputs=dim_errors(),
        explainer=explainer(reference.read_sort),
        known_values=[
            KnownValue("columns", {"input": ROWS, "dim": 0}, [[1, 0, 0], [0, 1, 1]]),
            KnownValue("stable", {"input": TIED, "descending": True, "stable": True}, [0, 2, 1, 3]),
        ],
    ),
    spec(
        reference.topk,
        bound=bounds.topk,
        gradient=bounds.topk_gradient,
        dtypes=NUMBERS,
        options=options(k=tuple(SHORTEST), largest=(True, False), sorted=(True, False)),
        error_inputs=COUNT_ERRORS,
        explainer=explainer(reference.read_topk),
        known_values=[
            KnownValue("largest", {"input": ROWS, "k": 2}, ([[3, 2], [5, 4]], [[0, 2], [1, 2]])),
            KnownValue("smallest", {"input": ROWS, "k": 1, "largest": False}, ([1, 0], [1, 0])),
        ],
    ),
    spec(
        reference.kthvalue,
        bound=bounds.kthvalue,
        gradient=bounds.kthvalue_gradient,
        dtypes=NUMBERS,
        options=options(k=("one", "some", "all"), keepdim=(False, True)),
        error_inputs=COUNT_ERRORS | {"k of 0": lambda a: {"k": 0}},
        explainer=explainer(reference.read_kthvalue),
        known_values=[KnownValue("middle", {"input": ROWS, "k": 2}, ([2, 4], [2, 2]))],
    ),
]
