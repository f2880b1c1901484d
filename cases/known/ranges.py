"""Models of the defects, in several families, of keeping a sum or a power in float16."""

from dataclasses import replace
from math import prod

import numpy as np

from ...engine.models import Outputs, Pass
from ...reference.bounds.expected import ANY_SPECIAL, Expected
from .modelling import exactly, map_outputs, model


@model(
    "nll_loss cross_entropy mse_loss l1_loss log_softmax logsumexp nanmean prod scatter_reduce "
    "avg_pool1d avg_pool2d avg_pool3d adaptive_avg_pool1d adaptive_avg_pool2d adaptive_avg_pool3d "
    "interpolate"
)
def float16_sum_overflows(call: Pass) -> Outputs:
    """Where a sum in float16 may overflow, a result is not finite, or 0 if that sum divides it."""
    narrow = replace(call, p=call.p.in_own_type).expect()

    def overflowing(right: Expected, own: Expected) -> Expected:
        at_risk = (own.special == ANY_SPECIAL) | np.isinf(own.error)
        return right.or_else(exactly(right, 0.0).allowing(np.asarray(ANY_SPECIAL)), at_risk)

    return {name: overflowing(right, narrow[name]) for name, right in call.expect().items()}


@model("interpolate")
def window_size_overflows(call: Pass) -> Outputs:
    """An average over more pixels than float16 can count is 0, and so is its gradient."""
    shapes = zip(call["input"].shape, call.op.out(call.args).shape, strict=True)
    window = prod(side if out == 1 else -(-side // out) + 1 for side, out in shapes if side != out)
    overflows = np.asarray(window > call.p.output.largest)
    return map_outputs(
        call.expect(),
        lambda x: x.or_else(exactly(x, 0.0), np.broadcast_to(overflows, x.value.shape)),
    )


@model("local_response_norm lp_pool1d lp_pool2d")
def float16_powers(call: Pass) -> Outputs:
    """Each power is a float16 tensor, and so is their mean."""
    return replace(call, p=call.p.in_own_type).expect()
