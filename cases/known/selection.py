"""Models of the defects in the selections."""

import numpy as np

from ...engine.models import Outputs, Pass
from .modelling import exactly, model, with_extra_error, with_value


@model("masked_fill")
def upstream_overwritten(call: Pass) -> Outputs:
    """The input's gradient is written over the start of the upstream gradient."""
    right, up = call.expect(), np.array(call.upstream)
    start = right["input"].value.ravel()
    up.reshape(-1)[: start.size] = start
    error = right["input"].error.sum() + right["value"].error
    return right | {"value": with_extra_error(call.expect(upstream=up)["value"], error)}


@model("index_fill")
def repeats_count_again(call: Pass) -> Outputs:
    right = call.expect()
    terms = np.atleast_1d(np.asarray(call.upstream)).take(np.ravel(call["index"]), call["dim"])
    return right | {
        "value": with_value(call, right["value"], terms.sum(), abs(terms).sum() * terms.size)
    }


@model("embedding")
def padding_row_is_zero(call: Pass) -> Outputs:
    right, rows = call.expect(), len(call["weight"])
    padding = (call["input"] == call["padding_idx"] % rows)[..., None]
    where = np.broadcast_to(padding, right["out"].value.shape)
    return right | {"out": right["out"].or_else(exactly(right["out"], 0.0), where)}


@model("embedding")
def no_max_norm(call: Pass) -> Outputs:
    right = call.expect()
    return (
        right
        | call.expect(max_norm=None)
        | {"after_weight": exactly(right["after_weight"], call["weight"])}
    )


@model("searchsorted bucketize")
def infinity_comes_last(call: Pass) -> Outputs:
    sequence, values = (
        (call["boundaries"], call["input"])
        if call.op.name == "bucketize"
        else (call["sorted_sequence"], call["values"])
    )
    (right,) = call.expect().values()
    return {"out": exactly(right, np.where(np.isinf(values), sequence.shape[-1], right.value))}
