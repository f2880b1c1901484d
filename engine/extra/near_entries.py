"""Looking for other faults in the calls that a ledger entry covers.

Some entries are about calls so rare that a run would otherwise meet none. These cases count only
if they fail.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from ...adapters.native import INEXACT
from ...reference.arguments import Array, is_inexact
from ..case import Case, numpy_dtype
from ..features import word
from ..generate import Recipe, recipe_like, recipes
from ..ledger import Entry
from ..op_runner import EntryReplay, OpRunner
from ..oracle import Oracle
from ..selection import Selection
from ..spec import OpSpec
from ..vocabulary import CheckName
from .gaps import thinned

OFTEN = 8
"""An entry that has explained this many cases needs no more."""
CASES_PER_DRAWN, DRAWS, ROWS = 6, 16, 8
"""For every 6 cases of a cell one more is wanted. It may take 16 draws, and each draw 8 rows."""


def judge_near_entries(runner: OpRunner, selection: Selection) -> None:
    if runner.domain.described or runner.op.composed:
        # The calls near an entry's case lie outside the description, or are other programs.
        return
    cells = selection.cells(runner.op)
    # The case of a defect that an earlier version had guards against a relapse.
    relapses = [
        replace(r, state="not run", explained=False) for r in runner.retired if r.state != "fixed"
    ]
    for replay in (r for r in runner.replays + relapses if r.entry.case.dtype in selection.dtypes):
        for recipe, oracle in cases_near(runner, replay, selection, cells):
            if (recipe.check, recipe.dtype) not in cells or not runner.domain.holds(oracle.case):
                continue
            if oracle.case is replay.entry.case:
                runner.backend.restart_if_on_cpu()
            if (verdict := runner.verdict(oracle)).problems:
                runner.domain.remember(recipe, oracle.case)
                runner.tally.add(recipe, oracle, verdict)


def cases_near(
    runner: OpRunner, replay: EntryReplay, selection: Selection, cells: list[tuple[CheckName, str]]
) -> Iterator[tuple[Recipe, Oracle]]:
    """Yield the stored case if it has a new problem, then variants of it, then generated cases."""
    op, entry, dtype = runner.op, replay.entry, replay.entry.case.dtype
    if not replay.explained and entry.case.op == op.name:
        yield recipe_like(op, entry.case, entry.id), Oracle(op, entry.case)
    for number, case in enumerate(variants(op, entry.case) if needs_cases(runner, replay) else ()):
        if entry.covers((oracle := Oracle(op, case)).features, case):
            yield recipe_like(op, case, f"{entry.id}/{number}"), oracle
    if not needs_cases(runner, replay):
        return
    about_sizes = any("_over_" in name for conditions in entry.when for name in conditions)
    for check in (check for check in checks_for(op, entry) if (check, dtype) in cells):
        wanted = min(selection.count(op, check, dtype), op.examples) // CASES_PER_DRAWN
        offered = recipes(op, check, dtype, f"{selection.seed}/{entry.id}", runner.domain.scope)
        fitting = (r for r in islice(offered, ROWS * DRAWS * wanted) if may_match(r, entry))
        sized = islice(fitting if about_sizes else map(Recipe.small, fitting), DRAWS * wanted)
        drawn = ((recipe, Oracle(op, case)) for recipe, case in runner.domain.drawn(sized))
        yield from islice(((r, o) for r, o in drawn if entry.covers(o.features, o.case)), wanted)


def needs_cases(runner: OpRunner, replay: EntryReplay) -> bool:
    entry, hits = replay.entry, runner.tally.hits.get(replay.entry)
    about_values = "value" in entry.kinds and "hang" not in entry.kinds
    rare = hits is None or hits.cells.total() < OFTEN
    wanted = replay.state == "present" and not entry.accepted
    return wanted and about_values and rare and not runner.backend.info.slow


def checks_for(op: OpSpec, entry: Entry) -> list[CheckName]:
    """Return the checks that can draw the entry's calls. Special values reach many rare ones."""
    if entry.case.form:
        return [entry.case.check]
    if entry.case.layouts:
        return ["layout"]
    if any(entry.case.specials()):
        return ["special"]
    return ["gradient" if op.has_gradient(entry.case.dtype) else "forward", "special"]


def may_match(recipe: Recipe, entry: Entry) -> bool:
    """Return whether the recipe's options meet one of the entry's sets of conditions."""
    row = recipe.row.items()
    return any(all(word(x) in when[name] for name, x in row if name in when) for when in entry.when)


def variants(op: OpSpec, stored: Case) -> Iterator[Case]:
    """Yield valid calls like a stored one, which may be of a related operator, with every gradient.

    The first has the stored data. Others have ordinary data before it, after it, or beside it in a
    batch, and the last has few nonzero elements. They can show faults that the stored case hides.
    """
    case, rng = replace(stored.forward_only(), op=op.name), np.random.default_rng(0)
    if case.form or not case.args.keys() <= op.parameters.keys() or not is_valid(op, case):
        return

    def ordinary(shape: tuple[int, ...], dtype: str) -> Array:
        return np.asarray(rng.uniform(0.25, 1, shape)).astype(numpy_dtype(dtype))

    case = with_every_tensor(op, case)
    data = {name: x for name, x in case.tensors.items() if is_inexact(x) and x.ndim}
    pairs = {name: [x, ordinary(x.shape, x.dtype.name)] for name, x in data.items()}
    others = [*beside_other_data(case, pairs), thinned(case, next(iter(data)))] if data else []
    for each in (case, *(other for other in others if is_valid(op, other))):
        wrt = tuple(n for n in each.tensors_of(op.differentiable) if is_inexact(each.tensors[n]))
        if wrt and op.has_gradient(each.dtype):
            each = op.with_upstream(replace(each, wrt=wrt), ordinary)
        yield each.reclassified()


def beside_other_data(case: Case, pairs: Mapping[str, Sequence[Array]]) -> Iterator[Case]:
    """Yield the case with each pair of tensors joined in either order, and as a batch."""
    for step in (1, -1):
        yield case.with_tensors({n: np.concatenate(pair[::step]) for n, pair in pairs.items()})
    batch = case.with_tensors({name: np.stack(pair) for name, pair in pairs.items()})
    if type(dim := case.args.get("dim")) is int and dim >= 0:
        batch = replace(batch, args={**batch.args, "dim": dim + 1})
    yield batch


def with_every_tensor(op: OpSpec, case: Case) -> Case:
    """Add the optional vectors, such as a bias, whose length is that of some axis of the call."""
    lengths = sorted({n for x in case.tensors.values() for n in x.shape})
    for name in op.differentiable:
        if op.complete(case.args)[name] is None and case.dtype in INEXACT:
            vectors = (np.ones(n, numpy_dtype(case.dtype)) for n in lengths)
            fuller = (replace(case, args=op.trimmed({**case.args, name: x})) for x in vectors)
            case = next((each for each in fuller if is_valid(op, each)), case)
    return case


def is_valid(op: OpSpec, case: Case) -> bool:
    return case.broken is None and case.dtype in op.dtypes and op.refusal(case.args) is None
