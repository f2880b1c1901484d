"""Mistakes in which a kernel ignores an argument, or reads an array's axes in another order."""

from collections.abc import Iterator, Sequence

import numpy as np

from ...engine.explainer import Args, Mistake, Move


def ignored(args: Args, *names: str) -> Iterator[Mistake]:
    """Yield a mistake for each of these optional arguments that the call gives."""
    for name in names:
        if args.get(name) is not None:
            yield Mistake(f"{name} is ignored", {name: None})


def stored_as(shape: Sequence[int], order: Sequence[int]) -> Move:
    """Read an array as if its axes, of these lengths, were stored in the given order."""
    lengths = [shape[axis] for axis in order]
    return lambda x: x.reshape(lengths).transpose(np.argsort(order)).reshape(x.shape)


def written_as(shape: Sequence[int], order: Sequence[int]) -> Move:
    """Return the inverse of `stored_as`."""
    return lambda x: x.reshape(shape).transpose(order).reshape(x.shape)


def transposed(shape: Sequence[int]) -> Move:
    """Read an array as if its last two axes were stored the other way round."""
    *batch, rows, columns = range(len(shape))
    return stored_as(shape, (*batch, columns, rows))
