"""searchsorted, bucketize, nonzero and bincount, which return positions or counts."""

from collections.abc import Iterator, Mapping
from math import prod
from typing import Any

import numpy as np
from numpy.random import Generator

from ....adapters.native import FLOATS, INTEGERS, WIDE_FLOATS
from ....engine import values
from ....engine.draw import Draw
from ....engine.explainer import Explainer, Mistake, number, place
from ....engine.memory_estimates import elements
from ....engine.options import SWITCH, Options, Row
from ....engine.params import Data, Index
from ....engine.results import Trace
from ....engine.spec import Args, KnownValue, OpSpec
from ....reference import searching as reference
from ....reference.arguments import Array, data, integer, is_floating, real_or_complex
from ....reference.bounds import selection as bounds
from ...common.axes import RANKS, Shape, shape_of
from ...common.indices import below, terms_table
from ...common.invalid import if_given, resized, with_last
from ...common.literals import floats
from .shared import CHOSEN, PHRASES, X, draw_mask, mask_features

SEARCH_OPTIONS = {"rank": (1, 2, 3, 4, 0), "scalar": SWITCH, "right": SWITCH, "out_int32": SWITCH}


def valid_search(row: Row) -> bool:
    if row.get("side") == "left" and row["right"]:
        return False
    return row["rank"] >= 2 * row.get("batched", 0) and not (row["scalar"] and row["rank"])


def draw_rows_and_values(d: Draw, batched: bool) -> tuple[Array, Any]:
    """Draw unsorted rows without NaN, and values that often equal or nearly equal an element."""
    names = [f"axis_{axis}" for axis in range(d["rank"])]
    batch = names[:-1] if batched else []
    n = d.sizes(
        dict.fromkeys(names, 5) | {"length": 8},
        lambda n: prod(n[k] for k in names) + prod(n[k] for k in batch) * (n["length"] + 16),
        emptiable=[*names, "length"],
    )
    rows, sought = d.data(*(n[k] for k in batch), n["length"]), d.data(*(n[k] for k in names))
    # Special values go in before sorting, since putting them in later mostly breaks the order.
    if d.row.get("special") not in (None, "empty", "nan", "mixed") and d.one_in(2):
        rows = values.sprinkled(d.rng, rows, d["special"])
    if rows.size:
        at = d.rng.integers(0, n["length"], sought.shape)
        own = np.take_along_axis(rows, at, -1) if batched else np.asarray(rows[at])
        beside = np.nextafter(own, sought) if is_floating(rows) else own ^ 1
        sought = np.asarray(np.choose(d.rng.integers(0, 3, at.shape), [sought, own, beside]))
    sought = sought if "special" in d.row else values.rounded(sought, d.dtype)
    return rows, sought.item() if d["scalar"] else sought


def sample_searchsorted(d: Draw) -> Args:
    rows, sought = draw_rows_and_values(d, d["batched"])
    order = data("rows", rows).argsort(-1, kind="stable")
    return {
        "sorted_sequence": rows if d["with_sorter"] else np.take_along_axis(rows, order, -1),
        "values": sought,
        "sorter": order if d["with_sorter"] else None,
    } | {name: d[name] for name in ("out_int32", "right", "side")}


def sample_bucketize(d: Draw) -> Args:
    row, sought = draw_rows_and_values(d, batched=False)
    edges = row[np.unique(data("row", row), return_index=True)[1]]
    return {"input": sought, "boundaries": edges, "out_int32": d["out_int32"], "right": d["right"]}


def search_features(args: Mapping[str, Any], sought: Any) -> dict[str, Any]:
    found = {"rank": np.ndim(sought), "scalar": not isinstance(sought, np.ndarray)}
    return found | {name: args[name] for name in ("right", "out_int32")}


def searchsorted_features(args: Mapping[str, Any]) -> dict[str, Any]:
    return search_features(args, args["values"]) | {
        "batched": args["sorted_sequence"].ndim > 1,
        "side": args["side"],
        "with_sorter": args["sorter"] is not None,
    }


def fill_sorted(args: Mapping[str, Any], shape: Shape, rng: Generator, number: int) -> Array:
    return np.sort(3 * rng.standard_normal(shape or 1)).reshape(shape) + 9 * (number % 2)


