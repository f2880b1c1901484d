"""Judging cases on a backend that takes seconds to compile each new call.

Independent cases share one graph, and each is then run again on other data. A failure is
confirmed in a fresh worker, where its call is compiled alone.
"""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from random import Random

from ..adapters.messages import Request
from ..adapters.native import Unsupported
from . import values
from .case import Case
from .generate import Recipe, as_compiled
from .op_runner import OpRunner
from .oracle import Oracle
from .vocabulary import CheckName

Drawn = tuple[Recipe, Case]
CALLS_PER_GRAPH = 48
"""Each call of a program counts."""
DYNAMIC_EVERY = 3
OTHER_VALUES, SPECIAL_VALUES = 2, 4
"""How often a compiled call is run again with other ordinary data, and with special values."""


def judge_compiled(runner: OpRunner, drawn: Sequence[Drawn], checks: Collection[CheckName]) -> int:
    """Add the verdicts to the runner's tally, and return how many of these cases were judged."""
    judged, turn = 0, Random(drawn[0][0].seed).randrange(DYNAMIC_EVERY) if drawn else 0
    for number, group in enumerate(groups(runner, drawn), turn):
        # The number of threads and the kind of shapes are fixed for a whole graph.
        way = {
            "compiled": (
                min(max(case.threads for _, case in group), 2),
                number % DYNAMIC_EVERY == 2,
            )
        }
        recipes = [replace(recipe, row={**recipe.row, **way}) for recipe, _ in group]
        oracles = [Oracle(runner.op, as_compiled(case, way)) for _, case in group]
        for at, (recipe, oracle) in enumerate(zip(recipes, oracles, strict=True)):
            if not (at and runner.backend.age):
                runner.backend.share([x for each in oracles[at:] for x in requests(runner, each)])
            runner.tally.add(recipe, oracle, verdict := runner.verdict(oracle))
            judged += verdict.judged
            if verdict.answered and not verdict.problems:
                judge_refills(runner, recipe, oracle, checks)
    return judged


def groups(runner: OpRunner, drawn: Sequence[Drawn]) -> Iterator[list[Drawn]]:
    """Put cases of like sizes together, in graphs that are about equally long."""
    ordered = sorted(drawn, key=lambda each: each[1].threads > 1)
    calls = [runner.op.call_count(case) for _, case in ordered]
    graphs = -(-sum(calls) // CALLS_PER_GRAPH)
    found: list[list[Drawn]] = [[] for _ in range(graphs)]
    for at, each in enumerate(ordered):
        found[sum(calls[:at]) * graphs // sum(calls)].append(each)
    return filter(None, found)


def requests(runner: OpRunner, oracle: Oracle) -> list[Request]:
    """Return the calls that a verdict takes, unless one might end the shared worker."""
    deadly = (entry for entry in runner.ledger if {"crash", "hang"} & {*entry.kinds})
    if any(entry.covers(oracle.features, oracle.case) for entry in deadly):
        return []
    with suppress(Unsupported):
        cases = dict.fromkeys([oracle.plain.case, oracle.case])
        return [runner.backend.request(runner.op, case) for case in cases]
    return []


def judge_refills(
    runner: OpRunner, recipe: Recipe, oracle: Oracle, checks: Collection[CheckName]
) -> None:
    keys = [request.key for request in requests(runner, oracle)]
    for refill, case in runner.domain.drawn(refills(recipe, oracle.case, checks)) if keys else ():
        other = Oracle(runner.op, case)
        # Other data may bring other arguments, which would be another compilation.
        if runner.backend.age and keys == [request.key for request in requests(runner, other)]:
            runner.tally.add(refill, other, verdict := runner.verdict(other))
            runner.tally.counts[case.dtype, case.check].extra += verdict.judged


def refills(recipe: Recipe, case: Case, checks: Collection[CheckName]) -> Iterator[Recipe]:
    """Yield recipes that make the same choices as this one, and draw other data."""
    if case.form or not case.elements:
        return
    rng, kinds = Random(recipe.seed), values.kinds(case.dtype)
    for number in range(1, OTHER_VALUES + 1):
        yield replace(recipe, row={**recipe.row, "refill": number, "values": rng.choice(kinds)})
    specials = sorted(set(values.special_kinds(case.dtype)) - {"empty"})
    if "special" in checks and not case.layouts:
        for kind in rng.sample(specials, min(SPECIAL_VALUES, len(specials))):
            row = {**recipe.row, "special": kind, "backward": bool(case.wrt)}
            yield replace(recipe, check="special", row=row)
