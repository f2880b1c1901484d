"""Attention with several heads, between its input and output projections."""

from math import prod, sqrt
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .arguments import Array, flag, integer, number, with_rank
from .steps import (
    Follower,
    Tensor,
    baddbmm,
    blocks,
    bmm,
    cat,
    expand,
    linear,
    mean,
    of_any_shape,
    optional,
    reshape,
    softmax,
    tensor,
    transpose,
)


def additive_mask(name: str, mask: Any, *shape: int) -> Tensor:
    """Read a mask as the numbers that it adds to the scores. True hides a key."""
    if not isinstance(mask, Follower):
        if (mask := np.asarray(mask)).dtype.kind in "iu":
            raise TypeError(f"{name} must be boolean or floating, not {mask.dtype}")
        mask = np.where(mask, -np.inf, 0) if mask.dtype == bool else mask
    return tensor(name, mask, *shape)


def read_masks(
    attn_mask: Any, padding: Any, is_causal: bool, batch: tuple[int, ...], *lengths: int
) -> Tensor:
    """Return the sum of both masks, as (batch·heads, queries, keys)."""
    (heads, queries, keys), (samples,) = lengths, batch or (1,)
    shape, parts = (samples * heads, queries, keys), []
    if attn_mask is not None:
        own = shape if of_any_shape("attn_mask", attn_mask).ndim == 3 else shape[1:]
        parts.append(expand(additive_mask("attn_mask", attn_mask, *own), size=shape))
    if is_causal and not isinstance(attn_mask, Follower):
        causal = np.where(np.tri(queries, keys, dtype=bool), 0, -np.inf)
        if not parts or not (parts[0] == causal).all():
            raise ValueError("is_causal says that attn_mask is the causal mask, but it is not")
    if padding is not None:
        x = reshape(
            additive_mask("key_padding_mask", padding, *batch, keys), shape=(samples, 1, 1, keys)
        )
        parts.append(reshape(expand(x, size=(samples, heads, queries, keys)), shape=shape))
    return sum(parts[1:], parts[0]) if parts else np.zeros(shape)


def projected(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    """Apply a linear layer to (length, batch, width), or to (length, width)."""
    *rows, width = x.shape
    flat = reshape(x, shape=(prod(rows), width))
    return reshape(linear(flat, weight, bias), shape=(*rows, weight.shape[0]))


@np.errstate(all="ignore")
def multi_head_attention_forward(
    query: ArrayLike,
    key: ArrayLike,
    value: ArrayLike,
    embed_dim_to_check: int,
    num_heads: int,
    in_proj_weight: ArrayLike | None,
    in_proj_bias: ArrayLike | None,
    bias_k: ArrayLike | None,
    bias_v: ArrayLike | None,
    add_zero_attn: bool,
    dropout_p: float,
    out_proj_weight: ArrayLike,
    out_proj_bias: ArrayLike | None,
    training: bool = True,
    key_padding_mask: ArrayLike | None = None,
    need_weights: bool = True,
    attn_mask: ArrayLike | None = None,
    use_separate_proj_weight: bool = False,
    q_proj_weight: ArrayLike | None = None,
    k_proj_weight: ArrayLike | None = None,
    v_proj_weight: ArrayLike | None = None,
    static_k: ArrayLike | None = None,
    static_v: ArrayLike | None = None,
    average_attn_weights: bool = True,
    is_causal: bool = False,
) -> tuple[Array, ...]:
    """Return the output and, with `need_weights`, the attention weights.

    The inputs are (length, batch, width), or have no batch. Each is projected and cut into heads.
    `static_k` and `static_v` take the place of such heads. `bias_k` and `bias_v` are one more key
    and value, and `add_zero_attn` adds a pair of zeros. No mask hides those. True in a mask hides a
    key, and a query that sees no key gives NaN. `is_causal` promises that `attn_mask` is causal.
    """
    if flag("training", training) and number("dropout_p", dropout_p) != 0:
        raise ValueError(f"dropout_p must be 0 in training, since it is random, but is {dropout_p}")
    embed = integer("embed_dim_to_check", embed_dim_to_check, 1)
    heads = integer("num_heads", num_heads, 1)
    if embed % heads:
        raise ValueError(f"num_heads, which is {heads}, must divide the width {embed}")
    batch = with_rank("query", of_any_shape("query", query), 2, 3).shape[1:-1]
    q, k = tensor("query", query, None, *batch, embed), tensor("key", key, None, *batch, None)
    inputs = q, k, tensor("value", value, k.shape[0], *batch, None)
    (samples,), queries, width = batch or (1,), q.shape[0], embed // heads

    if flag("use_separate_proj_weight", use_separate_proj_weight):
        weights = q_proj_weight, k_proj_weight, v_proj_weight
    else:
        weights = blocks(tensor("in_proj_weight", in_proj_weight, 3 * embed, embed), *[embed] * 3)
    bias = optional("in_proj_bias", in_proj_bias, 3 * embed)
    biases = [None] * 3 if bias is None else blocks(bias, *[embed] * 3)

    def in_heads(x: Tensor) -> Tensor:
        return transpose(reshape(x, shape=(x.shape[0], samples * heads, width)), dim0=0, dim1=1)

    q, k, v = (
        in_heads(projected(x, tensor(f"{name}_proj_weight", w, embed, x.shape[-1]), b))
        for name, x, w, b in zip("qkv", inputs, weights, biases, strict=True)
    )
    k = k if static_k is None else tensor("static_k", static_k, samples * heads, None, width)
    v = v if static_v is None else tensor("static_v", static_v, samples * heads, None, width)
    if (keys := k.shape[1]) != v.shape[1]:
        raise ValueError(f"there are {keys} keys, but {v.shape[1]} values")
    causal = flag("is_causal", is_causal)
    mask = read_masks(attn_mask, key_padding_mask, causal, batch, heads, queries, keys)

    more = []
    if bias_k is not None or bias_v is not None:
        if static_k is not None or static_v is not None:
            raise ValueError("bias_k and bias_v cannot be added to static_k or static_v")
        both = tensor("bias_k", bias_k, 1, 1, embed), tensor("bias_v", bias_v, 1, 1, embed)
        more.append([in_heads(expand(x, size=(1, samples, embed))) for x in both])
    if flag("add_zero_attn", add_zero_attn):
        more.append([np.zeros((samples * heads, 1, width))] * 2)
    for one_key, one_value in more:
        k, v = cat([k, one_key], dim=1), cat([v, one_value], dim=1)
        mask = cat([mask, np.zeros((samples * heads, queries, 1))], dim=2)

    shares = softmax(baddbmm(mask, q, transpose(k, dim0=1, dim1=2), alpha=1 / sqrt(width)), dim=2)
    joined = reshape(transpose(bmm(shares, v), dim0=0, dim1=1), shape=(queries, *batch, embed))
    w = tensor("out_proj_weight", out_proj_weight, None, embed)
    out = projected(joined, w, optional("out_proj_bias", out_proj_bias, w.shape[0]))
    if not flag("need_weights", need_weights):
        return (out,)
    shares = reshape(shares, shape=(*batch, heads, *shares.shape[1:]))
    averaged = flag("average_attn_weights", average_attn_weights)
    return out, mean(shares, dim=len(batch)) if averaged else shares
