"""Replay one operator's calls on some backends, and gather the findings."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial

from ...adapters.call_meta import Unusable, WrittenCall
from ..backends.backend import Backend
from ..case import Case
from ..causes.symptoms import Failure
from ..domain import Domain
from ..features import row_of, satisfies
from ..generate import recipe_like
from ..ledger import Entry
from ..op_runner import OpRunner, ReplayCache, conclude
from ..oracle import Oracle
from ..outputs import is_forward
from ..results import SWITCHED_OFF, BackendStatus, FindingRecord, Outcome, ReplayedCall, status_of
from ..selection import Selection
from ..spec import OpSpec
from ..verdict import Verdict
from ..vocabulary import KINDS, CheckName
from .replay_call import ReplayCall
from .written import AsWritten, outline, taking_written_calls

REWRITTEN = "the operator's own function was called, and not the line as it is written"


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
    seconds: float = 0
    failures: list[Failure] = field(default_factory=list)

    def add(self, check: CheckName, dtype: str, verdict: Verdict) -> None:
        if verdict.refused:
            # The promotion check takes a refusal for a right answer, but the call did not work.
            self.unsupported[check], self.refused = "it refuses this mix of types", True
            return
        self.judged[check] += verdict.judged
        self.seconds += verdict.seconds
        self.new += (problem.message for problem in verdict.problems)
        for problem, entry in verdict.known:
            effect = "lost precision" if entry.category == "precision" else KINDS[problem.kind]
            self.known.setdefault(entry, f"{effect}: {problem.message}")
        if verdict.unsupported:
            self.unsupported[check] = (
                f"no {dtype} kernel" if verdict.no_kernel else verdict.unsupported
            )
        if verdict.skipped:
            self.skipped[check] = verdict.skipped
        self.refused |= verdict.no_kernel
        self.sampled |= verdict.accuracy.unsampled > 0

    def status(
        self, switched_off: Iterable[str], findings: Sequence[FindingRecord], rewritten: bool
    ) -> BackendStatus:
        """Sum up the verdicts. `findings` are those of the call's operator on this backend."""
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
        off += [REWRITTEN] * bool(rewritten and cases)
        note = "; ".join(dict.fromkeys([*(self.new[:1] or known), *not_run, *sampled, *off]))
        excused = all(entry.own or entry.category == "precision" for entry in self.known)
        defects = tuple(entry.id for entry in self.known)
        own = [f.id for failure in self.failures for f in standing_for(failure, findings)]
        own += (finding.id for finding in findings if finding.defect in defects)
        return BackendStatus(status, note, excused, self.refused, defects, (*dict.fromkeys(own),))


def standing_for(failure: Failure, findings: Sequence[FindingRecord]) -> Iterator[FindingRecord]:
    """Yield the new findings whose symptom the failure has, and in whose classes it lies."""
    symptoms = {(found.kind, found.backward) for found in failure.problems}
    for finding in (each for each in findings if not each.known):
        if any(
            (part.problem.kind, not is_forward(part.problem.output)) in symptoms
            and any(satisfies(failure.features, each) for each in (*part.classes, *part.strays))
            for part in finding.parts or [finding]
        ):
            yield finding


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
        OpRunner(Domain(op, given=given), taking_written_calls(backend), ledger, load, replays)
        for backend in backends
    ]
    failing: dict[str, WrittenCall] = {}
    judged = []
    for number, call in enumerate(calls):
        line, tallies = call.line, defaultdict[str, CallTally](CallTally)
        try:
            for check, fill in call.cases(selection):
                name = f"call {number}/{check}/{fill}"
                given[name] = partial(call.case, op, check, fill, selection.seed)
                with own_call(runners, case := given[name](), line.call.written):
                    judge_case(case, name, runners, tallies)
                if line.call.written and any(tallies[r.backend.name].new for r in own(runners)):
                    failing[outline(case)] = line.call.written
                tick(1)
        except Unusable as reason:
            outcome.left_out.append(line.left_out(str(reason)))
            continue
        judged.append((call, tallies))
    # Two lines may differ only in their function. A finding is about one that failed.
    for runner in own(runners):
        calls_of(runner).update(failing)
    conclude(outcome, runners, selection.dtypes)
    as_written = [runner.backend.name for runner in own(runners)]
    for call, tallies in judged:
        line, statuses = call.line, {}
        for backend, tally in tallies.items():
            findings = [finding for finding in outcome.findings if finding.backend == backend]
            rewritten = line.is_call_line and not line.call.written and backend in as_written
            statuses[backend] = tally.status(call.switched_off, findings, rewritten)
        place = line.file, tuple(sorted(line.numbers))
        replayed = ReplayedCall(
            *place, op.name, call.text, line.count, statuses, line.sources, call.dtype, call.checks
        )
        outcome.calls.append(replayed)
        outcome.times += ((*replayed.test_name(b), round(t.seconds, 3)) for b, t in tallies.items())
    return outcome


def own(runners: Sequence[OpRunner]) -> list[OpRunner]:
    """Return the runners that get a line's own call."""
    return [runner for runner in runners if isinstance(runner.backend.target, AsWritten)]


def calls_of(runner: OpRunner) -> dict[str, WrittenCall]:
    assert isinstance(runner.backend.target, AsWritten)
    return runner.backend.target.calls


@contextmanager
def own_call(
    runners: Sequence[OpRunner], case: Case, written: WrittenCall | None
) -> Iterator[None]:
    """Make `written` for this case. No table lists its kernels, as for an older framework."""
    before = [(runner, runner.backend.older) for runner in own(runners) if written]
    for runner, _ in before:
        assert written is not None
        calls_of(runner)[outline(case)], runner.backend.older = written, True
    try:
        yield
    finally:
        for runner, older in before:
            calls_of(runner).clear()
            runner.backend.older = older


def judge_case(
    case: Case, name: str, runners: Sequence[OpRunner], tallies: Mapping[str, CallTally]
) -> None:
    op = runners[0].op
    oracle = Oracle(op, case)
    if not op.options.defined(row_of(op, oracle.features), case.dtype):
        raise Unusable(f"{op.name} is not defined for {case.dtype} with these options")
    for runner in runners:
        verdict, tally = runner.verdict(oracle), tallies[runner.backend.name]
        earlier = len(runner.tally.failures)
        runner.tally.add(recipe_like(op, case, name), oracle, verdict)
        tally.failures += runner.tally.failures[earlier:]
        tally.add(case.check, case.dtype, verdict)
        if verdict.skipped and (entry := runner.known_hang(oracle)):
            tally.known[entry] = KINDS["hang"]
