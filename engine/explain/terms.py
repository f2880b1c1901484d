"""Tracing an element of any operator's gradient to the outputs that depend on it."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from ...reference.arguments import Array, in_double
from ...reference.bounds.precision import Precision
from ..case import UPSTREAM, Case
from ..explainer import MOST_TERMS, Index, place, table
from ..judge import element_name
from ..problems import Element
from ..results import Trace
from ..spec import REFUSALS, OpSpec

ALL_TRIED = 32
"""With up to this many output elements, the derivative of each is computed."""


def trace_gradient(
    op: OpSpec, case: Case, element: Element, choices: Mapping[str, Array]
) -> tuple[Trace, Index | None]:
    """Return the terms of a gradient's element, and the place in "out" of the largest one."""
    assert case.upstream is not None and op.gradient is not None
    args, names = op.complete(case.args), op.differentiable_outputs(case.args)
    upstreams = dict(zip(names, map(in_double, case.upstreams.values()), strict=True))
    few = sum(x.size for x in upstreams.values()) <= ALL_TRIED
    readers = places(
        {n: np.ones(x.shape) for n, x in upstreams.items()} if few else moved_by(op, case, element)
    )
    terms = []
    for output, index in readers[:ALL_TRIED]:
        derivative, up = 0, upstreams[output][index]
        for unit in (1, 1j) if up.dtype.kind == "c" else (1,):
            alone = {name: np.zeros_like(x) for name, x in upstreams.items()}
            alone[output][index] = unit
            upstream = tuple(alone.values()) if len(alone) > 1 else alone[output]
            found = op.gradient(Precision.of("float64"), upstream, **args)[element.output]
            found = found.given(choices) if choices else found
            # For a complex output this is the conjugate derivative, as in autograd.
            derivative += unit.conjugate() * found.value[element.index]
        if derivative:
            terms.append((output, index, derivative, up))
    name, argument = element_name(element), place(element.output, element.index)
    if not terms:
        # A point of a grid, say, still belongs to an output where its derivative is zero.
        moved = (index for output, index in places(moved_by(op, case, element)) if output == "out")
        owner = next(moved, None) or op.explainer.reader(element.output, element.index)
        return Trace((f"no output changes with {argument}, so {name} is 0",)), owner
    step = f"{name} adds up, over the outputs, the derivative by {argument} times {UPSTREAM}"
    if np.iscomplexobj(terms[0][3]):
        step += "; the derivative is conjugated, and the real part is kept"
    rows: list[Sequence[Any]] = [(place(output, index), *rest) for output, index, *rest in terms]
    rows += [("…",) * 3] * (len(readers) > ALL_TRIED and len(rows) <= MOST_TERMS)
    output, index, *_ = max(terms, key=lambda t: np.nan_to_num(abs(t[2] * t[3]), nan=np.inf))
    trace = Trace((step,), table(("output", "derivative", UPSTREAM), rows))
    return trace, index if output == "out" else None


def places(masks: Mapping[str, Array]) -> list[tuple[str, Index]]:
    """Return the first places at which each output's mask is set: one more than are tried."""
    firsts = {name: np.argwhere(mask)[: ALL_TRIED + 1].tolist() for name, mask in masks.items()}
    return [(name, tuple(index)) for name, indices in firsts.items() for index in indices]


def moved_by(op: OpSpec, case: Case, element: Element) -> dict[str, Array]:
    """Return, for each output, a mask of the elements that change when `element` does."""
    outputs = op.differentiable_outputs(case.args)
    changed = {name: np.zeros(out.shape, bool) for name, out in outputs.items()}
    x = in_double(case.tensors[element.output]).copy()
    value = np.nan_to_num(x[element.index], posinf=0, neginf=0)
    for other in (value + max(abs(value), 1), value - max(abs(value), 1)):
        x[element.index] = other
        # The step may leave the operator's domain.
        with suppress(*REFUSALS):
            moved = op.differentiable_outputs(case.with_tensors({element.output: x}).args)
            for name, out in outputs.items():
                changed[name] |= (moved[name] != out) & ~(np.isnan(moved[name]) & np.isnan(out))
    return changed
