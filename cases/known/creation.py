"""Models of the defects in constants and ranges."""

from dataclasses import replace

import numpy as np

from ...engine.models import Outputs, Pass
from ...reference.bounds.expected import Expected
from ...reference.bounds.rules import expect_exact
from .modelling import model


@model("full_like")
def value_in_float64(call: Pass) -> Outputs:
    """The conversion of 2⁶³ overflows, which on x86-64 gives the least int64."""
    value = int(float(call["fill_value"]))
    return call.expect(fill_value=-value if value == 2**63 else value)


@model("arange")
def running_sum(call: Pass) -> Outputs:
    dtype = call.op.dtype_of(call.args)

    def summed(shape: tuple[int, ...]) -> Expected:
        terms = np.full(shape, call["step"], dtype)
        terms[:1] = call["start"]
        return expect_exact(np.cumsum(terms).astype(np.float64), call.p)

    return {"out": replace(summed(call.op.out(call.args).shape), reshaped=summed)}


@model("linspace")
def infinite_count(call: Pass) -> Outputs:
    """Each half counts from its own end, with a step of zero and an index in float16."""
    i = np.arange(steps := call["steps"])
    first = i < steps // 2
    start = np.where(first, call["start"], call["end"]).astype(np.float16)
    out = start + 0 * np.where(first, i, steps - 1 - i).astype(np.float16)
    return {"out": expect_exact(out.astype(np.float64), call.p)}
