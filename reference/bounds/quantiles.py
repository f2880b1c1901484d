"""Bounds and gradients of quantile. A kernel computes its position, which may be slightly off."""

from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np

from ..arguments import Array, data
from ..reducing import Reduction
from ..reduction import blend, levels, neighbours, ranked
from .balls import Ball, is_representable
from .expected import ANY_SPECIAL, NAN, Alternatives, Expected, Gradients, Total, unjudged
from .precision import Precision
from .reduction import as_gradient
from .rules import Estimate, expect_exact, finite_part

BLENDING = ("linear", "midpoint")


def positions(q: Any, terms: int, p: Precision) -> list[Array]:
    """Return the exact positions, and others that rounding may give in their place.

    The others are both ends of the rounding error, and a whole number between the two.
    """
    level = levels(q).ravel()
    at = level * (terms - 1)
    exact = [
        is_representable(each, p)
        and is_representable(product, p)
        and Fraction(each) * (terms - 1) == product
        for each, product in zip(level.tolist(), at.tolist(), strict=True)
    ]
    if all(exact):
        return [at]
    slack = np.where(exact, 0, 3 * p.unit * at + terms * p.floor)
    low, high = np.maximum(at - slack, 0), np.minimum(at + slack, terms - 1)
    return [at, low, high, np.clip(np.rint(at), low, high)]


def _at(terms: Array, position: Array, interpolation: str, p: Precision) -> Expected:
    below, above, weight = neighbours(position, interpolation)
    a, b = terms[:, below], terms[:, above]
    if interpolation not in BLENDING:
        return expect_exact(a, p)
    size_a, size_b = abs(finite_part(a)), abs(finite_part(b))
    # The form a + w·(b − a) turns an infinity into NaN, even the next term's at a weight of zero.
    following = terms[:, np.minimum(below + 1, terms.shape[1] - 1)]
    special = NAN * (np.isinf(a) | np.isinf(following))
    size, max_intermediate = size_a + weight * size_b, size_a / 2 + size_b / 2 + 1
    special = special | ANY_SPECIAL * (size_a + size_b > p.working.largest)
    no = np.zeros(size.shape)
    return Estimate(blend(a, b, weight), size, no, no + 4, max_intermediate, special).rounded(p)


def quantile(
    p: Precision, input: Array, q: Any, dim: Any, keepdim: bool, interpolation: str
) -> Expected:
    """2u·|ref| + 4v·(|a| + w·|b|), for neighbours a and b and a weight w. The position q·(K − 1)
    may be off by 3v of itself, unless the arithmetic holds it exactly.
    """
    r = Reduction.along(input, dim, keepdim)
    terms = ranked(r.rows(data("input", input)))
    exact, *near = positions(q, r.terms, p)
    expected = _at(terms, exact, interpolation, p)
    for position in near:
        other = _at(terms, position, interpolation, p)
        doubtful = np.broadcast_to(position != exact, other.value.shape)
        if interpolation != "linear":
            expected = expected.or_else(other, doubtful)
            continue
        finite = np.isfinite(expected.value) & np.isfinite(other.value)
        reach = np.where(finite, abs(other.value - expected.value) + other.error, 0)
        expected = replace(expected, error=np.maximum(expected.error, reach))
        expected = expected.allowing(other.special).or_else(other, doubtful & ~finite)
    return expected.map(lambda part: part.T.reshape(np.shape(q) + r.out_shape))


def _weights(position: Array, terms: int, interpolation: str) -> Array:
    """Return a matrix that has, for each position, the weight of each rank."""
    below, above, weight = neighbours(position, interpolation)
    matrix, each = np.zeros((position.size, terms)), np.arange(position.size)
    matrix[each, below] = 1 - weight
    matrix[each, above] += weight
    return matrix


