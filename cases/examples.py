"""Calls whose right value is known without the reference: published, or from the definition."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..engine.case import Case
from ..reference.arguments import Array


@dataclass(frozen=True)
class Example:
    op: str
    name: str
    args: dict[str, Any]
    right: Any
    """The elements of the result in row-major order, or its exact shape as a nested list."""

    def __str__(self) -> str:
        return f"{self.op}-{self.name}"

    @property
    def case(self) -> Case:
        return Case(self.op, next(iter(self.args.values())).dtype.name, "forward", self.args)


def image(rows: Any) -> Array:
    return np.array(rows, np.float32)[None, None]


def points(*pairs: tuple[float, float]) -> Array:
    return np.array(pairs, np.float32)[None, None]


TWO_BY_TWO = image([[1, 2], [3, 4]])
FOUR_BY_FOUR = image(np.arange(16).reshape(4, 4))
INSIDE, OUTSIDE = points((-0.5, -0.5), (0.3, 0.7)), points((-2, 0), (0, 2))
CORNERS = np.array([[[(-1, -1), (1, -1)], [(-1, 1), (1, 1)]]], np.float32)


def sampled(name: str, input: Array, grid: Array, right: Any, **options: Any) -> Example:
    aligned = "aligned" if options.get("align_corners") else "unaligned"
    return Example(
        "grid_sample", f"{name}-{aligned}", {"input": input, "grid": grid, **options}, right
    )


def both_ways(
    name: str, grid: Array, unaligned: Any, aligned: Any, **options: Any
) -> list[Example]:
    return [
        sampled(name, TWO_BY_TWO, grid, right, align_corners=flag, **options)
        for flag, right in ((False, unaligned), (True, aligned))
    ]


SAMPLING = [
    *both_ways("bilinear", INSIDE, [1, 3.04], [1.75, 3.35]),
    *both_ways("nearest", INSIDE, [1, 4], [1, 4], mode="nearest"),
    *both_ways("zeros", OUTSIDE, [0, 0], [1, 1.75]),
    *both_ways("border", OUTSIDE, [2, 3.5], [2, 3.5], padding_mode="border"),
    *both_ways("reflection", OUTSIDE, [2.5, 2.5], [2.5, 2.5], padding_mode="reflection"),
    *both_ways("corners", CORNERS, [0.25, 0.5, 0.75, 1], [1, 2, 3, 4]),
    # Stacking the corners as (y, x) does not give the image back, but its transpose.
    *both_ways("corners_as_y_x", CORNERS[..., ::-1].copy(), [0.25, 0.75, 0.5, 1], [1, 3, 2, 4]),
    sampled(
        "four_by_four",
        FOUR_BY_FOUR,
        points((-1, -1), (1, 1), (-5 / 7, -5 / 7), (-1 / 3, -1)),
        [0, 15, 15 / 7, 1],
        align_corners=True,
    ),
    sampled(
        "four_by_four",
        FOUR_BY_FOUR,
        points(
            *((-0.75, -0.75), (-0.25, -0.75), (0.25, -0.75), (-0.25, -0.25)),
            *((0.75, 0.75), (1, 1), (5 / 7, -5 / 7)),
        ),
        [0, 1, 2, 5, 15, 3.75, 45 / 14],
    ),
    sampled(
        "ties_go_to_even",
        image([[0, 1, 2, 3, 4]]),
        points((-0.75, 0), (-0.25, 0), (0.25, 0), (0.75, 0)),
        [0, 2, 2, 4],
        mode="nearest",
        align_corners=True,
    ),
    Example(
        "affine_grid",
        "identity",
        {
            "theta": np.eye(2, 3, dtype=np.float32)[None],
            "size": [1, 1, 2, 2],
            "align_corners": True,
        },
        CORNERS.tolist(),
    ),
    Example(
        "affine_grid",
        "stretch_and_shift",
        {"theta": np.array([[[2, 0, 0], [0, 1, 0.5]]], np.float32), "size": [1, 1, 1, 2]},
        [-1, 0.5, 1, 0.5],
    ),
]


def overlaps(height: int, width: int) -> Array:
    """How many pixels a 3×3 window covers at each place, with a padding of 1."""
    return np.outer([2, *[3] * (height - 2), 2], [2, *[3] * (width - 2), 2])


def ones(*shape: int) -> Array:
    return np.ones(shape, np.float32)


FIVE_FILTERS = np.arange(1, 6, dtype=np.float32).reshape(5, 1, 1, 1)
ROW, TAPS = image([[1, 2, 3, 4, 5]]), image([[1, 1, 1]])

CONV = [
    Example(
        "conv2d",
        "padding_keeps_the_size",
        {"input": ones(1, 1, 16, 16), "weight": ones(1, 1, 3, 3), "padding": 1},
        [[overlaps(16, 16).tolist()]],
    ),
    Example(
        "conv2d",
        "five_filters",
        {"input": ones(2, 3, 13, 16), "weight": FIVE_FILTERS * ones(5, 3, 3, 3), "padding": 1},
        [[(3 * k * overlaps(13, 16)).tolist() for k in range(1, 6)]] * 2,
    ),
    Example(
        "conv2d",
        "kernel_is_not_flipped",
        {"input": ROW, "weight": image([[1, 10]])},
        [21, 32, 43, 54],
    ),
    Example(
        "conv2d",
        "same_with_dilation",
        {"input": ROW, "weight": TAPS, "padding": "same", "dilation": 2},
        [4, 6, 9, 6, 8],
    ),
    Example(
        "unfold",
        "one_column_for_each_window",
        {"input": image([[1, 2, 3], [4, 5, 6]]), "kernel_size": 2},
        [[[1, 2], [2, 3], [4, 5], [5, 6]]],
    ),
    Example(
        "fold",
        "overlaps_add_up",
        {"input": ones(1, 4, 2), "output_size": (2, 3), "kernel_size": 2},
        [[[[1, 2, 1], [1, 2, 1]]]],
    ),
]

PICTURE = np.arange(-180, 180, dtype=np.float32).reshape(2, 3, 6, 10)


def enlarged(name: str, rows: Any, columns: Any, **options: Any) -> Example:
    right = PICTURE[:, :, rows][:, :, :, columns]
    if "data_format" in options:
        args = {"input": PICTURE.transpose(0, 2, 3, 1).copy(), **options}
        return Example("upsampling_nearest2d", name, args, right.transpose(0, 2, 3, 1).tolist())
    return Example("upsampling_nearest2d", name, {"input": PICTURE, **options}, right.tolist())


def each(size: int, times: int) -> Array:
    return np.repeat(np.arange(size), times)


TO_12 = each(6, 2), [0, 0, 1, 2, 3, 4, 5, 5, 6, 7, 8, 9]
TO_13 = each(6, 2), [0, 0, 1, 2, 3, 3, 4, 5, 6, 6, 7, 8, 9]

RESIZE = [
    enlarged("size_as_list", *TO_12, size=[12, 12]),
    enlarged("size_as_tuple", *TO_13, size=(12, 13)),
    enlarged("size_as_tensor", *TO_13, size=np.array([12, 13], np.int32)),
    enlarged("size_as_tensors", *TO_13, size=[np.array([n], np.int32) for n in (12, 13)]),
    enlarged("size_256", np.arange(256) * 6 // 256, np.arange(256) * 10 // 256, size=[256, 256]),
    enlarged("scale_2", each(6, 2), each(10, 2), scale_factor=2),
    enlarged("scale_5", each(6, 5), each(10, 5), scale_factor=5),
    enlarged("scale_as_tuple", each(6, 2), each(10, 3), scale_factor=(2, 3)),
    enlarged("scale_as_list", each(6, 2), each(10, 3), scale_factor=[2, 3]),
    enlarged("channels_last", *TO_12, size=[12, 12], data_format="NHWC"),
    enlarged("shrinking", [0, 2, 4], [0, 5], size=[3, 2]),
    Example(
        "upsampling_nearest2d",
        "fractional_scale",
        {"input": image([[0, 1, 2, 3, 4]]), "scale_factor": 1.7},
        [0, 0, 1, 1, 2, 2, 3, 4],
    ),
    Example(
        "interpolate",
        "bilinear",
        {"input": image([[0, 1, 2, 3]]), "size": (1, 3), "mode": "bilinear"},
        [1 / 6, 1.5, 17 / 6],
    ),
    Example(
        "interpolate",
        "bilinear_aligned",
        {"input": image([[0, 6]]), "size": (1, 4), "mode": "bilinear", "align_corners": True},
        [0, 2, 4, 6],
    ),
    Example(
        "interpolate",
        "align_mode_1",
        {"input": image([[0, 6]]), "size": (1, 4), "mode": "bilinear", "align_mode": 1},
        [0, 3, 6, 6],
    ),
    Example(
        "interpolate",
        "to_one_pixel",
        {"input": image([[0, 10, 20]]), "size": (1, 1), "mode": "bicubic"},
        [10],
    ),
    Example("interpolate", "area", {"input": ROW, "size": (1, 2), "mode": "area"}, [2, 4]),
]

SRC = np.array([[0, 2, 4, 6], [1, 3, 5, 7]], np.float32)
INDEX = np.array([[0, 1, 4, 3], [2, 3, 0, 1]])
SCATTERED = [[0, -1, 5, -1], [-1, 2, -1, 7], [1, -1, -1, -1], [-1, 3, -1, 6], [-1, -1, 4, -1]]
MEETING = {
    "input": np.array([1, 2, 3], np.float32),
    "dim": 0,
    "index": np.array([0, 0, 1]),
    "src": np.array([4, 7, -2], np.float32),
}
REDUCED = {
    "sum": [12, 0, 3],
    "prod": [28, -4, 3],
    "mean": [4, 0, 3],
    "amax": [7, 2, 3],
    "amin": [1, -2, 3],
}

INDEXING = [
    Example(
        "scatter", "rows", {"input": -ones(5, 4), "dim": 0, "index": INDEX, "src": SRC}, SCATTERED
    ),
    Example(
        "gather",
        "undoes_scatter",
        {"input": np.array(SCATTERED, np.float32), "dim": 0, "index": INDEX},
        SRC.tolist(),
    ),
    Example(
        "scatter",
        "builds_one_hot_rows",
        {"input": 0 * ones(2, 3), "dim": 1, "index": np.array([[2], [0]]), "src": 1},
        [[0, 0, 1], [1, 0, 0]],
    ),
    Example("one_hot", "rows", {"tensor": np.array([2, 0])}, [[0, 0, 1], [1, 0, 0]]),
    Example("scatter_add", "repeats", MEETING, REDUCED["sum"]),
    *(Example("scatter_reduce", how, MEETING | {"reduce": how}, REDUCED[how]) for how in REDUCED),
    Example(
        "scatter_reduce",
        "without_self",
        MEETING | {"reduce": "mean", "include_self": False},
        [5.5, -2, 3],
    ),
]

EXAMPLES = {"sampling": SAMPLING, "conv": CONV, "resize": RESIZE, "indexing": INDEXING}


def assert_right(example: Example, got: Array) -> None:
    """Inputs such as 0.3 are rounded to float32 first, so six digits are all that is known."""
    right = np.array(example.right, np.float64)
    got = got.ravel() if right.ndim == 1 else got
    np.testing.assert_allclose(got.astype(np.float64), right, rtol=1e-6, atol=1e-6, strict=True)
