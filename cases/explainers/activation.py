"""Explaining the activations."""

from collections.abc import Iterator

import numpy as np

from ...engine.explainer import Args, Explainer, Index, Mistake, number, place
from ...engine.results import Trace
from ...reference.activation import channel_slopes, sigmoid
from ..common import axes

PHRASES = {
    **axes.PHRASES,
    "slopes": "a weight that is {}",
    "slopes=per_channel": "a weight for each channel",
}


def trace_prelu(args: Args, index: Index) -> Trace:
    x = args["input"]
    slope = np.broadcast_to(channel_slopes(x, args["weight"], args["data_format"]), x.shape)[index]
    how = "copies it" if x[index] > 0 else f"is that times its channel's weight, {number(slope)}"
    return Trace((f"{place('input', index)} = {number(x[index])}, so {place('out', index)} {how}",))


def prelu_mistakes(args: Args) -> Iterator[Mistake]:
    if args["weight"].size > 1:
        other = "NCHW" if args["data_format"] == "NHWC" else "NHWC"
        yield Mistake(f"the channels are read as in {other}", {"data_format": other})
        yield Mistake("the first weight serves every channel", moves={"weight": lambda w: w[:1]})


def trace_glu(args: Args, index: Index) -> Trace:
    x, far = args["input"], list(index)
    far[args["dim"]] += x.shape[args["dim"]] // 2
    steps = (
        f"the gate is {place('input', far)} = {number(x[*far])}, half of dim {args['dim']} further",
        f"{place('out', index)} is {place('input', index)} = {number(x[index])} times its sigmoid, "
        + number(sigmoid(x[*far])),
    )
    return Trace(steps)


def glu_mistakes(args: Args) -> Iterator[Mistake]:
    dim = args["dim"]
    length = args["input"].shape[dim]
    paired = np.arange(length).reshape(length // 2, 2).T.ravel()
    yield Mistake("the halves are swapped", moves={"input": lambda x: np.roll(x, length // 2, dim)})
    yield Mistake("values and gates alternate", moves={"input": lambda x: x.take(paired, dim)})


PRELU = Explainer(trace_prelu, prelu_mistakes, phrases=PHRASES)
GLU = Explainer(trace_glu, glu_mistakes, phrases=PHRASES)
