"""What the operators that take an index along one axis share."""

from collections.abc import Callable, Iterator, Mapping
from math import prod
from typing import Any

import numpy as np

from ...engine.draw import Draw, Sizes
from ...engine.explainer import Mistake, place, table
from ...engine.options import Row
from ...engine.params import Fill
from ...engine.results import TextTable
from ...reference.arguments import Array, integer
from .axes import AXIS_OPTIONS, describe_axis, has_axis

INDEX_DTYPES = {"index_dtype": ("int64", "int32")}
OPTIONAL_AXIS_OPTIONS = AXIS_OPTIONS | {"axis": ("none", "first", "last", "middle")}
"""With the axis "none" the call has no `dim`, and works on the flattened tensor."""


def has_optional_axis(row: Row) -> bool:
    return not row["negative_dim"] if row["axis"] == "none" else row["rank"] > 0 and has_axis(row)


def describe_optional_axis(rank: int, dim: int | None) -> dict[str, Any]:
    return describe_axis(rank, dim or 0) | ({"axis": "none"} if dim is None else {})


def shape_and_count(d: Draw, axis: int) -> tuple[list[int], int]:
    """Draw the input's shape, and how many indices to take along `axis`."""
    names, most = [f"axis_{a}" for a in range(d["rank"])], max(8 - d["rank"], 3)

    def cost(n: Sizes) -> int:
        return prod(max(n[name], n["count"] * (a == axis)) for a, name in enumerate(names))

    n = d.sizes(
        dict.fromkeys(names, most) | {"count": most + 2},
        cost,
        emptiable=["count", *names[:axis], *names[axis + 1 :]],
        blocks=[[*names[axis : axis + 1], "count"], [*names, "count"]],
    )
    return [n[name] for name in names], n["count"]


def length_along(args: Mapping[str, Any]) -> int:
    """Return the input's length along `dim`, or its size if the call has no `dim`."""
    shape, dim = args["input"].shape or (1,), args.get("dim")
    return int(prod(shape) if dim is None else shape[dim])


def slice_size(args: Mapping[str, Any]) -> int:
    """Return how many elements of the input share one index along `dim`."""
    x, dim = args["input"], args["dim"]
    if dim is None:
        return 1
    axis = integer("dim", dim) % max(x.ndim, 1)
    return int(prod(x.shape[:axis]) * prod(x.shape[axis + 1 :]))


def below(limit: Callable[[Mapping[str, Any]], int]) -> Fill:
    """Return a fill that draws integers from 0 to `limit(args)` − 1."""
    return lambda args, shape, rng, number: np.asarray(rng.integers(0, max(limit(args), 1), shape))


def index_leniencies(args: Mapping[str, Any]) -> Iterator[Mistake]:
    index, size = args["index"], length_along(args)
    if index.dtype.kind in "iu":
        counted = np.where(index < 0, index + size, index)
        yield Mistake("a negative index counts from the end", {"index": counted})
        yield Mistake("the index is clamped", {"index": index.clip(0, size - 1)})
        yield Mistake("the index wraps around", {"index": index % max(size, 1)})


def terms_table(name: str, x: Array, at: Array) -> TextTable:
    """Return a table of the elements of `x` at the flat positions `at`."""
    rows = ((place(name, np.unravel_index(k, x.shape)), x.flat[k]) for k in at)
    return table(("term", "value"), rows)
