"""Mistakes in which a kernel takes an array's axes to lie in memory in another order."""

from collections.abc import Sequence

import numpy as np

from ...engine.explainer import Move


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
