"""Bounds and gradients of the sliding-window operators."""

from dataclasses import replace
from math import prod
from typing import Any

import numpy as np

from ..arguments import Array, is_complex
from ..conv import Convolution, channels_first, read_call
from ..windows import Windows, read_fold, read_unfold
from .expected import ANY_SPECIAL, NAN, Expected, Gradients
from .precision import Precision
from .rules import Estimate, expect_exact, finite_part, sum_of_products, weighted_sum


def convolution(p: Precision, **args: Any) -> Expected:
    """2u·|ref| + (K + 2)·v·Σ|a·b|, for a sum of K products a·b. A bias is one more term, and
    adds u·|ref − bias|. Complex products have 4v.
    """
    call = read_call(args)
    out, nan_allowed = through_kernel(call, call.image, call.transposed, p)
    out = out if call.bias is None else with_bias(out, call.bias, p)
    return out.rounded(p).allowing(nan_allowed).map(call.as_given)


def convolution_gradient(p: Precision, upstream: Array, **args: Any) -> Gradients:
    """2u·|ref| + (K + 2)·v·Σ|a·b|, for a sum of K products a·b. Complex ones have 4v."""
    call = read_call(args)
    call = replace(call, image=call.image.conj(), kernel=call.kernel.conj())
    up = channels_first(upstream, call.batched, call.channels_last)
    to_input, nan_allowed = through_kernel(call, up, not call.transposed, p)
    responses, image = (call.image, up) if call.transposed else (up, call.image)
    to_kernel = sum_of_products(call.to_kernel, responses, image, p)
    across = (0, *range(2, up.ndim))
    gradients = {
        "input": to_input.rounded(p).allowing(nan_allowed).map(call.as_given),
        "weight": to_kernel.rounded(p).allowing(nan_from_padding(responses, across, up.ndim - 1)),
    }
    if call.bias is not None:
        total = sum_of_products(lambda a, b: (a * b).sum(across), up, np.ones(1), p.without_tf32)
        gradients["bias"] = total.rounded(p)
    return gradients


def through_kernel(
    call: Convolution, x: Array, adjoint: bool, p: Precision
) -> tuple[Estimate, Array]:
    """Correlate `x` with the kernel, or apply the adjoint. Also say which channels may be NaN."""
    kernel, rank = call.kernel, x.ndim - 2
    if not adjoint:
        by_filter = nan_from_padding(kernel, tuple(range(1, kernel.ndim)), rank)
        return sum_of_products(call.correlate, x, kernel, p), by_filter
    grouped = kernel.reshape(call.groups, -1, *kernel.shape[1:])
    by_channel = nan_from_padding(grouped, (1, *range(3, grouped.ndim)), rank)
    return sum_of_products(call.spread, x, kernel, p), by_channel


def nan_from_padding(x: Array, axes: tuple[int, ...], trailing: int) -> Array:
    """Allow NaN where an operand that is not finite may be multiplied by a padding zero."""
    special = ANY_SPECIAL if is_complex(x) else NAN
    return np.asarray(special * ~np.isfinite(x).all(axes)).reshape(-1, *[1] * trailing)


def with_bias(out: Estimate, bias: Array, p: Precision) -> Estimate:
    """Add a bias. A kernel may round the product to the output type before it does so."""
    early = p.output.unit * abs(finite_part(out.value)) + p.output.subnormal
    overflows = abs(out.value) + out.size * out.relative_error(p) > p.output.largest
    special = out.special | ANY_SPECIAL * (overflows & np.isfinite(out.value))
    return replace(out, extra_error=out.extra_error + early, special=special).plus(bias)


def unfold(p: Precision, **args: Any) -> Expected:
    """Exact."""
    x, windows = read_unfold(**args)
    return expect_exact(windows.columns(x), p, keeps_sign=True)


def unfold_gradient(p: Precision, upstream: Array, **args: Any) -> Gradients:
    """2u·|ref| + (K − 1)·v·Σ|x|, for a sum of K terms x."""
    return {"input": added_up(upstream, read_unfold(**args)[1], p)}


def fold(p: Precision, **args: Any) -> Expected:
    """2u·|ref| + (K − 1)·v·Σ|x|, for a sum of K terms x."""
    return added_up(*read_fold(**args), p)


def fold_gradient(p: Precision, upstream: Array, **args: Any) -> Gradients:
    """Exact."""
    return {"input": expect_exact(read_fold(**args)[1].columns(upstream), p)}


def added_up(columns: Array, windows: Windows, p: Precision) -> Expected:
    (*batch, rows, count), taps = columns.shape, prod(windows.kernel)
    by_channel = columns.reshape(*batch, rows // taps, taps * count)
    total = weighted_sum(by_channel, [(windows.taps().T, -1)], p)
    return total.rounded(p).map(lambda flat: flat.reshape(*flat.shape[:-1], *windows.sides))
