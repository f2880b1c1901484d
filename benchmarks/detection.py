"""How many faulty kernels does `opdiff.check` catch, and how many does a usual unit test?

    python benchmarks/detection.py [--seed S] [NAME…]

opdiff's side runs the cases of a default `opdiff.check`, and stops at the first that fails. The
usual test takes fixed samples of normal data in each dtype, forward and backward, and compares
them with `torch.testing.assert_close`. It gets no credit for a sample that the faulty kernel's
correct base fails as well.
"""

import argparse
import multiprocessing
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from fnmatch import fnmatch
from itertools import islice, repeat

import numpy as np
from kernels import FAULTY
from subjects import BY_NAME, first_failure, options

from opdiff._kernel import prepared
from opdiff.engine import generate
from opdiff.engine.backends.backend import Backend
from opdiff.engine.case import Case, numpy_dtype
from opdiff.engine.checks import variations
from opdiff.engine.domain import Domain
from opdiff.engine.generate import Recipe
from opdiff.engine.oracle import Oracle
from opdiff.engine.outputs import is_forward
from opdiff.engine.run_case import run_case

FIXED_SAMPLES = 20


def fixed_samples(domain: Domain, dtype: str) -> list[Case]:
    op = domain.op
    check = "gradient" if op.has_gradient(dtype) else "forward"
    plain = {"sizes": "small", "values": variations(op, check, dtype)["values"][0]}
    recipes = islice(generate.recipes(op, check, dtype, 0, domain.scope), FIXED_SAMPLES)
    batch = [Recipe(check, dtype, {**recipe.row, **plain}, recipe.seed) for recipe in recipes]
    return [case for _, case in domain.drawn(batch)]


def is_close(oracle: Oracle, backend: Backend) -> bool:
    import torch

    def as_torch(x: np.ndarray) -> torch.Tensor:
        if x.dtype.name == "bfloat16":
            return torch.tensor(x.astype(np.float32)).bfloat16()
        return torch.tensor(x)

    case, verdict = oracle.case, run_case(oracle, backend)
    if any(problem.kind in ("error", "crash", "hang") for problem in verdict.problems):
        return False
    for name, got in verdict.arrays.items():
        right = verdict.expected[name].value
        dtype = oracle.op.dtype_for(case, name, right) if is_forward(name) else case.dtype
        right = right.astype(numpy_dtype(dtype))
        try:
            torch.testing.assert_close(as_torch(got), as_torch(np.asarray(right)))
        except AssertionError:
            return False
    return True


def caught_by_fixed_samples(name: str) -> bool:
    kernel = BY_NAME[name]
    base = BY_NAME[kernel.base]
    with (
        prepared(kernel.op, kernel.fn, **options(kernel)) as (domain, faulty, chosen),
        prepared(base.op, base.fn, **options(base)) as (_, correct, _),
    ):
        cases = (case for dtype in chosen.dtypes for case in fixed_samples(domain, dtype))
        oracles = (Oracle(domain.op, case) for case in cases)
        return any(not is_close(each, faulty) and is_close(each, correct) for each in oracles)


def measure(name: str, seed: int) -> tuple[bool, bool]:
    return first_failure(BY_NAME[name], seed) is not None, caught_by_fixed_samples(name)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("names", nargs="*", default=["*"], metavar="NAME", help="a glob of kernels")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    kernels = [k for k in FAULTY if any(fnmatch(k.name, pattern) for pattern in args.names)]
    total, ours, theirs = Counter[str](), Counter[str](), Counter[str]()
    with ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn")) as pool:
        results = pool.map(measure, [kernel.name for kernel in kernels], repeat(args.seed))
        for kernel, (caught, fixed) in zip(kernels, results, strict=True):
            verdict = "caught" if caught else "MISSED"
            print(f"{kernel.name:60} {verdict:10} {'caught' if fixed else '-'}", flush=True)
            for kind in (kernel.kind, "all"):
                total[kind] += 1
                ours[kind] += caught
                theirs[kind] += fixed
    print(f"\n{'fault':10} {'kernels':>8} {'opdiff':>8} {'fixed samples':>14}")
    for kind in sorted(total, key=lambda kind: (kind == "all", kind)):
        print(f"{kind:10} {total[kind]:8} {ours[kind]:8} {theirs[kind]:14}")
    raise SystemExit(0 if ours["all"] >= 0.98 * total["all"] > 0 else 1)


if __name__ == "__main__":
    main()
