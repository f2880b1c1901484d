"""Systems of linear equations."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.random import Generator

from ....engine.draw import Draw
from ....engine.explainer import Explainer, Index, Mistake, number, numbers, place
from ....engine.options import Options, Row
from ....engine.params import Data
from ....engine.results import Trace
from ....engine.spec import Args, ErrorInput, KnownValue, OpSpec
from ....engine.values import rounded
from ....reference import linalg as reference
from ....reference.arguments import Array, in_double
from ....reference.bounds import solve
from ...common.axes import BROADCASTS, Shape, can_broadcast, describe_broadcast, operand_shapes
from ...common.batches import draw_batch
from ...common.literals import floats
from .shared import (
    DTYPES,
    EXAMPLES,
    LIMITS,
    PHRASES,
    RANKS,
    SQUARE,
    SWAP,
    dominant,
    matrices,
    singular_values,
)
from .squares import (
    KINDS,
    invertible,
    matrix_at,
    singular,
    square_errors,
    square_features,
    square_shape,
    system_memory,
)


def valid_solve(row: Row) -> bool:
    if row["right_side"] == "matrix":
        return can_broadcast(row)
    # One vector serves a whole batch, and a batch of vectors must match A's exactly.
    wanted = "second" if row["right_side"] == "vector" and row["rank"] > 0 else "none"
    has_batch = row["rank"] > 0 or row["right_side"] == "vector"
    return bool(row["left"] and has_batch and row["broadcast"] == wanted)


def solve_inputs(d: Draw) -> Args:
    form, left = d["right_side"], d["left"]
    small = {"n": 6, "columns": 5 if form == "matrix" else 1}
    batch, size = draw_batch(
        d, d["rank"], small, lambda s: s["n"] * (s["n"] + 2 * s["columns"]), n=d.choice(LIMITS)
    )
    n, columns = size["n"], size["columns"]
    batch_a, batch_b = operand_shapes(d, batch) if form == "matrix" else (batch, batch)
    a = matrices(d, (*batch_a, n, n), KINDS)
    wide = in_double(a)
    if reference.is_singular(wide if left else wide.mT).any():
        a = matrices(d, a.shape, ["dominant"])
    if form == "matrix" and a.shape[:-1] in ((*batch_b, n, columns), (*batch_b, columns, n)):
        # B would be read as a batch of vectors.
        columns += 1
    shapes = {"vector": (n,), "vectors": (*batch, n)}
    b = d.data(*shapes.get(form, (*batch_b, n, columns) if left else (*batch_b, columns, n)))
    call = reference.read_system(a, b, left)
    if (call.a @ call.b).shape == call.b.shape and d.one_in(2):
        # Only a solution of ordinary size shows an unstable method in the residual.
        b = rounded(call.as_given(call.a @ call.b) / (abs(call.a).max(initial=0) or 1), d.dtype)
    return {"A": a, "B": b, "left": left}


def is_uneven(batch: Shape, other: Shape) -> bool:
    """Say whether broadcasting adds some axes to a batch, and stretches another number of them."""
    whole = np.broadcast_shapes(batch, other)
    added = len(whole) - len(batch)
    stretched = sum(n != length for n, length in zip((1,) * added + batch, whole, strict=True))
    return 0 < added != stretched > 0


def solve_features(args: Mapping[str, Any]) -> dict[str, Any]:
    call = reference.read_system(**args)
    batches = call.a.shape[:-2], call.b.shape[:-2]
    return {
        **square_features(args["A"] if call.left else args["A"].mT),
        "left": call.left,
        "right_side": "vector" if args["B"].ndim == 1 else "vectors" if call.vector else "matrix",
        **describe_broadcast(*batches),
        "uneven_broadcast": is_uneven(*batches) or is_uneven(*batches[::-1]),
    }


def clashing_batches(args: Args) -> Args:
    sides = args["A"].shape[-2:]
    return {"A": np.resize(args["A"], (2, *sides)), "B": np.resize(args["B"], (3, *sides))}


SOLVE_ERRORS: dict[str, ErrorInput] = {
    "a singular matrix": singular("A"),
    **square_errors("A"),
    "a scalar as the right-hand side": lambda args: {"B": np.resize(args["B"], ())},
    "a right-hand side that is too long": lambda args: {
        "B": np.resize(args["B"], (args["A"].shape[-1] + 1,) * 2)
    },
    "batches that do not broadcast": clashing_batches,
    "a vector with left=False": lambda args: {"left": False} if args["B"].ndim == 1 else None,
}


def solve_trace(args: Mapping[str, Any], index: Index) -> Trace:
    call = reference.read_system(**args)
    *batch, row, column = (
        index[:-2] + index[:-3:-1] if not call.left else index + (0,) * call.vector
    )
    shape = np.broadcast_shapes(call.a.shape[:-2], call.b.shape[:-2])
    a, b = (np.broadcast_to(x, shape + x.shape[-2:])[*batch] for x in (call.a, call.b))
    s, inverse = singular_values(a), reference.solution(a, np.eye(len(a)))
    steps = (
        f"the right-hand side of {place('out', index)} is {numbers(b[:, column])}",
        f"{'row' if call.left else 'column'} {row} of the inverse of A is {numbers(inverse[row])}",
        f"their products add up to {number(inverse[row] @ b[:, column])}",
        f"the condition number of this matrix is {number(s[0] / s[-1], 3)}",
    )
    return Trace(steps)


def solve_mistakes(args: Mapping[str, Any]) -> Iterator[Mistake]:
    yield TRANSPOSED
    yield Mistake(f"left={not args['left']} in place of {args['left']}", {"left": not args["left"]})
    for name, part in (("upper", np.triu), ("lower", np.tril)):
        yield Mistake(f"only the {name} triangle of A is read", {"A": part(args["A"])})


def fill_dominant(args: Mapping[str, Any], shape: Shape, rng: Generator, number: int) -> Array:
    return dominant(rng, rng.normal(size=shape))


def inverse_trace(args: Mapping[str, Any], index: Index) -> Trace:
    a, column = matrix_at(args, "A", index[:-2]), index[-1]
    s, x = singular_values(a), reference.solution(a, np.eye(len(a)))[:, column]
    steps = (
        f"column {column} of the identity is {place('A', index[:-2])} times {numbers(x)}",
        f"the condition number of this matrix is {number(s[0] / s[-1], 3)}",
    )
    return Trace(steps)


TRANSPOSED = Mistake("A is transposed", moves={"A": np.matrix_transpose})
SPECS = [
    OpSpec(
        reference.linalg_solve,
        bound=solve.linalg_solve,
        gradient=solve.linalg_solve_gradient,
        dtypes=DTYPES,
        params={"A": Data(fill_dominant), "B": Data()},
        options=Options(
            {
                "left": (True, False),
                "right_side": ("matrix", "vector", "vectors"),
                "rank": RANKS,
                "broadcast": BROADCASTS,
            },
            valid_solve,
        ),
        sample_inputs=solve_inputs,
        error_inputs=SOLVE_ERRORS,
        features=solve_features,
        explainer=Explainer(solve_trace, solve_mistakes, phrases=PHRASES),
        memory=system_memory("A", "B"),
        known_values=[
            KnownValue("vector", {"A": SQUARE, "B": floats([4, 10])}, [1, 2]),
            KnownValue("inverse", {"A": SQUARE, "B": floats(np.eye(2))}, [[1.5, -0.5], [-2, 1]]),
            KnownValue("right", {"A": SQUARE, "B": floats([[10, 7]]), "left": False}, [[1, 2]]),
            KnownValue("zero_pivot", {"A": SWAP, "B": floats([6, 4])}, [1, 3]),
            KnownValue(
                "two_vectors", {"A": floats([SQUARE, SWAP]), "B": SQUARE}, [[2.5, -3], [0.75, 2]]
            ),
        ],
    ),
    OpSpec(
        reference.linalg_inv,
        bound=solve.linalg_inv,
        gradient=solve.linalg_inv_gradient,
        dtypes=DTYPES,
        params={"A": Data(fill_dominant)},
        options=Options({"rank": RANKS}),
        sample_inputs=lambda d: {"A": invertible(d, square_shape(d))},
        error_inputs=square_errors("A") | {"a singular matrix": singular("A")},
        features=lambda args: square_features(args["A"]),
        explainer=Explainer(inverse_trace, lambda args: [TRANSPOSED], phrases=PHRASES),
        examples=EXAMPLES,
        known_values=[
            KnownValue("square", {"A": SQUARE}, [[1.5, -0.5], [-2, 1]]),
            KnownValue("zero_pivot", {"A": SWAP}, [[0, 0.25], [0.5, 0]]),
        ],
    ),
]
