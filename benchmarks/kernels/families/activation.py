"""The activations, in NumPy and the data's own type."""

from math import pi, sqrt

import numpy as np
from scipy import special

from opdiff import reference

from ..arithmetic import wide_sum
from ..curves import DTYPES, correct, faulty, memory_order, whole_vectors
from ..kernel import Array, Gradients, Kernel

ALPHA, SCALE, TANH_SCALE = 1.6732632423543772, 1.0507009873554805, sqrt(2 / pi)


def sigmoid(x: Array) -> Array:
    return np.asarray(1 / (1 + np.exp(-x)))


def log1p_exp(x: Array) -> Array:
    return np.asarray(np.maximum(x, 0) + np.log1p(np.exp(-abs(x))))


def elu(x: Array, alpha: float = 1.0) -> Array:
    return np.asarray(np.maximum(x, 0) + alpha * np.expm1(np.minimum(x, 0)))


def elu_slope(x: Array, alpha: float = 1.0) -> Array:
    return np.where(x > 0, 1, alpha * np.exp(x))


def gelu(x: Array, approximate: str = "none", cubic: float = 0.044715) -> Array:
    if approximate == "none":
        return np.asarray(x / 2 * (1 + special.erf(x / sqrt(2))))
    return np.asarray(x / 2 * (1 + np.tanh(TANH_SCALE * x * (1 + cubic * x * x))))


def gelu_slope(x: Array, approximate: str = "none") -> Array:
    x = x.clip(-40, 40)
    if approximate == "none":
        return np.asarray(special.ndtr(x) + x * np.exp(-x * x / 2) / sqrt(2 * pi))
    s = sigmoid(2 * TANH_SCALE * x * (1 + 0.044715 * x * x))
    return np.asarray(s + s * (1 - s) * x * 2 * TANH_SCALE * (1 + 3 * 0.044715 * x * x))


def mish_slope(x: Array) -> Array:
    t = np.tanh(log1p_exp(x))
    return np.asarray(t + x * sigmoid(x) * (1 - t * t))


def softplus(x: Array, beta: float = 1.0, threshold: float = 20.0) -> Array:
    return np.where(x * beta > threshold, x, log1p_exp(x * beta) / beta)


def hardtanh(x: Array, min_val: float = -1.0, max_val: float = 1.0) -> Array:
    return np.asarray(np.minimum(np.maximum(x, min_val), max_val))


def hardsigmoid(x: Array) -> Array:
    return hardtanh(x / 6 + 0.5, 0, 1)


def beyond(x: Array, lambd: float = 0.5) -> Array:
    return np.asarray(abs(x) >= lambd)


def slopes_for(x: Array, weight: Array) -> Array:
    reference.prelu(x[:0] if x.ndim > 1 else 0.0, weight)
    return weight.reshape(-1, *[1] * (x.ndim - 2)) if weight.size > 1 else weight.reshape(())


@np.errstate(all="ignore")
def prelu(x: Array, weight: Array) -> Array:
    return np.where(x >= 0, x, x * slopes_for(x, weight))


@np.errstate(all="ignore")
def prelu_vjp(upstream: Array, x: Array, weight: Array, samples: int | None = None) -> Gradients:
    terms = np.atleast_1d(upstream * np.minimum(x, 0))[:samples]
    axes = tuple(a for a in range(terms.ndim) if a != 1 or weight.size == 1)
    by_input = np.where(x > 0, upstream, upstream * slopes_for(x, weight))
    return {"input": by_input, "weight": np.asarray(wide_sum(terms, axes)).reshape(weight.shape)}


@np.errstate(all="ignore")
def glu(x: Array, dim: int = -1) -> Array:
    value, gate = np.split(x, 2, dim)
    return np.asarray(value / (1 + np.exp(-gate)))


@np.errstate(all="ignore")
def glu_vjp(upstream: Array, x: Array, dim: int = -1) -> Gradients:
    value, gate = np.split(x, 2, dim)
    s = sigmoid(gate)
    return {"input": np.concatenate([upstream * s, upstream * (value * s) * (1 - s)], dim)}


