"""One case on one backend: run it, judge it, and see what the ledger explains."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import msgspec
import numpy as np

from ..adapters.native import Arithmetic, Unsupported
from ..reference.bounds.precision import FORMATS, Precision
from .backends.backend import Backend
from .case import Case
from .ledger import Entry
from .results import Problem
from .verdict import Oracle, Verdict, judge

NO_GRADIENT = "no gradient"
NARROWER = {"float64": "float32", "float32": "tf32"}


def trial(oracle: Oracle, backend: Backend, ledger: Sequence[Entry] = ()) -> Verdict:
    op, case = oracle.op, oracle.case
    whole = case.upstream is None or (backend.has_gradients and backend.target.differentiates(op))
    sent = case if whole else case.forward_only().reclassified()
    if sent.check != case.check:
        # All that the check is about lay in the backward pass.
        return Verdict(unsupported=NO_GRADIENT)
    hanging = any(entry.hangs_on(oracle.features) for entry in ledger)
    try:
        replies = backend.run(op, sent, hanging)
    except Unsupported as reason:
        return Verdict(unsupported=str(reason))

    @cache
    def judged_in(arithmetic: Arithmetic) -> Verdict:
        with np.errstate(all="ignore"):
            return judge(oracle, replies, *precisions(case, arithmetic))

    def right_in(format: str, problem: Problem) -> bool:
        return all(p.output != problem.output for p in judged_in(Arithmetic(format)).problems)

    def explanation(problem: Problem) -> Entry | None:
        fitting = (entry for entry in ledger if entry.matches(problem, oracle.features))
        return next((e for e in fitting if not e.precision or right_in(e.precision, problem)), None)

    def diagnosed(problem: Problem) -> Problem:
        """Tell lost precision from a wrong formula."""
        format = narrower(case.working_dtype, declared)
        if (
            problem.kind == "value"
            and format
            and right_in(format, problem)
            and judged_in(Arithmetic(format)).judged
        ):
            return msgspec.structs.replace(problem, right_in=format)
        return problem

    declared = backend.target.arithmetic(op, case.working_dtype)
    found = judged_in(declared)
    verdict = replace(found, problems=[], known=[])
    for problem in found.problems:
        if (entry := explanation(problem)) is not None:
            verdict.known.append((problem, entry))
        else:
            verdict.problems.append(diagnosed(problem))
    risky = any("crash" in entry.kinds and entry.covers(oracle.features) for entry in ledger)
    if risky or any(problem.kind in ("accepted", "mutated") for problem in found.problems):
        # It may have written out of bounds, which must not be blamed on a later case.
        backend.refresh()
    return verdict


def precisions(case: Case, arithmetic: Arithmetic) -> list[Precision]:
    """Of the forward pass, and of the backward."""
    forward, backward = (
        Precision.of(case.working_dtype, sums, arithmetic.coordinate) for sums in arithmetic.sums
    )
    # With a `dtype` argument, a gradient passes through both types.
    own = Precision.of(case.dtype)
    return [forward, own if own.output.digits < backward.output.digits else backward]


def narrower(dtype: str, declared: Arithmetic) -> str | None:
    """The next format down from the declared one. For a half type, that is the type itself."""
    if dtype in NARROWER:
        return NARROWER.get(declared.accumulate or dtype)
    return dtype if dtype in FORMATS else None
