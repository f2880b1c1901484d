"""Whether a wrong gradient contradicts the backend's own forward pass, by finite differences."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from ...reference.arguments import Array, in_double
from ..backends.backend import Backend
from ..case import Case
from ..explainer import number
from ..oracle import Oracle, precisions
from ..problems import Element
from ..results import Slope
from ..run_case import run_case
from ..spec import OpSpec

STEPS = (1, 2**-3, 2**-7, 2**-12, 2**-20)
"""Step sizes, relative to the element. A long step is more exact, unless it crosses a kink."""


def own_slope(
    op: OpSpec,
    backend: Backend,
    case: Case,
    elements: Sequence[Element],
    got: float,
    right: float,
) -> Slope | None:
    """Estimate the gradient from the backend's forward pass, or return None if that is unclear.

    `got` and `right` are the backend's and the reference's gradients, summed over `elements`.
    """
    finite = all(np.isfinite(in_double(x)).all() for x in case.tensors.values())
    if not finite or not np.isfinite(right) or Oracle(op, case).is_random_call:
        return None
    slack = (abs(got - right) if np.isfinite(got) else max(abs(right), 1)) / 8
    double = case.in_dtype("float64", op.float32_tensors(case))
    for version in (case, *[double] * (case.dtype != "float64")):
        size = max(abs(float(version.tensors[e.output][e.index])) for e in elements) or 1
        for step in STEPS:
            differences = Differences(op, backend, version, elements, step * size)
            if any(op.refusal(oracle.case.args) for oracle in differences.oracles):
                continue
            # The reference shows whether this step measures the gradient at all.
            ours = differences.slopes(lambda oracle: op.differentiable_outputs(oracle.case.args))
            if ours is None or not within(right, ours, slack) or within(got, ours, slack):
                continue
            theirs = differences.slopes(lambda oracle: run_case(oracle, backend).arrays)
            if theirs is None:
                break
            blur = slack + differences.rounding()
            if not (within(got, theirs, blur) and within(right, theirs, blur)):
                words = " to ".join(dict.fromkeys(number(slope + 0, 4) for slope in sorted(theirs)))
                return Slope(words, contradicts=not within(got, theirs, blur))
    return None


def within(value: float, slopes: Sequence[float], slack: float) -> bool:
    return min(slopes) - slack <= value <= max(slopes) + slack


class Differences:
    """A case, and the same with some elements a step lower and a step higher."""

    def __init__(
        self, op: OpSpec, backend: Backend, case: Case, elements: Sequence[Element], step: float
    ) -> None:
        self.upstreams = dict(
            zip(op.differentiable_outputs(case.args), case.upstreams.values(), strict=True)
        )
        self.upstream = self.joined(self.upstreams)
        self.precision = precisions(case, backend.target.arithmetic(op, case.working_dtype))[0]
        # One element of an expanded view cannot move alone.
        layouts = {name: kind for name, kind in case.layouts.items() if kind != "expanded"}
        forward = replace(case, layouts=layouts).forward_only().reclassified()
        self.oracles, places = [], []
        for change in (-step, 0, step):
            moved = {e.output: case.tensors[e.output].copy() for e in elements}
            for e in elements:
                moved[e.output][e.index] += change
            self.oracles.append(Oracle(op, forward.with_tensors(moved)))
            places.append(np.mean([float(moved[e.output][e.index]) for e in elements]))
        self.steps = np.diff(places)

    def joined(self, outputs: Mapping[str, Array]) -> Array:
        """Return the differentiated outputs as one vector."""
        return np.concatenate([in_double(outputs[name]).ravel() for name in self.upstreams])

    def slopes(self, forward: Callable[[Oracle], Mapping[str, Array]]) -> list[float] | None:
        """Return the slopes from the left and from the right."""
        outs = []
        for found in map(forward, self.oracles):
            if any(n not in found or found[n].shape != x.shape for n, x in self.upstreams.items()):
                return None
            outs.append(self.joined(found))
        slopes = (np.diff(outs, axis=0) * self.upstream.conj()).real.sum(1) / self.steps
        return list(slopes) if np.isfinite(slopes).all() else None

    def rounding(self) -> float:
        """Return how far the rounding of a right forward pass can move a slope."""
        expected = [oracle.forward(self.precision) for oracle in self.oracles]
        values = np.array([self.joined({n: e[n].value for n in e}) for e in expected])
        errors = np.array([self.joined({n: e[n].error for n in e}) for e in expected])
        moving = (values != values[1]).any(0)
        return float(2 * (errors.max(0) * abs(self.upstream))[moving].sum() / self.steps.min())
