from math import nan

from . import Example, floats

ROWS = floats([[3, 1, 2], [0, 5, 4]])
TIED = floats([2, 1, 2, 1])

EXAMPLES = [
    Example("sort", "rows", {"input": ROWS}, ([[1, 2, 3], [0, 4, 5]], [[1, 2, 0], [0, 2, 1]])),
    Example("sort", "nan_is_largest", {"input": floats([nan, 2, 1])}, ([1, 2, nan], [2, 1, 0])),
    Example("argsort", "columns", {"input": ROWS, "dim": 0}, [[1, 0, 0], [0, 1, 1]]),
    Example(
        "argsort",
        "stable_descending",
        {"input": TIED, "descending": True, "stable": True},
        [0, 2, 1, 3],
    ),
    Example("topk", "largest", {"input": ROWS, "k": 2}, ([[3, 2], [5, 4]], [[0, 2], [1, 2]])),
    Example(
        "topk", "smallest", {"input": ROWS, "k": 1, "largest": False}, ([[1], [0]], [[1], [0]])
    ),
    Example("kthvalue", "middle", {"input": ROWS, "k": 2}, ([2, 4], [2, 2])),
]
