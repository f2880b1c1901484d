"""Kernels that select by an index or a mask, search and count, in the data's own precision."""

from typing import Any

import numpy as np

from ..kernel import Array, Gradients
from ..moving import Plain, added, adjoint, assigned, mover
from ..slips import as_contiguous, via_float32


def front(x: Array, dim: int) -> Array:
    return np.moveaxis(np.atleast_1d(x), dim, 0)


def index_select(input: Array, dim: int, index: Array) -> Array:
    return np.moveaxis(front(input, dim)[index.ravel()], 0, dim) if input.ndim else input


def index_add(input: Array, dim: int, index: Array, source: Array, alpha: float) -> Array:
    out = input.copy()
    for place, part in reversed([*zip(index.ravel(), front(source, dim), strict=True)]):
        front(out, dim)[place] += part * input.dtype.type(alpha)
    return out


def index_add_backward(
    upstream: Array, dim: int, index: Array, alpha: float, **_: Any
) -> Gradients:
    sent = index_select(upstream, dim, index) * upstream.dtype.type(alpha)
    return {"input": upstream, "source": np.asarray(sent)}


def index_fill(input: Array, dim: int, index: Array, value: Any) -> Array:
    out = input.copy()
    for place in index.ravel():
        front(out, dim)[place] = value
    return out


def take(input: Array, index: Array) -> Array:
    return input.flat[index.ravel()].reshape(index.shape)


def take_along_dim(input: Array, indices: Array, dim: int | None) -> Array:
    if dim is None:
        return take(input, indices).ravel()
    place = list(np.indices(input.shape, sparse=True))
    place[dim] = indices
    return input[tuple(place)]


def where(condition: Array, input: Any, other: Any) -> Array:
    typed = [x.dtype for x in (input, other) if isinstance(x, np.ndarray)]
    dtype = typed[0] if typed else np.float32 if isinstance(input, float) else type(input)
    return np.choose(condition, [np.array(other, dtype), np.array(input, dtype)])


def masked_fill(input: Array, mask: Array, value: Any) -> Array:
    return where(~mask, input, value)


def masked_select(input: Array, mask: Array) -> Array:
    x, chosen = np.broadcast_arrays(input, mask)
    return x.ravel().compress(chosen.ravel())


def masked_scatter(input: Array, mask: Array, source: Array) -> Array:
    x, chosen = np.broadcast_arrays(input, mask)
    out, at = x.flatten(), np.flatnonzero(chosen)
    out[at] = source.flat[: at.size]
    return out.reshape(x.shape)


def embedding(input: Array, weight: Array, max_norm: Any, norm_type: float, **_: Any) -> Array:
    """It scales a row to max_norm itself, with nothing added to the norm."""
    own = weight.dtype.type
    for row in () if max_norm is None else np.unique(input):
        size = abs(weight[row])
        if norm_type == np.inf:
            norm = size.max(initial=0)
        else:
            norm = (size ** own(norm_type)).sum(dtype=own) ** own(1 / norm_type)
        if norm > own(max_norm):
            weight[row] *= own(max_norm) / norm
    return np.asarray(weight[input])


def embedding_backward(
    upstream: Array,
    input: Array,
    weight: Array,
    padding_idx: Any,
    scale_grad_by_freq: bool,
    **_: Any,
) -> Gradients:
    gradient, rows = np.zeros(weight.shape, weight.dtype), input.ravel()
    np.add.at(gradient, rows, upstream.reshape(rows.size, weight.shape[1]))
    if scale_grad_by_freq:
        counts = np.bincount(rows, minlength=len(weight)).clip(1)
        gradient = (gradient / counts[:, None]).astype(weight.dtype)
    if padding_idx is not None:
        gradient[padding_idx] = 0
    return {"weight": gradient}


def searchsorted(
    sorted_sequence: Array, values: Any, out_int32: bool, right: bool, side: Any, sorter: Any
) -> Array:
    """Bisection of all values at once. A NaN ends up first."""
    rows, x = sorted_sequence, np.array(values, sorted_sequence.dtype)
    rows = rows if sorter is None else np.take_along_axis(rows, sorter, -1)
    before, length = np.less_equal if right or side == "right" else np.less, rows.shape[-1]
    found = np.zeros(x.shape, np.int64)
    for bit in reversed(range(length.bit_length())):
        ahead = np.minimum(found + 2**bit, length)
        last = rows[ahead - 1] if rows.ndim == 1 else np.take_along_axis(rows, ahead - 1, -1)
        found = np.where(before(last, x), ahead, found)
    return found.astype(np.int32 if out_int32 else np.int64)


