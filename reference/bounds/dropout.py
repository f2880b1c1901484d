"""The bound of dropout, which has no single right result.

Each element is zero or scaled, the gradient has the mask of the output, and that mask is plausible
for independent draws. The last two are residuals, since they hold whichever mask a kernel draws.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from math import log, sqrt

import numpy as np

from ..arguments import Array, data
from ..creation import drop_rate, example_mask
from ..creation import dropout as reference
from .expected import NAN, Expected, Gradients, Residual
from .noise import FALSE_ALARMS
from .precision import FLOAT32, Precision
from .rules import Estimate, expect_exact, finite_part

LAGS = tuple(2**n for n in range(14))
"""The distances at which a mask repeats if the blocks of a kernel draw the same numbers."""
TAILS = tuple(2**n for n in range(6, 14))
"""The numbers of last elements that are counted by themselves, since kernels treat them apart."""


def dropout(precision: Precision, /, input: Array, p: float, training: bool) -> Expected:
    """Each element is 0, or within 2u·|ref| + 3·v·|ref| of input / (1 − p). The share of zeros, and
    that of pairs which are kept or dropped together, must be plausible for independent draws.
    """
    value, rate = reference(input, p, training), drop_rate(p, training)
    if rate == 0:
        return expect_exact(value, precision, keeps_sign=True)
    x, least = data("input", input), precision.output.normal
    expected = zero_or_scaled("out", x, rate, precision)
    return with_residuals(expected, tuple(mask_tests(x, rate, least)) if rate < 1 else ())


def dropout_gradient(
    precision: Precision, upstream: Array, /, input: Array, p: float, training: bool
) -> Gradients:
    """The same bound for the upstream gradient, of which the same elements must be dropped."""
    if (rate := drop_rate(p, training)) == 0:
        return {"input": expect_exact(upstream, precision)}
    name = "the number of elements that only one of the two passes drops"
    same = Residual(name, mask_mismatches, np.zeros(()), 1, {"least": precision.output.normal})
    expected = zero_or_scaled("input", upstream, rate, precision)
    return {"input": with_residuals(expected, (same,) if rate < 1 and upstream.size else ())}


def zero_or_scaled(output: str, x: Array, rate: float, p: Precision) -> Expected:
    # A kernel may multiply by its mask, and zero times an infinity is NaN.
    dropped = expect_exact(np.zeros(x.shape, x.dtype), p).allowing(NAN * ~np.isfinite(x))
    if rate == 1:
        return dropped
    scale = 1 / (1 - rate)
    size, lost = abs(finite_part(x)) * scale, p.load_error(abs(finite_part(x)))
    # The probability may be held in float32 for any type but float64, and 1 − p magnifies that.
    extra = size * rate * scale * min(p.sums.unit, FLOAT32.unit)
    extra = extra if lost is None else extra + lost * scale
    parts = 3 * (size > 0), np.full(x.shape, scale), np.zeros(x.shape, np.uint8)
    kept = Estimate(x / (1 - rate), size, np.asarray(extra), *parts).rounded(p)

    def chosen(seen: Mapping[str, Array]) -> Expected:
        got = seen[output].astype(np.complex128)
        return kept.or_else(dropped, ~(abs(got - kept.value) <= kept.error))

    mask = example_mask(x.shape, rate)
    example = replace(kept, value=np.where(mask, kept.value, 0), error=kept.error * mask)
    return replace(example.or_else(dropped, mask).or_else(kept, ~mask), chosen=chosen)


def with_residuals(expected: Expected, residuals: tuple[Residual, ...]) -> Expected:
    return replace(
        expected,
        residuals=residuals,
        chosen=lambda seen: replace(expected.given(seen), residuals=residuals),
    )


def mask_tests(x: Array, rate: float, least: float) -> Iterator[Residual]:
    """Yield the tests of the mask. Together they fail a sound kernel with `FALSE_ALARMS` at most.

    An element shows the mask only if its input is finite, and at least `least` in size.
    """
    shows = np.isfinite(x) & (abs(x) >= least)
    flat, alike = shows.ravel(), rate**2 + (1 - rate) ** 2
    distances = {lag: f"{lag} apart" for lag in LAGS}
    distances |= {
        int(np.prod(x.shape[axis + 1 :])): f"next to each other along axis {axis}"
        for axis in range(x.ndim)
        if x.shape[axis] > 1
    }
    tests = 1 + len(TAILS) + len(distances)
    if count := int(flat.sum()):
        given = {"least": least, "p": rate, "last": x.size}
        name = f"the share of dropped elements − {rate:g}"
        yield Residual(name, dropped_share, plausible(count, rate, tests), 2, given)
    for last in (n for n in TAILS if 2 * n <= x.size):
        if (limit := plausible(int(flat[-last:].sum()), rate, tests)) < max(rate, 1 - rate):
            name = f"the share of dropped elements among the last {last} − {rate:g}"
            yield Residual(name, dropped_share, limit, 4, given | {"last": last})
    for lag, words in distances.items():
        if plausible(x.size // 2 * (0 < lag < x.size), alike, tests) < 1 - alike:
            first = np.flatnonzero(np.arange(x.size - lag) // lag % 2 == 0)
            limit = plausible(int((flat[first] & flat[first + lag]).sum()), alike, tests)
            if limit < 1 - alike:
                name = f"the share of pairs {words} that are kept or dropped together − {alike:g}"
                given = {"least": least, "p": rate, "lag": lag}
                yield Residual(name, share_alike, limit, 4, given)


def plausible(count: int, chance: float, tests: int) -> Array:
    """Return how far the share of `count` independent events may be from their chance.

    By Bernstein's inequality their number is off by t with a probability of at most
    2·exp(−t² / (2·variance + 2t/3)). This sets that to `FALSE_ALARMS / tests`, and solves for t.
    """
    level, variance = log(2 * tests / FALSE_ALARMS), count * chance * (1 - chance)
    most = level / 3 + sqrt((level / 3) ** 2 + 2 * level * variance)
    return np.array(most / count if count else np.inf)


def dropped_share(out: Array, input: Array, least: float, p: float, last: int) -> Array:
    shows = np.isfinite(input) & (abs(input) >= least)
    return np.asarray(np.mean(out.ravel()[-last:][shows.ravel()[-last:]] == 0) - p)


def share_alike(out: Array, input: Array, least: float, p: float, lag: int) -> Array:
    # No element is in two pairs, so the pairs are independent.
    first = np.flatnonzero(np.arange(out.size - lag) // lag % 2 == 0)
    shows, zero = (np.isfinite(input) & (abs(input) >= least)).ravel(), out.ravel() == 0
    first = first[shows[first] & shows[first + lag]]
    return np.asarray(np.mean(zero[first] == zero[first + lag]) - p**2 - (1 - p) ** 2)


def mask_mismatches(
    out: Array, grad_input: Array, input: Array, upstream: Array, least: float
) -> Array:
    shows = np.isfinite(input) & np.isfinite(upstream)
    shows &= (abs(input) >= least) & (abs(upstream) >= least)
    return np.asarray(np.sum(shows & ((out == 0) != (grad_input == 0))), float)
