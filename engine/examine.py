"""One operator on some backends, from the first case to the findings."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from .backends.backend import Backend
from .causes.casebook import Cause
from .causes.duplicates import one_for_each_cause
from .causes.findings import investigated, noted, of_cause
from .causes.triage import Triage
from .domain import Domain
from .ledger import Entry, strictest_first
from .operator import Operator
from .results import Cell, Defect, Finding, Outcome, Problem
from .selection import Selection
from .tally import Tally
from .trial import trial
from .verdict import Oracle, Verdict
from .vocabulary import Check

PROBES = 48
SMALL = 5000
AVOIDED = "like earlier cases that crashed or hung"
KNOWN_HANG = "the ledger says that it hangs"
NO_VALID_CALL = "no valid call of this dtype is supported"
OUT_OF_DOMAIN = "no case was found in the domain"


@dataclass(frozen=True)
class Replay:
    """A ledger entry's stored case, run again."""

    entry: Entry
    state: Literal["present", "fixed", "not run"]
    problem: Problem | None


class Examination:
    """One backend's part."""

    def __init__(
        self,
        domain: Domain,
        backend: Backend,
        entries: Sequence[Entry],
        load: Callable[[str], Operator],
        charted: bool = True,
    ) -> None:
        self.domain, self.op, self.backend = domain, domain.op, backend
        self.tally, self.load = Tally(self.op, backend.name, charted), load
        mine = [entry for entry in entries if entry.concerns(self.op.name, backend.info)]
        self.replays = [self.replay(entry) for entry in strictest_first(mine)]
        # An entry whose own case passes explains nothing, so it cannot hide a relapse.
        self.ledger = [replay.entry for replay in self.replays if replay.state == "present"]
        self.on_offer = [entry for entry in entries if entry.lends_to(self.op.name, backend.info)]

    def borrow(self, entries: Sequence[Entry]) -> bool:
        """Take those entries of another mode or device whose own cases show the defect here."""
        self.on_offer = [entry for entry in self.on_offer if entry not in entries]
        taken = [replay for replay in map(self.replay, entries) if replay.state == "present"]
        self.replays += taken
        self.ledger = strictest_first([*self.ledger, *(replay.entry for replay in taken)])
        return bool(taken)

    def replay(self, entry: Entry) -> Replay:
        self.backend.refresh()
        verdict = trial(Oracle(self.load(entry.case.op), entry.case), self.backend, [entry])
        if verdict.known:
            return Replay(entry, "present", verdict.known[0][0])
        still_there = any(problem.kind in entry.kinds for problem in verdict.problems)
        return Replay(entry, "fixed" if verdict.judged and not still_there else "not run", None)

    def verdict(self, oracle: Oracle) -> Verdict:
        if self.tally.losses and self.tally.avoids(oracle.features):
            return Verdict(skipped=AVOIDED)
        # Seeing a known hang once more would take the whole time limit, twice over.
        self.borrow([entry for entry in self.on_offer if entry.hangs_on(oracle.features)])
        if any(entry.hangs_on(oracle.features) for entry in self.ledger):
            return Verdict(skipped=KNOWN_HANG)
        return self.trial(oracle)

    def trial(self, oracle: Oracle) -> Verdict:
        verdict = trial(oracle, self.backend, self.ledger)
        # Each costs a fresh worker, so only those are tried that could matter to this case.
        fitting = [
            entry
            for entry in (self.on_offer if verdict.judged else ())
            if (verdict.problems or "crash" in entry.kinds) and entry.covers(oracle.features)
        ]
        if fitting and self.borrow(fitting):
            again = trial(oracle, self.backend, self.ledger)
            # A failure that does not come back is still a failure.
            return verdict if again.clean else again
        return verdict

    def refuses_all(self, dtype: str) -> bool:
        """Whether it runs no valid call of the type, so that a refusal would prove nothing."""
        if self.backend.declared:
            return False
        probes = self.domain.cases("forward", dtype, 0, PROBES)
        return all(trial(Oracle(self.op, case), self.backend).unsupported for _, case in probes)

    def cell(self, dtype: str, check: Check) -> Cell:
        declared = self.backend.target.arithmetic(self.op, dtype).accumulate or dtype
        return self.tally.cell(dtype, check, declared if "float" in dtype else None)

    def triage(self, dtypes: tuple[str, ...]) -> Triage:
        """For new failures, which shrinking may take into the class of any entry."""
        self.borrow(self.on_offer)
        own = tuple(dtype for dtype in self.op.dtypes if dtype in dtypes)
        return Triage(self.domain, self.backend, self.ledger, own)

    def written_up(self, cause: Cause, backends: Sequence[Backend]) -> Finding:
        finding = of_cause(self.op, self.backend.name, self.backend.target, cause)
        if cause.unstable:
            return finding
        related = (case for _, case in self.domain.drawn(cause.witnesses) if case.elements < SMALL)
        return investigated(finding, self.op, self.backend, backends, related)

    def known(self, entry: Entry, dtypes: tuple[str, ...], backends: Sequence[Backend]) -> Finding:
        """A known defect is never shrunk: the ledger has its smallest case already."""
        hits, replay = self.tally.hits[entry], next(r for r in self.replays if r.entry is entry)
        case, problem = hits.smallest
        if replay.problem and entry.case.op == case.op and entry.case.dtype in dtypes:
            case, problem = entry.case, replay.problem
        finding = noted(
            *(self.op, self.backend.name, self.backend.target, case.reclassified(), problem),
            dtypes=(dtype for dtype, _ in hits.cells),
            failures=hits.cells.total(),
            trigger=dict(entry.when[0]) if len(entry.when) == 1 else None,
            entry=entry,
        )
        return investigated(finding, self.op, self.backend, backends)

    def findings(self, dtypes: tuple[str, ...], backends: Sequence[Backend]) -> Iterator[Finding]:
        causes = self.triage(dtypes).causes(self.tally.samples) if self.tally.samples else []
        new = (self.written_up(cause, backends) for cause in causes)
        yield from one_for_each_cause(new, lambda name: self.op)
        for entry in (entry for entry in self.ledger if entry in self.tally.hits):
            yield self.known(entry, dtypes, backends)

    def defects(self) -> Iterator[Defect]:
        for replay in self.replays:
            e = replay.entry
            about = e.category, e.reason, e.right, replay.state, e.report, e.kinds
            yield Defect(e.id, self.op.name, self.backend.name, *about)


