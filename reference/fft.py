"""The discrete Fourier transform of real signals."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from .arguments import Array, axis_of, data, integer, one_of

NORM_POWERS = {"backward": 0.0, "forward": 1.0, "ortho": 0.5}
"""The transform of n points is divided by this power of n."""


@dataclass(frozen=True)
class Transform:
    signals: Array
    """The input with the transformed axis last, cut or padded with zeros to n points."""
    axis: int
    scale: float

    @property
    def n(self) -> int:
        return int(self.signals.shape[-1])


def with_length(x: Array, length: int) -> Array:
    """Cut the last axis to `length`, or pad it with zeros."""
    kept = x[..., :length]
    return np.concatenate([kept, np.zeros((*x.shape[:-1], length - kept.shape[-1]), x.dtype)], -1)


def read_rfft(input: ArrayLike, n: int | None, dim: int, norm: str | None) -> Transform:
    x = data("input", input).astype(np.float64, copy=False)
    if x.ndim == 0:
        raise IndexError("input must have an axis to transform, but is 0-d")
    axis = axis_of("dim", dim, x.ndim)
    if n is None and x.shape[axis] == 0:
        raise ValueError("input has no points along dim, so n must be given")
    n = x.shape[axis] if n is None else integer("n", n, least=1)
    one_of("norm", norm := "backward" if norm is None else norm, NORM_POWERS)
    return Transform(with_length(np.moveaxis(x, axis, -1), n), axis, n ** -NORM_POWERS[norm])


def fft_rfft(
    input: ArrayLike, n: int | None = None, dim: int = -1, norm: str | None = None
) -> Array:
    """out[k] = scale · Σⱼ input[j] · exp(−2πi·jk/n) along `dim`, for k from 0 to n // 2.

    The other frequencies are left out, since they are the conjugates of these.
    """
    call = read_rfft(input, n, dim, norm)
    return np.moveaxis(np.fft.rfft(call.signals) * call.scale, -1, call.axis)
