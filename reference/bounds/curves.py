"""The bounds of a function of one number, derived from its pieces.

A piece has a sound algorithm on balls for the value, and one for the slope. This module adds what
all such functions share: kinks, jumps, integers, infinities and the upstream gradient.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..arguments import Array, is_floating
from .ball_rules import either, stored, widened
from .balls import RUNNING, Ball, is_representable
from .expected import ANY_SPECIAL, MINUS_INFINITY, NAN, PLUS_INFINITY, Expected, Gradients, unjudged
from .precision import Precision
from .rules import expect_exact
from .whole_numbers import exact_if_whole

Formula = Callable[[Ball], Ball | float]
Slope = Callable[[Ball, Ball], Ball | float]
"""Takes the input x, and the output y as the forward pass saved it."""

HEADROOM = 16
"""The constants in a slope can take a partial product this far above the upstream gradient."""
VANISHING = -1024.0
"""The exponential of this underflows in every type."""
KINKS = "; at a kink, anything between the one-sided slopes"


@dataclass(frozen=True)
class Piece:
    value: Formula
    slope: Slope = lambda x, y: 0
    reads_output: bool = True
    """If not, the backward pass does not compute the value, and `slope` must ignore its y."""

    def slope_at(self, x: Ball) -> Ball:
        y = stored(like(x, self.value(x))) if self.reads_output else x
        slope = like(x, self.slope(x, y))
        if not slope.may_be_nonfinite.any():
            return slope
        # A step may overflow, as x² does in exp(−x²), but a slope far within range is still finite.
        within = is_exact(x) & (abs(slope.value) + slope.radius < x.p.working.largest / HEADROOM)
        return replace(slope, may_be_nonfinite=np.asarray(slope.may_be_nonfinite & ~within))


IDENTITY = Piece(lambda x: x, lambda x, y: 1, reads_output=False)


@dataclass(frozen=True)
class Curve:
    """A piecewise function."""

    pieces: Sequence[Piece]
    edges: Sequence[float] = ()
    """The points between one piece and the next, in ascending order."""
    edge_roundings: int = 0
    """The roundings in the number that a kernel compares with an edge, if that is not x itself."""
    others: Callable[[Ball, Expected], Expected] = lambda x, expected: expected
    """Adds the right answers that no piece gives."""
    exact: Piece | None = None
    """The function that the pieces approximate, if a kernel may compute that instead."""

    def margin(self, x: Ball, unit: float) -> Array:
        """Return how far from an edge a kernel may still put x on the wrong side of it."""
        own = x.p.in_own_type
        representable = all(
            is_representable(edge, x.p) and is_representable(edge, own) for edge in self.edges
        )
        relative = self.edge_roundings * unit + (0 if representable else max(x.p.unit, own.unit))
        return np.asarray(x.radius + relative * x.size)

    def sides(self, parts: Sequence[Ball], x: Array, margin: Any) -> tuple[Ball, Ball, Array]:
        """Return the parts that apply just left and just right of x, and where they are two.

        `parts` has one ball for each piece.
        """
        if not self.edges:
            return parts[0], parts[0], np.zeros(x.shape, bool)
        left = np.searchsorted(self.edges, x - margin, "left")
        right = np.searchsorted(self.edges, x + margin, "right")
        lower = upper = parts[0]
        apart = np.asarray(left != right)
        for number, part in enumerate(parts[1:], 1):
            lower = part.where(left == number, lower)
            upper = part.where(right == number, upper) if apart.any() else lower
        return lower, upper, apart


@dataclass(frozen=True)
class UnaryBound:
    """The forward and the gradient bound of one function, each with its text for the report."""

    curve: Curve | Callable[..., Curve]
    """The curve, or a function that makes it from the operator's parameters."""
    forward_text: str
    gradient_text: str
    keeps_sign: bool = False

    def curve_for(self, parameters: Mapping[str, Any]) -> Curve:
        return self.curve if isinstance(self.curve, Curve) else self.curve(**parameters)

    def forward(
        self, reference: Callable[..., Array], p: Precision, /, input: Array, **parameters: Any
    ) -> Expected:
        value, curve = reference(input=input, **parameters), self.curve_for(parameters)
        if not is_floating(value):
            return expect_exact(value, p)
        wide = input.astype(np.float64)
        expected = replace(allowed(curve, Ball.of(wide, p), value), keeps_sign=self.keeps_sign)
        if is_floating(input) or not (lost := (narrow := input.astype(np.float32)) != wide).any():
            return expected
        # An integer may be converted to the result's type first.
        converted = allowed(curve, Ball.of(narrow, p), reference(input=narrow, **parameters))
        return expected.or_else(converted, lost)

    def gradient(
        self, reference: Callable[..., Array], p: Precision, upstream: Array, /, **args: Any
    ) -> Gradients:
        input = args.pop("input")
        x, up, curve = Ball.of(input, p), Ball.of(upstream, p), self.curve_for(args)
        # A kernel may tell the side from the saved output, which has the output's own digits.
        margin = curve.margin(x, max(p.unit, p.output.unit))
        slopes = [piece.slope_at(x) for piece in curve.pieces]
        left, right, kink = curve.sides(slopes, x.value, margin)
        expected = chain_rule(up, left)
        if kink.any():
            expected = expected.or_between(chain_rule(up, right), kink)
        if curve.exact is not None:
            slope = curve.exact.slope_at(x)
            expected = expected.or_else(chain_rule(up, slope), slope.value != left.value)
        undefined = np.isnan(reference(input=input, **args)) | x.may_overflow | up.may_overflow
        return {"input": unjudged(expected, undefined).allowing(NAN * np.isinf(x.value))}


