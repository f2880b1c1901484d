"""Indexing along one axis. Each entry of `index` names one flat position of `input`."""

from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .arguments import Array, data, flag, indices, integer, is_floating, one_of

__all__ = ["gather", "one_hot", "scatter", "scatter_add", "scatter_reduce"]

COMBINE: dict[str, np.ufunc] = {
    "sum": np.add,
    "prod": np.multiply,
    "mean": np.add,
    "amax": np.maximum,
    "amin": np.minimum,
}


def gather(input: ArrayLike, dim: int, index: ArrayLike) -> Array:
    """For `dim=0`, `out[i, j] = input[index[i, j], j]`. Nothing broadcasts."""
    x = data("input", input)
    return np.asarray(x.ravel()[positions(x, dim, index)])


def scatter(input: ArrayLike, dim: int, index: ArrayLike, src: ArrayLike) -> Array:
    """For `dim=0`, `out[index[i, j], j] = src[i, j]`. `src` may be a scalar.

    Where an index repeats, any of its values is right. This function keeps the last.
    """
    call = read_scatter(input, dim, index, src, scalar=True)
    out = call.input.flatten()
    out[call.target] = call.values
    return out.reshape(call.input.shape)


def scatter_add(input: ArrayLike, dim: int, index: ArrayLike, src: ArrayLike) -> Array:
    """For `dim=0`, `out[index[i, j], j] += src[i, j]`."""
    return scatter_reduce(input, dim, index, src, "sum")


