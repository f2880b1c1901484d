"""Cases for looking up elements, or rows, by an index of any shape."""

from collections.abc import Mapping
from math import prod
from typing import Any

import numpy as np

from ...adapters.native import FLOATS
from ...engine.draw import Draw, Sizes
from ...engine.options import Options, Row
from ...reference.arguments import Array
from ...reference.bounds import selection as bounds
from ...reference.selection import row_norms
from ..common.axes import (
    BROADCASTS,
    RANKS,
    axis_and_dim,
    describe_broadcast,
    dim_errors,
    operand_shapes,
    shape_of,
)
from ..common.moving import moving
from ..common.places import (
    INDEX_DTYPES,
    OPTIONAL_AXIS_OPTIONS,
    describe_optional_axis,
    describe_places,
    has_optional_axis,
    index_errors,
    length_along,
    places,
)
from ..define import Args, Definition, ErrorInput, resized
from ..explainers.selection import EXPLAINERS

SWITCH = (False, True)
PICK_OPTIONS = {"index_rank": (1, 2, 3, 0), "repeats": SWITCH}


def index_shape(d: Draw, table: Mapping[str, int], row: str = "") -> tuple[Sizes, list[int]]:
    """The sizes of a table, and the shape of an index that reads `row` elements at a time."""
    names = [f"picks_{axis}" for axis in range(d["index_rank"])]
    n = d.sizes(
        {**table, **dict.fromkeys(names, 5)},
        lambda n: prod(n[k] for k in table) + prod(n[k] for k in names) * n.get(row, 1),
        emptiable=[*names, row] if row else names,
    )
    shape = [n[name] for name in names]
    if prod(shape) == 1 and d["repeats"]:
        shape[-1] = 2
    return {name: n[name] for name in table}, shape


