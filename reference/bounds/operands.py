"""The bounds of an elementwise operator with several operands, derived from a formula on balls.

This module adds what all such operators share: broadcasting, Python numbers, integer results and
the sums of the backward pass.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial, reduce
from inspect import signature
from math import copysign, frexp, inf, isfinite, ldexp
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..arguments import Array, common_shape, is_floating
from .ball_rules import unknown, widened
from .balls import Ball
from .expected import ANY_SPECIAL, Alternatives, Expected, Gradients, Total
from .precision import FLOAT32, Format, Precision
from .rules import broadcast_axes, expect_exact, finite_part

OPERAND_TYPES = (ArrayLike, ArrayLike | None)


def nearest(number: float, format: Format) -> float:
    """Round a Python number to a format."""
    if not isfinite(number) or format.digits == 53:
        return number
    spacing = max(ldexp(1, frexp(number)[1] - format.digits), format.subnormal)
    size = round(abs(number) / spacing) * spacing
    return copysign(size if size <= format.largest else inf, number)


def roundings(number: float, p: Precision) -> tuple[float, ...]:
    """Return what a kernel may round a Python number to. Half types often go through float32."""
    single = nearest(number, FLOAT32) if p.output.digits < FLOAT32.digits else number
    direct = nearest(number, p.output), nearest(number, p.working)
    return number, *direct, single, nearest(single, p.output)


def scalar(number: float, p: Precision) -> Ball:
    """Return a ball that holds every rounding of a Python number."""
    ball = Ball.of(np.array(float(number)), p)
    off = max(abs(each - number) for each in roundings(number, p)) if isfinite(number) else 0
    return widened(ball, off)


def union(first: Expected, second: Expected) -> Expected:
    """Allow the answers of both, in every element."""
    whole = Alternatives(np.arange(second.value.size), second.value.ravel(), second.error.ravel())
    return replace(first, others=(*first.others, whole, *second.others)).allowing(second.special)


@cache
def operands_of(reference: Callable[..., Array]) -> tuple[str, ...]:
    """Return the names of the operands. The other parameters, the options, are never tensors."""
    parameters = signature(reference).parameters.values()
    return tuple(each.name for each in parameters if each.annotation in OPERAND_TYPES)


@dataclass(frozen=True)
class BinaryBound:
    """The forward and the gradient bound of one operator, each with its text for the report."""

    value: Callable[..., Expected]
    """Takes a ball for each operand, and then the options by name."""
    forward_text: str
    backward: Callable[..., Sequence[Ball | None]] | None = None
    """Takes the upstream gradient too, and returns each operand's gradient before it is summed."""
    gradient_text: str = ""
    piecewise: bool = False
    """Whether it has jumps or kinks. Each rounding of a Python number is then bounded alone."""
    selects: bool = False
    """Whether the result is one of the operands, whose gradients then add up to the upstream."""

    def balls(
        self, p: Precision, operands: Sequence[Any], shape: tuple[int, ...]
    ) -> Iterator[list[Ball | None]]:
        """Yield the operands in the result's shape, for each way to round their Python numbers."""
        numbers = {i: float(x) for i, x in enumerate(operands) if isinstance(x, int | float)}
        variants = [{i: scalar(x, p) for i, x in numbers.items()}]
        if numbers and self.piecewise:
            ways = dict.fromkeys(zip(*(roundings(x, p) for x in numbers.values()), strict=True))
            variants = [
                {i: Ball.of(np.array(x), p) for i, x in zip(numbers, way, strict=True)}
                for way in ways
            ]

        def spread(x: Ball) -> Ball:
            return x if x.shape == shape else x.map(partial(np.broadcast_to, shape=shape))

        for scalars in variants:
            given = (scalars.get(i, x) for i, x in enumerate(operands))
            yield [None if x is None else spread(Ball.of(x, p)) for x in given]

    def forward(self, reference: Callable[..., Array], p: Precision, **args: Any) -> Expected:
        if all(isinstance(x, np.ndarray) and is_floating(x) for x in args.values()):
            shape = common_shape(**{name: x.shape for name, x in args.items()})
        elif is_floating(value := reference(**args)):
            shape = value.shape
        else:
            return expect_exact(value, p)
        operands = [args.pop(name) for name in operands_of(reference)]
        return reduce(union, (self.value(*x, **args) for x in self.balls(p, operands, shape)))

    def gradient(
        self, reference: Callable[..., Array], p: Precision, upstream: Array, **args: Any
    ) -> Gradients:
        assert self.backward is not None
        up, operands = Ball.of(upstream, p), {n: args.pop(n) for n in operands_of(reference)}
        given = [x for x in operands.values() if x is not None]
        ways = []
        for balls in self.balls(p, [*operands.values()], up.shape):
            terms = zip(operands.items(), self.backward(up, *balls, **args), strict=True)
            has_nan = np.any([np.isnan(x.value) for x in (up, *balls) if x is not None], axis=0)
            # A NaN that the formula made itself, as by 0/0, means that there is no derivative.
            found = {
                name: summed(unknown(term, np.isnan(term.value) & ~has_nan), up, x)
                for (name, x), term in terms
                if term is not None and isinstance(x, np.ndarray)
            }
            if self.selects and all(
                isinstance(x, np.ndarray) and x.shape == up.shape for x in given
            ):
                found["input"] = replace(found["input"], total=adding_up(up, found))
            ways.append(found)
        return {name: reduce(union, (way[name] for way in ways)) for name in ways[0]}


def summed(term: Ball, up: Ball, operand: Array) -> Expected:
    """Sum a gradient over the axes along which the operand was broadcast."""
    if term.shape == operand.shape:
        return term.rounded()
    axes = broadcast_axes(operand.shape, term.shape)
    expected = term.summed_to(operand.shape).rounded(float(np.max(term.size.sum(axes), initial=0)))
    # A kernel may add up the upstream gradient first, and apply a common factor afterwards.
    overflows = np.reshape(up.size.sum(axes) > up.p.working.largest, operand.shape)
    return expected.allowing(ANY_SPECIAL * overflows) if axes else expected


def adding_up(up: Ball, gradients: Mapping[str, Expected]) -> Total:
    """Require that tied operands share the upstream gradient, with nothing lost or added."""
    p, parts = up.p, gradients.values()
    shared = np.any([x.error > 0 for x in parts], 0) & np.all([x.special == 0 for x in parts], 0)
    groups = np.where(shared, np.arange(shared.size).reshape(shared.shape), -1)
    each = (p.unit + 2 * p.output.unit) * up.size + p.floor + p.output.subnormal
    error = up.radius + len(parts) * each
    return Total(dict.fromkeys(gradients, groups), finite_part(up.value).ravel(), error.ravel())
