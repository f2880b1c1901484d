"""The size of one step's own error, and a random error of that size."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from math import log, prod, sqrt

import numpy as np

from ...reference.arguments import Array, is_floating
from ...reference.bounds.expected import Expected
from ...reference.bounds.noise import is_spread
from ...reference.bounds.precision import FLOAT32, Format, Precision

SPARE_ROUNDINGS = 4
"""In float32 and float64, a kernel may round so many times for each step of its reference."""
SHARED = 1 / 32
"""The share of a rounding that all elements may have in common, as a half type has few values."""
VARIANCE = 1 / (8 * log(2))
"""Of a rounding's relative error, in squared roundoffs, if the digits are spread as usual."""
BIAS_AS_NOISE = 1 / 4
"""A bias also varies from element to element, with this share of its limit as its σ."""
OFFSETS = 2**13
NOWHERE = np.zeros(0, np.intp)


@lru_cache(1)
def pool_of(size: int) -> Array:
    """Return uniform numbers of variance 1. Cutting them at a random place is a cheap new draw."""
    return np.random.default_rng(size).uniform(-sqrt(3), sqrt(3), size + OFFSETS)


@dataclass
class Dice:
    """The random choices of one run. Two runs of one `number` draw the same noise."""

    number: int
    gain: float
    """The factor on all noise."""
    largest: int
    """The most elements in any tensor."""
    eventful: bool = False
    """Whether the run also has biases, overflows, and other choices at ties."""

    @cached_property
    def offsets(self) -> np.random.Generator:
        return np.random.default_rng([self.number, 0])

    @cached_property
    def events(self) -> np.random.Generator:
        return np.random.default_rng([self.number, 1])

    def noise(self, shape: tuple[int, ...], sigma: Array | float) -> Array:
        start, size = int(self.offsets.integers(OFFSETS)), prod(shape)
        pool = pool_of(1 << self.largest.bit_length())
        cut = pool[start : start + size].reshape(shape)
        return np.asarray(cut * (sigma if self.gain == 1 else sigma * self.gain))

    def happens(self) -> bool:
        """The first eventful run has every event, and the others each with a chance of a half."""
        return self.eventful and (self.number == 0 or self.events.random() < 0.5)

    def sign(self) -> float:
        return 1 if self.events.random() < 0.5 else -1


@dataclass(frozen=True)
class Error:
    """Noise, which is drawn in every run, and bias, which is added in full in eventful ones."""

    relative: float = 0
    """The σ of a relative noise."""
    shared: float = 0
    """The limit of a relative bias that is the same in all elements."""
    sigma: Array | None = None
    bias: Array | None = None
    wild: Array = field(default_factory=lambda: NOWHERE)
    """The flat positions that may be NaN or infinite."""
    others: Array = field(default_factory=lambda: NOWHERE)
    """The flat positions that have other right answers."""
    gaps: Array = field(default_factory=lambda: np.zeros((2, 0)))
    """How far below and above the value the farthest of those lie."""

    @staticmethod
    def within(expected: Expected, p: Precision) -> "Error":
        """Return the error that an operator's bound allows, less the rounding of its result."""
        value, noise = expected.value, expected.noise
        if not is_floating(value):
            return Error()
        size = np.nan_to_num(abs(value), nan=0, posinf=0)
        bound = np.fmax(expected.error - 2 * p.output.unit * size - p.output.subnormal, 0)
        limit = np.minimum(noise.limit, bound) if noise else 0
        sigma = np.fmin(noise.sigma, limit / sqrt(3)) if noise else 0
        bias = np.fmax(bound - limit, 0)
        # A bound does not say how much of its noise the elements share.
        shared = sqrt(3) * sigma if noise and noise.sources else 0
        wild = np.flatnonzero(expected.special)
        return Error(0, 0, sigma + BIAS_AS_NOISE * bias, bias + shared, wild, *farthest(expected))

    def and_rounding(self, p: Precision, value: Array | None = None) -> "Error":
        """Add the rounding of a result. Equal numbers all round alike, so `value` is looked at."""
        spare = SPARE_ROUNDINGS if p.working.digits >= FLOAT32.digits else 1
        varied = p.random and (value is None or is_spread(value, 4 * p.unit))
        # Fewer elements than make a spread do not average out anyway.
        few = value is not None and value.size < 4
        shared = p.unit * (SHARED if varied or few else 2)
        variance = spare * (VARIANCE if varied else 1 / 3)
        return replace(self, relative=p.unit * sqrt(variance), shared=shared)

    def added_to(self, x: Array, dice: Dice) -> Array:
        out, factor = x, 1 + (self.shared * dice.sign() if dice.eventful else 0)
        if self.relative:
            out = dice.noise(x.shape, self.relative)
            out += factor
            out *= x
        elif factor != 1:
            out = x * factor
        if self.sigma is not None:
            out = np.add(noise := dice.noise(x.shape, self.sigma), out, out=noise)
        if not dice.eventful:
            return out
        out = np.array(out, copy=out is x or None, order="C")
        if self.bias is not None:
            out += np.copysign(self.bias, x) * dice.sign()
        out.reshape(-1)[self.others] += self.gaps[dice.number % 2]
        if self.wild.size and dice.happens():
            out.reshape(-1)[self.wild] = np.nan
        return out


