"""Bounds and gradients of cov and corrcoef.

The sound algorithm subtracts the means from both factors before it multiplies them. A complex
variable counts as two real ones, its parts, whose covariances add up to the complex ones.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from ..arguments import Array, is_complex
from ..covariance import Observations, read_observations
from . import stable
from .ball_rules import ball_like, either, matmul, product, rounded_too, stored, unknown, widened
from .balls import Ball
from .complex_rules import joined_parts
from .expected import ANY_SPECIAL, Expected, Gradients
from .precision import Precision
from .ranges import count_of, in_step_range
from .rules import largest_finite

Parts = list[Ball]
"""A real array alone, or the real and the imaginary part of a complex one."""


def parts_of(x: Array, p: Precision) -> Parts:
    return [Ball.of(part, p) for part in ((x.real, x.imag) if is_complex(x) else (x,))]


def joined(parts: Parts, axis: int) -> Ball:
    """Join two real matrices of one shape along an axis."""
    first, second = (x.map(lambda part: np.concatenate([part, part], axis)) for x in parts)
    return first.where(np.indices(first.shape)[axis] < parts[0].shape[axis], second)


def matrix_product(a: Parts, b: Parts) -> Parts:
    """Each part of a complex product is one real sum of twice as many terms."""
    if len(a) == 1:
        return [matmul(a[0], b[0])]
    return [matmul(joined(a, 1), joined(pair, 0)) for pair in ([b[0], -b[1]], [b[1], b[0]])]


def adjoint(x: Parts) -> Parts:
    return [-part.transposed if i else part.transposed for i, part in enumerate(x)]


def finished(parts: Parts, shape: tuple[int, ...], scale: float) -> Expected:
    real, *imag = (x.map(lambda part: part.reshape(shape)).rounded(scale) for x in parts)
    if not imag:
        return real
    whole = joined_parts(real, imag[0])
    # No standard says which parts of a product with an infinity are NaN.
    return whole.allowing(np.asarray(ANY_SPECIAL * ~np.isfinite(whole.value)))


class Covariance:
    """The steps of cov, up to its sums of products and their divisor."""

    def __init__(self, p: Precision, call: Observations, integers: bool = False) -> None:
        self.call, self.p, count = call, p, call.x.shape[1]
        given = [Ball.of(w, p) for w in (call.counts, call.importance) if w is not None]
        self.w = given[0] * given[1] if len(given) == 2 else given[0] if given else None
        self.total = count_of(count, p) if self.w is None else self.w.sum()
        lost: Any = call.correction
        if call.importance is not None and self.w is not None and call.correction:
            lost = (self.w * call.importance).sum() * call.correction / self.total
        self.freedom = (self.total - lost).maximum(0)
        self.deviations = [self.centred(x, integers) for x in parts_of(call.x, p)]
        self.weighted = [self.weigh(d) for d in self.deviations]

    def weigh(self, x: Ball) -> Ball:
        """Each factor may also take the root of the weight, which costs that root's roundings."""
        return x if self.w is None else rounded_too(weighted := x * self.w, weighted.size, 5)

    def centred(self, x: Ball, integers: bool) -> Ball:
        """Subtract each row's mean. Large integers are rounded when they are converted."""
        x = widened(x, integers * self.p.unit * x.size * (x.size > 2**24))
        if self.w is None:
            return x - stored(stable.centre(x, 1, keepdims=True))
        return x - stored(
            either(
                (x * self.w).sum(1, keepdims=True) / self.total,
                (x * (self.w / self.total)).sum(1, keepdims=True),
            )
        )

    def matrix(self, wide: Precision) -> Parts:
        """Return the covariances. `wide` has the range of the products and of their sums."""
        sums = matrix_product([replace(x, p=wide) for x in self.weighted], adjoint(self.deviations))
        return [x / self.freedom for x in sums]

    def backward(self, up: Parts) -> Parts:
        """Return (G + Gᴴ)·(w·deviations)/freedom, for the gradient G of the covariances."""
        divisor, found = stored(self.freedom), []
        scaled = [stored(x / divisor) for x in up]
        halves = (matrix_product(g, self.weighted) for g in (scaled, adjoint(scaled)))
        share = (1 if self.w is None else self.w) / self.total
        largest = max(largest_finite(x.value) for x in self.deviations)
        last_weight = np.maximum(self.call.weights, 1)
        for first, second in zip(*halves, strict=True):
            direct = stored(first) + stored(second)
            # The chain rule also goes through the mean, and subtracts a sum that is ideally zero.
            residue = stored(direct.sum(1, keepdims=True))
            mean = replace(residue, value=np.where(np.isfinite(residue.value), 0, np.nan)) * share
            # A weight that is applied last magnifies what the sum before it lost to underflow.
            lost = 4 * len(self.call.x) * self.p.floor * (1 + largest) * last_weight
            lost = lost * (direct.size + direct.radius > 0)
            total = widened(direct - mean, lost, ~np.isfinite(mean.value))
            found.append(
                unknown(total, (self.freedom.value <= self.freedom.radius) | np.isnan(mean.value))
            )
        return found


