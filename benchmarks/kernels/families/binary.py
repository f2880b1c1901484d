"""Elementwise kernels of several operands, in NumPy and in the data's own precision."""

from collections.abc import Callable
from functools import wraps
from inspect import signature
from typing import Any

import numpy as np

from opdiff import reference

from ..arithmetic import wide_sum
from ..kernel import Array, Gradients, Kernel

Formula = Callable[..., Any]
OPTIONS = ("alpha", "value", "rounding_mode")
REAL_VALUED = ("div", "atan2", "copysign")


def is_real(x: Array) -> bool:
    return "float" in x.dtype.name


def arguments(op: str, *args: Any, **kwargs: Any) -> list[Any]:
    """All of them in order, with the operands as arrays of the result's type."""
    call = signature(getattr(reference, op)).bind(*args, **kwargs)
    call.apply_defaults()
    given = call.arguments
    tensor = next(x for x in given.values() if isinstance(x, np.ndarray))
    promoted = op in REAL_VALUED and given.get("rounding_mode") is None and not is_real(tensor)
    dtype = np.float32 if promoted else tensor.dtype
    return [
        x if x is None or name in OPTIONS else np.asarray(x).astype(dtype)
        for name, x in given.items()
    ]


def forward(op: str, formula: Formula, checked: bool = True) -> Formula:
    @wraps(getattr(reference, op), assigned=("__name__",))
    def fn(*args: Any, **kwargs: Any) -> Array:
        if checked:
            getattr(reference, op)(*args, **kwargs)
        with np.errstate(all="ignore"):
            operands = arguments(op, *args, **kwargs)
            return np.array(formula(*operands)).astype(operands[0].dtype)

    return fn


def folded(gradient: Array, shape: tuple[int, ...]) -> Array:
    """Summed over the axes that were broadcast."""
    padded = (1,) * (gradient.ndim - len(shape)) + shape
    axes = tuple(a for a, n in enumerate(padded) if n == 1)
    return np.asarray(wide_sum(gradient, axes)).reshape(shape)


def backward(op: str, slopes: Formula, fold: Formula = folded) -> Callable[..., Gradients]:
    def vjp(upstream: Array, *args: Any, **kwargs: Any) -> Gradients:
        given = signature(getattr(reference, op)).bind(*args, **kwargs).arguments
        names = signature(getattr(reference, op)).parameters
        with np.errstate(all="ignore"):
            terms = zip(names, slopes(upstream, *arguments(op, *args, **kwargs)), strict=False)
            return {
                name: fold(np.asarray(term), given[name].shape).astype(upstream.dtype)
                for name, term in terms
                if isinstance(given.get(name), np.ndarray)
            }

    return vjp


def times(x: Array, alpha: float) -> Array:
    return x if alpha == 1 else x * np.asarray(alpha).astype(x.dtype)


def floor_divide(a: Array, b: Array) -> Any:
    return np.floor(a / b) if is_real(a) else a // b


def divide(a: Array, b: Array, mode: str | None) -> Any:
    if mode == "trunc":
        return np.trunc(a / b) if is_real(a) else a // b + ((a % b != 0) & ((a < 0) != (b < 0)))
    return floor_divide(a, b) if mode else a / b


def power(base: Array, exponent: Array) -> Any:
    """On flat copies, since for a lone exponent NumPy may take a square root."""
    base, exponent = np.broadcast_arrays(base, exponent)
    return np.power(np.append(base, base), np.append(exponent, exponent))[: base.size].reshape(
        base.shape
    )


def remainder(a: Array, b: Array) -> Array:
    rest = np.fmod(a, b)
    return np.where((rest != 0) & ((rest < 0) != (b < 0)), rest + b, rest)


def maximum(a: Array, b: Array) -> Array:
    return np.where((a > b) | (a != a), a, b)


def minimum(a: Array, b: Array) -> Array:
    return np.where((a < b) | (a != a), a, b)


def to_winner(wins: Formula) -> Formula:
    return lambda g, a, b: (np.where(wins(a, b), g, 0), np.where(wins(a, b), 0, g))


def logaddexp(a: Array, b: Array) -> Any:
    larger = maximum(a, b)
    return np.where(np.isinf(larger), larger, larger + np.log1p(np.exp(-abs(a - b))))


def clamp(x: Array, low: Array | None, high: Array | None) -> Array:
    x = x if low is None else maximum(x, low)
    return x if high is None else minimum(x, high)


def max_first(x: Array, low: Array | None, high: Array | None) -> Array:
    return clamp(clamp(x, None, high), low, None)


def widened(formula: Formula, dtype: type) -> Formula:
    return lambda *operands: formula(*(x.astype(dtype) for x in operands))


