"""Making a failing case small and plain: fewer options, fewer elements, simpler values."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from itertools import combinations, cycle, islice, takewhile
from typing import Any

import ml_dtypes
import numpy as np

from ...adapters.native import holds_tensor
from ...reference.arguments import Array, is_floating, is_inexact, view_as_real, with_parts
from .. import generate
from ..case import DESTINATION, UPSTREAM, Case, resized
from ..domain import Domain
from ..files.stored import dump_case
from ..forms import FORMS
from ..generate import Recipe
from ..spec import OpSpec

PLAIN_DTYPE = "float32"
TINY_DRAWS = 100
"""Fresh tiny cases to try. They help where sizes depend on each other, so no one can shrink."""
FEW_DRAWS, VALUE_ATTEMPTS = 16, 40
SINGLY = 16
"""A tensor with no more elements than this is simplified one element at a time."""


@dataclass
class Shrinker:
    domain: Domain
    case: Case
    fails: Callable[[Case], bool]
    budget: int
    """The most calls for each of the two stages. Counting calls keeps the result repeatable."""
    dtypes: tuple[str, ...]
    foreseen: Callable[[Iterator[Case]], Iterator[Case]] | None = None
    """For a backend that compiles: passes on candidates, and has several compiled at a time."""
    tried: set[object] = field(default_factory=set)

    def run(self, recipe: Recipe) -> Case:
        op, scope = self.domain.op, self.domain.scope
        if self.domain.described:
            return self.within_description()
        if self.foreseen:
            return self.with_few_compilations(recipe, self.foreseen)
        if op.composed:
            return self.repeat(self.simpler_runs, self.smaller_programs)
        generate.shrink_parameters(op, recipe, scope, self.offered, self.budget)
        for case in islice(generate.tiny_cases(op, recipe, scope), TINY_DRAWS):
            if self.case.elements <= SINGLY:
                break
            if case is not None and case.elements < self.case.elements and self.budget > 0:
                self.budget -= 1
                self.offered(case)
        if not op.built_in:
            while any(map(self.attempt, self.simpler_runs())):
                pass
            return self.case.reclassified()
        return self.repeat(self.simpler_runs, self.fewer_options, self.smaller_numbers, self.crops)

    def with_few_compilations(
        self, recipe: Recipe, foreseen: Callable[[Iterator[Case]], Iterator[Case]]
    ) -> Case:
        """Spend the budget on calls and shapes. Other values then need no compilation."""
        op, case = self.domain.op, self.case
        if not op.composed and case.elements > SINGLY:
            tiny = filter(
                None, islice(generate.tiny_cases(op, recipe, self.domain.scope), FEW_DRAWS)
            )
            smaller = sorted(
                (x for x in tiny if x.elements < case.elements), key=lambda x: x.elements
            )
            any(map(self.offered, foreseen(iter(smaller))))
        if case.broken is None:
            self.take(self.simpler_runs)
            steps = [self.smaller_programs] if op.composed else [self.fewer_options, self.crops]
            self.take(*steps, through=lambda candidates: foreseen(self.valid(candidates)))
            self.budget = VALUE_ATTEMPTS
            for name in list(self.case.tensors):
                self.simplify(name)
        return self.case.reclassified()

    def valid(self, candidates: Iterator[Case]) -> Iterator[Case]:
        return filter(None, map(self.fitted, candidates))

    def take(
        self,
        *steps: Callable[[], Iterator[Case]],
        through: Callable[[Iterator[Case]], Iterator[Case]] = iter,
    ) -> None:
        """Take each step for as long as one of its candidates fails."""
        for step in steps:
            while self.budget > 0 and any(
                map(self.attempt, takewhile(self.has_budget, through(step())))
            ):
                pass

    def within_description(self) -> Case:
        """Crop first, which makes every later attempt cheaper. An invalid call stays as it is."""
        if self.case.broken is not None:
            return self.case
        if self.domain.op.traced:
            # Other values may lie outside what the kernel takes.
            return self.repeat(self.new_crops, self.simpler_runs)
        return self.repeat(self.allowed_crops, self.all_ones, self.simpler_runs, self.fewer_options)

    def smaller_programs(self) -> Iterator[Case]:
        """Yield no program that has passed before, since each may cost a compilation."""
        for case in self.domain.op.smaller(self.case):
            if outline(case) not in self.tried:
                yield case

    def allowed_crops(self) -> Iterator[Case]:
        return self.domain.smaller(self.case)

    def new_crops(self) -> Iterator[Case]:
        """Yield no crop a second time, since each is as dear as a whole verdict."""
        for case in self.allowed_crops():
            data = (case.tensors[name] for name in case.tensors if name not in case.upstreams)
            if (key := tuple((x.shape, x.flat[:4].tobytes()) for x in data)) not in self.tried:
                self.tried.add(key)
                yield case

    def all_ones(self) -> Iterator[Case]:
        """Yield the case with ones for all its data, since a large one gets only a few attempts."""
        case, op = self.case, self.domain.op
        names = case.data_of((*op.data, UPSTREAM)) if op.built_in else []
        if ones := {n: np.ones_like(x) for n in names if ((x := case.tensors[n]) != 1).any()}:
            yield case.with_tensors(ones)

    def repeat(self, *steps: Callable[[], Iterator[Case]]) -> Case:
        """Take the steps, and simplify the values, until nothing changes or the budget is spent."""
        while self.budget > 0:
            before = self.case
            self.take(*steps)
            # Another package's reference may accept values that are outside its domain.
            for name in list(self.case.tensors) if self.domain.op.built_in else ():
                if self.budget > 0 and name in self.case.tensors:
                    self.simplify(name)
            if self.case is before or (
                before.tensors and self.case.elements == before.elements == 0
            ):
                break
        return self.case.reclassified()

    def has_budget(self, candidate: Case) -> bool:
        return self.budget > 0

    def offered(self, case: Case) -> bool:
        """Test a generated candidate, and keep it if it fails and is no larger."""
        if case.broken != self.case.broken or not (self.domain.holds(case) and self.fails(case)):
            return False
        if (case.elements, len(case.args)) <= (self.case.elements, len(self.case.args)):
            self.case = case
        return True

    def attempt(self, candidate: Case) -> bool:
        # Asking the domain is quick, and repairing a large case is not.
        if self.budget <= 0 or not self.domain.fits(candidate):
            return False
        if (case := self.fitted(candidate)) is None or not self.domain.holds(case):
            return False
        if case.form and is_same(case, self.case):
            return False
        self.budget -= self.domain.cost(case)
        if not self.fails(case):
            self.tried |= {outline(case)} if self.domain.op.composed else set()
            return False
        self.case = case
        return True

    def fitted(self, case: Case) -> Case | None:
        """Repair a changed case. An invalid call must stay invalid for the same reason."""
        op = self.domain.op
        if not case.broken:
            return fitted(op, case)
        return case if op.refusal(case.args) == op.refusal(self.case.args) else None

    def simpler_runs(self) -> Iterator[Case]:
        """Yield the same call with fewer gradients, views, dtypes or threads."""
        case = self.case
        if case.form:
            yield FORMS[case.form].plain(self.domain.op, case)
            yield from FORMS[case.form].simpler(self.domain.op, case)
        if case.upstream is not None:
            yield case.forward_only()
        if len(case.wrt) > 1:
            yield from (replace(case, wrt=(name,)) for name in case.wrt)
        for name in case.layouts:
            yield replace(case, layouts={k: v for k, v in case.layouts.items() if k != name})
        if not case.form and (mixed := self.domain.op.float32_tensors(case)):
            yield case.in_dtype(case.dtype, mixed)
        if case.threads > 1:
            yield replace(case, threads=1)
        if case.dynamic:
            yield replace(case, dynamic=False)

    def fewer_options(self) -> Iterator[Case]:
        case = self.case
        for name, value in case.args.items():
            if name in self.domain.op.shapes and holds_tensor(value):
                yield replace(case, args={**case.args, name: tuple(np.ravel(value).tolist())})
        odd = {name for kind, name in case.specials() if kind != "empty"}
        if floats := {
            n: with_parts(x, ordinary(view_as_real(x)))
            for n, x in case.tensors.items()
            if case.argument_of(n) in odd and is_inexact(x)
        }:
            yield case.with_tensors(floats)
        for name, value in case.args.items():
            if name in self.domain.op.data and isinstance(value, list | tuple) and len(value) > 1:
                yield replace(case, args={**case.args, name: value[:-1]})
        for name in case.args:
            if name in self.domain.op.defaults:
                yield replace(case, args={k: v for k, v in case.args.items() if k != name})
        if case.dtype != PLAIN_DTYPE and PLAIN_DTYPE in self.dtypes and "float" in case.dtype:
            yield case.in_dtype(PLAIN_DTYPE)

    def smaller_numbers(self) -> Iterator[Case]:
        for name, value in self.case.args.items():
            is_data = holds_tensor(value) and name not in self.domain.op.shapes
            for smaller in () if is_data else smaller_values(value):
                yield replace(self.case, args={**self.case.args, name: smaller})

    def crops(self) -> Iterator[Case]:
        """Yield cropped cases. Axes of equal length may have to match, so are also cut together."""
        case, by_length = self.case, defaultdict(list)
        for name, x in case.tensors.items():
            for axis, length in enumerate(
                x.shape if name not in (*case.upstreams, *case.extras) else ()
            ):
                by_length[length].append((name, axis))
        for length in sorted((n for n in by_length if n > 1), reverse=True):
            half, axes = length // 2, by_length[length]
            parts = dict.fromkeys([(0, 1), (0, half), (half, length), (0, length - 1), (1, length)])
            groups = [g for size in (1, 2, 3) for g in combinations(axes, size)]
            for start, stop in parts:
                for group in (g for g in groups if len({name for name, _ in g}) == len(g)):
                    cut = {n: case.tensors[n].take(range(start, stop), axis) for n, axis in group}
                    yield case.with_tensors(cut)
                    upstreams = {
                        name: x.take(range(start, stop), x.shape.index(length))
                        for name, x in case.upstreams.items()
                        if start and length in x.shape
                    }
                    if upstreams:
                        yield case.with_tensors(cut | upstreams)

    def parts(self, name: str) -> Array:
        """Return a tensor as real numbers. A complex number's parts are simplified one by one."""
        return view_as_real(self.case.tensors[name])

    def simplify(self, name: str) -> None:
        def attempt(values: Array) -> bool:
            x = self.case.tensors[name]
            with np.errstate(all="ignore"):
                new = with_parts(x, values)
            return new.tobytes() == x.tobytes() or self.attempt(self.case.with_tensors({name: new}))

        x = self.parts(name)
        if self.case.argument_of(name) in (*self.domain.op.shapes, DESTINATION):
            return
        counting = np.arange(1, x.size + 1) % 128
        if any(map(attempt, (np.zeros(x.size), np.ones(x.size), counting))):
            return
        if self.budget <= 0 or self.domain.op.large(self.case.args):
            return
        self.zero_out(name, attempt)
        if is_floating(x):
            wide = self.parts(name).astype(np.float64)
            with np.errstate(all="ignore"):
                roundings = [np.where(abs(wide) < 1e15, wide.round(n) + 0, wide) for n in range(3)]
            any(map(attempt, roundings))
        for at in np.flatnonzero(self.parts(name))[:SINGLY] if x.size <= 4096 else ():
            flat = self.parts(name).flatten()
            for plain in plainer(flat[at]):
                with np.errstate(over="ignore"):
                    flat[at] = plain
                if attempt(flat):
                    break

    def zero_out(self, name: str, attempt: Callable[[Array], bool]) -> None:
        """Clear as much as possible, by halves and then by smaller pieces."""
        for pieces in (2, 2, 4, 2, 4, 2, 4, 8):
            used = np.flatnonzero(self.parts(name))
            for piece in np.array_split(used, pieces) if used.size > 1 else ():
                flat = self.parts(name).flatten()
                flat[piece] = 0
                attempt(flat)


