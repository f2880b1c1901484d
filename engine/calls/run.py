"""Replay one operator's calls on some backends, and gather the findings."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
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
from ..results import SWITCHED_OFF, BackendStatus, Outcome, ReplayedCall, status_of
from ..selection import Selection
from ..spec import OpSpec
from ..verdict import Oracle, Verdict
from ..vocabulary import KINDS, CheckName
from .replay_call import ReplayCall


@dataclass
class CallTally:
    """Adds up the verdicts of one call's cases on one backend."""

    judged: Counter[CheckName] = field(default_factory=Counter)
    new: list[str] = field(default_factory=list)
    known: dict[Entry, str] = field(default_factory=dict)
    """Describes what each known defect did to the call."""
    unsupported: dict[CheckName, str] = field(default_factory=dict)
    skipped: dict[CheckName, str] = field(default_factory=dict)
    refused: bool = False
    sampled: bool = False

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
        self.sampled |= verdict.accuracy.unsampled > 0

    def status(self, switched_off: Iterable[str] = ()) -> BackendStatus:
        cases, reasons = self.judged.total() + len(self.known), self.unsupported | self.skipped
        status = status_of(cases, len(self.new), len(self.known), self.unsupported, self.skipped)
        not_run = [
            f"{check} not run: {reason}" if cases else reason
            for check, reason in reasons.items()
            if not self.judged[check]
        ]
        known = [f"{effect} ({entry.id})" for entry, effect in self.known.items()]
        sampled = ["only a sample of its elements was judged"] * self.sampled
        off = [SWITCHED_OFF.format(name) for name in switched_off if cases]
        note = "; ".join(dict.fromkeys([*(self.new[:1] or known), *not_run, *sampled, *off]))
        excused = all(entry.own or entry.category == "precision" for entry in self.known)
        return BackendStatus(status, note, excused, self.refused)


def run_calls(
    calls: Sequence[ReplayCall],
    backends: Sequence[Backend],
    selection: Selection,
    ledger: Sequence[Entry],
    load: Callable[[str], OpSpec],
    tick: Callable[[int], object],
    replays: ReplayCache | None = None,
) -> Outcome:
    op, outcome = load(calls[0].op), Outcome()
    given: dict[str, Callable[[], Case]] = {}
    runners = [
        OpRunner(Domain(op, given=given), backend, ledger, load, replays) for backend in backends
    ]
    for number, call in enumerate(calls):
        line, tallies = call.line, defaultdict[str, CallTally](CallTally)
        try:
            for check, fill in call.cases(selection):
                name = f"call {number}/{check}/{fill}"
                given[name] = partial(call.case, op, check, fill, selection.seed)
                judge_case(given[name](), name, runners, tallies)
                tick(1)
        except Unusable as reason:
            outcome.left_out.append(line.left_out(str(reason)))
            continue
        statuses = {backend: tally.status(call.switched_off) for backend, tally in tallies.items()}
        place = line.file, tuple(sorted(line.numbers))
        outcome.calls.append(ReplayedCall(*place, op.name, call.text, line.count, statuses))
    return conclude(outcome, runners, selection.dtypes)


def judge_case(
    case: Case, name: str, runners: Sequence[OpRunner], tallies: Mapping[str, CallTally]
) -> None:
    op = runners[0].op
    oracle = Oracle(op, case)
    if not op.options.defined(row_of(op, oracle.features), case.dtype):
        raise Unusable(f"{op.name} is not defined for {case.dtype} with these options")
    for runner in runners:
        verdict, tally = runner.verdict(oracle), tallies[runner.backend.name]
        runner.tally.add(recipe_like(op, case, name), oracle, verdict)
        tally.add(case.check, verdict)
        if verdict.skipped and (entry := runner.known_hang(oracle)):
            tally.known[entry] = KINDS["hang"]