def cov(p: Precision, **args: Any) -> Expected:
    """2u·|ref| + the running error of Σ w·(x − mean)·(y − mean) over the degrees of freedom."""
    call = read_observations(**args)
    matrix = Covariance(p, call, args["input"].dtype.kind in "iu").matrix(p.for_sums)
    return finished(matrix, call.as_output(matrix[0].value).shape, 0)


def cov_gradient(p: Precision, upstream: Array, **args: Any) -> Gradients:
    """2u·|ref| + the running error of (G + Gᴴ)·w·(x − mean) over the degrees of freedom, for the
    upstream gradient G.
    """
    steps = Covariance(p, read_observations(**args))
    gradient = steps.backward(parts_of(np.atleast_2d(upstream), p))
    return {"input": finished(gradient, args["input"].shape, 0)}


def correlations(steps: Covariance) -> tuple[Parts, Ball]:
    """Return the correlations before their clamp, and a column of standard deviations."""
    matrix = steps.matrix(steps.p.for_powers)
    spread = matrix[0].map(lambda part: part.diagonal()[:, None]).sqrt()
    return [x / spread / spread.transposed for x in matrix], spread


def corrcoef(p: Precision, input: Array) -> Expected:
    """2u·|ref| + the running error of each covariance over its two standard deviations."""
    call = read_observations(input)
    r, spread = correlations(Covariance(p, call, input.dtype.kind in "iu"))
    # A covariance that is divided by an infinity vanishes, and the clamp may turn one into ±1.
    lost = spread.may_have_overflowed & np.isfinite(call.x).all(1, keepdims=True)
    r = [widened(x, 0, lost | lost.T) for x in r]
    return finished(r, call.as_output(r[0].value).shape, 1)


def corrcoef_gradient(p: Precision, upstream: Array, input: Array) -> Gradients:
    """2u·|ref| + the running error of the chain rule through cov. A correlation within rounding of
    ±1 may be clamped, and then passes on nothing.
    """
    steps = Covariance(p, read_observations(input))
    (r, spread), up = correlations(steps), parts_of(np.atleast_2d(upstream), p)
    r, spread = [in_step_range(x, p) for x in r], in_step_range(spread, p)
    inverse = 1 / spread
    direct = [product(g, inverse, inverse.transposed) for g in up]
    terms = [product(g, x, inverse, inverse, ball_like(0.5, g)) for x, g in zip(r, up, strict=True)]
    terms += [
        product(g.transposed, x.transposed, inverse, inverse, ball_like(0.5, g))
        for x, g in zip(r, up, strict=True)
    ]
    first, *rest = (stored(x.sum(1, keepdims=True)) for x in terms)
    through_spread = sum(rest, first)
    direct[0] = (direct[0] - through_spread).where(np.eye(len(spread.value), dtype=bool), direct[0])
    # The slope of a correlation r by a variable has the length √(1 − r²)/‖x − mean‖.
    least = np.max([np.maximum(x.size - x.radius, 0) for x in r], 0)
    clamped = np.any([x.size + x.radius >= 1 for x in r], 0) & ~np.eye(len(least), dtype=bool)
    dropped = clamped * sum(g.size for g in up) * np.sqrt(np.maximum(1 - least**2, 0))
    slope = inverse.size / np.sqrt(steps.freedom.value)
    lost = (dropped + dropped.T).sum(1, keepdims=True) * slope
    undefined = np.asarray((spread.may_have_overflowed | ~np.isfinite(inverse.value)).any())
    gradient = [unknown(widened(x, lost), undefined) for x in steps.backward(direct)]
    return {
        "input": finished(gradient, input.shape, largest_finite(slope) * largest_finite(upstream))
    }
