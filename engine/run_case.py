"""One case on one backend: run it, judge it, and see what the ledger explains."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import msgspec
import numpy as np

from ..adapters.native import Arithmetic, NoKernel, Unsupported
from ..reference.bounds.precision import FORMATS
from .backends.backend import Backend
from .ledger import Entry
from .ledger_matching import LedgerMatcher
from .problems import Problem
from .verdict import Oracle, Verdict, judge, precisions

NO_GRADIENT = "no gradient"
NARROWER = {"float64": "float32", "float32": "tf32"}


@np.errstate(all="ignore")
def run_case(oracle: Oracle, backend: Backend, ledger: Sequence[Entry] = ()) -> Verdict:
    op, case = oracle.op, oracle.case
    differentiates = backend.has_gradients is not False and backend.target.differentiates(op)
    sent = case if case.upstream is None or differentiates else case.forward_only().reclassified()
    if sent.check != case.check:
        # The case is of this check only because of its backward pass.
        return Verdict(unsupported=NO_GRADIENT)
    hanging = any(entry.hangs_on(oracle.features, oracle.case) for entry in ledger)
    declared = backend.target.arithmetic(op, case.working_dtype)
    try:
        call, replies = backend.run(op, sent, hanging, lambda: oracle.largest_output(declared))
    except Unsupported as reason:
        return Verdict(unsupported=str(reason), no_kernel=isinstance(reason, NoKernel))

    @cache
    def judged_in(arithmetic: Arithmetic) -> Verdict:
        return judge(oracle, replies, call.first_only, *precisions(case, arithmetic))

    def diagnosed(problem: Problem) -> Problem:
        """Mark a wrong value that would be right in a narrower format."""
        format = narrower(case.working_dtype, declared)
        if problem.kind == "value" and format:
            lower = judged_in(Arithmetic(format))
            if lower.judged and all(p.output != problem.output for p in lower.problems):
                return msgspec.structs.replace(problem, right_in=format)
        return problem

    found, matcher = judged_in(declared), LedgerMatcher(oracle, declared, judged_in)
    verdict = replace(found, problems=[], known=[])
    for problem in found.problems:
        known, left = matcher.split(problem, ledger)
        verdict.known += known
        verdict.problems += [diagnosed(left)] if left else []
    risky = any(
        "crash" in entry.kinds and entry.covers(oracle.features, oracle.case) for entry in ledger
    )
    if risky or any(problem.kind in ("accepted", "mutated") for problem in found.problems):
        # It may have written out of bounds, which must not be blamed on a later case.
        backend.restart_if_on_cpu()
    return verdict


def narrower(dtype: str, declared: Arithmetic) -> str | None:
    """Return the next format down from the declared one, or for a half type the type itself."""
    if dtype in NARROWER:
        return NARROWER.get(declared.accumulate if declared.accumulate in FORMATS else dtype)
    return dtype if dtype in FORMATS else None
