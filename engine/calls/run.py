"""One operator's calls on some backends, from their cases to the findings."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

from ...adapters.call_meta import Unusable
from ..backends.backend import Backend
from ..case import Case
from ..domain import Domain
from ..features import row_of
from ..generate import recipe_like
from ..ledger import Entry
from ..op_runner import OpRunner, ReplayCache, conclude
from ..results import BackendStatus, Outcome, ReplayedCall, status_of
from ..selection import Selection
from ..spec import OpSpec
from ..verdict import Oracle, Verdict
from ..vocabulary import KINDS, CheckName
from .order import Order


@dataclass
class Score:
    """One call's cases on one backend."""

    judged: Counter[CheckName] = field(default_factory=Counter)
    new: list[str] = field(default_factory=list)
    known: dict[Entry, str] = field(default_factory=dict)
    """What each defect did to the call."""
    unsupported: dict[CheckName, str] = field(default_factory=dict)
    skipped: dict[CheckName, str] = field(default_factory=dict)
    refused: bool = False

    def add(self, check: CheckName, verdict: Verdict) -> None:
        self.judged[check] += verdict.judged
        self.new += (problem.message for problem in verdict.problems)
        for problem, entry in verdict.known:
            effect = "lost precision" if entry.category == "precision" else KINDS[problem.kind]
            self.known.setdefault(entry, f"{effect}: {problem.message}")
        if verdict.unsupported:
            self.unsupported[check] = verdict.unsupported
        if verdict.skipped:
            self.skipped[check] = verdict.skipped
        self.refused |= verdict.no_kernel

    def said(self) -> BackendStatus:
        cases, reasons = self.judged.total() + len(self.known), self.unsupported | self.skipped
        status = status_of(cases, len(self.new), len(self.known), self.unsupported, self.skipped)
        not_run = [
            f"{check} not run: {reason}" if cases else reason
            for check, reason in reasons.items()
            if not self.judged[check]
        ]
        known = [f"{effect} ({entry.id})" for entry, effect in self.known.items()]
        note = "; ".join(dict.fromkeys([*(self.new[:1] or known), *not_run]))
        excused = all(entry.own or entry.category == "precision" for entry in self.known)
        return BackendStatus(status, note, excused, self.refused)


def run_calls(
    orders: Sequence[Order],
    backends: Sequence[Backend],
    selection: Selection,
    ledger: Sequence[Entry],
    load: Callable[[str], OpSpec],
    tick: Callable[[int], object],
    replays: ReplayCache | None = None,
) -> Outcome:
    op, outcome = load(orders[0].op), Outcome()
    given: dict[str, Callable[[], Case]] = {}
    parts = [
        OpRunner(Domain(op, given=given), backend, ledger, load, replays) for backend in backends
    ]
    for number, order in enumerate(orders):
        line, scores = order.line, defaultdict[str, Score](Score)
        try:
            for check, fill in order.cases(selection):
                name = f"call {number}/{check}/{fill}"
                given[name] = partial(order.case, op, check, fill, selection.seed)
                judge_case(given[name](), name, parts, scores)
                tick(1)
        except Unusable as reason:
            outcome.left_out.append(line.left_out(str(reason)))
            continue
        said = {backend: score.said() for backend, score in scores.items()}
        place = line.file, tuple(sorted(line.numbers))
        outcome.calls.append(ReplayedCall(*place, op.name, order.text, line.count, said))
    return conclude(outcome, parts, selection.dtypes)


def judge_case(
    case: Case, name: str, parts: Sequence[OpRunner], scores: Mapping[str, Score]
) -> None:
    op = parts[0].op
    oracle = Oracle(op, case)
    if not op.options.defined(row_of(op, oracle.features), case.dtype):
        raise Unusable(f"{op.name} is not defined for {case.dtype} with these options")
    for part in parts:
        verdict, score = part.verdict(oracle), scores[part.backend.name]
        part.tally.add(recipe_like(op, case, name), oracle, verdict)
        score.add(case.check, verdict)
        if verdict.skipped and (entry := part.known_hang(oracle)):
            score.known[entry] = KINDS["hang"]
