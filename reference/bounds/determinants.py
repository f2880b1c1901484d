"""What a determinant may be: the product of the pivots of A + E, with E as in `solve`.

Two bounds hold. If t = max|E|·Σ|A⁻¹| is below ½, the relative error is at most t/(1 − t). And for
any matrix, singular ones too, the error is at most Π(σ + ‖E‖) − Πσ over its singular values. The
second also bounds each cofactor, with the smallest singular value left out.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from .. import elimination as reference
from ..arguments import Array
from ..elimination import determinant_factors
from ..linalg import is_finite, matrices
from .expected import ANY_SPECIAL, Expected, Gradients
from .matrix_balls import MatrixBall, Rounding, following_nan, within
from .precision import Precision
from .rules import finite_part
from .solve import NOT_FINITE, Solver
from .spectrum import NEGLECTED, ROTATIONS

LOGARITHM = 10
"""The roundoffs of a magnitude and of its logarithm, which has 4 ULP."""


def product_change(s: Array, change: Array) -> Array:
    """Return Π(s + change) − Πs along the last axis, without cancelling."""
    return np.asarray((s + change).prod(-1) * -np.expm1(-np.log1p(change / s).sum(-1)))


@dataclass(frozen=True)
class Determinant:
    """The errors of a batch of determinants. An error of NaN means that none is known."""

    a: Array
    solver: Solver

    @staticmethod
    def of(a: Array, p: Precision) -> "Determinant":
        return Determinant(a, Solver.of(a, p))

    @property
    def r(self) -> Rounding:
        return self.solver.r

    @property
    def n(self) -> int:
        return int(self.a.shape[-1])

    @cached_property
    def singular_values(self) -> Array:
        return np.asarray(np.linalg.svd(finite_part(self.a), compute_uv=False))

    @property
    def change(self) -> Array:
        """The bound on ‖E‖, with an axis of length 1."""
        return np.asarray(self.n * self.solver.change[..., 0])

    @cached_property
    def relative(self) -> Array:
        t = (self.solver.change * self.solver.sensitivity).sum((-2, -1))
        return np.asarray(t / (1 - t) + (self.n + 1) * self.r.unit / (1 - t))

    @cached_property
    def pivots(self) -> Array:
        """The magnitudes of the pivots of A and of its transpose, along a new first axis."""
        return np.asarray(abs(determinant_factors(np.stack([self.a, self.a.mT]))))

    @cached_property
    def slogdet(self) -> tuple[Array, Array]:
        return reference.linalg_slogdet(self.a)

    @cached_property
    def partial(self) -> Array:
        """How large a product of some pivots can be, with room for other pivots than these."""
        choices = self.singular_values, *self.pivots
        products = [np.maximum(x + self.change, 1).prod(-1) for x in choices]
        return np.asarray(2 * np.max(products, 0))

    @property
    def has_zero_line(self) -> Array:
        """Where a row or a column is zero, so that every elimination meets a zero pivot."""
        zero = self.a == 0
        in_range = np.isfinite(self.solver.change[..., 0, 0])
        return np.asarray((zero.all(-1) | zero.all(-2)).any(-1) & in_range)

    def expected(self) -> Expected:
        value, s = reference.linalg_det(self.a), self.singular_values
        moved = product_change(s, self.change)
        anywhere = moved + (self.n + 1) * self.r.unit * (abs(value) + moved)
        error = np.fmin(anywhere, self.relative * abs(value))
        error = np.where(self.has_zero_line, 0, error + self.n * self.r.floor * self.partial)
        special = ANY_SPECIAL * ~(self.partial < self.r.largest)
        scale = finite_part(s[..., :1] ** self.n).max(initial=0)
        return replace(within(value, error).allowing(special), scale=scale)

    def sign(self) -> MatrixBall:
        sign, _ = self.slogdet
        turned = 2 * self.relative + 2 * self.n * self.r.unit
        error = turned if self.a.dtype.kind == "c" else np.where(self.relative < 1, 0, np.nan)
        return MatrixBall(sign, np.where(self.has_zero_line, 0, error), self.r)

    def logarithm(self) -> Expected:
        _, value = self.slogdet
        # Whichever pivots a kernel takes, each lies between these two.
        least, most = 1 / (2 * self.n * self.solver.inverse_size.sum((-2, -1))), self.solver.size
        terms = self.n * (1 + np.maximum(abs(np.log(least)), abs(np.log(most[..., 0, 0]))))
        rounding = (self.n + LOGARITHM) * self.r.unit * terms if self.n else 0
        found = within(value, -np.log1p(-self.relative) + rounding)
        zero = self.has_zero_line
        value, error = np.where(zero, -np.inf, found.value), np.where(zero, 0, found.error)
        return replace(found, value=value, error=error, scale=max(found.scale, 1))


def linalg_det(p: Precision, A: Array) -> Expected:
    """With e = (3n + 4)·v·2·max(|L|·|U|), the smaller of |ref|·e·Σ|A⁻¹| and Π(σ + n·e) − Πσ over
    the singular values, and n + 1 roundings. A partial product may overflow or underflow.
    """
    return following_nan(lambda a: Determinant.of(a, p).expected(), matrices("A", A))


def cofactors(a: Array) -> Array:
    """Return det(A)·A⁻ᵀ, by a formula that divides by nothing and so holds for a singular A."""
    u, s, vh = np.linalg.svd(np.where(is_finite(a), a, 0))
    others = np.where(np.eye(s.shape[-1]), 1, s[..., None, :]).prod(-1)
    turn = np.sign(np.linalg.det(u) * np.linalg.det(vh))[..., None, None]
    return np.asarray(turn * ((u * others[..., None, :]) @ vh).conj())


def linalg_det_gradient(p: Precision, upstream: Array, A: Array) -> Gradients:
    """The upstream gradient times the conjugate of each cofactor, at a singular matrix too. A
    cofactor has the bound of a determinant over all singular values but the smallest.
    """
    det = Determinant.of(matrices("A", A), p)
    n, r, s, g = det.n, det.r, det.singular_values, abs(upstream)
    top = s.max(-1, initial=0)
    # The cofactors may come from elimination, or from a singular value decomposition.
    turned = (n * (2 * n + ROTATIONS) + NEGLECTED) * r.unit
    change = np.maximum(det.change, turned * top[..., None])
    moved = product_change(s[..., :-1], change)
    error = g * (moved + 2 * turned * (s[..., :-1].prod(-1) + moved))
    # The determinant and the inverse may be factors of the result, each with its own range. A
    # pivot that cancels in rounding is zero, which a kernel must handle, or else above v²·σ₁.
    least = np.maximum(s.min(-1, initial=np.inf) - change[..., 0], r.unit**2 * top)
    least = np.minimum(least, det.pivots.min((0, -1), initial=np.inf, where=det.pivots > 0))
    inverse = np.fmax(
        np.where(top > 0, 1 / least, 1), det.solver.inverse_size.max((-2, -1), initial=0)
    )
    error = error + (n + 2) * r.floor * det.partial * (1 + g) * (1 + inverse)
    special = ANY_SPECIAL * ~(np.maximum(g, 1) * np.maximum(det.partial, inverse) < r.largest)
    value = upstream[..., None, None] * cofactors(det.a).conj()
    found = within(value, error[..., None, None]).allowing(special[..., None, None])
    reason = NOT_FINITE if np.isnan(det.change).any() else None
    scale = finite_part(g * top ** (n - 1)).max(initial=0)
    return {"A": replace(found, scale=scale, may_raise=reason)}


def linalg_slogdet(p: Precision, A: Array) -> tuple[Expected, ...]:
    """The logarithm is within the determinant's relative error, plus the roundings of a sum of n
    logarithms. A real sign is exact. A matrix that is singular within rounding is not judged,
    unless it has a row or a column of zeros.
    """
    det = Determinant.of(matrices("A", A), p)

    def logarithm(a: Array) -> Expected:
        return (det if a is det.a else Determinant.of(a, p)).logarithm()

    return replace(det.sign().rounded(), scale=1.0), following_nan(logarithm, det.a)


def linalg_slogdet_gradient(p: Precision, upstream: tuple[Array, Array], A: Array) -> Gradients:
    """A⁻ᴴ, with the bound of an inverse, times the logarithm's upstream gradient. A complex sign s
    with the upstream gradient g adds i·Im(g·conj(s)) to that factor.
    """
    det = Determinant.of(matrices("A", A), p)
    of_sign, factor = (MatrixBall.of(np.asarray(g), det.r) for g in upstream)
    if det.a.dtype.kind == "c":
        turn = of_sign * det.sign().map(np.conj)
        factor = factor + replace(turn, value=np.asarray(turn.value.imag * np.complex128(1j)))
    else:
        factor = replace(factor, radius=factor.radius + 0 * of_sign.radius)
    inverse = det.solver.inverted().adjoint
    product = factor.map(lambda x: x[..., None, None]) * inverse
    # A kernel may solve for the factor times the identity, in which elimination may underflow.
    solved = det.solver.transposed.solve(factor.value[..., None, None] * np.eye(det.n))
    found = within(product.value, np.maximum(product.radius, solved.radius))
    return {"A": replace(found, may_raise=det.solver.may_raise)}
