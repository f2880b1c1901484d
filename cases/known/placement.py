"""Models of the defects in index_copy, index_reduce, embedding_bag and as_strided."""

from dataclasses import replace

import numpy as np

from ...engine.models import Outputs, Pass
from ...reference.arguments import Array
from ...reference.bounds.expected import Alternatives
from ...reference.bounds.rules import expect_exact
from ...reference.placement import as_strided
from .modelling import anything_in, map_outputs, model, with_value
from .ranges import float16_sum_overflows

model("index_reduce")(float16_sum_overflows)


def at_index(call: Pass, x: Array) -> Array:
    """Return the slices of `x` that the call's index names, in the shape of its source."""
    slices: Array = np.atleast_1d(x).take(call["index"].ravel(), call["dim"])
    return slices.reshape(call["source"].shape)


@model("index_copy")
def every_slice_wins(call: Pass) -> Outputs:
    return call.expect() | {"source": expect_exact(at_index(call, call.upstream), call.p)}


@model("index_reduce")
def excluded_slice_ties(call: Pass) -> Outputs:
    right, out = call.expect(), call.op.out(call.args)
    wins = call["source"] == at_index(call, out)
    target = at_index(call, np.arange(out.size).reshape(out.shape))
    ties = np.bincount(target[wins], minlength=out.size).reshape(out.shape) + (call["input"] == out)
    return right | {
        "source": with_value(call, right["source"], wins * at_index(call, call.upstream / ties))
    }


@model("index_reduce")
def slice_count_wraps(call: Pass) -> Outputs:
    """Only an element whose count does not fit the type is wrong."""
    x = call.args["input"]
    target = at_index(call, np.arange(x.size).reshape(x.shape))
    count = np.bincount(target.ravel(), minlength=x.size).reshape(x.shape) + call["include_self"]
    return {"out": anything_in(call.expect()["out"], count > np.iinfo(x.dtype).max)}


@model("embedding_bag")
def frequency_of_another_row(call: Pass) -> Outputs:
    index, right = np.sort(call["input"].ravel()), call.expect(scale_grad_by_freq=False)
    rows, counts = np.unique(index), np.bincount(index)
    divisor = np.ones((len(call["weight"]), 1))
    divisor[rows, 0] = counts[index[: len(rows)]]
    # Each term is divided by itself, and may underflow.
    error = right["weight"].error / divisor + index.size * call.p.floor
    undivided = replace(right["weight"], error=error)
    return right | {"weight": with_value(call, undivided, undivided.value / divisor)}


@model("embedding_bag")
def bag_sum_overflows(call: Pass) -> Outputs:
    return map_outputs(float16_sum_overflows(call), lambda each: replace(each, chosen=None))


@model("as_strided")
def one_copy_counts(call: Pass) -> Outputs:
    right, x = call.expect()["input"], call.args["input"]
    source = as_strided(**{**call.args, "input": np.arange(x.size)}).ravel()
    copies = Alternatives(source, np.ravel(call.upstream), np.zeros(source.size))
    return {"input": replace(right, others=(copies,))}
