"""A quick look at every element of a large result, to find those that most need judging.

Nothing here passes or fails an element. It only names suspects, which the bounds then judge.
"""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from ...adapters.native import items_of, named_results, with_items
from ...reference.arguments import Array, in_double, is_floating
from ..oracle import Oracle
from ..outputs import is_forward
from ..spec import REFUSALS
from .split import BLOCK, LARGEST_BLOCK, Counts, Cut, LargeCall, tiles

STEP = 2.0**-23
"""The step of a finite difference, as a share of the data's size."""
STANDS_OUT = 8
"""A suspect's score is this many times the usual one."""
SUSPECTS = 2
"""The most for each output."""


class Screen:
    """Compares outputs with the float64 reference, and gradients with its finite differences.

    For a direction d, Σ gradient·d must be the change of Σ upstream·out along d. That holds for
    each index of the labels that the gradient shares with the output.
    """

    def __init__(self, oracle: Oracle, call: LargeCall, arrays: Mapping[str, Array]) -> None:
        self.op, self.upstreams, self.call = oracle.op, oracle.case.upstreams, call
        self.arrays, self.labels = arrays, call.labels("out")
        self.found: dict[str, list[tuple[float, float, Counts]]] = {name: [] for name in arrays}
        self.gradients: dict[str, list[str]] = {}
        """The gradients by the labels that they share with the output."""
        names = [name for name, x in arrays.items() if not is_forward(name) and is_floating(x)]
        own = {name: set(call.labels(name)) & set(self.labels) for name in names}
        for name in filter(own.get, names):
            # Each set of labels costs a pass, so a gradient joins any that has fewer of its own.
            fewest = min((each for each in own.values() if each and each <= own[name]), key=len)
            self.gradients.setdefault("".join(sorted(fewest)), []).append(name)
        rng = np.random.default_rng(0)
        self.signs = {n: signs(rng, arrays[n].shape) for ns in self.gradients.values() for n in ns}
        self.steps = {name: STEP * typical(call.tensors[name]) for name in self.signs}
        self.gaps = {
            shared: np.zeros([call.lengths[label] for label in shared])
            for shared in self.gradients
            if shared != self.labels
        }

    def suspects(self) -> dict[str, list[Counts]]:
        """Return the places at which each output looks most wrong, by their labels."""
        call = self.call
        # Cutting the leading axes leaves blocks that are contiguous.
        axes = [label for _, label in sorted(call.axes("out").items())]
        counts = call.halved({}, axes, BLOCK / 4 * call.split.speed**2, 1, in_order=True)
        if self.labels and call.cost(counts) <= 4 * LARGEST_BLOCK:
            # A step may leave the operator's domain.
            with suppress(*REFUSALS):
                for cut in tiles({n: np.arange(call.lengths[n]) for n in counts}, counts):
                    self.look_at(cut)
                for shared, gaps in self.gaps.items():
                    self.note(self.gradients[shared], abs(gaps), shared, {})
        return {name: list(self.worst(name)) for name in self.arrays}

    def worst(self, name: str) -> Iterator[Counts]:
        x, found = self.arrays[name], sorted(self.found[name], key=lambda each: -each[0])
        if not is_forward(name) and is_floating(x) and not (finite := np.isfinite(x)).all():
            yield self.call.place(name, x.shape, np.unravel_index(finite.argmin(), x.shape))
        usual = np.median([each[1] for each in found] or [0])
        yield from (place for score, _, place in found[:SUSPECTS] if score > STANDS_OUT * usual)

    def look_at(self, cut: Cut) -> None:
        call = self.call
        args = call.cut_args(cut)
        right = named_results(self.op.reference(**args))
        for name in right.keys() & self.arrays.keys():
            got = call.cut(name, self.arrays[name], cut)
            if got.shape == right[name].shape:
                error = self.by_label(name, relative_error(got, right[name]), cut, self.labels)
                self.note([name], error, self.labels, cut)
        upstreams = [call.cut(name, x, cut) for name, x in self.upstreams.items()]
        for shared, names in self.gradients.items():
            moves = {n: call.cut(n, self.signs[n], cut) * self.steps[n] for n in names}
            stepped = {n: x + moves[n] for n, x in items_of(args) if n in moves}
            moved = self.op.reference(**with_items(args, stepped))
            triples = zip(upstreams, named_results(moved).values(), right.values(), strict=False)
            gap = sum(self.by_label("out", up * (a - b), cut, shared) for up, a, b in triples)
            # Where the reference is not finite, it has no slope.
            gap = np.where(np.isfinite(gap), gap, 0)
            # The blocks along the output's other labels all meet the same part of the gradient.
            if not any(cut[label][0] for label in cut if label not in shared):
                for name in names:
                    terms = call.cut(name, self.arrays[name], cut) * moves[name]
                    gap -= self.by_label(name, terms, cut, shared)
            if shared in self.gaps:
                self.gaps[shared][np.ix_(*(cut[label] for label in shared))] += gap
            else:
                self.note(names, abs(gap), shared, cut)

    def by_label(self, name: str, x: Array, cut: Cut, labels: str) -> Array:
        """Add up a block of a tensor, so that it has one axis for each of the labels."""
        axes = {label: axis % x.ndim for axis, label in self.call.axes(name).items()}
        if others := tuple(set(range(x.ndim)) - {axes[label] for label in labels}):
            x = x.sum(others)
        x = x.transpose(np.argsort(np.argsort([axes[label] for label in labels])))
        if x.shape == tuple(len(cut[label]) for label in labels):
            return x
        runs = [
            n
            for label in labels
            for n in (len(cut[label]), x.shape[labels.index(label)] // len(cut[label]))
        ]
        return np.asarray(x.reshape(runs).sum(tuple(range(1, len(runs), 2))))

    def note(self, names: list[str], scores: Array, labels: str, cut: Cut) -> None:
        at = np.unravel_index(scores.argmax(), scores.shape)
        place = {n: int(cut[n][i] if n in cut else i) for n, i in zip(labels, at, strict=True)}
        usual = np.median(np.nan_to_num(scores.flat[:: scores.size // 64 | 1]))
        for name in names:
            self.found[name].append((np.nan_to_num(scores[at], nan=np.inf), usual, place))


def relative_error(got: Array, right: Array) -> Array:
    """Measure each error against the right value and against the block's typical one."""
    error = abs(in_double(got) - right)
    if not np.isfinite(error.sum()):
        same = (got == right) | (np.isnan(got) & np.isnan(right))
        return np.where(same, 0, np.nan_to_num(error / (abs(right) + typical(right)), nan=1e300))
    error /= abs(right) + typical(right)
    return np.asarray(error)


def typical(x: Array) -> Any:
    some = abs(in_double(x.flat[:: x.size // 256 | 1]))
    some = some[np.isfinite(some) & (some > 0)]
    return np.median(some) if some.size else np.float64(1)


def signs(rng: np.random.Generator, shape: tuple[int, ...]) -> Array:
    """Return ±1 at random. The pattern repeats, which is much quicker to make."""
    pattern = rng.choice(np.array([-1, 1], np.int8), 65521)
    return np.resize(pattern, shape)
