"""narrow, split, chunk, tensor_split and unbind."""

from collections.abc import Callable, Iterator, Mapping
from itertools import pairwise
from math import prod
from typing import Any

import numpy as np

from ....engine.draw import Draw
from ....engine.explainer import Mistake
from ....engine.memory_estimates import MemoryEstimate, elements
from ....engine.options import SWITCH, Options
from ....engine.spec import Args, ErrorInput, KnownValue, OpSpec, Result
from ....reference import views as reference
from ....reference.arguments import Call
from ....reference.shape import integer_list
from ...common.along_dim import other_dims
from ...common.axes import AXIS_OPTIONS, axis_and_dim, describe_axis, dim_errors, has_axis, shape_of
from ...common.indices import length_along
from ...common.moving import Mistakes
from .shared import X, edited, spec, zero_dimensional

SIZES, CUTS = "split_size_or_sections", "indices_or_sections"
MOST_PARTS = 70
"""Kernels take the parts in batches, of up to 64."""
PER_PART = 8
"""An output costs as much memory as this many elements."""
PHRASES = {
    "parts": "{} parts",
    "parts=one": "one part",
    "parts=listed": "a list of lengths",
    "parts=listed_empty": "a listed length of 0",
    "parts=fewer": "fewer parts than were asked for",
    "parts=too_many": "more parts than slices",
    "parts=rising": "rising indices",
    "parts=negative": "a negative index",
    "parts=outside": "an index outside the axis",
    "parts=falling": "an index below the one before it",
    "before_start": "an index before the start of the axis",
    "kept": "the {} of the axis kept",
    "kept=nothing": "a length of 0",
    "negative_start": "a negative start",
}
Cutter = Callable[[Draw, int], tuple[int, Args]]
"""Takes a drawn length, and returns the length that the axis gets and the other arguments."""


def cutting(
    reference: Callable[..., Result],
    options: Mapping[str, tuple[Any, ...]],
    cut: Cutter,
    describe: Callable[[Call, int], dict[str, Any]],
    errors: Mapping[str, ErrorInput],
    mistakes: Mistakes = other_dims,
    **rest: Any,
) -> OpSpec:
    """Return the spec of an operator that cuts its input along `dim`."""

    def sample_inputs(d: Draw) -> Args:
        shape, (axis, dim) = list(shape_of(d, d["rank"])), axis_and_dim(d, d["rank"])
        shape[axis], args = cut(d, shape[axis])
        return {"input": d.data(*shape), "dim": dim, **args}

    return spec(
        reference,
        PHRASES,
        options=Options({**AXIS_OPTIONS, **options}, lambda row: row["rank"] > 0 and has_axis(row)),
        sample_inputs=sample_inputs,
        error_inputs={**dim_errors(), **errors},
        features=lambda a: describe_axis(a["input"].ndim, a["dim"]) | describe(a, length_along(a)),
        mistakes=mistakes,
        **rest,
    )


def for_parts(count: Callable[[Call], Any]) -> MemoryEstimate:
    return elements(lambda args: PER_PART * count(args))


def draw_count(d: Draw, n: int) -> int:
    return d.integer(2, max(min(n, MOST_PARTS if d.one_in(4) else 5), 2))


def cut_narrow(d: Draw, n: int) -> tuple[int, Args]:
    n = n and max(n, {"start": 2, "end": 2, "middle": 3}.get(d["kept"], 1))
    at = d.integer(1, n - 1 - (d["kept"] == "middle")) if n else 0
    ends = {
        "start": (0, at),
        "end": (at, n),
        "whole": (0, n),
        "middle": (at, d.integer(at + 1, n - 1)),
    }
    empty = d.integer(0, n - d["negative_start"])
    start, stop = ends.get(d["kept"], (empty, empty)) if n else (0, 0)
    return n, {"start": start - n * d["negative_start"], "length": stop - start}


