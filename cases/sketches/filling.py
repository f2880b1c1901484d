"""Giving values to a call that has only shapes."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from math import prod
from typing import Any

import numpy as np
from numpy.random import Generator

from ...adapters.sketch import Blank, blanks_in, with_blanks
from ...engine.operator import Data, Operator
from ...reference.arguments import Array
from ..drawing import values

Args = Mapping[str, Any]
Shape = tuple[int, ...]
Filler = Callable[[Args, Shape, Generator, int], Array]

KINDS = ("normal", "sparse", "whole", "positive")
PER_ELEMENT = 256
"""Bytes for each element of an input or an output: its value, bound, gradient and verdict."""
OVERHEAD = 2**22


@dataclass(frozen=True)
class Filling:
    work: Callable[[Args], int]
    """Bytes beyond those for the inputs. It gets arrays that take no memory, and checks them."""
    tensors: Mapping[str, Filler] = field(default_factory=dict)
    """For each tensor that is not plain data: from the call, a shape, and the fill's number."""
    shapes: Mapping[str, Callable[[Args, int], list[Any]]] = field(default_factory=dict)
    """For each argument that may be a tensor which spells a shape: that many plausible values."""
    numbers: tuple[str, ...] = ()
    """Those of `tensors` that may be plain numbers too."""

    def settle(self, args: Args) -> dict[str, Any]:
        settled = dict(args)
        for name in self.shapes.keys() & args.keys():
            given = args[name]
            if isinstance(given, Blank):
                settled[name] = spelt(name, given, self.shapes[name](args, length(name, given)))
            elif isinstance(given, list | tuple) and any(isinstance(x, Blank) for x in given):
                pairs = zip(given, self.shapes[name](args, len(given)), strict=False)
                settled[name] = [
                    spelt(name, x, [n]) if isinstance(x, Blank) else x for x, n in pairs
                ]
        return settled

    def footprint(self, op: Operator, args: Args) -> int:
        tensors = {next(iter(op.parameters)), *op.data, *self.tensors}
        for name, x in args.items():
            if name not in tensors and "Blank(" in repr(x):
                raise TypeError(f"{name} is a tensor, and its value is not known")
            needed = name in self.tensors and name in op.required and name not in self.numbers
            if needed and name not in op.data and not isinstance(x, Blank):
                raise TypeError(f"{name} must be a tensor")
        hollow = with_blanks(args, lambda name, x: np.broadcast_to(0.0, x.shape))
        inputs = PER_ELEMENT * sum(prod(x.shape) for x in blanks_in(args).values())
        try:
            return OVERHEAD + inputs + self.work(op.complete(hollow))
        except AttributeError as error:
            raise TypeError(f"a tensor is needed in place of {error.obj!r:.40}") from None

    def knows(self, name: str) -> bool:
        return name in self.tensors

    def fill(
        self, op: Operator, args: Args, rng: Generator, number: int
    ) -> tuple[dict[str, Any], Data]:
        def data(shape: Shape, dtype: str) -> Array:
            kinds = KINDS if "float" in dtype else ("small",)
            return values.ordinary(rng, shape, dtype, kinds[number % len(kinds)])

        def filled(name: str, x: Blank) -> Array:
            same = {*x.repeats, *(axis for axis, step in enumerate(x.strides or ()) if step == 0)}
            shape = tuple(min(n, 1) if axis in same else n for axis, n in enumerate(x.shape))
            if name in self.tensors:
                drawn = self.tensors[name](op.complete(args), shape, rng, number)
                return np.broadcast_to(values.rounded(drawn, x.dtype), x.shape).copy()
            return np.broadcast_to(data(shape, x.dtype), x.shape).copy()

        return with_blanks(args, filled), data


def length(name: str, x: Blank) -> int:
    if x.ndim > 1 or prod(x.shape) > 5:
        raise ValueError(f"{name} must be a short vector, but has shape {x.shape}")
    return prod(x.shape)


def spelt(name: str, x: Blank, numbers: list[Any]) -> Array:
    if len(numbers) != length(name, x) or x.dtype not in ("int32", "int64", "float32", "float64"):
        raise ValueError(f"{name} cannot be a {x.dtype} tensor of shape {x.shape}")
    return np.array(numbers, x.dtype).reshape(x.shape)
