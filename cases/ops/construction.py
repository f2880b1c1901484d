"""Diagonal and block matrices, grids, logspace, and the places in a triangle."""

from collections.abc import Callable, Iterator
from functools import partial
from math import e, log2, prod
from typing import Any

import numpy as np

from ...adapters.native import COMPLEX, EVERY_TYPE, NUMBERS
from ...engine.draw import Draw
from ...engine.explainer import Explainer, Index, Mistake, number, other_values, place
from ...engine.memory_estimates import elements
from ...engine.options import SWITCH, Options
from ...engine.params import Data
from ...engine.results import Trace
from ...engine.spec import Args, ErrorInput, KnownValue, OpSpec
from ...reference import construction as reference
from ...reference.arguments import Call, integer
from ...reference.bounds import construction as bounds
from ...reference.bounds.precision import FORMATS
from ...reference.creation import made_dtype
from ..common import axes, diagonals
from ..common.diagonals import PLACES, draw_offset, offset_features, offset_mistakes
from ..common.literals import floats
from ..common.made import ignored_dtype, long_length, with_dtype
from ..common.moving import moving

COUNTS = {"two": (2, 2), "one": (1, 1), "three": (3, 3), "more": (4, 6)}
PHRASES = (axes.PHRASES | diagonals.PHRASES) | {
    "count": "{} tensors",
    "count=one": "one tensor",
    "count=more": "more than three tensors",
    "lowest_rank": "a tensor of {} axes",
    "no_elements": "a matrix without elements",
    "radix": "a base of {}",
    "fractions": "a start or an end with a fraction",
    "falling": "an end below the start",
}


def sample_embedded(d: Draw, name: str) -> Args:
    """Draw a tensor whose elements fill a diagonal, and that diagonal as the argument `name`."""
    offset, names = draw_offset(d, 7, 7), [f"axis_{axis}" for axis in range(d["rank"])]
    n = d.sizes(
        dict.fromkeys(names, 7 if len(names) == 1 else 3),
        lambda n: (prod(n.values()) + abs(offset)) ** 2,
        limits=dict.fromkeys(names, 300),
        emptiable=names,
    )
    return {"input": d.data(*n.values()), name: offset}


def sample_diag(d: Draw) -> Args:
    if d["rank"] == 1:
        return sample_embedded(d, "diagonal")
    shape = diagonals.matrix_shape(d, (0, 1))
    return {"input": d.data(*shape), "diagonal": draw_offset(d, *shape)}


def diag_features(args: Call) -> dict[str, Any]:
    x, reads = args["input"], args["input"].ndim == 2 and "diagonal" in args
    offset = args["diagonal" if "diagonal" in args else "offset"]
    return {"rank": x.ndim} | offset_features(offset, *(x.shape if reads else (np.inf, np.inf)))


def square_size(args: Call, name: str) -> int:
    return int(args["input"].size + abs(integer(name, args[name]))) ** 2


def sample_block_diag(d: Draw) -> Args:
    count = d.integer(*COUNTS[d["count"]])
    rows, columns = axes.shape_of(d, 2, cost=count**2)
    shapes = [(rows, columns), *((d.integer(1, rows), d.integer(1, columns)) for _ in range(5))]
    return listed(d, shapes[:count])


def sample_meshgrid(d: Draw) -> Args:
    count = d.integer(*COUNTS[d["count"]])
    shapes = [(n,) for n in axes.shape_of(d, count, cost=count)]
    return listed(d, shapes) | {"indexing": d["indexing"]}


def listed(d: Draw, shapes: list[Any]) -> Args:
    """Draw tensors, one of which keeps only its last axes, as `lowest_rank` asks."""
    at = d.integer(0, len(shapes) - 1)
    shapes[at] = shapes[at][len(shapes[at]) - d["lowest_rank"] :]
    return {"tensors": d.sequence([d.data(*shape) for shape in shapes])}


def list_features(args: Call) -> dict[str, Any]:
    tensors = args["tensors"]
    count = next((word for word, (n, _) in COUNTS.items() if n == len(tensors)), "more")
    found = {"count": count, "lowest_rank": min(x.ndim for x in tensors)}
    return found | ({"indexing": args["indexing"]} if "indexing" in args else {})


