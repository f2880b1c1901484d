"""Operators that choose among their operands. Only ties and signed zeros leave any freedom."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from .. import binary
from ..arguments import Array
from .ball_rules import widened
from .balls import Ball
from .expected import Expected
from .rules import expect_exact

Choose = Callable[..., Array]
Range = tuple[Array, Array]
"""The least and the greatest slope that is allowed."""


def times_any_slope(up: Ball, low: Array, high: Array) -> Ball:
    """Multiply `up` by any slope in a range. Zero times NaN or infinity may be 0, or not finite."""
    middle, width = (low + high) / 2, high - low
    undecided = ~np.isfinite(up.value) & (low * high <= 0)
    radius = (up.size / 2 * width) + (width > 0) * up.p.floor + up.radius * (abs(middle) + width)
    value = np.where(undecided, 0, up.value * middle)
    nonfinite = np.asarray(up.may_be_nonfinite | undecided)
    return Ball(value, np.asarray(radius), nonfinite, up.may_overflow, up.p)


def chosen(choose: Choose, *operands: Ball | None) -> Expected:
    """The two zeros are equal, so where the operands hold both, either is right."""
    given = [x for x in operands if x is not None]
    value = choose(*(None if x is None else x.value for x in operands))
    plus_zero = np.any([(x.value == 0) & ~np.signbit(x.value) for x in given], axis=0)
    return expect_exact(np.where(plus_zero & (value == 0), 0, value), given[0].p, keeps_sign=True)


def slope_ranges(out: Array, a: Array, b: Array) -> tuple[Range, Range]:
    """Return the slopes of `out` by `a` and by `b`, where `out` is one of the two."""
    first, second = (out == a) * 1.0, (out == b) * 1.0
    return (first * (1 - second), first), (second * (1 - first), second)


def passed_back(up: Ball, out: Array, slopes: Range) -> Ball:
    """Return the part of `up` that one operand gets.

    A NaN has no slope, so its gradient may be passed on, be dropped, or be NaN. A kernel may
    add up masked copies of `up`, which for an infinity gives NaN too.
    """
    undefined, (low, high) = np.isnan(out), slopes
    ball = times_any_slope(up, low * ~undefined, np.maximum(high, undefined))
    return widened(ball, may_be_nonfinite=undefined | np.isinf(up.value))


def chosen_backward(choose: Choose, up: Ball, a: Ball, b: Ball) -> list[Ball]:
    out = choose(a.value, b.value)
    return [passed_back(up, out, slopes) for slopes in slope_ranges(out, a.value, b.value)]


def clamp_backward(up: Ball, x: Ball, low: Ball | None, high: Ball | None) -> list[Ball | None]:
    if low is None:
        assert high is not None
        of_x, of_high = chosen_backward(binary.minimum, up, x, high)
        return [of_x, None, of_high]
    if high is None:
        return [*chosen_backward(binary.maximum, up, x, low), None]
    raised = np.maximum(x.value, low.value)
    out = np.minimum(raised, high.value)
    (least, most), outer = slope_ranges(out, raised, high.value)
    inner = [(a * least, b * most) for a, b in slope_ranges(raised, x.value, low.value)]
    return [passed_back(up, out, slopes) for slopes in (*inner, outer)]


def heaviside(x: Ball, at_zero: Ball) -> Expected:
    """The definition says nothing about NaN. It may stay NaN, or count as not above zero."""
    expected = expect_exact(binary.heaviside(x.value, at_zero.value), x.p, keeps_sign=True)
    return expected.or_else(expect_exact(np.zeros(x.shape), x.p), np.isnan(x.value))


def copysign(a: Ball, b: Ball) -> Expected:
    return replace(replace(a, value=binary.copysign(a.value, b.value)).rounded(), keeps_sign=True)


def copysign_backward(up: Ball, a: Ball, b: Ball) -> tuple[Ball, Ball]:
    """±|a| has a kink at zero, and no slope where a is not finite."""
    slope = np.copysign(1, a.value) * np.copysign(1, b.value)
    kink = (a.value == 0) | np.isnan(a.value)
    of_a = times_any_slope(up, np.where(kink, -1, slope), np.where(kink, 1, slope))
    return widened(of_a, may_be_nonfinite=~np.isfinite(a.value)), zero_gradient(up)


def zero_gradient(up: Ball) -> Ball:
    return times_any_slope(up, np.zeros(up.shape), np.zeros(up.shape))
