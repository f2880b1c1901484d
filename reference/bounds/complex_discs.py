"""Running error analysis in the complex plane. A `Disc` is to a complex number what a `Ball` is.

Values are held in extended precision, whose range keeps the squares of any float64 finite. So a
formula may be written as it stands, and still knows the right value where a kernel overflows.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Any

import numpy as np

from ..arguments import Array, from_parts
from ..complex_functions import quotient
from .expected import ANY_SPECIAL, Expected
from .precision import FLOAT64, Precision
from .rules import broadcast_axes, finite_part

PRODUCT = 3
"""The roundings of a complex product. Each part has two, which makes √8 in the plane."""
QUOTIENT = 8
"""Those of a quotient, by Smith's method or by a scaled conjugate, even with a reciprocal."""
LIBRARY = 18
"""Those of a function whose parts combine two real ones of 4 ulp each, as eˣ·cos y does."""
HYPOT = 8
"""Those of a modulus, which a library gives within 4 ulp."""
UNDERFLOWS = 3
"""Each part of a step may lose what two underflows do."""


@dataclass(frozen=True)
class Disc:
    """A kernel's number lies within `radius` of `value`. An infinite radius allows anything."""

    value: Array
    radius: Array
    may_be_nonfinite: Array
    p: Precision

    @staticmethod
    def of(x: Any, p: Precision) -> "Disc":
        """Take a tensor as exact data. A kernel may round a Python number."""
        if isinstance(x, Disc):
            return x
        value = np.asarray(x, np.clongdouble)
        size, radius = abs(finite_part(value)), np.zeros(value.shape, np.longdouble)
        if not isinstance(x, np.ndarray) and (p.narrows or np.complex64(x).item() != x):
            radius = radius + p.unit * size + np.minimum(size, p.floor)
        elif (lost := p.load_error(size)) is not None:
            radius = radius + 2 * lost
        too_large = np.maximum(abs(value.real), abs(value.imag)) > p.working.largest
        return Disc(value, radius, np.asarray(~np.isfinite(value) | too_large), p)

    @cached_property
    def size(self) -> Array:
        """|value|, or 0 where that is not finite."""
        return np.asarray(abs(finite_part(self.value)))

    @cached_property
    def reach(self) -> Array:
        """The largest modulus in the disc."""
        return np.asarray(self.size + self.radius)

    @property
    def may_be_zero(self) -> Array:
        return np.asarray(np.isfinite(self.value) & (self.size <= self.radius))

    @property
    def is_lost(self) -> Array:
        """Where an earlier step may have overflowed, so that a function of it can be anything."""
        return np.asarray(self.may_be_nonfinite & (self.radius > 0))

    def step(self, value: Any, error: Any, may_be_nonfinite: Any, roundings: Any) -> "Disc":
        """Return a step's result, which inherits `error` and adds `roundings` of its own."""
        p, value = self.p, np.asarray(value, np.clongdouble)
        size = abs(finite_part(value))
        radius = error + roundings * p.unit * (size + error) + UNDERFLOWS * p.floor
        radius = np.where(np.isnan(radius), np.inf, radius)
        past = ~np.isfinite(value) | (size + radius > p.working.largest)
        return Disc(value, radius, np.asarray(may_be_nonfinite | past), p)

    def map(self, move: Callable[[Array], Array]) -> "Disc":
        return Disc(move(self.value), move(self.radius), move(self.may_be_nonfinite), self.p)

    def where(self, condition: Any, other: Any) -> "Disc":
        """Return this disc where the condition holds, and `other` elsewhere."""
        other = Disc.of(other, self.p)
        return Disc(
            np.where(condition, self.value, other.value),
            np.where(condition, self.radius, other.radius),
            np.where(condition, self.may_be_nonfinite, other.may_be_nonfinite),
            self.p,
        )

    def widened(self, error: Any = 0, may_be_nonfinite: Any = False) -> "Disc":
        nonfinite = np.asarray(self.may_be_nonfinite | may_be_nonfinite)
        return replace(self, radius=np.asarray(self.radius + error), may_be_nonfinite=nonfinite)

    def unknown(self, where: Any) -> "Disc":
        return self.widened(np.where(where, np.inf, 0), where)

    def conj(self) -> "Disc":
        return replace(self, value=np.asarray(self.value.conj()))

    def __neg__(self) -> "Disc":
        return replace(self, value=np.asarray(-self.value))

    def __add__(self, other: Any) -> "Disc":
        b = Disc.of(other, self.p)
        nonfinite = self.may_be_nonfinite | b.may_be_nonfinite
        return self.step(self.value + b.value, self.radius + b.radius, nonfinite, 1)

    def __sub__(self, other: Any) -> "Disc":
        return self + -Disc.of(other, self.p)

    def __rsub__(self, other: Any) -> "Disc":
        return -self + Disc.of(other, self.p)

    def __mul__(self, other: Any) -> "Disc":
        """Zero times NaN or an infinity may be zero, or not finite."""
        b = Disc.of(other, self.p)
        value = np.where((self.value == 0) | (b.value == 0), 0, self.value * b.value)
        error = self.radius * b.reach + self.size * b.radius
        out = self.step(value, error, self.may_be_nonfinite | b.may_be_nonfinite, PRODUCT)
        return out.unknown(~np.isfinite(value) & (self.may_be_zero | b.may_be_zero))

    def __truediv__(self, other: Any) -> "Disc":
        """No divisor is too large or too small. A dividend's parts are added, and may overflow."""
        b, p = Disc.of(other, self.p), self.p
        value = quotient(self.value, b.value)
        least = np.where(np.isfinite(b.value), np.maximum(b.size - b.radius, 0), np.inf)
        error = (self.radius + abs(finite_part(value)) * b.radius + UNDERFLOWS * p.floor) / least
        error = np.where((b.value == 0) & (b.radius == 0), 0, error)
        nonfinite = self.may_be_nonfinite | b.may_be_nonfinite | (4 * self.size > p.working.largest)
        return self.step(value, error, nonfinite, QUOTIENT).unknown(b.is_lost)

    def __rtruediv__(self, other: Any) -> "Disc":
        return Disc.of(other, self.p) / self

    def __abs__(self) -> "Disc":
        return self.apply(np.abs, 1, roundings=HYPOT)

    __radd__, __rmul__ = __add__, __mul__

    def apply(
        self, function: Callable[[Array], Any], steepest: Any = np.inf, roundings: int = LIBRARY
    ) -> "Disc":
        """Apply a library function, whose slope within the disc is `steepest` at most."""
        error = np.where(self.radius > 0, self.radius * steepest, 0)
        out = self.step(function(self.value), error, self.may_be_nonfinite, roundings)
        return out.unknown(self.is_lost)

    def exp(self) -> "Disc":
        return self.apply(np.exp, np.exp(self.value.real + self.radius))

    def log(self) -> "Disc":
        return self.apply(np.log, 1 / self.clearance)

    def sqrt(self) -> "Disc":
        return self.apply(np.sqrt, 0.5 / np.sqrt(self.clearance))

    @property
    def clearance(self) -> Array:
        """The least modulus in the disc, or 0 if it touches the cut along the negative axis."""
        on_cut = (self.value.real < 0) & (abs(self.value.imag) <= self.radius)
        return np.where(on_cut, 0, np.maximum(self.size - self.radius, 0))

    def summed(self, add: Callable[[Array], Array]) -> "Disc":
        """Add up elements in any order. `add` does that to an array."""
        p, size = self.p, add(self.reach)
        count = add((self.reach > 0) * 1.0)
        error = add(self.radius) + p.chain(np.maximum(count - 1, 0), 1) * size
        nonfinite = (add(self.may_be_nonfinite * 1.0) > 0) | (size > p.sums.largest)
        return self.step(add(self.value), error, nonfinite, 0)

    def summed_to(self, shape: tuple[int, ...]) -> "Disc":
        """Sum over the axes along which `shape` was broadcast, as the gradient of that does."""
        axes = broadcast_axes(shape, self.value.shape)
        return self.summed(lambda x: np.asarray(x.sum(axes)).reshape(shape))

    def rounded(self, scale: float | None = None, real: bool = False) -> Expected:
        """Bound the output. With `real`, that is the real part alone."""
        output, size = self.p.output, self.size
        error = self.radius + 2 * output.unit * self.reach + 2 * output.subnormal
        nonfinite = self.may_be_nonfinite | (size + error > output.largest)
        largest = np.where(np.isfinite(self.value), FLOAT64.largest, np.inf)
        # A part that only just leaves float64 may be finite in a kernel.
        parts = (
            np.where(abs(x) - error > largest, x, x.clip(-largest, largest)).astype(np.float64)
            for x in (self.value.real, self.value.imag)
        )
        value = from_parts(*parts)
        error = np.where(self.radius < np.inf, np.minimum(error, FLOAT64.largest), np.inf)
        scale = float(min(size.max(initial=0), FLOAT64.largest)) if scale is None else scale
        special = np.asarray(ANY_SPECIAL * nonfinite)
        return Expected(value.real if real else value, error.astype(np.float64), special, scale)


def product(first: Disc, *others: Any) -> Disc:
    """Multiply in any order. That matters for the range alone."""
    p, factors = first.p, [first, *(Disc.of(x, first.p) for x in others)]
    high = reduce(np.multiply, (np.maximum(x.reach, 1) for x in factors))
    low = reduce(np.multiply, (np.where(x.size > 0, np.minimum(x.size, 1), 1) for x in factors))
    lost = np.where(low < 4 * p.working.normal, len(factors) * UNDERFLOWS * p.floor * high, 0)
    return reduce(Disc.__mul__, factors).widened(lost, 4 * high > p.working.largest)


def either(first: Disc, *others: Disc) -> Disc:
    """Allow the errors of several algorithms for one value."""
    radius = reduce(np.maximum, (x.radius for x in others), first.radius)
    nonfinite = reduce(np.logical_or, (x.may_be_nonfinite for x in others), first.may_be_nonfinite)
    return replace(first, radius=np.asarray(radius), may_be_nonfinite=np.asarray(nonfinite))
