"""linalg_solve and linalg_svd."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from math import prod, sqrt
from typing import Any

import numpy as np
from numpy.random import Generator

from ...adapters.native import WIDE_FLOATS
from ...engine.draw import UNLIMITED, Draw
from ...engine.explainer import Explainer, Index, Mistake, number, numbers, place
from ...engine.memory_estimates import broadcast_size, elements
from ...engine.options import Options, Row
from ...engine.params import Data
from ...engine.results import Trace
from ...engine.spec import Args, ErrorInput, KnownValue, OpSpec
from ...engine.values import rounded
from ...reference import linalg as reference
from ...reference.arguments import Array
from ...reference.bounds import solve, svd
from ...reference.bounds.precision import FORMATS
from ..common import axes
from ..common.axes import BROADCASTS, Shape, can_broadcast, describe_broadcast, operand_shapes
from ..common.batches import draw_batch, longer
from ..common.literals import floats

Spectrum = Callable[[Array, float], Array]
"""Returns the singular values, given their places from 0 to 1 and a small number."""
SPECTRA: dict[str, Spectrum] = {
    "separated": lambda place, small: 2 - 1.5 * place,
    "graded": lambda place, small: small**place,
    "repeated": lambda place, small: np.where(place < 0.6, 2.0, 1.0),
    "deficient": lambda place, small: np.where(place < 0.6, 2 - place, 0.0),
}
HARD = ("graded", "scaled", "deficient")
# A kind that is listed twice comes twice as often.
SOLVE_KINDS = ("dominant", "data", "separated", "dominant", "pivoting", "triangular", *HARD)
SVD_KINDS = ("separated", "data", "separated", "data", "separated", "triangular", "repeated", *HARD)
LIMITS = (8, UNLIMITED)
"""Half of the large calls have small matrices, since only their gradients are sharp in float32."""


def dominant(rng: Generator, x: Array) -> Array:
    """Add a diagonal that outweighs the rest of its row, which makes x well-conditioned."""
    weight = 2 * abs(x).sum(-1).max(-1, keepdims=True, initial=0)[..., None]
    diagonal = rng.uniform(1, 2, x.shape) * rng.choice([-1, 1], x.shape) * np.eye(*x.shape[-2:])
    return np.asarray(x + np.where(weight > 0, weight, 1) * diagonal)


def matrices(d: Draw, shape: Shape, kinds: Sequence[str]) -> Array:
    """Draw a batch of matrices of one of the kinds, at the scale of the case's other data."""
    x, (*batch, m, n) = d.data(*shape).astype(np.float64), shape
    # Large calls are rare, so more of them get the first kind, of which the most can be judged.
    kind = kinds[0] if d["sizes"] != "small" and d.one_in(2) else d.choice(kinds)
    small = FORMATS[d.dtype].unit ** d.choice([1 / 4, 1 / 2, 3 / 4])
    if kind in SPECTRA:
        u, v = (np.linalg.qr(d.rng.normal(size=(*batch, side, min(m, n)))).Q for side in (m, n))
        s = SPECTRA[kind](np.linspace(0, 1, min(m, n)), small)
        x = (abs(x).max(initial=0) or 1) * (u * s) @ v.mT
    elif kind != "data":
        x = dominant(d.rng, x)
    if kind == "pivoting" and m > 1:
        # The large elements leave the diagonal, and what takes their place is tiny or zero.
        x = np.roll(x, d.integer(1, m - 1), -2) * np.where(np.eye(m), d.choice([0, small]), 1)
    elif kind == "triangular":
        x = np.triu(x) if d.one_in(2) else np.tril(x)
    elif kind == "scaled":
        x = x * small ** d.rng.random(d.choice([(m, 1), (1, n)]))
    return rounded(x, d.dtype)


def singular_values(a: Array) -> Array:
    return np.asarray(np.linalg.svd(np.where(reference.is_finite(a), a, 0), compute_uv=False))


