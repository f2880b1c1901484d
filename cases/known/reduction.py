"""Models of the defects in the reductions and the scans."""

import numpy as np

from ...engine.models import Outputs, Pass
from ...reference.arguments import Array
from ...reference.distances import linalg_vector_norm
from ...reference.reducing import Reduction
from .modelling import (
    anything_in,
    exactly,
    map_outputs,
    model,
    scaled,
    upstream_size,
    with_extra_error,
    with_value,
)


@model("sum prod cumprod")
def wraps_in_own_type(call: Pass) -> Outputs:
    dtype = call.args["input"].dtype
    return map_outputs(call.expect(), lambda right: exactly(right, right.value.astype(dtype)))


@model("sum mean")
def converted_last(call: Pass) -> Outputs:
    return call.expect(dtype=None)


@model("var std")
def divides_for_one_term(call: Pass) -> Outputs:
    correction = 1 if call["correction"] is None else call["correction"]
    freedom = np.maximum([call["input"].size - correction, 1 - correction], 0.0)
    return scaled(call, freedom[0] / freedom[1])


@model("argmax argmin")
def search_starts_finite(call: Pass) -> Outputs:
    """The search starts from a finite number, and neither NaN nor the worst infinity beats it."""
    side = 1 if call.op.name.endswith("max") else -1
    largest = float(np.finfo(call.args["input"].dtype).max)
    return call.expect(input=side * np.fmax(side * call["input"], -largest))


@model("logsumexp logcumsumexp")
def exponential_near_underflow(call: Pass) -> Outputs:
    """Each exponential is off by up to the smallest normal number."""
    reach = np.nan_to_num(upstream_size(call)).max(initial=1) + 2
    error = call.p.output.normal * reach
    return map_outputs(call.expect(), lambda right: with_extra_error(right, error))


@model("nansum nanmean")
def partial_total_dropped(call: Pass) -> Outputs:
    """Only a total that is not finite, or may not be, is wrong."""
    return map_outputs(
        call.expect(), lambda x: anything_in(x, ~np.isfinite(x.value) | (x.special > 0))
    )


@model("max min")
def taken_at_the_index(call: Pass) -> Outputs:
    """The index is that of `search_starts_finite`, and the value and the gradient follow it."""
    found, x = search_starts_finite(call), call["input"]
    if call.backward:
        return found
    r = Reduction.along(x, call["dim"], call["keepdim"])
    taken = np.take_along_axis(r.rows(x), found["out_1"].value.reshape(-1, 1), 1)
    return found | {"out": exactly(found["out"], r.as_output(taken))}


def norm_parts(call: Pass) -> tuple[Array, Array]:
    """Return the norm and the upstream gradient, with the reduced axes kept."""
    norm = linalg_vector_norm(**{**call.args, "keepdim": True})
    return norm, call.upstream.reshape(norm.shape)


@model("linalg_vector_norm")
def divisor_has_eps(call: Pass) -> Outputs:
    divisor = norm_parts(call)[0].reshape(call.upstream.shape) ** (call["ord"] - 1)
    return scaled(call, 1 / (1 + float(np.float32(1e-12)) / divisor))


@model("linalg_vector_norm")
def whole_gradient_to_each(call: Pass) -> Outputs:
    (norm, up), x = norm_parts(call), call["input"]
    slope = np.sign(x) * (abs(x) == norm)
    return map_outputs(call.expect(), lambda right: with_value(call, right, up * slope))
