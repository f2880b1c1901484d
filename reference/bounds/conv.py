"""Bounds and gradients of the sliding-window operators."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ..arguments import Array
from ..conv import Convolution, channels_first, read_call
from ..windows import Windows, read_fold, read_unfold
from .expected import ANY_SPECIAL, NAN, Expected
from .precision import Precision
from .rules import (
    EXACT,
    PRODUCTS,
    SUM,
    Estimate,
    finite_part,
    moved,
    sum_of_products,
    weighted_sum,
)

BIASED = (f"forward and gradients: {PRODUCTS}", "with a bias: one more term, and u·|ref − bias|")
FORMULAS = {
    **{f"{form}{rank}d": BIASED for form in ("conv", "conv_transpose") for rank in (1, 2, 3)},
    "unfold": (f"forward: {EXACT}", f"gradient: {SUM}"),
    "fold": (f"forward: {SUM}", f"gradient: {EXACT}"),
}


def convolution(rank: int, p: Precision, **args: Any) -> Expected:
    call = read_call(rank, **args)
    out, padding_meets = through_kernel(call, call.image, call.transposed, p)
    out = out if call.bias is None else with_bias(out, call.bias, p)
    return out.rounded(p).allowing(padding_meets).map(call.as_given)


def convolution_gradient(
    rank: int, p: Precision, upstream: Array, **args: Any
) -> dict[str, Expected]:
    call = read_call(rank, **args)
    up = channels_first(upstream, call.batched, call.channels_last)
    to_input, padding_meets = through_kernel(call, up, not call.transposed, p)
    responses, image = (call.image, up) if call.transposed else (up, call.image)
    to_kernel = sum_of_products(call.to_kernel, responses, image, p)
    across = (0, *range(2, up.ndim))
    gradients = {
        "input": to_input.rounded(p).allowing(padding_meets).map(call.as_given),
        "weight": to_kernel.rounded(p).allowing(spoilt(responses, across, rank + 1)),
    }
    if call.bias is not None:
        total = sum_of_products(lambda a, b: (a * b).sum(across), up, np.ones(1), p)
        gradients["bias"] = total.rounded(p)
    return gradients


conv1d = conv_transpose1d = partial(convolution, 1)
conv2d = conv_transpose2d = partial(convolution, 2)
conv3d = conv_transpose3d = partial(convolution, 3)
conv1d_gradient = conv_transpose1d_gradient = partial(convolution_gradient, 1)
conv2d_gradient = conv_transpose2d_gradient = partial(convolution_gradient, 2)
conv3d_gradient = conv_transpose3d_gradient = partial(convolution_gradient, 3)


def through_kernel(
    call: Convolution, x: Array, adjoint: bool, p: Precision
) -> tuple[Estimate, Array]:
    """`x` correlated or spread, and the channels in which NaN is allowed."""
    kernel, rank = call.kernel, x.ndim - 2
    if not adjoint:
        by_filter = spoilt(kernel, tuple(range(1, kernel.ndim)), rank)
        return sum_of_products(call.correlate, x, kernel, p), by_filter
    grouped = kernel.reshape(call.groups, -1, *kernel.shape[1:])
    by_channel = spoilt(grouped, (1, *range(3, grouped.ndim)), rank)
    return sum_of_products(call.spread, x, kernel, p), by_channel


def spoilt(x: Array, axes: tuple[int, ...], trailing: int) -> Array:
    """Allow NaN where an operand that is not finite may be multiplied by a padding zero."""
    return np.asarray(NAN * ~np.isfinite(x).all(axes)).reshape(-1, *[1] * trailing)


def with_bias(out: Estimate, bias: Array, p: Precision) -> Estimate:
    """A kernel may round the product into the output type before it adds the bias."""
    early = p.output.unit * abs(finite_part(out.value)) + p.output.subnormal
    overflows = abs(out.value) + out.size * out.relative_error(p) > p.output.largest
    special = out.special | ANY_SPECIAL * (overflows & np.isfinite(out.value))
    return replace(out, drift=out.drift + early, special=special).plus(bias)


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
