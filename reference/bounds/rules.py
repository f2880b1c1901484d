"""The bounds of exact results, and of sums of exact data. docs/bounds.md derives them.

    |got - ref|  <=  2 u_out |ref|  +  c u_acc B  +  S  +  floor

B is the size of what was summed, c counts the roundings on the way, and S is what a kernel's
weights may add by being slightly off.

An `Estimate` keeps B, c and S apart until the end, so its bound holds however a kernel nests or
splits the sum. It also follows NaN and each infinity term by term. Use it when the output is one
sum, as in a convolution or a resize. When a step reads the rounded result of another, as in a
softmax, use `balls.Ball`.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..arguments import Array, is_complex, is_inexact
from ..taps import Taps
from .expected import ANY_SPECIAL, MINUS_INFINITY, NAN, PLUS_INFINITY, Expected
from .noise import Noise
from .precision import FLOAT64, Precision
from .random_sums import Error, Function, Terms, of_adding, of_tf32, of_underflows, together

Steps = Sequence[tuple[Taps, int]]
COMPLEX_ROUNDINGS = 4
"""A chain of complex products and sums loses at most this many times what one of moduli does.

A sum of K complex products is a sum of 2K real ones in each part, which gives 2·√2. Gauss's way,
with three real sums of products, gives √10.
"""


def expect_exact(value: Array, p: Precision, keeps_sign: bool = False) -> Expected:
    """Require the exact value, as for integers and for data that were only moved."""
    error, special = np.zeros(value.shape), np.zeros(value.shape, np.uint8)
    if not is_inexact(value):
        return Expected(value, error, special, 0.0)
    magnitude = modulus(finite_part(value))
    if p.narrows:
        error = np.asarray(p.load_error(magnitude))
        special = ANY_SPECIAL * (magnitude > p.working.largest)
    return Expected(value, error, special, float(magnitude.max(initial=0)), keeps_sign=keeps_sign)


@dataclass(frozen=True)
class Estimate:
    """A sum before it is rounded into the output, with all that is needed to bound its error."""

    value: Array
    size: Array
    """B: the same sum on absolute values."""
    extra_error: Array
    """S: the error that the operands and the weights bring with them."""
    roundings: Array
    """c: the roundings. Adding a zero is exact, so only the terms that are not zero count."""
    max_intermediate: Array
    """How large an intermediate can be. It decides the sum's overflow, and magnifies underflow."""
    special: Array
    """The special values that are allowed, also because a step outside the sum may overflow."""
    outside_sum: float = np.inf
    """The most roundings that lie outside the running sum, such as that of a product."""
    terms: Terms | None = None
    """On random data, what else the expected error depends on. None leaves the worst case."""
    of_products: bool = False
    extra_noise: Noise | None = None
    """On random data, the part of `extra_error` that averages out."""

    def map(self, move: Callable[[Array], Array]) -> "Estimate":
        names = "value", "size", "extra_error", "roundings", "max_intermediate", "special"
        parts: dict[str, Any] = {name: move(getattr(self, name)) for name in names}
        noise = self.extra_noise and self.extra_noise.map(move)
        return replace(self, **parts, terms=self.terms and self.terms.map(move), extra_noise=noise)

    def cut_to_tf32(self) -> "Estimate":
        """Take `extra_error` for what TF32 cuts off the factors, which mostly cancels."""
        if self.terms is None:
            return self
        error, noise = of_tf32(self.extra_error, finite_part(self.value), self.size, self.terms)
        return replace(self, extra_error=error, extra_noise=noise)

    def relative_error(self, p: Precision) -> Array:
        return np.asarray(p.chain(self.roundings, self.outside_sum))

    def times(self, factor: Array, p: Precision) -> "Estimate":
        """Multiply by exact data. Zero times NaN or an infinity may be zero, or not finite."""
        magnitude = abs(finite_part(factor))
        lost = p.load_error(magnitude)
        extra_error = self.extra_error * magnitude + (
            0 if lost is None else (self.size + self.extra_error) * lost
        )
        value, special = self.value * factor, self.special
        if not np.isfinite(value).all():
            doubt = self.extra_error + self.relative_error(p) * self.size
            vanishes = (factor == 0) | (abs(self.value) <= doubt)
            special = special | ANY_SPECIAL * ~np.isfinite(value)
            value = np.where(vanishes & ~np.isfinite(value), 0, value)
        max_intermediate = np.maximum(self.max_intermediate, 1) * np.maximum(magnitude, 1)
        special = special | ANY_SPECIAL * (
            (self.roundings > 0) & (2 * max_intermediate > p.working.largest)
        )
        roundings = self.roundings + 2 * (self.roundings > 0)
        size = self.size * magnitude
        parts = value, size, extra_error, roundings, max_intermediate, special
        return Estimate(*parts, self.outside_sum + 2, self.terms and self.terms.times(magnitude))

    def sum(self, axis: int) -> "Estimate":
        special = np.bitwise_or.reduce(self.special, axis)
        return replace(self.map(lambda part: part.sum(axis)), special=special)

    def plus(self, term: Array) -> "Estimate":
        magnitude = abs(finite_part(term))
        return replace(
            self,
            value=self.value + term,
            size=self.size + magnitude,
            roundings=self.roundings + (magnitude > 0),
            max_intermediate=self.max_intermediate + magnitude + 1,
            terms=self.terms and self.terms.plus(magnitude),
        )

    def adding_error(self, p: Precision) -> Error:
        """Return what the roundings lose, and on random data the noise in that."""
        worst = self.relative_error(p) * (self.size + self.extra_error)
        if self.terms is None:
            return worst, None
        most = abs(finite_part(self.value)) + self.extra_error
        return of_adding(
            worst, most, self.size, self.terms, p, self.outside_sum, True, self.of_products
        )

    def rounded(self, p: Precision) -> Expected:
        """Bound the output, which is rounded along the way and once more into its own type."""
        value = self.value
        finite = finite_part(value)
        error, noise = together((self.extra_error, self.extra_noise), self.adding_error(p))
        inexact = (self.roundings > 0) | (error > 0)
        final = 2 * p.output.unit * (abs(finite) + error) + p.output.subnormal
        lost = 2 * p.floor * self.max_intermediate
        if self.of_products and self.terms:
            each = 2 * self.terms.count
            lost = lost - each * p.floor + of_underflows(each, finite, self.size, p)[0]
        error = error + inexact * (final + lost)
        overflows = inexact & ~(2 * self.max_intermediate <= p.sums.largest)
        special = self.special | ANY_SPECIAL * overflows
        if value.dtype.kind == "c":
            # No standard says which parts of a product with an infinity are NaN.
            past = ~(abs(value) + error <= p.output.largest)
            special = ANY_SPECIAL * ((special > 0) | past)
        else:
            special |= PLUS_INFINITY * (finite + error > p.output.largest)
            special |= MINUS_INFINITY * (finite - error < -p.output.largest)
        # Where float64 itself overflowed, the reference knows nothing.
        error = np.where(np.isfinite(error), error, np.inf)
        scale = float(finite_part(self.size).max(initial=0))
        return Expected(np.asarray(value), error, np.asarray(special), scale, noise=noise)


