"""Bounds and gradients of selecting by an index or a mask, and of searching and counting."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from .. import searching, selection
from ..arguments import Array, data, is_floating
from ..selection import RENORM_EPS, renorm_factor, row_norms, targets
from ..taps import picks
from .expected import ANY_SPECIAL, Alternatives, Expected, Gradients
from .groups import Groups, means, sums
from .moves import Movement, sent_back
from .precision import Precision
from .rules import expect_exact, finite_part, sum_of_products, summed_to


def index_add(p: Precision, source: Array, alpha: float, **args: Any) -> Expected:
    """2u·|ref| + (K − 1)·v·Σ|x| for a sum of K terms x. With alpha, (K + 2)·v·Σ|x| instead of
    the second term.
    """
    value = selection.index_add(**args, source=source, alpha=alpha)
    if not is_floating(value):
        return expect_exact(value, p)
    own, sent = data("input", args["input"]).ravel(), data("source", source).ravel()
    target = targets(**args).ravel()
    if alpha == 1:
        groups = Groups(np.append(np.arange(own.size), target), np.append(own, sent), own.size)
        return sums(groups, value, p).map(lambda flat: flat.reshape(value.shape))
    taps = picks(target, own.size).T
    factor = np.array(float(alpha))
    added = sum_of_products(lambda a, b: taps.apply(a * b, 0), sent, factor, p.without_tf32)
    total = added.plus(own)
    total = replace(total, roundings=total.roundings * (added.roundings > 0))
    expected = replace(total, extra_error=total.extra_error + expect_exact(own, p).error).rounded(p)
    return expected.map(lambda flat: flat.reshape(value.shape))


def index_add_gradient(
    p: Precision, upstream: Array, source: Array, alpha: float, **args: Any
) -> Gradients:
    """Exact, but with alpha the gradient of source has the bound 2u·|ref| + 3v·|ref|."""
    sent = upstream.ravel()[targets(**args).ravel()]
    scaled = (
        expect_exact(sent, p)
        if alpha == 1
        else sum_of_products(np.multiply, sent, np.array(float(alpha)), p.without_tf32).rounded(p)
    )
    return {
        "input": expect_exact(upstream, p),
        "source": scaled.map(lambda x: x.reshape(source.shape)),
    }


def embedding(p: Precision, input: Array, weight: Array, **options: Any) -> Expected:
    """Exact. A row of K values that is scaled down from a p-norm n has the bound
    2u·|ref| + ((K + 4)/p + |ln n| + 8)·v·|ref|.
    """
    if options["max_norm"] is None:
        return expect_exact(selection.embedding(input, weight, **options), p, keeps_sign=True)
    table, limits = data("weight", weight), (options["max_norm"], options["norm_type"])
    out = renormed(np.asarray(table[input]), np.array(True), *limits, p)
    return replace(out, updates={"weight": renormed_table(p, input, table, **options)})


def renormed_table(
    p: Precision, input: Array, weight: Array, max_norm: float, norm_type: float, **unused: Any
) -> Expected:
    """Bound `weight` after the rows that are looked up have been scaled in place."""
    used = np.isin(np.arange(len(weight)), input)[:, None]
    return renormed(data("weight", weight), used, max_norm, norm_type, p)


def renormed(rows: Array, used: Array, max_norm: float, order: float, p: Precision) -> Expected:
    """Bound the scaled rows. A factor may come from any norm within a kernel's rounding error."""
    norm, size = row_norms(rows, order), abs(finite_part(rows))
    low, high, overflows = norm_range(rows, norm, order, p)
    touched = used & (high > max_norm)
    # There is nothing to compare if the row has no norm, or if both it and the limit overflow.
    unknown = used & (~np.isfinite(norm) | (overflows & (max_norm > p.working.largest)))

    def with_eps(eps: float) -> Expected:
        factor, *ends = (renorm_factor(n, max_norm, eps) for n in (norm, low, high))
        spread = np.maximum(*(abs(end - factor) for end in ends))
        expected = expect_exact(np.where(used, rows * factor, rows), p)
        error = size * (spread + (4 * p.unit + 2 * p.output.unit) * factor + p.output.subnormal)
        error = np.where(touched, error + (size + 1) * p.floor, 0) + expected.error
        return replace(expected, error=np.where(unknown, np.inf, error))

    expected = with_eps(RENORM_EPS).or_else(with_eps(0), np.broadcast_to(touched, rows.shape))
    zeros = expect_exact(np.zeros(rows.shape), p)
    return expected.or_else(zeros, np.broadcast_to(used & overflows, rows.shape))


