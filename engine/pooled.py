"""The expected-error test on many elements together, and the resolution of an output.

Noise averages out, so errors that are each within their bound can be too large taken together.
Both statistics read a sample that depends on the reference alone.
"""

from dataclasses import dataclass
from functools import lru_cache
from math import isqrt, log, sqrt

import numpy as np

from ..reference.arguments import Array
from ..reference.bounds.expected import Expected
from ..reference.bounds.noise import FALSE_ALARMS, FEW, TINY, sigmas, spread_to
from .problems import Pooled, Statistic

CANDIDATES, MOST_POOLED = 8192, 1024


@dataclass(frozen=True)
class Test:
    """A statistic of `(got[places] − values) / scales` must be at most `limit` in size."""

    statistic: Statistic
    places: Array
    values: Array
    scales: Array
    limit: float

    def errors(self, seen: Array) -> Array:
        return np.asarray((seen[self.places] - self.values) / self.scales)

    def measure(self, seen: Array) -> float:
        errors = self.errors(seen)
        return float(errors.mean()) if self.statistic == "mean" else rms(errors)

    def failed(self, seen: Array) -> Pooled | None:
        if not abs(got := self.measure(seen)) > self.limit:
            return None
        lists = (tuple(x.tolist()) for x in (self.places, self.values, self.scales))
        return Pooled(self.statistic, got, self.limit, *lists)


@dataclass(frozen=True)
class WithTests(Expected):
    """Answers that bring their own pooled tests, as those of a program do."""

    tests: tuple[Test, ...] = ()
    provisional: bool = False
    """Whether they come of a few runs, and would grow before a result failed."""


@lru_cache(64)
def candidates(size: int) -> Array:
    return np.random.default_rng(size).choice(size, min(size, CANDIDATES), replace=False)


def pooled_tests(expected: Expected, usable: Array) -> list[Test]:
    """Return the tests of an output. `usable` is a flat mask of the elements that may take part."""
    if isinstance(expected, WithTests):
        return [test for test in expected.tests if usable[test.places].all()]
    noise, size = expected.noise, expected.value.size
    # Kernels share intermediates along rows and columns, so only √N elements count as independent.
    most = min(isqrt(size), MOST_POOLED)
    if noise is None or most < FEW or noise.sigma.shape != expected.value.shape:
        return []
    places = candidates(size)
    for other in expected.others:
        places = places[~np.isin(places, other.position)]
    parts = expected.value, expected.error, noise.sigma, noise.limit
    value, bound, sigma, limit = (part.take(places) for part in parts)
    keep = usable[places] & (abs(value) > TINY) & (limit <= bound) & np.isfinite(bound + sigma)
    places, value, bound, sigma, limit = (x[keep] for x in (places, value, bound, sigma, limit))
    bias = bound - limit
    sources = [spread_to(x, noise.sigma.shape).take(places).astype(int) for x in noise.sources]
    distinct_values = np.unique(value, return_inverse=True)[1]

    def best(cost: Array) -> Array:
        """Return the cheapest elements of which no two share a value or a source of error."""
        cost, among = np.fmin(cost, np.inf), np.arange(cost.size)
        for labels in (distinct_values, *sources):
            among = cheapest_of_each(labels, cost, among)
        if among.size > most:
            among = among[cost[among] <= np.partition(cost[among], most)[most]]
        return np.asarray(among[cost[among].argsort(kind="stable")[:most]])

    tests, magnitude = [], abs(value)
    if (at := best((bias + sigma) / magnitude)).size >= FEW:
        # The mean relative error of the first n elements, for the n that gives the tightest limit.
        n = np.arange(1, at.size + 1)
        biases, limits = (np.cumsum(x[at] / magnitude[at]) for x in (bias, limit))
        noises = sigmas() * np.sqrt(np.cumsum(np.square(sigma[at] / magnitude[at])))
        allowed = (biases + np.minimum(limits, noises)) / n
        at = at[: allowed.argmin() + 1]
        tests.append(Test("mean", places[at], value[at], value[at], float(allowed.min())))
    if (at := best(bias / sigma))[sigma[at] > 0].size >= FEW:
        # Laurent and Massart's limit for χ², which holds for sub-Gaussian errors too.
        at = at[sigma[at] > 0]
        ratio = -log(FALSE_ALARMS) / at.size
        allowed_rms = sqrt(1 + 2 * sqrt(ratio) + 2 * ratio)
        tests.append(Test("rms", places[at], value[at], (bias + sigma)[at], allowed_rms))
    return tests


def cheapest_of_each(labels: Array, cost: Array, among: Array) -> Array:
    """Keep one of the places `among` for each label: the cheapest, and of those the first."""
    for key in (cost, np.arange(cost.size, dtype=float)):
        least = np.full(labels.max(initial=0) + 1, np.inf)
        np.minimum.at(least, labels[among], key[among])
        among = among[key[among] == least[labels[among]]]
    return among


def resolution(expected: Expected, tests: list[Test]) -> float:
    """Return the least ε at which the right values times 1 + ε fail, or infinity if none does."""
    relative = expected.error.ravel() / abs(expected.value.ravel())
    for other in expected.others:
        relative[other.position] = np.inf
    least = np.fmin.reduce(relative, where=np.isfinite(expected.value.ravel()), initial=np.inf)
    limits = (test.limit / rms(test.values / test.scales) for test in tests)
    if isinstance(expected, WithTests) and expected.provisional:
        # The tightest of many estimates is too tight by chance.
        known = np.sort((sample := relative[candidates(relative.size)])[np.isfinite(sample)])
        return 2 * float(min([known[known.size // 4] if known.size else least, *limits]))
    return float(min([least, *limits]))


def rms(x: Array) -> float:
    return float(np.sqrt(np.square(x).mean()))
