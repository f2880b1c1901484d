"""Keeping a tensor's values within the `low` and `high` of its `Input`."""

from math import ceil

import ml_dtypes
import numpy as np
from numpy.random import Generator

from ...adapters.native import part_type
from ...reference.arguments import Array, is_floating
from .. import values
from ..case import numpy_dtype
from .description import InvalidCall

Limits = tuple[float | None, float | None]
"""`low` is allowed and `high` is not, as in `range`. None is no limit."""


def ends(dtype: np.dtype[np.generic], limits: Limits) -> tuple[float, float]:
    """Return the least and the greatest finite number of the type within the limits."""
    low, high = limits
    least: float
    most: float
    dtype = numpy_dtype(part_type(dtype.name))
    if is_floating(np.empty(0, dtype)):
        largest = float(ml_dtypes.finfo(dtype).max)

        def nearest(limit: float, towards: float) -> float:
            x = np.array(min(max(limit, -largest), largest)).astype(dtype)
            outside = float(x) < limit if towards > 0 else float(x) >= limit
            with np.errstate(all="ignore"):
                return float(np.nextafter(x, np.array(towards).astype(dtype)) if outside else x)

        least = -largest if low is None else nearest(low, np.inf)
        most = largest if high is None else nearest(high, -np.inf)
    else:
        info = None if dtype.kind == "b" else np.iinfo(dtype.name)
        least, most = (info.min, info.max) if info else (0, 1)
        least = least if low is None else max(ceil(min(low, 2**64)), least)
        most = most if high is None else min(ceil(max(high, -(2**64))) - 1, most)
    if least > most:
        raise InvalidCall(f"no {dtype.name} value is at least low={low} and less than high={high}")
    return least, most


def within(x: Array, limits: Limits) -> Array:
    """Return which elements are within the limits. A NaN is not."""
    low, high = limits
    wide = x.astype(np.float64) if is_floating(x) else x
    return np.asarray((low is None or wide >= low) & (high is None or wide < high))


def limited(x: Array, limits: Limits, rng: Generator) -> Array:
    """Return `x` mirrored at a single limit, or uniform values between two."""
    if limits == (None, None) or x.size == 0:
        return x
    least, most = ends(x.dtype, limits)
    if None not in limits and not is_floating(x):
        drawn = rng.integers(int(least), int(most), x.size, endpoint=True)
        # The first and the last index are the ones that kernels get wrong.
        drawn[rng.integers(0, x.size, 2)] = least, most
        return drawn.astype(x.dtype).reshape(x.shape)
    if None not in limits:
        share = rng.random(x.shape)
        moved = least * (1 - share) + most * share
    else:
        size = abs(x.astype(np.float64))
        moved = np.where(within(x, limits), x, most - size if limits[0] is None else least + size)
    return values.rounded(np.clip(moved, least, most), x.dtype.name)
