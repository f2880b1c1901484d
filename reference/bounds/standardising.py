"""Bounds and gradients of the layer, RMS, group, instance and batch norms."""

from collections.abc import Mapping
from dataclasses import replace
from operator import methodcaller
from typing import Any

import numpy as np

from ..arguments import Array
from ..standardising import NormCall, read_norm
from . import stable
from .ball_rules import either, in_any_order, rounded_too, stored, widened
from .balls import Ball
from .expected import NAN, Expected, Gradients
from .precision import FLOAT32, Precision
from .ranges import in_power_range, in_step_range, in_sum_range
from .rules import finite_part, largest_finite, summed_to


def precision_of(name: str, p: Precision, args: Mapping[str, Any]) -> Precision:
    """Return `p` with a parameter's type as the output. It may be float32 beside half data."""
    dtypes = np.asarray(args["input"]).dtype, np.asarray(args.get(name)).dtype
    return replace(p, output=FLOAT32) if dtypes[0].itemsize == 2 and dtypes[1] == "float32" else p


def loaded(parameter: Array, own: Precision, p: Precision) -> Ball:
    """Return a weight or bias. Arithmetic in a half type rounds a float32 one before using it."""
    return replace(Ball.of(parameter, own if own.narrows else p), p=p)


def statistics(call: NormCall, x: Ball) -> tuple[Ball, Ball]:
    """Return the mean and r = 1/√(variance + eps)."""
    if call.running is not None and not call.training:
        mean, variance = (Ball.of(each, x.p) for each in call.running)
    elif call.centred:
        mean = stable.centre(x, call.axes, keepdims=True)
        variance = stable.variance(x, call.axes, keepdims=True)
    else:
        mean, variance = Ball.of(0, x.p), (in_sum_range(x) * x).mean(call.axes, keepdims=True)
    # A library's rsqrt may be off by two ulps.
    r = 1 / (variance + call.eps).apply(np.sqrt, 2, (0, np.inf))
    return replace(mean, p=x.p), in_step_range(r, x.p)


def deviations(call: NormCall, x: Ball, mean: Ball) -> Ball:
    """Return x − mean, for kernels that round the two terms before they cancel.

    That happens in x·s + (bias − mean·s), and in Σg·x − mean·Σg.
    """
    return rounded_too(x - mean, x.size + mean.size, 2) if call.centred else x


def norm(p: Precision, **args: Any) -> Expected:
    """2u·|ref| + the running error of (x − mean)·r·weight + bias, with r = 1/√(variance + eps).
    The variance takes two passes or Welford's updates, and the mean may be folded into the bias.
    """
    call = read_norm(args)
    x = Ball.of(call.x, p)
    mean, r = statistics(call, x)
    d = deviations(call, x, mean)
    if call.weight is None:
        y, scale = d * r, r
    else:
        weight = loaded(call.weight, precision_of("weight", p, args), p)
        scale = r * weight
        y = either(d * r * weight, d * scale)
        # Whichever product with the weight underflows, the remaining factor magnifies the loss.
        y = widened(y, p.floor * (x.size + mean.size + r.size))
    folded = (x.size + abs(mean.value)) * np.maximum(abs(scale.value), r.value)
    folded = folded if call.bias is None else folded + abs(finite_part(call.bias))
    y = widened(y, may_be_nonfinite=(2 * folded > p.sums.largest) | np.isinf(scale.value))
    if call.bias is not None:
        bias = loaded(call.bias, precision_of("bias", p, args), p)
        y = rounded_too(y + bias, bias.size + y.size)
    size = largest_finite(scale.value / r.value)
    return replace(y.map(call.restored).rounded(size), updates=updates(call, x))


def updates(call: NormCall, x: Ball) -> dict[str, Expected]:
    """Return what the running mean and variance must hold after the call."""
    if call.running is None or not call.training:
        return {}
    measured = (
        stable.centre(x, call.axes, keepdims=True),
        stable.variance(x, call.axes, correction=1, keepdims=True),
    )
    found = {}
    for name, old, new in zip(("running_mean", "running_var"), call.running, measured, strict=True):
        before = Ball.of(old, x.p)
        if not x.value.size:
            # Without data a kernel may skip the update, or do it with a mean of NaN.
            overflows = before.size * call.shape[0] > x.p.working.largest
            kept = widened(before, call.shape[0] * x.p.unit * before.size, overflows)
            found[name] = kept.map(np.ravel).rounded().allowing(np.asarray(NAN))
            continue
        # An instance norm averages the updates of all samples.
        share = Ball.of(call.momentum, x.p)
        blend = (1 - share) * before + share * new
        doubt = np.isinf(before.value) | np.isinf(new.value)
        blend = widened(blend, 2 * x.p.unit * call.momentum * before.size, doubt)
        found[name] = (blend.mean(0) if 0 not in call.axes else blend).map(np.ravel).rounded()
    return found


def norm_gradient(p: Precision, upstream: Array, **args: Any) -> Gradients:
    """2u·|ref| + the running error of r·(g − mean(g) − y·mean(g·y)), where y is the standardised
    input and g = upstream·weight. For a float32 weight or bias, u is that of float32.
    """
    call = read_norm(args)
    x, up = Ball.of(call.x, p), Ball.of(call.viewed(upstream), p)
    # A kernel keeps the statistics for the backward pass in the type of the weight.
    own = precision_of("weight", p, args)
    mean, r = (replace(stored(replace(each, p=own)), p=p) for each in statistics(call, x))
    y = deviations(call, x, mean) * r
    weight = np.ones(()) if call.weight is None else call.weight
    g = up if call.weight is None else up * loaded(weight, own, p)
    reach = abs(x.value) + abs(mean.value)

    def most(part: Array) -> Array:
        return np.asarray(np.max(abs(part), call.axes, keepdims=True, initial=0))

    if call.training:
        inner = g - y * (g * y).mean(call.axes, keepdims=True)
        inner = inner - g.mean(call.axes, keepdims=True) if call.centred else inner
        weights = most(np.broadcast_to(weight, x.shape))
        factors = call.count, most(up.value), weights, most(reach), reach, *[r.value] * 3
        dx = in_any_order(in_power_range(inner * r), factors)
    else:
        dx = in_any_order(g * r, (up.value, weight, r.value))
    found = {"input": dx.map(call.restored).rounded(float((g * r).size.max(initial=0)))}
    for name, terms in (("weight", in_any_order(up * y, (up.value, reach, r.value))), ("bias", up)):
        if (parameter := getattr(call, name)) is not None:
            total = terms.summed_to(parameter.shape)
            if 0 not in call.axes:
                # The sum of each sample may be a tensor, and overflow before they are added up.
                parts = summed_to(terms.size, parameter.shape)
                total = widened(total, may_be_nonfinite=parts > own.working.largest)
            if name == "weight":
                # Σ upstream·x may be formed before the mean is subtracted and r is applied.
                raw = Ball.of(abs(up.value) * reach, p.for_sums).summed_to(parameter.shape)
                total = widened(
                    total, may_be_nonfinite=raw.may_be_nonfinite | (raw.value > p.sums.largest)
                )
            total = total.map(methodcaller("reshape", np.shape(args[name])))
            total = replace(total, p=precision_of(name, p, args))
            found[name] = total.rounded(float(terms.size.max(initial=0)))
    return found
