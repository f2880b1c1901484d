"""Models of the defects that show only with complex data."""

from dataclasses import replace

import numpy as np

from ...engine.models import Outputs, Pass
from ...reference.arguments import from_parts
from ...reference.bounds.complex_reductions import phase
from .modelling import ROUNDOFFS, map_outputs, model, upstream_size, with_extra_error, with_value


@model("neg add sub acos expm1 log1p cos cosh")
def zeros_lose_their_sign(call: Pass) -> Outputs:
    return map_outputs(call.expect(), lambda right: replace(right, keeps_sign=False))


@model("acos expm1 log1p log log2 log10 atan atanh")
def right_to_a_rounding_of_one(call: Pass) -> Outputs:
    """A term of about 1 is added or taken off, so a small result has that term's error."""
    error = ROUNDOFFS * call.p.unit * upstream_size(call)
    return map_outputs(call.expect(), lambda right: with_extra_error(right, error))


@model("log1p")
def upper_side_of_the_cut(call: Pass) -> Outputs:
    z = call.args["input"]
    return call.expect(input=from_parts(z.real, z.imag + 0))


@model("acosh")
def negated_gradient(call: Pass) -> Outputs:
    return map_outputs(call.expect(), lambda right: replace(right, value=np.asarray(-right.value)))


@model("pow einsum")
def conjugated_upstream(call: Pass) -> Outputs:
    return call.expect(upstream=np.conj(call.upstream))


@model("prod")
def factors_not_conjugated(call: Pass) -> Outputs:
    return call.expect(input=np.asarray(call.args["input"].conj()))


@model("softsign")
def slope_along_the_real_axis(call: Pass) -> Outputs:
    z, right = call["input"], call.expect()["input"]
    d = 1 / (1 + abs(z))
    value = call.upstream * d * (1 - phase(z) * (z.real * d))
    return {"input": with_value(call, right, value, abs(call.upstream) * d)}


@model("div addcdiv")
def quotient_vanishes(call: Pass) -> Outputs:
    """A quotient is zero where the sum of its divisor's parts overflows."""
    name = "other" if call.op.name == "div" else "tensor2"
    b = np.asarray(call.args[name], np.complex128)
    overflows = abs(b.real) / 2 + abs(b.imag) / 2 > call.p.output.largest / 2
    return call.expect(**{name: np.where(overflows, np.inf, b)})
