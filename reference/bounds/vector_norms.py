"""Bounds and gradients of dist, pairwise_distance, pdist and renorm.

A complex vector has the norm of its moduli, and the gradient by a modulus is turned by its phase.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ..arguments import Array, is_complex
from ..distances import vector_length
from ..vector_norms import Gaps, read_pdist, read_renorm
from . import complex_discs
from .ball_rules import ball_like, either, product, stored, unknown, widened
from .balls import Ball
from .choosing import zero_gradient
from .complex_discs import Disc
from .distances import centred, gradient_terms
from .expected import NAN, Expected, Gradients
from .loss_terms import weighted_product
from .normalization import norm_of, shares
from .precision import Precision
from .rules import largest_finite
from .whole_numbers import exact_if_whole


def real_ball(z: Disc) -> Ball:
    """Return the real part. NaN and the infinities are known no better than a disc knows them."""
    value, radius = z.value.real.astype(np.float64), z.radius.astype(np.float64)
    ball = Ball(value, radius, z.may_be_nonfinite, np.zeros(value.shape, bool), z.p)
    return unknown(ball, z.may_be_nonfinite)


def as_disc(x: Ball) -> Disc:
    nonfinite = x.may_have_overflowed | ~np.isfinite(x.value)
    return Disc(x.value.astype(np.clongdouble), x.radius, np.asarray(nonfinite), x.p)


def moduli(z: Disc, exact_zero: Array) -> Ball:
    return real_ball(abs(z)).where(~exact_zero, 0)


def turned(slope: Ball, z: Disc) -> Disc:
    """Turn the gradient by |z| into that by z. Where z may be 0, it may point in any direction."""
    anywhere = replace(
        as_disc(slope), value=np.zeros_like(z.value), radius=slope.size + slope.radius
    )
    # A kernel may divide by the modulus last.
    known = complex_discs.product(as_disc(slope), z, 1 / abs(z))
    return anywhere.widened(0, known.may_be_nonfinite).where(z.size <= 2 * z.radius, known)


def contenders(x: Ball, order: float) -> Array:
    """Say which elements of each row may be the largest in size, or for −∞ the smallest."""
    size = np.sign(order) * abs(x.value)
    sure = np.max(size - x.radius, 1, keepdims=True, initial=-np.inf)
    return np.asarray(size + x.radius >= sure)


def norms(x: Ball, order: float) -> Ball:
    """Bound the norm of each row of elements that have errors of their own."""
    true = vector_length(x.value, order)[:, None] if x.value.size else np.zeros((len(x.value), 1))
    radius, nonfinite = x.as_operand()
    if order < 0:
        # An infinity among finite terms does not count here.
        nonfinite = x.may_be_nonfinite | x.may_overflow.all(1, keepdims=True)
    if np.isinf(order):
        error = np.max(np.where(contenders(x, order), radius, 0), 1, keepdims=True, initial=0)
        return ball_like(true, x, error, nonfinite.any(1, keepdims=True))
    if order == 0:
        # NaN is not zero, but a kernel that takes signs passes it on.
        return widened(norm_of(x, 0, (1,)), 0, np.isnan(x.value).any(1, keepdims=True))
    return centred(norm_of(x, order, (1,)), true)


def slopes(up: Ball, x: Ball, norm: Ball, order: float) -> Ball:
    """Bound the gradient of `norms`, for a column of upstream gradients."""
    if order == -np.inf:
        least = contenders(x, order)
        terms = gradient_terms(up, x.where(least, 0), norm, np.inf).where(least, zero_gradient(up))
    else:
        terms = gradient_terms(up, x, norm if np.isinf(order) else stored(norm), order)
    undefined = ~np.isfinite(norm.value) | norm.may_have_overflowed
    undefined |= (norm.value <= norm.radius) & (order < 0)
    # These two slopes do not depend on the norm, but the general formula passes through it.
    terms = widened(terms, 0, undefined) if order in (0, 1) else unknown(terms, undefined)
    return unknown(terms, np.isnan(x.value))


def differences(call: Gaps, p: Precision, whole: bool) -> tuple[Ball, Disc | None]:
    """Return the rows of a − b + eps, or their moduli and the complex rows themselves."""
    a, b = call.reduction.rows(call.a), call.reduction.rows(call.b)
    if is_complex(a):
        z = Disc.of(a, p) - b
        return moduli(z := z + call.eps if call.eps else z, (a == b) & (call.eps == 0)), z
    # Integers may be converted before they are subtracted.
    first, second = (
        widened(Ball.of(x, p), whole * p.unit * abs(x) * (abs(x) > 2**24)) for x in (a, b)
    )
    return first - second + call.eps, None


def distance(read: Callable[..., Gaps], precision: Precision, /, **args: Any) -> Expected:
    """2u·|ref| + the running error of (Σ|d|^p)^(1/p), for each rounded difference d."""
    call, whole = read(**args), next(iter(args.values())).dtype.kind in "iu"
    gap, _ = differences(call, precision, whole)
    expected = norms(gap, call.order).rounded()
    if call.order == 0:
        expected = exact_if_whole(expected, precision, ~gap.may_be_zero().any(1, keepdims=True))
    return expected.map(call.reduction.as_output)


def distance_gradient(
    read: Callable[..., Gaps], precision: Precision, upstream: Array, /, **args: Any
) -> Gradients:
    """2u·|ref| + the running error of ±upstream·sign(d)·(|d| / out)^(p − 1). At a kink, anything
    between the one-sided derivatives. Terms that tie for an extreme share its gradient.
    """
    call, up = read(**args), Ball.of(upstream.reshape(-1, 1), precision)
    (gap, z), r, scale = (
        differences(call, precision, False),
        call.reduction,
        largest_finite(upstream),
    )
    by_gap = slopes(up, gap, norms(gap, call.order), call.order)
    terms = (by_gap if z is None else turned(by_gap, z)).map(r.as_input)
    found = {}
    for name, sign in zip(args, (1, -1), strict=False):
        expected = (terms if sign > 0 else -terms).summed_to(args[name].shape).rounded(scale)
        # As for abs itself, the sign of an infinity may be computed as x/|x|.
        found[name] = expected = expected.allowing(np.asarray(NAN * np.isinf(gap.value).any()))
        if np.isinf(call.order) and z is None and args[name].shape == r.shape:
            found[name] = with_shares(expected, name, call, gap, sign * up.value)
    return found


def with_shares(loose: Expected, name: str, call: Gaps, gap: Ball, up: Array) -> Expected:
    """Require that the shares of the terms that tie for an extreme add up to the whole."""
    r, p, tied = call.reduction, gap.p, contenders(gap, call.order)
    ties, rows = tied.sum(1, keepdims=True), loose.map(r.rows)
    plain = np.isfinite(rows.error) & (rows.special == 0) & (gap.size > gap.radius)
    shared = tied & (ties > 1) & (plain | ~tied).all(1, keepdims=True) & np.isfinite(up)
    if not shared.any():
        return loose
    share = (Ball.of(up * np.sign(gap.value), p) / np.maximum(ties, 1)).rounded()
    value, error = (
        np.where(shared, share.value, rows.value),
        np.where(shared, share.error, rows.error),
    )
    even, pull = replace(rows, value=value, error=error), -up * np.sign(gap.value)

    def chosen(seen: Mapping[str, Array]) -> Expected:
        got = {"input": r.rows(seen[name])}
        return shares(even, np.zeros(pull.shape), pull, shared, (1,), got).map(r.as_input)

    return replace(even.map(r.as_input), chosen=chosen)


def pdist_gradient(precision: Precision, upstream: Array, /, input: Array, p: float) -> Gradients:
    """2u·|ref| + the running error of a sum of ±upstream·sign(d)·(|d| / out)^(p − 1). At a kink,
    anything between the one-sided derivatives.
    """
    gap, _ = differences(read_pdist(input, p), precision, False)
    terms = slopes(Ball.of(upstream[:, None], precision), gap, norms(gap, p), p)[None]
    both, points = (
        terms.where(np.arange(2)[:, None, None] == 0, -terms),
        np.triu_indices(len(input), 1),
    )

    def to_points(x: Array) -> Array:
        out = np.zeros(input.shape)
        np.add.at(out, np.array(points), x)
        return out

    return {"input": both.summed(to_points).rounded(largest_finite(upstream))}


class Slices:
    """The rows that renorm scales, their norms, and the factor of a row that is too long."""

    def __init__(
        self, precision: Precision, input: Array, p: float, dim: int, maxnorm: float
    ) -> None:
        self.reduction, self.rows = read_renorm(input, p, dim, maxnorm)
        if is_complex(input):
            self.x = moduli(Disc.of(self.rows, precision), self.rows == 0)
        else:
            self.x = Ball.of(self.rows, precision)
        self.norm, self.limit = stored(norms(self.x, p)), Ball.of(maxnorm, precision)
        self.long = self.norm.value > maxnorm
        self.near = abs(self.norm.value - maxnorm) <= self.norm.radius + self.limit.radius
        self.undefined = self.norm.may_have_overflowed | np.isnan(self.norm.value)

    def scaled(self, x: Ball) -> Ball:
        return weighted_product(x, self.limit, divisor=self.norm)

    def complex_scaled(self, z: Disc) -> Disc:
        return complex_discs.product(z, as_disc(self.limit), as_disc(1 / self.norm))

    def covering(self, scaled: Disc, plain: Disc) -> Disc:
        """Take each row as `long` says, and allow the other answer too where that is in doubt."""
        gap = abs(scaled.value - plain.value) + scaled.radius
        return scaled.where(self.long, plain).widened(
            np.where(self.near, np.nan_to_num(gap, nan=np.inf), 0)
        )


def renorm(precision: Precision, /, **args: Any) -> Expected:
    """2u·|ref| + the running error of x·maxnorm/‖x‖. A shorter slice is exact, and one whose norm
    is within rounding of maxnorm may count as either.
    """
    s = Slices(precision, **args)
    if is_complex(s.rows):
        z = Disc.of(s.rows, precision)
        out = s.covering(s.complex_scaled(z), z).unknown(s.undefined)
        return out.rounded().map(s.reduction.as_input)
    scaled = s.scaled(s.x)
    ball = (
        scaled.where(s.long, s.x)
        .covering(scaled, s.near & (s.norm.value > 0))
        .covering(s.x, s.near)
    )
    # A norm of NaN is not above the limit, but a kernel that takes a minimum passes it on.
    return widened(ball, 0, s.undefined).rounded().map(s.reduction.as_input)


def renorm_gradient(precision: Precision, upstream: Array, /, **args: Any) -> Gradients:
    """2u·|ref| + the running error of (g − Σg·x/‖x‖ · ∂‖x‖/∂x)·maxnorm/‖x‖, for the upstream g of a
    slice that is scaled. At a kink, anything between the one-sided derivatives.
    """
    s, order = Slices(precision, **args), args["p"]
    g, inverse = s.reduction.rows(upstream), 1 / s.norm
    undefined = s.undefined | np.isinf(s.norm.value) | ((s.norm.value == 0) & s.near)
    if is_complex(g):
        up, z = Disc.of(g, precision), Disc.of(s.rows, precision)
        along = real_ball((up * z.conj()).summed(lambda x: x.sum(1, keepdims=True)))
        pull = turned(slopes(product(along, s.limit, inverse, inverse), s.x, s.norm, order), z)
        out = s.covering(s.complex_scaled(up) - pull, up).unknown(undefined)
        early = slopes(along, s.x, s.norm, order).may_have_overflowed & (s.long | s.near)
        out = out.widened(0, early | ~np.isfinite(g).all(1, keepdims=True))
        return {"input": out.rounded(largest_finite(g)).map(s.reduction.as_input)}
    same = Ball.of(g, precision)
    along = stored((same * s.x).sum(1, keepdims=True))
    direct = s.scaled(same)
    free = direct - slopes(product(along, s.limit, inverse, inverse), s.x, s.norm, order)
    # A kernel may scale last, so that the other factors meet first.
    late = s.scaled(same - slopes(along * inverse, s.x, s.norm, order))
    # It may also multiply the sum by the norm's slope first, which may overflow.
    free = widened(either(free, late), 0, slopes(along, s.x, s.norm, order).may_have_overflowed)
    ball = free.where(s.long, same).covering(free, s.near).covering(same, s.near)
    ball = widened(unknown(ball, undefined), 0, ~np.isfinite(g).all(1, keepdims=True))
    scale = largest_finite(np.where(s.long, direct.value, g))
    return {"input": ball.rounded(scale).map(s.reduction.as_input)}
