"""The factorisations of Gauss and of Cholesky, and the determinant."""

from collections.abc import Mapping
from math import log
from typing import Any

import numpy as np
from numpy.random import Generator

from ....adapters.native import part_type
from ....engine.draw import Draw
from ....engine.explainer import Explainer, Index, number, numbers, other_values, place
from ....engine.options import Options
from ....engine.params import Data
from ....engine.results import Trace
from ....engine.spec import Args, KnownValue, OpSpec
from ....engine.values import rounded
from ....reference import elimination as reference
from ....reference.arguments import Array, in_double
from ....reference.bounds import determinants
from ....reference.bounds import elimination as bounds
from ....reference.bounds.precision import FORMATS
from ....reference.linalg import from_triangle, hermitian_transpose
from ...common.axes import Shape
from ...common.literals import floats
from .rectangles import NO_MATRIX, SHAPES, draw_shape, matrix_form
from .shared import DTYPES, EXAMPLES, PHRASES, RANKS, SQUARE, SWAP, matrices
from .squares import (
    KINDS,
    Reference,
    fill_near_orthogonal,
    matrix_at,
    rescaled,
    singular,
    square_errors,
    square_features,
    square_shape,
)


def is_definite(a: Array) -> bool:
    try:
        reference.linalg_cholesky(a)
    except ValueError:
        return False
    return True


def cholesky_inputs(d: Draw) -> Args:
    m, unit = in_double(matrices(d, square_shape(d), KINDS)), FORMATS[part_type(d.dtype)].unit
    if d.one_in(2):
        # This keeps zeros and bad scaling, and squares the condition number.
        a = m @ hermitian_transpose(m) / (abs(m).max(initial=0) or 1)
    else:
        u, s, _ = np.linalg.svd(m)
        a = (u * s[..., None, :]) @ hermitian_transpose(u)
    a, top = from_triangle(a), abs(a).max(initial=0) or 1
    shifts = 0, 4 * unit, unit**0.5, 1
    shifted = (rounded(a + shift * top * np.eye(a.shape[-1]), d.dtype) for shift in shifts)
    return {"input": next(filter(is_definite, shifted)), "upper": d["upper"]}


def fill_definite(args: Mapping[str, Any], shape: Shape, rng: Generator, number: int) -> Array:
    x, n = rng.normal(size=shape), shape[-1]
    return np.asarray(x.mT @ x / max(n, 1) + np.eye(n))


def indefinite(args: Args) -> Args | None:
    """Make the first two elements off the diagonal too large, and leave the diagonal positive."""
    a = args["input"].copy()
    if a.shape[-1] < 2:
        return None
    a[..., 0, 1] = a[..., 1, 0] = 2 * (a[..., 0, 0] + a[..., 1, 1])
    return {"input": a}


def cholesky_trace(args: Mapping[str, Any], index: Index) -> Trace:
    i, j = index[:-3:-1] if args["upper"] else index[-2:]
    if i < j:
        return Trace((f"{place('out', index)} lies outside the factor's triangle, and is 0",))
    a = from_triangle(matrix_at(args, "input", index[:-2]), args["upper"])
    lower = reference.linalg_cholesky(a)
    taken = np.vdot(lower[j, :j], lower[i, :j])
    last = "its square root" if i == j else f"that divided by L[{j},{j}] = {number(lower[j, j])}"
    steps = (
        f"of A[{i},{j}] = {number(a[i, j])}, the earlier columns of L explain {number(taken)}",
        f"that leaves {number(a[i, j] - taken)}, and L[{i},{j}] is {last}",
    )
    return Trace(steps)


def lu_inputs(d: Draw) -> Args:
    a = matrices(d, draw_shape(d, side=6), KINDS if d["pivot"] else ("dominant", "scaled"))
    if d["pivot"] and d.one_in(2):
        a = d.rng.permutation(a, axis=-2)
    return {"A": a, "pivot": d["pivot"]}


def lu_features(args: Mapping[str, Any]) -> dict[str, Any]:
    form = matrix_form(*args["A"].shape[-2:])
    return {"pivot": args["pivot"], "matrix": form, **square_features(args["A"])}


def lu_trace(args: Mapping[str, Any], index: Index) -> Trace:
    a, (i, j) = matrix_at(args, "A", index[:-2]), index[-2:]
    lu, pivots = reference.linalg_lu_factor(a, pivot=args["pivot"])
    row, k = reference.row_order(pivots - 1, len(a))[i], min(i, j)
    last = f"divided by the pivot {number(lu[j, j])} is L" if i > j else "is U"
    steps = (
        f"the pivots {numbers(pivots)} bring row {row} of A to row {i}",
        f"{k} steps take {number(lu[i, :k] @ lu[:k, j])} off A[{row},{j}] = {number(a[row, j])}",
        f"what is left {last}[{i},{j}]",
    )
    return Trace(steps)


def determinant_inputs(d: Draw, fits: bool) -> Args:
    """Draw matrices. Where the result has to fit the type, most are scaled so that it does."""
    a = matrices(d, square_shape(d), KINDS)
    if a.size and (defect := d.choice(["none", "repeated", "none", "zeros"])) != "none":
        row, other = d.rng.permutation(max(a.shape[-1], 2))[:2] % a.shape[-1]
        # Only the last matrix changes, so a batch mixes singular and regular ones.
        last = a[(-1,) * (a.ndim - 2)]
        last = last if defect == "repeated" or d.one_in(2) else last.T
        last[row] = last[other] if defect == "repeated" else 0
    if a.size and fits and (a.shape[-1] > 6 or not d.one_in(3)):
        s = np.linalg.svd(in_double(a), compute_uv=False)
        s = np.maximum(s, FORMATS[part_type(d.dtype)].unit * s[..., :1])
        wanted = 2 ** (d.choice([0, -20, 20, -50]) / a.shape[-1])
        a = rescaled(d, a, np.exp(np.log(np.where(s > 0, s, 1)).mean(-1))[..., None, None], wanted)
    return {"A": a}


