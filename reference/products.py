"""Products of tensors. Integers keep their type, and wrap."""

from math import prod

import numpy as np
from numpy.typing import ArrayLike

from .arguments import (
    Array,
    axis_of,
    common_shape,
    is_inexact,
    number,
    quiet,
    real_or_complex,
    with_axes,
    with_rank,
)
from .blocks import in_blocks


@quiet
def matmul(input: ArrayLike, other: ArrayLike) -> Array:
    """Multiply the matrices in the last two axes, and broadcast the axes before them.

    A vector counts as a row on the left and as a column on the right, and gives no axis.
    """
    a, b = with_axes("input", input), with_axes("other", other)
    agree("inner", input=a.shape[-1], other=b.shape[-min(b.ndim, 2)])
    common_shape(input=a.shape[:-2], other=b.shape[:-2])
    return np.asarray(a @ b)


@quiet
def bmm(input: ArrayLike, mat2: ArrayLike) -> Array:
    """Multiply (B, n, k) by (B, k, m). The batch does not broadcast."""
    return batch_product(input=input, mat2=mat2)


@quiet
def addmm(
    input: ArrayLike, mat1: ArrayLike, mat2: ArrayLike, *, beta: float = 1, alpha: float = 1
) -> Array:
    """Return `beta * input + alpha * (mat1 @ mat2)`. A `beta` of 0 ignores even a NaN."""
    a, b = operand("mat1", mat1, 2), operand("mat2", mat2, 2)
    agree("inner", mat1=a.shape[1], mat2=b.shape[0])
    return scaled_and_added(input, a @ b, beta, alpha)


@quiet
def baddbmm(
    input: ArrayLike, batch1: ArrayLike, batch2: ArrayLike, *, beta: float = 1, alpha: float = 1
) -> Array:
    """Return `beta * input + alpha * bmm(batch1, batch2)`. A `beta` of 0 ignores even a NaN."""
    return scaled_and_added(input, batch_product(batch1=batch1, batch2=batch2), beta, alpha)


def batch_product(**operands: ArrayLike) -> Array:
    (first, a), (second, b) = ((name, operand(name, x, 3)) for name, x in operands.items())
    agree("batch", **{first: len(a), second: len(b)})
    agree("inner", **{first: a.shape[2], second: b.shape[1]})
    return np.asarray(a @ b)


def scaled_and_added(input: ArrayLike, product: Array, beta: float, alpha: float) -> Array:
    added = fits("input", real_or_complex("input", input), product.shape)
    scaled = factor("alpha", alpha, product) * product
    times = factor("beta", beta, added)
    return np.asarray(scaled + (times * added if times else np.zeros_like(added)))


@quiet
def linear(input: ArrayLike, weight: ArrayLike, bias: ArrayLike | None = None) -> Array:
    """Return `input @ weight.T + bias`, for `input` (..., in) and `weight` (out, in) or (in,)."""
    x, w = with_axes("input", input), operand("weight", weight, 1, 2)
    agree("last", input=x.shape[-1], weight=w.shape[-1])
    out = np.asarray(x @ w.T)
    if bias is None:
        return out
    return np.asarray(out + fits("bias", real_or_complex("bias", bias), out.shape))


@quiet
def bilinear(
    input1: ArrayLike, input2: ArrayLike, weight: ArrayLike, bias: ArrayLike | None = None
) -> Array:
    """`out[..., o] = input1[..., :] @ weight[o] @ input2[..., :] + bias[o]`.

    Paddle's `bias` is a row, of shape (1, out).
    """
    a, b = with_axes("input1", input1), with_axes("input2", input2)
    w = operand("weight", weight, 3)
    if a.shape[:-1] != b.shape[:-1]:
        raise ValueError(f"input1 {a.shape} and input2 {b.shape} may differ only in the last axis")
    agree("matching", input1=a.shape[-1], weight=w.shape[1])
    agree("matching", input2=b.shape[-1], weight=w.shape[2])
    count = prod(a.shape[:-1])
    left, right = a.reshape(count, w.shape[1], 1), b.reshape(count, 1, w.shape[2])
    out = in_blocks(lambda rows: on_pairs(left[rows] * right[rows], w), count, prod(w.shape[1:]))
    out = out.reshape(*a.shape[:-1], len(w))
    if bias is None:
        return out
    offsets = real_or_complex("bias", bias)
    if offsets.shape not in ((len(w),), (1, len(w))):
        raise ValueError(f"bias must have {len(w)} values, but has shape {offsets.shape}")
    return np.asarray(out + offsets.ravel())


