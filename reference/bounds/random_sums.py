"""What a sum loses on random data, where its roundings mostly cancel.

Each function takes the worst case of an error, and returns a bound that is no larger, with its
noise. docs/expected-error.md derives them. A kernel may add in any order that it chooses without
looking at the data.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from math import ceil
from typing import Any

import numpy as np

from ..arguments import Array
from .noise import TINY, Noise, distinct, is_spread, labels, sigmas, spread_to
from .precision import FLOAT64, TF32, Precision

Function = Callable[[Array], Array]
Error = tuple[Array, Noise | None]

PROBES = 16
"""The number of independent sums from which the repeats among terms are estimated."""
MIXER = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class Terms:
    """What the expected error of each sum depends on, beside its value and its absolute sum."""

    count: Array
    squares: Array
    repeats: float
    """How many terms of its sum a typical term equals. Equal terms tend to round alike."""

    @staticmethod
    def of(total: Callable[[Function], Array], count: Array) -> "Terms":
        """Measure the terms. `total(f)` applies f to each factor of each term, and adds them up.

        If equal numbers get the same random sign, m equal terms add m² to the square of the sum.
        """
        count = count.astype(np.float64)
        terms = max(float(count.sum()), 1)
        probes = min(ceil(PROBES * float(np.square(count).sum()) / terms**2), PROBES)
        squared = [np.square(total(random_sign(seed))).sum() for seed in range(probes)]
        repeats = float(sum(squared)) / max(probes, 1) / terms
        return Terms(count, total(np.square), max(repeats, 1))

    def map(self, move: Function) -> "Terms":
        return Terms(move(self.count), move(self.squares), self.repeats)

    def times(self, factor: Array) -> "Terms":
        squares = self.squares * np.square(factor)
        return Terms(np.broadcast_to(self.count, squares.shape), squares, self.repeats)

    def plus(self, term: Array) -> "Terms":
        return Terms(self.count + (term != 0), self.squares + np.square(term), self.repeats)


def random_sign(seed: int) -> Function:
    """Return a function that hashes each number but 0 to ±1."""

    def sign(x: Array) -> Array:
        bits = np.array(x, np.float64, ndmin=1).view(np.uint64) + np.uint64(seed)
        for _ in range(2):
            bits ^= bits >> np.uint64(32)
            bits *= MIXER
        signs = np.sign(bits.view(np.int64)).astype(np.float32).reshape(np.shape(x))
        return np.asarray(signs * (x != 0))

    return sign


def capped(worst: Array, bias: Array, sigma: Array, sources: Sequence[Array] = ()) -> Error:
    """Return the bound that a bias and a noise give, wherever it is below the worst case."""
    sigma = spread_to(sigma, np.shape(worst))
    bias = np.where(worst < TINY, worst, bias)
    bound = np.asarray(np.fmin(worst, bias + sigmas(sigma.size) * sigma))
    return bound, Noise(sigma, np.asarray(np.fmax(bound - bias, 0)), tuple(sources))


def together(*errors: Error) -> Error:
    """Add up independent errors of one array."""
    noises = [noise for _, noise in errors if noise is not None]
    bound: Any = sum(bound for bound, _ in errors)
    if len(noises) < 2:
        return bound, next(iter(noises), None)
    bias = bound - sum(noise.limit for noise in noises)
    sigma = np.sqrt(sum(np.square(noise.sigma) for noise in noises))
    return capped(bound, bias, sigma, distinct(s for noise in noises for s in noise.sources))


def of_adding(
    worst: Array,
    value: Array,
    size: Array,
    terms: Terms,
    p: Precision,
    outside_sum: float,
    lined_up: bool = False,
    products: bool = False,
) -> Error:
    """Bound the roundings of a sum whose terms have the absolute sum `size`.

    `outside_sum` counts the roundings of each term, or of a partial sum, in the working format.
    `lined_up` says that those may be the same in every term, as that of a constant factor is.
    """
    count, squares = np.maximum(terms.count, 1), terms.squares
    # The partial sums are a straight line to the result, plus a random walk.
    step = (p.sums.unit + FLOAT64.unit) * np.sqrt(value**2 / 2 + squares)
    variance = step**2 * count * (terms.repeats / 3)
    # Terms below one step are dropped, and terms within one step of each other round alike.
    mean, mean_square = size / count, squares / count
    alike = step / mean * (mean_square / mean**2) + step**2 / abs(mean_square - mean**2)
    bias = count * step * np.fmin(alike, 1)
    if products and p.truncates_products:
        bias = bias + count * step
    variance = variance + outside_sum * p.unit**2 / 3 * terms.repeats * squares
    outside = p.unit * abs(value)
    if lined_up or not is_spread(value, p.unit):
        bias = bias + outside_sum * outside
    else:
        variance = variance + outside_sum / 3 * outside**2
    return capped(worst, bias, np.sqrt(variance))


def likely_count(roundings: Any, p: Precision, repeats: Any = 1) -> Any:
    """Return how many roundoffs so many roundings of one size can add up to.

    They are independent, unless each operand `repeats`: the same operands round alike.
    """
    if not p.random:
        return roundings
    variance = np.maximum(roundings, 0) * repeats / 3
    return np.minimum(roundings, sigmas(np.size(variance)) * np.sqrt(variance))


def repeats_in_lines(x: Array, p: Precision) -> Any:
    """Return how often a magnitude occurs in each line, on average, if `likely_count` needs it."""
    if not (p.random and x.size):
        return 1
    changes = np.diff(np.sort(abs(x), -1), axis=-1) != 0
    return x.shape[-1] / (1 + changes.sum(-1, keepdims=True))


def of_underflows(count: Array, value: Array, size: Array, p: Precision) -> Error:
    """Bound what `count` underflows in a sum lose. Each has the sign of its term, or any."""
    worst = count * p.floor
    if not p.random:
        return worst, None
    # On average, a truncation loses half of the most that it can.
    return capped(worst, worst / 2 * abs(value) / size, p.floor * np.sqrt(count))


def of_cancelled(x: Array, add: Function, roundings: int, p: Precision) -> Array:
    """Bound what rounding each term of `add(x)` loses, beyond the same roundings of the sum."""
    worst = roundings * p.unit * (add(abs(x)) - abs(add(x))).clip(0)
    if not p.random:
        return np.asarray(worst)
    sigma = p.unit * np.sqrt(roundings / 3 * add(np.square(x)))
    return capped(worst, np.zeros(()), sigma)[0]


def of_tf32(worst: Array, value: Array, size: Array, terms: Terms) -> Error:
    """Bound what a sum of products loses when both factors are rounded or truncated to TF32.

    Truncation shrinks all terms alike. Around that, a factor's variance is largest if it has one
    bit too many, so that half of the roundings are ties: an eighth of the squared spacing.
    """
    most, sigma = 2 * TF32.unit, TF32.unit / 2 * np.sqrt(terms.repeats * terms.squares)
    # Subnormal factors lose more than their share.
    return capped(worst, np.where(worst <= most * size, most * abs(value), worst), sigma)


def of_terms(
    radius: Array, noise: Noise | None, add: Function, axes: tuple[int, ...] | None
) -> Error:
    """Bound the sum of the terms' own errors. `axes` are the summed ones, if `add` is so plain."""
    worst = add(radius)
    if noise is None:
        return worst, None
    variance, apart = add(np.square(noise.sigma)), True
    for source in noise.sources:
        shared = shared_axes(np.broadcast_to(source, radius.shape))
        if axes is None or shared & set(axes):
            most = np.bincount(source.ravel()).max(initial=1) * (radius.size // (source.size or 1))
            variance = np.fmin(most * variance, np.square(add(noise.sigma)))
        apart &= shared <= set(axes or ())
    bias = add(noise.bias(radius))
    bound, left = capped(worst, bias, np.sqrt(variance))
    # An error that several sums share does not average out among them.
    return bound, left if apart else None


def shared_axes(source: Array) -> set[int]:
    """Return the axes along which neighbours have the same label."""
    long = (axis for axis, length in enumerate(source.shape) if length > 1)
    ends = {axis: source.swapaxes(0, axis) for axis in long}
    return {axis for axis, lines in ends.items() if (lines[0] == lines[1]).any()}


def of_factor(worst: Array, a: Array, radius: Array, noise: Noise | None, b: Array) -> Error:
    """Bound what the errors of `a` add to the product a @ b.

    They know nothing of the signs in `b`. They may have one sign, or that of `a`, or random ones.
    """
    if not radius.any():
        return worst, None

    def lined_up(errors: Array) -> Array:
        same = abs(errors @ b)
        return np.maximum(same, abs(np.copysign(errors, a) @ b)) if (a < 0).any() else same

    bias = radius if noise is None else noise.bias(radius)
    variance = np.square(bias) if noise is None else np.square(bias) + np.square(noise.sigma)
    variance = variance @ np.square(b)
    if noise is not None and noise.sources:
        variance = variance + np.square(lined_up(noise.sigma))
    rows = labels((*worst.shape[:-1], 1))
    return capped(worst, lined_up(bias), np.sqrt(variance), [rows])


def transposed(error: Error) -> Error:
    bound, noise = error
    if noise is not None:
        sources = tuple(source.mT for source in noise.sources)
        noise = replace(noise, sigma=noise.sigma.mT, limit=noise.limit.mT, sources=sources)
    return bound.mT, noise
