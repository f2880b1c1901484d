"""Cases for cat and stack."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from ...engine.draw import Draw
from ...engine.options import Options, Row
from ..common.axes import AXIS_OPTIONS, axis_and_dim, describe_axis, dim_errors, has_axis, shape_of
from ..common.moving import moving
from ..define import Args, ErrorInput, resized

COUNTS = {"two": (2, 2), "one": (1, 1), "few": (3, 8), "many": (9, 135)}
"""How many tensors are joined. Kernels take them in batches of up to 128."""


def count_of(d: Draw) -> int:
    low, high = COUNTS[d["count"]]
    return d.integer(low, high if d.one_in(4) else min(high, 20))


def cat_arguments(d: Draw) -> Args:
    count = count_of(d)
    shape = shape_of(d, d["rank"], cost=count)
    axis, dim = axis_and_dim(d, d["rank"])
    lengths = [shape[axis]] * count
    if d["parts"] == "unequal":
        lengths[1:] = d.rng.integers(1, shape[axis] + 3, count - 1).tolist()
        lengths[-1] += lengths[-1] == lengths[0]
    tensors = [d.data(*shape[:axis], n, *shape[axis + 1 :]) for n in lengths]
    if d["parts"] in ("empty", "skipped"):
        hollow = (*shape[:axis], 0, *shape[axis + 1 :]) if d["parts"] == "empty" else (0,)
        tensors[d.integer(0, count - 1)] = d.data(*hollow)
    return {"tensors": d.sequence(tensors), "dim": dim}


def cat_fits(row: Row) -> bool:
    needs_two = row["parts"] != "equal" and row["count"] == "one"
    return has_axis(row) and row["rank"] > (row["parts"] == "skipped") and not needs_two


def describe_count(tensors: Sequence[Any]) -> dict[str, Any]:
    fitting = (name for name, (low, high) in COUNTS.items() if low <= len(tensors) <= high)
    return {"count": next(fitting, "many")}


def describe_cat(args: Mapping[str, Any]) -> dict[str, Any]:
    tensors, rank = args["tensors"], joined_rank(args)
    lengths = {x.shape[args["dim"]] for x in tensors if x.ndim == rank}
    parts = "empty" if 0 in lengths else "equal" if len(lengths) == 1 else "unequal"
    if any(x.ndim < rank for x in tensors):
        parts = "skipped"
    return describe_axis(rank, args["dim"]) | describe_count(tensors) | {"parts": parts}


def joined_rank(args: Mapping[str, Any]) -> int:
    return int(max(x.ndim for x in args["tensors"]))


def stack_arguments(d: Draw) -> Args:
    count = count_of(d)
    shape = shape_of(d, d["rank"], cost=count)
    tensors = [d.data(*shape) for _ in range(count)]
    return {"tensors": d.sequence(tensors), "dim": axis_and_dim(d, d["rank"] + 1)[1]}


def describe_stack(args: Mapping[str, Any]) -> dict[str, Any]:
    rank = joined_rank(args)
    return describe_axis(rank + 1, args["dim"]) | describe_count(args["tensors"]) | {"rank": rank}


def one_more(change: Callable[[Any, int], Any]) -> ErrorInput:
    """With a further tensor: the largest one, changed."""

    def broken(args: Args) -> Args | None:
        extra = change(max(args["tensors"], key=np.size), args["dim"])
        return None if extra is None else {"tensors": [*args["tensors"], extra]}

    return broken


JOIN_ERRORS: dict[str, ErrorInput] = {
    "no tensors": lambda a: {"tensors": []},
    "a tensor of one more axis": one_more(lambda x, dim: x[..., None]),
}

DEFINITIONS = (
    moving(
        "cat",
        Options(
            AXIS_OPTIONS
            | {"count": tuple(COUNTS), "parts": ("equal", "unequal", "empty", "skipped")},
            cat_fits,
        ),
        cat_arguments,
        describe_cat,
        JOIN_ERRORS
        | dict(dim_errors(rank=joined_rank))
        | {
            "a tensor one wider": one_more(
                lambda x, dim: resized(x, (dim + 1) % x.ndim, 1) if x.ndim > 1 else None
            ),
            "0-d tensors": lambda a: {
                "tensors": [np.zeros((), a["tensors"][0].dtype)] * 2,
                "dim": 0,
            },
        },
    ),
    moving(
        "stack",
        Options(
            AXIS_OPTIONS | {"count": tuple(COUNTS)},
            lambda row: has_axis({**row, "rank": row["rank"] + 1}),
        ),
        stack_arguments,
        describe_stack,
        JOIN_ERRORS
        | dict(dim_errors(rank=lambda a: joined_rank(a) + 1))
        | {"a tensor one wider": one_more(lambda x, dim: resized(x, -1, 1) if x.ndim else None)},
    ),
)
