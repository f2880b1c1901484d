"""Correct gather, scatter, scatter_add, scatter_reduce and one_hot."""

from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from opdiff.reference.indexing import read_scatter

from .arithmetic import Arithmetic, divided, identity, is_floating, masked, quiet
from .kernel import Array, Gradients

REDUCTIONS: dict[str, np.ufunc] = {
    "sum": np.add,
    "mean": np.add,
    "prod": np.multiply,
    "amax": np.maximum,
    "amin": np.minimum,
}


def check_gather(input: Array, dim: int, index: Array) -> None:
    """gather asks of its arguments just what scattering a scalar does."""
    read_scatter(input, dim, index, 0, scalar=True)


def count_classes(tensor: Array, num_classes: int) -> int:
    if tensor.dtype.kind not in "iu":
        raise TypeError(f"tensor must hold integers, not {tensor.dtype}")
    if isinstance(num_classes, bool) or not isinstance(num_classes, int | np.integer):
        raise TypeError(f"num_classes must be an integer, not {num_classes!r}")
    classes = int(tensor.max()) + 1 if num_classes == -1 and tensor.size else num_classes
    if classes < 1 or (tensor.size and not 0 <= int(tensor.min()) <= int(tensor.max()) < classes):
        raise ValueError(f"tensor does not fit num_classes={num_classes}")
    return classes


def flat_positions(shape: tuple[int, ...], dim: int | None, index: Array) -> Array:
    """Where each entry of `index` falls in `shape`: at its own place, but along `dim` its value."""
    if index.size == 0:
        return np.zeros(0, np.int64)
    shape, index = shape or (1,), np.atleast_1d(index).astype(np.int64)
    flat = np.zeros(index.shape, np.int64)
    for d, place in enumerate(np.indices(index.shape, sparse=True)):
        flat = flat * shape[d] + (index if dim is not None and d == dim % len(shape) else place)
    return flat.ravel()


def winners(target: Array, last: bool) -> Array:
    """The first or the last entry that names each position."""
    _, first = np.unique(target[::-1] if last else target, return_index=True)
    return len(target) - 1 - first if last else first


def products_before(group: Array, values: Array) -> Array:
    """The product of the earlier values of each one's group. Groups lie together."""
    out = np.ones_like(values)
    out[1:] = np.where(group[1:] == group[:-1], values[:-1], out[1:])
    reach = 1
    while (same := group[reach:] == group[:-reach]).any():
        out[reach:] = np.where(same, out[reach:] * out[:-reach], out[reach:])
        reach *= 2
    return out


@dataclass(frozen=True)
class Indexing:
    arithmetic: Arithmetic = field(default_factory=Arithmetic)

    def targets(self, shape: tuple[int, ...], dim: int, index: Array) -> Array:
        return flat_positions(shape, dim, index)

    def origins(self, shape: tuple[int, ...], index: Array) -> Array:
        return flat_positions(shape, None, index)

    def by_src(self, src: Array, index: Array, sent: Array) -> Array:
        """The gradient of the values that were sent, with zeros for the rest of `src`."""
        out = np.zeros(src.size, src.dtype)
        out[self.origins(src.shape, index)] = sent
        return out.reshape(src.shape)


class Gather(Indexing):
    def forward(self, input: Array, dim: int, index: Array) -> Array:
        check_gather(input, dim, index)
        return input.ravel()[self.targets(input.shape, dim, index)].reshape(index.shape)

    def add_rows(self, size: int, index: Array, rows: Array) -> Array:
        return self.arithmetic.spread(size, index, rows)

    @quiet
    def backward(self, upstream: Array, input: Array, dim: int, index: Array) -> Gradients:
        pull = self.arithmetic.load(upstream).reshape(-1, 1)
        out = self.add_rows(input.size, self.targets(input.shape, dim, index), pull)
        return {"input": out.reshape(input.shape).astype(input.dtype)}


@dataclass(frozen=True)
class Scatter(Indexing):
    last_wins: bool = True

    def winners(self, target: Array) -> Array:
        return winners(target, self.last_wins)

    @quiet
    def forward(self, input: Array, dim: int, index: Array, src: Any) -> Array:
        read_scatter(input, dim, index, src, scalar=True)
        target = self.targets(input.shape, dim, index)
        out, won = input.flatten(), self.winners(target)
        if isinstance(src, np.ndarray):
            out[target[won]] = src.ravel()[self.origins(src.shape, index)[won]]
        else:
            out[target] = np.array(src, input.dtype)
        return out.reshape(input.shape)

    def backward(
        self, upstream: Array, input: Array, dim: int, index: Array, src: Any
    ) -> Gradients:
        target = self.targets(input.shape, dim, index)
        kept, won = upstream.flatten(), self.winners(target)
        sent = np.zeros(len(target), upstream.dtype)
        sent[won] = kept[target[won]]
        kept[target] = 0
        found = {"input": kept.reshape(input.shape)}
        if isinstance(src, np.ndarray):
            found["src"] = self.by_src(src, index, sent)
        return found


