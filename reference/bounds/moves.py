"""Operators that only move data.

Run such an operator on the elements' own numbers, and its result says where each output came
from. The forward pass is then exact, and the gradient is a sum back along the sources.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..arguments import Array, dtype_of, is_floating
from ..taps import picks
from .expected import NAN, Expected, Others
from .precision import FORMATS, Precision
from .rules import EXACT, SUM, moved, weighted_sum

COPIES = (f"forward and gradient: {EXACT}",)
"""The bound in words, where no element is copied twice."""
REPEATS = (f"forward: {EXACT}", f"gradient: {SUM}")


@dataclass(frozen=True)
class Operand:
    """A tensor or a scalar, whose elements are numbered from `start`."""

    name: str
    value: Any
    start: int

    @property
    def is_tensor(self) -> bool:
        return isinstance(self.value, np.ndarray)

    @property
    def stop(self) -> int:
        return self.start + np.size(self.value)

    @property
    def numbers(self) -> Array:
        return np.arange(self.start, self.stop).reshape(np.shape(self.value))

    def part(self, numbered: Array) -> Array:
        """Its own share of an array that has one entry for each number."""
        return numbered[self.start : self.stop].reshape(np.shape(self.value))

    def holds(self, source: Array) -> Array:
        return np.asarray((source >= self.start) & (source < self.stop))


@dataclass(frozen=True)
class Movement:
    """An operator of which each output is a copy of an element of `data`, or else zero."""

    reference: Callable[..., Array]
    data: tuple[str, ...] = ("input",)
    """Tensors, lists of them, or scalars. The reference must not look at their values."""
    masked: tuple[str, ...] = ()
    """Those that broadcast to the output, and of which a mask keeps some elements in place."""

    def sources(self, args: Mapping[str, Any]) -> tuple[Array, list[Operand]]:
        """The number of the element that each output copies, or -1; and whose numbers they are."""
        operands: list[Operand] = []

        def numbered(name: str, value: Any) -> Any:
            if isinstance(value, list | tuple):
                return [numbered(f"{name}_{i}", item) for i, item in enumerate(value)]
            # A scalar zero may stand for "no value", which any other number would not.
            if not isinstance(value, np.ndarray) and not value:
                return value
            operand = Operand(name, value, operands[-1].stop if operands else 0)
            operands.append(operand)
            return np.asarray(operand.numbers + 1.0) if operand.is_tensor else operand.start + 1.0

        numbers = {name: numbered(name, args[name]) for name in self.data if name in args}
        return np.asarray(self.reference(**{**args, **numbers}) - 1, np.int64), operands

    def expect(self, p: Precision, **args: Any) -> Expected:
        expected = moved(self.reference(**args), p, keeps_sign=True)
        has_scalar = any(isinstance(args.get(name), int | float) for name in self.data)
        if has_scalar and is_floating(expected.value):
            source, operands = self.sources(args)
            for scalar in (operand for operand in operands if not operand.is_tensor):
                expected = stored(expected, scalar.value, np.flatnonzero(scalar.holds(source)), p)
        return expected

    def expect_gradient(self, p: Precision, upstream: Array, **args: Any) -> dict[str, Expected]:
        source, operands = self.sources(args)
        for scalar in (operand for operand in operands if not operand.is_tensor):
            source = np.where(scalar.holds(source), -1, source)
        every = sent_back(upstream, source, (operands[-1].stop,), p)
        gradients = {}
        for operand in (operand for operand in operands if operand.is_tensor):
            gradient = every.map(operand.part)
            if operand.name in self.masked:
                # A kernel may get the zero of an element that was left out by multiplying.
                own = np.broadcast_to(operand.numbers, source.shape)
                spoilt = own[(own != source) & ~np.isfinite(upstream)]
                gradient = gradient.allowing(NAN * np.isin(operand.numbers, spoilt))
            gradients[operand.name] = gradient
        return gradients


def sent_back(upstream: Array, source: Array, shape: tuple[int, ...], p: Precision) -> Expected:
    """For each element of `shape`, the sum of `upstream` over the outputs that copied it.

    `source` has the flat position that each output copied, or -1.
    """
    size, used = int(np.prod(shape)), source >= 0
    up, position = upstream[used], source[used]
    if np.bincount(position).max(initial=0) > 1:
        total = weighted_sum(up, [(picks(position, size).T, 0)], p)
        return total.rounded(p).map(lambda flat: flat.reshape(shape))
    gradient = np.zeros(size)
    gradient[position] = up
    return moved(gradient.reshape(shape), p)


def stored(expected: Expected, scalar: float, position: Array, p: Precision) -> Expected:
    """A scalar is rounded into the output's type: directly or, for half types, through float32."""
    dtype = dtype_of("dtype", next(name for name, each in FORMATS.items() if each == p.output))
    given, value = np.array(float(scalar)), expected.value.copy()
    value.reshape(-1)[position] = given.astype(dtype).astype(np.float64)
    if dtype.itemsize > 2:
        return replace(expected, value=value)
    twice = np.full(position.shape, given.astype(np.float32).astype(dtype).astype(np.float64))
    other = Others(position, twice, expected.error.ravel()[position])
    return replace(expected, value=value, others=(*expected.others, other))
