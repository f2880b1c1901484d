"""The bounds of the Fourier transforms and their gradients. They hold for three algorithms.

The direct sum and Cooley and Tukey's algorithm, in any radix, add up K terms that are not zero in
some order. A term is multiplied by a root of unity at most once for each level of the recursion.
So an output is off by (K + LEVEL·levels)·v·Σ|x|. Packing a real signal into a complex one of half
the length multiplies that by √2.

Bluestein's and Rader's algorithms serve lengths that are no power of two. They convolve x with a
sequence b of fewer than 2n roots of unity, by three transforms of fewer than 4n points. Each is
off by LEVEL·levels·v in the 2-norm (Higham, Accuracy and Stability of Numerical Algorithms, 24.1).
By the Cauchy–Schwarz inequality, that moves an output by at most this share of ‖b‖₂·‖x‖₂.

Several axes are transformed one after another, in any order, and their errors add up. A line of an
intermediate is a sum of the input's lines times roots of unity, so its norm is at most the sum of
their norms.

Each signal is bounded by its own size. A kernel that packs two signals into one complex transform
passes the error of the larger to the smaller, and can fail.
"""

from dataclasses import replace
from math import log2, prod, sqrt
from typing import Any

import numpy as np

from ..arguments import Array, view_as_real, with_parts
from ..fft import Kind, Transform, dft, read, with_lengths
from .expected import ANY_SPECIAL, Expected, Gradients
from .precision import Precision
from .random_sums import likely_count
from .rules import finite_part, largest_finite

LEVEL = 8
"""Roundoffs for one level: a root of unity from a table (4), a complex product (3), a sum (1)."""


def sums(
    x: Array, call: Transform, p: Precision, inverse: bool, real: bool, copies: Any = 1
) -> Expected:
    """Bound the sums over the last axes of copies·x times roots of unity, or their `real` parts.

    NaN and infinities count as zeros, and allow such values in every output of their signal.
    """

    def over_signal(part: Array) -> Array:
        return np.asarray(part.sum(call.last, keepdims=True))

    parts = view_as_real(np.asarray(x, order="C"))
    finite = with_parts(x, finite_part(parts))
    size = abs(finite) * copies
    total = over_signal(size)
    each = 1.0 * (finite.real != 0) + (finite.imag != 0)
    terms = np.minimum(over_signal(each * copies), 2 * sum(call.sizes))
    roundings, convolutions = likely_count(terms, p), np.zeros(total.shape)
    underflows, largest_gain = 0.0, 1.0
    for axis, n in zip(call.last, call.sizes, strict=True):
        # Two more levels cover the packing and the scale, or a convolution of up to 4n points.
        levels = LEVEL * log2(4 * n)
        # `gain` is how much larger than an input an intermediate, or an underflow, can become.
        gain = 4.0
        if n.bit_count() > 1:
            norms = over_signal(np.hypot.reduce(size, axis, keepdims=True))
            convolutions = convolutions + 3 * levels * sqrt(2 * n) * p.unit * norms
            gain = 4 * n * sqrt(2 * n)
        roundings, largest_gain = roundings + levels, max(largest_gain, gain)
        underflows += LEVEL * max(n, gain) * prod(call.sizes) / n
    value = dft(finite * copies, call.sizes, inverse) * call.scale
    value = value.real if real else value
    error = (sqrt(2) * roundings * p.unit * total + convolutions) * call.scale
    error = error + 2 * p.output.unit * abs(value)
    error = error + (terms > 0) * (underflows * p.floor + p.output.subnormal)
    # Where float64 itself overflowed, the reference knows nothing.
    error = np.where(np.isfinite(error), error, np.inf)
    overflows = ~(largest_gain * total <= min(p.working.largest, p.output.largest))
    has_special = over_signal(~np.isfinite(x)) > 0
    special = np.broadcast_to(ANY_SPECIAL * (has_special | overflows), value.shape)
    # Whether such an output is NaN or an infinity depends on the algorithm.
    reached = reaches_real_part(x, call) if real and has_special.any() else has_special
    value, error = np.where(reached, np.nan, value), np.where(reached, 0, error)
    return Expected(value, error, special, call.scale * largest_finite(total))


def reaches_real_part(x: Array, call: Transform) -> Array:
    """Say which of the sums over `x` cannot have a finite real part.

    A real part of x is multiplied by cos θ and an imaginary part by sin θ, and a kernel may skip
    one whose factor is zero. So sum the squared factors, (1 ± cos 2θ)/2, of the parts that are not
    finite. Among n points, a square that is not zero is at least 1/n².
    """
    real, imaginary = (1.0 * ~np.isfinite(part) for part in (x.real, x.imag))
    doubled = dft(real - imaginary, call.sizes, False).real
    for axis, n in zip(call.last, call.sizes, strict=True):
        doubled = doubled.take(2 * np.arange(n) % n, axis)
    count = (real + imaginary).sum(call.last, keepdims=True)
    # The second term is well above the rounding of these sums.
    return np.asarray((count + doubled) / 2 > 0.5 / prod(call.sizes) ** 2 + 2.0**-44 * count)


def applied(call: Transform, signals: Array, p: Precision) -> Expected:
    whole = sums(signals, call, p, call.kind.inverse, call.kind.half == "input", call.copies)
    return whole.map(lambda part: with_lengths(part, call.lengths("output")))


def transposed(call: Transform, upstream: Array, p: Precision, real: bool) -> Expected:
    """Bound the gradient of the signals, which are `real` or complex."""
    whole = sums(upstream, call, p, not call.kind.inverse, real)
    used = whole.map(lambda part: with_lengths(part, call.lengths("input")))
    value = used.value * call.copies
    # Doubling may take the reference past float64's range, where a kernel stays just inside.
    past = np.isfinite(used.value) & ~np.isfinite(value)
    return replace(used, value=value, error=np.where(past, np.inf, used.error * call.copies))


def forward(kind: Kind, p: Precision, /, **args: Any) -> Expected:
    """2u·|ref| + scale·v·(√2·(K + L)·Σ|x| + C) as a distance in the complex plane, for a signal x
    whose sums have K terms that are not zero. An axis of n points adds l = 8·log₂(4n) to L. Unless
    n is a power of two, it adds 3l·√(2n) times the 2-norms of its lines to C.
    """
    x, call = read(kind, **args)
    return applied(call, call.signals(x), p).map(call.in_place)


def gradient(kind: Kind, p: Precision, upstream: Array, /, **args: Any) -> Gradients:
    """The same bound for the conjugate transpose, of which a real input gets the real part.
    Points that are cut off get exactly 0.
    """
    x, call = read(kind, **args)
    used = transposed(call, np.moveaxis(upstream, call.axes, call.last), p, x.dtype.kind != "c")
    lengths = [x.shape[axis] for axis in call.axes]
    return {"input": used.map(lambda part: call.in_place(with_lengths(part, lengths)))}
