"""What a given tensor shows of the values that a kernel may count on.

Nothing else is known of an argument of a user's function. A kernel may read half of a table whose
halves are equal, or take a mask for 0 or 1, so new data and smaller cases must keep such traits.
"""

from dataclasses import dataclass, field
from typing import Literal

import ml_dtypes
import numpy as np

from ...reference.arguments import Array, in_double, is_floating
from ..randomness import shuffled

NOT_BY_CHANCE = 12
"""So many values are not all of one sign, and so long a slice is not repeated, by chance."""
HUGE = 1e4
"""An additive mask hides with minus this, or less."""
MANY_ZEROS = 1 / 8


@dataclass(frozen=True)
class Repeats:
    """The equal slices along one axis."""

    sources: Array
    """For each slice, the first that is equal to it."""
    copies: int = 1
    """How often the whole pattern comes, as it does twice in `cat(f, f)`."""
    run: int = 1
    """How often each slice comes in a row, as after `repeat_interleave`."""

    @staticmethod
    def of(x: Array, axis: int) -> "Repeats":
        n, places = x.shape[axis], np.arange(x.shape[axis])
        lines = np.ascontiguousarray(np.moveaxis(x, axis, 0)).view(f"u{x.itemsize}").reshape(n, -1)
        changes = np.flatnonzero((lines[1:] != lines[:-1]).any(1)) + 1
        if not changes.size:
            return Repeats(np.zeros(n, int))
        again = np.flatnonzero((lines[1:] == lines[0]).all(1)) + 1
        periods = (p for p in again[n % again == 0] if (lines[p:] == lines[:-p]).all())
        period, run = int(next(periods, n)), int(np.gcd.reduce(changes, initial=n))
        sources = places % period // run * run
        if lines.shape[1] >= NOT_BY_CHANCE:
            firsts: dict[int, int] = {}
            sources = np.array([firsts.setdefault(hash(lines[i].tobytes()), i) for i in range(n)])
        return Repeats(sources, n // period, run)

    def kept(self, start: int, length: int) -> Array:
        """Return `length` places, from about `start` on, that repeat in the same way."""
        return np.tile(start // self.copies + np.arange(length // self.copies), self.copies)


@dataclass(frozen=True)
class Traits:
    repeats: dict[int, Repeats] = field(default_factory=dict)
    fixed: Array = field(default_factory=lambda: np.array(False))
    """The elements that keep their values."""
    scale: float = 1
    sign: int = 0
    """1 or -1 if all the values have that sign, and otherwise 0."""
    within_one: bool = False
    rows: Literal["probabilities", "logarithms"] | None = None
    """What the last axis holds, if that is a distribution."""
    symmetric: bool = False

    @staticmethod
    @np.errstate(all="ignore")
    def of(x: Array) -> "Traits":
        if not x.size:
            return Traits(fixed=np.array(True))
        wide = in_double(x) if is_floating(x) else x
        if constant := bool((wide == wide.flat[0]).all()):
            repeats = {}
        else:
            repeats = {axis: Repeats.of(x, axis) for axis, n in enumerate(x.shape) if n > 1}
        fixed = fixed_in(wide) if is_floating(x) else np.array(True)
        if fixed.all():
            return Traits(repeats, np.array(True))
        free = wide[~fixed] if fixed.any() else wide
        low, high, scale = free.min(), free.max(), float(np.sqrt(np.mean(np.square(free))))
        sign = int(low >= 0 and high > 0) - int(high <= 0 and low < 0)
        # Small normal values are within 1 too, but they do not crowd its ends.
        top, many = max(-low, high), free.size >= NOT_BY_CHANCE
        within_one = top <= 1 and (sign > 0 or (many and 3 / 4 < top < 2.5 * scale))
        within_one &= not constant or x.size == 1
        rows = None if constant else distribution(wide, float(ml_dtypes.finfo(x.dtype).eps))
        square = not constant and x.ndim > 1 and x.shape[-1] == x.shape[-2] > 2
        symmetric = square and np.array_equal(wide, wide.swapaxes(-1, -2))
        return Traits(repeats, fixed, scale or 1, sign, bool(within_one), rows, symmetric)

    def imposed(self, new: Array, old: Array) -> Array:
        """Return `new` with the equal slices, the fixed values and the sums of the given tensor."""
        if self.symmetric:
            new = np.triu(new) + np.triu(new, 1).swapaxes(-1, -2)
        for axis, repeats in self.repeats.items():
            new = new.take(repeats.sources, axis)
        if self.fixed.any():
            new = np.where(self.fixed, in_double(old), new)
        return self.normalised(new)

    def normalised(self, x: Array) -> Array:
        if self.rows == "probabilities":
            return np.asarray(x / x.sum(-1, keepdims=True))
        if self.rows == "logarithms":
            return np.asarray(x - np.logaddexp.reduce(x, -1, keepdims=True))
        return x

    @np.errstate(all="ignore")
    def shuffled(self, x: Array, rng: np.random.Generator) -> Array:
        """Return a tensor with the same kind of values in another order."""
        if self.fixed.all():
            return x
        new = in_double(x).copy()
        if self.fixed.any():
            new[~self.fixed] = rng.permutation(new[~self.fixed])
        else:
            new = shuffled(new, rng)
        return self.imposed(new, x).astype(x.dtype)


def fixed_in(x: Array) -> Array:
    """Return the elements that are no data: a mask, what a mask hides, and patterns of zeros."""
    hidden = ~np.isfinite(x)
    if (x <= -HUGE).any():
        # A mask hides with one number, or with sums of it that still dwarf the rest.
        rest = abs(x[x > -HUGE])
        hidden |= (x <= -HUGE) & (rest.max(initial=0) < HUGE / 16)
    distinct = np.unique(x[~hidden][:4096])
    if distinct.size <= 3:
        distinct = np.unique(x[~hidden])
    if x.size == 1 and x.flat[0] > 1 and x.flat[0] % 1 == 0:
        # It may be a count, such as an optimiser's step.
        return np.array(True)
    switches = distinct.size == 2 and set(distinct) == {0, 1}
    if switches or (hidden.any() and distinct.size <= 1):
        return np.array(True)
    if 1 < distinct.size <= 3 and x.size >= NOT_BY_CHANCE:
        return np.array(True)
    zeros = x == 0
    patterned = distinct.size > 1 and zeros.sum() >= max(MANY_ZEROS * x.size, 3)
    return np.asarray(hidden | zeros if patterned else hidden)


def distribution(x: Array, eps: float) -> Literal["probabilities", "logarithms"] | None:
    if x.ndim == 0 or x.shape[-1] < 2:
        return None
    slack = max(2 * eps, 1e-5)
    if x.min() >= 0 and (abs(x.sum(-1) - 1) <= slack).all():
        return "probabilities"
    if x.max() <= 0 and (abs(np.exp(x).sum(-1) - 1) <= 8 * slack).all():
        return "logarithms"
    return None
