"""Seeing a tensor's elements in another shape or order, in parts, or several times.

As in torch, a result may share its memory with the input.
"""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from math import prod

import numpy as np
from numpy.typing import ArrayLike

from .arguments import (
    Array,
    Ints,
    axes_of,
    axis_of,
    common_shape,
    integer,
    real_or_complex,
    with_axes,
)
from .shape import integer_list, tensor_list

Parts = tuple[Array, ...]


def reshape(input: ArrayLike, shape: Ints) -> Array:
    """Keep the elements in row-major order. One length may be -1, and is then worked out."""
    x = real_or_complex("input", input)
    return x.reshape(lengths_for("shape", shape, x.size))


def flatten(input: ArrayLike, start_dim: int = 0, end_dim: int = -1) -> Array:
    """Merge the axes from `start_dim` to `end_dim`, both included."""
    x = real_or_complex("input", input)
    first, last = axis_of("start_dim", start_dim, x.ndim), axis_of("end_dim", end_dim, x.ndim)
    if first > last:
        raise ValueError(f"start_dim {start_dim} must not come after end_dim {end_dim}")
    return x.reshape(*x.shape[:first], prod(x.shape[first : last + 1]), *x.shape[last + 1 :])


def unflatten(input: ArrayLike, dim: int, sizes: Ints) -> Array:
    """Turn one axis into several. One of `sizes` may be -1, and is then worked out."""
    x, axis = along(input, dim)
    if not integer_list("sizes", sizes):
        raise ValueError("sizes must not be empty")
    lengths = lengths_for("sizes", sizes, x.shape[axis])
    return x.reshape(*x.shape[:axis], *lengths, *x.shape[axis + 1 :])


def squeeze(input: ArrayLike, dim: Ints | None = None) -> Array:
    """Drop the axes of length 1, or only those among `dim`. A longer axis stays."""
    x = real_or_complex("input", input)
    named = range(x.ndim) if dim is None else axes_of("dim", dim, x.ndim)
    return x.reshape([n for axis, n in enumerate(x.shape) if n != 1 or axis not in named])


def unsqueeze(input: ArrayLike, dim: int) -> Array:
    """Insert an axis of length 1, which is axis `dim` of the result."""
    x = real_or_complex("input", input)
    return np.expand_dims(x, axis_of("dim", dim, x.ndim + 1))


def transpose(input: ArrayLike, dim0: int, dim1: int) -> Array:
    """Swap two axes."""
    x = real_or_complex("input", input)
    axes = axis_of("dim0", dim0, x.ndim), axis_of("dim1", dim1, x.ndim)
    return x.swapaxes(*axes) if x.ndim else x


def permute(input: ArrayLike, dims: Ints) -> Array:
    """Axis i of the result is axis `dims[i]` of the input."""
    x = real_or_complex("input", input)
    if len(axes := axes_of("dims", dims, x.ndim)) != x.ndim:
        raise ValueError(f"dims must have {x.ndim} values, but has {len(axes)}")
    return x.transpose(axes)


def movedim(input: ArrayLike, source: Ints, destination: Ints) -> Array:
    """Move each axis of `source` to its place in `destination`. The others keep their order."""
    x = real_or_complex("input", input)
    old, new = axes_of("source", source, x.ndim), axes_of("destination", destination, x.ndim)
    if len(old) != len(new):
        raise ValueError(f"source has {len(old)} axes, but destination has {len(new)}")
    return np.moveaxis(x, old, new) if x.ndim else x


def expand(input: ArrayLike, size: Ints) -> Array:
    """Stretch axes of length 1, and add leading axes. A length of -1 keeps an axis as it is."""
    x, wanted = real_or_complex("input", input), one_for_each_axis("size", size, input, least=-1)
    new = len(wanted) - x.ndim
    pairs = list(zip(x.shape, wanted[new:], strict=True))
    if -1 in wanted[:new] or any(n != 1 and m not in (n, -1) for n, m in pairs):
        raise ValueError(f"input of shape {x.shape} cannot be expanded to size {tuple(wanted)}")
    return np.broadcast_to(x, (*wanted[:new], *(n if m == -1 else m for n, m in pairs)))


