"""The tasks of a hunt's judging process: run a batch of cases, or investigate one failure."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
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
from ..compiled import Drawn, judge_compiled
from ..features import satisfies
from ..job import Job
from ..op_runner import OpRunner
from ..oracle import Oracle
from ..results import BackendInfo, FindingRecord, Outcome
from ..tally import Tally
from ..verdict import Verdict
from .plan import Batch, OptionPair, option_pairs

SET_ASIDE = "set aside, like a case that crashed or hung"
CALLS_PER_WORKER = 500
"""Frameworks keep something for each shape that they have seen, so a worker is not kept long."""
Reported = Collection[tuple[str, str]]
"""The backend and the ledger id of each known defect that has a finding already."""


@dataclass(frozen=True)
class BatchResult:
    backends: dict[str, BackendInfo]
    targets: dict[str, Target]
    outcome: Outcome
    """The counts, and findings for the known defects that showed."""
    failures: dict[str, list[Failure]]
    judged: int
    pairs: Counter[OptionPair]


class HuntWorker:
    """What one judging process keeps between the tasks of a hunt."""

    def __init__(self, job: Job) -> None:
        self.job, self.backends, self.calls = job, job.open(), 0
        self.runners = cache(lambda op: job.runners(op, self.backends))

    def known_findings(self, runner: OpRunner, reported: Reported) -> Iterator[FindingRecord]:
        """Yield a finding for each entry that matched. A reported one is not explained again."""
        op, name, target = runner.op, runner.backend.name, runner.backend.target
        for entry, hits in runner.tally.hits.items():
            if (name, entry.id) in reported:
                finding = basic_finding(op, name, target, *hits.smallest, entry=entry)
                yield replace(finding, failures=hits.cells.total())
            else:
                yield runner.known_finding(entry, self.job.selection.dtypes, self.backends)


worker_of = cache(HuntWorker)


def run_batch(
    job: Job, batch: Batch, crashing: Mapping[str, Sequence[Conditions]], reported: Reported
) -> BatchResult:
    """Judge a batch. `crashing` has, by backend, the conditions of the cases to skip."""
    worker, op = worker_of(job), job.load(batch.op)
    runners = {runner.backend.name: runner for runner in worker.runners(op.name)}
    recipes, judged = list(batch.recipes(op)), 0
    for name, runner in runners.items():
        runner.tally = Tally(op, name)
        runner.tally.open([(batch.check, batch.dtype)])
    waiting: dict[str, list[Drawn]] = {name: [] for name in runners}
    for recipe in recipes:
        if (case := generate.redraw(op, recipe)) is None:
            continue
        oracle, verdicts = Oracle(op, case), []
        for name, runner in runners.items():
            skip = any(satisfies(oracle.features, each) for each in crashing.get(name, ()))
            if runner.backend.info.slow and not (skip or case.broken):
                waiting[name].append((recipe, case))
                continue
            verdicts.append(skipped(runner.backend, oracle) if skip else runner.verdict(oracle))
            runner.tally.add(recipe, oracle, verdicts[-1])
        judged += any(verdict.judged for verdict in verdicts)
    for name, runner in runners.items():
        judged += judge_compiled(runner, waiting[name], job.selection.checks)
    outcome = Outcome()
    for runner in runners.values():
        outcome.extend(runner.outcome(list(worker.known_findings(runner, reported))))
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
        min(judged, batch.count),
        Counter(pair for recipe in recipes for pair in option_pairs(op, recipe)),
    )


def skipped(backend: Backend, oracle: Oracle) -> Verdict:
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
    """Find the first failure's cause. Return None if no fresh worker shows the failure."""
    worker = worker_of(job)
    runner = next(each for each in worker.runners(op) if each.backend.name == backend)
    cause = runner.triage(job.selection.dtypes).cause(found, failures, signatures)
    if cause is None:
        return None
    finding = runner.new_finding(cause, worker.backends)
    # A fault that writes out of bounds must not be blamed on the next batch.
    runner.backend.restart_if_on_cpu()
    return cause, finding
