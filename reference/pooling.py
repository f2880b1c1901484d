"""Pooling: the maximum, the average or a norm of each window of an image ([N,] C, *sides).

`stride` defaults to `kernel_size`. `ceil_mode` adds a last window that hangs over the end, if it
starts within the image. An index counts the pixels of one channel of one image, row by row.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .arguments import Array, Ints, flag, number
from .pool_windows import Pooling, read_adaptive, read_sliding

Maxima = Array | tuple[Array, Array]


def maximum(call: Pooling, return_indices: bool) -> Maxima:
    top = call.as_output(call.by_rows(lambda part: part.maximum(call.x)))
    if not flag("return_indices", return_indices):
        return top
    return top, call.as_output(call.by_rows(lambda part: part.first(part.maxima(call.x)[1])))


def average(call: Pooling, divisors: Array) -> Array:
    with np.errstate(all="ignore"):
        return call.as_output(call.sums(call.x * 1.0) / divisors)


def norm(call: Pooling, norm_type: Any) -> Array:
    p, x = float(number("norm_type", norm_type)), call.x * 1.0
    if not abs(p) > 0:
        raise ValueError(f"norm_type must be a number other than 0, not {norm_type}")
    if np.isinf(p):
        signed = np.sign(p) * abs(x)
        return call.as_output(abs(call.by_rows(lambda part: part.maximum(signed))))
    with np.errstate(all="ignore"):
        return call.as_output(call.sums(x**p) ** (1 / p))


def max_pool1d(
    input: ArrayLike,
    kernel_size: Ints,
    stride: Ints | None = None,
    padding: Ints = 0,
    dilation: Ints = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> Maxima:
    """Take the maximum of each window. The padding is minus infinity, and NaN wins."""
    call = read_sliding(1, input, kernel_size, stride, padding, dilation, ceil_mode)
    return maximum(call, return_indices)


def max_pool2d(
    input: ArrayLike,
    kernel_size: Ints,
    stride: Ints | None = None,
    padding: Ints = 0,
    dilation: Ints = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
    *,
    data_format: str = "NCHW",
) -> Maxima:
    """Like max_pool1d, over two axes."""
    call = read_sliding(2, input, kernel_size, stride, padding, dilation, ceil_mode, data_format)
    return maximum(call, return_indices)


def max_pool3d(
    input: ArrayLike,
    kernel_size: Ints,
    stride: Ints | None = None,
    padding: Ints = 0,
    dilation: Ints = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
    *,
    data_format: str = "NCDHW",
) -> Maxima:
    """Like max_pool1d, over three axes."""
    call = read_sliding(3, input, kernel_size, stride, padding, dilation, ceil_mode, data_format)
    return maximum(call, return_indices)


def avg_pool1d(
    input: ArrayLike,
    kernel_size: Ints,
    stride: Ints | None = None,
    padding: Ints = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
) -> Array:
    """Take the average of each window. The padding is zero."""
    call = read_sliding(1, input, kernel_size, stride, padding, 1, ceil_mode)
    return average(call, call.divisors(count_include_pad))


def avg_pool2d(
    input: ArrayLike,
    kernel_size: Ints,
    stride: Ints | None = None,
    padding: Ints = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int | None = None,
    *,
    data_format: str = "NCHW",
) -> Array:
    """Like avg_pool1d, over two axes. `divisor_override` takes the place of each window's size."""
    call = read_sliding(2, input, kernel_size, stride, padding, 1, ceil_mode, data_format)
    return average(call, call.divisors(count_include_pad, divisor_override))


def avg_pool3d(
    input: ArrayLike,
    kernel_size: Ints,
    stride: Ints | None = None,
    padding: Ints = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int | None = None,
    *,
    data_format: str = "NCDHW",
) -> Array:
    """Like avg_pool2d, over three axes."""
    call = read_sliding(3, input, kernel_size, stride, padding, 1, ceil_mode, data_format)
    return average(call, call.divisors(count_include_pad, divisor_override))


def adaptive_avg_pool1d(input: ArrayLike, output_size: Ints) -> Array:
    """Cut the axis into `output_size` equal parts, and average the pixels that each touches."""
    call = read_adaptive(1, input, output_size)
    return average(call, call.divisors())


def adaptive_avg_pool2d(input: ArrayLike, output_size: Ints, *, data_format: str = "NCHW") -> Array:
    """Like adaptive_avg_pool1d, over two axes. A size of None keeps that side."""
    call = read_adaptive(2, input, output_size, data_format)
    return average(call, call.divisors())


def adaptive_avg_pool3d(
    input: ArrayLike, output_size: Ints, *, data_format: str = "NCDHW"
) -> Array:
    """Like adaptive_avg_pool2d, over three axes."""
    call = read_adaptive(3, input, output_size, data_format)
    return average(call, call.divisors())


def adaptive_max_pool1d(
    input: ArrayLike, output_size: Ints, return_indices: bool = False
) -> Maxima:
    """Take the maximum of each window of adaptive_avg_pool1d."""
    return maximum(read_adaptive(1, input, output_size), return_indices)


def adaptive_max_pool2d(
    input: ArrayLike, output_size: Ints, return_indices: bool = False
) -> Maxima:
    """Take the maximum of each window of adaptive_avg_pool2d."""
    return maximum(read_adaptive(2, input, output_size), return_indices)


def adaptive_max_pool3d(
    input: ArrayLike, output_size: Ints, return_indices: bool = False
) -> Maxima:
    """Take the maximum of each window of adaptive_avg_pool3d."""
    return maximum(read_adaptive(3, input, output_size), return_indices)


def lp_pool1d(
    input: ArrayLike,
    norm_type: float,
    kernel_size: Ints,
    stride: Ints | None = None,
    ceil_mode: bool = False,
    *,
    data_format: str = "NCL",
) -> Array:
    """(Σ x^p)^(1/p) over each window, signs included. p = ±inf gives the extremes of |x|."""
    call = read_sliding(1, input, kernel_size, stride, 0, 1, ceil_mode, data_format)
    return norm(call, norm_type)


def lp_pool2d(
    input: ArrayLike,
    norm_type: float,
    kernel_size: Ints,
    stride: Ints | None = None,
    ceil_mode: bool = False,
    *,
    data_format: str = "NCHW",
) -> Array:
    """Like lp_pool1d, over two axes."""
    call = read_sliding(2, input, kernel_size, stride, 0, 1, ceil_mode, data_format)
    return norm(call, norm_type)
