"""The bounds of a function of one number, from its pieces.

A piece is a sound algorithm on balls for the value, and one for the slope. All else is the same for
every function, and is here: kinks and jumps, integers, infinities, and the upstream gradient.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..arguments import Array, is_floating
from .balls import Ball, is_held
from .expected import ANY_SPECIAL, NAN, Expected, unjudged
from .leeway import widest
from .precision import Precision
from .rules import moved

HEADROOM = 16
"""The constants in a slope can take a partial product this far above the upstream gradient."""


@dataclass(frozen=True)
class Piece:
    value: Callable[[Ball], Ball | float]
    slope: Callable[[Ball, Ball], Ball | float]
    """From the input, and the output as the forward pass saved it."""


@dataclass(frozen=True)
class Curve:
    pieces: Sequence[Piece]
    edges: Sequence[float] = ()
    """Where one piece gives way to the next, ascending."""
    blur: int = 0
    """The roundings in what a kernel compares with an edge, if that is not x itself."""
    others: Callable[[Ball, Expected], Expected] = lambda x, expected: expected
    """Adds the right answers that no piece gives."""
    exact: Piece | None = None
    """The function that the pieces stand in for, if it is right as well."""

    def doubt(self, x: Ball, unit: float) -> Array:
        """How far from an edge x may be, and still be taken to lie on its other side."""
        own = x.p.in_own_type
        held = all(is_held(edge, x.p) and is_held(edge, own) for edge in self.edges)
        share = self.blur * unit + (0 if held else max(x.p.unit, own.unit))
        return np.asarray(x.radius + share * x.size)

    def sides(self, parts: Sequence[Ball], x: Array, doubt: Any) -> tuple[Ball, Ball, Array]:
        """Of one ball for each piece: that just left of x, that just right, and where they part."""
        left = np.searchsorted(self.edges, x - doubt, "left")
        right = np.searchsorted(self.edges, x + doubt, "right")
        lower = upper = parts[0]
        apart = np.asarray(left != right)
        for number, part in enumerate(parts[1:], 1):
            lower = part.where(left == number, lower)
            upper = part.where(right == number, upper) if apart.any() else lower
        return lower, upper, apart


@dataclass(frozen=True)
class Row:
    """One function in a family's table."""

    curve: Curve | Callable[..., Curve]
    """Or how to make it from the operator's parameters."""
    formula: tuple[str, str]
    """The bounds of the value and of the gradient, in words."""
    keeps_sign: bool = False

    def curve_for(self, parameters: Mapping[str, Any]) -> Curve:
        return self.curve if isinstance(self.curve, Curve) else self.curve(**parameters)

    def expect(
        self, function: Callable[..., Array], p: Precision, /, input: Array, **parameters: Any
    ) -> Expected:
        value, curve = function(input, **parameters), self.curve_for(parameters)
        if not is_floating(value):
            return moved(value, p)
        wide = input.astype(np.float64)
        expected = replace(allowed(curve, Ball.of(wide, p), value), keeps_sign=self.keeps_sign)
        if is_floating(input) or not (lost := (narrow := input.astype(np.float32)) != wide).any():
            return expected
        # An integer may be converted to the result's type first.
        converted = allowed(curve, Ball.of(narrow, p), function(narrow, **parameters))
        return expected.or_else(converted, lost)

    def expect_gradient(
        self,
        function: Callable[..., Array],
        p: Precision,
        upstream: Array,
        /,
        input: Array,
        **parameters: Any,
    ) -> dict[str, Expected]:
        x, up, curve = Ball.of(input, p), Ball.of(upstream, p), self.curve_for(parameters)
        slopes = [like(x, piece.slope(x, saved(like(x, piece.value(x))))) for piece in curve.pieces]
        # A kernel may tell the side from the saved output, which has the output's own digits.
        left, right, kink = curve.sides(slopes, x.value, curve.doubt(x, max(p.unit, p.output.unit)))
        expected = chained(up, left)
        if kink.any():
            expected = expected.or_between(chained(up, right), kink)
        if (exact := curve.exact) is not None:
            slope = like(x, exact.slope(x, saved(like(x, exact.value(x)))))
            expected = expected.or_else(chained(up, slope), slope.value != left.value)
        undefined = np.isnan(function(input, **parameters)) | x.over | up.over
        return {"input": unjudged(expected, undefined).allowing(NAN * np.isinf(x.value))}


