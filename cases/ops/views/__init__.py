"""The operators that make views of a tensor, and those that read and write through a subscript."""

from . import broadcasting, cutting, reordering, reshaping, subscripts

SPECS = [
    *reshaping.SPECS,
    *reordering.SPECS,
    *broadcasting.SPECS,
    *cutting.SPECS,
    *subscripts.SPECS,
]
