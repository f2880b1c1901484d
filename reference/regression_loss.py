"""The Huber loss, and the negative log-likelihoods of a Gaussian and of a Poisson distribution."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .arguments import Array, flag, not_negative, number
from .loss import floats, operands, reduced, shaped, times

HALF_LOG_2PI = float(np.log(2 * np.pi) / 2)


@np.errstate(all="ignore")
def huber_loss(
    input: ArrayLike,
    target: ArrayLike,
    reduction: str = "mean",
    delta: float = 1.0,
    weight: ArrayLike | None = None,
) -> Array:
    """d²/2 for a distance d = |input − target| up to `delta`, and the tangent from there on.

    Unlike in `mse_loss`, the mean divides by the number of elements even with a weight.
    """
    x, y = operands(input=input, target=target)
    if not (delta := number("delta", delta)) > 0:
        raise ValueError(f"delta must be positive, not {delta}")
    gap = abs(x - y)
    losses = np.where(gap < delta, gap / 2 * gap, delta * (gap - delta / 2))
    w = 1 if weight is None else shaped("weight", weight, x.shape)
    return reduced(w * losses, reduction)


def variances(var: Any, shape: tuple[int, ...]) -> Array:
    """Read a number, or a tensor of that shape, in which one axis may be 1 or the last absent."""
    v = floats("var", var)
    if (v < 0).any():
        raise ValueError("var must not be negative")
    if isinstance(var, float) or v.shape == shape:
        return v
    if v.shape == shape[:-1]:
        return v[..., None]
    if v.ndim != len(shape) or [n for n, m in zip(v.shape, shape, strict=True) if n != m] != [1]:
        raise ValueError(f"var of shape {v.shape} does not suit an input of shape {shape}")
    return v


@np.errstate(all="ignore")
def gaussian_nll_loss(
    input: ArrayLike,
    target: ArrayLike,
    var: ArrayLike,
    full: bool = False,
    eps: float = 1e-06,
    reduction: str = "mean",
) -> Array:
    """(log v + (input − target)²/v)/2, for v = max(var, eps). `full` adds log(2π)/2.

    The gradient of `var` is that of v, even where `var` is below `eps`.
    """
    x, y = operands(input=input, target=target)
    v = np.maximum(variances(var, x.shape), not_negative("eps", eps))
    losses = (np.log(v) + (x - y) / v * (x - y)) / 2
    return reduced(losses + HALF_LOG_2PI * flag("full", full), reduction)


@np.errstate(all="ignore")
def poisson_nll_loss(
    input: ArrayLike,
    target: ArrayLike,
    log_input: bool = True,
    full: bool = False,
    eps: float = 1e-08,
    reduction: str = "mean",
) -> Array:
    """rate − target·log rate. The input is the rate's logarithm, or else the rate itself.

    `eps` is added to a rate before its logarithm is taken. `full` adds Stirling's approximation of
    log(target!) for each target above 1.
    """
    x, y = operands(input=input, target=target)
    logs = flag("log_input", log_input)
    rate, log = (np.exp(x), x) if logs else (x, np.log(x + number("eps", eps)))
    stirling = y * np.log(y) - y + np.log(y) / 2 + HALF_LOG_2PI
    return reduced(
        rate - times(y, log) + np.where(flag("full", full) & (y > 1), stirling, 0), reduction
    )
