"""Products that are one einsum each, and the trace. Integers wrap."""

from collections.abc import Sequence
from string import ascii_letters
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .arguments import (
    Array,
    axes_of,
    axis_of,
    common_shape,
    integer,
    is_inexact,
    quiet,
    real_or_complex,
    with_rank,
)
from .contraction import einsum
from .products import agree, operand

Einsum = tuple[str, list[Array]]
"""An equation and its operands."""


def over_axes(a: Array, b: Array, first: Sequence[int], second: Sequence[int]) -> Einsum:
    """Sum the products over these pairs of axes. The other axes of `a` come before those of `b`."""
    left, right = ascii_letters[: a.ndim], list(ascii_letters[a.ndim :][: b.ndim])
    for i, j in zip(first, second, strict=True):
        right[j] = left[i]
    out = [label for label in (*left, *right) if (label in left) != (label in right)]
    return f"{left},{''.join(right)}->{''.join(out)}", [a, b]


def tensordot_axes(a: Array, b: Array, dims: Any) -> tuple[Sequence[int], Sequence[int]]:
    if isinstance(dims, np.ndarray):
        dims = dims.item() if dims.size == 1 else dims.tolist()
    if not isinstance(dims, list | tuple):
        if (count := integer("dims", dims, 0)) > min(a.ndim, b.ndim):
            raise ValueError(f"dims is {count}, but a has {a.ndim} axes and b has {b.ndim}")
        return range(a.ndim - count, a.ndim), range(count)
    if len(dims) != 2:
        raise ValueError(f"dims must be a number or two lists of axes, not {dims!r}")
    first, second = axes_of("dims", dims[0], a.ndim), axes_of("dims", dims[1], b.ndim)
    if len(first) != len(second) or len(first) > min(a.ndim, b.ndim):
        raise ValueError(f"dims must pair axes of a with axes of b, but is {dims!r}")
    return first, second


def read_tensordot(a: ArrayLike, b: ArrayLike, dims: Any) -> Einsum:
    x, y = real_or_complex("a", a), real_or_complex("b", b)
    return over_axes(x, y, *tensordot_axes(x, y, dims))


def read_inner(input: ArrayLike, other: ArrayLike) -> Einsum:
    a, b = real_or_complex("input", input), real_or_complex("other", other)
    if not (a.ndim and b.ndim):
        return over_axes(a, b, [], [])
    agree("last", input=a.shape[-1], other=b.shape[-1])
    return over_axes(a, b, [-1], [-1])


def read_mv(input: ArrayLike, vec: ArrayLike) -> Einsum:
    a, x = operand("input", input, 2), operand("vec", vec, 1)
    agree("inner", input=a.shape[1], vec=len(x))
    return "ik,k->i", [a, x]


def read_multi_dot(tensors: Sequence[ArrayLike]) -> Einsum:
    if not isinstance(tensors, list | tuple) or len(tensors) < 2:
        raise ValueError("tensors must be a list of at least two tensors")
    chain, last = [real_or_complex("tensors", x) for x in tensors], len(tensors) - 1
    for i, x in enumerate(chain):
        with_rank(f"tensors[{i}]", x, *((1, 2) if i in (0, last) else (2,)))
        if i and chain[i - 1].shape[-1] != len(x):
            raise ValueError(f"tensors of shapes {[x.shape for x in chain]} cannot be multiplied")
    terms = [ascii_letters[i : i + 2] for i in range(len(chain))]
    terms[0], terms[-1] = terms[0][2 - chain[0].ndim :], terms[-1][: chain[-1].ndim]
    return f"{','.join(terms)}->{terms[0][:-1]}{terms[-1][1:]}", chain


def read_vecdot(x: ArrayLike, y: ArrayLike, dim: int) -> Einsum:
    a, b = real_or_complex("x", x), real_or_complex("y", y)
    if not (is_inexact(a) and is_inexact(b)):
        raise TypeError(f"x and y must be floating or complex, not {a.dtype} and {b.dtype}")
    rank = len(common_shape(x=a.shape, y=b.shape))
    labels, axis = ascii_letters[:rank], axis_of("dim", dim, rank)
    left, right = (labels[rank - each.ndim :] for each in (a, b))
    return f"{left},{right}->{labels[:axis]}{labels[axis + 1 :]}", [np.asarray(a.conj()), b]


def tensordot(a: ArrayLike, b: ArrayLike, dims: Any = 2) -> Array:
    """Sum the products over the last `dims` axes of `a` and the first of `b`, or over two lists.

    A summed axis of length 1 is broadcast.
    """
    return einsum(*read_tensordot(a, b, dims))


def inner(input: ArrayLike, other: ArrayLike) -> Array:
    """Sum the products over the last axis of both. A 0-d tensor only scales the other one."""
    return einsum(*read_inner(input, other))


def mv(input: ArrayLike, vec: ArrayLike) -> Array:
    """`out[i] = Σₖ input[i, k] * vec[k]`."""
    return einsum(*read_mv(input, vec))


def linalg_multi_dot(tensors: Sequence[ArrayLike]) -> Array:
    """Multiply a chain of matrices. The first may be a vector, and so may the last."""
    return einsum(*read_multi_dot(tensors))


def linalg_vecdot(x: ArrayLike, y: ArrayLike, *, dim: int = -1) -> Array:
    """Σ conj(x)·y along `dim`, after broadcasting."""
    return einsum(*read_vecdot(x, y, dim))


@quiet
def trace(input: ArrayLike) -> Array:
    """The sum of a matrix's diagonal. That of integers is int64."""
    x = operand("input", input, 2)
    return np.asarray(x.diagonal().sum(dtype=x.dtype if is_inexact(x) else np.int64))
