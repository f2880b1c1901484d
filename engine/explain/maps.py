"""The plane of an output that a picture shows."""

import numpy as np

from ...reference.arguments import Array, in_double
from ...reference.bounds.expected import Expected
from ..explainer import around, as_rows, place
from ..judge import right_elements
from ..outputs import label
from ..problems import Element
from ..results import Heatmaps

FEWEST = 3
"""Fewer elements than this are quicker to read as numbers."""


def maps(element: Element, got: Array, expected: Expected) -> Heatmaps | None:
    """Return the plane through the element, along the last two axes that are longer than 1."""
    long = [axis for axis, length in enumerate(got.shape) if length > 1][-2:]
    window = {axis: around(element.index[axis], got.shape[axis]) for axis in long}
    at = tuple(window.get(axis, i) for axis, i in enumerate(element.index))
    if got[at].size < FEWEST:
        return None

    def plane(x: Array) -> Array:
        return np.atleast_2d(x[at])

    seen, wrong = plane(got), ~plane(right_elements(got, expected))
    error = abs(in_double(seen) - plane(expected.value))
    rows, columns = ([slice(0, 1)] + [window[axis] for axis in long])[-2:]
    row, column = ([0] + [element.index[axis] for axis in long])[-2:]
    parts = (f"{i.start}:{i.stop}" if isinstance(i, slice) else i for i in at)
    return Heatmaps(
        place(label(element.output), parts),
        (rows.start, columns.start),
        (row, column),
        as_rows(plane(expected.value)),
        as_rows(seen),
        as_rows(np.where(np.isfinite(error) | wrong, error, 0)),
        tuple(map(tuple, wrong.tolist())),
    )
