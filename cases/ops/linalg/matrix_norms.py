"""The norms of matrices, and their condition numbers."""

from collections.abc import Iterator, Mapping
from math import inf, sqrt
from typing import Any

import numpy as np

from ....adapters.native import COMPLEX, FLOATS
from ....engine.draw import Draw
from ....engine.explainer import Explainer, Index, Mistake, number, numbers, other_values
from ....engine.options import Options
from ....engine.params import Data
from ....engine.results import Trace
from ....engine.spec import Args, ErrorInput, KnownValue, OpSpec
from ....reference import matrix_norms as reference
from ....reference.arguments import Array
from ....reference.bounds import condition
from ....reference.bounds import matrix_norms as bounds
from ....reference.linalg import solution
from ....reference.matrix_norms import ORDERS, SPECTRAL, SUMMED_AXIS, WIDER, Order
from ...common.batches import longer
from ...common.literals import floats
from . import rectangles
from .rectangles import KINDS, NO_MATRIX, SHAPES, describe, draw_shape, values_step
from .shared import DTYPES, SQUARE, matrices

PHRASES = rectangles.PHRASES | {
    "dim=last": "the last two axes",
    "dim=other": "other axes than the last two in their order",
    "cast": "a dtype",
}


def norm_inputs(d: Draw) -> Args:
    shape, order = draw_shape(d), d["ord"]
    if reference.is_least(order):
        # An empty list has no least element.
        shape = (*shape[:-2], *(max(side, 1) for side in shape[-2:]))
    a = matrices(d, shape, KINDS) if order in SPECTRAL else d.data(*shape)
    if order in SUMMED_AXIS and d.one_in(4):
        # Every row and every column then ties with its mirror image.
        a = np.where(np.arange(shape[-1]) < shape[-1] // 2, a[..., ::-1, ::-1], a)
    args = {"ord": order, "keepdim": d["keepdim"]}
    if d["dim"] == "other":
        pairs = [(i, j) for i in range(a.ndim) for j in range(a.ndim) if i != j]
        axes = d.choice([pair for pair in pairs if pair != (a.ndim - 2, a.ndim - 1)])
        a = np.moveaxis(a, (-2, -1), axes).copy()
        args["dim"] = d.sequence([axis - a.ndim * d.one_in(2) for axis in axes])
    if d["cast"]:
        args["dtype"] = d.choice(WIDER.get(d.dtype, ("float64",))[::-1])
    return {"A": a, **args}


def norm_features(args: Mapping[str, Any]) -> dict[str, Any]:
    call, rank = reference.read_matrix_norm(**args), args["A"].ndim
    return {
        "ord": call.order,
        "dim": "last" if call.axes == (rank - 2, rank - 1) else "other",
        "keepdim": call.keepdim,
        "cast": args["dtype"] is not None,
        **describe(call.as_matrices(args["A"])),
    }


def norm_step(a: Array, order: Order) -> str:
    if order in SPECTRAL:
        return values_step(a, ())
    if order == "fro":
        return f"the squares of the magnitudes add up to {number((abs(a) ** 2).sum())}"
    lines = "columns" if SUMMED_AXIS[order] == -2 else "rows"
    return f"the magnitudes in the {lines} add up to {numbers(abs(a).sum(SUMMED_AXIS[order]))}"


def norm_trace(args: Mapping[str, Any], index: Index) -> Trace:
    call = reference.read_matrix_norm(**args)
    batch = tuple(i for axis, i in enumerate(index) if not (call.keepdim and axis in call.axes))
    return Trace((norm_step(call.a[batch], call.order),))


def norm_mistakes(args: Mapping[str, Any]) -> Iterator[Mistake]:
    yield from other_values(args, "ord", ORDERS)


def cond_trace(args: Mapping[str, Any], index: Index) -> Trace:
    a, order = reference.read_cond(args["A"][index], args["p"])
    if order in (2, -2) or a.size == 0:
        return Trace((values_step(a, ()),))
    first, second = (number(reference.norm(x, order)) for x in (a, solution(a, np.eye(len(a)))))
    return Trace((f"the norm of the matrix is {first}, and that of its inverse is {second}",))


NORM_ERRORS: dict[str, ErrorInput] = NO_MATRIX | {
    "an unknown order": lambda args: {"ord": 3},
    "an unknown name of an order": lambda args: {"ord": "max"},
    "one axis twice": lambda args: {"dim": (0, -args["A"].ndim)},
    "one axis": lambda args: {"dim": (0,)},
    "three axes": lambda args: {"dim": (0, 1, 2)} if args["A"].ndim > 2 else None,
    "an axis past the end": lambda args: {"dim": (args["A"].ndim, 1)},
    "an integer dtype": lambda args: {"dtype": "int64"},
}
# AᵀA is [[25, 20], [20, 25]], whose eigenvalues are 45 and 5.
LOWER = floats([[3, 0], [-4, -5]])
NORMS = {"fro": sqrt(50), "nuc": sqrt(80), 2: sqrt(45), -2: sqrt(5), 1: 7, -1: 5, inf: 9, -inf: 3}

SPECS = [
    OpSpec(
        reference.linalg_matrix_norm,
        bound=bounds.linalg_matrix_norm,
        gradient=bounds.linalg_matrix_norm_gradient,
        dtypes=FLOATS + COMPLEX,
        params={"A": Data()},
        options=Options(
            {
                "ord": ORDERS,
                "dim": ("last", "other"),
                "keepdim": (False, True),
                "cast": (False, True),
                **SHAPES,
            }
        ),
        sample_inputs=norm_inputs,
        error_inputs=NORM_ERRORS,
        features=norm_features,
        explainer=Explainer(norm_trace, norm_mistakes, phrases=PHRASES),
        known_values=[
            KnownValue(f"order_{order}", {"A": LOWER, "ord": order}, right)
            for order, right in NORMS.items()
        ],
    ),
    OpSpec(
        reference.linalg_cond,
        bound=condition.linalg_cond,
        gradient=condition.linalg_cond_gradient,
        dtypes=DTYPES,
        params={"A": Data()},
        options=Options(
            {"p": (None, *ORDERS), **SHAPES},
            lambda row: row["matrix"] == "square" or row["p"] in (None, 2, -2),
        ),
        sample_inputs=lambda d: {"A": rectangles.draw_rectangles(d), "p": d["p"]},
        error_inputs=NO_MATRIX
        | {
            "an unknown order": lambda args: {"p": 3},
            "a matrix that is not square": lambda args: (
                None if args["p"] in (None, 2, -2) else longer("A", -1)(args)
            ),
        },
        features=lambda args: (
            {"p": args["p"] and reference.read_order("p", args["p"])} | describe(args["A"])
        ),
        explainer=Explainer(
            cond_trace, lambda args: other_values(args, "p", (2, -2)), phrases=PHRASES
        ),
        known_values=[
            KnownValue("ratio", {"A": LOWER}, 3),
            KnownValue("inverse_ratio", {"A": LOWER, "p": -2}, 1 / 3),
            # The inverse is [[1.5, −0.5], [−2, 1]].
            KnownValue("columns", {"A": SQUARE, "p": 1}, 6 * 3.5),
            KnownValue("squares", {"A": SQUARE, "p": "fro"}, 15),
        ],
    ),
]
