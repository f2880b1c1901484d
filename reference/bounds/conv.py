"""Bounds and gradients of the sliding-window operators."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..arguments import Array
from ..conv import Convolution, Windows, as_nchw, read_conv2d, read_fold, read_unfold
from .expected import ANY_SPECIAL, NAN, Expected
from .precision import Precision
from .rules import EXACT, PRODUCTS, SUM, finite_part, moved, sum_of_products, weighted_sum

FORMULAS = {
    "conv2d": (
        f"forward and gradients: {PRODUCTS}",
        "with a bias: one more term, and u·|ref − bias|",
    ),
    "unfold": (f"forward: {EXACT}", f"gradient: {SUM}"),
    "fold": (f"forward: {SUM}", f"gradient: {EXACT}"),
}


def conv2d(p: Precision, **args: Any) -> Expected:
    call = read_conv2d(**args)
    out = sum_of_products(call.correlate, call.image, call.kernel, p)
    if call.bias is not None:
        # A kernel may round the product into the output type before it adds the bias.
        early = p.output.unit * abs(finite_part(out.value)) + p.output.subnormal
        overflows = abs(out.value) + out.size * out.roundings * p.unit > p.output.largest
        special = out.special | ANY_SPECIAL * (overflows & np.isfinite(out.value))
        out = replace(out, drift=out.drift + early, special=special).plus(call.bias)
    padding_meets = spoilt(call.kernel, 1, 2, 3).reshape(-1, 1, 1)
    return out.rounded(p).allowing(padding_meets).map(call.as_given)


def conv2d_gradient(p: Precision, upstream: Array, **args: Any) -> dict[str, Expected]:
    call = read_conv2d(**args)
    up = as_nchw(upstream, call.channels_last)

    def to_image(up: Array, kernel: Array) -> Array:
        columns = call.filters(kernel).swapaxes(1, 2) @ call.by_group(up)
        batch, groups, rows, windows = columns.shape
        return call.windows.add_up(columns.reshape(batch, groups * rows, windows))

    def to_kernel(up: Array, image: Array) -> Array:
        windows = call.by_group(call.windows.columns(image))
        products: Array = call.by_group(up) @ windows.swapaxes(2, 3)
        return np.asarray(products.sum(0).reshape(call.kernel.shape))

    image = sum_of_products(to_image, up, call.kernel, p).rounded(p)
    kernel = sum_of_products(to_kernel, up, call.image, p).rounded(p)
    gradients = {
        "input": image.allowing(spoilt_channels(call)).map(call.as_given),
        "weight": kernel.allowing(spoilt(up, 0, 2, 3).reshape(-1, 1, 1, 1)),
    }
    if call.bias is not None:
        total = sum_of_products(lambda a, b: (a * b).sum((0, 2, 3)), up, np.ones(1), p)
        gradients["bias"] = total.rounded(p)
    return gradients


def spoilt(x: Array, *axes: int) -> Array:
    """Allow NaN where an operand that is not finite may be multiplied by a padding zero."""
    return np.asarray(NAN * ~np.isfinite(x).all(axes))


def spoilt_channels(call: Convolution) -> Array:
    by_group = call.kernel.reshape(call.groups, -1, *call.kernel.shape[1:])
    return spoilt(by_group, 1, 3, 4).reshape(-1, 1, 1)


def unfold(p: Precision, **args: Any) -> Expected:
    x, windows = read_unfold(**args)
    return moved(windows.columns(x), p, keeps_sign=True)


def unfold_gradient(p: Precision, upstream: Array, **args: Any) -> dict[str, Expected]:
    return {"input": added_up(upstream, read_unfold(**args)[1], p)}


def fold(p: Precision, **args: Any) -> Expected:
    return added_up(*read_fold(**args), p)


def fold_gradient(p: Precision, upstream: Array, **args: Any) -> dict[str, Expected]:
    return {"input": moved(read_fold(**args)[1].columns(upstream), p)}


def added_up(columns: Array, windows: Windows, p: Precision) -> Expected:
    total = weighted_sum(windows.by_channel(columns), [(windows.taps().T, -1)], p)
    return total.rounded(p).map(windows.as_image)