def bucketize(input: Any, boundaries: Array, out_int32: bool, right: bool) -> Array:
    return searchsorted(boundaries, input, out_int32, right, None, None)


def nonzero(input: Array, as_tuple: bool) -> Any:
    x = np.atleast_1d(input)
    places = np.indices(x.shape, np.int64).reshape(x.ndim, x.size)[:, (x != 0).ravel()]
    return tuple(places) if as_tuple else places[: input.ndim].T


def bincount(input: Array, weights: Array | None, minlength: int) -> Array:
    bins = max(int(input.max()) + 1 if input.size else 0, minlength)
    return added((bins,), input, np.ones(input.size, np.int64) if weights is None else weights)


def index_add_once(input: Array, dim: int, index: Array, source: Array, alpha: float) -> Array:
    out = input.copy()
    front(out, dim)[index.ravel()] += front(source, dim) * input.dtype.type(alpha)
    return out


def fill_counts_repeats(upstream: Array, **args: Any) -> Gradients:
    total = index_select(upstream, args["dim"], args["index"]).sum(dtype=upstream.dtype)
    gradients = adjoint(index_fill, "input", "value")(upstream, **args)
    return gradients | ({"value": np.asarray(total)} if "value" in gradients else {})


def where_by_product(condition: Array, input: Any, other: Any) -> Array:
    first, second = (where(np.array(pick), input, other) for pick in (True, False))
    return np.asarray(first * condition + second * ~condition).astype(first.dtype)


def wrapping(input: Array, index: Array) -> Array:
    return take(input, index % max(input.size, 1))


def through_float32(x: Any) -> Any:
    if isinstance(x, np.ndarray):
        return via_float32(x)
    return float(np.float32(x)) if isinstance(x, float) else x


def without_nan(x: Array) -> Array:
    return np.where(np.isnan(x), np.zeros_like(x), x)


def padding_trained(**args: Any) -> Gradients:
    """The row is compared with padding_idx as it was given."""
    missed = args["padding_idx"] is not None and args["padding_idx"] < 0
    return embedding_backward(**args | ({"padding_idx": None} if missed else {}))


SELECT, TAKE = mover("index_select", index_select), mover("take", take)
ADD = Plain("index_add", index_add, index_add_backward)
FILL = mover("index_fill", index_fill, "input", "value")
ALONG = mover("take_along_dim", take_along_dim)
MASKED_FILL = mover("masked_fill", masked_fill, "input", "value")
MASKED_SELECT = mover("masked_select", masked_select)
SCATTER = mover("masked_scatter", masked_scatter, "input", "source")
WHERE = mover("where", where, "input", "other")
EMBEDDING = Plain("embedding", embedding, embedding_backward)
SEARCH, BUCKETIZE = Plain("searchsorted", searchsorted), Plain("bucketize", bucketize)
NONZERO, BINCOUNT = Plain("nonzero", nonzero), Plain("bincount", bincount)

CORRECT = [
    plain.kernel
    for group in (
        (SELECT, ADD, FILL, TAKE, ALONG, EMBEDDING),
        (MASKED_FILL, MASKED_SELECT, SCATTER, WHERE),
        (SEARCH, BUCKETIZE, NONZERO, BINCOUNT),
    )
    for plain in group
]
FAULTY = [
    SELECT.with_backward("repeats-lost", adjoint(index_select, "input", gather=assigned)),
    SELECT.misreading("index-in-8-bits", "size", index=lambda index: index.astype(np.uint8)),
    ADD.running("repeats-added-once", "mode", index_add_once),
    ADD.misreading("alpha-in-float32", "precision", alpha=through_float32),
    FILL.with_backward("repeats-counted-twice", fill_counts_repeats),
    TAKE.running("index-wraps", "invalid", wrapping),
    TAKE.misreading("as-if-dense", "layout", input=as_contiguous),
    ALONG.misreading("negative-index-clamped", "mode", indices=lambda index: index.clip(0)),
    MASKED_FILL.misreading("value-in-float32", "precision", value=through_float32),
    MASKED_SELECT.misreading("mask-as-if-dense", "layout", mask=as_contiguous),
    SCATTER.misreading("source-as-if-dense", "layout", source=as_contiguous),
    WHERE.running("blends-by-products", "special", where_by_product),
    EMBEDDING.with_backward("negative-padding-row-trained", padding_trained),
    EMBEDDING.misreading("renorms-a-copy", "contract", weight=np.copy),
    SEARCH.misreading("side-ignored", "mode", side=lambda side: None),
    BUCKETIZE.misreading("input-in-float32", "precision", input=through_float32),
    NONZERO.misreading("nan-is-zero", "special", input=without_nan),
    BINCOUNT.misreading("weights-in-float32", "precision", weights=through_float32),
]
