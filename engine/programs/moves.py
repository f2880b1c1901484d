"""The steps of a program that only rearrange elements, and so are exact."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate, pairwise
from math import prod
from typing import Any

import numpy as np

from ...adapters.native import items_of
from ...reference.arguments import Array
from ...reference.bounds.precision import Precision
from ..spec import Args, OpSpec
from .rules import Arrays, Bounded, Errors, Rule


class Exact(Rule):
    rounds = rounds_gradients = False


@dataclass(eq=False)
class View(Exact):
    """Shows each element once. `back` undoes `move`."""

    move: Callable[[Array], Array] = np.asarray
    back: Callable[[Array], Array] = np.asarray
    rounds: bool = False
    rounds_gradients: bool = False
    differentiable: bool = True

    def forward(self, args: Args) -> Arrays:
        return (self.move(args["input"]),)

    def backward(
        self, args: Args, results: Arrays, upstreams: Arrays, wanted: Collection[str]
    ) -> dict[str, Array]:
        return {"input": self.back(upstreams[0])}


class Substitute(Exact):
    """Gives `input`, and sends the gradient to `other`."""

    def forward(self, args: Args) -> Arrays:
        return (args["input"],)

    def backward(
        self, args: Args, results: Arrays, upstreams: Arrays, wanted: Collection[str]
    ) -> dict[str, Array]:
        return {"other": upstreams[0]}


@dataclass(eq=False)
class Broadcast(Exact):
    """Repeats a tensor. Its gradient is a sum."""

    sum: Rule
    shape: Sequence[int]

    def forward(self, args: Args) -> Arrays:
        return (np.broadcast_to(args["input"], self.shape),)

    def axes(self, x: Array) -> tuple[int, ...]:
        padded = (1,) * (len(self.shape) - x.ndim) + x.shape
        return tuple(axis for axis, n in enumerate(padded) if n != self.shape[axis])

    def backward(
        self, args: Args, results: Arrays, upstreams: Arrays, wanted: Collection[str]
    ) -> dict[str, Array]:
        x = args["input"]
        return {"input": np.asarray(upstreams[0].sum(self.axes(x))).reshape(x.shape)}

    def gradient_errors(
        self, p: Precision, args: Args, upstreams: Arrays, wanted: Collection[str]
    ) -> Errors:
        if not (axes := self.axes(x := args["input"])):
            return {}
        call = {"input": upstreams[0], "dim": axes, "keepdim": False, "dtype": None}
        (error,) = self.sum.errors(p, call)
        sigma, bias = (np.asarray(part).reshape(x.shape) for part in (error.sigma, error.bias))
        return {"input": replace(error, sigma=sigma, bias=bias).and_rounding(p)}


@dataclass(frozen=True)
class Sources:
    """For each element of a move's results, the number of the one that it copies, or 0 for none."""

    numbers: Array
    parts: Mapping[str, slice]
    """The numbers of each operand's elements."""
    indices: list[Array]
    """The indices and masks for which all this holds."""


@dataclass(eq=False)
class Move(Exact):
    """An operator whose every result is a constant or a copy of an element of its data.

    Run on the elements' numbers, its reference says where each result came from.
    """

    op: OpSpec
    rounds: bool = False
    """Whether it fills in a number that the type does not hold."""
    known: dict[tuple[str, ...], Sources] = field(default_factory=dict)

    def forward(self, args: Args) -> Arrays:
        return Bounded(self.op).forward(args)

    def backward(
        self, args: Args, results: Arrays, upstreams: Arrays, wanted: Collection[str]
    ) -> dict[str, Array]:
        sources, tensors = self.sources(args, wanted), dict(items_of(args))
        flat = [x.ravel() for x in upstreams]
        count = max(part.stop for part in sources.parts.values())
        total = np.bincount(sources.numbers, np.concatenate(flat) if flat[1:] else flat[0], count)
        total = total.astype(np.float64, copy=False)
        return {n: total[part].reshape(tensors[n].shape) for n, part in sources.parts.items()}

    def gradient_errors(
        self, p: Precision, args: Args, upstreams: Arrays, wanted: Collection[str]
    ) -> Errors:
        if np.bincount(self.sources(args, wanted).numbers)[1:].max(initial=0) < 2:
            return {}
        found = Bounded(self.op).gradient_errors(p, args, upstreams, wanted)
        return {name: each.and_rounding(p) for name, each in found.items()}

    def sources(self, args: Args, wanted: Collection[str]) -> Sources:
        rest = {name: x for name, x in args.items() if name not in self.op.data}
        indices = [x for _, x in items_of(rest) if isinstance(x, np.ndarray)]
        known = self.known.get(key := tuple(wanted))
        if known and all(a is b for a, b in zip(indices, known.indices, strict=True)):
            return known
        sizes = {name: prod(x.shape) for name, x in items_of(args) if name in wanted}
        ends = pairwise(accumulate(sizes.values(), initial=1))
        parts = {name: slice(*pair) for name, pair in zip(sizes, ends, strict=True)}

        def numbered(name: str, x: Any) -> Any:
            if isinstance(x, list | tuple):
                return [numbered(f"{name}_{i}", item) for i, item in enumerate(x)]
            if name in parts:
                return np.arange(parts[name].start, parts[name].stop, 1.0).reshape(x.shape)
            return np.broadcast_to(0.0, x.shape) if isinstance(x, np.ndarray) else x and 0.0

        results = self.forward({**args, **{n: numbered(n, args[n]) for n in self.op.data}})
        numbers = np.concatenate([x.ravel() for x in results]).astype(np.intp)
        self.known[key] = Sources(numbers, parts, indices)
        return self.known[key]
