"""Losses over classes: minus the log-probabilities, weighted by the target's probabilities."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from .arguments import Array, data, indices, integer, is_floating, number
from .loss import floats, reduced, shaped, times


@dataclass(frozen=True)
class ClassCall:
    """A call's arguments, shaped to broadcast against `scores`."""

    scores: Array
    axis: int
    """The axis of the classes."""
    target: Array
    """The target as probabilities. An index is a one-hot row, and an ignored one is zeros."""
    kept: Array
    """The samples that are not ignored."""
    weight: Array
    soft: bool
    """Whether the target was given as probabilities."""

    @property
    def count(self) -> int:
        return int(self.scores.shape[self.axis])

    @property
    def sample_weights(self) -> Array:
        """The mean divides by their sum: the weights of the indices, or 1 for each sample."""
        if self.soft:
            return self.kept * 1.0
        return np.asarray(times(self.target, self.weight).sum(self.axis))

    def loss(self, log_probs: Array, reduction: str, smoothing: float = 0) -> Array:
        smoothed = (1 - smoothing) * self.target + self.kept * smoothing / max(self.count, 1)
        terms = times(smoothed, -self.weight * log_probs)
        return reduced(terms.sum(self.axis), reduction, self.sample_weights.sum())


def class_axis(rank: int) -> int:
    """Return the axis of the classes, which follows that of the batch if there is one."""
    return min(rank - 1, 1)


def read_classes(
    input: ArrayLike, target: ArrayLike, weight: ArrayLike | None, ignore_index: int, soft: bool
) -> ClassCall:
    """Check a call. `soft` says whether its target may hold probabilities in place of indices."""
    x, ignored = floats("input", input), integer("ignore_index", ignore_index)
    if x.ndim == 0:
        raise ValueError("input must have an axis of classes")
    axis = class_axis(x.ndim)
    count, samples = x.shape[axis], (*x.shape[:axis], *x.shape[axis + 1 :])
    column = (count, *[1] * (x.ndim - axis - 1))
    w = np.ones(column) if weight is None else shaped("weight", weight, (count,)).reshape(column)
    if soft and is_floating(given := data("target", target)) and given.ndim == x.ndim:
        if ignored >= 0:
            raise ValueError("ignore_index needs a target of class indices")
        kept = np.expand_dims(np.ones(samples, bool), axis)
        return ClassCall(x, axis, shaped("target", given, x.shape), kept, w, soft=True)
    labels = indices("target", target)
    if labels.shape != samples:
        raise ValueError(f"target must have shape {samples}, but has {labels.shape}")
    labels = np.expand_dims(labels, axis)
    kept = labels != ignored
    if (invalid := labels[kept & ((labels < 0) | (labels >= count))]).size:
        raise IndexError(f"target must be from 0 to {count - 1} or ignore_index, not {invalid[0]}")
    one_hot = kept & (labels == np.arange(count).reshape(column))
    return ClassCall(x, axis, one_hot * 1.0, kept, w, soft=False)


def log_probabilities(logits: Array, axis: int) -> Array:
    shifted = logits - logits.max(axis, keepdims=True, initial=-np.inf)
    return np.asarray(shifted - np.log(np.exp(shifted).sum(axis, keepdims=True)))


@np.errstate(all="ignore")
def nll_loss(
    input: ArrayLike,
    target: ArrayLike,
    weight: ArrayLike | None = None,
    ignore_index: int = -100,
    reduction: str = "mean",
) -> Array:
    """−weight[target]·input[target]. The mean divides by the weights of the targets that count."""
    call = read_classes(input, target, weight, ignore_index, soft=False)
    return call.loss(call.scores, reduction)


@np.errstate(all="ignore")
def cross_entropy(
    input: ArrayLike,
    target: ArrayLike,
    weight: ArrayLike | None = None,
    ignore_index: int = -100,
    reduction: str = "mean",
    label_smoothing: float = 0.0,
) -> Array:
    """−Σ weight·target·log_softmax(input) over the classes, which lie along axis 1.

    The target holds indices or probabilities. Smoothing mixes it with the uniform distribution.
    """
    call = read_classes(input, target, weight, ignore_index, soft=True)
    if not 0 <= (smoothing := number("label_smoothing", label_smoothing)) <= 1:
        raise ValueError(f"label_smoothing must be from 0 to 1, not {smoothing}")
    return call.loss(log_probabilities(call.scores, call.axis), reduction, smoothing)
