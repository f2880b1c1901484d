"""The QR decomposition, and the product of its reflections."""

from collections.abc import Mapping
from math import prod
from typing import Any

import numpy as np
from numpy.random import Generator

from ....engine.draw import Draw
from ....engine.explainer import Explainer, Index, number, numbers, place
from ....engine.memory_estimates import elements
from ....engine.options import Options
from ....engine.params import Data
from ....engine.results import Trace
from ....engine.spec import Args, ErrorInput, KnownValue, OpSpec
from ....engine.values import rounded
from ....reference import reflections as reference
from ....reference.arguments import Array, in_double
from ....reference.bounds import reflections as bounds
from ....reference.bounds.spectrum import lengths
from ...common.axes import Shape
from ...common.batches import longer
from ...common.literals import floats
from .rectangles import (
    KINDS,
    NO_MATRIX,
    PHRASES,
    SHAPES,
    describe,
    describe_shape,
    draw_shape,
)
from .shared import DTYPES, RANKS, matrices


def qr_elements(sides: Shape, mode: str) -> int:
    m, n = sides
    return m * n + (m * m if mode == "complete" else n * n if mode == "r" else 0)


def qr_inputs(d: Draw) -> Args:
    shape = draw_shape(d, lambda sides: qr_elements(sides, d["mode"]))
    return {"A": matrices(d, shape, KINDS), "mode": d["mode"]}


def qr_features(args: Mapping[str, Any]) -> dict[str, Any]:
    found, mode = describe(args["A"]), args["mode"]
    return {
        "mode": mode,
        "altered_gradient": mode == "complete" and found["matrix"] == "tall",
    } | found


def qr_trace(args: Mapping[str, Any], index: Index) -> Trace:
    batch = index[:-2]
    diagonal = abs(reference.linalg_qr(args["A"][batch], "r")[1].diagonal())
    steps = (
        f"the columns of Q are those of {place('A', batch)}, made orthonormal from left to right",
        f"the diagonal of R is {numbers(diagonal)}, where each element may have either sign",
    )
    return Trace(steps)


def householder_inputs(d: Draw) -> Args:
    # A framework may loop over the matrices and the reflections in Python.
    *batch, m, n = shape = draw_shape(d, lambda s: s[0] ** 2 / 32 + 300 * s[1], extra=520)
    a = in_double(d.data(*shape))
    k = n if d["reflections"] == "all" else d.integer(0, n - 1)
    if not d.one_in(2):
        packed, tau = np.linalg.qr(a, "raw")
        a, tau = packed.mT, tau[..., :k]
    else:
        # These scale their vector by 1 − τ·‖v‖², which is not 1 in size, and is far from zero.
        turn = np.exp(2j * np.pi * d.rng.random((*batch, k))) if a.dtype.kind == "c" else -1
        stretch = turn * 2 ** (d.rng.uniform(-2, 2, (*batch, k)) / max(k, 2))
        a = a / np.maximum(abs(a).max(initial=0) / 4, 1)
        tau = (1 - stretch) / lengths(np.tril(a, -1) + np.eye(m, n))[..., 0, :k] ** 2
    return {"A": rounded(a, d.dtype), "tau": rounded(tau, d.dtype)}


def householder_features(args: Mapping[str, Any]) -> dict[str, Any]:
    reflections, identity = reference.read_reflections(**args)
    unitary = abs(bounds.stretches(reflections, identity) - 1) < 1e-5
    return describe_shape(identity.shape) | {
        "reflections": "all" if len(reflections) == identity.shape[-1] else "fewer",
        "factors": "from_qr" if unitary.all() else "any",
    }


def householder_trace(args: Mapping[str, Any], index: Index) -> Trace:
    reflections, _ = reference.read_reflections(args["A"][index[:-2]], args["tau"][index[:-2]])
    steps = (
        f"reflection {i} is I − {number(tau)}·v·vᴴ, with v = {numbers(v[:, 0])}"
        for i, (v, tau) in enumerate(reflections[:4])
    )
    return Trace((*steps, f"the result is the first columns of the product of {len(reflections)}"))


def short_columns(args: Mapping[str, Any], shape: Shape, rng: Generator, number: int) -> Array:
    """Return columns of length about 1, for which any τ from 0 to 1 is near a true reflection."""
    return np.asarray(rng.normal(size=shape) / np.sqrt(max((*shape[-2:-1], 1))))


HOUSEHOLDER_ERRORS: dict[str, ErrorInput] = NO_MATRIX | {
    "a wide matrix": lambda args: {"A": np.resize(args["A"], (*args["A"].shape[:-1], 99))},
    "more factors than columns": lambda args: {
        "tau": np.resize(args["A"], (*args["A"].shape[:-2], args["A"].shape[-1] + 1))
    },
    "another batch of factors": lambda args: longer("tau", 0)(args) if args["A"].ndim > 2 else None,
    "an axis too many in tau": lambda args: {"tau": args["tau"][None]},
}

SPECS = [
    OpSpec(
        reference.linalg_qr,
        bound=bounds.linalg_qr,
        gradient=bounds.linalg_qr_gradient,
        dtypes=DTYPES,
        params={"A": Data()},
        options=Options({"mode": reference.MODES, **SHAPES}),
        sample_inputs=qr_inputs,
        error_inputs=NO_MATRIX | {"an unknown mode": lambda args: {"mode": "raw"}},
        features=qr_features,
        explainer=Explainer(qr_trace, phrases=PHRASES),
        memory=elements(
            lambda args: (
                prod(args["A"].shape[:-2]) * qr_elements(args["A"].shape[-2:], args["mode"])
            )
        ),
        # No other R is the same for either sign.
        known_values=[KnownValue("zeros", {"A": floats(np.zeros((3, 2)))}, (None, [0, 0, 0, 0]))],
    ),
    OpSpec(
        reference.linalg_householder_product,
        bound=bounds.linalg_householder_product,
        gradient=bounds.linalg_householder_product_gradient,
        dtypes=DTYPES,
        params={
            "A": Data(fill=short_columns),
            "tau": Data(fill=lambda args, shape, rng, number: rng.uniform(0, 0.02, shape)),
        },
        options=Options(
            {
                "matrix": ("square", "tall"),
                "rank": RANKS,
                "reflections": ("all", "fewer"),
            }
        ),
        sample_inputs=householder_inputs,
        error_inputs=HOUSEHOLDER_ERRORS,
        features=householder_features,
        explainer=Explainer(
            householder_trace,
            phrases=PHRASES
            | {
                "reflections=all": "as many reflections as columns",
                "reflections=fewer": "fewer reflections than columns",
                "factors=from_qr": "true reflections",
                "factors=any": "factors that make no true reflections",
            },
        ),
        known_values=[
            # v is (1, 2), so I − v·vᵀ/2 is [[1/2, −1], [−1, −1]].
            KnownValue(
                "one", {"A": floats([[7, 7], [2, 7]]), "tau": floats([0.5])}, [[0.5, -1], [-1, -1]]
            ),
            # The second reflection negates the last column.
            KnownValue(
                "two", {"A": floats([[7, 7], [2, 7]]), "tau": floats([0.5, 2])}, [[0.5, 1], [-1, 1]]
            ),
        ],
        examples=20,
    ),
]
