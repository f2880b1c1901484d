"""Bounds of a sum or a mean that is too long to hold at once, from the bounds of its pieces."""

from collections.abc import Sequence
from dataclasses import replace
from math import ceil, log2, sqrt
from typing import Any

import numpy as np

from ..arguments import Array
from .balls import Ball
from .expected import ANY_SPECIAL, Expected
from .precision import FLOAT64, Precision
from .rules import finite_part


def share_of_mean(own: Any, whole: Any, p: Precision) -> tuple[float, float]:
    """Return a piece's share of a mean, and the relative error of the whole mean's divisor.

    Each divisor is a count, or weights that are still to be added up. The division itself is in
    the bound of each piece.
    """
    divisor = Ball.of(whole, p).sum()
    doubt = finite_part(divisor.radius / abs(divisor.value)) + 3 * FLOAT64.unit
    return float(np.sum(own, dtype=np.float64) / divisor.value), float(doubt)


def scaled(x: Expected, factor: float, doubt: float, p: Precision) -> Expected:
    """Multiply by a factor that a kernel knows only to the relative error `doubt`."""

    def error(value: Array, own: Array) -> Array:
        lost = (p.floor + p.output.subnormal) * (value != 0)
        return np.asarray(abs(factor) * (own + doubt * (abs(finite_part(value)) + own)) + lost)

    others = (replace(o, value=o.value * factor, error=error(o.value, o.error)) for o in x.others)
    value = np.asarray(x.value * factor)
    noise = x.noise if factor == 1 else None
    parts = value, error(x.value, x.error), x.special, x.scale * abs(factor), tuple(others)
    return Expected(*parts, noise=noise)


def for_longer_sums(p: Precision, pieces: int) -> tuple[Precision, float]:
    """Return a precision for each piece of a sum, and a factor for the total of their errors.

    A term meets `pieces` times as many roundings in the whole sum as in its own piece. Their worst
    case grows in step with that, and their expected error with its root.
    """
    growth = sqrt(pieces) if p.random else pieces
    digits = p.sums.digits - ceil(log2(growth))
    if digits <= p.working.digits:
        return p, growth
    # Only the running sums grow, and in a half type they are the smaller part of the error.
    return replace(p, sums=replace(p.sums, digits=digits)), 1


def as_term(x: Expected) -> Expected:
    """Return one range for each element, which holds all of its allowed answers."""
    error = np.array(x.error).ravel()
    for other in x.others:
        reach = abs(other.value - x.value.ravel()[other.position]) + other.error
        np.maximum.at(error, other.position, np.where(np.isnan(reach), np.inf, reach))
    return Expected(x.value, error.reshape(x.value.shape), x.special, x.scale)


def added_up(terms: Sequence[Expected], factor: float, p: Precision) -> Expected:
    values, errors = (np.array([getattr(x, name) for x in terms]) for name in ("value", "error"))
    size = abs(finite_part(values)).sum(0)
    # The whole sum is stored and rounded once. Unless a piece is exact, its bound has that already.
    errors = np.maximum(errors, (p.unit + 2 * p.output.unit) * abs(finite_part(values)))
    error = factor * errors.sum(0) + p.chain(len(terms), 0) * size
    total, error = np.asarray(values.sum(0)), error + (p.floor + p.output.subnormal) * (size > 0)
    special = np.bitwise_or.reduce([x.special for x in terms]) > 0
    special |= ~(size + error <= min(p.output.largest, p.working.largest))
    error, scale = np.where(np.isnan(error), np.inf, error), sum(x.scale for x in terms)
    return Expected(total, error, np.asarray(ANY_SPECIAL * special), scale)
