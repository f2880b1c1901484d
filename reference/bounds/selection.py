"""Bounds and gradients of selecting by an index or a mask, and of searching and counting."""

from dataclasses import replace
from typing import Any

import numpy as np

from .. import masking, searching, selection
from ..arguments import Array, data, is_floating
from ..selection import RENORM_EPS, row_norms, shrinkage
from ..taps import picks
from .expected import Expected, Others
from .groups import Groups, means, sums
from .moves import Movement, sent_back
from .precision import Precision
from .rules import EXACT, PRODUCTS, SUM, finite_part, moved, sum_of_products

MOVEMENTS = {
    "index_select": Movement(selection.index_select),
    "index_fill": Movement(selection.index_fill, ("input", "value"), masked=("input",)),
    "take": Movement(selection.take),
    "take_along_dim": Movement(selection.take_along_dim),
    "masked_fill": Movement(masking.masked_fill, ("input", "value"), masked=("input", "value")),
    "masked_select": Movement(masking.masked_select),
    "masked_scatter": Movement(masking.masked_scatter, ("input", "source"), masked=("input",)),
    "where": Movement(masking.where, ("input", "other"), masked=("input", "other")),
}

SEARCH = (f"{EXACT}; a NaN may be put at either end",)
FORMULAS = {
    "index_add": (f"forward: {SUM}", f"with alpha, and the gradient of source: {PRODUCTS}"),
    "embedding": (
        f"forward: {EXACT}; a row of K values that is scaled down to a p-norm n: "
        "2u·|ref| + ((K + 4)/p + |ln n| + 8)·v·|ref|",
        f"gradient: {SUM}; scaled by frequency: 2u·|ref| + 2K·v·Σ|x|/K",
    ),
    "searchsorted": SEARCH,
    "bucketize": SEARCH,
    "nonzero": (EXACT,),
    "bincount": (f"counts: {EXACT}", f"weights: {SUM}"),
}


def targets(input: Array, dim: int, index: Array) -> Array:
    """The flat position in `input` that each element of index_add's source is added to."""
    return selection.index_select(np.arange(input.size).reshape(input.shape), dim, index)


def index_add(p: Precision, source: Array, alpha: float, **args: Any) -> Expected:
    value = selection.index_add(**args, source=source, alpha=alpha)
    if not is_floating(value):
        return moved(value, p)
    own, sent = data("input", args["input"]).ravel(), data("source", source).ravel()
    target = targets(**args).ravel()
    if alpha == 1:
        groups = Groups(np.append(np.arange(own.size), target), np.append(own, sent), own.size)
        return sums(groups, value, p).map(lambda flat: flat.reshape(value.shape))
    taps = picks(target, own.size).T
    added = sum_of_products(lambda a, b: taps.apply(a * b, 0), sent, np.array(float(alpha)), p)
    total = added.plus(own)
    total = replace(total, roundings=total.roundings * (added.roundings > 0))
    expected = replace(total, drift=total.drift + moved(own, p).error).rounded(p)
    return expected.map(lambda flat: flat.reshape(value.shape))


def index_add_gradient(
    p: Precision, upstream: Array, source: Array, alpha: float, **args: Any
) -> dict[str, Expected]:
    sent = upstream.ravel()[targets(**args).ravel()]
    scaled = (
        moved(sent, p)
        if alpha == 1
        else sum_of_products(np.multiply, sent, np.array(float(alpha)), p).rounded(p)
    )
    return {"input": moved(upstream, p), "source": scaled.map(lambda x: x.reshape(source.shape))}


def embedding(p: Precision, input: Array, weight: Array, **options: Any) -> Expected:
    if options["max_norm"] is None:
        return moved(selection.embedding(input, weight, **options), p, keeps_sign=True)
    table, limits = data("weight", weight), (options["max_norm"], options["norm_type"])
    used = np.isin(np.arange(len(table)), input)[:, None]
    out = renormed(np.asarray(table[input]), np.array(True), *limits, p)
    return replace(out, updates={"weight": renormed(table, used, *limits, p)})


