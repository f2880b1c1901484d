"""Running error analysis: a formula that is evaluated on balls computes its own bound.

A ball is the exact value of an intermediate, and the most that a kernel's value can be off. Each
step passes on its operands' errors, and adds one rounding of its own. So writing down a sound
algorithm gives the bound, and an unsound one, such as E[x²] − E[x]², falls outside it.

Use a `Ball` when a step reads the rounded result of another, as in a softmax or a normalisation.
Use `rules.Estimate` when the output is one sum of exact data, as in a convolution. An estimate
counts the roundings of the whole sum, so it holds however a kernel nests or splits that sum. A ball
fixes the order of the steps. `ball_rules` has the rules that let a kernel vary them.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import frexp, isfinite
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from ..arguments import Array
from . import fast_math, random_sums
from .expected import ANY_SPECIAL, MINUS_INFINITY, PLUS_INFINITY, Expected
from .noise import Noise, Shape, after_step, selected, spread_to
from .precision import Precision
from .rules import broadcast_axes, finite_part

ULPS = 4
"""The error that OpenCL allows for exp, log and the like. CUDA and CPU libraries stay within it."""
HALF_ULPS = 1.5
"""One ULP for a conversion that truncates, and the rest for the function in float32."""
RUNNING = "2u·|ref| + the running error of"
"""How the report's text for such a bound begins. The algorithm follows."""

EVERY_NUMBER = (-np.inf, np.inf)

Function = Callable[[Array], Array]


