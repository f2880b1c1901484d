"""Explaining an element of grid_sample: its point, its neighbours, and the common mistakes."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from itertools import product
from math import prod
from typing import Any

import numpy as np

from ....engine.explainer import (
    Explainer,
    Index,
    Mistake,
    around,
    as_rows,
    number,
    numbers,
    other_values,
    place,
    table,
)
from ....engine.results import Arrows, Trace
from ....reference import sampling as reference
from ....reference.arguments import Array
from ....reference.sampling import (
    MODES,
    PADDING_MODES,
    Axis,
    Sampling,
    read_grid_sample,
)
from ...common.spatial import SIDES
from .grids import PHRASES, reordered, swaps

ROUNDINGS: dict[str, Callable[[Array], Array]] = {
    "a half rounds away from zero, and not to the even pixel": lambda c: np.trunc(
        c + np.copysign(0.5, c)
    ),
    "a half rounds up, and not to the even pixel": lambda c: np.floor(c + 0.5),
    "a half rounds down, and not to the even pixel": lambda c: np.ceil(c - 0.5),
    "the coordinate is rounded down, and not to the nearest pixel": np.floor,
    "the coordinate is truncated, and not rounded to the nearest pixel": np.trunc,
    "the coordinate is rounded up, and not to the nearest pixel": np.ceil,
}

FAR = 1e6
"""A picture shows only the direction of a point that lies this many pixels away."""


def mapping(name: str, side: str, axis: Axis) -> str:
    g, size = number(axis.g[0]), axis.size
    formula = f"({g} + 1)/2 · {size - 1}" if axis.align_corners else f"(({g} + 1)·{size} − 1)/2"
    c, padded = axis.raw[0], axis.centre[0]
    text = f"{name} = {g} maps to {formula} = {number(c)}, in a {side} of {size}"
    if axis.undefined[0]:
        return f"{text}: that is no place, so the result is NaN"
    moved = axis.padding_mode != "zeros" and not np.isclose(padded, c, 1e-12, 1e-12)
    return f"{text}; {axis.padding_mode} padding moves it to {number(padded)}" if moved else text


def neighbours(axis: Axis) -> list[tuple[int | None, float]]:
    """Return each pixel along the axis with its weight. A pixel outside the image is None."""
    index, weight = axis.neighbours()
    taps = axis.place(index, weight)
    return [
        (int(pixel) if kept else None, float(share))
        for pixel, kept, share in zip(taps.index[0], taps.weight[0], weight[0], strict=True)
        if share
    ]


def axes_at(call: Sampling, point: Index) -> list[Axis]:
    """Return the axes of one point of the grid."""
    pairs = zip(call.axes, call.grid[point][::-1], strict=True)
    return [replace(axis, g=np.array([g])) for axis, g in pairs]


def trace(args: Mapping[str, Any], index: Index) -> Trace:
    call = read_grid_sample(**args)
    batch, channel, *at = index
    point = call.grid[batch, *at]
    axes = axes_at(call, (batch, *at))
    steps = [f"{place('out', index)} samples at {place('grid', (batch, *at))} = {numbers(point)}"]
    steps += map(mapping, "xyz", SIDES[::-1], axes[::-1])
    if any(axis.undefined[0] for axis in axes):
        return Trace(tuple(steps))
    rows: list[tuple[object, ...]] = []
    for taps in product(*map(neighbours, axes)):
        pixel, weight = [p for p, _ in taps], prod(w for _, w in taps)
        if None in pixel:
            rows.append(("outside", weight, 0))
        else:
            value = call.image[batch, channel, *pixel]
            rows.append((place("input", (batch, channel, *pixel)), weight, value))
    return Trace(tuple(steps), table(("neighbour", "weight", "value"), rows))


def landing(axis: Axis) -> Array:
    """Return where each point is sampled. Bicubic pads each tap, so only a reflection moves it."""
    moved = axis.padding_mode == "reflection" or (
        axis.padding_mode == "border" and axis.mode != "bicubic"
    )
    where = np.where(axis.undefined, np.nan, axis.centre if moved else axis.raw)
    return np.asarray(where.clip(-FAR, FAR))


def arrows(args: Mapping[str, Any], index: Index) -> Arrows | None:
    call = read_grid_sample(**args)
    batch, channel, *at = index
    axes = axes_at(call, (batch, *at))
    if any(axis.undefined[0] for axis in axes):
        return None
    *depth, down, across = axes
    plane = call.grid[batch, *at[:-2]]
    height, width = down.size, across.size
    own = np.meshgrid(*(reference.pixel_centres(n, down.align_corners) for n in plane.shape[1::-1]))
    starts = [replace(axis, g=g).raw for axis, g in zip((across, down), own, strict=True)]
    ends = [landing(replace(axis, g=plane[..., d])) for d, axis in enumerate((across, down))]
    every = np.stack([*starts, *ends], -1).round(3)
    traced = every[*at[-2:]]
    rows, columns = around(round(traced[3]), height), around(round(traced[2]), width)
    near = every[around(at[-2], len(every)), around(at[-1], every.shape[1])].reshape(-1, 4)
    # In a volume, the other points lie in other slices.
    others = [] if depth else near[~np.isnan(near).any(1) & (near != traced).any(1)]
    raw = tuple(round(float(axis.raw[0].clip(-FAR, FAR)), 3) for axis in (across, down))
    read = product(*([p for p, _ in neighbours(axis) if p is not None] for axis in (down, across)))
    marked = tuple(dict.fromkeys((row, column) for row, column in read))

    def picture(lead: Index, note: str, deeper: Arrows | None) -> Arrows:
        return Arrows(
            place("input", lead) + note,
            (rows.start, columns.start),
            as_rows(call.image[lead][rows, columns]),
            tuple(tuple(arrow.tolist()) for arrow in (*others, traced)),
            (height, width),
            None if np.allclose(raw, traced[2:], 0, 2e-3) else (raw[0], raw[1]),
            marked,
            deeper,
        )

    if not depth:
        return picture((batch, channel), "", None)
    found = None
    for pixel, weight in reversed(neighbours(depth[0])):
        if pixel is not None:
            note = f", the slice with the weight {number(weight, 3)}"
            found = picture((batch, channel, pixel), note, found)
    return found


def reader(argument: str, index: Index) -> Index | None:
    return (index[0], 0, *index[1:-1]) if argument == "grid" else None


def mistakes(args: Mapping[str, Any]) -> Iterator[Mistake]:
    yield from other_values(args, "align_corners", (True, False))
    for says, order in swaps(args["grid"].shape[-1]):
        yield Mistake(f"{says} in the grid", moves={"grid": reordered(order)})
    yield from other_values(args, "padding_mode", PADDING_MODES)
    if args["mode"] == "nearest":
        call = read_grid_sample(**args)
        for says, rounding in ROUNDINGS.items():
            grid = call.grid_at([rounding(axis.centre) for axis in call.axes])
            yield Mistake(says, {"grid": grid.astype(args["grid"].dtype)})
    yield from other_values(args, "mode", MODES)
    yield Mistake("y runs upwards", moves={"input": lambda x: x[..., ::-1, :]})


def leniencies(args: Mapping[str, Any]) -> Iterator[Mistake]:
    yield from other_values(args, "mode", ("bilinear", "nearest"))
    yield from other_values(args, "padding_mode", PADDING_MODES)


EXPLAINER = Explainer(trace, mistakes, leniencies, arrows, PHRASES, reader=reader)
