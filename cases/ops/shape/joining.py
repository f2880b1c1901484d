"""cat and stack."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from ....engine.draw import Draw
from ....engine.explainer import Mistake, other_values
from ....engine.options import Options, Row
from ....engine.params import Data
from ....engine.spec import Args, ErrorInput, KnownValue
from ....reference import shape as reference
from ...common.axes import AXIS_OPTIONS, axis_and_dim, describe_axis, dim_errors, has_axis, shape_of
from ...common.invalid import resized
from ...common.literals import floats
from .shared import spec

COUNTS = {"two": (2, 2), "one": (1, 1), "few": (3, 8), "many": (9, 135)}
"""The least and the most tensors to join. Kernels take them in batches of up to 128."""
OPTIONS = AXIS_OPTIONS | {"count": tuple(COUNTS)}


def count_and_shape(d: Draw) -> tuple[int, tuple[int, ...]]:
    low, high = COUNTS[d["count"]]
    count = d.integer(low, high if d.one_in(4) else min(high, 20))
    return count, shape_of(d, d["rank"], cost=count)


def valid_cat(row: Row) -> bool:
    needs_two = row["parts"] != "equal" and row["count"] == "one"
    return has_axis(row) and row["rank"] > (row["parts"] == "skipped") and not needs_two


def sample_cat(d: Draw) -> Args:
    count, shape = count_and_shape(d)
    axis, dim = axis_and_dim(d, d["rank"])
    lengths = [shape[axis]] * count
    if d["parts"] == "unequal":
        lengths[1:] = d.rng.integers(1, shape[axis] + 3, count - 1).tolist()
        lengths[-1] += lengths[-1] == lengths[0]
    tensors = [d.data(*shape[:axis], n, *shape[axis + 1 :]) for n in lengths]
    if d["parts"] in ("empty", "skipped"):
        empty = (*shape[:axis], 0, *shape[axis + 1 :]) if d["parts"] == "empty" else (0,)
        tensors[d.integer(0, count - 1)] = d.data(*empty)
    return {"tensors": d.sequence(tensors), "dim": dim}


def sample_stack(d: Draw) -> Args:
    count, shape = count_and_shape(d)
    tensors = [d.data(*shape) for _ in range(count)]
    return {"tensors": d.sequence(tensors), "dim": axis_and_dim(d, d["rank"] + 1)[1]}


def highest_rank(args: Mapping[str, Any]) -> int:
    return int(max(x.ndim for x in args["tensors"]))


def join_features(args: Mapping[str, Any], new_axes: int) -> dict[str, Any]:
    rank, count = highest_rank(args), len(args["tensors"])
    word = next((name for name, (low, high) in COUNTS.items() if low <= count <= high), "many")
    return describe_axis(rank + new_axes, args["dim"]) | {"rank": rank, "count": word}


def cat_features(args: Mapping[str, Any]) -> dict[str, Any]:
    tensors, rank = args["tensors"], highest_rank(args)
    lengths = {x.shape[args["dim"]] for x in tensors if x.ndim == rank}
    parts = "empty" if 0 in lengths else "equal" if len(lengths) == 1 else "unequal"
    skipped = any(x.ndim < rank for x in tensors)
    return join_features(args, new_axes=0) | {"parts": "skipped" if skipped else parts}


def one_more(change: Callable[[Any, int], Any]) -> ErrorInput:
    """Append `change(x, dim)` to the tensors, where x is the largest of them."""

    def changes(args: Args) -> Args | None:
        extra = change(max(args["tensors"], key=np.size), args["dim"])
        return None if extra is None else {"tensors": [*args["tensors"], extra]}

    return changes


def mistakes(args: Mapping[str, Any]) -> Iterator[Mistake]:
    yield Mistake("the tensors are joined in reverse order", {"tensors": args["tensors"][::-1]})
    yield from other_values(args, "dim", range(args["tensors"][0].ndim + 1))


ERRORS: dict[str, ErrorInput] = {
    "no tensors": lambda a: {"tensors": []},
    "a tensor of one more axis": one_more(lambda x, dim: x[..., None]),
}
PAIR = {"tensors": [floats([[1, 2]]), floats([[3, 4]])], "dim": -1}

SPECS = [
    spec(
        reference.cat,
        params={"tensors": Data()},
        options=Options(OPTIONS | {"parts": ("equal", "unequal", "empty", "skipped")}, valid_cat),
        sample_inputs=sample_cat,
        error_inputs={
            **ERRORS,
            **dim_errors(rank=highest_rank),
            "a tensor one wider": one_more(
                lambda x, dim: resized(x, (dim + 1) % x.ndim, 1) if x.ndim > 1 else None
            ),
            "0-d tensors": lambda a: {
                "tensors": [np.zeros((), a["tensors"][0].dtype)] * 2,
                "dim": 0,
            },
        },
        features=cat_features,
        mistakes=mistakes,
        known_values=[KnownValue("columns", PAIR, [[1, 2, 3, 4]])],
    ),
    spec(
        reference.stack,
        params={"tensors": Data()},
        options=Options(OPTIONS, lambda row: has_axis({**row, "rank": row["rank"] + 1})),
        sample_inputs=sample_stack,
        error_inputs={
            **ERRORS,
            **dim_errors(rank=lambda a: highest_rank(a) + 1),
            "a tensor one wider": one_more(lambda x, dim: resized(x, -1, 1) if x.ndim else None),
        },
        features=lambda args: join_features(args, new_axes=1),
        mistakes=mistakes,
        known_values=[KnownValue("last", PAIR, [[[1, 3], [2, 4]]])],
    ),
]
