"""What changed from one run to another."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from math import sqrt

from .finding_changes import (
    cured_dtypes,
    is_gone,
    is_marked_fixed,
    is_new,
    is_replaced,
    is_undecided,
    is_upgrade,
    passing_cases,
)
from .profile import merged_bucket
from .results import BackendInfo, Cell, FindingRecord, Results, SizeBucket
from .vocabulary import KINDS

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
    repaired: list[Change]
    """Fixes in only some dtypes, and those that only an entry's stored case shows."""
    replaced: list[FindingRecord]
    """Old findings whose calls now fail in another way, which a new finding reports."""
    worse_elsewhere: list[Change]
    """Losses of accuracy that other vector instructions may explain."""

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
    replaced = [f for f in gone if is_replaced(f, appeared)]
    lost = [*lost_cells(before, after, same_cases), *lost_options(old, new)]
    fixed = list(fixed_findings([f for f in gone if f not in replaced], old, new, lost, same_cases))
    stayed = [f for f in old.findings if f not in gone] if same_cases else []
    partly = list(partial_fixes(stayed, old, new, lost))
    told = {(f.defect, f.backend) for f in (*fixed, *replaced, *(f for f, _ in partly))}
    repaired = [change for _, change in partly] + [
        Change(d.op, d.backend, d.dtype, f"{d.id}: its stored case passes. It was: {d.reason}")
        for d in passing_cases(old, new)
        if (d.id, d.backend) not in told
    ]
    pairs = [(a, b) for key, a in before.items() if a.cases and (b := after.get(key)) and b.cases]
    moved = other_processors(old, new)

    def places(findings: list[FindingRecord]) -> set[tuple[str, str]]:
        return {(op, finding.backend) for finding in findings for op in finding.ops}

    came, were, changed = places(appeared), places(old.findings), places(appeared + gone)
    spread = [
        change(b, f"{b.failed} of {b.cases} cases fail, where none did")
        for a, b in pairs
        if (a.status, b.status) == ("pass", "fail")
        and b.key[:2] not in came
        and (same_cases or b.key[:2] not in were)
    ]
    worse = [
        change(b, words)
        for a, b in pairs
        if (words := accuracy_loss(a, b, same_cases, b.key[:2] in changed))
    ]
    return Comparison(
        *(old, new, caveats, len(pairs), appeared, spread, lost),
        worse=[each for each in worse if each.backend not in moved],
        fixed=fixed,
        unseen=[finding for finding in gone if finding not in fixed + replaced],
        remaining=[finding for finding in new.findings if finding not in appeared],
        repaired=repaired,
        replaced=replaced,
        worse_elsewhere=[each for each in worse if each.backend in moved],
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


def fixed_findings(
    gone: list[FindingRecord], old: Results, new: Results, lost: list[Change], same_cases: bool
) -> Iterator[FindingRecord]:
    for finding in gone:
        key = finding.op, finding.backend
        missed = is_missed(finding, lost, *finding.dtypes) or is_undecided(finding, new)
        # Another ledger groups the same failures in another way.
        regrouped = old.asked.ledger != new.asked.ledger and not is_upgrade(key[1], old, new)
        passes = not any(c.failed + c.known for c in new.cells if (c.op, c.backend) == key)
        retried = same_cases and finding.confirmed and not missed and (passes or not regrouped)
        alike = finding.known or finding.backend not in other_processors(old, new)
        if is_marked_fixed(finding, new) or (retried and alike):
            yield finding


def is_missed(finding: FindingRecord, lost: list[Change], *dtypes: str) -> bool:
    key = finding.op, finding.backend
    return any((c.op, c.backend) == key and c.dtype in (None, *dtypes) for c in lost)


def partial_fixes(
    stayed: list[FindingRecord], old: Results, new: Results, lost: list[Change]
) -> Iterator[tuple[FindingRecord, Change]]:
    for finding in stayed:
        cured = [x for x in cured_dtypes(finding, old, new) if not is_missed(finding, lost, x)]
        if cured:
            left = [dtype for dtype in finding.dtypes if dtype not in cured]
            words = finding.defect or f"{KINDS[finding.kind]} {finding.only or ''}".strip()
            rest = f"; it remains in {', '.join(left) or 'other calls'}"
            yield finding, Change(finding.op, finding.backend, ", ".join(cured), words + rest)


def other_processors(old: Results, new: Results) -> dict[str, tuple[str, str]]:
    """Return the vector instructions of each backend that had other ones in the two runs."""
    before, after = ({b.name: vector_units(b) for b in run.backends} for run in (old, new))
    pairs = {name: (before[name], after[name]) for name in before if name in after}
    return {name: pair for name, pair in pairs.items() if all(pair) and pair[0] != pair[1]}


def vector_units(backend: BackendInfo) -> str:
    return backend.versions.get("instructions", "")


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
