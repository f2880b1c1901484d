"""The operators that make views of a tensor, and those that read and write through a subscript."""

from ...common.complex_specs import linear
from . import broadcasting, cutting, reordering, reshaping, subscripts

REAL = [
    *reshaping.SPECS,
    *reordering.SPECS,
    *broadcasting.SPECS,
    *cutting.SPECS,
    *subscripts.SPECS,
]
SPECS = list(map(linear, REAL))