def renormed(rows: Array, used: Array, max_norm: float, order: float, p: Precision) -> Expected:
    """The factor of a row may be that of any norm that a kernel can have computed for it."""
    norm, size = row_norms(rows, order), abs(finite_part(rows))
    low, high, overflows = norm_range(rows, norm, order, p)
    touched = used & (high > max_norm)
    # There is nothing to compare if the row has no norm, or if both it and the limit overflow.
    unknown = used & (~np.isfinite(norm) | (overflows & (max_norm > p.working.largest)))

    def with_eps(eps: float) -> Expected:
        factor, *ends = (shrinkage(n, max_norm, eps) for n in (norm, low, high))
        doubt = np.maximum(*(abs(end - factor) for end in ends))
        expected = moved(np.where(used, rows * factor, rows), p)
        error = size * (doubt + (4 * p.unit + 2 * p.output.unit) * factor + p.output.subnormal)
        error = np.where(touched, error + (size + 1) * p.floor, 0) + expected.error
        return replace(expected, error=np.where(unknown, np.inf, error))

    expected = with_eps(RENORM_EPS).or_else(with_eps(0), np.broadcast_to(touched, rows.shape))
    vanished = moved(np.zeros(rows.shape), p)
    return expected.or_else(vanished, np.broadcast_to(used & overflows, rows.shape))


def norm_range(rows: Array, norm: Array, order: float, p: Precision) -> tuple[Array, Array, Array]:
    """The least and the most that a computed norm can be, and where it may overflow instead."""
    low, high, total = norm, norm, norm
    # Its own rounding, and that of max_norm.
    slack = np.full(norm.shape, 2 * (p.unit + p.output.unit))
    if order != np.inf:
        terms = np.count_nonzero(rows, axis=-1, keepdims=True)
        total, growth = norm**order, np.expm1(p.chain(terms + 4, 5))
        # Each power may lose to underflow, and here too their sum may have vanished.
        lost = np.where(total > 0, terms * p.floor / total, 1)
        low = norm * np.maximum(1 - growth - lost, 0) ** (1 / order)
        high = norm * (1 + growth + lost) ** (1 / order)
        high = np.where(total > 0, high, np.maximum(high, (terms * p.floor) ** (1 / order)))
        total = total * (1 + growth)
        # The root's exponent is rounded too.
        slack += abs(np.log(np.where(norm > 0, norm, 1))) * p.unit
    low, high = low * np.maximum(1 - slack, 0), high * (1 + slack)
    return low, high, (total >= p.working.largest) | (high >= p.output.largest)


def embedding_gradient(
    p: Precision,
    upstream: Array,
    input: Array,
    weight: Array,
    padding_idx: int | None,
    scale_grad_by_freq: bool,
    **unused: Any,
) -> dict[str, Expected]:
    """By definition it takes no notice of max_norm, and leaves out the padding row."""
    source = np.arange(weight.size).reshape(weight.shape)[input]
    if padding_idx is not None:
        source = np.where((input == padding_idx % len(weight))[..., None], -1, source)
    if not scale_grad_by_freq:
        return {"weight": sent_back(upstream, source, weight.shape, p)}
    position, sent = source[source >= 0], upstream[source >= 0]
    # A mean needs a member, so each element that was not looked up gets a zero.
    idle = np.flatnonzero(np.bincount(position, minlength=weight.size) == 0)
    groups = Groups(np.append(position, idle), np.append(sent, np.zeros(idle.size)), weight.size)
    mean = means(groups, groups.total(groups.values) / groups.count, p)
    return {"weight": mean.map(lambda flat: flat.reshape(weight.shape))}


def searchsorted(p: Precision, **args: Any) -> Expected:
    return searched(searching.searchsorted(**args), args["values"], p)


def bucketize(p: Precision, **args: Any) -> Expected:
    return searched(searching.bucketize(**args), args["input"], p)


def searched(found: Array, values: Any, p: Precision) -> Expected:
    """No place suits a NaN. torch documents both ends as answers for it."""
    at = np.flatnonzero(np.isnan(data("values", values)))
    first = Others(at, np.zeros(at.size, found.dtype), np.zeros(at.size))
    return replace(moved(found, p), others=(first,) if at.size else ())


def nonzero(p: Precision, **args: Any) -> Expected | tuple[Expected, ...]:
    found = searching.nonzero(**args)
    return tuple(moved(x, p) for x in found) if isinstance(found, tuple) else moved(found, p)


def bincount(p: Precision, input: Array, weights: Array | None, minlength: int) -> Expected:
    value = searching.bincount(input, weights, minlength)
    if weights is None:
        return moved(value, p)
    p = p if is_floating(weights) else Precision.of("float64")
    return sums(Groups(input.astype(np.int64), weights.astype(np.float64), value.size), value, p)
