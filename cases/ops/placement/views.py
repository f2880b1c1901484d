"""slice_scatter, select_scatter and diagonal_scatter, which write to a view; and as_strided."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from math import prod
from typing import Any

import numpy as np

from ....adapters.native import COMPLEX, EVERY_TYPE
from ....engine.draw import Draw
from ....engine.explainer import Mistake, other_values
from ....engine.memory_estimates import elements
from ....engine.options import Options, Row
from ....engine.params import Data
from ....engine.spec import Args, ErrorInput, KnownValue
from ....reference import placement as reference
from ....reference.arguments import Array
from ....reference.sets import distinct_values
from ....reference.shape import diagonal, integer_list
from ...common import axes, diagonals
from ...common.along_dim import other_dims
from ...common.axes import AXIS_OPTIONS, axis_and_dim, describe_axis, dim_errors, has_axis, shape_of
from ...common.indices import length_along
from ...common.invalid import resized
from ...common.literals import floats
from ...common.moving import moving

ALONG_AN_AXIS = AXIS_OPTIONS | {"rank": axes.RANKS[:-1]}
LIMITS = ("none", "inside", "negative", "outside")
"""Where the start or the end of a slice lies."""
STRIDES = ("dense", "permuted", "gaps", "overlapping", "zero")
PHRASES = (axes.PHRASES | diagonals.PHRASES) | {
    "first": "a start {} the axis",
    "first=none": "no start",
    "first=negative": "a start counted from the end",
    "last": "an end {} the axis",
    "last=none": "no end",
    "last=negative": "an end counted from the end",
    "stepped": "a step above 1",
    "nothing_written": "a slice without elements",
    "negative_index": "a negative index",
    "strides": "{} strides",
    "strides=gaps": "strides that leave gaps",
    "strides=zero": "a stride of 0",
    "shifted": "a storage_offset",
    "whole": "a view of every element",
}


def draw_limit(d: Draw, kind: str, n: int, is_end: bool) -> int | None:
    """Draw one end of a slice. Most lie in their own half, so that the slice has elements."""
    inside = d.integer(0, n) if d.one_in(4) else abs(n * is_end - d.integer(0, (n - 1) // 2))
    beyond = n + d.choice([1, 5, 2**31, 2**62])
    return {
        "none": None,
        "inside": inside,
        "negative": min(inside - n, -1),
        "outside": beyond if is_end != d.one_in(8) else -beyond,
    }[kind]


def sample_slice(d: Draw) -> Args:
    shape, (axis, dim) = list(shape_of(d, d["rank"])), axis_and_dim(d, d["rank"])
    x, n = d.data(*shape), shape[axis]
    start, end = draw_limit(d, d["first"], n, False), draw_limit(d, d["last"], n, True)
    step = d.choice([2, 3, d.integer(2, n + 2)]) if d["stepped"] else 1
    shape[axis] = len(range(n)[start:end:step])
    return {"input": x, "src": d.data(*shape), "dim": dim, "start": start, "end": end, "step": step}


def slice_features(args: Mapping[str, Any]) -> dict[str, Any]:
    def kind(limit: int | None) -> str:
        if limit is None:
            return "none"
        return "outside" if abs(limit) > length_along(args) else LIMITS[1 + (limit < 0)]

    return describe_axis(args["input"].ndim, args["dim"]) | {
        "first": kind(args["start"]),
        "last": kind(args["end"]),
        "stepped": args["step"] > 1,
        "nothing_written": args["src"].size == 0,
    }


def slice_mistakes(args: Mapping[str, Any]) -> Iterator[Mistake]:
    start = range(length_along(args))[args["start"] :].start
    yield Mistake("the step is ignored", {"step": 1, "end": start + args["src"].shape[args["dim"]]})
    yield from other_dims(args)


def sample_select(d: Draw) -> Args:
    axis, dim = axis_and_dim(d, d["rank"])
    others = [a for a in range(d["rank"]) if a != axis]
    shape = shape_of(d, d["rank"], others)
    index = d.choice([0, shape[axis] - 1, d.integer(0, shape[axis] - 1)])
    args = {"input": d.data(*shape), "src": d.data(*(shape[a] for a in others)), "dim": dim}
    return args | {"index": index - shape[axis] * d["negative_index"]}


def select_features(args: Mapping[str, Any]) -> dict[str, Any]:
    return describe_axis(args["input"].ndim, args["dim"]) | {"negative_index": args["index"] < 0}


def sample_diagonal(d: Draw) -> Args:
    args = diagonals.sample_diagonal(d)
    return args | {"src": d.data(*diagonal(**args).shape)}


def with_src(change: Callable[[Array], Array]) -> ErrorInput:
    """Change `src`. The axis is counted from the start, so that only this one thing is unusual."""

    def changes(args: Args) -> Args | None:
        dim = {"dim": args["dim"] % args["input"].ndim} if "dim" in args else {}
        return (
            {"src": change(args["src"]), **dim} if args["src"].ndim and args["src"].size else None
        )

    return changes


def valid_strides(row: Row) -> bool:
    return bool(row["rank"] >= {"dense": 0, "gaps": 1, "zero": 1}.get(row["strides"], 2))


def sample_as_strided(d: Draw) -> Args:
    """Draw the view first, and then an input that is just long enough for it, or a bit longer."""
    kind, size = d["strides"], list(shape_of(d, d["rank"], cost=3))
    size = size if kind == "dense" else [*size[:-2], *(n + (n == 1) for n in size[-2:])]
    order = list(range(len(size)))[::-1]
    if kind != "dense" and (kind == "permuted" or d.one_in(2)):
        order = [*order[1::-1], *order[2:]] if d.one_in(2) else order[::-1]
    stride, span = [0] * len(size), 1
    for axis in order:
        if kind == "overlapping":
            stride[axis] = d.choice([1, d.integer(1, span)])
        else:
            stride[axis] = span + (kind == "gaps") * d.integer(axis == order[0], 2)
        span += stride[axis] * max(size[axis] - 1, 0)
    for axis in d.some(range(len(size))) if kind == "zero" else ():
        stride[axis] = 0
    offset = d.integer(1, 9) if d["shifted"] else d.choice([None, 0])
    columns, length = d.choice([1, 2, 3]), span + (offset or 0) + d.choice([0, 0, 4])
    x = d.data(length) if columns == 1 else d.data(-(-length // columns), columns)
    view = {"size": d.sequence(size), "stride": d.sequence(stride), "storage_offset": offset}
    return {"input": x} | view


def strided_features(args: Mapping[str, Any]) -> dict[str, Any]:
    x, pairs = args["input"], list(zip(args["size"], args["stride"], strict=True))
    read = reference.as_strided(**{**args, "input": np.arange(x.size)}).ravel()
    distinct = distinct_values(read)
    if any(step == 0 and n > 1 for n, step in pairs):
        kind = "zero"
    elif distinct.size < read.size:
        kind = "overlapping"
    elif (np.diff(distinct) > 1).any():
        kind = "gaps"
    else:
        kind = "dense" if (distinct == read).all() else "permuted"
    found = {"rank": len(pairs), "strides": kind, "shifted": bool(args["storage_offset"])}
    return found | {"whole": distinct.size == x.size}


def past_the_end(args: Args) -> Args:
    last = sum((n - 1) * step for n, step in zip(args["size"], args["stride"], strict=True))
    return {"storage_offset": args["input"].size - last}


SRC_ERRORS: dict[str, ErrorInput] = {
    "src one longer": with_src(lambda src: resized(src, -1, 1)),
    "src of one more axis": with_src(lambda src: np.stack([src, src])),
}
X = floats([[1, 2, 3], [4, 5, 6]])
spec = partial(moving, phrases=PHRASES, dtypes=EVERY_TYPE + COMPLEX)
writing = partial(spec, params={"input": Data(), "src": Data()}, masked=("input",))

SPECS = [
    writing(
        reference.slice_scatter,
        options=Options(
            ALONG_AN_AXIS | {"first": LIMITS, "last": LIMITS, "stepped": (False, True)}, has_axis
        ),
        sample_inputs=sample_slice,
        error_inputs={
            **SRC_ERRORS,
            **dim_errors(),
            "a step of 0": lambda a: {"step": 0, "dim": a["dim"] % a["input"].ndim},
        },
        features=slice_features,
        mistakes=slice_mistakes,
        known_values=[
            KnownValue(
                "columns",
                {"input": X, "src": floats([[7, 8], [9, 0]]), "dim": 1, "start": -3, "step": 2},
                [[7, 2, 8], [9, 5, 0]],
            )
        ],
    ),
    writing(
        reference.select_scatter,
        options=Options(ALONG_AN_AXIS | {"negative_index": (False, True)}, has_axis),
        sample_inputs=sample_select,
        error_inputs={
            **SRC_ERRORS,
            **dim_errors(),
            "index one past the end": lambda a: {"index": length_along(a)},
            "index one before the start": lambda a: {"index": -length_along(a) - 1},
        },
        features=select_features,
        mistakes=other_dims,
        examples=8,
        known_values=[
            KnownValue(
                "last_column",
                {"input": X, "src": floats([7, 8]), "dim": 1, "index": -1},
                [[1, 2, 7], [4, 5, 8]],
            )
        ],
    ),
    writing(
        reference.diagonal_scatter,
        options=Options(
            diagonals.PLANE_OPTIONS | {"place": diagonals.PLACES}, diagonals.valid_plane
        ),
        sample_inputs=sample_diagonal,
        error_inputs=SRC_ERRORS | diagonals.plane_errors(new_axes=0),
        features=diagonals.diagonal_features,
        mistakes=partial(diagonals.offset_mistakes, "offset"),
        known_values=[
            KnownValue(
                "above", {"input": X, "src": floats([7, 8]), "offset": 1}, [[1, 7, 3], [4, 5, 8]]
            )
        ],
    ),
    spec(
        reference.as_strided,
        params={"input": Data(dense=True)},
        options=Options(
            {"rank": axes.RANKS, "strides": STRIDES, "shifted": (False, True)}, valid_strides
        ),
        sample_inputs=sample_as_strided,
        error_inputs={
            "a view one past the end": past_the_end,
            "a negative storage_offset": lambda a: {"storage_offset": -1},
            "a stride too many": lambda a: {"stride": [*a["stride"], 1]},
            "a negative length": lambda a: {"size": [-2, *a["size"][1:]]} if a["size"] else None,
        },
        features=strided_features,
        mistakes=lambda a: other_values(a, "storage_offset", (0,)),
        memory=elements(lambda a: prod(integer_list("size", a["size"]))),
        known_values=[
            KnownValue(
                "windows",
                {"input": X, "size": (2, 3), "stride": (2, 1), "storage_offset": 1},
                [[2, 3, 4], [4, 5, 6]],
            )
        ],
    ),
]
