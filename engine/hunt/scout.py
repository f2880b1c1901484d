"""What a judging process does for a hunt: try a batch of cases, or look into one failure."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cache

from msgspec.structs import replace

from ...adapters.native import Unsupported
from .. import generate
from ..backends.backend import Backend, Target
from ..causes.casebook import Cause, Claim
from ..causes.findings import noted
from ..causes.separate import Conditions
from ..causes.symptoms import Sample, Symptom
from ..domain import Domain
from ..features import satisfies
from ..job import Job
from ..op_runner import OpRunner
from ..results import BackendInfo, Finding, Outcome
from ..tally import Tally
from ..verdict import Oracle, Verdict
from .plan import Spot, Visit, spots_of

SET_ASIDE = "set aside, like a case that crashed or hung"
CALLS_PER_WORKER = 500
"""Frameworks keep something for each shape that they have seen, so a worker is not kept long."""


@dataclass(frozen=True)
class Report:
    backends: dict[str, BackendInfo]
    targets: dict[str, Target]
    outcome: Outcome
    """Its findings are the known defects that showed."""
    failures: dict[str, list[Sample]]
    judged: int
    spots: Counter[Spot]


class Scout:
    def __init__(self, job: Job) -> None:
        self.job, self.backends, self.calls = job, job.open(), 0
        self.examinations: dict[str, dict[str, OpRunner]] = {}

    def parts(self, name: str) -> dict[str, OpRunner]:
        if name not in self.examinations:
            job, domain = self.job, Domain(self.job.load(name))
            self.examinations[name] = {
                backend.name: OpRunner(domain, backend, job.ledger, job.load)
                for backend in self.backends
            }
        return self.examinations[name]

    def known(self, part: OpRunner, written: Collection[tuple[str, str]]) -> list[Finding]:
        """A defect that is written up already is only counted."""
        op, backend, findings = part.op, part.backend, []
        for entry, hits in part.tally.hits.items():
            if (backend.name, entry.id) in written:
                finding = noted(op, backend.name, backend.target, *hits.smallest, entry=entry)
                findings.append(replace(finding, failures=hits.cells.total()))
            else:
                findings.append(part.known(entry, self.job.selection.dtypes, self.backends))
        return findings


scout_for = cache(Scout)


def probe(
    job: Job,
    visit: Visit,
    deadly: Mapping[str, Sequence[Conditions]],
    written: Collection[tuple[str, str]],
) -> Report:
    """`deadly` has the classes of case that each backend is spared."""
    scout, op = scout_for(job), job.load(visit.op)
    parts, recipes, judged = scout.parts(op.name), iter(visit.recipes(op)), 0
    for name, part in parts.items():
        part.tally = Tally(op, name)
    while batch := generate.cases(op, recipes):
        for recipe, case in batch:
            oracle, verdicts = Oracle(op, case), []
            for name, part in parts.items():
                spared = any(satisfies(oracle.features, each) for each in deadly.get(name, ()))
                verdicts.append(set_aside(part.backend, oracle) if spared else part.verdict(oracle))
                part.tally.add(recipe, oracle, verdicts[-1])
            judged += any(verdict.judged for verdict in verdicts)
    outcome = Outcome()
    for part in parts.values():
        outcome.cells.append(part.cell(visit.dtype, visit.check))
        outcome.findings += scout.known(part, written)
        outcome.defects += part.defects()
        outcome.coverage.append(part.tally.coverage())
    scout.calls += visit.count
    if scout.calls > CALLS_PER_WORKER or visit.check == "invalid":
        scout.calls = 0
        for backend in scout.backends:
            backend.refresh()
    return Report(
        {backend.name: backend.info for backend in scout.backends},
        {backend.name: backend.target for backend in scout.backends},
        outcome,
        {name: part.tally.samples for name, part in parts.items()},
        judged,
        Counter(spot for recipe in recipes for spot in spots_of(op, recipe)),
    )


def set_aside(backend: Backend, oracle: Oracle) -> Verdict:
    try:
        backend.target.native(oracle.op, oracle.case)
    except Unsupported as reason:
        return Verdict(unsupported=str(reason))
    return Verdict(skipped=SET_ASIDE)


def investigate(
    job: Job, op: str, backend: str, found: Symptom, samples: list[Sample], claims: list[Claim]
) -> tuple[Cause, Finding] | None:
    """The cause of the first sample. None if that passes in a fresh worker."""
    scout = scout_for(job)
    part = scout.parts(op)[backend]
    cause = part.triage(job.selection.dtypes).cause(found, samples, claims)
    if cause is None:
        return None
    finding = part.written_up(cause, scout.backends)
    # A fault that writes out of bounds must not be blamed on the next batch.
    part.backend.guard_heap()
    return cause, finding
