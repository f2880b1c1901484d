"""Models of the defects in the convolutions."""

from ...engine.models import Outputs, Pass
from .modelling import model


@model("conv1d conv2d conv3d")
def dilation_ignored(call: Pass) -> Outputs:
    return call.expect(dilation=1)
