"""What changed from one run to another."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from math import sqrt

from .features import satisfies
from .profile import merged_bucket
from .results import Cell, FindingRecord, Results, SizeBucket

FEWEST_CASES = 5
TYPICAL_FACTOR, TYPICAL_ULP = 2, 0.25
WORST_FACTOR, WORST_SHARE = 3, 0.1
"""An error is clearly worse if it grew by both the factor and the amount."""
SIGMAS = 5
"""How far apart two typical errors must lie, where they come from different cases."""
KEPT_CASES = 0.9
"""A cell that judges less than this share of the same cases has lost coverage."""

Key = tuple[str, str, str, str]


@dataclass(frozen=True)
class Change:
    op: str
    backend: str
    where: str
    """The dtype and check, or an option."""
    what: str
    dtype: str | None = None


@dataclass(frozen=True)
class Comparison:
    old: Results
    new: Results
    caveats: list[str]
    """The reasons why the two runs cannot be compared case by case."""
    shared: int
    """The number of cells that both runs judged."""
    appeared: list[FindingRecord]
    spread: list[Change]
    """Cells that fail now, although no finding is new."""
    lost: list[Change]
    worse: list[Change]
    fixed: list[FindingRecord]
    unseen: list[FindingRecord]
    """Old findings that are gone, but that the new run may not have reached."""
    remaining: list[FindingRecord]

    @property
    def regressed(self) -> bool:
        return bool(self.appeared or self.spread or self.lost or self.worse)


def compare(old: Results, new: Results) -> Comparison:
    before, after = cells_of(old), cells_of(new)
    caveats = list(differences(old, new))
    same_cases = not caveats
    caveats += [
        f"the {which} run {'is only some shards' if run.complete else 'was interrupted'}"
        for which, run in (("old", old), ("new", new))
        if not run.complete or (run.shard and old.shard != new.shard)
    ]
    appeared = [f for f in new.findings if is_new(f, old, new)]
    gone = [f for f in old.findings if is_gone(f, old, new)]
    lost = [*lost_cells(before, after, same_cases), *lost_options(old, new)]
    fixed = [f for f in gone if is_fixed(f, old, new, lost, same_cases)]
    pairs = [(a, b) for key, a in before.items() if a.cases and (b := after.get(key)) and b.cases]

    def touched(cell: Cell, findings: list[FindingRecord]) -> bool:
        return any(cell.op in f.ops and f.backend == cell.backend for f in findings)

    spread = [
        change(b, f"{b.failed} of {b.cases} cases fail, where none did")
        for a, b in pairs
        if (a.status, b.status) == ("pass", "fail")
        and not touched(b, appeared)
        and (same_cases or not touched(b, old.findings))
    ]
    worse = [
        change(b, words)
        for a, b in pairs
        if (words := accuracy_loss(a, b, same_cases, touched(b, appeared + gone)))
    ]
    unseen = [finding for finding in gone if finding not in fixed]
    remaining = [finding for finding in new.findings if finding not in appeared]
    return Comparison(
        old, new, caveats, len(pairs), appeared, spread, lost, worse, fixed, unseen, remaining
    )


def cells_of(run: Results) -> dict[Key, Cell]:
    return {cell.key: cell for cell in run.cells}


def change(cell: Cell, what: str) -> Change:
    return Change(cell.op, cell.backend, f"{cell.dtype} {cell.check}", what, cell.dtype)


def differences(old: Results, new: Results) -> Iterator[str]:
    """Yield the differences between two runs that change which cases are drawn."""
    if "hunt" in (old.command, new.command) or old.command != new.command:
        yield f"one is a {old.command} and the other a {new.command}, which judge different cases"
        return
    facts = {
        "seeds": (old.seed, new.seed),
        "numbers of examples": (old.examples or "the default", new.examples or "the default"),
        "versions of opdiff": (old.versions.get("opdiff"), new.versions.get("opdiff")),
    }
    yield from (f"the {what} differ ({a} and {b})" for what, (a, b) in facts.items() if a != b)


def covers(wide: FindingRecord, run: Results, other: FindingRecord) -> bool:
    """Return whether the finding `wide`, of `run`, covers the case of `other`."""
    if wide.backend != other.backend or other.op not in wide.ops:
        return False
    if wide.defect and other.defect:
        return wide.defect == other.defect
    if (wide.check == "invalid") != (other.check == "invalid"):
        return False
    if defect := run.defect_of(wide):
        alike = other.kind in defect.kinds and (wide.check != "gradient" or other.backward)
    else:
        alike = (wide.kind, wide.backward) == (other.kind, other.backward)
    inside = any(satisfies(other.features, conditions) for conditions in wide.conditions)
    return alike and (inside or wide.stored == other.stored)


def is_present(finding: FindingRecord, run: Results) -> bool:
    """Return whether the stored case of the finding's ledger entry failed in the run."""
    key = finding.defect, finding.op, finding.backend, "present"
    return any((d.id, d.op, d.backend, d.state) == key for d in run.defects)


