"""unfold and fold."""

from collections.abc import Iterator, Mapping
from functools import partial
from math import prod
from typing import Any

import numpy as np

from ....engine.draw import Draw, Sizes
from ....engine.explainer import Explainer, Index, Mistake, number, numbers, place, table
from ....engine.memory_estimates import PER_ELEMENT
from ....engine.options import Options
from ....engine.params import Data
from ....engine.results import Trace
from ....engine.spec import Args, KnownValue, OpSpec
from ....reference import windows as reference
from ....reference.bounds import conv as bounds
from ....reference.windows import Windows, read_fold, read_unfold
from ...common.invalid import resized
from ...common.literals import image, ones
from ...common.misreadings import stored_as, written_as
from ...common.spatial import int_or_sequence
from . import windows as sliding
from .explainer import PHRASES, is_inside, pixels_of, taps_reaching, window_mistakes
from .windows import is_paddle_padding, window_errors


def draw_columns(d: Draw) -> tuple[Args, Windows, tuple[int, ...]]:
    """Return all the arguments but the input, their windows, and the batch and channels."""

    def cost(n: Sizes, overlap: float) -> float:
        return n["channels"] * max(overlap / 3, 1)

    windows, n = sliding.draw_windows(d, sliding.draw_geometry(d, 2), {"channels": 3}, cost)
    args = sliding.window_arguments(d, windows)
    if d["padding"] == "four-sided":
        (top, bottom), (left, right) = windows.padding
        args["padding"] = [top, left, bottom, right]
    args["kernel_size"] = int_or_sequence(d, windows.kernel)
    return args, windows, (*[n["batch"]] * d["batched"], n["channels"])


def unfold_inputs(d: Draw) -> Args:
    args, windows, leading = draw_columns(d)
    return args | {"input": d.data(*leading, *windows.sides)}


def fold_inputs(d: Draw) -> Args:
    args, windows, (*batch, channels) = draw_columns(d)
    return args | {
        "input": d.data(*batch, channels * prod(windows.kernel), prod(windows.counts)),
        "output_size": int_or_sequence(d, windows.sides),
    }


def read(args: Mapping[str, Any]) -> tuple[Windows, tuple[int, ...]]:
    """Return the windows of either operator's call, and the batch and channels of its image."""
    if "output_size" not in args:
        x, windows = read_unfold(**args)
        return windows, x.shape[:-2]
    columns, windows = read_fold(**args)
    return windows, (*columns.shape[:-2], columns.shape[-2] // prod(windows.kernel))


def features(args: Mapping[str, Any]) -> Mapping[str, Any]:
    windows, leading = read(args)
    return sliding.window_features(windows, args["padding"], batched=len(leading) == 2)


def memory(args: Mapping[str, Any]) -> int:
    windows, leading = read(args)
    return PER_ELEMENT * sliding.column_elements(windows, prod(leading) + 1)


def trace_unfold(args: Mapping[str, Any], index: Index) -> Trace:
    x, windows = read_unfold(**args)
    *batch, row, column = index
    channel, *tap = map(int, np.unravel_index(row, (x.shape[-3], *windows.kernel)))
    rows, columns = pixels_of(windows, [int(i) for i in np.unravel_index(column, windows.counts)])
    pixel = rows[tap[0]], columns[tap[1]]
    copied = (*batch, channel, *pixel)
    steps = (
        f"column {column} is the window of rows {numbers(rows)} and columns {numbers(columns)}",
        f"row {row} is its tap {numbers(tap)} in channel {channel}",
        f"so {place('out', index)} copies {place('input', copied)} = {number(x[copied])}"
        if is_inside(windows, pixel)
        else f"that is padding, so {place('out', index)} is 0",
    )
    return Trace(steps)


def trace_fold(args: Mapping[str, Any], index: Index) -> Trace:
    columns, windows = read_fold(**args)
    *batch, channel, y, x = index
    rows = []
    for tap, window in taps_reaching(windows, (y, x)):
        row = channel * prod(windows.kernel) + int(np.ravel_multi_index(tap, windows.kernel))
        added = (*batch, row, int(np.ravel_multi_index(window, windows.counts)))
        rows.append((place("input", added), numbers(window), numbers(tap), columns[added]))
    step = f"{place('out', index)} adds up the taps that fall on it: {len(rows) or 'none'}"
    return Trace((step,), table(("source", "window", "tap", "value"), rows))


ROW_ORDERS = {
    "the rows are ordered as (kH, kW, C), and not as (C, kH, kW)": (0, 2, 3, 1, 4, 5),
    "the taps of a window run column by column": (0, 1, 3, 2, 4, 5),
    "the windows run column by column": (0, 1, 2, 3, 5, 4),
}


def mistakes(args: Mapping[str, Any]) -> Iterator[Mistake]:
    windows, (*batch, channels) = read(args)
    shape = (prod(batch), channels, *windows.kernel, *windows.counts)
    columns, move = ("input", stored_as) if "output_size" in args else ("out", written_as)
    for says, order in ROW_ORDERS.items():
        yield Mistake(says, moves={columns: move(shape, order)})
    yield from window_mistakes(args, windows)


OPTIONS = Options(
    sliding.WINDOW_OPTIONS | {"padding": sliding.PADDINGS},
    valid=lambda row: row["batched"] or not is_paddle_padding(row),
    extension=is_paddle_padding,
)
spec = partial(OpSpec, params={"input": Data()}, options=OPTIONS, features=features, memory=memory)

SPECS = [
    spec(
        reference.unfold,
        bound=bounds.unfold,
        gradient=bounds.unfold_gradient,
        sample_inputs=unfold_inputs,
        error_inputs={
            **window_errors(2, 4),
            "kernel side of 0": lambda a: {"kernel_size": (1, 0)},
            "kernel taller than the input": lambda a: {
                "kernel_size": sliding.one_too_tall(read(a)[0])
            },
        },
        explainer=Explainer(trace_unfold, mistakes, phrases=PHRASES),
        known_values=[
            KnownValue(
                "one_column_for_each_window",
                {"input": image([[1, 2, 3], [4, 5, 6]]), "kernel_size": 2},
                [[[1, 2], [2, 3], [4, 5], [5, 6]]],
            )
        ],
    ),
    spec(
        reference.fold,
        bound=bounds.fold,
        gradient=bounds.fold_gradient,
        sample_inputs=fold_inputs,
        error_inputs={
            **window_errors(2, 3),
            "kernel side of 0": lambda a: {"kernel_size": (1, 0)},
            "input one column more": lambda a: {"input": resized(a["input"], -1, 1)},
            "input one column less": lambda a: {"input": resized(a["input"], -1, -1)},
            "input one row more": lambda a: (
                {"input": resized(a["input"], -2, 1)} if np.prod(a["kernel_size"]) > 1 else None
            ),
            "output_size of -1": lambda a: {"output_size": (-1, 1)},
        },
        explainer=Explainer(trace_fold, mistakes, phrases=PHRASES),
        known_values=[
            KnownValue(
                "overlaps_add_up",
                {"input": ones(1, 4, 2), "output_size": (2, 3), "kernel_size": 2},
                [[[[1, 2, 1], [1, 2, 1]]]],
            )
        ],
    ),
]
