"""Special functions: Bessel functions, the normal distribution, exp2 and xlogy."""

import numpy as np
from numpy.typing import ArrayLike

from .arguments import Array
from .binary import real_valued
from .complex_functions import each_part
from .unary import each, special, unscaled

VANISHED = 40.0
"""Beyond this, exp(−x²) is zero in float64."""


def power_of_two(z: Array) -> Array:
    """Return 2ᶻ for a complex z in extended precision."""
    return np.asarray(np.exp(each_part(lambda part: part * np.log(np.longdouble(2)), z)))


def exp2(input: ArrayLike) -> Array:
    """2ˣ."""
    return each(input, np.exp2, plane=power_of_two)


def erfc(input: ArrayLike) -> Array:
    """1 − erf x, with all the digits of a small result."""

    def formula(x: Array) -> Array:
        # SciPy rounds x² before its exponential, which costs x² roundoffs. This square is exact.
        x = x.clip(-VANISHED, VANISHED)
        short = x.astype(np.float32).astype(np.float64)
        tail = special().erfcx(x) * np.exp((short - x) * (short + x)) * np.exp(-short * short)
        return np.asarray(np.where(x < 0.5, 1 - special().erf(x), tail))

    return each(input, formula)


def xlogy(input: ArrayLike, other: ArrayLike) -> Array:
    """input·log(other). It is 0 where input is 0, unless other is NaN."""
    return real_valued(
        lambda x, y: np.where((x == 0) & ~np.isnan(y), 0.0, x * np.log(y)), input=input, other=other
    )


def special_i0e(input: ArrayLike) -> Array:
    """exp(−|x|)·I₀(x)."""
    return each(input, special().i0e)


def special_i1(input: ArrayLike) -> Array:
    """The modified Bessel function I₁(x) = Σ (x/2)²ᵏ⁺¹ / (k!·(k + 1)!)."""
    return each(input, lambda x: np.where(np.isinf(x), x, unscaled(special().i1e, x)))


def special_i1e(input: ArrayLike) -> Array:
    """exp(−|x|)·I₁(x)."""
    return each(input, special().i1e)


def special_ndtri(input: ArrayLike) -> Array:
    """The inverse of Φ, the distribution function of the standard normal distribution."""
    return each(input, special().ndtri)


def special_log_ndtr(input: ArrayLike) -> Array:
    """log Φ(x), where Φ(x) = erfc(−x/√2)/2."""

    def formula(x: Array) -> Array:
        t = x * np.sqrt(0.5)
        return np.where(x < -1, np.log(special().erfcx(-t) / 2) - x / 2 * x, np.log1p(-erfc(t) / 2))

    return each(input, formula)
