"""The special functions, from SciPy's and in the data's own type where that is enough."""

import math
from math import log, pi, sqrt
from typing import Any

import numpy as np
from scipy import special

from opdiff import reference

from ..curves import DTYPES, Formula, correct, faulty
from ..kernel import Array, Gradients, Kernel
from .binary import backward, forward
from .unary import bessel, digamma, lgamma

FAR = 30
"""SciPy has no reflection for ζ. Above −FAR its steps up to the positive numbers are few."""
erfc = np.vectorize(math.erfc, otypes=[float])


def wide(x: Array) -> Array:
    return x.astype(np.float64)


def over_x(y: Array, x: Array) -> Array:
    return np.where(abs(x) <= 1e-20, 0.5, y / x)


def log_ndtr(x: Array) -> Any:
    """SciPy's flushes a subnormal result."""
    return np.where(x > 6, np.log1p(-erfc(wide(x) / sqrt(2)) / 2), special.log_ndtr(x))


def log_ndtr_slope(x: Array) -> Any:
    x = wide(x)
    usual = np.exp(-x * x / 2) / sqrt(2 * pi) / special.ndtr(x)
    return np.where(x < 0, sqrt(2 / pi) / special.erfcx(-x / sqrt(2)), usual)


def xlogy(x: Array, y: Array) -> Any:
    return np.where(np.isnan(y), y, np.where(x == 0, np.zeros_like(x), x * np.log(y)))


def density(a: Array, x: Array) -> Any:
    """The exponent's terms cancel near the peak, so there it takes Stirling's form."""
    plain = np.exp(special.xlogy(a - 1, x) - x - special.gammaln(a))
    t, r = (x - a) / a, 1 / a / a
    correction = np.polyval([1 / 1188, -1 / 1680, 1 / 1260, -1 / 360, 1 / 12], r) / a
    peak = np.sqrt(a / 2 / pi) / x * np.exp(a * (np.log1p(t) - t) - correction)
    return np.where((a > 20) & (abs(t) < 0.4), peak, plain)


def of_order(n: int, x: Array) -> Any:
    return digamma(x) if n == 0 else special.polygamma(n, wide(x))


def polygamma(formula: Formula) -> Formula:
    def fn(n: int, input: Array) -> Array:
        reference.polygamma(n, 1.0)
        with np.errstate(all="ignore"):
            return np.asarray(formula(n, input)).astype(input.dtype)

    return fn


def polygamma_vjp(upstream: Array, n: int, input: Array) -> Gradients:
    with np.errstate(all="ignore"):
        return {"input": np.asarray(upstream * of_order(n + 1, input)).astype(input.dtype)}


def mvlgamma(step: float) -> Formula:
    def fn(input: Array, p: int) -> Array:
        reference.mvlgamma(9.0, p)
        with np.errstate(all="ignore"):
            terms = lgamma(wide(input)[..., None] - step * np.arange(p))
            return np.asarray(terms.sum(-1) + p * (p - 1) / 4 * log(pi)).astype(input.dtype)

    return fn


def mvlgamma_vjp(upstream: Array, input: Array, p: int) -> Gradients:
    with np.errstate(all="ignore"):
        slope = digamma(wide(input)[..., None] - np.arange(p) / 2).sum(-1)
        return {"input": np.asarray(upstream * slope).astype(input.dtype)}


def within(x: Any, low: float, high: float) -> bool:
    """Say whether all elements lie in a range, and are zero or not tiny."""
    x = np.asarray(x, np.float64)
    return bool(((x >= low) & (x <= high) & ((x == 0) | (abs(x) > 1e-30))).all())


def for_scipys_gamma(args: dict[str, Any]) -> bool:
    return within(args["input"], 1e-20, 2e4) and within(args["other"], 0, 1e30)


def for_scipys_zeta(args: dict[str, Any]) -> bool:
    return within(args["input"], 0, 99) and within(args["other"], -FAR, 1e3)


def by_other(op: str, slope: Formula) -> Formula:
    """The backward pass of a function that has no derivative by its first operand."""
    both = backward(op, lambda g, a, x: (g, wide(g) * slope(wide(a), wide(x))))

    def vjp(upstream: Array, input: Any, other: Any) -> Gradients:
        return {name: x for name, x in both(upstream, input, other).items() if name == "other"}

    return vjp


def lower_tail(a: Array, x: Array) -> Array:
    """SciPy's upper tail is off by 1e-14 near a = 1/2 up to x = 1.1, and from 1 its lower too."""
    stepped = special.gammainc(a + 1, x) + x**a * np.exp(-x) * special.rgamma(a + 1)
    return np.where((a < 1) & (x > 1) & (x <= 1.1), stepped, special.gammainc(a, x))


def upper_tail(a: Array, x: Array) -> Array:
    lower = lower_tail(a, x)
    return np.where(lower < 0.9, 1 - lower, special.gammaincc(a, x))


