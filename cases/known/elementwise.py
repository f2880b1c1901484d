"""Models of the defects in ldexp and threshold."""

import numpy as np

from ...engine.models import Outputs, Pass
from .modelling import model, with_extra_error


@model("ldexp")
def exponent_in_32_bits(call: Pass) -> Outputs:
    return call.expect(other=call.args["other"].astype(np.int32))


@model("ldexp")
def power_in_integers(call: Pass) -> Outputs:
    """The power wraps: to the least integer at the sign bit, and to 0 beyond it and below 1."""
    e, top = call["other"], 8 * call.args["other"].itemsize - 1
    upstream = np.where(e == top, -call.upstream, call.upstream)
    return call.expect(other=np.where((e < 0) | (e > top), -np.inf, e), upstream=upstream)


@model("ldexp")
def power_is_subnormal(call: Pass) -> Outputs:
    """The power is off by the spacing of the subnormal numbers, which the other factors magnify."""
    out = call.p.output
    spacing = np.where(call["other"] < np.log2(out.normal), np.log2(2 * call.p.floor), -np.inf)
    upstream = np.asarray(abs(call.upstream)) if call.backward else None
    errors = call.expect(input=np.asarray(abs(call["input"])), other=spacing, upstream=upstream)
    return {name: with_extra_error(x, errors[name].value) for name, x in call.expect().items()}


@model("threshold")
def threshold_is_truncated(call: Pass) -> Outputs:
    return call.expect(threshold=int(call["threshold"]))
