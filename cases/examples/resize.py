from typing import Any

import numpy as np

from ...reference.arguments import Array
from . import Example, image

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

EXAMPLES = [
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
        "upsampling_bilinear2d",
        "corners_are_aligned",
        {"input": image([[0, 3], [6, 9]]), "scale_factor": 2},
        [[[[0, 1, 2, 3], [2, 3, 4, 5], [4, 5, 6, 7], [6, 7, 8, 9]]]],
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
    Example(
        "interpolate",
        "area",
        {"input": image([[1, 2, 3, 4, 5]]), "size": (1, 2), "mode": "area"},
        [2, 4],
    ),
]
