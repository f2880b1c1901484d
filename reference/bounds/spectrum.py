"""The error model of all methods that work by reflections and rotations.

Those steps do not magnify earlier errors. So the factors are within ε of orthonormal ones, and
those decompose a matrix within ε·σ₁ of A, where σ₁ is the largest singular value. Going through
AᵀA is not sound: it loses the small values.

A number that belongs to a whole matrix has two axes of length 1 here, and a list of values is a
row. An error of NaN means that none is known.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import numpy as np

from ..arguments import Array, is_complex
from ..linalg import hermitian_transpose as adjoint
from ..spectra import linalg_svdvals
from .expected import Expected, Residual
from .matrix_balls import complex_factor, largest, or_infinite, within
from .precision import Precision

NOT_FINITE = "the call raised on a matrix that is not finite, or whose norm may overflow"
PHASES = "the backward pass raised for a loss that depends on the phase of a vector"
ROTATIONS = 32
"""The roundings for each singular value in the sweeps of rotations that make a matrix diagonal."""
NEGLECTED = 128
"""The roundoffs that an iteration may leave off the diagonal. LAPACK leaves up to 100."""
Seen = Mapping[str, Array]


def lengths(x: Array) -> Array:
    """Return the length of each column."""
    return np.asarray(np.hypot.reduce(abs(x), -2, keepdims=True, initial=0))


def frobenius(x: Array) -> Array:
    return lengths(lengths(x).mT)


def overlaps(x: Array, y: Array) -> Array:
    """Return the inner product of each column of x with that of y."""
    return np.asarray((x.conj() * y).sum(-2, keepdims=True))


def range_error(p: Precision, count: int, *sizes: Any) -> Array:
    """Return what `count` underflows can cost in a product of factors of these sizes.

    The factors may come in any order. The result is NaN if some partial product may overflow.
    """
    most = reduce(np.multiply, (np.maximum(size, 1) for size in sizes))
    return np.where(16 * most < p.working.largest, 16 * count * p.floor * most, np.nan)


@dataclass(frozen=True)
class Spectrum:
    """The singular values of a batch of matrices, and the backward error of decomposing them."""

    p: Precision
    s: Array
    relative: Array
    """ε, which is NaN for a matrix that is not finite or is out of range."""
    absolute: Array
    """ε·σ₁, and what underflow can lose."""

    @staticmethod
    def of(p: Precision, a: Array, values: Array | None = None) -> "Spectrum":
        """`values` are the singular values in any order and with any signs, if they are at hand."""
        (m, n), s = a.shape[-2:], abs(linalg_svdvals(a) if values is None else values)[..., None, :]
        # Each singular value takes two reflections, which are sums of m and of n products.
        roundings = complex_factor(a) * min(m, n) * (m + n + ROTATIONS) + NEGLECTED
        relative = np.where(2 * largest(s) < p.working.largest, roundings * p.unit, np.nan)
        return Spectrum(p, s, relative, relative * largest(s) + roundings * p.floor)

    @property
    def largest(self) -> Array:
        return largest(self.s)

    def may_raise(self, expected: Expected) -> Expected:
        return replace(expected, may_raise=NOT_FINITE if np.isnan(self.relative).any() else None)

    def angle(self, gap: Array) -> Array:
        """Bound the turn of a vector whose value is `gap` from all others, by Wedin's theorem."""
        angle = self.relative + 2 * self.absolute / gap
        return np.where(angle < 1 / 4, angle, np.nan)

    def orthonormal(self, name: str, function: Callable[..., Array]) -> Residual:
        return Residual(name, function, 2 * or_infinite(self.relative), 1.0)

    def equation(self, name: str, function: Callable[..., Array], **constants: float) -> Residual:
        """Return a residual in which A and two factors, or the factors alone, are each off by ε."""
        return Residual(name, function, 3 * or_infinite(self.absolute), self.largest, constants)

    def in_order(self, values: Array, name: str, function: Callable[..., Array]) -> Expected:
        """Expect sorted values. By Weyl's theorem, none moves by more than the matrix does."""
        # A kernel that flushes takes subnormal numbers of either sign for equal.
        slack = 2 * self.p.flush_subnormals * self.p.output.normal
        order = Residual(name, function, np.where(self.relative[..., 0] > 0, slack, np.inf), 0)
        return replace(within(values, self.absolute[..., 0]), residuals=(order,))

    def unit_vectors(self, x: Array, angle: Array, output: str, *residuals: Residual) -> Expected:
        """Expect columns of length 1. A real one must be ± that of x, if its `angle` is known."""
        loose = within(np.zeros_like(x), 1 + self.relative)
        loose = replace(loose, scale=1.0, residuals=residuals)

        def with_signs(seen: Seen) -> Expected:
            known = np.isfinite(angle)
            value = np.where(known, x * phases(x, seen[output]), 0)
            return replace(loose, value=value, error=np.where(known, 2 * angle, loose.error))

        return replace(loose, chosen=None if is_complex(x) else with_signs)


def differences(values: Array) -> Array:
    """Return value j − value i in place i, j, with infinity on the diagonal."""
    return np.where(np.eye(values.shape[-1], dtype=bool), np.inf, values - values.mT)


def gaps(values: Array) -> Array:
    return np.asarray(abs(differences(values)).min(-2, keepdims=True, initial=np.inf))


def phases(ours: Array, theirs: Array) -> Array:
    """Return the signs or phases that turn our columns into those that a kernel chose."""
    overlap = overlaps(ours, theirs)
    return np.where(abs(overlap) > 0, np.sign(overlap), 1)


def following(gradient: Callable[[Seen], Expected], has_phases: bool = False) -> Expected:
    """Expect `gradient` of the vectors that a kernel returns, or else of the reference's."""
    return replace(gradient({}), chosen=gradient, may_raise=PHASES if has_phases else None)


def raising_for_phases(expected: Expected, p: Precision, *pairs: tuple[Array, Array]) -> Expected:
    """Allow an error if the loss changes, by more than rounding, with the phase of some vector.

    `pairs` holds a kernel's vectors and their upstream gradients.
    """
    slope = sum(overlaps(x, g).imag for x, g in pairs)
    rounding = sum(2 * (x.shape[-2] + 2) * p.unit * lengths(g) for x, g in pairs)
    return replace(expected, may_raise=None if np.all(np.abs(slope) <= rounding) else PHASES)


def weighted_sum(spectrum: Spectrum, u: Array, v: Array, g: Array, gap: Array) -> Expected:
    """Expect U·diag(g)·Vᴴ, which is the gradient of values that have the upstream gradient g.

    It is the sum of (gᵢ − gᵢ₊₁)·Pᵢ, where Pᵢ has the first i pairs of vectors. Pᵢ turns only by the
    angle for `gap`, from value i to the next. So values with equal weights may be equal.
    """
    p, fall = spectrum.p, abs(np.diff(g, append=0))
    turning = np.where(fall == 0, 0, 2 * fall * spectrum.angle(gap)).sum(-1, keepdims=True)
    rounding = (3 * spectrum.relative + p.tf32_loss) * largest(abs(g))
    error = turning + rounding + range_error(p, g.shape[-1], largest(abs(g)))
    return within((u * g) @ adjoint(v), error)
