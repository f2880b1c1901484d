"""Activation functions. NaN stays NaN, and at an infinity each has its limit."""

import numpy as np
from numpy.typing import ArrayLike

from . import complex_functions as functions
from .arguments import Array, axis_of, data, is_channels_last, not_negative, number, one_of, real
from .binary import numeric
from .unary import each, special

SELU_ALPHA, SELU_SCALE = 1.6732632423543772, 1.0507009873554805
GELU_CUBIC = 0.044715


def gated(x: Array, gate: Array | float) -> Array:
    """Return x·gate. A gate of zero gives 0 even for an infinite x."""
    return np.where(np.isinf(x) & (gate == 0), 0, x * gate)


def relu(input: ArrayLike) -> Array:
    return hardtanh(input, 0, np.inf)


def relu6(input: ArrayLike) -> Array:
    return hardtanh(input, 0, 6)


def hardtanh(input: ArrayLike, min_val: float = -1.0, max_val: float = 1.0) -> Array:
    """For integers the limits are truncated to the input's type."""
    low, high = number("min_val", min_val), number("max_val", max_val)
    if low > high:
        raise ValueError(f"min_val must not exceed max_val, but {low} > {high}")

    def integers(x: Array) -> Array:
        kind = np.iinfo(numeric(x).dtype)
        least, most = (int(min(max(limit, kind.min), kind.max)) for limit in (low, high))
        return np.asarray(x.clip(least, most))

    return each(input, lambda x: x.clip(low, high), integers)


def leaky_relu(input: ArrayLike, negative_slope: float = 0.01) -> Array:
    slope = number("negative_slope", negative_slope)
    return each(input, lambda x: np.where(x > 0, x, gated(x, slope)))


def prelu(input: ArrayLike, weight: ArrayLike, *, data_format: str | None = None) -> Array:
    """`leaky_relu` with one slope for all channels, or one for each."""
    slopes = channel_slopes(data("input", input), weight, data_format)
    return each(input, lambda x: np.where(x > 0, x, gated(x, slopes)))


def channel_slopes(x: Array, weight: ArrayLike, data_format: str | None) -> Array:
    """Reshape `weight` to broadcast against `x`. With fewer than two axes, `x` has one channel."""
    slopes = real("weight", weight, 0, 1)
    # As in Paddle, "NCHW" and "NHWC" serve for any rank.
    axis = x.ndim - 1 if is_channels_last(data_format, 2) else 1
    channels = x.shape[axis] if x.ndim > 1 else 1
    if slopes.size not in (1, channels):
        raise ValueError(f"weight has {slopes.size} values, but input has {channels} channels")
    return slopes.reshape([slopes.size if a == axis else 1 for a in range(x.ndim)])


def elu(input: ArrayLike, alpha: float = 1.0) -> Array:
    a = number("alpha", alpha)
    return each(input, lambda x: np.where(x > 0, x, a * np.expm1(x)))


def selu(input: ArrayLike) -> Array:
    return each(input, lambda x: SELU_SCALE * elu(x, SELU_ALPHA))


def celu(input: ArrayLike, alpha: float = 1.0) -> Array:
    if (a := number("alpha", alpha)) == 0:
        raise ValueError("alpha must not be 0")
    return each(input, lambda x: np.where(x > 0, x, a * np.expm1(x / a)))


def gelu(input: ArrayLike, approximate: str = "none") -> Array:
    """x·Φ(x), or with Φ(x) ≈ (1 + tanh(√(2/π)·(x + 0.044715·x³)))/2."""
    one_of("approximate", approximate, ("none", "tanh"))
    if approximate == "none":
        return each(input, lambda x: gated(x, special().ndtr(x)))
    # (1 + tanh(t))/2 is sigmoid(2t), which does not cancel.
    scale = 2 * np.sqrt(2 / np.pi)
    return each(input, lambda x: gated(x, sigmoid(scale * (x + GELU_CUBIC * x * x * x))))


def sigmoid(input: ArrayLike) -> Array:
    return each(
        input, lambda x: np.exp(np.minimum(x, 0)) / (1 + np.exp(-abs(x))), plane=functions.sigmoid
    )


def logsigmoid(input: ArrayLike) -> Array:
    """For a complex input, it may be any logarithm."""
    return each(
        input,
        lambda x: -np.logaddexp(0, -x),
        plane=lambda z: -functions.logaddexp(np.zeros_like(z), -z),
    )


def silu(input: ArrayLike) -> Array:
    return each(input, lambda x: gated(x, sigmoid(x)), plane=lambda z: z * functions.sigmoid(z))


def mish(input: ArrayLike) -> Array:
    return each(input, lambda x: gated(x, np.tanh(np.logaddexp(0, x))))


def softplus(input: ArrayLike, beta: float = 1.0, threshold: float = 20.0) -> Array:
    """log(1 + exp(βx))/β, but x itself where βx is above the threshold."""
    b, limit = number("beta", beta), number("threshold", threshold)
    if b == 0:
        raise ValueError("beta must not be 0")
    return each(input, lambda x: np.where(b * x > limit, x, np.logaddexp(0, b * x) / b))


def softsign(input: ArrayLike) -> Array:
    return each(
        input,
        lambda x: np.where(np.isinf(x), np.sign(x), x / (1 + abs(x))),
        plane=lambda z: z / (1 + abs(z)),
    )


def hardsigmoid(input: ArrayLike) -> Array:
    return each(input, lambda x: relu6(x + 3) / 6)


def hardswish(input: ArrayLike) -> Array:
    return each(input, lambda x: gated(x, hardsigmoid(x)))


def hardshrink(input: ArrayLike, lambd: float = 0.5) -> Array:
    width = number("lambd", lambd)
    return each(input, lambda x: np.where(abs(x) <= width, 0, x))


def softshrink(input: ArrayLike, lambd: float = 0.5) -> Array:
    width = not_negative("lambd", lambd)
    return each(input, lambda x: np.where(abs(x) <= width, 0, x - np.copysign(width, x)))


def tanhshrink(input: ArrayLike) -> Array:
    return each(input, lambda x: x - np.tanh(x), plane=lambda z: z - np.tanh(z))


def glu(input: ArrayLike, dim: int = -1) -> Array:
    """The first half of `dim`, times the sigmoid of the second."""
    value, gate = halves(data("input", input), dim)
    return each(value, lambda x: x * sigmoid(gate))


def halves(x: Array, dim: int) -> list[Array]:
    if x.ndim == 0:
        raise ValueError("input must have an axis to halve")
    axis = axis_of("dim", dim, x.ndim)
    if x.shape[axis] % 2:
        raise ValueError(f"input must have an even length along dim, not {x.shape[axis]}")
    return np.split(x, 2, axis)
