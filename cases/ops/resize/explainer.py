"""How a resize arrives at one output, and the usual mistakes of its kernels."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from math import ceil, prod
from typing import Any

import numpy as np

from ....engine.explainer import (
    Args,
    Explainer,
    Index,
    Mistake,
    Move,
    number,
    other_values,
    place,
    table,
)
from ....engine.results import Trace
from ....reference.arguments import Array
from ....reference.resize import BILINEAR_LAYER, NEAREST, SPATIAL_AXES, Axis, read_interpolate

NAMES = ("slice", "row", "column")

ROUNDINGS: dict[str, Callable[[Array, Axis], Array]] = {
    "i·step is rounded down": lambda i, axis: i * axis.step,
    "the pixel under the output's centre is taken": lambda i, axis: (i + 0.5) * axis.step,
    "i·step is rounded to the nearest pixel, a half upwards": lambda i, axis: i * axis.step + 0.5,
    "i·step is rounded to the nearest pixel, a half to even": lambda i, axis: np.rint(
        i * axis.step
    ),
    "i·step is rounded up": lambda i, axis: np.ceil(i * axis.step),
    "the corners are aligned, and the nearest pixel is taken": lambda i, axis: (
        i * (axis.size - 1) / max(axis.out - 1, 1) + 0.5
    ),
}


def neighbours(axis: Axis, i: int) -> list[tuple[int, float]]:
    if axis.mode in NEAREST:
        return [(int(axis.sources()[i]), 1)]
    taps = axis.taps()
    # Past the edge, several taps fall on one pixel.
    weights = np.bincount(taps.index[i], taps.weight[i])
    return [(int(pixel), weights[pixel]) for pixel in np.flatnonzero(weights)]


def mapping(name: str, axis: Axis, i: int) -> str:
    head = f"{name} {i} of {axis.out}"
    if axis.mode == "area":
        pixels = [pixel for pixel, _ in neighbours(axis, i)]
        return f"{head} is the mean of {name}s {pixels[0]} to {pixels[-1]} of {axis.size}"
    c, step = axis.coordinate()[i], "/".join(map(number, axis.ratio))
    if axis.mode == "nearest-exact":
        formula = f"({i} + 0.5) · {step}"
    else:
        centred = not np.isclose(c, i * axis.step, 1e-12, 0)
        formula = f"({i} + 0.5) · {step} − 0.5" if centred else f"{i} · {step}"
    text = f"{head} maps to {formula} = {number(c)}, in {axis.size} {name}{'s' * (axis.size > 1)}"
    return f"{text}, and is rounded down" if axis.mode in NEAREST else text


def trace(args: Args, index: Index) -> Trace:
    x, axes = read_interpolate(**args)
    at = [index[axis.position] for axis in axes]
    first, last = axes[0].position, axes[-1].position

    def rows() -> Iterator[tuple[str, float, Array]]:
        for taps in product(*map(neighbours, axes, at)):
            source = (*index[:first], *(pixel for pixel, _ in taps), *index[last + 1 :])
            yield place("input", source), prod(weight for _, weight in taps), x[source]

    steps = tuple(map(mapping, NAMES[-len(axes) :], axes, at))
    return Trace(steps, table(("neighbour", "weight", "value"), rows()))


def picking(axes: tuple[Axis, ...], rule: Callable[[Array, Axis], Array]) -> Move:
    def move(x: Array) -> Array:
        for axis in axes:
            x = x.take(axis.nearest(rule(np.arange(axis.out), axis)), axis.position)
        return x

    return move


def target_mistakes(args: Args, **fixed: Any) -> Iterator[Mistake]:
    _, axes = read_interpolate(**args, **fixed)

    def sized(sizes: list[int]) -> Args:
        unused = {name: None for name in ("scale_factor", "recompute_scale_factor") if name in args}
        return {"size": tuple(sizes), **unused}

    outs = [axis.out for axis in axes]
    if scales := [axis.scale for axis in axes if axis.scale is not None]:
        yield Mistake("the step is the ratio of the sizes, and not 1/scale_factor", sized(outs))
        exact = [axis.size * scale for axis, scale in zip(axes, scales, strict=True)]
        yield Mistake("the output's size is rounded to the nearest", sized(list(map(round, exact))))
        yield Mistake("the output's size is rounded up", sized(list(map(ceil, exact))))
    if axes[0].mode in NEAREST:
        for says, rule in ROUNDINGS.items():
            moves = {"input": picking(axes, rule)}
            yield Mistake(f"another rounding rule: {says}", sized(outs), moves)
    for name in ("size", "scale_factor"):
        if isinstance(args[name], list | tuple):
            backwards = {name: args[name][::-1]}
            yield Mistake(f"{name} is read from its last axis to its first", backwards)


def interpolate_mistakes(args: Args) -> Iterator[Mistake]:
    yield from other_values(args, "align_corners", (True, False))
    yield from other_values(args, "align_mode", (0, 1))
    yield from other_values(args, "antialias", (False, True))
    yield from target_mistakes(args)
    for mode in (mode for mode in SPATIAL_AXES if mode != args["mode"]):
        plain = {"align_corners": None, "antialias": False} if mode in (*NEAREST, "area") else {}
        # The two nearest modes differ only by a rounding rule, and those are listed above.
        if not (mode in NEAREST and args["mode"] in NEAREST):
            yield Mistake(f"mode={mode!r} in place of {args['mode']!r}", {"mode": mode, **plain})


def leniencies(args: Args) -> Iterator[Mistake]:
    if args["size"] is not None and args["scale_factor"] is not None:
        yield Mistake("size wins when both size and scale_factor are given", {"scale_factor": None})
        yield Mistake("scale_factor wins when both size and scale_factor are given", {"size": None})
    for name in ("align_corners", "antialias", "recompute_scale_factor", "align_mode"):
        if args.get(name):
            unset = {"antialias": False, "align_mode": 0}.get(name)
            yield Mistake(f"{name} is ignored", {name: unset})


PHRASES = {
    "spatial": "{} spatial axes",
    "spatial=1": "one spatial axis",
    "size": "size given as {}",
    "size=none": "a scale_factor",
    "scale_factor=none": "a size",
    "scale_factor": "scale_factor given as {}",
    "data_format": "{}",
    "input_side_1": "an input side of 1",
    "reduced_to_1": "a side that shrinks to one pixel",
    "output_width_1": "an output one pixel wide",
    "shrinks": "a side that shrinks",
    "fractional_scale": "a scale that is not the ratio of the sizes",
    "scale_keeps_size": "a fractional scale that leaves a side as long as it was",
    "scale_doubles_size": "a fractional scale that makes a side twice as long",
    "output_side_over_64": "an output side over 64",
    "long_axis": "an axis whose input and output lengths multiply to over 2^20",
}

INTERPOLATE = Explainer(trace, interpolate_mistakes, leniencies, phrases=PHRASES)

UPSAMPLING_NEAREST2D = Explainer(trace, target_mistakes, leniencies, phrases=PHRASES)

UPSAMPLING_BILINEAR2D = Explainer(
    lambda args, index: trace({**args, **BILINEAR_LAYER}, index),
    partial(target_mistakes, **BILINEAR_LAYER),
    leniencies,
    phrases=PHRASES,
)
