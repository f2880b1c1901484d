"""Singular values and eigenvalues."""

from collections.abc import Mapping
from math import prod, sqrt
from typing import Any

import numpy as np

from ....adapters.native import WIDE_FLOATS
from ....engine.draw import Draw
from ....engine.explainer import Explainer, Index, numbers, place
from ....engine.memory_estimates import elements
from ....engine.options import Options
from ....engine.params import Data
from ....engine.results import Trace
from ....engine.spec import Args, KnownValue, OpSpec
from ....reference import spectra as reference
from ....reference.bounds import svd
from ...common.axes import Shape
from ...common.batches import draw_batch
from ...common.literals import floats
from .shared import (
    HARD,
    LIMITS,
    PHRASES,
    RANKS,
    SWAP,
    describe_matrices,
    first_row,
    matrices,
    singular_values,
)

SVD_KINDS = ("separated", "data", "separated", "data", "separated", "triangular", "repeated", *HARD)


def svd_elements(sides: Shape, full_matrices: bool) -> int:
    m, n = sides
    return m * m + n * n if full_matrices else min(m, n) * (m + n)


def svd_inputs(d: Draw) -> Args:
    form, full = d["matrix"], d["full_matrices"]
    small = {"short": 5} if form == "square" else {"short": 5, "extra": 4}

    def sides(size: Mapping[str, int]) -> tuple[int, int]:
        short, long = size["short"], size["short"] + max(size.get("extra", 0), form != "square")
        return (short, long) if form == "wide" else (long, short)

    batch, size = draw_batch(
        d, d["rank"], small, lambda s: 2 * svd_elements(sides(s), full), short=d.choice(LIMITS)
    )
    return {"A": matrices(d, (*batch, *sides(size)), SVD_KINDS), "full_matrices": full}


def svd_features(args: Mapping[str, Any]) -> dict[str, Any]:
    *batch, m, n = args["A"].shape
    return {
        "full_matrices": args["full_matrices"],
        "matrix": "square" if m == n else "tall" if m > n else "wide",
        "rank": len(batch),
        "over_25_singular_values": min(m, n) > 25,
        "very_long_side": m != n and prod(batch) * max(m, n) ** 2 > 2**22,
        "altered_gradient": args["full_matrices"] and m != n,
        **describe_matrices(args["A"]),
    }


def svd_trace(args: Mapping[str, Any], index: Index) -> Trace:
    s = singular_values(args["A"][index[:-2]].astype(np.float64))
    steps = (
        f"the singular values of {place('A', index[:-2])} are {numbers(s)}",
        "its singular vectors have length 1, and may have either sign",
    )
    return Trace(steps)


SPECS = [
    OpSpec(
        reference.linalg_svd,
        bound=svd.linalg_svd,
        gradient=svd.linalg_svd_gradient,
        dtypes=WIDE_FLOATS,
        params={"A": Data()},
        options=Options(
            {"full_matrices": (True, False), "matrix": ("square", "tall", "wide"), "rank": RANKS}
        ),
        sample_inputs=svd_inputs,
        error_inputs={
            "a vector in place of the matrix": first_row,
            "a scalar in place of the matrix": lambda args: {"A": np.resize(args["A"], ())},
        },
        features=svd_features,
        explainer=Explainer(svd_trace, phrases=PHRASES),
        memory=elements(
            lambda args: (
                prod(args["A"].shape[:-2])
                * svd_elements(args["A"].shape[-2:], args["full_matrices"])
            )
        ),
        known_values=[
            # AᵀA is [[25, 20], [20, 25]], whose eigenvalues are 45 and 5.
            KnownValue("square", {"A": floats([[3, 0], [4, 5]])}, (None, [sqrt(45), sqrt(5)])),
            KnownValue("rank_one", {"A": floats([[1, 2, 2], [2, 4, 4]])}, (None, [sqrt(45), 0])),
            KnownValue("sorted", {"A": -SWAP, "full_matrices": False}, (None, [4, 2])),
        ],
    ),
]
