"""Cases for outer, kron and cross."""

from collections.abc import Callable, Mapping
from math import prod
from typing import Any

from ...adapters.native import NUMBERS
from ...engine.draw import Draw
from ...engine.options import Options
from ...reference.bounds import products as bounds
from ...reference.products import read_cross
from ..common import axes
from ..common.batches import batch_pair
from ..define import Args, Definition, ErrorInput, resized
from ..explainers import products as explainers

THIN = Options({"one_row": (False, True), "one_column": (False, True)})


def product(
    name: str,
    data: tuple[str, ...],
    options: Options,
    arguments: Callable[[Draw], Args],
    describe: Callable[[Mapping[str, Any]], Mapping[str, Any]],
    breaks: Mapping[str, ErrorInput],
    examples: int = 12,
) -> Definition:
    dtypes = (*NUMBERS, "bool") if name in ("outer", "kron") else NUMBERS
    explainer = explainers.PRODUCTS[name]
    return Definition(
        name, bounds, dtypes, data, options, arguments, describe, breaks, explainer, examples
    )


def outer_arguments(d: Draw) -> Args:
    lengths = [max(n, 2) if n else 0 for n in axes.shape_of(d, 2)]
    rows, columns = 1 if d["one_row"] else lengths[0], 1 if d["one_column"] else lengths[1]
    return {"input": d.data(rows), "vec2": d.data(columns)}


def kron_arguments(d: Draw) -> Args:
    names = [f"{side}_{axis}" for side in ("first", "second") for axis in range(d[f"{side}_rank"])]
    small = dict.fromkeys(names, 4 if len(names) < 5 else 3)
    sizes = list(d.sizes(small, lambda n: prod(n.values()), emptiable=names).values())
    return {"input": d.data(*sizes[: d["first_rank"]]), "other": d.data(*sizes[d["first_rank"] :])}


def cross_arguments(d: Draw) -> Args:
    axis, dim = axes.axis_and_dim(d, d["rank"])
    rest = axes.shape_of(d, d["rank"] - 1, cost=3)
    rest = tuple(3 if n in (1, 2) and d.one_in(3) else n for n in rest)
    if not d["dim_given"]:
        rest = tuple(2 if n == 3 and i < axis else n for i, n in enumerate(rest))
    first, second = ((1,) * (len(rest) - len(shape)) + shape for shape in batch_pair(d, rest))
    return {
        "input": d.data(*first[:axis], 3, *first[axis:]),
        "other": d.data(*second[:axis], 3, *second[axis:]),
        "dim": dim if d["dim_given"] else None,
    }


def describe_cross(args: Mapping[str, Any]) -> Mapping[str, Any]:
    a, b, axis = read_cross(**args)
    found = axes.describe_axis(a.ndim, axis if args["dim"] is None else args["dim"])
    found |= axes.describe_broadcast(a.shape, b.shape)
    return found | {"dim_given": args["dim"] is not None}


def crossed_length(change: int) -> ErrorInput:
    def broken(a: Args) -> Args:
        axis = read_cross(**a)[2]
        return {"dim": axis} | {name: resized(a[name], axis, change) for name in ("input", "other")}

    return broken


VECTOR_PRODUCTS = (
    product(
        "outer",
        ("input", "vec2"),
        THIN,
        outer_arguments,
        lambda a: {"one_row": len(a["input"]) == 1, "one_column": len(a["vec2"]) == 1},
        {
            "input rank one more": lambda a: {"input": a["input"][None]},
            "vec2 rank one less": lambda a: {"vec2": a["vec2"][..., 0]},
        },
        examples=8,
    ),
    product(
        "kron",
        ("input", "other"),
        Options({"first_rank": (2, 1, 3, 0), "second_rank": (2, 1, 3, 0)}),
        kron_arguments,
        lambda a: {"first_rank": a["input"].ndim, "second_rank": a["other"].ndim},
        {},
    ),
    product(
        "cross",
        ("input", "other"),
        Options(
            axes.AXIS_OPTIONS
            | {"rank": (1, 2, 3, 4), "dim_given": (False, True), "broadcast": axes.BROADCASTS},
            valid=lambda row: (
                axes.has_axis(row)
                and axes.can_broadcast({**row, "rank": row["rank"] - 1})
                and (row["dim_given"] or not row["negative_dim"])
            ),
        ),
        cross_arguments,
        describe_cross,
        {
            **axes.dim_errors(),
            "vectors of length 2": crossed_length(-1),
            "vectors of length 4": crossed_length(1),
            "other of length 2": lambda a: {"other": resized(a["other"], read_cross(**a)[2], -1)},
        },
    ),
)
