"""Collect the steps of a program, and keep each step's data in one dtype."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..call_meta import Signatures
from ..native import items_of
from ..program import DETACH, Program, Read, Step, Value
from .promotion import COMPARISONS, is_data, is_floating, is_rounded, result_dtype, working_dtype

Shape = tuple[int, ...]


class Builder:
    def __init__(self, signatures: Signatures) -> None:
        self.signatures = signatures
        self.source = ""
        """The line that the next steps come from."""
        self.numbers = count()
        self.inputs: dict[str, Value] = {}
        self.constants: dict[Value, NDArray[Any]] = {}
        self.steps: list[Step] = []
        self.reads: dict[Value, Read] = {}
        self.tracked: set[Value] = set()
        """The values from which a gradient can reach an input."""
        self.detached: dict[Value, Value] = {}
        self.casts: dict[tuple[Value, str], Value] = {}
        self.zeros: dict[Value, Value] = {}

    def input(self, name: str, dtype: str, shape: Shape) -> Value:
        if name in self.inputs:
            raise ValueError(f"two tensors of the function are both named {name}")
        self.inputs[name] = value = Value(next(self.numbers), dtype, shape)
        if is_floating(dtype):
            self.tracked.add(value)
        return value

    def constant(self, values: NDArray[Any], dtype: str | None = None) -> Value:
        value = Value(next(self.numbers), dtype or values.dtype.name, values.shape)
        self.constants[value] = np.asarray(values, "float64" if is_floating(value.dtype) else None)
        return value

    def step(
        self, op: str, args: Mapping[str, Any], results: Iterable[tuple[str, Shape]]
    ) -> tuple[Value, ...]:
        made = tuple(Value(next(self.numbers), *result) for result in results)
        self.steps.append(step := Step(op, args, made, self.source))
        if op != DETACH and any(x in self.tracked for _, x in step.operands):
            self.tracked.update(x for x in made if is_floating(x.dtype))
        return made

    def apply(self, op: str, dtype: str, shape: Shape, *args: Any) -> Value:
        """Add a step with one result, whose arguments are given by position."""
        return self.step(op, dict(zip(self.signatures(op), args, strict=False)), [(dtype, shape)])[
            0
        ]

    def call(
        self,
        op: str,
        args: Mapping[str, Any],
        results: Sequence[tuple[str, Shape]],
        autocast: bool,
    ) -> list[Value]:
        """Add a catalogue call, with the casts that the framework made before and after it."""
        data = {n: x for n, x in args.items() if is_data(op, n, x)}
        tensors = [x for _, x in items_of(data) if isinstance(x, Value)]
        dtype = None
        if tensors and results:
            dtype = working_dtype(op, args, tensors, results[0][0], autocast)
            args = {n: self.as_data(op, x, dtype) if n in data else x for n, x in args.items()}
            if is_floating(dtype):
                args.pop("dtype", None)
        own = [
            (result_dtype(op, args, place, dtype, given), shape)
            for place, (given, shape) in enumerate(results)
        ]
        made = self.step(op, args, own)
        return [self.cast(x, given) for x, (given, _) in zip(made, results, strict=True)]

    def as_data(self, op: str, x: Any, dtype: str) -> Any:
        if isinstance(x, list | tuple):
            return tuple(self.as_data(op, item, dtype) for item in x)
        # A number is rounded before it is compared, so a float32 that holds 0.1 equals 0.1.
        if op in COMPARISONS and is_rounded(x, dtype):
            return self.apply("full", dtype, (), (), x, dtype)
        return self.cast(x, dtype) if isinstance(x, Value) else x

    def cast(self, x: Value, dtype: str) -> Value:
        if x.dtype != dtype and (x, dtype) not in self.casts:
            self.casts[x, dtype] = self.apply("to", dtype, x.shape, x, dtype)
        return self.casts.get((x, dtype), x)

    def reshape(self, x: Value, shape: Shape) -> Value:
        return x if x.shape == shape else self.apply("reshape", x.dtype, shape, x, shape)

    def expand(self, x: Value, shape: Shape) -> Value:
        x = self.reshape(x, x.shape[max(len(x.shape) - len(shape), 0) :])
        return x if x.shape == shape else self.apply("expand", x.dtype, shape, x, shape)

    def detach(self, x: Value) -> Value:
        if x in self.tracked and x not in self.detached:
            (self.detached[x],) = self.step(DETACH, {"input": x}, [(x.dtype, x.shape)])
        return self.detached.get(x, x)

    def overwritten(self, old: Value, new: Value) -> Value:
        """Return the values of `new` with the gradient of `old`, as a write to `.data` leaves them.

        That is detach(new) + (old − detach(old)), where the second term is exactly zero.
        """
        new, like = self.detach(new), (old.dtype, old.shape)
        if old not in self.tracked:
            return new
        if (zero := self.zeros.get(old)) is None:
            finite = self.apply("nan_to_num", *like, old)
            zero = self.apply("sub", *like, finite, self.detach(finite))
        total = self.apply("add", *like, new, zero)
        self.detached[total], self.zeros[total] = new, zero
        return total

    def without_overwrite(self, x: Value) -> Value:
        """Return just the new values of a tensor that was `overwritten`."""
        return self.detached[x] if x in self.zeros else x

    def read(self, x: Value, got: NDArray[Any], call: str) -> None:
        if x not in self.constants:
            self.reads.setdefault(x, Read(x, got, call, self.source))

    def program(self, outputs: Mapping[str, Value], length: int | None) -> Program:
        """Return the steps that an output or a read depends on."""
        needed, steps = {*outputs.values(), *self.reads}, []
        for step in reversed(self.steps):
            if not needed.isdisjoint(step.results):
                steps.append(step)
                needed.update(x for _, x in step.operands)
        constants = {x: values for x, values in self.constants.items() if x in needed}
        reads = tuple(self.reads.values())
        return Program(self.inputs, constants, tuple(steps[::-1]), outputs, length, reads)
