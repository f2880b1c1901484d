"""Running error analysis for real or complex matrices, with products and triangular solves.

It works as `balls.Ball` does, but is simpler: after NaN, an infinity or a possible overflow, the
radius is NaN and nothing is known. `following_nan` then demands NaN where it belongs.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..arguments import Array, is_complex, view_as_real, with_parts
from ..linalg import hermitian_transpose
from ..triangular import substitution
from .expected import ANY_SPECIAL, Expected
from .precision import Precision
from .rules import COMPLEX_ROUNDINGS, finite_part, summed_to


def complex_factor(*arrays: Array) -> int:
    """Return how many roundings one step counts as, which is more than 1 for complex arrays."""
    return COMPLEX_ROUNDINGS if is_complex(*arrays) else 1


@dataclass(frozen=True)
class Rounding:
    """What one step may lose, in the narrower of the arithmetic and the data's type."""

    unit: float
    floor: float
    largest: float
    """A number up to this size has a normal reciprocal, and room for a few additions."""
    p: Precision

    @staticmethod
    def of(p: Precision, *arrays: Array) -> "Rounding":
        factor = complex_factor(*arrays)
        unit = p.unit + max(p.output.unit - p.working.unit, 0)
        floor, normal = max(p.floor, p.output.subnormal), max(p.working.normal, p.output.normal)
        return Rounding(factor * unit, factor * floor, 1 / normal, p)

    def in_range(self, size: Array, error: Array) -> Array:
        return np.where(size < self.largest, error, np.nan)


def within(value: Array, error: Array) -> Expected:
    """Return `value ± error`, which allows anything where either is not finite."""
    error = np.where(np.isfinite(value + error), error, np.inf)
    value = finite_part(value)
    return Expected(value, error, np.zeros(value.shape, np.uint8), abs(value).max(initial=0))


def largest(x: Array) -> Array:
    """Return the largest magnitude in each matrix, shaped to broadcast with them."""
    return np.asarray(abs(x).max((-2, -1), keepdims=True, initial=0))


def or_infinite(error: Array) -> Array:
    return np.where(np.isnan(error), np.inf, error)


