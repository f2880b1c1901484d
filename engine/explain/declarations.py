"""Finding what a kernel would have to declare for a wrong result to be right."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from ...adapters.native import FLOATS, HALF_FLOATS, Arithmetic
from ...reference.arguments import Array, is_floating
from ...reference.bounds.precision import OWN
from ..backends.backend import Backend
from ..case import UPSTREAM, Case
from ..large.judging import judge_all
from ..oracle import Oracle, precisions
from ..spec import OpSpec

DECLARATIONS = ("tf32", "fast_math", "flush_subnormals")
"""The one that excuses most comes first."""
KEPT = 32
"""About so many elements of a probe's first tensor are not zero."""
SMALLER = 2**-8

Test = Callable[[Collection[str]], bool]


def explaining(
    op: OpSpec, backend: Backend, output: str, failures: Sequence[Case], refills: Iterable[Case]
) -> tuple[str, ...]:
    """Return declarations, none of them needless, with which `output` is right in all `failures`.

    The first is the one that is reported, and `refills` are that call on other data. If nothing can
    make one of those right, the first has another cause, and only happens to fit a declaration.
    """
    tests: list[Test] = []
    for case in chain(failures, refills, () if op.traced else exact_in_tf32(op, failures[0])):
        tests.append(right_with(op, backend, case, output))
        if not tests[-1](DECLARATIONS):
            return ()
    if (tests := tests[: len(failures)])[0](()):
        return ()
    needed: tuple[str, ...] = DECLARATIONS
    for name in DECLARATIONS:
        fewer = tuple(other for other in needed if other != name)
        needed = fewer if all(test(fewer) for test in tests) else needed
    return needed


def exact_in_tf32(op: OpSpec, case: Case) -> Iterator[Case]:
    """Yield the call with short sums of numbers that TF32 holds, where it excuses nothing."""
    rng = np.random.default_rng(0)
    tensors: dict[str, Array] = {}
    for name in case.data_of([*op.data, UPSTREAM]):
        if is_floating(x := case.tensors[name]) and case.layouts.get(name) != "expanded":
            kept = rng.random(x.shape) * x.size < (x.size if tensors else KEPT)
            tensors[name] = np.asarray(kept * rng.integers(1, 2048, x.shape) / 2048, x.dtype)
    if op.refusal((other := case.with_tensors(tensors)).args) is None:
        yield other


def scaled_down(op: OpSpec, case: Case) -> Iterator[Case]:
    """Yield the call with smaller values in the tensors that hold data of either sign."""
    tensors = {name: case.tensors[name] for name in case.data_of(op.data)}
    signed = {
        name: (x.astype(np.float64) * SMALLER).astype(x.dtype)
        for name, x in tensors.items()
        if x.dtype.name in FLOATS
        and (x > 0).any()
        and (x < 0).any()
        and (x.dtype != np.float16 or abs(x).max() > 1 / 8)
    }
    if signed and op.refusal((other := case.with_tensors(signed)).args) is None:
        yield other


def right_in(op: OpSpec, backend: Backend, case: Case, output: str, format: str) -> bool:
    """Return whether an output would be right, and mostly judged, with every step in `format`."""
    oracle, declared = Oracle(op, case), backend.target.arithmetic(op, case.working_dtype)
    call, replies = backend.run(oracle)
    passes = precisions(case, declared.narrowed(format))
    verdict = judge_all(oracle, replies, call.first_only, *passes)
    return verdict.shares.get(output, 0) > 1 / 2 and all(
        p.output != output for p in verdict.problems
    )


def right_with(op: OpSpec, backend: Backend, case: Case, output: str) -> Test:
    """Make the call once. Return a test of whether further declarations make its output right."""
    oracle, declared = Oracle(op, case), backend.target.arithmetic(op, case.working_dtype)
    call, replies = backend.run(oracle)

    def test(names: Collection[str]) -> bool:
        arithmetic = with_declared(declared, names, case.working_dtype)
        verdict = judge_all(oracle, replies, call.first_only, *precisions(case, arithmetic))
        # Other data may lie outside what the kernel takes, so an error on them says nothing.
        return not any(
            p.output == output and p.kind in ("value", "shape") for p in verdict.problems
        )

    return test


def with_declared(arithmetic: Arithmetic, names: Collection[str], dtype: str) -> Arithmetic:
    # Half data lose nothing in TF32, and in float64 it would also excuse all of float32's errors.
    format = dtype if arithmetic.accumulate in (None, OWN) else arithmetic.accumulate
    takes_tf32 = dtype not in HALF_FLOATS and format == "float32"
    more = Arithmetic.declared(dtype, "tf32") if "tf32" in names and takes_tf32 else arithmetic
    return replace(
        more,
        flush_subnormals=arithmetic.flush_subnormals or "flush_subnormals" in names,
        fast_math=arithmetic.fast_math or "fast_math" in names,
    )
