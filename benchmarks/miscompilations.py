"""How many planted miscompilations do the programs of a hunt show, and with what false alarms?

    python benchmarks/miscompilations.py [--seconds N] [--seed S]

First one process hunts programs on torch+compile, and keeps every case. That gives the false
alarms, also those of `assert_close` between eager and compiled. Then each fault is planted in each
of those programs as a rewrite, which eager torch runs, and both tests judge the result.
"""

import argparse
import time
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from unittest.mock import patch

import numpy as np
import torch
from miscompiled import FAULTS, Miscompilation

from opdiff._job import make_job
from opdiff.adapters.native import Arithmetic, Unsupported
from opdiff.adapters.torch.runtime import RUNTIME
from opdiff.adapters.wire import Tensor
from opdiff.cases import catalogue
from opdiff.engine.backends.backend import Backend
from opdiff.engine.case import Case
from opdiff.engine.graphs.spec import GraphSpec
from opdiff.engine.graphs.text import lines_of
from opdiff.engine.hunt.plan import Plan
from opdiff.engine.hunt.worker import run_batch
from opdiff.engine.oracle import Oracle, precisions
from opdiff.engine.run_case import run_case
from opdiff.engine.spec import REFUSALS
from opdiff.engine.tally import Tally
from opdiff.engine.verdict import Verdict, judge
from opdiff.reference.arguments import Array
from opdiff.reports.text import call_lines


def hunted(seconds: float, seed: int) -> list[tuple[Case, Verdict]]:
    job, seen = make_job(["programs"], ["torch+compile"], seed=seed), []
    plan, started = Plan(job), time.monotonic()

    def note(tally: Tally, origin: object, oracle: Oracle, verdict: Verdict) -> None:
        seen.append((oracle.case, replace(verdict, expected={})))

    with patch.object(Tally, "add", note):
        while time.monotonic() < started + seconds and (planned := plan.next()):
            result = run_batch(job, planned[1], {}, ())
            plan.note(*planned, result.judged, result.pairs)
    return seen


def differ(eager: Mapping[str, Array], other: Mapping[str, Array]) -> bool:
    """Return whether `assert_close` raises, with its default tolerances and NaN equal to NaN."""
    for name in eager.keys() & other.keys():
        sent = (Tensor.of(np.array(each[name])) for each in (other, eager))
        try:
            torch.testing.assert_close(
                *(RUNTIME.load(x.data, x.dtype) for x in sent), equal_nan=True
            )
        except AssertionError:
            return True
    return False


@np.errstate(all="ignore")
def with_fault(fault: Miscompilation, oracle: Oracle, backend: Backend) -> Verdict | None:
    """Run a program with a fault, if the fault fits and keeps the results' shapes and types."""
    op, case = oracle.op, oracle.case
    assert isinstance(op, GraphSpec)
    right = op.answers_for(case.args)
    with suppress(*REFUSALS, Unsupported):
        if calls := fault.planted(right.lowering):
            args = {**case.args, "calls": list(lines_of(calls, right.graph.returned))}
            forms = (
                [(x.dtype, x.shape) for x in each.program.outputs.values()][: right.program.length]
                for each in (right, op.answers_for(args))
            )
            if next(forms) == next(forms):
                request = backend.request(op, replace(case, args=args))
                replies = backend.call(replace(request, updates=op.updated(case)), 60)
                verdict = judge(oracle, replies, False, *precisions(case, Arithmetic()))
                return None if any(p.kind != "value" for p in verdict.problems) else verdict
    return None


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--seconds", type=float, default=300)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    seen, op = hunted(args.seconds, args.seed), catalogue.load("program")
    alarms, fitted, ours, theirs = (Counter[str]() for _ in range(4))
    with make_job(["programs"], ["torch"]).opened() as (backend,):
        for case, compiled in seen:
            eager = run_case(oracle := Oracle(op, case), backend)
            if compiled.problems:
                alarms[f"opdiff, where eager is {'wrong too' if eager.problems else 'right'}"] += 1
                print(*call_lines(case, 0), compiled.problems[0].message, "", sep="\n")
            elif differ(eager.arrays, compiled.arrays):
                how = "within the tolerance" if compiled.judged else "not judged"
                alarms[f"assert_close alone, on a result that is {how}"] += 1
            for fault in FAULTS if eager.judged and eager.clean else ():
                if verdict := with_fault(fault, oracle, backend):
                    fitted[fault.name] += 1
                    ours[fault.name] += bool(verdict.problems)
                    theirs[fault.name] += differ(eager.arrays, verdict.arrays)
    print(f"{'fault':56} {'cases':>6} {'opdiff':>7} {'assert_close':>13}")
    for name in (fault.name for fault in FAULTS):
        print(f"{name:56} {fitted[name]:6} {ours[name]:7} {theirs[name]:13}")
    print(f"{'found':56} {len(FAULTS):6} {len(+ours):7} {len(+theirs):13}")
    programs = len({tuple(case.args["calls"]) for case, _ in seen})
    print(f"\nAlarms without a planted fault, in {len(seen):,} cases of {programs:,} programs:")
    for what, count in sorted(alarms.items()):
        print(f"{count:6} {what}")


if __name__ == "__main__":
    main()
