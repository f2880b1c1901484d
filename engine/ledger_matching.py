"""Which wrong elements of an output the ledger explains. Any other is a new problem."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import ml_dtypes
import numpy as np
from msgspec import structs

from ..adapters.native import Arithmetic
from ..reference.arguments import Array, in_double, is_inexact
from ..reference.bounds.expected import Expected, unjudged
from ..reference.bounds.precision import FORMATS, Precision
from .case import Case, Upstream
from .features import features
from .judge import judge_residual, judge_values, right_elements, wrong_totals
from .ledger import ANYTHING, LARGEST, Effect, Entry, Value
from .models import Pass
from .oracle import Oracle, precisions
from .outputs import is_forward, label
from .problems import Problem
from .spec import Args
from .verdict import Verdict

SAMPLED = 8
"""For an elementwise operator, this many of the explained elements are tested against `when`."""


@dataclass(frozen=True)
class LedgerMatcher:
    """Matches the problems of one verdict against ledger entries."""

    oracle: Oracle
    declared: Arithmetic
    judged_in: Callable[[Arithmetic], Verdict]

    def split(
        self, problem: Problem, ledger: Sequence[Entry]
    ) -> tuple[list[tuple[Problem, Entry]], Problem | None]:
        """Return the parts of a problem that entries explain, and the part that is left."""
        entries = [
            entry
            for entry in ledger
            if entry.matches(problem, self.oracle.features, self.oracle.case)
        ]
        if not entries:
            return [], problem
        if problem.kind != "value":
            able = [entry for entry in entries if entry.category != "precision"]
            return ([(problem, able[0])], None) if able else ([], problem)
        output, known = problem.output, []
        wrong = left = wrong_elements(self.judged_in(self.declared), output)
        if problem.of_all_elements:
            # Every element takes part in the problem, so an entry must excuse them all.
            able = [e for e in entries if self.excused([e], entries, output, wrong).all()]
            return ([(problem, able[0])], None) if able else ([], problem)
        # Defects that meet in one element are tried together, once each has been tried alone.
        modelled = [entry for entry in entries if entry.effect and entry.effect.model]
        attempts = [[entry] for entry in entries] + [modelled] * (len(modelled) > 1)
        for together in attempts:
            if left.any() and (excused := self.excused(together, entries, output, left)).any():
                part = problem if (excused == wrong).all() else self.only(problem, excused)
                known += [(part, entry) for entry in together]
                left = left & ~excused
        if not left.any():
            return known, None
        return known, self.only(problem, left) if known else problem

    def excused(
        self, together: Sequence[Entry], entries: Sequence[Entry], output: str, wrong: Array
    ) -> Array:
        entry, verdict = together[0], self.judged_in(self.declared)
        if (effect := entry.effect) is None:
            return wrong
        if effect.precision is not None:
            lower = self.judged_in(self.declared.narrowed(effect.precision))
            return np.asarray(wrong & ~wrong_elements(lower, output) & ~overflowed(verdict, output))
        got = verdict.arrays[output]
        excused = wrong & fits(effect, got, verdict.expected[output].in_shape(got.shape))
        if effect.model is not None:
            lost = (e.effect.precision for e in entries if e.effect and e.effect.precision)
            for arithmetic in (self.declared, *map(self.declared.narrowed, lost)):
                if (wrong & ~excused).any():
                    p = precisions(self.oracle.case, arithmetic)[not is_forward(output)]
                    excused = excused | (wrong & self.fits_models(together, output, p))
        if self.oracle.op.elementwise and not (entry.accepted or self.oracle.case.form):
            return self.own_elements(entry, np.array(excused))
        return np.asarray(excused)

    def fits_models(self, entries: Sequence[Entry], output: str, p: Precision) -> Array:
        op, case, seen = self.oracle.op, self.oracle.case, self.judged_in(self.declared).arrays
        names = dict.fromkeys(e.effect.model for e in entries if e.effect and e.effect.model)
        # The order of an operator's models is that in which its kernel makes the mistakes.
        models = tuple(model for name, model in op.models().items() if name in names)
        got = seen[output]

        def rule(p: Precision, upstream: Upstream | None, args: Args) -> dict[str, Expected]:
            return Pass(op, args, upstream, p, models).expect()

        try:
            modelled = self.oracle.evaluated(rule, p, backward=not is_forward(output))[output]
        except Exception:
            # A model that raises on a call explains nothing in it.
            return np.zeros(got.shape, bool)
        if (modelled := modelled.in_shape(got.shape)).value.shape != got.shape:
            return np.zeros(got.shape, bool)
        modelled = modelled.given(seen)
        arrays = {**case.tensors, **{n if is_forward(n) else label(n): x for n, x in seen.items()}}
        holds = not any(judge_residual(output, each, arrays)[0] for each in modelled.residuals)
        return right_elements(got, modelled) & holds

    def own_elements(self, entry: Entry, excused: Array) -> Array:
        """Leave out the elements whose own operands do not meet the entry's conditions."""
        places = np.flatnonzero(excused)
        for at in places[:: -(-len(places) // SAMPLED) or 1]:
            index = np.unravel_index(at, excused.shape)
            alone = repeated(self.oracle.case, excused.shape, index)
            excused[index] = entry.covers(features(self.oracle.op, alone), alone)
        return excused

    def only(self, problem: Problem, elements: Array) -> Problem:
        """Describe the problem again, as if only these elements were wrong."""
        verdict = self.judged_in(self.declared)
        got = verdict.arrays[problem.output]
        expected = unjudged(verdict.expected[problem.output].in_shape(got.shape), ~elements)
        part = judge_values(problem.output, got, expected)[0] or problem
        return structs.replace(part, form=problem.form)


def wrong_elements(verdict: Verdict, output: str) -> Array:
    """Return a mask of the wrong elements, or else of those whose sum is wrong."""
    got, expected = verdict.arrays[output], verdict.expected[output]
    if (expected := expected.in_shape(got.shape)).value.shape != got.shape:
        return np.ones(got.shape, bool)
    if any(problem.output == output and problem.of_all_elements for problem in verdict.problems):
        return np.ones(got.shape, bool)
    wrong = np.asarray(~right_elements(got, expected))
    if not wrong.any() and any(p.output == output and p.kind == "value" for p in verdict.problems):
        for total in filter(None, (each.total for each in verdict.expected.values())):
            if output in total.groups and total.groups.keys() <= verdict.arrays.keys():
                groups, _ = wrong_totals(verdict.arrays, total)
                wrong = wrong | np.isin(total.groups[output], groups)
    return wrong


def overflowed(verdict: Verdict, output: str) -> Array:
    """Return a mask of the infinities and NaN in a float16 output that lies well within range.

    Lost digits do not explain these, so an entry about precision leaves them to show.
    """
    got, scale = verdict.arrays[output], verdict.expected[output].scale
    if got.dtype != np.float16 or 2 * scale > FORMATS["float16"].largest:
        return np.zeros(got.shape, bool)
    return np.asarray(~np.isfinite(got))


def fits(effect: Effect, got: Array, expected: Expected) -> Array:
    """Return a mask of the elements that have the effect's value, or lie within its cap."""
    seen, right = in_double(got), in_double(expected.value)
    largest = float(
        (ml_dtypes.finfo if is_inexact(got) else np.iinfo)(got.dtype).max
        if got.dtype.kind != "b"
        else 1
    )
    found = among(seen, effect.gives, largest) & among(right, effect.instead_of, largest)
    if effect.absolute or effect.relative:
        size = abs(np.nan_to_num(right, posinf=0, neginf=0))
        cap = expected.error + effect.absolute + effect.relative * size
        found = found | ((distance(seen, right) <= cap) & np.isfinite(cap))
    return found


def distance(x: Array, y: Array) -> Array:
    """Parts that are the same infinity, or are both NaN, are no distance apart."""
    pairs = ((x.real, y.real), (x.imag, y.imag))
    gaps = (np.where((a == b) | (np.isnan(a) & np.isnan(b)), 0, a - b) for a, b in pairs)
    return np.asarray(np.hypot(*gaps))


def among(x: Array, values: Sequence[Value], largest: float) -> Array:
    """A complex number is an infinity, or the largest number, if either of its parts is."""
    found = np.full(x.shape, ANYTHING in values)
    if x.dtype.kind == "c":
        ends = [value for value in values if isinstance(value, str) or np.isinf(value)]
        found = among(x.real, ends, largest) | among(x.imag, ends, largest)
    for value in values:
        if value == LARGEST:
            found = found | (abs(x) == largest)
        elif not isinstance(value, str):
            found = found | (np.isnan(x) if np.isnan(value) else x == value)
    return found


def repeated(case: Case, shape: tuple[int, ...], index: Sequence[np.intp]) -> Case:
    """Return the case with its tensors filled with the operands of one element of `shape`."""
    tensors = {}
    for name, x in case.tensors.items():
        cut = [slice(None)] * x.ndim
        for axis in range(-min(x.ndim, len(shape)), 0):
            if x.shape[axis] == shape[axis] > 1:
                cut[axis] = slice(index[axis], index[axis] + 1)
        tensors[name] = np.broadcast_to(x[tuple(cut)], x.shape)
    return case.with_tensors(tensors)
