"""The part of an error that is rounding noise, on random data. docs/expected-error.md derives it.

A rounding to nearest errs by a uniform amount of at most one roundoff, whatever came before it. A
sum of such errors is sub-Gaussian: it passes λ·σ with a probability of 2·exp(−λ²/2) at most. The
rest of an error is called bias, and always adds up as in the worst case. So a rule that knows
nothing of noise stays right, and only gains nothing.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from math import log, prod, sqrt
from typing import Any

import numpy as np

from ..arguments import Array

FALSE_ALARMS = 1e-9
"""The probability with which a sound kernel may fail one test on one output."""
FEW = 4
"""The errors of fewer numbers than this do not average out, and count as bias."""
SAMPLED = 64
TINY = 1e-130
"""Below this size, the square of an error may underflow in float64."""

Shape = tuple[int, ...]


def sigmas(count: int = 1) -> float:
    """Return the λ within which `count` sub-Gaussian errors all stay, but for `FALSE_ALARMS`."""
    return sqrt(2 * log(2 * max(count, 1) / FALSE_ALARMS))


@dataclass(frozen=True)
class Noise:
    sigma: Array
    """An upper limit on the standard deviation."""
    limit: Array
    """How much of the bound that it belongs to is noise. The rest of that bound is bias."""
    sources: tuple[Array, ...] = ()
    """Labels, which broadcast to the elements. Those with one label may have the same error."""

    def bias(self, bound: Array) -> Array:
        return np.asarray(np.maximum(bound - self.limit, 0))

    def map(self, move: Callable[[Array], Array]) -> "Noise":
        """Rearrange the elements. Copies of one element share its error."""
        shape, sigma = self.sigma.shape, np.asarray(move(self.sigma))
        sources = [*self.sources, *[labels(shape)] * (sigma.size > self.sigma.size)]
        moved = (np.asarray(move(np.broadcast_to(each, shape))) for each in sources)
        return Noise(sigma, np.asarray(move(self.limit)), tuple(moved))

    def broadcast(self, shape: Shape) -> "Noise | None":
        if self.sigma.size == prod(shape):
            return self
        if self.sigma.size < FEW:
            return None
        return replace(self, sources=(*self.sources, labels(self.sigma.shape)))

    def within(self, bound: Array, tighter: Array) -> "Noise":
        """Return what is left of the noise in `bound`, if the error is also within `tighter`."""
        return replace(self, limit=np.asarray(np.fmax(tighter - self.bias(bound), 0)))


def spread_to(x: Array, shape: Shape) -> Array:
    """Broadcast an array. NumPy takes as long for that as for a step, even if the shape stays."""
    return x if type(x) is np.ndarray and x.shape == shape else np.broadcast_to(x, shape)


def labels(shape: Shape) -> Array:
    return np.arange(prod(shape)).reshape(shape)


def distinct(sources: Iterable[Array]) -> tuple[Array, ...]:
    kept: list[Array] = []
    for source in sources:
        if not any(source is other or np.array_equal(source, other) for other in kept):
            kept.append(source)
    return tuple(kept)


def is_spread(value: Array, unit: float) -> bool:
    """Say whether values differ by enough to round independently. Nearly equal ones round alike."""
    if value.size < FEW:
        return False
    sample = abs(value.flat[:: value.size // SAMPLED | 1])
    sample = sample[(sample > 0) & (sample < np.inf)]
    if sample.size < FEW:
        return False
    off = sample / (sample.sum() / sample.size)
    off -= off.sum() / off.size
    return bool(off @ off > off.size * unit**2)


def after_step(
    value: Array,
    unit: float,
    operands: Iterable[tuple[Noise | None, Any]],
    roundings: Any = 0,
    size: Array | None = None,
    shared: Sequence[Shape] = (),
) -> Noise | None:
    """Return the noise of an elementwise step, whose slope in each operand is given beside it.

    The operands' errors may depend on each other, so they add up in full. They add in quadrature
    if one is shared and the other is not, and so do the step's own `roundings`, of numbers as
    large as `size`. Those may be alike wherever a shape in `shared` is broadcast.
    """
    sigma: Any = 0.0
    limit: Any = 0.0
    sources: list[Array] = []
    for noise, slope in operands:
        if noise is not None and (noise := noise.broadcast(value.shape)) is not None:
            more, apart = slope * noise.sigma, bool(sources) != bool(noise.sources)
            sigma = np.sqrt(sigma**2 + more**2) if apart and np.ndim(sigma) else sigma + more
            limit = limit + slope * noise.limit
            sources += noise.sources
    shared = [shape for shape in shared if prod(shape) < value.size]
    if (
        np.count_nonzero(roundings)
        and all(prod(each) >= FEW for each in shared)
        and is_spread(value, unit)
    ):
        most = unit * (abs(value) if size is None else size)
        sigma, limit = np.sqrt(sigma**2 + most**2 * (roundings / 3)), limit + roundings * most
        sources += map(labels, shared)
    if np.ndim(sigma) == 0:
        return None
    sigma, limit = (spread_to(part, value.shape) for part in (sigma, limit))
    return Noise(sigma, limit, distinct(sources))


def selected(condition: Array, a: Noise | None, b: Noise | None, shape: Shape) -> Noise | None:
    """Take the noise `a` where the condition holds, and `b` elsewhere."""
    a, b = (None if each is None else each.broadcast(shape) for each in (a, b))
    if a is None and b is None:
        return None
    a, b = (each or Noise(np.zeros(()), np.zeros(())) for each in (a, b))
    sigma, limit = np.where(condition, a.sigma, b.sigma), np.where(condition, a.limit, b.limit)
    sources = distinct(a.sources + b.sources)
    return Noise(spread_to(sigma, shape), spread_to(limit, shape), sources)


def covering(bound: Array, others: Sequence[tuple[Array, Noise | None]]) -> Noise | None:
    """Return the noise in a `bound` that covers several others, each with its own noise."""
    noises = [noise for _, noise in others if noise and noise.sigma.shape == bound.shape]
    if len(noises) < len(others):
        return None
    bias = np.maximum.reduce(
        [n.bias(radius) for (radius, _), n in zip(others, noises, strict=True)]
    )
    sigma = np.maximum.reduce([noise.sigma for noise in noises])
    return Noise(sigma, bound - bias, distinct(s for noise in noises for s in noise.sources))
