"""The bounds of the elementwise operators with several complex operands. g is upstream."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import logic
from ..arguments import Array, in_double
from .complex_discs import PRODUCT, Disc, either, product
from .complex_reductions import log_sum_gradient, sums_of_rows
from .complex_rules import parts_of, up_to_turns
from .expected import Expected, Gradients, unjudged
from .logic import exact
from .precision import Precision
from .rules import expect_exact, largest_finite


@dataclass(frozen=True)
class Formula:
    """A holomorphic function of operands that broadcast, any of which may be a Python number."""

    value: Callable[..., Disc]
    backward: Callable[..., Sequence[Disc]]
    """Takes g and the conjugates of the operands, and returns g times each slope at those."""

    def forward(self, p: Precision, **args: Any) -> Expected:
        return self.value(*discs(p, args)).rounded()

    def gradient(self, p: Precision, upstream: Array, **args: Any) -> Gradients:
        terms = self.backward(Disc.of(upstream, p), *(x.conj() for x in discs(p, args)))
        return {
            name: term.summed_to(x.shape).rounded()
            for (name, x), term in zip(args.items(), terms, strict=False)
            if isinstance(x, np.ndarray)
        }


def discs(p: Precision, args: dict[str, Any]) -> list[Disc]:
    return [Disc.of(x, p) for x in args.values() if x is not None]


def power(z: Disc, exponent: Disc) -> Disc:
    """exp(e·log z), or repeated products. C leaves its special values open.

    The array API defines 0⁰ by that formula, which gives NaN. Most libraries give 1.
    """
    general = (exponent * z.log()).exp()
    general = general.widened(PRODUCT * z.p.unit * exponent.size * general.size)
    e, at_zero = exponent.value, z.value == 0
    of_zero = Disc.of(np.asarray(e == 0), z.p).widened(0, e == 0).unknown((e != 0) & ~(e.real > 0))
    return of_zero.where(at_zero, general).unknown(~np.isfinite(z.value) | ~np.isfinite(e))


def power_backward(g: Disc, z: Disc, e: Disc) -> tuple[Disc, Disc]:
    to_base = product(g, e, power(z, e - 1)).where(e.value != 0, g * 0)
    whole = (e.value.imag == 0) & (e.value.real % 1 == 0) & (e.value.real > 0)
    to_exponent = product(g, power(z, e), z.log())
    return to_base.unknown((z.value == 0) & ~whole), to_exponent.unknown(z.value == 0)


def lerp_value(a: Disc, b: Disc, w: Disc) -> Disc:
    return either(a + w * (b - a), b - (1 - w) * (b - a), (1 - w) * a + w * b)


def scaled_quotient(a: Disc, b: Disc, value: Disc) -> Disc:
    return either(value * a / b, value * (a / b))


mul = Formula(lambda a, b: a * b, lambda g, a, b: (g * b, g * a))
div = Formula(lambda a, b: a / b, lambda g, a, b: (g / b, -product(g, a, 1 / b, 1 / b)))
pow = Formula(power, power_backward)
lerp = Formula(lerp_value, lambda g, a, b, w: (either(g * (1 - w), g - g * w), g * w, g * (b - a)))
addcmul = Formula(
    lambda x, a, b, value: x + product(a, b, value),
    lambda g, x, a, b, value: (g, product(g, b, value), product(g, a, value)),
)
addcdiv = Formula(
    lambda x, a, b, value: x + scaled_quotient(a, b, value),
    lambda g, x, a, b, value: (g, product(g, value, 1 / b), -product(g, value, a, 1 / b, 1 / b)),
)


def as_rows(input: Array, other: Array) -> Array:
    return in_double(np.stack(np.broadcast_arrays(input, other), -1))


def logaddexp(p: Precision, input: Array, other: Array) -> Expected:
    """that of logsumexp, for two terms."""
    found = sums_of_rows(as_rows(input, other), p).map(lambda x: x[..., 0])
    return up_to_turns(found.rounded(1))


def logaddexp_gradient(p: Precision, upstream: Array, input: Array, other: Array) -> Gradients:
    """the running error of g·conj(exp(z − out)), summed over the broadcast axes."""
    both = log_sum_gradient(as_rows(input, other), upstream[..., None], p)
    scale = largest_finite(upstream)
    first, second = both.map(lambda x: x[..., 0]), both.map(lambda x: x[..., 1])
    return {
        "input": first.summed_to(input.shape).rounded(scale),
        "other": second.summed_to(other.shape).rounded(scale),
    }


def compared(reference: Callable[..., Any], p: Precision, **args: Any) -> Expected:
    """the same."""
    of_real_parts = exact(logic.eq, p, **parts_of(args, args, "real"))
    return unjudged(expect_exact(reference(**args), p), np.isinf(of_real_parts.error))


def isclose(
    p: Precision, input: Array, other: Array, rtol: float, atol: float, equal_nan: bool
) -> Expected:
    """the same, with distances in the plane."""
    a, b = Disc.of(input, p), Disc.of(other, p)
    gap, limit = abs(a - b), atol + rtol * abs(b)
    close_call = abs(gap.value - limit.value) <= gap.radius + limit.radius
    differ = (input != other) & np.isfinite(input) & np.isfinite(other)
    value = logic.isclose(input, other, rtol, atol, equal_nan)
    return unjudged(expect_exact(value, p), differ & close_call)