def _terms_gradient(
    rows: Array, upstream: Array, places: list[Array], interpolation: str, p: Precision
) -> Expected:
    weights, *near = (_weights(position, rows.shape[1], interpolation) for position in places)
    slack = np.max([abs(other - weights) for other in (weights, *near)], 0)
    used, up = weights + slack > 0, finite_part(upstream)
    roundings = len(weights) + 2 if interpolation in BLENDING else len(weights) - 1
    each = slack + roundings * (p.unit + 2 * p.output.unit) * used
    error = abs(up) @ each + roundings * p.floor * used.sum(0)

    # Rearrange from sorted order into the order of the input. Equal terms form a group.
    order = rows.argsort(1, kind="stable")
    ordered, rank = np.take_along_axis(rows, order, 1), order.argsort(1)
    starts = np.ones(rows.shape, bool)
    starts[:, 1:] = ordered[:, 1:] != ordered[:, :-1]
    by_rank = up @ weights, abs(up) @ weights, error, ~np.isfinite(upstream) @ used
    value, size, error, lost, group = (
        np.take_along_axis(part, rank, 1)
        for part in (*by_rank, starts.cumsum().reshape(rows.shape) - 1)
    )
    count, net, gross, group_error, losses = (
        np.bincount(group.ravel(), part.ravel())
        for part in (np.ones(rows.shape), value, size, error, lost)
    )
    tied = (count > 1)[group]
    group_error = group_error + (gross > 0) * (
        p.chain(count + 2, 3) * gross + (count + 2) * p.floor
    )
    shares = Alternatives(
        np.flatnonzero(tied), (net / 2)[group[tied]], (gross / 2 + group_error)[group[tied]]
    )
    unknown = (losses > 0)[group] | np.isnan(rows).any(1, keepdims=True)
    overflows = (gross + group_error > p.working.largest)[group]
    special = NAN * ~np.isfinite(upstream).all(1, keepdims=True) | ANY_SPECIAL * overflows
    total = Total({"": np.where(tied & ~unknown & (special == 0), group, -1)}, net, group_error)
    scale = float(abs(up).max(initial=0))
    return unjudged(Expected(value, error, special, scale, (shares,), total=total), unknown)


def _level_gradient(terms: Array, upstream: Array, places: list[Array], p: Precision) -> Expected:
    """Bound the gradient for `q`. The result is piecewise linear, with a kink at each term."""
    last = terms.shape[1] - 1

    def slope(below: Array) -> Expected:
        a, b = (Ball.of(terms[:, (below + k).astype(int).clip(0, last)], p) for k in (0, 1))
        # A kernel differentiates either a + w·(b − a) or (1 − w)·a + w·b.
        rises = ((b - a) * upstream).covering(b * upstream - a * upstream, np.isfinite(a.value))
        scale = last * finite_part(rises.size.sum(0)).max(initial=0)
        expected = (rises.sum(0) * last).rounded(float(scale))
        return unjudged(expected, ~np.isfinite(expected.value))

    expected = slope(np.floor(places[0]))
    for below in (np.ceil(np.min(places, 0)) - 1, np.floor(np.max(places, 0))):
        expected = expected.or_between(slope(below), below != np.floor(places[0]))
    return expected


def quantile_gradient(
    p: Precision, upstream: Array, input: Array, q: Any, dim: Any, keepdim: bool, interpolation: str
) -> Gradients:
    """The error of the weights. Terms that tie may share their gradient in any way."""
    r = Reduction.along(input, dim, keepdim)
    rows, places = r.rows(data("input", input)), positions(q, r.terms, p)
    up = upstream.reshape(np.size(q), len(rows)).T
    gradients = as_gradient(_terms_gradient(rows, up, places, interpolation, p), r)
    if not isinstance(q, np.ndarray):
        return gradients
    if interpolation != "linear":
        return gradients | {"q": expect_exact(np.zeros(q.shape), p)}
    level = _level_gradient(ranked(rows), up, places, p)
    return gradients | {"q": level.map(lambda part: part.reshape(q.shape))}
