import numpy as np

from ...reference.arguments import Array
from . import Example, floats, image, ones


def overlaps(height: int, width: int) -> Array:
    """How many pixels a 3×3 window covers at each place, with a padding of 1."""
    return np.outer([2, *[3] * (height - 2), 2], [2, *[3] * (width - 2), 2])


FIVE_FILTERS = np.arange(1, 6, dtype=np.float32).reshape(5, 1, 1, 1)
ROW, TAPS = image([[1, 2, 3, 4, 5]]), image([[1, 1, 1]])

EXAMPLES = [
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
        "conv1d",
        "stride_and_padding",
        {"input": ROW[0], "weight": floats([[[1, 10]]]), "stride": 2, "padding": 1},
        [[[10, 32, 54]]],
    ),
    Example(
        "conv3d",
        "kernel_runs_along_the_depth",
        {"input": ROW.reshape(1, 1, 5, 1, 1), "weight": floats([1, 10]).reshape(1, 1, 2, 1, 1)},
        [21, 32, 43, 54],
    ),
    Example(
        "conv_transpose1d",
        "is_a_product_of_polynomials",
        {"input": floats([[[1, 2, 3]]]), "weight": floats([[[1, 10]]])},
        [[[1, 12, 23, 30]]],
    ),
    Example(
        "conv_transpose1d",
        "output_padding_gives_back_what_padding_cut",
        {
            "input": floats([[[1, 2]]]),
            "weight": floats([[[1, 10, 100]]]),
            "stride": 2,
            "padding": 1,
            "output_padding": 1,
        },
        [[[10, 102, 20, 200]]],
    ),
    Example(
        "conv_transpose2d",
        "each_pixel_stamps_the_kernel",
        {"input": image([[1, 10]]), "weight": image([[1, 2], [3, 4]]), "stride": 2},
        [[[[1, 2, 10, 20], [3, 4, 30, 40]]]],
    ),
    Example(
        "conv_transpose3d",
        "overlaps_add_up",
        {"input": ones(1, 1, 2, 1, 2), "weight": ones(1, 1, 2, 1, 2)},
        [[[[[1, 2, 1]], [[2, 4, 2]], [[1, 2, 1]]]]],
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
