"""From the spread of one output over many runs to the answers that a kernel may give."""

from dataclasses import dataclass, field
from functools import cached_property
from math import sqrt

import numpy as np

from ...reference.arguments import Array, in_double, is_floating
from ...reference.bounds.expected import (
    ANY_SPECIAL,
    MINUS_INFINITY,
    NAN,
    PLUS_INFINITY,
    Alternatives,
    Expected,
)
from ...reference.bounds.noise import TINY
from ...reference.bounds.precision import FLOAT32, FORMATS, Format
from ..pooled import Test, WithTests, candidates, rms
from .statistics import SAMPLES, Sample, is_tiny, last_rounding, students

STRESS = 4
"""The factor on the noise of a stressed run."""
MARGIN = 1.25
"""A kernel may combine jumps and biases worse than any run did."""
BENIGN = (4, 256)
"""By how many times the strict error a kernel may ignore a cast from a half type, and from float32.

The second is what a float32 sum of 65,536 terms may lose.
"""


@dataclass
class Spread:
    """How far the runs so far have taken one output from its exact value."""

    value: Array
    dtype: str
    positions: bool = False
    """Whether it holds the outcome of a choice, such as an index."""
    rounded: bool = False
    """Whether the runs have its last rounding too."""
    keeps_nan: bool = False
    """Whether an element that is NaN in every run must be NaN."""
    samples: list[Array] = field(default_factory=list)
    """The deviations at `places`, for each sample of the noise."""

    def __post_init__(self) -> None:
        shape = self.value.shape
        # The total is the sum of the samples' squares or, unless `is_moderate`, its root.
        self.total, self.jump = np.zeros(shape), np.zeros(shape)
        self.wild, self.unknown = np.zeros(shape, bool), np.zeros(shape, bool)
        self.places = candidates(self.value.size)

    @cached_property
    def finite(self) -> Array:
        return np.asarray(np.isfinite(self.value))

    @cached_property
    def is_moderate(self) -> bool:
        """Whether float64 holds the square of every error that matters. That is much quicker."""
        huge = self.finite & (abs(self.value) >= 1 / TINY)
        return self.dtype != "float64" and not huge.any()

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
        if not is_floating(self.value):
            np.maximum(self.jump, abs(off), out=self.jump)
        elif self.is_moderate:
            self.total += off * off
        else:
            np.hypot(self.total, off, out=self.total)
        self.samples.append(off.flat[self.places])

    def add_pair(self, eventful: Array, opposite: Array) -> None:
        """Note two stressed runs with opposite noise. What is linear in it cancels in their sum."""
        a, b = self.deviation(eventful, self.wild), self.deviation(opposite, self.wild)
        jump = abs(a + b) if is_floating(self.value) else np.maximum(abs(a), abs(b))
        np.maximum(self.jump, jump, out=self.jump)
        self.add_sample((a - b) / (2 * STRESS))

    @property
    def sigma(self) -> Array:
        length = np.sqrt(self.total) if self.is_moderate else self.total
        return np.asarray(length / sqrt(max(len(self.samples), 1)))

    def expected(self, lenient: "Spread | None", pooled: bool, got: Array) -> Expected:
        """Return the allowed answers. `lenient` has the runs that ignore the reference's casts.

        The kernel's result only tells whether it rounds or truncates.
        """
        value = self.value
        if not is_floating(value):
            unknown = self.unknown | (self.jump > 0) & (self.positions or value.dtype == bool)
            at, none = np.flatnonzero(self.jump), np.zeros(value.shape, np.uint8)
            near = Alternatives(at, in_double(value.flat[at]), self.jump.flat[at])
            return Expected(value, np.where(unknown, np.inf, 0), none, 0, (near,))
        format, size = FORMATS[self.dtype], np.where(self.finite, abs(value), 0)
        sigma, samples = self.sigma, np.array(self.samples)
        if lenient and lenient.samples and (share := self.share_of(lenient, format)):
            wider = share * lenient.sigma > sigma
            sigma = np.where(wider, share * lenient.sigma, sigma)
            samples = np.where(wider.flat[self.places], share * np.array(lenient.samples), samples)
        bias = MARGIN * self.jump
        error = students(value.size) * sigma + bias
        error = error + last_rounding(size + error, format)
        scale = float(size.max(initial=0))
        if size.size and np.mean(self.jump > (scale and scale * rms(size / scale)) / 4) > 1 / 2:
            # So much is in doubt that the runs cannot have met every outcome.
            error = np.full(value.shape, np.inf)
        free = self.unknown if self.keeps_nan else self.unknown | np.isnan(value)
        error = np.where(free, np.inf, np.where(self.finite, error, 0))
        special = ANY_SPECIAL * self.wild | NAN * ~self.finite
        others: tuple[Alternatives, ...] = ()
        if (over := self.finite & (size + error > format.largest) & (error < np.inf)).any():
            special |= over * np.where(value > 0, PLUS_INFINITY, MINUS_INFINITY)
            if is_tiny(format):
                special |= NAN * over
                ends = np.copysign(format.largest, value[over])
                others = (Alternatives(np.flatnonzero(over), ends, np.zeros(ends.shape)),)
        usable = (self.finite & np.isfinite(error) & (special == 0)).flat[self.places]
        tests: list[Test] = []
        if pooled and self.samples:
            at = self.places[usable]
            parts = value.flat[at], sigma.flat[at], bias.flat[at]
            sample = Sample(at, *parts, samples[:, usable], format, self.rounded)
            tests = sample.tests(in_double(got.flat[at]))
        return WithTests(
            value,
            error,
            np.asarray(special),
            scale,
            others,
            tests=tuple(tests),
            provisional=len(samples) < SAMPLES,
        )

    def share_of(self, lenient: "Spread", format: Format) -> float:
        """Return how much of the lenient runs' error is allowed: little beside the strict one."""
        size = np.where(self.finite, abs(self.value), 0).flat[self.places]
        own = np.hypot(self.sigma.flat[self.places], format.spacing(size) / sqrt(12))
        most = BENIGN[format.digits >= FLOAT32.digits and lenient.dtype == "float32"]
        more = np.hypot.reduce(lenient.sigma.flat[self.places], initial=0)
        return float(min(1, most * np.hypot.reduce(own, initial=0) / more)) if more else 0
