"""All that a hunt has found so far. Its size does not grow with the number of cases."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from msgspec.structs import replace

from ..assemble import merged_cells
from ..backends.backend import Target
from ..causes.casebook import Casebook, Cause, loose_end
from ..causes.duplicates import one_for_each_cause
from ..causes.findings import absorbed, of_cause, seen_in
from ..causes.separate import Conditions
from ..causes.symptoms import Sample, Symptom
from ..causes.triggers import likeness
from ..coverage import merged
from ..domain import Domain
from ..job import Job
from ..results import BackendInfo, Finding, Outcome
from .scout import Report

Lead = tuple[str, str, Symptom]
"""An operator, a backend, and a symptom that some failures without a cause have."""


@dataclass
class Bag:
    job: Job
    backends: dict[str, BackendInfo] = field(default_factory=dict)
    targets: dict[str, Target] = field(default_factory=dict)
    outcomes: defaultdict[str, Outcome] = field(default_factory=lambda: defaultdict(Outcome))
    """By operator. Their findings are the known ones."""
    books: defaultdict[tuple[str, str], Casebook] = field(
        default_factory=lambda: defaultdict(Casebook)
    )
    written: dict[Cause, Finding] = field(default_factory=dict)
    cases: int = 0

    def add(self, op: str, report: Report) -> None:
        self.backends |= report.backends
        self.targets |= report.targets
        old, new = self.outcomes[op], report.outcome
        self.cases += sum(cell.cases for cell in new.cells)
        known: dict[tuple[str, str | None], Finding] = {}
        for finding in old.findings + new.findings:
            first = known.setdefault((finding.backend, finding.defect), finding)
            if first is not finding:
                known[finding.backend, finding.defect] = absorbed(first, finding)
        self.outcomes[op] = Outcome(
            merged_cells(old.cells + new.cells),
            list(known.values()),
            new.defects,
            merged(old.coverage + new.coverage),
        )
        for backend, samples in report.failures.items():
            self.books[op, backend].file(samples)
            self.books[op, backend].thin()

    def settle(self, lead: Lead, sample: Sample, solved: tuple[Cause, Finding] | None) -> None:
        if solved is not None:
            self.written[solved[0]] = solved[1]
        self.books[lead[:2]].settle(lead[2], sample, solved[0] if solved else None)

    def leads(self) -> list[Lead]:
        """The gravest first."""
        every = [(*key, found) for key, book in self.books.items() for found in book.waiting]
        return sorted(every, key=lambda lead: lead[2])

    def deadly(self, op: str) -> dict[str, list[Conditions]]:
        """Any other class of case is still judged, as a second fault may show there too."""
        classes = defaultdict(list)
        for backend in self.backends.values():
            for claim, cause in self.books[op, backend.name].claims:
                if claim.symptom.kind in ("crash", "hang") and not claim.symptom.invalid:
                    plain = likeness(self.job.load(op), cause.case)
                    stage = {"backward": ("true",)} if claim.symptom.backward else {}
                    classes[backend.name].append((claim.conditions or plain) | stage)
        return dict(classes)

    def reported(self, op: str) -> set[tuple[str, str]]:
        return {(f.backend, f.defect or "") for f in self.outcomes[op].findings}

    def confirmed(self) -> Iterator[Finding]:
        for book in self.books.values():
            for cause in book.causes:
                finding = seen_in(self.written[cause], cause.dtypes, max(cause.dtypes.total(), 1))
                yield replace(finding, deviations=cause.deviations)

    def loose_ends(self) -> Iterator[Finding]:
        for (name, backend), book in self.books.items():
            domain = Domain(self.job.load(name))
            for pile, unstable in ((book.waiting, False), (book.doubtful, True)):
                for found, samples in pile.items():
                    case = domain.redraw(samples[0].origin).reclassified()
                    cause = loose_end(found, samples, case, unstable)
                    finding = of_cause(domain.op, backend, self.targets[backend], cause)
                    yield replace(finding, confirmed=False)

    def outcome(self) -> Outcome:
        confirmed = sorted(self.confirmed(), key=lambda finding: self.job.ops.index(finding.op))
        whole = Outcome(
            findings=[*one_for_each_cause(confirmed, self.job.load), *self.loose_ends()]
        )
        for name in self.job.ops:
            whole.extend(self.outcomes[name])
        return whole
