"""Calls of a user's reference, as `inputs` and `dims` describe them."""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from ...adapters.call_meta import metas_in
from ...adapters.native import EVERY_FLOAT, FLOATS
from ...reference.arguments import Array, in_double
from .. import values
from ..case import Case, numpy_dtype
from ..described.description import WORK_PER_CELL, InvalidCall, elements_in
from ..described.lengths import QUICK
from ..described.limits import ends, limited
from ..described.patterns import Lengths, TensorPattern, leaves
from ..described.shapes import FEWEST_EXAMPLES, Patterns, Shapes, at, call_of, limits_of, seeded
from ..draw import Draw
from ..generate import Recipe
from ..options import Row
from ..spec import Args
from .kinds import KINDS, NORMAL, POSITIVE, Kind, drawn, stored, with_plain_specials
from .reference import TracedCall, too_large
from .spec import ProgramSpec
from .traits import Traits

MOST_EXAMPLES = 16
GROWTH = 8
"""A dimension is made this many times as long, to see how the program grows with it."""
FIRST_KINDS = 5
ROUND = (*KINDS[:4], NORMAL, *KINDS[4:])


@dataclass(frozen=True)
class Growth:
    """The sizes of a program's tensors, each taken for a product of powers of the lengths."""

    lengths: Lengths
    sizes: Array
    powers: Mapping[str, Array]

    def elements(self, lengths: Lengths) -> float:
        factors = (max(lengths[n] / self.lengths[n], 0.0) ** x for n, x in self.powers.items())
        return max(float((self.sizes * np.prod([*factors], 0)).sum()), 1)


