"""Running one operator's generated cases on some backends."""

from collections.abc import Callable, Mapping, Sequence
from itertools import islice

from ..adapters.memory import keep_freed_memory
from . import probes
from .backends.backend import Backend
from .compiled import Drawn, judge_compiled
from .domain import Domain
from .extra import gaps
from .extra.crowded import judge_crowded
from .extra.long_sums import judge_long_sums
from .extra.near_entries import judge_near_entries
from .extra.overflowing_sums import judge_overflowing_sums
from .generate import Recipe
from .ledger import Entry
from .op_runner import OpRunner, ReplayCache, conclude
from .oracle import Oracle
from .results import Outcome
from .run_case import NO_GRADIENT
from .selection import Selection
from .shortfall import FILTERED, OUT_OF_DOMAIN, note_goal, shortfalls
from .spec import OpSpec
from .tolerances import try_tolerances
from .verdict import Verdict
from .vocabulary import CheckName

BATCH = 24
"""So many cases go to one backend before the next, whose code would push it out of the cache."""
ENOUGH_FAILURES = 2
MOST_WAITING = 128
ENOUGH_ASSERTIONS = 2
"""Each costs a new context, and a card makes only two or three of those a second."""
ASSERTED = "like earlier cases that a device assertion refused"


def run_generated(
    domain: Domain,
    backends: Sequence[Backend],
    selection: Selection,
    ledger: Sequence[Entry],
    load: Callable[[str], OpSpec],
    tick: Callable[[int], object] = lambda cases: None,
    replays: ReplayCache | None = None,
    charted: bool = True,
) -> Outcome:
    """Judge every selected cell. `load` finds an operator by name, and `tick` counts progress."""
    keep_freed_memory()
    cells = selection.cells(domain.op)
    runners = [OpRunner(domain, b, ledger, load, replays, charted) for b in backends if cells]
    for runner in runners:
        runner.tally.open(cells)
        if runner.backend.has_gradients is None:
            runner.backend.has_gradients = probes.has_gradients(runner, selection)
    waiting: dict[OpRunner, list[Drawn]] = {r: [] for r in runners if r.backend.info.slow}

    def judge_waiting() -> None:
        for runner, drawn in waiting.items():
            judge_compiled(runner, drawn, selection.checks)
            drawn.clear()

    for number, (check, dtype) in enumerate(cells):
        if check == "invalid" or max(map(len, waiting.values()), default=0) >= MOST_WAITING:
            judge_waiting()
        # A kernel that is held to a function often takes seconds to import or to compile.
        if not domain.op.traced and (number == 0 or check != cells[number - 1][0]):
            for backend in backends:
                backend.restart_if_on_cpu()
        judge_cell(runners, selection, check, dtype, tick, {} if check == "invalid" else waiting)
    judge_waiting()
    quick = [runner for runner in runners if runner not in waiting]
    if quick and not domain.described:
        if not domain.op.composed:
            judge_long_sums(domain, quick, selection, cells)
            judge_overflowing_sums(domain, quick, selection, cells)
            judge_crowded(domain, quick, selection, cells)
        try_tolerances(quick, cells)
    outcome = Outcome()
    for runner in runners:
        judge_near_entries(runner, selection)
        outcome.shortfalls += shortfalls(runner.tally, selection) if selection.thorough else []
    return conclude(outcome, runners, selection.dtypes)


def judge_cell(
    runners: Sequence[OpRunner],
    selection: Selection,
    check: CheckName,
    dtype: str,
    tick: Callable[[int], object],
    waiting: Mapping[OpRunner, list[Drawn]],
) -> None:
    """Draw the cases of one check and dtype, once for all backends.

    Those for the runners in `waiting` are put there, to be compiled together.
    """
    domain, op = runners[0].domain, runners[0].op
    counts = {p: selection.count_on(p.backend.info.slow, op, check, dtype) for p in runners}
    planned = max(counts.values())
    for runner in runners:
        if reason := runner.backend.lacks(op, dtype, check) or lacks_gradient(runner, check):
            runner.tally.decline(dtype, check, reason, counts.pop(runner))
    tick(planned - (wanted := max(counts.values(), default=0)))
    # Refusing an invalid call proves nothing if the backend refuses valid calls too.
    idle = {p: probes.why_nothing_runs(p, dtype) for p in counts if check == "invalid"}
    cases, drawn = domain.cases(check, dtype, selection.seed, wanted), 0
    # Only the catalogue's own cases are known to be small enough to hold many at once.
    size = BATCH if op.built_in and not (op.traced or domain.described) else 1
    while batch := [(recipe, Oracle(op, case)) for recipe, case in islice(cases, size)]:
        for runner, count in counts.items():
            for recipe, oracle in batch[: max(count - drawn, 0)]:
                if runner in waiting:
                    waiting[runner].append((recipe, oracle.case))
                else:
                    judge_case(runner, selection, recipe, oracle, idle.get(runner))
        drawn += len(batch)
        tick(len(batch))
        failures = (runner.tally.counts[dtype, check].failed for runner in counts)
        if op.stops_early and not op.composed and min(failures) >= ENOUGH_FAILURES:
            return
    for runner, count in counts.items():
        if drawn < count and (domain.where or not drawn):
            reason = FILTERED if domain.where else OUT_OF_DOMAIN
            runner.tally.counts[dtype, check].skipped[reason] = count - drawn
        if not (selection.thorough or runner in waiting):
            gaps.top_up(runner, check, dtype, selection.seed, count)


def judge_case(
    runner: OpRunner, selection: Selection, recipe: Recipe, oracle: Oracle, why_not: str | None
) -> None:
    if why_not:
        verdict = Verdict(unsupported=why_not)
    elif selection.is_default and runner.tally.assertions[oracle.case.broken] >= ENOUGH_ASSERTIONS:
        verdict = Verdict(skipped=ASSERTED)
    else:
        verdict = runner.verdict(oracle)
    runner.tally.add(recipe, oracle, verdict)
    note_goal(runner.tally, recipe, verdict)
    if selection.thorough:
        gaps.judge_shorter_sums(runner, recipe, oracle, verdict)


def lacks_gradient(runner: OpRunner, check: CheckName) -> str | None:
    """Spare the drawing of a description's cases, which may be large, if none could be run."""
    able = runner.backend.differentiates(runner.op)
    return NO_GRADIENT if runner.domain.described and check == "gradient" and not able else None
