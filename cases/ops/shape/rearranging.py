"""flip, roll, tile and repeat_interleave."""

from collections.abc import Callable, Iterator, Mapping
from math import prod
from typing import Any

import numpy as np
from numpy.random import Generator

from ....engine.draw import Draw
from ....engine.explainer import Mistake
from ....engine.memory_estimates import elements
from ....engine.options import SWITCH, Options, Row
from ....engine.params import Data, Index
from ....engine.spec import Args, ErrorInput, KnownValue
from ....reference import shape as reference
from ....reference.arguments import Array, integer
from ....reference.shape import integer_list
from ...common.axes import (
    DIMS_OPTIONS,
    Shape,
    axis_and_dim,
    dim_errors,
    dims_features,
    draw_dims,
    rank_of,
    shape_of,
    valid_dims,
)
from ...common.indices import (
    INDEX_DTYPES,
    OPTIONAL_AXIS_OPTIONS,
    describe_optional_axis,
    has_optional_axis,
    length_along,
    slice_size,
)
from ...common.invalid import resized, with_last
from ...common.moving import draw_tiling
from .shared import X, spec

SHIFTS = ("forward", "backward", "zero", "around", "past_int32")
MOST_REPEATS = 3
"""The largest count in the `repeats` of a replayed call that has no `output_size`."""


def sample_flip(d: Draw) -> Args:
    return {"input": d.data(*shape_of(d, d["rank"])), "dims": d.sequence(draw_dims(d))}


def flip_mistakes(args: Mapping[str, Any]) -> Iterator[Mistake]:
    for dim in integer_list("dims", args["dims"]):
        yield Mistake(f"only dim {dim} is flipped", {"dims": [dim]})


def sample_roll(d: Draw) -> Args:
    shape, dims = shape_of(d, d["rank"]), draw_dims(d)

    def shift(length: int) -> int:
        inside, sign = d.integer(1, length), d.choice([1, -1])
        beyond = {"around": length * d.integer(1, 3), "past_int32": 2 ** d.integer(31, 33)}
        plain = {"forward": inside, "backward": -inside, "zero": 0}
        return plain[d["shift"]] if d["shift"] in plain else sign * (beyond[d["shift"]] + inside)

    shifts = [shift(n) for n in [shape[dim] for dim in dims] or [prod(shape)]]
    as_number = len(shifts) == 1 and not d.one_in(3)
    return {
        "input": d.data(*shape),
        "shifts": shifts[0] if as_number else d.sequence(shifts),
        "dims": None if not dims else dims[0] if as_number else d.sequence(dims),
    }


def roll_dims(args: Mapping[str, Any]) -> list[int]:
    return [] if args["dims"] is None else integer_list("dims", args["dims"])


def roll_features(args: Mapping[str, Any]) -> dict[str, Any]:
    x, dims, step = args["input"], roll_dims(args), integer_list("shifts", args["shifts"])[0]
    shift = "zero" if step == 0 else "forward" if step > 0 else "backward"
    if abs(step) > (x.shape[dims[0]] if dims else x.size):
        shift = "around" if abs(step) < 2**31 else "past_int32"
    return dims_features(x.ndim, dims) | {"shift": shift}


def roll_mistakes(args: Mapping[str, Any]) -> Iterator[Mistake]:
    shifts = np.ravel(args["shifts"])
    yield Mistake("it rolls the other way", {"shifts": (-shifts).tolist()})
    yield Mistake("the shifts are cut to 32 bits", {"shifts": shifts.astype(np.int32).tolist()})


def sample_tile(d: Draw) -> Args:
    rank = d["rank"]
    count = {"as_many": rank, "fewer": d.integer(0, rank - 1), "more": rank + d.integer(1, 2)}
    x, dims = draw_tiling(d, count[d["counts"]])
    return {"input": x, "dims": dims}


