"""Indexing along one axis. Each entry of `index` names one flat position of `input`."""

from dataclasses import dataclass
from math import prod
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .arguments import (
    Array,
    as_array,
    axis_of,
    flag,
    indices,
    integer,
    is_complex,
    is_inexact,
    one_of,
    real_or_complex,
    with_rank,
)
from .complex_functions import each_part

COMBINE: dict[str, np.ufunc] = {
    "sum": np.add,
    "prod": np.multiply,
    "mean": np.add,
    "amax": np.maximum,
    "amin": np.minimum,
}


def gather(input: ArrayLike, dim: int, index: ArrayLike) -> Array:
    """For `dim=0`, `out[i, j] = input[index[i, j], j]`. Nothing broadcasts."""
    x = as_array("input", input)
    return real_or_complex("input", x.take(positions(x, dim, index)))


def scatter(input: ArrayLike, dim: int, index: ArrayLike, src: ArrayLike) -> Array:
    """For `dim=0`, `out[index[i, j], j] = src[i, j]`. `src` may be a scalar.

    Where an index repeats, any of its values is right. This function keeps the last.
    """
    return read_scatter(input, dim, index, src, scalar=True).stored()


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
    return read_scatter(input, dim, index, src).reduced(reduce, include_self)


def one_hot(tensor: ArrayLike, num_classes: int = -1) -> Array:
    """Add a last axis with a one at each label. `num_classes=-1` means the largest label + 1."""
    labels = indices("tensor", tensor)
    classes = integer("num_classes", num_classes)
    if classes == -1:
        if labels.size == 0:
            raise ValueError("num_classes cannot be inferred from an empty tensor")
        classes = max(int(labels.max()), 0) + 1
    if classes < 1:
        raise ValueError(f"num_classes must be positive or -1, not {classes}")
    return np.asarray(
        in_range("tensor", labels, classes)[..., None] == np.arange(classes), np.int64
    )


def positions(x: Array, dim: int, index: ArrayLike) -> Array:
    """Return the flat position in `x` that each index names. A 0-d tensor counts as 1-D."""
    given, axis = indices("index", index), axis_of("dim", dim, x.ndim)
    shape, picked = x.shape or (1,), np.atleast_1d(given)
    if given.size == 0:
        return given
    if picked.ndim != len(shape):
        raise ValueError(f"index must be {x.ndim}-D like input, but has shape {given.shape}")
    if any(picked.shape[d] > shape[d] for d in range(len(shape)) if d != axis):
        raise ValueError(f"index {given.shape} is larger than input {x.shape} apart from dim {dim}")
    in_range("index", picked, shape[axis])
    flat = np.multiply(picked, prod(shape[axis + 1 :]), order="C")
    # Along every other axis, an index stays in its own place.
    starts = np.zeros((), np.int64)
    for d, n in enumerate(picked.shape):
        stride = prod(shape[d + 1 :])
        starts = starts[..., None] + (0 if d == axis else np.arange(0, n * stride, stride))
    flat += starts
    return np.asarray(flat).reshape(given.shape)


def combined(combine: np.ufunc, group: Array, values: Array, groups: int) -> Array:
    """Reduce the values of each group. No group may be empty."""
    if groups == 0:
        return values
    # NumPy sorts integers of up to 16 bits in linear time.
    order = group.astype(np.min_scalar_type(groups)).argsort(stable=True)
    count = np.bincount(group, minlength=groups)
    starts = count.cumsum() - count
    with np.errstate(all="ignore"):
        return np.asarray(combine.reduceat(values[order], starts, dtype=values.dtype))


