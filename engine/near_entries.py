"""Looking for other faults in the calls that a ledger entry covers.

Some entries are about calls so rare that a run would otherwise meet none. These cases count only
if they fail.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, islice

from .features import word
from .generate import Recipe, recipe_like, recipes
from .ledger import Entry
from .op_runner import EntryReplay, OpRunner
from .selection import Selection
from .variants import beside
from .verdict import Oracle
from .vocabulary import CheckName

OFTEN = 8
"""An entry that has explained so many cases needs no more."""
CASES_PER_DRAWN, DRAWS, ROWS = 6, 16, 8
"""For every 6 cases of a cell one more is wanted. It may take 16 draws, and each draw 8 rows."""


def judge_near_entries(runner: OpRunner, selection: Selection) -> None:
    cells = selection.cells(runner.op)
    for replay in (each for each in runner.replays if each.entry.case.dtype in selection.dtypes):
        near = chain(from_stored_case(runner, replay), drawn_inside(runner, replay, selection))
        for recipe, oracle in near:
            if (recipe.check, recipe.dtype) not in cells:
                continue
            if oracle.case is replay.entry.case:
                runner.backend.guard_heap()
            if (verdict := runner.verdict(oracle)).problems:
                runner.domain.given[recipe.seed] = partial(replace, oracle.case)
                runner.tally.add(recipe, oracle, verdict)


def is_worth_it(runner: OpRunner, replay: EntryReplay) -> bool:
    entry, hits = replay.entry, runner.tally.hits.get(replay.entry)
    about_values = "value" in entry.kinds and "hang" not in entry.kinds
    rare = hits is None or hits.cells.total() < OFTEN
    return replay.state == "present" and about_values and rare and not runner.backend.info.slow


def from_stored_case(runner: OpRunner, replay: EntryReplay) -> Iterator[tuple[Recipe, Oracle]]:
    op, entry = runner.op, replay.entry
    if not replay.explained and entry.case.op == op.name:
        yield recipe_like(op, entry.case, entry.id), Oracle(op, entry.case)
    for number, case in enumerate(beside(op, entry.case) if is_worth_it(runner, replay) else ()):
        if entry.covers((oracle := Oracle(op, case)).features):
            yield recipe_like(op, case, f"{entry.id}/{number}"), oracle


def drawn_inside(
    runner: OpRunner, replay: EntryReplay, selection: Selection
) -> Iterator[tuple[Recipe, Oracle]]:
    op, entry, dtype = runner.op, replay.entry, replay.entry.case.dtype
    if not is_worth_it(runner, replay) or dtype not in op.dtypes:
        return
    for check in (c for c in checks_for(runner, entry) if (c, dtype) in selection.cells(op)):
        wanted = min(selection.count(op, check, dtype), op.examples) // CASES_PER_DRAWN
        offered = recipes(op, check, dtype, f"{selection.seed}/{entry.id}", runner.domain.scope)
        rows = islice(offered, ROWS * DRAWS * wanted)
        fitting = (sized(r, entry) for r in rows if any(may_meet(r, each) for each in entry.when))
        drawn = (
            (r, Oracle(op, c)) for r, c in runner.domain.drawn(islice(fitting, DRAWS * wanted))
        )
        yield from islice(((r, o) for r, o in drawn if entry.covers(o.features)), wanted)


def checks_for(runner: OpRunner, entry: Entry) -> list[CheckName]:
    """Return those that can hold the entry's calls. Special values set off many rare facts."""
    if entry.case.layouts:
        return ["layout"]
    if any(entry.case.specials()):
        return ["special"]
    return ["gradient" if runner.op.has_gradient(entry.case.dtype) else "forward", "special"]


def may_meet(recipe: Recipe, conditions: Mapping[str, Sequence[str]]) -> bool:
    return all(word(x) in conditions[name] for name, x in recipe.row.items() if name in conditions)


def sized(recipe: Recipe, entry: Entry) -> Recipe:
    """Keep the case small, unless the entry is about sizes."""
    about_sizes = any("_over_" in name for conditions in entry.when for name in conditions)
    return recipe if about_sizes else replace(recipe, row={**recipe.row, "sizes": "small"})
