"""The benchmark kernels, as `opdiff.check` takes them."""

from collections.abc import Callable
from typing import Any

from kernels import CORRECT, FAULTY, Kernel

from opdiff._kernel import prepared
from opdiff.engine.case import Case
from opdiff.engine.oracle import Oracle
from opdiff.engine.run_case import run_case

BY_NAME = {kernel.name: kernel for kernel in CORRECT + FAULTY}


def options(kernel: Kernel) -> dict[str, Any]:
    """Only what describes the kernel. Every setting of the check itself keeps its default."""
    names = ("tensors", "vjp", "accumulate", "dtypes", "where", "checks")
    return {name: getattr(kernel, name) for name in names}


def first_failure(kernel: Kernel, seed: int = 0, **settings: Any) -> Case | None:
    return first_failing(
        kernel.op, kernel.fn, kernel.kind, seed=seed, **options(kernel), **settings
    )


def first_failing(op: str, fn: Callable[..., Any], first: str = "", **settings: Any) -> Case | None:
    """Among the cases of `opdiff.check`. The check named `first` goes first, which saves time."""
    with prepared(op, fn, **settings) as (domain, backend, chosen):
        for check, dtype in sorted(chosen.cells(domain.op), key=lambda cell: cell[0] != first):
            count = chosen.count(domain.op, check, dtype)
            for _, case in domain.cases(check, dtype, chosen.seed, count):
                if run_case(Oracle(domain.op, case), backend).problems:
                    return case
    return None


def passes(kernel: Kernel, case: Case) -> bool:
    with prepared(kernel.op, kernel.fn, isolate=False, **options(kernel)) as (domain, backend, _):
        verdict = run_case(Oracle(domain.op, case), backend)
    return verdict.judged and verdict.clean
