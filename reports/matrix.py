"""The matrix of the report: what each operator, backend and dtype came to."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from ..engine.results import Cell, FindingRecord, Results
from ..engine.severity import SEVERITIES, Severity
from ..engine.vocabulary import Status

MARKS: dict[Status, str] = {
    "fail": "✗",
    "known": "!",
    "pass": "✓",
    "skipped": "…",
    "unsupported": "–",
}
LABELS: dict[str, str] = {
    "fail": "✗ new",
    "ordinary": "! wrong",
    "crash": "! crash",
    "edge": "! edge",
    "precision": "! precision",
    "invalid": "! invalid",
    "convention": "! differs",
    "known": "! known",
    "pass": "✓ pass",
    "skipped": "… skipped",
    "unsupported": "– n/a",
}
"""What a square may say, the worst first. A known defect is shown by its severity."""


class Links:
    """Which findings showed in which cells."""

    def __init__(self, results: Results) -> None:
        self.findings: dict[tuple[str, ...], list[FindingRecord]] = defaultdict(list)
        self.checks: dict[str, set[str]] = {f.id: {f.check} for f in results.findings}
        self.severities = {f.id: results.severity_of(f) for f in results.findings}
        own = defaultdict(list)
        for finding in results.findings:
            for op in finding.ops:
                own[op, finding.backend].append(finding)
        for cell in results.cells:
            for finding in (f for f in own[cell.op, cell.backend] if may_be_in(cell, f)):
                self.findings[cell.key].append(finding)
                self.checks[finding.id].add(cell.check)

    def severities_in(self, cell: Cell) -> list[Severity]:
        found = {self.severities[finding.id] for finding in self.findings[cell.key]}
        return [severity for severity in SEVERITIES if severity in found]


def may_be_in(cell: Cell, finding: FindingRecord) -> bool:
    if finding.known and cell.defects:
        return finding.defect in cell.defects
    apart = finding.check == "invalid" or finding.problem.form or cell.check == "invalid"
    alike = cell.dtype in finding.dtypes and (cell.check == finding.check or not apart)
    return alike and bool(cell.known if finding.known else cell.failed)


@dataclass(frozen=True)
class Square:
    """An operator, backend and dtype, over all checks."""

    cells: Sequence[Cell]
    links: Links

    @property
    def status(self) -> Status:
        return min((cell.status for cell in self.cells), key=list(MARKS).index)

    @property
    def state(self) -> str:
        """The key of its label."""
        known = (cell for cell in self.cells if cell.status == self.status == "known")
        found = [severity for cell in known for severity in self.links.severities_in(cell)]
        return min(found, key=SEVERITIES.index) if found else self.status

    @property
    def by_check(self) -> str:
        """Each check with its status and severities, from which the page's filters work."""
        parts = ((cell.check, cell.status, *self.links.severities_in(cell)) for cell in self.cells)
        return " ".join(map(":".join, parts))
