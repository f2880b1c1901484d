"""Bounds and gradients of the trapezoid rule. The same formulas serve balls and complex discs."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..arguments import Array, is_complex
from ..integrals import Samples, read_samples
from . import complex_discs
from .ball_rules import either, rounded_too, stored, widened
from .balls import Ball
from .complex_discs import Disc
from .expected import Expected, Gradients
from .loss_terms import weighted_product
from .precision import Precision
from .rules import largest_finite, summed_to
from .scan import from_here, so_far

FIRST_OF_TWO = np.array([True, False])


def ends(x: Any) -> tuple[Any, Any]:
    """Return the left and the right end of each interval."""
    return x.map(lambda part: part[..., :-1]), x.map(lambda part: part[..., 1:])


def half_of(a: Any, b: Any) -> Any:
    return complex_discs.product(a, b, 0.5) if isinstance(a, Disc) else weighted_product(a, b, 0.5)


def side_by_side(a: Any, b: Any) -> Any:
    """Stack two balls or discs along a new last axis."""
    return a.map(lambda part: part[..., None]).where(
        FIRST_OF_TWO, b.map(lambda part: part[..., None])
    )


def read(p: Precision, call: Samples, integers: bool = False) -> tuple[Any, Any]:
    """Return the values and the widths. Large `integers` are rounded on conversion."""
    kind = Disc if is_complex(call.y) else Ball

    def loaded(x: Array) -> Any:
        if integers:
            return widened(Ball.of(x, p), p.unit * abs(x) * (abs(x) > 2**24))
        return kind.of(x, p)

    if call.x is None:
        return loaded(call.y), kind.of(call.dx, p)
    left, right = ends(loaded(call.x))
    return loaded(call.y), right - left


def integral(
    p: Precision, call: Samples, integers: bool, add: Callable[[Array], Array]
) -> Expected:
    """A kernel may add the two ends of each interval first, or give each value its own weight."""
    y, widths = read(p, call, integers)
    left, right = ends(y)
    halves = side_by_side(half_of(left, widths), half_of(right, widths))
    paired = half_of(left + right, widths).summed(add)
    apart = halves.summed(lambda x: add(x.sum(-1)))
    size = add(halves.size.sum(-1))
    # The values may be added up before their width and the half are applied.
    overflows = ~(2 * np.maximum(size, add(left.size + right.size)) <= p.sums.largest)
    if isinstance(y, Disc):
        disc = complex_discs.either(paired, apart).widened(0, overflows)
        return disc.rounded(largest_finite(size.astype(np.float64)))
    total = rounded_too(either(paired, apart), size, 3)
    return widened(total, 0, overflows).rounded(largest_finite(size))


def trapezoid(p: Precision, **args: Any) -> Expected:
    """2u·|ref| + the running error of Σ y·width/2, with a term for each end of each interval."""
    return integral(p, read_samples(**args), args["y"].dtype.kind in "iu", lambda x: x.sum(-1))


def cumulative_trapezoid(p: Precision, **args: Any) -> Expected:
    """2u·|ref| + the running error of Σ y·width/2, with a term for each end of each interval."""
    call = read_samples(**args)
    expected = integral(p, call, args["y"].dtype.kind in "iu", so_far)
    return expected.map(lambda part: np.moveaxis(part, -1, call.axis))


def gradients(p: Precision, call: Samples, up: Any, args: dict[str, Any]) -> Gradients:
    """Bound the gradients from `up`, which is that of each interval's area."""
    y, widths = read(p, call)
    if isinstance(y, Disc):
        y, widths = y.conj(), widths.conj()

    def to_points(name: str, shape: tuple[int, ...], of_left: Any, of_right: Any) -> Expected:
        def add(x: Array) -> Array:
            out = np.zeros((*x.shape[:-2], shape[-1]), x.dtype)
            out[..., :-1] += x[..., 0]
            out[..., 1:] += x[..., 1]
            return summed_to(out, shape)

        terms = side_by_side(of_left, of_right)
        total, size = terms.summed(add), add(terms.size).astype(np.float64)
        if isinstance(total, Ball):
            # An end point may get a whole share first, and then lose half of it.
            total = widened(rounded_too(total, size, 2), 0, 2 * size > p.working.largest)
        axis = -1 if args[name].ndim == 1 else call.axis
        expected: Expected = total.rounded(largest_finite(size))
        return expected.map(lambda part: np.moveaxis(part, -1, axis).reshape(args[name].shape))

    share = half_of(up, widths)
    found = {"y": to_points("y", call.y.shape, share, share)}
    if call.x is None:
        return found
    left, right = ends(y)
    either_one = complex_discs.either if isinstance(y, Disc) else either
    height = either_one(half_of(up, left + right), half_of(up, left) + half_of(up, right))
    return found | {"x": to_points("x", call.x.shape, -height, height)}


def trapezoid_gradient(p: Precision, upstream: Array, **args: Any) -> Gradients:
    """2u·|ref| + the running error of upstream·width/2 from the two intervals beside a value, and
    for a point of ±upstream·(y[i] + y[i + 1])/2.
    """
    call, kind = read_samples(**args), Disc if is_complex(upstream) else Ball
    return gradients(
        p, call, kind.of(np.broadcast_to(upstream[..., None], call.areas.shape), p), args
    )


def cumulative_trapezoid_gradient(p: Precision, upstream: Array, **args: Any) -> Gradients:
    """The same as for trapezoid, where each interval gets the sum of upstream from there on."""
    call, kind = read_samples(**args), Disc if is_complex(upstream) else Ball
    up = kind.of(np.moveaxis(upstream, call.axis, -1), p).summed(from_here)
    # Each upstream gradient may be halved before the sum, and may then underflow.
    lost = 4 * p.floor * from_here(np.moveaxis(upstream, call.axis, -1) != 0)
    up = widened(stored(up), lost) if isinstance(up, Ball) else up.widened(lost)
    return gradients(p, call, up, args)