def smooth(value: Callable[[Ball], Ball], slope: Callable[[Ball, Ball], Ball | float]) -> Curve:
    return Curve([Piece(value, slope)])


def allowed(curve: Curve, x: Ball, value: Array) -> Expected:
    """The reference's `value`, with the error of the piece that x lies on."""
    parts = [like(x, piece.value(x)) for piece in curve.pieces]
    left, right, on_edge = curve.sides(parts, x.value, 0)
    ball = widest(left, right) if on_edge.any() else left
    expected = replace(ball, value=value).rounded()
    if (infinite := np.isinf(x.value)).any():
        # Where the definition meets 0·∞ or ∞/∞, NaN is as right as the limit.
        special = np.where(infinite & ~ball.over, NAN * np.isnan(ball.value), expected.special)
        expected = replace(expected, special=special)
    if curve.edges and (doubt := curve.doubt(x, x.p.unit)).any():
        left, right, near = curve.sides(parts, x.value, doubt)
        for side in (left, right) if near.any() else ():
            expected = expected.or_else(side.rounded(), near & (doubt > 0))
    if curve.exact is not None:
        exact = like(x, curve.exact.value(x))
        expected = expected.or_else(exact.rounded(), (exact.value != value) & ~exact.wild)
    # A narrower arithmetic takes a number beyond its range for an infinity.
    return unjudged(curve.others(x, expected), x.over)


def chained(up: Ball, slope: Ball) -> Expected:
    """upstream·slope, with the upstream gradient at any place among the slope's factors."""
    p = up.p
    selects = (slope.radius == 0) & ((slope.value == 0) | (abs(slope.value) == 1))
    slope = slope.where(selects, flushed(slope))
    # The other factors magnify what a partial product loses to underflow. In x·exp(−|x|), one of
    # them is as large as x can be before the exponential vanishes.
    others = 2 * slope.size - np.log(p.working.subnormal)
    product = widened(up * slope, p.floor * others * (up.value != 0))
    selected = replace(up, value=up.value * slope.value, radius=up.radius * slope.size)
    expected = selected.where(selects, product).rounded()
    if (crowded := ~selects & (up.size > p.working.largest / HEADROOM)).any():
        # Where float64 itself overflowed, the reference cannot tell by how much.
        lost = crowded & product.over & np.isinf(product.value)
        expected = unjudged(expected, lost).allowing(ANY_SPECIAL * crowded)
    if np.isfinite(expected.value).all():
        return expected
    # A zero may shut out NaN and infinity, or be multiplied by them. A pole may have either sign.
    zero = (up.value == 0) | (abs(slope.value) <= slope.radius)
    expected = expected.or_else(moved(np.zeros(up.shape), p), zero & ~np.isfinite(expected.value))
    special = NAN * np.isinf(up.value) | ANY_SPECIAL * np.isinf(slope.value)
    return unjudged(expected, np.isnan(slope.value)).allowing(special)


def like(x: Ball, result: Ball | float) -> Ball:
    """A piece's result, which may be a constant, in the shape of x."""
    if isinstance(result, Ball):
        return result
    return Ball.of(result, x.p).map(lambda part: np.broadcast_to(part, x.shape))


def widened(ball: Ball, more: Any) -> Ball:
    return replace(ball, radius=np.asarray(ball.radius + more))


def saved(y: Ball) -> Ball:
    """An output, as the backward pass finds it: rounded to its own type."""
    out = y.p.output
    if out == y.p.working:
        return y
    y = widened(y, 2 * out.unit * (y.size + y.radius) + out.subnormal)
    return replace(y, over=y.over | (y.size + y.radius > out.largest))


def flushed(factor: Ball) -> Ball:
    """A factor below the normal range may vanish: it is 1 over something that overflows."""
    normal = factor.p.working.normal
    return widened(factor, normal * (abs(factor.value) < normal))
