import numpy as np

from ...reference.arguments import Array
from . import Example, image, ones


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
