"""What leads every summary of a run: the worst problems, what is fixed, and what was not judged."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from ..adapters.native import NO_OPERATOR
from ..engine.causes.prose import joined
from ..engine.results import BackendInfo, Defect, FindingRecord, Results
from ..engine.severity import NAMES, SEVERITIES, Severity
from ..engine.vocabulary import DTYPES, KINDS
from .text import counted

MOST_OPERATORS = 3


@dataclass(frozen=True)
class Fault:
    """A new finding, or a known defect with its finding in each operator."""

    findings: list[FindingRecord]
    severity: Severity
    words: str

    @property
    def first(self) -> FindingRecord:
        return self.findings[0]

    @property
    def ops(self) -> str:
        names = list(dict.fromkeys(op for finding in self.findings for op in finding.ops))
        rest = names[MOST_OPERATORS:]
        return ", ".join(names[:MOST_OPERATORS]) + f" and {len(rest)} more" * bool(rest)

    @property
    def order(self) -> tuple[bool, int, bool, bool, int]:
        """Within a severity, plain calls come first, and then the faults that were met most."""
        first, met = self.first, sum(finding.failures for finding in self.findings)
        odd = first.check in ("invalid", "special")
        return first.known, SEVERITIES.index(self.severity), odd, first.kind == "error", -met


def gist(finding: FindingRecord) -> str:
    what = f"{finding.check}: {KINDS[finding.kind]}"
    return f"{what} {finding.only}" if finding.only else f"{what}: {finding.message}"


def faults(results: Results, backend: str) -> list[Fault]:
    """Return a backend's faults, the new ones first and then the worst."""
    groups = defaultdict(list)
    for finding in (each for each in results.findings if each.backend == backend):
        groups[finding.defect or finding.id].append(finding)
    found = []
    for findings in groups.values():
        findings.sort(key=lambda finding: -finding.failures)
        defect = results.defect_of(first := findings[0])
        words = defect.reason if defect else gist(first)
        found.append(Fault(findings, results.severity_of(first), words))
    return sorted(found, key=lambda fault: fault.order)


def known_counts(found: list[Fault]) -> dict[Severity, int]:
    counts = Counter(fault.severity for fault in found if fault.first.known)
    return {severity: counts[severity] for severity in SEVERITIES if counts[severity]}


def counts_in_words(found: list[Fault]) -> str:
    return ", ".join(f"{n} {NAMES[severity]}" for severity, n in known_counts(found).items())


def fixed_lines(results: Results) -> Iterator[str]:
    """Say which entries are fixed. A stored case speaks only for its own dtype and trigger."""
    entries: dict[tuple[str, str], list[Defect]] = defaultdict(list)
    for defect in results.fixed:
        entries[defect.id, defect.backend].append(defect)
    for (name, backend), parts in entries.items():
        own = f" in {parts[0].dtype}" * bool(parts[0].dtype)
        left = [
            f"{part.op} ({', '.join(sorted(part.remains, key=DTYPES.index))})"
            for part in parts
            if part.remains
        ]
        rest = f", but other calls still meet it in {joined(left, 'and')}" if left else ""
        yield f"{name} no longer shows on {backend} {results.backend(backend).version}{own}{rest}"


def not_judged(results: Results, backend: BackendInfo) -> str:
    """Say what the run was asked for and cannot speak of."""
    cells = [cell for cell in results.cells if cell.backend == backend.name]
    judged = {cell.op for cell in cells if cell.cases}
    lacking = {cell.op for cell in cells} - judged
    typed = {(cell.op, cell.dtype) for cell in cells if cell.op in judged}
    typed -= {(cell.op, cell.dtype) for cell in cells if cell.cases}
    own = (cell for cell in cells if cell.op in judged and (cell.op, cell.dtype) not in typed)
    calls = sum(n for cell in own for reason, n in cell.not_run.items() if reason != NO_OPERATOR)
    wide, elements = (sum(getattr(c, key) for c in cells) for key in ("not_judged", "elements"))
    parts = {
        f"{counted(len(lacking), 'operator')} that it cannot run": lacking,
        f"{counted(len(typed), 'pair')} of operator and dtype": typed,
        f"{counted(calls, 'call')}, declined or skipped in whole or in part": calls,
        f"{100 * wide / max(elements, 1):.2g}% of the elements, too uncertain to tell": wide,
    }
    return "; ".join(words for words, count in parts.items() if count)


def environment(backend: BackendInfo) -> str:
    """Name the device, and the libraries and switches that decide which kernels run."""
    left_out = ("python", "numpy", "processor", "card")
    libraries = [f"{name} {x}" for name, x in backend.versions.items() if name not in left_out]
    hardware = backend.versions.get("card") or backend.versions.get("processor")
    switches = [f"{name}={value}" for name, value in backend.switches.items()]
    return ", ".join([backend.device + f": {hardware}" * bool(hardware), *libraries, *switches])
