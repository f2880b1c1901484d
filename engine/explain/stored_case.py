"""Explaining one stored case: what each backend returns, and how the reference computes it."""

from dataclasses import dataclass

import numpy as np

from ...reference.arguments import in_double
from ..backends.backend import Backend
from ..case import Case
from ..job import Job
from ..judge import allowed_answers, element_name, listed, shown
from ..oracle import Oracle
from ..problems import Element
from ..replay import replay
from ..results import Explanation, Results
from ..run_case import run_case
from ..spec import OpSpec
from .diagnosis import traced


@dataclass(frozen=True)
class CaseExplanation:
    case: Case
    results: Results
    passes: dict[str, str]
    """What each backend without a finding did."""
    reference: Explanation
    """The trace of the worst element, if no finding has one."""
    refusal: str | None
    """Why the call is invalid, if it is."""


def explain_case(job: Job, case: Case) -> CaseExplanation:
    op = job.load(case.op)
    with job.opened() as backends:
        outcome = replay(job, [case], backends)
        failing = {finding.backend for finding in outcome.findings}
        passed = {b.name: passing(op, case, b) for b in backends if b.name not in failing}
    reference = Explanation()
    small = not (case.broken or case.form) and not op.large(case.args)
    if small and not any(f.explanation.trace for f in outcome.findings):
        out = op.out(case.args)
        first = Element("out", (0,) * out.ndim) if out.size else None
        if element := next((element for _, element in passed.values() if element), first):
            reference = traced(op, case, element)
    results = job.results([([b.info for b in backends], outcome)], 0, complete=True)
    passes = {name: words for name, (words, _) in passed.items()}
    return CaseExplanation(
        case, results, passes, reference, op.refusal(Oracle(op, case).plain.case.args)
    )


def passing(op: OpSpec, case: Case, backend: Backend) -> tuple[str, Element | None]:
    """Describe a result without a finding, and return the element nearest to its bound."""
    verdict = run_case(Oracle(op, case), backend)
    if not verdict.judged:
        return f"was not judged ({verdict.why_not_judged})", None
    if not verdict.clean:
        return "passed once, and failed the second time", None
    if verdict.refused:
        return "refuses the call, as it should", None
    if verdict.accuracy.unsampled:
        return "agrees with the reference in a sample of its elements", None
    candidates = []
    with np.errstate(all="ignore"):
        for name, got in verdict.arrays.items() if verdict.expected else ():
            expected = verdict.expected[name]
            if got.size and got.shape == expected.value.shape and not expected.residuals:
                share = abs(in_double(got) - expected.value) / expected.error
                # Beyond its bound, an element that passed took another allowed answer.
                share = np.where(share <= 1, share, 0)
                at = int(share.argmax())
                element = Element(name, tuple(map(int, np.unravel_index(at, got.shape))))
                words = (
                    f"{element_name(element)} = {shown(got.flat[at], got.dtype.name)}, "
                    f"expected {listed(allowed_answers(expected, at))}"
                )
                candidates.append((float(share.flat[at]), words, element))
    if not candidates:
        return "agrees with the reference", None
    _, words, element = max(candidates, key=lambda candidate: candidate[0])
    return f"agrees with the reference; its worst element is {words}", element
