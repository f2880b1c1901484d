"""Cases for the poolings and for unpooling. Each kind is one definition for all ranks."""

from collections.abc import Callable, Mapping
from functools import partial
from math import inf, prod
from typing import Any

import numpy as np

from ... import reference
from ...adapters.native import FLOATS, INTEGERS
from ...engine.draw import Draw, Sizes
from ...engine.options import Options
from ...reference.arguments import DATA_FORMATS
from ...reference.bounds import pooling as bounds
from ...reference.bounds.precision import FLOAT32
from ...reference.cells import Pooling, read_pooling, read_steps
from ...reference.unpooling import read_unpooling
from ..common import pools
from ..common.pools import PADDINGS, forms, image_errors, spelt, window_errors, window_options
from ..define import Args, Definition, ErrorInput, Meaning, operators, resized, with_last
from ..explainers import pooling as explainers

SWITCH = (False, True)
NORMS: dict[str, tuple[float, ...]] = {
    "two": (2, 2.0),
    "one": (1, 1.0),
    "larger": (3, 4, 3.0),
    "fraction": (1.5, 2.5, 0.5, 1.7),
    "negative": (-2, -1, -1.5),
    "infinite": (inf, inf, -inf),
}
OUTPUT_SIZES = ("dividing", "one", "smaller", "same", "larger", "mixed")
BOUNDS: dict[str, tuple[Callable[..., Any], Callable[..., Any], tuple[str, ...]]] = {
    "max": (bounds.maximum, bounds.maximum_gradient, bounds.MAXIMUM),
    "avg": (bounds.average, bounds.average_gradient, bounds.AVERAGE),
    "lp": (bounds.norm, bounds.norm_gradient, bounds.NORM),
    "unpool": (bounds.unpooling, bounds.unpooling_gradient, bounds.UNPOOLING),
}


def meaning(name: str, kind: str, rank: int) -> Meaning:
    forward, backward, formula = BOUNDS[kind]
    function = getattr(reference, name)
    return Meaning("pooling", function, partial(forward, rank), partial(backward, rank), formula)


def switches(d: Draw) -> Args:
    return {name: d[name] for name in ("return_indices", "count_include_pad") if name in d.row}


def sliding_arguments(rank: int, d: Draw) -> Args:
    leading, slides = pools.draw_windows(d, rank)
    args = pools.image_arguments(d, leading, [s.side for s in slides]) | switches(d)
    if d.row.get("divisor_override"):
        args["divisor_override"] = d.choice([1, 2, 3, 7, 100, -3])
    return args | pools.step_arguments(d, slides)


def norm_arguments(rank: int, d: Draw) -> Args:
    args, order = sliding_arguments(rank, d), d.choice(NORMS[d["norm_type"]])
    # Most powers of a negative number have no root.
    if order not in (1, inf, -inf) and order % 2 and not d.one_in(5):
        args["input"] = abs(args["input"])
    return args | {"norm_type": order}


def adaptive_arguments(rank: int, d: Draw) -> Args:
    form = d["output_size"]
    each = [form] * rank
    if form == "mixed":
        each = [d.choice(OUTPUT_SIZES[:-1]) for _ in each]
        each[:2] = d.choice([["larger", "smaller"], ["smaller", "larger"], ["same", "smaller"]])

    def axis(n: Sizes, i: int) -> tuple[int, int]:
        """The side and the output's, from the shorter of them and what the longer has more."""
        short, more = n[f"short_{i}"], n[f"more_{i}"]
        if each[i] == "smaller":
            short += 1
            return short + more + (more % short == 0), short
        return {
            "dividing": ((short + 1) * (more + 1), short + 1),
            "one": (short + more - 1, 1),
            "same": (short + 1, short + 1),
            "larger": (short, short + more),
        }[each[i]]

    def cost(n: Sizes) -> float:
        return 2 * prod(sum(axis(n, i)) for i in range(rank))

    names = {f"more_{i}": 1 if form == "same" else 5 - rank for i in range(rank)}
    names |= {f"short_{i}": 5 - rank for i in range(rank)}
    leading, n = pools.draw_sizes(d, names, cost)
    sides, counts = zip(*(axis(n, i) for i in range(rank)), strict=True)
    if leading[0] == 0 and d.one_in(3):
        leading, counts = (1, leading[1]), (*counts[:-1], 0)
    sizes = [
        None if rank > 1 and count == side and d.one_in(2) else count
        for side, count in zip(sides, counts, strict=True)
    ]
    return pools.image_arguments(d, leading, sides) | switches(d) | {"output_size": spelt(d, sizes)}


