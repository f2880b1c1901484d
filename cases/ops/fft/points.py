"""Drawing and describing the axes of a Fourier transform, and their numbers of points."""

from collections.abc import Mapping, Sequence
from itertools import count
from math import isqrt
from typing import Any

import numpy as np

from ....adapters.native import INEXACT
from ....engine import values
from ....engine.draw import Draw
from ....engine.options import Options, Row
from ....engine.spec import Args
from ....reference.arguments import Array, in_double
from ....reference.fft import NORM_POWERS, Kind, Transform, read
from ....reference.shape import integer_list
from ...common import axes
from ...common.axes import AXIS_OPTIONS, axis_and_dim, describe_axis, has_axis, shape_of

RESIZINGS = ("same", "shorter", "longer")
COMMON = {"norm": (None, *NORM_POWERS), "points": ("power_of_two", "even", "odd", "prime")}
LAST_TWO = (-2, -1)

PHRASES = axes.PHRASES | {
    "n": "an n that is {} than the axis",
    "n=none": "n left out",
    "n=same": "an n of the axis's length",
    "s": "an s that is {} than the last of its axes",
    "s=none": "s left out",
    "s=same": "an s that keeps the last of its axes",
    "s=minus_one": "an s that holds -1",
    "dim": "a dim that is {}",
    "dim=none": "dim left out",
    "transformed": "{} as the number of transformed axes",
    "points": "a number of points that is {}",
    "points=power_of_two": "a number of points that is a power of two",
    "one_point": "a single point along the last transformed axis",
    "no_signals": "an empty batch",
    "hermitian": "an input that is half of a Hermitian one",
}


def kind_of(n: int) -> str:
    """Classify a number of points. Libraries choose their algorithm by its factors."""
    if n % 2 == 0 or n == 1:
        return "power_of_two" if n.bit_count() == 1 else "even"
    return "prime" if all(n % factor for factor in range(3, isqrt(n) + 1)) else "odd"


def can_be_implied(kind: Kind, resizing: str | None, row: Row) -> bool:
    """A half alone implies an even number of points."""
    implied = kind.half == "input" and resizing not in RESIZINGS
    return not (implied and row["points"] in ("odd", "prime"))


def one_axis_options(kind: Kind) -> Options:
    return Options(
        AXIS_OPTIONS | {"rank": (1, 2, 3, 4), "n": (None, *RESIZINGS)} | COMMON,
        lambda row: has_axis(row) and can_be_implied(kind, row["n"], row),
        usual={"axis": "last", "negative_dim": True},
    )


def axes_options(kind: Kind, two: bool) -> Options:
    """Return the options of a transform over `two` axes, or over any number."""

    def valid(row: Row) -> bool:
        rank, chosen = row["rank"], row.get("transformed", 2)
        if row["dim"] is None:
            fits = not row["negative_dim"] and (two or row["s"] is not None or chosen == rank)
        else:
            fits = chosen > 1 or row["dim"] == "ascending"
        return fits and chosen <= rank and can_be_implied(kind, row["s"], row)

    ranks = {"rank": (2, 3, 4)} if two else {"rank": (1, 2, 3, 4), "transformed": (1, 2, 3, 4)}
    dims = {"dim": (None, "ascending", "unordered"), "negative_dim": (False, True)}
    return Options({**ranks, **dims, "s": (None, *RESIZINGS, "minus_one"), **COMMON}, valid)


def draw_signals(
    kind: Kind, d: Draw, chosen: Sequence[int], resizings: Sequence[str | None]
) -> tuple[Array, list[int]]:
    """Draw an input, and the number of points along each chosen axis."""
    ways, last = dict(zip(chosen, resizings, strict=True)), chosen[-1]
    emptiable = [axis for axis in range(d["rank"]) if ways.get(axis, "longer") == "longer"]
    shape, sizes = list(shape_of(d, d["rank"], emptiable, cost=2 * len(chosen))), []
    if 0 not in shape and d.one_in(2):
        # The length of a transformed axis matters most.
        longest = int(np.argmax(shape))
        shape[last], shape[longest] = shape[longest], shape[last]
    for axis, way in ways.items():
        halved = axis == last and kind.half == "input"
        n = max(shape[axis], 2 if way == "longer" or (halved and way is None) else 1)
        if axis == last:
            least = n + d.choice([0, 0, d.integer(1, 24)])
            n = next(n for n in count(least) if kind_of(n) == d["points"])
        used = n // 2 + 1 if halved else n
        change = d.choice([1, d.integer(1, used - 1)])
        if shape[axis]:
            shape[axis] = used + {"shorter": change, "longer": -change}.get(way or "", 0)
        sizes.append(n)
    x = d.data(*shape)
    if kind.half == "input" and d.dtype in INEXACT and d.one_in(2):
        x = made_hermitian(x, Transform(kind, tuple(chosen), tuple(sizes), 1))
    return x, sizes


