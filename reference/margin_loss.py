"""Losses that ask for a margin: beyond a distance, or between the scores of classes."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from .arguments import Array, indices, number, one_of, real, with_rank
from .loss import binary_cross_entropy_with_logits, check_signs, operands, reduced, shaped


@np.errstate(all="ignore")
def hinge_embedding_loss(
    input: ArrayLike, target: ArrayLike, margin: float = 1.0, reduction: str = "mean"
) -> Array:
    """The input where the target is 1, and max(0, margin − input) where it is −1."""
    x, y = operands(input=input, target=target)
    check_signs(y)
    return reduced(np.where(y == 1, x, np.maximum(number("margin", margin) - x, 0)), reduction)


@dataclass(frozen=True)
class MarginCall:
    """A call's arguments. Each of a sample's J labels should score above every other class."""

    scores: Array
    """(N, C), also for a lone sample."""
    labels: Array
    """(N, J). A shorter list is filled up with −1."""
    shape: tuple[int, ...]
    """The shape of the losses."""

    @property
    def counted(self) -> Array:
        """(N, J, C): where a label meets a class that is not one."""
        is_label = (self.labels[..., None] == np.arange(self.scores.shape[1])).any(1, keepdims=True)
        return np.asarray((self.labels[..., None] >= 0) & ~is_label)

    @property
    def own_scores(self) -> Array:
        """(N, J, 1): the score of each label."""
        return np.take_along_axis(self.scores, self.labels, 1)[..., None]

    def losses(self, margin: float, power: int) -> Array:
        hinges = np.maximum(margin - self.own_scores + self.scores[:, None], 0) ** power
        total = np.where(self.counted, hinges, 0).sum((1, 2))
        return np.asarray(total / self.scores.shape[1]).reshape(self.shape)


def read_labels(input: ArrayLike, target: ArrayLike, least: int) -> tuple[Array, Array, Array]:
    """Return the input, its scores as a matrix, and the target, which is from `least` on."""
    x, y = real("input", input, 0, 1, 2), indices("target", target)
    scores = np.atleast_2d(x)
    if not scores.shape[1]:
        raise ValueError(f"input must have at least one class, but has shape {x.shape}")
    if ((y < least) | (y >= scores.shape[1])).any():
        raise IndexError(f"target must be from {least} to {scores.shape[1] - 1}")
    return x, scores, y


def one_label(input: ArrayLike, target: ArrayLike) -> MarginCall:
    _, scores, y = read_labels(input, target, 0)
    if with_rank("target", y, 0, 1).size != len(scores):
        raise ValueError(f"target must have {len(scores)} labels, but has shape {y.shape}")
    return MarginCall(scores, y.reshape(-1, 1), y.shape)


def listed_labels(input: ArrayLike, target: ArrayLike) -> MarginCall:
    x, scores, y = read_labels(input, target, -1)
    if y.shape != x.shape:
        raise ValueError(f"target must have shape {x.shape}, but has {y.shape}")
    listed = np.logical_and.accumulate(np.atleast_2d(y) >= 0, 1)
    return MarginCall(scores, np.where(listed, y, -1)[:, listed.any(0)], x.shape[:-1])


@np.errstate(all="ignore")
def multi_margin_loss(
    input: ArrayLike,
    target: ArrayLike,
    p: int = 1,
    margin: float = 1.0,
    weight: ArrayLike | None = None,
    reduction: str = "mean",
) -> Array:
    """weight[y]·Σ max(0, margin − x[y] + x[i])^p / C, over each class i but the target y."""
    call = one_label(input, target)
    one_of("p", p, (1, 2))
    losses = call.losses(number("margin", margin), p)
    if weight is not None:
        w = shaped("weight", weight, call.scores.shape[1:])
        losses = losses * w[call.labels].reshape(call.shape)
    return reduced(losses, reduction)


@np.errstate(all="ignore")
def multilabel_margin_loss(input: ArrayLike, target: ArrayLike, reduction: str = "mean") -> Array:
    """Σ max(0, 1 − x[y] + x[i]) / C, over the labels y and the classes i that are not labels.

    A row of `target` lists the labels up to its first −1. One that is listed twice counts twice.
    """
    return reduced(listed_labels(input, target).losses(1, 1), reduction)


@np.errstate(all="ignore")
def multilabel_soft_margin_loss(
    input: ArrayLike, target: ArrayLike, weight: ArrayLike | None = None, reduction: str = "mean"
) -> Array:
    """The mean of `binary_cross_entropy_with_logits` over the classes, which are the last axis."""
    terms = binary_cross_entropy_with_logits(input, target, weight, "none")
    if not terms.ndim:
        raise ValueError("input must have an axis for the classes, but is 0-D")
    return reduced(terms.sum(-1) / terms.shape[-1], reduction)
