"""How many cases a second does torch+compile get, beside one compilation for each case?

    python benchmarks/compiled_speed.py [OP ...]

Both ways judge the cases of a default run in float32 and bfloat16, each in a process of its own
with an empty cache. The time to start the worker is left out of both.
"""

import multiprocessing
import os
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor

from opdiff._job import make_job
from opdiff.engine.compiled import judge_compiled
from opdiff.engine.oracle import Oracle

OPERATORS = ("gelu", "gather", "sum", "avg_pool2d", "cat")
CHECKS = ("forward", "gradient", "layout", "special")
TARGET = 5


def timed(names: list[str], together: bool, cache: str) -> tuple[int, int, float]:
    """Return the judged cases, how many of those ran a call again on other data, and the time."""
    os.environ["TORCHINDUCTOR_CACHE_DIR"] = cache
    job = make_job(names, ["torch+compile"], ["float32", "bfloat16"], CHECKS, no_known=True)
    counts, chosen = [], job.selection
    with job.opened() as backends:
        started = time.monotonic()
        for (runner,) in (job.runners(name, backends) for name in job.ops):
            drawn = [
                each
                for cell in chosen.cells(runner.op)
                for each in runner.domain.cases(*cell, 0, chosen.count_on(True, runner.op, *cell))
            ]
            if together:
                judge_compiled(runner, drawn, CHECKS)
            for recipe, case in () if together else drawn:
                runner.tally.add(recipe, oracle := Oracle(runner.op, case), runner.verdict(oracle))
            counts += runner.tally.counts.values()
        seconds = time.monotonic() - started
    return sum(each.cases for each in counts), sum(each.extra for each in counts), seconds


def main() -> None:
    rates, spawn = [], multiprocessing.get_context("spawn")
    for together in (False, True):
        with tempfile.TemporaryDirectory() as cache, ProcessPoolExecutor(1, spawn) as pool:
            names = sys.argv[1:] or list(OPERATORS)
            cases, again, seconds = pool.submit(timed, names, together, cache).result()
        rates.append(cases / seconds)
        way = "shared graphs" if together else "one compilation each"
        print(f"{way}: {cases} cases ({again} on other data) in {seconds:.0f} s")
    print(f"{rates[1] / rates[0]:.1f} times as many; the target is {TARGET}")
    raise SystemExit(rates[1] < TARGET * rates[0])


if __name__ == "__main__":
    main()
