"""Complex numbers and their parts: real and imaginary, or length and angle."""

import numpy as np
from numpy.typing import ArrayLike

from . import arguments
from .arguments import Array, common_shape, data, from_parts, is_floating, real_or_complex


def floating(name: str, value: ArrayLike) -> Array:
    if not is_floating(x := data(name, value)):
        raise TypeError(f"{name} must be floating, not {x.dtype}")
    return x


def only_complex(value: ArrayLike) -> Array:
    if (z := real_or_complex("input", value)).dtype.kind != "c":
        raise TypeError("input must be complex")
    return z


def complex(real: ArrayLike, imag: ArrayLike) -> Array:
    """real + i·imag. The two broadcast, and each part is kept as it is."""
    a, b = floating("real", real), floating("imag", imag)
    common_shape(real=a.shape, imag=b.shape)
    return from_parts(a, b)


def polar(abs: ArrayLike, angle: ArrayLike) -> Array:
    """abs·cos(angle) + i·abs·sin(angle). The two broadcast."""
    length, turn = floating("abs", abs), floating("angle", angle)
    common_shape(abs=length.shape, angle=turn.shape)
    return from_parts(length * np.cos(turn), length * np.sin(turn))


def real(input: ArrayLike) -> Array:
    """The real part. That of a real number is the number itself."""
    return np.array(real_or_complex("input", input).real)


def imag(input: ArrayLike) -> Array:
    """The imaginary part, of a complex input only."""
    return np.array(only_complex(input).imag)


def conj(input: ArrayLike) -> Array:
    """Change the sign of the imaginary part, also of a zero. A real number stays as it is."""
    x = real_or_complex("input", input)
    return np.array(x.conj() if x.dtype.kind == "c" else x)


def angle(input: ArrayLike) -> Array:
    """atan2(imag, real), from −π to π. On the negative axis, the sign of the zero picks the end.

    For a real input it is π below zero, and 0 from zero on.
    """
    x = real_or_complex("input", input)
    if x.dtype.kind == "c":
        return np.asarray(np.arctan2(x.imag, x.real))
    return np.where(np.isnan(x), np.nan, np.pi * (x < 0))


def sgn(input: ArrayLike) -> Array:
    """input/|input|, and 0 for 0. An infinite number gives the direction of its `angle`."""
    x = real_or_complex("input", input)
    if x.dtype.kind != "c":
        return np.array(x if x.dtype == bool else np.sign(x))
    parts = arguments.view_as_real(x.copy())
    parts = np.where(np.isinf(x)[..., None], np.sign(parts) * np.isinf(parts), parts)
    # With the larger part near 1, the length can neither overflow nor lose digits.
    parts = np.ldexp(parts, -np.frexp(abs(parts).max(-1, keepdims=True))[1])
    length = np.where(x == 0, 1, np.hypot(parts[..., 0], parts[..., 1]))
    return from_parts(parts[..., 0] / length, parts[..., 1] / length)


def view_as_real(input: ArrayLike) -> Array:
    """The real and the imaginary part, along a new last axis."""
    return arguments.view_as_real(only_complex(input).copy())


def view_as_complex(input: ArrayLike) -> Array:
    """The inverse of `view_as_real`."""
    x = floating("input", input)
    if x.shape[-1:] != (2,):
        raise ValueError(f"the last axis of input must have 2 elements, but its shape is {x.shape}")
    return from_parts(x[..., 0], x[..., 1])