def norm_range(rows: Array, norm: Array, order: float, p: Precision) -> tuple[Array, Array, Array]:
    """Return the least and the most that a computed norm can be, and where it may overflow."""
    low, high, total = norm, norm, norm
    # Both the norm and max_norm are rounded.
    slack = np.full(norm.shape, 2 * (p.unit + p.output.unit))
    if order != np.inf:
        terms, floor = np.count_nonzero(rows, axis=-1, keepdims=True), p.for_powers.floor
        total, growth = norm**order, np.expm1(p.chain(terms + 4, 5))
        # Each power may underflow. Their sum may have underflowed to 0 in float64 too.
        lost = np.where(total > 0, terms * floor / total, 1)
        low = norm * np.maximum(1 - growth - lost, 0) ** (1 / order)
        high = norm * (1 + growth + lost) ** (1 / order)
        high = np.where(total > 0, high, np.maximum(high, (terms * floor) ** (1 / order)))
        total = total * (1 + growth)
        # The root's exponent is rounded too.
        slack += abs(np.log(np.where(norm > 0, norm, 1))) * p.unit
    low, high = np.maximum(low * (1 - slack) - p.floor, 0), high * (1 + slack) + p.floor
    return low, high, (total >= p.sums.largest) | (high >= p.output.largest)


def embedding_gradient(
    p: Precision,
    upstream: Array,
    input: Array,
    weight: Array,
    padding_idx: int | None,
    scale_grad_by_freq: bool,
    **unused: Any,
) -> Gradients:
    """2u·|ref| + (K − 1)·v·Σ|x| for a row that is read K times, with upstream gradients x. If
    scaled by frequency, 2u·|ref| + 2K·v·Σ|x|/K. It ignores max_norm, and skips the padding row.
    """
    source = np.arange(weight.size).reshape(weight.shape)[input]
    if padding_idx is not None:
        source = np.where((input == padding_idx % len(weight))[..., None], -1, source)
    if not scale_grad_by_freq:
        return {"weight": sent_back(upstream, source, weight.shape, p)}
    position, sent = source[source >= 0], upstream[source >= 0]
    # A mean needs a member, so each element that was not looked up gets a zero.
    unread = np.flatnonzero(np.bincount(position, minlength=weight.size) == 0)
    groups = Groups(
        np.append(position, unread), np.append(sent, np.zeros(unread.size)), weight.size
    )
    mean = means(groups, groups.total(groups.values) / groups.count, p)
    return {"weight": mean.map(lambda flat: flat.reshape(weight.shape))}


def searchsorted(p: Precision, **args: Any) -> Expected:
    """Exact. A NaN may be put at either end."""
    return searched(searching.searchsorted(**args), args["values"], p)


def bucketize(p: Precision, **args: Any) -> Expected:
    """Exact. A NaN may be put at either end."""
    return searched(searching.bucketize(**args), args["input"], p)


def searched(found: Array, values: Any, p: Precision) -> Expected:
    """Allow position 0 for a NaN too, since torch documents both ends as answers for it."""
    at = np.flatnonzero(np.isnan(data("values", values)))
    first = Alternatives(at, np.zeros(at.size, found.dtype), np.zeros(at.size))
    return replace(expect_exact(found, p), others=(first,) if at.size else ())


def nonzero(p: Precision, **args: Any) -> Expected | tuple[Expected, ...]:
    """Exact."""
    found = searching.nonzero(**args)
    if isinstance(found, tuple):
        return tuple(expect_exact(x, p) for x in found)
    return expect_exact(found, p)


def bincount(p: Precision, input: Array, weights: Array | None, minlength: int) -> Expected:
    """Counts are exact. A sum of K weights x has the bound 2u·|ref| + (K − 1)·v·Σ|x|."""
    value = searching.bincount(input, weights, minlength)
    if weights is None:
        return expect_exact(value, p)
    p = p if is_floating(weights) else Precision.of("float64")
    return sums(Groups(input.astype(np.int64), weights.astype(np.float64), value.size), value, p)


def take_along_dim_gradient(
    p: Precision, upstream: Array, input: Array, indices: Array, dim: int | None
) -> Gradients:
    """Exact for one copy of an element. For K copies, 2u·|ref| + (K − 1)·v·Σ|upstream|."""
    gradient = partial(Movement(selection.take_along_dim, ("input",)).gradient, p, upstream)
    right = gradient(input=input, indices=indices, dim=dim)["input"]
    if dim is None:
        return {"input": right}
    shape = list(upstream.shape)
    shape[dim] = input.shape[dim]
    if tuple(shape) == input.shape:
        return {"input": right}
    # A kernel may keep the gradient of the broadcast input in a tensor, where it may overflow.
    parts = gradient(input=np.broadcast_to(input, shape), indices=indices, dim=dim)["input"]
    overflows = summed_to((parts.special > 0) & np.isfinite(parts.value), input.shape) > 0
    return {"input": right.allowing(ANY_SPECIAL * overflows)}
