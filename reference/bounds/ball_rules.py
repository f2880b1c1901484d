"""What sound kernels do besides the plain formula: regroup it, and keep parts of it in tensors."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..arguments import Array
from .balls import Ball
from .precision import Precision


def widened(x: Ball, radius: Any = 0, may_be_nonfinite: Any = False) -> Ball:
    """An infinite or NaN value stays the only answer, unless it becomes `may_be_nonfinite`."""
    more = np.where(np.isfinite(x.value), np.where(np.isnan(radius), np.inf, radius), 0)
    return replace(
        x,
        radius=np.asarray(x.radius + more),
        may_be_nonfinite=np.asarray(x.may_be_nonfinite | may_be_nonfinite),
    )


def widest(first: Ball, second: Ball) -> Ball:
    """One quantity, computed in either of two ways."""
    radius, may_be_nonfinite = (
        np.maximum(first.radius, second.radius),
        first.may_be_nonfinite | second.may_be_nonfinite,
    )
    return Ball(
        first.value,
        np.asarray(radius),
        may_be_nonfinite,
        first.may_overflow | second.may_overflow,
        first.p,
    )


def stored(x: Ball) -> Ball:
    """Once it has been kept in a tensor of the data's type, as for the backward pass."""
    out, most = x.p.output, x.size + x.radius
    if out == x.p.working:
        return x
    return widened(x, out.unit * most + (most > 0) * out.subnormal, most > out.largest)


def upstream_of(upstream: Array, p: Precision, dtype: Any) -> Ball:
    """With a `dtype` argument it may have more digits than the gradient has."""
    up = Ball.of(upstream, p)
    return (
        up
        if dtype is None
        else up.step(up.value, up.radius, up.may_be_nonfinite, 1, up.size > 0, False)
    )


def regrouped(x: Ball, *factors: Any) -> Ball:
    """For products of these factors, formed in any order.

    A partial product may overflow, and what one loses to underflow the other factors magnify.
    """
    gain = np.ones(x.shape)
    for factor in factors:
        gain = gain * np.maximum(abs(factor), 1)
    return widened(x, len(factors) * x.p.floor * gain, 2 * gain > x.p.working.largest)


def power(x: Ball, exponent: float) -> Ball:
    """Of what cannot be negative. The exponent is rounded too, and the logarithm magnifies that."""
    if exponent == 1:
        return x
    y = x.apply(lambda base: np.maximum(base, 0) ** exponent, grows=True)
    if exponent < 0:
        y = widened(y, np.where(x.may_be_zero(x.radius), np.inf, 0))
    logs = abs(np.log(np.where(y.size > 0, y.size, 1)))
    y = widened(y, x.p.unit * logs * y.size)
    exact = (x.value == 0) & (x.radius == 0)
    return Ball.of(y.value, x.p).where(exact, y)


def unknown(x: Ball, where: Array) -> Ball:
    return replace(x, radius=np.where(where, np.inf, x.radius))
