"""The operators that join, rearrange and repeat tensors."""

from . import joining, matrices, rearranging

SPECS = [*joining.SPECS, *rearranging.SPECS, *matrices.SPECS]
