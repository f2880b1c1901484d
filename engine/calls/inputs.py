"""Give values to a recorded call, which has only shapes, by the roles of its parameters."""

from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np
from numpy.random import Generator

from ...adapters.call_meta import TensorMeta, metas_in, with_metas
from ...adapters.native import INEXACT
from ...reference.arguments import Array
from .. import values
from ..case import numpy_dtype
from ..files.stored import MOST_ELEMENTS
from ..large.limits import MEMORY, judging_memory, too_slow
from ..layouts import extent
from ..params import FILLED, Data, Fill, Index
from ..spec import Args, OpSpec

KINDS = ("normal", "sparse", "whole", "positive")


def with_sizes(op: OpSpec, args: Args) -> Args:
    """Return the call with plausible values in the tensors that only give sizes or factors."""
    settled = dict(args)
    for name in op.shapes.keys() & args.keys():
        given, plausible = args[name], op.shapes[name].plausible
        if isinstance(given, TensorMeta):
            settled[name] = as_tensor(name, given, plausible(args, length(name, given)))
        elif isinstance(given, list | tuple) and any(isinstance(x, TensorMeta) for x in given):
            pairs = zip(given, plausible(args, len(given)), strict=False)
            settled[name] = [
                as_tensor(name, x, [n]) if isinstance(x, TensorMeta) else x for x, n in pairs
            ]
    return settled


def memory_needed(op: OpSpec, args: Args) -> int:
    """Return the most bytes that judging the call can take. An invalid call may raise."""
    for name, x in args.items():
        role, leading = op.params.get(name), name == next(iter(op.parameters))
        if not (leading or isinstance(role, Data | Index)) and "TensorMeta(" in repr(x):
            raise TypeError(f"{name} is a tensor, and its value is not known")
        needed = isinstance(role, Index) and not role.or_number and name in op.required
        if needed and not isinstance(x, TensorMeta):
            raise TypeError(f"{name} must be a tensor")
    try:
        return judging_memory(op, with_zeros(args))
    except AttributeError as error:
        raise TypeError(f"a tensor is needed in place of {error.obj!r:.40}") from None


def with_zeros(args: Args) -> Args:
    """Put arrays that take no memory in the place of a call's tensors."""
    return with_metas(
        args, lambda _, x: np.broadcast_to(np.zeros((), numpy_dtype(x.dtype)), x.shape)
    )


def too_large(op: OpSpec, args: Args, limit: int = MEMORY * 2**20) -> str | None:
    """Return why a call cannot be judged within `limit` bytes, or None if it can.

    Each tensor is a `TensorMeta`, and nothing large is allocated. An invalid call may raise.
    """
    gaps = views_memory(args)
    least = gaps + sum(prod(x.shape) for x in metas_in(args).values())
    if least > limit or memory_needed(op, args) > limit - gaps:
        return f"too large: it may need more than {limit // 2**20:,} MiB"
    if any(prod(x.shape) > MOST_ELEMENTS for x in metas_in(args).values()):
        return f"too large: a tensor may have {MOST_ELEMENTS:,} elements at most"
    if too_slow(op, with_zeros(args)):
        return "too large: judging it would take more than a few minutes"
    return None


def views_memory(args: Args) -> int:
    """Return the bytes for laying out the views among a call's tensors."""
    return sum(8 * extent(x.shape, x.strides) for x in metas_in(args).values() if x.strides)


def fill_of(op: OpSpec, name: str) -> Fill | None:
    role = op.params.get(name)
    return role.fill if isinstance(role, Data | Index) else None


@dataclass(frozen=True)
class InputFactory:
    """Draws the tensors of one case. `number` counts the call's cases, and picks a kind of data."""

    rng: Generator
    number: int

    def data(self, shape: tuple[int, ...], dtype: str) -> Array:
        kinds = KINDS if dtype in INEXACT else ("small",)
        return values.ordinary(self.rng, shape, dtype, kinds[self.number % len(kinds)])

    def filled(self, op: OpSpec, args: Args) -> Args:
        def tensor(name: str, x: TensorMeta) -> Array:
            if isinstance(x.origin, np.ndarray):
                # The call itself has these values, as a list of indices does.
                return x.origin.copy()
            same = {*x.repeats, *(axis for axis, step in enumerate(x.strides or ()) if step == 0)}
            shape = tuple(min(n, 1) if axis in same else n for axis, n in enumerate(x.shape))
            if (fill := fill_of(op, name)) is None:
                drawn = self.data(shape, x.dtype)
            else:
                call = op.complete(args) | ({} if args[name] is x else {FILLED: x})
                drawn = values.rounded(fill(call, shape, self.rng, self.number), x.dtype)
            return drawn if drawn.shape == x.shape else np.broadcast_to(drawn, x.shape).copy()

        return with_metas(args, tensor)


def length(name: str, x: TensorMeta) -> int:
    if x.ndim > 1 or prod(x.shape) > 5:
        raise ValueError(f"{name} must be a short vector, but has shape {x.shape}")
    return prod(x.shape)


def as_tensor(name: str, x: TensorMeta, numbers: list[Any]) -> Array:
    if len(numbers) != length(name, x) or x.dtype not in ("int32", "int64", "float32", "float64"):
        raise ValueError(f"{name} cannot be a {x.dtype} tensor of shape {x.shape}")
    return np.array(numbers, x.dtype).reshape(x.shape)
