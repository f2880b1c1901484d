"""The helpers for writing models of defects.

A model takes one pass of a call, and returns what a kernel with the defect gives. It is asked
only about the elements that are wrong by the usual bound.
"""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from ...engine.models import Model, Outputs, Pass
from ...reference.arguments import Array, in_double
from ...reference.bounds.expected import ANY_SPECIAL, Expected, unjudged
from ...reference.bounds.rules import finite_part

ROUNDOFFS = 16
"""The roundoffs by which a faulty kernel's result may differ from its model's formula."""
MODELS: defaultdict[str, list[Model]] = defaultdict(list)


def model(ops: str) -> Callable[[Model], Model]:
    """Register a model for these operators. If several apply, each builds on the later ones."""

    def register(function: Model) -> Model:
        for op in ops.split():
            MODELS[op].append(function)
        return function

    return register


def with_value(call: Pass, right: Expected, value: Any, size: Any = 0.0) -> Expected:
    """Expect `value`, within rounding. `size` is the size of any terms that cancel in it."""
    value = np.broadcast_to(np.asarray(value, in_double(right.value).dtype), right.value.shape)
    scale = abs(finite_part(value)) + size
    error = finite_part(right.error) + ROUNDOFFS * (call.p.unit * scale + call.p.floor)
    overflows = ~(abs(value) + size <= call.p.output.largest / ROUNDOFFS)
    error = np.where(np.isnan(error), np.inf, error)
    return Expected(value, error, right.special | ANY_SPECIAL * overflows, right.scale)


def exactly(right: Expected, value: Any) -> Expected:
    value = np.broadcast_to(value, right.value.shape)
    return Expected(value, np.zeros(value.shape), np.zeros(value.shape, np.uint8), right.scale)


def with_extra_error(right: Expected, error: Any) -> Expected:
    """Add `error` to the bounds of the right values. An error of NaN adds nothing."""
    return replace(right, error=right.error + np.where(np.isnan(error), 0, error), chosen=None)


def anything_in(right: Expected, where: Any) -> Expected:
    """Allow anything in these elements, whose wrong values follow no formula."""
    return replace(unjudged(right, np.broadcast_to(where, right.value.shape)), chosen=None)


def map_outputs(outputs: Outputs, change: Callable[[Expected], Expected]) -> Outputs:
    return {name: change(expected) for name, expected in outputs.items()}


def upstream_size(call: Pass) -> Any:
    """Return |upstream|, which multiplies an error in a slope, or 1 in a forward pass."""
    return 1.0 if call.upstream is None else abs(call.upstream)


def scaled(call: Pass, factor: Array) -> Outputs:
    """Return the pass of a kernel whose result is `factor` times the right one."""
    if call.upstream is not None:
        right = call.expect(upstream=call.upstream * factor)
        return map_outputs(
            right, lambda x: with_extra_error(x, ROUNDOFFS * call.p.unit * abs(x.value))
        )
    out = call.expect()["out"]
    return {
        "out": with_extra_error(with_value(call, out, out.value * factor), out.error * abs(factor))
    }
