"""The leading axes of batches of matrices: their sample shapes, features and error inputs."""

from collections.abc import Callable, Mapping
from math import prod
from typing import Any

import numpy as np

from ...engine.draw import Draw, Sizes
from ...engine.explainer import Index
from ...engine.memory_estimates import broadcast_size
from ...engine.spec import Args, ErrorInput
from ...reference.arguments import Array
from . import axes
from .axes import Shape, describe_broadcast, operand_shapes
from .invalid import resized

PHRASES = axes.PHRASES | {
    "shallower": "{} operand of fewer batch axes, and fewer matrices",
    "shallower=first": "a first operand of fewer batch axes, and fewer matrices",
    "shallower=second": "a second operand of fewer batch axes, and fewer matrices",
    "deeper_is_stretched": "broadcasting of the operand that has more batch axes",
}


def draw_batch(
    d: Draw, rank: int, small: Mapping[str, int], cost: Callable[[Sizes], float], **limits: int
) -> tuple[Shape, Sizes]:
    """Draw the shape of a batch, and the sizes of one member. A `small` of 1 stays 1."""
    names = [f"batch_{axis}" for axis in range(rank)]
    every = dict.fromkeys(names, 3 if rank < 3 else 2) | dict(small)
    n = d.sizes(
        every,
        lambda n: prod(n[name] for name in names) * cost(n),
        limits=limits | {name: 1 for name, most in small.items() if most == 1},
        emptiable=[name for name, most in every.items() if most > 1],
        blocks=[list(small)],
    )
    return tuple(n[name] for name in names), n


def batch_pair(d: Draw, batch: Shape) -> tuple[Shape, Shape]:
    """Draw two batch shapes of at least one axis, as the option `broadcast` asks."""
    if d["broadcast"] == "none":
        return batch, batch
    first, second = operand_shapes(d, (2, *batch[1:]) if prod(batch) == 1 else batch)
    return first or (1,), second or (1,)


def batch_features(first: Shape, second: Shape) -> dict[str, Any]:
    whole, ranks_differ = np.broadcast_shapes(first, second), len(first) != len(second)
    shallow, deep = sorted((first, second), key=len)
    fewer_matrices = ranks_differ and shallow and prod(shallow) != prod(whole)
    which = "first" if len(first) < len(second) else "second"
    return {
        "broadcast": describe_broadcast(first, second)["broadcast"],
        "shallower": which if fewer_matrices else "neither",
        "deeper_is_stretched": ranks_differ and deep != whole,
    }


def longer(name: str, axis: int) -> ErrorInput:
    return lambda a: {name: resized(a[name], axis, 1)}


def clashing(first: str, second: str, axis: int = -3) -> ErrorInput:
    """Give two tensors the lengths 2 and 3 along an axis that has to broadcast."""

    def broken(a: Args) -> Args | None:
        if min(a[first].ndim, a[second].ndim) < -axis:
            return None
        lengths = {first: 2, second: 3}
        return {
            name: resized(a[name], axis, n - a[name].shape[axis]) for name, n in lengths.items()
        }

    return broken


def product_size(a: Shape, b: Shape) -> int:
    """Count the elements of a matrix product."""
    return broadcast_size(a[:-2], b[:-2]) * prod(a[-2:-1]) * prod(b[1:][-1:])


def source_index(x: Array, index: Index) -> Index:
    """Return the index of the element of `x` that broadcasting puts at `index`."""
    return tuple(i % n for i, n in zip(index[len(index) - x.ndim :], x.shape, strict=True))
