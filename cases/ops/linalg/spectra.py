"""Singular values and singular vectors."""

from collections.abc import Mapping
from math import prod, sqrt
from typing import Any

from ....engine.draw import Draw
from ....engine.explainer import Explainer, Index
from ....engine.memory_estimates import elements
from ....engine.options import Options
from ....engine.params import Data
from ....engine.results import Trace
from ....engine.spec import Args, KnownValue, OpSpec
from ....reference import spectra as reference
from ....reference.bounds import svd
from ...common.axes import Shape
from ...common.literals import floats
from . import phases
from .rectangles import (
    KINDS,
    NO_MATRIX,
    PHRASES,
    SHAPES,
    describe,
    draw_rectangles,
    draw_shape,
    values_step,
)
from .shared import DTYPES, EXAMPLES, SWAP, matrices

LOWER = floats([[3, 0], [4, 5]])
"""AᵀA is [[25, 20], [20, 25]], whose eigenvalues are 45 and 5."""


def svd_elements(sides: Shape, full_matrices: bool) -> int:
    m, n = sides
    return m * m + n * n if full_matrices else min(m, n) * (m + n)


def svd_inputs(d: Draw) -> Args:
    shape = draw_shape(d, lambda sides: svd_elements(sides, d["full_matrices"]) / 2)
    return {"A": matrices(d, shape, KINDS), "full_matrices": d["full_matrices"]}


def svd_features(args: Mapping[str, Any]) -> dict[str, Any]:
    found, full = describe(args["A"]), args["full_matrices"]
    return {"full_matrices": full, "altered_gradient": full and found["matrix"] != "square"} | found


def svd_trace(args: Mapping[str, Any], index: Index) -> Trace:
    vectors = "its singular vectors have length 1, and may have either sign"
    return Trace((values_step(args["A"], index[:-2]), vectors))


SPECS = [
    OpSpec(
        reference.linalg_svd,
        bound=svd.linalg_svd,
        gradient=svd.linalg_svd_gradient,
        fit_upstream=phases.for_svd,
        dtypes=DTYPES,
        params={"A": Data()},
        options=Options({"full_matrices": (True, False), **SHAPES}),
        sample_inputs=svd_inputs,
        error_inputs=NO_MATRIX,
        features=svd_features,
        explainer=Explainer(svd_trace, phrases=PHRASES),
        memory=elements(
            lambda args: (
                prod(args["A"].shape[:-2])
                * svd_elements(args["A"].shape[-2:], args["full_matrices"])
            )
        ),
        known_values=[
            KnownValue("square", {"A": LOWER}, (None, [sqrt(45), sqrt(5)])),
            KnownValue("rank_one", {"A": floats([[1, 2, 2], [2, 4, 4]])}, (None, [sqrt(45), 0])),
            KnownValue("sorted", {"A": -SWAP, "full_matrices": False}, (None, [4, 2])),
        ],
    ),
    OpSpec(
        reference.linalg_svdvals,
        bound=svd.linalg_svdvals,
        gradient=svd.linalg_svdvals_gradient,
        dtypes=DTYPES,
        params={"A": Data()},
        options=Options(SHAPES),
        sample_inputs=lambda d: {"A": draw_rectangles(d)},
        error_inputs=NO_MATRIX,
        features=lambda args: describe(args["A"]),
        explainer=Explainer(
            lambda args, index: Trace((values_step(args["A"], index[:-1]),)), phrases=PHRASES
        ),
        known_values=[
            KnownValue("square", {"A": LOWER}, [sqrt(45), sqrt(5)]),
            KnownValue("sorted", {"A": -SWAP}, [4, 2]),
        ],
        examples=EXAMPLES,
    ),
]
