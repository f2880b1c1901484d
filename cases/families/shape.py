"""Cases for flipping, rolling and repeating. The family's other operators are beside this file."""

from collections.abc import Callable, Mapping, Sequence
from math import prod
from typing import Any

import numpy as np

from ...engine.draw import Draw
from ...engine.options import Options, Row
from ...reference.shape import whole_numbers
from ..common.axes import RANKS, axis_and_dim, dim_errors, rank_of, shape_of
from ..common.moving import moving
from ..common.places import OPTIONAL_AXIS_OPTIONS, describe_optional_axis, has_optional_axis
from ..define import Args, ErrorInput, operators, resized, with_last
from . import joining, matrices

SHIFTS = ("forward", "backward", "zero", "around", "past_int32")


def some_dims(d: Draw, count: int) -> list[int]:
    """Different axes in any order. If the row asks for a negative one, the first is."""
    rank = max(d["rank"], 1)
    axes = d.rng.permutation(rank)[:count].tolist()
    return [a - rank * (d["negative_dim"] and (i == 0 or d.one_in(2))) for i, a in enumerate(axes)]


def dims_fit(row: Row) -> bool:
    least = {"several": 2, "twice": 1}.get(row["axes"], 0)
    return row["rank"] >= least and not (row["axes"] == "none" and row["negative_dim"])


def describe_dims(rank: int, dims: Sequence[int]) -> dict[str, Any]:
    distinct = len({dim % max(rank, 1) for dim in dims})
    axes = "twice" if distinct < len(dims) else ("none", "one", "several")[min(distinct, 2)]
    return {"rank": rank, "axes": axes, "negative_dim": min(dims, default=0) < 0}


def chosen_dims(d: Draw) -> list[int]:
    dims = some_dims(d, {"none": 0, "several": d.integer(2, d["rank"])}.get(d["axes"], 1))
    return dims * 2 if d["axes"] == "twice" else dims


def flip_arguments(d: Draw) -> Args:
    return {"input": d.data(*shape_of(d, d["rank"])), "dims": d.sequence(chosen_dims(d))}


def roll_arguments(d: Draw) -> Args:
    shape, dims = shape_of(d, d["rank"]), chosen_dims(d)

    def shift(length: int) -> int:
        inside, sign = d.integer(1, length), d.choice([1, -1])
        beyond = {"around": length * d.integer(1, 3), "past_int32": 2 ** d.integer(31, 33)}
        plain = {"forward": inside, "backward": -inside, "zero": 0}
        return plain[d["shift"]] if d["shift"] in plain else sign * (beyond[d["shift"]] + inside)

    shifts = [shift(n) for n in [shape[dim] for dim in dims] or [prod(shape)]]
    bare = len(shifts) == 1 and not d.one_in(3)
    return {
        "input": d.data(*shape),
        "shifts": shifts[0] if bare else d.sequence(shifts),
        "dims": None if not dims else dims[0] if bare else d.sequence(dims),
    }


def roll_dims(args: Mapping[str, Any]) -> list[int]:
    return [] if args["dims"] is None else whole_numbers("dims", args["dims"])


def describe_roll(args: Mapping[str, Any]) -> dict[str, Any]:
    x, dims, step = args["input"], roll_dims(args), whole_numbers("shifts", args["shifts"])[0]
    shift = "zero" if step == 0 else "forward" if step > 0 else "backward"
    if abs(step) > (x.shape[dims[0]] if dims else x.size):
        shift = "around" if abs(step) < 2**31 else "past_int32"
    return describe_dims(x.ndim, dims) | {"shift": shift}


def tile_arguments(d: Draw) -> Args:
    rank = d["rank"]
    count = {"as_many": rank, "fewer": d.integer(0, rank - 1), "more": rank + d.integer(1, 2)}
    inner = [f"axis_{axis}" for axis in range(rank)]
    outer = [f"copies_{axis}" for axis in range(count[d["counts"]])]
    small = dict.fromkeys(inner, max(6 - rank, 2)) | dict.fromkeys(outer, 3 if rank < 4 else 2)
    n = d.sizes(small, lambda n: prod(n.values()), emptiable=inner)
    dims = [n[name] for name in outer]
    if d["no_copies"]:
        dims = dims or [1]
        dims[d.integer(0, len(dims) - 1)] = 0
    return {"input": d.data(*(n[name] for name in inner)), "dims": d.sequence(dims)}


def tile_fits(row: Row) -> bool:
    most = row["rank"] + {"as_many": 0, "fewer": -1, "more": 1}[row["counts"]]
    return bool(most >= row["no_copies"])


