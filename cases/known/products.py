"""Models of the defects in the products, the distances and attention."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ...engine.models import Outputs, Pass
from ...reference.arguments import Array
from ...reference.attention import read_attention
from ...reference.bounds.expected import ANY_SPECIAL, Expected
from ...reference.bounds.precision import FLOAT32
from ...reference.bounds.rules import finite_part, summed_to
from .modelling import (
    anything_in,
    exactly,
    map_outputs,
    model,
    scaled,
    with_extra_error,
    with_value,
)
from .normalization import LOWEST_LOGIT

CAUSAL_MASK = -10000.0


@model("matmul linear")
def multiplied_in_float32(call: Pass) -> Outputs:
    """The integers are multiplied as float32. A result that does not fit the type is arbitrary."""
    floats = {name: call[name] for name in call.op.data}
    (out,), limit = call.expect(**floats).values(), np.iinfo(call.args["input"].dtype).max
    bias = 0 if call.args.get("bias") is None else abs(call["bias"])
    return {
        "out": anything_in(
            with_extra_error(out, 2 * out.error + 1), abs(out.value) + out.error + bias >= limit
        )
    }


@model("baddbmm")
def result_left_as_it_was(call: Pass) -> Outputs:
    """The addend is copied into the result first, unless beta is 0."""
    return {"out": anything_in(call.expect(beta=1)["out"], call["beta"] == 0)}


@model("cdist")
def epsilon_in_the_divisor(call: Pass) -> Outputs:
    power = call.op.out(call.args) ** (call["p"] - 1)
    return scaled(call, np.nan_to_num(power / (power + 1e-12), nan=1))


def by_operand(call: Pass, gradients: list[tuple[Array, Array]], lost: Array) -> Outputs:
    """Return the gradients of x1 and x2, from each one's terms and their sizes."""
    found = call.expect()
    for name, (terms, sizes) in zip(("x1", "x2"), gradients, strict=True):
        value, size, unknown = (
            summed_to(np.broadcast_to(part, terms.shape), call[name].shape)
            for part in (terms, sizes, lost)
        )
        found[name] = anything_in(with_value(call, found[name], value, size), unknown > 0)
    return found


@model("cosine_similarity")
def torch_cosine(call: Pass) -> Outputs:
    """A norm may be infinite, and one that is clamped is differentiated as if it were not."""
    pair, axis = np.broadcast_arrays(call["x1"], call["x2"]), call["dim"]
    squares = [(x * x).sum(axis, keepdims=True) for x in pair]
    # A half type's squares are summed in float32, and only its norm is rounded.
    largest = call.p.output.largest
    lost = np.maximum(*squares) > min(largest * largest, max(largest, FLOAT32.largest))
    # The norm of one element is its absolute value, with no square.
    lost &= np.atleast_1d(pair[0]).shape[axis] > 1
    norms = [np.maximum(np.sqrt(square), call["eps"]) for square in squares]
    units = [np.where(lost, 0, x / norm) for x, norm in zip(pair, norms, strict=True)]
    cosine = (units[0] * units[1]).sum(axis, keepdims=True)
    if call.upstream is None:
        return map_outputs(
            call.expect(), lambda right: with_value(call, right, cosine.squeeze(axis))
        )
    up, gradients = np.expand_dims(call.upstream, axis), []
    for x, square, norm, other in zip(pair, squares, norms, units[::-1], strict=True):
        back = cosine * np.where(square > 0, x / np.sqrt(square), 0)
        gradients.append((up * (other - back) / norm, abs(up) * (abs(other) + abs(back)) / norm))
    return by_operand(call, gradients, np.array(False))


