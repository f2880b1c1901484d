"""Whether a wrong gradient contradicts the backend's own forward pass, by finite differences."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from ...reference.arguments import Array
from ..backends.backend import Backend
from ..case import Case
from ..explainer import number
from ..operator import Operator
from ..results import Element, Slope
from ..trial import trial
from ..verdict import Oracle, precisions

STEPS = (1, 2**-3, 2**-7, 2**-12, 2**-20)
"""As shares of the element. A long step is the more exact, unless it crosses a kink."""


def own_slope(
    op: Operator,
    backend: Backend,
    case: Case,
    elements: Sequence[Element],
    got: float,
    right: float,
) -> Slope | None:
    """`got` and `right` are gradients, summed over `elements`. None if differences cannot tell."""
    finite = all(np.isfinite(x.astype(np.float64)).all() for x in case.tensors.values())
    if not finite or not np.isfinite(right):
        return None
    slack = (abs(got - right) if np.isfinite(got) else max(abs(right), 1)) / 8
    for version in (case, *[case.in_dtype("float64")] * (case.dtype != "float64")):
        size = max(abs(float(version.tensors[e.output][e.index])) for e in elements) or 1
        for step in STEPS:
            differences = Differences(op, backend, version, elements, step * size)
            if any(op.refusal(oracle.case.args) for oracle in differences.oracles):
                continue
            # The reference shows whether this step measures the gradient at all.
            ours = differences.slopes(lambda oracle: op.out(oracle.case.args))
            if ours is None or not within(right, ours, slack) or within(got, ours, slack):
                continue
            theirs = differences.slopes(lambda oracle: trial(oracle, backend).arrays.get("out"))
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
        self, op: Operator, backend: Backend, case: Case, elements: Sequence[Element], step: float
    ) -> None:
        assert case.upstream is not None
        self.upstream = case.upstream.astype(np.float64)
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

    def slopes(self, forward: Callable[[Oracle], Array | None]) -> list[float] | None:
        """From the left, and from the right."""
        outs = []
        for out in map(forward, self.oracles):
            if out is None or out.shape != self.upstream.shape:
                return None
            outs.append(out.astype(np.float64))
        slopes = (np.diff(outs, axis=0) * self.upstream).reshape(2, -1).sum(1) / self.steps
        return list(slopes) if np.isfinite(slopes).all() else None

    def rounding(self) -> float:
        """How far the rounding of a right forward pass can move a slope."""
        expected = [oracle.forward(self.precision)["out"] for oracle in self.oracles]
        values, errors = (
            np.array([e.value for e in expected]),
            np.array([e.error for e in expected]),
        )
        moving = (values != values[1]).any(0)
        return float(2 * (errors.max(0) * abs(self.upstream))[moving].sum() / self.steps.min())
