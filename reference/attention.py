"""Attention: each query takes a mean of the values, weighted by how well it matches their keys."""

from dataclasses import dataclass
from math import prod, sqrt

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

from .arguments import Array, common_shape, data, flag, is_floating, number, quiet, with_axes
from .blocks import in_blocks
from .products import agree, fits


@quiet
def scaled_dot_product_attention(
    query: ArrayLike,
    key: ArrayLike,
    value: ArrayLike,
    attn_mask: ArrayLike | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    *,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> Array:
    """`softmax(query @ key.T * scale + mask) @ value`: (..., L, E), (..., S, E), (..., S, Ev).

    A boolean mask says which keys take part. A query for which none does gives zeros. With
    `enable_gqa`, each head of `key` and `value` serves a run of the query's heads.
    """
    call = read_attention(query, key, value, attn_mask, dropout_p, is_causal, scale, enable_gqa)
    *batch, queries, keys = call.mask.shape
    return in_blocks(
        lambda rows: weights_of(call.scores(rows)) @ call.value, queries, prod(batch) * keys, -2
    )


@dataclass(frozen=True)
class Attention:
    """A valid call, with a key and a value for each head of the query."""

    query: Array
    key: Array
    value: Array
    mask: Array
    """The numbers that are added to the scores, in the scores' shape."""
    scale: float

    def scores(self, rows: slice = slice(None)) -> Array:
        products = self.query[..., rows, :] @ self.key.swapaxes(-1, -2)
        return np.asarray(products * self.scale + self.mask[..., rows, :])


def weights_of(scores: Array) -> Array:
    """Return the softmax of each row, or zeros for a row whose scores are all −inf."""
    top = scores.max(-1, keepdims=True, initial=-np.inf)
    terms = np.exp(scores - top)
    return np.where(top == -np.inf, 0, terms / terms.sum(-1, keepdims=True))


def read_attention(
    query: ArrayLike,
    key: ArrayLike,
    value: ArrayLike,
    attn_mask: ArrayLike | None,
    dropout_p: float,
    is_causal: bool,
    scale: float | None,
    enable_gqa: bool,
) -> Attention:
    given, grouped = {"query": query, "key": key, "value": value}, flag("enable_gqa", enable_gqa)
    q, k, v = (
        with_axes(name, data(name, x), 2 + grouped).astype(np.float64) for name, x in given.items()
    )
    if number("dropout_p", dropout_p) != 0:
        raise ValueError(f"dropout_p must be 0, since dropout is random, but is {dropout_p}")
    agree("last", query=q.shape[-1], key=k.shape[-1])
    agree("sequence", key=k.shape[-2], value=v.shape[-2])
    if grouped:
        k, v = for_each_head("key", k, q.shape[-3]), for_each_head("value", v, q.shape[-3])
    batch = common_shape(query=q.shape[:-2], key=k.shape[:-2], value=v.shape[:-2])
    mask = read_mask(attn_mask, flag("is_causal", is_causal), (*batch, q.shape[-2], k.shape[-2]))
    factor = 1 / sqrt(max(q.shape[-1], 1)) if scale is None else float(number("scale", scale))
    return Attention(q, k, v, mask, factor)


def for_each_head(name: str, x: Array, heads: int) -> Array:
    own = x.shape[-3]
    if own == 0 or heads % own:
        raise ValueError(f"the {own} heads of {name} must divide the {heads} of query")
    return x.repeat(heads // own, -3)


def causal_mask(queries: int, keys: int) -> Array:
    """Return −inf above the diagonal. The rows are views of one line, and take no memory."""
    line = np.where(np.arange(queries + keys) < queries, 0, -np.inf)
    return sliding_window_view(line, keys)[:queries][::-1]


def read_mask(attn_mask: ArrayLike | None, causal: bool, shape: tuple[int, ...]) -> Array:
    if attn_mask is None:
        mask = causal_mask(*shape[-2:]) if causal else np.array(True)
    elif causal:
        raise ValueError("attn_mask cannot be given together with is_causal")
    else:
        mask = fits("attn_mask", data("attn_mask", attn_mask), shape)
    if mask.dtype != bool and not is_floating(mask):
        raise TypeError(f"attn_mask must be boolean or floating, not {mask.dtype}")
    return np.broadcast_to(np.where(mask, 0, -np.inf) if mask.dtype == bool else mask, shape)
