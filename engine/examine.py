"""One operator on some backends, from the first case to the findings."""

from collections.abc import Callable, Sequence

from . import extras, probes
from .backends.backend import Backend
from .domain import Domain
from .ledger import Entry
from .neighbours import judge_near_entries
from .op_runner import OpRunner, conclude
from .results import Outcome
from .selection import Selection
from .shortfall import FILTERED, OUT_OF_DOMAIN, shortfalls
from .spec import OpSpec
from .verdict import Oracle, Verdict
from .vocabulary import CheckName


def examine(
    domain: Domain,
    backends: Sequence[Backend],
    selection: Selection,
    ledger: Sequence[Entry],
    load: Callable[[str], OpSpec],
    tick: Callable[[int], object] = lambda cases: None,
    charted: bool = True,
) -> Outcome:
    """`load` finds an operator by name. `tick` hears of the cases that are done."""
    cells = selection.cells(domain.op)
    parts = [OpRunner(domain, backend, ledger, load, charted) for backend in backends if cells]
    for part in parts:
        part.tally.open(cells)
        if part.backend.has_gradients is None:
            part.backend.has_gradients = probes.has_gradients(part, selection)
    for number, (check, dtype) in enumerate(cells):
        if number == 0 or check != cells[number - 1][0]:
            for backend in backends:
                backend.guard_heap()
        judge_cell(parts, selection, check, dtype, tick)
    outcome = Outcome()
    for part in parts:
        judge_near_entries(part, selection)
        outcome.shortfalls += shortfalls(part.tally, selection) if selection.thorough else []
    return conclude(outcome, parts, selection.dtypes)


def judge_cell(
    parts: Sequence[OpRunner],
    selection: Selection,
    check: CheckName,
    dtype: str,
    tick: Callable[[int], object],
) -> None:
    """Draw the cases of one check and dtype, once for all backends."""
    domain, op = parts[0].domain, parts[0].op
    counts = {p: selection.count_on(p.backend.info.slow, op, check, dtype) for p in parts}
    planned = max(counts.values())
    for part in parts:
        if reason := part.backend.target.lacks(op, dtype):
            part.tally.decline(dtype, check, reason, counts.pop(part))
    tick(planned - (wanted := max(counts.values(), default=0)))
    # A refusal proves nothing where valid calls are refused too.
    idle = {p: probes.why_nothing_runs(p, dtype) for p in counts if check == "invalid"}
    drawn = 0
    for drawn, (recipe, case) in enumerate(domain.cases(check, dtype, selection.seed, wanted), 1):
        oracle = Oracle(op, case)
        for part in (part for part, count in counts.items() if drawn <= count):
            verdict = Verdict(unsupported=why) if (why := idle.get(part)) else part.verdict(oracle)
            part.tally.add(recipe, oracle, verdict)
            if selection.thorough:
                extras.judge_shorter_sums(part, recipe, oracle, verdict)
        tick(1)
    for part, count in counts.items():
        if drawn < count and (domain.where or not drawn):
            reason = FILTERED if domain.where else OUT_OF_DOMAIN
            part.tally.counts[dtype, check].skipped[reason] = count - drawn
        if not selection.thorough:
            extras.top_up(part, check, dtype, selection.seed, count)
