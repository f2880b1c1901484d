"""Choosing elements by a mask of booleans, which broadcasts with the data."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .arguments import Array, as_array, common_shape, data
from .selection import element, same_type

__all__ = ["masked_fill", "masked_scatter", "masked_select", "where"]


def masked_fill(input: ArrayLike, mask: ArrayLike, value: ArrayLike) -> Array:
    """`value`, a scalar or a 0-d tensor, where `mask` holds, and `input` elsewhere."""
    x, chosen = under_mask(input, mask)
    return np.where(chosen, element("value", value, x.dtype), x)


def masked_select(input: ArrayLike, mask: ArrayLike) -> Array:
    """The elements where `mask` holds, in row-major order."""
    x, chosen = under_mask(input, mask)
    return np.asarray(x[chosen])


def masked_scatter(input: ArrayLike, mask: ArrayLike, source: ArrayLike) -> Array:
    """The places where `mask` holds take the first elements of `source`, in row-major order."""
    x, chosen = under_mask(input, mask)
    values, count = same_type("source", source, x).ravel(), np.count_nonzero(chosen)
    if values.size < count:
        raise ValueError(f"source has {values.size} elements, but mask asks for {count}")
    out = x.copy()
    out[chosen] = values[:count]
    return out


def where(condition: ArrayLike, input: ArrayLike, other: ArrayLike) -> Array:
    """`input` where `condition` holds, and `other` elsewhere. A scalar takes a tensor's type."""
    chosen = booleans("condition", condition)
    given: dict[str, Any] = {
        name: x if isinstance(x, int | float) else data(name, x)
        for name, x in (("input", input), ("other", other))
    }
    common_shape(condition=chosen.shape, **{name: np.shape(x) for name, x in given.items()})
    dtype = np.result_type(*given.values())
    first, second = (x if np.ndim(x) else element(name, x, dtype) for name, x in given.items())
    return np.where(chosen, first, second)


def booleans(name: str, value: ArrayLike) -> Array:
    mask = as_array(name, value)
    if mask.dtype != bool:
        raise TypeError(f"{name} must hold booleans, not {mask.dtype}")
    return mask


def under_mask(input: ArrayLike, mask: ArrayLike) -> tuple[Array, Array]:
    x, chosen = data("input", input), booleans("mask", mask)
    shape = common_shape(input=x.shape, mask=chosen.shape)
    return np.broadcast_to(x, shape), np.broadcast_to(chosen, shape)