def valid_tile(row: Row) -> bool:
    most = row["rank"] + {"as_many": 0, "fewer": -1, "more": 1}[row["counts"]]
    return bool(most >= row["no_copies"])


def tile_features(args: Mapping[str, Any]) -> dict[str, Any]:
    rank, dims = args["input"].ndim, integer_list("dims", args["dims"])
    counts = "as_many" if len(dims) == rank else "fewer" if len(dims) < rank else "more"
    return {"rank": rank, "counts": counts, "no_copies": 0 in dims}


def sample_repeat(d: Draw) -> Args:
    most = d.choice([3, 3, 3, 9, 40])
    shape = list(shape_of(d, d["rank"], cost=most))
    axis, dim = (d["rank"] - 1, None) if d["axis"] == "none" else axis_and_dim(d, d["rank"])
    if d["given"] == "each" and shape[axis] == 1:
        shape[axis] = 2
    length = prod(shape) if dim is None else shape[axis]
    form = {"number": (), "0-d": (), "single": (1,), "each": (length,)}[d["given"]]
    counts = np.asarray(d.rng.integers(not d["no_copies"], most + 1, form), d["index_dtype"])
    if d["no_copies"] and counts.size:
        counts.flat[d.choice([0, -1])] = 0
    total = int(np.broadcast_to(counts, (length,)).sum())
    return {
        "input": d.data(*shape),
        "repeats": counts.item() if d["given"] == "number" else counts,
        "dim": dim,
        "output_size": total if d["sized"] else None,
    }


def valid_repeat(row: Row) -> bool:
    if row["rank"] == 0 and row["given"] == "each":
        return False
    typed = row["given"] != "number" or row["index_dtype"] == "int64"
    return has_optional_axis(row) and typed


def repeat_features(args: Mapping[str, Any]) -> dict[str, Any]:
    counts = np.asarray(args["repeats"])
    given = "0-d" if counts.ndim == 0 else "single" if counts.size == 1 else "each"
    is_tensor = isinstance(args["repeats"], np.ndarray)
    return describe_optional_axis(args["input"].ndim, args["dim"]) | {
        "given": given if is_tensor else "number",
        "one_count_for_all": is_tensor and counts.size != length_along(args),
        "no_copies": (counts == 0).any(),
        "sized": args["output_size"] is not None,
        "index_dtype": counts.dtype.name,
    }


def with_repeats(change: Callable[[Any], Any], each: bool = False) -> ErrorInput:
    def changes(args: Args) -> Args | None:
        counts = args["repeats"]
        if not isinstance(counts, np.ndarray) or (each and counts.size == 1):
            return None
        return {"repeats": change(counts), "output_size": None}

    return changes


def output_size_off(by: int) -> ErrorInput:
    def changes(args: Args) -> Args | None:
        size = args["output_size"]
        return {"output_size": size + by} if size is not None and size + by >= 0 else None

    return changes