def mirrored(half: Array, call: Transform) -> Array:
    """Return the conjugate of the entry at −k for each k, over all but the last axis."""
    for axis in call.last[:-1]:
        half = half.take(-np.arange(half.shape[axis]), axis)
    return half.conj()


def made_hermitian(x: Array, call: Transform) -> Array:
    """Give the entries 0 and n/2 of the last axis the symmetry that a real signal's have."""
    half, out = call.signals(in_double(x)), np.moveaxis(in_double(x), call.axes, call.last).copy()
    half = np.where(call.copies == 1, (half + mirrored(half, call)) / 2, half)
    kept = tuple(slice(min(pair)) for pair in zip(half.shape, out.shape, strict=True))
    out[kept] = half[kept]
    return values.rounded(call.in_place(out).copy(), x.dtype.name)


def sample_one_axis(kind: Kind, d: Draw) -> Args:
    axis, dim = axis_and_dim(d, d["rank"])
    x, (n,) = draw_signals(kind, d, [axis], [d["n"]])
    return {"input": x, "n": d["n"] and n, "dim": dim, "norm": d["norm"]}


def sample_axes(kind: Kind, d: Draw) -> Args:
    rank, number = d["rank"], d.row.get("transformed", 2)
    chosen = d.rng.permutation(rank)[:number].tolist() if d["dim"] else range(rank - number, rank)
    if d["dim"] != "unordered":
        chosen = sorted(chosen)
    elif chosen == sorted(chosen):
        chosen = chosen[::-1]
    ways: list[str | None] = [d["s"] and d.choice(RESIZINGS) for _ in chosen]
    ways[-1] = d["s"] if d["s"] in RESIZINGS else None
    x, sizes = draw_signals(kind, d, chosen, ways)
    if d["s"] == "minus_one":
        sizes = [-1 if way in (None, "same") else n for way, n in zip(ways, sizes, strict=True)]
    args = {"input": x, "s": d["s"] and d.sequence(sizes), "norm": d["norm"]}
    if d["dim"] is None:
        return args
    dims = [a - rank * (d["negative_dim"] and (a == chosen[0] or d.one_in(2))) for a in chosen]
    return args | {"dim": d.sequence([-2, rank - 1] if tuple(dims) == LAST_TWO else dims)}


def features(kind: Kind, two: bool, args: Mapping[str, Any]) -> dict[str, Any]:
    x, call = read(kind, **args)
    used, length = call.lengths("input")[-1:], tuple(x.shape[axis] for axis in call.axes[-1:])
    resizing = "same" if used == length else "shorter" if used < length else "longer"
    found = {
        "norm": args["norm"],
        "points": kind_of(n := (1, *call.sizes)[-1]),
        "one_point": n == 1,
        "no_signals": not np.delete(np.array(x.shape, int), call.axes).all(),
    }
    if kind.half == "input":
        edges = call.signals(x)[..., call.copies == 1]
        found["hermitian"] = np.array_equal(edges, mirrored(edges, call))
    if "n" in args:
        return describe_axis(x.ndim, args["dim"]) | {"n": args["n"] and resizing} | found
    dims = [] if args["dim"] is None else integer_list("dim", args["dim"])
    dims = [] if two and tuple(dims) == LAST_TWO else dims
    order = "ascending" if list(call.axes) == sorted(call.axes) else "unordered"
    if args["s"] is not None and -1 in integer_list("s", args["s"]):
        resizing = "minus_one"
    return found | {
        "rank": x.ndim,
        "transformed": len(call.axes),
        "dim": order if dims else None,
        "negative_dim": min(dims, default=0) < 0,
        "s": None if args["s"] is None else resizing,
    }