def fitted(op: OpSpec, case: Case) -> Case | None:
    """Return the case with upstream gradients that fit its outputs, or None if it is invalid."""
    if case.form:
        return FORMS[case.form].fitted(op, replace(case, args=op.trimmed(case.args)))
    if op.refusal(case.args) is not None:
        return None
    if not op.takes_tensors and op.dtype_of(case.args) != case.dtype:
        return None
    upstreams = cycle(case.upstreams.values())
    if case.upstream is not None:
        case = op.with_upstream(case, lambda shape, dtype: resized(next(upstreams), shape, dtype))
    wrt = tuple(name for name in case.wrt if name in case.tensors)
    layouts = {name: kind for name, kind in case.layouts.items() if name in case.tensors}
    case = replace(case, args=op.trimmed(case.args), wrt=wrt, layouts=layouts)
    return case if wrt else case.forward_only()


def outline(case: Case) -> object:
    return *case.args["calls"], *(
        x.shape for n, x in case.tensors.items() if n not in case.upstreams
    )


def is_same(a: Case, b: Case) -> bool:
    """Fitting a form may undo a change."""
    return dump_case(a) == dump_case(b)


def ordinary(x: Array) -> Array:
    """Replace special values with ordinary ones. Equal values stay equal, across tensors too."""
    wide, limits = x.astype(np.float64), ml_dtypes.finfo(x.dtype)
    wide = np.where(abs(wide) < float(limits.smallest_normal), 0, wide)
    large = ~(abs(wide) <= float(limits.max) / 16)
    return np.asarray(np.where(large, np.where(wide < 0, -8, 8), wide)).astype(x.dtype)


def plainer(number: Any) -> list[float]:
    if not is_floating(np.asarray(number)) or not np.isfinite(value := float(number)):
        return [0, 1]
    short = [float(f"{value:.{digits}g}") for digits in (1, 2, 3)]
    return list(dict.fromkeys([0, 1, *short]))[: 2 if value == 1 else None]


def smaller_values(value: Any) -> Iterator[Any]:
    if type(value) is int and value > 0:
        yield from (n for n in dict.fromkeys((0, 1, value // 2, value - 1)) if n < value)
    elif isinstance(value, np.ndarray):
        yield from (np.array(smaller, value.dtype) for smaller in smaller_values(value.tolist()))
    elif isinstance(value, slice):
        parts = [value.start, value.stop, value.step]
        for at in (at for at, part in enumerate(parts) if part is not None):
            for part in (None, *smaller_values(parts[at])):
                yield slice(*(part if i == at else own for i, own in enumerate(parts)))
    elif isinstance(value, list | tuple):
        for at, item in enumerate(value):
            for smaller in smaller_values(item):
                yield type(value)([*value[:at], smaller, *value[at + 1 :]])
