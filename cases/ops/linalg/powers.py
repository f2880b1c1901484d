"""The powers and the exponential of a square matrix."""

from collections.abc import Mapping
from math import cos, e, prod, sin
from typing import Any

import numpy as np

from ....engine.draw import Draw
from ....engine.explainer import Explainer, Index, Mistake, number, numbers, other_values, place
from ....engine.memory_estimates import elements
from ....engine.options import Options
from ....engine.params import Data
from ....engine.results import Trace
from ....engine.spec import Args, KnownValue, OpSpec
from ....engine.values import rounded
from ....reference import matrix_functions as reference
from ....reference.arguments import in_double
from ....reference.bounds import matrix_functions as bounds
from ....reference.linalg import hermitian_transpose
from ...common.literals import floats
from .shared import DTYPES, EXAMPLES, PHRASES, RANKS, SQUARE, matrices
from .squares import (
    KINDS,
    fill_near_orthogonal,
    invertible,
    matrix_at,
    rescaled,
    singular,
    square_errors,
    square_features,
    square_shape,
)

POWERS = {
    "small": (2, 4),
    "large": (5, 40),
    "zero": (0, 0),
    "one": (1, 1),
    "minus_one": (-1, -1),
    "negative": (-12, -2),
}
"""The range of each kind of exponent. Kernels have a path of their own for most of these."""
NORMS = {"moderate": (-2.0, 2.0), "small": (-24.0, -2.0), "large": (2.0, 6.0)}
"""The range of the binary logarithm of each kind of norm, by which a kernel picks its series."""
LONGEST = 48
"""A longer side would only test the matrix product, and the norm of each squaring is slow."""


def power_inputs(d: Draw) -> Args:
    n, shape = d.integer(*POWERS[d["power"]]), square_shape(d, LONGEST)
    a = invertible(d, shape) if n < 0 else matrices(d, shape, KINDS)
    if a.size and abs(n) > 2:
        s = np.linalg.svd(in_double(a), compute_uv=False)
        a = rescaled(d, a, s[..., 0 if n > 0 else -1, None, None])
    return {"input": a, "n": n}


def power_features(args: Mapping[str, Any]) -> dict[str, Any]:
    n = min(max(args["n"], POWERS["negative"][0]), POWERS["large"][1])
    kind = next(name for name, (low, high) in POWERS.items() if low <= n <= high)
    return {"power": kind, **square_features(args["input"])}


def power_trace(args: Mapping[str, Any], index: Index) -> Trace:
    a, n, (i, j) = matrix_at(args, "input", index[:-2]), args["n"], index[-2:]
    if n == 0:
        return Trace((f"{place('out', index)} is an element of the identity",))
    step = 1 if n > 0 else -1
    row, column = (reference.linalg_matrix_power(a, k) for k in (n - step, step))
    steps = (
        f"row {i} of the power {n - step} is {numbers(row[i])}",
        f"column {j} of the power {step} is {numbers(column[:, j])}",
        f"their products add up to {number(row[i] @ column[:, j])}",
    )
    return Trace(steps)


def exp_inputs(d: Draw) -> Args:
    a = in_double(matrices(d, square_shape(d, LONGEST), KINDS))
    structure = d.choice(["any", "any", "rotation", "decay", "nilpotent"])
    if structure == "rotation":
        a = a - hermitian_transpose(a)
    elif structure == "decay":
        a = -a @ hermitian_transpose(a)
    elif structure == "nilpotent":
        a = np.triu(a, 1)
    # The matrices of a batch get different norms, and so need different numbers of squarings.
    if d["norm"] != "small":
        a = np.where(reference.column_norm(a) > 0, a, np.eye(a.shape[-1]))
    norm = reference.column_norm(a)
    wanted = 2 ** d.rng.uniform(*NORMS[d["norm"]], norm.shape)
    return {"input": rounded(a * wanted / np.where(norm > 0, norm, 1), d.dtype)}


def exp_features(args: Mapping[str, Any]) -> dict[str, Any]:
    a = in_double(args["input"])
    top = np.fmax.reduce(reference.column_norm(a), None, initial=0)
    small, large = (2**end for end in NORMS["moderate"])
    return {
        "rank": a.ndim - 2,
        "norm": "small" if top < small else "moderate" if top <= large else "large",
        "one_by_one": a.shape[-1] == 1,
        "single_matrix": prod(a.shape[:-2]) == 1,
        **{f"norm_over_{limit}": top > limit for limit in (3, 7, 10)},
    }


def exp_trace(args: Mapping[str, Any], index: Index) -> Trace:
    a = matrix_at(args, "input", index[:-2])
    found = [(h.item(), x[index[-2:]]) for h, x in reference.squarings(a)]
    steps = (
        f"the matrix has a norm of {number(reference.column_norm(a), 3)}",
        f"the series for {number(found[0][0])} times the matrix gives {number(found[0][1])} here",
        f"after {len(found) - 1} squarings, {place('out', index)} is {number(found[-1][1])}",
    )
    return Trace(steps)


TRANSPOSED = Mistake("the matrix is transposed", moves={"input": np.matrix_transpose})
# The gradient is taken from a matrix with twice the side.
MEMORY = elements(lambda args: 2 * args["input"].size)
SPECS = [
    OpSpec(
        reference.linalg_matrix_power,
        bound=bounds.linalg_matrix_power,
        gradient=bounds.linalg_matrix_power_gradient,
        dtypes=DTYPES,
        params={"input": Data(fill_near_orthogonal)},
        options=Options({"power": tuple(POWERS), "rank": RANKS}),
        sample_inputs=power_inputs,
        error_inputs={
            **square_errors("input"),
            "a negative power of a singular matrix": lambda args: (
                singular("input")(args) if args["n"] < 0 else None
            ),
            "a fraction as the power": lambda args: {"n": args["n"] + 0.5},
        },
        features=power_features,
        explainer=Explainer(
            power_trace,
            lambda a: [*other_values(a, "n", (a["n"] - 1, a["n"] + 1, -a["n"])), TRANSPOSED],
            phrases=PHRASES,
        ),
        memory=MEMORY,
        examples=18,
        known_values=[
            KnownValue("fibonacci", {"input": floats([[1, 1], [1, 0]]), "n": 10}, [89, 55, 55, 34]),
            KnownValue("zero", {"input": SQUARE, "n": 0}, [1, 0, 0, 1]),
            KnownValue("shear", {"input": floats([[1, 2], [0, 1]]), "n": -3}, [1, -6, 0, 1]),
        ],
    ),
    OpSpec(
        reference.linalg_matrix_exp,
        bound=bounds.linalg_matrix_exp,
        gradient=bounds.linalg_matrix_exp_gradient,
        dtypes=DTYPES,
        params={"input": Data(fill_near_orthogonal)},
        options=Options({"norm": tuple(NORMS), "rank": RANKS}),
        sample_inputs=exp_inputs,
        error_inputs=square_errors("input"),
        features=exp_features,
        explainer=Explainer(exp_trace, lambda args: [TRANSPOSED], phrases=PHRASES),
        memory=MEMORY,
        examples=EXAMPLES,
        known_values=[
            KnownValue(
                "rotation", {"input": floats([[0, -1], [1, 0]])}, [cos(1), -sin(1), sin(1), cos(1)]
            ),
            KnownValue("jordan_block", {"input": floats([[1, 2], [0, 1]])}, [e, 2 * e, 0, e]),
        ],
    ),
]
