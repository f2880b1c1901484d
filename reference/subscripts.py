"""Reading and writing through a subscript, as in `x[0, 1:, None, mask]`.

The rules are torch's. Integers, slices and None first make a view, and tensors then index that
view. So an integer never counts as an index tensor, as it does in NumPy. A step must be positive.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from numbers import Integral
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from .arguments import Array, as_array, flag, integer, real_or_complex
from .indexing import Writes, cast_like, in_range, scalar_as
from .sets import distinct_values

T = TypeVar("T")
ALL = slice(None)
Item = int | slice | Array | None
"""One item of a subscript. An array holds int64 indices or booleans."""


def getitem(input: ArrayLike, indices: Any) -> Array:
    """`input[indices]`. The items are integers, slices, None, an ellipsis, masks and indices."""
    x = real_or_complex("input", input)
    return read_subscript(x.shape, indices).of(x)


def setitem(input: ArrayLike, indices: Any, value: ArrayLike) -> Array:
    """Return `input` as it is after `input[indices] = value`. The input itself does not change.

    `value` broadcasts to the selection. Where an index repeats, the last value is kept here.
    """
    return read_setitem(input, indices, value).stored()


def index_put(input: ArrayLike, indices: Any, values: ArrayLike, accumulate: bool = False) -> Array:
    """Write `values` at masks or indices of the leading axes or, with `accumulate`, add them."""
    writes = read_index_put(input, indices, values)
    return writes.added() if flag("accumulate", accumulate) else writes.stored()


@dataclass(frozen=True)
class Subscript:
    view: tuple[Any, ...]
    """The integers, slices and new axes."""
    picks: tuple[Any, ...]
    """For each axis of the view, an array of indices or else a full slice."""
    lengths: tuple[int, ...]
    """The shape of the view."""

    @property
    def arrays(self) -> list[Array]:
        return [pick for pick in self.picks if pick is not ALL]

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of the selection."""
        view = [
            n if pick is ALL else None for pick, n in zip(self.picks, self.lengths, strict=True)
        ]
        return arranged(view, np.broadcast_shapes(*(x.shape for x in self.arrays)))

    @property
    def repeats(self) -> bool:
        """Whether the tensors point to one place twice."""
        lengths = [n for pick, n in zip(self.picks, self.lengths, strict=True) if pick is not ALL]
        if not lengths or 0 in lengths:
            return False
        places = np.ravel_multi_index(self.arrays, lengths, mode="wrap")
        return distinct_values(places).size < places.size

    def of(self, x: Array) -> Array:
        return np.asarray(x[(*self.view, ...)][(*self.picks, ...)])


def arranged(view: Sequence[T | None], picked: Sequence[T]) -> tuple[T, ...]:
    """Order the axes of a selection. In `view`, None stands for an axis that a tensor indexes.

    The `picked` axes, to which the tensors broadcast, take the place of those. If the tensors are
    apart, they come first.
    """
    indexed, kept = [axis is None for axis in view], [axis for axis in view if axis is not None]
    at = indexed.index(True) if any(indexed) and not are_apart(indexed) else 0
    return (*kept[:at], *picked, *kept[at:])


def are_apart(indexed: Sequence[bool]) -> bool:
    return sum(run for run, _ in groupby(indexed)) > 1


def read_subscript(shape: tuple[int, ...], indices: Any) -> Subscript:
    view: list[Any] = []
    picks: list[Any] = []
    for item, lengths in with_lengths(shape, indices):
        if item is None or isinstance(item, slice):
            view.append(item)
            picks.append(ALL)
        elif isinstance(item, int):
            view.append(int(in_range("indices", item, lengths[0], from_end=True)))
        elif item.dtype != bool:
            view.append(ALL)
            picks.append(item)
        elif item.shape != lengths:
            raise IndexError(f"indices has a mask of shape {item.shape} for axes of {lengths}")
        else:
            # A 0-d mask selects from a new axis of length 1.
            view += [ALL] * item.ndim or [None]
            picks += np.atleast_1d(item).nonzero()
    lengths = np.broadcast_to(False, shape)[(*view, ...)].shape
    arrays = {axis: each for axis, each in enumerate(picks) if each is not ALL}
    try:
        picked = np.broadcast_shapes(*(each.shape for each in arrays.values()))
    except ValueError:
        shapes = " and ".join(str(each.shape) for each in arrays.values())
        raise IndexError(f"indices of shapes {shapes} do not broadcast together") from None
    for axis, each in arrays.items():
        used = np.broadcast_to(each, picked) if 0 in picked else each
        picks[axis] = in_range("indices", used, lengths[axis], from_end=True)
    return Subscript(tuple(view), tuple(picks), lengths)