def describe_tile(args: Mapping[str, Any]) -> dict[str, Any]:
    rank, dims = args["input"].ndim, whole_numbers("dims", args["dims"])
    counts = "as_many" if len(dims) == rank else "fewer" if len(dims) < rank else "more"
    return {"rank": rank, "counts": counts, "no_copies": 0 in dims}


def repeat_arguments(d: Draw) -> Args:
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


def repeat_fits(row: Row) -> bool:
    if row["rank"] == 0 and row["given"] == "each":
        return False
    typed = row["given"] != "number" or row["index_dtype"] == "int64"
    return has_optional_axis(row) and typed


def describe_repeat(args: Mapping[str, Any]) -> dict[str, Any]:
    counts = np.asarray(args["repeats"])
    given = "0-d" if counts.ndim == 0 else "single" if counts.size == 1 else "each"
    x, dim, is_tensor = args["input"], args["dim"], isinstance(args["repeats"], np.ndarray)
    return describe_optional_axis(x.ndim, dim) | {
        "given": given if is_tensor else "number",
        "one_count_for_all": is_tensor and counts.size != (x.size if dim is None else x.shape[dim]),
        "no_copies": (counts == 0).any(),
        "sized": args["output_size"] is not None,
        "index_dtype": counts.dtype.name,
    }


def with_repeats(change: Callable[[Any], Any], each: bool = False) -> ErrorInput:
    def broken(args: Args) -> Args | None:
        counts = args["repeats"]
        if not isinstance(counts, np.ndarray) or (each and counts.size == 1):
            return None
        return {"repeats": change(counts), "output_size": None}

    return broken


def output_size_off(by: int) -> ErrorInput:
    def broken(args: Args) -> Args | None:
        size = args["output_size"]
        return {"output_size": size + by} if size is not None and size + by >= 0 else None

    return broken


DIMS_OPTIONS = {"rank": RANKS, "axes": ("one", "several", "none"), "negative_dim": (False, True)}

OPERATORS = operators(
    *joining.DEFINITIONS,
    moving(
        "flip",
        Options(DIMS_OPTIONS, dims_fit),
        flip_arguments,
        lambda a: describe_dims(a["input"].ndim, whole_numbers("dims", a["dims"])),
        {
            "dim one past the end": lambda a: {"dims": [rank_of(a)]},
            "dim one before the start": lambda a: {"dims": [-rank_of(a) - 1]},
            "an axis twice": lambda a: {"dims": [0, -rank_of(a)]},
        },
    ),
    moving(
        "roll",
        Options(
            DIMS_OPTIONS | {"axes": ("none", "one", "several", "twice"), "shift": SHIFTS},
            lambda row: dims_fit(row) and (row["rank"] > 0 or row["axes"] == "none"),
        ),
        roll_arguments,
        describe_roll,
        {
            "dim one past the end": lambda a: {"shifts": 1, "dims": rank_of(a)},
            "dim one before the start": lambda a: {"shifts": 1, "dims": -rank_of(a) - 1},
            "one shift more": lambda a: {"shifts": [*whole_numbers("shifts", a["shifts"]), 1]},
            "one shift fewer": lambda a: {"shifts": [1] * (len(roll_dims(a)) - 1)},
        },
    ),
    moving(
        "tile",
        Options(
            {"rank": (1, 2, 3, 4, 0), "counts": ("as_many", "fewer", "more")}
            | {"no_copies": (False, True)},
            tile_fits,
        ),
        tile_arguments,
        describe_tile,
        {
            "a count of -1": lambda a: {"dims": [*(n or 1 for n in a["dims"][:-1]), -1]},
            "a count of -2": lambda a: {"dims": [*a["dims"][:-1], -2]},
            "counts of 0 and -1": lambda a: {"dims": [0, *a["dims"][1:-1], -1]},
        },
    ),
    moving(
        "repeat_interleave",
        Options(
            OPTIONAL_AXIS_OPTIONS
            | {
                "rank": (1, 2, 3, 4, 0),
                "given": ("number", "each", "single", "0-d"),
                "no_copies": (False, True),
                "sized": (False, True),
                "index_dtype": ("int64", "int32"),
            },
            repeat_fits,
        ),
        repeat_arguments,
        describe_repeat,
        {
            **dim_errors(),
            "repeats of -1": lambda a: {"repeats": -1, "output_size": None},
            "repeats that hold -1": with_repeats(lambda x: with_last(x, -1)),
            "repeats one longer": with_repeats(lambda x: resized(x, 0, 1), each=True),
            "repeats of 2 axes": with_repeats(lambda x: x.reshape(1, -1)),
            "repeats of floats": with_repeats(lambda x: x.astype(np.float32)),
            "output_size one more": output_size_off(1),
            "output_size one less": output_size_off(-1),
        },
    ),
    *matrices.DEFINITIONS,
)
