"""What the cases of every loss share."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ...engine.draw import Draw
from ...engine.values import rounded
from ...reference.arguments import Array
from ..common.axes import Shape
from ..define import Args, ErrorInput, resized

COST = 3
"""For each element. A loss has several tensors, and its bound many steps."""
SWITCH = (False, True)
UNKNOWN_REDUCTION: dict[str, ErrorInput] = {"unknown reduction": lambda a: {"reduction": "max"}}


def logits(d: Draw, shape: Shape) -> Array:
    """Ordinary data, or those of a confident model: up to where exp overflows in each type."""
    x = d.data(*shape)
    if d["values"] not in ("normal", "whole", "sparse", "cancelling") or not d.one_in(2):
        return x
    return rounded(x.astype(np.float64) * d.choice([8, 40, 400]), d.dtype)


def weights(d: Draw, shape: Shape) -> Array:
    return np.asarray(abs(d.data(*shape))) if d.one_in(2) else uniform(d, shape, 0.1, 3)


def uniform(d: Draw, shape: Shape, low: float, high: float) -> Array:
    return rounded(np.asarray(d.rng.uniform(low, high, shape)), d.dtype)


def signs(d: Draw, shape: Shape) -> Array:
    return rounded(np.asarray(d.rng.choice([-1.0, 1.0], shape)), d.dtype)


def log_normalised(x: Array, axis: int) -> Array:
    """log_softmax, in float64."""
    x = x.astype(np.float64)
    shifted = x - x.max(axis, keepdims=True, initial=-np.inf)
    return np.asarray(shifted - np.log(np.exp(shifted).sum(axis, keepdims=True)))


def with_one(d: Draw, x: Array, value: float) -> Array:
    """`x` with the value in one place, if it has any."""
    out = x.flatten()
    out[d.rng.integers(0, out.size, 1) if out.size else []] = value
    return out.reshape(x.shape)


def with_last(name: str, value: Any) -> ErrorInput:
    """The last element of an argument becomes `value`, or what that makes of the arguments."""

    def broken(args: Args) -> Args | None:
        changed = np.array(args[name])
        if not changed.size:
            return None
        changed.reshape(-1)[-1] = value(args) if callable(value) else value
        return {name: changed if isinstance(args[name], np.ndarray) else tuple(changed.tolist())}

    return broken


def one_longer(name: str, than: str | None = None, axis: int = -1) -> ErrorInput:
    """Unless the argument that it must fit has a side of 1, which might broadcast."""

    def broken(args: Args) -> Args | None:
        sides = [np.shape(args[each]) for each in (name, than or name)]
        if not all(shape and shape[axis] > 1 for shape in sides):
            return None
        return {name: resized(args[name], axis, 1)}

    return broken


def given(args: Mapping[str, Any], *names: str) -> dict[str, Any]:
    """Options that are parameters: their values, or for a tensor whether there is one."""
    return {
        name: args[name] is not None if name.endswith("weight") else args[name] for name in names
    }
