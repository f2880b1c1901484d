"""From the spread of one output over many runs to the answers that a kernel may give."""

from dataclasses import dataclass, field
from functools import cached_property
from math import log, sqrt

import numpy as np
from scipy.special import stdtrit

from ...reference.arguments import Array, is_floating
from ...reference.bounds.expected import (
    ANY_SPECIAL,
    MINUS_INFINITY,
    NAN,
    PLUS_INFINITY,
    Alternatives,
    Expected,
)
from ...reference.bounds.noise import FALSE_ALARMS, FEW, TINY, is_spread
from ...reference.bounds.precision import BFLOAT16, FLOAT32, FORMATS, Format
from ..pooled import MOST_POOLED, Test, WithTests, candidates

ROUNDS = 16
"""A round has two ordinary runs and a pair of stressed ones. No verdict takes more rounds."""
SAMPLES = 3 * ROUNDS
STRESS = 4
"""The factor on the noise of a stressed run."""
MARGIN = 1.25
"""A kernel may combine jumps and biases worse than any run did."""


def students(count: int) -> float:
    """Return the multiple of an estimated σ within which `count` errors stay, but by chance."""
    return float(-stdtrit(SAMPLES, FALSE_ALARMS / (2 * max(count, 1))))


@dataclass
class Spread:
    """How far the runs so far have taken one output from its exact value."""

    value: Array
    dtype: str
    positions: bool = False
    """Whether it holds the outcome of a choice, such as an index."""
    samples: list[Array] = field(default_factory=list)
    """The deviations at `places`, for each sample of the noise."""

    def __post_init__(self) -> None:
        shape = self.value.shape
        self.length, self.jump = np.zeros(shape), np.zeros(shape)
        self.wild, self.unknown = np.zeros(shape, bool), np.zeros(shape, bool)
        self.places = candidates(self.value.size)

    @cached_property
    def finite(self) -> Array:
        return np.asarray(np.isfinite(self.value))

    def deviation(self, x: Array, lost: Array) -> Array:
        """Return how far a run is off, and mark in `lost` where that is not a number."""
        off = np.asarray(np.subtract(x, self.value, dtype=np.float64))
        if not (known := np.isfinite(off)).all():
            lost |= ~known & self.finite
            self.unknown |= ~self.finite & np.isfinite(x)
            off = np.where(known, off, 0)
        return off

    def add(self, x: Array) -> None:
        """Note an ordinary run."""
        self.add_sample(self.deviation(x, self.unknown))

    def add_sample(self, off: Array) -> None:
        if is_floating(self.value):
            np.hypot(self.length, off, out=self.length)
        else:
            np.maximum(self.jump, abs(off), out=self.jump)
        self.samples.append(off.flat[self.places])

    def add_pair(self, eventful: Array, opposite: Array) -> None:
        """Note two stressed runs with opposite noise. What is linear in it cancels in their sum."""
        a, b = self.deviation(eventful, self.wild), self.deviation(opposite, self.wild)
        jump = abs(a + b) if is_floating(self.value) else np.maximum(abs(a), abs(b))
        np.maximum(self.jump, jump, out=self.jump)
        self.add_sample((a - b) / (2 * STRESS))

    @property
    def sigma(self) -> Array:
        return np.asarray(self.length / sqrt(max(len(self.samples), 1)))

    def expected(self, lenient: "Spread | None", pooled: bool) -> Expected:
        """Return the allowed answers. `lenient` has the runs that ignore the reference's casts."""
        value = self.value
        if not is_floating(value):
            unknown = self.unknown | (self.jump > 0) & (self.positions or value.dtype == bool)
            return Expected(
                value, np.where(unknown, np.inf, self.jump), np.zeros(value.shape, np.uint8), 0
            )
        format, size = FORMATS[self.dtype], np.where(self.finite, abs(value), 0)
        sigma, samples = self.sigma, np.array(self.samples)
        if lenient and lenient.samples and (share := self.share_of(lenient, format)):
            sigma = np.hypot(sigma, share * lenient.sigma)
            samples = samples + share * np.array(lenient.samples)
        bias = MARGIN * self.jump
        error = students(value.size) * sigma + bias
        error = error + last_rounding(size + error, format)
        if (
            size.size
            and np.mean(self.jump > np.hypot.reduce(size, None) / sqrt(16 * size.size)) > 1 / 2
        ):
            # So much is in doubt that the runs cannot have met every outcome.
            error = np.full(value.shape, np.inf)
        error = np.where(self.unknown | np.isnan(value), np.inf, np.where(self.finite, error, 0))
        special = ANY_SPECIAL * self.wild | NAN * ~self.finite
        others: tuple[Alternatives, ...] = ()
        if (over := self.finite & (size + error > format.largest) & (error < np.inf)).any():
            special |= over * np.where(value > 0, PLUS_INFINITY, MINUS_INFINITY)
            if is_tiny(format):
                special |= NAN * over
                ends = np.copysign(format.largest, value[over])
                others = (Alternatives(np.flatnonzero(over), ends, np.zeros(ends.shape)),)
        usable = (self.finite & np.isfinite(error) & (special == 0)).flat[self.places]
        parts = (x.flat[self.places][usable] for x in (value, sigma, bias))
        tests = (
            pooled
            and self.samples
            and (Sample(self.places[usable], *parts, samples[:, usable], format).tests())
        )
        scale = float(size.max(initial=0))
        return WithTests(
            value,
            error,
            np.asarray(special),
            scale,
            others,
            tests=tuple(tests or ()),
            provisional=len(samples) < SAMPLES,
        )

    def share_of(self, lenient: "Spread", format: Format) -> float:
        """Return how much of the lenient runs' error is allowed: little beside the strict one."""
        size = np.where(self.finite, abs(self.value), 0).flat[self.places]
        own = np.hypot(self.sigma.flat[self.places], last_rounding(size, format) / sqrt(3))
        most = BENIGN[format.digits >= FLOAT32.digits and lenient.dtype == "float32"]
        more = np.hypot.reduce(lenient.sigma.flat[self.places], initial=0)
        return float(min(1, most * np.hypot.reduce(own, initial=0) / more)) if more else 0


