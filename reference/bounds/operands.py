"""From a formula on balls to the bounds of an elementwise operator with several operands.

Broadcasting, Python numbers, integer results and the sums of the backward pass are the same for
all of them, and are dealt with here.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from math import copysign, frexp, inf, isfinite, ldexp
from typing import Any

import numpy as np

from ..arguments import Array, is_floating
from .balls import Ball
from .expected import ANY_SPECIAL, Expected, Others, Total
from .leeway import unknown
from .precision import FLOAT32, Format, Precision
from .rules import finite_part, moved


def nearest(number: float, format: Format) -> float:
    if not isfinite(number) or format.digits == 53:
        return number
    spacing = max(ldexp(1, frexp(number)[1] - format.digits), format.subnormal)
    size = round(abs(number) / spacing) * spacing
    return copysign(size if size <= format.largest else inf, number)


def readings(number: float, p: Precision) -> tuple[float, ...]:
    """What a kernel may take a Python number for. Half types often get it by way of float32."""
    single = nearest(number, FLOAT32) if p.output.digits < FLOAT32.digits else number
    direct = nearest(number, p.output), nearest(number, p.working)
    return number, *direct, single, nearest(single, p.output)


def scalar(number: float, p: Precision) -> Ball:
    """Wide enough for each of its readings."""
    ball = Ball.of(np.array(float(number)), p)
    off = max(abs(each - number) for each in readings(number, p)) if isfinite(number) else 0
    return replace(ball, radius=np.asarray(ball.radius + off))


def union(first: Expected, second: Expected) -> Expected:
    whole = Others(np.arange(second.value.size), second.value.ravel(), second.error.ravel())
    return replace(first, others=(*first.others, whole, *second.others)).allowing(second.special)


@dataclass(frozen=True)
class Rule:
    """One operator. Its functions take a ball for each operand, and then its options by name."""

    reference: Callable[..., Array]
    formula: tuple[str, ...]
    forward: Callable[..., Expected]
    backward: Callable[..., Sequence[Ball | None]] | None
    """Takes the upstream gradient first, and gives each operand's, before it is summed."""
    operands: tuple[str, ...] = ("input", "other")
    sharp: bool = False
    """Whether it has jumps or kinks, so that each reading of a number is worked out alone."""
    shares: bool = False
    """Whether the result is one of the operands, whose gradients then add up to the upstream."""

    def options(self, args: Mapping[str, Any]) -> dict[str, Any]:
        return {name: value for name, value in args.items() if name not in self.operands}

    def balls(
        self, p: Precision, args: Mapping[str, Any], shape: tuple[int, ...]
    ) -> Iterator[list[Ball | None]]:
        """The operands in the result's shape, for each way of reading the numbers among them."""
        given = [args[name] for name in self.operands]
        numbers = {i: float(x) for i, x in enumerate(given) if isinstance(x, int | float)}
        ways = zip(*(readings(x, p) for x in numbers.values()), strict=True)
        for way in dict.fromkeys(ways) if numbers and self.sharp else [tuple(numbers.values())]:
            read = {
                i: Ball.of(np.array(x), p) if self.sharp else scalar(x, p)
                for i, x in zip(numbers, way, strict=True)
            }
            yield [
                None
                if x is None
                else Ball.of(read.get(i, x), p).map(lambda part: np.broadcast_to(part, shape))
                for i, x in enumerate(given)
            ]

    def expect(self, p: Precision, **args: Any) -> Expected:
        value, options = self.reference(**args), self.options(args)
        if not is_floating(value):
            return moved(value, p)
        return reduce(
            union, (self.forward(*x, **options) for x in self.balls(p, args, value.shape))
        )

    def expect_gradient(self, p: Precision, upstream: Array, **args: Any) -> dict[str, Expected]:
        up = Ball.of(upstream, p)
        ways = [self.gradients(up, operands, args) for operands in self.balls(p, args, up.shape)]
        return {name: reduce(union, (way[name] for way in ways)) for name in ways[0]}

    def gradients(
        self, up: Ball, operands: list[Ball | None], args: Mapping[str, Any]
    ) -> dict[str, Expected]:
        assert self.backward is not None
        terms = self.backward(up, *operands, **self.options(args))
        has_nan = np.any([np.isnan(x.value) for x in (up, *operands) if x is not None], axis=0)
        found = {}
        for name, term in zip(self.operands, terms, strict=True):
            if term is not None and isinstance(args[name], np.ndarray):
                # A NaN that the formula made itself, as by 0/0, means that there is no derivative.
                undefined = np.isnan(term.value) & ~has_nan
                found[name] = summed(unknown(term, undefined), up, args[name])
        given = [args[name] for name in self.operands if args[name] is not None]
        if self.shares and all(isinstance(x, np.ndarray) and x.shape == up.shape for x in given):
            found["input"] = replace(found["input"], total=adding_up(up, found))
        return found


def summed(term: Ball, up: Ball, operand: Array) -> Expected:
    """Over the axes along which the operand was broadcast."""
    padded = (1,) * (term.value.ndim - operand.ndim) + operand.shape
    axes = tuple(axis for axis, n in enumerate(padded) if n != term.shape[axis])
    expected = term.summed_to(operand.shape).rounded(float(np.max(term.size.sum(axes), initial=0)))
    # A kernel may add up the upstream gradient first, and apply a common factor afterwards.
    overflows = np.reshape(up.size.sum(axes) > up.p.working.largest, operand.shape)
    return expected.allowing(ANY_SPECIAL * overflows) if axes else expected


def adding_up(up: Ball, gradients: Mapping[str, Expected]) -> Total:
    p, parts = up.p, gradients.values()
    shared = np.any([x.error > 0 for x in parts], 0) & np.all([x.special == 0 for x in parts], 0)
    groups = np.where(shared, np.arange(shared.size).reshape(shared.shape), -1)
    each = (p.unit + 2 * p.output.unit) * up.size + p.floor + p.output.subnormal
    error = up.radius + len(parts) * each
    return Total(dict.fromkeys(gradients, groups), finite_part(up.value).ravel(), error.ravel())
