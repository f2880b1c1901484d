"""Work through a large call one block at a time, so that its scratch arrays stay in the cache."""

from collections.abc import Callable

import numpy as np

from .arguments import Array

BLOCK = 2**17
"""The number of scratch elements that one block may use."""


def blocks(length: int, each: int, room: int = 0) -> list[slice]:
    """Split `length` items into one or more slices. An item needs `each` scratch elements.

    A block may use `room` elements if that is more than `BLOCK`.
    """
    step = max(max(BLOCK, room) // max(each, 1), 1)
    return [slice(start, min(start + step, length)) for start in range(0, max(length, 1), step)]


def in_blocks(part: Callable[[slice], Array], length: int, each: int, axis: int = 0) -> Array:
    """Compute `part(slice(0, length))` in blocks. All items must be equally long along `axis`."""
    first, *rest = blocks(length, each)
    head = part(first)
    if not rest:
        return head
    shape, width = list(head.shape), head.shape[axis] // first.stop
    shape[axis] = length * width
    out = np.empty(shape, head.dtype)
    for items in (first, *rest):
        values = head if items is first else part(items)
        out.swapaxes(0, axis)[items.start * width : items.stop * width] = values.swapaxes(0, axis)
    return out
