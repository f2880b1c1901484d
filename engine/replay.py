"""Judging one operator's stored cases as they are, without shrinking."""

from collections.abc import Iterator, Sequence

import msgspec

from .backends.backend import Backend
from .case import Case
from .causes.findings import basic_finding, investigated
from .causes.symptoms import by_symptom, deviations
from .files.stored import dump_case
from .job import Job
from .ledger import Entry
from .oracle import Oracle
from .pool import tick
from .problems import Problem
from .results import FindingRecord, Outcome
from .tally import by_entry
from .verdict import Verdict


def distinct_cases(cases: Sequence[Case]) -> list[Case]:
    return list({msgspec.json.encode(dump_case(case)): case for case in cases}.values())


def replay(job: Job, cases: Sequence[Case], backends: Sequence[Backend]) -> Outcome:
    op, outcome = job.load(cases[0].op), Outcome()
    runners = job.runners(op.name, backends)
    for case in cases:
        oracle = Oracle(op, case)
        for runner in runners:
            runner.backend.restart_if_on_cpu()
            verdict = runner.run_case(oracle)
            runner.tally.add(None, oracle, verdict)
            outcome.findings += findings(oracle, verdict, runner.backend, backends)
        tick(1)
    for runner in runners:
        outcome.extend(runner.outcome([]))
    return outcome


def findings(
    oracle: Oracle, verdict: Verdict, backend: Backend, backends: Sequence[Backend]
) -> Iterator[FindingRecord]:
    """Yield a finding for each new symptom, and one for each ledger entry that matched."""
    new = by_symptom(verdict, oracle.features)
    problems: list[tuple[Entry | None, Problem]] = [(None, new[found]) for found in sorted(new)]
    for entry, problem in [*problems, *by_entry(verdict).items()]:
        # The suffix keeps it from overwriting the fuller files of the original finding.
        finding = basic_finding(
            *(oracle.op, backend.name, backend.target, oracle.case, problem),
            entry=entry,
            suffix="-replay",
        )
        if entry is None and problem.kind == "value":
            finding = msgspec.structs.replace(finding, deviations=deviations(verdict.problems))
        yield investigated(finding, oracle.op, backend, backends)