TABLE: dict[str, tuple[Formula, Formula | None]] = {
    "add": (lambda a, b, alpha: a + times(b, alpha), lambda g, a, b, alpha: (g, times(g, alpha))),
    "sub": (lambda a, b, alpha: a - times(b, alpha), lambda g, a, b, alpha: (g, -times(g, alpha))),
    "mul": (np.multiply, lambda g, a, b: (g * b, g * a)),
    "div": (divide, lambda g, a, b, mode: (g * 0, g * 0) if mode else (g / b, -(g / b) * (a / b))),
    "pow": (power, None),
    "remainder": (remainder, lambda g, a, b: (g, -g * np.floor(a / b))),
    "floor_divide": (floor_divide, None),
    "maximum": (maximum, to_winner(np.greater)),
    "minimum": (minimum, to_winner(np.less_equal)),
    "fmax": (lambda a, b: np.where((a > b) | (b != b), a, b), None),
    "fmin": (lambda a, b: np.where((a < b) | (b != b), a, b), None),
    "atan2": (np.arctan2, None),
    "hypot": (np.hypot, None),
    "logaddexp": (logaddexp, lambda g, a, b: (g * sigmoid(a - b), g * sigmoid(b - a))),
    "copysign": (lambda a, b: np.where(np.signbit(b), -abs(a), abs(a)), None),
    "heaviside": (lambda x, at_zero: np.where(x == 0, at_zero, x > 0), None),
    "lerp": (
        lambda a, b, w: (1 - w) * a + w * b,
        lambda g, a, b, w: (g * (1 - w), g * w, g * (b - a)),
    ),
    "clamp": (clamp, None),
    "addcmul": (
        lambda x, a, b, value: x + times(a, value) * b,
        lambda g, x, a, b, value: (g, times(g, value) * b, g * times(a, value)),
    ),
    "addcdiv": (
        lambda x, a, b, value: x + times(a / b, value),
        lambda g, x, a, b, value: (g, times(g, value) / b, -times(g / b, value) * (a / b)),
    ),
}


def sigmoid(x: Array) -> Any:
    return 1 / (1 + np.exp(-x))


BASE = {
    op: Kernel(f"{op}/numpy", op, forward(op, formula), vjp=slopes and backward(op, slopes))
    for op, (formula, slopes) in TABLE.items()
}
CORRECT = list(BASE.values())


def wrong(op: str, fault: str, kind: str, formula: Formula) -> Kernel:
    return BASE[op].with_fault(fault, kind, fn=forward(op, formula))


def wrong_slopes(op: str, fault: str, slopes: Formula, fold: Formula = folded) -> Kernel:
    return BASE[op].with_fault(fault, "gradient", vjp=backward(op, slopes, fold))


def first_copy(gradient: Array, shape: tuple[int, ...]) -> Array:
    """Sums over leading axes, but not over an axis of length 1."""
    gradient = gradient.sum(tuple(range(gradient.ndim - len(shape))))
    return np.asarray(gradient[tuple(map(slice, shape))]) if gradient.size else np.zeros(shape)


def whole_vectors(a: Array, b: Array) -> Array:
    """Leaves out the tail of a long tensor."""
    out = np.array(a * b).ravel()
    out[max(out.size // 64 * 64, 64) :] = 0
    return out.reshape(np.broadcast(a, b).shape)


def in_memory_order(x: Array, at_zero: Array) -> Any:
    return np.where(x.ravel("K").reshape(x.shape) == 0, at_zero, x > 0)


def cycled(a: Array, b: Array) -> Any:
    """Repeats `b` where the shapes do not broadcast."""
    try:
        return minimum(a, b)
    except ValueError:
        return minimum(a, np.resize(b, a.shape))


FAULTY = [
    wrong_slopes(
        "add", "inner-axes-not-summed", lambda g, a, b, alpha: (g, times(g, alpha)), first_copy
    ),
    wrong_slopes("sub", "gradient-without-alpha", lambda g, a, b, alpha: (g, -g)),
    wrong("mul", "tail-left-out", "size", whole_vectors),
    wrong("div", "trunc-floors", "mode", lambda a, b, mode: divide(a, b, mode and "floor")),
    wrong(
        "pow",
        "exp-of-log",
        "precision",
        lambda x, e: (
            np.where(x > 0, np.exp(e * np.log(x)), power(x, e)) if is_real(x) else power(x, e)
        ),
    ),
    wrong("remainder", "by-the-quotient", "precision", lambda a, b: a - floor_divide(a, b) * b),
    wrong(
        "floor_divide",
        "integers-through-float64",
        "special",
        lambda a, b: floor_divide(a, b) if is_real(a) else np.floor(a / b),
    ),
    wrong_slopes("maximum", "ties-get-it-twice", lambda g, a, b: (g * (a >= b), g * (b >= a))),
    BASE["minimum"].with_fault("shapes-unchecked", "invalid", fn=forward("minimum", cycled, False)),
    wrong("fmax", "second-nan-wins", "special", lambda a, b: np.where(a > b, a, b)),
    wrong("fmin", "nan-wins", "special", minimum),
    wrong("atan2", "negative-zero-lost", "special", lambda y, x: np.arctan2(y + 0, x)),
    wrong("hypot", "squares-overflow", "special", lambda a, b: np.sqrt(a * a + b * b)),
    wrong("logaddexp", "in-float32", "precision", widened(logaddexp, np.float32)),
    wrong("copysign", "by-comparison", "special", lambda a, b: np.where(b < 0, -abs(a), abs(a))),
    wrong("heaviside", "strides-ignored", "layout", in_memory_order),
    wrong_slopes(
        "lerp", "weight-gradient-reversed", lambda g, a, b, w: (g - g * w, g * w, g * (a - b))
    ),
    wrong("clamp", "min-wins", "mode", max_first),
    wrong_slopes("addcmul", "gradient-without-value", lambda g, x, a, b, value: (g, g * b, g * a)),
    wrong("addcdiv", "value-scales-all", "mode", lambda x, a, b, value: times(x + a / b, value)),
]