@dataclass(frozen=True)
class MatrixBall:
    value: Array
    radius: Array
    r: Rounding

    @staticmethod
    def of(x: Array, r: Rounding) -> "MatrixBall":
        """Wrap a tensor that a kernel has exactly, but for what it drops on loading it."""
        lost = r.p.load_error(size := abs(x))
        return MatrixBall(x, r.in_range(size / 4, 0 * size if lost is None else lost), r)

    @cached_property
    def size(self) -> Array:
        """How large a kernel's elements can be."""
        return np.asarray(abs(self.value) + self.radius)

    def map(self, move: Callable[[Array], Array]) -> "MatrixBall":
        return MatrixBall(move(self.value), abs(move(self.radius)), self.r)

    @property
    def transposed(self) -> "MatrixBall":
        return self.map(np.matrix_transpose)

    @property
    def adjoint(self) -> "MatrixBall":
        return self.map(hermitian_transpose)

    def triangle(self, upper: bool, diagonal: float = 1) -> "MatrixBall":
        """Keep one triangle, and a share of the diagonal. A kernel may multiply by such a mask."""
        m, n = self.value.shape[-2:]
        off = 1 - np.tri(m, n) if upper else np.tri(m, n, -1)
        return self.map(lambda x: x * (off + diagonal * np.eye(m, n)))

    def step(self, value: Array, radius: Array, size: Array, roundings: float) -> "MatrixBall":
        """Return a result that has the operands' errors, and rounds terms that add up to `size`."""
        radius = radius + roundings * (self.r.unit * size + self.r.floor)
        return MatrixBall(value, self.r.in_range(size, radius), self.r)

    def __neg__(self) -> "MatrixBall":
        return replace(self, value=-self.value)

    def __add__(self, other: "MatrixBall") -> "MatrixBall":
        value, radius = self.value + other.value, self.radius + other.radius
        return self.step(value, radius, self.size + other.size, 1)

    def __sub__(self, other: "MatrixBall") -> "MatrixBall":
        return self + -other

    def __mul__(self, other: "MatrixBall") -> "MatrixBall":
        radius = self.radius * other.size + abs(self.value) * other.radius
        return self.step(self.value * other.value, radius, self.size * other.size, 1)

    def __matmul__(self, other: "MatrixBall") -> "MatrixBall":
        size = self.size @ other.size
        radius = self.radius @ other.size + abs(self.value) @ other.radius
        radius = radius + self.r.p.tf32_loss * size
        return self.step(self.value @ other.value, radius, size, self.value.shape[-1] + 2)

    def summed_to(self, shape: tuple[int, ...]) -> "MatrixBall":
        """Sum over the axes along which `shape` was broadcast, as the gradient of that does."""
        value, radius, size = (summed_to(x, shape) for x in (self.value, self.radius, self.size))
        return self.step(value, radius, size, max(self.value.size // max(value.size, 1) - 1, 0))

    @cached_property
    def change(self) -> Array:
        """Bound E, where substitution with this triangle T is exact for T + E.

        A row of K elements takes K roundings. The diagonal's reciprocal and its product add two.
        """
        roundings = (self.size > 0).sum(-1, keepdims=True) + 2
        return np.asarray(self.radius + roundings * self.r.unit * self.size)

    @property
    def underflow(self) -> Array:
        """Bound the part of a row's residual that comes of underflow in products and quotients."""
        return np.asarray(self.r.floor * (self.value.shape[-1] + self.size.sum(-1, keepdims=True)))

    @cached_property
    def exact_inverse(self) -> Array:
        return substitution(self.value, np.eye(self.value.shape[-1]))

    def solve(self, b: "MatrixBall | None" = None) -> "MatrixBall":
        """Return x with T·x = b, for this triangle T. By default b is the identity.

        Its error d satisfies d ≤ e + G·d, with e = |T⁻¹|·(E·|x| + b's error) and G = |T⁻¹|·E.
        While the rows of G add up to less than ½, no element of d is above twice the largest of e.
        """
        x = self.exact_inverse if b is None else substitution(self.value, b.value)
        b = b or MatrixBall.of(np.eye(self.value.shape[-1]), self.r)
        inverse, change = abs(self.exact_inverse), self.change
        first = inverse @ (change @ abs(x) + b.radius + self.underflow)
        feedback = inverse @ change.sum(-1, keepdims=True)
        radius = first + 2 * feedback * first.max(-2, keepdims=True, initial=0)
        terms = (np.maximum(self.size, 1) @ (abs(x) + radius)).max(-2, keepdims=True, initial=0)
        radius = self.r.in_range(np.maximum(terms, largest(inverse) + largest(self.size)), radius)
        return MatrixBall(x, np.where(largest(feedback) < 1 / 2, radius, np.nan), self.r)

    def inverse(self) -> "MatrixBall":
        """Return the inverse of this triangle, found by columns or by rows."""
        columns, rows = self.solve(), self.transposed.solve().transposed
        return replace(columns, radius=np.maximum(columns.radius, rows.radius))

    def entangled(self) -> "MatrixBall":
        """Make a whole matrix unknown if one element is, since a kernel may solve for it."""
        return replace(self, radius=self.radius + 0 * largest(self.radius))

    def rounded(self) -> Expected:
        return within(self.value, self.radius)


def following_nan(bound: Callable[..., Expected], *tensors: Array) -> Expected:
    """Return `bound(*tensors)`, in which NaN must reach each element that depends on it.

    An element does so if no answer is right for both of two sets of numbers in place of NaN.
    """
    found = bound(*tensors)
    if not any(np.isnan(x).any() for x in tensors):
        return found
    rng = np.random.default_rng(0)

    def filled(x: Array) -> Array:
        parts = view_as_real(x)
        known = abs(parts[np.isfinite(parts) & (parts != 0)])
        others = rng.normal(0, np.median(known) if known.size else 1, parts.shape)
        return with_parts(x, np.where(np.isnan(parts), others, parts))

    one, other = (bound(*map(filled, tensors)) for _ in range(2))
    reached = abs(one.value - other.value) > one.error + other.error
    value, error = np.where(reached, np.nan, found.value), np.where(reached, 0, found.error)
    return replace(found, value=value, error=error, special=found.special | ANY_SPECIAL * reached)
