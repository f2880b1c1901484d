"""Calls whose shapes and plain values are those that `inputs` and `dims` describe."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import product
from math import inf
from random import Random
from typing import Any

import numpy as np

from ...adapters.call_meta import TensorMeta, metas_in
from ...adapters.native import FLOATS, holds_tensor, items_of
from ...reference.arguments import Array, is_floating
from ..case import Case, numpy_dtype
from ..draw import SIZE_ROUND, Draw
from ..errors import UsageError
from ..generate import Recipe
from ..options import Row
from ..selection import THOROUGH
from ..spec import REFUSALS, Args, OpSpec
from ..vocabulary import CheckName
from .description import (
    DENSE,
    WORK_PER_CELL,
    InvalidCall,
    as_metas,
    dtype_of,
    elements_in,
    new_data,
    too_large,
    work_of,
)
from .lengths import QUICK, Dimensions, fixed, least_lengths
from .limits import Limits, ends, limited, within
from .patterns import Lengths, TensorPattern, dims_in, lengths_in, resolved

FEWEST_EXAMPLES = 6
MOST_TURNS = 8
"""How many of each parameter's choices are tried before any case is judged."""
Patterns = dict[str, Any]
"""One of its choices for each parameter."""


@dataclass(frozen=True, eq=False)
class Shapes:
    op: OpSpec
    choices: Mapping[str, Sequence[Any]]
    """Each parameter's patterns."""
    listed: Mapping[str, Sequence[int]]
    """The lengths of the dimensions that have any."""
    asked: Sequence[str] | None = None
    """The dtypes that the user named."""
    checks: tuple[CheckName, ...] = ("forward", "gradient", "layout", "special")

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self.choices)

    def in_turn(self, number: int) -> Patterns:
        return {name: each[number % len(each)] for name, each in self.choices.items()}

    @cached_property
    def turns(self) -> list[Patterns]:
        return list(map(self.in_turn, range(min(max(map(len, self.choices.values())), MOST_TURNS))))

    @cached_property
    def least_listed(self) -> Lengths:
        return {name: lengths[0] for name, lengths in self.listed.items()}

    @cached_property
    def free(self) -> list[str]:
        return [name for name in dims_in(list(self.choices.values())) if name not in self.listed]

    @cached_property
    def dtypes(self) -> tuple[str, ...]:
        """The types that the inputs' own dtypes and limits leave. Each named one must fit."""
        errors = {}
        for dtype in self.asked or self.op.kernel_dtypes:
            try:
                self.check_dtype(dtype)
            except InvalidCall as error:
                errors[dtype] = error
        fitting = tuple(
            dtype for dtype in self.asked or self.op.kernel_dtypes if dtype not in errors
        )
        if errors and (self.asked or not fitting):
            dtype = self.op.usual_dtype if self.op.usual_dtype in errors else next(iter(errors))
            raise UsageError(f"with `inputs` in {dtype}, {errors[dtype]}")
        return fitting

    def check_dtype(self, dtype: str) -> None:
        lengths = {n: each[-1] for n, each in self.listed.items()} | dict.fromkeys(self.free, 2**16)
        for patterns in self.turns:
            metas = call_of(patterns, lengths, dtype)
            if (own := dtype_of(self.op, metas)) != dtype:
                raise InvalidCall(f"the call is in {own}, which an `Input` sets")
            for name, limits in limits_of(patterns, lengths).items():
                ends(numpy_dtype(metas_in(metas)[name].dtype), limits)

    @cached_property
    def usual_dtype(self) -> str:
        return "float32" if "float32" in self.dtypes else self.dtypes[0]

    @cached_property
    def least_free(self) -> Lengths:
        least = least_lengths(self.free, self.is_valid) if self.free else None
        return least or dict.fromkeys(self.free, 1)

    @cached_property
    def dimensions(self) -> Dimensions:
        found = Dimensions(self.listed, self.least_free, self.work, self.too_large)
        for lengths in (found.smallest, *(found.longest([name]) for name in found.varied)):
            if why := self.too_large(lengths):
                raise UsageError(f"the call that `inputs` gives{at(lengths)} is {why}")
        return found

    def is_valid(self, free: Lengths) -> bool:
        """Return whether the smallest calls are valid with these lengths of the free dimensions."""
        lengths = self.least_listed | free
        ones = call_of(self.turns[0], self.least_listed | dict.fromkeys(free, 1), self.usual_dtype)
        try:
            if not self.work(lengths) < max(4 * QUICK, 16 * elements_in(ones)):
                return False
            for patterns in self.turns:
                self.filled(patterns, lengths, seeded(0, self.usual_dtype, DENSE[0]))
        except InvalidCall:
            return False
        return True

    def work(self, lengths: Lengths) -> float:
        return max(work_of(self.op, call) for call in self.calls(lengths))

    def too_large(self, lengths: Lengths) -> str | None:
        return next(filter(None, (too_large(self.op, call) for call in self.calls(lengths))), None)

    def calls(self, lengths: Lengths) -> list[Args]:
        return [call_of(patterns, lengths, self.usual_dtype) for patterns in self.turns]

    @cached_property
    def typical_work(self) -> int:
        rows = [{"sizes": size, "number": n} for n, size in enumerate(2 * SIZE_ROUND)]
        draws = (seeded(row["number"], self.usual_dtype, row) for row in rows)
        return int(sum(self.work(self.dimensions.drawn(d)) for d in draws) / len(rows))

    @cached_property
    def corners(self) -> dict[bool, list[Row]]:
        """The rows that reach the ends: in the checks of values, and more cheaply in the others."""
        return {True: self.dimensions.corners(inf), False: self.dimensions.corners(QUICK)}

    def count(self, examples: int | None) -> int | None:
        if examples is None:
            examples = max(WORK_PER_CELL // self.typical_work, FEWEST_EXAMPLES)
            if examples >= THOROUGH:
                return None
        return max(examples, *map(len, self.corners.values()))

    def row(self, recipe: Recipe, number: int) -> Row | None:
        row = {**recipe.row, "number": number}
        if recipe.check == "invalid":
            return row
        first = self.corners[recipe.check in ("forward", "gradient")] + self.dimensions.long_rows
        if number < len(first):
            row |= {**first[number], "sizes": "large" if number else "small"}
        if row.get("special") == "empty" and 0 not in self.least_listed.values():
            return None
        if row.get("special") == "empty":
            row |= fixed(self.dimensions.smallest)
        if recipe.dtype in FLOATS and (number < len(first) or number % 2):
            row |= DENSE[0 if number < len(first) else number // 2 % len(DENSE)]
        return row

    def sample(self, d: Draw) -> Args:
        """The first cases take each parameter's choices in turn, and the others combine them."""
        number = d.row.get("number", inf)
        patterns = {
            name: each[number] if number < len(each) else d.choice(each)
            for name, each in self.choices.items()
        }
        return self.filled(patterns, self.dimensions.drawn(d), d)

    def must_be_valid(self, recipe: Recipe) -> bool:
        """Plain values that are meant for floating data, such as 0.5, may not suit integers."""
        return recipe.dtype in FLOATS or self.usual_dtype not in FLOATS

    def filled(self, patterns: Patterns, lengths: Lengths, d: Draw) -> Args:
        metas, limits = call_of(patterns, lengths, d.dtype), limits_of(patterns, lengths)
        call = Case(self.op.name, d.dtype, "forward", metas)
        try:
            tensors = {
                name: limited(
                    new_data(self.op, metas, call.argument_of(name), x, d), limits[name], d.rng
                )
                for name, x in metas_in(metas).items()
            }
        except (*REFUSALS, ArithmeticError) as error:
            refusal: str | None = str(error)
        else:
            refusal = self.op.refusal(args := dict(call.with_tensors(tensors).args))
        if refusal is not None:
            hint = '; indices are written as Input("N", high="C")' * ("hold integers" in refusal)
            invalid = f"an invalid call of {self.op.name}{at(lengths)}"
            raise InvalidCall(f"`inputs` gives {invalid}: {refusal}{hint}")
        return args

    def readings(self, case: Case) -> Iterator[tuple[Patterns, Lengths]]:
        """Yield the choices and allowed lengths that give the case's shapes and plain values."""
        metas = as_metas(self.op.complete(case.args))
        largest = {name: each[-1] for name, each in self.dimensions.allowed.items()}

        def gives(pattern: Any, value: Any, lengths: Lengths) -> bool:
            # As text, a NaN equals itself, and 1 differs from 1.0.
            return repr(resolved(pattern, largest | lengths, case.dtype)) == repr(value)

        alone = (
            [p for p in each if gives(p, metas[name], dict(lengths_in(p, metas[name])))]
            for name, each in self.choices.items()
        )
        for picked in product(*alone):
            patterns = dict(zip(self.choices, picked, strict=True))
            pairs = {pair for name, p in patterns.items() for pair in lengths_in(p, metas[name])}
            allowed = all(n in self.dimensions.allowed[name] for name, n in pairs)
            if allowed and len(dict(pairs)) == len(pairs):
                yield patterns, largest | dict(pairs)

    def holds(self, case: Case) -> bool:
        return any(
            all(within(case.tensors[name], each).all() for name, each in limits_of(*found).items())
            for found in self.readings(case)
        )

    def finished(self, case: Case, args: Args) -> Case:
        if case.check != "special":
            return case
        plain = {name: x for name, x in args.items() if not holds_tensor(x)}
        case, before = (
            replace(case, args=self.op.trimmed({**case.args, **plain})),
            dict(items_of(args)),
        )
        limits = limits_of(*next(self.readings(case))).items()
        inside = {name: within(case.tensors[name], each) for name, each in limits}
        return case.with_tensors(
            {n: np.where(inside[n], case.tensors[n], before[n]) for n in inside}
        )

    def smaller(self, case: Case) -> Iterator[Case]:
        for patterns, lengths in self.readings(case):
            used = {n: lengths[n] for n in dims_in(list(patterns.values()))}
            for shorter in self.dimensions.shorter(used):
                metas = call_of(patterns, shorter, case.dtype)
                plain = {name: x for name, x in metas.items() if not holds_tensor(x)}
                changed = replace(case, args=self.op.trimmed({**case.args, **plain}))
                limits = limits_of(patterns, shorter)
                yield changed.with_tensors(
                    {n: cropped(case.tensors[n], x, limits[n]) for n, x in metas_in(metas).items()}
                )


def call_of(patterns: Patterns, lengths: Lengths, dtype: str) -> Args:
    return {name: resolved(pattern, lengths, dtype) for name, pattern in patterns.items()}


def limits_of(patterns: Patterns, lengths: Lengths) -> dict[str, Limits]:
    return {n: x.limits(lengths) for n, x in items_of(patterns) if isinstance(x, TensorPattern)}


def cropped(x: Array, meta: TensorMeta, limits: Limits) -> Array:
    """Cut a tensor down to a shape. Indices into a dimension that was cut move to its end."""
    x = np.array(x[tuple(map(slice, meta.shape))])
    if is_floating(x) or limits[1] is None:
        return x
    return np.where(x < limits[1], x, np.array(max(limits[1] - 1, 0)).astype(x.dtype))


def seeded(seed: Any, dtype: str, row: Row) -> Draw:
    return Draw(partial(Random(seed).randint, 0), dtype, row)


def at(lengths: Lengths) -> str:
    return " with " * bool(lengths) + ", ".join(f"{name} = {n:,}" for name, n in lengths.items())
