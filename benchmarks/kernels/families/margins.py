"""The Huber, likelihood and margin losses in NumPy, and a twin of each with one fault."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from ..kernel import Array, Kernel
from .loss import scaled, share_of
from .statistics import twins


def huber(input: Array, target: Array, delta: float, weight: Any, smooth: bool = False) -> Any:
    gap = abs(input - target)
    near = np.minimum(gap, delta)
    return scaled(near * (gap - near / 2) / (delta if smooth else 1), weight)


def gaussian(
    input: Array, target: Array, var: Any, full: bool, eps: float, added: bool = False
) -> Any:
    v = var[..., None] if isinstance(var, np.ndarray) and var.ndim < input.ndim else var
    v = v + eps if added else np.maximum(v, eps)
    return (np.log(v) + (input - target) ** 2 / v + full * np.log(2 * np.pi)) / 2


def poisson(
    input: Array, target: Array, log_input: bool, full: bool, eps: float, least: float = 1
) -> Any:
    rate, log = (np.exp(input), input) if log_input else (input, np.log(input + eps))
    stirling = target * np.log(target) - target + np.log(2 * np.pi * target) / 2
    return rate - share_of(target, log) + np.where(full & (target > least), stirling, 0)


def hinge(input: Array, target: Array, margin: float, clamped: bool = False) -> Any:
    return np.where(
        target == 1, np.maximum(input, 0) if clamped else input, np.maximum(margin - input, 0)
    )


def multi_margin(
    input: Array, target: Array, p: int, margin: float, weight: Any, rivals: bool = False
) -> Any:
    own = np.take_along_axis(input, target[..., None], -1)
    terms = np.maximum(margin - own + input, 0) ** p
    terms = np.where(np.arange(input.shape[-1]) == target[..., None], 0, terms)
    if rivals:
        return scaled(terms, weight).mean(-1)
    return scaled(terms.mean(-1), None if weight is None else weight[target])


def multilabel(input: Array, target: Array, reads_on: bool = False) -> Any:
    out = np.zeros(input.shape[:-1])
    for at in np.ndindex(out.shape):
        x, row = input[at], target[at]
        labels = row[row >= 0] if reads_on else row[: np.append(row, -1).argmin()]
        out[at] = np.maximum(1 - x[labels, None] + np.delete(x, labels), 0).sum() / len(x)
    return out


def soft_margin(input: Array, target: Array, weight: Any, naive: bool = False) -> Any:
    yes, no = (np.log(1 + np.exp(x)) if naive else np.logaddexp(0, x) for x in (-input, input))
    return scaled(share_of(target, yes) + share_of(1 - target, no), weight).mean(-1)


def loss(
    op: str, formula: Callable[..., Any], fault: str, kind: str, **change: Any
) -> list[Kernel]:
    def reduced(reduction: str, **args: Any) -> Any:
        losses = np.asarray(formula(**args))
        if reduction == "none":
            return losses
        return losses.sum() / (losses.size if reduction == "mean" else 1)

    return twins(op, reduced, (fault, kind, partial(reduced, **change)))


EVERY = [
    loss("huber_loss", huber, "is-smooth-l1", "mode", smooth=True),
    loss("gaussian_nll_loss", gaussian, "eps-added", "precision", added=True),
    loss("poisson_nll_loss", poisson, "stirling-from-0", "mode", least=0),
    loss("hinge_embedding_loss", hinge, "both-sides-clamped", "mode", clamped=True),
    loss("multi_margin_loss", multi_margin, "weight-of-the-rival", "mode", rivals=True),
    loss("multilabel_margin_loss", multilabel, "reads-past-the-end", "mode", reads_on=True),
    loss("multilabel_soft_margin_loss", soft_margin, "naive-softplus", "precision", naive=True),
]
CORRECT = [correct for correct, *_ in EVERY]
FAULTY = [kernel for _, *faulty in EVERY for kernel in faulty]
