"""Cases for searching sorted rows, and for finding and counting values."""

from collections.abc import Mapping
from math import prod
from typing import Any

import numpy as np

from ...adapters.native import FLOATS, INTEGERS, WIDE_FLOATS
from ...engine import values
from ...engine.draw import Draw
from ...engine.options import Options, Row
from ...reference.arguments import Array, data, is_floating
from ...reference.bounds import selection as bounds
from ..common.axes import RANKS, shape_of
from ..define import Args, Definition, resized, with_last
from ..explainers.selection import EXPLAINERS
from .masking import SHARES, describe_mask, mask_fits, mask_of

SWITCH = (False, True)
SEARCH_OPTIONS = {
    "rank": (1, 2, 3, 4, 0),
    "scalar": SWITCH,
    "right": SWITCH,
    "out_int32": SWITCH,
}


def search_fits(row: Row) -> bool:
    if row.get("side") == "left" and row["right"]:
        return False
    return row["rank"] >= 2 * row.get("batched", 0) and not (row["scalar"] and row["rank"])


def unsorted_and_sought(d: Draw, batched: bool) -> tuple[Array, Any]:
    """Rows without NaN, and values of which many are in their row or right beside one that is."""
    names = [f"axis_{axis}" for axis in range(d["rank"])]
    batch = names[:-1] if batched else []
    n = d.sizes(
        dict.fromkeys(names, 5) | {"length": 8},
        lambda n: prod(n[k] for k in names) + prod(n[k] for k in batch) * (n["length"] + 16),
        emptiable=[*names, "length"],
    )
    rows, sought = d.data(*(n[k] for k in batch), n["length"]), d.data(*(n[k] for k in names))
    # Special values that are put in afterwards mostly break the order.
    if d.row.get("special") not in (None, "empty", "nan", "mixed") and d.one_in(2):
        rows = values.sprinkled(d.rng, rows, d["special"])
    if rows.size:
        at = d.rng.integers(0, n["length"], sought.shape)
        own = np.take_along_axis(rows, at, -1) if batched else np.asarray(rows[at])
        beside = np.nextafter(own, sought) if is_floating(rows) else own ^ 1
        sought = np.asarray(np.choose(d.rng.integers(0, 3, at.shape), [sought, own, beside]))
    sought = sought if "special" in d.row else values.rounded(sought, d.dtype)
    return rows, sought.item() if d["scalar"] else sought


def searchsorted_arguments(d: Draw) -> Args:
    rows, sought = unsorted_and_sought(d, d["batched"])
    order = data("rows", rows).argsort(-1, kind="stable")
    return {
        "sorted_sequence": rows if d["with_sorter"] else np.take_along_axis(rows, order, -1),
        "values": sought,
        "sorter": order if d["with_sorter"] else None,
    } | {name: d[name] for name in ("out_int32", "right", "side")}


def bucketize_arguments(d: Draw) -> Args:
    row, sought = unsorted_and_sought(d, batched=False)
    edges = row[np.unique(data("row", row), return_index=True)[1]]
    return {"input": sought, "boundaries": edges, "out_int32": d["out_int32"], "right": d["right"]}


def describe_search(args: Mapping[str, Any], sought: Any) -> dict[str, Any]:
    found = {"rank": np.ndim(sought), "scalar": not isinstance(sought, np.ndarray)}
    return found | {name: args[name] for name in ("right", "out_int32")}


def describe_searchsorted(args: Mapping[str, Any]) -> dict[str, Any]:
    return describe_search(args, args["values"]) | {
        "batched": args["sorted_sequence"].ndim > 1,
        "side": args["side"],
        "with_sorter": args["sorter"] is not None,
    }


def sorter_with(value: int | None) -> Any:
    """None stands for the length of a row."""

    def broken(args: Args) -> Args | None:
        if (sorter := args["sorter"]) is None:
            return None
        return {"sorter": with_last(sorter, sorter.shape[-1] if value is None else value)}

    return broken


def nonzero_arguments(d: Draw) -> Args:
    shape = shape_of(d, d["rank"], cost=2)
    if d["chosen"] == "some" and prod(shape) == 1:
        shape = (*shape[:-1], 2)
    x = d.data(*shape)
    x = np.where(x == 0, np.ones_like(x), x)
    return {"input": np.where(mask_of(d, shape), x, np.zeros_like(x)), "as_tuple": d["as_tuple"]}


def describe_nonzero(args: Mapping[str, Any]) -> dict[str, Any]:
    x = args["input"]
    return {"rank": x.ndim, "as_tuple": args["as_tuple"]} | describe_mask(np.asarray(x != 0))