@dataclass(frozen=True)
class Reduction(Indexing):
    ties: Literal["split", "first", "last"] = "split"
    """Which of several equal extremes get the gradient."""
    divide_first: bool = False

    def combiner(self, reduce: str) -> np.ufunc:
        return REDUCTIONS[reduce]

    def start(self, combine: np.ufunc, dtype: np.dtype[Any]) -> Array:
        return identity(combine, dtype)

    def count(self, target: Array, size: int, include_self: bool) -> Array:
        return np.maximum(np.bincount(target, minlength=size) + include_self, 1)

    def mean(self, total: Array, count: Array) -> Array:
        return divided(total, count) if is_floating(total) else total // count

    def merge(self, combine: np.ufunc, out: Array, target: Array, values: Array) -> None:
        self.arithmetic.combine_at(combine, out, target, values)

    def reduced(
        self, input: Array, dim: int, index: Array, src: Array, reduce: str, include_self: bool
    ) -> Array:
        read_scatter(input, dim, index, src)
        if reduce not in REDUCTIONS or (reduce == "mean" and input.dtype == bool):
            raise ValueError(f"reduce {reduce!r} is not defined for {input.dtype}")
        target, combine = self.targets(input.shape, dim, index), self.combiner(reduce)
        out = self.arithmetic.load(input).ravel()
        values = src.ravel()[self.origins(src.shape, index)].astype(out.dtype)
        if not include_self:
            out[target] = self.start(combine, out.dtype)
        count = self.count(target, out.size, bool(include_self))
        early = self.divide_first and is_floating(out)
        if reduce == "mean" and early:
            out, values = self.mean(out, count), self.mean(values, count[target])
        self.merge(combine, out, target, values)
        if reduce == "mean" and not early:
            out = self.mean(out, count)
        return out.reshape(input.shape).astype(input.dtype)

    def others(self, group: Array, values: Array) -> Array:
        """The product of the other values of each one's group, with no division."""
        order = np.argsort(group, kind="stable")
        before = products_before(group[order], values[order])
        after = products_before(group[order[::-1]], values[order[::-1]])[::-1]
        out = np.empty_like(values)
        out[order] = before * after
        return out

    def shares(self, pull: Array, group: Array, tied: Array) -> Array:
        if self.ties == "split":
            return masked(tied, divided(pull, np.bincount(group, tied)[group]))
        won = np.flatnonzero(tied)[winners(group[tied], self.ties == "last")]
        out = np.zeros_like(pull)
        out[won] = pull[won]
        return out

    def gradients(
        self,
        upstream: Array,
        input: Array,
        dim: int,
        index: Array,
        src: Array,
        reduce: str,
        include_self: bool = True,
    ) -> Gradients:
        target = self.targets(input.shape, dim, index)
        kept = np.flatnonzero((np.bincount(target, minlength=input.size) == 0) | bool(include_self))
        group = np.concatenate([kept, target])
        sent = src.ravel()[self.origins(src.shape, index)]
        values = self.arithmetic.load(np.concatenate([input.ravel()[kept], sent]))
        pull = self.arithmetic.load(upstream).ravel()[group]
        if reduce == "mean":
            pull = divided(pull, self.count(target, input.size, bool(include_self))[group])
        elif reduce == "prod":
            pull = pull * self.others(group, values)
        elif reduce != "sum":
            best = self.reduced(input, dim, index, src, reduce, include_self).ravel()[group]
            pull = self.shares(pull, group, (values == best) | np.isnan(values))
        by_input = np.zeros(input.size, input.dtype)
        by_input[kept] = pull[: len(kept)]
        by_src = self.by_src(src, index, pull[len(kept) :])
        return {"input": by_input.reshape(input.shape), "src": by_src}


class ScatterAdd(Reduction):
    @quiet
    def forward(self, input: Array, dim: int, index: Array, src: Array) -> Array:
        return self.reduced(input, dim, index, src, "sum", True)

    @quiet
    def backward(
        self, upstream: Array, input: Array, dim: int, index: Array, src: Array
    ) -> Gradients:
        return self.gradients(upstream, input, dim, index, src, "sum", True)


class ScatterReduce(Reduction):
    @quiet
    def forward(
        self,
        input: Array,
        dim: int,
        index: Array,
        src: Array,
        reduce: str,
        *,
        include_self: bool = True,
    ) -> Array:
        return self.reduced(input, dim, index, src, reduce, include_self)

    @quiet
    def backward(self, upstream: Array, *args: Any, **options: Any) -> Gradients:
        return self.gradients(upstream, *args, **options)


@dataclass(frozen=True)
class OneHot:
    method: Literal["compare", "assign"] = "compare"

    def classes(self, tensor: Array, num_classes: int) -> int:
        return count_classes(tensor, num_classes)

    def encode(self, labels: Array, classes: int) -> Array:
        if self.method == "compare":
            return np.equal.outer(labels, np.arange(classes)).astype(np.int64)
        out = np.zeros((len(labels), classes), np.int64)
        out[np.arange(len(out)), labels] = 1
        return out

    def forward(self, tensor: Array, num_classes: int = -1) -> Array:
        classes = self.classes(tensor, num_classes)
        return self.encode(tensor.ravel(), classes).reshape(*tensor.shape, classes)
