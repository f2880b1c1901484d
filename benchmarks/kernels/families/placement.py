"""Kernels that write through NumPy's views, and that reduce one slice or bag after another."""

from itertools import pairwise
from typing import Any

import numpy as np

from ..kernel import Array
from ..moving import Plain, adjoint, assigned, mover
from .shape import cells

COMBINE = {"prod": np.multiply, "mean": np.add, "amax": np.maximum, "amin": np.minimum}


def slices(x: Array, dim: int) -> Array:
    return np.moveaxis(np.atleast_1d(x), dim, 0)


def index_copy(input: Array, dim: int, index: Array, source: Array) -> Array:
    out = np.atleast_1d(input).copy()
    slices(out, dim)[index.ravel()] = slices(source, dim)
    return out.reshape(input.shape)


def index_reduce(
    input: Array, dim: int, index: Array, source: Array, reduce: str, include_self: bool
) -> Array:
    floating = "float" in input.dtype.name
    out = np.atleast_1d(input).astype(np.float64 if floating else input.dtype)
    own, sent, index = slices(out, dim), slices(source, dim).astype(out.dtype), index.ravel()
    order = index.argsort()
    named, starts = np.unique(index[order], return_index=True)
    for at, members in zip(named, np.split(order, starts[1:]), strict=False):
        terms = np.concatenate([own[at : at + include_self], sent[members]])
        total, count = COMBINE[reduce].reduce(terms, dtype=out.dtype), np.int64(len(terms))
        own[at] = total if reduce != "mean" else total / count if floating else total // count
    return out.astype(input.dtype).reshape(input.shape)


def slice_scatter(input: Array, src: Array, dim: int, start: Any, end: Any, step: int) -> Array:
    out = input.copy()
    slices(out, dim)[start:end:step] = slices(src, dim)
    return out


def select_scatter(input: Array, src: Array, dim: int, index: int) -> Array:
    out = input.copy()
    slices(out, dim)[index] = src
    return out


def diagonal_scatter(input: Array, src: Array, offset: int, dim1: int, dim2: int) -> Array:
    out, at = input.copy(), cells(input.shape[dim1], input.shape[dim2], offset)
    np.moveaxis(out, (dim1, dim2), (-2, -1))[..., *at] = src
    return out


def as_strided(input: Array, size: Any, stride: Any, storage_offset: int | None) -> Array:
    at = np.array(storage_offset or 0)
    for length, step in zip(size, stride, strict=True):
        at = at[..., None] + np.arange(length) * step
    return input.ravel()[at]


def embedding_bag(
    input: Array, weight: Array, offsets: Any, mode: str, counts_padding: bool = False, **args: Any
) -> Array:
    if args["max_norm"] is not None:
        raise NotImplementedError("no max_norm")
    index, factors = input.ravel(), args["per_sample_weights"]
    terms = weight.astype(np.float64)[index]
    terms = terms if factors is None else terms * factors.astype(np.float64).reshape(-1, 1)
    starts = np.arange(len(input)) * input.shape[1] if offsets is None else offsets
    edges = starts if args["include_last_offset"] else [*starts, index.size]
    padding = -1 if args["padding_idx"] is None else args["padding_idx"] % len(weight)
    out = np.zeros((len(edges) - 1, weight.shape[1]))
    for bag, (start, end) in enumerate(pairwise(edges)):
        if len(rows := terms[start:end][index[start:end] != padding]):
            count = (end - start if counts_padding else len(rows)) if mode == "mean" else 1
            out[bag] = rows.max(0) if mode == "max" else rows.sum(0) / count
    return out.astype(weight.dtype)


COPY = mover("index_copy", index_copy, "input", "source")
SLICE = mover("slice_scatter", slice_scatter, "input", "src")
SELECT = mover("select_scatter", select_scatter, "input", "src")
DIAGONAL = mover("diagonal_scatter", diagonal_scatter, "input", "src")
REDUCE, BAG = Plain("index_reduce", index_reduce), Plain("embedding_bag", embedding_bag)
STRIDED = mover("as_strided", as_strided)

CORRECT = [plain.kernel for plain in (COPY, REDUCE, SLICE, SELECT, DIAGONAL, STRIDED, BAG)]
FAULTY = [
    COPY.misreading("index-in-8-bits", "size", index=lambda index: index.astype(np.uint8)),
    REDUCE.misreading("self-always-included", "mode", include_self=lambda _: True),
    SLICE.with_backward(
        "overwritten-input-gets-a-gradient",
        lambda upstream, **a: (
            adjoint(slice_scatter, "input", "src")(upstream, **a) | {"input": upstream}
        ),
    ),
    SELECT.misreading("negative-index-clamped", "mode", index=lambda index: max(index, 0)),
    DIAGONAL.misreading("negative-zero-lost", "special", src=lambda x: x + np.zeros_like(x)),
    STRIDED.with_backward("overlaps-not-added", adjoint(as_strided, "input", gather=assigned)),
    BAG.running("padding-counted", "mode", lambda **a: embedding_bag(**a, counts_padding=True)),
]
