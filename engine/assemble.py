"""Merging the outcomes of a run's parts into its results."""

import platform
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable
from datetime import UTC, datetime
from importlib.metadata import version
from operator import attrgetter
from typing import TypeVar

from msgspec.structs import replace

from ..adapters.processor import processor
from .causes.findings import absorbed
from .coverage import join_coverage
from .problems import worst_of
from .profile import merged_profile
from .results import (
    SCHEMA,
    BackendInfo,
    Cell,
    Coverage,
    Defect,
    FindingRecord,
    LeftOut,
    Outcome,
    ReplayedCall,
    Requested,
    Results,
    Time,
    status_of,
)
from .selection import Selection
from .vocabulary import CHECKS

Part = tuple[list[BackendInfo], Outcome]
T = TypeVar("T")


def assemble(
    parts: Iterable[Part], selection: Selection, asked: Requested, seconds: float, complete: bool
) -> Results:
    whole, backends = Outcome(), []
    for infos, outcome in parts:
        backends += infos
        whole.extend(outcome)
    # Under pytest each check is a test of its own, so several parts can hold the same finding.
    by_check = sorted(whole.findings, key=lambda f: CHECKS.index(f.check))
    findings = merge_by(by_check, lambda f: (f.op, f.backend, f.defect or f.id), absorbed)
    return Results(
        schema=SCHEMA,
        created=datetime.now(UTC).isoformat(timespec="seconds"),
        seed=selection.seed,
        examples=selection.examples,
        seconds=round(seconds, 1),
        complete=complete,
        versions=versions(),
        backends=merge_by(backends, lambda info: info.name, join_backends),
        cells=merged_cells(whole.cells),
        findings=sorted_findings(findings),
        defects=merged_defects(whole.defects),
        retired=merged_defects(whole.retired),
        times=merged_times(whole.times),
        coverage=merged_coverage(whole.coverage),
        asked=asked,
        calls=by_line(whole.calls),
        left_out=by_reason(whole.left_out),
        shortfalls=whole.shortfalls if selection.thorough else None,
    )


def sorted_findings(findings: Iterable[FindingRecord]) -> list[FindingRecord]:
    return sorted(findings, key=lambda f: (f.known, not f.confirmed, f.op, f.backend))


def versions() -> dict[str, str]:
    packages = {name: version(name) for name in ("opdiff", "numpy", "hypothesis")}
    system = f"{platform.system()} {platform.machine()}"
    machine = {"python": platform.python_version(), "platform": system}
    return packages | machine | {"processor": processor()}


def merge_by(
    items: Iterable[T], key: Callable[[T], Hashable], join: Callable[[T, T], T]
) -> list[T]:
    """Join the items that have the same key. Each result takes the place of its first item."""
    merged: dict[Hashable, T] = {}
    for item in items:
        merged[key(item)] = join(merged[key(item)], item) if key(item) in merged else item
    return list(merged.values())


def join_backends(a: BackendInfo, b: BackendInfo) -> BackendInfo:
    """Name the versions of both, since the parts may come from machines that differ."""

    def both(first: str, second: str) -> str:
        return " and ".join(sorted({*first.split(" and "), *second.split(" and ")}))

    versions = {name: both(a.versions.get(name, x), x) for name, x in b.versions.items()}
    return replace(b, version=both(a.version, b.version), versions=a.versions | versions)


def join_defects(a: Defect, b: Defect) -> Defect:
    """Under pytest, only some of the parts may meet what remains of a defect."""
    return replace(b, remains=tuple(dict.fromkeys(a.remains + b.remains)))


def merged_defects(defects: Iterable[Defect]) -> list[Defect]:
    return merge_by(defects, attrgetter("id", "op", "backend"), join_defects)


def merged_times(times: Iterable[Time]) -> list[Time]:
    return merge_by(times, lambda time: time[:2], lambda a, b: (*a[:2], round(a[2] + b[2], 3)))


def merged_coverage(parts: Iterable[Coverage]) -> list[Coverage]:
    return merge_by(parts, lambda part: (part.op, part.backend), join_coverage)


def merged_cells(cells: Iterable[Cell]) -> list[Cell]:
    return merge_by(cells, lambda cell: cell.key, join_cells)


def join_cells(a: Cell, b: Cell) -> Cell:
    cell = replace(
        a,
        cases=a.cases + b.cases,
        failed=a.failed + b.failed,
        known=a.known + b.known,
        extra=a.extra + b.extra,
        unsupported=dict(Counter(a.unsupported) + Counter(b.unsupported)),
        skipped=dict(Counter(a.skipped) + Counter(b.skipped)),
        elements=a.elements + b.elements,
        not_judged=a.not_judged + b.not_judged,
        unsampled=a.unsampled + b.unsampled,
        resolution=max((x.resolution for x in (a, b) if x.resolution is not None), default=None),
        worst=worst_of((a.worst, b.worst)),
        worst_passing=worst_of((a.worst_passing, b.worst_passing)),
        tolerances=a.tolerances or b.tolerances,
        defects=tuple(dict.fromkeys(a.defects + b.defects)),
        profile=merged_profile([a.profile, b.profile]),
    )
    counts = cell.cases, cell.failed, cell.known, cell.unsupported, cell.skipped
    return replace(cell, status=status_of(*counts))


def by_reason(parts: Iterable[LeftOut]) -> list[LeftOut]:
    """Return one record for each file and reason, those with the most lines first."""
    lines: dict[tuple[str, str], set[int]] = {}
    repeats = Counter[tuple[str, str]]()
    sources = defaultdict[tuple[str, str], dict[str, None]](dict)
    for part in dict.fromkeys(parts):
        sources[part.file, part.reason] |= dict.fromkeys(part.sources)
        lines.setdefault((part.file, part.reason), set()).update(part.lines)
        repeats[part.file, part.reason] += part.repeats
    joined = (
        LeftOut(*key, tuple(sorted(found)), repeats[key], tuple(sources[key]))
        for key, found in lines.items()
    )
    return sorted(joined, key=lambda part: (part.file, -len(part.lines), part.lines))


def by_line(calls: Iterable[ReplayedCall]) -> list[ReplayedCall]:
    """Return one record for each call, with its status on every backend."""
    place = attrgetter("file", "lines")
    merged = merge_by(calls, place, lambda a, b: replace(b, backends=a.backends | b.backends))
    return sorted(merged, key=place)
