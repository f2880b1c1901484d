"""Extra cases, for where the requested ones leave a gap."""

from dataclasses import replace
from itertools import islice

import numpy as np

from ...adapters.native import Arithmetic
from ..case import Case
from ..checks import CHECK
from ..generate import Recipe, recipes
from ..judge import judged_elements
from ..op_runner import OpRunner
from ..oracle import Oracle, precisions
from ..verdict import TOO_WIDE, Verdict
from ..vocabulary import CheckName

DRAWS_PER_CASE = 6
"""The most extra cases that are drawn for each case that a cell asks for."""
KEPT_TERMS = 8


def top_up(runner: OpRunner, check: CheckName, dtype: str, seed: int, count: int) -> None:
    """If most of a cell's cases are known defects or unsupported, draw more until half are not."""
    cell = runner.tally.counts[dtype, check]
    wasted = cell.known_wrong + cell.unsupported.total()
    if check == "invalid" or CHECK[check].forms or not cell.cases or 2 * wasted <= count:
        return
    hits = runner.tally.hits.items()
    met = [e for e, hit in hits if hit.cells[dtype, check] and e.crowds_out]
    offered = recipes(runner.op, check, dtype, f"{seed}/outside", runner.domain.scope)
    for recipe, case in runner.domain.drawn(islice(offered, DRAWS_PER_CASE * count)):
        if 2 * (cell.cases - cell.known_wrong) >= count:
            return
        oracle = Oracle(runner.op, case)
        outside = not any(entry.covers(oracle.features, oracle.case) for entry in met)
        if outside and (verdict := runner.verdict(oracle)).judged:
            runner.tally.add(recipe, oracle, verdict)
            cell.extra += 1


def judge_shorter_sums(runner: OpRunner, recipe: Recipe, oracle: Oracle, verdict: Verdict) -> None:
    """If a narrow declared accumulator left a case unjudged, try it again with few nonzero terms.

    Adding zeros is exact, so this tests the same shapes. It does not help a sum of exponentials.
    """
    case, op = oracle.case, oracle.op
    declared = runner.backend.target.arithmetic(op, case.working_dtype)
    if verdict.skipped != TOO_WIDE or declared.accumulate is None or case.check != "forward":
        return
    if op.traced:
        # Sparse data may lie outside what the kernel takes.
        return
    with np.errstate(all="ignore"):
        usual = oracle.forward(precisions(case, Arithmetic())[0]).values()
        if not any(judged_elements(each, case.working_dtype).any() for each in usual):
            return
    sparse = thinned(case, case.data_of(op.data)[0])
    if op.refusal(sparse.args) is not None or not runner.domain.holds(sparse):
        return
    again = runner.verdict(sparse_oracle := Oracle(op, sparse))
    if again.judged:
        origin = replace(recipe, seed=f"{recipe.seed}/thinned")
        if again.problems:
            runner.domain.remember(origin, sparse)
        runner.tally.add(origin, sparse_oracle, again)
    runner.tally.long_sums[case.dtype] += again.skipped == TOO_WIDE


def thinned(case: Case, name: str) -> Case:
    """Return the case with a few elements of one tensor made positive, and the others zero."""
    x = case.tensors[name]
    places = np.linspace(0, x.size - 1, min(KEPT_TERMS, x.size)).astype(int)
    kept = np.zeros(x.size, x.dtype)
    kept[places] = abs(x.ravel()[places])
    return case.with_tensors({name: kept.reshape(x.shape)})
