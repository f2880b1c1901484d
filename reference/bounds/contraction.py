"""The bounds of einsum. The gradient of each operand is an einsum too."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from itertools import combinations
from math import prod

import numpy as np

from ..arguments import Array, is_complex, is_inexact
from ..contraction import Contraction, Group, as_factor, explicit_labels, read_einsum
from .ball_rules import ball_like, either, matmul, stored, widened
from .balls import Ball
from .complex_rules import joined_parts, like_moduli
from .expected import Expected, Gradients
from .precision import Precision
from .products import in_stored_parts
from .random_sums import Terms
from .rules import (
    Estimate,
    expect_exact,
    finite_part,
    largest_finite,
    may_overflow,
    modulus,
    sum_of_products,
)

FEW_FACTORS = 6
"""Up to this many factors may be multiplied in any order. Of more, only neighbours are."""
SMALL = 2**14
"""A partial product of this many elements is never too large for a kernel to make."""


def einsum(p: Precision, equation: str, operands: Sequence[Array]) -> Expected:
    """2u·|ref| + (K + 2)·v·Σ|a·b|, for a sum of K products a·b. With more operands, or a label that
    only one has, the running error of one flat sum, or of stored sums and matrix products in any
    order. Complex products have four times the bound of their moduli. Integers are exact.
    """
    contraction, factors = read_einsum(equation, operands)
    if not is_inexact(factors[0]):
        return expect_exact(contraction(*factors), p)
    return contracted(contraction, factors, p)


def einsum_gradient(
    p: Precision, upstream: Array, equation: str, operands: Sequence[Array]
) -> Gradients:
    """The same bound, for the einsum of upstream and the other operands. It is 0 off a diagonal."""
    contraction, factors = read_einsum(equation, operands)
    labels, _ = explicit_labels(equation, [x.ndim for x in operands])
    found, factors = {}, [np.asarray(x.conj()) for x in factors]
    for i, x in enumerate(operands):
        others = [*factors[i + 1 :], upstream.squeeze(), *factors[:i]]
        broadcast = any(
            contraction.lengths[n] != k for n, k in zip(labels[i], x.shape, strict=True)
        )
        batched = broadcast or "..." in equation
        expected = contracted(contraction.transposed(i), others, p, batched)
        places = as_factor(labels[i], np.arange(x.size).reshape(x.shape))[1].ravel()
        source = np.full(x.size, -1)
        source[places] = np.arange(places.size)
        found[f"operands_{i}"] = expected.take(source.reshape(x.shape))
    return found


def contracted(
    c: Contraction, factors: Sequence[Array], p: Precision, in_parts: bool = False
) -> Expected:
    """Bound a contraction. With `in_parts`, a kernel may sum parts of it that it has stored."""
    summed_alone = any(c.own_axes(i) for i in range(len(factors)))
    if len(factors) == 1 and not summed_alone:
        return expect_exact(c(*factors), p)
    if len(factors) == 2 and not summed_alone:
        total = sum_of_products(c, factors[0], factors[1], p)
        return (in_stored_parts(total, p) if in_parts else total).rounded(p)
    if is_complex(*factors):
        if len(factors) == 1:
            parts = factors[0].real, factors[0].imag
            return joined_parts(*(contracted(c, [x], p, in_parts) for x in parts))
        real = contracted(c, list(map(modulus, factors)), replace(p, random=False), in_parts)
        return like_moduli(real, c(*map(finite_part, factors)), p)
    ball = in_steps(c, factors, p).map(c.as_output)
    size = c(*(abs(finite_part(x)) for x in factors))
    if len(factors) > 1:
        ball = either(ball, in_one_sum(c, factors, size, ball))
        ball = widened(ball, may_be_nonfinite=in_parts & (2 * size > p.working.largest))
    return ball.rounded(largest_finite(size))


def partial_products(c: Contraction) -> set[Group]:
    """Return the groups of factors that a kernel may multiply before the others join them.

    No kernel makes a partial product that is far larger than it has to be.
    """
    count, on_path = len(c.labels), {group for a, b in c.path for group in (a, b, a | b)}
    most = max([SMALL, *(2 * c.size(c.needed(group)) for group in on_path)])
    groups = {frozenset(range(start, end)) for start, end in combinations(range(count + 1), 2)}
    if count <= FEW_FACTORS:
        groups = {frozenset(x) for n in range(count) for x in combinations(range(count), n + 1)}
    return on_path | {group for group in groups if c.size(c.needed(group)) <= most}


def in_steps(c: Contraction, factors: Sequence[Array], p: Precision) -> Ball:
    """Bound the product of all factors, for every order in which pairs may be multiplied."""
    groups = sorted(partial_products(c), key=sorted)

    @cache
    def product_of(group: Group) -> Ball | None:
        if len(group) == 1:
            (i,) = group
            if not (axes := c.own_axes(i)):
                return Ball.of(factors[i], p)
            ball = Ball.of(factors[i], p).sum(axes)
        else:
            halves = ((a, group - a) for a in groups if a < group and min(group) in a)
            ways = [x for a, b in halves if b in groups and (x := times(a, b)) is not None]
            if not ways:
                return None
            ball = either(*ways)
        return ball if group == c.everything else replace(stored(ball), p=p)

    def times(a: Group, b: Group) -> Ball | None:
        if (first := product_of(a)) is None or (second := product_of(b)) is None:
            return None
        left, right, back = c.as_matrices(a, b)
        return matmul(first.map(left), second.map(right)).map(back)

    whole = product_of(c.everything)
    assert whole is not None
    return whole


def in_one_sum(c: Contraction, factors: Sequence[Array], size: Array, like: Ball) -> Ball:
    """Bound a kernel that multiplies out each term, and adds them all up."""
    p, finite = like.p, [finite_part(x) for x in factors]
    count = c(*((x != 0) * 1.0 for x in finite))
    terms = Terms.of(lambda f: c(*map(f, finite)), count) if p.random else None
    steps, nothing = len(factors), np.zeros(size.shape)
    total = Estimate(
        like.value, size, nothing, count + steps * (count > 0), size, nothing, steps, terms, True
    )
    error, noise = total.adding_error(p)
    # A small factor may come last, too late to keep the product of the others in range.
    largest_term = prod(max(largest_finite(x), steps > 2) for x in finite)
    reach = c(*(np.maximum(abs(x), x != 0) for x in finite)) if steps > 2 else size
    ball = ball_like(like.value, like, error, may_overflow(2 * reach, 2 * largest_term, p))
    # Each term may underflow, where a sum of them would not.
    return widened(replace(ball, noise=noise), steps * count * p.floor)
