"""Operators that only move data.

Give each input element a number, and run the operator on those numbers: the result says where
each output came from. The forward pass is exact, and the gradient sums back to those sources.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..arguments import Array, dtype_of, is_complex, is_floating
from ..taps import picks
from .complex_rules import by_parts, joined_parts
from .expected import NAN, Alternatives, Expected
from .precision import FORMATS, Precision
from .rules import expect_exact, weighted_sum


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
        """Return this operand's part of an array that has one entry for each number."""
        return numbered[self.start : self.stop].reshape(np.shape(self.value))

    def holds(self, source: Array) -> Array:
        return np.asarray((source >= self.start) & (source < self.stop))


@dataclass(frozen=True)
class Movement:
    """An operator whose every output is zero or a copy of an element of `data`."""

    reference: Callable[..., Array | tuple[Array, ...]]
    data: tuple[str, ...] = ("input",)
    """The parameters that are moved. The reference must not branch on their values."""
    masked: tuple[str, ...] = ()
    """Those of `data` that broadcast to the output, where a mask keeps or drops each element."""

    def sources(self, args: Mapping[str, Any]) -> tuple[list[Array], list[Operand]]:
        """Return, for each output, the number that each element copies or -1; and the operands."""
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
        moved = each_of(self.reference(**{**args, **numbers}))
        return [np.asarray(x - 1, np.int64) for x in moved], operands

    def bound(self, p: Precision, **args: Any) -> Expected | tuple[Expected, ...]:
        """Exact."""
        if is_complex(*(args.get(name) for name in self.data)):
            whole: Expected | tuple[Expected, ...] = by_parts(self.bound, self.data, p, **args)
            return whole
        result = self.reference(**args)
        dense = (np.asarray(x, order="C") for x in each_of(result))
        parts = tuple(expect_exact(x, p, keeps_sign=True) for x in dense)
        if isinstance(result, tuple):
            return parts
        (expected,) = parts
        has_scalar = any(isinstance(args.get(name), int | float) for name in self.data)
        if has_scalar and is_floating(expected.value):
            (source,), operands = self.sources(args)
            for scalar in (operand for operand in operands if not operand.is_tensor):
                expected = with_scalar(
                    expected, scalar.value, np.flatnonzero(scalar.holds(source)), p
                )
        return expected

    def gradient(
        self, p: Precision, upstream: Array | tuple[Array, ...], **args: Any
    ) -> dict[str, Expected]:
        """Exact for one copy of an element. For K copies, 2u·|ref| + (K − 1)·v·Σ|upstream|."""
        sources, operands = self.sources(args)
        source, upstream = joined(sources), joined(each_of(upstream))
        for scalar in (operand for operand in operands if not operand.is_tensor):
            source = np.where(scalar.holds(source), -1, source)
        every = sent_back(upstream, source, (operands[-1].stop,), p)
        gradients = {}
        for operand in (operand for operand in operands if operand.is_tensor):
            gradient = every.map(operand.part)
            if operand.name in self.masked:
                # A kernel may multiply by the mask, so a dropped element may get 0·inf = NaN.
                own = np.broadcast_to(operand.numbers, source.shape)
                may_be_nan = own[(own != source) & ~np.isfinite(upstream)]
                gradient = gradient.allowing(NAN * np.isin(operand.numbers, may_be_nan))
            gradients[operand.name] = gradient
        return gradients


def each_of(result: Array | tuple[Array, ...]) -> tuple[Array, ...]:
    return result if isinstance(result, tuple) else (result,)


def joined(parts: Sequence[Array]) -> Array:
    """Return one array as it is, and the elements of several in one flat array."""
    return parts[0] if len(parts) == 1 else np.concatenate([x.ravel() for x in parts])


def sent_back(upstream: Array, source: Array, shape: tuple[int, ...], p: Precision) -> Expected:
    """Sum `upstream`, for each element of `shape`, over the outputs that copied it.

    `source` has the flat position that each output copied, or -1.
    """
    if is_complex(upstream):
        return joined_parts(
            *(sent_back(x, source, shape, p) for x in (upstream.real, upstream.imag))
        )
    size, used = int(np.prod(shape)), source >= 0
    up, position = upstream[used], source[used]
    if np.bincount(position).max(initial=0) > 1:
        total = weighted_sum(up, [(picks(position, size).T, 0)], p)
        return total.rounded(p).map(lambda flat: flat.reshape(shape))
    gradient = np.zeros(size)
    gradient[position] = up
    return expect_exact(gradient.reshape(shape), p)


def with_scalar(expected: Expected, scalar: float, position: Array, p: Precision) -> Expected:
    """Put a Python number at these flat positions, rounded into the output's type.

    For a half type a kernel may round it directly, or to float32 first. Either way it is then data
    like any other, of which a narrower arithmetic may drop the same part.
    """
    dtype = dtype_of("dtype", next(name for name, each in FORMATS.items() if each == p.output))
    given, value = np.array(float(scalar)), expected.value.copy()
    value.reshape(-1)[position] = given.astype(dtype).astype(np.float64)
    if dtype.itemsize > 2:
        return replace(expected, value=value)
    twice = np.full(position.shape, given.astype(np.float32).astype(dtype).astype(np.float64))
    other = Alternatives(position, twice, expected.error.ravel()[position])
    return replace(expected, value=value, others=(*expected.others, other))
