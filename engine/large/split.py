"""How a call splits into smaller calls of the same operator, worked out from shapes alone."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product
from math import prod
from typing import Any

import numpy as np

from ...adapters.native import UPDATED, items_of, with_items
from ...reference.arguments import Array
from ..case import UPSTREAM
from ..outputs import is_forward

Args = dict[str, Any]
Cut = Mapping[str, Array]
"""The sorted indices that are kept along some labels. Any other label is kept whole."""
Counts = dict[str, int]
"""How many indices are kept along some labels."""

# All are bytes of the operator's estimate of memory, which grows as the work does.
BUDGET = 2**29
"""The work for the sample of one output. A call that needs no more than this is judged whole."""
BLOCK = 2**28
"""The usual size of a block."""
LARGEST_BLOCK = 2**30
"""An output that would need a larger block is added up from several, if it is a sum."""
GROUP = "g"
"""The label of an axis that holds several equal runs, such as the channels of grouped filters."""


@dataclass(frozen=True)
class Split:
    """The axes along which a call falls into independent calls.

    Axes are labelled as in `einsum`. If every tensor is cut to the same indices along a label, the
    smaller call gives that cut of each output and gradient that has the label.
    """

    axes: Mapping[str, str]
    """A label for each of the last axes of each tensor, and of "out". "." is never cut."""
    summed: str = ""
    """The labels along which a result that lacks them is a sum.

    A gradient must not depend on a label that it lacks and the output lacks too, unless it is here.
    """
    speed: float = 1
    """How many times quicker the bounds are than the estimate of memory suggests."""
    groups: int = 1
    """The number of runs along the label `GROUP`."""
    groups_argument: str | None = None
    """The argument that holds that number."""
    size_argument: str | None = None
    """In a call without tensors, the argument that lists the lengths of the axes of "out"."""
    adapted: Callable[[Args, Cut], Args] = lambda args, cut: {}
    """Returns further changes to the arguments of a block, where they depend on its place."""
    divisor: Callable[[Args], Any] | None = None
    """For a mean: returns the count, or the weights, by whose sum a call divides."""


@dataclass(frozen=True)
class LargeCall:
    """A call that splits. Unless a method says otherwise, it reads only the tensors' shapes."""

    split: Split
    args: Args
    """Every argument."""
    estimate: Callable[[Args], int]
    _costs: dict[tuple[tuple[str, int], ...], int] = field(default_factory=dict)

    @cached_property
    def tensors(self) -> dict[str, Array]:
        """The tensor arguments, and those items of a list that the split labels."""
        named = ((n, x) for n, x in items_of(self.args) if n in self.args or n in self.split.axes)
        return {name: x for name, x in named if isinstance(x, np.ndarray)}

    @cached_property
    def lengths(self) -> Counts:
        """The length of each label that can be cut: its axes agree, apart from broadcasting."""
        seen: dict[str, set[int]] = {}
        shapes = {name: x.shape for name, x in self.tensors.items()}
        shapes |= {"out": self.args[size]} if (size := self.split.size_argument) else {}
        for name, shape in shapes.items():
            for label, n in zip(self.split.axes.get(name, "")[::-1], shape[::-1], strict=False):
                grouped = label == GROUP and n > 1 and n % self.split.groups == 0
                seen.setdefault(label, set()).add(self.split.groups if grouped else n)
        lengths = {label: ns - {1} for label, ns in sorted(seen.items()) if label != "."}
        return {label: max(ns) for label, ns in lengths.items() if len(ns) == 1 and max(ns)}

    def axes(self, name: str) -> dict[int, str]:
        """Return the labels of an argument, an output or a gradient, by axis from the end."""
        name = name.removeprefix(UPDATED)
        own = "out" if is_forward(name) or name.startswith(UPSTREAM) else name
        text = self.split.axes.get(own, "")
        shape = (0,) * len(text) if own == "out" else getattr(self.tensors.get(own), "shape", ())
        pairs = enumerate(zip(text[::-1], shape[::-1], strict=False), 1)
        return {-axis: label for axis, (label, n) in pairs if label in self.lengths and n != 1}

    def labels(self, name: str) -> str:
        return "".join(sorted(self.axes(name).values()))

    def whole_shape(self, name: str, shape: tuple[int, ...], cut: Cut) -> tuple[int, ...]:
        """Return the shape of an output of the whole call, from its shape in a block."""
        whole = list(shape)
        for axis, label in self.axes(name).items():
            if label in cut:
                whole[axis] = shape[axis] // len(cut[label]) * self.lengths[label]
        return tuple(whole)

    def indices(self, name: str, shape: tuple[int, ...], cut: Cut) -> dict[int, Array]:
        """Return the indices that a cut keeps of a whole tensor, for each axis that it cuts."""
        kept = {}
        for axis, label in self.axes(name).items():
            if label in cut:
                run = shape[axis] // self.lengths[label]
                kept[axis] = (cut[label][:, None] * run + np.arange(run)).ravel()
        return kept

    def place(self, name: str, shape: tuple[int, ...], index: tuple[Any, ...]) -> Counts:
        """Return the index along each label of one element of a whole tensor."""
        axes = self.axes(name).items()
        return {label: int(index[a]) * self.lengths[label] // shape[a] for a, label in axes}

    def cut(self, name: str, x: Array, cut: Cut) -> Array:
        kept = self.indices(name, x.shape, cut)
        runs = {a: slice(i[0], i[-1] + 1) for a, i in kept.items() if i[-1] - i[0] == len(i) - 1}
        index: Any = (*(runs.get(axis, slice(None)) for axis in range(-x.ndim, 0)), ...)
        x = np.asarray(x[index])
        for axis in sorted(kept.keys() - runs.keys(), key=lambda a: len(kept[a]) / x.shape[a]):
            # `take` would first copy the whole of a tensor that is not contiguous.
            x = np.ascontiguousarray(x[(slice(None),) * (x.ndim + axis) + (kept[axis],)])
        return x

    def with_counts(self, counts: Counts) -> Args:
        """Return the arguments, with a block's lengths in those that are plain numbers."""
        args, groups, size = dict(self.args), self.split.groups_argument, self.split.size_argument
        if groups and GROUP in counts:
            args[groups] = counts[GROUP]
        if size:
            args[size] = tuple(map(counts.get, self.split.axes["out"], args[size]))
        return args

    def cut_args(self, cut: Cut, adapted: bool = True) -> Args:
        """Return a block's arguments, with their values."""
        args = self.with_counts({label: len(kept) for label, kept in cut.items()})
        args = with_items(args, {name: self.cut(name, x, cut) for name, x in self.tensors.items()})
        return args | self.split.adapted(args, cut) if adapted and cut else args

    def cost(self, counts: Counts) -> int:
        """Return the estimate of memory for a block."""
        if (key := tuple(counts.items())) not in self._costs:
            blanks = {}
            for name, x in self.tensors.items():
                shape = list(x.shape)
                for axis, label in self.axes(name).items():
                    length = self.lengths[label]
                    shape[axis] = shape[axis] // length * counts.get(label, length)
                blanks[name] = np.broadcast_to(0.0, shape)
            self._costs[key] = self.estimate(with_items(self.with_counts(counts), blanks))
        return self._costs[key]

    def halved(
        self,
        counts: Counts,
        labels: Collection[str],
        most: float,
        least: int,
        cost: Callable[[Counts], int] | None = None,
        in_order: bool = False,
    ) -> Counts:
        """Halve the counts of the labels, down to `least`, until they cost `most` or less.

        Of the labels that save about as much, the longest goes first, or `in_order` the first.
        """
        counts, cost = {label: self.lengths[label] for label in labels} | counts, cost or self.cost
        while cost(counts) > most:
            choices = [
                counts | {label: max(-(-counts[label] // 2), least)}
                for label in (labels if in_order else sorted(labels, key=lambda n: -counts[n]))
                if counts[label] > least
            ]
            if not choices:
                break
            lowest = min(map(cost, choices))
            counts = next(each for each in choices if cost(each) <= 1.05 * lowest)
        return counts

    def unused(self, name: str) -> Counts:
        """Keep one index of each label on which a gradient does not depend."""
        used = self.labels(name) + self.labels("out") + self.split.summed
        return {} if is_forward(name) else {label: 1 for label in self.lengths if label not in used}

    def sample_counts(self, name: str) -> Counts:
        """Return how many indices of an output are judged. Both ends are, unless that is slow."""
        labels, budget = self.labels(name), BUDGET * self.split.speed

        def work(counts: Counts) -> int:
            block = self.in_one_block(labels, counts)
            return self.cost(block) * prod(-(-counts[label] // block[label]) for label in labels)

        counts = self.halved(self.unused(name), labels, budget, 2)
        counts = self.halved(counts, labels, budget, 2, work)
        return self.halved(counts, labels, 3 * budget, 1)

    def in_one_block(self, labels: str, counts: Counts) -> Counts:
        least = self.cost(counts | dict.fromkeys(labels, 1))
        return self.halved(counts, labels, max(BLOCK, min(2 * least, LARGEST_BLOCK)), 1)

    def block_counts(self, name: str) -> Counts:
        """Return the size of an output's blocks. Any label that the output lacks is summed over."""
        counts = self.in_one_block(self.labels(name), self.sample_counts(name))
        summed = [label for label in self.lengths if label in set(self.split.summed) - set(counts)]
        pieces = self.halved(counts, summed, LARGEST_BLOCK, 1)
        return counts | {n: pieces[n] for n in summed if pieces[n] < self.lengths[n]}

    def probe(self, restricted: Collection[str]) -> Cut:
        """Return a tiny cut that is valid only if the call is. This reads values.

        It holds the least and the largest value of each tensor whose values are `restricted`.
        """
        kept = {label: {0, length - 1} for label, length in self.lengths.items()}
        for name, x in self.tensors.items():
            for at in (x.argmin(), x.argmax()) if name in restricted else ():
                for label, index in self.place(
                    name, x.shape, np.unravel_index(at, x.shape)
                ).items():
                    kept[label].add(index)
        return {label: np.array(sorted(indices)) for label, indices in kept.items()}


def tiles(cut: Cut, counts: Counts) -> Iterator[Cut]:
    """Divide a cut into equal blocks of at most so many indices."""
    each = (np.array_split(kept, -(-len(kept) // counts[label])) for label, kept in cut.items())
    return (dict(zip(cut, block, strict=True)) for block in product(*each))
