"""Judged cases a second, beside the tests that one would write without opdiff."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from functools import partial
from statistics import mean
from typing import Any
from unittest.mock import patch

import opdiff
from opdiff._kernel import prepared
from opdiff.engine import checks

from .figures import Figure, on_one_thread, quickest

CASES = 1000
FORWARD: dict[str, Any] = {"tensors": "torch", "dtypes": ["float32"], "checks": ["forward"]}


def checked(op: str, fn: Callable[..., Any], cases: int, isolate: bool) -> int:
    result = opdiff.assert_conforms(op, fn, examples=cases, isolate=isolate, **FORWARD)
    return result.cases


def elements(op: str, fn: Callable[..., Any]) -> float:
    with prepared(op, fn, isolate=False, **FORWARD) as (domain, _, _):
        return mean(case.elements for _, case in domain.cases("forward", "float32", 0, CASES))


def small_only() -> AbstractContextManager[object]:
    """No size ladder, which leaves opdiff's cases about as large as its peers'."""
    return patch.object(checks, "SIZE_ROUND", ("small",))


def checked_small(op: str, fn: Callable[..., Any]) -> int:
    with small_only():
        return checked(op, fn, CASES, isolate=False)


def rivalry(op: str, fn: Callable[..., Any]) -> Iterator[Figure]:
    from . import peers

    own = [partial(checked, op, fn, CASES, isolate) for isolate in (False, True)]
    own.append(partial(checked_small, op, fn))
    others = [partial(peer, op, CASES) for peer in (peers.plain_hypothesis, peers.fixed_samples)]
    # This first round also pays for the imports.
    counts, (drawn, fixed) = [each() for each in own], [each() for each in others]
    seconds = quickest(*own, *others, rounds=3)
    here, isolated, small, plain, looped = (
        count / time for count, time in zip([*counts, len(drawn), len(fixed)], seconds, strict=True)
    )
    with small_only():
        few = f"{small:,.0f}/s of {elements(op, fn):,.0f} elements"
    ours = f"{here:,.0f}/s of {elements(op, fn):,.0f} elements"
    theirs = f"{plain:,.0f}/s of {mean(drawn):,.0f}"
    yield Figure(f"{op} against plain Hypothesis", here / plain, "×", f"{ours}; {theirs}", least=3)
    yield Figure("  with small cases only", small / plain, "×", f"{few}; {theirs}", least=10)
    basis = f"{ours}; {looped:,.0f}/s of {mean(fixed):,.0f}"
    yield Figure("  against OpInfo samples", here / looped, "×", basis)
    basis = f"{isolated:,.0f}/s; {here:,.0f}/s"
    yield Figure("  through a worker", 100 * isolated / here, "%", basis, least=70)


def cases_a_second() -> Iterator[Figure]:
    """Judged forward cases a second in float32, on one core, with their mean size"""
    from . import peers

    with on_one_thread():
        for op, fn in peers.FUNCTIONS.items():
            yield from rivalry(op, fn)
