"""Explaining grid_sample and affine_grid."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import product
from math import prod

import numpy as np

from ...engine.explainer import (
    Args,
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
from ...engine.results import Arrows, Trace
from ...reference.arguments import Array
from ...reference.sampling import (
    FILTERS,
    Axis,
    pixel_centres,
    pixel_coordinate,
    read_affine_grid,
    read_grid_sample,
)
from ...reference.taps import window

SIDES = {"x": "width", "y": "height", "z": "depth"}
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


def mapping(name: str, axis: Axis) -> str:
    g, size = number(axis.g[0]), axis.size
    formula = f"({g} + 1)/2 · {size - 1}" if axis.align_corners else f"(({g} + 1)·{size} − 1)/2"
    c = pixel_coordinate(axis.g, size, axis.align_corners)
    text = f"{name} = {g} maps to {formula} = {number(c[0])}, in a {SIDES[name]} of {size}"
    if axis.lost[0]:
        return f"{text}: that is no place, so the result is NaN"
    padded = axis.padded(c)[0]
    moved = axis.padding_mode != "zeros" and not np.isclose(padded, c[0], 1e-12, 1e-12)
    return f"{text}; {axis.padding_mode} padding moves it to {number(padded)}" if moved else text


def neighbours(axis: Axis) -> list[tuple[int | None, float]]:
    """Each pixel along the axis, or None for one outside the image, with its weight."""
    c = axis.padded(axis.coordinate())
    if axis.mode == "nearest":
        index, weight = np.rint(c).astype(np.int64)[:, None], np.ones((1, 1))
    else:
        index, offset = window(c, FILTERS[axis.mode].support)
        weight = FILTERS[axis.mode].weight(offset)
    taps = axis.place(index, weight)
    return [
        (int(pixel) if kept else None, float(share))
        for pixel, kept, share in zip(taps.index[0], taps.weight[0], weight[0], strict=True)
        if share
    ]


def trace_grid_sample(args: Args, index: Index) -> Trace:
    call = read_grid_sample(**args)
    batch, channel, *at = index
    point = call.grid[batch, *at]
    axes = [replace(axis, g=np.array([g])) for axis, g in zip(call.axes, point[::-1], strict=True)]
    steps = [f"{place('out', index)} samples at {place('grid', (batch, *at))} = {numbers(point)}"]
    steps += map(mapping, SIDES, axes[::-1])
    if any(axis.lost[0] for axis in axes):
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


def arrows(args: Args, index: Index) -> Arrows | None:
    call = read_grid_sample(**args)
    if len(call.axes) != 2:
        return None
    (batch, channel, row, column), aligned = index, call.axes[0].align_corners
    height, width = call.image.shape[2:]

    def in_pixels(points: Array) -> Array:
        x, y = (pixel_coordinate(points[..., d], n, aligned) for d, n in enumerate((width, height)))
        return np.asarray(np.stack([x, y], -1).clip(-FAR, FAR))

    own = np.meshgrid(*(pixel_centres(n, aligned) for n in call.grid.shape[2:0:-1]))
    every = np.concatenate([in_pixels(np.stack(own, -1)), in_pixels(call.grid[batch])], -1)
    traced = every[row, column]
    if np.isnan(traced).any():
        return None
    near = every[around(row, len(every)), around(column, every.shape[1])].reshape(-1, 4)
    others = near[~np.isnan(near).any(1) & (near != traced).any(1)]
    rows, columns = around(int(traced[3]), height), around(int(traced[2]), width)
    return Arrows(
        place("input", (batch, channel)),
        (rows.start, columns.start),
        as_rows(call.image[batch, channel, rows, columns]),
        tuple(tuple(arrow.round(3).tolist()) for arrow in (*others, traced)),
    )


def swaps(spatial: int) -> Iterator[tuple[str, list[int]]]:
    yield "x and y are swapped", [1, 0, 2][:spatial]
    if spatial == 3:
        yield "the order is (z, y, x), and not (x, y, z)", [2, 1, 0]


def taken(order: list[int], axis: int = -1) -> Callable[[Array], Array]:
    return lambda x: x.take(order, axis)


def snapped(args: Args, rounding: Callable[[Array], Array]) -> Array:
    """The grid with each point on the centre of the pixel that `rounding` picks."""
    call, columns = read_grid_sample(**args), []
    for axis in call.axes[::-1]:
        c, size = rounding(axis.padded(axis.coordinate())), axis.size
        columns.append(
            2 * c / max(size - 1, 1) - 1 if axis.align_corners else (2 * c + 1) / size - 1
        )
    return np.stack(columns, -1).reshape(call.grid.shape).astype(args["grid"].dtype)


def grid_sample_mistakes(args: Args) -> Iterator[Mistake]:
    yield from other_values(args, "align_corners", (True, False))
    for says, order in swaps(args["grid"].shape[-1]):
        yield Mistake(f"{says} in the grid", moves={"grid": taken(order)})
    yield from other_values(args, "padding_mode", ("zeros", "border", "reflection"))
    if args["mode"] == "nearest":
        for says, rounding in ROUNDINGS.items():
            yield Mistake(says, {"grid": snapped(args, rounding)})
    yield from other_values(args, "mode", ("bilinear", "nearest", "bicubic"))
    yield Mistake("y runs upwards", moves={"input": lambda x: x[..., ::-1, :]})


def grid_sample_leniencies(args: Args) -> Iterator[Mistake]:
    yield from other_values(args, "mode", ("bilinear", "nearest"))
    yield from other_values(args, "padding_mode", ("zeros", "border", "reflection"))


def trace_affine_grid(args: Args, index: Index) -> Trace:
    theta, sides = read_affine_grid(args["theta"], args["size"])
    batch, *at, coordinate = index
    aligned = bool(args["align_corners"])
    centre = [pixel_centres(side, aligned)[i] for side, i in zip(sides, at, strict=True)][::-1]
    names = list(SIDES)[: len(sides)]
    step = (
        f"{place('out', index)} is the new {names[coordinate]} of the pixel whose centre is "
        f"({', '.join(names)}) = {numbers(centre)}"
    )
    rows = (
        (place("theta", (batch, coordinate, k)), factor, theta[batch, coordinate, k])
        for k, factor in enumerate([*centre, 1])
    )
    return Trace((step,), table(("term", "weight", "value"), rows))


def affine_grid_mistakes(args: Args) -> Iterator[Mistake]:
    spatial = args["theta"].shape[1]
    yield from other_values(args, "align_corners", (True, False))
    for says, order in swaps(spatial):
        yield Mistake(f"{says} in the output", moves={"out": taken(order)})
        yield Mistake(f"{says} in the pixel centres", moves={"theta": taken([*order, spatial])})
    yield Mistake(
        "theta's square part is transposed",
        moves={"theta": lambda x: np.concatenate([x[..., :-1].swapaxes(1, 2), x[..., -1:]], -1)},
    )


PHRASES = {
    "spatial": "{} spatial axes",
    "size": "size given as {}",
    "input_side_1": "an image side of 1",
    "output_side_1": "an output side of 1",
    "output_side_over_64": "an output side over 64",
    "side_past_exact_integers": "a side longer than the type can count exactly",
    "point_outside": "a point outside [-1, 1]",
    "point_at_border": "a point on or past the centre of an outer pixel",
    "point_far_outside": "a point over 16,384 pixels away",
    "point_on_tie": "a point halfway between two pixels",
}
GRID_SAMPLE = Explainer(
    trace_grid_sample, grid_sample_mistakes, grid_sample_leniencies, arrows, PHRASES
)
AFFINE_GRID = Explainer(trace_affine_grid, affine_grid_mistakes, phrases=PHRASES)
