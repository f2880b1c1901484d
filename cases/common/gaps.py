"""Rows with NaN in them, for the reductions that pass over it."""

import numpy as np

from ...engine.draw import Draw
from ...reference.arguments import Array, is_floating
from .reductions import some_rows


def with_nans(d: Draw, rows: Array) -> Array:
    """Put NaN in random places, and sometimes throughout a row."""
    if not is_floating(rows):
        return rows
    gaps = d.rng.random(rows.shape) < d.choice([0, 0.1, 0.3, 0.3, 0.7])
    gaps |= some_rows(d, rows, 0.3 * d.one_in(5))
    return np.where(gaps, np.array(np.nan, rows.dtype), rows)
