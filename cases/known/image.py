"""Models of the defects in padding."""

from typing import Any

import numpy as np

from ...engine.models import Outputs, Pass
from ...engine.spec import by_output
from ...reference.arguments import Array
from ...reference.bounds.moves import Movement
from ...reference.image import read_amounts
from .modelling import model


def wrapped(input: Array, pad: Any, mode: str, value: Any, data_format: str | None) -> Array:
    for axis, (before, after) in read_amounts(input, pad, mode, data_format).items():
        side = input.shape[axis]
        input = input.take(np.arange(-before, side + after) % side, axis)
    return input


@model("pad")
def wraps_before_cropping(call: Pass) -> Outputs:
    movement = Movement(wrapped)
    if call.upstream is None:
        return by_output(movement.bound(call.p, **call.args))
    return movement.gradient(call.p, call.upstream, **call.args)
