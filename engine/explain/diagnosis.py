"""Explaining one wrong result of a backend."""

import dataclasses
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice

import numpy as np
from msgspec.structs import replace

from ...adapters.native import COMPLEX, named_results
from ...engine.judge import TOO_WIDE
from ...reference.arguments import Array, in_double, is_inexact, view_as_real, with_parts
from ...reference.bounds.expected import ANY_SPECIAL, Expected
from ...reference.bounds.precision import FORMATS, Precision
from ..backends.backend import Backend
from ..case import UPSTREAM, Case
from ..judge import is_numeric, judged_elements
from ..oracle import Oracle, precisions
from ..outputs import is_forward
from ..problems import Element, Problem
from ..results import Explanation
from ..run_case import narrower, run_case
from ..spec import OpSpec
from ..verdict import Verdict
from .declarations import DECLARATIONS, explaining, right_in, scaled_down
from .maps import maps
from .mistakes import Observation, fitting
from .slope import own_slope
from .terms import trace_gradient

LOWER = ("float32", "tf32", "bfloat16")
GROSS = 16
"""Where there is no lower format, an error of this many bounds is more than sloppy rounding."""
MOST_RELATED = 6
LARGE = 20_000
"""A case with more elements than this is refilled only once."""
FEW_ROUNDINGS = 4
LARGE_PROGRAM = 200_000
"""A program on more elements than this is not judged again in other arithmetics."""


def explain(
    op: OpSpec,
    backend: Backend,
    case: Case,
    problem: Problem,
    related: Iterable[Case] = (),
    fits: Callable[[Case], bool] = lambda case: True,
) -> Explanation:
    """Explain a problem. `related` are other failing cases that seem to have the same cause.

    `fits` says whether the kernel is meant to take a case with other values.
    """
    if problem.kind not in ("value", "shape", "accepted"):
        return Explanation()
    diagnosis, related = (
        Diagnosis(op, backend, case, problem.output, fits),
        list(islice(related, MOST_RELATED)),
    )
    with np.errstate(all="ignore"):
        if diagnosis.needs_gradient():
            return Explanation()
        if case.form:
            return diagnosis.of_form(problem)
        if op.traced:
            return diagnosis.of_program(problem)
        if Oracle(op, case).large:
            # Traces, pictures and trials of mistakes all need the answers for the whole call.
            lost = Explanation(nature="precision", right_in=problem.right_in)
            return diagnosis.with_declarations(lost if problem.right_in else Explanation(), related)
        found = Explanation() if problem.residual else diagnosis.of(problem, related)
        return found if problem.kind == "accepted" else diagnosis.with_declarations(found, related)


def traced(
    op: OpSpec, case: Case, element: Element, choices: Mapping[str, Array] | None = None
) -> Explanation:
    """Explain how the reference computes an element, without calling a backend."""
    args, steps = op.complete(case.args), None
    with np.errstate(all="ignore"):
        if element.output != "out" and is_forward(element.output):
            if op.explainer.trace_of:
                return Explanation(op.explainer.trace_of(element.output, args, element.index))
            # The trace also fits a later output of a tuple, if it has the shape of the first.
            results = named_results(op.reference(**case.args))
            if (
                element.output not in results
                or results[element.output].shape != results["out"].shape
            ):
                return Explanation()
        if not is_forward(element.output):
            steps, index = trace_gradient(op, case, element, choices or {})
            if index is None:
                return Explanation(steps)
        else:
            index = element.index
        if op.explainer.trace is None:
            return Explanation(steps)
        trace = op.explainer.trace(args, index)
        if steps is not None:
            trace = replace(steps, then=trace)
        return Explanation(trace, arrows=op.explainer.arrows(args, index))


