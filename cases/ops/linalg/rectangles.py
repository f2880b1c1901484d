"""What the operators on a matrix of any shape share: its sample shapes, features and errors."""

from collections.abc import Callable, Mapping
from math import prod
from typing import Any

import numpy as np

from ....engine.draw import Draw
from ....engine.explainer import Index, numbers, place
from ....engine.spec import ErrorInput
from ....engine.values import rounded, signs
from ....reference.arguments import Array, in_double
from ....reference.linalg import hermitian_transpose
from ....reference.spectra import read_hermitian
from ...common.axes import Shape
from ...common.batches import draw_batch, longer
from . import shared
from .shared import HARD, LIMITS, RANKS, as_vector, describe_matrices, matrices, singular_values

# A kind that is listed twice comes twice as often.
KINDS = ("separated", "data", "separated", "data", "separated", "triangular", "repeated", *HARD)
SHAPES = {"matrix": ("square", "tall", "wide"), "rank": RANKS}
NO_MATRIX: dict[str, ErrorInput] = {
    "a vector in place of the matrix": as_vector("A"),
    "a scalar in place of the matrix": lambda args: {"A": np.resize(args["A"], ())},
}
NO_SQUARE = NO_MATRIX | {"a matrix that is not square": longer("A", -1)}
PHRASES = shared.PHRASES | {
    "batched": "a batch axis",
    "several_matrices": "several matrices",
    "unbalanced": "a row that is far longer or shorter than its column",
    "nearly_real_pair": "eigenvalues that may be a complex pair within 1e-6 of the real axis",
    "not_hermitian": "a matrix whose other triangle does not mirror the one that is read",
}


def sides(size: Mapping[str, int], form: str) -> tuple[int, int]:
    """Return the rows and columns of a "square", "wide" or "tall" matrix."""
    short, long = size["short"], size["short"] + max(size.get("extra", 0), form != "square")
    return (short, long) if form == "wide" else (long, short)


def matrix_form(m: int, n: int) -> str:
    return "square" if m == n else "tall" if m > n else "wide"


def draw_shape(
    d: Draw, cost: Callable[[Shape], float] = prod, side: int = 5, **limits: int
) -> Shape:
    """Draw the shape of a batch of matrices of the row's form, which is square if it has none.

    `side` is the longest side of a square matrix in a small case.
    """
    form = d.row.get("matrix", "square")
    small = {"short": side} if form == "square" else {"short": 5, "extra": 4}
    limits = {"short": d.choice(LIMITS)} | limits
    batch, size = draw_batch(d, d["rank"], small, lambda s: 4 * cost(sides(s, form)), **limits)
    return (*batch, *sides(size, form))


def hermitian(d: Draw, x: Array, upper: bool = False) -> Array:
    """Make x Hermitian with the same singular values, or leave it for one triangle to be read.

    The other triangle is then sometimes filled with other numbers.
    """
    if d.one_in(4):
        h = read_hermitian(x)
    else:
        u, s, _ = np.linalg.svd(in_double(x))
        h = read_hermitian((u * (s * signs(d.rng, s.shape))[..., None, :]) @ hermitian_transpose(u))
    if d.one_in(3):
        other, read = in_double(d.data(*x.shape)), np.tri(x.shape[-1], dtype=bool)
        h = np.where(
            read.T if upper else read, h + np.eye(x.shape[-1]) * (other - other.real), other
        )
    return rounded(h, d.dtype)


def draw_rectangles(d: Draw) -> Array:
    return matrices(d, draw_shape(d), KINDS)


def describe_shape(shape: Shape) -> dict[str, Any]:
    *batch, m, n = shape
    return {
        "matrix": matrix_form(m, n),
        "rank": len(batch),
        "batched": bool(batch),
        "several_matrices": prod(batch) > 1,
        "over_25_singular_values": min(m, n) > 25,
        "very_long_side": m != n and prod(batch) * max(m, n) ** 2 > 2**22,
    }


def describe(a: Array) -> dict[str, Any]:
    return describe_shape(a.shape) | describe_matrices(a)


def describe_hermitian(a: Array, UPLO: str = "L") -> dict[str, Any]:
    whole = read_hermitian(a, UPLO)
    return describe(whole.astype(a.dtype)) | {"not_hermitian": (whole != a).any()}


def values_step(a: Array, batch: Index) -> str:
    values = numbers(singular_values(in_double(a[batch])))
    return f"the singular values of {place('A', batch)} are {values}"
