"""Splitting a run by operator, and putting results together again."""

import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import TypeVar

from msgspec.structs import replace

from .assemble import by_line, by_reason, join_backends, merge_by, sorted_findings
from .causes.prose import joined
from .errors import UsageError
from .results import MOST_SHARDS, Cell, Coverage, Defect, Requested, Results, Shard

Named = tuple[Path, Results]
T = TypeVar("T", Cell, Defect, Coverage)


def parse_shard(text: str) -> Shard:
    parts = re.fullmatch(r"\s*(\d{1,9})\s*/\s*(\d{1,9})\s*", text)
    if not (parts and 1 <= int(parts[1]) <= int(parts[2]) <= MOST_SHARDS):
        raise UsageError(
            f"--shard takes I/N with 1 ≤ I ≤ N ≤ {MOST_SHARDS}, such as 2/4; not {text!r}"
        )
    return Shard((int(parts[1]),), int(parts[2]))


def share_of(shard: Shard, sizes: Mapping[str, int]) -> dict[str, int]:
    """Return a shard's operators. None is split, since a finding needs all of its failures."""
    loads, own = [0] * shard.count, set()
    for name in sorted(sizes, key=lambda name: -sizes[name]):
        lightest = loads.index(min(loads))
        loads[lightest] += sizes[name]
        if lightest + 1 in shard.indices:
            own.add(name)
    return {name: size for name, size in sizes.items() if name in own}


def merge(parts: Sequence[Named]) -> Results:
    """Merge the shards of one run, or runs that share no operator on a backend.

    If a shard is missing, the result is itself marked as a shard.
    """
    runs = [results for _, results in parts]
    check_alike(parts)
    shard = merged_shard(parts)
    check_apart(parts)
    asked = Requested(
        tuple({op.name: op for run in runs for op in run.asked.operators}.values()),
        tuple(dict.fromkeys(dtype for run in runs for dtype in run.asked.dtypes)),
        tuple(dict.fromkeys(check for run in runs for check in run.asked.checks)),
        runs[0].asked.ledger,
    )
    order = {op.name: place for place, op in enumerate(asked.operators)}

    def by_operator(parts: Iterable[list[T]]) -> list[T]:
        return sorted(chain(*parts), key=lambda record: order.get(record.op, 0))

    return replace(
        runs[0],
        created=max(run.created for run in runs),
        seconds=max(run.seconds for run in runs),
        complete=all(run.complete for run in runs),
        backends=merge_by(
            (b for run in runs for b in run.backends), lambda b: b.name, join_backends
        ),
        cells=by_operator(run.cells for run in runs),
        findings=sorted_findings(finding for run in runs for finding in run.findings),
        defects=by_operator(run.defects for run in runs),
        retired=by_operator(run.retired for run in runs),
        times=[time for run in runs for time in run.times],
        coverage=by_operator(run.coverage for run in runs),
        asked=asked,
        shard=shard,
        calls=by_line(call for run in runs for call in run.calls),
        left_out=by_reason(part for run in runs for part in run.left_out),
        missing={name: count for run in runs for name, count in run.missing.items()},
    )


def settings_of(run: Results) -> dict[str, object]:
    """Return what results must have in common to be merged. Shards must share more."""
    settings: dict[str, object] = {
        "command": run.command,
        "number of shards": run.shard and run.shard.count,
        "seed": run.seed,
        "--examples": run.examples,
        "version of opdiff": run.versions.get("opdiff"),
    }
    if run.shard:
        asked = run.asked
        settings["operators"] = [op.name for op in asked.operators]
        settings |= {"dtypes": asked.dtypes, "checks": asked.checks, "ledger": asked.ledger}
    return settings


def check_alike(parts: Sequence[Named]) -> None:
    first, expected = parts[0][0], settings_of(parts[0][1])
    for path, run in parts[1:]:
        for what, value in settings_of(run).items():
            if value != expected[what]:
                cause = f"their {what} differs ({expected[what]} and {value})"
                raise UsageError(f"{first} and {path} are not of one run: {cause}")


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
    """Return the shards that are present, or None if none is missing."""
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
    names = joined(absent, "and")
    return f"shard {names} is missing" if len(absent) == 1 else f"shards {names} are missing"
