"""Cases for gather, the scatters and one_hot."""

from collections.abc import Mapping
from math import prod
from typing import Any

import numpy as np

from ...adapters.native import EVERY_TYPE
from ...engine.draw import Draw, Sizes
from ...engine.options import Options, Row
from ...reference.bounds import indexing as bounds
from ...reference.indexing import COMBINE, positions, read_scatter
from ..common.axes import rank_of
from ..define import Args, Definition, ErrorInput, operators, resized, with_last
from ..explainers import indexing as explainers

INDEX_OPTIONS = {
    "rank": (1, 2, 3, 4, 5, 0),
    "axis": ("first", "last", "middle"),
    "negative_dim": (False, True),
    "index_smaller": (False, True),
    "repeats": (False, True),
    "index_dtype": ("int64", "int32"),
}


def fits(row: Row) -> bool:
    if row["rank"] == 0 and (row["repeats"] or row.get("src") == "larger"):
        return False
    least = {"first": 0, "last": 2, "middle": 3}[row["axis"]]
    return bool(row["rank"] >= least and (row["rank"] > 1 or not row["index_smaller"]))


def options(**more: tuple[Any, ...]) -> Options:
    return Options(
        INDEX_OPTIONS | more,
        valid=fits,
        extension=lambda row: row["index_dtype"] == "int32",
        no_bool=lambda row: row.get("reduce") == "mean",
    )


def gather_arguments(d: Draw) -> Args:
    rank = d["rank"]
    axis = {"first": 0, "last": rank - 1, "middle": d.integer(1, rank - 2)}[d["axis"]]
    dim = axis - max(rank, 1) * d["negative_dim"]
    if rank == 0:
        return {"input": d.data(), "dim": dim, "index": np.zeros((), d["index_dtype"])}
    names = [f"axis_{a}" for a in range(rank)]

    def cost(n: Sizes) -> int:
        return prod(max(n[name], n["picks"] * (a == axis)) for a, name in enumerate(names))

    most = max(8 - rank, 3)
    others = [name for a, name in enumerate(names) if a != axis]
    n = d.sizes(
        dict.fromkeys(names, most) | {"picks": most + 2},
        cost,
        emptiable=["picks", *others],
        blocks=[[names[axis], "picks"], [*names, "picks"]],
    )
    shape = [n[name] for name in names]
    picks = n["picks"] and (max(n["picks"], 2) if d["repeats"] else min(n["picks"], shape[axis]))
    if picks and not d["repeats"] and d.one_in(2):
        picks = shape[axis]
    lanes = (*shape[:axis], *shape[axis + 1 :])
    if d["repeats"]:
        # From everywhere, or from a few places, where many meet and threads collide.
        places = d.rng.integers(0, shape[axis], d.choice([max(picks, 1) * 4, 3, 1, 10**4]))
        places[:2] = (shape[axis] - 1, 0)[: len(places)]
        index = places[d.rng.integers(0, len(places), (*lanes, picks))]
        if index.size:
            index[(0,) * len(lanes)][-1] = index[(0,) * len(lanes)][0]
    else:
        index = d.rng.random((*lanes, shape[axis])).argsort(-1)[..., :picks]
    if d["index_smaller"]:
        for name in d.some(others):
            shape[names.index(name)] += d.integer(1, 2)
    index = np.ascontiguousarray(np.moveaxis(index, -1, axis), d["index_dtype"])
    return {"input": d.data(*shape), "dim": dim, "index": index}


def scatter_arguments(d: Draw) -> Args:
    args = gather_arguments(d)
    shape = list(args["index"].shape)
    if d["src"] == "larger":
        for axis in d.some(range(len(shape))):
            shape[axis] += d.integer(1, 2)
    if d["src"] != "scalar":
        return args | {"src": d.data(*shape)}
    # A Python float has digits that the tensor's type may lack.
    inexact = "float" in d.dtype and d.one_in(2)
    return args | {"src": float(d.rng.standard_normal()) if inexact else d.data().item()}


def scatter_reduce_arguments(d: Draw) -> Args:
    return scatter_arguments(d) | {"reduce": d["reduce"], "include_self": d["include_self"]}


def describe_gather(args: Mapping[str, Any]) -> dict[str, Any]:
    x, dim, index = args["input"], args["dim"], args["index"]
    axis = dim % max(x.ndim, 1)
    most = np.bincount(positions(x, dim, index).ravel()).max(initial=0)
    sides = enumerate(zip(index.shape, x.shape, strict=False))
    return {
        "rank": x.ndim,
        "axis": "first" if axis == 0 else "last" if axis == x.ndim - 1 else "middle",
        "negative_dim": dim < 0,
        "index_smaller": any(a != axis and used < size for a, (used, size) in sides),
        "repeats": most > 1,
        "repeats_over_126": most > 126,
        "index_dtype": index.dtype.name,
    }


def describe_scatter(args: Mapping[str, Any]) -> dict[str, Any]:
    src = args["src"]
    if not isinstance(src, np.ndarray):
        return describe_gather(args) | {"src": "scalar"}
    return describe_gather(args) | {"src": "same" if src.shape == args["index"].shape else "larger"}


