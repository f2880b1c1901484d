"""The covariances and the correlations of variables, each of which is a row of observations."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from .arguments import (
    Array,
    from_parts,
    in_double,
    indices,
    integer,
    real,
    real_or_complex,
    with_rank,
)


@dataclass(frozen=True)
class Observations:
    x: Array
    """(variables, observations), also for a single variable."""
    counts: Array | None
    """How often each observation was made."""
    importance: Array | None
    correction: int

    @cached_property
    def weights(self) -> Array:
        given = [w for w in (self.counts, self.importance) if w is not None]
        return np.asarray(np.prod([np.ones(self.x.shape[1]), *given], 0))

    @cached_property
    def freedom(self) -> float:
        """The divisor of the sums of products."""
        w = self.weights
        lost = 1 if self.importance is None else (w * self.importance).sum() / w.sum()
        return float(np.maximum(w.sum() - self.correction * lost, 0))

    @cached_property
    def deviations(self) -> Array:
        # Subtracting the first observation makes the deviations of equal ones exactly zero.
        x, w = self.x - self.x[:, :1], self.weights
        return np.asarray(x - (x * w).sum(1, keepdims=True) / w.sum())

    def as_output(self, matrix: Array) -> Array:
        return matrix.reshape(()) if len(self.x) == 1 else matrix


def read_observations(
    input: ArrayLike,
    correction: int = 1,
    fweights: ArrayLike | None = None,
    aweights: ArrayLike | None = None,
) -> Observations:
    x = np.atleast_2d(with_rank("input", in_double(real_or_complex("input", input)), 0, 1, 2))
    counts = None if fweights is None else with_rank("fweights", indices("fweights", fweights), 1)
    importance = None if aweights is None else real("aweights", aweights, 1)
    for name, w in (("fweights", counts), ("aweights", importance)):
        if w is not None and (len(w) != x.shape[1] or not (w >= 0).all()):
            raise ValueError(f"{name} must be {x.shape[1]} numbers that are not negative")
    call = Observations(x, counts, importance, integer("correction", correction))
    if x.shape[1] and call.weights.sum() == 0:
        raise ValueError("the weights must not add up to 0")
    return call


@np.errstate(all="ignore")
def cov(
    input: ArrayLike,
    *,
    correction: int = 1,
    fweights: ArrayLike | None = None,
    aweights: ArrayLike | None = None,
) -> Array:
    """Σ w·(x − mean)·conj(y − mean) / max(Σw − correction·Σw·a/Σw, 0), for each two rows x and y.

    a is `aweights`, and w is `fweights` times a. The means are weighted too. One variable gives a
    0-d result.
    """
    call = read_observations(input, correction, fweights, aweights)
    d = call.deviations
    return call.as_output((d * call.weights) @ d.conj().T / np.float64(call.freedom))


@np.errstate(all="ignore")
def corrcoef(input: ArrayLike) -> Array:
    """Each covariance over the standard deviations of its two variables, clamped to [−1, 1]."""
    call = read_observations(input)
    # Scaling a variable changes nothing, and keeps its squares in range.
    d = call.deviations / abs(call.deviations).max(1, keepdims=True, initial=0)
    units = d / np.sqrt((abs(d) ** 2).sum(1, keepdims=True))
    r = units @ units.conj().T if d.shape[1] else np.full((len(d), len(d)), np.nan, d.dtype)
    clamped = from_parts(r.real.clip(-1, 1), r.imag.clip(-1, 1))
    return call.as_output(clamped if r.dtype.kind == "c" else clamped.real)
