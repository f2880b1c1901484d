"""Tracing an element of a gradient: the outputs that depend on it. It suits any operator."""

from contextlib import suppress

import numpy as np

from ...reference.bounds.precision import Precision
from ..case import UPSTREAM, Case
from ..explainer import MOST_TERMS, Index, place, table
from ..judge import element_name
from ..operator import REFUSALS, Operator
from ..results import Element, Trace

ALL_TRIED = 32
"""Up to this many outputs, each is asked for its derivative."""


def trace_gradient(op: Operator, case: Case, element: Element) -> tuple[Trace, Index | None]:
    """Also gives the output with the largest term."""
    assert case.upstream is not None and op.expect_gradient is not None
    args, upstream = op.complete(case.args), case.upstream.astype(np.float64)
    readers = (
        np.arange(upstream.size) if upstream.size <= ALL_TRIED else moved_by(op, case, element)
    )
    terms, unweighted = [], None
    for flat in readers[:ALL_TRIED]:
        index, alone = (
            tuple(map(int, np.unravel_index(flat, upstream.shape))),
            np.zeros_like(upstream),
        )
        alone[index] = 1
        gradients = op.expect_gradient(Precision.of("float64"), alone, **args)
        if derivative := gradients[element.output].value[element.index]:
            terms.append((index, derivative, upstream[index]))
    name, argument = element_name(element), place(element.output, element.index)
    if not terms:
        # A point of a grid, say, still belongs to an output where its derivative is zero.
        for flat in moved_by(op, case, element)[:1]:
            unweighted = tuple(map(int, np.unravel_index(flat, upstream.shape)))
        return Trace((f"no output changes with {argument}, so {name} is 0",)), unweighted
    step = f"{name} adds up, over the outputs, the derivative by {argument} times {UPSTREAM}"
    rows = [(place("out", index), derivative, up) for index, derivative, up in terms]
    rows += [("…",) * 3] * (len(readers) > ALL_TRIED and len(rows) <= MOST_TERMS)
    largest = max(terms, key=lambda term: np.nan_to_num(abs(term[1] * term[2]), nan=np.inf))
    return Trace((step,), table(("output", "derivative", UPSTREAM), rows)), largest[0]


def moved_by(op: Operator, case: Case, element: Element) -> np.ndarray:
    """The flat positions of the outputs that change when the element does."""
    out = op.out(case.args)
    changed = np.zeros(out.shape, bool)
    x = case.tensors[element.output].astype(np.float64)
    value = float(np.nan_to_num(x[element.index], posinf=0, neginf=0))
    for other in (value + max(abs(value), 1), value - max(abs(value), 1)):
        x[element.index] = other
        # The step may leave the operator's domain.
        with suppress(*REFUSALS):
            moved = op.out(case.with_tensors({element.output: x}).args)
            changed = changed | ((moved != out) & ~(np.isnan(moved) & np.isnan(out)))
    return np.flatnonzero(changed)