def of_two(op: str, value: Formula, vjp: Formula, where: Any = None) -> Kernel:
    return Kernel(f"{op}/numpy", op, forward(op, value), vjp=vjp, dtypes=DTYPES, where=where)


def in_float64(function: Formula) -> Formula:
    return lambda a, x: function(wide(a), wide(x))


CURVES = correct({
    "exp2": (lambda x: np.power(x.dtype.type(2), x), lambda x: np.exp2(x) * log(2)),
    "erfc": (lambda x: erfc(x), lambda x: -2 / sqrt(pi) * np.exp(-x * x)),
    "special_i0e": (
        lambda x: special.i0e(x), lambda x: special.i1e(x) - np.sign(x) * special.i0e(x)
    ),
    "special_i1": (
        lambda x: bessel(special.i1e, x),
        lambda x: bessel(lambda x: special.i0e(x) - over_x(special.i1e(x), x), x),
    ),
    "special_i1e": (
        lambda x: special.i1e(x),
        lambda x: special.i0e(x) - abs(special.i1e(x)) - over_x(special.i1e(x), x),
    ),
    "special_ndtri": (
        lambda x: special.ndtri(x), lambda x: sqrt(2 * pi) * np.exp(special.ndtri(x) ** 2 / 2)
    ),
    "special_log_ndtr": (log_ndtr, log_ndtr_slope),
})  # fmt: skip
XLOGY = of_two(
    "xlogy",
    xlogy,
    backward("xlogy", lambda g, x, y: (g * np.log(y), np.where(x == 0, 0, g * (x / y)))),
)
LOWER = of_two("igamma", in_float64(lower_tail), by_other("igamma", density), for_scipys_gamma)
UPPER = of_two(
    "igammac",
    in_float64(upper_tail),
    by_other("igammac", lambda a, x: -density(a, x)),
    for_scipys_gamma,
)
ZETA = of_two(
    "special_zeta",
    in_float64(special.zeta),
    by_other("special_zeta", lambda s, q: -s * special.zeta(s + 1, q)),
    for_scipys_zeta,
)
POLYGAMMA = Kernel(
    "polygamma/scipy",
    "polygamma",
    polygamma(of_order),
    vjp=polygamma_vjp,
    dtypes=DTYPES,
    where=lambda args: within(args["input"], -FAR, 1e6),
)
MVLGAMMA = Kernel("mvlgamma/scipy", "mvlgamma", mvlgamma(0.5), vjp=mvlgamma_vjp, dtypes=DTYPES)

CORRECT = [*CURVES.values(), XLOGY, LOWER, UPPER, ZETA, POLYGAMMA, MVLGAMMA]
FAULTY = [
    *faulty(CURVES, [
        ("exp2", "through_exp", "precision", lambda x: np.exp(x * log(2))),
        ("erfc", "one_minus_erf", "precision", lambda x: 1 - special.erf(x)),
        ("special_i0e", "scaled_afterwards", "special", lambda x: special.i0(x) * np.exp(-abs(x))),
        ("special_i1", "overflows_with_exp", "precision", lambda x: (
            np.where(np.isinf(np.exp(abs(x))), x * np.inf, bessel(special.i1e, x))
        )),
        ("special_i1e", "loses_its_sign", "mode", lambda x: special.i1e(abs(x))),
        ("special_ndtri", "through_erfinv", "precision", lambda x: (
            sqrt(2) * special.erfinv(np.where(abs(x - 0.5) > 0.5, np.nan, 2 * x - 1))
        )),
        ("special_log_ndtr", "log_of_ndtr", "precision", lambda x: np.log(special.ndtr(x))),
        ("special_log_ndtr", "slope_cancels", "gradient", lambda x: (
            np.exp(-x * x / 2 - special.log_ndtr(x)) / sqrt(2 * pi)
        )),
    ]),
    XLOGY.with_fault("zero_times_infinity", "special", fn=forward("xlogy", lambda x, y: (
        x * np.log(y)
    ))),
    LOWER.with_fault("one_minus_the_upper", "precision", fn=forward("igamma", lambda a, x: (
        1 - special.gammaincc(a, x)
    ))),
    UPPER.with_fault("one_minus_the_lower", "precision", fn=forward("igammac", lambda a, x: (
        1 - special.gammainc(a, x)
    ))),
    ZETA.with_fault("tail_dropped", "precision", fn=forward("special_zeta", lambda s, q: (
        special.zeta(s, q) - special.zeta(s, q + 1000)
    ))),
    POLYGAMMA.with_fault("mirrored_without_reflection", "mode", fn=polygamma(lambda n, x: (
        of_order(n, np.where(x < 0, 1 - x, x))
    ))),
    MVLGAMMA.with_fault("whole_steps", "mode", fn=mvlgamma(1)),
]  # fmt: skip
