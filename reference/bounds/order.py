"""What sorting may return. Nothing is rounded, but equal keys leave choices.

Each output is judged against the right answer that is nearest to the kernel's own, so that the
values, the indices and the gradient must all belong to one choice.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..arguments import Array
from ..order import Ordering, ranking, read_kthvalue, read_sort, read_topk, run_ids
from .expected import Expected, Gradients
from .precision import Precision
from .rules import expect_exact

Seen = Mapping[str, Array]
"""The outputs and gradients that the kernel returned, by name."""


def take(x: Array, at: Array) -> Array:
    return np.take_along_axis(x, at, -1)


def put(values: Array, at: Array, shape: tuple[int, ...]) -> Array:
    out = np.zeros(shape, values.dtype)
    np.put_along_axis(out, at, values, -1)
    return out


@dataclass(frozen=True)
class Answers:
    """All the right answers to one call. Its arrays are lines: the sorted axis is last."""

    call: Ordering
    p: Precision
    stable: bool = False
    sorted: bool = True
    by_value: bool = False
    """Whether a kernel may find the one value first, and then the index of any equal key."""

    @cached_property
    def ties(self) -> Array:
        """For each rank, an id of its group of equal keys. No two lines share an id."""
        order = self.call.order
        if self.stable:
            return np.arange(order.size).reshape(order.shape)
        return run_ids(take(self.call.lines, order))

    def positions(self, seen: Seen) -> Array:
        """Return the position in the output of each kept rank."""
        if not self.sorted and "out" in seen:
            values = seen["out"].astype(self.call.input.dtype)
            return ranking(self.call.as_lines(values), self.call.descending)
        shape = self.call.order[..., self.call.kept].shape
        return np.broadcast_to(np.arange(shape[-1]), shape)

    def repaired(self, returned: Array) -> Array:
        """Return the kernel's indices, with each wrong one replaced by an unused right one."""
        order, ties = self.call.order, self.ties
        length, wanted = order.shape[-1], ties[..., self.call.kept]
        if returned.size == 0 or np.array_equal(returned, order[..., self.call.kept]):
            return returned
        # Find the flat position, in sorted order, of each element that the kernel names.
        ranks = put(np.arange(order.size).reshape(order.shape), order, order.shape)
        at = take(ranks, returned.clip(0, length - 1))
        fits = np.flatnonzero((returned >= 0) & (returned < length) & (ties.ravel()[at] == wanted))
        used, first = np.unique(at.ravel()[fits], return_index=True)
        wrong = np.delete(np.arange(returned.size), fits[first])
        unused, groups = np.delete(np.arange(order.size), used), wanted.ravel()[wrong]
        earlier = np.arange(wrong.size) - np.searchsorted(groups, groups)
        spare = unused[np.searchsorted(ties.ravel()[unused], groups) + earlier]
        indices = returned.flatten()
        indices[wrong] = order.ravel()[spare]
        return indices.reshape(returned.shape)

    def nearest(self, seen: Seen, output: str = "out_1") -> Array:
        """Return the right indices that agree best with the kernel's outputs, in their order."""
        positions, indices = self.positions(seen), self.call.order[..., self.call.kept]
        if output in seen:
            indices = self.repaired(
                take(self.call.as_lines(seen[output]).astype(np.int64), positions)
            )
        return put(indices, positions, positions.shape)

    def values(self, seen: Seen) -> Expected:
        values = self.call.as_output(take(self.call.lines, self.nearest(seen)))
        if self.by_value and "out" in seen:
            values = self.with_either_zero(values, seen["out"])
        # Without an index, nothing says which of two equal zeros is meant.
        return expect_exact(values, self.p, keeps_sign=self.stable or "out_1" in seen)

    def with_either_zero(self, values: Array, returned: Array) -> Array:
        """Take the kernel's own zero from a line that has zeros of both signs."""
        zero, negative = self.call.lines == 0, np.signbit(self.call.lines)
        signs = ((zero & each).any(-1, keepdims=True) for each in (negative, ~negative))
        free = self.call.as_output(np.logical_and(*signs)) & (values == 0) & (returned == 0)
        return np.where(free, returned.astype(values.dtype), values)

    def indices(self, seen: Seen, output: str = "out_1") -> Expected:
        return expect_exact(self.call.as_output(self.nearest(seen, output)), self.p)

    def gradient(self, upstream: Array, seen: Seen) -> Expected:
        call = self.call
        sent = put(call.as_lines(upstream), self.nearest(seen), call.lines.shape)
        if "input" in seen and "out_1" not in seen:
            # Equal keys may have exchanged their gradients, so match those up by size.
            ties = put(self.ties, call.order, sent.shape)
            got = call.as_lines(seen["input"]).astype(np.float64)
            sent = put(take(sent, np.lexsort((sent, ties))), np.lexsort((got, ties)), sent.shape)
        return expect_exact(call.as_input(sent), self.p)

    def forward(self) -> tuple[Expected, Expected]:
        return given_outputs(self.values), given_outputs(self.indices)

    def backward(self, upstream: Array) -> Gradients:
        return {"input": given_outputs(lambda seen: self.gradient(upstream, seen))}


def given_outputs(expect: Callable[[Seen], Expected]) -> Expected:
    """Return an expectation that follows the kernel's outputs, once those are known."""
    return replace(expect({}), chosen=expect)


def sort(p: Precision, **args: Any) -> tuple[Expected, Expected]:
    """Exact. Unless the sort is stable, equal keys may come in any order, each index once."""
    return Answers(read_sort(**args), p, args["stable"]).forward()


def sort_gradient(p: Precision, upstream: Array, **args: Any) -> Gradients:
    """Exact. It goes to the elements that the returned indices name."""
    return Answers(read_sort(**args), p, args["stable"]).backward(upstream)


def argsort(p: Precision, **args: Any) -> Expected:
    """Exact. Unless the sort is stable, equal keys may come in any order, each index once."""
    answers = Answers(read_sort(**args), p, args["stable"])
    return given_outputs(lambda seen: answers.indices(seen, "out"))


def topk(p: Precision, **args: Any) -> tuple[Expected, Expected]:
    """Exact. Equal keys may come in any order, and so may all the results unless `sorted`."""
    return Answers(read_topk(**args), p, sorted=args["sorted"]).forward()


def topk_gradient(p: Precision, upstream: Array, **args: Any) -> Gradients:
    """Exact. It goes to the elements that the returned indices name."""
    return Answers(read_topk(**args), p, sorted=args["sorted"]).backward(upstream)


def kthvalue(p: Precision, **args: Any) -> tuple[Expected, Expected]:
    """Exact. The index may be that of any equal key."""
    return Answers(read_kthvalue(**args), p, by_value=True).forward()


def kthvalue_gradient(p: Precision, upstream: Array, **args: Any) -> Gradients:
    """Exact. It goes to the elements that the returned indices name."""
    return Answers(read_kthvalue(**args), p).backward(upstream)
