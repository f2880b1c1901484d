"""Choosing elements by a mask of booleans, which broadcasts with the data."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .arguments import Array, as_array, common_shape, real_or_complex
from .indexing import cast_like, scalar_as


def masked_fill(input: ArrayLike, mask: ArrayLike, value: ArrayLike) -> Array:
    """Return `value`, a scalar or a 0-d tensor, where `mask` is true, and `input` elsewhere."""
    x, chosen = read_masked(input, mask)
    return np.where(chosen, scalar_as("value", value, x.dtype), x)


def masked_select(input: ArrayLike, mask: ArrayLike) -> Array:
    """Return the elements where `mask` is true, in row-major order."""
    x, chosen = read_masked(input, mask)
    return np.asarray(x[chosen])


def masked_scatter(input: ArrayLike, mask: ArrayLike, source: ArrayLike) -> Array:
    """Put the first elements of `source` where `mask` is true, in row-major order."""
    x, chosen = read_masked(input, mask)
    values, count = cast_like("source", source, x).ravel(), np.count_nonzero(chosen)
    if values.size < count:
        raise ValueError(f"source has {values.size} elements, but mask asks for {count}")
    out = x.copy()
    out[chosen] = values[:count]
    return out


def where(condition: ArrayLike, input: ArrayLike, other: ArrayLike) -> Array:
    """Return `input` where `condition` is true, else `other`. A scalar takes a tensor's dtype."""
    chosen = booleans("condition", condition)
    given: dict[str, Any] = {
        name: x if isinstance(x, int | float) else real_or_complex(name, x)
        for name, x in (("input", input), ("other", other))
    }
    common_shape(condition=chosen.shape, **{name: np.shape(x) for name, x in given.items()})
    dtype = np.result_type(*given.values())
    first, second = (x if np.ndim(x) else scalar_as(name, x, dtype) for name, x in given.items())
    return np.where(chosen, first, second)


def booleans(name: str, value: ArrayLike) -> Array:
    mask = as_array(name, value)
    if mask.dtype != bool:
        raise TypeError(f"{name} must hold booleans, not {mask.dtype}")
    return mask


def read_masked(input: ArrayLike, mask: ArrayLike) -> tuple[Array, Array]:
    x, chosen = real_or_complex("input", input), booleans("mask", mask)
    shape = common_shape(input=x.shape, mask=chosen.shape)
    return np.broadcast_to(x, shape), np.broadcast_to(chosen, shape)
