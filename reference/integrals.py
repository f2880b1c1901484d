"""Integrals by the trapezoid rule."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from .arguments import Array, axis_of, common_shape, in_double, number, real_or_complex, with_axes


@dataclass(frozen=True)
class Samples:
    """A function's values along the last axis, and where they were taken."""

    y: Array
    x: Array | None
    """It has as many axes as `y`, and broadcasts with it."""
    dx: float
    axis: int
    """The place of the last axis in the call's own tensors."""

    @property
    def areas(self) -> Array:
        widths = self.dx if self.x is None else np.diff(self.x)
        return np.asarray((self.y[..., :-1] + self.y[..., 1:]) * widths / 2)


def read_samples(y: ArrayLike, x: ArrayLike | None, dx: float | None, dim: int) -> Samples:
    values = in_double(real_or_complex("y", y))
    axis = axis_of("dim", dim, with_axes("y", values.real).ndim)
    lines = np.moveaxis(values, axis, -1)
    if x is None:
        return Samples(lines, None, 1 if dx is None else number("dx", dx), axis)
    if dx is not None:
        raise ValueError("only one of x and dx may be given")
    points = in_double(real_or_complex("x", x))
    if not 0 < points.ndim <= values.ndim:
        raise ValueError(f"x must have from 1 to {values.ndim} axes, but has shape {points.shape}")
    padded = points.reshape((1,) * (values.ndim - points.ndim) + points.shape)
    padded = padded if points.ndim == 1 else np.moveaxis(padded, axis, -1)
    if padded.shape[-1] != lines.shape[-1]:
        raise ValueError(f"x must have {lines.shape[-1]} points along dim, not {padded.shape[-1]}")
    common_shape(y=lines.shape, x=padded.shape)
    return Samples(lines, padded, 1, axis)


@np.errstate(all="ignore")
def trapezoid(
    y: ArrayLike, x: ArrayLike | None = None, *, dx: float | None = None, dim: int = -1
) -> Array:
    """Σ (y[i] + y[i + 1])/2 · (x[i + 1] − x[i]) along `dim`. Without `x`, each width is `dx` or 1.

    A 1-D `x` lies along `dim`, and any other is broadcast with `y`.
    """
    return np.asarray(read_samples(y, x, dx, dim).areas.sum(-1))


@np.errstate(all="ignore")
def cumulative_trapezoid(
    y: ArrayLike, x: ArrayLike | None = None, *, dx: float | None = None, dim: int = -1
) -> Array:
    """The running sums of the terms of `trapezoid`, which are one fewer than the points."""
    call = read_samples(y, x, dx, dim)
    return np.moveaxis(call.areas.cumsum(-1), -1, call.axis)
