"""Models of the defects in the scatters."""

import numpy as np

from ...engine.models import Outputs, Pass
from ...reference.indexing import read_scatter
from .modelling import anything_in, exactly, model, with_value


@model("scatter")
def every_value_wins(call: Pass) -> Outputs:
    right, sent = call.expect(), read_scatter(**call.args)
    value = sent.as_src(np.asarray(call.upstream).ravel()[sent.target])
    return right | {"src": exactly(right["src"], value)}


@model("scatter_reduce")
def unused_values_count(call: Pass) -> Outputs:
    right, sent = call.expect(), read_scatter(**call.args)
    return right | {"src": anything_in(right["src"], ~sent.as_src(np.ones(sent.target.size, bool)))}


@model("scatter_reduce")
def excluded_input_ties(call: Pass) -> Outputs:
    right, sent, out = call.expect(), read_scatter(**call.args), call.op.out(call.args).ravel()
    wins = sent.values == out[sent.target]
    ties = np.bincount(sent.target, wins, out.size) + (sent.input.ravel() == out)
    shares = wins * (np.asarray(call.upstream).ravel() / ties)[sent.target]
    return right | {"src": with_value(call, right["src"], sent.as_src(shares))}


@model("scatter_reduce")
def count_wraps(call: Pass) -> Outputs:
    """Only an element whose count does not fit the type is wrong."""
    (right,), sent = call.expect().values(), read_scatter(**call.args)
    count = np.bincount(sent.target, minlength=sent.input.size) + call["include_self"]
    return {
        "out": anything_in(right, count.reshape(sent.input.shape) > np.iinfo(sent.input.dtype).max)
    }
