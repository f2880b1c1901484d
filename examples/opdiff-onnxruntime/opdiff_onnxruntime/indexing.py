"""GatherElements, ScatterElements and OneHot."""

import numpy as np

from .graph import Array, Node, ints, node
from .session import run

REDUCTIONS = {"sum": "add", "prod": "mul", "amax": "max", "amin": "min"}


def gather(input: Array, dim: int, index: Array) -> Array:
    return run(shaped_like(index, node("GatherElements", ranked(input), ranked(index), axis=dim)))


def scatter(input: Array, dim: int, index: Array, src: Array | float) -> Array:
    updates = src if isinstance(src, np.ndarray) else np.full(index.shape, src, input.dtype)
    return scatter_elements(input, dim, index, updates, "none")


def scatter_add(input: Array, dim: int, index: Array, src: Array) -> Array:
    return scatter_elements(input, dim, index, src, "add")


def scatter_reduce(input: Array, dim: int, index: Array, src: Array, reduce: str) -> Array:
    """`include_self` is not declared, as ScatterElements always includes its input."""
    if reduce == "mean":
        raise NotImplementedError("ScatterElements has no mean before opset 29")
    return scatter_elements(input, dim, index, src, REDUCTIONS[reduce])


def one_hot(tensor: Array, num_classes: int = -1) -> Array:
    depth = ints(num_classes)
    if num_classes == -1:
        depth = node("Add", node("ReduceMax", tensor, keepdims=0), ints(1))
    return run(shaped_like(tensor, node("OneHot", ranked(tensor), depth, ints(0, 1))))


def scatter_elements(input: Array, dim: int, index: Array, src: Array, reduction: str) -> Array:
    updates = ranked(src)
    if src.shape != index.shape and src.ndim == index.ndim:
        # ONNX wants the updates in the index's shape, where torch reads a corner of them.
        updates = node("Slice", src, ints(*[0] * src.ndim), ints(*index.shape))
    out = node(
        "ScatterElements", ranked(input), ranked(index), updates, axis=dim, reduction=reduction
    )
    return run(shaped_like(input, out))


def ranked(x: Array) -> Node | Array:
    """These operators need an axis, so a 0-d tensor gets one."""
    return x if x.ndim else node("Unsqueeze", x, ints(0))


def shaped_like(x: Array, out: Node) -> Node:
    return out if x.ndim else node("Squeeze", out, ints(0))
