"""Models of the defects in the functions of one input."""

from typing import Any

import numpy as np

from ...engine.models import Outputs, Pass
from .modelling import anything_in, map_outputs, model, upstream_size, with_extra_error, with_value


def off_by(call: Pass, error: Any) -> Outputs:
    return map_outputs(call.expect(), lambda right: with_extra_error(right, error))


def off_by_share(call: Pass, share: Any) -> Outputs:
    return map_outputs(call.expect(), lambda x: with_extra_error(x, share * abs(x.value)))


@model("exp erf silu elu celu")
def exp_has_a_floor(call: Pass) -> Outputs:
    """exp never falls below a tiny subnormal number, which silu multiplies by x."""
    x = call["input"]
    factor = np.maximum(abs(x), 1) if call.op.name == "silu" else 1
    error = call.p.output.normal * factor * np.maximum(upstream_size(call), 1)
    return off_by(call, error)


@model("expm1 elu selu")
def slope_from_output(call: Pass) -> Outputs:
    """The saved output is off by a few roundoffs of its limit, which is then taken off."""
    limit = abs(call.op.out({**call.args, "input": np.array(-np.inf)}))
    error = 4 * call.p.unit * limit * upstream_size(call)
    return off_by(call, error)


@model("exp erf")
def tiny_float16_conversion(call: Pass) -> Outputs:
    error = 1.5e-4 * np.maximum(upstream_size(call), 1)
    return off_by(call, error)


@model("digamma lgamma")
def tangent_near_pi(call: Pass) -> Outputs:
    """The angle is off by a few roundoffs, and the slope at a distance d from a pole is 1/d²."""
    error = 4 * call.p.unit / (call["input"] % 1) ** 2 * upstream_size(call)
    return off_by(call, error)


@model("digamma")
def sine_of_large_angle(call: Pass) -> Outputs:
    """Rounding πx moves x by some roundoffs. At a distance d from a pole the result is 1/d²."""
    x = call["input"]
    shift = 4 * call.p.unit * abs(x) / abs(x - x.round())
    growth = np.where(shift < 1, (1 - shift) ** -2.0 - 1, np.inf)
    return off_by_share(call, growth)


@model("digamma")
def series_after_nine_steps(call: Pass) -> Outputs:
    """The kernel sums nine terms 1/(x + k)², and then a series that diverges near x + 9 = 0."""
    x, (right,) = call["input"], call.expect().values()
    steps = sum((x + k) ** -2.0 for k in range(9))
    z = x + 9
    value = (steps + 1 / z + 1 / (2 * z**2) + 1 / (6 * z**3)) * call.upstream
    rest = upstream_size(call) / (8 * abs(z) ** 5)
    return {
        "input": anything_in(with_extra_error(with_value(call, right, value), rest), abs(z) < 3)
    }


@model("asinh acosh digamma")
def square_is_subnormal(call: Pass) -> Outputs:
    """1/x² has few digits just before it underflows to 0."""
    share = np.minimum(call.p.output.subnormal * call["input"] * call["input"], 1)
    return off_by_share(call, share)


@model("sinc")
def quotient_rule_cancels(call: Pass) -> Outputs:
    """The two terms of the quotient rule are each about 1/x, and they cancel."""
    error = 8 * call.p.unit / abs(call["input"]) * upstream_size(call)
    return off_by(call, error)


@model("erfinv")
def argument_next_to_one(call: Pass) -> Outputs:
    """x is off by a roundoff of 1, which the function's slope magnifies."""
    y = call.op.out(call.args)
    shift = 8 * call.p.unit * np.exp(y**2)
    if not call.backward:
        return off_by(call, shift)
    growth = np.expm1(2 * abs(y) * shift + shift**2)
    return off_by_share(call, growth)


@model("logit")
def subnormal_is_least_normal(call: Pass) -> Outputs:
    x = call["input"]
    return call.expect(input=np.where(x > 0, np.maximum(x, call.p.output.normal), x))