def bincount_arguments(d: Draw) -> Args:
    """The type under test is that of the weights if it is floating, and else that of the input."""
    weighted = "float" in d.dtype
    dtype = d.choice(["int64", "int32"]) if weighted else d.dtype
    n = d.sizes(
        {"length": 9, "bins": 6},
        lambda n: n["length"] + n["bins"],
        limits={"bins": min(np.iinfo(dtype).max + 1, 2**17)},
        emptiable=["length"],
    )
    labels = d.rng.integers(0, n["bins"], n["length"]).astype(dtype)
    if labels.size and d.one_in(2):
        labels[d.integer(0, labels.size - 1)] = n["bins"] - 1
    top = int(labels.max(initial=0)) + 1
    least = {"none": 0, "within": d.choice([top, d.integer(1, top)]), "more": top + d.integer(1, 4)}
    weights = d.data(n["length"]) if weighted else None
    return {"input": labels, "weights": weights, "minlength": least[d["least_bins"]]}


def bincount_dtype(args: Mapping[str, Any], dtype: str) -> str:
    """Weights of any type but float32 are summed as float64."""
    if args["weights"] is None:
        return "int64"
    return "float32" if args["weights"].dtype.name == "float32" else "float64"


def describe_bincount(args: Mapping[str, Any]) -> dict[str, Any]:
    labels, least = args["input"], args["minlength"]
    needed = int(labels.max()) + 1 if labels.size else 0
    return {
        "least_bins": "none" if least == 0 else "within" if least <= needed else "more",
        "weighted": args["weights"] is not None,
    }


def weights_changed(change: int) -> Any:
    return lambda a: None if a["weights"] is None else {"weights": resized(a["weights"], 0, change)}


DEFINITIONS = (
    Definition(
        "searchsorted",
        bounds,
        (*FLOATS, *INTEGERS),
        data=("sorted_sequence", "values"),
        options=Options(
            SEARCH_OPTIONS
            | {"batched": SWITCH, "side": (None, "left", "right"), "with_sorter": SWITCH},
            search_fits,
        ),
        arguments=searchsorted_arguments,
        describe=describe_searchsorted,
        breaks={
            "unknown side": lambda a: {"side": "middle", "right": False},
            "side against right": lambda a: {"side": "left", "right": True},
            "0-d sequence": lambda a: {
                "sorted_sequence": a["sorted_sequence"].ravel()[0, ...],
                "sorter": None,
            },
            "values of one more row": lambda a: (
                {"values": resized(a["values"], 0, 1)} if a["sorted_sequence"].ndim > 1 else None
            ),
            "sorter one longer": lambda a: (
                None if a["sorter"] is None else {"sorter": resized(a["sorter"], -1, 1)}
            ),
            "sorter one past the end": sorter_with(None),
            "sorter of -1": sorter_with(-1),
        },
        explainer=EXPLAINERS["searchsorted"],
        examples=16,
    ),
    Definition(
        "bucketize",
        bounds,
        (*FLOATS, *INTEGERS),
        data=("input", "boundaries"),
        options=Options(SEARCH_OPTIONS, search_fits),
        arguments=bucketize_arguments,
        describe=lambda args: describe_search(args, args["input"]),
        breaks={
            "boundaries of 2 axes": lambda a: {"boundaries": a["boundaries"][None]},
            "0-d boundaries": lambda a: {"boundaries": a["boundaries"][0, ...]},
        },
        explainer=EXPLAINERS["bucketize"],
        examples=12,
    ),
    Definition(
        "nonzero",
        bounds,
        (*FLOATS, *INTEGERS, "bool"),
        data=("input",),
        options=Options(
            {"rank": RANKS, "chosen": SHARES, "as_tuple": SWITCH},
            lambda row: mask_fits({**row, "broadcast": "none"}),
        ),
        arguments=nonzero_arguments,
        describe=describe_nonzero,
        breaks={},
        explainer=EXPLAINERS["nonzero"],
        examples=12,
    ),
    Definition(
        "bincount",
        bounds,
        (*WIDE_FLOATS, *INTEGERS),
        data=("weights",),
        options=Options({"least_bins": ("none", "within", "more")}),
        arguments=bincount_arguments,
        describe=describe_bincount,
        breaks={
            "input of -1": lambda a: (
                None if a["input"].dtype.kind == "u" else {"input": with_last(a["input"], -1)}
            ),
            "input of floats": lambda a: {"input": a["input"].astype(np.float32)},
            "input of 2 axes": lambda a: {"input": a["input"][None]},
            "minlength of -1": lambda a: {"minlength": -1},
            "weights one longer": weights_changed(1),
            "weights one shorter": weights_changed(-1),
        },
        explainer=EXPLAINERS["bincount"],
        result_dtype=bincount_dtype,
        examples=16,
    ),
)
