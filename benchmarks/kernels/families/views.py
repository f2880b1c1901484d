"""Kernels of the view and subscript operators, which copy each element from its address."""

from itertools import accumulate, pairwise
from math import prod
from typing import Any

import numpy as np

from ..kernel import Array
from ..moving import Body, Plain, added, adjoint, assigned, mover
from ..slips import as_contiguous


def strided(input: Array, shape: Any, strides: Any, offset: int = 0) -> Array:
    """Copy what a view with these strides shows of the input, laid out in row-major order."""
    grid = np.indices(tuple(shape), sparse=True)
    addresses = sum((i * step for i, step in zip(grid, strides, strict=True)), np.array(offset))
    return np.asarray(input.ravel()[addresses])


def dense(shape: Any) -> list[int]:
    return [prod(shape[axis + 1 :]) for axis in range(len(shape))]


def reshape(input: Array, shape: Any) -> Array:
    lengths = [input.size // abs(prod(shape)) if n == -1 else n for n in shape]
    return strided(input, lengths, dense(lengths))


def flatten(input: Array, start_dim: int, end_dim: int) -> Array:
    shape = list(input.shape or (1,))
    merged = slice(start_dim % len(shape), end_dim % len(shape) + 1)
    shape[merged] = [prod(shape[merged])]
    return reshape(input, shape)


def unflatten(input: Array, dim: int, sizes: Any) -> Array:
    shape, axis = list(input.shape), dim % input.ndim
    shape[axis : axis + 1] = [shape[axis] // abs(prod(sizes)) if n == -1 else n for n in sizes]
    return reshape(input, shape)


def squeeze(input: Array, dim: Any) -> Array:
    named = range(input.ndim) if dim is None else np.ravel(dim) % max(input.ndim, 1)
    return reshape(input, [n for axis, n in enumerate(input.shape) if n != 1 or axis not in named])


def unsqueeze(input: Array, dim: int) -> Array:
    axis = dim % (input.ndim + 1)
    return reshape(input, [*input.shape[:axis], 1, *input.shape[axis:]])


def permute(input: Array, dims: Any) -> Array:
    return strided(input, [input.shape[a] for a in dims], [dense(input.shape)[a] for a in dims])


def transpose(input: Array, dim0: int, dim1: int) -> Array:
    order = list(range(input.ndim))
    if order:
        order[dim0], order[dim1] = order[dim1], order[dim0]
    return permute(input, order)


def movedim(input: Array, source: Any, destination: Any) -> Array:
    rank = max(input.ndim, 1)
    moves = dict(zip(np.ravel(destination) % rank, np.ravel(source) % rank, strict=True))
    rest = (axis for axis in range(rank) if axis not in moves.values())
    return permute(input, [moves[at] if at in moves else next(rest) for at in range(input.ndim)])


def expand(input: Array, size: Any) -> Array:
    own = (1,) * (len(size) - input.ndim) + input.shape
    steps = [step * (n != 1) for n, step in zip(own, dense(own), strict=True)]
    return strided(input, [n if m == -1 else m for n, m in zip(own, size, strict=True)], steps)


def repeat(input: Array, repeats: Any, copies_first: bool = True) -> Array:
    own, order = (1,) * (len(repeats) - input.ndim) + input.shape, 1 if copies_first else -1
    shape = [k for pair in zip(repeats, own, strict=True) for k in pair[::order]]
    steps = [k for step in dense(own) for k in (0, step)[::order]]
    return strided(input, shape, steps).reshape([n * m for n, m in zip(own, repeats, strict=True)])


def broadcast_tensors(tensors: list[Array]) -> tuple[Array, ...]:
    return tuple(expand(x, np.broadcast_shapes(*(x.shape for x in tensors))) for x in tensors)


def sum_to_shapes(upstream: Any, tensors: list[Array], gather: Body = added) -> dict[str, Any]:
    backward = adjoint(expand, "input", gather=gather)
    pairs = zip(upstream if isinstance(upstream, tuple) else [upstream], tensors, strict=True)
    return {"tensors": [backward(up, input=x, size=up.shape)["input"] for up, x in pairs]}


def narrow(input: Array, dim: int, start: int, length: int) -> Array:
    shape, steps = list(input.shape), dense(input.shape)
    first, shape[dim] = start + shape[dim] * (start < 0), length
    return strided(input, shape, steps, first * steps[dim])


def split(input: Array, split_size_or_sections: Any, dim: int) -> tuple[Array, ...]:
    n, given = input.shape[dim], split_size_or_sections
    if isinstance(given, int):
        given = [min(given, n - start) for start in range(0, n, given or 1)] or [0]
    starts = accumulate(given, initial=0)
    return tuple(narrow(input, dim, *part) for part in zip(starts, given, strict=False))


def chunk(input: Array, chunks: int, dim: int) -> tuple[Array, ...]:
    return split(input, (input.shape[dim] + chunks - 1) // chunks or [0] * chunks, dim)


def tensor_split(input: Array, indices_or_sections: Any, dim: int) -> tuple[Array, ...]:
    n, given = input.shape[dim], indices_or_sections
    if isinstance(given, int):
        return split(input, [n // given + (i < n % given) for i in range(given)], dim)
    edges = [0, *(min(max(i + n * (i < 0), 0), n) for i in given), n]
    return tuple(narrow(input, dim, a, max(b - a, 0)) for a, b in pairwise(edges))


def unbind(input: Array, dim: int) -> tuple[Array, ...]:
    return tuple(squeeze(part, dim) for part in split(input, [1] * input.shape[dim], dim))


def getitem(input: Array, indices: tuple[Any, ...]) -> Array:
    """Apply the integers first, and drop an ellipsis, since NumPy would count both as items."""
    taken = [int(x is not None) if np.asarray(x).dtype != bool else np.ndim(x) for x in indices]
    items: list[Any] = []
    for x in indices:
        items += [slice(None)] * (input.ndim - sum(taken) + 1) if x is ... else [x]
    axis, rest = 0, []
    for x in items:
        if np.ndim(x) == 0 and np.asarray(x).dtype.kind == "i":
            input = squeeze(narrow(input, axis, int(x), 1), axis)
        else:
            axis += np.ndim(x) if np.asarray(x).dtype == bool else x is not None
            rest.append(x)
    return np.array(input[tuple(rest)])


def writes(input: Array, indices: Any, value: Any) -> tuple[Array, Array]:
    """Return the address of each write, and that of the value which it writes."""
    at = getitem(np.arange(input.size).reshape(input.shape), indices)
    origin = np.arange(np.size(value)).reshape(np.shape(value))
    return at.ravel(), np.broadcast_to(origin, (1,) * (origin.ndim - at.ndim) + at.shape).ravel()


def index_put(input: Array, indices: Any, values: Any, accumulate: bool) -> Array:
    """The first of the values for a repeated index is kept, where the reference keeps the last."""
    out, (at, origin) = input.flatten(), writes(input, indices, values)
    sent = np.asarray(values).astype(input.dtype).ravel()[origin]
    if accumulate:
        np.add.at(out, at, sent)
    else:
        out[at[::-1]] = sent[::-1]
    return out.reshape(input.shape)


def index_put_backward(
    upstream: Array, input: Array, indices: Any, values: Any, accumulate: bool, order: int = 1
) -> dict[str, Array]:
    at, origin = (x[::order] for x in writes(input, indices, values))
    kept = slice(None) if accumulate else np.unique(at, return_index=True)[1]
    return {
        "input": upstream if accumulate else index_put(upstream, indices, 0, False),
        "values": added(np.shape(values), origin[kept], upstream.ravel()[at[kept]]),
    }


def setitem(input: Array, indices: Any, value: Any) -> Array:
    return index_put(input, indices, value, False)


def setitem_backward(upstream: Array, value: Any, order: int = 1, **args: Any) -> dict[str, Array]:
    found = index_put_backward(upstream, values=value, accumulate=False, order=order, **args)
    return {"input": found["input"], "value": found["values"]}


def in_parts(op: str, body: Body, order: int = 1) -> Plain:
    """Make a kernel with several outputs. Its backward pass treats them as one long one."""

    def joined(parts: Any) -> Array:
        return np.concatenate([x.ravel() for x in parts]) if isinstance(parts, tuple) else parts

    backward = adjoint(lambda **args: joined(body(**args)[::order]), "input")
    return Plain(op, body, lambda upstream, **args: backward(joined(upstream), **args))


def wrapping(input: Array, dim0: int, dim1: int) -> Array:
    return transpose(input, dim0 % max(input.ndim, 1), dim1 % max(input.ndim, 1))


def in_batches(input: Array, dim: int) -> tuple[Array, ...]:
    parts = unbind(input, dim)
    return tuple(parts[i % 16] for i in range(len(parts)))


def buffered(input: Array, indices: Any, values: Array, accumulate: bool) -> Array:
    """`x[i] += v` reads all before it writes, so a repeated index adds just one value."""
    return index_put(
        input, indices, getitem(input, indices) + values if accumulate else values, False
    )


def in_place(input: Array, indices: Any, value: Any) -> Array:
    input[...] = setitem(input, indices, value)
    return input


RESHAPE, FLATTEN = mover("reshape", reshape), mover("flatten", flatten)
UNFLATTEN, SQUEEZE = mover("unflatten", unflatten), mover("squeeze", squeeze)
UNSQUEEZE, PERMUTE = mover("unsqueeze", unsqueeze), mover("permute", permute)
TRANSPOSE, MOVEDIM = mover("transpose", transpose), mover("movedim", movedim)
EXPAND, REPEAT, NARROW = mover("expand", expand), mover("repeat", repeat), mover("narrow", narrow)
BROADCAST = Plain("broadcast_tensors", broadcast_tensors, sum_to_shapes)
SPLIT, CHUNK = in_parts("split", split), in_parts("chunk", chunk)
TENSOR_SPLIT, UNBIND = in_parts("tensor_split", tensor_split), in_parts("unbind", unbind)
GETITEM, SETITEM = mover("getitem", getitem), Plain("setitem", setitem, setitem_backward)
INDEX_PUT = Plain("index_put", index_put, index_put_backward)

CORRECT = [
    plain.kernel
    for plain in (
        *(RESHAPE, FLATTEN, UNFLATTEN, SQUEEZE, UNSQUEEZE, PERMUTE, TRANSPOSE, MOVEDIM, EXPAND),
        *(REPEAT, BROADCAST, NARROW, SPLIT, CHUNK, TENSOR_SPLIT, UNBIND),
        *(GETITEM, SETITEM, INDEX_PUT),
    )
]
FAULTY = [
    RESHAPE.misreading("view-read-as-dense", "layout", input=as_contiguous),
    FLATTEN.misreading("end-dim-ignored", "mode", end_dim=lambda dim: -1),
    UNFLATTEN.misreading("sizes-reversed", "mode", sizes=lambda sizes: sizes[::-1]),
    SQUEEZE.misreading("no-dims-is-all-dims", "mode", dim=lambda d: d if np.size(d) else None),
    UNSQUEEZE.misreading("negative-dim-off-by-one", "mode", dim=lambda dim: dim - (dim < 0)),
    PERMUTE.with_backward(
        "backward-permutes-again",
        lambda upstream, input, dims: permute(upstream, dims).reshape(input.shape),
    ),
    TRANSPOSE.running("any-dims-accepted", "invalid", wrapping),
    MOVEDIM.running(
        "moves-backwards",
        "mode",
        lambda input, source, destination: movedim(input, destination, source),
    ),
    EXPAND.with_backward("last-copy-only", adjoint(expand, "input", gather=assigned)),
    REPEAT.running("interleaves", "mode", lambda **args: repeat(**args, copies_first=False)),
    BROADCAST.with_backward(
        "last-copy-only", lambda **args: sum_to_shapes(**args, gather=assigned)
    ),
    NARROW.misreading("start-in-8-bits", "size", start=lambda at: at if at < 0 else at % 256),
    SPLIT.with_backward("parts-joined-in-reverse", in_parts("split", split, -1).backward),
    CHUNK.running(
        "spreads-the-rest", "mode", lambda input, chunks, dim: tensor_split(input, chunks, dim)
    ),
    TENSOR_SPLIT.misreading(
        "indices-sorted", "mode", indices_or_sections=lambda n: sorted(n) if np.ndim(n) else n
    ),
    UNBIND.running("second-batch-repeats-the-first", "size", in_batches),
    GETITEM.running("follows-numpy", "mode", lambda input, indices: np.array(input[indices])),
    GETITEM.with_backward("last-read-only", adjoint(getitem, "input", gather=assigned)),
    SETITEM.running("writes-to-its-input", "contract", in_place),
    SETITEM.with_backward("other-value-wins", lambda **args: setitem_backward(**args, order=-1)),
    INDEX_PUT.running("repeats-add-once", "mode", buffered),
    INDEX_PUT.with_backward(
        "overwritten-input-keeps-its-gradient",
        lambda upstream, **args: index_put_backward(upstream, **args) | {"input": upstream},
    ),
]
