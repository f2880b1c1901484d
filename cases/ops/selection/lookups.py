"""take, take_along_dim and embedding, which look up by an index of any shape."""

from collections.abc import Iterator, Mapping
from math import prod
from typing import Any

import numpy as np

from ....engine.draw import Draw, Sizes
from ....engine.explainer import Explainer, Mistake, number, other_values, place
from ....engine.memory_estimates import BROADCAST, elements
from ....engine.options import SWITCH, Options, Row
from ....engine.params import Data, Index
from ....engine.results import Trace
from ....engine.spec import Args, ErrorInput, KnownValue, OpSpec
from ....reference import selection as reference
from ....reference.arguments import Array, real_or_complex
from ....reference.bounds import selection as bounds
from ...common import axes, indices
from ...common.indices import below, length_along
from ...common.invalid import resized
from ...common.literals import floats
from ...common.misreadings import ignored
from ...common.slices import draw_index, index_errors, index_features
from .shared import PHRASES, X, moving_spec

INDEX_OPTIONS = {"index_rank": (1, 2, 3, 0), "repeats": SWITCH}


def valid_index(row: Row) -> bool:
    return bool(row["index_rank"] or not row["repeats"])


def draw_shapes(d: Draw, table: Mapping[str, int], row: str = "") -> tuple[Sizes, list[int]]:
    """Draw a table's sizes and an index's shape. Each look-up reads all of the axis `row`."""
    names = [f"index_{axis}" for axis in range(d["index_rank"])]
    n = d.sizes(
        {**table, **dict.fromkeys(names, 5)},
        lambda n: prod(n[k] for k in table) + prod(n[k] for k in names) * n.get(row, 1),
        emptiable=[*names, row] if row else names,
    )
    shape = [n[name] for name in names]
    if prod(shape) == 1 and d["repeats"]:
        shape[-1] = 2
    return {name: n[name] for name in table}, shape


