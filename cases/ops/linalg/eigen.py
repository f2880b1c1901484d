"""Eigenvalues and eigenvectors."""

from collections.abc import Callable, Iterator, Mapping
from math import prod, sqrt
from typing import Any

import numpy as np

from ....engine.draw import Draw
from ....engine.explainer import Explainer, Index, Mistake, numbers, other_values, place
from ....engine.memory_estimates import elements
from ....engine.options import Options
from ....engine.params import Data
from ....engine.results import Trace
from ....engine.spec import Args, KnownValue, OpSpec
from ....engine.values import rounded
from ....reference import spectra as reference
from ....reference.arguments import Array, in_double
from ....reference.bounds import eig, eigh
from ....reference.bounds.precision import Precision
from ....reference.bounds.rules import largest_finite
from ....reference.bounds.spectrum import gaps, lengths
from ....reference.linalg import hermitian_transpose
from ...common.literals import floats
from . import phases
from .rectangles import (
    KINDS,
    NO_SQUARE,
    PHRASES,
    describe,
    describe_hermitian,
    draw_rectangles,
    draw_shape,
    hermitian,
)
from .shared import DTYPES, EXAMPLES, RANKS, matrices, orthonormal

UNBALANCED = 256
SCHUR_FORMS: dict[str, Callable[[int], Array]] = {
    "real": lambda n: np.diag(np.linspace(2, -1, n)) + np.eye(n, k=1) / (2 * max(n, 1)),
    "pairs": lambda n: (
        np.diag(1 - np.arange(n) // 2) + np.kron(np.eye(n), [[0, -1], [1, 0]])[:n, :n]
    ),
    "defective": lambda n: np.eye(n) + np.eye(n, k=1),
    "nilpotent": lambda n: np.eye(n, k=1),
    "repeated": lambda n: np.diag(np.arange(n) // 2 - 1.0),
    # Its eigenvalues all have one size, so the usual shifts of the QR iteration do nothing.
    "cyclic": lambda n: np.roll(np.eye(n), 1, 0),
}
"""Matrices of n rows, by their eigenvalues. Only "cyclic" is far from triangular."""


def eig_inputs(d: Draw) -> Args:
    shape = draw_shape(d, lambda sides: 2 * prod(sides))
    if d.one_in(3):
        return {"A": matrices(d, shape, ("data", *KINDS))}
    x, form = in_double(d.data(*shape)), d.choice(["real", "real", "pairs", *SCHUR_FORMS])
    # The matrices of a batch differ in scale, so that no two have the same eigenvalues.
    scale = (largest_finite(x) or 1) * d.rng.uniform(0.5, 1, (*shape[:-2], 1, 1))
    turn = np.exp(1j * d.rng.uniform(0, np.pi)) if x.dtype.kind == "c" else 1
    q = np.eye(shape[-1]) if d.one_in(4) else orthonormal(d.rng, shape, x.dtype.kind == "c")
    a = scale * turn * (q @ SCHUR_FORMS[form](shape[-1]) @ hermitian_transpose(q))
    return {"A": rounded(a, d.dtype)}


def eigh_inputs(d: Draw) -> Args:
    return {"A": hermitian(d, draw_rectangles(d), d["UPLO"] == "U"), "UPLO": d["UPLO"]}


def eig_features(args: Mapping[str, Any]) -> dict[str, Any]:
    a = args["A"]
    eigen = eig.Eigen.of(Precision.of(a.dtype.name), a)
    off = abs(in_double(a)) * (1 - np.eye(a.shape[-1]))
    short, long = np.sort([lengths(off), lengths(off.mT)], 0)
    may_be_pair = (eigen.w.imag != 0) | (gaps(eigen.w) <= 2 * eigen.radius)
    nearly_real = abs(eigen.w.imag) < 1e-6 + eigen.radius
    return describe(a) | {
        "unbalanced": ((short > 0) & (long > UNBALANCED * short)).any(),
        "nearly_real_pair": eigen.is_real and (may_be_pair & nearly_real).any(),
        "one_by_one": a.shape[-1] == 1,
    }


def eig_trace(args: Mapping[str, Any], index: Index) -> Trace:
    batch = index[: args["A"].ndim - 2]
    values = numbers(reference.linalg_eigvals(args["A"][batch]))
    return Trace((f"the eigenvalues of {place('A', batch)} are {values}, in any order",))


def eigh_trace(args: Mapping[str, Any], index: Index) -> Trace:
    batch, side = index[: args["A"].ndim - 2], "upper" if args["UPLO"] in "Uu" else "lower"
    steps = (
        f"the {side} triangle of {place('A', batch)} is mirrored to the other side",
        f"its eigenvalues are {numbers(reference.linalg_eigvalsh(args['A'][batch], args['UPLO']))}",
    )
    return Trace(steps)


def eigh_mistakes(args: Mapping[str, Any]) -> Iterator[Mistake]:
    yield from other_values(args, "UPLO", "LU")


def general(function: Callable[..., Any], **fields: Any) -> OpSpec:
    return OpSpec(
        function,
        dtypes=DTYPES,
        params={"A": Data()},
        options=Options({"rank": RANKS}),
        sample_inputs=eig_inputs,
        error_inputs=NO_SQUARE,
        features=eig_features,
        explainer=Explainer(eig_trace, phrases=PHRASES),
        memory=elements(lambda args: 3 * args["A"].size),
        examples=EXAMPLES,
        **fields,
    )


def of_hermitian(function: Callable[..., Any], **fields: Any) -> OpSpec:
    return OpSpec(
        function,
        dtypes=DTYPES,
        params={"A": Data(hermitian=True)},
        options=Options({"UPLO": ("L", "U"), "rank": RANKS}),
        sample_inputs=eigh_inputs,
        error_inputs=NO_SQUARE | {"an unknown triangle": lambda args: {"UPLO": "X"}},
        features=lambda args: {"UPLO": args["UPLO"]} | describe_hermitian(args["A"], args["UPLO"]),
        explainer=Explainer(eigh_trace, eigh_mistakes, phrases=PHRASES),
        examples=EXAMPLES,
        **fields,
    )


# The triangles give [[2, 1], [1, 2]] and [[2, 3], [3, 2]], whose eigenvalues are 2 ± 1 and 2 ± 3.
UNEVEN = floats([[2, 3], [1, 2]])
# Any order is right, so these have only one eigenvalue.
JORDAN = floats([[3, 1], [0, 3]])

SPECS = [
    of_hermitian(
        reference.linalg_eigh,
        bound=eigh.linalg_eigh,
        gradient=eigh.linalg_eigh_gradient,
        fit_upstream=phases.for_eigh,
        known_values=[
            KnownValue("lower", {"A": UNEVEN}, ([1, 3], None)),
            KnownValue("upper", {"A": UNEVEN, "UPLO": "U"}, ([-1, 5], None)),
        ],
    ),
    of_hermitian(
        reference.linalg_eigvalsh,
        bound=eigh.linalg_eigvalsh,
        gradient=eigh.linalg_eigvalsh_gradient,
        known_values=[
            KnownValue("upper", {"A": UNEVEN, "UPLO": "U"}, [-1, 5]),
            KnownValue(
                "golden", {"A": floats([[1, 1], [1, 0]])}, [0.5 - sqrt(1.25), 0.5 + sqrt(1.25)]
            ),
        ],
    ),
    general(
        reference.linalg_eig,
        bound=eig.linalg_eig,
        gradient=eig.linalg_eig_gradient,
        fit_upstream=phases.for_eig,
        known_values=[KnownValue("defective", {"A": JORDAN}, ([3, 3], None))],
    ),
    general(
        reference.linalg_eigvals,
        bound=eig.linalg_eigvals,
        gradient=eig.linalg_eigvals_gradient,
        known_values=[KnownValue("defective", {"A": JORDAN}, [3, 3])],
    ),
]
