"""What a judging process does for a hunt: try a batch of cases, or look into one failure."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cache

from msgspec.structs import replace

from ...adapters.native import Unsupported
from .. import generate
from ..backends.backend import Backend, Target
from ..causes.findings import basic_finding
from ..causes.groups import Cause, FailureSignature
from ..causes.separate import Conditions
from ..causes.symptoms import Failure, Symptom
from ..domain import Domain
from ..features import satisfies
from ..job import Job
from ..op_runner import OpRunner
from ..results import BackendInfo, FindingRecord, Outcome
from ..tally import Tally
from ..verdict import Oracle, Verdict
from .plan import Batch, OptionPair, option_pairs

SET_ASIDE = "set aside, like a case that crashed or hung"
CALLS_PER_WORKER = 500
"""Frameworks keep something for each shape that they have seen, so a worker is not kept long."""


@dataclass(frozen=True)
class BatchResult:
    backends: dict[str, BackendInfo]
    targets: dict[str, Target]
    outcome: Outcome
    """Its findings are the known defects that showed."""
    failures: dict[str, list[Failure]]
    judged: int
    pairs: Counter[OptionPair]


class HuntWorker:
    def __init__(self, job: Job) -> None:
        self.job, self.backends, self.calls = job, job.open(), 0
        self.by_operator: dict[str, dict[str, OpRunner]] = {}

    def runners(self, name: str) -> dict[str, OpRunner]:
        if name not in self.by_operator:
            job, domain = self.job, Domain(self.job.load(name))
            self.by_operator[name] = {
                backend.name: OpRunner(domain, backend, job.ledger, job.load)
                for backend in self.backends
            }
        return self.by_operator[name]

    def known(self, runner: OpRunner, written: Collection[tuple[str, str]]) -> list[FindingRecord]:
        """A defect that is written up already is only counted."""
        op, backend, findings = runner.op, runner.backend, []
        for entry, hits in runner.tally.hits.items():
            if (backend.name, entry.id) in written:
                finding = basic_finding(
                    op, backend.name, backend.target, *hits.smallest, entry=entry
                )
                findings.append(replace(finding, failures=hits.cells.total()))
            else:
                findings.append(runner.known(entry, self.job.selection.dtypes, self.backends))
        return findings


worker_of = cache(HuntWorker)


def run_batch(
    job: Job,
    batch: Batch,
    crash_conditions: Mapping[str, Sequence[Conditions]],
    written: Collection[tuple[str, str]],
) -> BatchResult:
    """`deadly` has the classes of case that each backend is spared."""
    worker, op = worker_of(job), job.load(batch.op)
    runners, recipes, judged = worker.runners(op.name), iter(batch.recipes(op)), 0
    for name, runner in runners.items():
        runner.tally = Tally(op, name)
    while drawn := generate.cases(op, recipes):
        for recipe, case in drawn:
            oracle, verdicts = Oracle(op, case), []
            for name, runner in runners.items():
                spared = any(
                    satisfies(oracle.features, each) for each in crash_conditions.get(name, ())
                )
                verdicts.append(
                    set_aside(runner.backend, oracle) if spared else runner.verdict(oracle)
                )
                runner.tally.add(recipe, oracle, verdicts[-1])
            judged += any(verdict.judged for verdict in verdicts)
    outcome = Outcome()
    for runner in runners.values():
        outcome.cells.append(runner.cell(batch.dtype, batch.check))
        outcome.findings += worker.known(runner, written)
        outcome.defects += runner.defects()
        outcome.coverage.append(runner.tally.coverage())
    worker.calls += batch.count
    if worker.calls > CALLS_PER_WORKER or batch.check == "invalid":
        worker.calls = 0
        for backend in worker.backends:
            backend.refresh()
    return BatchResult(
        {backend.name: backend.info for backend in worker.backends},
        {backend.name: backend.target for backend in worker.backends},
        outcome,
        {name: runner.tally.failures for name, runner in runners.items()},
        judged,
        Counter(pair for recipe in recipes for pair in option_pairs(op, recipe)),
    )


def set_aside(backend: Backend, oracle: Oracle) -> Verdict:
    try:
        backend.target.native(oracle.op, oracle.case)
    except Unsupported as reason:
        return Verdict(unsupported=str(reason))
    return Verdict(skipped=SET_ASIDE)


def investigate(
    job: Job,
    op: str,
    backend: str,
    found: Symptom,
    failures: list[Failure],
    signatures: list[FailureSignature],
) -> tuple[Cause, FindingRecord] | None:
    """The cause of the first sample. None if that passes in a fresh worker."""
    worker = worker_of(job)
    runner = worker.runners(op)[backend]
    cause = runner.triage(job.selection.dtypes).cause(found, failures, signatures)
    if cause is None:
        return None
    finding = runner.written_up(cause, worker.backends)
    # A fault that writes out of bounds must not be blamed on the next batch.
    runner.backend.guard_heap()
    return cause, finding