def piecewise(curve: Curve | Callable[..., Curve], value_text: str, slope_text: str) -> UnaryBound:
    """Return the bound of a function that rounds."""
    gradient_text = f"{RUNNING} upstream times the slope, with y the saved output: {slope_text}"
    return UnaryBound(curve, f"{RUNNING} {value_text}", gradient_text)


def smooth(
    value: Formula, value_text: str, slope: Slope, slope_text: str, reads_output: bool = True
) -> UnaryBound:
    """Return the bound of a function that rounds, and that has one formula for every input."""
    return piecewise(Curve([Piece(value, slope, reads_output)]), value_text, slope_text)


def exact(
    curve: Curve | Callable[..., Curve], slope_text: str, keeps_sign: bool = False
) -> UnaryBound:
    """Return the bound of a function that never rounds."""
    return UnaryBound(curve, "exact", f"exactly upstream times the slope: {slope_text}", keeps_sign)


def allowed(curve: Curve, x: Ball, value: Array) -> Expected:
    """Return the reference's `value`, with the error of the piece that x lies on."""
    parts = [like(x, piece.value(x)) for piece in curve.pieces]
    left, right, on_edge = curve.sides(parts, x.value, 0)
    ball = either(left, right) if on_edge.any() else left
    expected = replace(ball, value=value).rounded()
    if x.p.working != x.p.output:
        expected = exact_if_whole(expected, x.p, ball.radius == 0)
    if (infinite := np.isinf(x.value)).any():
        # Where the definition meets 0·∞ or ∞/∞, NaN is as right as the limit.
        special = np.where(
            infinite & ~ball.may_overflow, NAN * np.isnan(ball.value), expected.special
        )
        expected = replace(expected, special=special)
    if curve.edges and (margin := curve.margin(x, x.p.unit)).any():
        left, right, near = curve.sides(parts, x.value, margin)
        for side in (left, right) if near.any() else ():
            expected = expected.or_else(side.rounded(), near & (margin > 0))
    if curve.exact is not None:
        other = like(x, curve.exact.value(x))
        expected = expected.or_else(
            other.rounded(), (other.value != value) & ~other.may_be_nonfinite
        )
    # A narrower arithmetic takes a number beyond its range for an infinity.
    return unjudged(without_early_overflow(curve.others(x, expected), x), x.may_overflow)


def is_exact(x: Ball) -> Array:
    """Say where x is a finite number that the kernel has exactly."""
    return np.asarray(np.isfinite(x.value) & (x.radius == 0))


def without_early_overflow(expected: Expected, x: Ball) -> Expected:
    """Allow an infinity only where the result itself may overflow, and NaN only where it is right.

    Every function of one number has an algorithm whose steps overflow no sooner than its result.
    A result that is no larger than its input never does, however it is rounded.
    """
    if not expected.special.any():
        return expected
    size, largest = abs(expected.value), min(x.p.working.largest, x.p.output.largest)
    overflows = (size + expected.error > largest) & (size > x.size)
    own = np.where(expected.value > 0, PLUS_INFINITY, MINUS_INFINITY) * overflows
    special = np.where(is_exact(x) & ~np.isnan(size), expected.special & own, expected.special)
    return replace(expected, special=special)


def chain_rule(up: Ball, slope: Ball) -> Expected:
    """Bound upstream·slope. A kernel may multiply upstream and the slope's factors in any order."""
    p = up.p
    selects = (slope.radius == 0) & ((slope.value == 0) | (abs(slope.value) == 1))
    slope = slope.where(selects, flushed(slope))
    # The other factors magnify what a partial product loses to underflow. In x·exp(−|x|), one of
    # them is as large as x can be before the exponential vanishes.
    others = 2 * slope.size - np.log(p.working.subnormal)
    product = widened(up * slope, p.floor * others * (up.value != 0))
    selected = replace(up, value=up.value * slope.value, radius=up.radius * slope.size)
    expected = selected.where(selects, product).rounded()
    if (near_overflow := ~selects & (up.size > p.working.largest / HEADROOM)).any():
        # Where float64 itself overflowed, the reference cannot tell by how much.
        lost = near_overflow & product.may_overflow & np.isinf(product.value)
        expected = unjudged(expected, lost).allowing(ANY_SPECIAL * near_overflow)
    if np.isfinite(expected.value).all():
        return expected
    # Zero times NaN or infinity may be 0 or NaN. A pole may have either sign.
    zero = (up.value == 0) | (abs(slope.value) <= slope.radius)
    expected = expected.or_else(
        expect_exact(np.zeros(up.shape), p), zero & ~np.isfinite(expected.value)
    )
    special = NAN * np.isinf(up.value) | ANY_SPECIAL * np.isinf(slope.value)
    return unjudged(expected, np.isnan(slope.value)).allowing(special)


def like(x: Ball, result: Ball | float) -> Ball:
    """Return a piece's result, which may be a constant, as a ball in the shape of x."""
    if isinstance(result, Ball):
        return result
    return Ball.of(result, x.p).map(lambda part: np.broadcast_to(part, x.shape))


def exponent(t: Ball) -> Ball:
    """Clip an exponent that has overflowed towards −∞. Its exponential underflows either way."""
    return like(t, VANISHING).where(t.may_overflow & (t.value < 0), t)


def flushed(factor: Ball) -> Ball:
    """Allow a subnormal factor to be 0, since it may be 1 over something that overflows."""
    normal = factor.p.working.normal
    return widened(factor, normal * (abs(factor.value) < normal))
