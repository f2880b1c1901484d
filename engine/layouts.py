"""Strided views of an array. The storage around a view holds NaN, so that a stray read shows."""

import re
from collections.abc import Callable, Collection, Sequence
from math import prod
from typing import Any

import numpy as np

from ..adapters.wire import Tensor, name_of
from ..reference.arguments import Array, is_inexact
from .case import Case

MARGIN = 3
"""The elements of padding at each end of the storage. An odd number also breaks its alignment."""

Cut = Callable[[Array], Array]
"""Takes the view out of its storage. A layout returns one, with the shape of the storage."""


def transposed(x: Array) -> tuple[tuple[int, ...], Cut]:
    """Swap the last two axes in memory."""
    if x.ndim < 2:
        return offset(x)
    return x.swapaxes(-1, -2).shape, lambda room: room.swapaxes(-1, -2)


def column_major(x: Array) -> tuple[tuple[int, ...], Cut]:
    return x.shape[::-1], lambda room: room.T


def channels_last(x: Array) -> tuple[tuple[int, ...], Cut]:
    if x.ndim < 3:
        return transposed(x)
    return np.moveaxis(x, 1, -1).shape, lambda room: np.moveaxis(room, -1, 1)


def stepped(x: Array) -> tuple[tuple[int, ...], Cut]:
    """Use every second element of the last axis."""
    if x.ndim == 0:
        return offset(x)
    return (*x.shape[:-1], 2 * x.shape[-1]), lambda room: room[..., ::2]


def cropped(x: Array) -> tuple[tuple[int, ...], Cut]:
    """Cut a block out of a larger tensor, so that only each row is contiguous."""
    return tuple(n + 1 for n in x.shape), lambda room: room[(*(np.s_[1:],) * x.ndim, ...)]


def offset(x: Array) -> tuple[tuple[int, ...], Cut]:
    """Keep the tensor contiguous, but not at the start of its storage."""
    return x.shape, lambda room: room


def expanded(x: Array) -> tuple[tuple[int, ...], Cut]:
    """Use a stride of zero along each axis on which the values are constant."""
    bits = x[..., None].view(np.uint8)
    constant = [n > 1 and (bits == bits.take([0], axis)).all() for axis, n in enumerate(x.shape)]
    return tuple(1 if same else n for same, n in zip(constant, x.shape, strict=True)), lambda r: r


LAYOUTS = {
    layout.__name__: layout
    for layout in (offset, transposed, stepped, cropped, expanded, channels_last, column_major)
}


EXACT = re.compile(r"strides((?: \d{1,18}){1,8})")
"""A layout that has no name, such as "strides 40 1 8"."""


def exact_strides(layout: str) -> tuple[int, ...] | None:
    found = EXACT.fullmatch(layout)
    return tuple(map(int, found[1].split())) if found else None


def extent(shape: Sequence[int], strides: Sequence[int] | None) -> int:
    """Return how many elements of memory a tensor stretches over. An empty axis counts as 1."""
    reach = 1 + sum((n - 1) * abs(s) for n, s in zip(shape, strides or (), strict=False))
    return max(prod(max(n, 1) for n in shape), reach)


def apart(shape: Sequence[int], strides: Sequence[int]) -> bool:
    """Return True only if no two elements can share a place in memory."""
    reach = 0
    for stride, length in sorted(zip(strides, shape, strict=False)):
        if length > 1 and stride <= reach:
            return False
        reach += max(length - 1, 0) * stride
    return len(shape) == len(strides)


def plan(x: Array, layout: str) -> tuple[tuple[int, ...], Cut]:
    if (strides := exact_strides(layout)) is None:
        return LAYOUTS[layout](x)
    steps = [stride * x.itemsize for stride in strides]
    return (extent(x.shape, strides),), lambda room: np.ndarray(x.shape, x.dtype, room, 0, steps)


