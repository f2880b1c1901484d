"""Cropping a given call, of whose dimensions only the lengths are known."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from math import gcd, lcm
from typing import Any

import numpy as np

from ...adapters.native import items_of
from ...reference.arguments import Array, in_double, is_floating
from ..case import Case
from .traits import Repeats, Traits

VECTOR, TILE = 16, 128
"""A kernel may need its last axes to be multiples of the first, and any axis of the second."""
MOST_AXES = 4
"""A number up to this may name an axis. A larger one that equals a length stands for that."""


@dataclass(frozen=True, eq=False)
class Crops:
    """Axes of equal length in the `given` call are one dimension, which that length names."""

    given: Case
    traits: Mapping[str, Traits]
    held: Collection[str]

    @cached_property
    def axes(self) -> dict[int, list[tuple[str, int]]]:
        """The axes of each dimension that may be cropped."""
        found: dict[int, list[tuple[str, int]]] = {}
        for name, x in self.given.tensors.items():
            for axis, length in enumerate(x.shape):
                found.setdefault(length, []).append((name, axis))
        fixed = {x for _, x in items_of(self.given.args) if type(x) is int and x <= MOST_AXES}
        for name, x in self.given.tensors.items():
            # Integers that reach a length are offsets or counts, and may have to go on reaching it.
            if is_index(x) and x.max() in found and x.max() > 1:
                fixed |= {x.max(), *x.shape}
            fixed.update(x.shape if name in self.held else ())
        return {
            length: axes for length, axes in found.items() if length > 1 and length not in fixed
        }

    def repeats(self, name: str, axis: int) -> Repeats:
        return self.traits[name].repeats.get(axis) or Repeats(np.zeros(0))

    def unit(self, dimension: int) -> int:
        """Return the number of which a dimension's length must stay a multiple."""
        unit = 1
        for name, axis in self.axes[dimension]:
            x, repeats = self.given.tensors[name], self.repeats(name, axis)
            is_row = axis == x.ndim - 1 and is_floating(x)
            unit = lcm(unit, repeats.copies * repeats.run, gcd(dimension, VECTOR) if is_row else 1)
        return unit

    def length(self, case: Case, dimension: int) -> int:
        name, axis = self.axes[dimension][0]
        return int(case.tensors[name].shape[axis])

    def is_aligned(self, case: Case) -> bool:
        """Return whether any tile that divides a given length also divides the case's."""
        return all(self.length(case, n) % gcd(n, TILE) == 0 for n in self.axes)

    def of(self, case: Case) -> Iterator[Case]:
        """Yield the case with one dimension shorter, the smallest first."""
        cuts = []
        for dimension in self.axes:
            unit = self.unit(dimension)
            count = self.length(case, dimension) // unit
            powers = [2**k for k in range(count.bit_length())]
            counts = {*powers, *(n + 1 for n in powers), *(range(1, count) if count <= 8 else ())}
            parts = [(0, n) for n in counts if n < count] + [(count // 2, (count + 1) // 2)]
            cuts += [(n / count, at * unit, n * unit, dimension) for at, n in parts if n < count]
        for _, start, length, dimension in sorted(cuts):
            if (cropped := self.cropped(case, dimension, start, length)) is not None:
                yield cropped

    def cropped(self, case: Case, dimension: int, start: int, length: int) -> Case | None:
        tensors, before = dict(case.tensors), self.length(case, dimension)
        for name, axis in self.axes[dimension]:
            x = tensors[name].take(self.repeats(name, axis).kept(start, length), axis)
            if self.traits[name].rows and axis == x.ndim - 1:
                x = self.traits[name].normalised(in_double(x)).astype(x.dtype)
            tensors[name] = x
        for name, given in self.given.tensors.items():
            if is_index(given) and dimension not in given.shape and given.max() < dimension:
                tensors[name] = x = np.asarray(np.minimum(tensors[name], length - 1))
                # Places that were all different may have to be so.
                if is_distinct(given) and not is_distinct(x):
                    return None
        for name, x in case.upstreams.items():
            for axis in (axis for axis, n in enumerate(x.shape) if n == before and start):
                tensors[name] = tensors[name].take(range(start, start + length), axis)

        def plain(given: Any, own: Any) -> Any:
            if isinstance(given, list | tuple):
                return type(own)(map(plain, given, own))
            return length if type(given) is int and given == dimension else own

        case = case.with_tensors(tensors)
        return replace(case, args={n: plain(self.given.args[n], x) for n, x in case.args.items()})


def is_index(x: Array) -> bool:
    return x.dtype.name in ("int32", "int64") and x.size > 0


def is_distinct(x: Array) -> bool:
    return np.unique(x).size == x.size
