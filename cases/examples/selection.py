import numpy as np

from . import Example, floats

X = floats([[1, 2, 3], [4, 5, 6]])
COLUMNS = {"input": X, "dim": 1, "index": np.array([2, 0, 2])}
ENDS = np.array([True, False, True])
MASKED = {"input": X, "mask": ENDS}
SEARCH = {"sorted_sequence": floats([1, 3, 3, 7]), "values": floats([0, 3, 8])}
TABLE = {"input": np.array([1, 0]), "weight": floats([[3, 4], [0, 1]])}
LABELS = np.array([3, 1, 3])

EXAMPLES = [
    Example("index_select", "columns", COLUMNS, [[3, 1, 3], [6, 4, 6]]),
    Example("index_add", "repeats", COLUMNS | {"source": X, "alpha": 2}, [[5, 2, 11], [14, 5, 26]]),
    Example("index_fill", "columns", COLUMNS | {"value": 9}, [[9, 2, 9], [9, 5, 9]]),
    Example("take", "from_the_end", {"input": X, "index": np.array([[3], [-1]])}, [[4], [6]]),
    Example(
        "take_along_dim",
        "broadcast",
        {"input": X, "indices": np.array([[2, 0]]), "dim": 1},
        [[3, 1], [6, 4]],
    ),
    Example("masked_fill", "broadcast", MASKED | {"value": -1}, [[-1, 2, -1], [-1, 5, -1]]),
    Example("masked_select", "broadcast", MASKED, [1, 3, 4, 6]),
    Example("masked_scatter", "in_order", MASKED | {"source": -X}, [[-1, 2, -2], [-3, 5, -4]]),
    Example("where", "scalar", {"condition": ENDS, "input": X[0], "other": 0.5}, [1, 0.5, 3]),
    Example("embedding", "rows", TABLE, [[0, 1], [3, 4]]),
    Example("embedding", "max_norm", TABLE | {"max_norm": 2.5}, [[0, 1], [1.5, 2]]),
    Example("searchsorted", "left", SEARCH, [0, 1, 4]),
    Example("searchsorted", "right", SEARCH | {"right": True}, [0, 3, 4]),
    Example("bucketize", "edges", {"input": X, "boundaries": X[:, 1]}, [[0, 0, 1], [1, 1, 2]]),
    Example("nonzero", "rows", {"input": floats([[0, 5], [7, 0]])}, [[0, 1], [1, 0]]),
    Example("bincount", "counts", {"input": LABELS, "minlength": 5}, [0, 1, 0, 2, 0]),
    Example("bincount", "weights", {"input": LABELS, "weights": X[1]}, [0, 5, 0, 10]),
]
