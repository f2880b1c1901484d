"""Models of the defects in unique."""

from dataclasses import replace

import numpy as np

from ...engine.models import Outputs, Pass
from .modelling import anything_in, model


@model("unique")
def nan_counted_as_zero(call: Pass) -> Outputs:
    right, name = call.expect(), f"out_{1 + call['return_inverse']}"
    counts = np.where(np.isnan(right["out"].value), 0, right[name].value)
    return right | {name: replace(right[name], value=counts, chosen=None)}


@model("unique")
def nan_without_inverse(call: Pass) -> Outputs:
    right = call.expect()
    return right | {"out_1": anything_in(right["out_1"], np.isnan(call["input"]))}


@model("unique")
def first_axis_exchanged(call: Pass) -> Outputs:
    axis = call["dim"]
    right = call.expect(input=call.args["input"].swapaxes(0, axis), dim=0)
    return right | {"out": replace(right["out"].map(lambda x: x.swapaxes(0, axis)), chosen=None)}