def is_marked_fixed(finding: FindingRecord, run: Results) -> bool:
    return any((d.id, d.backend) == (finding.defect, finding.backend) for d in run.fixed)


def is_new(finding: FindingRecord, old: Results, new: Results) -> bool:
    # A finding that covers an old one may be a much wider fault, unless the ledger knows it.
    if is_present(finding, old) or any(
        covers(each, old, finding) or (finding.known and covers(finding, new, each))
        for each in old.findings
    ):
        return False
    if not finding.known:
        return True
    # A known defect is a regression only if it came with this version, where the old one was right.
    return is_marked_fixed(finding, old) or (
        is_upgrade(finding, old, new) and was_tested(finding, old)
    )


def is_upgrade(finding: FindingRecord, old: Results, new: Results) -> bool:
    return len({b.version for b in old.backends + new.backends if b.name == finding.backend}) > 1


def was_tested(finding: FindingRecord, run: Results) -> bool:
    key = finding.op, finding.backend
    cells = (c for c in run.cells if (c.op, c.backend) == key and c.check == finding.check)
    options = next((c.values for c in run.coverage if (c.op, c.backend) == key), {})
    judged = (counts.get(finding.features.get(name, ""), 1) for name, counts in options.items())
    return any(c.cases and c.dtype in finding.dtypes for c in cells) and (
        finding.check == "invalid" or all(judged)
    )


def is_gone(finding: FindingRecord, old: Results, new: Results) -> bool:
    return not is_present(finding, new) and not any(
        covers(each, new, finding) or covers(finding, old, each) for each in new.findings
    )


def is_fixed(
    finding: FindingRecord, old: Results, new: Results, lost: list[Change], same_cases: bool
) -> bool:
    if is_marked_fixed(finding, new):
        return True
    key = finding.op, finding.backend
    missed = any((c.op, c.backend) == key and c.dtype in (None, *finding.dtypes) for c in lost)
    # Another ledger groups the same failures in another way.
    regrouped = old.asked.ledger != new.asked.ledger and not is_upgrade(finding, old, new)
    passes = not any(c.failed + c.known for c in new.cells if (c.op, c.backend) == key)
    return same_cases and finding.confirmed and not missed and (passes or not regrouped)


def lost_cells(
    before: dict[Key, Cell], after: dict[Key, Cell], same_cases: bool
) -> Iterator[Change]:
    for key, a in before.items():
        b, enough = after.get(key), KEPT_CASES * (a.cases - a.extra) if same_cases else 1
        if a.cases and b is None:
            yield change(a, "not run")
        elif a.cases and b and b.cases < enough:
            reasons = "; ".join(r for r, n in b.not_run.items() if n > a.not_run.get(r, 0))
            count = f"{b.cases} cases judged, down from {a.cases}" if b.cases else b.status
            yield change(a, f"{count} ({reasons})" if reasons else count)


def lost_options(old: Results, new: Results) -> Iterator[Change]:
    """Yield the option values that only the new run's backend declines."""
    judged = {(each.op, each.backend): each.values for each in old.coverage}
    for now in new.coverage:
        declined = {item for pair in now.unsupported for item in pair.split(", ")}
        values = defaultdict(list)
        for name, counts in judged.get((now.op, now.backend), {}).items():
            for value in (value for value, count in counts.items() if count):
                if not now.values.get(name, {}).get(value) and f"{name}={value}" in declined:
                    values[name].append(value)
        for name, gone in values.items():
            yield Change(now.op, now.backend, f"{name}={' or '.join(gone)}", "now unsupported")


def accuracy_loss(a: Cell, b: Cell, same_cases: bool, findings_changed: bool) -> str | None:
    """Say how the passing cases got clearly less accurate, or return None if they did not."""
    if a.profile is None or b.profile is None:
        return None
    old, new = merged_bucket(a.profile.steps), merged_bucket(b.profile.steps)
    paired = same_cases and (a.cases, a.failed + a.known) == (b.cases, b.failed + b.known)
    # Different kinds of case pass in the two runs, so their errors cannot be compared.
    if not paired and (findings_changed or same_cases):
        return None
    grew = new.typical >= max(TYPICAL_FACTOR * old.typical, old.typical + TYPICAL_ULP)
    if grew and min(old.cases, new.cases) >= FEWEST_CASES and (paired or are_apart(old, new)):
        return f"the typical error grew from {old.typical:.2g} to {new.typical:.2g} ULP"
    x, y = ((cell.worst_passing and cell.worst_passing.share) or 0 for cell in (a, b))
    if paired and y >= max(WORST_FACTOR * x, x + WORST_SHARE):
        return f"the worst error grew from {x:.2g} to {y:.2g} of its bound"
    return None


def are_apart(old: SizeBucket, new: SizeBucket) -> bool:
    """Return whether the typical error grew by more than chance could explain."""
    variance = max(step.squares / step.cases - (step.bits / step.cases) ** 2 for step in (old, new))
    spread = sqrt(max(variance, 0) * (1 / (old.cases - 1) + 1 / (new.cases - 1)))
    return new.bits / new.cases - old.bits / old.cases > SIGMAS * spread
