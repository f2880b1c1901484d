"""What a hunt has found so far. Its size does not grow with the number of cases."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from msgspec.structs import replace

from ..assemble import merge_by, merged_cells, merged_coverage, merged_defects, merged_times
from ..backends.backend import Target
from ..causes.duplicates import one_for_each_cause
from ..causes.findings import absorbed, of_cause, seen_in, with_extent
from ..causes.groups import Cause, FailureGroups, unconfirmed_cause
from ..causes.separate import Conditions
from ..causes.symptoms import Failure, Symptom
from ..causes.triggers import unusual_features
from ..domain import Domain
from ..job import Job
from ..results import BackendInfo, FindingRecord, Outcome
from .worker import BatchResult

OpenSymptom = tuple[str, str, Symptom]
"""An operator, a backend, and a symptom that some failures without a cause have."""


@dataclass
class HuntState:
    job: Job
    backends: dict[str, BackendInfo] = field(default_factory=dict)
    targets: dict[str, Target] = field(default_factory=dict)
    outcomes: defaultdict[str, Outcome] = field(default_factory=lambda: defaultdict(Outcome))
    """The outcome of each operator. Its findings are only the known ones."""
    groups: defaultdict[tuple[str, str], FailureGroups] = field(
        default_factory=lambda: defaultdict(FailureGroups)
    )
    findings: dict[Cause, FindingRecord] = field(default_factory=dict)
    cases: int = 0

    def add(self, op: str, result: BatchResult) -> None:
        self.backends |= result.backends
        self.targets |= result.targets
        old, new = self.outcomes[op], result.outcome
        self.cases += sum(cell.cases for cell in new.cells)
        self.outcomes[op] = Outcome(
            merged_cells(old.cells + new.cells),
            merge_by(old.findings + new.findings, lambda f: (f.backend, f.defect), absorbed),
            merged_defects(old.defects + new.defects),
            merged_coverage(old.coverage + new.coverage),
            retired=new.retired,
            times=merged_times(old.times + new.times),
        )
        for backend, failures in result.failures.items():
            self.groups[op, backend].file(failures)
            self.groups[op, backend].thin()

    def settle(
        self, key: OpenSymptom, failure: Failure, solved: tuple[Cause, FindingRecord] | None
    ) -> None:
        if solved is not None:
            self.findings[solved[0]] = solved[1]
        self.groups[key[:2]].settle(key[2], failure, solved[0] if solved else None)

    def open_symptoms(self) -> list[OpenSymptom]:
        """Return the symptoms that wait for a cause, the most serious first."""
        every = [(*key, found) for key, groups in self.groups.items() for found in groups.waiting]
        return sorted(every, key=lambda key: key[2])

    def crash_conditions(self, op: str) -> dict[str, list[Conditions]]:
        """Return, by backend, the conditions under which a valid call crashes or hangs.

        Only these cases are skipped. A case with any other fault may show a second one too.
        """
        classes = defaultdict(list)
        for backend in self.backends.values():
            for signature, cause in self.groups[op, backend.name].signatures.items():
                if signature.symptom.kind in ("crash", "hang") and not signature.symptom.invalid:
                    plain = unusual_features(self.job.load(op), cause.case)
                    stage = {"backward": ("true",)} if signature.symptom.backward else {}
                    classes[backend.name].append((signature.conditions or plain) | stage)
        return dict(classes)

    def reported(self, op: str) -> set[tuple[str, str]]:
        return {(f.backend, f.defect or "") for f in self.outcomes[op].findings}

    def confirmed(self) -> Iterator[FindingRecord]:
        for groups in self.groups.values():
            for cause in groups.causes:
                finding = seen_in(self.findings[cause], cause.dtypes, max(cause.dtypes.total(), 1))
                yield with_extent(finding, self.job.load(finding.op), cause)

    def unconfirmed(self) -> Iterator[FindingRecord]:
        for (name, backend), groups in self.groups.items():
            domain = Domain(self.job.load(name))
            for queue, unstable in ((groups.waiting, False), (groups.doubtful, True)):
                for found, failures in queue.items():
                    cause = unconfirmed_cause(domain, found, failures, unstable)
                    finding = of_cause(domain.op, backend, self.targets[backend], cause)
                    yield replace(finding, confirmed=False)

    def outcome(self) -> Outcome:
        confirmed = sorted(self.confirmed(), key=lambda finding: self.job.ops.index(finding.op))
        whole = Outcome(findings=one_for_each_cause(confirmed, self.job.load))
        whole.findings += self.unconfirmed()
        for name in self.job.ops:
            whole.extend(self.outcomes[name])
        return whole
