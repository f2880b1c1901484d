"""Index tensors that name places along one axis: drawing, describing and breaking them."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from ...engine.draw import Draw
from ...engine.options import Row
from ...reference.arguments import Array
from ..define import Args, ErrorInput, with_last
from .axes import AXIS_OPTIONS, describe_axis, has_axis

INDEX_DTYPES = {"index_dtype": ("int64", "int32")}
OPTIONAL_AXIS_OPTIONS = AXIS_OPTIONS | {"axis": ("none", "first", "last", "middle")}
"""Without a `dim`, the places are those of the flattened tensor."""


def has_optional_axis(row: Row) -> bool:
    return not row["negative_dim"] if row["axis"] == "none" else row["rank"] > 0 and has_axis(row)


def describe_optional_axis(rank: int, dim: int | None) -> dict[str, Any]:
    return describe_axis(rank, dim or 0) | ({"axis": "none"} if dim is None else {})


def places(d: Draw, size: int, count: int, exactly: bool = False) -> Array:
    """About `count` of `size` places, as the row's `repeats` and `negative_index` ask."""
    repeats = d.row.get("repeats")
    if repeats is False or count == 0:
        count = min(count, size) if exactly or count < 2 or d.one_in(2) else size
        index = d.rng.permutation(size)[:count]
    else:
        count = count if exactly else max(count, 2)
        # From everywhere, or from a few places, where many meet and threads collide.
        pool = d.rng.integers(0, size, d.choice([4 * count + 1, 3, 4 * count + 1, 1]))
        pool[:2] = (size - 1, 0)[: len(pool)]
        index = pool[d.rng.integers(0, len(pool), count)]
        if repeats:
            index[-1:] = index[:1]
    # Kernels copy runs of neighbours at once.
    if d.one_in(5):
        index.sort()
    if d.row.get("negative_index"):
        index -= size * ((d.rng.random(count) < 0.5) | (np.arange(count) == 0))
    return index.astype(d.row.get("index_dtype", "int64"))


def length_along(args: Mapping[str, Any]) -> int:
    x, dim = args["input"], args.get("dim")
    return int(x.size if dim is None or x.ndim == 0 else x.shape[dim])


def describe_places(index: Array, size: int) -> dict[str, Any]:
    return {
        "repeats": np.bincount(index.ravel() % max(size, 1)).max(initial=0) > 1,
        "negative_index": (index < 0).any(),
        "index_dtype": index.dtype.name,
    }


def index_errors(
    name: str, size: Callable[[Args], int], from_end: bool = False
) -> dict[str, ErrorInput]:
    breaks: dict[str, ErrorInput] = {
        "index one past the end": lambda a: {name: with_last(a[name], size(a))},
        "index one before the start": lambda a: {name: with_last(a[name], -size(a) - 1)},
        "index of floats": lambda a: {name: a[name].astype(np.float32)},
    }
    if not from_end:
        breaks["index of -1"] = lambda a: {name: with_last(a[name], -1)}
    return breaks
