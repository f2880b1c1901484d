"""Cases for unfold and fold."""

from collections.abc import Mapping
from math import prod
from typing import Any

import numpy as np

from ...adapters.native import FLOATS
from ...engine.draw import Draw, Sizes
from ...engine.options import Options
from ...reference.bounds import conv as bounds
from ...reference.windows import Windows, read_fold, read_unfold
from ..common.windows import (
    PADDINGS,
    WINDOW_OPTIONS,
    describe_windows,
    draw_geometry,
    draw_windows,
    one_too_tall,
    paddle_padding,
    spelt,
    window_arguments,
    window_errors,
)
from ..define import Args, Definition, resized
from ..explainers import conv as explainers


def columns_arguments(d: Draw) -> tuple[Args, Windows, tuple[int, ...]]:
    def cost(n: Sizes, overlap: float) -> float:
        return n["channels"] * max(overlap / 3, 1)

    windows, n = draw_windows(d, draw_geometry(d, 2), {"channels": 3}, cost)
    args = window_arguments(d, windows)
    if d["padding"] == "four-sided":
        (top, bottom), (left, right) = windows.padding
        args["padding"] = [top, left, bottom, right]
    args["kernel_size"] = spelt(d, windows.kernel)
    return args, windows, (*[n["batch"]] * d["batched"], n["channels"])


def unfold_arguments(d: Draw) -> Args:
    args, windows, leading = columns_arguments(d)
    return args | {"input": d.data(*leading, *windows.sides)}


def fold_arguments(d: Draw) -> Args:
    args, windows, (*batch, channels) = columns_arguments(d)
    return args | {
        "input": d.data(*batch, channels * prod(windows.kernel), prod(windows.counts)),
        "output_size": spelt(d, windows.sides),
    }


def describe_unfold(args: Mapping[str, Any]) -> Mapping[str, Any]:
    return describe_windows(read_unfold(**args)[1], args["padding"], args["input"].ndim == 4)


def describe_fold(args: Mapping[str, Any]) -> Mapping[str, Any]:
    return describe_windows(read_fold(**args)[1], args["padding"], args["input"].ndim == 3)


COLUMN_OPTIONS = Options(
    {**WINDOW_OPTIONS, "padding": PADDINGS},
    valid=lambda row: row["batched"] or not paddle_padding(row),
    extension=paddle_padding,
)
DEFINITIONS = (
    Definition(
        "unfold",
        bounds,
        FLOATS,
        data=("input",),
        options=COLUMN_OPTIONS,
        arguments=unfold_arguments,
        describe=describe_unfold,
        explainer=explainers.UNFOLD,
        breaks=window_errors(2, 4)
        | {
            "kernel side of 0": lambda a: {"kernel_size": (1, 0)},
            "kernel taller than the input": lambda a: {
                "kernel_size": one_too_tall(read_unfold(**a)[1])
            },
        },
    ),
    Definition(
        "fold",
        bounds,
        FLOATS,
        data=("input",),
        options=COLUMN_OPTIONS,
        arguments=fold_arguments,
        describe=describe_fold,
        explainer=explainers.FOLD,
        breaks=window_errors(2, 3)
        | {
            "kernel side of 0": lambda a: {"kernel_size": (1, 0)},
            "input one column more": lambda a: {"input": resized(a["input"], -1, 1)},
            "input one column less": lambda a: {"input": resized(a["input"], -1, -1)},
            "input one row more": lambda a: (
                {"input": resized(a["input"], -2, 1)} if np.prod(a["kernel_size"]) > 1 else None
            ),
            "output_size of -1": lambda a: {"output_size": (-1, 1)},
        },
    ),
)