def may_overflow(total: Array, term: Any, p: Precision) -> Array:
    """Say where a sum, or one of its terms, may overflow. Both arguments are limits on sizes."""
    return np.asarray(~(total <= p.sums.largest) | (np.minimum(total, term) > p.working.largest))


def finite_part(x: Array) -> Array:
    """Replace NaN and the infinities by 0."""
    finite = np.isfinite(x)
    return x if np.count_nonzero(finite) == finite.size else np.where(finite, x, 0)


def modulus(x: Array) -> Array:
    """Return |x|. That of a finite complex number is finite, even past the largest float64."""
    if x.dtype.kind != "c":
        return abs(x)
    return np.where(np.isfinite(x), np.minimum(abs(x), FLOAT64.largest), abs(x))


def largest_finite(x: Array) -> float:
    """Return the largest finite absolute value, or 0 if there is none."""
    return float(abs(finite_part(x)).max(initial=0))


def broadcast_axes(shape: tuple[int, ...], full: tuple[int, ...]) -> tuple[int, ...]:
    """Return the axes of `full` along which `shape` is broadcast to it."""
    padded = (1,) * (len(full) - len(shape)) + shape
    return tuple(axis for axis, n in enumerate(padded) if n != full[axis])


def summed_to(x: Array, shape: tuple[int, ...]) -> Array:
    """Sum `x` over the axes along which `shape` was broadcast, as the gradient of that does."""
    return np.asarray(x.sum(broadcast_axes(shape, x.shape))).reshape(shape)