def layout_like(x: Array, strides: Sequence[int]) -> str:
    """Name the layout with these strides. An overlapping or reversed view becomes "stepped"."""
    long = [axis for axis, n in enumerate(x.shape) if n > 1]
    if any(strides[axis] == 0 for axis in long):
        return "expanded"
    if not apart(x.shape, strides):
        return "stepped"
    for name in ("channels_last", "transposed", "column_major", "stepped"):
        shape, cut = LAYOUTS[name](x)
        own = cut(np.empty(shape, np.uint8)).strides
        if all(own[axis] == strides[axis] for axis in long):
            return name
    return "strides " + " ".join(str(s if a in long else 1) for a, s in enumerate(strides))


def span(x: Array, layout: str | None) -> int:
    """Return how many elements of memory the tensor, or its gradient, stretches over."""
    return x.size if layout is None else max(x.size, prod(plan(x, layout)[0]))


def poison(dtype: np.dtype[Any]) -> Any:
    if is_inexact(np.empty(0, dtype)):
        return np.nan
    return True if dtype.kind == "b" else np.iinfo(dtype).max // 3 * 2


def laid_out(x: Array, layout: str) -> tuple[Array, Array]:
    """Return flat storage, and a view of it that equals `x`."""
    shape, cut = plan(x, layout)
    storage = np.full(prod(shape) + 2 * MARGIN, poison(x.dtype), x.dtype)
    view = cut(storage[MARGIN:-MARGIN].reshape(shape))
    view[...] = x[tuple(map(slice, view.shape))]
    return storage, view if view.shape == x.shape else np.broadcast_to(view, x.shape)


def as_tensor(x: Array, layout: str | None) -> Tensor:
    return Tensor.of(x) if layout is None or x.size == 0 else placed(*laid_out(x, layout))


OVERLAPS = ("same", "shifted", "transposed")
"""A written tensor starts where an input does, one element later, or has its last axes swapped."""


def shared_memory(case: Case) -> tuple[Array, dict[str, Array]] | None:
    """Return one storage, and in it the written tensor and the input that it overlaps.

    The input's values prevail. Return None if the two cannot overlap in that way.
    """
    assert case.overlap is not None
    (read, how), written = case.overlap, case.written[0]
    x, y = case.tensors.get(read, np.empty(0)), case.tensors[written]
    start, swapped = int(how == "shifted"), how == "transposed"
    if read == written or {read, written} & case.layouts.keys() or x.dtype != y.dtype:
        return None
    if min(x.size, y.size) <= start or (swapped and min((y.ndim, *y.shape[-2:])) < 2):
        return None
    storage = np.zeros(max(x.size, start + y.size), x.dtype)
    view = storage[start : start + y.size].reshape(y.mT.shape if swapped else y.shape)
    views = {written: view.mT if swapped else view, read: storage[: x.size].reshape(x.shape)}
    for name, each in views.items():
        each[...] = case.tensors[name]
    return storage, views


def placed(storage: Array, view: Array) -> Tensor:
    strides = tuple(stride // view.itemsize for stride in view.strides)
    start = (view.ctypes.data - storage.ctypes.data) // view.itemsize
    return Tensor(name_of(view.dtype), Tensor.of(storage).data, view.shape, strides, start)


def sent_tensors(case: Case, mutates: Collection[str]) -> dict[str, Tensor]:
    """Return each tensor of a case as the kernel gets it."""
    layouts = passed_layouts(case, mutates)
    sent = {name: as_tensor(x, layouts.get(name)) for name, x in case.tensors.items()}
    if case.overlap and (memory := shared_memory(case)):
        sent |= {name: placed(memory[0], view) for name, view in memory[1].items()}
    return sent


def passed_layouts(case: Case, mutates: Collection[str]) -> dict[str, str]:
    """Return the layouts, apart from a broadcast of an argument that the kernel may overwrite.

    No caller passes such an argument. But autograd does pass a broadcast upstream gradient.
    """
    written = set(mutates) - case.upstreams.keys()
    return {n: kind for n, kind in case.layouts.items() if kind != "expanded" or n not in written}


def with_views(case: Case) -> Case:
    """Return the case with each tensor laid out in memory as the kernel gets it."""
    strided = {name: kind for name, kind in case.layouts.items() if case.tensors[name].size}
    return case.with_tensors({n: laid_out(case.tensors[n], kind)[1] for n, kind in strided.items()})
