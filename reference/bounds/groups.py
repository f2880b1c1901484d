"""Bounds and gradients of reducing groups of values, in any order: sum, mean, prod, extremes."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..arguments import Array, is_floating
from ..sets import distinct_values
from ..taps import picks
from .expected import ANY_SPECIAL, NAN, Expected, Total
from .precision import FLOAT64, Precision
from .random_sums import likely_count
from .rules import Estimate, expect_exact, finite_part, weighted_sum

QUOTIENT = 4
"""The roundings outside a running total: the total itself, a divisor, its inverse, the product."""


@dataclass(frozen=True)
class Groups:
    """`values[k]` is a member of group `group[k]`, one of `size`."""

    group: Array
    values: Array
    size: int

    def total(self, per_member: Array) -> Array:
        return np.bincount(self.group, per_member, self.size).astype(np.float64, copy=False)

    @cached_property
    def count(self) -> Array:
        return np.bincount(self.group, minlength=self.size)

    def summed(self, p: Precision) -> Estimate:
        return weighted_sum(self.values, [(picks(self.group, self.size).T, 0)], p)

    def product_range(self) -> tuple[Array, Array]:
        """Return log2 of the smallest and the largest partial product of each group."""
        magnitude = abs(finite_part(self.values))
        logs = np.log2(np.where(magnitude == 0, 1, magnitude))
        return self.total(np.minimum(logs, 0)), self.total(np.maximum(logs, 0))


def scaled(value: Array, roundings: Array, p: Precision) -> Expected:
    """Bound a value that comes from products and quotients alone, so its error is relative."""
    size = abs(finite_part(value))
    growth = np.expm1(relative := p.chain(roundings, QUOTIENT)) - relative
    lost = p.load_error(size)
    extra_error = growth * size + (0 if lost is None else lost)
    special = np.zeros(value.shape, np.uint8)
    return Estimate(value, size, extra_error, roundings, size / 2 + 1, special, QUOTIENT).rounded(p)


def sums(groups: Groups, value: Array, p: Precision) -> Expected:
    return groups.summed(p).rounded(p) if is_floating(value) else expect_exact(value, p)


def means(groups: Groups, value: Array, p: Precision) -> Expected:
    if not is_floating(value):
        return integer_means(groups, value, p)
    count, total = groups.count, groups.summed(p)
    # A kernel may count in its own format, and may divide each term before adding it.
    roundings = total.roundings + (count > 1) * (count + 1)
    size = total.size / count
    extra_error = total.extra_error / count + (count > 1) * p.output.subnormal
    parts = value, size, extra_error, roundings, total.max_intermediate, total.special, QUOTIENT
    return Estimate(*parts, total.terms and total.terms.times(1 / count)).rounded(p)


def integer_means(groups: Groups, value: Array, p: Precision) -> Expected:
    """If the sum overflows, a kernel may wrap it, as `value` does, or may hold it in more bits."""
    size = groups.total(abs(groups.values.astype(np.float64)))
    if not (overflows := size >= np.iinfo(value.dtype).max / 2).any():
        return expect_exact(value, p)
    members, unwrapped = overflows[groups.group], np.zeros(groups.size, object)
    np.add.at(unwrapped, groups.group[members], groups.values[members].astype(object))
    mean = (unwrapped // np.maximum(groups.count, 1).astype(object)).astype(value.dtype)
    return expect_exact(value, p).or_else(expect_exact(mean, p), overflows)


def repeats(groups: Groups, p: Precision) -> Any:
    """Return how often a magnitude occurs in each group, on average, if the data are random."""
    if not p.random:
        return 1
    # A complex number sorts by its real part first.
    pairs = distinct_values(groups.group + 1j * abs(finite_part(groups.values)))
    distinct = pairs.real.astype(np.int64)
    return groups.count / np.maximum(np.bincount(distinct, minlength=groups.size), 1)


def products(groups: Groups, value: Array, p: Precision) -> Expected:
    if not is_floating(value):
        return expect_exact(value, p)
    count, (low, high), p = groups.count, groups.product_range(), p.for_powers
    roundings = (count - 1) * (2 if p.narrows else 1)
    expected = scaled(value, likely_count(roundings, p, repeats(groups, p)), p)
    # The remaining factors magnify what a partial product loses to underflow.
    underflows = (count > 1) & (low < np.log2(p.working.normal) + 1)
    overflows = (count > 1) & (high > np.log2(p.working.largest) - 1)
    error = expected.error + np.where(underflows, count * p.floor * np.exp2(high), 0)
    unknown = (count > 1) & (high > np.log2(FLOAT64.largest) - 1)
    # An infinite factor may meet a partial product that underflowed to 0, in the reference too.
    special = ANY_SPECIAL * (overflows | (underflows & ~np.isfinite(value)))
    return replace(expected, error=np.where(unknown, np.inf, error)).allowing(special)


def sums_gradient(groups: Groups, value: Array, up: Array, p: Precision) -> Expected:
    return expect_exact(up[groups.group], p)


def means_gradient(groups: Groups, value: Array, up: Array, p: Precision) -> Expected:
    count = groups.count[groups.group]
    counting = np.where(count > 2**p.working.digits, count, 0)
    return scaled(up[groups.group] / count, (count > 1) * (2 + counting), p)


def products_gradient(groups: Groups, value: Array, up: Array, p: Precision) -> Expected:
    """Each member gets the product of the others, even if it is zero itself."""
    group, x = groups.group, groups.values
    plain = np.where(np.isfinite(x) & (x != 0), x, np.copysign(1, x))
    whole = np.ones(groups.size)
    np.multiply.at(whole, group, plain)
    others = whole[group] / plain * up[group]
    for kind, factor in ((x == 0, 0), (np.isinf(x), np.inf), (np.isnan(x), np.nan)):
        others = np.where(groups.total(kind)[group] > kind, others * factor, others)
    alike = np.broadcast_to(repeats(groups, p), groups.size)[group]
    expected = scaled(others, likely_count(2 * groups.count[group], p, alike) + 2, p)

    # A kernel may divide the whole product by each member, so every partial product counts.
    low, high = replace(groups, group=np.arange(groups.size), values=up).product_range()
    own_low, own_high = groups.product_range()
    in_range = (low + own_low > np.log2(p.working.normal) + 1) & (
        high + own_high < np.log2(min(p.working.largest, p.output.largest)) - 1
    )
    nonfinite = (groups.total(~np.isfinite(x)) > 0) | ~np.isfinite(up)
    error = np.where((in_range & ~nonfinite)[group], expected.error, np.inf)
    return replace(expected, error=error).allowing(ANY_SPECIAL * (nonfinite | ~in_range)[group])


def extremes_gradient(groups: Groups, value: Array, up: Array, p: Precision) -> Expected:
    """Members that tie for the extreme share its gradient, in any way that adds up to it."""
    group, sent = groups.group, up[groups.group]
    undefined = np.isnan(value)
    wins = (groups.values == value[group]) | undefined[group]
    if p.narrows:
        wins |= np.isclose(groups.values, value[group], rtol=2 * p.unit, atol=p.floor)
    ties = groups.total(wins)
    shared = (ties > 1) | undefined
    roundings = shared * (ties + 2)
    expected = scaled(np.where(wins, sent / ties[group], 0), roundings[group] * wins, p)
    everything = scaled(sent, roundings[group], p)
    any_share = expect_exact(np.zeros(sent.shape), p).or_between(everything, wins & shared[group])
    expected = replace(expected, others=any_share.others)

    whole = scaled(up, roundings, p)
    adds_up = wins & (shared & ~undefined & np.isfinite(up))[group]
    error = whole.error + ties * (p.output.subnormal + p.floor)
    total = Total({"": np.where(adds_up, group, -1)}, finite_part(up), error)
    return replace(expected, total=total).allowing(NAN * (undefined | ~np.isfinite(up))[group])


REDUCTIONS: dict[str, Callable[[Groups, Array, Precision], Expected]] = {
    "sum": sums,
    "mean": means,
    "prod": products,
    "amax": lambda groups, value, p: expect_exact(value, p),
    "amin": lambda groups, value, p: expect_exact(value, p),
}
GRADIENTS: dict[str, Callable[[Groups, Array, Array, Precision], Expected]] = {
    "sum": sums_gradient,
    "mean": means_gradient,
    "prod": products_gradient,
    "amax": extremes_gradient,
    "amin": extremes_gradient,
}
