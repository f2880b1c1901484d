"""Models of the defects in the scatters."""

import numpy as np

from ...engine.models import Outputs, Pass
from ...reference.indexing import Scattering, read_scatter
from .modelling import anything_in, exactly, model, pinned


def scattering(call: Pass) -> Scattering:
    return read_scatter(*(call.args[name] for name in ("input", "dim", "index", "src")))


@model("scatter")
def every_value_wins(call: Pass) -> Outputs:
    right, sent = call.expect(), scattering(call)
    value = sent.as_src(np.asarray(call.upstream).ravel()[sent.target])
    return right | {"src": exactly(right["src"], value)}


@model("scatter_reduce")
def unused_values_count(call: Pass) -> Outputs:
    right, sent = call.expect(), scattering(call)
    return right | {"src": anything_in(right["src"], ~sent.as_src(np.ones(sent.target.size, bool)))}


@model("scatter_reduce")
def excluded_input_ties(call: Pass) -> Outputs:
    right, sent, out = call.expect(), scattering(call), call.op.out(call.args).ravel()
    wins = sent.values == out[sent.target]
    ties = np.bincount(sent.target, wins, out.size) + (sent.input.ravel() == out)
    shares = wins * (np.asarray(call.upstream).ravel() / ties)[sent.target]
    return right | {"src": pinned(call, right["src"], sent.as_src(shares))}


@model("scatter_reduce")
def count_wraps(call: Pass) -> Outputs:
    """Only a place whose count does not fit the type is wrong."""
    (right,), sent = call.expect().values(), scattering(call)
    count = np.bincount(sent.target, minlength=sent.input.size) + call["include_self"]
    return {
        "out": anything_in(right, count.reshape(sent.input.shape) > np.iinfo(sent.input.dtype).max)
    }
