"""Whether a command's results are a pass. The exit status and every report follow from this."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from ..adapters.derivatives import NO_FORWARD_MODE
from ..adapters.native import NO_OPERATOR
from ..adapters.writes import NO_WRITES
from .results import NOT_CHOSEN, Cell, ReplayedCall, Results
from .vocabulary import CHECKS, USUAL_CHECKS

DECLARED = re.compile(rf"{NO_OPERATOR}|{NO_FORWARD_MODE}|{NO_WRITES}|no \w+ kernel")
"""The reasons for which a backend is known beforehand not to take a call."""
MANY = 10
"""This many declined calls are too many to be chance."""


def failing_calls(results: Results) -> list[ReplayedCall]:
    """Return the replayed calls that would not work on some backend."""
    return [
        call for call in results.calls if any(result.fails for result in call.backends.values())
    ]


def has_failed(results: Results) -> bool:
    failed = any(cell.failed for cell in results.cells)
    return bool(results.new_findings or failing_calls(results) or failed)


def shortfall(results: Results) -> str | None:
    """Say what was asked for and not tested, or return None if nothing is missing."""
    return next(shortfalls(results), None) if results.complete else None


def shortfalls(results: Results) -> Iterator[str]:
    if results.shortfalls is not None:
        yield from (text.removesuffix(".") for text in results.shortfalls)
        return
    # A shard may hold only operators that a backend lacks, so `report` judges the whole.
    whole = results.shard is None
    if whole and not results.cases:
        cause = why(results.cells)
        yield f"nothing was tested: the backends support none of the chosen cases{cause}"
    if results.calls or results.left_out:
        yield from calls_without_verdict(results) if whole else ()
        return
    for backend in (backend.name for backend in results.backends):
        cells = [cell for cell in results.cells if cell.backend == backend]
        if is_idle(cells):
            yield f"nothing was tested on {backend}{why(cells)}"
        named = (
            whole
            and results.command == "run"
            and set(results.asked.checks) not in ({*CHECKS}, {*USUAL_CHECKS})
        )
        for check in results.asked.checks if named else ():
            if is_idle(own := [cell for cell in cells if cell.check == check]):
                yield f"no {check} case was judged on {backend}{why(own)}"
        yield from only_empty(cells)
    judged = {cell.op for cell in results.cells}
    for info in results.asked.operators if whole and results.command == "run" else ():
        if info.name not in judged:
            yield f"the results lack {info.name}, which the run was to judge"


def reasons(cells: Sequence[Cell]) -> list[str]:
    return list(dict.fromkeys(r for cell in cells for r in cell.not_run))


def why(cells: Sequence[Cell]) -> str:
    return f" ({'; '.join(found[:3])})" if (found := reasons(cells)) else ""


def is_idle(cells: Sequence[Cell]) -> bool:
    """Return whether a backend that offers these calls had none of them judged."""
    offered = any(not DECLARED.fullmatch(reason) for reason in reasons(cells))
    return offered and not any(cell.cases for cell in cells)


def only_empty(cells: Sequence[Cell]) -> Iterator[str]:
    by_operator = defaultdict(list)
    # In these two checks a refusal is a pass, and has no elements.
    for cell in (cell for cell in cells if cell.check not in ("invalid", "promotion")):
        by_operator[cell.op, cell.backend].append(cell)
    for (op, backend), own in by_operator.items():
        declined = sum(n for cell in own for n in cell.not_run.values())
        passed = any(cell.status == "pass" for cell in own)
        if passed and declined >= MANY and not any(c.elements > c.not_judged for c in own):
            yield f"{op} on {backend} was judged on empty results only{why(own)}"


def verdicts(results: Results, backend: str) -> tuple[int, int]:
    """Return how many calls got a verdict, and how many were made, counting repeats of a call."""
    unread = sum(part.count for part in results.left_out if part.reason != NOT_CHOSEN)
    made = sum(call.count for call in results.calls) + unread + sum(results.missing.values())
    result = ((call.count, call.backends.get(backend)) for call in results.calls)
    return sum(n for n, each in result if each and each.status in ("pass", "fail", "known")), made


def calls_without_verdict(results: Results) -> Iterator[str]:
    for backend in (backend.name for backend in results.backends):
        judged, made = verdicts(results, backend)
        if 2 * judged < made:
            yield f"only {judged:,} of {made:,} calls got a verdict on {backend}"
