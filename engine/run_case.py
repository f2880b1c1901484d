"""One case on one backend: run it, judge it, and see what the ledger explains."""

import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial

import msgspec
import numpy as np

from ..adapters.messages import Reply
from ..adapters.native import Arithmetic, NoKernel, Unsupported
from ..reference.bounds.precision import FORMATS
from .backends.backend import Backend, with_refs
from .large.judging import judge_all, judge_in_blocks
from .ledger import Entry
from .ledger_matching import LedgerMatcher
from .oracle import Oracle, precisions
from .problems import Problem
from .verdict import Verdict, judge

NO_GRADIENT = "no gradient"
KNOWN_CALL = "one of its calls has a known defect"
NARROW_CALL = "one of its calls is known to compute in a half type"
NARROWER = {"float64": "float32", "float32": "tf32"}
TRIES, TRIED_ELEMENTS = 64, 2**22
"""A fault of a random kernel may show in only some calls. These limit the calls for one case."""


def run_case(
    oracle: Oracle, backend: Backend, ledger: Sequence[Entry] = (), tries: int = TRIES
) -> Verdict:
    """Run and judge a case. A random call is made up to `tries` times, until something is wrong."""
    started = time.perf_counter()
    verdict, case = run_once(oracle, backend, ledger), oracle.case
    if oracle.is_random_call:
        for _ in range(1, min(tries, TRIED_ELEMENTS // max(case.elements, 1))):
            if verdict.judged and verdict.clean:
                verdict = run_once(oracle, backend, ledger)
    if verdict.problems and (reason := known_call(oracle, verdict, backend)):
        verdict = Verdict(skipped=reason)
    if verdict.answered and has_deadly_call(oracle, backend):
        backend.restart_if_on_cpu()
    verdict.seconds = time.perf_counter() - started
    return verdict


def has_deadly_call(oracle: Oracle, backend: Backend) -> bool:
    """Say whether a program has a call that is known to crash, and so may have spoilt the heap."""
    for op, case in oracle.op.calls_in(oracle.case):
        call, own = Oracle(op, case), backend.known_crashes.get(op.name, ())
        if any(entry.covers(call.features, case) for entry in own):
            return True
    return False


def known_call(oracle: Oracle, verdict: Verdict, backend: Backend) -> str | None:
    """Say why a program that failed tells nothing new, if one of its calls fails alone as known."""
    if any(p.kind == "crash" for p in verdict.problems) and has_deadly_call(oracle, backend):
        # Alone, a call may write over the heap and still return.
        return KNOWN_CALL
    for op, case in oracle.op.calls_in(oracle.case):
        call, info = Oracle(op, case), backend.info
        declared = backend.target.arithmetic(op, case.dtype)
        if wrong_values(verdict) and (declared.accumulate or declared.coordinate):
            return NARROW_CALL
        entries = [e.in_version(info) for e in backend.ledger if e.is_about(op.name, info)]
        entries = [entry for entry in entries if entry.covers(call.features, case)]
        alone = run_once(call, backend, entries) if entries else Verdict()
        if alone.unsupported and case.layouts:
            # The mode takes no view as an input, although it makes them.
            alone = run_once(Oracle(op, replace(case, layouts={}).reclassified()), backend, entries)
        if alone.known:
            return KNOWN_CALL
    return None


@np.errstate(all="ignore")
def run_once(oracle: Oracle, backend: Backend, ledger: Sequence[Entry]) -> Verdict:
    op, case = oracle.op, oracle.case
    if case.form and (found := before_form(oracle, backend, ledger)):
        return found
    sent = oracle
    if case.upstream is not None and not backend.differentiates(op):
        sent = Oracle(op, case.forward_only().reclassified())
    if sent.case.check != case.check:
        # The case is of this check only because of its backward pass.
        return Verdict(unsupported=NO_GRADIENT)
    declared = backend.target.arithmetic(op, case.working_dtype)
    is_random = op.is_random(case)
    forward, backward = precisions(case, declared, is_random)
    bounds = partial(oracle.work_out, forward, backward if sent is oracle else None)
    try:
        call, replies = backend.run(sent, ledger, bounds)
    except Unsupported as reason:
        return Verdict(unsupported=str(reason), no_kernel=isinstance(reason, NoKernel))

    in_ledger = partial(with_ledger, ledger, declared, call.first_only)
    verdict = judge_in_blocks(oracle, replies, partial(in_ledger, is_random))
    if any(problem.statistical for problem in verdict.problems):
        verdict = confirmed(verdict, sent, backend)
        if verdict.clean:
            verdict = judge_in_blocks(oracle, replies, partial(in_ledger, False))
    risky = any(
        "crash" in entry.kinds and entry.covers(oracle.features, oracle.case) for entry in ledger
    )
    problems = [*verdict.problems, *(problem for problem, _ in verdict.known)]
    if risky or any(p.kind in ("accepted", "mutated") or (p.form and case.moved) for p in problems):
        # It may have written out of bounds, which must not be blamed on a later case.
        backend.restart_if_on_cpu()
    return verdict


def before_form(oracle: Oracle, backend: Backend, ledger: Sequence[Entry]) -> Verdict | None:
    """Return the verdict of a case if its form is not offered, or its plain call does not pass."""
    try:
        with_refs(backend.target, oracle.op, oracle.case)
    except Unsupported as reason:
        return Verdict(unsupported=str(reason), no_kernel=isinstance(reason, NoKernel))
    plain = run_once(oracle.plain, backend, ledger)
    return None if plain.judged and plain.clean else plain


def with_ledger(
    ledger: Sequence[Entry],
    declared: Arithmetic,
    first_only: bool,
    is_random: bool,
    oracle: Oracle,
    replies: list[Reply],
) -> Verdict:
    """Judge the replies to a call, or to one block of it, and set apart what is known."""
    case = oracle.case
    first = judge(oracle, replies, first_only, *precisions(case, declared, is_random))
    if first.clean:
        return first

    @cache
    def judged_in(arithmetic: Arithmetic, random: bool) -> Verdict:
        verdict = first
        if (arithmetic, random) != (declared, is_random):
            verdict = judge(oracle, replies, first_only, *precisions(case, arithmetic, random))
        marked = [msgspec.structs.replace(p, form=case.form or "") for p in verdict.problems]
        return replace(verdict, problems=marked)

    def diagnosed(problem: Problem, random: bool) -> Problem:
        """Mark a wrong value that would be right in a narrower format."""
        format = narrower(case.working_dtype, declared)
        # For a program that would be as dear as the verdict, and waits for the smallest case.
        if problem.kind == "value" and format and not (oracle.op.traced or case.form):
            lower = judged_in(declared.narrowed(format), random)
            if lower.judged and all(p.output != problem.output for p in lower.problems):
                return msgspec.structs.replace(problem, right_in=format)
        return problem

    def matched(random: bool) -> Verdict:
        found = judged_in(declared, random)
        matcher = LedgerMatcher(oracle, declared, partial(judged_in, random=random))
        verdict = replace(found, problems=[], known=[])
        for problem in found.problems:
            known, left = matcher.split(problem, ledger)
            verdict.known += known
            verdict.problems += [diagnosed(left, random)] if left else []
        return verdict

    # The expected error is never above the worst case, so a result within it has passed both.
    if not (is_random and wrong_values(judged_in(declared, True))):
        return matched(is_random)
    if wrong_values(judged_in(declared, False)):
        return matched(False)
    verdict = matched(True)
    marked = [msgspec.structs.replace(p, statistical=p.kind == "value") for p in verdict.problems]
    return replace(verdict, problems=marked)


def wrong_values(verdict: Verdict) -> set[str]:
    return {problem.output for problem in verdict.problems if problem.kind == "value"}


def confirmed(verdict: Verdict, oracle: Oracle, backend: Backend) -> Verdict:
    """Keep the failures of the expected-error test that come back when the data are shuffled.

    That gives other roundings, and undoes any order in the data: partial sums of sorted terms grow
    larger than the test expects.
    """
    op, wrong = oracle.op, set()
    case = op.shuffled(oracle.case, np.random.default_rng(0))
    if op.refusal(case.args) is None:
        declared, again = backend.target.arithmetic(op, case.working_dtype), Oracle(op, case)
        with suppress(Unsupported):
            call, replies = backend.run(again)
            passes = precisions(case, declared, random=True)
            wrong = wrong_values(judge_all(again, replies, call.first_only, *passes))
    problems = [each for each in verdict.problems if not each.statistical or each.output in wrong]
    return replace(verdict, problems=problems)


def narrower(dtype: str, declared: Arithmetic) -> str | None:
    """Return the next format down from the declared one, or for a half type the type itself."""
    if dtype in NARROWER:
        return NARROWER.get(declared.accumulate if declared.accumulate in FORMATS else dtype)
    return dtype if dtype in FORMATS else None
