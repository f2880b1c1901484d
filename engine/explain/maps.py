"""The plane of an output that a picture shows."""

import numpy as np

from ...reference.arguments import Array, in_double
from ...reference.bounds.expected import Expected
from ..explainer import around, as_rows, number, place
from ..judge import right_elements
from ..outputs import label
from ..problems import Element
from ..results import Heatmaps, TextTable

FEWEST = 3
"""Fewer elements than this are quicker to read as numbers."""


def told_apart(right: Array, seen: Array, wrong: Array) -> tuple[TextTable, TextTable]:
    """Write two planes, with as many digits for each wrong element as it takes to show that."""
    rows = [list(map(list, as_rows(plane))) for plane in (right, seen)]
    for i, j in np.argwhere(wrong):
        pairs = ((number(right[i, j], n), number(seen[i, j], n)) for n in range(3, 18))
        if pair := next((pair for pair in pairs if pair[0] != pair[1]), None):
            rows[0][i][j], rows[1][i][j] = pair
    return tuple(map(tuple, rows[0])), tuple(map(tuple, rows[1]))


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
        *told_apart(plane(expected.value), seen, wrong),
        as_rows(np.where(np.isfinite(error) | wrong, error, 0)),
        tuple(map(tuple, wrong.tolist())),
    )
