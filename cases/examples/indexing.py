import numpy as np

from . import Example, ones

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

EXAMPLES = [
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
