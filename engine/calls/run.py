"""One operator's calls on some backends, from their cases to the findings."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

from ...adapters.sketch import Unusable
from ..backends.backend import Backend
from ..case import Case
from ..domain import Domain
from ..examine import Examination, conclude
from ..features import row_of
from ..generate import Recipe
from ..ledger import Entry
from ..operator import Features, Operator
from ..options import Row
from ..results import LeftOut, Outcome, Replayed, Said, status_of
from ..selection import Selection
from ..verdict import Oracle, Verdict
from ..vocabulary import Check
from .order import Order


@dataclass
class Score:
    """One call's cases on one backend."""

    judged: Counter[Check] = field(default_factory=Counter)
    new: list[str] = field(default_factory=list)
    known: list[str] = field(default_factory=list)
    unsupported: dict[Check, str] = field(default_factory=dict)
    skipped: dict[Check, str] = field(default_factory=dict)

    def add(self, check: Check, verdict: Verdict) -> None:
        self.judged[check] += verdict.judged
        self.new += (problem.message for problem in verdict.problems)
        self.known += (entry.id for _, entry in verdict.known)
        if verdict.unsupported:
            self.unsupported[check] = verdict.unsupported
        if verdict.skipped:
            self.skipped[check] = verdict.skipped

    def said(self) -> Said:
        cases, reasons = self.judged.total(), self.unsupported | self.skipped
        status = status_of(cases, len(self.new), len(self.known), self.unsupported, self.skipped)
        not_run = [
            f"{check} not run: {reason}" if cases else reason
            for check, reason in reasons.items()
            if not self.judged[check]
        ]
        return Said(status, "; ".join(dict.fromkeys([*(self.new[:1] or self.known), *not_run])))


def nearest_row(op: Operator, case: Features) -> Row:
    """Raises `Unusable` if the definition leaves the call's result open."""
    row = row_of(op, case)
    if not op.options.defined(row, case["dtype"]):
        raise Unusable(f"{op.name} is not defined for {case['dtype']} with these options")
    if op.options.valid(row):
        return row
    rows = (other for other in op.options.rows if op.options.defined(other, case["dtype"]))
    return max(rows, key=lambda other: len(other.items() & row.items()))


def run_calls(
    orders: Sequence[Order],
    backends: Sequence[Backend],
    selection: Selection,
    ledger: Sequence[Entry],
    load: Callable[[str], Operator],
    tick: Callable[[int], object],
) -> Outcome:
    op, outcome = load(orders[0].op), Outcome()
    given: dict[str, Callable[[], Case]] = {}
    parts = [Examination(Domain(op, given=given), backend, ledger, load) for backend in backends]
    for number, order in enumerate(orders):
        line, scores = order.line, defaultdict[str, Score](Score)
        try:
            for check, fill in order.cases(selection):
                name = f"call {number}/{check}/{fill}"
                given[name] = partial(order.case, op, check, fill, selection.seed)
                judge_case(given[name](), name, parts, scores)
                tick(1)
        except Unusable as reason:
            outcome.left_out.append(LeftOut(line.file, str(reason), tuple(sorted(line.numbers))))
            continue
        said = {backend: score.said() for backend, score in scores.items()}
        place = line.file, tuple(sorted(line.numbers))
        outcome.calls.append(Replayed(*place, op.name, order.text, line.count, said))
    for part in parts:
        outcome.cells += [part.cell(*key) for key in list(part.tally.counts)]
    return conclude(outcome, parts, selection.dtypes)


def judge_case(
    case: Case, name: str, parts: Sequence[Examination], scores: Mapping[str, Score]
) -> None:
    op = parts[0].op
    oracle = Oracle(op, case)
    # If it fails, small cases with the same options are tried in its place.
    plainest = {key: values[0] for key, values in op.variations(case.check, case.dtype).items()}
    row = {**plainest, **nearest_row(op, oracle.features)}
    for part in parts:
        verdict = part.verdict(oracle)
        part.tally.add(Recipe(case.check, case.dtype, row, name), oracle, verdict)
        scores[part.backend.name].add(case.check, verdict)