def fill_sorter(args: Mapping[str, Any], shape: Shape, rng: Generator, number: int) -> Array:
    """Return the identity, since `fill_sorted` has sorted the rows already."""
    return np.broadcast_to(np.arange(prod(shape[-1:])), shape)


def trace_search(name: str, row: Array, args: Mapping[str, Any], index: tuple[int, ...]) -> Trace:
    value = data(name, args[name])[index]
    sought = f"{place(name, index)} = {number(value)}"
    if np.isnan(value):
        return Trace((f"{sought} has no place in an order, and is put after all {len(row)}",))
    below, equal = int((row < value).sum()), int((row == value).sum())
    right = args["right"] or args.get("side") == "right"
    return Trace(
        (
            f"of the {len(row)} sorted values, {below} are below {sought} and {equal} equal to it",
            f"it is put {'after' if right else 'before'} its equals, at {below + equal * right}",
        )
    )


def trace_searchsorted(args: Mapping[str, Any], index: tuple[int, ...]) -> Trace:
    rows = reference.sorted_rows(args["sorted_sequence"], args["sorter"])
    return trace_search("values", rows[index[: rows.ndim - 1]], args, index)


def trace_bucketize(args: Mapping[str, Any], index: tuple[int, ...]) -> Trace:
    return trace_search("input", data("boundaries", args["boundaries"]), args, index)


def side_mistakes(args: Mapping[str, Any]) -> Iterator[Mistake]:
    right = args["right"] or args.get("side") == "right"
    changes = {"right": not right} | ({"side": None} if "side" in args else {})
    yield Mistake("a value is put on the other side of its equals", changes)


def sample_nonzero(d: Draw) -> Args:
    shape = shape_of(d, d["rank"], cost=2)
    if d["chosen"] == "some" and prod(shape) == 1:
        shape = (*shape[:-1], 2)
    x = d.data(*shape)
    x = np.where(x == 0, np.ones_like(x), x)
    return {"input": np.where(draw_mask(d, shape), x, np.zeros_like(x)), "as_tuple": d["as_tuple"]}


def nonzero_features(args: Mapping[str, Any]) -> dict[str, Any]:
    x = args["input"]
    return {"rank": x.ndim, "as_tuple": args["as_tuple"]} | mask_features(np.asarray(x != 0))


def trace_nonzero(args: Mapping[str, Any], index: tuple[int, ...]) -> Trace:
    x = real_or_complex("input", args["input"])
    at = tuple(np.argwhere(x)[index[0]])
    found = f"{place('input', at)} = {number(x[at])}"
    return Trace((f"of the elements that are not zero, number {index[0]} is {found}",))


def sample_bincount(d: Draw) -> Args:
    """Give a floating dtype to the weights, and an integer dtype to the input."""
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


def bincount_features(args: Mapping[str, Any]) -> dict[str, Any]:
    labels, least = args["input"], args["minlength"]
    needed = int(labels.max()) + 1 if labels.size else 0
    return {
        "least_bins": "none" if least == 0 else "within" if least <= needed else "more",
        "weighted": args["weights"] is not None,
    }


def trace_bincount(args: Mapping[str, Any], index: tuple[int, ...]) -> Trace:
    hits = np.flatnonzero(args["input"] == np.int64(index[0]))
    step = f"{hits.size} of the elements of input equal {index[0]}"
    if args["weights"] is None:
        return Trace((step,))
    step += f", and {place('out', index)} is the sum of their weights"
    return Trace((step,), terms_table("weights", args["weights"], hits))


SEARCH = {"sorted_sequence": floats([1, 3, 3, 7]), "values": floats([0, 3, 8])}
LABELS = np.array([3, 1, 3])

