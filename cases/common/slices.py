"""Index tensors, and the calls in which an index names whole slices along one axis."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from ...engine.draw import Draw
from ...engine.memory_estimates import elements
from ...engine.options import Row
from ...engine.params import Index
from ...engine.spec import Args, ErrorInput
from ...reference.arguments import Array
from .axes import AXIS_OPTIONS, axis_and_dim, describe_axis, dim_errors, has_axis
from .indices import below, length_along, shape_and_count, slice_size
from .invalid import resized, with_last

OPTIONS = AXIS_OPTIONS | {"repeats": (False, True), "index_rank": (1, 0)}
PHRASES = {
    "index_rank": "an index of {} axes",
    "index_dtype": "an {} index",
    "repeats": "repeated indices",
    "negative_index": "a negative index",
}
ERRORS: dict[str, ErrorInput] = {
    **dim_errors(),
    "index as a column": lambda a: {"index": a["index"].reshape(-1, 1)},
    "index of 2 columns": lambda a: {"index": a["index"].reshape(-1, 1).repeat(2, 1)},
}
INDEX = Index(below(length_along))
MEMORY = elements(lambda a: a["index"].size * slice_size(a))


def draw_index(d: Draw, size: int, count: int, exactly: bool = False) -> Array:
    """Draw about `count` indices below `size`. They follow `repeats` and `negative_index`."""
    repeats = d.row.get("repeats")
    if repeats is False or count == 0:
        count = min(count, size) if exactly or count < 2 or d.one_in(2) else size
        index = d.rng.permutation(size)[:count]
    else:
        count = count if exactly else max(count, 2)
        # A small pool sends many values to one position, where threads collide.
        pool = d.rng.integers(0, size, d.choice([4 * count + 1, 3, 4 * count + 1, 1]))
        pool[:2] = (size - 1, 0)[: len(pool)]
        index = pool[d.rng.integers(0, len(pool), count)]
        if repeats:
            index[-1:] = index[:1]
    # Some kernels copy a run of consecutive indices at once.
    if d.one_in(5):
        index.sort()
    if d.row.get("negative_index"):
        index -= size * ((d.rng.random(count) < 0.5) | (np.arange(count) == 0))
    return index.astype(d.row.get("index_dtype", "int64"))


def index_features(index: Array, size: int) -> dict[str, Any]:
    return {
        "index_rank": index.ndim,
        "repeats": np.bincount(index.ravel() % max(size, 1)).max(initial=0) > 1,
        "negative_index": (index < 0).any(),
        "index_dtype": index.dtype.name,
    }


def index_errors(
    name: str, size: Callable[[Args], int], from_end: bool = False
) -> dict[str, ErrorInput]:
    errors: dict[str, ErrorInput] = {
        "index one past the end": lambda a: {name: with_last(a[name], size(a))},
        "index one before the start": lambda a: {name: with_last(a[name], -size(a) - 1)},
        "index of floats": lambda a: {name: a[name].astype(np.float32)},
    }
    if not from_end:
        errors["index of -1"] = lambda a: {name: with_last(a[name], -1)}
    return errors


def valid(row: Row) -> bool:
    return has_axis(row) and not (row["repeats"] and 0 in (row["rank"], row["index_rank"]))


def sample_inputs(d: Draw) -> Args:
    axis, dim = axis_and_dim(d, d["rank"])
    shape, count = shape_and_count(d, axis)
    count = count if shape and d["index_rank"] else 1
    if count == 0 and d.one_in(3):
        shape[axis] = 0
    index = draw_index(d, shape[axis] if shape else 1, count)
    index = index if d["index_rank"] else index[0, ...]
    return {"input": d.data(*shape), "dim": dim, "index": index}


def sample_with_source(d: Draw) -> Args:
    args = sample_inputs(d)
    shape = list(args["input"].shape)
    if shape:
        shape[args["dim"]] = args["index"].size
    return args | {"source": d.data(*shape)}


def features(args: Mapping[str, Any]) -> dict[str, Any]:
    axis = describe_axis(args["input"].ndim, args["dim"])
    return axis | index_features(args["index"], length_along(args))


def source_changed(offset: int, change: int) -> ErrorInput:
    """Change the length of `source` along the axis `dim + offset`."""

    def changes(args: Args) -> Args | None:
        source = args["source"]
        if source.ndim <= offset:
            return None
        return {"source": resized(source, (args["dim"] + offset) % source.ndim, change)}

    return changes


ERRORS_WITH_SOURCE = {
    **ERRORS,
    **index_errors("index", length_along),
    "source one longer": source_changed(0, 1),
    "source one shorter": source_changed(0, -1),
    "source one wider": source_changed(1, 1),
    "source one narrower": source_changed(1, -1),
}
