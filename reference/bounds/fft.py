"""The bounds of the real Fourier transform and its gradient. They hold for three algorithms.

The direct sum and Cooley and Tukey's algorithm, in any radix, add up K terms that are not zero in
some order. A term is multiplied by a root of unity at most once for each level of the recursion.
So an output is off by (K + LEVEL·levels)·v·Σ|x|. Packing a real signal into a complex one of half
the length multiplies that by √2.

Bluestein's and Rader's algorithms serve lengths that are no power of two. They convolve x with a
sequence b of fewer than 2n roots of unity, by three transforms of fewer than 4n points. Each is
off by LEVEL·levels·v in the 2-norm (Higham, Accuracy and Stability of Numerical Algorithms, 24.1).
By the Cauchy–Schwarz inequality, that moves an output by at most this share of ‖b‖₂·‖x‖₂.

Each signal is bounded by its own size. A kernel that packs two signals into one complex transform
passes the error of the larger to the smaller, and can fail.
"""

from collections.abc import Callable
from math import log2, sqrt
from typing import Any

import numpy as np

from ..arguments import Array
from ..fft import Transform, read_rfft, with_length
from .expected import ANY_SPECIAL, Expected
from .precision import Precision
from .random_sums import likely_count
from .rules import finite_part

LEVEL = 8
"""Roundoffs for one level: a root of unity from a table (4), a complex product (3), a sum (1)."""


def transformed(
    x: Array, transform: Callable[[Array], Array], call: Transform, p: Precision
) -> Expected:
    """Bound `transform(x)`, whose outputs each add up the last axis of x times roots of unity.

    NaN and infinities count as zeros, and allow such values in every output of their signal.
    """
    # A complex number's two parts lie side by side in this view.
    n, parts = call.n, np.ascontiguousarray(x).view(np.float64)
    x = finite_part(parts).view(x.dtype)
    size = abs(x)
    terms = np.count_nonzero(x.view(np.float64), -1, keepdims=True)
    total = size.sum(-1, keepdims=True)
    # Two more levels cover the packing and the scale, or a convolution of up to 4n points.
    roundings = LEVEL * log2(4 * n)
    error = sqrt(2) * (likely_count(terms, p) + roundings) * p.unit * total
    # `gain` is how much larger than an input an intermediate can be, or an underflow can become.
    gain = 4.0
    if n.bit_count() > 1:
        length = np.hypot.reduce(size, -1, keepdims=True)
        error = error + 3 * roundings * sqrt(2 * n) * p.unit * length
        gain = 4 * n * sqrt(2 * n)
    value = transform(x) * call.scale
    error = error * call.scale + 2 * p.output.unit * abs(value)
    error = error + (terms > 0) * (LEVEL * max(n, gain) * p.floor + p.output.subnormal)
    has_special = ~np.isfinite(parts).all(-1, keepdims=True)
    overflows = ~(gain * total <= min(p.working.largest, p.output.largest))
    special = np.broadcast_to(ANY_SPECIAL * (has_special | overflows), value.shape)
    # Where float64 itself overflowed, the reference knows nothing.
    error = np.where(np.isfinite(error), error, np.inf)
    return Expected(value, error, special, call.scale * float(finite_part(total).max(initial=0)))


def special_at(expected: Expected, where: Array | np.bool_) -> Expected:
    """Require NaN or an infinity in these elements. Which one depends on the algorithm."""
    value, error = np.where(where, np.nan, expected.value), np.where(where, 0, expected.error)
    return Expected(value, error, expected.special, expected.scale)


def fft_rfft(p: Precision, **args: Any) -> Expected:
    """2u·|ref| + scale·v·(√2·(K + L)·Σ|x| + C) as a distance in the complex plane, for a signal x
    with K points that are not zero. L = 8·log₂(4n). C = 3L·√(2n)·‖x‖₂, or 0 if n is a power of two.
    """
    call = read_rfft(**args)
    spectrum = transformed(call.signals, np.fft.rfft, call, p)
    spectrum = special_at(spectrum, np.any(~np.isfinite(call.signals), -1, keepdims=True))
    return spectrum.map(lambda part: np.moveaxis(part, -1, call.axis))


def fft_rfft_gradient(p: Precision, upstream: Array, **args: Any) -> dict[str, Expected]:
    """The same bound for scale·Re Σₖ upstream[k]·exp(2πi·jk/n). Points past n get exactly 0."""
    call = read_rfft(**args)
    n, up = call.n, np.moveaxis(upstream, call.axis, -1)

    def adjoint(spectrum: Array) -> Array:
        return np.fft.ifft(spectrum, n, norm="forward").real

    # A real part is multiplied by cos θ and an imaginary part by sin θ, and a kernel may skip one
    # whose factor is zero. Sum the squared factors, (1 ± cos 2θ)/2, of the parts that are not
    # finite. A square that is not zero is at least 1/n².
    real, imaginary = (1.0 * ~np.isfinite(part) for part in (up.real, up.imag))
    doubled = adjoint(real - imaginary)[..., 2 * np.arange(n) % n]
    squares = ((real + imaginary).sum(-1, keepdims=True) + doubled) / 2
    gradient = special_at(transformed(up, adjoint, call, p), squares > 0.5 / n**2)
    length = np.shape(args["input"])[call.axis]
    return {"input": gradient.map(lambda x: np.moveaxis(with_length(x, length), -1, call.axis))}
