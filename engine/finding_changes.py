"""Which findings came, went or stayed between two runs."""

from collections.abc import Iterator

from .features import satisfies
from .ranges import is_range
from .results import Defect, FindingRecord, Results


def is_inside(finding: FindingRecord, wide: FindingRecord) -> bool:
    """Return whether a finding's case lies in the class of `wide`, however it goes wrong."""
    if wide.backend != finding.backend or finding.op not in wide.ops:
        return False
    if (wide.check == "invalid") != (finding.check == "invalid"):
        return False
    # Results have a case's features, and a numeric range is none of them.
    classes = ({n: x for n, x in each.items() if not is_range(n)} for each in wide.conditions)
    return wide.stored == finding.stored or any(satisfies(finding.features, c) for c in classes)


def covers(wide: FindingRecord, run: Results, other: FindingRecord) -> bool:
    """Return whether the finding `wide`, of `run`, stands for the fault of `other` too."""
    if wide.defect and any(d.id == other.defect for d in run.defects):
        return wide.defect == other.defect and (wide.op, wide.backend) == (other.op, other.backend)
    if defect := run.defect_of(wide):
        alike = other.kind in defect.kinds and (wide.check != "gradient" or other.backward)
    else:
        alike = (wide.kind, wide.backward) == (other.kind, other.backward)
    return alike and is_inside(other, wide)


def entries(finding: FindingRecord, run: Results) -> list[Defect]:
    """Return what the run says of the finding's ledger entry, for the finding's operator."""
    key = finding.defect, finding.op, finding.backend
    return [d for d in run.defects + run.retired if (d.id, d.op, d.backend) == key]


def is_present(finding: FindingRecord, run: Results) -> bool:
    """Return whether the stored case of the finding's ledger entry failed in the run."""
    return any(defect.state == "present" for defect in entries(finding, run))


def passing(run: Results) -> list[Defect]:
    return [defect for defect in run.defects + run.retired if defect.state == "fixed"]


def is_marked_fixed(finding: FindingRecord, run: Results) -> bool:
    """Return whether the stored case of the finding's ledger entry passed in the run."""
    key = finding.defect, finding.backend
    return any((d.id, d.backend) == key for d in passing(run))


def is_undecided(finding: FindingRecord, run: Results) -> bool:
    """Return whether the entry's stored case neither showed the defect nor ruled it out."""
    return any(defect.state == "not run" for defect in entries(finding, run))


def is_new(finding: FindingRecord, old: Results, new: Results) -> bool:
    if is_present(finding, old) or counterparts(finding, new, old, wider_too=finding.known):
        return False
    if not finding.known:
        return True
    # A known defect is a regression only if it came with this version, where the old one was right.
    came = is_upgrade(finding.backend, old, new) and was_tested(finding, old)
    return is_marked_fixed(finding, old) or (came and not is_undecided(finding, old))


def is_gone(finding: FindingRecord, old: Results, new: Results) -> bool:
    return not is_present(finding, new) and not counterparts(finding, old, new)


def counterparts(
    finding: FindingRecord, own: Results, other: Results, wider_too: bool = True
) -> list[FindingRecord]:
    """Return the findings of the other run that are the same fault.

    A finding that covers another may be a much wider fault, which counts only with `wider_too`.
    """
    return [
        each
        for each in other.findings
        if each.backend == finding.backend and not set(each.ops).isdisjoint(finding.ops)
        if covers(each, other, finding) or (wider_too and covers(finding, own, each))
    ]


def is_upgrade(backend: str, old: Results, new: Results) -> bool:
    return len({b.version for b in old.backends + new.backends if b.name == backend}) > 1


def was_tested(finding: FindingRecord, run: Results) -> bool:
    key = finding.op, finding.backend
    cells = (c for c in run.cells if (c.op, c.backend) == key and c.check == finding.check)
    options = next((c.values for c in run.coverage if (c.op, c.backend) == key), {})
    judged = (counts.get(finding.features.get(name, ""), 1) for name, counts in options.items())
    return any(c.cases and c.dtype in finding.dtypes for c in cells) and (
        finding.check == "invalid" or all(judged)
    )


def is_replaced(finding: FindingRecord, appeared: list[FindingRecord]) -> bool:
    """Return whether the calls of a finding that is gone now go wrong in another way."""
    return any(
        # A backward pass is not reached if the forward pass fails.
        (each.backward == finding.backward or (finding.backward and each.kind != "value"))
        and not set(each.dtypes).isdisjoint(finding.dtypes)
        and (is_inside(each, finding) or is_inside(finding, each))
        for each in appeared
    )


def cured_dtypes(finding: FindingRecord, old: Results, new: Results) -> Iterator[str]:
    """Yield the dtypes in which a remaining finding is gone. The runs must have the same cases."""

    def failing(run: Results, dtype: str) -> int:
        key = finding.op, finding.backend, dtype
        return sum(c.failed + c.known for c in run.cells if c.key[:3] == key)

    left = {dtype for each in counterparts(finding, old, new) for dtype in each.dtypes}
    left |= {defect.dtype for defect in entries(finding, new) if defect.state == "present"}
    steady = finding.confirmed and not finding.intermittent and not is_undecided(finding, new)
    # Without an upgrade, a known defect that reads stray memory may come and go.
    changed = is_upgrade(finding.backend, old, new) or is_marked_fixed(finding, new)
    for dtype in finding.dtypes if steady and (changed or not finding.known) else ():
        if dtype not in left and failing(new, dtype) < failing(old, dtype):
            yield dtype


def passing_cases(old: Results, new: Results) -> list[Defect]:
    """Return the entries whose stored cases failed in the old run, and pass in the new one."""
    failed = {(d.id, d.backend) for d in old.defects if d.state == "present"}
    passed = {(d.id, d.backend): d for d in reversed(passing(new))}
    return [defect for key, defect in reversed(passed.items()) if key in failed]