def repeat(input: ArrayLike, repeats: Ints) -> Array:
    """Repeat the whole input `repeats[i]` times along axis i. Further counts add leading axes."""
    return np.tile(
        real_or_complex("input", input), one_for_each_axis("repeats", repeats, input, least=0)
    )


def broadcast_tensors(tensors: Sequence[ArrayLike]) -> Parts:
    """Expand each tensor to the shape that they broadcast to."""
    given = tensor_list(tensors)
    shape = common_shape(**{f"tensors[{i}]": x.shape for i, x in enumerate(given)})
    return tuple(np.broadcast_to(x, shape) for x in given)


def narrow(input: ArrayLike, dim: int, start: int, length: int) -> Array:
    """Keep `length` slices along `dim`, from `start`. A negative start counts from the end."""
    x, axis = along(input, dim)
    n, first, count = x.shape[axis], integer("start", start), integer("length", length, 0)
    if not -n <= first <= n:
        raise IndexError(f"start must be from {-n} to {n}, not {first}")
    first += n * (first < 0)
    if first + count > n:
        raise ValueError(f"start {start} and length {count} pass the end of an axis of {n}")
    return between(x, axis, [first, first + count])[0]


def split(input: ArrayLike, split_size_or_sections: Ints, dim: int = 0) -> Parts:
    """Cut into parts of the listed lengths, or of one length, of which the last may be shorter."""
    (x, axis), name = along(input, dim), "split_size_or_sections"
    n = x.shape[axis]
    if np.ndim(split_size_or_sections) == 0:
        size = integer(name, split_size_or_sections, least=min(n, 1))
        return between(x, axis, [*range(0, n, size), n] if n else [0, 0])
    if sum(lengths := integer_list(name, split_size_or_sections, least=0)) != n:
        raise ValueError(f"{name} must add up to {n}, not to {sum(lengths)}")
    return between(x, axis, [0, *accumulate(lengths)])


def chunk(input: ArrayLike, chunks: int, dim: int = 0) -> Parts:
    """Cut an axis of n into parts of length ⌈n / chunks⌉. That can give fewer than `chunks`."""
    (x, axis), count = along(input, dim), integer("chunks", chunks, least=1)
    n = x.shape[axis]
    return split(x, -(-n // count) if n else [0] * count, axis)


def tensor_split(input: ArrayLike, indices_or_sections: Ints, dim: int = 0) -> Parts:
    """Cut at the listed indices, as slices do, or into so many parts, the longer ones first."""
    (x, axis), name = along(input, dim), "indices_or_sections"
    n = x.shape[axis]
    if np.ndim(indices_or_sections) > 0:
        return between(x, axis, [0, *integer_list(name, indices_or_sections), n])
    count = integer(name, indices_or_sections, least=1)
    return between(x, axis, [i * (n // count) + min(i, n % count) for i in range(count + 1)])


def unbind(input: ArrayLike, dim: int = 0) -> Parts:
    """Return each slice along `dim`, without that axis."""
    x, axis = along(input, dim)
    return tuple(part.squeeze(axis) for part in between(x, axis, range(x.shape[axis] + 1)))


def along(input: ArrayLike, dim: int) -> tuple[Array, int]:
    x = with_axes("input", input, 1)
    return x, axis_of("dim", dim, x.ndim)


def between(x: Array, axis: int, edges: Sequence[int]) -> Parts:
    """Return the slice between each two neighbouring edges."""
    return tuple(x[(slice(None),) * axis + (slice(*ends),)] for ends in pairwise(edges))


def lengths_for(name: str, given: Ints, size: int) -> list[int]:
    """Read lengths whose product is `size`, and work out the one that is -1."""
    lengths = integer_list(name, given, least=-1)
    known = prod(n for n in lengths if n != -1)
    if lengths.count(-1) > 1 or (-1 in lengths and known == 0):
        raise ValueError(f"{name} {tuple(lengths)} does not say what -1 stands for")
    if size % known if -1 in lengths else size != known:
        raise ValueError(f"{name} {tuple(lengths)} cannot hold {size} elements")
    return [size // known if n == -1 else n for n in lengths]


def one_for_each_axis(name: str, given: Ints, input: ArrayLike, least: int) -> list[int]:
    if len(values := integer_list(name, given, least)) < np.ndim(input):
        raise ValueError(f"{name} must have at least {np.ndim(input)} values, not {len(values)}")
    return values
