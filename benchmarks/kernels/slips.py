"""Low-level mistakes that any operator can make: in memory, in loops and in number formats."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .arithmetic import is_floating, masked
from .kernel import Array


def storage(x: Array) -> tuple[Array, int]:
    """The memory that `x` is a view of, and the element at which `x` starts."""
    root, owner = x, x.base
    while owner is not None:
        if isinstance(owner, np.ndarray) and owner.flags.forc:
            root = owner
        elif isinstance(owner, bytes | bytearray):
            root = np.frombuffer(owner, np.uint8)
        owner = getattr(owner, "base", None)
    raw = root.ravel("K").view(np.uint8)
    memory = raw[: raw.size // x.itemsize * x.itemsize].view(x.dtype)
    return memory, (x.ctypes.data - root.ctypes.data) // x.itemsize


def read(x: Array, strides: Sequence[int], from_start: bool = False) -> Array:
    """Walk the memory of `x` by other byte strides. A read past its end wraps, and is harmless."""
    if x.size == 0:
        return x
    memory, offset = storage(x)
    places = zip(np.indices(x.shape, sparse=True), strides, strict=True)
    address = sum(i * (stride // x.itemsize) for i, stride in places) + (
        0 if from_start else offset
    )
    return np.asarray(memory.take(address, mode="wrap"))


def as_contiguous(x: Array) -> Array:
    return read(x, np.empty(x.shape, x.dtype).strides)


def unit_inner_stride(x: Array) -> Array:
    return read(x, (*x.strides[:-1], x.itemsize)) if x.ndim else x


def without_offset(x: Array) -> Array:
    return read(x, x.strides, from_start=True)


def dense_as_contiguous(x: Array) -> Array:
    """Takes a permuted tensor with no gaps, such as a channels-last one, for a contiguous one."""
    dense = x.transpose(np.argsort(x.strides)[::-1]).flags.c_contiguous
    return as_contiguous(x) if dense else x


def zero_stride_as_dense(x: Array) -> Array:
    dense = np.empty(x.shape, x.dtype).strides
    return read(x, [own or other for own, other in zip(x.strides, dense, strict=True)])


def without_tail(x: Array, axis: int, tile: int) -> Array:
    """Zeros where a loop over whole tiles leaves off. A short axis takes a scalar path."""
    size = x.shape[axis]
    done = np.arange(size) < (size // tile * tile or size)
    return np.moveaxis(masked(done, np.moveaxis(x, axis, -1)), -1, axis)


def first_only(x: Array, count: int) -> Array:
    """Zeros beyond the elements that one launch covers."""
    return masked((np.arange(x.size) < count).reshape(x.shape), x)


def last_write(right: Any, size: int, index: Array, rows: Array) -> Array:
    """Stores where it should add."""
    out = np.zeros((size, rows.shape[1]), rows.dtype)
    out[index] = rows
    return out


def narrow(index: Array, dtype: Any) -> Array:
    """An index kept in too few bits. It stays within the tensor."""
    return np.maximum(index.astype(dtype).astype(np.int64), np.minimum(index, 0))


def via_float32(x: Array) -> Array:
    return x.astype(np.float32).astype(x.dtype) if x.dtype == np.float64 else x


def via_float64(x: Array) -> Array:
    return x.astype(np.float64).astype(x.dtype)


def flushed(x: Array) -> Array:
    """Subnormal float16 and bfloat16 values are lost, as by a careless conversion."""
    if x.itemsize != 2 or not is_floating(x):
        return x
    return masked(x.view(np.uint16) & (0x7C00 if x.dtype == np.float16 else 0x7F80) != 0, x)


def truncated(x: Array, bits: int) -> Array:
    """A float32 or float64 tensor with the last `bits` of each mantissa cleared."""
    if x.dtype not in (np.float32, np.float64):
        return x
    return np.asarray(x.view(f"u{x.itemsize}") >> bits << bits).view(x.dtype)


def plus_zero(x: Array) -> Array:
    """Added to a cleared buffer and not copied, which loses the sign of -0.0."""
    return np.asarray(np.zeros_like(x) + x)