def weighted_sum(x: Array, steps: Steps, p: Precision) -> Estimate:
    """Apply taps to `x`, along one axis after another.

    Taps without slack are plain sums. Taps with slack are weights that a kernel computes, and
    may apply in any form: as products, or as nested `a + t * (b - a)`.
    """
    weighted = any(taps.slack is not None for taps, _ in steps)
    value = finite_part(x)
    size = abs(value)
    extra_error = p.load_error(size)
    nearby = np.stack([size, size > 0])
    for taps, axis in steps:
        magnitude = abs(taps.weight)
        if extra_error is not None:
            most = magnitude if taps.slack is None else magnitude + taps.slack
            extra_error = taps.apply(extra_error, axis, most)
        if taps.slack is not None:
            extra_error = taps.apply(size, axis, taps.slack) + (
                0 if extra_error is None else extra_error
            )
        nearby = taps.apply(nearby, axis % x.ndim + 1, reach(taps))
        value = taps.apply(value, axis)
        size = taps.apply(size, axis, magnitude) if weighted else nearby[0]
    total, terms = nearby
    roundings = terms + 2 * (terms > 0) if weighted else np.maximum(terms - 1, 0)
    extra_error = np.zeros(value.shape) if extra_error is None else extra_error
    special = np.zeros(value.shape, np.uint8)
    if not np.isfinite(x).all():
        value, special = _through_taps(x, value, steps, weighted)
    if weighted:
        # The nested form subtracts two pixels, and a weight may be above 1.
        special = special | ANY_SPECIAL * may_overflow(2 * total, 4 * largest_finite(x), p)
    # Along each axis a weight and its product are rounded, and so is the partial sum.
    outside_sum = len(steps) * (3 if weighted else 1)

    def summed(f: Function) -> Array:
        out = f(finite_part(x))
        for taps, axis in steps:
            out = taps.apply(out, axis, f(taps.weight))
        return out

    parts = value, size, extra_error, roundings, total + terms, special, outside_sum
    # Weights of both signs come in the operator's order, so partial sums may dwarf the result.
    random = p.random and all((taps.weight >= 0).all() for taps, _ in steps)
    return Estimate(*parts, Terms.of(summed, terms) if random else None)


def reach(taps: Taps) -> Array:
    """Say which taps a kernel may read, even if it then gives them no weight."""
    return np.asarray(taps.weight != 0 if taps.slack is None else abs(taps.weight) + taps.slack > 0)


def _through_taps(x: Array, value: Array, steps: Steps, weighted: bool) -> tuple[Array, Array]:
    """Carry NaN and infinities through the taps with weight. Return the sums and `special`."""
    signs = np.where(np.isinf(x), np.sign(x), 0)
    sure = near = np.stack([np.isnan(x), np.isinf(x)]).astype(np.float64)
    for taps, axis in steps:
        certain = abs(taps.weight) > (0 if taps.slack is None else taps.slack)
        signs = taps.apply(signs, axis, np.sign(taps.weight) * certain)
        sure = taps.apply(sure, axis % x.ndim + 1, certain)
        near = taps.apply(near, axis % x.ndim + 1, reach(taps))
    special = np.zeros(value.shape, np.uint8)
    if weighted:
        unsettled = (near[1] > sure[1]) | (abs(signs) < sure[1])
        special = NAN * (near.sum(0) > 0) | ANY_SPECIAL * (unsettled & (sure[0] == 0))
    return _with_specials(value, sure[0], sure[1], signs), special


