"""What a numerical rank and a pseudoinverse may be. See `spectrum` for the model.

A singular value within rounding of the threshold may fall on either side of it. The rank is then
any of several, and what depends on it is judged only by its residual.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from math import sqrt
from typing import Any

import numpy as np

from ..arguments import Array
from ..least_squares import Truncated, read_truncated
from ..linalg import hermitian_transpose as adjoint
from .eigh import hermitian_part
from .expected import Alternatives, Expected, Gradients, Residual
from .matrix_balls import largest, or_infinite, within
from .precision import Precision
from .spectrum import Spectrum, following, frobenius, range_error


@dataclass(frozen=True)
class RankCutoff:
    """Which singular values a kernel keeps or drops, and what that means for the pseudoinverse."""

    matrix: Truncated
    spectrum: Spectrum
    slack: float = 1
    """The factor by which a kernel may misjudge a singular value, apart from rounding."""

    @staticmethod
    def of(p: Precision, matrix: Truncated, pivoted: bool = False) -> "RankCutoff":
        """`pivoted` is for a kernel that estimates the rank from a QR decomposition.

        The best choice of columns is off by √(1 + k·n) at most. Pivoting and an estimate of the
        condition number get twice that, which they pass only on contrived matrices such as Kahan's.
        """
        s, n = matrix.factors[1][..., 0, :], matrix.a.shape[-1]
        slack = 2 * sqrt(1 + s.shape[-1] * n) if pivoted else 1
        return RankCutoff(matrix, Spectrum.of(p, matrix.a, s), slack)

    @cached_property
    def sides(self) -> tuple[Array, Array]:
        """Masks of the values that every sound kernel keeps, and of those that some may keep."""
        a, spectrum, p = self.matrix.a, self.spectrum, self.spectrum.p
        s, threshold = spectrum.s, self.matrix.threshold
        # A diagonal matrix needs no reflection, and its values are only scaled and compared.
        diagonal = largest(abs(a) * (1 - np.eye(*a.shape[-2:]))) == 0
        exact = 8 * p.unit * s + p.unit * spectrum.largest + 8 * p.floor
        doubt = np.where(diagonal, exact, spectrum.absolute) * (spectrum.largest != 0)
        blur = 2 * spectrum.relative * threshold
        slack = np.where(diagonal, 1, self.slack)
        return s - doubt > slack * (threshold + blur), ~(slack * (s + doubt) <= threshold - blur)

    @property
    def surely_kept(self) -> Array:
        return self.sides[0]

    @property
    def maybe_kept(self) -> Array:
        return self.sides[1]

    @property
    def is_clear(self) -> Array:
        return np.asarray(np.equal(*self.sides).all(-1, keepdims=True))

    @property
    def inverse(self) -> Array:
        """The norm of the pseudoinverse."""
        return largest(self.matrix.reciprocals)

    @property
    def largest_inverse(self) -> Array:
        """Bound that norm for any rank: no kernel divides by a value far below the threshold."""
        least = np.maximum(self.spectrum.s - self.spectrum.absolute, self.matrix.threshold / 2)
        return largest(np.where(self.maybe_kept, 1 / least, 0))

    @property
    def dropped(self) -> Array:
        """The norm of what a kernel may take for zero."""
        return self.slack * largest(np.where(self.surely_kept, 0, self.spectrum.s))

    @cached_property
    def closeness(self) -> Array:
        """The reciprocal of the gap between the last value that is kept and the next, or zero."""
        next_value = largest(np.where(self.matrix.kept, 0, self.spectrum.s))
        return np.asarray(1 / (1 / self.inverse - next_value))

    @cached_property
    def turn(self) -> Array:
        """The relative error of the pseudoinverse, by Wedin's theorem.

        It moves within the kept vectors' span and out of it on either side, and is then rounded.
        """
        moved = self.spectrum.absolute + (self.slack > 1) * self.dropped
        turn = 8 * moved * self.closeness + self.spectrum.p.tf32_loss
        return np.where(self.is_clear & (turn < 1 / 2), turn, np.nan)

    def rank(self) -> Expected:
        least, most = (side.sum((-2, -1)) for side in self.sides)
        k, others = self.spectrum.s.shape[-1], []
        for rank in range(k + 1) if (least < most).any() else ():
            at = np.flatnonzero((least <= rank) & (rank <= most) & (least < most))
            others.append(Alternatives(at, np.full(at.size, rank), np.zeros(at.size)))
        error = np.where((least == 0) & (most == k) & (k > 0), np.inf, 0.0)
        special = np.zeros(error.shape, np.uint8)
        return Expected(self.matrix.rank, error, special, k, tuple(others))

    def pull_back(self, upstream: Array, size: Array) -> tuple[Array, Array]:
        """Return the gradient of A, and its error, for an `upstream` gradient of norm `size`.

        The adjoint of the pseudoinverse applies a function f to each singular value, so its
        derivative has the divided differences of f.
        """
        (u, s, v), f, kept = self.matrix.factors, self.matrix.reciprocals, self.matrix.kept
        p, g, (m, n) = self.spectrum.p, adjoint(upstream), self.matrix.a.shape[-2:]
        inner, one = adjoint(u) @ g @ v, kept != kept.mT
        minus = np.where(one, (f - f.mT) / (s - s.mT), -f * f.mT)
        plus = np.where(one, (f + f.mT) / (s + s.mT), f * f.mT)
        turning = (minus * (inner + adjoint(inner)) + plus * (inner - adjoint(inner))) / 2
        value = (u @ turning + (g @ v - u @ inner) * f * f) @ adjoint(v)
        value = value + (u * f * f) @ (adjoint(u) @ g - inner @ adjoint(v))
        # The usual formula has three terms, with eight pseudoinverses and projections in all.
        error = 8 * self.turn * size * self.inverse * self.closeness
        factors = size, self.spectrum.largest, self.inverse, self.closeness, self.closeness
        return value, error + range_error(p, m * n, *factors)


def linalg_matrix_rank(p: Precision, **args: Any) -> Expected:
    """Exact, but a singular value within ε·σ₁ of the threshold may count or not, where
    ε = (k·(m + n + 32) + 128)·v. For a diagonal matrix, that is only a few roundoffs.
    """
    cut = RankCutoff.of(p, read_truncated(**args))
    return cut.spectrum.may_raise(cut.rank())


def penrose_residual(A: Array, out: Array, hermitian: float) -> Array:
    if hermitian:
        A = np.where(np.eye(A.shape[-1]) > 0, A.real, np.tril(A, -1) + np.tril(A, -1).conj().mT)
    return np.asarray((A @ out @ A if A.shape[-2] < A.shape[-1] else A @ (out @ A)) - A)


def linalg_pinv(p: Precision, **args: Any) -> Expected:
    """8ε·σ₁·‖X‖/gap, where the gap is that from the last singular value that is kept to the next,
    or to zero. A·X·A is also within 8ε·σ₁·(1 + σ₁·‖X‖) of A, apart from what is dropped.
    """
    cut = RankCutoff.of(p, read_truncated(**args))
    spectrum, k, inverse = cut.spectrum, cut.spectrum.s.shape[-1], cut.largest_inverse
    underflow = range_error(p, k, inverse)
    rounding = (8 * spectrum.absolute + p.tf32_loss * spectrum.largest) * spectrum.largest * inverse
    error = cut.dropped + 8 * spectrum.absolute + rounding + underflow * spectrum.largest**2
    constants = {"hermitian": float(bool(args["hermitian"]))}
    residual = Residual(
        "A·out·A − A", penrose_residual, or_infinite(error), spectrum.largest, constants
    )
    found = within(cut.matrix.inverse, cut.turn * cut.inverse + underflow)
    return spectrum.may_raise(replace(found, residuals=(residual,)))


def linalg_pinv_gradient(p: Precision, upstream: Array, **args: Any) -> Gradients:
    """The derivative with the rank held fixed, within 64ε·σ₁·‖G‖·‖X‖/gap² for the upstream gradient
    G. With `hermitian`, only its Hermitian part is judged.
    """
    cut = RankCutoff.of(p, read_truncated(**args))
    gradient = within(*cut.pull_back(upstream, frobenius(upstream)))
    if args["hermitian"]:
        return {"A": following(lambda seen: hermitian_part(gradient, seen))}
    return {"A": gradient}