def farthest(expected: Expected) -> tuple[Array, Array]:
    """Return the `others` and the `gaps` of an `Error`."""
    others = np.unique(np.concatenate([NOWHERE, *(each.position for each in expected.others)]))
    gaps = np.zeros((2, others.size))
    for each in expected.others:
        at, gap = (
            others.searchsorted(each.position),
            each.value - expected.value.flat[each.position],
        )
        np.fmin.at(gaps[0], at, gap - each.error)
        np.fmax.at(gaps[1], at, gap + each.error)
    return others, gaps


def joined(parts: Sequence[Error], shape: tuple[int, ...]) -> Error:
    """Put the errors of a flat tensor's blocks together."""
    found = [part for part in parts if part.sigma is not None and part.bias is not None]
    if not found:
        return Error()
    sigmas, biases = [np.asarray(x.sigma) for x in found], [np.asarray(x.bias) for x in found]
    placed = list(zip(np.cumsum([0, *map(np.size, sigmas)]), found, strict=False))
    return Error(
        sigma=np.concatenate(sigmas).reshape(shape),
        bias=np.concatenate(biases).reshape(shape),
        wild=np.concatenate([start + part.wild for start, part in placed]),
        others=np.concatenate([start + part.others for start, part in placed]),
        gaps=np.concatenate([part.gaps for part in found], 1),
    )


@dataclass(frozen=True)
class Range:
    """What becomes of a tensor's elements that lie at the ends of its format's range."""

    format: Format
    flushes: bool
    small: Array
    """The flat positions of the subnormal numbers."""
    large: Array
    """Those of the numbers that may overflow."""
    huge: Array
    """Those of the numbers whose products overflow, or meet 0·∞, in some order of the steps."""

    @staticmethod
    def of(x: Array, format: Format, flushes: bool, overflows: bool) -> "Range | None":
        size, most = abs(x), max(format.largest, FLOAT32.largest)
        small = np.flatnonzero((size < format.normal) & (size > 0))
        top = size.max(initial=0)
        if not small.size and top < min(format.largest / 2, sqrt(most)):
            return None
        large = np.flatnonzero(size > format.largest / 2) if overflows else NOWHERE
        # A mask hides scores with −∞, or with the least number of their type.
        masks = (x < 0) & (size >= 0.99 * format.largest)
        return Range(format, flushes, small, large, np.flatnonzero((size > sqrt(most)) & ~masks))

    def applied_to(self, x: Array, dice: Dice, rounds: bool) -> Array:
        if not (dice.eventful or (rounds and self.small.size)):
            return x
        out = np.array(x, order="C")
        flat, spacing, largest = out.reshape(-1), self.format.subnormal, self.format.largest
        if rounds and self.small.size:
            # A kernel's intermediates may be scaled otherwise, so this is over one rounding.
            flat[self.small] += dice.noise(self.small.shape, spacing / 2)
        if dice.happens():
            rounded = np.round(x.flat[self.small] / spacing) * spacing
            flat[self.small] += (0 if self.flushes else rounded) - x.flat[self.small]
        if dice.happens():
            over = self.large[abs(flat[self.large]) > largest * (1 + self.format.unit / 2)]
            saturates = self.format.digits < 8 and dice.number % 2
            flat[over] = np.copysign(largest if saturates else np.inf, flat[over])
        if dice.happens():
            flat[self.huge] = np.nan
        return out