def with_lengths(shape: tuple[int, ...], indices: Any) -> list[tuple[Item, tuple[int, ...]]]:
    """Pair each item with the lengths of its axes. The axes that are left get full slices."""
    items = [item if item is ... else read_item(item) for item in items_in(indices)]
    left = len(shape) - sum(axes_taken(item) for item in items if item is not ...)
    if left < 0:
        raise IndexError(f"indices is for {len(shape) - left} axes, but input has {len(shape)}")
    at, *more = [i for i, item in enumerate(items) if item is ...] or [len(items)]
    if more:
        raise IndexError("indices must have at most one ellipsis")
    whole: list[Any] = [*items[:at], *[ALL] * left, *items[at + 1 :]]
    lengths = iter(shape)
    return [(item, tuple(next(lengths) for _ in range(axes_taken(item)))) for item in whole]


def items_in(indices: Any) -> tuple[Any, ...]:
    """Return a subscript's items. A list of numbers is one item, and any other list a tuple."""
    if isinstance(indices, list) and not all(isinstance(x, Integral) for x in indices):
        return tuple(indices)
    return indices if isinstance(indices, tuple) else (indices,)


def read_item(item: Any) -> Item:
    if item is None:
        return None
    if isinstance(item, slice):
        given = {"start": item.start, "stop": item.stop, "step": item.step}
        parts = (
            None if n is None else integer(f"a slice's {name}", n, 1 if name == "step" else None)
            for name, n in given.items()
        )
        return slice(*parts)
    array = as_array("indices", item)
    # torch reads a tensor of uint8 as a mask.
    if array.dtype in (bool, np.uint8):
        return array.astype(bool, copy=False)
    if array.dtype.kind != "i" and (array.size or isinstance(item, np.ndarray)):
        raise TypeError(f"indices must hold integers or booleans, not {array.dtype}")
    return array.astype(np.int64, copy=False) if array.ndim else int(array)


def axes_taken(item: Item) -> int:
    if isinstance(item, np.ndarray) and item.dtype == bool:
        return item.ndim
    return int(item is not None)


def read_writes(x: Array, indices: Any, name: str, src: Array, shape: tuple[int, ...]) -> Writes:
    """Check an assignment. `shape` is the one in which `src` must broadcast to the selection."""
    target = read_subscript(x.shape, indices).of(np.arange(x.size).reshape(x.shape))
    try:
        origin = np.broadcast_to(np.arange(src.size).reshape(shape), target.shape)
    except ValueError:
        message = f"{name} of shape {src.shape} does not broadcast to {target.shape}"
        raise ValueError(message) from None
    return Writes(x, src, target.ravel(), origin.ravel())


def read_setitem(input: ArrayLike, indices: Any, value: ArrayLike) -> Writes:
    x = real_or_complex("input", input)
    number = isinstance(value, int | float)
    source = scalar_as("value", value, x.dtype) if number else cast_like("value", value, x)
    # Leading axes of length 1 do not count, so the value may have more axes than the selection.
    first = next((axis for axis, n in enumerate(source.shape) if n != 1), source.ndim)
    return read_writes(x, indices, "value", source, source.shape[first:])


def read_index_put(input: ArrayLike, indices: Any, values: ArrayLike) -> Writes:
    x, items = real_or_complex("input", input), items_in(indices)
    if not items or not all(isinstance(item, np.ndarray | list | tuple) for item in items):
        raise TypeError("indices must be a tuple of one or more tensors")
    source = cast_like("values", values, x)
    return read_writes(x, items, "values", source, source.shape)
