"""The thresholds for errors whose σ is estimated from runs, singly and taken together."""

from dataclasses import dataclass
from math import sqrt

import numpy as np
from scipy.special import chdtri, stdtrit

from ...reference.arguments import Array
from ...reference.bounds.noise import FALSE_ALARMS, FEW, TINY, is_spread
from ...reference.bounds.precision import BFLOAT16, FLOAT32, Format
from ..pooled import MOST_POOLED, Test, rms

ROUNDS = 16
"""A round has two ordinary runs and a pair of stressed ones. No verdict takes more rounds."""
SAMPLES = 3 * ROUNDS


def students(count: int) -> float:
    """Return the multiple of an estimated σ within which `count` errors stay, but by chance."""
    return float(-stdtrit(SAMPLES, FALSE_ALARMS / (2 * max(count, 1))))


def is_tiny(format: Format) -> bool:
    return format.digits < BFLOAT16.digits


def last_rounding(size: Array, format: Format) -> Array:
    """Return what storing a result may lose. It may be truncated, unless it has only 8 bits."""
    spacing = format.spacing(size)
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
    rounded: bool
    """Whether `sigma` has the output's last rounding."""

    def tests(self, got: Array) -> list[Test]:
        size = abs(self.value)
        # Equal values round alike, and tiny ones may be flushed.
        at = np.sort(np.unique(self.value, return_index=True)[1])
        at = at[size[at] > max(TINY, 2 * FLOAT32.normal * (self.format.digits <= FLOAT32.digits))]
        if at.size < FEW or not is_spread(self.value[at], 4 * self.format.unit):
            return []
        spacing = self.format.spacing(size)
        scale = (np.maximum if self.rounded else np.hypot)(self.sigma, spacing / sqrt(12))
        cost = (self.sigma + self.bias + self.format.subnormal)[at] / size[at]
        sharpest = at[np.argsort(cost, kind="stable")[: min(max(at.size // 2, FEW), MOST_POOLED)]]
        steadiest = at[np.argsort(self.bias[at] > scale[at], kind="stable")[:MOST_POOLED]]
        # On average a truncation loses half of a spacing.
        lost = spacing / (8 if is_tiny(self.format) else 2)
        squares = self.rms(steadiest, np.hypot(scale, self.bias), lost, got)
        return [self.mean(sharpest, lost, scale), squares]

    def mean(self, at: Array, lost: Array, scale: Array) -> Test:
        value, size = self.value[at], abs(self.value[at])
        shared = np.mean(np.square(np.mean(self.deviations[:, at] / value, 1)))
        apart = np.sum(np.square(scale[at] / size)) / at.size**2
        limit = np.mean((self.bias + lost)[at] / size) + students(1) * np.sqrt(shared + apart)
        return Test("mean", self.places[at], value, value, float(limit))

    def rms(self, at: Array, scale: Array, lost: Array, got: Array) -> Test:
        """The limit of χ² with the degrees of freedom that the runs show, and as much again.

        That leaves room for a kernel which rounds twice as often as its reference.
        """
        z, value = self.deviations[:, at] / scale[at], self.value[at]
        products = (z @ z.T / at.size)[np.triu_indices(len(z), 1)]
        freedom = 1 / (np.mean(np.square(products)) + 1 / at.size)
        limit = sqrt(1 + chdtri(freedom, FALSE_ALARMS) / freedom)
        truncated = value - np.copysign(lost[at], value)
        errors = [rms((got[at] - each) / scale[at]) for each in (value, truncated)]
        centre = truncated if errors[1] <= limit < errors[0] else value
        return Test("rms", self.places[at], centre, scale[at], limit)
