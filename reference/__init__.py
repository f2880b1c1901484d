"""What each operator means, in NumPy.

Every function has the name, parameters and defaults of its torch counterpart. A floating result
is float64. Invalid arguments raise `ValueError`, `TypeError` or `IndexError`.
"""

from .conv import conv2d, fold, unfold
from .indexing import gather, one_hot, scatter, scatter_add, scatter_reduce
from .resize import interpolate, upsampling_nearest2d
from .sampling import affine_grid, grid_sample

__all__ = [
    "affine_grid",
    "conv2d",
    "fold",
    "gather",
    "grid_sample",
    "interpolate",
    "one_hot",
    "scatter",
    "scatter_add",
    "scatter_reduce",
    "unfold",
    "upsampling_nearest2d",
]
