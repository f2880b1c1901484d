"""Models of the defects in the activations."""

import numpy as np

from ...engine.models import Outputs, Pass
from .modelling import exactly, map_outputs, model, upstream_size, with_extra_error, with_value


@model("softsign")
def divisor_wraps(call: Pass) -> Outputs:
    x = call.args["input"]
    divisor = abs(x) + np.ones((), x.dtype)
    return {"out": with_value(call, call.expect()["out"], call["input"] / divisor)}


@model("elu selu celu")
def exp_minus_one(call: Pass) -> Outputs:
    """The exponential is off by a few roundoffs of 1, which alpha multiplies."""
    error = 8 * call.p.unit * max(abs(call.args.get("alpha", 2)), 1) * upstream_size(call)
    return map_outputs(call.expect(), lambda right: with_extra_error(right, error))


@model("softplus mish logsigmoid")
def log_of_one_plus(call: Pass) -> Outputs:
    """The sum is off by a roundoff of 1. mish multiplies that by |x|, until exp(x) is lost."""
    factor = np.minimum(abs(call["input"]) + 1, 40) if call.op.name == "mish" else 1
    error = 2 * call.p.unit * factor / abs(call.args.get("beta", 1)) * upstream_size(call)
    return map_outputs(call.expect(), lambda right: with_extra_error(right, error))


@model("hardshrink")
def edge_is_kept(call: Pass) -> Outputs:
    return map_outputs(call.expect(), lambda right: exactly(right, call["input"]))
