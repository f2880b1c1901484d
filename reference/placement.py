"""Writing one tensor into a part of another, and reading a tensor by strides."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import indexing
from .arguments import Array, Ints, axis_of, data, integer, one_of, real_or_complex
from .indexing import in_range
from .selection import check_source, read_slices
from .shape import diagonal, integer_list

INDEX_REDUCTIONS = ("prod", "mean", "amax", "amin")


def index_copy(input: ArrayLike, dim: int, index: ArrayLike, source: ArrayLike) -> Array:
    """For `dim=0`, `out[index[i]] = source[i]`.

    Where an index repeats, any of its values is right. This function keeps the last.
    """
    call = as_scatter(input, dim, index, source)
    return written(input, source, lambda x: indexing.gather(x, call["dim"], call["index"]))


def index_reduce(
    input: ArrayLike,
    dim: int,
    index: ArrayLike,
    source: ArrayLike,
    reduce: str,
    *,
    include_self: bool = True,
) -> Array:
    """Reduce the slices of `source` that meet at each index, by prod, mean, amax or amin."""
    one_of("reduce", reduce, INDEX_REDUCTIONS)
    call = as_scatter(data("input", input), dim, index, source)
    return indexing.scatter_reduce(**call, reduce=reduce, include_self=include_self)


def slice_scatter(
    input: ArrayLike,
    src: ArrayLike,
    dim: int = 0,
    start: int | None = None,
    end: int | None = None,
    step: int = 1,
) -> Array:
    """For `dim=0`, `out[start:end:step] = src`. Nothing broadcasts."""
    first, last = (n if n is None else integer("start and end", n) for n in (start, end))
    cut = slice(first, last, integer("step", step, least=1))
    return written(input, src, lambda x: x[(*before(dim, x), cut)])


def select_scatter(input: ArrayLike, src: ArrayLike, dim: int, index: int) -> Array:
    """For `dim=0`, `out[index] = src`. A negative index counts from the end."""

    def selected(x: Array) -> Array:
        leading = before(dim, x)
        at = in_range("index", integer("index", index), x.shape[len(leading)], from_end=True)
        return np.asarray(x.take(at, len(leading)))

    return written(input, src, selected)


def diagonal_scatter(
    input: ArrayLike, src: ArrayLike, offset: int = 0, dim1: int = 0, dim2: int = 1
) -> Array:
    """Write `src` to the elements that `diagonal` reads."""
    return written(input, src, lambda x: diagonal(x, offset, dim1, dim2))


def as_strided(
    input: ArrayLike, size: Ints, stride: Ints, storage_offset: int | None = None
) -> Array:
    """`out[i] = input.ravel()[storage_offset + Σₖ i[k] * stride[k]]`, for a contiguous input."""
    x = real_or_complex("input", input)
    lengths, steps = integer_list("size", size, least=0), integer_list("stride", stride, least=0)
    if len(lengths) != len(steps):
        raise ValueError(f"stride must have one value for each of size {size}, not {stride}")
    start = 0 if storage_offset is None else integer("storage_offset", storage_offset, least=0)
    last = start + sum((n - 1) * step for n, step in zip(lengths, steps, strict=True))
    if 0 not in lengths and last >= x.size:
        raise IndexError(f"the view reaches element {last}, but input has only {x.size}")
    at = np.full(lengths, start)
    for i, step in zip(np.indices(lengths, sparse=True), steps, strict=True):
        at += i * step
    return np.asarray(x.ravel()[at])


def as_scatter(input: ArrayLike, dim: int, index: ArrayLike, source: ArrayLike) -> dict[str, Any]:
    """Return the arguments of the scatter that has an index for each element of `source`."""
    x, src = real_or_complex("input", input), real_or_complex("source", source)
    axis, picked = read_slices(x, dim, index)
    check_source(x, axis, picked, src)
    column = picked.reshape([n if a == axis else 1 for a, n in enumerate(src.shape)])
    return {"input": x, "dim": axis, "index": np.broadcast_to(column, src.shape), "src": src}


def written(input: ArrayLike, src: ArrayLike, view: Callable[[Array], Array]) -> Array:
    """Return a copy of `input`, with `src` in the elements that `view` reads."""
    x, values = real_or_complex("input", input), real_or_complex("src", src)
    at = view(np.arange(x.size).reshape(x.shape))
    if values.shape != at.shape:
        raise ValueError(f"src must have the shape {at.shape} of its place, not {values.shape}")
    out = x.flatten()
    out[at.ravel()] = values.ravel()
    return out.reshape(x.shape)


def before(dim: int, x: Array) -> list[slice]:
    """Return the subscripts that keep every axis before `dim` whole."""
    if x.ndim == 0:
        raise ValueError("input must have at least one axis")
    return [slice(None)] * axis_of("dim", dim, x.ndim)
