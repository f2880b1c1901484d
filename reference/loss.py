"""Losses that compare tensors element by element, and the reduction that every loss ends with."""

import numpy as np
from numpy.typing import ArrayLike

from .arguments import Array, common_shape, data, flag, number, one_of

REDUCTIONS = ("mean", "none", "sum")
LEAST_LOG = -100
"""binary_cross_entropy clamps its logarithms to at least this."""


def floats(name: str, value: ArrayLike) -> Array:
    return data(name, value).astype(np.float64, copy=False)


def operands(**tensors: ArrayLike) -> list[Array]:
    """Read tensors that must broadcast together."""
    arrays = {name: floats(name, value) for name, value in tensors.items()}
    common_shape(**{name: x.shape for name, x in arrays.items()})
    return list(arrays.values())


def shaped(name: str, value: ArrayLike, shape: tuple[int, ...]) -> Array:
    array = floats(name, value)
    if array.shape != shape:
        raise ValueError(f"{name} must have shape {shape}, but has {array.shape}")
    return array


def factor(name: str, value: ArrayLike | None, shape: tuple[int, ...]) -> Array:
    """Read a tensor that must broadcast to `shape`. None stands for 1."""
    array = floats(name, 1 if value is None else value)
    if common_shape(input=shape, **{name: array.shape}) != shape:
        raise ValueError(f"{name} of shape {array.shape} does not broadcast to {shape}")
    return array


def check_signs(target: Array) -> None:
    if (abs(target) != 1).any():
        raise ValueError("target must hold only 1 and -1")


def times(probability: Array, loss: Array) -> Array:
    """Multiply, so that a term of probability 0 adds nothing even if infinite: 0·log 0 = 0."""
    return np.where(probability == 0, 0, probability * loss)


def softplus_of(x: Array) -> Array:
    return np.asarray(np.logaddexp(0, x))


def reduced(losses: Array, reduction: str, divisor: float | None = None) -> Array:
    """The mean divides by the number of losses, unless it is given another `divisor`."""
    one_of("reduction", reduction, REDUCTIONS)
    if reduction == "none":
        return np.asarray(losses)
    if reduction == "sum":
        return np.asarray(losses.sum())
    return np.asarray(losses.sum() / (losses.size if divisor is None else divisor))


def reduced_with_weight(losses: Array, x: Array, weight: ArrayLike | None, reduction: str) -> Array:
    if weight is None:
        return reduced(losses, reduction)
    w = shaped("weight", weight, x.shape)
    return reduced(w * losses, reduction, w.sum())


@np.errstate(all="ignore")
def mse_loss(
    input: ArrayLike, target: ArrayLike, reduction: str = "mean", weight: ArrayLike | None = None
) -> Array:
    """(input − target)². With a weight, the mean divides by the weight's sum."""
    x, y = operands(input=input, target=target)
    return reduced_with_weight((x - y) ** 2, x, weight, reduction)


@np.errstate(all="ignore")
def l1_loss(
    input: ArrayLike, target: ArrayLike, reduction: str = "mean", weight: ArrayLike | None = None
) -> Array:
    """|input − target|. With a weight, the mean divides by the weight's sum."""
    x, y = operands(input=input, target=target)
    return reduced_with_weight(abs(x - y), x, weight, reduction)


@np.errstate(all="ignore")
def smooth_l1_loss(
    input: ArrayLike, target: ArrayLike, reduction: str = "mean", beta: float = 1.0
) -> Array:
    """|input − target|, with the corner rounded off by a parabola within `beta` of it."""
    x, y = operands(input=input, target=target)
    if not (beta := number("beta", beta)) >= 0:
        raise ValueError(f"beta must not be negative, but is {beta}")
    gap = abs(x - y)
    return reduced(np.where(gap < beta, gap**2 / (2 * beta), gap - beta / 2), reduction)


@np.errstate(all="ignore")
def binary_cross_entropy(
    input: ArrayLike, target: ArrayLike, weight: ArrayLike | None = None, reduction: str = "mean"
) -> Array:
    """−w·(y·log x + (1 − y)·log(1 − x)), where no logarithm goes below −100."""
    x = floats("input", input)
    y, w = shaped("target", target, x.shape), factor("weight", weight, x.shape)
    for name, probability in (("input", x), ("target", y)):
        if not ((probability >= 0) & (probability <= 1)).all():
            raise ValueError(f"{name} must lie between 0 and 1")
    log_yes, log_no = np.maximum(np.log(x), LEAST_LOG), np.maximum(np.log1p(-x), LEAST_LOG)
    return reduced(-w * (y * log_yes + (1 - y) * log_no), reduction)


@np.errstate(all="ignore")
def binary_cross_entropy_with_logits(
    input: ArrayLike,
    target: ArrayLike,
    weight: ArrayLike | None = None,
    reduction: str = "mean",
    pos_weight: ArrayLike | None = None,
) -> Array:
    """`binary_cross_entropy` of sigmoid(input), with no clamp. −log sigmoid(x) is softplus(−x)."""
    x = floats("input", input)
    y, w = shaped("target", target, x.shape), factor("weight", weight, x.shape)
    yes = factor("pos_weight", pos_weight, x.shape) * y
    return reduced(w * (times(yes, softplus_of(-x)) + times(1 - y, softplus_of(x))), reduction)


@np.errstate(all="ignore")
def kl_div(
    input: ArrayLike, target: ArrayLike, reduction: str = "mean", log_target: bool = False
) -> Array:
    """target·(log target − input). "batchmean" divides the sum by the length of the first axis."""
    x, y = operands(input=input, target=target)
    one_of("reduction", reduction, (*REDUCTIONS, "batchmean"))
    probability, log = (np.exp(y), y) if flag("log_target", log_target) else (y, np.log(y))
    losses = times(probability, log - x)
    if reduction == "batchmean":
        return reduced(losses, "mean", len(x) if x.ndim else 1)
    return reduced(losses, reduction)


@np.errstate(all="ignore")
def margin_ranking_loss(
    input1: ArrayLike,
    input2: ArrayLike,
    target: ArrayLike,
    margin: float = 0,
    reduction: str = "mean",
) -> Array:
    """max(0, margin − target·(input1 − input2)). A target of 1 asks for a larger input1."""
    first, second, y = operands(input1=input1, input2=input2, target=target)
    if not first.ndim == second.ndim == y.ndim:
        raise ValueError("input1, input2 and target must have the same number of axes")
    return reduced(np.maximum(number("margin", margin) - y * (first - second), 0), reduction)


@np.errstate(all="ignore")
def soft_margin_loss(input: ArrayLike, target: ArrayLike, reduction: str = "mean") -> Array:
    """log(1 + exp(−target·input))."""
    x = floats("input", input)
    return reduced(softplus_of(-factor("target", target, x.shape) * x), reduction)
