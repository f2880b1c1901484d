"""Bounds and gradients of mode, nanmedian, nanquantile and histc."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from math import frexp
from typing import Any

import numpy as np

from .. import statistics
from ..arguments import Array, data
from ..reducing import Reduction
from ..statistics import bin_positions, frequencies, read_histogram, rows_by_count
from . import quantiles
from .ball_rules import ball_like, widened
from .balls import Ball, is_representable
from .expected import NAN, Alternatives, Expected, Gradients, Total, unjudged
from .order import Seen, given_outputs
from .pieces import as_term
from .precision import Precision
from .reduction import as_gradient, selection_gradient
from .rules import expect_exact
from .whole_numbers import exact_if_whole


@dataclass(frozen=True)
class Pick:
    """One term of each row is returned with its index. The gradient must go to that same term."""

    reduction: Reduction
    rows: Array
    allowed: Array
    """The terms that may be picked."""
    usual: Array
    """The reference's index for each row."""
    p: Precision

    def place(self, seen: Seen) -> Array:
        """Return the column of right indices that agrees best with the kernel's outputs."""
        columns, unseen = np.arange(self.rows.shape[1]), np.full(len(self.rows), np.nan)
        named = columns == seen.get("out_1", unseen).reshape(-1, 1)
        shown = self.rows == seen.get("out", unseen).reshape(-1, 1)
        usual = columns == self.usual.reshape(-1, 1)
        return np.asarray((self.allowed * (4 * named + 2 * shown + usual)).argmax(1, keepdims=True))

    def forward(self) -> tuple[Expected, ...]:
        def exact(column: Callable[[Array], Array]) -> Expected:
            move = self.reduction.as_output
            return given_outputs(lambda seen: expect_exact(move(column(self.place(seen))), self.p))

        return exact(lambda at: np.take_along_axis(self.rows, at, 1)), exact(lambda at: at)

    def backward(self, upstream: Array) -> Gradients:
        def sent(seen: Seen) -> Expected:
            up = upstream.reshape(-1, 1)
            gradient = np.where(np.arange(self.rows.shape[1]) == self.place(seen), up, 0)
            # A kernel may multiply by a mask, so that the other terms get 0·inf.
            expected = expect_exact(gradient, self.p).allowing(NAN * ~np.isfinite(up))
            # A row of nothing but NaN has no derivative.
            blank = np.asarray(np.isnan(self.rows).all(1, keepdims=True))
            return unjudged(expected, blank).map(self.reduction.as_input)

        return {"input": given_outputs(sent)}


def modes(p: Precision, input: Array, dim: int, keepdim: bool) -> Pick:
    r = Reduction.over(input, dim, keepdim)
    rows = r.rows(data("input", input))
    together = frequencies(rows)
    counts = together, np.where(np.isnan(rows), 1, together)
    allowed = np.any([count == count.max(1, keepdims=True) for count in counts], 0)
    return Pick(r, rows, allowed, statistics.mode(input, dim)[1], p)


def mode(p: Precision, **args: Any) -> tuple[Expected, ...]:
    """Exact. Any of the most frequent values is right, with any index of it. NaNs may count as one
    value, or each as a value of its own.
    """
    return modes(p, **args).forward()


def mode_gradient(p: Precision, upstream: Array, **args: Any) -> Gradients:
    """Exact. It goes to the term that the returned index names."""
    return modes(p, **args).backward(upstream)


def medians(p: Precision, input: Array, dim: int, keepdim: bool) -> Pick:
    r, (value, index) = Reduction.over(input, dim, keepdim), statistics.nanmedian(input, dim)
    rows, value = r.rows(data("input", input)), value.reshape(-1, 1)
    return Pick(r, rows, (rows == value) | np.isnan(value), index, p)


def nanmedian(p: Precision, **args: Any) -> Expected | tuple[Expected, ...]:
    """Exact. The index may be that of any equal term."""
    if args["dim"] is None:
        return expect_exact(np.asarray(statistics.nanmedian(**args)), p)
    return medians(p, **args).forward()


def nanmedian_gradient(p: Precision, upstream: Array, **args: Any) -> Gradients:
    """It goes to the term that the index names. Without `dim`, ties may share it in any way."""
    if args["dim"] is None:
        return selection_gradient(statistics.nanmedian, p, upstream, **args)
    return medians(p, **args).backward(upstream)


def assembled(rest: Expected, parts: Iterable[tuple[Array, Expected]]) -> Expected:
    """Put each part at its flat places in `rest`."""
    value, error, special = (x.copy() for x in (rest.value, rest.error, rest.special))
    groups, scale = np.full(value.shape, -1), rest.scale
    others: list[Alternatives] = []
    sums, sum_errors = [np.zeros(0)], [np.zeros(0)]
    for places, part in parts:
        for whole, own in ((value, part.value), (error, part.error), (special, part.special)):
            whole.flat[places] = np.broadcast_to(own, places.shape)
        others += [replace(other, position=places.flat[other.position]) for other in part.others]
        scale = max(scale, part.scale)
        if part.total:
            (ids,) = part.total.groups.values()
            groups.flat[places] = np.where(ids < 0, -1, ids + sum(map(len, sums)))
            sums.append(part.total.value)
            sum_errors.append(part.total.error)
    total = Total({"": groups}, np.concatenate(sums), np.concatenate(sum_errors))
    return Expected(value, error, special, scale, tuple(others), total=total if sums[1:] else None)