def fill_repeats(args: Mapping[str, Any], shape: Shape, rng: Generator, number: int) -> Array:
    """Draw small counts, or share the call's `output_size` out as evenly as possible."""
    if (total := args["output_size"]) is None:
        return np.asarray(rng.integers(0, MOST_REPEATS + 1, shape))
    count = prod(shape)
    total //= max(length_along(args), 1) if count == 1 else 1
    return np.asarray((total + np.arange(count)) // max(count, 1)).reshape(shape)


def repeated_size(args: Mapping[str, Any]) -> int:
    x, repeats = args["input"], args["repeats"]
    if not isinstance(repeats, np.ndarray):
        return int(x.size * integer("repeats", repeats))
    if args["output_size"] is None:
        return int(x.size * MOST_REPEATS)
    return integer("output_size", args["output_size"]) * slice_size(args)


COUNTED = {"input": X, "repeats": np.array([2, 0, 1]), "dim": 1}

SPECS = [
    spec(
        reference.flip,
        options=Options(DIMS_OPTIONS, valid_dims),
        sample_inputs=sample_flip,
        error_inputs={
            "dim one past the end": lambda a: {"dims": [rank_of(a)]},
            "dim one before the start": lambda a: {"dims": [-rank_of(a) - 1]},
            "an axis twice": lambda a: {"dims": [0, -rank_of(a)]},
        },
        features=lambda a: dims_features(a["input"].ndim, integer_list("dims", a["dims"])),
        mistakes=flip_mistakes,
        known_values=[KnownValue("columns", {"input": X, "dims": (1,)}, [[3, 2, 1], [6, 5, 4]])],
    ),
    spec(
        reference.roll,
        options=Options(
            DIMS_OPTIONS | {"axes": ("none", "one", "several", "twice"), "shift": SHIFTS},
            lambda row: valid_dims(row) and (row["rank"] > 0 or row["axes"] == "none"),
        ),
        sample_inputs=sample_roll,
        error_inputs={
            "dim one past the end": lambda a: {"shifts": 1, "dims": rank_of(a)},
            "dim one before the start": lambda a: {"shifts": 1, "dims": -rank_of(a) - 1},
            "one shift more": lambda a: {"shifts": [*integer_list("shifts", a["shifts"]), 1]},
            "one shift fewer": lambda a: {"shifts": [1] * (len(roll_dims(a)) - 1)},
        },
        features=roll_features,
        mistakes=roll_mistakes,
        known_values=[
            KnownValue("flattened", {"input": X, "shifts": 1}, [[6, 1, 2], [3, 4, 5]]),
            KnownValue("back", {"input": X, "shifts": -1, "dims": 1}, [[2, 3, 1], [5, 6, 4]]),
        ],
    ),
    spec(
        reference.tile,
        options=Options(
            {"rank": (1, 2, 3, 4, 0), "counts": ("as_many", "fewer", "more"), "no_copies": SWITCH},
            valid_tile,
        ),
        sample_inputs=sample_tile,
        error_inputs={
            "a count of -1": lambda a: {"dims": [*(n or 1 for n in a["dims"][:-1]), -1]},
            "a count of -2": lambda a: {"dims": [*a["dims"][:-1], -2]},
            "counts of 0 and -1": lambda a: {"dims": [0, *a["dims"][1:-1], -1]},
        },
        features=tile_features,
        mistakes=lambda a: [Mistake("dims is read backward", {"dims": a["dims"][::-1]})],
        memory=elements(lambda a: a["input"].size * prod(integer("dims", n) for n in a["dims"])),
        known_values=[
            KnownValue("last_axis", {"input": X, "dims": (2,)}, [[1, 2, 3] * 2, [4, 5, 6] * 2])
        ],
    ),
    spec(
        reference.repeat_interleave,
        params={"input": Data(), "repeats": Index(fill_repeats, or_number=True)},
        options=Options(
            {
                **OPTIONAL_AXIS_OPTIONS,
                "rank": (1, 2, 3, 4, 0),
                "given": ("number", "each", "single", "0-d"),
                "no_copies": SWITCH,
                "sized": SWITCH,
                **INDEX_DTYPES,
            },
            valid_repeat,
        ),
        sample_inputs=sample_repeat,
        error_inputs={
            **dim_errors(),
            "repeats of -1": lambda a: {"repeats": -1, "output_size": None},
            "repeats that hold -1": with_repeats(lambda x: with_last(x, -1)),
            "repeats one longer": with_repeats(lambda x: resized(x, 0, 1), each=True),
            "repeats of 2 axes": with_repeats(lambda x: x.reshape(1, -1)),
            "repeats of floats": with_repeats(lambda x: x.astype(np.float32)),
            "output_size one more": output_size_off(1),
            "output_size one less": output_size_off(-1),
        },
        features=repeat_features,
        memory=elements(repeated_size),
        known_values=[KnownValue("counts", COUNTED, [[1, 1, 3], [4, 4, 6]])],
    ),
]