def with_a_tensor(*shape: int) -> ErrorInput:
    return lambda a: {"tensors": [*a["tensors"], np.ones(shape, a["tensors"][0].dtype)]}


def blocks_size(args: Call) -> int:
    return int(prod(sum((1, 1, *x.shape)[axis] for x in args["tensors"]) for axis in (-2, -1)))


def sample_logspace(d: Draw) -> Args:
    """Draw exponents whose powers the type holds. Some reach to the ends of its range."""
    base, floating = e if d["radix"] == "other" else d["radix"], "float" in d.dtype
    largest = FORMATS[d.dtype].largest if floating else min(np.iinfo(d.dtype).max, 2**16)
    most = int(log2(largest) / abs(log2(base)))
    reach = most + floating if d.one_in(4) else min(most, 4)
    low = d.integer(-reach if floating else 0, reach - 1)
    high = d.integer(low + 1, reach)
    low, high = (low, high) if floating or base > 1 else (-high, -low)
    lower = low + d.choice([0.5, 0.1]) if d["fractions"] else low
    start, end = (high, lower) if d["falling"] else (lower, high)
    steps = long_length(d)
    steps = high - low + 1 if steps and d["sizes"] == "small" and d.one_in(3) else steps
    return with_dtype(d, {"start": start, "end": end, "steps": steps, "base": base}, "float32")


def logspace_features(args: Call) -> dict[str, Any]:
    return {
        "radix": float(args["base"]) if args["base"] in (10, 2, 0.5) else "other",
        "fractions": bool(args["start"] % 1 or args["end"] % 1),
        "falling": args["end"] < args["start"],
    }


def logspace_trace(args: Call, index: Index) -> Trace:
    x = reference.exponents(args["start"], args["end"], args["steps"], "float64")[index]
    way = f"{index[0]} of the {args['steps'] - 1} steps from {args['start']!r} to {args['end']!r}"
    power = f"{place('out', index)} is {args['base']!r} to that power"
    return Trace((f"after {way}, the exponent is {number(x)}", power))


def logspace_mistakes(args: Call) -> Iterator[Mistake]:
    start, end, steps = args["start"], args["end"], args["steps"]
    yield from other_values(args, "base", (10.0, e))
    if steps:
        yield Mistake("the end is left out", {"end": end - (end - start) / steps})
    yield from ignored_dtype(args)


def sample_triangle(d: Draw) -> Args:
    rows, columns = axes.shape_of(d, 2)
    rows += rows == 1 and d["place"] == "below"
    columns += columns == 1 and d["place"] == "above"
    args = {"row": rows, "col": columns, "offset": draw_offset(d, rows, columns)}
    return with_dtype(d, args, "int64")


def triangle(define: Callable[..., Any], right: Any) -> OpSpec:
    def trace(args: Call, index: Index) -> Trace:
        at = place("", define(**args)[:, index[1]])
        return Trace((f"counted row by row from 0, element {index[1]} of the triangle is {at}",))

    return OpSpec(
        define,
        bound=partial(bounds.triangle, define),
        dtypes=reference.INDEX_TYPES,
        params={},
        options=Options({"place": PLACES}),
        sample_inputs=sample_triangle,
        error_inputs={
            "a negative row": lambda a: {"row": -1},
            "a negative col": lambda a: {"col": -1},
        },
        features=lambda a: (
            offset_features(a["offset"], a["row"], a["col"])
            | {"no_elements": 0 in (a["row"], a["col"])}
        ),
        explainer=Explainer(trace, partial(offset_mistakes, "offset"), phrases=PHRASES),
        result_dtype=lambda args, dtype: reference.index_type(args["dtype"]),
        memory=elements(lambda a: integer("row", a["row"]) * integer("col", a["col"])),
        examples=48,
        known_values=[KnownValue("above", {"row": 2, "col": 3, "offset": 1}, right)],
    )


spec = partial(moving, phrases=PHRASES, examples=8, dtypes=EVERY_TYPE + COMPLEX)
PAIR, COLUMN = floats([1, 2]), floats([[3], [4]])

