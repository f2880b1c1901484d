"""Do correct kernels, and the frameworks outside the ledger, raise an alarm?

    python benchmarks/false_alarms.py [--cases N] [--examples N] [--seed S] [--only SIDE] [OP…]

Each round takes a new seed, and judges every operator in every dtype and check: once on all its
correct kernels, and once on every installed framework. The operators with long sums also get
callers' tensors, which need not be random, on the tiled kernels and on the frameworks. Rounds go
on until N calls are judged.
"""

import argparse
import multiprocessing
import os
import secrets
import sys
import time
from collections import Counter, defaultdict
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from contextlib import ExitStack
from dataclasses import replace
from itertools import count

import msgspec
import numpy as np
from kernels import CORRECT
from kernels.tiled import SOUND
from long_calls import MODEL_SIZES, callers_case
from subjects import options
from threadpoolctl import threadpool_limits

from opdiff._job import make_job
from opdiff._kernel import prepared
from opdiff.cases import catalogue
from opdiff.engine.domain import Domain
from opdiff.engine.generate import recipe_like
from opdiff.engine.op_runner import conclude
from opdiff.engine.oracle import Oracle
from opdiff.engine.results import Outcome
from opdiff.engine.run import run_operator
from opdiff.engine.run_generated import run_generated
from opdiff.engine.selection import Selection
from opdiff.reports.text import described

EXAMPLES = 60
CALLERS_SHARE = 25
"""The calls with a caller's tensors, for each example of a cell."""


def on_kernels(name: str, seed: int, examples: int = EXAMPLES) -> Outcome:
    """The kernels of one operator and domain share each case, and its reference."""
    op, whole = catalogue.load(name), Outcome()
    with ExitStack() as stack, threadpool_limits(1):
        backends = defaultdict(list)
        for kernel in (kernel for kernel in CORRECT if kernel.op == name):
            setup = prepared(name, kernel.fn, isolate=False, **options(kernel))
            domain, backend, selection = stack.enter_context(setup)
            info = msgspec.structs.replace(backend.info, name=kernel.name)
            for dtype in selection.dtypes:
                backends[dtype, kernel.where, selection.checks, domain.op.writes].append(
                    replace(backend, info=info)
                )
        for (dtype, where, checks, writes), able in backends.items():
            selection = Selection((dtype,), checks, examples, seed, named=frozenset([dtype]))
            part = run_generated(
                Domain(replace(op, writes=writes), op.portable, where),
                able,
                selection,
                [],
                catalogue.load,
            )
            whole.cells += part.cells
            whole.findings += part.findings
    return whole


def on_frameworks(name: str, seed: int, examples: int = EXAMPLES) -> Outcome:
    return run_operator(make_job([name], examples=examples, seed=seed), name)[1]


def on_callers_tensors(name: str, seed: int, examples: int = EXAMPLES) -> Outcome:
    op, job, rng = catalogue.load(name), make_job([name]), np.random.default_rng(seed)
    with ExitStack() as stack, threadpool_limits(1):
        backends = list(stack.enter_context(job.opened()))
        for label, kernel in SOUND.items():
            _, own, _ = stack.enter_context(prepared(name, getattr(kernel, name), isolate=False))
            backends.append(replace(own, info=msgspec.structs.replace(own.info, name=label)))
        runners = job.runners(name, backends)
        for number in range(CALLERS_SHARE * examples):
            case = callers_case(op, rng)
            oracle, recipe = Oracle(op, case), recipe_like(op, case, f"{seed}/{number}")
            for runner in runners:
                if (verdict := runner.verdict(oracle)).problems:
                    runner.domain.remember(recipe, case)
                runner.tally.add(recipe, oracle, verdict)
        return conclude(Outcome(), runners, op.dtypes)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("ops", nargs="*", metavar="OP")
    parser.add_argument("--cases", type=int, default=1_000_000)
    parser.add_argument("--examples", type=int, default=EXAMPLES, help="a cell, in each round")
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**9), help="the first")
    parser.add_argument("--only", choices=["kernels", "frameworks", "callers"])
    args = parser.parse_args()
    sides = {"kernels": on_kernels, "frameworks": on_frameworks, "callers": on_callers_tensors}
    tasks = (
        (side, name, seed)
        for seed in count(args.seed)
        for name in catalogue.select(args.ops)
        for side in ([args.only] if args.only else sides)
        if side != "callers" or name in MODEL_SIZES
    )
    cases, known, elements, unjudged, alarms = (Counter[str]() for _ in range(5))
    started, workers, seed = time.monotonic(), os.cpu_count() or 1, args.seed
    print(f"first seed {seed}", flush=True)
    with ProcessPoolExecutor(workers, multiprocessing.get_context("spawn")) as pool:
        running: dict[Future[Outcome], tuple[str, int]] = {}
        while running or cases.total() < args.cases:
            while len(running) < workers and cases.total() < args.cases:
                side, name, seed = next(tasks)
                running[pool.submit(sides[side], name, seed, args.examples)] = side, seed
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                (side, its_seed), outcome = running.pop(future), future.result()
                for cell in outcome.cells:
                    cases[side] += cell.cases
                    known[side] += cell.known
                    elements[side] += cell.elements
                    unjudged[side] += cell.not_judged
                print(f"{cases.total():,} cases", end="\r", file=sys.stderr)
                for finding in (finding for finding in outcome.findings if not finding.known):
                    alarms[side] += 1
                    print(f"seed {its_seed}, {finding.failures}×: {described(finding)}", flush=True)
    print(f"seeds {args.seed} to {seed}, {time.monotonic() - started:.0f} s")
    for side in cases:
        print(
            f"{side}: {cases[side]:,} cases, {alarms[side]} alarms, {known[side]:,} known; "
            f"{unjudged[side] / elements[side]:.1%} of {elements[side]:,} elements not judged"
        )
    raise SystemExit(1 if alarms else 0)


if __name__ == "__main__":
    main()
