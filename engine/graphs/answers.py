"""What a compiler may return for a generated program."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np

from ...adapters.native import named_results
from ...adapters.program import REREAD, Program, Step, Value
from ...adapters.tracing import Untraceable
from ...reference.arguments import Array, in_double, is_floating
from ...reference.bounds.expected import NAN, Expected, unjudged
from ...reference.bounds.precision import FLOAT32, Precision
from ..judge import right_elements
from ..programs.evaluation import Evaluation
from ..programs.tape import Tensor
from ..spec import REFUSALS
from .graph import Graph
from .lowering import Lowering

TINY = 2.0**-1000
HUGE = 2.0**63
"""The product of two such numbers is near the end of float32."""


class Strict(Evaluation):
    """A compiler may compute in a wider floating type than the program does, never a narrower."""

    upcast_from = None
    keeps_nan = True

    @cached_property
    def positions(self) -> set[Tensor]:
        """Later steps may scatter an integer that is in doubt, as a remainder does."""
        return {x for x in self.outputs.values() if not x.floating}


@dataclass(eq=False)
class Answers:
    graph: Graph
    lowering: Lowering
    program: Program
    bounded: dict[tuple[Value, ...], list[Expected]] = field(default_factory=dict)
    """The answers that each step's own operator allows, by the step's results."""

    @cached_property
    def evaluation(self) -> Evaluation | None:
        """It is None if a call is valid only for the rounded operands."""
        try:
            return Strict(self.program, self.graph.inputs, self.lowering.ops.load)
        except (*REFUSALS, Untraceable):
            return None

    @cached_property
    def doubtful(self) -> set[Value]:
        """The values that come of a call with several right answers, which the runs do not try."""
        found: set[Value] = set()
        risky: set[Value] = set()
        for step in self.program.steps:
            # A step on huge numbers may give NaN or either infinity, which a later one can hide.
            if step.op not in (REREAD, *self.lowering.ops.views) and self.has_huge_operand(step):
                risky.update(step.results)
            if any(x in found or x in risky for _, x in step.operands) or self.is_open(step):
                found.update(step.results)
            elif self.has_ties(step) or (self.tests_for_zero(step) and self.may_vanish(step)):
                found.update(x for x in step.results if "float" not in x.dtype)
        return found

    def tests_for_zero(self, step: Step) -> bool:
        """No random error makes a number exactly zero, so the runs cannot show this doubt."""
        to_bool = step.op == "to" and step.results[0].dtype == "bool"
        return to_bool or step.op in self.lowering.ops.zero_tests

    @np.errstate(all="ignore")
    def may_vanish(self, step: Step) -> bool:
        """Say whether an operand comes of a call that may give 0 for a number, as gelu(−8) may."""
        read = {x for _, x in step.operands if "float" in x.dtype}
        for earlier in (each for each in self.program.steps[::-1] if read & {*each.results}):
            read |= {x for _, x in earlier.operands if "float" in x.dtype}
            for each in () if earlier.op == REREAD else self.bounds(earlier):
                if ((each.value != 0) & (abs(each.value) <= each.error)).any():
                    return True
        return False

    @cached_property
    def may_lose_nan(self) -> set[Value]:
        """The values whose NaN may be a number. One that each step must hand on may not."""
        found: set[Value] = set()
        for step in self.program.steps:
            if any(x in found for _, x in step.operands) or self.has_free_nan(step):
                found.update(step.results)
        return found

    @np.errstate(all="ignore")
    def has_free_nan(self, step: Step) -> bool:
        """Say whether a step makes a NaN of its own, or may give something else for one."""

        def has_nan(values: Iterable[Value]) -> bool:
            return any(np.isnan(in_double(self.lowering.arrays[x])).any() for x in values)

        if step.op == REREAD or not has_nan(step.results):
            return False
        if not has_nan(x for _, x in step.operands):
            return True
        for result, each in zip(step.results, self.bounds(step), strict=False):
            free = np.ravel(~np.isnan(each.value) | np.isinf(each.error) | (each.special > NAN))
            for other in each.others:
                free[other.position] = True
            if each.chosen or np.isnan(np.ravel(self.lowering.arrays[result]))[free].any():
                return True
        return False

    @np.errstate(all="ignore")
    def has_ties(self, step: Step) -> bool:
        """Say whether a call that gives positions, in any order among equals, meets equals."""
        if step.op == REREAD or all("float" in x.dtype for x in step.results):
            return False
        if not any(each.chosen or each.residuals for each in self.bounds(step)):
            return False
        x = np.atleast_1d(self.lowering.arrays[next(step.operands)[1]])
        dim = step.args.get("dim", -1)
        lines = np.sort(in_double(x), dim if isinstance(dim, int) else None)
        return not (np.diff(lines, axis=dim if isinstance(dim, int) else 0) > 0).all()

    @np.errstate(all="ignore")
    def is_open(self, step: Step) -> bool:
        if step.op == REREAD:
            return False
        op = self.lowering.ops.load(step.op)
        case = self.lowering.case_of(op, step.args)
        if step.args.get("sorted") is False:
            return True
        if step.op != "to" and self.rounds_an_integer(step):
            return True
        tiny = any(is_tiny(self.lowering.arrays[x]) for _, x in step.operands)
        if self.overflows_the_reference(step) or (tiny and step.op not in self.lowering.ops.views):
            return True
        floats = all("float" in x.dtype for x in step.results)
        for each in () if floats and op.definition else self.bounds(step):
            open_integer = not is_floating(each.value) and (each.others or each.error.any())
            if open_integer or each.may_raise or (each.chosen and not op.definition):
                return True
        # The sign of a computed zero or NaN is free, and may decide a result such as that of 1 / x.
        computed = (name for name, x in step.operands if x not in self.program.inputs.values())
        tensors = {name: x for name in computed if is_floating(x := case.tensors[name])}
        free = {name: ~(abs(in_double(x)) > 0) for name, x in tensors.items()}
        if not (op.elementwise and any(mask.any() for mask in free.values())):
            return False
        right = op.out(case.args)
        others = (case.with_tensors({n: np.where(free[n], -x, x)}) for n, x in tensors.items())
        return not all(np.array_equal(right, op.out(x.args), equal_nan=True) for x in others)

    def rounds_an_integer(self, step: Step) -> bool:
        """A floating function takes a large integer as float32, which the runs do not try."""
        integers = (self.lowering.arrays[x] for _, x in step.operands if "int" in x.dtype)
        floating = any("float" in x.dtype for x in step.results)
        return floating and any((abs(x * 1.0) > 2**FLOAT32.digits).any() for x in integers)

    def has_huge_operand(self, step: Step) -> bool:
        arrays = (self.lowering.arrays[x] for _, x in step.operands if "float" in x.dtype)
        return any(((abs(x) > HUGE) & np.isfinite(x)).any() for x in map(in_double, arrays))

    def overflows_the_reference(self, step: Step) -> bool:
        """The exact values are held in float64, where a kernel may avoid an overflow of theirs."""
        results = (self.lowering.arrays[x] for x in step.results if x.dtype == "float64")
        return self.has_huge_operand(step) and not all(np.isfinite(x).all() for x in results)

    def bounds(self, step: Step) -> list[Expected]:
        if step.results not in self.bounded:
            op = self.lowering.ops.load(step.op)
            case = self.lowering.case_of(op, step.args)
            found = op.bound(Precision.of(case.working_dtype), **op.complete(case.args))
            self.bounded[step.results] = list(named_results(found).values())
        return self.bounded[step.results]

    def outputs(self, p: Precision) -> dict[str, Expected]:
        found = self.evaluation.expected(replace(p, random=False)) if self.evaluation else {}

        def settled(name: str, seen: Mapping[str, Array]) -> Expected:
            """Rounding can make two numbers equal, or one zero, which random errors never do."""
            right, rounded = found[name].given(seen), self.lowering.arrays[outputs[name]]
            if not right_elements(rounded, right).all():
                right = found[name].given({name: rounded})
                right = unjudged(right, ~right_elements(rounded, right))
            lost = np.isnan(right.value) & (outputs[name] in self.may_lose_nan)
            return unjudged(right, lost) if lost.any() else right

        outputs = self.program.outputs
        return {
            name: replace(found[name], chosen=partial(settled, name))
            if found and value not in self.doubtful
            else anything(self.lowering.arrays[value])
            for name, value in outputs.items()
        }

    def gradients(
        self, p: Precision, upstreams: Mapping[str, Array], wrt: Sequence[str]
    ) -> dict[str, Expected]:
        tame = self.evaluation and self.is_tame(self.evaluation) and not self.doubtful
        if self.evaluation is None or not tame or any(map(is_tiny, upstreams.values())):
            return {name: anything(self.graph.inputs[name]) for name in wrt}

        def settled(right: Expected, seen: Mapping[str, Array]) -> Expected:
            """Where a slope is infinite, frameworks differ by convention."""
            return unjudged(right.given(seen), ~np.isfinite(right.value))

        found = self.evaluation.gradients(replace(p, random=False), upstreams, wrt)
        return {name: replace(x, chosen=partial(settled, x)) for name, x in found.items()}

    def is_tame(self, evaluation: Evaluation) -> bool:
        """Say whether no value is huge or NaN, and no integer is changed by rounding.

        Otherwise a backward pass meets 0·∞, or takes another branch, wherever its formulas do.
        """
        for value, x in evaluation.tensors.items():
            rounded = self.lowering.arrays[value]
            if not (abs(in_double(rounded)) < HUGE if x.floating else x.value == rounded).all():
                return False
        return True


def is_tiny(x: Array) -> bool:
    """The exact values are held in float64, and so lose their digits where that does."""
    return x.dtype == np.float64 and bool(((abs(x) < TINY) & (x != 0)).any())


def anything(like: Array) -> Expected:
    value, full = in_double(like) if is_floating(like) else like, partial(np.full, like.shape)
    return Expected(value, full(np.inf), full(0, np.uint8), 0)
