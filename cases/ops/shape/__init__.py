"""The operators that join, rearrange and repeat tensors."""

from ...common.complex_specs import linear
from . import joining, matrices, rearranging

SPECS = list(map(linear, [*joining.SPECS, *rearranging.SPECS, *matrices.SPECS]))