def determinant_features(args: Mapping[str, Any]) -> dict[str, Any]:
    a = args["A"]
    rows = a.reshape(-1, *a.shape[-2:])[-1] if a.size else np.ones((1, 1))
    zero = not (rows.any(0).all() and rows.any(1).all())
    defect = "zeros" if zero else "repeated" if len(np.unique(rows, axis=0)) < len(rows) else "none"
    format = FORMATS.get(part_type(a.dtype.name), FORMATS["float64"])
    # A kernel may factor the transpose, and multiply the pivots in any order.
    pivots = abs(reference.determinant_factors(in_double(np.stack([a, a.mT]))))
    logs, limit = np.log(np.where(pivots > 0, pivots, 1)), -log(format.normal) - 1
    return {
        "defect": defect,
        **square_features(a),
        "determinant_out_of_range": (abs(logs).sum(-1) + abs(logs.sum(-1)) > 2 * limit).any(),
        "determinant_below_epsilon": (pivots.prod(-1) < 4 * format.unit).any(),
        "small_determinant": (pivots.prod(-1) < (2e-5 if format.digits < 53 else 2e-12)).any(),
        "unit_determinant": (abs(logs.sum(-1)) < 2e-5).any(),
        "pivot_squared_out_of_range": (2 * abs(logs) > limit).any(),
    }


def determinant_trace(args: Mapping[str, Any], index: Index) -> Trace:
    factors = reference.determinant_factors(matrix_at(args, "A", index))
    steps = (
        f"the pivots of {place('A', index)}, negated where rows swap, are {numbers(factors)}",
        f"the determinant is their product, {number(factors.prod())}",
    )
    return Trace(steps)


def determinant_spec(function: Reference, *known_values: KnownValue) -> OpSpec:
    return OpSpec(
        function,
        bound=getattr(determinants, function.__name__),
        gradient=getattr(determinants, f"{function.__name__}_gradient"),
        dtypes=DTYPES,
        params={"A": Data(fill_near_orthogonal)},
        options=Options({"rank": RANKS}),
        sample_inputs=lambda d: determinant_inputs(d, fits=function is reference.linalg_det),
        error_inputs=square_errors("A"),
        features=determinant_features,
        explainer=Explainer(determinant_trace, phrases=PHRASES),
        examples=EXAMPLES,
        known_values=known_values,
    )


DEFINITE = floats([[4, 2], [2, 10]])
SPECS = [
    OpSpec(
        reference.linalg_cholesky,
        bound=bounds.linalg_cholesky,
        gradient=bounds.linalg_cholesky_gradient,
        dtypes=DTYPES,
        params={"input": Data(fill_definite, hermitian=True)},
        options=Options({"upper": (False, True), "rank": RANKS}),
        sample_inputs=cholesky_inputs,
        error_inputs={
            **square_errors("input"),
            "a singular matrix": singular("input"),
            "a negative definite matrix": lambda args: {"input": -args["input"]},
            "an indefinite matrix": indefinite,
        },
        features=lambda args: {"upper": args["upper"], **square_features(args["input"])},
        explainer=Explainer(
            cholesky_trace, lambda args: other_values(args, "upper", (False, True)), phrases=PHRASES
        ),
        examples=EXAMPLES,
        known_values=[
            KnownValue("lower", {"input": DEFINITE}, [[2, 0], [1, 3]]),
            KnownValue("upper", {"input": DEFINITE, "upper": True}, [[2, 1], [0, 3]]),
        ],
    ),
    OpSpec(
        reference.linalg_lu_factor,
        bound=bounds.linalg_lu_factor,
        gradient=bounds.linalg_lu_factor_gradient,
        dtypes=DTYPES,
        params={"A": Data()},
        options=Options({"pivot": (True, False), **SHAPES}),
        sample_inputs=lu_inputs,
        error_inputs=NO_MATRIX,
        features=lu_features,
        explainer=Explainer(lu_trace, phrases=PHRASES),
        examples=EXAMPLES,
        known_values=[
            KnownValue("swap", {"A": SQUARE}, ([[4, 3], [0.5, -0.5]], [2, 2])),
            KnownValue("no_pivoting", {"A": SQUARE, "pivot": False}, ([[2, 1], [2, 1]], [1, 2])),
            KnownValue("column", {"A": floats([[1], [2], [-4]])}, ([-4, -0.5, -0.25], [3])),
        ],
    ),
    determinant_spec(
        reference.linalg_det,
        KnownValue("batch", {"A": floats([SQUARE, SWAP])}, [2, -8]),
        KnownValue("singular", {"A": floats([[1, 2], [2, 4]])}, 0),
        # Vandermonde's determinant is the product of the differences of 1, 2 and 4.
        KnownValue("vandermonde", {"A": floats([[1, 1, 1], [1, 2, 4], [1, 4, 16]])}, 6),
    ),
    determinant_spec(
        reference.linalg_slogdet,
        KnownValue("batch", {"A": floats([SQUARE, SWAP])}, ([1, -1], [log(2), log(8)])),
        KnownValue("past_the_range", {"A": floats(2.0**100 * np.eye(2))}, (1, 200 * log(2))),
    ),
]
