"""Models of the defects in the softmaxes and the norms."""

import numpy as np

from ...engine.models import Outputs, Pass
from ...reference.arguments import Array
from ...reference.bounds.rules import summed_to
from ...reference.normalization import p_norm, read_softmax, read_vectors
from ...reference.standardising import NormCall, read_norm
from .modelling import anything_in, exactly, model, with_extra_error, with_value

LOWEST_LOGIT = -64
"""Paddle's softmax subtracts the largest logit, and then clips the others at this value."""


@model("softmax log_softmax")
def clipped_at_minus_64(call: Pass) -> Outputs:
    x, axes = read_softmax(**call.args)
    return call.expect(input=np.maximum(x - x.max(axes, keepdims=True), LOWEST_LOGIT))


def standardised(view: NormCall) -> tuple[Array, Array, Array]:
    """Return the standardised input, the mean and r = 1/√(variance + eps)."""
    mean, variance = view.statistics(view.x)
    r = 1 / np.sqrt(variance + view.eps)
    return (view.x - mean) * r, mean, r


def by_parameter(call: Pass, view: NormCall, terms: Array) -> Array:
    """Sum terms in the view's shape into the shape of the weight."""
    assert view.weight is not None
    whole = np.broadcast_to(terms, view.shape)
    return summed_to(whole, view.weight.shape).reshape(call["weight"].shape)


def with_error(call: Pass, error: Array, growth: Array | float = 0) -> Outputs:
    """Return the pass of a kernel whose standardised values are off by up to `error`.

    Its r = 1/√(variance + eps) may have the relative error `growth`.
    """
    view, right = read_norm(call.args), call.expect()
    y, _, r = standardised(view)
    weight = 1.0 if view.weight is None else abs(view.weight)
    error = np.broadcast_to(
        np.nan_to_num(error + growth * abs(y), nan=np.inf, posinf=np.inf), view.shape
    )
    if call.upstream is None:
        # A variance that comes out negative gives NaN, even under a weight of zero.
        weighted = np.where(np.isinf(error), np.inf, error * weight)
        return right | {"out": with_extra_error(right["out"], view.restored(weighted))}
    up = abs(view.viewed(call.upstream))

    def most(x: Array) -> Array:
        return np.asarray(x.max(view.axes, keepdims=True, initial=0))

    spread = 4 * r * most(up * weight) * (most(error) + growth) * (1 + most(abs(y) + error))
    spread = np.where(np.isinf(most(error)), np.inf, spread)
    found = {"input": with_extra_error(right["input"], view.restored(spread))}
    if view.weight is not None:
        terms = np.where(np.isinf(error), np.inf, up * error)
        found["weight"] = with_extra_error(right["weight"], by_parameter(call, view, terms))
    return right | found


@model("layer_norm rms_norm group_norm instance_norm batch_norm")
def variance_overflows(call: Pass) -> Outputs:
    """Where the variance of a slice overflows, its standardised values are zero."""
    view, right = read_norm(call.args), call.expect()
    lost = ~((view.x**2).sum(view.axes, keepdims=True) < call.p.output.largest / 8)
    in_input = view.restored(lost)
    if not call.backward:
        flat = with_value(call, right["out"], 0 if view.bias is None else view.restored(view.bias))
        return right | {"out": right["out"].or_else(flat, in_input)}
    found = {"input": right["input"].or_else(exactly(right["input"], 0.0), in_input)}
    if view.weight is not None:
        found["weight"] = anything_in(right["weight"], by_parameter(call, view, lost) > 0)
    return right | found


@model("group_norm")
def variance_from_squares(call: Pass) -> Outputs:
    """E[x²] − E[x]² is off by the roundings of a sum of squares."""
    view = read_norm(call.args)
    _, mean, r = standardised(view)
    share = 3 * (view.count + 2) * call.p.chain(1, 0) * (1 + (mean * r) ** 2)
    return with_error(call, np.zeros(()), np.where(share < 0.75, (1 - share) ** -0.5 - 1, np.inf))


@model("group_norm")
def standardised_from_output(call: Pass) -> Outputs:
    """(out − bias) / weight keeps only the digits that the bias has left."""
    view = read_norm(call.args)
    weight = 1.0 if view.weight is None else abs(view.weight)
    bias = 0.0 if view.bias is None else abs(view.bias)
    lost = 4 * (call.p.unit * bias + call.p.floor) / weight
    return with_error(
        call, np.where(weight * view.count + bias < call.p.output.largest, lost, np.inf)
    )


@model("group_norm")
def no_term_through_the_mean(call: Pass) -> Outputs:
    view, right = read_norm(call.args), call.expect()
    g = view.viewed(np.asarray(call.upstream))
    term = standardised(view)[2] * g.mean(view.axes, keepdims=True)
    value = right["input"].value + view.restored(term)
    return right | {
        "input": with_extra_error(with_value(call, right["input"], value), right["input"].error)
    }


@model("layer_norm")
def weight_left_out(call: Pass) -> Outputs:
    return call.expect() | {"input": call.expect(weight=None)["input"]}


@model("batch_norm")
def statistics_not_updated(call: Pass) -> Outputs:
    right = call.expect()
    names = ("running_mean", "running_var")
    return right | {f"after_{n}": exactly(right[f"after_{n}"], call[n]) for n in names}


@model("batch_norm")
def biased_running_variance(call: Pass) -> Outputs:
    view, right = read_norm(call.args), call.expect()
    kept, variance = (1 - view.momentum) * call["running_var"], view.statistics(view.x)[1]
    value = kept + view.momentum * variance.ravel()
    return right | {
        "after_running_var": with_value(call, right["after_running_var"], value, abs(kept))
    }


@model("normalize")
def paddle_norm_gradient(call: Pass) -> Outputs:
    """Paddle adds eps to the power of the norm, and gives each tied extreme the whole slope."""
    (x, axes), order, eps = read_vectors(call["input"], call["dim"]), call["p"], call["eps"]
    g, norm = np.asarray(call.upstream), p_norm(x, order, axes)
    if np.isinf(order):
        slope = np.sign(x) * (abs(x) == norm)
    else:
        slope = np.sign(x) * abs(x) ** (order - 1) / (norm ** (order - 1) + float(np.float32(eps)))
    divisor = np.maximum(norm, eps)
    through = slope * (norm >= eps) / divisor
    pull, size = ((part / divisor).sum(axes, keepdims=True) for part in (g * x, abs(g * x)))
    value, size = g / divisor - pull * through, abs(g) / divisor + size * abs(through)
    return {"input": with_value(call, call.expect()["input"], value, size)}


@model("normalize")
def no_term_through_the_norm(call: Pass) -> Outputs:
    """Where norm^(p − 1) overflows, the quotient by it is zero."""
    (x, axes), order = read_vectors(call["input"], call["dim"]), call["p"]
    norm, right = p_norm(x, order, axes), call.expect()["input"]
    lost = np.broadcast_to(2 * norm ** (order - 1) > call.p.output.largest, x.shape)
    direct = np.asarray(call.upstream) / np.maximum(norm, call["eps"])
    return {"input": right.or_else(with_value(call, right, direct), lost)}