def describe_matrices(a: Array) -> dict[str, Any]:
    s = singular_values(a.astype(np.float64))
    unit = FORMATS.get(a.dtype.name, FORMATS["float64"]).unit
    noise = 8 * unit * s[..., :1]
    return {
        "ill_conditioned": (s <= unit ** (1 / 3) * s[..., :1]).any(),
        "rank_deficient": (s <= noise).any(),
        "repeated_singular_values": (-np.diff(s) <= noise).any(),
    }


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
    a = matrices(d, (*batch_a, n, n), SOLVE_KINDS)
    wide = a.astype(np.float64)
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
    column, batches = abs(call.a[..., :1]), (call.a.shape[:-2], call.b.shape[:-2])
    return {
        "left": call.left,
        "right_side": "vector" if args["B"].ndim == 1 else "vectors" if call.vector else "matrix",
        **describe_broadcast(*batches),
        "uneven_broadcast": is_uneven(*batches) or is_uneven(*batches[::-1]),
        **describe_matrices(args["A"]),
        "batch_of_large_matrices": prod(batches[0]) > 1 and call.a.shape[-1] >= 150,
        "needs_pivoting": (column > 2 * column[..., :1, :]).any(),
    }


def singular(args: Args) -> Args:
    """Clear a row and a column of the last matrix, so that every algorithm meets an exact zero."""
    a = args["A"].copy()
    last = a[(-1,) * (a.ndim - 2)]
    last[-1, :] = last[:, -1] = 0
    return {"A": a}


def clashing(args: Args) -> Args:
    sides = args["A"].shape[-2:]
    return {"A": np.resize(args["A"], (2, *sides)), "B": np.resize(args["B"], (3, *sides))}


def first_row(args: Args) -> Args:
    return {"A": args["A"][(0,) * (args["A"].ndim - 1)]}


SOLVE_ERRORS: dict[str, ErrorInput] = {
    "a singular matrix": singular,
    "a matrix that is not square": longer("A", -1),
    "a vector in place of the matrix": first_row,
    "a scalar as the right-hand side": lambda args: {"B": np.resize(args["B"], ())},
    "a right-hand side that is too long": lambda args: {
        "B": np.resize(args["B"], (args["A"].shape[-1] + 1,) * 2)
    },
    "batches that do not broadcast": clashing,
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
    yield Mistake("A is transposed", moves={"A": np.matrix_transpose})
    yield Mistake(f"left={not args['left']} in place of {args['left']}", {"left": not args["left"]})
    for name, part in (("upper", np.triu), ("lower", np.tril)):
        yield Mistake(f"only the {name} triangle of A is read", {"A": part(args["A"])})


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


PHRASES = axes.PHRASES | {
    "rank": "{} batch axes",
    "matrix": "a {} matrix",
    "right_side": "a {} as B",
    "right_side=vectors": "a batch of vectors as B",
    "uneven_broadcast": "an operand that gains more or fewer batch axes than are stretched",
    "batch_of_large_matrices": "several matrices of 150 rows or more",
    "over_25_singular_values": "more than 25 singular values",
    "very_long_side": "longer sides whose squares add up to over 4 million",
    "ill_conditioned": "an ill-conditioned matrix",
    "rank_deficient": "a rank-deficient matrix",
    "repeated_singular_values": "repeated singular values",
    "needs_pivoting": "a matrix that needs pivoting",
    "altered_gradient": "extra vectors that get no gradient",
}
RANKS = (0, 1, 2)
SQUARE, SWAP = floats([[2, 1], [4, 3]]), floats([[0, 2], [4, 0]])

SPECS = [
    OpSpec(
        reference.linalg_solve,
        bound=solve.linalg_solve,
        gradient=solve.linalg_solve_gradient,
        dtypes=WIDE_FLOATS,
        params={
            "A": Data(fill=lambda args, shape, rng, number: dominant(rng, rng.normal(size=shape))),
            "B": Data(),
        },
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
        memory=elements(
            lambda args: (
                broadcast_size(args["A"].shape[:-2], args["B"].shape[:-2])
                * (prod(args["A"].shape[-2:]) + prod(args["B"].shape[-2:]))
            )
        ),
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
