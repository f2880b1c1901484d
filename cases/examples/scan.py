from math import log

import numpy as np

from . import Example, floats

DIGITS = floats([3, 1, 4, 1.5, 5, 0.5])
ROWS = floats([[1, 2, 3], [4, 5, 6]])

EXAMPLES = [
    Example("cumsum", "columns", {"input": ROWS, "dim": 0}, [[1, 2, 3], [5, 7, 9]]),
    Example("cumsum", "widens_bytes", {"input": np.full(2, 100, np.int8), "dim": 0}, [100, 200]),
    Example("cumprod", "factorials", {"input": ROWS.ravel(), "dim": 0}, [1, 2, 6, 24, 120, 720]),
    Example(
        "cummax", "records", {"input": DIGITS, "dim": 0}, ([3, 3, 4, 4, 5, 5], [0, 0, 2, 2, 4, 4])
    ),
    Example(
        "cummin", "records", {"input": DIGITS, "dim": 0}, ([3, 1, 1, 1, 1, 0.5], [0, 1, 1, 1, 1, 5])
    ),
    Example(
        "logcumsumexp",
        "past_the_range_of_exp",
        {"input": floats([200, 200, 200]), "dim": 0},
        [200, 200 + log(2), 200 + log(3)],
    ),
    Example("diff", "squares", {"input": floats([0, 1, 4, 9, 16]), "n": 2}, [2, 2, 2]),
    Example(
        "diff",
        "joined",
        {"input": floats([1, 3]), "prepend": floats([0]), "append": floats([10])},
        [1, 2, 7],
    ),
]