def glu_drops_the_odd_one(x: Array, dim: int = -1) -> Array:
    return glu(x.take(np.arange(x.shape[dim] // 2 * 2), dim), dim)


BASES = correct({
    "relu": (lambda x: np.maximum(x, 0), lambda x: x > 0),
    "relu6": (lambda x: hardtanh(x, 0, 6), lambda x: (x >= 0) & (x <= 6)),
    "leaky_relu": (
        lambda x, negative_slope=0.01: np.maximum(x, 0) + negative_slope * np.minimum(x, 0),
        lambda x, negative_slope=0.01: np.where(x >= 0, 1, negative_slope),
    ),
    "elu": (elu, elu_slope),
    "selu": (lambda x: SCALE * elu(x, ALPHA), lambda x: SCALE * elu_slope(x, ALPHA)),
    "celu": (
        lambda x, alpha=1.0: np.where(x > 0, x, alpha * np.expm1(x / alpha)),
        lambda x, alpha=1.0: np.exp(np.minimum(x, 0) / alpha),
    ),
    "gelu": (lambda x, approximate="none": gelu(x, approximate), gelu_slope),
    "silu": (lambda x: x / (1 + np.exp(-x)), lambda x: sigmoid(x) * (1 + x * sigmoid(-x))),
    "mish": (lambda x: x * np.tanh(log1p_exp(x)), mish_slope),
    "softplus": (
        softplus,
        lambda x, beta=1.0, threshold=20.0: np.where(x * beta > threshold, 1, sigmoid(x * beta)),
    ),
    "softsign": (lambda x: x / (1 + abs(x)), lambda x: 1 / (1 + abs(x)) ** 2),
    "sigmoid": (sigmoid, lambda x: sigmoid(x) * (1 - sigmoid(x))),
    "logsigmoid": (lambda x: -log1p_exp(-x), lambda x: sigmoid(-x)),
    "hardsigmoid": (hardsigmoid, lambda x: (abs(x) < 3) / 6),
    "hardswish": (lambda x: x * hardsigmoid(x), lambda x: np.where(abs(x) < 3, x / 3 + 0.5, x > 0)),
    "hardtanh": (hardtanh, lambda x, min_val=-1.0, max_val=1.0: (x > min_val) & (x < max_val)),
    "hardshrink": (lambda x, lambd=0.5: x * ~(abs(x) <= lambd), beyond),
    "softshrink": (lambda x, lambd=0.5: x - hardtanh(x, -lambd, lambd), beyond),
    "tanhshrink": (lambda x: x - np.tanh(x), lambda x: np.tanh(x) ** 2),
})  # fmt: skip
PRELU = Kernel("prelu/numpy", "prelu", prelu, vjp=prelu_vjp, dtypes=DTYPES)
GLU = Kernel("glu/numpy", "glu", glu, vjp=glu_vjp, dtypes=DTYPES)

CORRECT = [*BASES.values(), PRELU, GLU]
FAULTY = [
    PRELU.with_fault("first_sample_only", "gradient", vjp=lambda up, x, w: prelu_vjp(up, x, w, 1)),
    GLU.with_fault("drops_the_odd_one", "invalid", fn=glu_drops_the_odd_one),
    *faulty(BASES, [
        ("relu", "drops_nan", "special", lambda x: np.fmax(x, 0)),
        ("relu6", "slope_above_six", "gradient", lambda x: x > 0),
        ("leaky_relu", "takes_the_maximum", "mode", lambda x, negative_slope=0.01: (
            np.maximum(x, negative_slope * x)
        )),
        ("elu", "exp_minus_one", "precision", lambda x, alpha=1.0: (
            np.where(x > 0, x, alpha * (np.exp(x) - 1))
        )),
        ("elu", "slope_from_output", "gradient", lambda x, alpha=1.0: (
            np.where(x > 0, 1, elu(x, alpha) + alpha)
        )),
        ("selu", "short_constants", "precision", lambda x: 1.05070098 * elu(x, 1.67326324)),
        ("celu", "is_elu", "mode", elu),
        ("gelu", "short_cubic", "precision", lambda x, approximate="none": (
            gelu(x, approximate, cubic=0.0447)
        )),
        ("silu", "slope_overflows", "gradient", lambda x: (
            sigmoid(x) * (1 + x * np.exp(-x) * sigmoid(x))
        )),
        ("mish", "log_of_sum", "precision", lambda x: x * np.tanh(np.log(1 + np.exp(x)))),
        ("softplus", "threshold_on_x", "mode", lambda x, beta=1.0, threshold=20.0: (
            np.where(x > threshold, x, log1p_exp(x * beta) / beta)
        )),
        ("softsign", "forgets_the_tail", "size", whole_vectors(lambda x: x / (1 + abs(x)))),
        ("sigmoid", "quotient_overflows", "special", lambda x: np.exp(x) / (1 + np.exp(x))),
        ("logsigmoid", "log_of_sigmoid", "precision", lambda x: np.log(sigmoid(x))),
        ("hardsigmoid", "slope_of_a_fifth", "mode", lambda x: hardtanh(0.2 * x + 0.5, 0, 1)),
        ("hardswish", "gate_as_slope", "gradient", hardsigmoid),
        ("hardswish", "divides_last", "special", lambda x: x * hardtanh(x + 3, 0, 6) / 6),
        ("hardtanh", "crossed_limits", "invalid", hardtanh),
        ("hardshrink", "keeps_the_edge", "mode", lambda x, lambd=0.5: x * ~(abs(x) < lambd)),
        ("softshrink", "multiplies_by_masks", "special", lambda x, lambd=0.5: (
            (x > lambd) * (x - lambd) + (x < -lambd) * (x + lambd)
        )),
        ("tanhshrink", "reads_memory_order", "layout", memory_order(lambda x: x - np.tanh(x))),
    ]),
]  # fmt: skip