def narrow_features(args: Call, n: int) -> dict[str, Any]:
    start, length = args["start"] + n * (args["start"] < 0), args["length"]
    kept = ("middle", "start", "end", "whole")[(start == 0) + 2 * (start + length == n)]
    return {"kept": kept if length else "nothing", "negative_start": args["start"] < 0}


def narrow_mistakes(args: Call) -> Iterator[Mistake]:
    yield Mistake("start is ignored", {"start": 0})
    yield Mistake("it starts one slice late", {"start": args["start"] + 1})
    yield Mistake("it starts one slice early", {"start": args["start"] - 1})


def cut_split(d: Draw, n: int) -> tuple[int, Args]:
    count = draw_count(d, n)
    if d["parts"] == "one":
        return n, {SIZES: max(n, 1) + d.choice([0, 1, 100])}
    if d["parts"] in ("equal", "unequal"):
        size = max(n // count, 1 + (d["parts"] == "unequal"))
        short = d.integer(1, size - 1) * (d["parts"] == "unequal") if n else 0
        return n and size * count - short, {SIZES: size}
    cuts = d.rng.permutation(np.arange(1, n))[: count - 1].tolist()
    lengths = np.diff([0, *sorted(cuts), n]).tolist()
    if d["parts"] == "listed_empty":
        lengths.insert(d.integer(0, len(lengths)), 0)
    return n, {SIZES: d.sequence(lengths)}


def split_features(args: Call, n: int) -> dict[str, Any]:
    if np.ndim(size := args[SIZES]):
        return {"parts": "listed_empty" if 0 in size else "listed"}
    return {"parts": "one" if size >= n else "unequal" if n % size else "equal"}


def cut_chunk(d: Draw, n: int) -> tuple[int, Args]:
    if d["parts"] == "one":
        return n, {"chunks": 1}
    count = draw_count(d, n)
    size = max(n // count, 1 + (d["parts"] == "unequal"))
    short = d.integer(1, min(size, count) - 1) * (d["parts"] == "unequal")
    if d["parts"] == "fewer":
        size = min(size, count - 1)
        short = d.integer(size, count - 1)
    return n and size * count - short, {"chunks": count}


def chunk_features(args: Call, n: int) -> dict[str, Any]:
    count = args["chunks"]
    if n and -(-n // -(-n // count)) < count:
        return {"parts": "fewer"}
    return {"parts": "one" if count == 1 else "unequal" if n % count else "equal"}


def cut_tensor_split(d: Draw, n: int) -> tuple[int, Args]:
    count, kind = draw_count(d, n), d["parts"]
    if kind in ("equal", "unequal", "too_many"):
        count = d.choice([count, count, 1]) if kind == "equal" else count
        whole = max(n // count, 1) * count * (kind != "too_many")
        return n and whole + d.integer(1, count - 1) * (kind != "equal"), {CUTS: count}
    cuts = sorted(d.rng.integers(0, n + 1, count - d.integer(1, 2)).tolist())
    if kind == "negative":
        cuts = [cut - n for cut in cuts if cut < n] or [-1]
    elif kind == "outside":
        cuts = [-n - d.integer(1, 3), *cuts] if d.one_in(3) else [*cuts, n + d.integer(1, 3)]
    elif kind == "falling":
        cuts = [*cuts, n, d.integer(0, n - 1)]
    return n, {CUTS: d.sequence(cuts)}


def tensor_split_features(args: Call, n: int) -> dict[str, Any]:
    if not np.ndim(count := args[CUTS]):
        return {"parts": "too_many" if count > n else "unequal" if n % count else "equal"}
    cuts = integer_list(CUTS, args[CUTS])
    kinds = {
        "outside": any(abs(cut) > n for cut in cuts),
        "falling": any(a > b for a, b in pairwise(cut + n * (cut < 0) for cut in cuts)),
        "negative": min(cuts, default=0) < 0,
    }
    parts = next((kind for kind, holds in kinds.items() if holds), "rising")
    return {"parts": parts, "before_start": min(cuts, default=0) < -n}


def listed_lengths(change: Callable[[list[int]], list[int]]) -> ErrorInput:
    return lambda a: edited(SIZES, change)(a) if np.ndim(a[SIZES]) else None


def tensor_split_size(args: Call) -> int:
    """Falling indices make parts overlap, so that all of them may be as long as the axis."""
    cuts, x = integer_list(CUTS, args[CUTS]), args["input"]
    if not np.ndim(args[CUTS]):
        return PER_PART * prod(cuts)
    return PER_PART * len(cuts) + int(x.size) * sum(a > b for a, b in pairwise(cuts))


ROW = X.ravel()[:5]
SPECS = [
    cutting(
        reference.narrow,
        {"kept": ("start", "end", "middle", "whole", "nothing"), "negative_start": SWITCH},
        cut_narrow,
        narrow_features,
        {
            "a length one past the end": lambda a: {"start": 1, "length": length_along(a)},
            "a start past the end": lambda a: {"start": length_along(a) + 1, "length": 0},
            "a start before the axis": lambda a: {"start": -length_along(a) - 1, "length": 1},
            "a negative length": lambda a: {"length": -1},
            "0-d input": lambda a: zero_dimensional(a) | {"start": 0, "length": 1},
        },
        mistakes=narrow_mistakes,
        known_values=[
            KnownValue("end", {"input": X, "dim": 1, "start": -2, "length": 2}, [[2, 3], [5, 6]])
        ],
    ),
    cutting(
        reference.split,
        {"parts": ("equal", "unequal", "one", "listed", "listed_empty")},
        cut_split,
        split_features,
        {
            "lengths that add up to more": listed_lengths(lambda n: [*n, 1]),
            "lengths that add up to less": listed_lengths(lambda n: [max(n) - 1, *sorted(n)[:-1]]),
            "a length of -2": listed_lengths(lambda n: [n[0] + 2, *n[1:], -2]),
            "a size of 0": lambda a: {SIZES: 0},
            "a negative size": lambda a: {SIZES: -2},
            "0-d input": lambda a: zero_dimensional(a) | {SIZES: 1},
        },
        memory=for_parts(length_along),
        known_values=[KnownValue("short", {"input": ROW, SIZES: 2}, ([1, 2], [3, 4], [5]))],
    ),
    cutting(
        reference.chunk,
        {"parts": ("equal", "unequal", "one", "fewer")},
        cut_chunk,
        chunk_features,
        {
            "no chunks": lambda a: {"chunks": 0},
            "a negative number of chunks": lambda a: {"chunks": -1},
            "0-d input": lambda a: zero_dimensional(a) | {"chunks": 1},
        },
        memory=for_parts(lambda args: min(args["chunks"], length_along(args) or args["chunks"])),
        known_values=[KnownValue("fewer", {"input": ROW, "chunks": 4}, ([1, 2], [3, 4], [5]))],
    ),
    cutting(
        reference.tensor_split,
        {"parts": ("equal", "unequal", "too_many", "rising", "negative", "outside", "falling")},
        cut_tensor_split,
        tensor_split_features,
        {
            "no sections": lambda a: {CUTS: 0},
            "a negative number of sections": lambda a: {CUTS: -1},
            "0-d input": lambda a: zero_dimensional(a) | {CUTS: 1},
        },
        memory=elements(tensor_split_size),
        known_values=[
            KnownValue("sections", {"input": ROW, CUTS: 4}, ([1, 2], [3], [4], [5])),
            KnownValue("indices", {"input": ROW, CUTS: (1, -2)}, ([1], [2, 3], [4, 5])),
        ],
    ),
    cutting(
        reference.unbind,
        {},
        lambda d, n: (max(min(n, MOST_PARTS), 1), {}),
        lambda args, n: {},
        {"0-d input": zero_dimensional},
        memory=for_parts(length_along),
        known_values=[KnownValue("columns", {"input": X, "dim": 1}, ([1, 4], [2, 5], [3, 6]))],
    ),
]
