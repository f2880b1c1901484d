"""Running one operator on one backend, with its ledger entries, and making the findings."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from ..reference.bounds.precision import FORMATS, OWN
from .backends.backend import ON_REQUEST, Backend
from .causes.duplicates import one_for_each_cause
from .causes.findings import basic_finding, investigated, of_cause
from .causes.groups import Cause
from .causes.triage import Triage
from .domain import Domain
from .generate import Recipe
from .ledger import Entry, in_order
from .oracle import Oracle
from .problems import Problem
from .results import Defect, FindingRecord, Outcome
from .run_case import TRIES, run_case
from .spec import OpSpec
from .tally import Tally
from .verdict import Verdict

SMALL = 5000
AVOIDED = "like earlier cases that crashed or hung"
KNOWN_HANG = "the ledger says that it hangs"


@dataclass(frozen=True)
class EntryReplay:
    """The result of running a ledger entry's stored case again."""

    entry: Entry
    """The entry as it applies in this run."""
    state: Literal["present", "fixed", "not run"]
    problem: Problem | None
    explained: bool = True
    """Whether the entry explains all that went wrong."""
    note: str = ""
    applies: bool = True

    def defect(self, op: str, backend: str, remains: tuple[str, ...] = ()) -> Defect:
        e = self.entry
        return Defect(
            *(e.id, op, backend, e.category, e.reason, e.right, self.state, e.report, e.kinds),
            *(e.severity, e.case.dtype, remains, e.instructions, self.note),
        )


ReplayCache = dict[tuple[str, Entry], EntryReplay]
"""Replays by backend name and entry. They are kept because each takes a fresh worker."""