def shaped_index(d: Draw, size: int, shape: list[int]) -> Array:
    """Draw an index of this shape, or of a smaller one if its values could not all differ."""
    while not d["repeats"] and prod(shape) > size:
        longest = shape.index(max(shape))
        shape[longest] = max(shape[longest] * size // prod(shape), 1)
    return draw_index(d, size, prod(shape), exactly=True).reshape(shape)


def sample_take(d: Draw) -> Args:
    n, shape = draw_shapes(d, {f"axis_{a}": max(8 - d["rank"], 3) for a in range(d["rank"])})
    if n and 0 in shape and d.one_in(3):
        n[d.choice(list(n))] = 0
    return {"input": d.data(*n.values()), "index": shaped_index(d, prod(n.values()), shape)}


def valid_along_dim(row: Row) -> bool:
    least = {"none": 0, "both": 3}.get(row["broadcast"], 2)
    flat = row["axis"] == "none"
    return indices.has_optional_axis(row) and row["rank"] >= least and not (flat and least)


def sample_along_dim(d: Draw) -> Args:
    shape = axes.shape_of(d, d["rank"], cost=2)
    axis, dim = (0, None) if d["axis"] == "none" else axes.axis_and_dim(d, d["rank"])
    size = prod(shape) if dim is None else shape[axis]
    count = size and d.choice([size, d.integer(1, 2 * size + 2), 1])
    if d.row.get("special") == "empty" and d.one_in(2):
        shape, size, count = tuple(n or 1 for n in shape), size or 1, 0
    if dim is None:
        input_shape, index_shape = shape, (count, *[1] * d.integer(0, 2))[:: d.choice([1, -1])]
    else:
        others = (*shape[:axis], *shape[axis + 1 :])
        if d["broadcast"] != "none" and prod(others) == 1:
            others = (*others[:-1], 2)
        both = ((1,) * (len(others) - len(s)) + s for s in axes.operand_shapes(d, others))
        input_shape, index_shape = (
            (*s[:axis], n, *s[axis:]) for s, n in zip(both, (size, count), strict=True)
        )
    index = draw_index(d, size, prod(index_shape), exactly=True).reshape(index_shape)
    return {"input": d.data(*input_shape), "indices": index, "dim": dim}


def along_dim_features(args: Mapping[str, Any]) -> dict[str, Any]:
    x, index, dim = args["input"], args["indices"], args["dim"]
    others = (() if dim is None else np.delete(y.shape, dim).tolist() for y in (x, index))
    found = axes.describe_broadcast(*others) | indices.describe_optional_axis(x.ndim, dim)
    return found | {"negative_index": (index < 0).any()}


def indices_too_wide(args: Args) -> Args | None:
    x, index, dim = args["input"], args["indices"], args["dim"]
    if dim is None or x.ndim == 1 or x.shape[axis := (dim + 1) % x.ndim] == 1:
        return None
    return {"indices": resized(index, axis, x.shape[axis] + 1 - index.shape[axis])}


def sample_embedding(d: Draw) -> Args:
    n, shape = draw_shapes(d, {"rows": 7, "width": 5}, "width")
    index, weight = shaped_index(d, n["rows"], shape), d.data(n["rows"], n["width"])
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
    # A limit equal to one row's norm tests the tie, and has other rows above and below it.
    norm = reference.row_norms(weight[used].astype(np.float64), d["norm_type"]).item()
    limit = d.choice([1.0, norm / 2, norm, norm * 0.9, norm / 100, 0.0])
    return args | {"max_norm": limit, "norm_type": d["norm_type"]}


def embedding_features(args: Mapping[str, Any]) -> dict[str, Any]:
    index, rows, padding = args["input"], len(args["weight"]), args["padding_idx"]
    renorm, by_frequency = args["max_norm"] is not None, args["scale_grad_by_freq"]
    return index_features(index, rows) | {
        "padding": "none" if padding is None else "end" if padding < 0 else "start",
        "padding_read": padding is not None and (index == padding % rows).any(),
        "renorm": renorm,
        "max_norm_of_0": args["max_norm"] == 0,
        "norm_type": args["norm_type"],
        "scale_grad_by_freq": by_frequency,
        "altered_gradient": renorm or by_frequency or padding is not None,
    }


def lookup_errors() -> dict[str, ErrorInput]:
    """Return each error with and without a padding_idx, since kernels have a loop for each."""

    def with_padding(error: ErrorInput, padding_idx: int | None) -> ErrorInput:
        return lambda args: {**(error(args) or {}), "padding_idx": padding_idx}

    return {
        name + words: with_padding(error, padding_idx)
        for name, error in index_errors("input", lambda a: len(a["weight"])).items()
        for words, padding_idx in (("", None), (", with a padding_idx", 0))
    }


def trace_embedding(args: Mapping[str, Any], index: tuple[int, ...]) -> Trace:
    row, weight = args["input"][index[:-1]], real_or_complex("weight", args["weight"])
    steps = [
        f"{place('input', index[:-1])} = {row}, so {place('out', index)} is read from "
        f"{place('weight', (row, index[-1]))} = {number(weight[row, index[-1]])}"
    ]
    if (limit := args["max_norm"]) is not None:
        norm = reference.row_norms(weight[row], args["norm_type"]).item()
        fate = f"scaled down to {number(limit)}" if norm > limit else "left as it is"
        steps.append(f"that row has the norm {number(norm)}, so it is {fate}")
    return Trace(tuple(steps))


def embedding_mistakes(args: Mapping[str, Any]) -> Iterator[Mistake]:
    yield from other_values(args, "scale_grad_by_freq", (False,))
    yield from other_values(args, "norm_type", (2.0,))
    yield from ignored(args, "padding_idx", "max_norm")


FROM_END = {"input": X, "index": np.array([[3], [-1]])}
ONE_ROW = {"input": X, "indices": np.array([[2, 0]]), "dim": 1}
TABLE = {"input": np.array([1, 0]), "weight": floats([[3, 4], [0, 1]])}

TAKES = [
    moving_spec(
        reference.take,
        params={"input": Data(), "index": Index(below(length_along))},
        options=Options(
            {"rank": axes.RANKS, **INDEX_OPTIONS, "negative_index": SWITCH}, valid_index
        ),
        sample_inputs=sample_take,
        error_inputs=index_errors("index", length_along, from_end=True),
        features=lambda a: {"rank": a["input"].ndim} | index_features(a["index"], a["input"].size),
        known_values=[KnownValue("from_the_end", FROM_END, [[4], [6]])],
    ),
    moving_spec(
        reference.take_along_dim,
        gradient=bounds.take_along_dim_gradient,
        params={"input": Data(), "indices": Index(below(length_along))},
        options=Options(
            indices.OPTIONAL_AXIS_OPTIONS
            | {"broadcast": axes.BROADCASTS, "negative_index": SWITCH},
            valid_along_dim,
        ),
        sample_inputs=sample_along_dim,
        error_inputs={
            **axes.dim_errors(),
            **index_errors("indices", length_along, from_end=True),
            "indices of one more axis": lambda a: (
                None if a["dim"] is None else {"indices": a["indices"][None]}
            ),
            "indices one wider": indices_too_wide,
        },
        features=along_dim_features,
        memory=BROADCAST,
        known_values=[KnownValue("broadcast", ONE_ROW, [[3, 1], [6, 4]])],
    ),
]
EMBEDDING = OpSpec(
    reference.embedding,
    bound=bounds.embedding,
    gradient=bounds.embedding_gradient,
    params={
        "weight": Data(updated=True),
        "input": Index(below(lambda a: prod(a["weight"].shape[:1]))),
    },
    options=Options(
        {
            **INDEX_OPTIONS,
            **indices.INDEX_DTYPES,
            "padding": ("none", "start", "end"),
            "renorm": SWITCH,
            "norm_type": (2.0, 1.0, 3.0, 0.5, np.inf),
            "scale_grad_by_freq": SWITCH,
        },
        lambda row: valid_index(row) and (row["renorm"] or row["norm_type"] == 2),
    ),
    sample_inputs=sample_embedding,
    error_inputs={
        **lookup_errors(),
        "padding_idx one past the end": lambda a: {"padding_idx": len(a["weight"])},
        "padding_idx one before the start": lambda a: {"padding_idx": -len(a["weight"]) - 1},
        "weight of 1 axis": lambda a: {"weight": a["weight"][:, 0].copy()},
        "weight of 3 axes": lambda a: {"weight": a["weight"][..., None]},
    },
    features=embedding_features,
    explainer=Explainer(trace_embedding, embedding_mistakes, phrases=PHRASES),
    memory=elements(lambda a: a["input"].size * prod(a["weight"].shape[1:])),
    known_values=[
        KnownValue("rows", TABLE, [[0, 1], [3, 4]]),
        KnownValue("max_norm", TABLE | {"max_norm": 2.5}, [[0, 1], [1.5, 2]]),
    ],
)