@model("cosine_similarity")
def paddle_cosine(call: Pass) -> Outputs:
    """The squared norms are multiplied, and the product is clipped at both ends.

    Where the powers in the backward pass leave the type's range, the gradient is lost.
    """
    x1, x2, axis, format = call["x1"], call["x2"], call["dim"], call.p.output
    length = max(x1.shape[axis], x2.shape[axis])
    squares = [(x * x).sum(axis) * length / x.shape[axis] for x in (x1, x2)]
    narrow = [square.astype(call.args["x1"].dtype) for square in squares]
    product, dot = np.asarray(narrow[0] * narrow[1], np.float64), (x1 * x2).sum(axis)
    root = np.sqrt(product.clip(call["eps"] ** 2, format.largest))
    # A product that is subnormal has few digits, which depend on the order of the sums.
    vague = np.minimum(np.minimum(*squares), root**2) < format.normal
    if call.upstream is None:
        size = (length + 4) * abs(x1 * x2).sum(axis) / root
        return map_outputs(
            call.expect(), lambda x: anything_in(with_value(call, x, dot / root, size), vague)
        )
    if x1.ndim != x2.ndim and axis >= 0:
        # The norms belong to other axes than the products, and so do their gradients.
        return map_outputs(call.expect(), lambda right: anything_in(right, True))
    pull = abs(call.upstream)
    steps = [pull / root, pull * abs(dot) / root**2, pull * abs(dot) / root**3, product]
    steps += [steps[2] * square for square in squares]
    far = [(step > 0) & ~((step > format.normal) & (step < format.largest / 4)) for step in steps]
    lost = np.expand_dims(vague | np.any(np.broadcast_arrays(*far), 0), axis)
    up, free = np.expand_dims(call.upstream / root, axis), product > call["eps"] ** 2
    gradients = []
    for x, other, square in zip((x1, x2), (x2, x1), squares, strict=True):
        back = x * np.expand_dims(np.where(free, dot / square, 0), axis)
        gradients.append((up * (other - back), (length + 4) * abs(up) * (abs(other) + abs(back))))
    return by_operand(call, gradients, lost)


@model("cosine_similarity cdist")
def overflow_is_clipped(call: Pass) -> Outputs:
    """A distance whose square overflows is the root of the largest number, and has no slope."""
    if call.op.name != "cdist":
        return paddle_cosine(call)
    right, root = call.expect(), call.p.output.largest**0.5
    if not call.backward:
        return {"out": with_value(call, right["out"], root)}
    return map_outputs(right, lambda expected: anything_in(expected, True))


@model("scaled_dot_product_attention")
def paddle_attention(call: Pass) -> Outputs:
    """A scale of 0 is the default, a causal mask is finite, and softmax clips the scores."""
    call = call.changed(scale=call["scale"] or None)
    attention = read_attention(**call.args)
    if call["is_causal"]:
        attention = replace(attention, mask=np.maximum(attention.mask, CAUSAL_MASK))
    scores, unmasked = attention.scores(), replace(attention, mask=np.zeros((1, 1))).scores()
    below_top = scores - scores.max(-1, keepdims=True, initial=-np.inf)
    mask = np.maximum(below_top, LOWEST_LOGIT) - unmasked
    # Scores that overflow have no distance from the largest.
    found = with_mask(call, np.where(abs(mask) < call.p.output.largest, mask, np.nan))
    right = call.expect()
    return {
        n: anything_in(with_extra_error(x, right[n].error), np.isnan(x.value))
        for n, x in found.items()
        if n in right
    }


@model("scaled_dot_product_attention")
def nan_score_is_lost(call: Pass) -> Outputs:
    """A score of 0 times infinity is NaN too, although the bound lets a kernel take it for 0."""
    attention = read_attention(**call.args)
    found = with_mask(call, np.where(np.isnan(attention.scores()), np.nan, attention.mask))
    return map_outputs(found, lambda x: anything_in(x, np.isnan(x.value)))


def with_mask(call: Pass, mask: Array) -> Outputs:
    """Return the pass with this mask, whose gradient is summed to the shape of the given one."""
    found, given = call.expect(attn_mask=mask, is_causal=False), call.args["attn_mask"]
    if (full := found.pop("attn_mask", None)) is not None and given is not None:
        value, error, special = (
            summed_to(part, given.shape) for part in (full.value, full.error, full.special > 0)
        )
        size = summed_to(abs(finite_part(full.value)), given.shape) * mask.size / max(given.size, 1)
        summed = replace(full, value=value, error=error, special=ANY_SPECIAL * (special > 0))
        found["attn_mask"] = with_extra_error(summed, call.p.unit * size)
    return found


@model("einsum")
def widened_by_a_sum(call: Pass) -> Outputs:
    """The last bits are right. The others depend on the step from which the type is int64."""
    right = call.expect()["out"]

    def chosen(seen: Mapping[str, Array]) -> Expected:
        got = seen["out"]
        return exactly(right, np.where(got.astype(right.value.dtype) == right.value, got, 0))

    return {"out": replace(right, chosen=chosen)}