class OpRunner:
    def __init__(
        self,
        domain: Domain,
        backend: Backend,
        entries: Sequence[Entry],
        load: Callable[[str], OpSpec],
        cache: ReplayCache | None = None,
        charted: bool = True,
    ) -> None:
        self.domain, self.op, self.backend = domain, domain.op, backend
        self.tally, self.load = Tally(self.op, backend.name, charted), load
        self.cache = {} if cache is None else cache
        own = [entry for entry in entries if entry.concerns(self.op.name, backend.info)]
        self.replays = [self.replay(entry) for entry in in_order(own)]
        self.borrowable = [entry for entry in entries if entry.lends_to(self.op.name, backend.info)]
        self.retired = [self.replay(e) for e in entries if e.is_retired(self.op.name, backend.info)]

    @property
    def ledger(self) -> list[Entry]:
        """The entries as far as they still hold. What is fixed could hide a regression."""
        return in_order(replay.entry for replay in self.replays if replay.applies)

    def borrow(self, entries: Sequence[Entry]) -> bool:
        """Take those entries of another mode or device whose own cases show the defect here."""
        self.borrowable = [entry for entry in self.borrowable if entry not in entries]
        taken = [replay for replay in map(self.replay, entries) if replay.state == "present"]
        self.replays += taken
        return bool(taken)

    def replay(self, entry: Entry) -> EntryReplay:
        if (key := (self.backend.name, entry)) not in self.cache:
            self.cache[key] = self.run_stored_case(entry.in_version(self.backend.info))
        return self.cache[key]

    def run_stored_case(self, entry: Entry) -> EntryReplay:
        self.backend.restart_if_on_cpu()
        verdict = run_case(
            oracle := Oracle(self.load(entry.case.op), entry.case), self.backend, [entry]
        )
        if verdict.known:
            return EntryReplay(entry, "present", verdict.known[0][0], not verdict.problems)
        unseen = EntryReplay(entry, "not run", None, not verdict.problems)
        if not verdict.judged:
            note = f"its case was not judged: {verdict.why_not_judged}"
            return replace(unseen, note=note, applies=entry.intermittent)
        if entry.intermittent:
            return replace(unseen, note="it shows only by chance")
        if verdict.clean and entry.may_be_absent(self.backend.info):
            return replace(unseen, note="it does not show on this processor", applies=False)
        lapsed = replace(unseen, entry=entry.lapse(oracle.features))
        if verdict.clean:
            return replace(lapsed, state="fixed")
        return replace(lapsed, note=f"its case fails in another way: {verdict.problems[0].message}")

    def verdict(self, oracle: Oracle) -> Verdict:
        if self.backend.is_spared(self.op, oracle.case.dtype, oracle.case.check):
            return Verdict(unsupported=ON_REQUEST)
        if self.tally.crashes and self.tally.avoids(oracle.features):
            return Verdict(skipped=AVOIDED)
        # Running into a known hang would take the whole time limit, twice.
        self.borrow(
            [entry for entry in self.borrowable if entry.hangs_on(oracle.features, oracle.case)]
        )
        if self.known_hang(oracle):
            return Verdict(skipped=KNOWN_HANG)
        return self.run_case(oracle, tries=1)

    def judge_extra(self, recipe: Recipe, oracle: Oracle, count_passes: bool = False) -> None:
        """Judge a case beside the requested ones, if its cell has judged any of those."""
        count = self.tally.counts.get((oracle.case.dtype, oracle.case.check))
        if count is None or not count.cases:
            return
        if not (verdict := self.verdict(oracle)).clean or (count_passes and verdict.judged):
            self.tally.add(recipe, oracle, verdict)
            count.extra += 1

    def known_hang(self, oracle: Oracle) -> Entry | None:
        return next(
            (entry for entry in self.ledger if entry.hangs_on(oracle.features, oracle.case)), None
        )

    def run_case(self, oracle: Oracle, tries: int = TRIES) -> Verdict:
        verdict = run_case(oracle, self.backend, self.ledger, tries)
        # Each costs a fresh worker, so only those are tried that could matter to this case.
        fitting = [
            entry
            for entry in (self.borrowable if verdict.judged else ())
            if (verdict.problems or "crash" in entry.kinds)
            and any(entry.covers(each.features, each.case) for each in (oracle, oracle.plain))
        ]
        if fitting and self.borrow(fitting):
            again = run_case(oracle, self.backend, self.ledger)
            # A failure that does not come back is still a failure.
            seen = {problem.kind for problem in [*again.problems, *(p for p, _ in again.known)]}
            return again if all(problem.kind in seen for problem in verdict.problems) else verdict
        return verdict

    def accumulator(self, dtype: str) -> str | None:
        """Return the format in which the backend is taken to sum data of a floating dtype."""
        if dtype not in FORMATS:
            return None
        declared = self.backend.target.arithmetic(self.op, dtype).accumulate
        if declared is None:
            return "float64" if dtype == "float64" else "float32"
        return dtype if declared == OWN else declared

    def triage(self, dtypes: tuple[str, ...]) -> Triage:
        """Prepare for new failures. Shrinking may reach any entry's cases, so all are borrowed."""
        self.borrow(self.borrowable)
        own = tuple(dtype for dtype in self.op.dtypes if dtype in dtypes)
        return Triage(self.domain, self.backend, self.ledger, own)

    def new_finding(self, cause: Cause, backends: Sequence[Backend]) -> FindingRecord:
        finding = of_cause(self.op, self.backend.name, self.backend.target, cause)
        if cause.unstable:
            return finding
        related = (case for _, case in self.domain.drawn(cause.witnesses) if case.elements < SMALL)
        return investigated(finding, self.op, self.backend, backends, related, self.domain.fits)

    def known_finding(
        self, entry: Entry, dtypes: tuple[str, ...], backends: Sequence[Backend]
    ) -> FindingRecord:
        """Write up a known defect without shrinking, since the ledger has a small case already."""
        hits, replay = self.tally.hits[entry], next(r for r in self.replays if r.entry is entry)
        case, problem = hits.smallest
        if replay.problem and entry.case.op == case.op and entry.case.dtype in dtypes:
            case, problem = entry.case, replay.problem
        finding = basic_finding(
            *(self.op, self.backend.name, self.backend.target, case.reclassified(), problem),
            dtypes=(dtype for dtype, _ in hits.cells),
            failures=hits.cells.total(),
            trigger=dict(entry.when[0]) if len(entry.when) == 1 else None,
            entry=entry,
        )
        return investigated(finding, self.op, self.backend, backends)

    def findings(
        self, dtypes: tuple[str, ...], backends: Sequence[Backend]
    ) -> Iterator[FindingRecord]:
        causes = self.triage(dtypes).causes(self.tally.failures) if self.tally.failures else []
        new = (self.new_finding(cause, backends) for cause in causes)
        yield from one_for_each_cause(new, lambda name: self.op)
        for entry in (entry for entry in self.ledger if entry in self.tally.hits):
            yield self.known_finding(entry, dtypes, backends)

    def remains(self, replay: EntryReplay) -> tuple[str, ...]:
        """Return the dtypes in which a defect was met although its own case does not show it."""
        hits = None if replay.state == "present" else self.tally.hits.get(replay.entry)
        return tuple(dict.fromkeys(dtype for dtype, _ in hits.cells)) if hits else ()

    def outcome(self, findings: list[FindingRecord]) -> Outcome:
        """Return the findings together with everything that was counted."""
        tally, names = self.tally, (self.op.name, self.backend.name)
        cells = [tally.cell(dtype, check, self.accumulator(dtype)) for dtype, check in tally.counts]
        return Outcome(
            cells,
            findings,
            [replay.defect(*names, self.remains(replay)) for replay in self.replays],
            [tally.coverage()],
            retired=[replay.defect(*names) for replay in self.retired],
            times=[(*c.test_name, round(tally.counts[c.dtype, c.check].seconds, 3)) for c in cells],
        )


def conclude(outcome: Outcome, runners: Sequence[OpRunner], dtypes: tuple[str, ...]) -> Outcome:
    """Investigate each runner's failures, and add its findings and counts to the outcome."""
    backends = [runner.backend for runner in runners]
    for runner in runners:
        outcome.extend(runner.outcome(list(runner.findings(dtypes, backends))))
    return outcome
