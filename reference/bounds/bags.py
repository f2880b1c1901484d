"""The bounds of embedding_bag.

With `max_norm` a kernel first scales the rows of `weight` in place. That update has embedding's
bound, and all else is judged on the table that the kernel left.

A bag may hold one row many times. The roundings of equal terms do not cancel, so these bounds are
always those of the worst case.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from ..arguments import Array, data
from ..bags import Bags, read_bags
from ..taps import picks
from .expected import NAN, Expected, Gradients, Total
from .groups import REDUCTIONS, Groups
from .precision import Precision
from .rules import finite_part, sum_of_products
from .selection import renormed_table

QUOTIENTS = 4
"""The roundings of dividing by a bag's size and by a row's frequency, each as its reciprocal."""


def embedding_bag(p: Precision, **args: Any) -> Expected:
    """For a bag of K terms x, 2u·|ref| plus: (K − 1)·v·Σ|x| for sum, or (K + 2)·v·Σ|x| with
    weights, and 2K·v·Σ|x|/K for mean. max is exact. Scaled rows have embedding's bound.
    """
    bags, p, mode = read_bags(**args), replace(p, random=False), args["mode"]

    def expect(table: Array) -> Expected:
        rows = table[bags.row]
        if args["per_sample_weights"] is not None:
            return added(rows, bags.factor, bags.bag, len(bags.sizes), p)
        value, (bag, terms) = bags.reduced(rows, mode), bags.filled(rows)
        group = np.arange(value.size).reshape(value.shape)[bag]
        groups = Groups(group.ravel(), terms.ravel(), value.size)
        flat = REDUCTIONS["amax" if mode == "max" else mode](groups, value.ravel(), p)
        return flat.map(lambda x: x.reshape(value.shape))

    out = on_the_table(expect, args, p)
    if args["max_norm"] is None:
        return out
    return replace(out, updates={"weight": renormed_table(p, **args)})


def embedding_bag_gradient(p: Precision, upstream: Array, **args: Any) -> Gradients:
    """2u·|ref| + (K + 6)·v·Σ|x| for a row that is sent K terms x. Rows that tie for a maximum may
    share its gradient. That of a weight is a sum of products. Both ignore the scaling by max_norm.
    """
    bags, p = read_bags(**args), replace(p, random=False)
    sent, length = upstream[bags.bag], len(args["weight"])
    if args["mode"] == "max":
        return {"weight": on_the_table(lambda table: to_winners(table, bags, sent, p), args, p)}
    factor = bags.factor / (bags.sizes[bags.bag] if args["mode"] == "mean" else 1)
    factor = factor / (np.bincount(bags.row)[bags.row] if args["scale_grad_by_freq"] else 1)
    gradients = {"weight": added(sent, factor, bags.row, length, p, QUOTIENTS)}
    if args["per_sample_weights"] is None:
        return gradients
    look_up = np.full(args["input"].shape, -1)
    np.put(look_up, bags.position, np.arange(len(sent)))

    def of_weights(table: Array) -> Expected:
        dots = sum_of_products(lambda a, b: (a * b).sum(1), sent, table[bags.row], p.without_tf32)
        return dots.rounded(p).take(look_up)

    return gradients | {"per_sample_weights": on_the_table(of_weights, args, p)}


def on_the_table(
    expect: Callable[[Array], Expected], args: dict[str, Any], p: Precision
) -> Expected:
    """Apply a bound to the table whose rows are read. With `max_norm` that is the kernel's own."""
    if args["max_norm"] is None:
        return expect(data("weight", args["weight"]))
    right = renormed_table(p, **args).value
    return replace(
        expect(right), chosen=lambda seen: expect(data("weight", seen.get("after_weight", right)))
    )


def added(
    rows: Array, factor: Array, target: Array, size: int, p: Precision, more: int = 0
) -> Expected:
    """Bound `out[target[k]] += factor[k] * rows[k]`, where a factor has `more` roundings."""
    taps = picks(target, size).T
    total = sum_of_products(
        lambda a, b: taps.apply(a * b, 0), rows, factor[:, None], p.without_tf32
    )
    roundings = total.roundings + more * (total.roundings > 0)
    return replace(total, roundings=roundings, outside_sum=total.outside_sum + more).rounded(p)


def to_winners(table: Array, bags: Bags, sent: Array, p: Precision) -> Expected:
    """Send each maximum's gradient to its row. Rows that tie may each get from none to all of it,
    as long as their column gets the right total.
    """
    # A row that is in a bag twice does not tie with itself.
    _, once = np.unique(bags.bag * len(table) + bags.row, return_index=True)
    largest = bags.reduced(table[bags.row], "max")[bags.bag[once]]
    row, bag, sent = bags.row[once], bags.bag[once], sent[once]
    wins = (table[row] == largest) | np.isnan(largest)
    if p.narrows:
        wins |= np.isclose(table[row], largest, rtol=2 * p.unit, atol=p.floor)
    ties = picks(bag, len(bags.sizes)).T.apply(wins * 1.0, 0)[bag]
    tied, ones = wins & (ties > 1), np.ones(len(row))

    def by_row(x: Array) -> Array:
        return picks(row, len(table)).T.apply(x * 1.0, 0)

    def total(terms: Array) -> Expected:
        return added(terms, ones, row, len(table), p, QUOTIENTS)

    sure, finite = np.where(wins & ~tied, sent, 0), finite_part(sent) * tied
    expected, open_ = total(np.where(wins, sent / np.maximum(ties, 1), 0)), by_row(tied) > 0
    low, high = total(sure + np.minimum(finite, 0)), total(sure + np.maximum(finite, 0))
    expected = replace(expected, others=low.or_between(high, open_).others)
    lost = by_row(tied & ~np.isfinite(sent)) > 0
    expected = expected.allowing(low.special | high.special | NAN * lost)
    most = total(abs(finite_part(sent)) * wins)
    unsure = lost | (open_ & ~np.isfinite(expected.value))
    counted = open_ & ~(open_ & (unsure | (expected.special | most.special > 0))).any(0)
    sums = (np.where(counted, x, 0).sum(0) for x in (expected.value, 2 * most.error))
    columns = Total({"weight": np.where(counted, np.arange(table.shape[1]), -1)}, *sums)
    return replace(expected, error=np.where(unsure, np.inf, expected.error), total=columns)
