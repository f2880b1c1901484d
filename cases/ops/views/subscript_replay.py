"""Valid values for the tensors of a recorded subscript, and the memory that it may take."""

from contextlib import suppress
from math import prod
from typing import Any

import numpy as np
from numpy.random import Generator

from ....adapters.call_meta import TensorMeta
from ....engine.memory_estimates import broadcast_size
from ....engine.params import FILLED
from ....engine.spec import REFUSALS
from ....reference.arguments import Array, Call
from ....reference.subscripts import items_in, read_subscript, with_lengths
from ...common.axes import Shape

MASKS = ("bool", "uint8")


def fill(args: Call, shape: Shape, rng: Generator, number: int) -> Array:
    """Draw indices within their own axis, or a mask that selects as much as the call needs."""
    items, size = items_in(args["indices"]), prod(shape)
    metas = [x for x in items if isinstance(x, TensorMeta)]
    this = args.get(FILLED) or next((x for x in metas if x.shape == shape), metas[0])
    if this.dtype in MASKS:
        # A mask that was broadcast is drawn without its copies.
        count = true_count(args, number) * size // max(prod(this.shape), 1)
        return np.asarray(rng.permutation(size) < count).reshape(shape)
    limit = length_for(args, [x is this for x in items])
    # A model that writes to one place twice has no defined result, so its indices are distinct.
    distinct = size <= limit and args.get("accumulate", "value" not in args) is False
    return np.asarray(rng.choice(max(limit, 1), shape, replace=not distinct))


def stand_ins(args: Call, count: int) -> tuple[Any, ...]:
    """Return the subscript with indices of 0, and masks that select `count` elements."""

    def made(x: TensorMeta) -> Array:
        if x.dtype in MASKS:
            return np.asarray(np.arange(prod(x.shape)) < count).reshape(x.shape)
        return np.broadcast_to(np.int64(0), x.shape)

    return tuple(made(x) if isinstance(x, TensorMeta) else x for x in items_in(args["indices"]))


def length_for(args: Call, chosen: list[bool]) -> int:
    """Return the shortest of the axes that the chosen items index."""
    marker = np.zeros(1, np.int64)
    items = tuple(marker if own else x for x, own in zip(stand_ins(args, 0), chosen, strict=True))
    return min(own[0] for item, own in with_lengths(args["input"].shape, items) if item is marker)


def true_count(args: Call, number: int) -> int:
    """Return how many elements each mask selects. The other tensors' shapes may dictate that."""
    metas = [x for x in items_in(args["indices"]) if isinstance(x, TensorMeta)]
    most = min(prod(x.shape) for x in metas if x.dtype in MASKS)
    value = getattr(args.get("value", args.get("values")), "shape", ())
    usual = min(max((most // 2, most // 8, most)[number % 3], 2), most)
    items = [x if isinstance(x, TensorMeta) else np.asarray(x) for x in items_in(args["indices"])]
    for count in dict.fromkeys([usual, *value, *(n for x in items for n in x.shape), 1]):
        with suppress(*REFUSALS):
            selected = read_subscript(args["input"].shape, stand_ins(args, count)).shape
            if count <= most and prod(np.broadcast_shapes(selected, value)) == prod(selected):
                return int(count)
    return usual


def most_selected(args: Call) -> int:
    """Return the most elements that a subscript can select, whatever its tensors hold."""
    pairs = with_lengths(args["input"].shape, args["indices"])
    arrays = [item for item, _ in pairs if isinstance(item, np.ndarray)]
    picked = broadcast_size(*((x.size,) if x.dtype == bool else x.shape for x in arrays))
    return picked * prod(len(range(own[0])[x]) for x, own in pairs if isinstance(x, slice))
