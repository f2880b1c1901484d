from typing import Any

import numpy as np

from ...reference.arguments import Array
from . import Example, image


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


EXAMPLES = [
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