def unpooling_arguments(rank: int, d: Draw) -> Args:
    leading, slides = pools.draw_windows(d, rank, odd=1)
    counts = [s.count for s in slides]
    if d["repeats"]:
        counts[-1] = max(counts[-1], 2)
    axes = list(zip(counts, slides, strict=True))
    sides = [(n - 1) * s.stride + s.kernel - 2 * s.padding for n, s in axes]
    args = pools.step_arguments(d, slides)
    if d["output_size"] != "inferred":
        sides = [
            max(side + d.choice([0, 1, -1]) * d.integer(0, s.stride - 1), n)
            for side, (n, s) in zip(sides, axes, strict=True)
        ]
        whole = (1, *leading)[-2:] if d["output_size"] == "shape" else ()
        args["output_size"] = d.sequence((*whole, *sides))
    index = d.rng.random((prod(leading), prod(sides))).argsort(1)[:, : prod(counts)]
    if d["repeats"]:
        # Overlapping windows often have one maximum in common.
        again = d.rng.random(index.shape) < 0.3
        again[:, 1] = True
        index = np.where(again, np.roll(index, 1, 1), index)
        index[:, 0] = index[:, 1]
    shape = (*leading, *counts)
    return args | {
        "input": d.data(*shape),
        "indices": index.reshape(shape).astype(d["index_dtype"]),
    }


def describe_max(rank: int, args: Mapping[str, Any]) -> dict[str, Any]:
    call = read_pooling(rank, **args)
    dilated = any(s.dilation > 1 for s in call.slides)
    facts = {"dilation": "larger" if dilated else "one"} if call.slides else describe_shares(call)
    long = {f"plane_over_{most}": prod(call.sides) > most for most in (127, 32767)}
    lowest = (call.maxima(call.x)[0] <= -FLOAT32.largest).any()
    return pools.describe_cells(call, args) | facts | long | {"maximum_below_float32": lowest}


def describe_avg(rank: int, args: Mapping[str, Any]) -> dict[str, Any]:
    call = read_pooling(rank, **args)
    overridden = {"divisor_override": args.get("divisor_override") is not None}
    return pools.describe_cells(call, args) | (overridden if call.slides else describe_shares(call))


def describe_shares(call: Pooling) -> dict[str, Any]:
    def form(side: int, count: int) -> str:
        if count == 1 or count >= side:
            return "one" if count == 1 else "same" if count == side else "larger"
        return "dividing" if count and side % count == 0 else "smaller"

    each = set(map(form, call.sides, call.counts))
    return {
        "output_size": each.pop() if len(each) == 1 else "mixed",
        "output_side_0": 0 in call.counts,
    }


def describe_norm(rank: int, args: Mapping[str, Any]) -> dict[str, Any]:
    call, order = read_pooling(rank, **args), args["norm_type"]
    whole = {1: "one", 2: "two"}.get(order, "fraction" if order % 1 else "larger")
    return pools.describe_cells(call, args) | {
        "norm_type": "infinite" if abs(order) == inf else "negative" if order < 0 else whole,
        "minimum": order == -inf,
        "negative_input": (call.x < 0).any(),
        "zero_window": (call.maxima(abs(call.x))[0] == 0).any(),
    }


def describe_unpooling(rank: int, args: Mapping[str, Any]) -> dict[str, Any]:
    call, given = read_unpooling(rank, **args), args["output_size"]
    steps = read_steps(rank, args["kernel_size"], args["stride"], args["padding"])
    spelling = "inferred" if given is None else "sides" if len(given) == rank else "shape"
    return pools.describe_steps(args, steps) | {
        "spatial": rank,
        "batched": call.input.ndim == rank + 2,
        "output_size": spelling,
        "repeats": (np.diff(np.sort(call.planes(call.indices))) == 0).any(),
        "index_dtype": args["indices"].dtype.name,
    }


def formats(rank: int) -> dict[str, tuple[Any, ...]]:
    return {"data_format": DATA_FORMATS[rank]} if rank > 1 else {}


def max_pool(rank: int) -> Definition:
    name = f"max_pool{rank}d"
    return Definition(
        name,
        meaning(name, "max", rank),
        (*FLOATS, *INTEGERS),
        data=("input",),
        options=window_options(
            rank,
            padding=forms(rank, PADDINGS),
            dilation=("one", "larger"),
            ceil_mode=SWITCH,
            return_indices=SWITCH,
            **formats(rank),
        ),
        arguments=partial(sliding_arguments, rank),
        describe=partial(describe_max, rank),
        explainer=explainers.maximum(rank),
        examples=12,
        breaks=image_errors(rank, rank > 1)
        | window_errors(rank, padded=True)
        | {"dilation of 0": lambda a: {"dilation": 0}},
    )


