"""Models of the optimisers' defects."""

import numpy as np

from ...adapters.native import UPDATED, named_results
from ...engine.models import Outputs, Pass
from ...reference.arguments import in_double
from .modelling import anything_in, exactly, model


@model("sgd")
def parameters_stay(call: Pass) -> Outputs:
    """An old buffer is read as if it were float32, so it may become anything."""
    right, params = call.expect(), call["params"]
    stay = named_results(params) | {f"{UPDATED}params_{i}": x for i, x in enumerate(params)}
    found = {name: exactly(right[name], in_double(x)) for name, x in stay.items()}
    buffers = (name for name in right if name.startswith(UPDATED + "momentum_buffer_list"))
    return found | {name: anything_in(right[name], True) for name in buffers}


@model("sgd adamw")
def settings_in_float32(call: Pass) -> Outputs:
    names = {"momentum", "weight_decay"} & call.args.keys()
    return call.expect(**{name: float(np.float32(call[name])) for name in names})
