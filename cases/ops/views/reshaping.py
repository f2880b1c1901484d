"""reshape, flatten, unflatten, squeeze and unsqueeze, which keep the order of the elements."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from math import prod
from typing import Any

import numpy as np

from ....engine.draw import Draw
from ....engine.explainer import Mistake
from ....engine.options import SWITCH, Options, Row
from ....engine.params import Data, Shape
from ....engine.spec import Args, ErrorInput, KnownValue
from ....reference import views as reference
from ....reference.arguments import Call, axis_of
from ....reference.shape import integer_list
from ...common.axes import (
    AXIS_OPTIONS,
    DIMS_OPTIONS,
    RANKS,
    axis_and_dim,
    describe_axis,
    dim_errors,
    dims_features,
    draw_dims,
    has_axis,
    rank_of,
    shape_of,
    valid_dims,
)
from .shared import X, edited, spec, zero_dimensional

INFERRED = {"inferred": "a length of -1"}


def prime_factors(n: int) -> Iterator[int]:
    for factor in (2, 3, 5, 7, 11, 13):
        while n > factor and n % factor == 0:
            n //= factor
            yield factor
    yield n


def regrouped(d: Draw, lengths: Sequence[int], count: int) -> list[int]:
    """Draw `count` lengths of the same product. Mostly they merge or divide neighbouring axes."""
    factors = [factor for n in lengths for factor in prime_factors(n)]
    factors = d.rng.permutation(factors).tolist() if d.one_in(4) else factors
    cuts = sorted(d.integer(0, len(factors)) for _ in range(count - 1))
    new = [prod(factors[a:b]) for a, b in pairwise([0, *cuts, len(factors)])][:count]
    if d["inferred"]:
        new[new.index(0) if 0 in new else d.integer(0, count - 1)] = -1
    return new


def sample_reshape(d: Draw) -> Args:
    rank = d["rank"]
    fewer, more = d.integer(min(rank - 1, 1), rank - 1), min(rank + d.integer(1, 2), 6)
    count = {"fewer": fewer, "as_many": rank, "more": more}[d["axes"]]
    shape = shape_of(d, rank) if count else (1,) * rank
    return {"input": d.data(*shape), "shape": d.sequence(regrouped(d, shape, count))}


def valid_reshape(row: Row) -> bool:
    most = row["rank"] + {"fewer": -1, "as_many": 0, "more": 1}[row["axes"]]
    return bool(most >= row["inferred"])


def reshape_features(args: Call) -> dict[str, Any]:
    rank, shape = args["input"].ndim, integer_list("shape", args["shape"])
    axes = "as_many" if len(shape) == rank else "fewer" if len(shape) < rank else "more"
    return {"rank": rank, "axes": axes, "inferred": -1 in shape}


def plausible_shape(args: Call, count: int) -> list[int]:
    """Give the first unknown length all that the known ones leave, and 1 to the rest."""
    given = args["shape"] if isinstance(args["shape"], list | tuple) else [None] * count
    lengths = [n if isinstance(n, int) else 1 for n in given]
    if -1 not in lengths and lengths:
        first = next(i for i, n in enumerate(given) if not isinstance(n, int))
        lengths[first] = prod(args["input"].shape) // max(prod(lengths), 1)
    return lengths


def column_major(args: Call) -> Iterator[Mistake]:
    yield Mistake("the input is read in column-major order", moves={"input": by_columns})


def by_columns(x: Any) -> Any:
    return x.T.reshape(x.shape)


def length_errors(name: str) -> dict[str, ErrorInput]:
    return {
        "too many elements": edited(name, lambda n: None if -1 in n else [*n, 2]),
        "too few elements": edited(
            name, lambda n: [n[0] - 1, *n[1:]] if n and min(n) > 0 and n[0] > 1 else None
        ),
        "a -1 that leaves a remainder": lambda a: {name: [-1, a["input"].size + 1]},
        "two lengths of -1": lambda a: {name: [-1, -1]},
        "negative lengths": edited(name, lambda n: [-n[0], -1, *n[1:]] if n and n[0] > 1 else None),
    }


def sample_flatten(d: Draw) -> Args:
    rank = max(d["rank"], 1)
    count = {"one": 1, "some": d.integer(2, rank - 1), "all": rank}[d["merged"]]
    first = d.integer(0, rank - count)
    return {
        "input": d.data(*shape_of(d, d["rank"])),
        "start_dim": first - rank * d["negative_dim"],
        "end_dim": first + count - 1 - rank * d.choice([1, 0]),
    }


def flatten_features(args: Call) -> dict[str, Any]:
    rank = args["input"].ndim
    first, last = (axis_of(name, args[name], rank) for name in ("start_dim", "end_dim"))
    merged = "one" if first == last else "all" if last - first == rank - 1 else "some"
    return {"rank": rank, "merged": merged, "negative_dim": args["start_dim"] < 0}


def sample_unflatten(d: Draw) -> Args:
    shape, (axis, dim) = list(shape_of(d, d["rank"])), axis_and_dim(d, d["rank"])
    shape[axis] *= d.choice([2, 1, 3, 4] if prod(shape) < 1000 else [1])
    sizes = regrouped(d, [shape[axis]], d.choice([2, 2, 1, 3 if d["rank"] < 5 else 2]))
    return {"input": d.data(*shape), "dim": dim, "sizes": d.sequence(sizes)}


def sample_squeeze(d: Draw) -> Args:
    shape = list(shape_of(d, d["rank"]))
    dims = None if d["axes"] == "all" else draw_dims(d)
    named = d.rng.permutation(len(shape)).tolist() if dims is None else dims * bool(shape)
    for axis in [*named, *(axis for axis in range(len(shape)) if d.one_in(4))]:
        shape[axis] = 1
    if d["stays"]:
        for axis in named[: d.integer(1, len(named))]:
            shape[axis] = d.integer(2, 4)
        shape[named[0]] = shape_of(d, 1, cost=prod(shape))[0] * 2
    as_number = dims is not None and len(dims) == 1 and not d.one_in(3)
    dim = None if dims is None else dims[0] if as_number else d.sequence(dims)
    return {"input": d.data(*shape), "dim": dim}


def valid_squeeze(row: Row) -> bool:
    if row["stays"] and (row["rank"] == 0 or row["axes"] == "none"):
        return False
    return not row["negative_dim"] if row["axes"] == "all" else valid_dims(row)


def squeeze_features(args: Call) -> dict[str, Any]:
    shape, every = args["input"].shape, args["dim"] is None
    dims = range(len(shape)) if every else integer_list("dim", args["dim"])
    stays = bool(shape) and any(shape[dim] != 1 for dim in dims)
    return dims_features(len(shape), dims) | {"stays": stays} | ({"axes": "all"} if every else {})


SPECS = [
    spec(
        reference.reshape,
        INFERRED
        | {"axes": "{} axes than the input has", "axes=as_many": "as many axes as the input has"},
        params={"input": Data(), "shape": Shape(plausible_shape)},
        options=Options(
            {"rank": RANKS, "axes": ("fewer", "as_many", "more"), "inferred": SWITCH}, valid_reshape
        ),
        sample_inputs=sample_reshape,
        error_inputs=length_errors("shape"),
        features=reshape_features,
        mistakes=column_major,
        known_values=[KnownValue("rows", {"input": X, "shape": (3, -1)}, [[1, 2], [3, 4], [5, 6]])],
    ),
    spec(
        reference.flatten,
        {"merged": "{} of the axes merged"},
        options=Options(
            {"rank": RANKS, "merged": ("all", "some", "one"), "negative_dim": SWITCH},
            lambda row: row["rank"] >= {"all": 2, "some": 3, "one": 0}[row["merged"]],
        ),
        sample_inputs=sample_flatten,
        error_inputs={
            **dim_errors("start_dim"),
            **dim_errors("end_dim"),
            "start_dim after end_dim": lambda a: (
                {"start_dim": -1, "end_dim": 0} if a["input"].ndim > 1 else None
            ),
        },
        features=flatten_features,
        mistakes=column_major,
        known_values=[KnownValue("rows", {"input": X}, [1, 2, 3, 4, 5, 6])],
    ),
    spec(
        reference.unflatten,
        INFERRED,
        options=Options(
            AXIS_OPTIONS | {"inferred": SWITCH}, lambda row: row["rank"] > 0 and has_axis(row)
        ),
        sample_inputs=sample_unflatten,
        error_inputs={
            **dim_errors(),
            **length_errors("sizes"),
            "0-d input": lambda a: zero_dimensional(a) | {"sizes": [1]},
        },
        features=lambda args: (
            describe_axis(args["input"].ndim, args["dim"])
            | {"inferred": -1 in np.ravel(args["sizes"])}
        ),
        mistakes=column_major,
        known_values=[
            KnownValue("rows", {"input": X.ravel(), "dim": 0, "sizes": (-1, 3)}, X.tolist())
        ],
    ),
    spec(
        reference.squeeze,
        {
            "axes": "{} of the axes named",
            "axes=all": "no dim",
            "stays": "an axis that stays because of its length",
        },
        options=Options(
            DIMS_OPTIONS | {"axes": ("all", "one", "several", "none"), "stays": SWITCH},
            valid_squeeze,
        ),
        sample_inputs=sample_squeeze,
        error_inputs={**dim_errors(), "an axis named twice": lambda a: {"dim": [0, -rank_of(a)]}},
        features=squeeze_features,
        known_values=[KnownValue("one", {"input": X[None, :1], "dim": (0, 2)}, [[1, 2, 3]])],
    ),
    spec(
        reference.unsqueeze,
        options=Options(AXIS_OPTIONS, lambda row: has_axis({**row, "rank": row["rank"] + 1})),
        sample_inputs=lambda d: {
            "input": d.data(*shape_of(d, d["rank"])),
            "dim": axis_and_dim(d, d["rank"] + 1)[1],
        },
        error_inputs=dim_errors(rank=lambda a: a["input"].ndim + 1),
        features=lambda args: (
            describe_axis(args["input"].ndim + 1, args["dim"]) | {"rank": args["input"].ndim}
        ),
        known_values=[KnownValue("column", {"input": X[0], "dim": -1}, [[1], [2], [3]])],
    ),
]
