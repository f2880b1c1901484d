"""Models of the defects in the special functions."""

from math import factorial

import numpy as np

from ...engine.models import Outputs, Pass
from ...reference.arguments import Array
from ...reference.bounds import gamma as bounds
from ...reference.bounds.precision import FLOAT32
from ...reference.bounds.rules import finite_part, summed_to
from ...reference.gamma import gamma_density, igamma, igammac
from ...reference.unary import lgamma
from .modelling import ROUNDOFFS, map_outputs, model, upstream_size, with_extra_error
from .unary import (
    series_after_nine_steps,
    sine_of_large_angle,
    square_is_subnormal,
    tangent_near_pi,
)

# The orders 0 and 1 run the kernels of digamma and of its gradient.
for shared in (tangent_near_pi, sine_of_large_angle, series_after_nine_steps, square_is_subnormal):
    model("polygamma")(shared)


def with_error_in_each_term(call: Pass, error: Array) -> Outputs:
    """Add the error of a value or a slope to the result, or to the gradient of `other`."""
    error = np.where(np.isinf(error), np.inf, np.nan_to_num(error * upstream_size(call)))
    if call.backward and "other" in call.args:
        error = summed_to(error, call["other"].shape)
    return map_outputs(call.expect(), lambda right: with_extra_error(right, error))


@model("polygamma special_zeta")
def power_underflows(call: Pass) -> Outputs:
    """The tail of ζ is q⁻ˢ·q/(s − 1), in float32 at least. polygamma rounds ζ, then scales it."""
    if call.op.name == "special_zeta":
        q, s = call["other"], call["input"]
        factor = abs(s) if call.backward else np.maximum(1 / (s - 1.0), 1)
    else:
        q, factor = call["input"], float(factorial(call["n"] + call.backward))
    lost = (abs(finite_part(q)) + ROUNDOFFS) * min(call.p.output.subnormal, FLOAT32.subnormal)
    return with_error_in_each_term(call, factor * (lost + call.p.floor))


@model("special_zeta")
def tail_is_dropped(call: Pass) -> Outputs:
    """All terms but the first add up to 1 + 1/(s − 1) at most."""
    return with_error_in_each_term(call, 1 + 1 / (call["input"] - 1))


@model("special_log_ndtr")
def exponent_cancels(call: Pass) -> Outputs:
    """Both terms of the exponent are about x²/2, and each is off by a few roundoffs."""
    x = call["input"]
    return with_error_in_each_term(call, (abs(x) + 1) * np.expm1(4 * call.p.unit * x * x))


@model("igamma igammac")
def terms_cancel_at_the_peak(call: Pass) -> Outputs:
    a, x = call["input"], call["other"]
    lost = 4 * call.p.unit * (a * abs(np.log(x)) + x + abs(lgamma(a)))
    # The forward pass sums the smaller tail, which has the same factor as the density.
    size = gamma_density(a, x) if call.backward else np.minimum(igamma(a, x), igammac(a, x))
    error = np.where(lost > 30, np.inf, size * np.expm1(lost))
    return with_error_in_each_term(call, error)


@model("igamma igammac")
def right_to_a_rounding_of_one(call: Pass) -> Outputs:
    return with_error_in_each_term(call, np.array(2 * call.p.unit))


@model("igamma igammac")
def taken_from_one(call: Pass) -> Outputs:
    """The result may be 1 minus the series of P, and then has the error of P."""
    lower = bounds.igamma.forward(igamma, call.p, **call.args)
    return with_error_in_each_term(call, lower.error + 2 * call.p.unit)
