"""stft and istft, frame by frame with SciPy's transforms, in the data's own precision."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.fft

from opdiff import reference
from opdiff.adapters.native import COMPLEX, WIDE_FLOATS

from ..kernel import Array, Kernel

MODES = {"replicate": "edge", "circular": "wrap"}


@dataclass(frozen=True)
class ShortTime:
    centres_window: bool = True
    reflection: str = "reflect"
    envelope_power: int = 2
    envelope_has_edges: bool = True
    """Whether the envelope is summed for each sample, and is not that of the signal's middle."""

    def window(self, given: Array | None, width: int, n: int, like: Array) -> Array:
        left = (n - width) // 2 * self.centres_window
        window = np.ones(width, like.real.dtype) if given is None else given
        return np.pad(window, (left, n - width - left))

    def stft(
        self,
        input: Array,
        n_fft: int,
        hop_length: int | None = None,
        win_length: int | None = None,
        window: Array | None = None,
        center: bool = True,
        pad_mode: str = "reflect",
        normalized: bool = False,
        onesided: bool | None = None,
        return_complex: bool | None = None,
        align_to_window: bool | None = None,
    ) -> Array:
        framing = n_fft, hop_length, win_length, window, center, pad_mode
        right = reference.stft(
            input, *framing, normalized, onesided, return_complex, align_to_window
        )
        n, hop, width = n_fft, hop_length or n_fft // 4, win_length or n_fft
        weights, batch = self.window(window, width, n, input), [(0, 0)] * (input.ndim - 1)
        if center:
            mode: Any = (MODES | {"reflect": self.reflection}).get(pad_mode, pad_mode)
            input = np.pad(input, [*batch, (n // 2, n // 2)], mode)
        elif align_to_window:
            input = np.pad(input, [*batch, ((n - width) // 2, (n - width + 1) // 2)])
        starts = range(0, input.shape[-1] - n + 1, hop)
        frames = np.stack([input[..., at : at + n] * weights for at in starts], -1)
        out = scipy.fft.fft(frames, axis=-2, norm="ortho" if normalized else None)
        out = out[..., : right.shape[input.ndim - 1], :]
        return np.stack([out.real, out.imag], -1) if return_complex is False else out

    def istft(
        self,
        input: Array,
        n_fft: int,
        hop_length: int | None = None,
        win_length: int | None = None,
        window: Array | None = None,
        center: bool = True,
        normalized: bool = False,
        onesided: bool | None = None,
        length: int | None = None,
        return_complex: bool = False,
    ) -> Array:
        framing = n_fft, hop_length, win_length, window, center
        *_, length = reference.istft(
            input, *framing, normalized, onesided, length, return_complex
        ).shape
        n, hop, start = n_fft, hop_length or n_fft // 4, n_fft // 2 * center
        weights = self.window(window, win_length or n, n, input)
        back = scipy.fft.ifft if return_complex else scipy.fft.irfft
        frames = back(input, n, -2, "ortho" if normalized else None)
        end = n + hop * (input.shape[-1] - 1)
        total = np.zeros((*input.shape[:-2], max(end, start + length)), frames.dtype)
        envelope = (np.arange(total.shape[-1]) >= end).astype(input.real.dtype)
        for t, at in enumerate(range(0, end - n + 1, hop)):
            total[..., at : at + n] += frames[..., t] * weights.conj()
            envelope[at : at + n] += abs(weights) ** self.envelope_power
        if not self.envelope_has_edges:
            envelope[:] = envelope.max()
        return (total / envelope)[..., start : start + length]


STFT = Kernel("stft/scipy", "stft", ShortTime().stft, dtypes=(*WIDE_FLOATS, *COMPLEX))
ISTFT = Kernel("istft/scipy", "istft", ShortTime().istft, dtypes=COMPLEX)

CORRECT = [STFT, ISTFT]
FAULTY = [
    STFT.with_fault("window-at-the-start", "mode", fn=ShortTime(centres_window=False).stft),
    STFT.with_fault("reflection-repeats-edge", "mode", fn=ShortTime(reflection="symmetric").stft),
    ISTFT.with_fault("envelope-not-squared", "mode", fn=ShortTime(envelope_power=1).istft),
    ISTFT.with_fault("constant-envelope", "mode", fn=ShortTime(envelope_has_edges=False).istft),
]
