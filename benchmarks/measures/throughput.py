"""Judged cases a second, beside the tests that one would write without opdiff."""

from collections.abc import Callable, Iterator
from functools import partial
from statistics import mean
from typing import Any

import opdiff
from opdiff._kernel import prepared

from .figures import Figure, on_one_thread, quickest

CASES = 1000
FORWARD: dict[str, Any] = {"tensors": "torch", "dtypes": ["float32"], "checks": ["forward"]}


def checked(op: str, fn: Callable[..., Any], cases: int, isolate: bool) -> int:
    result = opdiff.assert_conforms(op, fn, examples=cases, isolate=isolate, **FORWARD)
    return result.cases


def elements(op: str, fn: Callable[..., Any]) -> float:
    with prepared(op, fn, isolate=False, **FORWARD) as (domain, _, _):
        return mean(case.elements for _, case in domain.cases("forward", "float32", 0, CASES))


def rivalry(op: str, fn: Callable[..., Any]) -> Iterator[Figure]:
    from . import peers

    own = [partial(checked, op, fn, CASES, isolate) for isolate in (False, True)]
    others = [partial(peer, op, CASES) for peer in (peers.plain_hypothesis, peers.fixed_samples)]
    # This first round also pays for the imports.
    counts, (drawn, fixed) = [each() for each in own], [each() for each in others]
    seconds = quickest(*own, *others, rounds=3)
    here, isolated, plain, looped = (
        count / time for count, time in zip([*counts, len(drawn), len(fixed)], seconds, strict=True)
    )
    ours = f"{here:,.0f}/s of {elements(op, fn):,.0f} elements"
    basis = f"{ours}; {plain:,.0f}/s of {mean(drawn):,.0f}"
    yield Figure(f"{op} against plain Hypothesis", here / plain, "×", basis, least=3)
    basis = f"{ours}; {looped:,.0f}/s of {mean(fixed):,.0f}"
    yield Figure(f"{op} against OpInfo samples", here / looped, "×", basis)
    basis = f"{isolated:,.0f}/s; {here:,.0f}/s"
    yield Figure(f"{op} through a worker", 100 * isolated / here, "%", basis, least=70)


def cases_a_second() -> Iterator[Figure]:
    """Judged forward cases a second in float32, on one core, with their mean size"""
    from . import peers

    with on_one_thread():
        for op, fn in peers.FUNCTIONS.items():
            yield from rivalry(op, fn)
