"""Changing a valid call's tensors so that the call becomes invalid."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ...engine.spec import ErrorInput
from ...reference.arguments import Array


def resized(x: Any, axis: int, change: int) -> Any:
    """Return `x` with one axis longer or shorter."""
    return x.take(np.arange(x.shape[axis] + change) % x.shape[axis], axis)


def emptied(x: Any, axis: int) -> Any:
    return resized(x, axis, -x.shape[axis])


def with_last(x: Array, value: int) -> Array:
    changed = x.flatten()
    changed[-1] = value
    return changed.reshape(x.shape)


def if_given(name: str, change: Callable[[Any], Any]) -> ErrorInput:
    """Change an optional tensor, in the calls that have it."""
    return lambda args: None if args[name] is None else {name: change(args[name])}
