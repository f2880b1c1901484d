from math import log, sqrt
from typing import Any

import numpy as np

from . import Example, floats

TABLE = floats([[4, -1, 0, 5], [2, 7, 7, -4]])
GAPS = floats([[1, np.nan, 5], [np.nan, np.nan, -2]])
OF_ROWS: dict[str, Any] = {
    "sum": [8, 12],
    "mean": [2, 3],
    "prod": [0, -392],
    "amax": [5, 7],
    "amin": [-1, -4],
    "argmax": [3, 1],
    "argmin": [1, 3],
    "var": [26 / 3, 82 / 3],
    "std": [sqrt(26 / 3), sqrt(82 / 3)],
    "median": ([0, 2], [2, 0]),
    "all": [0, 1],
    "any": [1, 1],
    "count_nonzero": [3, 4],
}
# Of four terms, q = 0.25 lies at position 0.75.
QUARTILES = {"linear": 17.5, "lower": 10, "higher": 20, "nearest": 20, "midpoint": 15}

EXAMPLES = [
    *(Example(op, "rows", {"input": TABLE, "dim": 1}, right) for op, right in OF_ROWS.items()),
    Example("sum", "keepdim", {"input": TABLE, "dim": 0, "keepdim": True}, [[6, 6, 7, 1]]),
    Example("argmax", "flattened", {"input": TABLE}, [5]),
    Example("nansum", "gaps", {"input": GAPS, "dim": 1}, [6, -2]),
    Example("nanmean", "gaps", {"input": GAPS, "dim": 1}, [3, -2]),
    Example("var", "far_from_zero", {"input": floats([9999, 10001]), "correction": 0}, [1]),
    Example("logsumexp", "beyond_exp", {"input": floats([500] * 3), "dim": 0}, [500 + log(3)]),
    *(
        Example(
            "quantile",
            how,
            {"input": floats([40, 10, 30, 20]), "q": 0.25, "interpolation": how},
            [right],
        )
        for how, right in QUARTILES.items()
    ),
]