BENIGN = (2, 256)
"""By how many times the strict error a kernel may ignore a cast from a half type, and from float32.

The second is what a float32 sum of 65,536 terms may lose.
"""


def is_tiny(format: Format) -> bool:
    return format.digits < BFLOAT16.digits


def last_rounding(size: Array, format: Format) -> Array:
    """Return what storing a result may lose. It may be truncated, unless it has only 8 bits."""
    spacing = np.ldexp(format.unit, np.frexp(np.maximum(size, format.normal))[1])
    if format == BFLOAT16:
        spacing = np.where(size < format.normal, format.normal, spacing)
    return np.asarray(spacing / 2 if is_tiny(format) else spacing)


@dataclass
class Sample:
    """Some elements of an output, on which the pooled tests are made."""

    places: Array
    value: Array
    sigma: Array
    bias: Array
    deviations: Array
    """One row for each sample of the noise. It shows which errors the elements share."""
    format: Format

    def tests(self) -> list[Test]:
        size = abs(self.value)
        # Equal values round alike, and tiny ones may be flushed.
        at = np.sort(np.unique(self.value, return_index=True)[1])
        at = at[size[at] > max(TINY, 2 * FLOAT32.normal * (self.format.digits <= FLOAT32.digits))]
        if at.size < FEW or not is_spread(self.value[at], 4 * self.format.unit):
            return []
        last = last_rounding(size, self.format)
        cost = (self.sigma + self.bias + self.format.subnormal)[at] / size[at]
        sharpest = at[np.argsort(cost, kind="stable")[: min(max(at.size // 2, FEW), MOST_POOLED)]]
        scale = np.hypot(self.sigma, last / sqrt(3))
        steadiest = at[np.argsort(self.bias[at] > scale[at], kind="stable")[:MOST_POOLED]]
        return [self.mean(sharpest, last, scale), self.rms(steadiest, scale + self.bias)]

    def mean(self, at: Array, last: Array, scale: Array) -> Test:
        value, size = self.value[at], abs(self.value[at])
        shared = np.mean(np.square(np.mean(self.deviations[:, at] / value, 1)))
        apart = np.sum(np.square(scale[at] / size)) / at.size**2
        # On average a truncation loses half of the most that it can.
        bias = np.mean((self.bias[at] + last[at] / (4 if is_tiny(self.format) else 2)) / size)
        limit = bias + students(1) * np.sqrt(shared + apart)
        return Test("mean", self.places[at], value, value, float(limit))

    def rms(self, at: Array, scale: Array) -> Test:
        """Laurent and Massart's limit for χ², with the degrees of freedom that the runs show."""
        z = self.deviations[:, at] / scale[at]
        products = (z @ z.T / at.size)[np.triu_indices(len(z), 1)]
        freedom, x = 1 / (np.mean(np.square(products)) + 1 / at.size), -log(FALSE_ALARMS)
        limit = sqrt(1 + 2 * sqrt(x / freedom) + 2 * x / sqrt(freedom))
        return Test("rms", self.places[at], self.value[at], scale[at], limit)
