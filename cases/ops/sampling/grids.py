"""What both operators know about a grid's coordinates."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from ....engine.explainer import Move
from ...common.literals import floats

CORNERS = floats([[[(-1, -1), (1, -1)], [(-1, 1), (1, 1)]]])
PHRASES = {
    "spatial": "{} spatial axes",
    "size": "size given as {}",
    "input_side_1": "an image side of 1",
    "output_side_1": "an output side of 1",
    "output_side_over_64": "an output side over 64",
    "side_past_exact_integers": "a side longer than the type can count exactly",
    "point_outside": "a point outside [-1, 1]",
    "point_at_border": "a point on or past the centre of an outer pixel",
    "point_far_outside": "a point over 16,384 pixels away",
    "point_on_tie": "a point halfway between two pixels",
}


def swaps(spatial: int) -> Iterator[tuple[str, list[int]]]:
    yield "x and y are swapped", [1, 0, 2][:spatial]
    if spatial == 3:
        yield "the order is (z, y, x), and not (x, y, z)", [2, 1, 0]


def reordered(order: list[int]) -> Move:
    return partial(np.take, indices=order, axis=-1)