SPECS = [
    OpSpec(
        reference.searchsorted,
        bound=bounds.searchsorted,
        dtypes=(*FLOATS, *INTEGERS),
        params={
            "sorted_sequence": Data(fill_sorted),
            "values": Data(),
            "sorter": Index(fill_sorter),
        },
        options=Options(
            SEARCH_OPTIONS
            | {"batched": SWITCH, "side": (None, "left", "right"), "with_sorter": SWITCH},
            valid_search,
        ),
        sample_inputs=sample_searchsorted,
        error_inputs={
            "unknown side": lambda a: {"side": "middle", "right": False},
            "side against right": lambda a: {"side": "left", "right": True},
            "0-d sequence": lambda a: {
                "sorted_sequence": a["sorted_sequence"].ravel()[0, ...],
                "sorter": None,
            },
            "values of one more row": lambda a: (
                {"values": resized(a["values"], 0, 1)} if a["sorted_sequence"].ndim > 1 else None
            ),
            "sorter one longer": if_given("sorter", lambda x: resized(x, -1, 1)),
            "sorter one past the end": if_given("sorter", lambda x: with_last(x, x.shape[-1])),
            "sorter of -1": if_given("sorter", lambda x: with_last(x, -1)),
        },
        features=searchsorted_features,
        explainer=Explainer(trace_searchsorted, side_mistakes, phrases=PHRASES),
        examples=16,
        known_values=[
            KnownValue("left", SEARCH, [0, 1, 4]),
            KnownValue("right", SEARCH | {"right": True}, [0, 3, 4]),
        ],
    ),
    OpSpec(
        reference.bucketize,
        bound=bounds.bucketize,
        dtypes=(*FLOATS, *INTEGERS),
        params={"input": Data(), "boundaries": Data(fill_sorted)},
        options=Options(SEARCH_OPTIONS, valid_search),
        sample_inputs=sample_bucketize,
        error_inputs={
            "boundaries of 2 axes": lambda a: {"boundaries": a["boundaries"][None]},
            "0-d boundaries": lambda a: {"boundaries": a["boundaries"][0, ...]},
        },
        features=lambda args: search_features(args, args["input"]),
        explainer=Explainer(trace_bucketize, side_mistakes, phrases=PHRASES),
        examples=12,
        known_values=[
            KnownValue("edges", {"input": X, "boundaries": X[:, 1]}, [[0, 0, 1], [1, 1, 2]])
        ],
    ),
    OpSpec(
        reference.nonzero,
        bound=bounds.nonzero,
        dtypes=(*FLOATS, *INTEGERS, "bool"),
        params={"input": Data()},
        options=Options(
            {"rank": RANKS, "chosen": CHOSEN, "as_tuple": SWITCH},
            lambda row: row["rank"] > 0 or row["chosen"] != "some",
        ),
        sample_inputs=sample_nonzero,
        features=nonzero_features,
        explainer=Explainer(trace_nonzero, phrases=PHRASES),
        examples=12,
        known_values=[KnownValue("rows", {"input": floats([[0, 5], [7, 0]])}, [[0, 1], [1, 0]])],
    ),
    OpSpec(
        reference.bincount,
        bound=bounds.bincount,
        dtypes=(*WIDE_FLOATS, *INTEGERS),
        result_dtype=bincount_dtype,
        params={"weights": Data(), "input": Index(below(lambda a: 10))},
        options=Options({"least_bins": ("none", "within", "more")}),
        sample_inputs=sample_bincount,
        error_inputs={
            "input of -1": lambda a: (
                None if a["input"].dtype.kind == "u" else {"input": with_last(a["input"], -1)}
            ),
            "input of floats": lambda a: {"input": a["input"].astype(np.float32)},
            "input of 2 axes": lambda a: {"input": a["input"][None]},
            "minlength of -1": lambda a: {"minlength": -1},
            "weights one longer": if_given("weights", lambda x: resized(x, 0, 1)),
            "weights one shorter": if_given("weights", lambda x: resized(x, 0, -1)),
        },
        features=bincount_features,
        explainer=Explainer(trace_bincount, phrases=PHRASES),
        examples=16,
        memory=elements(lambda a: integer("minlength", a["minlength"])),
        known_values=[
            KnownValue("counts", {"input": LABELS, "minlength": 5}, [0, 1, 0, 2, 0]),
            KnownValue("weights", {"input": LABELS, "weights": X[1]}, [0, 5, 0, 10]),
        ],
    ),
]
