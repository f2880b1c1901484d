"""Explaining any operator that only moves data."""

import numpy as np

from ...engine.explainer import Args, Index, number, place
from ...engine.results import Trace
from ...reference.bounds.moves import Movement


def trace_move(movement: Movement, args: Args, index: Index) -> Trace:
    sources, operands = movement.sources(args)
    out, source = place("out", index), sources[index]
    for operand in operands:
        if operand.holds(source):
            values = np.asarray(operand.value)
            at = np.unravel_index(source - operand.start, values.shape)
            return Trace((f"{out} copies {place(operand.name, at)} = {number(values[at])}",))
    return Trace((f"no element is copied to {out}, so it is zero",))