SPECS = [
    spec(
        reference.diag,
        options=Options(
            {"rank": (1, 2), "place": PLACES},
            lambda row: row["rank"] == 2 or row["place"] in PLACES[:3],
        ),
        sample_inputs=sample_diag,
        error_inputs={
            "0-d input": lambda a: {"input": np.ones((), a["input"].dtype)},
            "input of 3 axes": lambda a: {"input": np.atleast_3d(a["input"])},
        },
        features=diag_features,
        mistakes=partial(offset_mistakes, "diagonal"),
        memory=elements(lambda a: square_size(a, "diagonal") * (a["input"].ndim == 1)),
        known_values=[
            KnownValue("vector", {"input": PAIR, "diagonal": 1}, [[0, 1, 0], [0, 0, 2], [0, 0, 0]]),
            KnownValue("matrix", {"input": COLUMN, "diagonal": -1}, [4]),
        ],
    ),
    spec(
        reference.diagflat,
        options=Options({"rank": (1, 2, 3, 0), "place": PLACES[:3]}),
        sample_inputs=partial(sample_embedded, name="offset"),
        error_inputs={"an offset with a fraction": lambda a: {"offset": 0.5}},
        features=diag_features,
        mistakes=partial(offset_mistakes, "offset"),
        memory=elements(partial(square_size, name="offset")),
        known_values=[KnownValue("column", {"input": COLUMN}, [[3, 0], [0, 4]])],
    ),
    spec(
        reference.block_diag,
        params={"tensors": Data()},
        options=Options({"count": tuple(COUNTS), "lowest_rank": (2, 1, 0)}),
        sample_inputs=sample_block_diag,
        error_inputs={"a tensor of 3 axes": with_a_tensor(1, 2, 2)},
        features=list_features,
        mistakes=lambda a: [Mistake("the blocks are reversed", {"tensors": a["tensors"][::-1]})],
        memory=elements(blocks_size),
        known_values=[
            KnownValue("row", {"tensors": [PAIR, COLUMN]}, [[1, 2, 0], [0, 0, 3], [0, 0, 4]])
        ],
    ),
    spec(
        reference.meshgrid,
        params={"tensors": Data()},
        options=Options(
            {"count": tuple(COUNTS), "lowest_rank": (1, 0), "indexing": (None, "ij", "xy")}
        ),
        sample_inputs=sample_meshgrid,
        error_inputs={
            "no tensors": lambda a: {"tensors": []},
            "a tensor of 2 axes": with_a_tensor(2, 2),
            "unknown indexing": lambda a: {"indexing": "yx"},
        },
        features=list_features,
        mistakes=lambda a: other_values(a, "indexing", ("ij", "xy")),
        memory=elements(lambda a: len(a["tensors"]) * prod(x.size for x in a["tensors"])),
        known_values=[
            KnownValue("ij", {"tensors": [PAIR, floats([5])]}, ([[1], [2]], [[5], [5]])),
            KnownValue(
                "xy", {"tensors": [PAIR, floats([5])], "indexing": "xy"}, ([[1, 2]], [[5, 5]])
            ),
        ],
    ),
    OpSpec(
        reference.logspace,
        bound=bounds.logspace,
        dtypes=NUMBERS,
        params={},
        options=Options(
            {"radix": (10.0, 2.0, 0.5, "other"), "fractions": SWITCH, "falling": SWITCH},
            floating=lambda row: row["fractions"],
        ),
        sample_inputs=sample_logspace,
        error_inputs={"a negative number of steps": lambda a: {"steps": -2}},
        features=logspace_features,
        explainer=Explainer(logspace_trace, logspace_mistakes, phrases=PHRASES),
        result_dtype=lambda args, dtype: made_dtype(args["dtype"], 0.0),
        memory=elements(lambda a: integer("steps", a["steps"])),
        known_values=[
            KnownValue("tens", {"start": 0, "end": 3, "steps": 4}, [1, 10, 100, 1000]),
            KnownValue(
                "halves", {"start": 1, "end": -1, "steps": 5, "base": 4}, [4, 2, 1, 0.5, 0.25]
            ),
        ],
    ),
    triangle(reference.tril_indices, [[0, 0, 1, 1, 1], [0, 1, 0, 1, 2]]),
    triangle(reference.triu_indices, [[0, 0, 1], [1, 2, 2]]),
]
