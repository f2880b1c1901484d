"""The bounds of stft and istft: that of a transform, with products and sums on discs around it."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ..arguments import Array, from_parts, is_complex, view_as_real
from ..fft import with_lengths
from ..short_time import Frames, read_istft, read_stft
from .complex_discs import Disc, product
from .expected import ANY_SPECIAL, Expected, Gradients, unjudged
from .fft import applied, transposed
from .precision import FLOAT64, Precision

LEAST_ENVELOPE = 1e-11
"""torch and Paddle take a smaller sum of squared windows for zero, and raise."""


def as_disc(x: Expected, p: Precision) -> Disc:
    return Disc.of(x.value, p).widened(x.error, x.special > 0)


def through(bound: Callable[[Array], Expected], x: Disc, gain: Array | float) -> Expected:
    """Bound a transform along the last axis of x, none of whose weights is above `gain`."""
    # Where a kernel's float64 may overflow on the way here, nothing is known.
    past = x.size > FLOAT64.largest
    out = bound(np.where(past, 0, x.value).astype(np.complex128))
    carried = gain * np.where(past, np.inf, x.radius).sum(-1, keepdims=True).astype(np.float64)
    special = np.asarray(ANY_SPECIAL * x.may_be_nonfinite.any(-1, keepdims=True))
    return replace(out, error=out.error + carried).allowing(special)


def window_gradient(terms: Disc, frames: Frames) -> Expected:
    """Sum the terms of the window's gradient over all frames and signals."""
    total = terms.summed(lambda part: part.sum(tuple(range(part.ndim - 1))))
    return total.map(lambda part: part[frames.support]).rounded(real=not is_complex(frames.window))


def in_parts(z: Expected) -> Expected:
    """Put the two parts along a new last axis. Which of them is not finite may vary."""
    both = unjudged(z, np.isnan(z.value)).map(lambda part: np.stack([part, part], -1))
    return replace(both, value=view_as_real(z.value.copy()))


def stft(p: Precision, **args: Any) -> Expected:
    """The bound of fft_fft for each frame, whose products with the window are off by 3v each."""
    x, frames = read_stft(**args)
    pieces, call = product(Disc.of(x, p).map(frames.cut), frames.window), frames.transform
    out = through(partial(applied, call, p=p), pieces, call.scale).map(np.matrix_transpose)
    return in_parts(out) if args["return_complex"] is False else out


def stft_gradient(p: Precision, upstream: Array, **args: Any) -> Gradients:
    """The bound of the transposed transform for each frame. Its products with the window, or with
    the input, are summed in any order.
    """
    x, frames = read_stft(**args)
    if args["return_complex"] is False:
        upstream = from_parts(upstream[..., 0], upstream[..., 1])
    pieces = transposed(frames.transform, upstream.mT, p, real=not is_complex(x, frames.window))
    back = as_disc(pieces, p)
    of_input = product(back, frames.window.conj()).summed(frames.overlap_add)
    gradients = {"input": of_input.rounded(pieces.scale, real=not is_complex(x))}
    if args["window"] is not None:
        gradients["window"] = window_gradient(product(back, frames.cut(x).conj()), frames)
    return gradients


def restored(spectra: Array, frames: Frames, p: Precision) -> tuple[Disc, Disc, Disc]:
    """Bound the frames, their weighted sum, and 1/Σ|window|², which is 0 past the last frame."""
    call, window = frames.transform, Disc.of(frames.window, p)
    pieces = as_disc(applied(call, call.signals(spectra), p), p)
    inverse = 1 / (window * window.conj()).summed(frames.overlap_add)
    total = product(pieces, window.conj()).summed(frames.overlap_add)
    return pieces, total, inverse.where(frames.covered, np.zeros(()))


def istft(p: Precision, **args: Any) -> Expected:
    """The bound of fft_ifft for each frame, carried through the products with the window, their
    sum in any order, and the division by the sum of the squared windows.
    """
    spectra, frames = read_istft(**args)
    _, total, inverse = restored(spectra, frames, p)
    faint = not (inverse.reach * LEAST_ENVELOPE < 1).all()
    reason = "the squared windows add up to nearly zero, or are not finite" if faint else None
    out = product(total, inverse).rounded(real=not args["return_complex"])
    return replace(out, may_raise=reason)


def istft_gradient(p: Precision, upstream: Array, **args: Any) -> Gradients:
    """The same steps in reverse. The window's gradient has a term through the frames, and one
    through the sum of its squares.
    """
    spectra, frames = read_istft(**args)
    pieces, total, inverse = restored(spectra, frames, p)
    up, call = Disc.of(upstream, p), frames.transform
    ups, inverses = up.map(frames.cut), inverse.map(frames.cut)
    back = partial(transposed, call, p=p, real=False)
    used = through(back, product(ups, inverses, frames.window), call.scale * call.copies)
    gradients = {"input": used.map(lambda part: with_lengths(part, spectra.shape[-1:]).mT)}
    if args["window"] is not None:
        of_envelope = product(up.conj(), total, inverse, inverse).map(frames.cut)
        through_squares = product(of_envelope + of_envelope.conj(), frames.window)
        terms = product(ups.conj(), inverses, pieces) - through_squares
        gradients["window"] = window_gradient(terms, frames)
    return gradients
