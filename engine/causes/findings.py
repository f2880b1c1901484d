"""Writing up a failing case as a finding."""

import hashlib
import re
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import ExitStack, suppress

import msgspec
import numpy as np
from msgspec.structs import replace

from ...reference.arguments import Array, in_double, is_floating
from ...reference.bounds.precision import Precision
from ..backends.backend import Backend, Target, gradient_order, with_refs
from ..case import Case
from ..explain.diagnosis import explain
from ..features import features, satisfies
from ..files.stored import dump_case, load_case
from ..forms import FORMS
from ..judge import shown
from ..ledger import Entry, framework_of, without_mode
from ..oracle import Oracle
from ..outputs import is_forward
from ..problems import Problem, joined_deviations
from ..results import CallSource, Explanation, FindingRecord
from ..run_case import run_case
from ..spec import Features, OpSpec
from ..verdict import Verdict
from ..vocabulary import DTYPES
from .groups import Cause
from .prose import in_prose
from .separate import Conditions
from .triggers import unusual, unusual_features

AGREES = "agrees with the reference"
ORDINARY = 1e4
"""The largest number of a tensor of everyday data lies within this factor of 1."""
SUSPECT = ", so the reference is a suspect too"


def basic_finding(
    op: OpSpec,
    backend: str,
    target: Target,
    case: Case,
    problem: Problem,
    *,
    dtypes: Iterable[str] = (),
    failures: int = 1,
    trigger: Conditions | None = None,
    entry: Entry | None = None,
    suffix: str = "",
) -> FindingRecord:
    """Return a finding with everything that is known without calling a backend again."""
    case = case if problem.form else Oracle(op, case).plain.case
    stored, seen = dump_case(case), {case.dtype, *dtypes}
    identity = msgspec.json.encode([stored, problem.kind, problem.output, entry and entry.id])
    name = f"{op.name}-{backend[:40]}-{hashlib.sha256(identity).hexdigest()[:6]}{suffix}"
    name = re.sub(r"[^\w.]+", "-", name, flags=re.ASCII)
    conditions = (
        entry.when if entry else [unusual_features(op, case) if trigger is None else trigger]
    )
    return FindingRecord(
        id=name,
        op=op.name,
        backend=backend,
        dtype=case.dtype,
        dtypes=tuple(dtype for dtype in DTYPES if dtype in seen),
        check=(case.forward_only().reclassified() if is_forward(problem.output) else case).check,
        kind=problem.kind,
        known=entry is not None,
        message=problem.message,
        repro=f"repro/{name}.py",
        case=f"repro/{name}.json",
        problem=problem,
        call=printed(op, target, case),
        stored=stored,
        failures=failures,
        trigger=trigger or {},
        defect=entry.id if entry else None,
        conditions=tuple(map(dict, conditions)),
        features=features(op, case),
        only=None if trigger is None else in_prose(op, trigger),
        far_from_one=any(
            map(is_far_from_one, (x for n, x in case.tensors.items() if n not in case.extras))
        ),
    )


def is_far_from_one(x: Array) -> bool:
    largest = float(abs(in_double(x)).max(initial=0)) if is_floating(x) else 0
    return largest > ORDINARY or 0 < largest < 1 / ORDINARY


def printed(op: OpSpec, target: Target, case: Case) -> CallSource:
    native = with_refs(target, op, case)
    result = (
        None if case.broken or native.first_only else op.results(Oracle(op, case).plain.case.args)
    )
    call, length = target.printed(op, native), len(result) if isinstance(result, tuple) else 0
    if driver := native.driver:
        groups = ", ".join(f"[{', '.join(names)}]" for names in driver.tensors)
        source = f"{driver.name}(lambda {', '.join(driver.inputs)}: {call.source}, {groups})"
        preamble = "\n\n\n".join(filter(None, [call.preamble, driver.source])) + "\n\n"
        with np.errstate(all="ignore"):
            length = FORMS[driver.name].answers(op, case, Precision.of(case.dtype)).length or 0
        call = replace(call, source=source, preamble=preamble)
    return replace(
        call,
        length=length,
        mutates=native.mutates,
        differentiable=tuple(gradient_order(op, case)) if call.vjp_source else (),
        random=Oracle(op, case).is_random_call,
    )


def of_cause(op: OpSpec, backend: str, target: Target, cause: Cause) -> FindingRecord:
    finding = basic_finding(
        *(op, backend, target, cause.case, cause.problem),
        dtypes=cause.dtypes,
        failures=cause.dtypes.total(),
        trigger=None if cause.guessed else cause.signature.conditions,
    )
    finding = replace(finding, intermittent=cause.intermittent, origin=cause.origin)
    finding = with_extent(finding, op, cause)
    return replace(finding, kind="unstable", confirmed=False) if cause.unstable else finding


