"""Sums of products over labelled axes, as a chain of matrix products."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from math import prod
from string import ascii_letters

import numpy as np
from numpy.typing import ArrayLike

from .arguments import Array, real_or_complex

Group = frozenset[int]
"""Some of the factors, by their positions."""


@np.errstate(all="ignore")
def einsum(equation: str, operands: Sequence[ArrayLike]) -> Array:
    """Multiply the operands' elements, and sum over the labels that the output lacks.

    An axis of length 1 is broadcast. A label that one operand has twice takes its diagonal.
    Integers keep their type, and wrap.
    """
    contraction, factors = read_einsum(equation, operands)
    # The result for one operand may be a view of it.
    return np.array(contraction(*factors), copy=len(factors) == 1 or None)


def explicit_labels(equation: str, ranks: Sequence[int]) -> tuple[tuple[str, ...], str]:
    """Return a letter for each axis of each operand, and for each axis of the output.

    The axes of an ellipsis get letters that the equation does not use. So "...ij,jk" with the
    ranks (3, 2) gives (("aij", "jk"), "aik").
    """
    if not isinstance(equation, str):
        raise TypeError(f"equation must be text, not {equation!r}")
    left, arrow, right = equation.replace(" ", "").partition("->")
    terms = left.split(",")
    if len(terms) != len(ranks):
        raise ValueError(f"equation {equation!r} has {len(terms)} operands, not {len(ranks)}")
    named = [letters_of(term) for term in terms]
    covered = [rank - len(letters) for rank, letters in zip(ranks, named, strict=True)]
    for term, rank, count in zip(terms, ranks, covered, strict=True):
        if count < 0 or (count and "..." not in term):
            raise ValueError(f"the labels {term!r} do not fit an operand of {rank} axes")
    used = "".join(named)
    if not arrow:
        right = "..." + "".join(sorted(label for label in used if used.count(label) == 1))
    for label in letters_of(right):
        if label not in used or right.count(label) > 1:
            raise ValueError(f"the output's label {label!r} must come once, and from an operand")
    spare = "".join(label for label in ascii_letters if label not in used)[: max(covered)]
    if len(spare) < max(covered):
        raise ValueError(f"equation {equation!r} needs more than {len(ascii_letters)} labels")
    tails = (spare[len(spare) - count :] for count in covered)
    labels = tuple(term.replace("...", tail) for term, tail in zip(terms, tails, strict=True))
    return labels, right.replace("...", spare)


def letters_of(term: str) -> str:
    letters = term.replace("...", "", 1)
    if not set(letters) <= set(ascii_letters):
        raise ValueError(f"equation may hold letters and one ellipsis a term, but has {term!r}")
    return letters


def label_lengths(labels: Sequence[str], shapes: Sequence[tuple[int, ...]]) -> dict[str, int]:
    lengths: dict[str, int] = {}
    for term, shape in zip(labels, shapes, strict=True):
        own: dict[str, int] = {}
        for label, n in zip(term, shape, strict=True):
            if own.setdefault(label, n) != n:
                raise ValueError(f"the diagonal {term!r} needs equal axes, but has shape {shape}")
            if (known := lengths.get(label, 1)) != 1 and n not in (1, known):
                raise ValueError(f"operands of shapes {list(shapes)} do not broadcast together")
            lengths[label] = n if known == 1 else known
    return lengths


def as_factor(labels: str, x: Array) -> tuple[str, Array]:
    """Take the diagonals, and leave out the axes of length 1."""
    kept = "".join(dict.fromkeys(label for label, n in zip(labels, x.shape, strict=True) if n != 1))
    # NumPy only makes a view here, as nothing is summed.
    long = "".join(label for label in labels if label in kept)
    return kept, np.asarray(np.einsum(f"{long}->{kept}", x.squeeze()))


def read_einsum(equation: str, operands: Sequence[ArrayLike]) -> tuple["Contraction", list[Array]]:
    if not isinstance(operands, list | tuple):
        raise TypeError(f"operands must be a list of tensors, not {type(operands).__name__}")
    arrays = [real_or_complex("operands", x) for x in operands]
    labels, out = explicit_labels(equation, [x.ndim for x in arrays])
    lengths, dtype = label_lengths(labels, [x.shape for x in arrays]), np.result_type(*arrays)
    own, factors = zip(*map(as_factor, labels, arrays), strict=True)
    return Contraction(own, out, lengths), [x.astype(dtype, copy=False) for x in factors]


@dataclass(frozen=True)
class Contraction:
    """A sum of products of factors, none of which has a label twice or an axis of length 1."""

    labels: tuple[str, ...]
    out: str
    lengths: Mapping[str, int]

    def size(self, labels: Collection[str]) -> int:
        return prod(self.lengths[label] for label in labels)

    @cached_property
    def everything(self) -> Group:
        return frozenset(range(len(self.labels)))

    @cached_property
    def _needed(self) -> dict[Group, str]:
        return {}

    def needed(self, group: Group) -> str:
        """Return the labels of a group's product: those that the output or another factor has."""
        if group not in self._needed:
            inside = "".join(self.labels[i] for i in sorted(group))
            outside = self.out + "".join(self.labels[i] for i in self.everything - group)
            self._needed[group] = "".join(x for x in dict.fromkeys(inside) if x in outside)
        return self._needed[group]

    def own_axes(self, i: int) -> tuple[int, ...]:
        """Return the axes over which a factor can be summed by itself."""
        needed = self.needed(frozenset([i]))
        return tuple(axis for axis, label in enumerate(self.labels[i]) if label not in needed)

    @cached_property
    def path(self) -> list[tuple[Group, Group]]:
        """The pairs to multiply, in order. Each is the pair that shrinks the data the most."""

        def growth(pair: tuple[Group, Group]) -> int:
            a, b, both = (self.size(self.needed(group)) for group in (*pair, pair[0] | pair[1]))
            return both - a - b

        groups, steps = [frozenset([i]) for i in range(len(self.labels))], []
        while len(groups) > 1:
            steps.append(pair := min(combinations(groups, 2), key=growth))
            groups = [*(group for group in groups if group not in pair), pair[0] | pair[1]]
        return steps

    def move(self, labels: Sequence[str], axes: Sequence[Sequence[str]]) -> "Move":
        """Return the move from the order of `labels` to `axes`, each of which joins some labels."""
        order = [labels.index(label) for axis in axes for label in axis]
        return Move([self.lengths[label] for label in labels], order, list(map(self.size, axes)))

    def as_matrices(self, a: Group, b: Group) -> tuple["Move", "Move", "Move"]:
        """Return the moves that make batches of matrices of two groups, and undo it for a @ b."""
        first, second, both = self.needed(a), self.needed(b), self.needed(a | b)
        batch = [label for label in first if label in second and label in both]
        inner = [label for label in first if label not in both]
        rows = [label for label in first if label not in second]
        columns = [label for label in second if label not in first]
        left, right = (
            self.move(first, [batch, rows, inner]),
            self.move(second, [batch, inner, columns]),
        )
        return left, right, self.move(batch + rows + columns, both)

    @cached_property
    def path_moves(self) -> list[tuple["Move", "Move", "Move"]]:
        return [self.as_matrices(a, b) for a, b in self.path]

    def as_output(self, x: Array) -> Array:
        """Arrange the product of all factors. It repeats along a label that none of them has."""
        held = self.needed(self.everything)
        x = self.move(held, [label * (label in held) for label in self.out])(x)
        shape = tuple(self.lengths[label] for label in self.out)
        return x if x.shape == shape else np.broadcast_to(x, shape).copy()

    def transposed(self, i: int) -> "Contraction":
        """Return the gradient of a factor, from the later ones, upstream, and the earlier ones."""
        upstream = "".join(label for label in self.out if self.lengths[label] != 1)
        labels = *self.labels[i + 1 :], upstream, *self.labels[:i]
        return replace(self, labels=labels, out=self.labels[i])

    def __call__(self, *factors: Array) -> Array:
        made = {
            frozenset([i]): x.sum(axes, x.dtype) if (axes := self.own_axes(i)) else x
            for i, x in enumerate(factors)
        }
        for (a, b), (left, right, back) in zip(self.path, self.path_moves, strict=True):
            made[a | b] = back(left(made.pop(a)) @ right(made.pop(b)))
        return self.as_output(made[self.everything])


@dataclass(frozen=True)
class Move:
    """Splits an array into one axis for each label, reorders those, and joins some of them."""

    split: list[int]
    order: list[int]
    joined: list[int]

    def __call__(self, x: Array) -> Array:
        return x.reshape(self.split).transpose(self.order).reshape(self.joined)

    def undo(self, x: Array) -> Array:
        """Return a moved array with one axis for each label, in the original order."""
        return x.reshape([self.split[i] for i in self.order]).transpose(np.argsort(self.order))
