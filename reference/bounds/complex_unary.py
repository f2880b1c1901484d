"""The bounds of the functions of one complex number: a sound algorithm and a slope for each."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from .. import complex_functions as functions
from ..arguments import Array, in_double
from .complex_discs import LIBRARY, QUOTIENT, Disc, either, product
from .complex_reductions import sums_of_rows
from .complex_rules import Holomorphic, up_to_turns
from .expected import Expected, Gradients
from .precision import Precision

Slope = Callable[[Disc, Disc], Disc | tuple[Any, ...]]


def standard(
    function: Callable[[Array], Any], slope: Slope, roundings: int = LIBRARY
) -> Holomorphic:
    """Return the bounds of a function whose special values C or the array API lists."""
    return Holomorphic(lambda z: z.apply(function, roundings=roundings), slope, standard=True)


def wave(function: Callable[[Array], Any], z: Disc) -> Disc:
    """Apply sin or cos, whose slopes are cosh(Im z) at most."""
    return z.apply(function, np.cosh(abs(z.value.imag) + z.radius))


def logarithm(base: int) -> Holomorphic:
    factor = float(np.log(base))
    return Holomorphic(
        lambda z: z.apply(partial(functions.logarithm, base), roundings=LIBRARY + QUOTIENT),
        lambda z, y: either(1 / z / factor, 1 / (z * factor)),
    )


def logistic(z: Disc) -> Disc:
    """The exponential must not overflow. A subnormal result may become zero."""
    falling, rising = (-z).exp(), z.exp()
    out = (rising / (1 + rising)).where(z.value.real < 0, 1 / (1 + falling))
    return out.widened(np.where(out.size < z.p.working.normal, out.size, 0))


def cardinal_sine(z: Disc) -> Disc:
    angle = z * np.pi
    return (wave(np.sin, angle) / angle).where(z.value != 0, 1)


def sinc_slope(z: Disc, y: Disc) -> Disc:
    """(cos t − y)/z with t = πz. Near zero that cancels, so it is −π·t/3·(1 − t²/10 + …)."""
    t, near = z * np.pi, z.size < 0.25
    small = t.map(lambda part: part[near])
    square, series = small * small, Disc.of(1, z.p)
    for k in range(10, 0, -1):
        series = 1 - square * series / (2 * k * (2 * k + 3))

    def put_back(part: Array) -> Array:
        whole = np.zeros(near.shape, part.dtype)
        whole[near] = part
        return whole

    return (small * series * (-np.pi / 3)).map(put_back).where(near, (wave(np.cos, t) - y) / z)


def silu_slope(z: Disc, y: Disc) -> Disc:
    gate = logistic(z)
    return either(gate * (1 + z * (1 - gate)), gate + y * (1 - gate))


def tanhshrink_slope(z: Disc, y: Disc) -> Disc:
    t = tanh.value(z)
    return (1 - (1 - t * t)).widened(2 * z.p.unit)


def secant_squared(cosine: Disc, from_output: Disc) -> Disc:
    """The slope of tan or tanh may come from the output, or from a cosine that is in range."""
    square = cosine * cosine
    return from_output.where(square.may_be_nonfinite, either(from_output, 1 / square))


def acosh_slope(z: Disc, y: Disc) -> Disc:
    """√(z² − 1) has the wrong sign in the left half-plane, but near ±1 its loss is allowed."""
    slope = 1 / ((z - 1).sqrt() * (z + 1).sqrt())
    return either(slope, 1 / (z * z - 1).sqrt()).where(z.size < 2, slope)


reciprocal = Holomorphic(lambda z: 1 / z, lambda z, y: (-y, y))
square = Holomorphic(lambda z: z * z, lambda z, y: (2, z))
sqrt = Holomorphic(Disc.sqrt, lambda z, y: 0.5 / y, standard=True)
rsqrt = Holomorphic(lambda z: 1 / z.sqrt(), lambda z, y: (-0.5, y, y, y))
exp = Holomorphic(Disc.exp, lambda z, y: y, standard=True)
# The real part is a difference of two terms, each of which may be larger than the result.
expm1 = standard(functions.expm1, lambda z, y: z.exp(), 2 * LIBRARY)
log = Holomorphic(Disc.log, lambda z, y: 1 / z, standard=True)
log2, log10 = logarithm(2), logarithm(10)
log1p = standard(functions.log1p, lambda z, y: 1 / (1 + z))
sin = standard(np.sin, lambda z, y: wave(np.cos, z))
cos = standard(np.cos, lambda z, y: -wave(np.sin, z))
sinh = standard(np.sinh, lambda z, y: z.apply(np.cosh))
cosh = standard(np.cosh, lambda z, y: z.apply(np.sinh))
# Each part is a quotient of two products of library functions.
tan = standard(np.tan, lambda z, y: secant_squared(z.apply(np.cos), 1 + y * y), 2 * LIBRARY)
tanh = standard(np.tanh, lambda z, y: secant_squared(z.apply(np.cosh), 1 - y * y), 2 * LIBRARY)
asin = standard(np.arcsin, lambda z, y: 1 / (1 - z * z).sqrt())
acos = standard(np.arccos, lambda z, y: -1 / (1 - z * z).sqrt())
atan = standard(np.arctan, lambda z, y: 1 / (1 + z * z))
asinh = standard(np.arcsinh, lambda z, y: 1 / (1 + z * z).sqrt())
acosh = standard(np.arccosh, acosh_slope)
atanh = standard(np.arctanh, lambda z, y: 1 / (1 - z * z))
sinc = Holomorphic(cardinal_sine, sinc_slope)
sigmoid = Holomorphic(logistic, lambda z, y: (1 - y, y))
silu = Holomorphic(lambda z: z * logistic(z), silu_slope)
tanhshrink = Holomorphic(lambda z: z - tanh.value(z), tanhshrink_slope)


def logsigmoid(p: Precision, input: Array) -> Expected:
    """that of −logaddexp(0, −z)."""
    rows = in_double(np.stack([np.zeros_like(input), -input], -1))
    return up_to_turns((-sums_of_rows(rows, p)).map(lambda x: x[..., 0]).rounded(1))


def logsigmoid_gradient(p: Precision, upstream: Array, input: Array) -> Gradients:
    """the running error of upstream times the conjugate of sigmoid(−z)."""
    return Holomorphic(logistic, lambda z, y: logistic(-z)).gradient(p, upstream, input)


@dataclass(frozen=True)
class OfModulus:
    """The bounds of a function of z and |z|, which has no complex derivative."""

    value: Callable[[Disc], Expected]
    backward: Callable[[Disc, Disc], Disc]
    """Takes the upstream gradient and z."""

    def forward(self, p: Precision, input: Array) -> Expected:
        return self.value(Disc.of(input, p))

    def gradient(self, p: Precision, upstream: Array, input: Array) -> Gradients:
        found = self.backward(Disc.of(upstream, p), Disc.of(input, p))
        return {"input": found.unknown(np.isinf(input)).rounded()}


def direction(z: Disc) -> Disc:
    return (z / abs(z)).where(z.value != 0, 0)


def magnitude(z: Disc) -> Expected:
    """As in C, it is +∞ if a part is infinite, even if the other is NaN."""
    expected = abs(z).rounded(real=True)
    return replace(expected, special=np.asarray(expected.special * np.isfinite(z.value)))


def magnitude_backward(up: Disc, z: Disc) -> Disc:
    """At zero, anything that is no larger than the upstream gradient."""
    kink = (up * 0).widened(up.reach)
    return product(up, z, 1 / abs(z)).where(z.value != 0, kink)


def direction_backward(up: Disc, z: Disc) -> Disc:
    """The part of the upstream gradient across z, over |z|."""
    s, inverse = direction(z), 1 / abs(z)
    across = product(up, inverse, 0.5) - product(up.conj(), s, s, inverse, 0.5)
    return across.unknown(z.value == 0)


def softsign_backward(up: Disc, z: Disc) -> Disc:
    d = 1 / (1 + abs(z))
    along = product(up.conj(), direction(z), z, d, d, 0.5) + product(up, abs(z), d, d, 0.5)
    return product(up, d) - along


absolute = OfModulus(magnitude, magnitude_backward)
sign = OfModulus(lambda z: direction(z).rounded(), direction_backward)
softsign = OfModulus(lambda z: (z / (1 + abs(z))).rounded(), softsign_backward)