@dataclass(frozen=True, eq=False)
class ProgramShapes(Shapes):
    op: ProgramSpec
    held: Mapping[str, Array] = field(default_factory=dict)
    """The values of the tensors that both functions hold."""
    renews_held: bool = False
    redrawn: set[str] = field(default_factory=set)
    """The cases whose kind of data the reference could not take."""

    @cached_property
    def fixed_dtype(self) -> str | None:
        """The dtype of the calls, if no tensor has the one under test."""
        tensors = [x for x in leaves(list(self.choices.values())) if isinstance(x, TensorPattern)]
        if any(x.dtype is None for x in tensors):
            return None
        return self.op.dtype_of({f"{i}": x for i, x in enumerate([*tensors, *self.held.values()])})

    def check_dtype(self, dtype: str) -> None:
        converts = dtype in FLOATS and any(x.dtype.name in FLOATS for x in self.held.values())
        if self.fixed_dtype not in (None, dtype) and not (converts and self.asked):
            raise InvalidCall(f"the call is in {self.fixed_dtype}, which an `Input` sets")
        lengths = {n: each[-1] for n, each in self.listed.items()} | dict.fromkeys(self.free, 2**16)
        for patterns in self.turns:
            metas = metas_in(call_of(patterns, lengths, dtype))
            for name, limits in limits_of(patterns, lengths).items():
                ends(numpy_dtype(metas[name].dtype), limits)

    def is_valid(self, free: Lengths) -> bool:
        lengths, ones = self.least_listed | free, self.least_listed | dict.fromkeys(free, 1)
        size, least = (elements_in(self.calls(each)[0]) for each in (lengths, ones))
        try:
            return size < max(QUICK, 16 * least) and all(
                self.traced(p, lengths) for p in self.turns
            )
        except InvalidCall:
            return False

    def traced(self, patterns: Patterns, lengths: Lengths) -> TracedCall:
        if why := too_large(elements_in(call_of(patterns, lengths, self.usual_dtype))):
            raise InvalidCall(f"the call that `inputs` gives{at(lengths)} is {why}")
        args = self.call(patterns, lengths, seeded(0, self.usual_dtype, {}), NORMAL)
        return self.op.original.call(args)

    @cached_property
    def smallest_calls(self) -> list[TracedCall]:
        return [self.traced(patterns, self.base) for patterns in self.turns]

    @cached_property
    def base(self) -> Lengths:
        return self.least_free | {n: next_length(each, 1) for n, each in self.listed.items()}

    @cached_property
    def growths(self) -> list[Growth]:
        """Tracing every call whose size is asked for would be slow, and might exhaust memory."""
        found, base = [], self.base
        for patterns, call in zip(self.turns, self.smallest_calls, strict=True):
            sizes, powers = np.maximum(call.sizes, 1.0), {}
            for name, n in base.items():
                m = (
                    next_length(self.listed[name], GROWTH * n)
                    if name in self.listed
                    else GROWTH * n
                )
                if m > n:
                    more = np.maximum(self.traced(patterns, base | {name: m}).sizes, 1.0)
                    ratios = more / sizes if more.size == sizes.size else more.sum() / sizes.sum()
                    powers[name] = np.maximum(np.log(ratios) / np.log(m / n), 0 * sizes)
            found.append(Growth(base, sizes, powers))
        return found

    def work(self, lengths: Lengths) -> float:
        return max(growth.elements(lengths) for growth in self.growths)

    def too_large(self, lengths: Lengths) -> str | None:
        return too_large(self.work(lengths))

    def count(self, examples: int | None) -> int | None:
        fixed = max(map(len, self.corners.values()))
        if examples is None:
            work = self.typical_work + max(call.work for call in self.smallest_calls)
            fewest = max(FEWEST_EXAMPLES, fixed + len(self.dimensions.long_rows) + FIRST_KINDS)
            examples = max(min(WORK_PER_CELL // work, MOST_EXAMPLES), fewest)
        return max(examples, fixed)

    def row(self, recipe: Recipe, number: int) -> Row | None:
        if (row := super().row(recipe, number)) is None or recipe.dtype not in EVERY_FLOAT:
            return row
        row = with_plain_specials(row)
        fixed = self.corners[recipe.check in ("forward", "gradient")] + self.dimensions.long_rows
        if number < len(fixed):
            return {**row, **(POSITIVE if number else NORMAL).row, "roomy": not row["goal"]}
        turn = number - len(fixed)
        # A few elements, or a row of one, would waste the kinds of data that tell most.
        roomy = {"roomy": True, "sizes": "medium"} if turn < FIRST_KINDS else {}
        return {**row, **ROUND[turn % len(ROUND)].row, **({} if "lengths" in row else roomy)}

    def filled(self, patterns: Patterns, lengths: Lengths, d: Draw) -> Args:
        """If the data lie outside the function's domain, try positive ones of a plain size."""
        for name in [name for name, n in lengths.items() if n == 1 and d.row.get("roomy")]:
            longer = lengths | {name: next_length(self.dimensions.allowed[name], 3)}
            lengths = longer if self.work(longer) <= 4 * QUICK else lengths
        args = self.call(patterns, lengths, d, d.row.get("kind", NORMAL))
        if self.op.original.call(args).is_as_finite_as(None):
            return args
        self.redrawn.add(f"{d.dtype} {d.row}")
        return self.call(patterns, lengths, d, Kind("positive values", 1 / 2, 1 / 2, positive=True))

    def call(self, patterns: Patterns, lengths: Lengths, d: Draw, kind: Kind) -> Args:
        metas, limits = call_of(patterns, lengths, d.dtype), limits_of(patterns, lengths)
        tensors, first = {}, None
        for name, x in metas_in(metas).items():
            if x.dtype in EVERY_FLOAT:
                new = stored(drawn(kind, Traits(), x.shape, x.dtype, first, d.rng), x.dtype)
                first = x.shape if first is None else first
            else:
                new = values.ordinary(d.rng, x.shape, x.dtype, "small")
            tensors[name] = limited(new, limits[name], d.rng)
        call = Case(self.op.name, d.dtype, "forward", metas).with_tensors(tensors)
        args = {**call.args, **{name: self.held_values(name, d) for name in self.held}}
        if (refusal := self.op.refusal(args)) is not None:
            raise InvalidCall(
                f"`inputs` gives an invalid call{at(lengths)} in {d.dtype}: {refusal}"
            )
        return args

    def held_values(self, name: str, d: Draw) -> Array:
        x, own = self.held[name], self.op.dtype_of(self.held)
        converts = self.renews_held and self.asked and x.dtype.name == own and d.dtype in FLOATS
        dtype = d.dtype if converts else x.dtype.name
        if self.renews_held and name in self.op.differentiable and (x == x.flat[:1]).all():
            return stored(drawn(NORMAL, Traits.of(x), x.shape, dtype, (), d.rng), dtype)
        return x if dtype == x.dtype.name else stored(in_double(x), dtype)

    def finished(self, case: Case, args: Args) -> Case:
        case = super().finished(case, args)
        return replace(case, wrt=case.wrt and self.op.wrt(case.args))


def next_length(lengths: Sequence[int], least: int) -> int:
    """Return the first of the lengths that is not below `least`, or else the last."""
    return lengths[min(bisect_left(lengths, least), len(lengths) - 1)]
