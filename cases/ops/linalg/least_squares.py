"""The numerical rank, the pseudoinverse and least squares."""

from collections.abc import Callable, Mapping
from math import prod
from typing import Any

import numpy as np

from ....engine.draw import Draw
from ....engine.explainer import Explainer, Index, Mistake, number
from ....engine.memory_estimates import broadcast_size, elements
from ....engine.options import Options, Row
from ....engine.params import Data
from ....engine.results import Trace
from ....engine.spec import Args, ErrorInput, KnownValue, OpSpec
from ....engine.values import rounded
from ....reference import least_squares as reference
from ....reference.arguments import Array, in_double
from ....reference.bounds import least_squares as bounds
from ....reference.bounds import pseudoinverse
from ....reference.bounds.rules import largest_finite
from ....reference.least_squares import Truncated, default_rtol
from ...common.axes import Shape, describe_broadcast
from ...common.batches import clashing, longer, source_index
from ...common.literals import floats
from . import rectangles
from .rectangles import (
    NO_MATRIX,
    SHAPES,
    describe,
    describe_hermitian,
    draw_shape,
    hermitian,
    values_step,
)
from .shared import DTYPES, matrices, singular_values

KINDS = (*rectangles.KINDS, "deficient", "deficient", "graded")
RTOLS = (None, 1e-3, 0.3)
"""The second drops what is zero but for rounding, and the last also cuts a separated spectrum."""
PHRASES = rectangles.PHRASES | {
    "drops_values": "a threshold above singular values that are not negligible",
    "differs_from_default": "a threshold that gives another rank than the default",
    "no_right_side": "a B without columns",
}


def around_threshold(d: Draw, shape: Shape, rtol: float | None) -> Array:
    """Return diagonal matrices, the only ones whose rank is sure so near the default threshold."""
    x = d.data(*shape)
    threshold = rtol or default_rtol(x)
    values = d.rng.choice([1, -0.5, 0, threshold / 8, -8 * threshold], (*shape[:-2], 1, shape[-1]))
    values[..., :1] = 1
    return rounded((largest_finite(x) or 1) * values * np.eye(shape[-2], shape[-1]), d.dtype)


def truncated_inputs(d: Draw) -> Args:
    shape, options = draw_shape(d), {name: d[name] for name in ("atol", "rtol", "hermitian")}
    if d.one_in(4):
        return {"A": around_threshold(d, shape, d["rtol"]), **options}
    a = matrices(d, shape, KINDS)
    return {"A": hermitian(d, a) if d["hermitian"] else a, **options}


def describe_cut(matrix: Truncated, given: Array) -> dict[str, Any]:
    s, rtol = matrix.factors[1], default_rtol(given)
    return {
        "drops_values": (~matrix.kept & (s > rtol * s[..., :1])).any(),
        "differs_from_default": (matrix.kept != (s > rtol * s[..., :1])).any(),
    }


def truncated_features(args: Mapping[str, Any]) -> dict[str, Any]:
    a, options = args["A"], {name: args[name] for name in ("atol", "rtol", "hermitian")}
    found = describe_hermitian(a) if args["hermitian"] else describe(a)
    return options | found | describe_cut(reference.read_truncated(**args), a)


def cut_trace(matrix: Truncated, batch: Index) -> Trace:
    threshold, rank = number(matrix.threshold[batch]), matrix.rank[batch]
    kept = f"{rank} of them are above the threshold {threshold}, and the others count as zero"
    return Trace((values_step(matrix.a, batch), kept))


def truncating(function: Callable[..., Any], **fields: Any) -> OpSpec:
    def trace(args: Mapping[str, Any], index: Index) -> Trace:
        return cut_trace(reference.read_truncated(**args), index[: args["A"].ndim - 2])

    def mistakes(args: Mapping[str, Any]) -> list[Mistake]:
        names = (name for name in ("atol", "rtol", "hermitian") if args[name])
        return [Mistake(f"{name} is ignored", {name: None}) for name in names]

    return OpSpec(
        function,
        dtypes=DTYPES,
        params={"A": Data(hermitian="hermitian")},
        options=Options(
            {"atol": (None, 0.0, 1.0), "rtol": RTOLS, "hermitian": (False, True), **SHAPES},
            lambda row: row["matrix"] == "square" or not row["hermitian"],
        ),
        sample_inputs=truncated_inputs,
        error_inputs=NO_MATRIX
        | {
            "a hermitian matrix that is not square": lambda args: (
                longer("A", -1)(args) if args["hermitian"] else None
            )
        },
        features=truncated_features,
        explainer=Explainer(trace, mistakes, phrases=PHRASES),
        **fields,
    )


def valid_fit(row: Row) -> bool:
    return bool(row["broadcast"] == "none" or (row["rank"] > 0 and row["right_side"] == "matrix"))


