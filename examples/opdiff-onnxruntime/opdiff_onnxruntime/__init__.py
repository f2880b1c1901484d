"""ONNX Runtime's CPU provider as a backend of opdiff: one function for each operator."""

import onnxruntime

from .conv import conv2d, fold, unfold
from .indexing import gather, one_hot, scatter, scatter_add, scatter_reduce
from .resize import interpolate, upsampling_nearest2d
from .sampling import affine_grid, grid_sample

VERSION: str = onnxruntime.__version__
# Where it has no float16 kernel, ONNX Runtime puts casts around the float32 one.
ACCUMULATE = {"float16": "float32"}

__all__ = [
    "ACCUMULATE",
    "VERSION",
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
