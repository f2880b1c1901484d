"""Models of the defects of torch's CUDA kernels, and of the libraries behind them."""

import numpy as np

from ...adapters.native import UPDATED
from ...engine.models import Outputs, Pass
from ...reference.arguments import Array
from ...reference.bounds.expected import ANY_SPECIAL, Expected
from ...reference.bounds.rules import largest_finite
from ...reference.selection import renorm_factor
from .modelling import (
    ROUNDOFFS,
    anything_in,
    exactly,
    map_outputs,
    model,
    with_extra_error,
    with_value,
)
from .pooling import pooling

TRANSFORMS = """
    fft_fft fft_ifft fft_rfft fft_irfft fft_hfft fft_ihfft fft_fft2 fft_ifft2 fft_rfft2 fft_irfft2
    fft_fftn fft_ifftn fft_rfftn fft_irfftn stft istft
"""


@model(TRANSFORMS)
def signals_share_errors(call: Pass) -> Outputs:
    """Each signal may have the rounding error, and the NaN, of any other in the batch."""

    def shared(right: Expected) -> Expected:
        wild = right.special.any() or not np.isfinite([right.value, right.error]).all()
        spread = with_extra_error(right, largest_finite(right.error))
        return spread.allowing(np.array(ANY_SPECIAL * wild))

    return map_outputs(call.expect(), shared)


@model("conv2d conv_transpose2d")
def tiles_share_errors(call: Pass) -> Outputs:
    """Each element has the error that it would have if all the data were as large as the most."""

    def largest(x: Array) -> Array:
        return np.full_like(x, largest_finite(x))

    data = {name: largest(call.args[name]) for name in ("input", "weight")}
    worst = call.expect(**data, upstream=largest(call.upstream) if call.backward else None)
    return {
        name: with_extra_error(right, largest_finite(worst[name].error))
        for name, right in call.expect().items()
    }


@model("avg_pool1d avg_pool2d")
def gradient_shifted_by_the_padding(call: Pass) -> Outputs:
    """The first rows and columns get the gradient of the padding, which the definition lacks."""
    right = call.expect()["input"]
    margins = [slide.padding for slide in pooling(call).slides]
    axes = tuple(range(-len(margins), 0))
    places = np.indices(right.value.shape[-len(margins) :])
    in_margin = np.any([at < n for at, n in zip(places, margins, strict=True)], axis=0)
    return {"input": anything_in(right.map(lambda x: np.roll(x, margins, axes)), in_margin)}


@model("embedding embedding_bag")
def norm_of_signed_powers(call: Pass) -> Outputs:
    """An infinite order gives a norm of 1, since the root is then the power 0."""
    table, order = call["weight"], call["norm_type"]
    used = np.isin(np.arange(len(table)), call["input"])[:, None]
    norm = (table**order).sum(-1, keepdims=True) ** (1 / order)
    scaled = np.where(used, table * renorm_factor(norm, call["max_norm"]), table)
    # The signed powers may cancel, or leave the range, and the factor then follows no formula.
    size = (abs(table) ** order).sum(-1, keepdims=True)
    steady = (norm**order > size / 8) & (call.p.working.normal < size) & (size < 1e38)
    # Indices of several axes are not made unique, so a row whose norm stays 1 is scaled again.
    once = np.isinf(order) and call["input"].ndim < 2
    free = used & ~(steady & np.isfinite(order) | np.isnan(norm) | once)
    stored = UPDATED + "weight"
    weight = anything_in(with_value(call, call.expect()[stored], scaled, abs(scaled)), free)
    if call.op.name == "embedding":
        return {"out": weight.map(lambda x: x[call["input"]]), stored: weight}
    return {"out": anything_in(call.expect()["out"], True), stored: weight}


@model("gru_cell lstm_cell")
def lone_hidden_bias_ignored(call: Pass) -> Outputs:
    found = call.expect(b_hh=np.zeros_like(call.args["b_hh"]))
    return found | ({"b_hh": exactly(found["b_hh"], 0.0)} if call.backward else {})


@model("rsqrt")
def cube_through_a_logarithm(call: Pass) -> Outputs:
    """The rounding of 3·log(result) becomes the relative error of its exponential."""
    right, lost = call.expect()["input"], abs(np.log(abs(call["input"]))) * call.p.unit
    return {"input": with_extra_error(right, ROUNDOFFS * lost * abs(right.value))}


@model("sqrt rsqrt log log2 log10 pow")
def modulus_has_few_digits(call: Pass) -> Outputs:
    """The modulus is off by the gap between subnormal numbers, and a power multiplies that."""
    loss = call.p.working.subnormal / abs(call["input"])
    loss = loss * (2 + abs(call["exponent"]) if call.op.name == "pow" else 2)

    def coarse(right: Expected) -> Expected:
        own = loss if loss.shape == right.value.shape else np.nanmax(loss)
        return with_extra_error(right, np.expm1(own) * abs(right.value))

    return map_outputs(call.expect(), coarse)
