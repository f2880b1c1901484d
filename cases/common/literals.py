"""Short ways to write the tensors of known values."""

from typing import Any

import numpy as np

from ...reference.arguments import Array


def floats(values: Any) -> Array:
    return np.array(values, np.float32)


def image(rows: Any) -> Array:
    return floats(rows)[None, None]


def ones(*shape: int) -> Array:
    return np.ones(shape, np.float32)
