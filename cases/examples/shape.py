import numpy as np

from . import Example, floats

X = floats([[1, 2, 3], [4, 5, 6]])
PAIR = [floats([[1, 2]]), floats([[3, 4]])]

EXAMPLES = [
    Example("cat", "columns", {"tensors": PAIR, "dim": -1}, [[1, 2, 3, 4]]),
    Example("stack", "last", {"tensors": PAIR, "dim": -1}, [[[1, 3], [2, 4]]]),
    Example("flip", "columns", {"input": X, "dims": (1,)}, [[3, 2, 1], [6, 5, 4]]),
    Example("roll", "flattened", {"input": X, "shifts": 1}, [[6, 1, 2], [3, 4, 5]]),
    Example("roll", "back", {"input": X, "shifts": -1, "dims": 1}, [[2, 3, 1], [5, 6, 4]]),
    Example("tile", "last_axis", {"input": X, "dims": (2,)}, [[1, 2, 3] * 2, [4, 5, 6] * 2]),
    Example(
        "repeat_interleave",
        "counts",
        {"input": X, "repeats": np.array([2, 0, 1]), "dim": 1},
        [[1, 1, 3], [4, 4, 6]],
    ),
    Example("tril", "above", {"input": X, "diagonal": 1}, [[1, 2, 0], [4, 5, 6]]),
    Example("triu", "above", {"input": X, "diagonal": 1}, [[0, 2, 3], [0, 0, 6]]),
    Example("diagonal", "above", {"input": X, "offset": 1}, [2, 6]),
    Example(
        "diag_embed",
        "below",
        {"input": floats([1, 2]), "offset": -1},
        [[0, 0, 0], [1, 0, 0], [0, 2, 0]],
    ),
    Example("rot90", "anticlockwise", {"input": X}, [[3, 6], [2, 5], [1, 4]]),
]
