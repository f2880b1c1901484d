"""Writing up a failing case as a finding."""

import hashlib
import re
from collections.abc import Iterable, Sequence

import msgspec
import numpy as np

from .backend import Backend, with_refs
from .case import Case
from .ledger import Entry
from .operator import Operator
from .results import Finding, Problem
from .separate import Conditions
from .stored import dump_case
from .trial import trial
from .verdict import Oracle, Verdict
from .vocabulary import DTYPES, Kind

AGREES = "agrees with the reference"
SAME_ANSWER = "gives the same answer, so the reference is a suspect too"


def write_up(
    op: Operator,
    backend: Backend,
    others: Sequence[Backend],
    case: Case,
    problem: Problem,
    *,
    dtypes: Iterable[str],
    failures: int,
    trigger: Conditions,
    kind: Kind | None = None,
    entry: Entry | None = None,
) -> Finding:
    stored, seen = dump_case(case), {case.dtype, *dtypes}
    digest = hashlib.sha256(
        msgspec.json.encode([stored, problem.kind, problem.output, entry and entry.id])
    )
    name = re.sub(
        r"[^\w.]+", "-", f"{op.name}-{backend.name[:40]}-{digest.hexdigest()[:6]}", flags=re.ASCII
    )
    return Finding(
        id=name,
        op=op.name,
        backend=backend.name,
        dtype=case.dtype,
        dtypes=tuple(dtype for dtype in DTYPES if dtype in seen),
        check=case.check,
        kind=kind or problem.kind,
        known=entry is not None,
        message=problem.message,
        repro=f"repro/{name}.py",
        case=f"repro/{name}.json",
        problem=problem,
        call=backend.target.printed(op, with_refs(backend.target.native(op, case), case)[0]),
        stored=stored,
        failures=failures,
        trigger=trigger,
        others=second_opinions(Oracle(op, case), problem, backend, others),
        defect=entry.id if entry else None,
    )


def second_opinions(
    oracle: Oracle, problem: Problem, backend: Backend, others: Sequence[Backend]
) -> dict[str, str]:
    ours = trial(oracle, backend) if others and problem.kind == "value" else Verdict()
    return {other.name: opinion(trial(oracle, other), ours, problem) for other in others}


def opinion(theirs: Verdict, ours: Verdict, problem: Problem) -> str:
    if not theirs.judged:
        return f"cannot tell ({theirs.unsupported or theirs.skipped})"
    if theirs.clean:
        return "refuses it" if problem.kind == "accepted" else AGREES
    a, b = ours.arrays.get(problem.output), theirs.arrays.get(problem.output)
    if problem.kind == "value" and a is not None and b is not None and a.shape == b.shape:
        at, bound = problem.elements[-1].index, problem.answers[0].bound
        if np.isclose(float(a[at]), float(b[at]), rtol=0, atol=2 * bound, equal_nan=True):
            return SAME_ANSWER
    if any(other.kind == problem.kind == "accepted" for other in theirs.problems):
        return "accepts it too, so the reference is a suspect too"
    return f"fails as well: {theirs.problems[0].message}"
