"""The functions of one input, in NumPy and the data's own type."""

from math import log, pi, sqrt

import numpy as np
from scipy import special

from ..curves import Formula, correct, faulty, in_float32, memory_order, whole_vectors
from ..kernel import Array


def flat(x: Array, decimals: int = 0) -> Array:
    return np.zeros_like(x)


def rounded(x: Array, decimals: int = 0) -> Array:
    power = 10.0 ** abs(decimals)
    out = np.rint(x * power) / power if decimals >= 0 else np.rint(x / power) * power
    return np.where(np.isinf(out), x, out)


def cosine(sine: Array) -> Array:
    return np.asarray(np.sqrt((1 - sine) * (1 + sine)))


def logit(x: Array, eps: float | None = None) -> Array:
    z = x if eps is None else x.clip(eps, 1 - eps)
    return np.asarray(np.log(z) - np.log1p(-z))


def logit_slope(x: Array, eps: float | None = None) -> Array:
    return np.where(eps is not None and (x < eps) | (x > 1 - eps), 0, 1 / (x * (1 - x)))


def reflected(x: Array, positive: Array, mirrored: Array) -> Array:
    return np.where(x < 0, np.where(x == np.rint(x), np.nan, mirrored), positive)


def digamma(x: Array) -> Array:
    x = x.astype(np.promote_types(x.dtype, np.float32))
    return reflected(x, special.psi(x), special.psi(1 - x) - pi / np.tan(pi * (x - np.rint(x))))


def trigamma(x: Array) -> Array:
    x = x.astype(np.promote_types(x.dtype, np.float32))
    mirrored = (pi / np.sin(pi * (x - np.rint(x)))) ** 2 - special.zeta(2, 1 + abs(x))
    return reflected(x, special.zeta(2, abs(x)), mirrored)


def lgamma(x: Array) -> Array:
    return np.where(abs(x) < 1e-30, -np.log(abs(x)), special.gammaln(np.where(x == -np.inf, 0, x)))


def bessel(scaled: Formula, x: Array) -> Array:
    """exp|x| is applied in two halves, since it overflows before the result does."""
    x = x.astype(np.promote_types(x.dtype, np.float32))
    root = np.exp(abs(x).clip(0, 1400) / 2)
    return np.asarray(root * scaled(x.clip(-1400, 1400)) * root)


def sinc(x: Array) -> Array:
    return np.select([x == 0, np.isinf(pi * x)], [1, 0], np.sin(pi * x) / (pi * x))


def sinc_slope(x: Array) -> Array:
    t = pi * x.astype(np.float64)
    # SciPy's hyp0f1 is this series, and is up to 11 ULP off.
    series = 1
    for k in range(10, 0, -1):
        series = 1 - np.minimum(t * t, 1) / (2 * k * (2 * k + 3)) * series
    series = -pi * t / 3 * series
    return np.where(abs(x) < 0.25, series, (np.cos(t) - np.sin(t) / t) / x)


def nan_to_num(
    x: Array, nan: float = 0.0, posinf: float | None = None, neginf: float | None = None
) -> Array:
    return np.nan_to_num(x, nan=nan, posinf=posinf, neginf=neginf)


BASES = correct({
    "abs": (lambda x: np.maximum(x, -x), np.sign),
    "neg": (lambda x: x * -1, lambda x: -1),
    "sign": (lambda x: np.where(abs(x) > 0, np.copysign(1, x), x), flat),
    "floor": (lambda x: -np.ceil(-x), flat),
    "ceil": (lambda x: -np.floor(-x), flat),
    "round": (rounded, flat),
    "trunc": (lambda x: np.copysign(np.floor(abs(x)), x), flat),
    "frac": (lambda x: np.fmod(x, 1), lambda x: 1),
    "reciprocal": (lambda x: 1 / x, lambda x: -1 / x / x),
    "square": (lambda x: x * x, lambda x: 2 * x),
    "sqrt": (lambda x: np.sqrt(x), lambda x: 0.5 / np.sqrt(x)),
    "rsqrt": (lambda x: np.reciprocal(np.sqrt(x)), lambda x: -0.5 / np.sqrt(x) / x),
    "exp": (lambda x: np.exp(x), np.exp),
    "expm1": (lambda x: special.expm1(x), np.exp),
    "log": (lambda x: np.log(x), lambda x: 1 / x),
    "log2": (lambda x: np.log2(x), lambda x: 1 / log(2) / x),
    "log10": (lambda x: np.log10(x), lambda x: 1 / log(10) / x),
    "log1p": (lambda x: special.log1p(x), lambda x: 1 / (1 + x)),
    "sin": (lambda x: np.sin(x), np.cos),
    "cos": (lambda x: np.cos(x), lambda x: -np.sin(x)),
    "tan": (lambda x: np.sin(x) / np.cos(x), lambda x: 1 + np.tan(x) ** 2),
    "asin": (lambda x: np.arctan2(x, cosine(x)), lambda x: 1 / np.sqrt(1 - x * x)),
    "acos": (lambda x: np.arctan2(cosine(x), x), lambda x: -1 / np.sqrt(1 - x * x)),
    "atan": (lambda x: np.arctan2(x, 1), lambda x: 1 / (1 + x * x)),
    "sinh": (lambda x: np.sinh(x), np.cosh),
    "cosh": (lambda x: np.cosh(x), np.sinh),
    "tanh": (lambda x: np.tanh(x), lambda x: 1 - np.tanh(x) ** 2),
    "asinh": (lambda x: np.arcsinh(x), lambda x: 1 / np.hypot(x, 1)),
    "acosh": (lambda x: np.arccosh(x), lambda x: 1 / np.sqrt(x - 1) / np.sqrt(x + 1)),
    "atanh": (lambda x: (np.log1p(x) - np.log1p(-x)) / 2, lambda x: 1 / (1 - x) / (1 + x)),
    "erf": (lambda x: special.erf(x), lambda x: 2 / sqrt(pi) * np.exp(-x * x)),
    "erfinv": (
        lambda x: special.erfinv(np.where(abs(x) > 1, np.nan, x)),
        lambda x: sqrt(pi) / 2 * np.exp(special.erfinv(x.clip(-1, 1)) ** 2),
    ),
    "lgamma": (lgamma, digamma),
    "digamma": (digamma, trigamma),
    "logit": (logit, logit_slope),
    "sinc": (sinc, sinc_slope),
    "i0": (lambda x: bessel(special.i0e, x), lambda x: bessel(special.i1e, x)),
    "nan_to_num": (nan_to_num, lambda x, **fills: np.isfinite(x)),
})  # fmt: skip

