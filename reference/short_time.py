"""The short-time Fourier transform, which transforms a signal frame by frame, and its inverse."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .arguments import (
    Array,
    flag,
    integer,
    is_complex,
    is_inexact,
    one_of,
    real_or_complex,
    view_as_real,
    with_rank,
)
from .fft import FFT, IFFT, IRFFT, RFFT, Transform
from .image import PAD_MODES, sources


@dataclass(frozen=True)
class Frames:
    """Where the frames lie in a signal. An array of frames ends in the axes (frame, point)."""

    source: Array
    """The sample at each point of each frame. `length` stands for none."""
    length: int
    window: Array
    """The window, padded with zeros to the length of a frame."""
    support: slice
    """Where the given window lies in that."""
    transform: Transform

    def cut(self, signal: Array) -> Array:
        padded = np.concatenate([signal, np.zeros((*signal.shape[:-1], 1), signal.dtype)], -1)
        return np.asarray(padded[..., self.source])

    def overlap_add(self, frames: Array) -> Array:
        """Add each point of each frame to its sample. This is the transpose of `cut`."""
        batch = frames.shape[:-2]
        out = np.zeros((*batch, self.length + 1), frames.dtype)
        places: Any = (..., self.source)
        np.add.at(out, places, np.broadcast_to(frames, (*batch, *self.source.shape)))
        return out[..., :-1]

    @cached_property
    def covered(self) -> Array:
        """Say which samples lie in some frame."""
        return np.bincount(self.source.ravel(), minlength=self.length)[: self.length] > 0

    @property
    def envelope(self) -> Array:
        """For each sample, Σ|window|² over the frames that hold it."""
        return self.overlap_add(abs(self.window) ** 2)


def read_window(n: int, win_length: Any, window: ArrayLike | None) -> tuple[Array, slice]:
    width = n if win_length is None else integer("win_length", win_length, least=1)
    if width > n:
        raise ValueError(f"win_length must be at most n_fft = {n}, not {width}")
    given = np.ones(width) if window is None else real_or_complex("window", window)
    if given.shape != (width,):
        raise ValueError(f"window must have the shape ({width},), not {given.shape}")
    left = (n - width) // 2
    padded = np.zeros(n, np.result_type(given, np.float64))
    padded[left : left + width] = given
    return padded, slice(left, left + width)


def read_hop(n: int, hop_length: Any) -> int:
    return integer("hop_length", n // 4 if hop_length is None else hop_length, least=1)


def read_stft(
    input: ArrayLike,
    n_fft: int,
    hop_length: int | None,
    win_length: int | None,
    window: ArrayLike | None,
    center: bool,
    pad_mode: str,
    normalized: bool,
    onesided: bool | None,
    return_complex: bool | None,
    align_to_window: bool | None,
) -> tuple[Array, Frames]:
    x = with_rank("input", real_or_complex("input", input), 1, 2)
    if not is_inexact(x):
        raise TypeError(f"input must be floating or complex, not {x.dtype}")
    n, length = integer("n_fft", n_fft, least=1), x.shape[-1]
    hop, (weights, support) = read_hop(n, hop_length), read_window(n, win_length, window)
    is_real = not is_complex(x, weights)
    half = is_real if onesided is None else flag("onesided", onesided)
    if half and not is_real:
        raise ValueError("onesided needs a real input and a real window")
    if return_complex is None and is_real:
        raise ValueError("return_complex must be given for a real input")
    if flag("center", center):
        one_of("pad_mode", pad_mode, PAD_MODES)
        if align_to_window is not None:
            raise ValueError("align_to_window needs center=False")
        most = {"reflect": length - 1, "circular": length}.get(pad_mode, n)
        if n // 2 > most or not (length or pad_mode == "constant"):
            raise ValueError(f"input has too few samples to be padded by {n // 2}: {length}")
        samples = sources(length, n // 2, n // 2, pad_mode)
    else:
        samples = np.arange(length)
    if len(samples) < n:
        raise ValueError(f"input has {length} samples, which fill no frame of n_fft = {n}")
    if flag("align_to_window", align_to_window):
        samples = sources(length, support.start, n - support.stop, "constant")
    source = np.lib.stride_tricks.sliding_window_view(samples, n)[::hop]
    scale = n**-0.5 if flag("normalized", normalized) else 1.0
    transform = Transform(RFFT if half else FFT, (-1,), (n,), scale)
    return x, Frames(source, length, weights, support, transform)


def stft(
    input: ArrayLike,
    n_fft: int,
    hop_length: int | None = None,
    win_length: int | None = None,
    window: ArrayLike | None = None,
    center: bool = True,
    pad_mode: str = "reflect",
    normalized: bool = False,
    onesided: bool | None = None,
    return_complex: bool | None = None,
    align_to_window: bool | None = None,
) -> Array:
    """out[k, t] = scale · Σⱼ window[j] · input[t·hop_length + j] · exp(−2πi·jk/n_fft).

    A short window lies in the middle of its frame. `center` pads both ends of the input by half a
    frame. With `align_to_window`, it is the window that starts at t·hop_length, and not the frame.
    """
    sizes, switches = (n_fft, hop_length, win_length), (normalized, onesided, return_complex)
    x, frames = read_stft(input, *sizes, window, center, pad_mode, *switches, align_to_window)
    out = frames.transform.of(frames.cut(x) * frames.window).mT.copy()
    return out if return_complex is None or return_complex else view_as_real(out)


def read_istft(
    input: ArrayLike,
    n_fft: int,
    hop_length: int | None,
    win_length: int | None,
    window: ArrayLike | None,
    center: bool,
    normalized: bool,
    onesided: bool | None,
    length: int | None,
    return_complex: bool,
) -> tuple[Array, Frames]:
    """Return the spectra, with the axes (frame, frequency), and where their frames lie."""
    z = with_rank("input", real_or_complex("input", input), 2, 3)
    if z.dtype.kind != "c" or not z.size:
        raise ValueError(f"input must be complex and not empty, but is {z.dtype} of {z.shape}")
    n, (rows, count) = integer("n_fft", n_fft, least=1), z.shape[-2:]
    hop, (weights, support) = read_hop(n, hop_length), read_window(n, win_length, window)
    if hop > support.stop - support.start:
        raise ValueError(f"hop_length = {hop} leaves gaps between the windows")
    half = rows != n if onesided is None else flag("onesided", onesided)
    if rows != (n // 2 + 1 if half else n):
        raise ValueError(f"input has {rows} frequencies, which do not fit n_fft = {n}")
    if flag("return_complex", return_complex) and half:
        raise ValueError("return_complex needs a spectrum that is not onesided")
    if is_complex(weights) and not return_complex:
        raise ValueError("a complex window needs return_complex")
    start = n // 2 * flag("center", center)
    whole = n + hop * (count - 1) - 2 * start
    length = whole if length is None else integer("length", length, least=1)
    source = hop * np.arange(count)[:, None] + np.arange(n) - start
    source = np.where((source >= 0) & (source < length), source, length)
    scale = n ** (-0.5 if flag("normalized", normalized) else -1.0)
    transform = Transform(IFFT if return_complex else IRFFT, (-1,), (n,), scale)
    frames = Frames(source, length, weights, support, transform)
    if (frames.overlap_add(1.0 * (weights != 0)) == 0)[frames.covered].any():
        raise ValueError("some sample has a weight of zero in every window, and cannot be restored")
    return z.mT, frames


def istft(
    input: ArrayLike,
    n_fft: int,
    hop_length: int | None = None,
    win_length: int | None = None,
    window: ArrayLike | None = None,
    center: bool = True,
    normalized: bool = False,
    onesided: bool | None = None,
    length: int | None = None,
    return_complex: bool = False,
) -> Array:
    """The signal whose `stft` is nearest to `input`: Σ conj(window)·frame / Σ|window|².

    The frames are the inverse transforms of the columns. A real signal is made from the
    frequencies 0 to n_fft // 2 alone. Samples that lie past the last frame are zeros.
    """
    sizes, switches = (n_fft, hop_length, win_length), (center, normalized, onesided)
    spectra, frames = read_istft(input, *sizes, window, *switches, length, return_complex)
    pieces = frames.transform.of(frames.transform.signals(spectra)) * frames.window.conj()
    return np.asarray(frames.overlap_add(pieces) / np.where(frames.covered, frames.envelope, 1))
