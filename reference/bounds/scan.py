"""Bounds and gradients of the scans.

A kernel may combine neighbours in any grouping, as parallel scans do. Everything here works
on lines: arrays with the scanned axis last.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from .. import scan
from ..arguments import Array, is_floating
from ..order import same
from ..reducing import operands
from ..scan import lines_of, put_back, read_diff
from .ball_rules import unknown, upstream_of, widened
from .balls import ULPS, Ball
from .expected import Expected, Gradients
from .order import Seen, given_outputs
from .precision import FLOAT64, Precision
from .random_sums import likely_count, repeats_in_lines
from .rules import expect_exact, finite_part, largest_finite

RunningExtreme = Callable[[Array, int], tuple[Array, Array]]

LOG_ADD = 3 * ULPS
"""The roundoffs in log1p(exp(b − a)). Its two library functions have weights of 1/2 and log 2."""


def so_far(x: Array) -> Array:
    return np.cumsum(x, -1)


def from_here(x: Array) -> Array:
    return np.cumsum(x[..., ::-1], -1)[..., ::-1]


def exact(x: Array, p: Precision) -> Ball:
    """Return a ball without any error, for a caller that adds all errors itself."""
    return replace(Ball.of(x, p), radius=np.zeros(x.shape))


def finished(lines: Ball, dim: int, like: Array, size: Array) -> Expected:
    whole = lines.map(partial(put_back, dim=dim, shape=like.shape))
    return whole.rounded(largest_finite(size))


def cumsum(p: Precision, input: Array, dim: int, dtype: Any) -> Expected:
    """2u·|ref| + (K − 1)·v·Σ|x|, for a sum of K terms x."""
    x = operands(input, dtype)
    if not is_floating(x):
        return expect_exact(scan.cumsum(input, dim, dtype=dtype), p)
    lines = Ball.of(lines_of(x, dim), p)
    return finished(lines.summed(so_far), dim, x, so_far(lines.size))


def cumsum_gradient(p: Precision, upstream: Array, input: Array, dim: int, dtype: Any) -> Gradients:
    """2u·|ref| + (K − 1)·v·Σ|g|, for a sum of K upstream gradients g."""
    g = upstream_of(lines_of(upstream, dim), p, dtype)
    return {"input": finished(g.summed(from_here), dim, input, from_here(g.size))}


def runs(x: Array) -> tuple[Array, Array, Array]:
    """Return log2 of each prefix's product, and of the least and greatest product of a run in it.

    A run is any stretch of adjacent factors. Zeros, infinities and NaN count as 1.
    """
    logs = so_far(np.log2(np.where(np.isfinite(x) & (x != 0), abs(x), 1)))
    most, least = np.maximum.accumulate, np.minimum.accumulate
    low = least(logs - np.maximum(most(logs, -1), 0), -1)
    high = most(logs - np.minimum(least(logs, -1), 0), -1)
    return logs, low, high


def products(x: Array, p: Precision) -> Ball:
    logs, low, high = runs(x)
    before, value = np.arange(x.shape[-1]), np.cumprod(x, -1)
    rounds = (before > 0) | p.narrows | p.flushes
    underflows = rounds & (low < np.log2(p.working.normal) + 1)
    overflows = rounds & (high > np.log2(p.working.largest) - 1)
    roundings = likely_count(before + p.narrows * (before + 1), p, repeats_in_lines(x, p))
    error = np.expm1(p.chain(roundings, 2)) * abs(finite_part(value))
    # What a run loses to underflow, the factors outside it magnify. After a zero it is exact.
    lost = (before + 1) * np.exp2(logs - low + np.log2(p.floor) + p.chain(before, 2) * 2)
    error = error + np.where(underflows & (so_far(x == 0) == 0), lost, 0)
    # An infinite factor may meet a run that has vanished.
    result = widened(exact(value, p), error, overflows | (underflows & ~np.isfinite(value)))
    return unknown(result, rounds & (high > np.log2(FLOAT64.largest) - 1))


def cumprod(p: Precision, input: Array, dim: int, dtype: Any) -> Expected:
    """2u·|ref| + (K − 1)·v·|ref| for K factors, and what a run of factors loses to underflow."""
    x = operands(input, dtype)
    if not is_floating(x):
        return expect_exact(scan.cumprod(input, dim, dtype=dtype), p)
    return finished(products(lines_of(x, dim), p.for_powers), dim, x, np.zeros(0))


def cumprod_gradient(
    p: Precision, upstream: Array, input: Array, dim: int, dtype: Any
) -> Gradients:
    """The forward bound for each term of Σg·out / x, and the roundings of that sum.

    The sum runs from each element to the end. The first zero gets it with a 1 in its place.
    """
    x, g = lines_of(operands(input, dtype), dim), upstream_of(lines_of(upstream, dim), p, dtype)
    first_zero = (x == 0) & (so_far(x == 0) == 1)
    plain = g * products(x, p)
    terms = g * products(np.where(first_zero, 1, x), p) if first_zero.any() else plain
    result = plain.summed(from_here) / np.where(x == 0, 1, x)
    result = terms.summed(from_here).where(first_zero, result)
    size = np.where(first_zero, from_here(terms.size), from_here(plain.size) / abs(x))

    # Without dividing, a kernel multiplies the product before an element by a sum built up from
    # the end, s = g + x·s. That rounds twice for each step, and its runs start anywhere.
    length = x.shape[-1]
    gain = np.exp2(runs(x)[2][..., -1:]) * np.maximum(g.size.sum(-1, keepdims=True), 1)
    roundings = likely_count(length, p, repeats_in_lines(x, p))
    error = p.chain(roundings, 2) * finite_part(size) + 2 * length * p.floor * gain
    # The upstream times a run without the element may overflow, before later factors shrink it.
    largest = gain / np.where(x == 0, 1, np.minimum(abs(x), 1))
    result = widened(result, error, 2 * largest > p.working.largest)
    # Kernels differ in which products of 0 and infinity they form.
    nonfinite = (~np.isfinite(x) | ~np.isfinite(g.value)).any(-1, keepdims=True)
    result = unknown(result, nonfinite | np.isinf(gain))
    return {"input": finished(result, dim, input, size)}


def chosen_indices(input: Array, dim: int, values: Array, indices: Array, seen: Seen) -> Array:
    """Return the kernel's own indices where they are right, and else the reference's."""
    if "out_1" not in seen:
        return indices
    x, own = lines_of(input.astype(values.dtype), dim), lines_of(seen["out_1"], dim)
    reached = (own >= 0) & (own <= np.arange(x.shape[-1]))
    own = np.where(reached, own, 0).astype(np.int64)
    right = reached & same(np.take_along_axis(x, own, -1), lines_of(values, dim))
    return put_back(np.where(right, own, lines_of(indices, dim)), dim, input.shape)


def extremes(
    function: RunningExtreme, p: Precision, input: Array, dim: int
) -> tuple[Expected, Expected]:
    """The values are exact. An index may be that of any element so far that has the value."""
    values, indices = function(input, dim)
    chosen = partial(chosen_indices, input, dim, values, indices)
    return expect_exact(values, p), given_outputs(lambda seen: expect_exact(chosen(seen), p))


def extremes_gradient(
    function: RunningExtreme, p: Precision, upstream: Array, input: Array, dim: int
) -> Gradients:
    """2u·|ref| + (K − 1)·v·Σ|g|, for the K upstream gradients g whose returned index is here."""
    g, result = Ball.of(lines_of(upstream, dim), p), function(input, dim)

    def gradient(seen: Seen) -> Expected:
        indices = lines_of(chosen_indices(input, dim, *result, seen), dim)
        target = np.take_along_axis(np.arange(indices.size).reshape(g.shape), indices, -1).ravel()

        def send(x: Array) -> Array:
            return np.bincount(target, x.ravel(), x.size).reshape(g.shape).astype(np.float64)

        return finished(g.summed(send), dim, input, send(g.size))

    return {"input": given_outputs(gradient)}


def log_sums(x: Array, p: Precision) -> Ball:
    """Bound logcumsumexp. Each partial result is rounded, and its error counts at most once."""
    value = np.logaddexp.accumulate(x, -1)
    return widened(exact(value, p), p.chain(so_far(x > -np.inf), 1) * (abs(value) + LOG_ADD))


def logcumsumexp(p: Precision, input: Array, dim: int) -> Expected:
    """2u·|ref| + K·v·(|ref| + 12), for K terms."""
    x = lines_of(input.astype(np.float64), dim)
    return finished(log_sums(x, p), dim, input, np.ones(1))


def logcumsumexp_gradient(p: Precision, upstream: Array, input: Array, dim: int) -> Gradients:
    """Σ|g|·exp(x − out)·(exp(e) − 1), where e is the error of a term's logarithm.

    The value is Σg·exp(x − out) from each element on. Kernels sum logarithms, to stay in range.
    """
    x, g = lines_of(input.astype(np.float64), dim), lines_of(upstream, dim)
    y, length = log_sums(x, p), x.shape[-1]
    # The outputs before the first finite element depend on nothing that has a slope.
    live = y.value != -np.inf

    def weighted(logs: Array) -> Array:
        terms = np.where(live, logs - y.value, -np.inf)[..., ::-1]
        return np.asarray(np.exp(x + np.logaddexp.accumulate(terms, -1)[..., ::-1]))

    logs = np.log(abs(g))
    gains, losses = (weighted(np.log(np.maximum(side * g, 0))) for side in (1, -1))
    log_error = y.radius + p.output.unit * y.size
    log_error = log_error + p.chain(length + 2 * ULPS, 2) * (
        abs(finite_part(logs)) + y.size + LOG_ADD
    )
    size = gains + losses
    error = weighted(logs + log_error + np.log(-np.expm1(-log_error)))
    # A weight that underflows is magnified by the upstream gradient.
    error += 2 * p.unit * abs(finite_part(x)) * size + ULPS * p.floor * from_here(abs(g) + 1)
    result = widened(exact(gains - losses, p), error, size + error > p.working.largest)
    undefined = ~live | (x == np.inf) | (from_here(np.isinf(g)) > 0) | np.isinf(size + error)
    # On a line of one element it is the identity, whose slope is 1 even at NaN.
    undefined |= np.isnan(x) & (length == 1)
    result = unknown(result, undefined)
    return {"input": finished(result, dim, input, size)}


def differenced(lines: Ball, n: int) -> Ball:
    for _ in range(min(n, lines.shape[-1])):
        lines = lines[..., 1:] - lines[..., :-1]
    return lines


def diff(p: Precision, **args: Any) -> Expected:
    """2u·|ref| + the running error of n rounds of subtraction."""
    parts, axis = read_diff(**args)
    if not is_floating(parts["input"]) or args["n"] == 0:
        return expect_exact(scan.diff(**args), p)
    lines = Ball.of(lines_of(np.concatenate(list(parts.values()), axis), axis), p)
    result = differenced(lines, args["n"]).map(lambda part: np.moveaxis(part, -1, axis))
    return result.rounded(float(lines.size.max(initial=0)))


def diff_gradient(p: Precision, upstream: Array, **args: Any) -> Gradients:
    """2u·|ref| + the running error of n rounds of subtraction.

    The transpose of a round is the negated difference of the line with a zero at either end.
    """
    (parts, axis), n = read_diff(**args), args["n"]
    names = [name for name in ("input", "prepend", "append") if name in parts]
    if n == 0:
        unused = {name: expect_exact(np.zeros(parts[name].shape), p) for name in names}
        return unused | {"input": expect_exact(upstream, p)}
    g = Ball.of(lines_of(upstream, axis), p)
    padded = g.map(lambda part: np.pad(part, [(0, 0)] * (part.ndim - 1) + [(n, n)]))
    whole, found, start = -differenced(padded, n) if n % 2 else differenced(padded, n), {}, 0
    for name, part in parts.items():
        found[name] = finished(whole[..., start : start + part.shape[axis]], axis, part, g.size)
        start += part.shape[axis]
    return {name: found[name] for name in names}
