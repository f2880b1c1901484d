"""What all of the family shares: matrices of many kinds, and their features."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.random import Generator

from ....adapters.native import COMPLEX, WIDE_FLOATS, part_type
from ....engine.draw import UNLIMITED, Draw
from ....engine.spec import ErrorInput
from ....engine.values import rounded
from ....reference import linalg as reference
from ....reference.arguments import Array, in_double
from ....reference.bounds.precision import FORMATS
from ...common import axes
from ...common.axes import Shape
from ...common.literals import floats

DTYPES = WIDE_FLOATS + COMPLEX
EXAMPLES = 16
SPECTRA: dict[str, Callable[[Array, float], Array]] = {
    "separated": lambda place, small: 2 - 1.5 * place,
    "graded": lambda place, small: small**place,
    "repeated": lambda place, small: np.where(place < 0.6, 2.0, 1.0),
    "deficient": lambda place, small: np.where(place < 0.6, 2 - place, 0.0),
}
"""Each returns the singular values, given their places from 0 to 1 and a small number."""
HARD = ("graded", "scaled", "deficient")
LIMITS = (8, UNLIMITED)
"""Half of the large calls have small matrices, since only their gradients are sharp in float32."""


def dominant(rng: Generator, x: Array) -> Array:
    """Add a diagonal that outweighs the rest of its row, which makes x well-conditioned."""
    weight = 2 * abs(x).sum(-1).max(-1, keepdims=True, initial=0)[..., None]
    diagonal = rng.uniform(1, 2, x.shape) * rng.choice([-1, 1], x.shape) * np.eye(*x.shape[-2:])
    if x.dtype.kind == "c":
        diagonal = diagonal * np.exp(1j * rng.uniform(0, np.pi, x.shape))
    return np.asarray(x + np.where(weight > 0, weight, 1) * diagonal)


def orthonormal(rng: Generator, shape: Shape, is_complex: bool = False) -> Array:
    """Return random matrices with orthonormal columns."""
    x = rng.normal(size=shape)
    return np.linalg.qr(x + 1j * rng.normal(size=shape) if is_complex else x).Q


def matrices(d: Draw, shape: Shape, kinds: Sequence[str]) -> Array:
    """Draw a batch of matrices of one of the kinds, at the scale of the case's other data."""
    x, (*batch, m, n) = in_double(d.data(*shape)), shape
    # Large calls are rare, so more of them get the first kind, of which the most can be judged.
    kind = kinds[0] if d["sizes"] != "small" and d.one_in(2) else d.choice(kinds)
    small = FORMATS[part_type(d.dtype)].unit ** d.choice([1 / 4, 1 / 2, 3 / 4])
    if kind in SPECTRA:
        u, v = (
            orthonormal(d.rng, (*batch, side, min(m, n)), x.dtype.kind == "c") for side in (m, n)
        )
        s = SPECTRA[kind](np.linspace(0, 1, min(m, n)), small)
        x = (abs(x).max(initial=0) or 1) * (u * s) @ v.mT
    elif kind != "data":
        x = dominant(d.rng, x)
    if kind == "pivoting" and m > 1:
        # The large elements leave the diagonal, and what takes their place is tiny or zero.
        x = np.roll(x, d.integer(1, m - 1), -2) * np.where(np.eye(m, n), d.choice([0, small]), 1)
    elif kind == "triangular":
        x = np.triu(x) if d.one_in(2) else np.tril(x)
    elif kind == "scaled":
        x = x * small ** d.rng.random(d.choice([(m, 1), (1, n)]))
    return rounded(x, d.dtype)


def singular_values(a: Array) -> Array:
    return np.asarray(np.linalg.svd(np.where(reference.is_finite(a), a, 0), compute_uv=False))


def describe_matrices(a: Array) -> dict[str, Any]:
    s = singular_values(in_double(a))
    unit = FORMATS.get(part_type(a.dtype.name), FORMATS["float64"]).unit
    noise = 8 * unit * s[..., :1]
    return {
        "ill_conditioned": (s <= unit ** (1 / 3) * s[..., :1]).any(),
        "rank_deficient": (s <= noise).any(),
        "repeated_singular_values": (-np.diff(s) <= noise).any(),
    }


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
    "other_triangle": "data in the triangle that is not read",
    "defect": "a matrix that is singular by {} rows",
    "defect=none": "no zero or repeated row",
    "defect=repeated": "a repeated row",
    "defect=zeros": "a row or a column of zeros",
    "power": "a {} power",
    "power=zero": "the power 0",
    "power=one": "the power 1",
    "power=minus_one": "the power −1",
    "norm": "a {} norm",
    **{f"norm_over_{limit}": f"a norm above {limit}" for limit in (3, 7, 10)},
    "single_matrix": "a single matrix",
    "only_gains_axes": "an operand that broadcasting only gives axes of length 1",
    "last_batch_axis_of_1": "several matrices whose last batch axis has a length of 1",
    "determinant_out_of_range": "a product of pivots that leaves the type's range",
    "determinant_below_epsilon": "a determinant below the type's epsilon",
    "small_determinant": "a determinant below 2e-5, or below 2e-12 in double precision",
    "pivot_squared_out_of_range": "a pivot whose square leaves the type's range",
    "unit_determinant": "a determinant whose modulus is about 1",
    "one_by_one": "matrices of one element",
    "altered_gradient": "extra vectors that get no gradient",
}
RANKS = (0, 1, 2)
SQUARE, SWAP = floats([[2, 1], [4, 3]]), floats([[0, 2], [4, 0]])


def as_vector(name: str) -> ErrorInput:
    """Replace a batch of matrices by its first row."""
    return lambda args: {name: args[name][(0,) * (args[name].ndim - 1)]}