@dataclass(frozen=True)
class Writes:
    """What a scatter or an assignment does: `values[k]` goes to the flat position `target[k]`."""

    input: Array
    src: Array
    target: Array
    origin: Array
    """The flat position in `src` of each value."""

    @property
    def values(self) -> Array:
        return np.asarray(self.src.ravel()[self.origin])

    def stored(self) -> Array:
        """Return the input with each value in its place. The last value for a place is kept."""
        out = self.input.flatten()
        out[self.target] = self.values
        return out.reshape(self.input.shape)

    def added(self) -> Array:
        out = self.input.flatten()
        np.add.at(out, self.target, self.values)
        return out.reshape(self.input.shape)

    def reduced(self, reduce: str, include_self: bool) -> Array:
        one_of("reduce", reduce, COMBINE)
        if reduce == "mean" and self.input.dtype == bool:
            raise TypeError("reduce 'mean' is not defined for a bool input")
        if reduce in ("amax", "amin") and is_complex(self.input):
            raise TypeError(f"reduce {reduce!r} is not defined for a complex input")
        group, values = self.members(flag("include_self", include_self))
        out = combined(COMBINE[reduce], group, values, self.input.size)
        if reduce == "mean":
            count = np.bincount(group, minlength=out.size)
            # NumPy would divide uint64 by int64 in floating point.
            count = count.astype(np.uint64 if out.dtype.kind == "u" else np.int64)
            out = (
                each_part(lambda x: x / count, out)
                if is_inexact(out)
                else (out // count).astype(out.dtype)
            )
        return out.reshape(self.input.shape)

    def is_last(self) -> Array:
        """Say for each value whether it is the last one to go to its target."""
        order, last = np.arange(self.target.size), np.zeros(self.input.size, np.int64)
        last[self.target] = order
        return np.asarray(last[self.target] == order)

    def as_src(self, per_value: Array) -> Array:
        """Lay out one entry for each value like `src`, with zeros where `src` is not used."""
        out = np.zeros(self.src.size, per_value.dtype)
        out[self.origin] = per_value
        return out.reshape(self.src.shape)

    def kept(self, include_self: bool) -> Array:
        """Return the flat positions of `input` whose own value takes part in the result."""
        if include_self:
            return np.arange(self.input.size)
        return np.flatnonzero(np.bincount(self.target, minlength=self.input.size) == 0)

    def members(self, include_self: bool) -> tuple[Array, Array]:
        """Return the target and value of each term: first those of `input`, then those of `src`."""
        kept = self.kept(include_self)
        values = np.concatenate([self.input.ravel()[kept], self.values])
        return np.concatenate([kept, self.target]), values


def read_scatter(
    input: ArrayLike, dim: int, index: ArrayLike, src: Any, scalar: bool = False, **options: Any
) -> Writes:
    """Check the tensors of a scatter. `scalar` says whether `src` may be a number."""
    x = real_or_complex("input", input)
    target = positions(x, dim, index)
    if scalar and isinstance(src, Real | np.generic):
        value = scalar_as("src", src, x.dtype)
        return Writes(x, value, target.ravel(), np.zeros(target.size, np.int64))
    if isinstance(src, Real) and not isinstance(src, np.generic):
        raise TypeError("src must be a tensor, not a scalar")
    source = cast_like("src", src, x)
    if target.size == 0:
        return Writes(x, source, target.ravel(), target.ravel())
    used, shape = target.shape or (1,), source.shape or (1,)
    if len(used) != len(shape):
        raise ValueError(f"src must be {target.ndim}-D like index, but has shape {source.shape}")
    if any(n > limit for n, limit in zip(used, shape, strict=True)):
        raise ValueError(f"index {target.shape} is larger than src {source.shape}")
    origin = np.arange(source.size).reshape(shape)[tuple(map(slice, used))]
    return Writes(x, source, target.ravel(), origin.ravel())


def in_range(name: str, index: ArrayLike, size: int, from_end: bool = False) -> Array:
    """Return the indices if all are below `size`. `from_end` also allows negative ones."""
    picked, low = indices(name, index), -size * from_end
    if picked.size and (picked.min() < low or picked.max() >= size):
        outside = picked[(picked < low) | (picked >= size)]
        raise IndexError(f"{name} holds {outside[0]}, outside [{low}, {size})")
    return picked


def occurs_again(numbers: Array) -> Array:
    """Say for each number whether another one equals it. None may be negative."""
    return np.asarray(np.bincount(numbers)[numbers] > 1)


def cast_like(name: str, value: ArrayLike, x: Array) -> Array:
    values = real_or_complex(name, value)
    if not np.can_cast(values.dtype, x.dtype, "same_kind"):
        raise TypeError(f"{name} holds {values.dtype}, but input holds {x.dtype}")
    return values.astype(x.dtype, copy=False)


def scalar_as(name: str, value: Any, dtype: np.dtype[Any]) -> Array:
    """Convert a number or a 0-d tensor to `dtype`."""
    item = with_rank(name, real_or_complex(name, value), 0).item()
    try:
        return np.array(item, dtype)
    except (OverflowError, TypeError, ValueError):
        raise ValueError(f"{name} {item!r} does not fit {dtype}") from None
