"""Putting the outcomes of a run's parts together."""

import platform
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

import msgspec

from .causes.findings import absorbed
from .coverage import merged
from .profile import merged_profile
from .results import (
    SCHEMA,
    BackendInfo,
    Cell,
    FindingRecord,
    Outcome,
    Requested,
    Results,
    by_line,
    by_reason,
    status_of,
    worst_of,
)
from .selection import Selection
from .vocabulary import CHECKS

Part = tuple[list[BackendInfo], Outcome]


def assemble(
    parts: Iterable[Part],
    selection: Selection,
    asked: Requested,
    seconds: float,
    complete: bool,
) -> Results:
    whole = Outcome()
    backends: dict[str, BackendInfo] = {}
    for infos, outcome in parts:
        for info in infos:
            # Under pytest the parts may come from machines that are not alike.
            seen = backends.get(info.name, info).version.split(" and ")
            every = " and ".join(sorted({*seen, info.version}))
            backends[info.name] = msgspec.structs.replace(info, version=every)
        whole.extend(outcome)
    return Results(
        schema=SCHEMA,
        created=datetime.now(UTC).isoformat(timespec="seconds"),
        seed=selection.seed,
        examples=selection.examples,
        seconds=round(seconds, 1),
        complete=complete,
        versions=versions(),
        backends=list(backends.values()),
        cells=merged_cells(whole.cells),
        findings=sorted(distinct(whole.findings), key=lambda f: (f.known, not f.confirmed)),
        defects=list({(d.id, d.op, d.backend): d for d in whole.defects}.values()),
        coverage=merged(whole.coverage),
        asked=asked,
        calls=by_line(whole.calls),
        left_out=by_reason(whole.left_out),
    )


def distinct(findings: Iterable[FindingRecord]) -> list[FindingRecord]:
    """Under pytest each check is a test of its own, so one defect can come from several."""
    kept: dict[tuple[str, ...], FindingRecord] = {}
    for finding in sorted(findings, key=lambda f: CHECKS.index(f.check)):
        key = (finding.op, finding.backend, finding.defect or finding.id)
        if (other := kept.get(key)) is not None:
            finding = absorbed(other, finding)
        kept[key] = finding
    return [kept[key] for key in sorted(kept, key=lambda key: key[:2])]


def versions() -> dict[str, str]:
    packages = {name: version(name) for name in ("opdiff", "numpy", "hypothesis")}
    system = f"{platform.system()} {platform.machine()}"
    machine = {"python": platform.python_version(), "platform": system}
    return packages | machine | {"processor": processor()}


def processor() -> str:
    """Kernels choose their code by the vector instructions that it has."""
    with suppress(OSError, KeyError):
        lines = Path("/proc/cpuinfo").read_text().partition("\n\n")[0].splitlines()
        about = {key.strip(): value for key, _, value in (line.partition(":") for line in lines)}
        widest = [name.upper() for name in ("avx512f", "avx2") if name in about["flags"].split()]
        return ", ".join([about["model name"].strip(), *widest[:1]])
    return platform.processor() or platform.machine()


def merged_cells(cells: Iterable[Cell]) -> list[Cell]:
    whole: dict[tuple[str, ...], Cell] = {}
    for cell in cells:
        whole[cell.key] = both(whole[cell.key], cell) if cell.key in whole else cell
    return list(whole.values())


def both(a: Cell, b: Cell) -> Cell:
    cell = msgspec.structs.replace(
        a,
        cases=a.cases + b.cases,
        failed=a.failed + b.failed,
        known=a.known + b.known,
        extra=a.extra + b.extra,
        unsupported=dict(Counter(a.unsupported) + Counter(b.unsupported)),
        skipped=dict(Counter(a.skipped) + Counter(b.skipped)),
        elements=a.elements + b.elements,
        not_judged=a.not_judged + b.not_judged,
        worst=worst_of((a.worst, b.worst)),
        worst_passing=worst_of((a.worst_passing, b.worst_passing)),
        profile=merged_profile([a.profile, b.profile]),
    )
    counts = cell.cases, cell.failed, cell.known, cell.unsupported, cell.skipped
    return msgspec.structs.replace(cell, status=status_of(*counts))
