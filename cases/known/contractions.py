"""Models of the defects in tensordot, inner and the distances."""

import numpy as np

from ...engine.models import Outputs, Pass
from ...reference import vector_norms
from ...reference.bounds.rules import summed_to
from ...reference.bounds.vector_norms import contenders, differences
from .modelling import anything_in, exactly, model, scaled, with_extra_error


@model("tensordot inner")
def contracted_in_float32(call: Pass) -> Outputs:
    """The integers are multiplied as float32. A sum that may not fit the type is arbitrary."""
    out = call.expect(**{name: call[name] for name in call.op.data})["out"]
    size = call.expect(**{name: abs(call[name]) for name in call.op.data})["out"]
    too_large = size.value + size.error >= np.iinfo(call.op.dtype_of(call.args)).max
    return {"out": anything_in(with_extra_error(out, 2 * out.error + 1), too_large)}


@model("pairwise_distance")
def difference_wraps(call: Pass) -> Outputs:
    difference = np.asarray(call.args["x1"] - call.args["x2"])
    return call.expect(x1=difference, x2=np.zeros_like(difference))


@model("dist pdist")
def distance_divisor_has_eps(call: Pass) -> Outputs:
    divisor = call.op.out(call.args) ** (call["p"] - 1)
    return scaled(call, np.nan_to_num(1 / (1 + float(np.float32(1e-12)) / divisor)))


@model("pairwise_distance dist")
def whole_gradient_to_each_tie(call: Pass) -> Outputs:
    """Each element that may tie gets up to the whole of its row's upstream gradient."""
    read = vector_norms.read_dist if call.op.name == "dist" else vector_norms.read_pairwise
    gaps = read(**call.args)
    tied = contenders(differences(gaps, call.p, False)[0], gaps.order)
    reach = gaps.reduction.as_input(
        tied * (tied.sum(1, keepdims=True) > 1) * abs(call.upstream).reshape(-1, 1)
    )
    return {
        name: with_extra_error(x, summed_to(reach, x.value.shape))
        for name, x in call.expect().items()
    }


@model("trace")
def diagonal_wraps(call: Pass) -> Outputs:
    right = call.expect()["input"]
    places = np.arange(right.value.size).reshape(right.value.shape)
    return {"input": exactly(right, np.where(places % (len(places.T) + 1), 0, call.upstream))}
