"""The results of replayed calls, and the calls that were not run."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

from ..engine.results import SWITCHED_OFF, BackendStatus, LeftOut, ReplayedCall, Results
from ..engine.run_status import verdicts
from ..engine.severity import SEVERITIES
from ..engine.vocabulary import Status
from .text import counted

WORST_FIRST: tuple[Status, ...] = ("fail", "known", "skipped", "unsupported", "pass")
MOST_LISTED = 12
MOST_ROWS = 1000
"""The most calls that the page lists in a group. results.json has them all."""


class Group(NamedTuple):
    title: str
    tone: Status
    meaning: str


GROUPS = {
    "broken": Group(
        "Will not work", "fail", "The result is wrong, or the call crashes or is refused."
    ),
    "different": Group(
        "Differs", "known", "It loses precision, or meets a defect that your own ledger accepts."
    ),
    "unchecked": Group("Not checked", "unsupported", "Nothing is known of these calls."),
    "partly": Group("Partly checked", "skipped", "What could be run was right."),
    "safe": Group("Safe", "pass", "Right in every case that was tried, with generated data."),
}


def ranges(numbers: Sequence[int], most: int | None = None) -> str:
    runs = [[n for _, n in run] for _, run in groupby(enumerate(numbers), lambda p: p[1] - p[0])]
    texts = [f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs]
    return ", ".join(texts[:most] + ["…"] * (len(texts[:most]) < len(texts)))


def place(part: LeftOut | ReplayedCall, most: int | None) -> str:
    return f"{part.file}, line{'s' * (len(part.lines) > 1)} {ranges(part.lines, most)}"


def worst_first(results: Results) -> list[ReplayedCall]:
    ranks = {f.id: SEVERITIES.index(results.severity_of(f)) for f in results.findings}

    def rank(result: BackendStatus) -> tuple[bool, int, int]:
        worst = min((ranks[id] for id in result.findings if id in ranks), default=len(SEVERITIES))
        return not result.fails, WORST_FIRST.index(result.status), worst

    return sorted(results.calls, key=lambda call: sorted(map(rank, call.backends.values())))


def group_of(result: BackendStatus | None) -> str:
    if result is None or not (result.fails or result.status in ("pass", "known")):
        return "unchecked"
    if result.fails or result.status == "known":
        return "broken" if result.fails else "different"
    return "partly" if " not run: " in result.note else "safe"


def grouped(results: Results) -> dict[str, list[ReplayedCall]]:
    """Put each call in the group of its worst result on any backend."""
    groups: dict[str, list[ReplayedCall]] = {name: [] for name in GROUPS}
    for call in worst_first(results):
        own = {group_of(call.backends.get(backend.name)) for backend in results.backends}
        groups[next((name for name in GROUPS if name in own), "unchecked")].append(call)
    return groups


def in_words(result: BackendStatus) -> str:
    return f"{'will not work, ' * result.fails}{result.status}: {result.note}"


def tally(results: Results) -> Iterator[str]:
    """Yield a line of totals for the files, and one for each backend."""
    ran, left = (sum(len(p.lines) for p in parts) for parts in (results.calls, results.left_out))
    yield (
        f"{ran:,} of {counted(ran + left, 'line')} replayed, "
        f"as {counted(len(results.calls), 'distinct call')}."
    )
    for name in (backend.name for backend in results.backends):
        found = Counter(c.backends[name].status for c in results.calls if name in c.backends)
        counts = [f"{found[status]:,} {status}" for status in WORST_FIRST[::-1] if found[status]]
        failing = sum(c.backends[name].fails for c in results.calls if name in c.backends)
        broken = f" {failing:,} will not work." if failing else ""
        if counts:
            yield f"Calls on {name}: {', '.join(counts)}.{broken}"
            judged, made = verdicts(results, name)
            yield f"With repeats, {judged:,} of {counted(made, 'call')} got a verdict on {name}."
    changed = Counter(note for call in results.calls for note in switched_off(call))
    yield from (f"{counted(count, 'call')}: {note}." for note, count in changed.items())


def switched_off(call: ReplayedCall) -> set[str]:
    pattern = SWITCHED_OFF.format(r"\w+")
    return {found for each in call.backends.values() for found in re.findall(pattern, each.note)}


def call_lines(results: Results) -> Iterator[str]:
    if not (results.calls or results.left_out or results.missing):
        return
    calls = worst_first(results)
    odd = [call for call in calls if {s.status for s in call.backends.values()} != {"pass"}]
    if odd:
        yield "Calls that did not pass:"
    for call in odd[:MOST_LISTED]:
        yield f"  {place(call, 3)}: {call.call}"
        yield from (f"    made by {source}" for source in call.sources[:1])
        for name, result in call.backends.items():
            if result.status != "pass":
                yield f"    {name}: {in_words(result)}"
    if rest := odd[MOST_LISTED:]:
        yield f"  … and {len(rest):,} more in the report"
    yield from not_run_lines(results.left_out, results.missing, MOST_LISTED)
    yield from tally(results)


def not_run_lines(
    left_out: Sequence[LeftOut], missing: Mapping[str, int], most: int | None
) -> Iterator[str]:
    if left_out:
        yield f"{counted(sum(len(part.lines) for part in left_out), 'line')} not run:"
        yield from (f"  {place(part, most)}: {part.reason}" for part in left_out[:most])
    if rest := len(left_out) - len(left_out[:most]):
        yield f"  … and {counted(rest, 'more reason')} in the report"
    if missing:
        names = [f"{name} ({n:,})" for name, n in Counter(missing).most_common(most)]
        more = ["and more in the report"] * (len(names) < len(missing))
        yield f"Not in the catalogue, so not run: {', '.join(names + more)}"