def _with_specials(value: Array, nans: Array, infinities: Array, signs: Array) -> Array:
    """Correct each sum, given its counts of NaN and infinite terms, and their signs' total."""
    value = np.where(infinities > 0, np.copysign(np.inf, signs), value)
    return np.where((nans > 0) | (abs(signs) < infinities), np.nan, value)


def operand_error(magnitude: Array, p: Precision) -> Array | None:
    """Return how much of each of the caller's numbers a matrix product may drop, or None."""
    lost = p.load_error(magnitude)
    return p.operand_error(magnitude, np.zeros(()) if lost is None else lost) if p.tf32 else lost


def in_plane(real: Estimate, value: Array) -> Estimate:
    """Estimate a complex sum of products, from its value and the same sum of their moduli."""
    return replace(
        real,
        value=np.where(np.isfinite(real.value), value, complex(np.nan, np.nan)),
        extra_error=COMPLEX_ROUNDINGS * real.extra_error,
        roundings=COMPLEX_ROUNDINGS * real.roundings,
        max_intermediate=COMPLEX_ROUNDINGS * real.max_intermediate,
        outside_sum=COMPLEX_ROUNDINGS * real.outside_sum,
    )


def sum_of_products(
    product: Callable[[Array, Array], Array], a: Array, b: Array, p: Precision
) -> Estimate:
    """Estimate a function whose outputs are sums of terms `a[i] * b[j]`, added in any order.

    Pass `p.without_tf32` unless it is a matrix product or a convolution. Operands may be complex.
    """
    if is_complex(a, b):
        real = sum_of_products(product, modulus(a), modulus(b), replace(p, random=False))
        return in_plane(real, product(finite_part(a), finite_part(b)))
    finite_a, finite_b = finite_part(a), finite_part(b)
    size_a, size_b = abs(finite_a), abs(finite_b)
    value, size = product(finite_a, finite_b), product(size_a, size_b)

    def count(in_a: Array, in_b: Array) -> Array:
        return product(in_a.astype(np.float32), in_b.astype(np.float32))

    terms = count(size_a > 0, size_b > 0)
    extra_error, special = np.zeros(value.shape), np.zeros(value.shape, np.uint8)
    if (lost := operand_error(size_a, p)) is not None:
        extra_error += product(lost, size_b)
    if (lost := operand_error(size_b, p)) is not None:
        extra_error += product(size_a, lost)
    if finite_a is not a or finite_b is not b or p.narrows or p.tf32:
        all_a, all_b = np.ones(a.shape), np.ones(b.shape)
        wide_a, wide_b = size_a > p.largest_operand, size_b > p.largest_operand
        special |= ANY_SPECIAL * (count(wide_a, all_b) + count(all_a, wide_b) > 0)
        special |= NAN * (count(~np.isfinite(a), all_b) + count(all_a, ~np.isfinite(b)) > 0)
        sign_a, sign_b = np.sign(np.nan_to_num(a)), np.sign(np.nan_to_num(b))
        inf_a, inf_b = sign_a * np.isinf(a), sign_b * np.isinf(b)
        value = _with_specials(
            value,
            count(np.isnan(a), b != 0) + count(a != 0, np.isnan(b)),
            count(abs(inf_a), abs(sign_b)) + count(abs(sign_a), abs(inf_b)),
            count(inf_a, sign_b) + count(sign_a, inf_b),
        )
    largest_term = 2 * size_a.max(initial=0) * size_b.max(initial=0)
    if not largest_term <= p.working.largest:
        special |= ANY_SPECIAL * may_overflow(2 * size, largest_term, p)
    roundings = terms.astype(np.float64) + 2 * (terms > 0)
    measured = Terms.of(lambda f: product(f(finite_a), f(finite_b)), terms) if p.random else None
    out = Estimate(value, size, extra_error, roundings, size + terms, special, 2, measured, True)
    return out.cut_to_tf32() if p.tf32 else out