@dataclass(frozen=True)
class Ball:
    value: Array
    radius: Array
    """The most that a kernel's value can be off. It is infinite where nothing is known."""
    may_be_nonfinite: Array
    """Where an earlier step may have overflowed, so that NaN and infinities are allowed too."""
    may_overflow: Array
    """Where the last step may have overflowed, which allows an infinity of the value's sign."""
    p: Precision
    noise: Noise | None = None
    """On random data, the part of the radius that is rounding noise."""

    # An array on the left of an operator must leave the work to the ball.
    __array_ufunc__ = None

    @staticmethod
    def of(x: Any, p: Precision) -> "Ball":
        """Wrap a tensor, which a kernel has exactly, or a number, which it has to round."""
        if isinstance(x, Ball):
            return x
        value = np.asarray(x).astype(np.float64, copy=False)
        no = np.zeros(value.shape, bool)
        if isinstance(x, np.ndarray) and x.dtype.kind == "f" and p.loads_exactly:
            return Ball(value, np.zeros(value.shape), no, no, p)
        size = abs(finite_part(value))
        if not isinstance(x, np.ndarray):
            radius = np.asarray(0.0 if is_representable(float(x), p) else p.unit * size + p.floor)
        elif x.dtype.kind in "iu":
            radius = p.unit * size * (size > 2.0**p.working.digits)
        elif (lost := p.load_error(size)) is not None:
            radius = lost
        else:
            return Ball(value, np.zeros(value.shape), no, no, p)
        return Ball(value, radius, no, size > p.working.largest, p)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.value.shape

    @cached_property
    def size(self) -> Array:
        """The absolute value, with 0 in place of NaN and the infinities."""
        return np.asarray(abs(finite_part(self.value)))

    @property
    def parts(self) -> tuple[Array, Array, Array, Array]:
        return self.value, self.radius, self.may_be_nonfinite, self.may_overflow

    @property
    def is_zero(self) -> Array:
        """Where the kernel's value is exactly zero too."""
        return np.asarray((self.value == 0) & (self.radius == 0))

    @property
    def may_have_overflowed(self) -> Array:
        """Where the last step or an earlier one may have overflowed."""
        return np.asarray(self.may_be_nonfinite | self.may_overflow)

    def ignoring_overflow(self) -> "Ball":
        """Forget an overflow in the last step. Use it where that is harmless, as in exp(−inf)."""
        return Ball(*self.parts[:3], np.zeros(self.shape, bool), self.p, self.noise)

    def as_operand(self) -> tuple[Array, Array]:
        """Return the radius and `may_be_nonfinite` as the next step sees them."""
        if not np.count_nonzero(self.may_overflow):
            return self.radius, self.may_be_nonfinite
        # Where float64 itself overflowed, the reference knows nothing from here on.
        lost = self.may_overflow & ~np.isfinite(self.value)
        return np.where(lost, np.inf, self.radius), self.may_have_overflowed

    def map(self, move: Function) -> "Ball":
        """Rearrange or repeat the elements, or pad them with zeros."""
        value, radius, nonfinite, overflow = (np.asarray(move(part)) for part in self.parts)
        return Ball(value, radius, nonfinite, overflow, self.p, self.noise and self.noise.map(move))

    @property
    def transposed(self) -> "Ball":
        return self.map(lambda part: part.swapaxes(-1, -2))

    def __getitem__(self, index: Any) -> "Ball":
        return self.map(lambda part: part[index])

    def step(
        self,
        value: Array,
        radius: Array,
        may_be_nonfinite: Array,
        roundoffs: Any,
        underflows: Any,
        finite: Any,
    ) -> "Ball":
        """Return the result of a step whose operands' errors add up to `radius`.

        The step adds `roundoffs` relative errors, and `underflows` times what an underflow loses.
        `finite` says where the true result is finite, even if float64 overflowed in `value`.
        """
        value, p = np.asarray(value), self.p
        size = abs(numbers := finite_part(value))
        radius = radius + roundoffs * p.unit * (size + radius) + underflows * p.floor
        radius = p.flushed(size, radius, p.working)
        may_overflow = ~(size + radius <= p.working.largest)
        if np.count_nonzero(may_overflow):
            lost = np.isnan(radius)
            radius, may_overflow = np.where(lost, np.inf, radius), may_overflow & ~lost
        if numbers is not value:
            number = np.isfinite(value)
            may_overflow = np.where(number, may_overflow, finite)
            radius = np.where(number | np.isinf(radius), radius, 0)
        nonfinite = spread_to(may_be_nonfinite, value.shape)
        return Ball(value, np.asarray(radius), nonfinite, np.asarray(may_overflow), p)

    def noisy(
        self,
        *operands: "tuple[Ball, Any]",
        roundings: Any = 0,
        size: Array | None = None,
        shared: Sequence[Shape] = (),
    ) -> "Ball":
        """Say which part of a step's radius is noise. `noise.after_step` has the arguments."""
        if not self.p.random:
            return self
        carried = [(x.noise, slope) for x, slope in operands]
        noise = after_step(self.value, self.p.unit, carried, roundings, size, shared)
        return Ball(*self.parts, self.p, noise)

    def __neg__(self) -> "Ball":
        return Ball(np.asarray(-self.value), *self.parts[1:], self.p, self.noise)

    def __abs__(self) -> "Ball":
        return Ball(np.asarray(abs(self.value)), *self.parts[1:], self.p, self.noise)

    def __add__(self, other: Any) -> "Ball":
        a, b = self, Ball.of(other, self.p)
        (ra, nonfinite_a), (rb, nonfinite_b) = a.as_operand(), b.as_operand()
        # Adding a zero is exact, and so is a sum below the smallest normal number.
        rounds = ((a.value != 0) | (ra > 0)) & ((b.value != 0) | (rb > 0))
        finite = np.isfinite(a.value) & np.isfinite(b.value)
        underflows = self.p.flushes and rounds
        total = self.step(
            a.value + b.value, ra + rb, nonfinite_a | nonfinite_b, rounds, underflows, finite
        )
        # One number loses the same digits wherever it is added to numbers of one size.
        return total.noisy((a, 1), (b, 1), roundings=rounds, shared=(a.shape, b.shape))

    def __mul__(self, other: Any) -> "Ball":
        a, b = self, Ball.of(other, self.p)
        (ra, nonfinite_a), (rb, nonfinite_b) = a.as_operand(), b.as_operand()
        size_a, size_b = a.size, b.size
        finite = np.isfinite(a.value) & np.isfinite(b.value)
        may_be_nonfinite = nonfinite_a | nonfinite_b
        if np.count_nonzero(finite) < finite.size:
            meets_zero = ~finite & (a.may_be_zero(ra) | b.may_be_zero(rb))
            may_be_nonfinite = may_be_nonfinite | meets_zero
        radius = size_a * rb + size_b * ra + ra * rb
        underflows = (size_a + ra > 0) & (size_b + rb > 0)
        out = self.step(a.value * b.value, radius, may_be_nonfinite, 1, underflows, finite)
        return out.noisy((a, size_b), (b, size_a), roundings=1)

    def __truediv__(self, other: Any) -> "Ball":
        """Divide with two roundings, since a kernel may multiply by the reciprocal."""
        a, b = self, Ball.of(other, self.p)
        (ra, nonfinite_a), (rb, nonfinite_b) = a.as_operand(), b.as_operand()
        value = a.value / b.value
        spread = (ra + abs(finite_part(value)) * rb) / (abs(b.value) - rb)
        radius = np.where(
            b.may_be_zero(rb) | np.isinf(ra + rb), np.inf, np.where(np.isfinite(value), spread, 0)
        )
        if self.p.fast_math:
            radius = radius + fast_math.division_error(value, b.value, self.p)
        may_be_nonfinite = nonfinite_a | nonfinite_b | ((b.value == 0) & a.may_be_zero(ra))
        finite = np.isfinite(a.value) & np.isfinite(b.value) & (b.value != 0)
        products = int(not (self.p.rounds_functions_once and not a.shape and a.value == 1))
        out = self.step(value, radius, may_be_nonfinite, 1 + products, a.size + ra > 0, finite)
        if not self.p.random:
            return out
        # Every quotient with one divisor shares the rounding of its reciprocal.
        slope, inverted = 1 / (abs(b.value) - rb), b.noisy((b, 1), roundings=1)
        return out.noisy((a, slope), (inverted, out.size * slope), roundings=products)

    def __sub__(self, other: Any) -> "Ball":
        return self + -Ball.of(other, self.p)

    def __rsub__(self, other: Any) -> "Ball":
        return Ball.of(other, self.p) - self

    def __rtruediv__(self, other: Any) -> "Ball":
        return Ball.of(other, self.p) / self

    __radd__, __rmul__ = __add__, __mul__

    def may_be_zero(self, radius: Array | None = None) -> Array:
        """Say where rounding may have made the kernel's value zero, or changed its sign."""
        radius = self.radius if radius is None else radius
        return np.asarray((radius > 0) & (abs(self.value) <= radius))

    def apply(
        self,
        function: Function,
        ulps: float = ULPS,
        domain: tuple[float, float] = EVERY_NUMBER,
        grows: bool = False,
    ) -> "Ball":
        """Apply a library's function, which must not change direction twice within the ball.

        `grows` says that an infinity for a finite argument is an overflow, and not a pole.
        """
        x, (radius, may_be_nonfinite) = self.value, self.as_operand()
        value, spread = np.asarray(function(x)), np.zeros(self.shape)
        if np.count_nonzero(radius):
            low, high, exact = x - radius, x + radius, np.isnan(x) | (radius == 0)
            for end in (np.nextafter(low, -np.inf), np.nextafter(high, np.inf)):
                if domain != EVERY_NUMBER:
                    leaves = (radius > 0) & ((end < domain[0]) | (end > domain[1]))
                    may_be_nonfinite, end = may_be_nonfinite | leaves, np.clip(end, *domain)
                there = function(end)
                same = (there == value) | exact
                spread = np.maximum(spread, np.where(same, 0, abs(there - value)))
            if domain != EVERY_NUMBER:
                spread = np.where((high < domain[0]) | (low > domain[1]), 0, spread)
            spread = np.where(np.isinf(radius), np.inf, spread)
        slope = np.where(radius > 0, spread / radius, 0) if self.noise else 0
        if self.p.fast_math:
            most = abs(finite_part(value)) + finite_part(spread)
            spread = spread + fast_math.function_error(function, x, radius, most, self.p)
        # One ulp is at most two roundoffs. At an infinite argument a function has an exact limit.
        finite = np.isfinite(x)
        underflows = finite * float(max(ulps, 1))
        out = self.step(value, spread, may_be_nonfinite, 2 * ulps, underflows, grows & finite)
        # Such a function's only bias is that the conversion may truncate.
        roundings = max(2 * ulps - 1, 0) if self.p.rounds_functions_once else 0
        return out.noisy((self, slope), roundings=roundings)

    def exp(self) -> "Ball":
        return self.apply(np.exp, exp_ulps(self.p), grows=True)

    def log(self) -> "Ball":
        return self.apply(np.log, exp_ulps(self.p), domain=(0, np.inf))

    def log1p(self) -> "Ball":
        return self.apply(np.log1p, domain=(-1, np.inf))

    def sqrt(self) -> "Ball":
        """Return the root of what is not negative in any arithmetic, such as a sum of squares."""
        root = self.apply(lambda x: np.sqrt(np.maximum(x, 0)), ulps=1)
        return self.where(self.is_zero, root)

    def where(self, condition: Array, otherwise: Any) -> "Ball":
        """Take this ball where the condition holds, and `otherwise` elsewhere."""
        other = Ball.of(otherwise, self.p)
        pairs = zip(self.parts, other.parts, strict=True)
        value, radius, nonfinite, overflow = (np.where(condition, *pair) for pair in pairs)
        noise = selected(condition, self.noise, other.noise, value.shape)
        return Ball(value, radius, nonfinite, overflow, self.p, noise)

    def maximum(self, other: Any) -> "Ball":
        """Return the larger value, or NaN if either is NaN."""
        a, b = self, Ball.of(other, self.p)
        (ra, nonfinite_a), (rb, nonfinite_b) = a.as_operand(), b.as_operand()
        close = np.where(b.value - rb > a.value + ra, rb, np.maximum(ra, rb))
        radius = np.where(a.value - ra > b.value + rb, ra, close)
        return self.step(
            np.maximum(a.value, b.value), radius, nonfinite_a | nonfinite_b, 0, 0, False
        )

    def minimum(self, other: Any) -> "Ball":
        return -(-self).maximum(-Ball.of(other, self.p))

    def covering(self, other: Any, where: Array) -> "Ball":
        """Widen the ball to hold another value too, as at a kink whose side is in doubt."""
        b = Ball.of(other, self.p)
        gap = np.where(self.value == b.value, 0, abs(self.value - b.value))
        reach = np.where(np.isnan(gap), np.inf, gap) + b.radius
        radius = np.where(where, np.maximum(self.radius, reach), self.radius)
        value, _, nonfinite, overflow, _ = np.broadcast_arrays(*self.parts, radius)
        return Ball(value, radius, nonfinite | (where & b.may_have_overflowed), overflow, self.p)

    def summed(self, add: Function, axes: tuple[int, ...] | None = None) -> "Ball":
        """Apply a function that only adds elements up. A kernel may add them in any order.

        If the function is a plain sum over some axes, `axes` names them.
        """
        radius, may_be_nonfinite = self.as_operand()
        size = self.size + radius
        terms, total = add((size > 0) * 1.0), add(size)
        roundings = np.maximum(terms - 1, 0)
        value, lost = np.asarray(add(self.value)), self.p.chain(roundings, 1) * total
        if self.p.random:
            brought = random_sums.of_terms(radius, self.noise, add, axes)
            measured = random_sums.Terms.of(lambda f: add(f(np.copysign(size, self.value))), terms)
            most = abs(value) + brought[0]
            own = random_sums.of_adding(lost, most, total, measured, self.p, 1)
            spread, noise = random_sums.together(brought, own)
            # Sums that have terms in common, as in a scan, have their errors in common too.
            noise = None if terms.sum() > size.size else noise
        else:
            spread, noise = add(radius) + lost, None
        if self.p.flushes:
            spread = spread + roundings * self.p.floor
        overflows = (terms > 1) & ~(total <= self.p.sums.largest)
        if np.count_nonzero(may_be_nonfinite):
            overflows = overflows | (add(may_be_nonfinite * 1.0) > 0)
        out = Ball(*self.parts, self.p.for_sums).step(value, spread, overflows, 0, 0, False)
        return Ball(*out.parts, out.p, noise)

    def sum(self, axis: int | tuple[int, ...] | None = None, keepdims: bool = False) -> "Ball":
        rank = len(self.shape)
        axes = normalize_axis_tuple(range(rank) if axis is None else axis, rank) if rank else ()
        return self.summed(lambda x: x.sum(axis, keepdims=keepdims), axes)

    def mean(self, axis: int | tuple[int, ...] | None = None, keepdims: bool = False) -> "Ball":
        """A kernel may also divide each term first, and each quotient may underflow."""
        total = self.sum(axis, keepdims)
        count = self.value.size // max(total.value.size, 1)
        mean, some = total / count, total.size + total.radius > 0
        return replace(mean, radius=mean.radius + some * count * self.p.floor)

    def summed_to(self, shape: tuple[int, ...]) -> "Ball":
        """Sum over the axes along which `shape` was broadcast, as the gradient of that does."""
        axes = broadcast_axes(shape, self.shape)
        return (self.sum(axes) if axes else self).map(lambda part: part.reshape(shape))

    def rounded(self, scale: float = 0) -> Expected:
        """Round into the output's type. `scale` is the size of the terms, if they may cancel."""
        out, value, size = self.p.output, self.value, self.size
        most = size + self.radius
        inexact = (most if out != self.p.working else self.radius) > 0
        error = np.asarray(self.radius + inexact * (2 * out.unit * most + out.subnormal))
        special = ANY_SPECIAL * self.may_be_nonfinite
        at_risk = ~(size + error <= out.largest) | self.may_overflow
        if special.shape != at_risk.shape or np.count_nonzero(at_risk):
            error, finite = np.where(np.isnan(error), np.inf, error), finite_part(value)
            above = (finite + error > out.largest) | (self.may_overflow & (value > 0))
            below = (finite - error < -out.largest) | (self.may_overflow & (value < 0))
            special = special | PLUS_INFINITY * above | MINUS_INFINITY * below
        scale = max(scale, float(size.max(initial=0)))
        return Expected(value, error, np.asarray(special), scale, noise=self.noise)


def exp_ulps(p: Precision) -> float:
    """Return the error of exp and log. A half kernel that sums in float32 uses float32's too."""
    if p.rounds_functions_once:
        return 1 + ULPS * p.sums.unit / p.unit
    return ULPS if p.sums == p.working else HALF_ULPS


def is_representable(number: float, p: Precision) -> bool:
    """Say whether the arithmetic holds the number exactly."""
    if number == 0 or not isfinite(number):
        return True
    whole = (frexp(number)[0] * 2.0**p.working.digits).is_integer()
    return whole and abs(number) >= p.working.normal