def examine(
    domain: Domain,
    backends: Sequence[Backend],
    selection: Selection,
    ledger: Sequence[Entry],
    load: Callable[[str], Operator],
    tick: Callable[[int], object] = lambda cases: None,
    charted: bool = True,
) -> Outcome:
    """`load` finds an operator by name. `tick` hears of the cases that are done."""
    op, cells = domain.op, selection.cells(domain.op)
    parts = [Examination(domain, backend, ledger, load, charted) for backend in backends if cells]
    outcome = Outcome()
    for number, (check, dtype) in enumerate(cells):
        if number == 0 or check != cells[number - 1][0]:
            for backend in backends:
                backend.refresh()
        counts = {p: selection.count_on(p.backend.info.slow, op, check, dtype) for p in parts}
        planned = max(counts.values())
        for part in parts:
            if reason := part.backend.target.lacks(op, dtype):
                part.tally.decline(dtype, check, reason, counts[part])
                counts[part] = 0
        tick(planned - max(counts.values()))
        drawn = domain.cases(check, dtype, selection.seed, max(counts.values()))
        idle = [part for part in parts if check == "invalid" and part.refuses_all(dtype)]
        for done, (recipe, case) in enumerate(drawn):
            oracle = Oracle(op, case)
            for part in (part for part in parts if done < counts[part]):
                verdict = (
                    Verdict(unsupported=NO_VALID_CALL) if part in idle else part.verdict(oracle)
                )
                part.tally.add(recipe, oracle, verdict)
            tick(1)
        for part in parts:
            if (dtype, check) not in part.tally.counts:
                part.tally.counts[dtype, check].skipped[OUT_OF_DOMAIN] = counts[part]
            outcome.cells.append(part.cell(dtype, check))
    return conclude(outcome, parts, selection.dtypes)


def conclude(outcome: Outcome, parts: Sequence[Examination], dtypes: tuple[str, ...]) -> Outcome:
    for part in parts:
        outcome.findings += part.findings(dtypes, [each.backend for each in parts])
        outcome.defects += part.defects()
        outcome.coverage.append(part.tally.coverage())
    return outcome