def describe_scatter_reduce(args: Mapping[str, Any]) -> dict[str, Any]:
    call = read_scatter(*(args[name] for name in ("input", "dim", "index", "src")))
    old, new = call.input.ravel()[call.target], call.values
    return describe_scatter(args) | {
        "reduce": args["reduce"],
        "include_self": args["include_self"],
        "zero_operand": (old == 0).any() or (new == 0).any(),
        "src_equals_input": (old == new).any(),
    }


def one_hot_arguments(d: Draw) -> Args:
    names = [f"axis_{a}" for a in range(d["rank"])]
    given = d["num_classes"] != "inferred"
    small = dict.fromkeys(names, 5) | {"classes": 6}
    n = d.sizes(small, lambda n: prod(n.values()), emptiable=names if given else [])
    labels = np.asarray(d.rng.integers(0, n["classes"], [n[name] for name in names]), d.dtype)
    top = int(labels.max(initial=0)) + 1
    classes = {"inferred": -1, "exact": top, "spare": top + d.integer(1, 4)}[d["num_classes"]]
    return {"tensor": labels, "num_classes": classes}


def describe_one_hot(args: Mapping[str, Any]) -> Mapping[str, Any]:
    labels, classes = args["tensor"], args["num_classes"]
    given = "exact" if classes == labels.max(initial=0) + 1 else "spare"
    return {"rank": labels.ndim, "num_classes": "inferred" if classes == -1 else given}


def index_too_wide(args: Args) -> Args | None:
    if rank_of(args) == 1:
        return None
    axis = (args["dim"] + 1) % rank_of(args)
    change = args["input"].shape[axis] + 1 - args["index"].shape[axis]
    tensors = [name for name in ("index", "src") if isinstance(args.get(name), np.ndarray)]
    return {name: resized(args[name], axis, change) for name in tensors}


def src_too_short(args: Args) -> Args | None:
    if np.ndim(args["src"]) == 0:
        return None
    change = args["index"].shape[-1] - 1 - args["src"].shape[-1]
    return {"src": resized(args["src"], -1, change)}


INDEX_ERRORS: dict[str, ErrorInput] = {
    "index one past the end": lambda a: {
        "index": with_last(a["index"], np.atleast_1d(a["input"]).shape[a["dim"]])
    },
    "index of -1": lambda a: {"index": with_last(a["index"], -1)},
    "index one before the start": lambda a: {
        "index": with_last(a["index"], -1 - np.atleast_1d(a["input"]).shape[a["dim"]])
    },
    "index of floats": lambda a: {"index": a["index"].astype(np.float32)},
    "index rank one more": lambda a: {"index": np.atleast_1d(a["index"])[None]},
    "index one wider than input": index_too_wide,
    "dim one past the end": lambda a: {"dim": rank_of(a)},
    "dim one before the start": lambda a: {"dim": -rank_of(a) - 1},
}
SCATTER_ERRORS = INDEX_ERRORS | {
    "src one shorter than index": src_too_short,
    "src rank one more": lambda a: {"src": a["src"][None]} if np.ndim(a["src"]) else None,
}
TENSOR_SOURCES = ("same", "larger")

OPERATORS = operators(
    Definition(
        "gather",
        bounds,
        EVERY_TYPE,
        data=("input",),
        options=options(),
        arguments=gather_arguments,
        describe=describe_gather,
        explainer=explainers.GATHER,
        breaks=INDEX_ERRORS,
    ),
    Definition(
        "scatter",
        bounds,
        EVERY_TYPE,
        data=("input", "src"),
        options=options(src=(*TENSOR_SOURCES, "scalar")),
        arguments=scatter_arguments,
        describe=describe_scatter,
        explainer=explainers.SCATTER,
        breaks=SCATTER_ERRORS,
    ),
    Definition(
        "scatter_add",
        bounds,
        EVERY_TYPE,
        data=("input", "src"),
        options=options(src=TENSOR_SOURCES),
        arguments=scatter_arguments,
        describe=describe_scatter,
        explainer=explainers.SCATTER_ADD,
        breaks=SCATTER_ERRORS,
    ),
    Definition(
        "scatter_reduce",
        bounds,
        EVERY_TYPE,
        data=("input", "src"),
        options=options(src=TENSOR_SOURCES, reduce=tuple(COMBINE), include_self=(True, False)),
        arguments=scatter_reduce_arguments,
        describe=describe_scatter_reduce,
        explainer=explainers.SCATTER_REDUCE,
        examples=72,
        breaks=SCATTER_ERRORS | {"unknown reduce": lambda a: {"reduce": "median"}},
    ),
    Definition(
        "one_hot",
        bounds,
        ("int64",),
        data=(),
        options=Options({"rank": (1, 2, 3, 0), "num_classes": ("inferred", "exact", "spare")}),
        arguments=one_hot_arguments,
        describe=describe_one_hot,
        explainer=explainers.ONE_HOT,
        breaks={
            "label of -1": lambda a: {"tensor": with_last(a["tensor"], -1)},
            "label one past the end": lambda a: (
                {"tensor": with_last(a["tensor"], a["num_classes"])}
                if a["num_classes"] > 0
                else None
            ),
            "labels of floats": lambda a: {"tensor": a["tensor"].astype(np.float32)},
            "num_classes of 0": lambda a: {"num_classes": 0},
            "num_classes of -2": lambda a: {"num_classes": -2},
            "nothing to infer from": lambda a: {"tensor": np.zeros(0, np.int64), "num_classes": -1},
        },
        other_dtypes=("int32",),
    ),
)
