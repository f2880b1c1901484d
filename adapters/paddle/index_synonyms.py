"""Paddle's own ways to read and write a part of a tensor. See `adapters/synonyms.py`."""

from math import prod
from typing import Any

from ..call_meta import CallMeta, TensorMeta, Unusable
from ..synonyms import WHOLE, Call, Synonym, along, as_value, call, flat_indices


def forwards(input: TensorMeta, indices: Any) -> tuple[TensorMeta, tuple[Any, ...], list[int]]:
    """Turn each slice that runs backwards into one of the flipped input, since torch has none.

    Return that input, the new subscript, and the axes that were flipped.
    """
    items, dims, axis = list(flat_indices(indices)), [], 0
    for at, item in enumerate(items):
        if isinstance(item, slice) and (item.step or 1) < 0:
            last = input.shape[axis] - 1
            kept = range(last + 1)[item]
            items[at] = slice(last - kept.start, last - kept.stop, -kept.step) if kept else slice(0)
            dims += [axis] * (last > 0 and 0 not in input.shape)
        axis += input.ndim - sum(map(axes_taken, items)) if item is ... else axes_taken(item)
    if dims:
        input = input.result_of("flip", {"input": input, "dims": tuple(dims)}, input.shape)
    return input, tuple(items), dims


def axes_taken(item: Any) -> int:
    if isinstance(item, TensorMeta) and item.dtype == "bool":
        return item.ndim
    return item is not None and item is not ...


def getitem(input: TensorMeta, indices: Any) -> Call:
    return call("getitem", *forwards(input, indices)[:2])


def setitem(input: TensorMeta, indices: Any, value: Any) -> Call:
    x, items, dims = forwards(input, indices)
    args = {"input": x, "indices": items, "value": as_value(value)}
    if not dims:
        return call("setitem", **args)
    return call("flip", x.result_of("setitem", args, x.shape), tuple(dims))


def slices(input: TensorMeta, axes: Any, starts: Any, ends: Any, strides: Any) -> tuple[slice, ...]:
    if not all(isinstance(each, list | tuple) for each in (axes, starts, ends, strides)):
        raise Unusable("with slices that are not given in lists")
    indices = [WHOLE] * input.ndim
    for axis, start, end, step in zip(axes, starts, ends, strides, strict=True):
        if step < 0 and end == -1:
            raise Unusable("with a negative stride and an end of -1, which has two meanings")
        indices[axis] = slice(start, end, None if step == 1 else step)
    return tuple(indices)


def crop(input: TensorMeta, size: Any = None, offsets: Any = None) -> Call:
    """A length of -1 reaches to the end."""
    if not all(
        type(n) is int for each in (size, offsets) if each is not None for n in listed(each)
    ):
        raise Unusable("its shape is a tensor, whose values are not known")
    pairs = zip(offsets or [0] * input.ndim, size or input.shape, strict=True)
    return call("getitem", input, tuple(slice(at, None if n == -1 else at + n) for at, n in pairs))


def listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def gather(input: TensorMeta, index: Any, third: Any = None, *, dim: Any = None) -> Call:
    """With the axis first it is torch's gather, and otherwise it selects whole slices."""
    if isinstance(index, int):
        return call("gather", input, index, third)
    if isinstance(dim := dim or third or 0, TensorMeta):
        raise Unusable("its axis is a tensor, and its value is not known")
    if index.ndim == 0:
        return along(input, dim, index)
    return call("index_select", input, dim, index.reshaped(index.shape[:1]))


def columns(index: TensorMeta) -> tuple[TensorMeta, ...]:
    """Return an index for each axis, from one whose last axis holds coordinates."""
    if index.shape[-1] == 0:
        raise Unusable("with an index that names no axis")
    parts = (
        CallMeta("getitem", {"input": index, "indices": (..., k)}) for k in range(index.shape[-1])
    )
    return tuple(TensorMeta(index.dtype, index.shape[:-1], origin=part) for part in parts)


def scatter(
    input: TensorMeta, index: Any, updates: Any, overwrite: Any = True, *, reduce: Any = None
) -> Call:
    """With the axis first it is torch's scatter, and otherwise it writes whole rows."""
    if reduce is not None:
        raise Unusable("with reduce")
    if isinstance(index, int):
        return call("scatter", input, index, updates, overwrite)
    rows = index.reshaped([prod(index.shape)])
    updates = updates if index.ndim else updates.reshaped((1, *updates.shape))
    if updates.shape[:1] > rows.shape:
        raise Unusable("with more rows of updates than indices")
    if overwrite:
        return call("index_put", input, (rows,), updates)
    each = rows.reshaped(rows.shape + (1,) * (updates.ndim - 1)).broadcast("index", updates.shape)
    return call("scatter_reduce", input, 0, each, updates, "sum", include_self=False)


def windows(input: TensorMeta, dim: int, size: int, step: int) -> Call:
    """`Tensor.unfold` is a view with a further axis, which runs along each window."""
    axis, shape = range(input.ndim)[dim], [*input.shape, size]
    if not 0 <= size <= shape[axis] or step < 1:
        raise ValueError(f"an axis of {shape[axis]} has no windows of {size} in steps of {step}")
    strides = [prod(input.shape[a + 1 :]) for a in (*range(input.ndim), axis)]
    shape[axis], strides[axis] = (shape[axis] - size) // step + 1, strides[axis] * step
    return call("as_strided", input, shape, strides)


INDEXING: dict[str, Synonym] = {
    "__getitem__": getitem,
    "__setitem__": setitem,
    "slice": lambda input, axes, starts, ends: getitem(
        input, slices(input, axes, starts, ends, [1] * len(axes))
    ),
    "strided_slice": lambda input, axes, starts, ends, strides: getitem(
        input, slices(input, axes, starts, ends, strides)
    ),
    "crop": crop,
    "gather": gather,
    "gather_nd": lambda input, index: call("getitem", input, columns(index)),
    "index_sample": lambda input, index: call("gather", input, 1, index),
    "take_along_dim": lambda input, indices, dim=None: call("take_along_dim", input, indices, dim),
    "argwhere": lambda input: call("nonzero", input),
    "scatter": scatter,
    "scatter_nd_add": lambda input, index, updates: call(
        "index_put", input, columns(index), updates, True
    ),
    "unfold": windows,
}
