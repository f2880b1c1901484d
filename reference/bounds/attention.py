"""The bound and the gradients of attention: two matrix products with a softmax between them."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import expit

from ..arguments import Array, is_floating
from ..attention import Attention, read_attention, weights_of
from . import fast_math
from .ball_rules import either, matmul, stored, tighter, unknown, widened
from .balls import ULPS, Ball, exp_ulps
from .expected import Expected
from .precision import Precision
from .rules import finite_part, largest_finite, may_overflow
from .stable import RESCALING, logsumexp, softmax


def masked(x: Ball, where: Array) -> Ball:
    """Set these elements to zero. A kernel may skip them, or let a NaN in them spread."""
    may_be_nonfinite = x.may_be_nonfinite | (
        where & (x.may_overflow | ~np.isfinite(x.value) | np.isinf(x.radius))
    )
    return replace(Ball.of(0, x.p).where(where, x), may_be_nonfinite=may_be_nonfinite)


def scaled_product(a: Ball, b: Ball, scale: float) -> Ball:
    """Return `a @ b * scale`. A kernel may scale either factor first, or both by the root."""

    def prescaled(x: Ball) -> Ball:
        radius, may_be_nonfinite = x.as_operand()
        loose = x.step(
            x.value, radius, may_be_nonfinite, 3, (x.value != 0) / min(abs(scale) or 1, 1), False
        )
        loose = loose.noisy((x, 1), roundings=3)
        return unknown(loose, x.size * max(abs(scale), 1) > x.p.working.largest)

    out = matmul(prescaled(a), prescaled(b)) * scale
    if abs(scale) > 1:
        # A factor that is scaled first makes each term larger, even where their sum cancels.
        term = abs(scale) * a.size.max(initial=0) * b.size.max(initial=0)
        out = widened(out, 0, may_overflow(abs(scale) * (a.size @ b.size), term, a.p))
    return masked(out, np.array(scale == 0))


def logsumexp_of_others(scores: Array) -> Array:
    """Return, for each score, the logsumexp of the rest of its row."""
    padded = np.pad(scores, [(0, 0)] * (scores.ndim - 1) + [(1, 1)], constant_values=-np.inf)
    before = np.logaddexp.accumulate(padded, -1)[..., :-2]
    after = np.logaddexp.accumulate(padded[..., ::-1], -1)[..., ::-1][..., 2:]
    return np.asarray(np.logaddexp(before, after))


def scores_of(call: Attention, p: Precision) -> tuple[Ball, Array]:
    """Return the scores, and which keys take no part. The scores of those keys are set to zero."""
    query, key = Ball.of(call.query, p), Ball.of(call.key, p)
    hidden = call.mask == -np.inf
    scores = scaled_product(query, key.transposed, call.scale) + np.where(hidden, 0, call.mask)
    hidden = hidden | (scores.value == -np.inf) & np.isfinite(scores.as_operand()[0])
    return masked(scores, hidden), hidden


def weights(scores: Ball, hidden: Array, recomputed: bool = False) -> Ball:
    """Return the softmax of the scores. A backward pass may have `recomputed` it from a logsumexp.

    A weight is largest when its own score errs upwards and all the others downwards. Unlike a
    running error, this bound stays tight where one huge score wins by more than the errors.
    """
    (radius, may_be_nonfinite), p = scores.as_operand(), scores.p
    exact = np.where(hidden, -np.inf, scores.value)
    value, count = weights_of(exact), exact.shape[-1]

    def in_row(where: Array) -> Array:
        return np.asarray(where.any(-1, keepdims=True))

    top = exact.max(-1, keepdims=True, initial=-np.inf)
    shifted = exact - finite_part(top)
    top_error = finite_part(shifted + radius).max(-1, keepdims=True, initial=0)
    # A kernel that makes one pass rescales what it has summed whenever its maximum grows.
    exponent_error = radius + p.unit * (abs(finite_part(shifted)) + top_error + 2 * exp_ulps(p))
    exponent_error, divided = exponent_error + p.chain(RESCALING * count, 0), p.chain(count + 2, 4)
    exponent_error = exponent_error + fast_math.exp_error(shifted, p)
    if recomputed:
        # exp(score − logsumexp) is not normalised again, so the errors of the two add up.
        logarithm = (2 * exp_ulps(p) + 2) * np.log(count + 1)
        exponent_error = exponent_error + top_error + p.unit * (abs(finite_part(top)) + logarithm)
        most = np.exp(np.log(value) + exponent_error + divided + top_error)
        spread = np.where(value > 0, most - value, np.exp(shifted + exponent_error + top_error))
    else:
        most = expit(shifted + exponent_error - logsumexp_of_others(shifted - exponent_error))
        least = expit(shifted - exponent_error - logsumexp_of_others(shifted + exponent_error))
        spread = np.maximum(most - value, value - least) + divided * most
    spread = np.where(np.isnan(value), 0, spread) + 2 * ULPS * p.floor
    # The documented formula gives NaN for a query that sees no key.
    may_be_nonfinite = in_row(may_be_nonfinite) | (top == -np.inf) & (count > 0)
    ball = scores.step(value, spread, may_be_nonfinite, 0, 0, False)
    if p.random:
        # The running error follows the noise of the scores, which the bound above cannot.
        # Scores share a query's error only as far as the keys are alike, and that part cancels.
        noise = scores.noise and replace(scores.noise, sources=())
        visible = replace(scores, value=exact, noise=noise)
        running = softmax(visible, -1)
        if recomputed:
            running = either(running, (visible - logsumexp(visible, -1, keepdims=True)).exp())
        ball = tighter(ball, running)
    # A score that overflows downwards hides its key, which matters if it has any weight.
    lost = in_row(np.isinf(radius) | (scores.may_have_overflowed & (value > 0) & (top_error > 1)))
    return masked(unknown(ball, lost), hidden)


def scaled_dot_product_attention(p: Precision, **args: Any) -> Expected:
    """2u·|ref| + the running error of the scores, their softmax, and its product with the values.
    A weight may move as far as the scores' errors let it, and be rounded to the data's type.
    A query that sees no key gives zeros or NaN.
    """
    call = read_attention(**args)
    out = attended(weights(*scores_of(call, p)), Ball.of(call.value, p))
    return out.rounded(largest_finite(call.value))


def attended(weight: Ball, value: Ball) -> Ball:
    # A kernel may divide last, and until then each weight can be as large as 1.
    overflows = ~(value.size.sum(-2, keepdims=True) <= value.p.sums.largest)
    return widened(matmul(stored(weight), value), may_be_nonfinite=overflows)


def scaled_dot_product_attention_gradient(
    p: Precision, upstream: Array, **args: Any
) -> dict[str, Expected]:
    """2u·|ref| + the running error of the backward pass. A kernel may compute the weights again
    from their logsumexp, and round each operand of a product to the data's type.
    """
    call = read_attention(**args)
    up, query, key, value = (Ball.of(x, p) for x in (upstream, call.query, call.key, call.value))
    scores, hidden = scores_of(call, p)
    weight = weights(scores, hidden, recomputed=True)
    # A kernel that divides last divides upstream first, by as much as the number of keys.
    lost = weight.shape[-1] * p.floor * (upstream != 0)
    up = widened(up, lost)
    to_weights = matmul(up, value.transposed)
    # Σ weight·to_weights is also Σ up·out, which is what a kernel without the weights takes.
    centre = (weight * masked(to_weights, hidden)).sum(-1, keepdims=True)
    from_out = (up * stored(attended(weights(scores, hidden), value))).sum(-1, keepdims=True)
    centre = either(centre, widened(from_out, may_be_nonfinite=~np.isfinite(from_out.value)))
    centre = widened(centre, lost.sum(-1, keepdims=True))
    # A dense kernel takes this difference for a hidden key too, where it may overflow.
    to_scores = masked(weight * (to_weights - centre), hidden)
    in_tensor = stored(to_scores)
    found = {
        "query": scaled_product(in_tensor, key, call.scale),
        "key": scaled_product(in_tensor.transposed, query, call.scale),
        "value": matmul(stored(weight).transposed, up),
    }
    if args["enable_gqa"]:
        found |= {name: by_head(found[name], args[name].shape[-3]) for name in ("key", "value")}
    if args["attn_mask"] is not None and is_floating(args["attn_mask"]):
        found["attn_mask"] = to_scores
    return {name: x.summed_to(args[name].shape).rounded() for name, x in found.items()}


def by_head(x: Ball, heads: int) -> Ball:
    """Sum over each group of the query's heads that share one key."""
    *batch, every, length, width = x.shape
    return x.map(lambda part: part.reshape(*batch, heads, every // heads, length, width)).sum(-3)