@dataclass(frozen=True)
class Diagnosis:
    op: OpSpec
    backend: Backend
    case: Case
    output: str
    fits: Callable[[Case], bool]

    def of(self, problem: Problem, related: Iterable[Case]) -> Explanation:
        # A kernel that writes out of bounds may answer once, and crash the next time.
        verdict = self.verdict(self.case)
        if (seen := self.observation(self.case, verdict)) is None:
            return Explanation()
        refills = list(self.observed(self.refilled()))
        others = list(self.observed(related))
        mixups = fitting(seen, refills, others)
        found = Explanation()
        if problem.elements:
            found = self.pictured(problem.elements[-1], seen, verdict)
        if problem.kind != "value":
            return replace(found, mixups=mixups)
        if not is_forward(self.output) and self.case.dtype not in COMPLEX:
            got = sum(float(verdict.arrays[e.output][e.index]) for e in problem.elements)
            right = problem.answers[0].number.real
            slope = own_slope(self.op, self.backend, self.case, problem.elements, got, right)
            found = replace(found, slope=slope)
        if len(problem.elements) > 1:
            return replace(found, mixups=mixups, nature="formula")
        found = self.with_nature(found, problem, seen, refills)
        if self.passes_when_plain():
            lost = found.nature == "precision" and not mixups
            return found if lost else replace(found, mixups=mixups, nature=None, right_in=None)
        # In a single call, a weight that rounds to zero can look like another mode.
        if mixups and (others or found.nature != "precision"):
            return replace(found, mixups=mixups, nature="formula", right_in=None, unjudged_in=None)
        return found

    def of_form(self, problem: Problem) -> Explanation:
        """The operator's trace and usual mistakes are about the plain call, which is right."""
        verdict = self.verdict(self.case)
        if problem.kind != "value" or problem.residual or self.output not in verdict.shares:
            return Explanation()
        got, expected = verdict.arrays[self.output], verdict.expected[self.output]
        return Explanation(maps=maps(problem.elements[-1], got, expected))

    def of_program(self, problem: Problem) -> Explanation:
        """Find the arithmetic that explains a result, also on the same data at a smaller scale."""
        case, op, target = self.sent(self.case), self.op, self.backend.target
        verdict = self.verdict(case)
        if problem.kind != "value" or self.output not in verdict.shares:
            return Explanation()
        got, expected = verdict.arrays[self.output], verdict.expected[self.output]
        found = Explanation(maps=maps(problem.elements[-1], got, expected))
        if case.elements > LARGE_PROGRAM or not problem.finite:
            return found
        # A wrong eps looks like lost precision, until the data are small.
        others = [other for other in scaled_down(op, case) if self.fits(other)]
        if names := explaining(op, self.backend, self.output, [case], others):
            how = target.how_to_declare(names, case.dtype)
            return replace(found, declarations=names, how_to_declare=how)
        format = narrower(case.dtype, target.arithmetic(op, case.dtype))
        if format and format != case.dtype:
            # The worst case of a few elements in a narrow format would fit a wrong factor too.
            errors = abs(in_double(got) - expected.value)
            error = errors[np.isfinite(errors)].max(initial=0)
            if error > FEW_ROUNDINGS * FORMATS[format].unit * expected.scale:
                return found
        if format and all(
            right_in(op, self.backend, x, self.output, format) for x in (case, *others)
        ):
            return replace(found, nature="precision", right_in=format)
        return found

    def with_declarations(self, found: Explanation, related: list[Case]) -> Explanation:
        """Add the declarations that explain this call, on other data too, and those like it."""
        target, dtype = self.backend.target, self.case.working_dtype
        if target.how_to_declare(DECLARATIONS, dtype) is None:
            return found
        failures = [self.sent(case) for case in (self.case, *related)]
        refills = map(self.sent, self.refilled())
        names = explaining(self.op, self.backend, self.output, failures, refills)
        if not names:
            return found
        nature = found.nature if found.right_in else None
        found = replace(found, mixups=(), nature=nature, unjudged_in=None)
        return replace(
            found, declarations=names, how_to_declare=target.how_to_declare(names, dtype)
        )

    def needs_gradient(self) -> bool:
        """Say whether a forward result is wrong only if a gradient is wanted.

        The trials of a forward result ask for none, so they would explain a right one.
        """
        tracked = is_forward(self.output) and self.case.upstream is not None
        return tracked and all(x.output != self.output for x in self.verdict(self.case).problems)

    def passes_when_plain(self) -> bool:
        """Return whether the call passes on contiguous tensors, one thread and clean memory."""
        case = self.case
        if not (case.layouts or case.dirty or case.threads > 1):
            return False
        plain = dataclasses.replace(case, layouts={}, dirty=False, threads=1).reclassified()
        self.backend.refresh()
        return all(problem.output != self.output for problem in self.verdict(plain).problems)

    def precision(self, case: Case, format: str | None = None) -> Precision:
        declared = self.backend.target.arithmetic(self.op, case.working_dtype)
        arithmetic = declared.narrowed(format) if format else declared
        return precisions(case, arithmetic)[not is_forward(self.output)]

    def expected(self, p: Precision) -> Expected:
        oracle = Oracle(self.op, self.case)
        return (oracle.forward if is_forward(self.output) else oracle.backward)(p)[self.output]

    def sent(self, case: Case) -> Case:
        return case.forward_only().reclassified() if is_forward(self.output) else case

    def verdict(self, case: Case) -> Verdict:
        return run_case(Oracle(self.op, self.sent(case)), self.backend)

    def observation(self, case: Case, verdict: Verdict) -> Observation | None:
        got = verdict.arrays.get(self.output)
        if got is None or not is_numeric(got):
            return None
        choices = {
            name: x
            for name, x in verdict.arrays.items()
            if (each := verdict.expected.get(name))
            and each.residuals
            and x.shape == each.value.shape
        }
        return Observation(self.op, case, self.output, got, self.precision(case), choices)

    def observed(self, cases: Iterable[Case]) -> Iterator[Observation]:
        return filter(None, (self.observation(case, self.verdict(case)) for case in cases))

    def refilled(self) -> Iterator[Case]:
        """Yield the same call with random data in all arguments, and in each one alone."""
        case, rng = self.case, np.random.default_rng(0)
        if Oracle(self.op, case).large:
            return
        names = [
            name
            for name in case.tensors_of((*self.op.data, UPSTREAM))
            if case.layouts.get(name) != "expanded"
        ]

        def random(x: Array, rng: np.random.Generator = rng) -> Array:
            n = view_as_real(x).size
            return with_parts(x, rng.uniform(-1, 1, n) if is_inexact(x) else rng.integers(0, 6, n))

        trial = np.random.default_rng(1)
        names = [
            n for n in names if self.fits(case.with_tensors({n: random(case.tensors[n], trial)}))
        ]
        few = [] if case.elements > LARGE else [*([name] for name in names), names, names, names]
        for chosen in [names, *few] if names else []:
            other = case.with_tensors({name: random(case.tensors[name]) for name in chosen})
            if self.fits(other) and (case.broken or self.op.refusal(other.args) is None):
                yield other

    def pictured(self, element: Element, seen: Observation, verdict: Verdict) -> Explanation:
        expected = verdict.expected[self.output]
        if expected.value.shape != seen.got.shape:
            return Explanation()
        found = traced(self.op, self.case, element, seen.choices)
        return replace(found, maps=maps(element, seen.got, expected))

    def may_overflow_in_float16(self, problem: Problem, seen: Observation) -> bool:
        if self.case.working_dtype != "float16" or problem.residual:
            return False
        special = self.expected(self.precision(self.case, "float16")).special
        index = problem.elements[0].index
        return special.shape == seen.got.shape and bool(special[index] == ANY_SPECIAL)

    def with_nature(
        self, found: Explanation, problem: Problem, seen: Observation, refills: list[Observation]
    ) -> Explanation:
        """Tell lost precision, which fits a lower format on any data, from a wrong formula."""
        finite = problem.finite and np.isfinite(problem.answers[0].number)
        if not problem.finite and np.isfinite(problem.answers[0].number):
            return replace(found, overflow=self.may_overflow_in_float16(problem, seen))
        if self.case.dtype not in FORMATS or not finite:
            return found
        index, answer = problem.elements[0].index, problem.answers[0]
        error, size = abs(in_double(seen.got)[index] - answer.number), abs(answer.number)
        digits = seen.precision.sums.digits
        own = [self.case.dtype] if self.case.dtype in ("float16", "bfloat16") else LOWER
        lower = [format for format in own if FORMATS[format].digits < digits]
        for format in lower:
            p = self.precision(self.case, format)
            expected = self.expected(p)
            if expected.value.shape != seen.got.shape:
                return found
            if any(each.rules_out(p) for each in (seen, *refills)):
                continue
            # A bound that is nearly as large as the value admits a wrong formula too.
            too_far = expected.error[index] < size and error > TOO_WIDE * size
            if judged_elements(expected, self.case.dtype)[index] and not too_far:
                return replace(found, nature="precision", right_in=format)
            return replace(found, unjudged_in=format)
        gross = error > GROSS * answer.bound
        return replace(found, nature="formula") if lower or gross else found
