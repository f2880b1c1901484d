"""The discrete Fourier transforms. Over the transformed axes, each of them is

    out[k] = scale · Σⱼ input[j] · exp(∓2πi·jk/n)

The spectrum of a real signal has X[−k] = conj(X[k]), so half of its last axis says all. A `Kind`
gives the sign of the exponent, and the side that holds only such a half.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from .arguments import Array, Ints, axes_of, axis_of, data, integer, one_of, real_or_complex
from .shape import integer_list

NORM_POWERS = {"backward": 0.0, "forward": 1.0, "ortho": 0.5}
"""A transform of n points is divided by this power of n, and its inverse by the rest of n."""


@dataclass(frozen=True)
class Kind:
    inverse: bool
    """Whether the exponent is positive."""
    half: Literal["input", "output"] | None = None
    """The side that has only the entries 0 to n // 2 of the last axis. The other side is real."""


FFT, IFFT = Kind(False), Kind(True)
RFFT, IRFFT = Kind(False, "output"), Kind(True, "input")
HFFT, IHFFT = Kind(False, "input"), Kind(True, "output")


@dataclass(frozen=True)
class Transform:
    """A call's arguments. Its methods work on arrays whose transformed axes come last."""

    kind: Kind
    axes: tuple[int, ...]
    sizes: tuple[int, ...]
    """The number of points n along each axis, which a half does not show."""
    scale: float

    @property
    def last(self) -> tuple[int, ...]:
        return tuple(range(-len(self.axes), 0))

    def lengths(self, side: str) -> tuple[int, ...]:
        """Return the lengths of the transformed axes in the "input" or in the "output"."""
        halved = self.kind.half == side
        return (*self.sizes[:-1], self.sizes[-1] // 2 + 1) if halved else self.sizes

    @property
    def copies(self) -> Array:
        """How often each entry of the input counts. Most of a half stand for two."""
        if self.kind.half != "input":
            return np.ones(())
        n = self.sizes[-1]
        return np.where(2 * np.arange(n // 2 + 1) % n == 0, 1.0, 2.0)

    def signals(self, x: Array) -> Array:
        """Put the transformed axes of an input last, and cut or pad them to the points in use."""
        return with_lengths(np.moveaxis(x, self.axes, self.last), self.lengths("input"))

    def in_place(self, x: Array) -> Array:
        """Move the transformed axes back to where the call has them."""
        return np.moveaxis(x, self.last, self.axes)

    def of(self, signals: Array) -> Array:
        """Transform the signals. An entry and its conjugate add up to twice the real part."""
        whole = dft(signals * self.copies, self.sizes, self.kind.inverse) * self.scale
        out = with_lengths(whole, self.lengths("output"))
        return out.real if self.kind.half == "input" else out


def with_lengths(x: Array, lengths: Sequence[int]) -> Array:
    """Cut the last axes to these lengths, or pad them with zeros."""
    first = x.ndim - len(lengths)
    out = np.zeros((*x.shape[:first], *lengths), x.dtype)
    kept: Any = (..., *(slice(min(pair)) for pair in zip(x.shape[first:], lengths, strict=True)))
    out[kept] = x[kept]
    return out


def dft(x: Array, sizes: Sequence[int], inverse: bool) -> Array:
    """Return the sums without a scale, over the last axes. Missing points count as zeros."""
    z, last = with_lengths(x, sizes).astype(np.complex128), range(-len(sizes), 0)
    return np.fft.ifftn(z, axes=last, norm="forward") if inverse else np.fft.fftn(z, axes=last)


def read(
    kind: Kind, input: ArrayLike, dim: Any, norm: str | None, **points: Any
) -> tuple[Array, Transform]:
    """Read a call. `points` holds its `n` for one axis, or its `s` for any number of them."""
    x = (data if kind.half == "output" else real_or_complex)("input", input)
    ((name, given),) = points.items()
    if name == "n":
        asked = None if given is None else [integer("n", given, least=1)]
        dim = integer("dim", dim)
    else:
        asked = None if given is None else integer_list("s", given, least=-1)
    if dim is None:
        dim = list(range(-(x.ndim if asked is None else len(asked)), 0))
    axes = axes_of("dim", dim, x.ndim)
    if axes and x.ndim == 0:
        raise IndexError("input must have an axis to transform, but is 0-d")
    if kind.half and not axes:
        raise ValueError("dim must name an axis at least")
    sizes = [x.shape[axis] for axis in axes]
    if kind.half == "input":
        sizes[-1] = 2 * (sizes[-1] - 1)
    if asked is not None:
        if len(asked) != len(axes):
            raise ValueError(f"s must have one value for each of dim {dim}, not {given}")
        if 0 in asked:
            raise ValueError(f"s must hold positive numbers or -1, not {given}")
        sizes = [own if n == -1 else n for own, n in zip(sizes, asked, strict=True)]
    if min(sizes, default=1) < 1:
        raise ValueError(f"input has too few points along dim, so {name} must be given")
    one_of("norm", norm := "backward" if norm is None else norm, NORM_POWERS)
    power = 1 - NORM_POWERS[norm] if kind.inverse else NORM_POWERS[norm]
    x = x if x.dtype.kind == "c" else x.astype(np.float64, copy=False)
    return x, Transform(kind, axes, tuple(sizes), prod(sizes) ** -power)


def transform(kind: Kind, input: ArrayLike, dim: Any, norm: str | None, **points: Any) -> Array:
    x, call = read(kind, input, dim, norm, **points)
    return call.in_place(call.of(call.signals(x)))


def fft_fft(
    input: ArrayLike, n: int | None = None, dim: int = -1, norm: str | None = None
) -> Array:
    """out[k] = scale · Σⱼ input[j] · exp(−2πi·jk/n) along `dim`, which is cut or padded to n."""
    return transform(FFT, input, dim, norm, n=n)


def fft_ifft(
    input: ArrayLike, n: int | None = None, dim: int = -1, norm: str | None = None
) -> Array:
    """The inverse of `fft_fft`. Its exponent is positive, and its scale is 1/n by default."""
    return transform(IFFT, input, dim, norm, n=n)


def fft_rfft(
    input: ArrayLike, n: int | None = None, dim: int = -1, norm: str | None = None
) -> Array:
    """The frequencies 0 to n // 2 of `fft_fft`, for a real signal. The rest are conjugates."""
    return transform(RFFT, input, dim, norm, n=n)


def fft_irfft(
    input: ArrayLike, n: int | None = None, dim: int = -1, norm: str | None = None
) -> Array:
    """The inverse of `fft_rfft`, with n points. By default n is even.

    The entries 0 and n/2 are their own conjugates, so their imaginary parts are ignored.
    """
    return transform(IRFFT, input, dim, norm, n=n)


def fft_hfft(
    input: ArrayLike, n: int | None = None, dim: int = -1, norm: str | None = None
) -> Array:
    """The real spectrum of a Hermitian signal of n points, of which `input` is the first half."""
    return transform(HFFT, input, dim, norm, n=n)


def fft_ihfft(
    input: ArrayLike, n: int | None = None, dim: int = -1, norm: str | None = None
) -> Array:
    """The inverse of `fft_hfft`: the entries 0 to n // 2 of `fft_ifft`, for a real spectrum."""
    return transform(IHFFT, input, dim, norm, n=n)


def fft_fftn(
    input: ArrayLike, s: Ints | None = None, dim: Ints | None = None, norm: str | None = None
) -> Array:
    """`fft_fft` along each of `dim`, by default all axes or the last len(s). −1 keeps a length."""
    return transform(FFT, input, dim, norm, s=s)


def fft_ifftn(
    input: ArrayLike, s: Ints | None = None, dim: Ints | None = None, norm: str | None = None
) -> Array:
    """`fft_ifft` along each of `dim`."""
    return transform(IFFT, input, dim, norm, s=s)


def fft_rfftn(
    input: ArrayLike, s: Ints | None = None, dim: Ints | None = None, norm: str | None = None
) -> Array:
    """`fft_rfft` along the last of `dim`, and then `fft_fft` along the others."""
    return transform(RFFT, input, dim, norm, s=s)


def fft_irfftn(
    input: ArrayLike, s: Ints | None = None, dim: Ints | None = None, norm: str | None = None
) -> Array:
    """`fft_ifft` along all but the last of `dim`, and then `fft_irfft` along that.

    So whatever no real signal could have given is ignored.
    """
    return transform(IRFFT, input, dim, norm, s=s)


def fft_fft2(
    input: ArrayLike, s: Ints | None = None, dim: Ints = (-2, -1), norm: str | None = None
) -> Array:
    """`fft_fftn`, by default over the last two axes."""
    return transform(FFT, input, dim, norm, s=s)


def fft_ifft2(
    input: ArrayLike, s: Ints | None = None, dim: Ints = (-2, -1), norm: str | None = None
) -> Array:
    """`fft_ifftn`, by default over the last two axes."""
    return transform(IFFT, input, dim, norm, s=s)


def fft_rfft2(
    input: ArrayLike, s: Ints | None = None, dim: Ints = (-2, -1), norm: str | None = None
) -> Array:
    """`fft_rfftn`, by default over the last two axes."""
    return transform(RFFT, input, dim, norm, s=s)


def fft_irfft2(
    input: ArrayLike, s: Ints | None = None, dim: Ints = (-2, -1), norm: str | None = None
) -> Array:
    """`fft_irfftn`, by default over the last two axes."""
    return transform(IRFFT, input, dim, norm, s=s)


def shifted(input: ArrayLike, dim: Ints | None, direction: int) -> Array:
    x = real_or_complex("input", input)
    dims = range(x.ndim) if dim is None else integer_list("dim", dim)
    if not (x.ndim and dims):
        raise ValueError(f"there is no axis to shift, with dim={dim} and the shape {x.shape}")
    for axis in (axis_of("dim", each, x.ndim) for each in dims):
        x = np.roll(x, direction * (x.shape[axis] // 2), axis)
    return x


def fft_fftshift(input: ArrayLike, dim: Ints | None = None) -> Array:
    """Roll each of `dim`, by default all axes, so that frequency 0 comes to the place n // 2."""
    return shifted(input, dim, 1)


def fft_ifftshift(input: ArrayLike, dim: Ints | None = None) -> Array:
    """The inverse of `fft_fftshift`. The two differ where n is odd."""
    return shifted(input, dim, -1)
