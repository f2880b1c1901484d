"""Operators that rescale each element by a statistic of its neighbours."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .arguments import (
    Array,
    axes_of,
    axis_of,
    converted,
    integer,
    is_complex,
    is_floating,
    not_negative,
    number,
    real_or_complex,
)
from .standardising import channel_axis, floating, power_of_two, read_norm

Axes = tuple[int, ...]


def read_softmax(input: ArrayLike, dim: int | None, dtype: Any) -> tuple[Array, Axes]:
    x = converted("input", input, dtype)
    if dtype is not None and not is_floating(x):
        raise TypeError(f"dtype must be a floating type, not {dtype}")
    torch_default = 0 if x.ndim in (0, 1, 3) else 1
    axis = torch_default if dim is None else axis_of("dim", dim, x.ndim)
    return floating("input", x), (axis,) if x.ndim else ()


def _below_maximum(input: ArrayLike, dim: int | None, dtype: Any) -> tuple[Array, Array]:
    """Return x − max(x) and the sum of its exponentials, which cannot overflow."""
    x, axes = read_softmax(input, dim, dtype)
    shifted = x - x.max(axes, keepdims=True, initial=-np.inf)
    return shifted, np.exp(shifted).sum(axes, keepdims=True)


@np.errstate(all="ignore")
def softmax(input: ArrayLike, dim: int | None = None, dtype: Any = None) -> Array:
    """exp(x) / Σexp(x) along `dim`. A slice that holds NaN or +inf, or only −inf, gives NaN."""
    shifted, total = _below_maximum(input, dim, dtype)
    return np.asarray(np.exp(shifted) / total)


@np.errstate(all="ignore")
def log_softmax(input: ArrayLike, dim: int | None = None, dtype: Any = None) -> Array:
    """x − log Σexp(x) along `dim`, and NaN where `softmax` is."""
    shifted, total = _below_maximum(input, dim, dtype)
    return np.asarray(shifted - np.log(total))


def layer_norm(
    input: ArrayLike,
    normalized_shape: Sequence[int],
    weight: ArrayLike | None = None,
    bias: ArrayLike | None = None,
    eps: float = 1e-5,
) -> Array:
    """(x − mean) / √(variance + eps) · weight + bias, over the last axes."""
    return read_norm(locals()).out()


def rms_norm(
    input: ArrayLike,
    normalized_shape: Sequence[int],
    weight: ArrayLike | None = None,
    eps: float | None = None,
) -> Array:
    """x / √(mean(x²) + eps) · weight, over the last axes.

    By default `eps` is the machine epsilon of float64 for that type, and else that of float32.
    """
    return read_norm(locals()).out()


def group_norm(
    input: ArrayLike,
    num_groups: int,
    weight: ArrayLike | None = None,
    bias: ArrayLike | None = None,
    eps: float = 1e-5,
    *,
    data_format: str | None = None,
) -> Array:
    """As `layer_norm`, over each sample's groups of adjacent channels. `weight` is per channel."""
    return read_norm(locals()).out()


def instance_norm(
    input: ArrayLike,
    running_mean: ArrayLike | None = None,
    running_var: ArrayLike | None = None,
    weight: ArrayLike | None = None,
    bias: ArrayLike | None = None,
    use_input_stats: bool = True,
    momentum: float = 0.1,
    eps: float = 1e-5,
) -> Array:
    """As `batch_norm`, with statistics for each sample. The running ones follow their average."""
    return read_norm(locals()).out()


def batch_norm(
    input: ArrayLike,
    running_mean: ArrayLike | None,
    running_var: ArrayLike | None,
    weight: ArrayLike | None = None,
    bias: ArrayLike | None = None,
    training: bool = False,
    momentum: float = 0.1,
    eps: float = 1e-5,
    *,
    data_format: str | None = None,
) -> Array:
    """Standardise each channel, with its own statistics in training and else the running ones.

    In training a kernel also moves the running statistics a share `momentum` of the way to the
    mean and the unbiased variance. This function leaves them alone; the bounds have the update.
    """
    return read_norm(locals()).out()


def read_channels(input: ArrayLike, size: int, data_format: str | None) -> tuple[Array, int]:
    """Return the input of `local_response_norm` and the axis of its channels."""
    x = floating("input", input, 3)
    integer("size", size, 1)
    return x, channel_axis(data_format, x.ndim)


def window_sums(x: Array, axis: int, before: int, after: int) -> Array:
    """Add to each element its neighbours along `axis`, as far as there are any."""
    lines = np.moveaxis(x, axis, 0)
    total = lines.copy()
    for shift in range(1, min(before + 1, len(lines))):
        total[shift:] += lines[:-shift]
    for shift in range(1, min(after + 1, len(lines))):
        total[:-shift] += lines[shift:]
    return np.moveaxis(total, 0, axis)


@np.errstate(all="ignore")
def local_response_norm(
    input: ArrayLike,
    size: int,
    alpha: float = 1e-4,
    beta: float = 0.75,
    k: float = 1.0,
    *,
    data_format: str | None = None,
) -> Array:
    """x / (k + alpha / size · Σx²)^beta, over `size` adjacent channels.

    A window of even size has one more channel before its own than after it.
    """
    x, axis = read_channels(input, size, data_format)
    mean = window_sums(x**2, axis, size // 2, (size - 1) // 2) / size
    base = number("k", k) + number("alpha", alpha) * mean
    return np.asarray(x / base ** number("beta", beta))


def read_vectors(input: ArrayLike, dim: Any) -> tuple[Array, Axes]:
    """Return the input of `normalize` and its axes. A `dim` of None or () means every axis."""
    x = real_or_complex("input", input)
    x = x if is_complex(x) else floating("input", input)
    axes = () if dim is None else axes_of("dim", dim, x.ndim)
    return x, axes if axes and x.ndim else tuple(range(x.ndim))


def p_norm(x: Array, p: float, axes: Axes) -> Array:
    if p == 0:
        return np.asarray(np.sum(x != 0, axes, keepdims=True), np.float64)
    if p == np.inf:
        return np.asarray(np.max(abs(x), axes, keepdims=True, initial=0))
    if p == -np.inf:
        return np.asarray(np.min(abs(x), axes, keepdims=True, initial=np.inf))
    return np.asarray(np.sum(abs(x) ** p, axes, keepdims=True) ** (1 / p))


@np.errstate(all="ignore")
def normalize(
    input: ArrayLike, p: float = 2.0, dim: int | Sequence[int] | None = 1, eps: float = 1e-12
) -> Array:
    """x / max(‖x‖ₚ, eps) along `dim`. The 0-norm counts the elements that are not zero."""
    x, axes = read_vectors(input, dim)
    p, eps = number("p", p), not_negative("eps", eps)
    unit = power_of_two(x, axes) if 0 < p < np.inf else 1
    return np.asarray(x / unit / np.maximum(p_norm(x / unit, p, axes), eps / unit))
