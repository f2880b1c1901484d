"""Splitting a run by operator, and putting results together again."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace

from .causes.prose import joined
from .errors import UsageError
from .results import MOST_SHARDS, Requested, Results, Shard, by_line, by_reason

Named = tuple[Path, Results]


def parse_shard(text: str) -> Shard:
    parts = re.fullmatch(r"\s*(\d{1,9})\s*/\s*(\d{1,9})\s*", text)
    if not (parts and 1 <= int(parts[1]) <= int(parts[2]) <= MOST_SHARDS):
        raise UsageError(
            f"--shard takes I/N with 1 ≤ I ≤ N ≤ {MOST_SHARDS}, such as 2/4; not {text!r}"
        )
    return Shard((int(parts[1]),), int(parts[2]))


def share_of(shard: Shard, sizes: Mapping[str, int]) -> dict[str, int]:
    """Whole operators, since a finding comes of all the failures of one."""
    loads, own = [0] * shard.count, set()
    for name in sorted(sizes, key=lambda name: -sizes[name]):
        lightest = loads.index(min(loads))
        loads[lightest] += sizes[name]
        if lightest + 1 in shard.indices:
            own.add(name)
    return {name: size for name, size in sizes.items() if name in own}


def merge(parts: Sequence[Named]) -> Results:
    """The shards of one run, or runs that share no operator on a backend.

    If a shard is missing, the whole is incomplete.
    """
    runs = [results for _, results in parts]
    for part in parts[1:]:
        check_alike(parts[0], part)
    shard = merged_shard(parts)
    check_apart(parts)
    asked = Requested(
        tuple({op.name: op for run in runs for op in run.asked.operators}.values()),
        tuple(dict.fromkeys(dtype for run in runs for dtype in run.asked.dtypes)),
        tuple(dict.fromkeys(check for run in runs for check in run.asked.checks)),
        runs[0].asked.ledger,
    )
    order = {op.name: place for place, op in enumerate(asked.operators)}
    findings = (finding for run in runs for finding in run.findings)
    return replace(
        runs[0],
        created=max(run.created for run in runs),
        seconds=max(run.seconds for run in runs),
        complete=all(run.complete for run in runs),
        backends=list({backend.name: backend for run in runs for backend in run.backends}.values()),
        cells=sorted((c for run in runs for c in run.cells), key=lambda c: order.get(c.op, 0)),
        findings=sorted(findings, key=lambda f: (f.known, not f.confirmed, f.op, f.backend)),
        defects=sorted((d for run in runs for d in run.defects), key=lambda d: order.get(d.op, 0)),
        coverage=sorted(
            (c for run in runs for c in run.coverage), key=lambda c: order.get(c.op, 0)
        ),
        asked=asked,
        shard=shard,
        calls=by_line(call for run in runs for call in run.calls),
        left_out=by_reason(part for run in runs for part in run.left_out),
        missing={name: count for run in runs for name, count in run.missing.items()},
    )


def check_alike(first: Named, other: Named) -> None:
    (a_path, a), (b_path, b) = first, other
    facts: dict[str, tuple[object, object]] = {
        "command": (a.command, b.command),
        "number of shards": (a.shard and a.shard.count, b.shard and b.shard.count),
        "seed": (a.seed, b.seed),
        "--examples": (a.examples, b.examples),
        "version of opdiff": (a.versions.get("opdiff"), b.versions.get("opdiff")),
    }
    if a.shard and b.shard:
        facts |= {
            "operators": (
                [op.name for op in a.asked.operators],
                [op.name for op in b.asked.operators],
            ),
            "dtypes": (a.asked.dtypes, b.asked.dtypes),
            "checks": (a.asked.checks, b.asked.checks),
            "ledger": (a.asked.ledger, b.asked.ledger),
        }
    for what, (x, y) in facts.items():
        if x != y:
            raise UsageError(
                f"{a_path} and {b_path} are not of one run: their {what} differs ({x} and {y})"
            )


def check_apart(parts: Sequence[Named]) -> None:
    holders: dict[tuple[str, str], int] = {}
    versions: dict[str, tuple[Path, str]] = {}
    busy = [(path, run) for path, run in parts if run.backends]
    for number, (path, run) in enumerate(busy):
        names, first = ([b.name for b in each.backends] for each in (run, busy[0][1]))
        if run.shard and set(names) != set(first):
            raise UsageError(f"{busy[0][0]} and {path} ran other backends: {first} and {names}")
        for backend in run.backends:
            other, version = versions.setdefault(backend.name, (path, backend.version))
            if version != backend.version:
                raise UsageError(
                    f"{other} has {backend.name} {version}, and {path} has {backend.version}; "
                    "use `opdiff compare` for two versions"
                )
        for cell in run.cells:
            if (holder := holders.setdefault((cell.op, cell.backend), number)) != number:
                raise UsageError(
                    f"{busy[holder][0]} and {path} both hold {cell.op} on {cell.backend}"
                )


def merged_shard(parts: Sequence[Named]) -> Shard | None:
    """None once all are there."""
    holders: dict[int, Path] = {}
    count = 0
    for path, shard in ((path, run.shard) for path, run in parts if run.shard):
        count = shard.count
        for index in shard.indices:
            if index in holders:
                raise UsageError(
                    f"shard {index}/{count} is repeated: in {holders[index]} and {path}"
                )
            holders[index] = path
    return Shard(tuple(sorted(holders)), count) if len(holders) < count else None


def missing(shard: Shard) -> str:
    absent = [f"{i}/{shard.count}" for i in range(1, shard.count + 1) if i not in shard.indices]
    return (
        f"shard {absent[0]} is missing"
        if len(absent) == 1
        else f"shards {joined(absent, 'and')} are missing"
    )
