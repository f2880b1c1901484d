"""Sums and products that a composite operator has not yet carried out.

A kernel may join x·W + h·U + b into one long sum, or add a weight's gradient up over all time steps
at once, or one step after another. So the terms are collected first, and bounded in any order.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from operator import add, mul

import numpy as np

from ..arguments import Array
from .ball_rules import matmul, product, rounded_too, stored, unknown
from .balls import Ball
from .noise import Noise, distinct, labels
from .rules import finite_part, may_overflow, sum_of_products


@dataclass(frozen=True, eq=False)
class PendingSum:
    """A sum of matrix products, and of elementwise products of one factor or more."""

    matrices: tuple[tuple[Ball, Ball], ...] = ()
    factors: tuple[tuple[Ball, ...], ...] = ()

    @staticmethod
    def of(x: Ball) -> "PendingSum":
        return PendingSum(factors=((x,),))

    def __add__(self, other: "PendingSum") -> "PendingSum":
        return PendingSum(self.matrices + other.matrices, self.factors + other.factors)

    def times(self, factor: Ball) -> "PendingSum":
        if not self.matrices and len(self.factors) == 1:
            return PendingSum(factors=((*self.factors[0], factor),))
        return PendingSum(factors=((kept(self.total), factor),))

    @cached_property
    def total(self) -> Ball:
        parts = [product(*each) if len(each) > 2 else reduce(mul, each) for each in self.factors]
        sizes = [x.size for x in parts]
        if self.matrices:
            left, right = zip(*self.matrices, strict=True)
            parts.append(whole := matrix_product(joined(left, -1), joined(right, -2)))
            # A sum that is wider than the data covers no rounding of its parts into their type.
            if len(left) > 1 and whole.p.sums != whole.p.working:
                sizes += [abs(finite_part(a.value @ b.value)) for a, b in self.matrices]
            else:
                sizes.append(whole.size)
        total = reduce(add, parts)
        if len(sizes) <= min(len(parts), 2):
            return total
        size = reduce(add, sizes)
        return unknown(rounded_too(total, size, len(sizes) - 1), size > total.p.working.largest)


def is_exact(x: Ball) -> bool:
    return not (x.radius.any() or x.may_have_overflowed.any())


def kept(x: Ball) -> Ball:
    """Allow for a kernel that keeps `x` in a tensor. An argument is in one already."""
    return x if is_exact(x) else stored(x)


def matrix_product(a: Ball, b: Ball) -> Ball:
    """Return a @ b. A sum that overflowed is unknown, since an activation would make it finite."""
    out = matmul(a, b)
    if not out.may_be_nonfinite.any():
        return out
    if is_exact(a) and is_exact(b):
        special = sum_of_products(np.matmul, a.value, b.value, a.p).special
        out = replace(out, may_be_nonfinite=(special > 0) & ~np.isnan(out.value))
    most_a, most_b = (x.size + finite_part(x.radius) for x in (a, b))
    lost = may_overflow(most_a @ most_b, most_a.max(initial=0) * most_b.max(initial=0), a.p)
    rows, columns = (
        (x.may_have_overflowed | (x.size > x.p.largest_operand)).any(axis, keepdims=True)
        for x, axis in ((a, -1), (b, -2))
    )
    return unknown(out, lost | rows | columns)


def joined(parts: Sequence[Ball], axis: int, join: Callable[..., Array] = np.concatenate) -> Ball:
    """Put balls side by side. Elements of different parts with one label may share an error."""
    if len(parts) == 1 and join is np.concatenate:
        return parts[0]
    fields = zip(*(x.parts for x in parts), strict=True)
    value, radius, nonfinite, overflow = (join(field, axis) for field in fields)
    if not any(x.noise for x in parts):
        return Ball(value, radius, nonfinite, overflow, parts[0].p)
    noises = [x.noise or Noise(np.zeros(()), np.zeros(())) for x in parts]

    def whole(arrays: Sequence[Array]) -> Array:
        return join([np.broadcast_to(a, x.shape) for a, x in zip(arrays, parts, strict=True)], axis)

    own = [n.sources or (labels(x.shape),) for n, x in zip(noises, parts, strict=True)]
    sources = (whole([each[i % len(each)] for each in own]) for i in range(max(map(len, own))))
    sigma, limit = whole([n.sigma for n in noises]), whole([n.limit for n in noises])
    return Ball(
        value, radius, nonfinite, overflow, parts[0].p, Noise(sigma, limit, distinct(sources))
    )
