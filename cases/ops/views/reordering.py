"""transpose, permute and movedim."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ....engine.draw import Draw
from ....engine.explainer import Mistake
from ....engine.options import SWITCH, Options, Row
from ....engine.spec import Args, KnownValue
from ....reference import views as reference
from ....reference.arguments import Call, axes_of, axis_of
from ....reference.shape import integer_list
from ...common.axes import (
    DIMS_OPTIONS,
    RANKS,
    as_dims,
    dim_errors,
    dims_features,
    draw_dims,
    rank_of,
    shape_of,
    valid_dims,
)
from .shared import X, edited, spec

ORDERS = {"last_two": 2, "last_moves": 3, "last_stays": 3, "same": 0}
"""The least rank for each kind of order. Kernels copy whole rows if the last axis stays."""
OPTIONS = {"rank": (2, 3, 4, 5, 1, 0), "order": tuple(ORDERS), "negative_dim": SWITCH}
PHRASES = {
    "order": "the order {}",
    "order=last_two": "the last two axes swapped",
    "order=last_moves": "the last axis moved",
    "order=last_stays": "the last axis left in place",
    "order=same": "no axis moved",
}
COLUMNS = [[1, 4], [2, 5], [3, 6]]


def valid_order(row: Row) -> bool:
    return bool(row["rank"] >= ORDERS[row["order"]])


def order_of(axes: list[int]) -> str:
    same = sorted(axes)
    if axes == same or axes == [*same[:-2], *same[:-3:-1]]:
        return "same" if axes == same else "last_two"
    return "last_stays" if axes[-1] == same[-1] else "last_moves"


def swapped_axes(d: Draw) -> list[int]:
    last = max(d["rank"] - 1, 0)
    first = d.integer(0, last if d["order"] == "same" else last - 2)
    pairs = {"last_two": [last - 1, last], "last_moves": [first, last], "same": [first, first]}
    pair = pairs.get(d["order"]) or [first, d.integer(first + 1, last - 1)]
    return pair[::-1] if d.one_in(2) else pair


def after_swap(rank: int, a: int, b: int) -> list[int]:
    return [{a: b, b: a}.get(axis, axis) for axis in range(rank)]


def sample_transpose(d: Draw) -> Args:
    dim0, dim1 = as_dims(d, swapped_axes(d))
    return {"input": d.data(*shape_of(d, d["rank"])), "dim0": dim0, "dim1": dim1}


def transpose_features(args: Call) -> dict[str, Any]:
    rank, names = args["input"].ndim, ("dim0", "dim1")
    order = order_of(after_swap(rank, *(axis_of(name, args[name], rank) for name in names)))
    return {"rank": rank, "order": order, "negative_dim": min(args[name] for name in names) < 0}


def sample_permute(d: Draw) -> Args:
    shuffles = (d.rng.permutation(d["rank"]).tolist() for _ in range(16))
    fitting = (axes for axes in shuffles if order_of(axes) == d["order"])
    axes = next(fitting, after_swap(d["rank"], *swapped_axes(d)))
    return {"input": d.data(*shape_of(d, d["rank"])), "dims": d.sequence(as_dims(d, axes))}


def permute_features(args: Call) -> dict[str, Any]:
    rank, dims = args["input"].ndim, integer_list("dims", args["dims"])
    order = order_of(list(axes_of("dims", dims, rank)))
    return {"rank": rank, "order": order, "negative_dim": min(dims, default=0) < 0}


def permute_mistakes(args: Call) -> Iterator[Mistake]:
    inverse = np.argsort(axes_of("dims", args["dims"], args["input"].ndim)).tolist()
    yield Mistake("the inverse permutation is applied", {"dims": inverse})


def sample_movedim(d: Draw) -> Args:
    source, rank = draw_dims(d), max(d["rank"], 1)
    destination = as_dims(d, d.rng.permutation(rank)[: len(source)].tolist())
    as_number = len(source) == 1 and not d.one_in(3)
    return {
        "input": d.data(*shape_of(d, d["rank"])),
        "source": source[0] if as_number else d.sequence(source),
        "destination": destination[0] if as_number else d.sequence(destination),
    }


def movedim_mistakes(args: Call) -> Iterator[Mistake]:
    exchanged = {"source": args["destination"], "destination": args["source"]}
    yield Mistake("source and destination are exchanged", exchanged)


def moves(source: list[int], destination: list[int]) -> Args:
    return {"source": source, "destination": destination}


SPECS = [
    spec(
        reference.transpose,
        PHRASES,
        options=Options(OPTIONS, valid_order),
        sample_inputs=sample_transpose,
        error_inputs={**dim_errors("dim0"), **dim_errors("dim1")},
        features=transpose_features,
        mistakes=lambda args: [Mistake("no element is moved", {"dim1": args["dim0"]})],
        known_values=[KnownValue("matrix", {"input": X, "dim0": 0, "dim1": -1}, COLUMNS)],
    ),
    spec(
        reference.permute,
        PHRASES,
        options=Options(
            OPTIONS, lambda row: valid_order(row) and row["rank"] >= row["negative_dim"]
        ),
        sample_inputs=sample_permute,
        error_inputs={
            "an axis left out": edited("dims", lambda a: list(range(len(a) - 1)) if a else None),
            "one axis too many": edited("dims", lambda a: [*a, len(a)]),
            "an axis named twice": edited("dims", lambda a: [a[1], *a[1:]] if a[1:] else None),
            "an axis past the end": edited("dims", lambda a: [len(a), *a[1:]] if a else None),
            "an axis before the start": edited("dims", lambda a: [~len(a), *a[1:]] if a else None),
        },
        features=permute_features,
        mistakes=permute_mistakes,
        known_values=[KnownValue("cycle", {"input": X[:, None], "dims": (1, 2, 0)}, [COLUMNS])],
    ),
    spec(
        reference.movedim,
        {"axes": "{} of the axes named"},
        options=Options(DIMS_OPTIONS | {"rank": (*RANKS[1:], 1)}, valid_dims),
        sample_inputs=sample_movedim,
        error_inputs={
            "source one past the end": lambda a: moves([rank_of(a)], [0]),
            "destination one before the start": lambda a: moves([0], [~rank_of(a)]),
            "a source named twice": lambda a: moves([0, -rank_of(a)], [0, -1]),
            "a destination named twice": lambda a: moves([0, -1], [0, -rank_of(a)]),
            "more sources than destinations": lambda a: moves([0], []),
        },
        features=lambda args: dims_features(
            args["input"].ndim, integer_list("source", args["source"])
        ),
        mistakes=movedim_mistakes,
        known_values=[
            KnownValue("last", {"input": X[:, None], "source": 0, "destination": 2}, [COLUMNS])
        ],
    ),
]
