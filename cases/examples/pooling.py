from typing import Any

import numpy as np

from . import Example, floats, image

ROW = floats([[[1, 5, 2, 4, 3]]])
SQUARE = image([[1, 2, 3], [4, 9, 6], [7, 8, 5]])
CUBE = image([[[1, 2], [3, 8]], [[5, 6], [7, 4]]])


def example(op: str, name: str, x: Any, right: Any, **args: Any) -> Example:
    return Example(op, name, {"input": x, **args}, right)


def unpooled(op: str, x: Any, indices: Any, right: Any) -> Example:
    index = np.array(indices, np.int64)[None, None]
    return example(op, "zeros_elsewhere", image(x), right, indices=index, kernel_size=2)


EXAMPLES = [
    example("max_pool1d", "partial_window", ROW, [5, 4, 3], kernel_size=2, ceil_mode=True),
    example("max_pool1d", "padding_never_wins", -ROW, [-1, -2, -3], kernel_size=2, padding=1),
    example("max_pool1d", "dilated", ROW, [2, 5, 3], kernel_size=2, stride=1, dilation=2),
    example("max_pool2d", "rows", SQUARE, [[[[3], [9], [8]]]], kernel_size=(1, 3)),
    example("max_pool3d", "depth", CUBE, [5, 6, 7, 8], kernel_size=(2, 1, 1)),
    example("avg_pool1d", "padding_counts", ROW, [0.5, 3.5, 3.5], kernel_size=2, padding=1),
    example("avg_pool1d", "partial_window", ROW, [3, 3, 3], kernel_size=2, ceil_mode=True),
    example(
        "avg_pool2d",
        "padding_left_out",
        SQUARE,
        [1, 2.5, 5.5, 7],
        kernel_size=2,
        padding=1,
        count_include_pad=False,
    ),
    example("avg_pool3d", "divisor", CUBE, [12], kernel_size=2, divisor_override=3),
    example("adaptive_avg_pool1d", "cells_overlap", ROW, [8 / 3, 3], output_size=2),
    example(
        "adaptive_avg_pool2d", "side_is_kept", SQUARE, [2, 19 / 3, 20 / 3], output_size=(None, 1)
    ),
    example("adaptive_avg_pool3d", "global", CUBE, [4.5], output_size=1),
    example("adaptive_max_pool1d", "cells_overlap", ROW, [5, 5, 4], output_size=3),
    example("adaptive_max_pool2d", "columns", SQUARE, [7, 9, 6], output_size=(1, 3)),
    example("adaptive_max_pool3d", "planes", CUBE, [8, 7], output_size=(2, 1, 1)),
    example("lp_pool1d", "sum", ROW, [6, 6], norm_type=1, kernel_size=2),
    example("lp_pool2d", "length", image([[1, -2], [2, 4]]), [5], norm_type=2, kernel_size=2),
    unpooled("max_unpool1d", [5, 4], [1, 2], [0, 5, 4, 0]),
    unpooled("max_unpool2d", [[5, 4]], [[4, 3]], [[[[0, 0, 0, 4], [5, 0, 0, 0]]]]),
    unpooled("max_unpool3d", [[[8]]], [[[3]]], [0, 0, 0, 8, 0, 0, 0, 0]),
]
