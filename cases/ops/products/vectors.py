"""outer, kron, cross and dot."""

from collections.abc import Iterator, Mapping
from math import prod
from typing import Any

from ....adapters.native import NUMBERS
from ....engine.draw import Draw
from ....engine.explainer import Explainer, Index, Mistake, numbers, other_values
from ....engine.memory_estimates import BROADCAST, elements
from ....engine.options import Options
from ....engine.params import Data
from ....engine.results import Trace
from ....engine.spec import Args, ErrorInput, KnownValue, OpSpec
from ....reference import products as reference
from ....reference.bounds import products as bounds
from ....reference.products import read_cross
from ...common import axes
from ...common.batches import batch_pair, longer
from ...common.complex_specs import with_complex
from ...common.invalid import resized
from ...common.literals import floats
from .sums import ONE_ROW_OR_COLUMN, A, B, Term, explainer, spec


def outer_inputs(d: Draw) -> Args:
    lengths = [max(n, 2) if n else 0 for n in axes.shape_of(d, 2)]
    rows, columns = 1 if d["one_row"] else lengths[0], 1 if d["one_column"] else lengths[1]
    return {"input": d.data(rows), "vec2": d.data(columns)}


def kron_inputs(d: Draw) -> Args:
    names = [f"{side}_{axis}" for side in ("first", "second") for axis in range(d[f"{side}_rank"])]
    small = dict.fromkeys(names, 4 if len(names) < 5 else 3)
    sizes = list(d.sizes(small, lambda n: prod(n.values()), emptiable=names).values())
    return {"input": d.data(*sizes[: d["first_rank"]]), "other": d.data(*sizes[d["first_rank"] :])}


def kron_terms(args: Mapping[str, Any], index: Index) -> Iterator[Term]:
    block = (1,) * (len(index) - args["other"].ndim) + args["other"].shape
    yield 1, {"input": tuple(i // n for i, n in zip(index, block, strict=True)), "other": index}


def cross_inputs(d: Draw) -> Args:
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


def cross_features(args: Mapping[str, Any]) -> Mapping[str, Any]:
    a, b, axis = read_cross(**args)
    found = axes.describe_axis(a.ndim, axis if args["dim"] is None else args["dim"])
    found |= axes.describe_broadcast(a.shape, b.shape)
    return found | {"dim_given": args["dim"] is not None}


def both_resized(change: int) -> ErrorInput:
    def broken(a: Args) -> Args:
        axis = read_cross(**a)[2]
        return {"dim": axis} | {name: resized(a[name], axis, change) for name in ("input", "other")}

    return broken


def cross_terms(args: Mapping[str, Any], index: Index) -> Iterator[Term]:
    axis = read_cross(**args)[2]
    ahead, behind = ((*index[:axis], index[axis] + i, *index[axis + 1 :]) for i in (1, 2))
    yield 1, {"input": ahead, "other": behind}
    yield -1, {"input": behind, "other": ahead}


def operand_mistakes(args: Mapping[str, Any]) -> Iterator[Mistake]:
    yield Mistake("the operands are swapped", {"input": args["other"], "other": args["input"]})
    if "dim" in args:
        yield from other_values(args, "dim", (None, -1))


def dot_inputs(d: Draw) -> Args:
    (length,) = d.shape(1)
    return {"input": d.data(length), "tensor": d.data(length)}


def dot_trace(args: Mapping[str, Any], index: Index) -> Trace:
    return Trace(
        (f"out adds the products of {numbers(args['input'])} and {numbers(args['tensor'])}",)
    )


REAL = [
    spec(
        reference.outer,
        bound=bounds.outer,
        gradient=bounds.outer_gradient,
        dtypes=(*NUMBERS, "bool"),
        params={"input": Data(), "vec2": Data()},
        options=ONE_ROW_OR_COLUMN,
        sample_inputs=outer_inputs,
        features=lambda a: {"one_row": len(a["input"]) == 1, "one_column": len(a["vec2"]) == 1},
        error_inputs={
            "input rank one more": lambda a: {"input": a["input"][None]},
            "vec2 rank one less": lambda a: {"vec2": a["vec2"][..., 0]},
        },
        explainer=explainer(lambda args, index: [(1, {"input": index[:1], "vec2": index[1:]})]),
        examples=8,
        memory=elements(lambda a: a["input"].size * a["vec2"].size),
        known_values=[KnownValue("table", {"input": A[0], "vec2": B[0]}, [[5, 6], [10, 12]])],
    ),
    spec(
        reference.kron,
        bound=bounds.kron,
        gradient=bounds.kron_gradient,
        dtypes=(*NUMBERS, "bool"),
        params={"input": Data(), "other": Data()},
        options=Options({"first_rank": (2, 1, 3, 0), "second_rank": (2, 1, 3, 0)}),
        sample_inputs=kron_inputs,
        features=lambda a: {"first_rank": a["input"].ndim, "second_rank": a["other"].ndim},
        explainer=explainer(kron_terms, operand_mistakes),
        memory=elements(lambda a: a["input"].size * a["other"].size),
        known_values=[
            KnownValue(
                "blocks", {"input": floats([[1, 10]]), "other": A}, [[1, 2, 10, 20], [3, 4, 30, 40]]
            )
        ],
    ),
    spec(
        reference.cross,
        bound=bounds.cross,
        gradient=bounds.cross_gradient,
        params={"input": Data(), "other": Data()},
        options=Options(
            axes.AXIS_OPTIONS
            | {"rank": (1, 2, 3, 4), "dim_given": (False, True), "broadcast": axes.BROADCASTS},
            valid=lambda row: (
                axes.has_axis(row)
                and axes.can_broadcast({**row, "rank": row["rank"] - 1})
                and (row["dim_given"] or not row["negative_dim"])
            ),
        ),
        sample_inputs=cross_inputs,
        features=cross_features,
        error_inputs={
            **axes.dim_errors(),
            "vectors of length 2": both_resized(-1),
            "vectors of length 4": both_resized(1),
            "other of length 2": lambda a: {"other": resized(a["other"], read_cross(**a)[2], -1)},
        },
        explainer=explainer(cross_terms, operand_mistakes),
        memory=BROADCAST,
        known_values=[
            KnownValue(
                "right_handed",
                {"input": floats([1, 2, 3]), "other": floats([4, 5, 6])},
                [-3, 6, -3],
            )
        ],
    ),
    OpSpec(
        reference.dot,
        bound=bounds.dot,
        gradient=bounds.dot_gradient,
        params={"input": Data(), "tensor": Data()},
        sample_inputs=dot_inputs,
        error_inputs={
            "a vector that is too long": longer("tensor", 0),
            "two matrices": lambda args: {name: x[None] for name, x in args.items()},
        },
        explainer=Explainer(dot_trace),
        known_values=[KnownValue("pair", {"input": floats([1, 2]), "tensor": floats([3, 4])}, 11)],
    ),
]
SPECS = list(map(with_complex, REAL))