def lstsq_inputs(d: Draw) -> Args:
    *batch, m, n = shape = draw_shape(d, lambda sides: prod(sides) + 3 * sum(sides))
    columns = 0 if d.row.get("special") == "empty" and d.one_in(4) else d.integer(1, 4)
    batch_a, batch_b = list(batch), list(batch)
    if d["broadcast"] != "none":
        axis = d.integer(0, len(batch) - 1)
        lengths = 1, batch[axis] + (batch[axis] == 1)
        batch_a[axis], batch_b[axis] = lengths if d["broadcast"] == "first" else lengths[::-1]
    shape = (*batch_a, m, n)
    if d["driver"] == "gels":
        a = matrices(d, shape, [kind for kind in KINDS if kind != "deficient"])
    else:
        a = around_threshold(d, shape, d["rcond"]) if d.one_in(6) else matrices(d, shape, KINDS)
    b = d.data(*batch_b, m, columns if d["right_side"] == "matrix" else 1)
    if d["broadcast"] == "none" and d.one_in(2):
        # Only a system that has a solution shows the loss of the normal equations.
        x = in_double(d.data(*batch, n, b.shape[-1]))
        b = rounded(a @ x / (largest_finite(a) or 1), d.dtype)
    b = b if d["right_side"] == "matrix" else b[..., 0]
    return {"A": a, "B": b, "rcond": d["rcond"], "driver": d["driver"]}


def lstsq_features(args: Mapping[str, Any]) -> dict[str, Any]:
    fit, a = reference.read_fit(**args), args["A"]
    (m, n), first = a.shape[-2:], singular_values(fit.matrix.a[..., : a.shape[-2]])
    # Without pivoting, any m columns of a wide matrix may come first.
    dependent = (first <= 16 * fit.matrix.threshold[..., 0]).any() or (m < n and (a == 0).any())
    return {
        "rcond": args["rcond"],
        "driver": args["driver"],
        "right_side": "vectors" if fit.vector else "matrix",
        "no_right_side": fit.b.shape[-1] == 0,
        "needs_pivoting": dependent,
        **describe_broadcast(a.shape[:-2], fit.b.shape[:-2]),
        **describe(a),
        **describe_cut(fit.matrix, a),
    }


def lstsq_trace(args: Mapping[str, Any], index: Index) -> Trace:
    matrix = reference.read_fit(**args).matrix
    return cut_trace(matrix, source_index(matrix.rank, index[: matrix.rank.ndim]))


LSTSQ_ERRORS: dict[str, ErrorInput] = NO_MATRIX | {
    # A batch of vectors of another length could be read as a matrix.
    "a right-hand side that is too short": lambda args: (
        longer("A", -2)(args) if args["B"].ndim in (1, args["A"].ndim) else None
    ),
    "a scalar as the right-hand side": lambda args: {"B": np.resize(args["B"], ())},
    "batches that do not broadcast": lambda args: (
        clashing("A", "B")(args) if args["A"].ndim == args["B"].ndim else None
    ),
    "an unknown driver": lambda args: {"driver": "gesv"},
}
STEPS, RANK_ONE = floats(np.diag([4, 2, 1])), floats([[1, 1], [1, 1], [0, 0]])
# The line through (0, 0), (1, 0) and (2, 6) is 3x − 1, which misses them by 1, −2 and 1.
LINE = {"A": floats([[1, 0], [1, 1], [1, 2]]), "B": floats([[0], [0], [6]])}

SPECS = [
    truncating(
        reference.linalg_matrix_rank,
        bound=pseudoinverse.linalg_matrix_rank,
        known_values=[
            KnownValue("full", {"A": STEPS}, 3),
            KnownValue("relative", {"A": STEPS, "rtol": 0.3}, 2),
            KnownValue("larger_of_both", {"A": STEPS, "atol": 3.0, "rtol": 0.3}, 1),
            KnownValue("lower", {"A": floats([[1, 1], [0, 0]]).T, "hermitian": True}, 2),
        ],
    ),
    truncating(
        reference.linalg_pinv,
        bound=pseudoinverse.linalg_pinv,
        gradient=pseudoinverse.linalg_pinv_gradient,
        known_values=[
            KnownValue("rank_one", {"A": RANK_ONE, "rtol": 1e-3}, RANK_ONE.T / 4),
            KnownValue("cut", {"A": STEPS, "rtol": 0.3}, np.diag([0.25, 0.5, 0])),
        ],
    ),
    OpSpec(
        reference.linalg_lstsq,
        bound=bounds.linalg_lstsq,
        gradient=bounds.linalg_lstsq_gradient,
        dtypes=DTYPES,
        params={"A": Data(), "B": Data()},
        options=Options(
            {
                "rcond": RTOLS,
                "driver": (None, *reference.DRIVERS),
                "right_side": ("matrix", "vectors"),
                "broadcast": ("none", "first", "second"),
                **SHAPES,
            },
            valid_fit,
        ),
        sample_inputs=lstsq_inputs,
        error_inputs=LSTSQ_ERRORS,
        features=lstsq_features,
        explainer=Explainer(lstsq_trace, phrases=PHRASES),
        memory=elements(
            lambda args: (
                broadcast_size(args["A"].shape[:-2], args["B"].shape[: args["A"].ndim - 2])
                * (prod(args["A"].shape[-2:]) + sum(args["A"].shape[-2:]) * args["B"].shape[-1])
            )
        ),
        known_values=[
            KnownValue("line", LINE | {"driver": "gels"}, ([-1, 3], [6])),
            KnownValue(
                "shortest",
                {"A": RANK_ONE, "B": floats([[2], [2], [5]]), "rcond": 1e-3, "driver": "gelsd"},
                ([1, 1], None, 1, [2, 0]),
            ),
        ],
        examples=48,
    ),
]