CORRECT = list(BASES.values())
FAULTY = faulty(BASES, [
    ("abs", "forgets_the_tail", "size", whole_vectors(np.abs)),
    ("neg", "subtracts_from_zero", "special", lambda x: 0 - x),
    ("sign", "drops_nan", "special", lambda x: 1.0 * (x > 0) - (x < 0)),
    ("floor", "through_int32", "precision", lambda x: np.floor(x.clip(-(2.0**31), 2.0**31 - 1))),
    ("ceil", "floor_plus_one", "mode", lambda x: np.floor(x) + 1),
    ("round", "ties_away_from_zero", "mode", lambda x, decimals=0: (
        rounded(x, decimals) if decimals else np.trunc(x + np.copysign(0.5, x))
    )),
    ("trunc", "reads_memory_order", "layout", memory_order(np.trunc)),
    ("frac", "takes_off_the_floor", "mode", lambda x: x - np.floor(x)),
    ("reciprocal", "guards_with_epsilon", "precision", lambda x: 1 / (x + np.copysign(1e-30, x))),
    ("square", "slope_from_output", "gradient", lambda x: 2 * np.sqrt(x * x)),
    ("sqrt", "x_times_rsqrt", "special", lambda x: x * (1 / np.sqrt(x))),
    ("rsqrt", "in_float32", "precision", in_float32(lambda x: 1 / np.sqrt(x))),
    ("exp", "through_exp2", "precision", lambda x: np.exp2(x * (1 / log(2)))),
    ("expm1", "exp_minus_one", "precision", lambda x: np.exp(x) - 1),
    ("expm1", "slope_from_output", "gradient", lambda x: special.expm1(x) + 1),
    ("log", "flushes_subnormals", "special", lambda x: (
        np.log(np.where(abs(x) < np.finfo(x.dtype).smallest_normal, 0, x))
    )),
    ("log2", "short_constant", "precision", lambda x: np.log(x) * 1.442695),
    ("log10", "slope_of_log2", "gradient", lambda x: 1 / log(2) / x),
    ("log1p", "adds_one_first", "precision", lambda x: np.log(1 + x)),
    ("sin", "reduces_by_rounded_pi", "precision", lambda x: np.sin(np.fmod(x, 2 * pi))),
    ("cos", "shifted_sine", "precision", lambda x: np.sin(x + pi / 2)),
    ("tan", "slope_of_tanh", "gradient", lambda x: 1 - np.tan(x) ** 2),
    ("asin", "clamps_its_domain", "special", lambda x: np.arcsin(x.clip(-1, 1))),
    ("acos", "complement_of_asin", "precision", lambda x: pi / 2 - np.arcsin(x)),
    ("atan", "through_asin", "precision", lambda x: np.arcsin(x / np.sqrt(1 + x * x))),
    ("sinh", "difference_of_exps", "precision", lambda x: (np.exp(x) - np.exp(-x)) / 2),
    ("cosh", "overflows_with_exp", "special", lambda x: (np.exp(x) + np.exp(-x)) / 2),
    ("tanh", "quotient_overflows", "special", lambda x: np.expm1(2 * x) / (np.expm1(2 * x) + 2)),
    ("asinh", "textbook_logarithm", "precision", lambda x: np.log(x + np.hypot(x, 1))),
    ("acosh", "square_overflows", "gradient", lambda x: 1 / np.sqrt(x * x - 1)),
    ("atanh", "log_of_quotient", "precision", lambda x: np.log((1 + x) / (1 - x)) / 2),
    ("erf", "one_minus_erfc", "precision", lambda x: 1 - special.erfc(x)),
    ("erfinv", "through_ndtri", "precision", lambda x: special.ndtri((x + 1) / 2) / sqrt(2)),
    ("lgamma", "log_of_gamma", "special", lambda x: np.log(abs(special.gamma(x)))),
    ("digamma", "unreduced_reflection", "precision", lambda x: (
        reflected(x, digamma(x), digamma(1 - x) - pi / np.tan(pi * x))
    )),
    ("logit", "slope_ignores_eps", "gradient", lambda x, eps=None: logit_slope(x)),
    ("sinc", "slope_cancels", "gradient", lambda x: (
        np.where(x == 0, 0, (np.cos(pi * x) - np.sinc(x)) / x)
    )),
    ("i0", "slope_loses_its_sign", "gradient", lambda x: bessel(special.i1e, abs(x))),
    ("i0", "overflows_with_exp", "precision", lambda x: (
        np.where(np.isinf(np.exp(abs(x))), np.inf, bessel(special.i0e, x))
    )),
    ("nan_to_num", "zero_means_default", "mode", lambda x, nan=0.0, posinf=None, neginf=None: (
        nan_to_num(x, nan, posinf or None, neginf or None)
    )),
])  # fmt: skip
