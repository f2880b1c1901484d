"""Cases for reading and writing slices. The family's other operators are beside this file."""

from collections.abc import Mapping
from math import prod
from typing import Any

from ...adapters.native import EVERY_TYPE
from ...engine.draw import Draw, Sizes
from ...engine.options import Options, Row
from ...reference.bounds import selection as bounds
from ..common.axes import AXIS_OPTIONS, axis_and_dim, describe_axis, dim_errors, has_axis
from ..common.moving import moving
from ..common.places import INDEX_DTYPES, describe_places, index_errors, length_along, places
from ..define import Args, Definition, ErrorInput, operators, resized
from ..explainers.selection import EXPLAINERS
from . import lookups, masking, searching
from .masking import FILLS, describe_fill, fill_value

SWITCH = (False, True)
SLICE_OPTIONS = AXIS_OPTIONS | {"repeats": SWITCH, "index_rank": (1, 0)}
ALPHAS = ("one", "whole", "zero", "fraction")


def slices_fit(row: Row) -> bool:
    return has_axis(row) and not (row["repeats"] and 0 in (row["rank"], row["index_rank"]))


def slice_arguments(d: Draw) -> Args:
    rank = d["rank"]
    axis, dim = axis_and_dim(d, rank)
    names = [f"axis_{a}" for a in range(rank)]

    def cost(n: Sizes) -> int:
        return prod(max(n[name], n["picks"] * (a == axis)) for a, name in enumerate(names))

    most = max(8 - rank, 3)
    n = d.sizes(
        dict.fromkeys(names, most) | {"picks": most + 2},
        cost,
        emptiable=["picks", *(name for name in names if name != names[axis])],
        blocks=[[*names[axis : axis + 1], "picks"], [*names, "picks"]],
    )
    shape = [n[name] for name in names]
    if rank and d["index_rank"] and not n["picks"] and d.one_in(3):
        shape[axis] = 0
    index = places(d, shape[axis] if rank else 1, n["picks"] if rank and d["index_rank"] else 1)
    return {
        "input": d.data(*shape),
        "dim": dim,
        "index": index if d["index_rank"] else index[0, ...],
    }


def index_add_arguments(d: Draw) -> Args:
    args = slice_arguments(d)
    shape = list(args["input"].shape)
    if shape:
        shape[args["dim"]] = args["index"].size
    whole = d.choice([2, 3] if d.dtype == "uint8" else [2, -1, -3])
    alphas = {"one": 1, "whole": whole, "zero": 0, "fraction": d.choice([0.1, -0.5, 1 / 3, 2.7])}
    return args | {"source": d.data(*shape), "alpha": alphas[d["scaled"]]}


def describe_slices(args: Mapping[str, Any]) -> dict[str, Any]:
    index = args["index"]
    found = describe_axis(args["input"].ndim, args["dim"]) | {"index_rank": index.ndim}
    return found | describe_places(index, length_along(args))


def describe_index_add(args: Mapping[str, Any]) -> dict[str, Any]:
    alpha = args["alpha"]
    scaled = {1: "one", 0: "zero"}.get(alpha, "fraction" if alpha % 1 else "whole")
    return describe_slices(args) | {"scaled": scaled}


def source_changed(offset: int, change: int) -> ErrorInput:
    """Along `dim`, or the axis after it."""

    def broken(args: Args) -> Args | None:
        source = args["source"]
        if source.ndim <= offset:
            return None
        return {"source": resized(source, (args["dim"] + offset) % source.ndim, change)}

    return broken


SLICE_ERRORS: dict[str, ErrorInput] = {
    **dim_errors(),
    "index as a column": lambda a: {"index": a["index"].reshape(-1, 1)},
    "index of 2 columns": lambda a: {"index": a["index"].reshape(-1, 1).repeat(2, 1)},
}

OPERATORS = operators(
    moving(
        "index_select",
        Options(SLICE_OPTIONS | INDEX_DTYPES, slices_fit),
        slice_arguments,
        describe_slices,
        SLICE_ERRORS | index_errors("index", length_along),
    ),
    Definition(
        "index_add",
        bounds,
        EVERY_TYPE,
        data=("input", "source"),
        options=Options(
            SLICE_OPTIONS | INDEX_DTYPES | {"scaled": ALPHAS},
            slices_fit,
            floating=lambda row: row["scaled"] == "fraction",
            no_bool=lambda row: row["scaled"] != "one",
        ),
        arguments=index_add_arguments,
        describe=describe_index_add,
        breaks=SLICE_ERRORS
        | index_errors("index", length_along)
        | {
            "source one longer": source_changed(0, 1),
            "source one shorter": source_changed(0, -1),
            "source one wider": source_changed(1, 1),
            "source one narrower": source_changed(1, -1),
        },
        explainer=EXPLAINERS["index_add"],
        examples=16,
    ),
    moving(
        "index_fill",
        Options(SLICE_OPTIONS | {"negative_index": SWITCH, "fill": FILLS}, slices_fit),
        lambda d: slice_arguments(d) | {"value": fill_value(d, d["fill"])},
        lambda args: describe_slices(args) | describe_fill(args),
        SLICE_ERRORS | index_errors("index", length_along, from_end=True) | masking.VALUE_ERRORS,
    ),
    *lookups.DEFINITIONS,
    *masking.DEFINITIONS,
    *searching.DEFINITIONS,
)
