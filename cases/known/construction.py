"""Models of the defects in logspace."""

from ...engine.models import Outputs, Pass
from .modelling import model


@model("logspace")
def base_truncated(call: Pass) -> Outputs:
    return call.expect(base=int(call["base"]))
