"""Losses on the angles and distances between vectors, which lie along the last axis."""

import numpy as np
from numpy.typing import ArrayLike

from .arguments import Array, flag, number, real
from .distances import length
from .loss import check_signs, operands, reduced


def largest(x: Array) -> Array:
    """Return each vector's largest magnitude, as a scale. It is 1 if that is 0 or not finite."""
    top = abs(x).max(-1, keepdims=True, initial=0)
    return np.where(np.isfinite(top) & (top > 0), top, 1)


def cosine(a: Array, b: Array) -> Array:
    """A zero vector has no direction, and is taken to be at right angles to every vector."""
    a, b = a / largest(a), b / largest(b)
    lengths = length(a) * length(b)
    return np.where(lengths == 0, 0, (a * b).sum(-1) / lengths)


@np.errstate(all="ignore")
def cosine_embedding_loss(
    input1: ArrayLike,
    input2: ArrayLike,
    target: ArrayLike,
    margin: float = 0,
    reduction: str = "mean",
) -> Array:
    """1 − cos where the target is 1, and max(0, cos − margin) where it is −1."""
    y = real("target", target, 0, 1)
    a, b = operands(
        input1=real("input1", input1, y.ndim + 1), input2=real("input2", input2, y.ndim + 1)
    )
    cos, y = operands(input1=cosine(a, b), target=y)
    check_signs(y)
    apart = np.maximum(cos - number("margin", margin), 0)
    return reduced(np.where(y == 1, 1 - cos, apart), reduction)


@np.errstate(all="ignore")
def triplet_margin_loss(
    anchor: ArrayLike,
    positive: ArrayLike,
    negative: ArrayLike,
    margin: float = 1.0,
    p: float = 2,
    eps: float = 1e-06,
    swap: bool = False,
    reduction: str = "mean",
) -> Array:
    """max(0, d(anchor, positive) − d(anchor, negative) + margin), with d(x, y) = ‖x − y + eps‖ₚ.

    With `swap`, d(positive, negative) replaces the second distance where it is shorter.
    """
    a, near, far = operands(anchor=anchor, positive=positive, negative=negative)
    if not a.ndim == near.ndim == far.ndim > 0:
        raise ValueError("anchor, positive and negative must have the same number of axes, not 0")
    for name, value in (("margin", margin), ("p", p)):
        if not number(name, value) > 0:
            raise ValueError(f"{name} must be positive, not {value}")

    def distance(x: Array, y: Array) -> Array:
        return length(x - y + number("eps", eps), p)

    away = distance(a, far)
    if flag("swap", swap):
        away = np.minimum(away, distance(near, far))
    return reduced(np.maximum(distance(a, near) - away + margin, 0), reduction)
