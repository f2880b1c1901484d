"""Estimating, from shapes alone, the memory that judging a recorded call will take."""

from collections.abc import Callable, Mapping
from itertools import zip_longest
from math import prod
from typing import Any

import numpy as np

from ..adapters.native import items_of

MemoryEstimate = Callable[[Mapping[str, Any]], int]
"""Returns the bytes beyond those for the inputs. The call's arrays have shapes, but no values."""
PER_ELEMENT = 256
"""Bytes for each element of an input or an output: its value, bound, gradient and verdict."""


def elements(count: Callable[[Mapping[str, Any]], Any] = lambda args: 0) -> MemoryEstimate:
    """Return the estimate for a bound that runs over its inputs and `count` more elements."""

    def estimate(args: Mapping[str, Any]) -> int:
        inputs = sum(x.size for _, x in items_of(args) if isinstance(x, np.ndarray))
        return 2 * PER_ELEMENT * max(int(count(args)), 0) + PER_ELEMENT * inputs

    return estimate


def broadcast_size(*shapes: tuple[int, ...]) -> int:
    return prod(map(max, zip_longest(*(shape[::-1] for shape in shapes), fillvalue=1)))


LIKE_INPUTS = elements()
BROADCAST = elements(
    lambda args: broadcast_size(*(x.shape for x in args.values() if isinstance(x, np.ndarray)))
)
