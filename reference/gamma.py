"""The relatives of the gamma function: its derivatives, its incomplete forms and Hurwitz's zeta."""

from collections.abc import Callable
from functools import cache

import numpy as np
from numpy.typing import ArrayLike

from .arguments import Array, data, integer
from .binary import numeric, real_valued
from .unary import digamma, each, lgamma, special

TERMS = 10
"""So many terms of the zeta function are added up, and as many of the series for the rest."""
LARGEST_ORDER = 170
"""The factorial of a larger order is beyond the range of float64."""
STIRLING = 20
"""From this `a` on, Stirling's series has float64's precision within its first terms."""
LARGE = 20_000
"""For a larger `a`, SciPy stops its series before it has converged."""
TINY = 1e-22
"""For a smaller `a`, the upper incomplete gamma function is a·E₁(x) to every digit."""
NODES, DECAY = 40, 45
"""A tail is integrated at so many points, until its density has fallen by exp(−DECAY)."""


@cache
def bernoulli() -> Array:
    """Return B₂, B₄, …, from Euler's formula for ζ at the even numbers."""
    k = 2 * np.arange(1, TERMS + 1)
    size = 2 * special().factorial(k) * special().zeta(k) / (2 * np.pi) ** k
    return np.asarray(size * (-1.0) ** (k // 2 + 1))


def positive_zeta(s: Array, q: Array, weight: float) -> Array:
    """Return weight·ζ(s, q) for q > 0, by Euler and Maclaurin's formula.

    The factor q⁻ˢ is taken out, and applied in two halves, so that no step leaves the range first.
    """
    terms = [np.exp(-s * np.log1p(k / q)) for k in range(1, TERMS + 1)]
    w, half = q + TERMS, np.float_power(q, -s / 2)
    factor, rest = s / w / 2, np.float64(0.5)
    for k, number in enumerate(bernoulli(), 1):
        rest = rest + number * factor
        factor = factor * (s + 2 * k - 1) / w * (s + 2 * k) / w / ((2 * k + 1) * (2 * k + 2))
    # The series diverges where s is far above w. Its factor has vanished there.
    tail = np.where(s < 5 * w, half * terms[-1] * w / (s - 1) + half * terms[-1] * rest, 0)
    total = (half * (1 + sum(terms[-2::-1])) + tail) * weight * half
    return np.select([np.isinf(half), half == 0], [np.inf, 0], total)


def hurwitz(s: Array, q: Array, weight: float = 1, signed: bool = True) -> Array:
    """Return weight·Σ (q + k)⁻ˢ for s > 1 or, unless `signed`, the size of its terms.

    For q < 0 the terms lie on both sides of zero. Each side is a zeta function of q's distance to
    an integer, and the negative side ends at q.
    """
    out = np.array(positive_zeta(s, np.where(q < 0, q - np.floor(q), q), weight))
    s, q = np.broadcast_arrays(s, q)
    if (left := q < 0).any():
        s, q, right = s[left], q[left], out[left]
        near, beyond = positive_zeta(s, np.stack([np.ceil(q) - q, 1 - q]), weight)
        odd = (s % 2 == 1) & signed
        # Where both sides overflow, the nearer one decides.
        nearer = np.where(q % 1 == 0.5, 0, (0.5 - q % 1) * np.inf)
        sides = np.where(np.isinf(right) & np.isinf(near), nearer, right - near)
        total = np.where(odd, sides + beyond, right + near - beyond)
        out[left] = np.select([q % 1 == 0, s % 1 == 0], [np.inf, total], np.nan)
    return out


def special_zeta(input: ArrayLike, other: ArrayLike) -> Array:
    """Hurwitz's ζ(s, q) = Σ (q + k)⁻ˢ over k = 0, 1, …, with s = input and q = other.

    It is ∞ at the poles s = 1 and q = 0, −1, …. It is NaN for s < 1, and where a term is not real.
    """

    def formula(s: Array, q: Array) -> Array:
        undefined = ~((s >= 1) & (q > -np.inf))
        return np.select([undefined, s == 1], [np.nan, np.inf], hurwitz(s, q))

    return real_valued(formula, input=input, other=other)


def polygamma(n: int, input: ArrayLike) -> Array:
    """The n-th derivative of `digamma`, which is (−1)ⁿ⁺¹·n!·ζ(n + 1, x) for n ≥ 1.

    At a pole it is ∞ for an odd n. For an even n it is ∓∞ at ±0, and NaN at the other poles. It is
    not computed, and so NaN, for an n above 170.
    """
    if (order := integer("n", n, least=0)) == 0:
        return digamma(input)

    def formula(x: Array) -> Array:
        if order > LARGEST_ORDER:
            return np.full(x.shape, np.nan)
        size = hurwitz(np.array(order + 1.0), x, float(special().factorial(order, exact=True)))
        poles = [x == 0, (x < 0) & (x % 1 == 0)]
        return size if order % 2 else np.select(poles, [-1 / x, np.nan], -size)

    return each(input, formula)


def mvlgamma(input: ArrayLike, p: int) -> Array:
    """p(p − 1)/4·log π + Σ log Γ(x − j/2) over j < p. It is defined for x > (p − 1)/2."""
    count = integer("p", p, least=1)
    constant = count * (count - 1) / 4 * np.log(np.pi)
    x = numeric(data("input", input))
    return each(x, lambda x: constant + sum(lgamma(x - j / 2) for j in range(count)))


def log1pmx(t: Array) -> Array:
    """Return log(1 + t) − t for |t| ≤ 0.4, from the series of 2·atanh y at y = t/(2 + t)."""
    y = t / (2 + t)
    return np.asarray(y * (2 * y * y * np.polyval(1 / np.arange(29, 2, -2), y * y) - t))


def near_the_peak(a: Array, x: Array) -> Array:
    """Say where the terms of a·log x − x − log Γ(a) are large, and nearly cancel."""
    return np.asarray((a >= STIRLING) & (abs(x - a) <= 0.4 * a) & np.isfinite(a))


def peak_height(a: Array, x: Array) -> Array:
    """Return xᵃ·e⁻ˣ/Γ(a) near its peak, where Stirling's series cancels the large terms exactly."""
    k = 2 * np.arange(TERMS, 0, -1)
    correction = np.polyval(bernoulli()[::-1] / (k * (k - 1)), 1 / a / a) / a
    return np.asarray(np.sqrt(a / (2 * np.pi)) * np.exp(a * log1pmx((x - a) / a) - correction))


def gamma_density(a: Array, x: Array) -> Array:
    """Return xᵃ⁻¹·e⁻ˣ/Γ(a), the slope of `igamma` in x."""
    plain = np.exp(special().xlogy(a - 1, x) - x - lgamma(a))
    # For a huge `a` the plain terms overflow, and all of the density lies near the peak.
    plain = np.where((a > 1e300) | np.isposinf(x), 0, plain)
    near = near_the_peak(a, x)
    density = np.where(near, peak_height(a, x) / x, plain) if near.any() else plain
    return np.where((a >= 0) & (x >= 0), density, np.nan)


def smaller_tail(a: Array, x: Array) -> Array:
    """Integrate the density from x away from its peak, in the variable t of x·(1 + t)."""
    nodes, weights = special().roots_legendre(NODES)
    gap = (x - a) / a
    length = 2 * DECAY / a / (abs(gap) + np.sqrt(gap * gap + 2 * DECAY / a))
    total, end = np.zeros(a.shape), np.where(x < a, -length, length)
    for node, weight in zip(nodes, weights, strict=True):
        t = end * (node + 1) / 2
        total += weight * np.exp(a * log1pmx(t) - (x - a) * t) / (1 + t)
    return np.asarray(peak_height(a, x) * (total * length / 2))


def incomplete(function: Callable[[Array, Array], Array], upper: bool, a: Array, x: Array) -> Array:
    """Return SciPy's `function`, except where that loses digits."""
    a, x = np.broadcast_arrays(a, x)
    out = np.array(function(np.where(a > LARGE, np.nan, a), x))
    if (large := a > LARGE).any():
        tail, near = np.zeros(a.shape), large & near_the_peak(a, x)
        if near.any():
            tail[near] = smaller_tail(a[near], x[near])
        out[large] = np.where((x >= a) == upper, tail, 1 - tail)[large]
    if (tiny := (a > 0) & (a < TINY) & (x > 0)).any():
        out[tiny] = a[tiny] * special().exp1(x[tiny]) if upper else 1
    if (half := (abs(a - 0.5) < 0.1) & (x > 0) & (x <= 1.1)).any():
        # Here SciPy cuts a Taylor series of log Γ(1 + a) short. One step up avoids that series.
        lower = special().gammainc(a[half] + 1, x[half]) + gamma_density(a[half] + 1, x[half])
        out[half] = 1 - lower if upper else lower
    return np.where((x >= 0) & ~(np.isinf(a) & np.isinf(x)), out, np.nan)


def igamma(input: ArrayLike, other: ArrayLike) -> Array:
    """P(a, x) = ∫₀ˣ tᵃ⁻¹·e⁻ᵗ dt / Γ(a), with a = input and x = other.

    It is NaN if either is negative, or if both are zero or both are infinite.
    """
    return real_valued(
        lambda a, x: incomplete(special().gammainc, False, a, x), input=input, other=other
    )


def igammac(input: ArrayLike, other: ArrayLike) -> Array:
    """Q(a, x) = 1 − P(a, x), where P is `igamma`. A small Q keeps all its digits."""
    return real_valued(
        lambda a, x: incomplete(special().gammaincc, True, a, x), input=input, other=other
    )