@quiet
def dot(input: ArrayLike, tensor: ArrayLike) -> Array:
    """`out = Σₖ input[k] * tensor[k]`."""
    a, b = operand("input", input, 1), operand("tensor", tensor, 1)
    if len(a) != len(b):
        raise ValueError(f"input has {len(a)} elements, but tensor has {len(b)}")
    return np.asarray(a @ b)


@quiet
def outer(input: ArrayLike, vec2: ArrayLike) -> Array:
    """`out[i, j] = input[i] * vec2[j]`."""
    return np.asarray(operand("input", input, 1)[:, None] * operand("vec2", vec2, 1))


@quiet
def kron(input: ArrayLike, other: ArrayLike) -> Array:
    """Each element of `input` becomes a block: its multiple of `other`."""
    a, b = interleaved(real_or_complex("input", input), real_or_complex("other", other))
    return as_blocks(np.asarray(a * b))


@quiet
def cross(input: ArrayLike, other: ArrayLike, dim: int | None = None) -> Array:
    """Return the cross product along `dim`, by default the first axis of length 3 in `input`."""
    a, b, axis = read_cross(input, other, dim)
    ahead, behind = (np.roll(a, -i, axis) * np.roll(b, i, axis) for i in (1, -1))
    return np.asarray(ahead - behind)


def on_pairs(pairs: Array, weight: Array) -> Array:
    """Sum the products of `pairs` (..., i, j) and `weight` (o, i, j), which gives (..., o)."""
    count = prod(weight.shape[1:])
    flat = pairs.reshape(*pairs.shape[:-2], count)
    return np.asarray(flat @ weight.reshape(len(weight), count).T)


def interleaved(a: Array, b: Array) -> tuple[Array, Array]:
    """Reshape `a` to (a₀, 1, a₁, 1, …) and `b` to (1, b₀, 1, b₁, …), aligned on the right."""
    rank = max(a.ndim, b.ndim)
    first, second = ((1,) * (rank - x.ndim) + x.shape for x in (a, b))
    return (
        a.reshape([n for length in first for n in (length, 1)]),
        b.reshape([n for length in second for n in (1, length)]),
    )


def as_blocks(x: Array) -> Array:
    return x.reshape([m * n for m, n in zip(x.shape[::2], x.shape[1::2], strict=True)])


def read_cross(input: ArrayLike, other: ArrayLike, dim: int | None) -> tuple[Array, Array, int]:
    a = with_axes("input", input)
    b = operand("other", other, a.ndim)
    if dim is None and 3 not in a.shape:
        raise ValueError(f"input needs an axis of length 3, but has shape {a.shape}")
    axis = a.shape.index(3) if dim is None else axis_of("dim", dim, a.ndim)
    if (lengths := (a.shape[axis], b.shape[axis])) != (3, 3):
        raise ValueError(f"input and other must have length 3 in dim {axis}, not {lengths}")
    common_shape(input=a.shape, other=b.shape)
    return a, b, axis


def operand(name: str, value: ArrayLike, *ranks: int) -> Array:
    return with_rank(name, real_or_complex(name, value), *ranks)


def agree(which: str, **lengths: int) -> None:
    if len(set(lengths.values())) > 1:
        listing = " and ".join(f"{n} in {name}" for name, n in lengths.items())
        raise ValueError(f"the {which} axes must have one length, but have {listing}")


def fits(name: str, x: Array, shape: tuple[int, ...]) -> Array:
    pairs = zip(x.shape[::-1], shape[::-1], strict=False)
    if x.ndim > len(shape) or any(own not in (1, wanted) for own, wanted in pairs):
        raise ValueError(f"{name} of shape {x.shape} does not broadcast to {shape}")
    return x


def factor(name: str, value: float, x: Array) -> Array:
    """Return `value` in the type of `x`, which it will multiply."""
    given = number(name, value)
    if not is_inexact(x) and not float(given).is_integer():
        raise TypeError(f"{name} must be an integer for tensors of {x.dtype}, not {given}")
    return np.asarray(given).astype(x.dtype)