def cut_to(shape: list[int], most: int) -> list[int]:
    while prod(shape) > most:
        longest = shape.index(max(shape))
        shape[longest] = max(shape[longest] * most // prod(shape), 1)
    return shape


def shaped_places(d: Draw, size: int, shape: list[int]) -> Array:
    shape = shape if d["repeats"] else cut_to(shape, size)
    return places(d, size, prod(shape), exactly=True).reshape(shape)


def take_arguments(d: Draw) -> Args:
    n, shape = index_shape(d, {f"axis_{a}": max(8 - d["rank"], 3) for a in range(d["rank"])})
    if n and 0 in shape and d.one_in(3):
        n[d.choice(list(n))] = 0
    return {"input": d.data(*n.values()), "index": shaped_places(d, prod(n.values()), shape)}


def describe_take(args: Mapping[str, Any]) -> dict[str, Any]:
    x, index = args["input"], args["index"]
    return {"rank": x.ndim, "index_rank": index.ndim} | describe_places(index, x.size)


def along_fits(row: Row) -> bool:
    least = {"none": 0, "both": 3}.get(row["broadcast"], 2)
    flat = row["axis"] == "none"
    return has_optional_axis(row) and row["rank"] >= least and not (flat and least)


def along_arguments(d: Draw) -> Args:
    shape = shape_of(d, d["rank"], cost=2)
    axis, dim = (0, None) if d["axis"] == "none" else axis_and_dim(d, d["rank"])
    size = prod(shape) if dim is None else shape[axis]
    picks = size and d.choice([size, d.integer(1, 2 * size + 2), 1])
    if d.row.get("special") == "empty" and d.one_in(2):
        shape, size, picks = tuple(n or 1 for n in shape), size or 1, 0
    if dim is None:
        own, theirs = shape, (picks, *[1] * d.integer(0, 2))[:: d.choice([1, -1])]
    else:
        lanes = (*shape[:axis], *shape[axis + 1 :])
        if d["broadcast"] != "none" and prod(lanes) == 1:
            lanes = (*lanes[:-1], 2)
        both = ((1,) * (len(lanes) - len(s)) + s for s in operand_shapes(d, lanes))
        own, theirs = ((*s[:axis], n, *s[axis:]) for s, n in zip(both, (size, picks), strict=True))
    index = places(d, size, prod(theirs), exactly=True).reshape(theirs)
    return {"input": d.data(*own), "indices": index, "dim": dim}


def describe_along(args: Mapping[str, Any]) -> dict[str, Any]:
    x, index, dim = args["input"], args["indices"], args["dim"]
    lanes = (() if dim is None else np.delete(y.shape, dim).tolist() for y in (x, index))
    found = describe_broadcast(*lanes) | describe_optional_axis(x.ndim, dim)
    return found | {"negative_index": (index < 0).any()}


def lanes_differ(args: Args) -> Args | None:
    x, index, dim = args["input"], args["indices"], args["dim"]
    if dim is None or x.ndim == 1 or x.shape[axis := (dim + 1) % x.ndim] == 1:
        return None
    return {"indices": resized(index, axis, x.shape[axis] + 1 - index.shape[axis])}


def embedding_arguments(d: Draw) -> Args:
    n, shape = index_shape(d, {"rows": 7, "width": 5}, "width")
    index, weight = shaped_places(d, n["rows"], shape), d.data(n["rows"], n["width"])
    used = int(index.flat[0]) if index.size else 0
    padding = d.choice([used, used, d.integer(0, n["rows"] - 1)])
    args = {
        "input": index,
        "weight": weight,
        "padding_idx": {"none": None, "start": padding, "end": padding - n["rows"]}[d["padding"]],
        "scale_grad_by_freq": d["scale_grad_by_freq"],
    }
    if not d["renorm"]:
        return args
    # The limit of a row's very norm is a tie, and leaves the other rows on both sides of it.
    norm = row_norms(weight[used].astype(np.float64), d["norm_type"]).item()
    limit = d.choice([1.0, norm / 2, norm, norm * 0.9, norm / 100, 0.0])
    return args | {"max_norm": limit, "norm_type": d["norm_type"]}


def describe_embedding(args: Mapping[str, Any]) -> dict[str, Any]:
    index, rows, padding = args["input"], len(args["weight"]), args["padding_idx"]
    renorm, by_frequency = args["max_norm"] is not None, args["scale_grad_by_freq"]
    return describe_places(index, rows) | {
        "index_rank": index.ndim,
        "padding": "none" if padding is None else "end" if padding < 0 else "start",
        "padding_read": padding is not None and (index == padding % rows).any(),
        "renorm": renorm,
        "max_norm_of_0": args["max_norm"] == 0,
        "norm_type": args["norm_type"],
        "scale_grad_by_freq": by_frequency,
        "altered_gradient": renorm or by_frequency or padding is not None,
    }


def lookup_errors() -> dict[str, ErrorInput]:
    """Kernels look rows up in one loop with a padding_idx, and in another without."""

    def with_padding(broken: ErrorInput, padding_idx: int | None) -> ErrorInput:
        return lambda args: {**(broken(args) or {}), "padding_idx": padding_idx}

    return {
        name + words: with_padding(broken, padding_idx)
        for name, broken in index_errors("input", lambda a: len(a["weight"])).items()
        for words, padding_idx in (("", None), (", with a padding_idx", 0))
    }


def picks_fit(row: Row) -> bool:
    return bool(row["index_rank"] or not row["repeats"])


DEFINITIONS = (
    moving(
        "take",
        Options({"rank": RANKS} | PICK_OPTIONS | {"negative_index": SWITCH}, picks_fit),
        take_arguments,
        describe_take,
        index_errors("index", length_along, from_end=True),
    ),
    moving(
        "take_along_dim",
        Options(
            OPTIONAL_AXIS_OPTIONS | {"broadcast": BROADCASTS, "negative_index": SWITCH}, along_fits
        ),
        along_arguments,
        describe_along,
        {
            **dim_errors(),
            **index_errors("indices", length_along, from_end=True),
            "indices of one more axis": lambda a: (
                None if a["dim"] is None else {"indices": a["indices"][None]}
            ),
            "indices one wider": lanes_differ,
        },
    ),
    Definition(
        "embedding",
        bounds,
        FLOATS,
        data=("weight",),
        options=Options(
            PICK_OPTIONS
            | INDEX_DTYPES
            | {
                "padding": ("none", "start", "end"),
                "renorm": SWITCH,
                "norm_type": (2.0, 1.0, 3.0, 0.5, np.inf),
                "scale_grad_by_freq": SWITCH,
            },
            lambda row: picks_fit(row) and (row["renorm"] or row["norm_type"] == 2),
        ),
        arguments=embedding_arguments,
        describe=describe_embedding,
        breaks=lookup_errors()
        | {
            "padding_idx one past the end": lambda a: {"padding_idx": len(a["weight"])},
            "padding_idx one before the start": lambda a: {"padding_idx": -len(a["weight"]) - 1},
            "weight of 1 axis": lambda a: {"weight": a["weight"][:, 0].copy()},
            "weight of 3 axes": lambda a: {"weight": a["weight"][..., None]},
        },
        explainer=EXPLAINERS["embedding"],
        examples=24,
        updates=("weight",),
    ),
)
