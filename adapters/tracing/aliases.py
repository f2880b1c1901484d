"""Turn writes to memory into new values of every tensor that shares that memory.

No view is inverted. Two tensors share an element if its address is the same, so a write through any
chain of views is a `setitem` at the places that the strides give.
"""

from collections.abc import Hashable
from dataclasses import dataclass, field
from math import prod
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..program import Value
from .builder import Builder


class Layout(NamedTuple):
    memory: Hashable
    dtype: str
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    offset: int
    """In elements, as the strides are."""

    def addresses(self) -> NDArray[np.int64]:
        """Return the address of each element, in row-major order."""
        steps = (np.arange(n) * stride for n, stride in zip(self.shape, self.strides, strict=True))
        return np.ravel(sum(np.ix_(*steps), np.int64(self.offset)))


class Write(NamedTuple):
    layout: Layout
    value: Value
    family: object


@dataclass(eq=False)
class Memory:
    made: bool
    """Whether the traced function made it."""
    slots: list["Slot"] = field(default_factory=list)
    writes: list[Write] = field(default_factory=list)


@dataclass(eq=False)
class Slot:
    """What a tensor of the framework holds."""

    layout: Layout
    memory: Memory
    value: Value
    family: object
    """This is the same for a tensor and its views, unless one is detached from the other."""
    seen: int
    """How many of the memory's writes `value` includes."""
    stopped: bool = False
    """Whether the function has declared that it needs no gradient."""

    def current(self, builder: Builder) -> Value:
        for write in self.memory.writes[self.seen :]:
            new = overlaid(builder, self.layout, self.value, write.layout, write.value)
            if new is not None:
                followed = write.family is self.family
                self.value = new if followed else builder.overwritten(self.value, new)
        self.seen = len(self.memory.writes)
        return self.value


def overlaid(
    builder: Builder, layout: Layout, old: Value | None, written: Layout, new: Value
) -> Value | None:
    """Return `old` with the elements of `new` that have the same addresses.

    The result is None if there are none. Without `old`, it is None unless `new` has them all.
    """
    if layout == written:
        return new
    mine, theirs = layout.addresses(), written.addresses()
    if not mine.size or not theirs.size:
        return None
    low = min(mine.min(), theirs.min())
    place_of = np.full(max(mine.max(), theirs.max()) - low + 1, -1)
    place_of[theirs - low] = np.arange(theirs.size)
    sources = place_of[mine - low]
    places = np.flatnonzero(sources >= 0)
    whole = places.size == mine.size
    if not places.size or (old is None and not whole):
        return None
    part = builder.reshape(new, (theirs.size,))
    if not np.array_equal(sources := sources[places], np.arange(theirs.size)):
        part = builder.apply("getitem", new.dtype, sources.shape, part, index_of(builder, sources))
    if old is not None and not whole:
        flat = builder.reshape(old, (prod(old.shape),))
        part = builder.apply(
            "setitem", old.dtype, flat.shape, flat, index_of(builder, places), part
        )
    return builder.reshape(part, layout.shape)


def index_of(builder: Builder, places: NDArray[np.int64]) -> tuple[Any]:
    """Return the index that picks these places of a flat tensor: a slice if there is one."""
    start, step = int(places[0]), int(places[1] - places[0]) if places.size > 1 else 1
    if step > 0 and (np.diff(places) == step).all():
        return (slice(start, int(places[-1]) + 1, step),)
    return (builder.constant(places),)