def avg_pool(rank: int) -> Definition:
    name = f"avg_pool{rank}d"
    more = {"divisor_override": SWITCH, **formats(rank)} if rank > 1 else {}
    no_divisor: dict[str, ErrorInput] = {"divisor_override of 0": lambda a: {"divisor_override": 0}}
    return Definition(
        name,
        meaning(name, "avg", rank),
        FLOATS,
        data=("input",),
        options=window_options(
            rank,
            padding=forms(rank, PADDINGS),
            ceil_mode=SWITCH,
            count_include_pad=(True, False),
            **more,
        ),
        arguments=partial(sliding_arguments, rank),
        describe=partial(describe_avg, rank),
        explainer=explainers.average(rank),
        examples=16 if more else 12,
        breaks=image_errors(rank, rank > 1)
        | window_errors(rank, padded=True)
        | (no_divisor if more else {}),
    )


def lp_pool(rank: int) -> Definition:
    name = f"lp_pool{rank}d"
    return Definition(
        name,
        meaning(name, "lp", rank),
        FLOATS,
        data=("input",),
        options=window_options(
            rank, norm_type=tuple(NORMS), ceil_mode=SWITCH, data_format=DATA_FORMATS[rank]
        ),
        arguments=partial(norm_arguments, rank),
        describe=partial(describe_norm, rank),
        explainer=explainers.norm(rank),
        examples=16,
        breaks=image_errors(rank, formats=True)
        | window_errors(rank, padded=False)
        | {"norm_type of 0": lambda a: {"norm_type": 0}},
    )


def adaptive_pool(kind: str, rank: int) -> Definition:
    name, largest = f"adaptive_{kind}_pool{rank}d", kind == "max"
    more = {"return_indices": SWITCH} if largest else formats(rank)
    return Definition(
        name,
        meaning(name, kind, rank),
        FLOATS,
        data=("input",),
        options=Options({"output_size": forms(rank, OUTPUT_SIZES), **more}),
        arguments=partial(adaptive_arguments, rank),
        describe=partial(describe_max if largest else describe_avg, rank),
        explainer=explainers.maximum(rank) if largest else explainers.average(rank),
        examples=10,
        breaks=image_errors(rank, "data_format" in more)
        | {
            "output_size of -1": lambda a: {"output_size": (1,) * (rank - 1) + (-1,)},
            "output_size one value more": lambda a: {"output_size": (1,) * (rank + 1)},
        },
    )


def max_unpool(rank: int) -> Definition:
    def sides(args: Args) -> tuple[int, ...]:
        return read_unpooling(rank, **args).sides

    def a_stride_too_long(args: Args) -> Args:
        stride = read_steps(rank, args["kernel_size"], args["stride"], 0)[1]
        *rest, last = sides(args | {"output_size": None, "indices": 0 * args["indices"]})
        return {"output_size": (1, 1, *rest, last + stride[-1])}

    name = f"max_unpool{rank}d"
    windows = window_options(
        rank,
        padding=forms(rank, PADDINGS),
        output_size=("inferred", "sides", "shape"),
        repeats=SWITCH,
        index_dtype=("int64", "int32"),
    )
    return Definition(
        name,
        meaning(name, "unpool", rank),
        (*FLOATS, "int64"),
        data=("input",),
        options=Options(windows.values, windows.valid, lambda row: row["index_dtype"] == "int32"),
        arguments=partial(unpooling_arguments, rank),
        describe=partial(describe_unpooling, rank),
        explainer=explainers.unpooling(rank),
        examples=10,
        breaks={
            "index one past the end": lambda a: {
                "indices": with_last(a["indices"], prod(sides(a)))
            },
            "index of -1": lambda a: {"indices": with_last(a["indices"], -1)},
            "indices of floats": lambda a: {"indices": a["indices"].astype(np.float32)},
            "indices one longer": lambda a: {"indices": resized(a["indices"], -1, 1)},
            "output_size one stride too long": a_stride_too_long,
            "output_size one value more": lambda a: {"output_size": (1, 1, 1, *sides(a))},
        },
    )


OPERATORS = operators(
    *(define(rank) for define in (max_pool, avg_pool, max_unpool) for rank in (1, 2, 3)),
    *(adaptive_pool(kind, rank) for kind in ("avg", "max") for rank in (1, 2, 3)),
    *map(lp_pool, (1, 2)),
)
