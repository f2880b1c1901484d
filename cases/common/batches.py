"""Batches of matrices: drawing, describing and breaking their leading axes."""

from collections.abc import Callable, Mapping
from math import prod
from typing import Any

import numpy as np

from ...engine.draw import Draw, Sizes
from ..define import Args, ErrorInput, resized
from .axes import Shape, describe_broadcast, operand_shapes


def batched(
    d: Draw, rank: int, small: Mapping[str, int], cost: Callable[[Sizes], float]
) -> tuple[Shape, Sizes]:
    """A batch, and the lengths of one member. Those with a `small` of 1 stay 1."""
    names = [f"batch_{axis}" for axis in range(rank)]
    every = dict.fromkeys(names, 3 if rank < 3 else 2) | dict(small)
    n = d.sizes(
        every,
        lambda n: prod(n[name] for name in names) * cost(n),
        limits={name: 1 for name, most in small.items() if most == 1},
        emptiable=[name for name, most in every.items() if most > 1],
        blocks=[list(small)],
    )
    return tuple(n[name] for name in names), n


def batch_pair(d: Draw, batch: Shape) -> tuple[Shape, Shape]:
    """Two batches of at least one axis, as the row's `broadcast` asks."""
    if d["broadcast"] == "none":
        return batch, batch
    first, second = operand_shapes(d, (2, *batch[1:]) if prod(batch) == 1 else batch)
    return first or (1,), second or (1,)


def describe_batches(first: Shape, second: Shape) -> dict[str, Any]:
    broadcast = describe_broadcast(first, second)["broadcast"]
    deeper = max(first, second, key=len)
    stretched = len(first) != len(second) and deeper != np.broadcast_shapes(first, second)
    return {
        "broadcast": broadcast,
        "shallower": shallower_operand(first, second),
        "deeper_is_stretched": stretched,
    }


def shallower_operand(first: Shape, second: Shape) -> str:
    """Which of two batches has fewer axes, and fewer members than they broadcast to."""
    which, fewer = ("first", first) if len(first) < len(second) else ("second", second)
    summed = prod(fewer) != prod(np.broadcast_shapes(first, second))
    return which if fewer and summed and len(first) != len(second) else "neither"


def longer(name: str, axis: int) -> ErrorInput:
    return lambda a: {name: resized(a[name], axis, 1)}


def clashing(first: str, second: str, axis: int = -3) -> ErrorInput:
    """Lengths of 2 and 3 along an axis that has to broadcast."""

    def broken(a: Args) -> Args | None:
        if min(a[first].ndim, a[second].ndim) < -axis:
            return None
        lengths = {first: 2, second: 3}
        return {
            name: resized(a[name], axis, n - a[name].shape[axis]) for name, n in lengths.items()
        }

    return broken
