"""Models of the defects in the Fourier transforms."""

from dataclasses import replace

import numpy as np

from ...engine.models import Outputs, Pass
from ...reference.short_time import read_istft
from .modelling import ROUNDOFFS, anything_in, model


@model("istft")
def window_not_conjugated(call: Pass) -> Outputs:
    """This is the right result for the conjugate window, times Σ|window|² / Σ window²."""
    _, frames = read_istft(**call.args)
    squares = np.where(frames.covered, frames.overlap_add(frames.window**2), 1)
    factor, window = frames.envelope / squares, call.args["window"].conj()
    # The squares may cancel, which magnifies their roundings.
    loss = (ROUNDOFFS + len(frames.source)) * call.p.unit * abs(factor)
    if call.upstream is None:
        out = call.expect(window=window)["out"]
        value = out.value * factor
        return {"out": replace(out, value=value, error=out.error * abs(factor) + loss * abs(value))}
    upstream = call.upstream * factor.conj()
    of_input, of_window = call.expect(window=window, upstream=upstream).values()
    return {
        "input": replace(of_input, error=of_input.error * abs(factor).max(initial=1)),
        "window": anything_in(of_window, True),
    }