def scatter_reduce(
    input: ArrayLike,
    dim: int,
    index: ArrayLike,
    src: ArrayLike,
    reduce: str,
    *,
    include_self: bool = True,
) -> Array:
    """Reduce the values of `src` that meet at each position, by sum, prod, mean, amax or amin.

    A position that no index names keeps its value. Integers wrap, and their mean is floored.
    """
    call = read_scatter(input, dim, index, src)
    one_of("reduce", reduce, COMBINE)
    if reduce == "mean" and call.input.dtype == bool:
        raise TypeError("reduce 'mean' is not defined for a bool input")
    group, values = call.members(flag("include_self", include_self))
    out = combined(COMBINE[reduce], group, values, call.input.size)
    if reduce == "mean":
        count = np.bincount(group, minlength=out.size)
        out = (
            out / count if is_floating(out) else (out // count.astype(wide(out))).astype(out.dtype)
        )
    return out.reshape(call.input.shape)


def one_hot(tensor: ArrayLike, num_classes: int = -1) -> Array:
    """A new last axis with a one at each label. -1 classes means one more than the largest."""
    labels = indices("tensor", tensor)
    classes = integer("num_classes", num_classes)
    if classes == -1:
        if labels.size == 0:
            raise ValueError("num_classes cannot be inferred from an empty tensor")
        classes = max(int(labels.max()), 0) + 1
    if classes < 1:
        raise ValueError(f"num_classes must be positive or -1, not {classes}")
    outside = labels[(labels < 0) | (labels >= classes)]
    if outside.size:
        raise IndexError(f"tensor holds {outside[0]}, outside [0, num_classes={classes})")
    return np.asarray(labels[..., None] == np.arange(classes), np.int64)


def positions(x: Array, dim: int, index: ArrayLike) -> Array:
    """The flat position in `x` that each entry of `index` names. A 0-d tensor counts as 1-D."""
    given = indices("index", index)
    shape, picked = x.shape or (1,), np.atleast_1d(given)
    axis = integer("dim", dim)
    if not -len(shape) <= axis < len(shape):
        raise IndexError(f"dim {axis} is out of range for an input of shape {x.shape}")
    axis %= len(shape)
    if given.size == 0:
        return given
    if picked.ndim != len(shape):
        raise ValueError(f"index must be {x.ndim}-D like input, but has shape {given.shape}")
    if any(picked.shape[d] > shape[d] for d in range(len(shape)) if d != axis):
        raise ValueError(f"index {given.shape} is larger than input {x.shape} apart from dim {dim}")
    outside = picked[(picked < 0) | (picked >= shape[axis])]
    if outside.size:
        raise IndexError(f"index holds {outside[0]}, but dim {dim} has size {shape[axis]}")
    place: list[Array] = list(np.indices(picked.shape, sparse=True))
    place[axis] = picked
    return np.asarray(np.ravel_multi_index(place, shape)).reshape(given.shape)


def wide(x: Array) -> type:
    """NumPy would divide uint64 by int64 in floating point."""
    return np.uint64 if x.dtype.kind == "u" else np.int64


def combined(combine: np.ufunc, group: Array, values: Array, groups: int) -> Array:
    """Reduce the values of each group. No group may be empty."""
    if groups == 0:
        return values
    order = np.argsort(group, kind="stable")
    starts = np.searchsorted(group[order], np.arange(groups))
    with np.errstate(all="ignore"):
        return np.asarray(combine.reduceat(values[order], starts, dtype=values.dtype))


@dataclass(frozen=True)
class Scattering:
    """A valid call of a scatter: `values[k]` goes to the flat position `target[k]`."""

    input: Array
    src: Array
    target: Array
    origin: Array
    """The flat position in `src` of each value."""

    @property
    def values(self) -> Array:
        return np.asarray(self.src.ravel()[self.origin])

    def repeats(self) -> Array:
        """Which values share their target with another."""
        return np.asarray(np.bincount(self.target, minlength=1)[self.target] > 1)

    def as_src(self, per_value: Array) -> Array:
        """One entry for each value, laid out like `src`, with zeros where `src` is not used."""
        out = np.zeros(self.src.size, per_value.dtype)
        out[self.origin] = per_value
        return out.reshape(self.src.shape)

    def kept(self, include_self: bool) -> Array:
        """The flat positions of `input` whose own value takes part in the result."""
        hit = np.bincount(self.target, minlength=self.input.size) > 0
        return np.flatnonzero(include_self | ~hit)

    def members(self, include_self: bool) -> tuple[Array, Array]:
        """The position and value of all that takes part: what is kept, then what is sent."""
        kept = self.kept(include_self)
        values = np.concatenate([self.input.ravel()[kept], self.values])
        return np.concatenate([kept, self.target]), values


def read_scatter(
    input: ArrayLike, dim: int, index: ArrayLike, src: Any, scalar: bool = False
) -> Scattering:
    x = data("input", input)
    target = positions(x, dim, index)
    if scalar and isinstance(src, Real | np.generic):
        return Scattering(x, as_element(src, x), target.ravel(), np.zeros(target.size, np.int64))
    if isinstance(src, Real) and not isinstance(src, np.generic):
        raise TypeError("src must be a tensor, not a scalar")
    source = data("src", src)
    if source.dtype != x.dtype:
        if not np.can_cast(source.dtype, x.dtype, "same_kind"):
            raise TypeError(f"src holds {source.dtype}, but input holds {x.dtype}")
        source = source.astype(x.dtype)
    if target.size == 0:
        return Scattering(x, source, target.ravel(), target.ravel())
    used, shape = target.shape or (1,), source.shape or (1,)
    if len(used) != len(shape):
        raise ValueError(f"src must be {target.ndim}-D like index, but has shape {source.shape}")
    if any(n > limit for n, limit in zip(used, shape, strict=True)):
        raise ValueError(f"index {target.shape} is larger than src {source.shape}")
    origin = np.arange(source.size).reshape(shape)[tuple(map(slice, used))]
    return Scattering(x, source, target.ravel(), origin.ravel())


def as_element(src: Any, x: Array) -> Array:
    try:
        return np.array(src.item() if isinstance(src, np.generic) else src, x.dtype)
    except (OverflowError, ValueError):
        raise ValueError(f"src {src!r} does not fit an input of {x.dtype}") from None