def with_extent(finding: FindingRecord, op: OpSpec, cause: Cause) -> FindingRecord:
    """Add what a ledger entry needs to cover every failure of the cause."""
    return replace(
        finding,
        deviations=cause.deviations,
        outputs=tuple(sorted(cause.outputs)),
        strays=strays(op, finding, [cause.features, *cause.seen]),
    )


def strays(op: OpSpec, finding: FindingRecord, seen: Sequence[Features]) -> tuple[Conditions, ...]:
    """Return classes of cases for the failures that lie outside the finding's own."""
    found: list[Conditions] = []
    if finding.kind == "hang":
        # The run skipped the cases that have what its hangs have in common.
        seen = [dict(set.intersection(*(set(case.items()) for case in seen[1:] or seen))), *seen]
    # The class of a plain case also takes in those that only have more unusual features.
    for case in sorted(seen, key=lambda case: len(unusual(op, case))):
        if not any(satisfies(case, each) for each in (*finding.classes, *found)):
            found.append(unusual(op, case))
    return tuple(found)


def seen_in(finding: FindingRecord, more: Collection[str], failures: int) -> FindingRecord:
    dtypes = tuple(dtype for dtype in DTYPES if dtype in finding.dtypes or dtype in more)
    return replace(finding, dtypes=dtypes, failures=failures)


def absorbed(kept: FindingRecord, other: FindingRecord) -> FindingRecord:
    """Return `kept`, with the failures of `other` added to its own."""
    whole = seen_in(kept, other.dtypes, kept.failures + other.failures)
    deviations = joined_deviations(kept.deviations, other.deviations)
    parts = () if kept.known else (*parts_of(kept), *parts_of(other))
    return replace(whole, deviations=deviations, parts=parts)


def parts_of(finding: FindingRecord) -> tuple[FindingRecord, ...]:
    gist = replace(finding.explanation, trace=None, maps=None, arrows=None)
    return finding.parts or (replace(finding, explanation=gist),)


def investigated(
    finding: FindingRecord,
    op: OpSpec,
    backend: Backend,
    backends: Sequence[Backend],
    related: Iterable[Case] = (),
    fits: Callable[[Case], bool] = lambda case: True,
) -> FindingRecord:
    """Add an explanation to the finding, and what the other backends return for its case."""
    case, problem = load_case(finding.stored), finding.problem
    others = [other for other in backends if other is not backend and not other.info.slow]
    opinions, explanation = {}, Explanation()
    # A finding that cannot be explained is still a finding.
    with suppress(Exception), ExitStack() as stack:
        eager = without_mode(backend.name)
        if backend.eager and not finding.known and all(x.name != eager for x in others):
            others.insert(0, started := backend.eager())
            stack.callback(started.worker.close)
        opinions = second_opinions(Oracle(op, case), problem, backend, others)
    with suppress(Exception):
        explanation = explain(op, backend, case, problem, related, fits)
    return replace(
        finding,
        others=opinions,
        explanation=explanation,
        bug_report=f"repro/{finding.id}.md",
        ledger_entry=None if finding.known else f"repro/{finding.id}.toml",
    )


def second_opinions(
    oracle: Oracle, problem: Problem, backend: Backend, others: Sequence[Backend]
) -> dict[str, str]:
    ours = run_case(oracle, backend) if others and problem.kind == "value" else Verdict()

    def doubt(other: Backend) -> str:
        """Another mode or device of one framework is no second witness."""
        return "" if framework_of(other.name) == framework_of(backend.name) else SUSPECT

    return {x.name: opinion(run_case(oracle, x), ours, problem, doubt(x)) for x in others}


def opinion(theirs: Verdict, ours: Verdict, problem: Problem, doubt: str) -> str:
    if not theirs.judged:
        return f"cannot tell ({theirs.why_not_judged})"
    a, b = ours.arrays.get(problem.output), theirs.arrays.get(problem.output)
    elementwise = problem.kind == "value" and not problem.residual
    if elementwise and a is not None and b is not None and a.shape == b.shape:
        at, bound = problem.elements[-1].index, problem.answers[0].bound
        gives = f"gives {shown(b[at], b.dtype.name)}"
        if all(p.output != problem.output or p.kind == "dtype" for p in theirs.problems):
            return f"{gives}, and {AGREES}" if len(problem.elements) == 1 else AGREES
        if np.isclose(in_double(a)[at], in_double(b)[at], rtol=0, atol=2 * bound, equal_nan=True):
            return f"{gives} as well{doubt}"
    if theirs.clean:
        return "refuses it" if theirs.refused else AGREES
    if any(other.kind == problem.kind == "accepted" for other in theirs.problems):
        return f"accepts it too{doubt}"
    return f"fails as well: {theirs.problems[0].message}"
