"""Cases for sort, argsort, topk and kthvalue."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ...adapters.native import NUMBERS
from ...engine.draw import Draw
from ...engine.options import Options, Row
from ...reference.arguments import Array, data
from ...reference.bounds import order as bounds
from ..define import Args, Definition, ErrorInput, emptied, operators
from ..drawing.axes import AXIS_OPTIONS, axis_and_dim, describe_axis, dim_breaks, has_axis, shape_of
from ..explainers import order as explainers

SWITCHES = ("descending", "stable", "largest", "sorted", "keepdim")
SHORTEST = {"one": 1, "some": 3, "all": 2, "none": 1}
"""For each value of `k`, the least length of the axis at which it is none of the others."""


def options(**more: tuple[Any, ...]) -> Options:
    def valid(row: Row) -> bool:
        return has_axis(row) and (row["rank"] > 0 or row.get("k", "one") == "one")

    return Options(AXIS_OPTIONS | more, valid, usual={"axis": "last", "negative_dim": True})


def keys(d: Draw, shape: tuple[int, ...], axis: int) -> Array:
    """Sometimes with few distinct values, or already in order, where sorts take short cuts."""
    x = d.data(*shape)
    if x.ndim == 0 or x.size == 0:
        return x
    if d.one_in(3):
        x = x.ravel()[d.rng.integers(0, min(x.size, d.choice([2, 1, 5, 40])), shape)]
    if d.one_in(6):
        x = np.take_along_axis(x, data("input", x).argsort(axis, stable=True), axis)
        x = np.flip(x, axis).copy() if d.one_in(2) else x
    return x


def arguments(d: Draw) -> Args:
    rank, count = d["rank"], d.row.get("k")
    axis, dim = axis_and_dim(d, rank)
    emptiable = [each for each in range(rank) if each != axis or count in (None, "none")]
    shape = list(shape_of(d, rank, emptiable, cost=2))
    if rank and d.one_in(2):
        # The length of the sorted axis matters most.
        longest = int(np.argmax(shape))
        if 0 not in shape:
            shape[axis], shape[longest] = shape[longest], shape[axis]
    if rank and count and shape[axis]:
        shape[axis] = max(shape[axis], SHORTEST[count])
    args = {"input": keys(d, tuple(shape), axis), "dim": dim}
    args |= {name: d[name] for name in SWITCHES if name in d.row}
    if count is None:
        return args
    length = shape[axis] if rank else 1
    # A few of many are found with a heap, and a large share by partitioning.
    some = d.integer(2, min(length - 1, d.choice([4, length])))
    return args | {"k": {"one": 1, "some": some, "all": length, "none": 0}[count]}


def length(args: Mapping[str, Any]) -> int:
    return int(np.atleast_1d(args["input"]).shape[args["dim"]])


def describe(args: Mapping[str, Any]) -> dict[str, Any]:
    x = np.atleast_1d(data("input", args["input"]))
    ordered = np.sort(np.moveaxis(x, args["dim"], -1))
    found = describe_axis(args["input"].ndim, args["dim"])
    found |= {name: args[name] for name in SWITCHES if name in args}
    found["ties"] = (ordered[..., 1:] == ordered[..., :-1]).any()
    if "k" in args:
        found["k"] = {length(args): "all", 1: "one", 0: "none"}.get(args["k"], "some")
    return found


SORTING = options(descending=(False, True), stable=(False, True))
COUNT_BREAKS: dict[str, ErrorInput] = {
    **dim_breaks(),
    "k one past the length": lambda a: {"k": length(a) + 1} if a["input"].ndim else None,
    "k of 2 for a 0-d tensor": lambda a: {"input": np.resize(a["input"], ()), "k": 2, "dim": -1},
    "k of -1": lambda a: {"k": -1},
    "k of 1 on an empty axis": lambda a: (
        {"input": emptied(a["input"], a["dim"]), "k": 1} if a["input"].ndim else None
    ),
}


def definition(
    name: str, dtypes: tuple[str, ...], options: Options, breaks: Mapping[str, ErrorInput]
) -> Definition:
    explainer = explainers.EXPLAINERS[name]
    return Definition(
        name, bounds, dtypes, ("input",), options, arguments, describe, breaks, explainer, 12
    )


OPERATORS = operators(
    definition("sort", (*NUMBERS, "bool"), SORTING, dim_breaks()),
    definition("argsort", (*NUMBERS, "bool"), SORTING, dim_breaks()),
    definition(
        "topk",
        NUMBERS,
        options(k=tuple(SHORTEST), largest=(True, False), sorted=(True, False)),
        COUNT_BREAKS,
    ),
    definition(
        "kthvalue",
        NUMBERS,
        options(k=("one", "some", "all"), keepdim=(False, True)),
        COUNT_BREAKS | {"k of 0": lambda a: {"k": 0}},
    ),
)