def nanquantile(
    p: Precision, input: Array, q: Any, dim: Any, keepdim: bool, interpolation: str
) -> Expected:
    """The bound of quantile, for the terms that are not NaN."""
    r = Reduction.along(input, dim, keepdim)
    rows = r.rows(data("input", input))
    outputs = np.arange(np.size(q) * len(rows)).reshape(*np.shape(q), len(rows))
    bound = partial(quantiles.quantile, p, q=q, dim=1, keepdim=False, interpolation=interpolation)
    parts = (
        (outputs[..., members], bound(rows.ravel()[at])) for members, at in rows_by_count(rows)
    )
    return assembled(expect_exact(np.full(np.shape(q) + r.out_shape, np.nan), p), parts)


def covering_ball(x: Expected, p: Precision) -> Ball:
    """Return a ball around the value that holds every answer."""
    return ball_like(x.value, Ball.of(0, p), as_term(x).error, x.special > 0)


def nanquantile_gradient(
    p: Precision, upstream: Array, input: Array, q: Any, dim: Any, keepdim: bool, interpolation: str
) -> Gradients:
    """The bound of quantile. A NaN gets no gradient, and a row of only NaN is not judged."""
    r = Reduction.along(input, dim, keepdim)
    rows = r.rows(data("input", input))
    up = upstream.reshape(*np.shape(q), len(rows))
    blank = np.asarray(np.isnan(rows).all(1, keepdims=True))
    options = q, 1, False, interpolation
    parts = [
        (at, quantiles.quantile_gradient(p, up[..., members], rows.ravel()[at], *options))
        for members, at in rows_by_count(rows)
    ]
    may_be_nan = np.asarray(~np.isfinite(up.reshape(np.size(q), len(rows))).all(0))[:, None]
    zeros = unjudged(expect_exact(np.zeros(rows.shape), p).allowing(NAN * may_be_nan), blank)
    found = as_gradient(assembled(zeros, ((places, x["input"]) for places, x in parts)), r)
    if not isinstance(q, np.ndarray):
        return found
    scale = sum(x["q"].scale for _, x in parts)
    total = sum((covering_ball(x["q"], p) for _, x in parts), Ball.of(np.zeros(q.shape), p))
    # The rows of all groups may be added in one sum.
    by_level = widened(total, p.chain(len(rows), 1) * scale * (len(parts) > 1)).rounded(scale)
    return found | {"q": unjudged(by_level, ~np.isfinite(by_level.value) | blank.any())}


def histc(p: Precision, input: Array, bins: int, min: float, max: float) -> Expected:
    """Counts are exact where the type holds them. An element may fall on either side of an edge
    that is within 4v·(|min| + |max|) of it, unless every edge is exact. The counts must add up.
    """
    x, bins, low, high = read_histogram(input, bins, min, max)
    if input.dtype.kind in "iu" and low == high:
        # Integers that float64 cannot tell apart leave the reference without a range.
        return unjudged(expect_exact(statistics.histc(input, bins, min, max), p), np.asarray(True))
    given, step = min != max, high / bins - low / bins
    ends = [0 if is_representable(end, p) else p.unit * abs(end) + p.floor for end in (low, high)]
    slack = 4 * p.unit * abs(low) + 4 * p.unit * abs(high) + bins * p.floor
    # With widths that are powers of two, a position on the grid of edges is exact in every form.
    exact = frexp(step)[0] == frexp(bins)[0] == 0.5 and not any(ends) and step >= p.working.normal
    exact = exact and low % step == 0 and abs(low) + abs(high) < step * 2.0**p.working.digits
    margin = np.where(exact & (x % step == 0), 0, slack)
    inside = (x >= low + ends[0]) & (x <= high - ends[1]) if given else x == x
    possible = (x >= low - ends[0]) & (x <= high + ends[1])
    nudged = (bin_positions(x + side * margin, bins, low, high)[possible] for side in (-1, 1))
    first, last = (np.nan_to_num(at).clip(0, bins - 1).astype(int) for at in nudged)
    if low == high:
        # Even float64 absorbs the 1 on each side, so every edge is within rounding of the elements.
        first, last = 0 * first, 0 * last + bins - 1
    least = np.bincount(first[(first == last) & inside[possible]], minlength=bins)
    steps = np.bincount(first, minlength=bins + 1) - np.bincount(last + 1, minlength=bins + 1)
    most = steps.cumsum()[:bins]

    def counts(value: Array, radius: Any) -> Expected:
        # A count is a sum of ones, which is exact as long as the format of sums holds it.
        radius = radius + (value + radius > 2.0**p.sums.digits) * p.chain(value + radius, 0) * value
        # A count that the result's type does not hold is rounded once more.
        radius = radius + (value > 2.0**p.output.digits) * 2 * p.output.unit * value
        ball = widened(Ball.of(value, p.for_sums), radius)
        return exact_if_whole(replace(ball.rounded(), value=value), p, radius == 0)

    right = counts(statistics.histc(input, bins, min, max), 0)
    span = counts((least + most) / 2, (most - least) / 2)
    too_long = most > 2.0**p.output.digits
    rounding = counts(1.0 * most, 0).error.sum() + too_long @ (4 * p.output.unit * most)
    doubt = (possible.sum() - inside.sum()) / 2
    group = np.full(bins, 0 if most.max() <= p.output.largest else -1)
    total = Total({"out": group}, np.array([inside.sum() + doubt]), np.array([doubt + rounding]))
    return replace(right.or_else(span, most > least), total=total)
